/* A window whose input has spilled. The columns that it reads are split by its keys, with their positions,
 * and each part is computed in memory. A partition that is too large by itself is sorted and then computed in
 * paged memory. The results are put back in order, beside their rows. */
#include "exec/paged.h"
#include "exec/scatter.h"
#include "exec/spill.h"
#include "expr/window.h"

enum {
    /* Labels, a sort, and one call's operands and results in the sorted order. */
    ARRANGING_BYTES_PER_ROW = 52,
    LONG_FRAME_BYTES_PER_ROW = 56,
};

int64_t nk_window_bytes_per_row(const nk_window *window)
{
    int64_t results = 0;
    int64_t work = window->key_count + window->order_count ? ARRANGING_BYTES_PER_ROW : 0;
    bool has_long_frames = false;
    for (int i = 0; i < window->call_count; i++) {
        const nk_expr *call = window->calls[i];
        const nk_window_method *method = call->function->window;
        results += work || !method->by_batch ? nk_type_width(call->type) + 1 : 0;
        has_long_frames |=
            method->is_worth_dividing && !method->is_worth_dividing(&(nk_window_span){call}, 0);
    }
    return results + work + (has_long_frames ? LONG_FRAME_BYTES_PER_ROW : 0);
}

typedef struct {
    nk_run *run;
    nk_window window; /* over the columns that are read, which the position follows */
    nk_tape input;    /* those columns */
    nk_field *fields; /* those columns, the position, and the results */
    nk_consumer *into;
} windowing;

static void windowing_destroy(windowing *self)
{
    for (int i = 0; i < self->window.call_count; i++)
        nk_expr_unref(self->window.calls[i]);
}

static nk_status narrow_window(nk_ctx *ctx, const nk_window *window, const int *places, nk_window *out)
{
    int *keys;
    nk_sort_key *order;
    NK_SCRATCH(ctx, keys, window->key_count);
    NK_SCRATCH(ctx, order, window->order_count);
    for (int k = 0; k < window->key_count; k++)
        keys[k] = places[window->keys[k]];
    for (int k = 0; k < window->order_count; k++) {
        order[k] = window->order[k];
        order[k].column = places[order[k].column];
    }
    *out = (nk_window){window->key_count, keys, window->order_count, order};
    NK_SCRATCH(ctx, out->calls, window->call_count);
    for (; out->call_count < window->call_count; out->call_count++)
        NK_TRY(nk_expr_renumber(ctx, window->calls[out->call_count], places, &out->calls[out->call_count]));
    return NK_OK;
}

static nk_status narrow(nk_ctx *ctx, const nk_plan *plan, const nk_tape *input, windowing *self)
{
    const nk_window *window = &plan->window;
    bool *used;
    int *places;
    int *columns;
    NK_SCRATCH_ZEROED(ctx, used, input->column_count);
    NK_SCRATCH(ctx, places, input->column_count);
    NK_SCRATCH(ctx, columns, input->column_count);
    for (int k = 0; k < window->key_count; k++)
        used[window->keys[k]] = true;
    for (int k = 0; k < window->order_count; k++)
        used[window->order[k].column] = true;
    for (int i = 0; i < window->call_count; i++)
        nk_expr_mark_columns(window->calls[i], used);
    int count = 0;
    for (int c = 0; c < input->column_count; c++) {
        places[c] = count;
        if (used[c])
            columns[count++] = c;
    }
    NK_TRY(nk_tape_select(ctx, input, count, columns, &self->input));
    NK_TRY(nk_fields_with_numbers(ctx, count, self->input.fields, 1 + window->call_count, &self->fields));
    for (int i = 0; i < window->call_count; i++)
        self->fields[count + 1 + i] = plan->fields[input->column_count + i];
    return narrow_window(ctx, window, places, &self->window);
}

typedef struct {
    nk_consumer consumer;
    int position; /* its column */
} trimming;

/* Passes on the results, and then the position. */
static nk_status push_results(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const int position = ((trimming *)consumer)->position;
    const int count = batch->column_count - position;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, count);
    for (int c = 0; c < count; c++)
        columns[c] = batch->columns[position + (c + 1) % count];
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, count, columns}, origin);
}

typedef struct {
    const windowing *whole;
    nk_window window;
    nk_tape tape;
} part;

static nk_status compute_held(nk_ctx *ctx, void *state)
{
    NK_SCRATCH_SCOPE(ctx);
    const part *own = state;
    nk_tape_plan input = nk_tape_plan_of(&own->tape);
    const nk_plan plan = {.kind = NK_PLAN_WINDOW,
                          .input_count = 1,
                          .inputs = (nk_plan *[]){&input.feed.plan},
                          .column_count = own->tape.column_count + own->window.call_count,
                          .fields = own->whole->fields,
                          .exact_rows = own->tape.rows,
                          .estimated_rows = -1,
                          .window = own->window};
    trimming results = {nk_streaming(ctx, push_results, own->whole->into, true), own->tape.column_count - 1};
    return nk_produce_window(ctx, &(nk_step){own->whole->run, &plan, &(nk_key_hints){0}, &results.consumer});
}

static nk_status compute_partition(nk_ctx *ctx, const windowing *self, const nk_tape *tape)
{
    part own = {self, self->window, *tape};
    own.window.key_count = 0;
    NK_AUTO(nk_hold) *sorted = NULL;
    if (own.window.order_count) {
        NK_TRY(nk_hold_new(ctx, tape->column_count, tape->fields, 0, &sorted));
        NK_TRY(nk_hold_spill(ctx, sorted));
        NK_TRY(nk_sort_spilled(ctx, &(nk_step){self->run, .into = &sorted->consumer}, tape,
                               own.window.order_count, own.window.order, -1, tape->column_count));
        NK_TRY(nk_hold_finish(ctx, sorted));
        own.tape = sorted->tape;
        /* Finding ties means sorting again, but that then goes through the rows in order. */
        bool needs_ties = false;
        for (int i = 0; i < own.window.call_count; i++)
            needs_ties |= own.window.calls[i]->function->window->needs_ties;
        own.window.order_count = needs_ties ? own.window.order_count : 0;
    }
    const int64_t extra = nk_window_bytes_per_row(&own.window);
    if (nk_tape_fits(ctx, &own.tape, extra))
        return compute_held(ctx, &own);
    return nk_run_paged(ctx, nk_tape_bytes(&own.tape, extra), compute_held, &own);
}

static nk_status compute_parts(nk_ctx *ctx, const windowing *self, const nk_tape *tape, nk_scattering how)
{
    const nk_window *window = &self->window;
    const int64_t extra = nk_window_bytes_per_row(window);
    nk_split split;
    NK_AUTO(nk_tapes) *parts = NULL;
    NK_TRY(nk_split_for(ctx, tape, window->key_count, window->keys, nk_tape_bytes(tape, extra), &split));
    NK_TRY(nk_scatter_tape(ctx, self->run, tape, window->key_count, window->keys, &split, how, &parts));
    for (int i = 0; i < nk_tapes_count(parts); i++) {
        part own = {self, *window, nk_tapes_get(parts, i)};
        if (nk_tape_fits(ctx, &own.tape, extra)) {
            NK_TRY(compute_held(ctx, &own));
            continue;
        }
        bool has_one_key;
        NK_TRY(nk_tape_has_one_key(ctx, &own.tape, window->key_count, window->keys, &has_one_key));
        NK_TRY(has_one_key ? compute_partition(ctx, self, &own.tape)
                           : compute_parts(ctx, self, &own.tape, NK_IN_ORDER));
    }
    return NK_OK;
}

static nk_status compute_all(nk_ctx *ctx, void *state, nk_consumer *into)
{
    windowing *self = state;
    self->into = into;
    return compute_parts(ctx, self, &self->input, NK_WITH_POSITIONS);
}

nk_status nk_window_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *input)
{
    __attribute__((cleanup(windowing_destroy))) windowing self = {step->run};
    NK_TRY(narrow(ctx, step->plan, input, &self));
    /* Then there is one part, and it stays in order. */
    if (self.window.key_count + self.window.order_count == 0)
        return nk_rejoin(ctx, step, input, compute_all, &self);
    const int calls = self.window.call_count;
    nk_field *fields;
    NK_AUTO(nk_hold) *results = NULL;
    NK_TRY(nk_fields_with_numbers(ctx, calls, step->plan->fields + input->column_count, 1, &fields));
    NK_TRY(nk_hold_new(ctx, calls + 1, fields, NK_SORT_BYTES_PER_ROW, &results));
    nk_consumer in_parts = nk_in_parts(ctx, &results->consumer);
    NK_TRY(compute_all(ctx, &self, &in_parts));
    return nk_rejoin_in_order(ctx, step, input, results);
}
