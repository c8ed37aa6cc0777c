/* Row numbers. Ascending ones always stream. Dense ones stream if the source says how many rows it has, and
 * so where each batch lies; otherwise the rows are stored first, all of them or a wave at a time. */
#include "cluster/collectives.h"
#include "exec/relay.h"

typedef struct {
    nk_consumer consumer;
    nk_ordinals *ordinals; /* per thread */
    nk_relay *relay;
    bool counted;
    int64_t numbered; /* in earlier waves */
} numbering;

static nk_status push_ascending(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const numbering *self = (numbering *)consumer;
    nk_batch numbered;
    NK_TRY(nk_batch_append_ordinals(ctx, &self->ordinals[ctx->worker], batch, origin, &numbered));
    return nk_push(ctx, consumer->next, &numbered, origin);
}

static nk_status produce_ascending(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *input = step->plan->inputs[0];
    numbering self = {nk_streaming(ctx, push_ascending, step->into, true)};
    NK_SCRATCH_ZEROED(ctx, self.ordinals, ctx->settings.threads);
    nk_key_hints hints = {0};
    for (int i = 0; i < step->hints->count; i++) {
        if (step->hints->items[i].column < input->column_count)
            nk_key_hints_add(&hints, step->hints->items[i], step->hints->items[i].column);
    }
    return nk_produce(ctx, step->run, input, &hints, &self.consumer);
}

static nk_status expect_dense(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    ((numbering *)consumer)->counted = true;
    return nk_expect(ctx, consumer->next, rows);
}

static nk_status push_numbered(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_batch numbered;
    NK_TRY(nk_batch_append_sequence(ctx, batch, ((numbering *)consumer)->numbered + origin.row, &numbered));
    return nk_push(ctx, consumer->next, &numbered, origin);
}

static nk_status push_dense(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const numbering *self = (numbering *)consumer;
    return self->counted ? push_numbered(ctx, consumer, batch, origin)
                         : nk_push(ctx, &self->relay->hold->consumer, batch, origin);
}

static nk_status number_stored(nk_ctx *ctx, nk_relay *relay, const nk_hold *rows)
{
    numbering stored = {nk_streaming(ctx, push_numbered, relay->into, true), .numbered = relay->passed};
    return nk_hold_drive(ctx, relay->step->run, rows, 0, nk_hold_count(rows), &stored.consumer);
}

static nk_status produce_dense(nk_ctx *ctx, const nk_step *step)
{
    NK_AUTO_RELAY relay = {0};
    numbering self = {nk_streaming(ctx, push_dense, step->into, false), .relay = &relay};
    self.consumer.expect = expect_dense;
    NK_TRY(nk_relay_init(ctx, &relay, step, number_stored, &self.consumer));
    NK_TRY(nk_produce(ctx, step->run, step->plan->inputs[0], NULL, &self.consumer));
    return self.counted ? NK_OK : nk_relay_finish(ctx, &relay);
}

/* No rank can start before it knows how many rows those before it have. */
static nk_status produce_across(nk_ctx *ctx, const nk_step *step)
{
    NK_AUTO(nk_hold) *rows = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, step->plan->inputs[0], NULL, 0, &rows));
    numbering self = {nk_streaming(ctx, push_numbered, step->into, true)};
    int64_t *starts;
    NK_TRY(nk_all_starts(ctx, nk_hold_count(rows), &starts));
    self.numbered = starts[nk_rank(ctx)];
    return nk_hold_drive(ctx, step->run, rows, 0, nk_hold_count(rows), &self.consumer);
}

nk_status nk_produce_row_number(nk_ctx *ctx, const nk_step *step)
{
    if (step->plan->spans_ranks)
        return produce_across(ctx, step);
    return step->plan->row_number.dense ? produce_dense(ctx, step) : produce_ascending(ctx, step);
}
