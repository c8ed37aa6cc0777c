/* Every layout of values and of nulls reads as the same vector. */
#include <stdlib.h>

#include "kernel/read_array.h"
#include "support/variants.h"

enum {
    ROWS = 45,
    OFFSET = 3,
};

/* Foreign memory has no padding, so the sanitizer sees any read past its end. */
static nk_buffer *copy_of(nk_ctx *ctx, const void *bytes, size_t size)
{
    void *copy = memcpy(malloc(size), bytes, size);
    nk_buffer *buffer;
    assert_ok(ctx, nk_buffer_wrap(ctx, copy, (int64_t)size, free, copy, &buffer));
    return buffer;
}

static nk_array *array_of(nk_ctx *ctx, nk_type_id id, int64_t length, const void *values, size_t size)
{
    nk_array *array;
    assert_ok(ctx, nk_array_new(ctx, nk_type_of(id), length, &array));
    array->values = copy_of(ctx, values, size);
    return array;
}

static void assert_rows_count_up(nk_ctx *ctx, const nk_array *array)
{
    for (int64_t first = 0; first < array->length; first += 4) {
        NK_SCRATCH_SCOPE(ctx);
        nk_vector vector;
        assert_ok(ctx, nk_array_read(ctx, array, NULL, first, array->length - first, &vector));
        assert_int_equal((uintptr_t)vector.values % nk_type_width(array->type), 0);
        for (int64_t i = 0; i < vector.length; i++) {
            const int64_t row = OFFSET + first + i;
            const nk_scalar got = nk_vector_get(&vector, i);
            assert_int_equal(got.valid, array->null_layout == NK_NULLS_NONE || row % 7 != 0);
            assert_int_equal(got.value.int64, got.valid ? row % 7 : 0);
        }
    }
}

static void strides_offsets_and_nulls_of_every_kind(void **state)
{
    nk_ctx *ctx = *state;
    for (int variant = 0; variant < 4 * 4 * 3; variant++) {
        const nk_type_id id = NK_INT8 + variant % 4;
        const nk_null_layout nulls = variant / 4 % 4;
        const int64_t width = nk_type_width(nk_type_of(id));
        const int64_t stride = (int64_t[]){width, 2 * width + 1, -width}[variant / 16];
        const int64_t start = stride < 0 ? (ROWS - 1) * width : 0;
        uint8_t values[ROWS * 17] = {0};
        uint8_t mask[ROWS];
        uint8_t bits[(ROWS + 7) / 8] = {0};
        for (int row = 0; row < ROWS; row++) {
            values[start + row * stride] = (uint8_t)(row % 7);
            mask[row] = row % 7 ? 0 : 2;
            bits[row / 8] |= (uint8_t)((row % 7 != 0) << row % 8);
        }
        const size_t size = (size_t)((ROWS - 1) * llabs(stride) + width);
        NK_AUTO(nk_array) *array = array_of(ctx, id, ROWS - OFFSET, values, size);
        array->values->data += start;
        array->offset = OFFSET;
        array->stride = stride;
        array->null_layout = nulls;
        array->null_count = -1;
        array->nulls = nulls == NK_NULLS_MASK ? copy_of(ctx, mask, ROWS) : copy_of(ctx, bits, sizeof bits);
        assert_rows_count_up(ctx, array);
    }
}

static void contiguous_values_are_read_in_place(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO(nk_array) *array = array_of(ctx, NK_INT32, 3, (int32_t[]){-1, 5, 6}, 12);
    array->null_layout = NK_NULLS_SENTINEL;
    array->sentinel = array->null_count = -1;
    nk_vector vector;
    assert_ok(ctx, nk_array_read(ctx, array, NULL, 1, 2, &vector));
    assert_ptr_equal(vector.values, array->values->data + 4);
    assert_null(vector.valid);
}

static void bools_become_zero_or_one(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO(nk_array) *array = array_of(ctx, NK_BOOL, 3, (uint8_t[]){0xa0, 0, 2}, 3);
    nk_vector vector;
    assert_ok(ctx, nk_array_read(ctx, array, NULL, 0, 3, &vector));
    assert_memory_equal(vector.values, "\1\0\1", 3);
    array->layout = NK_LAYOUT_BITS;
    array->length = 24;
    assert_ok(ctx, nk_array_read(ctx, array, NULL, 5, 14, &vector));
    assert_memory_equal(vector.values, "\1\0\1\0\0\0\0\0\0\0\0\0\1\0", 14);
}

static void strings_are_views_of_their_bytes(void **state)
{
    nk_ctx *ctx = *state;
    for (int wide = 0; wide < 2; wide++) {
        NK_AUTO(nk_array) *array = wide ? array_of(ctx, NK_STRING, 3, (int64_t[]){0, 2, 2, 15, 18}, 40)
                                        : array_of(ctx, NK_STRING, 3, (int32_t[]){0, 2, 2, 15, 18}, 20);
        array->layout = wide ? NK_LAYOUT_OFFSETS64 : NK_LAYOUT_OFFSETS32;
        array->offset = 1;
        array->bytes = copy_of(ctx, "--thirteen longend", 18);
        nk_vector vector;
        assert_ok(ctx, nk_array_read(ctx, array, NULL, 0, 3, &vector));
        const nk_string *strings = vector.values;
        assert_int_equal(strings[0].length, 0);
        assert_ptr_equal(strings[1].pointer, array->bytes->data + 2);
        assert_string_equal(strings[2].bytes, "end");
    }
}

static void assert_picks_match_a_read(nk_ctx *ctx, const nk_array *array)
{
    static const uint32_t picks[] = {0, 1, 3};
    nk_vector whole, picked;
    assert_true(nk_array_can_pick(array, false));
    assert_ok(ctx, nk_array_read(ctx, array, NULL, 1, 4, &whole));
    assert_ok(ctx, nk_array_pick(ctx, array, 1, picks, NK_COUNT(picks), &picked));
    const size_t width = (size_t)nk_type_width(array->type);
    for (size_t i = 0; i < 3; i++) {
        assert_memory_equal((const char *)picked.values + i * width,
                            (const char *)whole.values + picks[i] * width, width);
        assert_int_equal(picked.valid[i], i != 1);
    }
}

static void picked_rows_are_those_of_a_whole_read(void **state)
{
    nk_ctx *ctx = *state;
    for (int wide = 0; wide < 2; wide++) {
        NK_AUTO(nk_array) *array =
            wide ? array_of(ctx, NK_STRING, 5, (int64_t[]){0, 1, 2, 15, 15, 17, 18}, 56)
                 : array_of(ctx, NK_STRING, 5, (int32_t[]){0, 1, 2, 15, 15, 17, 18}, 28);
        array->layout = wide ? NK_LAYOUT_OFFSETS64 : NK_LAYOUT_OFFSETS32;
        array->offset = 1;
        array->bytes = copy_of(ctx, "--thirteen longend", 18);
        array->null_layout = wide ? NK_NULLS_MASK : NK_NULLS_BITMAP;
        array->null_count = -1;
        array->nulls = wide ? copy_of(ctx, "\0\0\0\1\0\0", 6) : copy_of(ctx, (uint8_t[]){0x37}, 1);
        assert_picks_match_a_read(ctx, array);
    }
    NK_AUTO(nk_array) *times = array_of(ctx, NK_INT64, 5, (int64_t[]){1, 2, INT64_MIN, 4, 5}, 40);
    times->null_layout = NK_NULLS_SENTINEL;
    times->sentinel = INT64_MIN;
    times->null_count = -1;
    assert_picks_match_a_read(ctx, times);
}

static nk_array *dictionary_array(nk_ctx *ctx, const int8_t codes[static 4], int64_t entry_count)
{
    nk_array *array = array_of(ctx, NK_INT64, 4, codes, 4);
    array->layout = NK_LAYOUT_DICTIONARY;
    array->code_type = NK_INT8;
    array->stride = 1;
    array->entries = array_of(ctx, NK_INT64, entry_count, (int64_t[]){70, 0, 90}, 24);
    array->null_layout = array->entries->null_layout = NK_NULLS_SENTINEL;
    array->sentinel = array->null_count = array->entries->null_count = -1;
    return array;
}

static nk_status read_dictionary(nk_ctx *ctx, const nk_array *array, nk_dictionary *entries, nk_arena *arena,
                                 nk_vector *out)
{
    NK_TRY(nk_array_read_entries(ctx, arena, array, entries));
    return nk_array_read(ctx, array, entries, 0, array->length, out);
}

static nk_status read_null_codes_and_entries(nk_ctx *ctx, void *array)
{
    NK_AUTO_ARENA arena = {0};
    nk_dictionary entries;
    nk_vector vector;
    NK_TRY(read_dictionary(ctx, array, &entries, &arena, &vector));
    assert_int_equal(vector.shape, NK_DICTIONARY);
    assert_memory_equal(vector.valid, "\1\0\0\1", 4);
    assert_int_equal(((const uint32_t *)vector.values)[1], 0);
    assert_int_equal(nk_vector_get(&vector, 0).value.int64, 90);
    return NK_OK;
}

static void a_dictionary_row_is_null_by_its_code_or_its_entry(void **state)
{
    NK_AUTO(nk_array) *array = dictionary_array(*state, (int8_t[]){2, -1, 1, 0}, 3);
    assert_survives_allocation_failures(*state, read_null_codes_and_entries, array);
}

static void codes_must_be_in_range_but_nulls_need_no_entry(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO_ARENA arena = {0};
    NK_AUTO(nk_array) *nulls = dictionary_array(ctx, (int8_t[]){-1, -1, -1, -1}, 0);
    NK_AUTO(nk_array) *outside = dictionary_array(ctx, (int8_t[]){0, 1, 2, 3}, 3);
    nk_dictionary entries;
    nk_vector vector;
    assert_ok(ctx, read_dictionary(ctx, nulls, &entries, &arena, &vector));
    assert_int_equal(entries.entries.length, 1);
    assert_memory_equal(vector.valid, "\0\0\0\0", 4);
    assert_int_equal(read_dictionary(ctx, outside, &entries, &arena, &vector), NK_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(strides_offsets_and_nulls_of_every_kind),
        TEST(contiguous_values_are_read_in_place),
        TEST(bools_become_zero_or_one),
        TEST(strings_are_views_of_their_bytes),
        TEST(picked_rows_are_those_of_a_whole_read),
        TEST(a_dictionary_row_is_null_by_its_code_or_its_entry),
        TEST(codes_must_be_in_range_but_nulls_need_no_entry),
    };
    return RUN_ON_EACH_ISA(tests);
}
