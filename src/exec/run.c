/* Starting each node's operator: under a pool of its own, once if it is shared, and metered if asked. */
#include "exec/run.h"

#include <inttypes.h>

#include "cluster/cluster.h"
#include "plan/ranks.h"

enum {
    /* The batches of all threads together may take this share of the limit, and each at least so much. */
    BATCHES_SHARE = 64,
    LEAST_BATCH_BYTES = 1 << 20,
    FEWEST_BATCH_ROWS = 16,
};

static const struct {
    const char *name;
    nk_status (*produce)(nk_ctx *ctx, const nk_step *step);
} OPERATORS[NK_PLAN_KIND_COUNT] = {
    [NK_PLAN_SCAN] = {"scan", nk_produce_scan},
    [NK_PLAN_FILTER] = {"filter", nk_produce_filter},
    [NK_PLAN_PROJECT] = {"projection", nk_produce_project},
    [NK_PLAN_JOIN] = {"join", nk_produce_join},
    [NK_PLAN_AGGREGATE] = {"aggregation", nk_produce_aggregate},
    [NK_PLAN_DISTINCT] = {"search for duplicates", nk_produce_distinct},
    [NK_PLAN_SORT] = {"sort", nk_produce_sort},
    [NK_PLAN_LIMIT] = {"limit", nk_produce_limit},
    [NK_PLAN_CONCAT] = {"concatenation", nk_produce_concat},
    [NK_PLAN_ROW_NUMBER] = {"numbering of rows", nk_produce_row_number},
    [NK_PLAN_WINDOW] = {"window", nk_produce_window},
    [NK_PLAN_EXPLODE] = {"explosion of lists", nk_produce_explode},
    [NK_PLAN_EXCHANGE] = {"exchange", nk_produce_exchange},
    [NK_PLAN_SAVE_GROUPS] = {"partial aggregation", nk_produce_saved_groups},
    [NK_PLAN_MERGE_GROUPS] = {"aggregation", nk_produce_merged_groups},
};

static const nk_key_hints NO_HINTS;

nk_node_run *nk_run_node(const nk_run *run, const nk_plan *plan)
{
    uint64_t slot = nk_hash_word((uintptr_t)plan) >> 32;
    for (;; slot++) {
        nk_node_run *node = &run->nodes[slot & (uint64_t)(run->capacity - 1)];
        if (!node->plan || node->plan == plan)
            return node;
    }
}

static nk_status grow(nk_ctx *ctx, nk_run *run)
{
    nk_run grown = {.capacity = NK_MAX(64, 2 * run->capacity)};
    NK_NEW_ZEROED(ctx, grown.nodes, grown.capacity);
    for (int64_t i = 0; i < run->capacity; i++) {
        if (run->nodes[i].plan)
            memcpy(nk_run_node(&grown, run->nodes[i].plan), &run->nodes[i], sizeof *run->nodes);
    }
    nk_free(run->nodes);
    run->nodes = grown.nodes;
    run->capacity = grown.capacity;
    return NK_OK;
}

/* The rows with which the node starts a pipeline, roughly. */
static int64_t work_of(const nk_plan *plan, int ranks)
{
    const double most = 0x1p40;
    if (plan->kind == NK_PLAN_SCAN)
        return NK_MIN(nk_dataset_rows(plan->scan.dataset) / ranks, (int64_t)most);
    const bool holds_rows = plan->kind == NK_PLAN_AGGREGATE || plan->kind == NK_PLAN_DISTINCT ||
                            plan->kind == NK_PLAN_SORT || plan->kind == NK_PLAN_WINDOW;
    return holds_rows && plan->estimated_rows > 0 ? (int64_t)NK_MIN(plan->estimated_rows, most) / ranks : 0;
}

static nk_status count_uses(nk_ctx *ctx, nk_run *run, const nk_plan *plan)
{
    if (2 * run->count >= run->capacity)
        NK_TRY(grow(ctx, run));
    nk_node_run *node = nk_run_node(run, plan);
    if (node->uses_left++) {
        /* Reading a whole table again costs less than holding a copy. */
        node->shared = plan->kind != NK_PLAN_SCAN || plan->scan.predicate;
        return NK_OK;
    }
    node->plan = plan;
    node->work_left = work_of(plan, plan->is_split ? nk_ranks(ctx) : 1);
    run->work += node->work_left;
    run->count++;
    for (int i = 0; i < plan->input_count; i++)
        NK_TRY(count_uses(ctx, run, plan->inputs[i]));
    return NK_OK;
}

/* Roughly: the widest node's values, and the longest text that is read. */
static double longest_row(const nk_run *run)
{
    int64_t values = 0;
    double text = 0;
    for (const nk_node_run *node = run->nodes; node < run->nodes + run->capacity; node++) {
        const nk_plan *plan = node->plan;
        if (!plan)
            continue;
        const int64_t own = nk_row_bytes(plan->column_count, plan->fields);
        values = NK_MAX(values, own);
        for (int c = 0; plan->kind == NK_PLAN_SCAN && c < plan->scan.column_count; c++) {
            const int column = plan->scan.columns[c];
            const double bytes = column < 0 ? 0 : nk_dataset_text_bytes(plan->scan.dataset, column);
            text = NK_MAX(text, bytes);
        }
    }
    return (double)values + text;
}

/* Nothing that is in flight can spill, and batches are measured in rows. */
static void fit_batches(nk_ctx *ctx, const nk_run *run)
{
    nk_settings *settings = &ctx->settings;
    const int64_t share = nk_pool_limit(ctx->pool) / BATCHES_SHARE / settings->threads;
    const double most_rows = (double)NK_MAX(share, LEAST_BATCH_BYTES) / (longest_row(run) + 1);
    while ((double)settings->batch_rows > most_rows && settings->batch_rows / 2 >= FEWEST_BATCH_ROWS) {
        settings->batch_rows /= 2;
        settings->morsel_rows = (settings->morsel_rows + 1) / 2;
    }
}

nk_status nk_run_new(nk_ctx *ctx, int count, nk_plan *const *plans, bool analyze, nk_run **out)
{
    NK_AUTO(nk_run) *run = NULL;
    NK_NEW(ctx, run, 1);
    *run = (nk_run){.ctx = ctx, .settings = ctx->settings, .analyze = analyze};
    static_assert(NK_MORSEL_BITS + NK_MORSEL_ROW_BITS == 63, "a row's number is an int64");
    run->morsels = nk_first_morsel(nk_rank(ctx), nk_ranks(ctx));
    run->morsel_limit = nk_first_morsel(nk_rank(ctx) + 1, nk_ranks(ctx));
    NK_TRY(nk_ticket_new(ctx, &run->ticket));
    run->pool = nk_ticket_pool(run->ticket);
    for (int i = 0; i < count; i++)
        NK_TRY(count_uses(ctx, run, plans[i]));
    fit_batches(ctx, run);
    nk_progress_begin(ctx, run->work);
    *out = NK_MOVE(run);
    return NK_OK;
}

void nk_run_free(nk_run *run)
{
    if (!run)
        return;
    for (int64_t i = 0; i < run->capacity; i++)
        nk_hold_free(run->nodes[i].rows);
    nk_ticket_free(run->ticket);
    for (int64_t i = 0; i < run->capacity; i++)
        nk_pool_unref(run->nodes[i].pool);
    run->ctx->settings = run->settings;
    nk_free(run->nodes);
    nk_free(run);
}

/* Charges the time since the last call to the node being timed, which it replaces and returns. */
static nk_node_run *time_node(nk_run *run, nk_node_run *node)
{
    nk_node_run *previous = run->timed;
    const int64_t now = nk_clock_nanoseconds();
    if (previous)
        previous->nanoseconds += now - run->timed_since;
    run->timed = node;
    run->timed_since = now;
    return previous;
}

typedef struct {
    nk_consumer consumer;
    nk_run *run;
    nk_node_run *node;
    nk_node_run *parent;
} meter;

static nk_status push_metered(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch, nk_origin origin)
{
    const meter *m = (meter *)self;
    atomic_fetch_add(&m->node->delivered, batch->rows);
    if (ctx->worker != 0)
        return nk_push(ctx, self->next, batch, origin);
    nk_node_run *previous = time_node(m->run, m->parent);
    const nk_status status = nk_push(ctx, self->next, batch, origin);
    time_node(m->run, previous);
    return status;
}

static nk_status run_operator(nk_ctx *ctx, nk_run *run, nk_node_run *node, const nk_key_hints *hints,
                              nk_consumer *into)
{
    nk_step step = {run, node->plan, hints ? hints : &NO_HINTS, into};
    if (!run->analyze)
        return OPERATORS[node->plan->kind].produce(ctx, &step);
    meter m = {nk_streaming(ctx, push_metered, into, true), run, node, time_node(run, node)};
    step.into = &m.consumer;
    const nk_status status = OPERATORS[node->plan->kind].produce(ctx, &step);
    time_node(run, m.parent);
    return status;
}

static nk_status produce_shared(nk_ctx *ctx, nk_run *run, nk_node_run *node, nk_consumer *into)
{
    if (!node->rows) {
        NK_AUTO(nk_hold) *rows = NULL;
        NK_TRY(nk_hold_new(ctx, node->plan->column_count, node->plan->fields, 0, &rows));
        NK_TRY(run_operator(ctx, run, node, NULL, &rows->consumer));
        NK_TRY(nk_hold_finish(ctx, rows));
        node->rows = NK_MOVE(rows);
    }
    NK_TRY(nk_hold_drive(ctx, run, node->rows, 0, nk_hold_count(node->rows), into));
    if (--node->uses_left == 0)
        nk_hold_free(NK_MOVE(node->rows));
    return NK_OK;
}

nk_status nk_produce(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                     nk_consumer *into)
{
    if (plan->kind == NK_PLAN_FEED)
        return ((const nk_feed *)plan)->produce(ctx, run, (const nk_feed *)plan, into);
    nk_node_run *node = nk_run_node(run, plan);
    if (!node->pool)
        NK_TRY(nk_pool_new(ctx, run->pool, OPERATORS[plan->kind].name, &node->pool));
    NK_SCRATCH_SCOPE(ctx);
    NK_POOL_SCOPE(ctx, node->pool);
    nk_node_run *parent = run->current;
    run->current = node;
    const nk_status status =
        node->shared ? produce_shared(ctx, run, node, into) : run_operator(ctx, run, node, hints, into);
    run->current = parent;
    return status;
}

void nk_run_annotate(void *run, const nk_plan *plan, nk_text *text)
{
    const nk_node_run *node = nk_run_node(run, plan);
    if (!node->pool) {
        nk_text_append(text, "  [not needed]");
        return;
    }
    nk_text_append(text, "  [rows=%" PRId64 " time=%.2fms memory=%.1fMiB",
                   (int64_t)atomic_load(&node->delivered), (double)node->nanoseconds / 1e6,
                   (double)nk_pool_peak(node->pool) / (1 << 20));
    if (nk_pool_spilled(node->pool))
        nk_text_append(text, " spilled=%.1fMiB", (double)nk_pool_spilled(node->pool) / (1 << 20));
    if (node->gave_up)
        nk_text_append(text, " given_up");
    if (node->key_filters)
        nk_text_append(text, " join_filters=%d", node->key_filters);
    nk_text_append(text, "]");
}
