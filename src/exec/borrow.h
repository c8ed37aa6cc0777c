/* Holding a plan's rows without copying the columns that already lie in memory as flat vectors. */
#pragma once

#include "exec/hold.h"

typedef struct {
    nk_rowset rows; /* owns nothing, and has no buffers */
    nk_hold *copied;
    nk_arena memory;
} nk_borrowed;

/* `out` starts zeroed, is to be destroyed even on failure, and must not outlive `plan`. */
NK_CHECKED nk_status nk_borrow(nk_ctx *ctx, nk_run *run, const nk_plan *plan, nk_borrowed *out);
/* The same, but only the `wanted` columns have values, and `tap` is given every batch as well. */
NK_CHECKED nk_status nk_borrow_some(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const bool *wanted,
                                    nk_consumer *tap, nk_borrowed *out);
/* As nk_borrow, unless there is no room for the rows and `extra` bytes for each. Then out->copied has
 * spilled, and its tape has all the columns. */
NK_CHECKED nk_status nk_borrow_or_spill(nk_ctx *ctx, nk_run *run, const nk_plan *plan, int64_t extra,
                                        nk_borrowed *out);
void nk_borrowed_destroy(nk_borrowed *borrowed);
#define NK_AUTO_BORROWED __attribute__((cleanup(nk_borrowed_destroy))) nk_borrowed
