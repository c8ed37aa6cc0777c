/* Results kept on a node, so that a later query reads them instead of running the node again. */
#pragma once

#include "plan/plan.h"

struct nk_kept {
    atomic_int_fast64_t references;
    nk_dataset *rows; /* all the node's rows, in memory or in a spill file */
    bool ordered;     /* whether they are in the node's order */
    int *positions;   /* for each column of the node, its place in `rows`, or -1 */
};

/* Replaces what `plan` has kept. Safe while other threads use the plan. */
NK_CHECKED nk_status nk_plan_keep(nk_ctx *ctx, nk_plan *plan, nk_table *rows, const int *positions,
                                  bool ordered);
NK_CHECKED nk_status nk_plan_keep_dataset(nk_ctx *ctx, nk_plan *plan, nk_dataset *rows, const int *positions,
                                          bool ordered);
/* A new reference, or NULL. */
nk_kept *nk_plan_kept(const nk_plan *plan);
void nk_kept_unref(nk_kept *kept);
NK_DEFINE_AUTO(nk_kept, nk_kept_unref)
