/* Moving values about: selecting, gathering and flattening vectors of any shape.
 * Results live in ctx->scratch, and may share memory with the input. `out` may be the input itself. */
#pragma once

#include "column/vector.h"

/* Writes the positions of the non-zero bytes of `mask` (each 0 or 1) and returns how many there are.
 * `positions` has room for them and is padded. */
int64_t nk_mask_positions(const uint8_t *mask, int64_t length, uint32_t *positions);
int64_t nk_mask_count(const uint8_t *mask, int64_t length);
/* out[i] = values[rows[i]], for values `width` bytes wide. */
void nk_gather(const void *values, int width, const uint32_t *rows, int64_t count, void *out);

/* The rows of `vector` at `rows`, in the same shape: a dictionary vector only moves its codes. */
NK_CHECKED nk_status nk_vector_take(nk_ctx *ctx, const nk_vector *vector, const uint32_t *rows, int64_t count,
                                    nk_vector *out);
NK_CHECKED nk_status nk_vector_flatten(nk_ctx *ctx, const nk_vector *vector, nk_vector *out);
/* Writes the flat values of `vector` to `values`, and, unless it is NULL, a byte per row to `valid`. */
void nk_vector_write(const nk_vector *vector, void *values, uint8_t *valid);
/* The rows that are valid in both; either may be NULL for all, and so may the result. */
NK_CHECKED nk_status nk_valid_intersect(nk_ctx *ctx, const uint8_t *a, const uint8_t *b, int64_t length,
                                        const uint8_t **out);
NK_CHECKED nk_status nk_batch_take(nk_ctx *ctx, const nk_batch *batch, const uint32_t *rows, int64_t count,
                                   nk_batch *out);
/* Repoints the long strings of `strings` to copies in `arena`; those under a null become empty. */
NK_CHECKED nk_status nk_strings_keep(nk_ctx *ctx, nk_arena *arena, nk_string *strings, const uint8_t *valid,
                                     int64_t count);

/* As memcpy and nk_vector_write, for output that will have left the cache before it is read. `valid` is only
 * for a vector that has a null. */
void nk_stream_bytes(const void *bytes, int64_t size, void *out);
NK_CHECKED nk_status nk_vector_stream(nk_ctx *ctx, const nk_vector *vector, void *values, uint8_t *valid);
