/* Finds the rows whose keys an earlier row has, among more distinct keys than a table in the cache can hold.
 */
#pragma once

#include "column/vector.h"

/* Some rows' keys. The rows of all the pieces, one piece after another, are those that are searched. */
typedef struct {
    int64_t rows;
    const nk_vector *keys; /* flat */
    uint8_t *is_first;     /* set for each row: 1 unless it repeats an earlier one */
} nk_key_piece;

/* At most a batch of repeats, in no order: row rows[i] of `piece` has the key of the first row with that key,
 * which is row first_rows[i] of `first_piece`. */
typedef struct {
    int64_t count;
    int64_t piece;
    const uint32_t *rows;
    int64_t first_piece;
    const uint32_t *first_rows;
} nk_repeats;

/* Called on many threads, but never on two at once for the same first row. */
typedef nk_status (*nk_repeats_visitor)(nk_ctx *ctx, void *state, const nk_repeats *repeats);

/* `visit` may be NULL. */
NK_CHECKED nk_status nk_find_repeats(nk_ctx *ctx, int key_count, int64_t piece_count,
                                     const nk_key_piece *pieces, nk_repeats_visitor visit, void *state);
