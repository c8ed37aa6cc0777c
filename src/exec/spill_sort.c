/* A distribution sort. A sample cuts the keys into ranges, each row goes to its range's tape, and the ranges
 * are sorted one after another. */
#include "exec/ranges.h"
#include "exec/sort_order.h"
#include "exec/spill.h"

enum {
    SAMPLES_PER_RANGE = 32,
    MOST_SAMPLES = 2048,
};

typedef struct {
    nk_consumer consumer;
    nk_ranges ranges;
    nk_tapes *tapes;
} distributing;

static nk_status push_to_ranges(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const distributing *self = (distributing *)consumer;
    uint32_t *labels;
    NK_TRY(nk_ranges_find(ctx, &self->ranges, batch, origin.row, &labels));
    return nk_tapes_add(ctx, self->tapes, ctx->worker, batch, labels, origin.morsel);
}

static nk_status distribute(nk_ctx *ctx, nk_run *run, const nk_tape *tape, int key_count,
                            const nk_sort_key *keys, nk_tapes **out)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_tapes_layout layout =
        nk_tapes_layout_for(ctx, nk_tape_bytes(tape, NK_SORT_BYTES_PER_ROW), tape->depth + 1);
    layout.count = (int)NK_MIN(layout.count, tape->rows);
    distributing self = {nk_sink(ctx, push_to_ranges)};
    NK_TRY(nk_ranges_init(ctx, key_count, keys, &self.ranges));
    nk_tape only_keys;
    NK_AUTO(nk_rowset) *sample = NULL;
    NK_TRY(nk_tape_select(ctx, tape, key_count, self.ranges.key_columns, &only_keys));
    const int64_t samples = NK_MIN(MOST_SAMPLES, SAMPLES_PER_RANGE * (int64_t)layout.count);
    NK_TRY(nk_tape_sample(ctx, &only_keys, NK_MIN(samples, tape->rows), &sample));
    NK_TRY(nk_ranges_cut(ctx, &self.ranges, sample, layout.count));
    NK_TRY(nk_tapes_new(ctx, tape->column_count, tape->fields, layout, out));
    self.tapes = *out;
    NK_TRY(nk_tape_drive(ctx, run, tape, &self.consumer));
    return nk_tapes_finish(ctx, *out);
}

/* Takes one sorted range after another. */
typedef struct {
    nk_consumer consumer;
    nk_run *run;
    int key_count;
    const nk_sort_key *keys;
    int column_count;
    int64_t wanted;
    int64_t passed;
} sorting;

static nk_status push_sorted(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const sorting *self = (sorting *)consumer;
    origin.row += self->passed;
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, self->column_count, batch->columns}, origin);
}

static nk_status sort_in_memory(nk_ctx *ctx, sorting *self, const nk_tape *tape, int64_t count)
{
    const nk_tape_plan plan = nk_tape_plan_of(tape);
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, self->run, &plan.feed.plan, NULL, NK_SORT_BYTES_PER_ROW, &hold));
    const nk_step step = {self->run, .into = &self->consumer};
    return nk_emit_sorted(ctx, &step, hold->rows, self->key_count, self->keys, count, self->column_count);
}

static nk_status sort_range(nk_ctx *ctx, sorting *self, const nk_tape *tape)
{
    const int64_t count = NK_MIN(tape->rows, self->wanted - self->passed);
    if (count == 0 || !nk_wants_more(self->run, &self->consumer))
        return NK_OK;
    if (self->key_count == 0) {
        const nk_tape first = nk_tape_slice(tape, 0, count);
        return nk_tape_drive(ctx, self->run, &first, &self->consumer);
    }
    if (nk_tape_fits(ctx, tape, NK_SORT_BYTES_PER_ROW)) {
        NK_TRY(sort_in_memory(ctx, self, tape, count));
        self->passed += count;
        return NK_OK;
    }
    NK_AUTO(nk_tapes) *ranges = NULL;
    NK_TRY(distribute(ctx, self->run, tape, self->key_count, self->keys, &ranges));
    for (int i = 0; i < nk_tapes_count(ranges); i++) {
        const nk_tape range = nk_tapes_get(ranges, i);
        NK_TRY(sort_range(ctx, self, &range));
    }
    return NK_OK;
}

nk_status nk_sort_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *tape, int key_count,
                          const nk_sort_key *keys, int64_t limit, int column_count)
{
    sorting self = {
        nk_streaming(ctx, push_sorted, step->into, false), step->run, key_count, keys, column_count,
        limit < 0 ? tape->rows : NK_MIN(limit, tape->rows)};
    NK_TRY(nk_expect(ctx, step->into, self.wanted));
    return sort_range(ctx, &self, tape);
}

nk_status nk_emit_held_sorted(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int key_count,
                              const nk_sort_key *keys, int64_t limit, int column_count)
{
    return hold->rows ? nk_emit_sorted(ctx, step, hold->rows, key_count, keys, limit, column_count)
                      : nk_sort_spilled(ctx, step, &hold->tape, key_count, keys, limit, column_count);
}

nk_status nk_restore_order(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int count)
{
    NK_SCRATCH_SCOPE(ctx);
    const int kept = hold->column_count - count;
    nk_sort_key *keys;
    NK_SCRATCH(ctx, keys, count);
    for (int k = 0; k < count; k++)
        keys[k] = (nk_sort_key){kept + k};
    NK_TRY(nk_hold_finish(ctx, hold));
    return nk_emit_held_sorted(ctx, step, hold, count, keys, -1, kept);
}
