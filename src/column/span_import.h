/* The part of nk_arrow_import that deals with carried types. */
#pragma once

#include "column/pack.h"

/* Checks that `from` has the shape of `node`. The span borrows its buffers, and has its children in `arena`.
 */
NK_CHECKED nk_status nk_span_describe(nk_ctx *ctx, nk_arena *arena, const nk_carried *node,
                                      const struct ArrowArray *from, nk_span *out);
/* An array with NK_LAYOUT_SPAN. It keeps `owner` alive, which keeps `from` alive. */
NK_CHECKED nk_status nk_span_import(nk_ctx *ctx, nk_buffer *owner, nk_type type,
                                    const struct ArrowArray *from, nk_array **out);
