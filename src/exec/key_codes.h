/* Gives codes to keys that have few values, so that their combinations can index a cache. Hashing and
 * comparing are then one pass over each key, with no second lookup to settle. */
#pragma once

#include "column/vector.h"

typedef struct nk_key_codes nk_key_codes;

NK_CHECKED nk_status nk_key_codes_new(nk_ctx *ctx, int key_count, nk_key_codes **out);
void nk_key_codes_free(nk_key_codes *codes);

/* `*out` has the keys as dictionary vectors, in ctx->scratch and until the next call, or else is `keys`: for
 * a batch with a null, and for good once there are too many values or a long string. */
NK_CHECKED nk_status nk_key_codes_apply(nk_ctx *ctx, nk_key_codes *codes, const nk_vector *keys,
                                        const nk_vector **out);
