/* Each rank says between which rows its frames begin and end, and gets those from the others. The rows beyond
 * are in all its frames or in none, as that side is open or not, so they come condensed. Only the columns
 * that the call reads travel. */
#include "exec/frames_across.h"

#include "cluster/channel.h"
#include "cluster/collectives.h"
#include "exec/hold.h"
#include "exec/paged.h"
#include "exec/shuffle.h"
#include "exec/window_calls.h"
#include "expr/windows/framed.h"
#include "kernel/take.h"

enum {
    MOST_COLUMNS = 4,
    /* Letters, a second copy of the columns, the result and the tree of summaries. */
    WORK_BYTES_PER_ROW = 96,
};

static const int64_t FAR = (int64_t)1 << 61;

/* The rows that a rank needs one by one: those at these positions, and those of these groups. */
typedef struct {
    int64_t first_row, end_row;
    int64_t first_group, end_group;
} needs;

typedef struct {
    nk_carry summary;
    int64_t rows; /* that come with it */
} cover_letter;

typedef struct {
    nk_consumer consumer;
    const nk_step *step;
    const nk_expr *call;
    const nk_hold *hold;
    nk_pool *pool;   /* never a paged one */
    int64_t *starts; /* of each rank's rows */
    bool has_groups;
    int count; /* of the columns that travel: the operands, and then the group */
    int columns[MOST_COLUMNS];
    nk_field fields[MOST_COLUMNS];
    nk_vector result;
} framing;

static int64_t kind_of(const framing *self, int side)
{
    return nk_framed_option(self->call, side ? NK_FRAMED_END : NK_FRAMED_START);
}

static int64_t offset_of(const framing *self, int side)
{
    const int64_t offset = nk_framed_option(self->call, side ? NK_FRAMED_END_OFFSET : NK_FRAMED_START_OFFSET);
    return NK_MAX(-FAR, NK_MIN(offset, FAR));
}

/* Without an order, all rows tie. */
static bool is_open(const framing *self, int side)
{
    return kind_of(self, side) == NK_BOUND_OPEN ||
           (kind_of(self, side) == NK_BOUND_GROUPS && !self->has_groups && offset_of(self, side) == 0);
}

static void need_rows(needs *out, int64_t first, int64_t end)
{
    out->first_row = NK_MIN(out->first_row, first);
    out->end_row = NK_MAX(out->end_row, end);
}

static void need_groups(const framing *self, const nk_rowset *own, int64_t offset, needs *out)
{
    if (!self->has_groups) {
        need_rows(out, 0, FAR);
        return;
    }
    const int64_t *groups = own->columns[self->count - 1].values;
    out->first_group = NK_MIN(out->first_group, groups[0] + NK_MIN(offset, 0));
    out->end_group = NK_MAX(out->end_group, groups[own->rows - 1] + 1 + NK_MAX(offset, 0));
}

static needs needs_of(const framing *self, const nk_rowset *own, int64_t start)
{
    needs out = {start, start + own->rows, FAR, -FAR};
    for (int side = 0; side < 2 && own->rows; side++) {
        const int64_t offset = offset_of(self, side);
        if (kind_of(self, side) == NK_BOUND_ROWS)
            need_rows(&out, start + offset, start + own->rows + offset);
        else if (!is_open(self, side))
            need_groups(self, own, offset, &out);
        const nk_vector *given = kind_of(self, side) == NK_BOUND_GIVEN ? &own->columns[1 + side] : NULL;
        for (int64_t row = 0; given && row < own->rows; row++) {
            const int64_t bound = ((const int64_t *)given->values)[row];
            if (!given->valid || given->valid[row])
                need_rows(&out, bound, bound);
        }
    }
    if (own->rows && nk_framed_option(self->call, NK_FRAMED_EXCLUSION) >= NK_EXCLUDE_GROUP)
        need_groups(self, own, 0, &out);
    return out;
}

static int64_t rows_before_group(const framing *self, const nk_rowset *own, int64_t group)
{
    const int64_t *groups = own->columns[self->count - 1].values;
    int64_t low = 0;
    for (int64_t high = own->rows; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (groups[middle] < group)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Where this rank's rows that a later one needs begin, or those that an earlier one needs end. */
static int64_t cut_for(const framing *self, const nk_rowset *own, int64_t start, const needs *theirs,
                       bool is_later)
{
    const int64_t cut =
        NK_MAX(0, NK_MIN((is_later ? theirs->first_row : theirs->end_row) - start, own->rows));
    if (!self->has_groups)
        return cut;
    const int64_t by_group = rows_before_group(self, own, is_later ? theirs->first_group : theirs->end_group);
    return is_later ? NK_MIN(cut, by_group) : NK_MAX(cut, by_group);
}

typedef struct {
    const nk_rowset *own;
    const nk_condensed *condensed;
} choice;

static nk_status read_chosen(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const choice *self = state;
    const nk_batch all = {self->own->rows, self->own->column_count, self->own->columns};
    return nk_batch_take(ctx, &all, self->condensed->rows + first, count, out);
}

/* The rows from `first` up to `end`, and on their far side those that were condensed. */
static nk_status send_rows(nk_ctx *ctx, nk_run *run, const choice *far, int64_t first, int64_t end,
                           bool is_later, nk_consumer *into)
{
    const nk_row_source chosen = {far->condensed->count, read_chosen, far};
    nk_rowset near = {end - first, far->own->column_count};
    NK_TRY(nk_slice_columns(ctx, far->own->columns, near.column_count, first, near.rows, &near.columns));
    NK_TRY(nk_drive_rows(ctx, run, is_later ? chosen : nk_rowset_source(&near), into));
    return nk_drive_rows(ctx, run, is_later ? nk_rowset_source(&near) : chosen, into);
}

/* `router` is that of `into`. */
static nk_status send_to_all(nk_ctx *ctx, const framing *self, const nk_rowset *own, const needs *all,
                             int channel, nk_fixed_router *router, nk_consumer *into)
{
    const int rank = nk_rank(ctx);
    nk_window_span span = {self->call, {own->columns[0]}};
    nk_condensed condensed = {0}; /* of the span, which is the same for most ranks */
    for (int target = router->rank = 0; target < nk_ranks(ctx); router->rank = ++target) {
        const bool is_later = target > rank;
        const bool has_rows = self->starts[target] < self->starts[target + 1];
        const int64_t cut = cut_for(self, own, self->starts[rank], &all[target], is_later);
        const int64_t first = is_later && has_rows ? cut : 0;
        const int64_t end = !has_rows ? 0 : is_later ? own->rows : cut;
        const bool wants_far = has_rows && is_open(self, !is_later);
        const int64_t far_first = wants_far && !is_later ? cut : 0;
        const int64_t far_end = !wants_far ? 0 : is_later ? cut : own->rows;
        if (span.begin != far_first || span.end != far_end) {
            span.begin = far_first;
            span.end = far_end;
            NK_TRY(nk_framed_condense(ctx, &span, &condensed));
        }
        const cover_letter letter = {condensed.summary, condensed.count + end - first};
        NK_TRY(nk_channel_send(ctx, channel, target, 0, 0, &letter, sizeof letter));
        NK_TRY(send_rows(ctx, self->step->run, &(choice){own, &condensed}, first, end, is_later, into));
    }
    return NK_OK;
}

static nk_status push_travelling(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const framing *self = (framing *)consumer;
    nk_vector columns[MOST_COLUMNS];
    for (int c = 0; c < self->count; c++)
        columns[c] = batch->columns[self->columns[c]];
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, self->count, columns}, origin);
}

static nk_status own_rows(nk_ctx *ctx, framing *self, nk_rowset **out)
{
    NK_AUTO(nk_store) *store = NULL;
    NK_TRY(nk_store_new(ctx, self->count, self->fields, &store));
    self->consumer = nk_streaming(ctx, push_travelling, nk_store_consumer(store), true);
    NK_TRY(nk_hold_drive(ctx, self->step->run, self->hold, 0, nk_hold_count(self->hold), &self->consumer));
    NK_TRY(nk_store_finish(ctx, store, out));
    return nk_rowset_check_size(ctx, *out, "a rank's share of a window");
}

static nk_status exchange_rows(nk_ctx *ctx, const framing *self, nk_rowset **own, int channel,
                               nk_store *store)
{
    NK_POOL_SCOPE(ctx, self->pool);
    const needs mine = needs_of(self, *own, self->starts[nk_rank(ctx)]);
    needs *all;
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    NK_TRY(nk_all_gather(ctx, &mine, sizeof mine, all));
    nk_fixed_router router = nk_router_to(0);
    NK_AUTO(nk_shuffle) *shuffle = NULL;
    NK_TRY(nk_shuffle_new(ctx, self->step->run, self->count, self->fields, &router.base, NK_STABLE,
                          nk_store_consumer(store), &shuffle));
    NK_TRY(send_to_all(ctx, self, *own, all, channel, &router, nk_shuffle_consumer(shuffle)));
    nk_rowset_free(NK_MOVE(*own));
    return nk_shuffle_finish(ctx, shuffle);
}

/* `*from` is the place of this rank's own rows among `*out`. */
static nk_status borrow_rows(nk_ctx *ctx, framing *self, nk_carry *summaries, int64_t *from, nk_rowset **out)
{
    const int channel = nk_channel_open(ctx);
    NK_AUTO(nk_rowset) *own = NULL;
    NK_AUTO(nk_store) *store = NULL;
    NK_TRY(own_rows(ctx, self, &own));
    NK_TRY(nk_store_new(ctx, self->count, self->fields, &store));
    NK_TRY(exchange_rows(ctx, self, &own, channel, store));
    for (int i = 0; i < nk_ranks(ctx); i++) {
        int sender;
        nk_bytes bytes;
        NK_TRY(nk_await_letter(ctx, channel, &sender, &bytes));
        const cover_letter *letter = (const cover_letter *)bytes.next;
        summaries[sender] = letter->summary;
        *from += sender < nk_rank(ctx) ? letter->rows : 0;
    }
    NK_TRY(nk_store_finish(ctx, store, out));
    return nk_rowset_check_size(ctx, *out, "a rank's share of a window");
}

static nk_status compute(nk_ctx *ctx, framing *self, const nk_rowset *rows, const nk_carry *summaries,
                         int64_t from)
{
    const nk_function *function = self->call->function;
    const int64_t count = nk_hold_count(self->hold);
    nk_window_span span = {self->call, .end = rows->rows, .from = from, .to = from + count};
    for (int k = 0; k < function->operands; k++) {
        span.operands[k] = rows->columns[k];
        /* Given bounds count the rows of all ranks. */
        for (int64_t row = 0; k > 0 && row < rows->rows; row++)
            ((uint64_t *)rows->columns[k].values)[row] += (uint64_t)(from - self->starts[nk_rank(ctx)]);
    }
    const int64_t *groups = self->has_groups ? rows->columns[self->count - 1].values : NULL;
    uint8_t *differs;
    NK_SCRATCH(ctx, differs, rows->rows);
    for (int64_t row = 0; row < rows->rows; row++)
        differs[row] = row == 0 || (groups && groups[row] != groups[row - 1]);
    nk_window_column made;
    NK_TRY(nk_window_column_new(ctx, &ctx->scratch, self->call->type, rows->rows,
                                function->nulls != NK_NULL_NEVER, &made));
    span.differs = differs;
    span.values = made.values;
    span.valid = made.valid;
    self->result =
        nk_vector_flat(self->call->type, count, made.values + from * nk_type_width(self->call->type),
                       made.valid ? made.valid + from : NULL);
    return nk_framed_run_part(ctx, &span, nk_ranks(ctx), summaries);
}

static nk_status push_with_result(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_vector *columns;
    nk_vector *result;
    NK_SCRATCH(ctx, columns, batch->column_count + 1);
    NK_TRY(nk_slice_columns(ctx, &((framing *)consumer)->result, 1, origin.row, batch->rows, &result));
    for (int c = 0; c < batch->column_count; c++)
        columns[c] = batch->columns[c];
    columns[batch->column_count] = *result;
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, batch->column_count + 1, columns}, origin);
}

static nk_status compute_and_deliver(nk_ctx *ctx, void *state)
{
    framing *self = state;
    NK_AUTO(nk_rowset) *rows = NULL;
    nk_carry *summaries;
    int64_t from = 0;
    NK_SCRATCH(ctx, summaries, nk_ranks(ctx));
    NK_TRY(borrow_rows(ctx, self, summaries, &from, &rows));
    if (nk_hold_count(self->hold) == 0)
        return NK_OK;
    NK_TRY(compute(ctx, self, rows, summaries, from));
    self->consumer = nk_streaming(ctx, push_with_result, self->step->into, true);
    return nk_hold_drive(ctx, self->step->run, self->hold, 0, nk_hold_count(self->hold), &self->consumer);
}

nk_status nk_produce_frames_across(nk_ctx *ctx, const nk_step *step)
{
    const nk_window *window = &step->plan->window;
    const nk_plan *input = step->plan->inputs[0];
    framing self = {.step = step, window->calls[0], .pool = ctx->pool, .has_groups = window->order_count > 0};
    for (; self.count < self.call->function->operands; self.count++)
        self.columns[self.count] = self.call->arguments[self.count]->column;
    if (self.has_groups)
        self.columns[self.count++] = window->order[0].column;
    for (int c = 0; c < self.count; c++)
        self.fields[c] = input->fields[self.columns[c]];
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, input, NULL, WORK_BYTES_PER_ROW, &hold));
    NK_TRY(nk_all_starts(ctx, nk_hold_count(hold), &self.starts));
    self.hold = hold;
    nk_hold_settle(hold);
    if (hold->rows)
        return compute_and_deliver(ctx, &self);
    return nk_run_paged(ctx, nk_tape_bytes(&hold->tape, WORK_BYTES_PER_ROW), compute_and_deliver, &self);
}
