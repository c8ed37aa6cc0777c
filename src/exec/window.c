/* Windows. The rows are held, and each call is computed in the cheapest way that it and the window allow. */
#include "exec/arrange.h"
#include "exec/borrow.h"
#include "exec/kept_rows.h"
#include "exec/spill.h"
#include "exec/window_calls.h"

enum {
    /* A call whose partitions' states would take more than this is cheaper over rows that are lined up. */
    MOST_STATE_BYTES_PER_ROW = 16
};

typedef struct {
    const nk_window *window;
    const nk_rowset *rows;
    nk_window_call *calls;
    uint32_t *labels;
    int64_t partitions;
    nk_arena memory;
} windowing;

static void windowing_destroy(windowing *self)
{
    nk_free(self->labels);
    nk_arena_destroy(&self->memory);
}

/* Whether the rows only pass through projections into a store, which one thread can keep up with. */
static bool is_only_stored(const nk_consumer *into)
{
    while (into && into->expect)
        into = into->next;
    return !into;
}

/* Whether every call has a sweep. If one needs the rows lined up, the others may as well use that. */
static bool all_sweep(const nk_window *window)
{
    for (int i = 0; i < window->call_count; i++)
        if (!window->calls[i]->function->window->sweep)
            return false;
    return window->order_count == 0;
}

static nk_window_way way_of(const windowing *self, const nk_expr *call, const nk_consumer *into)
{
    const nk_window *window = self->window;
    const nk_window_method *method = call->function->window;
    if (window->key_count + window->order_count == 0 && method->by_batch)
        return NK_SPAN_ON_EXIT;
    if (method->marks && window->order_count == 0)
        return NK_MARKED;
    if (self->partitions == 0 || !method->sweep ||
        method->state_bytes(call) > MOST_STATE_BYTES_PER_ROW * self->rows->rows / self->partitions)
        return NK_IN_SPANS;
    const bool can_wait = window->call_count == 1 && nk_window_direction(call) > 0 && is_only_stored(into);
    return can_wait ? NK_SWEPT_ON_EXIT : NK_SWEPT;
}

static bool has_whole_result(const nk_window_call *call)
{
    return call->way != NK_SWEPT_ON_EXIT && call->way != NK_SPAN_ON_EXIT;
}

static nk_status mark_rows(nk_ctx *ctx, const windowing *self, const nk_window_call *call)
{
    static const nk_keep KEEPS[] = {
        [NK_MARKS_FIRST] = NK_KEEP_FIRST, [NK_MARKS_LAST] = NK_KEEP_LAST, [NK_MARKS_LONE] = NK_KEEP_UNIQUE};
    return nk_mark_kept_rows(ctx, self->rows, self->window->key_count, self->window->keys,
                             KEEPS[call->expr->function->window->marks], (uint8_t *)call->result.values);
}

static nk_status prepare_calls(nk_ctx *ctx, windowing *self, const nk_consumer *into)
{
    const nk_rowset *rows = self->rows;
    nk_field *fields;
    NK_SCRATCH_ZEROED(ctx, fields, rows->column_count);
    for (int c = 0; c < rows->column_count; c++)
        fields[c].nullable = rows->columns[c].valid;
    NK_ARENA_NEW(ctx, &self->memory, self->calls, self->window->call_count);
    for (int i = 0; i < self->window->call_count; i++) {
        const nk_expr *expr = self->window->calls[i];
        nk_window_call *call = &self->calls[i];
        *call = (nk_window_call){expr, way_of(self, expr, into), .nullable = nk_expr_nullable(expr, fields)};
        for (int k = 0; k < expr->function->operands; k++)
            call->operands[k] = rows->columns[expr->arguments[k]->column];
        if (has_whole_result(call))
            NK_TRY(nk_window_column_new(ctx, &self->memory, expr->type, rows->rows, call->nullable,
                                        &call->result));
        if (call->way == NK_MARKED)
            NK_TRY(mark_rows(ctx, self, call));
        if (call->way != NK_SWEPT && call->way != NK_SWEPT_ON_EXIT)
            continue;
        call->step = (nk_window_step){expr, call->operands, self->labels, self->partitions, .is_first = true};
        NK_ASSIGN_MEMORY(call->step.states, nk_arena_alloc_zeroed(ctx, &self->memory, self->partitions,
                                                                  expr->function->window->state_bytes(expr)));
    }
    return NK_OK;
}

static nk_status sweep_call(nk_ctx *ctx, void *shared, int64_t index)
{
    const windowing *self = shared;
    const nk_window_call *call = &self->calls[index];
    if (call->way != NK_SWEPT)
        return NK_OK;
    if (call->nullable)
        nk_window_start_nulls(call->expr, call->operands, 0, self->rows->rows, call->result.valid);
    nk_window_step step = call->step;
    return nk_sweep_range(ctx, &step, 0, self->rows->rows, call->result);
}

static nk_status compute_on_exit(nk_ctx *ctx, const windowing *self, nk_window_call *call, int64_t first,
                                 int64_t count, nk_vector *out)
{
    const nk_function *function = call->expr->function;
    nk_window_span span = {call->expr, .begin = -first, .end = self->rows->rows - first, .to = count};
    nk_vectors_slice(call->operands, function->operands, first, count, span.operands);
    if (call->way == NK_SPAN_ON_EXIT && function->window->view && function->window->view(&span, out))
        return NK_OK;
    nk_window_column made;
    NK_TRY(nk_window_column_new(ctx, &ctx->scratch, call->expr->type, count, call->nullable, &made));
    if (made.valid)
        nk_window_start_nulls(call->expr, call->operands, first, count, made.valid);
    if (call->way == NK_SWEPT_ON_EXIT) {
        nk_window_step *step = &call->step;
        assert(first == step->first + step->count);
        step->first = first;
        step->count = count;
        step->values = made.values;
        step->valid = made.valid;
        function->window->sweep(step);
        step->is_first = false;
    } else {
        span.values = made.values;
        span.valid = made.valid;
        NK_TRY(function->window->run(ctx, &span));
    }
    *out = nk_vector_flat(call->expr->type, count, made.values, made.valid);
    return NK_OK;
}

static nk_status read_rows(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const windowing *self = state;
    const int passed = self->rows->column_count;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, passed + self->window->call_count);
    nk_vectors_slice(self->rows->columns, passed, first, count, columns);
    for (int i = 0; i < self->window->call_count; i++) {
        nk_window_call *call = &self->calls[i];
        nk_vector *column = &columns[passed + i];
        if (has_whole_result(call)) {
            const nk_vector whole =
                nk_vector_flat(call->expr->type, self->rows->rows, call->result.values, call->result.valid);
            *column = nk_vector_slice(&whole, first, count);
        } else {
            NK_TRY(compute_on_exit(ctx, self, call, first, count, column));
        }
        if (column->valid && !memchr(column->valid, 0, (size_t)count))
            column->valid = NULL;
    }
    *out = (nk_batch){count, passed + self->window->call_count, columns};
    return NK_OK;
}

static nk_status deliver(nk_ctx *ctx, const nk_step *step, const windowing *self)
{
    const int threads = ctx->settings.threads;
    if (self->window->call_count == 1 && self->calls[0].way == NK_SWEPT_ON_EXIT)
        ctx->settings.threads = 1;
    const nk_status status =
        nk_drive_rows(ctx, step->run, (nk_row_source){self->rows->rows, read_rows, self}, step->into);
    ctx->settings.threads = threads;
    return status;
}

nk_status nk_produce_window(nk_ctx *ctx, const nk_step *step)
{
    if (step->plan->spans_ranks)
        return nk_produce_window_across(ctx, step);
    const nk_window *window = &step->plan->window;
    NK_AUTO_BORROWED input = {0};
    NK_TRY(
        nk_borrow_or_spill(ctx, step->run, step->plan->inputs[0], nk_window_bytes_per_row(window), &input));
    if (!input.copied->rows)
        return nk_window_spilled(ctx, step, &input.copied->tape);
    if (input.rows.rows == 0)
        return NK_OK;
    NK_TRY(nk_rowset_check_size(ctx, &input.rows, "the input of a window"));
    __attribute__((cleanup(windowing_destroy))) windowing self = {window, &input.rows};
    if (window->key_count + window->order_count == 0)
        self.partitions = 1;
    else if (all_sweep(window))
        NK_TRY(nk_label_partitions(ctx, self.rows, window, &self.labels, &self.partitions));
    NK_TRY(prepare_calls(ctx, &self, step->into));
    NK_TRY(nk_parallel_for(ctx, window->call_count, sweep_call, &self));
    NK_TRY(nk_window_run_spans(ctx, window, self.rows, self.calls));
    nk_hold_settle(input.copied);
    return deliver(ctx, step, &self);
}
