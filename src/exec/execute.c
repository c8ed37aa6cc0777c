/* A query from start to end: keep, optimise, run, and hand over the tables. */
#include "exec/execute.h"

#include "cluster/collectives.h"
#include "exec/collect.h"
#include "exec/fetch.h"
#include "exec/keep.h"
#include "exec/prepare.h"
#include "exec/run.h"
#include "optimize/optimize.h"
#include "plan/kept.h"
#include "plan/ranks.h"

enum {
    /* The most values, by the optimiser's estimate, of a result that is kept without being asked for. */
    MOST_KEPT_VALUES = 1 << 21,
    /* Or one for so many rows of the largest input, while that is one for so many bytes of the limit. */
    ROWS_PER_KEPT_VALUE = 8,
    BYTES_PER_KEPT_VALUE = 256,
    /* For group-bys that the host has built on a kept node, and not yet asked for. */
    MOST_WAITING = 4,
    MOST_COLUMNS_FOR_WAITING = 3,
};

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

static double most_kept_values(const nk_ctx *ctx, const nk_plan *plan)
{
    const int64_t rows = nk_plan_largest_input(plan);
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

typedef struct {
    nk_plan *root;
    const nk_query_options *options;
    nk_plan *node;
    int *positions; /* in scratch memory */
    bool ordered;
    nk_plan *wanted;
    nk_plan *plan; /* NULL if nothing is to be kept */
    nk_dataset *rows;
} keeping;

static void keeping_destroy(keeping *self)
{
    nk_plan_unref(self->wanted);
    nk_plan_unref(self->plan);
    nk_dataset_unref(self->rows);
}

static bool aggregates(const nk_plan *plan, const nk_plan *node)
{
    bool is_aggregate = false;
    for (; plan != node && plan->input_count == 1; plan = plan->inputs[0])
        is_aggregate |= plan->kind == NK_PLAN_AGGREGATE;
    return is_aggregate && plan == node;
}

/* Sets the plan, if those columns of the node are worth keeping. */
static nk_status plan_keeping(nk_ctx *ctx, keeping *self, const bool *needed, bool ordered)
{
    NK_AUTO(nk_plan) *plan = NULL;
    nk_plan_unref(NK_MOVE(self->wanted));
    self->ordered = ordered;
    NK_TRY(project_needed(ctx, self->node, needed, self->positions, &self->wanted));
    NK_TRY(nk_optimize(ctx, 1, &self->wanted, !ordered, &plan));
    /* Each further rank must be sent a copy, and also makes it cheaper to compute again. */
    const double others = NK_MAX(1, nk_ranks(ctx) - 1);
    const double values = plan->estimated_rows * NK_MAX(1, plan->column_count) * others * others;
    if (is_costly(plan) && values >= 0 && values <= most_kept_values(ctx, plan))
        self->plan = NK_MOVE(plan);
    return NK_OK;
}

/* A total is often wanted in order to compare groups with it, and their few columns then save a second pass.
 */
static nk_status plan_keeping_for_waiting(nk_ctx *ctx, keeping *self, const bool *needed, bool ordered)
{
    const nk_query_options *options = self->options;
    const int width = self->node->column_count;
    bool *wider;
    NK_SCRATCH(ctx, wider, width);
    memcpy(wider, needed, (size_t)width);
    for (int i = options->keep_count - 1, waiting = 0; i >= 0 && waiting < MOST_WAITING; i--) {
        if (!aggregates(options->keep[i], self->node))
            continue;
        waiting++;
        NK_TRY(nk_optimize_add_demand(ctx, options->keep[i], self->node, wider, &ordered));
    }
    int added = 0;
    for (int c = 0; c < width; c++)
        added += wider[c] && !needed[c];
    return added && added <= MOST_COLUMNS_FOR_WAITING ? plan_keeping(ctx, self, wider, ordered) : NK_OK;
}

static nk_status choose_kept(nk_ctx *ctx, keeping *self)
{
    nk_plan *node = self->node = highest_candidate(self->root, self->options);
    if (!node)
        return NK_OK;
    bool *needed;
    bool reached = false;
    bool ordered = false;
    NK_SCRATCH_ZEROED(ctx, needed, node->column_count);
    NK_SCRATCH(ctx, self->positions, node->column_count);
    NK_TRY(nk_optimize_demand(ctx, self->root, node, &reached, needed, &ordered));
    if (!reached)
        return NK_OK;
    /* What was kept before stays, or two queries in turn would keep undoing each other's. */
    NK_AUTO(nk_kept) *kept = nk_plan_kept(node);
    for (int i = 0; kept && i < node->column_count; i++)
        needed[i] |= kept->positions[i] >= 0;
    /* Ranks share a table out by position, so all must have it in one order. */
    ordered |= (kept && kept->ordered) || nk_ranks(ctx) > 1;

    NK_TRY(plan_keeping_for_waiting(ctx, self, needed, ordered));
    return self->plan ? NK_OK : plan_keeping(ctx, self, needed, ordered);
}

/* Whether no rank has 0, or another value than the rest. */
static nk_status all_agree(nk_ctx *ctx, uint64_t value, bool *out)
{
    uint64_t *all;
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    NK_TRY(nk_all_gather(ctx, &value, sizeof value, all));
    *out = value != 0;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        *out &= all[rank] == value;
    return NK_OK;
}

static nk_status compute_kept(nk_ctx *ctx, nk_plan *const *prepared, void *state)
{
    keeping *self = state;
    return nk_compute_kept(ctx, prepared[0], self->wanted->fields, &self->rows);
}

/* What is kept changes later plans. It depends on a rank's memory and on its garbage collector, so ranks keep
 * only what all of them would. */
static nk_status compute_if_agreed(nk_ctx *ctx, void *state)
{
    keeping *self = state;
    const bool is_alone = nk_ranks(ctx) == 1;
    uint64_t fingerprint = 0;
    NK_TRY(choose_kept(ctx, self));
    bool agreed = self->plan;
    if (!is_alone && self->plan)
        NK_TRY(nk_plans_fingerprint(ctx, 1, &self->plan, &fingerprint));
    if (!is_alone)
        NK_TRY(all_agree(ctx, fingerprint, &agreed));
    if (!agreed)
        return NK_OK;
    NK_TRY(nk_with_prepared(ctx, 1, &self->plan, (nk_preparation){0}, compute_kept, self));
    if (!is_alone)
        NK_TRY(all_agree(ctx, self->rows && nk_dataset_table(self->rows), &agreed));
    if (!agreed)
        nk_dataset_unref(NK_MOVE(self->rows));
    return NK_OK;
}

static nk_status keep_for(nk_ctx *ctx, nk_plan *root, const nk_query_options *options)
{
    if (nk_ranks(ctx) > 1 && nk_plan_largest_input(root) < ctx->settings.least_shared_rows)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    __attribute__((cleanup(keeping_destroy))) keeping self = {root, options};
    NK_TRY(nk_together(ctx, "a query", 0, compute_if_agreed, &self));
    return self.rows ? nk_plan_keep_dataset(ctx, self.node, self.rows, self.positions, self.ordered) : NK_OK;
}

typedef struct {
    int count;
    nk_plan *const *plans;
    nk_table **tables;
} collecting;

static nk_status run_all(nk_ctx *ctx, nk_plan *const *prepared, void *state)
{
    const collecting *self = state;
    NK_AUTO(nk_run) *run = NULL;
    NK_TRY(nk_run_new(ctx, self->count, prepared, false, &run));
    for (int i = 0; i < self->count; i++)
        NK_TRY(nk_collect(ctx, run, prepared[i], self->plans[i]->fields, &self->tables[i]));
    return NK_OK;
}

nk_status nk_execute(nk_ctx *ctx, int count, nk_plan *const *plans, const nk_query_options *options,
                     nk_table **out)
{
    for (int i = 0; i < count; i++)
        out[i] = NULL;
    if (options->optimize && count == 1)
        NK_TRY(keep_for(ctx, plans[0], options));
    const nk_status status =
        nk_with_prepared(ctx, count, plans, (nk_preparation){options->optimize, options->in_shares}, run_all,
                         &(collecting){count, plans, out});
    for (int i = 0; i < count && status != NK_OK; i++)
        nk_table_unref(NK_MOVE(out[i]));
    return status;
}

typedef struct {
    const nk_plan *plan;
    bool analyze;
    int64_t start;
    nk_text *text;
} explaining;

static nk_status explain_prepared(nk_ctx *ctx, nk_plan *const *prepared, void *state)
{
    const explaining *self = state;
    nk_text *text = self->text;
    if (!self->analyze)
        return nk_plan_explain(ctx, prepared[0], NULL, NULL, text);
    NK_AUTO(nk_run) *run = NULL;
    NK_AUTO(nk_table) *table = NULL;
    const int64_t planned = nk_clock_nanoseconds();
    NK_TRY(nk_run_new(ctx, 1, prepared, true, &run));
    NK_TRY(nk_collect(ctx, run, prepared[0], self->plan->fields, &table));
    const int64_t ran = nk_clock_nanoseconds();
    NK_TRY(nk_plan_explain(ctx, prepared[0], nk_run_annotate, run, text));
    nk_text_append(text, "planned in %.2fms, ran in %.2fms, peak memory %.1fMiB",
                   (double)(planned - self->start) / 1e6, (double)(ran - planned) / 1e6,
                   (double)nk_pool_peak(run->pool) / (1 << 20));
    if (nk_pool_spilled(run->pool))
        nk_text_append(text, ", spilled %.1fMiB", (double)nk_pool_spilled(run->pool) / (1 << 20));
    if (nk_ranks(ctx) > 1)
        nk_text_append(text, ", on rank %d of %d", nk_rank(ctx), nk_ranks(ctx));
    nk_text_append(text, "\n");
    return NK_OK;
}

nk_status nk_explain(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options, bool analyze, char **out)
{
    NK_AUTO_TEXT text = {.ctx = ctx};
    NK_TRY(nk_with_prepared(ctx, 1, &plan, (nk_preparation){options->optimize, options->in_shares, !analyze},
                            explain_prepared, &(explaining){plan, analyze, nk_clock_nanoseconds(), &text}));
    return nk_text_finish(&text, out);
}
