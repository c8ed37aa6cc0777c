/* A summary of a join's integer keys, which lets a scan drop rows that cannot match. It may pass a row that
 * has no match, but never drops one that has. A null never passes. */
#pragma once

#include "column/vector.h"

typedef struct {
    int64_t min; /* min > max when there is no key */
    int64_t max;
    int64_t keys;    /* how many went in, repeats included */
    bool exact;      /* `words` has a bit for each value in [min, max]; otherwise it is a Bloom filter */
    int shift;       /* Bloom: from a hash to its word */
    uint64_t *words; /* NULL when only the range is known */
} nk_key_filter;

/* Whether keys of this type can be summarised: those stored as integers that fit int64_t. */
bool nk_key_filter_supports(nk_type type);
/* Sets mask[row] to 1 where the row of `keys` (any shape) may match, and to 0 elsewhere. */
NK_CHECKED nk_status nk_key_filter_mask(nk_ctx *ctx, const nk_key_filter *filter, const nk_vector *keys,
                                        uint8_t *mask);
/* `keys` is flat. The filter's memory is in `arena`, which must not be ctx->scratch. */
NK_CHECKED nk_status nk_key_filter_build(nk_ctx *ctx, nk_arena *arena, const nk_vector *keys,
                                         nk_key_filter *out);

/* The steps of that, for those who share them among threads. Given the range and the number of keys, the
 * first settles the rest and says how many zeroed words are needed. Many threads may then add keys at once.
 */
int64_t nk_key_filter_shape(nk_key_filter *filter);
NK_CHECKED nk_status nk_key_filter_add(nk_ctx *ctx, const nk_key_filter *filter, const nk_vector *keys);
