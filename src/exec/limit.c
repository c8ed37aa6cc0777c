/* The limit: stores rows until the morsels so far hold enough, then tells the source to stop. Over a
 * plain scan it only says which rows to read. */
#include "exec/relay.h"
#include "exec/run.h"

typedef struct {
    nk_consumer consumer;
    nk_relay *relay;
    int64_t wanted;
    atomic_int_fast64_t stored;
    atomic_int_fast64_t last_morsel;
    atomic_int_fast64_t cutoff;
} limit;

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    limit *self = (limit *)consumer;
    NK_TRY(nk_push(ctx, &self->relay->hold->consumer, batch, origin));
    int_fast64_t last = atomic_load(&self->last_morsel);
    while (last < origin.morsel && !atomic_compare_exchange_weak(&self->last_morsel, &last, origin.morsel)) {
    }
    /* Every row counted lies in a morsel up to the last. Earlier morsels still run to their ends. */
    const int64_t before = atomic_fetch_add(&self->stored, batch->rows);
    if (before < self->wanted && before + batch->rows >= self->wanted)
        atomic_store(&self->cutoff, atomic_load(&self->last_morsel));
    return NK_OK;
}

static int64_t end_of(const nk_plan *plan)
{
    int64_t end;
    return __builtin_add_overflow(plan->limit.offset, plan->limit.count, &end) ? INT64_MAX : end;
}

static nk_status pass_slice(nk_ctx *ctx, nk_relay *relay, const nk_hold *rows)
{
    const nk_plan *plan = relay->step->plan;
    const int64_t first = NK_MIN(NK_MAX(0, plan->limit.offset - relay->passed), nk_hold_count(rows));
    const int64_t end = NK_MIN(NK_MAX(0, end_of(plan) - relay->passed), nk_hold_count(rows));
    return nk_hold_drive(ctx, relay->step->run, rows, first, end - first, relay->into);
}

/* The scan whose rows `plan` gives one for one, if they are not held for others too. */
static nk_node_run *scan_under(const nk_run *run, const nk_plan *plan)
{
    while (plan->kind == NK_PLAN_PROJECT && !nk_run_node(run, plan)->shared)
        plan = plan->inputs[0];
    nk_node_run *node = nk_run_node(run, plan);
    return plan->kind == NK_PLAN_SCAN && !node->shared ? node : NULL;
}

nk_status nk_produce_limit(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    if (plan->limit.count == 0)
        return NK_OK;
    nk_node_run *scan = scan_under(step->run, plan->inputs[0]);
    if (scan)
        scan->end_row = end_of(plan);
    if (scan && !scan->plan->scan.predicate) {
        scan->first_row = plan->limit.offset;
        return nk_produce(ctx, step->run, plan->inputs[0], NULL, step->into);
    }
    NK_AUTO_RELAY relay = {0};
    limit self = {nk_sink(ctx, push), &relay, end_of(plan), .cutoff = INT64_MAX};
    self.consumer.cutoff = &self.cutoff;
    NK_TRY(nk_relay_init(ctx, &relay, step, pass_slice, &self.consumer));
    NK_TRY(nk_produce(ctx, step->run, plan->inputs[0], NULL, &self.consumer));
    return nk_relay_finish(ctx, &relay);
}
