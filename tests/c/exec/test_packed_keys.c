/* Sorting and choosing rows by keys that strain their packing, against plain comparisons. */
#include <stdlib.h>

#include "exec/kept_rows.h"
#include "exec/sort_order.h"
#include "kernel/keys.h"
#include "support/cells.h"

enum {
    LONGEST = 48
};

typedef struct {
    const nk_vector *columns;
    int count;
    const nk_sort_key *keys;
} ordering;

static uint64_t draw(uint64_t *seed, uint64_t bound)
{
    return nk_hash_word(++*seed) % bound;
}

static const uint8_t *nulls(nk_ctx *ctx, int64_t rows, uint64_t percent, uint64_t *seed)
{
    uint8_t *valid = nk_arena_alloc(ctx, &ctx->scratch, rows, 1);
    for (int64_t row = 0; row < rows; row++)
        valid[row] = draw(seed, 100) >= percent;
    return percent ? valid : NULL;
}

/* One of `stems` beginnings of `shared` bytes, then up to `tail` of a few bytes, zero among them. */
static nk_vector strings(nk_ctx *ctx, int64_t rows, uint64_t stems, int shared, int tail,
                         uint64_t null_percent)
{
    uint64_t seed = (uint64_t)shared * 1000 + stems;
    nk_string *views = nk_arena_alloc(ctx, &ctx->scratch, rows, sizeof *views);
    char *bytes = nk_arena_alloc(ctx, &ctx->scratch, rows, LONGEST);
    for (int64_t row = 0; row < rows; row++, bytes += LONGEST) {
        const uint64_t stem = draw(&seed, stems);
        const uint32_t length = shared + (uint32_t)draw(&seed, tail + 1);
        for (uint32_t at = 0; at < length; at++)
            bytes[at] = (char)(at < (uint32_t)shared ? nk_hash_word(stem * LONGEST + at) >> 56
                                                     : 0x7f * draw(&seed, 3));
        views[row] = nk_string_view(bytes, length);
    }
    return nk_vector_flat(nk_type_of(NK_BINARY), rows, views, nulls(ctx, rows, null_percent, &seed));
}

/* One of `clusters` values from all over the range, plus less than `width`. */
static nk_vector integers(nk_ctx *ctx, int64_t rows, uint64_t clusters, uint64_t width, uint64_t null_percent)
{
    uint64_t seed = clusters + width;
    uint64_t *values = nk_arena_alloc(ctx, &ctx->scratch, rows, sizeof *values);
    for (int64_t row = 0; row < rows; row++)
        values[row] = nk_hash_word(draw(&seed, clusters)) + draw(&seed, width);
    return nk_vector_flat(nk_type_of(NK_INT64), rows, values, nulls(ctx, rows, null_percent, &seed));
}

static int compare_keys(const ordering *by, uint32_t a, uint32_t b)
{
    for (int k = 0; k < by->count; k++) {
        const nk_scalar x = nk_vector_get(&by->columns[k], a);
        const nk_scalar y = nk_vector_get(&by->columns[k], b);
        const int order = test_scalar_order(&x, &y);
        if (order)
            return (x.valid && y.valid ? by->keys[k].descending : !by->keys[k].nulls_first) ? -order : order;
    }
    return 0;
}

static void check_kept_rows(nk_ctx *ctx, const nk_rowset *held, const ordering *by, const uint32_t *order)
{
    const int64_t rows = held->rows;
    NK_AUTO_FREE uint8_t *begins = nk_alloc(ctx, rows + 1, 1);
    NK_AUTO_FREE uint8_t *kept = nk_alloc(ctx, rows, 1);
    for (int64_t i = 0; i <= rows; i++)
        begins[i] = i == 0 || i == rows || compare_keys(by, order[i - 1], order[i]) != 0;
    for (nk_keep keep = NK_KEEP_FIRST; keep <= NK_KEEP_UNIQUE; keep++) {
        assert_ok(ctx, nk_mark_kept_rows(ctx, held, by->count, (const int[]){0, 1}, keep, kept));
        for (int64_t i = 0; i < rows; i++)
            assert_int_equal(kept[order[i]],
                             (keep == NK_KEEP_LAST || begins[i]) && (keep == NK_KEEP_FIRST || begins[i + 1]));
    }
}

static void check_keys(nk_ctx *ctx, int count, nk_vector *columns)
{
    const nk_rowset held = {columns[0].length, count, columns};
    for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
        const nk_sort_key keys[] = {{0, mode == 1, mode == 2}, {1, mode == 2, mode == 1}};
        const ordering by = {columns, count, keys};
        NK_AUTO_FREE uint32_t *order = NULL;
        assert_ok(ctx, nk_sort_order(ctx, &held, count, keys, held.rows, &order));
        for (int64_t i = 1; i < held.rows; i++) {
            const int comparison = compare_keys(&by, order[i - 1], order[i]);
            assert_true(order[i] < held.rows &&
                        (comparison < 0 || (comparison == 0 && order[i - 1] < order[i])));
        }
        check_kept_rows(ctx, &held, &by, order);
    }
}

static void strings_that_share_prefixes(void **state)
{
    nk_ctx *ctx = *state;
    NK_SCRATCH_SCOPE(ctx);
    for (int shared = 0; shared <= 30; shared += shared < 6 ? 6 : shared < 9 ? 1 : 7) {
        const nk_vector second = integers(ctx, 400, 1, 3, 10);
        check_keys(ctx, 2,
                   (nk_vector[]){strings(ctx, 400, 1, shared, shared % 2 ? 2 : 18, shared % 3), second});
        check_keys(ctx, 2,
                   (nk_vector[]){strings(ctx, 400, 7, shared, shared % 2 ? 9 : 0, shared % 4), second});
        check_keys(ctx, 2, (nk_vector[]){second, strings(ctx, 400, 90, shared, 1, shared % 5)});
    }
}

static void integers_dense_sparse_and_clustered(void **state)
{
    nk_ctx *ctx = *state;
    NK_SCRATCH_SCOPE(ctx);
    check_keys(ctx, 1, (nk_vector[]){integers(ctx, 3000, 1, 2500, 0)});
    check_keys(ctx, 1, (nk_vector[]){integers(ctx, 3000, 100000, 1, 0)});
    check_keys(ctx, 1, (nk_vector[]){integers(ctx, 3000, 3, (uint64_t)1 << 30, 1)});
    check_keys(ctx, 2, (nk_vector[]){integers(ctx, 3000, 40, 2, 0), integers(ctx, 3000, 9, 1, 5)});
    check_keys(ctx, 2, (nk_vector[]){integers(ctx, 300, 5, 1, 100), integers(ctx, 300, 1, 1, 0)});
    check_keys(ctx, 1, (nk_vector[]){integers(ctx, 1, 5, 1, 0)});
}

static void keys_whose_hashes_collide(void **state)
{
    enum {
        ROWS = 200
    };
    nk_ctx *ctx = *state;
    nk_int128 values[ROWS];
    uint64_t hashes[ROWS];
    for (int row = 0; row < ROWS; row++)
        values[row] =
            (nk_int128)(row % 70) << 64 | nk_hash_word(row % 70); /* the halves cancel in the hash */
    nk_vector column = nk_vector_flat(nk_type_decimal(NK_MAX_DECIMAL_PRECISION, 0), ROWS, values, NULL);
    assert_ok(ctx, nk_keys_hash(ctx, 1, &column, ROWS, hashes));
    assert_int_equal(hashes[0], hashes[1]);
    check_keys(ctx, 1, &column);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(strings_that_share_prefixes),
        TEST(integers_dense_sparse_and_clustered),
        TEST(keys_whose_hashes_collide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
