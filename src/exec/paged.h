/* The last resort, for work on one group or one partition that is larger than memory and cannot be split: its
 * large blocks lie in a mapped spill file, and the system pages them in and out. That is only fast for work
 * that goes through them in order. */
#pragma once

#include "base/context.h"

/* Calls `work` with ctx->pool and ctx->scratch paged. `bytes` is about how much it needs. */
NK_CHECKED nk_status nk_run_paged(nk_ctx *ctx, int64_t bytes, nk_status (*work)(nk_ctx *ctx, void *state),
                                  void *state);
