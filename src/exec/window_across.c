/* Running totals and the like, over the rows of all ranks. A rank takes the state from the one before it,
 * runs through its rows on one thread and hands the state on, so the results have the bits of a single pass.
 * That pass keeps only the state before each batch, from which all threads then compute the results again. */
#include "cluster/channel.h"
#include "cluster/collectives.h"
#include "exec/frames_across.h"
#include "exec/hold.h"
#include "exec/window_calls.h"
#include "expr/windows/framed.h"

typedef struct {
    nk_consumer consumer;
    const nk_window *window;
    nk_carry *latest; /* per call */
    int64_t batches;
    int64_t capacity;
    int64_t *first_rows;
    int64_t carry_capacity;
    nk_carry *carries; /* per batch, and then per call */
} carrying;

static void carrying_destroy(carrying *self)
{
    nk_free(self->first_rows);
    nk_free(self->carries);
}

static nk_status resume(nk_ctx *ctx, const nk_expr *call, const nk_batch *batch, nk_carry *carry,
                        nk_vector *out)
{
    const nk_function *function = call->function;
    nk_window_span span = {call, .end = batch->rows, .to = batch->rows};
    nk_window_column made;
    for (int k = 0; k < function->operands; k++)
        span.operands[k] = batch->columns[call->arguments[k]->column];
    const bool nullable = function->nulls == NK_NULL_IF_ANY && span.operands[0].valid;
    NK_TRY(nk_window_column_new(ctx, &ctx->scratch, call->type, batch->rows, nullable, &made));
    if (made.valid)
        nk_window_start_nulls(call, span.operands, 0, batch->rows, made.valid);
    span.values = made.values;
    span.valid = made.valid;
    *out = nk_vector_flat(call->type, batch->rows, made.values, made.valid);
    return function->window->resume(ctx, &span, carry);
}

static nk_status push_first(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    carrying *self = (carrying *)consumer;
    const int calls = self->window->call_count;
    NK_RESERVE(ctx, self->first_rows, self->capacity, self->batches + 1);
    NK_RESERVE(ctx, self->carries, self->carry_capacity, (self->batches + 1) * calls);
    for (int i = 0; i < calls; i++) {
        self->carries[self->batches * calls + i] = self->latest[i];
        NK_TRY(resume(ctx, self->window->calls[i], batch, &self->latest[i], &(nk_vector){0}));
    }
    self->first_rows[self->batches++] = origin.row;
    return NK_OK;
}

static nk_status push_again(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const carrying *self = (carrying *)consumer;
    const int calls = self->window->call_count;
    int64_t low = 0;
    for (int64_t high = self->batches; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(self->first_rows[middle] <= origin.row ? &low : &high) = middle;
    }
    assert(self->first_rows[low] == origin.row);
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, batch->column_count + calls);
    for (int c = 0; c < batch->column_count; c++)
        columns[c] = batch->columns[c];
    for (int i = 0; i < calls; i++) {
        nk_carry carry = self->carries[low * calls + i];
        NK_TRY(resume(ctx, self->window->calls[i], batch, &carry, &columns[batch->column_count + i]));
    }
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, batch->column_count + calls, columns},
                   origin);
}

static nk_status run_through(nk_ctx *ctx, nk_run *run, const nk_hold *hold, carrying *self)
{
    const int threads = ctx->settings.threads;
    self->consumer = nk_sink(ctx, push_first);
    ctx->settings.threads = 1;
    const nk_status status = nk_hold_drive(ctx, run, hold, 0, nk_hold_count(hold), &self->consumer);
    ctx->settings.threads = threads;
    return status;
}

nk_status nk_produce_window_across(nk_ctx *ctx, const nk_step *step)
{
    if (nk_is_framed(step->plan->window.calls[0]))
        return nk_produce_frames_across(ctx, step);
    __attribute__((cleanup(carrying_destroy))) carrying self = {.window = &step->plan->window};
    const int64_t size = self.window->call_count * (int64_t)sizeof(nk_carry);
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, step->plan->inputs[0], NULL, 0, &hold));
    NK_SCRATCH_ZEROED(ctx, self.latest, self.window->call_count);
    const int channel = nk_channel_open(ctx);
    if (nk_rank(ctx) > 0) {
        nk_bytes earlier;
        NK_TRY(nk_await_letter(ctx, channel, &(int){0}, &earlier));
        memcpy(self.latest, earlier.next, (size_t)size);
    }
    NK_TRY(run_through(ctx, step->run, hold, &self));
    if (nk_rank(ctx) + 1 < nk_ranks(ctx))
        NK_TRY(nk_channel_send(ctx, channel, nk_rank(ctx) + 1, 0, 0, self.latest, size));
    self.consumer = nk_streaming(ctx, push_again, step->into, true);
    return nk_hold_drive(ctx, step->run, hold, 0, nk_hold_count(hold), &self.consumer);
}
