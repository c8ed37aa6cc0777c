/* One reader per layout of values, and one per layout of nulls. */
#include "kernel/read_array.h"

#include "base/bytes.h"
#include "column/pack.h"
#include "kernel/ahead.h"
#include "kernel/take.h"
#include "kernel/word_loops.h"

static void expand_bits(const uint8_t *bits, int64_t first, int64_t length, uint8_t *out)
{
    int64_t i = 0;
    for (; i < length && (first + i) % 8 != 0; i++)
        out[i] = bits[(first + i) / 8] >> (first + i) % 8 & 1;
    for (; i + 8 <= length; i += 8) {
        const uint64_t lanes = bits[(first + i) / 8] * 0x0101010101010101U & 0x8040201008040201U;
        const uint64_t bytes = (lanes + 0x7f7f7f7f7f7f7f7fU) >> 7 & 0x0101010101010101U;
        memcpy(out + i, &bytes, 8);
    }
    for (; i < length; i++)
        out[i] = bits[(first + i) / 8] >> (first + i) % 8 & 1;
}

NK_INLINE void copy_strided(const uint8_t *from, int64_t stride, size_t width, int64_t length, uint8_t *out)
{
    for (int64_t i = 0; i < length; i++)
        memcpy(out + i * width, from + i * stride, width);
}

/* Contiguous and aligned values of `width` bytes. */
static nk_status read_values(nk_ctx *ctx, const nk_array *array, int width, int64_t first, int64_t length,
                             const void **out)
{
    const uint8_t *from = array->values->data + first * array->stride;
    if (array->stride == width && (uintptr_t)from % width == 0) {
        *out = from;
        return NK_OK;
    }
    uint8_t *values;
    NK_SCRATCH(ctx, values, length * width);
    if (width == 8)
        copy_strided(from, array->stride, 8, length, values);
    else if (width == 4)
        copy_strided(from, array->stride, 4, length, values);
    else
        copy_strided(from, array->stride, (size_t)width, length, values);
    *out = values;
    return NK_OK;
}

/* NumPy takes any non-zero byte for true. */
static nk_status normalize_bools(nk_ctx *ctx, nk_vector *vector)
{
    const uint8_t *bytes = vector->values;
    uint8_t seen = 0;
    for (int64_t i = 0; i < vector->length; i++)
        seen |= bytes[i];
    if (seen <= 1)
        return NK_OK;
    uint8_t *bools;
    NK_SCRATCH(ctx, bools, vector->length);
    for (int64_t i = 0; i < vector->length; i++)
        bools[i] = bytes[i] != 0;
    vector->values = bools;
    return NK_OK;
}

/* Makes the views of strings that are all short, each with one load from 4 bytes before it. False if one is
 * long. Every such load must lie within the array's bytes. */
NK_INLINE bool short_views(const char *bytes, const uint8_t *offsets, size_t width, int64_t count,
                           nk_string *restrict out)
{
    typedef uint64_t view __attribute__((vector_size(16), aligned(1)));
#define KEPT(length, first)               \
    ((length) >= (first) + 8 ? UINT64_MAX \
     : (length) <= (first)   ? 0          \
                             : UINT64_MAX >> 8 * ((first) + 8 - (length)) % 64)
#define MASK(length)                              \
    {                                             \
        {KEPT(length, 0) << 32, KEPT(length, 4)}, \
        {                                         \
            length, 0                             \
        }                                         \
    }
    static const view PARTS[16][2] = {MASK(0), MASK(1), MASK(2), MASK(3),  MASK(4),  MASK(5), MASK(6),
                                      MASK(7), MASK(8), MASK(9), MASK(10), MASK(11), MASK(12)};
#undef MASK
#undef KEPT
    int64_t begin = nk_offset_at(offsets, width, 0);
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const int64_t end = nk_offset_at(offsets, width, i + 1);
        if (NK_UNLIKELY((uint64_t)(end - begin) > NK_STRING_INLINE))
            return false;
        view loaded;
        memcpy(&loaded, bytes + begin - 4, sizeof loaded);
        loaded = (loaded & PARTS[end - begin][0]) | PARTS[end - begin][1];
        memcpy(&out[i], &loaded, sizeof loaded);
        begin = end;
    }
    return true;
}

NK_INLINE nk_status read_strings(nk_ctx *ctx, const nk_array *array, size_t width, int64_t first,
                                 nk_vector *vector)
{
    nk_string *strings;
    NK_SCRATCH(ctx, strings, vector->length);
    const char *bytes = array->bytes ? (const char *)array->bytes->data : "";
    const uint8_t *offsets = array->values->data + first * width;
    const int64_t last_roomy = nk_offset_at(offsets, width, vector->length) - NK_STRING_INLINE;
    int64_t begin = nk_offset_at(offsets, width, 0);
    vector->values = strings;
    const int64_t all_bytes = nk_offset_at(array->values->data, width, array->offset + array->length);
    if (begin >= 4 && last_roomy + 2 * (int64_t)NK_STRING_INLINE <= all_bytes &&
        short_views(bytes, offsets, width, vector->length, strings))
        return NK_OK;
    for (int64_t i = 0, count = vector->length; i < count; i++) {
        const int64_t end = nk_offset_at(offsets, width, i + 1);
        if ((uint64_t)(end - begin) > NK_STRING_MAX_LENGTH)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "a string is longer than the limit of 2 GiB");
        const uint32_t length = (uint32_t)(end - begin);
        __builtin_prefetch(bytes + nk_offset_at(offsets, width, NK_MIN(i + NK_ROWS_AHEAD, count)));
        strings[i] = begin <= last_roomy ? nk_roomy_view(bytes + begin, length)
                                         : nk_string_view(bytes + begin, length);
        begin = end;
    }
    return NK_OK;
}

NK_INLINE void mark_sentinels(const uint8_t *values, size_t width, int64_t sentinel, int64_t length,
                              uint8_t *valid)
{
    for (int64_t i = 0; i < length; i++)
        valid[i] = memcmp(values + i * width, &sentinel, width) != 0;
}

/* `values` are the rows' contiguous values, or codes, of `width` bytes. */
static nk_status read_nulls(nk_ctx *ctx, const nk_array *array, const void *values, int width, int64_t first,
                            nk_vector *vector)
{
    if (array->null_layout == NK_NULLS_NONE || array->null_count == 0)
        return NK_OK;
    const int64_t length = vector->length;
    if (array->null_layout == NK_NULLS_SENTINEL && width == 8 &&
        !NK_KERNELS(nk_word_kernels)->contains(values, length, array->sentinel))
        return NK_OK;
    uint8_t *valid;
    NK_SCRATCH(ctx, valid, length);
    if (array->null_layout == NK_NULLS_BITMAP) {
        expand_bits(array->nulls->data, first, length, valid);
    } else if (array->null_layout == NK_NULLS_MASK) {
        const uint8_t *mask = array->nulls->data + first;
        for (int64_t i = 0; i < length; i++)
            valid[i] = !mask[i];
    } else if (width == 8) {
        mark_sentinels(values, 8, array->sentinel, length, valid);
    } else if (width == 4) {
        mark_sentinels(values, 4, array->sentinel, length, valid);
    } else if (width == 2) {
        mark_sentinels(values, 2, array->sentinel, length, valid);
    } else {
        mark_sentinels(values, 1, array->sentinel, length, valid);
    }
    vector->valid = nk_mask_count(valid, length) == length ? NULL : valid;
    return NK_OK;
}

static nk_status read_codes(nk_ctx *ctx, const nk_array *array, const nk_dictionary *dictionary,
                            int64_t first, nk_vector *vector)
{
    assert(dictionary);
    const int width = nk_type_width(nk_type_of(array->code_type));
    const void *stored;
    NK_TRY(read_values(ctx, array, width, first, vector->length, &stored));
    NK_TRY(read_nulls(ctx, array, stored, width, first, vector));
    uint32_t *codes;
    NK_SCRATCH(ctx, codes, vector->length);
    for (int64_t i = 0; i < vector->length; i++) {
        const bool valid = !vector->valid || vector->valid[i];
        const uint64_t code = !valid       ? 0
                              : width == 1 ? ((const uint8_t *)stored)[i]
                              : width == 2 ? ((const uint16_t *)stored)[i]
                              : width == 4 ? ((const uint32_t *)stored)[i]
                                           : ((const uint64_t *)stored)[i];
        if (valid && code >= (uint64_t)array->entries->length)
            return NK_FAIL(ctx, NK_INVALID, "a dictionary column has a code outside its dictionary");
        codes[i] = (uint32_t)code;
    }
    vector->shape = NK_DICTIONARY;
    vector->values = codes;
    vector->dictionary = dictionary;
    if (!dictionary->entries.valid)
        return NK_OK;
    uint8_t *entry_valid;
    NK_SCRATCH(ctx, entry_valid, vector->length);
    nk_gather(dictionary->entries.valid, 1, codes, vector->length, entry_valid);
    return nk_valid_intersect(ctx, vector->valid, entry_valid, vector->length, &vector->valid);
}

nk_status nk_array_read(nk_ctx *ctx, const nk_array *array, const nk_dictionary *dictionary, int64_t first,
                        int64_t length, nk_vector *out)
{
    assert(first >= 0 && length >= 0 && first + length <= array->length);
    static const nk_int128 nothing = 0;
    *out = nk_vector_flat(array->type, length, &nothing, NULL);
    if (length == 0)
        return NK_OK;
    first += array->offset;
    const int width = nk_type_width(array->type);
    switch (array->layout) {
    case NK_LAYOUT_VALUES:
        NK_TRY(read_values(ctx, array, width, first, length, &out->values));
        if (array->type.id == NK_BOOL)
            NK_TRY(normalize_bools(ctx, out));
        break;
    case NK_LAYOUT_BITS: {
        uint8_t *bools;
        NK_SCRATCH(ctx, bools, length);
        expand_bits(array->values->data, first, length, bools);
        out->values = bools;
        break;
    }
    case NK_LAYOUT_OFFSETS32:
        NK_TRY(read_strings(ctx, array, sizeof(int32_t), first, out));
        break;
    case NK_LAYOUT_OFFSETS64:
        NK_TRY(read_strings(ctx, array, sizeof(int64_t), first, out));
        break;
    case NK_LAYOUT_SPAN:
        return nk_span_pack(ctx, array->type, (const nk_span *)array->values->data, NULL, first, NULL, length,
                            out);
    case NK_LAYOUT_DICTIONARY:
        return read_codes(ctx, array, dictionary, first, out);
    }
    return read_nulls(ctx, array, out->values, width, first, out);
}

static bool is_addressable(const nk_array *array)
{
    if (array->layout != NK_LAYOUT_VALUES)
        return array->layout == NK_LAYOUT_OFFSETS32 || array->layout == NK_LAYOUT_OFFSETS64;
    const int width = nk_type_width(array->type);
    return !nk_type_is_bytes(array->type) && array->stride == width &&
           (uintptr_t)array->values->data % width == 0;
}

bool nk_column_is_addressable(const nk_column *column)
{
    return column->chunk_count == 1 && is_addressable(column->chunks[0]);
}

bool nk_array_can_pick(const nk_array *array, bool are_sparse)
{
    return is_addressable(array) && (are_sparse || array->layout != NK_LAYOUT_VALUES ||
                                     (array->null_layout == NK_NULLS_SENTINEL && array->stride == 8));
}

NK_INLINE nk_status pick_strings(nk_ctx *ctx, const nk_array *array, size_t width, int64_t first,
                                 const uint32_t *picks, nk_vector *vector)
{
    nk_string *strings;
    NK_SCRATCH(ctx, strings, vector->length);
    const char *bytes = array->bytes ? (const char *)array->bytes->data : "";
    const uint8_t *offsets = array->values->data + first * width;
    const int64_t last_roomy =
        nk_offset_at(array->values->data, width, array->offset + array->length) - NK_STRING_INLINE;
    /* The offsets come first, in a loop short enough that many of their cache misses overlap. */
    for (int64_t i = 0, count = vector->length; i < count; i++) {
        strings[i].words[0] = (uint64_t)nk_offset_at(offsets, width, picks[i]);
        strings[i].words[1] = (uint64_t)nk_offset_at(offsets, width, (int64_t)picks[i] + 1);
    }
    for (int64_t i = 0, count = vector->length; i < count; i++) {
        const int64_t begin = (int64_t)strings[i].words[0];
        const int64_t size = (int64_t)strings[i].words[1] - begin;
        if ((uint64_t)size > NK_STRING_MAX_LENGTH)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "a string is longer than the limit of 2 GiB");
        strings[i] = begin <= last_roomy ? nk_roomy_view(bytes + begin, (uint32_t)size)
                                         : nk_string_view(bytes + begin, (uint32_t)size);
    }
    vector->values = strings;
    return NK_OK;
}

nk_status nk_array_pick_nulls(nk_ctx *ctx, const nk_array *array, int64_t first, const uint32_t *picks,
                              nk_vector *vector)
{
    if (array->null_layout == NK_NULLS_NONE || array->null_count == 0)
        return NK_OK;
    const uint8_t *nulls = array->nulls->data;
    const int64_t count = vector->length;
    uint8_t *restrict valid;
    NK_SCRATCH(ctx, valid, count);
    if (array->null_layout == NK_NULLS_BITMAP) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++) {
            const uint64_t row = (uint64_t)first + picks[i];
            valid[i] = nulls[row / 8] >> row % 8 & 1;
        }
    } else {
        nk_gather(nulls + first, 1, picks, count, valid);
        for (int64_t i = 0; i < count; i++)
            valid[i] = !valid[i];
    }
    vector->valid = nk_mask_count(valid, vector->length) == vector->length ? NULL : valid;
    return NK_OK;
}

nk_status nk_array_pick(nk_ctx *ctx, const nk_array *array, int64_t first, const uint32_t *picks,
                        int64_t count, nk_vector *out)
{
    assert(is_addressable(array) && count > 0);
    first += array->offset;
    *out = nk_vector_flat(array->type, count, NULL, NULL);
    if (array->layout == NK_LAYOUT_VALUES) {
        const int width = (int)array->stride;
        char *values;
        NK_SCRATCH(ctx, values, count * width);
        nk_gather(array->values->data + first * width, width, picks, count, values);
        out->values = values;
        if (array->type.id == NK_BOOL)
            NK_TRY(normalize_bools(ctx, out));
        if (array->null_layout == NK_NULLS_SENTINEL)
            return read_nulls(ctx, array, values, width, first, out);
    } else if (array->layout == NK_LAYOUT_OFFSETS32) {
        NK_TRY(pick_strings(ctx, array, sizeof(int32_t), first, picks, out));
    } else {
        NK_TRY(pick_strings(ctx, array, sizeof(int64_t), first, picks, out));
    }
    return nk_array_pick_nulls(ctx, array, first, picks, out);
}

nk_status nk_array_read_entries(nk_ctx *ctx, nk_arena *arena, const nk_array *array, nk_dictionary *out)
{
    assert(array->layout == NK_LAYOUT_DICTIONARY);
    const int64_t length = array->entries->length;
    if (length > UINT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a dictionary has more than the limit of 2^32 entries");
    nk_vector entries;
    NK_TRY(nk_array_read(ctx, array->entries, NULL, 0, length, &entries));
    char *values;
    uint8_t *valid = NULL;
    NK_ARENA_ZEROED(ctx, arena, values, NK_MAX(length, 1) * nk_type_width(array->type));
    if (entries.valid)
        NK_ARENA_NEW(ctx, arena, valid, length);
    nk_vector_write(&entries, values, valid);
    *out = (nk_dictionary){nk_dictionary_new_id(),
                           nk_vector_flat(array->type, NK_MAX(length, 1), values, valid)};
    return NK_OK;
}
