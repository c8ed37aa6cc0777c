/* Hashing and comparing rows of key columns, which are flat. A null equals a null, NaN equals NaN and -0.0
 * equals 0.0. */
#pragma once

#include "column/vector.h"

/* A hash for each of `rows` rows; with no key, all are the same. */
NK_CHECKED nk_status nk_keys_hash(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows,
                                  uint64_t *hashes);
/* Sets equal[i] to whether row a_rows[i] of `a` equals row b_rows[i] of `b`, and returns whether all do.
 * `a_rows` may be NULL for 0, 1, 2 and so on. */
bool nk_keys_match(int key_count, const nk_vector *a, const uint32_t *a_rows, const nk_vector *b,
                   const uint32_t *b_rows, int64_t count, uint8_t *equal);

NK_INLINE bool nk_keys_equal(int key_count, const nk_vector *a, uint32_t a_row, const nk_vector *b,
                             uint32_t b_row)
{
    uint8_t equal;
    return nk_keys_match(key_count, a, &a_row, b, &b_row, 1, &equal);
}
