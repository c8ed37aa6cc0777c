/* Putting row numbers in the order of some keys. */
#pragma once

#include "exec/rowset.h"

/* Sets `*out` to the first `limit` row numbers in sorted order, ties in row order; free it with nk_free. */
NK_CHECKED nk_status nk_sort_order(nk_ctx *ctx, const nk_rowset *rows, int key_count, const nk_sort_key *keys,
                                   int64_t limit, uint32_t **out);

/* A word per row of `column`, which is flat, that never contradicts the key's order but may tie where the
 * key does not. */
void nk_sort_prefixes(const nk_vector *column, nk_sort_key key, uint64_t *out);

/* Delivers the `count` rows that `order` names, with their first `column_count` columns. */
NK_CHECKED nk_status nk_emit_chosen(nk_ctx *ctx, const nk_step *step, const nk_rowset *rows,
                                    const uint32_t *order, int64_t count, int column_count);
/* Delivers the first `limit` rows (all, if negative) in sorted order, with their first `column_count`
 * columns. */
NK_CHECKED nk_status nk_emit_sorted(nk_ctx *ctx, const nk_step *step, const nk_rowset *rows, int key_count,
                                    const nk_sort_key *keys, int64_t limit, int column_count);
