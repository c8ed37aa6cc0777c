/* Every rank plans by itself. They come to the same plans, and check that before they run them. */
#include "exec/prepare.h"

#include "cluster/cluster.h"
#include "distribute/distribute.h"
#include "optimize/optimize.h"
#include "plan/ranks.h"

typedef struct {
    nk_plan **items;
    int count;
} plan_list;

static void plan_list_destroy(plan_list *list)
{
    for (int i = 0; i < list->count; i++)
        nk_plan_unref(list->items[i]);
    nk_free(list->items);
}

#define AUTO_PLAN_LIST __attribute__((cleanup(plan_list_destroy))) plan_list

static nk_status plan_list_init(nk_ctx *ctx, int count, plan_list *out)
{
    NK_NEW_ZEROED(ctx, out->items, count);
    out->count = count;
    return NK_OK;
}

typedef struct {
    nk_plan_user use;
    nk_plan *const *plans;
    void *state;
} joint_use;

static nk_status use_together(nk_ctx *ctx, void *state)
{
    const joint_use *self = state;
    return self->use(ctx, self->plans, self->state);
}

nk_status nk_with_prepared(nk_ctx *ctx, int count, nk_plan *const *plans, nk_preparation how,
                           nk_plan_user use, void *state)
{
    AUTO_PLAN_LIST optimized = {0};
    if (how.optimize) {
        NK_TRY(plan_list_init(ctx, count, &optimized));
        NK_TRY(nk_optimize(ctx, count, plans, false, optimized.items));
        plans = optimized.items;
    }
    if (nk_ranks(ctx) == 1)
        return use(ctx, plans, state);
    AUTO_PLAN_LIST distributed = {0};
    NK_TRY(plan_list_init(ctx, count, &distributed));
    NK_TRY(nk_distribute(ctx, count, plans, how.in_shares, distributed.items));
    bool is_joint = false;
    for (int i = 0; i < count; i++)
        is_joint |= distributed.items[i]->is_joint || distributed.items[i]->is_split;
    if (!is_joint || how.only_plans)
        return use(ctx, distributed.items, state);
    uint64_t fingerprint;
    NK_TRY(nk_plans_fingerprint(ctx, count, distributed.items, &fingerprint));
    return nk_together(ctx, "a query", fingerprint, use_together,
                       &(joint_use){use, distributed.items, state});
}
