/* What every query goes through before it runs: the optimiser, and in a cluster the split among the ranks. */
#pragma once

#include "plan/plan.h"

typedef struct {
    bool optimize;
    /* In a cluster: each rank gets only a share of the rows, which follows that of the rank before. Otherwise
     * each gets them all. */
    bool in_shares;
    bool only_plans; /* nothing will be run, so the ranks need not meet */
} nk_preparation;

typedef nk_status (*nk_plan_user)(nk_ctx *ctx, nk_plan *const *prepared, void *state);

/* Calls `use` with the plans as they are to run, in a joint step if they involve other ranks. */
NK_CHECKED nk_status nk_with_prepared(nk_ctx *ctx, int count, nk_plan *const *plans, nk_preparation how,
                                      nk_plan_user use, void *state);
