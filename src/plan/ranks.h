/* The nodes that only plans for several ranks have, and how ranks compare their plans. */
#pragma once

#include "plan/plan.h"

enum {
    /* A row number with gaps is the number of its morsel, and then this many bits. */
    NK_MORSEL_ROW_BITS = 36
};

/* Each rank numbers its morsels from here. `rank` may be `ranks`, for the end. */
NK_INLINE int64_t nk_first_morsel(int rank, int ranks)
{
    return ((int64_t)1 << (63 - NK_MORSEL_ROW_BITS)) / ranks * rank;
}

NK_CHECKED nk_status nk_plan_exchange(nk_ctx *ctx, nk_plan *input, const nk_exchange *exchange,
                                      nk_plan **out);
/* The first half of `aggregate`, over an input that starts with the same columns as its own. */
NK_CHECKED nk_status nk_plan_save_groups(nk_ctx *ctx, nk_plan *input, const nk_plan *aggregate,
                                         nk_plan **out);
/* The second, over an exchange of those. Groups that have an order gain an int64 column that gives it. */
NK_CHECKED nk_status nk_plan_merge_groups(nk_ctx *ctx, nk_plan *exchange, nk_plan **out);

/* A hash that is the same in every process that has built these plans over the same data. It takes in a few
 * rows of each table in memory. */
NK_CHECKED nk_status nk_plans_fingerprint(nk_ctx *ctx, int count, nk_plan *const *plans, uint64_t *out);
