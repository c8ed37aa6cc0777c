/* Values of up to 8 bytes as 64-bit words, so that one loop serves every such type.
 * Inputs are flat, and their nulls are ignored. Results are in ctx->scratch, or are the input's values. */
#pragma once

#include "column/vector.h"

/* Whether its values are stored as integers of at most 8 bytes. */
bool nk_type_is_word_integer(nk_type type);

/* For such integers. A uint64 keeps its bits. */
NK_CHECKED nk_status nk_vector_as_int64(nk_ctx *ctx, const nk_vector *vector, const int64_t **out);
/* For such integers and for floats. */
NK_CHECKED nk_status nk_vector_as_double(nk_ctx *ctx, const nk_vector *vector, const double **out);
/* Words whose unsigned order is that of the values. All NaNs are one word, above every number, and -0.0 is
 * 0.0 unless `signed_zero`. `out` has a word per row. */
void nk_vector_order_words(const nk_vector *vector, bool signed_zero, uint64_t *out);
/* The reverse: writes `count` values of `type`. */
void nk_order_words_to_values(const uint64_t *words, int64_t count, nk_type type, void *out);
/* The least and greatest of the valid values; min > max if there is none. */
void nk_int64_range(const int64_t *values, const uint8_t *valid, int64_t count, int64_t *min, int64_t *max);
/* Lowers `*min` and raises `*max` to cover the valid values of such integers. */
NK_CHECKED nk_status nk_vector_widen_range(nk_ctx *ctx, const nk_vector *vector, int64_t *min, int64_t *max);
