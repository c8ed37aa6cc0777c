/* The order of the optimiser's passes, and the trials that settle the choices of choices.c. */
#include "optimize/optimize.h"

#include "optimize/facts.h"
#include "optimize/rules.h"

enum {
    MAX_ROUNDS = 4,
    MAX_TRIALS = 8,
};

/* Planning once more takes about this long for each vertex, in nanoseconds. */
static const double trial_cost_per_vertex = 3000;
/* The share of the estimated running time that trials may take. */
static const double trial_allowance = 0.02;
/* Estimates are rough, so a trial must promise a clear gain. */
static const double trial_margin = 1.1;

/* Rewrites that are always gains. Each can uncover work for the others. */
static nk_status simplify(nk_optimizer *o)
{
    static const nk_upward_rule rules[] = {nk_use_nullability, nk_use_uniqueness};
    for (int round = 0;; round++) {
        NK_TRY(nk_prune_columns(o));
        NK_TRY(nk_rewrite_upwards(o, NK_COUNT(rules), rules));
        NK_TRY(nk_elide_orders(o));
        NK_TRY(nk_prune_columns(o));
        if (round == MAX_ROUNDS || (round > 0 && !o->changed))
            return NK_OK;
        o->changed = false;
        NK_TRY(nk_push_filters(o));
    }
}

nk_status nk_plan_once(nk_optimizer *o, const nk_graph *graph, double *cost)
{
    NK_TRY(nk_ctx_check(o->ctx));
    NK_TRY(nk_import(o, graph));
    NK_TRY(simplify(o));
    o->changed = false;
    NK_TRY(nk_rewrite_upwards(o, 1, (const nk_upward_rule[]){nk_aggregate_below_join}));
    if (o->changed)
        NK_TRY(simplify(o));
    NK_TRY(nk_push_limits(o));
    NK_TRY(nk_merge_maps(o));
    NK_TRY(nk_prune_columns(o));
    NK_TRY(nk_sink_computed_keys(o));
    NK_TRY(nk_fetch_columns_late(o));
    NK_TRY(nk_prune_columns(o));
    NK_TRY(nk_elide_orders(o));
    NK_TRY(nk_order_joins(o));
    NK_TRY(nk_merge_maps(o));
    NK_TRY(nk_prune_columns(o));
    NK_TRY(nk_rewrite_upwards(o, 0, NULL));
    *cost = nk_total_cost(o);
    return NK_OK;
}

/* Plans again with `choice` reversed, and keeps whichever plan is cheaper. */
static nk_status try_flipped(nk_graph *graph, bool *choice, nk_optimizer *best, double *best_cost)
{
    if (!nk_choices_flip(graph, choice))
        return NK_OK;
    NK_AUTO_OPTIMIZER trial = {.ctx = best->ctx};
    double cost;
    NK_TRY(nk_plan_once(&trial, graph, &cost));
    if (trial_margin * cost < *best_cost) {
        const nk_optimizer beaten = *best;
        *best = trial;
        trial = beaten;
        *best_cost = cost;
    } else {
        nk_choices_flip(graph, choice);
    }
    return NK_OK;
}

/* Rewrites that do not bear on the choice between plans. */
static nk_status finish(nk_optimizer *o)
{
    NK_TRY(nk_pick_results_late(o));
    if (o->changed) {
        NK_TRY(nk_prune_columns(o));
        NK_TRY(nk_rewrite_upwards(o, 0, NULL));
    }
    return nk_find_group_tops(o);
}

static nk_status optimize(nk_ctx *ctx, int count, nk_plan *const *plans, bool any_order, nk_plan **out)
{
    NK_AUTO_GRAPH graph = {0};
    NK_TRY(nk_graph_build(ctx, count, plans, NULL, !any_order, &graph));
    NK_TRY(nk_choices_start(ctx, &graph));
    NK_AUTO_OPTIMIZER best = {.ctx = ctx};
    double cost;
    NK_TRY(nk_plan_once(&best, &graph, &cost));

    bool **candidates;
    int candidate_count;
    NK_TRY(nk_choices_list(ctx, &graph, &candidates, &candidate_count));
    for (int t = 0; t < NK_MIN(candidate_count, MAX_TRIALS); t++)
        if (t * trial_cost_per_vertex * graph.count <= trial_allowance * cost)
            NK_TRY(try_flipped(&graph, candidates[t], &best, &cost));
    NK_TRY(finish(&best));
    return nk_emit(&best, plans, out);
}

nk_status nk_optimize(nk_ctx *ctx, int count, nk_plan *const *plans, bool any_order, nk_plan **out)
{
    const nk_status status = optimize(ctx, count, plans, any_order, out);
    if (status != NK_UNSUPPORTED)
        return status;
    /* A rewrite took a plan or an expression past a limit that it was just inside. It runs as it was built.
     */
    ctx->error = (nk_error){0};
    for (int r = 0; r < count; r++)
        out[r] = nk_plan_ref(plans[r]);
    return NK_OK;
}
