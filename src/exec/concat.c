/* Concatenation: the inputs run one after another, so their morsels are numbered in order. */
#include "exec/resident.h"

typedef struct {
    nk_consumer consumer;
    int64_t rows_before; /* of the input that is running, if they were announced */
} joining;

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    origin.row += ((joining *)consumer)->rows_before;
    return nk_push(ctx, consumer->next, batch, origin);
}

nk_status nk_produce_concat(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    bool is_counted = step->hints->count == 0;
    for (int i = 0; i < plan->input_count; i++)
        is_counted &= nk_announces_rows(step->run, plan->inputs[i]);
    if (is_counted)
        NK_TRY(nk_expect(ctx, step->into, plan->exact_rows));
    /* One input's count of rows must not pass for the whole. */
    joining self = {nk_streaming(ctx, push, step->into, false)};
    for (int i = 0; i < plan->input_count; i++) {
        NK_TRY(nk_produce(ctx, step->run, plan->inputs[i], step->hints, &self.consumer));
        self.rows_before += is_counted ? plan->inputs[i]->exact_rows : 0;
    }
    return NK_OK;
}
