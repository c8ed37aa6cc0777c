/* A query from start to end: keep, optimise, run, and hand over the tables. */
#include "exec/execute.h"

#include "exec/collect.h"
#include "exec/fetch.h"
#include "exec/keep.h"
#include "exec/run.h"
#include "optimize/optimize.h"
#include "plan/kept.h"

enum {
    /* The most values, by the optimiser's estimate, of a result that is kept without being asked for. */
    MOST_KEPT_VALUES = 1 << 21,
    /* Or one for so many rows of the largest input, while that is one for so many bytes of the limit. */
    ROWS_PER_KEPT_VALUE = 8,
    BYTES_PER_KEPT_VALUE = 256,
};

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

static nk_status prepare(nk_ctx *ctx, int count, nk_plan *const *plans, bool optimize, plan_list *out)
{
    NK_NEW_ZEROED(ctx, out->items, count);
    out->count = count;
    if (optimize)
        return nk_optimize(ctx, count, plans, false, out->items);
    for (int i = 0; i < count; i++)
        out->items[i] = nk_plan_ref(plans[i]);
    return NK_OK;
}

/* The first candidate on the way down through the nodes that only pass on one input's rows. One below a join
 * is not taken: computed whole, it would lose that join's filters. */
static nk_plan *highest_candidate(nk_plan *root, const nk_query_options *options)
{
    for (nk_plan *node = root;; node = node->inputs[0]) {
        for (int i = 0; i < options->keep_count && node != root; i++) {
            if (options->keep[i] == node)
                return node;
        }
        if (node->input_count != 1 && (node->kind != NK_PLAN_JOIN || node->join.kind != NK_JOIN_MARK))
            return NULL;
    }
}

static bool is_costly(const nk_plan *plan)
{
    while (plan->kind == NK_PLAN_PROJECT || plan->kind == NK_PLAN_FILTER ||
           plan->kind == NK_PLAN_ROW_NUMBER || (plan->kind == NK_PLAN_JOIN && nk_join_is_on_position(plan)))
        plan = plan->inputs[0];
    return plan->kind != NK_PLAN_SCAN || (plan->scan.predicate && !nk_dataset_table(plan->scan.dataset));
}

/* Shared inputs would multiply the paths, so only so many nodes are looked at. */
static int64_t largest_input(const nk_plan *plan, int *nodes_left)
{
    int64_t rows = plan->kind == NK_PLAN_SCAN ? nk_dataset_rows(plan->scan.dataset) : 0;
    for (int i = 0; i < plan->input_count && --*nodes_left > 0; i++) {
        const int64_t below = largest_input(plan->inputs[i], nodes_left);
        rows = NK_MAX(rows, below);
    }
    return rows;
}

static double most_kept_values(const nk_ctx *ctx, const nk_plan *plan)
{
    const int64_t rows = largest_input(plan, &(int){NK_MAX_PLAN_DEPTH});
    const int64_t share = NK_MIN(rows / ROWS_PER_KEPT_VALUE, nk_pool_limit(ctx->pool) / BYTES_PER_KEPT_VALUE);
    return (double)NK_MAX(share, (int64_t)MOST_KEPT_VALUES);
}

/* The needed columns of `node`; sets their places among them, or -1, in `positions`. */
static nk_status project_needed(nk_ctx *ctx, nk_plan *node, const bool *needed, int *positions, nk_plan **out)
{
    nk_expr **exprs;
    NK_SCRATCH(ctx, exprs, node->column_count);
    int count = 0;
    nk_status status = NK_OK;
    for (int i = 0; i < node->column_count && status == NK_OK; i++) {
        positions[i] = needed[i] ? count : -1;
        if (needed[i] && (status = nk_expr_column(ctx, i, node->fields[i].type, &exprs[count])) == NK_OK)
            count++;
    }
    if (status == NK_OK)
        status = nk_plan_project(ctx, node, count, exprs, NULL, out);
    for (int i = 0; i < count; i++)
        nk_expr_unref(exprs[i]);
    return status;
}

static nk_status keep_for(nk_ctx *ctx, nk_plan *root, const nk_query_options *options)
{
    nk_plan *node = highest_candidate(root, options);
    if (!node)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    bool *needed;
    int *positions;
    bool reached = false;
    bool ordered = false;
    NK_SCRATCH_ZEROED(ctx, needed, node->column_count);
    NK_SCRATCH(ctx, positions, node->column_count);
    NK_TRY(nk_optimize_demand(ctx, root, node, &reached, needed, &ordered));
    if (!reached)
        return NK_OK;
    /* What was kept before stays, or two queries in turn would keep undoing each other's. */
    NK_AUTO(nk_kept) *kept = nk_plan_kept(node);
    for (int i = 0; kept && i < node->column_count; i++)
        needed[i] |= kept->positions[i] >= 0;
    ordered |= kept && kept->ordered;

    NK_AUTO(nk_plan) *wanted = NULL;
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY(project_needed(ctx, node, needed, positions, &wanted));
    NK_TRY(nk_optimize(ctx, 1, &wanted, !ordered, &plan));
    const double values = plan->estimated_rows * NK_MAX(1, plan->column_count);
    if (!is_costly(plan) || values < 0 || values > most_kept_values(ctx, plan))
        return NK_OK;
    NK_AUTO(nk_dataset) *rows = NULL;
    NK_TRY(nk_compute_kept(ctx, plan, wanted->fields, &rows));
    return rows ? nk_plan_keep_dataset(ctx, node, rows, positions, ordered) : NK_OK;
}

static nk_status run_all(nk_ctx *ctx, nk_plan *const *plans, const plan_list *prepared, nk_table **out)
{
    NK_AUTO(nk_run) *run = NULL;
    NK_TRY(nk_run_new(ctx, prepared->count, prepared->items, false, &run));
    for (int i = 0; i < prepared->count; i++)
        NK_TRY(nk_collect(ctx, run, prepared->items[i], plans[i]->fields, &out[i]));
    return NK_OK;
}

nk_status nk_execute(nk_ctx *ctx, int count, nk_plan *const *plans, const nk_query_options *options,
                     nk_table **out)
{
    for (int i = 0; i < count; i++)
        out[i] = NULL;
    if (options->optimize && count == 1)
        NK_TRY(keep_for(ctx, plans[0], options));
    AUTO_PLAN_LIST prepared = {0};
    NK_TRY(prepare(ctx, count, plans, options->optimize, &prepared));
    const nk_status status = run_all(ctx, plans, &prepared, out);
    for (int i = 0; i < count && status != NK_OK; i++)
        nk_table_unref(NK_MOVE(out[i]));
    return status;
}

nk_status nk_explain(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options, bool analyze, char **out)
{
    AUTO_PLAN_LIST prepared = {0};
    NK_AUTO(nk_run) *run = NULL;
    NK_AUTO(nk_table) *table = NULL;
    const int64_t start = nk_clock_nanoseconds();
    NK_TRY(prepare(ctx, 1, &plan, options->optimize, &prepared));
    const int64_t planned = nk_clock_nanoseconds();
    if (analyze) {
        NK_TRY(nk_run_new(ctx, 1, prepared.items, true, &run));
        NK_TRY(nk_collect(ctx, run, prepared.items[0], plan->fields, &table));
    }
    const int64_t ran = nk_clock_nanoseconds();
    NK_AUTO_TEXT text = {.ctx = ctx};
    NK_TRY(nk_plan_explain(ctx, prepared.items[0], analyze ? nk_run_annotate : NULL, run, &text));
    if (analyze) {
        nk_text_append(&text, "planned in %.2fms, ran in %.2fms, peak memory %.1fMiB",
                       (double)(planned - start) / 1e6, (double)(ran - planned) / 1e6,
                       (double)nk_pool_peak(run->pool) / (1 << 20));
        if (nk_pool_spilled(run->pool))
            nk_text_append(&text, ", spilled %.1fMiB", (double)nk_pool_spilled(run->pool) / (1 << 20));
        nk_text_append(&text, "\n");
    }
    return nk_text_finish(&text, out);
}
