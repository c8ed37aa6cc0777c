/* The store has a pool to itself, whose size is what it holds. Once a claim is denied, each thread moves what
 * it has stored to the tape when it next comes by. */
#include "exec/hold.h"

void nk_hold_free(nk_hold *hold)
{
    if (!hold)
        return;
    nk_claim_end(&hold->claim);
    nk_rowset_free(hold->rows);
    nk_store_free(hold->store);
    nk_tapes_free(hold->tapes);
    nk_pool_unref(hold->consumer.pool);
    nk_free(hold);
}

/* Whether there is room for `rows` rows, of which the store has yet to allocate `pending` bytes, and
 * needs `transient` more before the operator starts. */
static bool has_room(const nk_ctx *ctx, nk_hold *self, int64_t rows, int64_t pending, int64_t transient)
{
    nk_pool *pool = self->consumer.pool;
    const int64_t bytes = nk_pool_current(pool) + pending + NK_MAX(transient, rows * self->extra);
    const bool is_addressable = rows <= NK_MAX_HELD_ROWS;
    return (is_addressable && nk_claim_raise(ctx, &self->claim, pool, 0, bytes)) || self->never_spills;
}

nk_status nk_hold_spill(nk_ctx *ctx, nk_hold *self)
{
    atomic_store(&self->claim.bytes, 0);
    return nk_tapes_start(ctx, self->column_count, self->fields, nk_one_tape(self->lanes), &self->tapes);
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    nk_hold *self = (nk_hold *)consumer;
    if (self->tapes)
        return NK_OK;
    if (rows > 0 && !has_room(ctx, self, rows, NK_MIN(rows, NK_MAX_HELD_ROWS) * self->row_bytes, 0))
        return nk_hold_spill(ctx, self);
    self->is_placed = true;
    atomic_store(&self->stored, rows);
    return nk_expect(ctx, nk_store_consumer(self->store), rows);
}

static nk_status add_to_tape(nk_ctx *ctx, void *state, int lane, const nk_batch *batch, int64_t morsel)
{
    return nk_tapes_add(ctx, ((nk_hold *)state)->tapes, lane, batch, NULL, morsel);
}

static nk_status move_lane(nk_ctx *ctx, void *shared, int64_t lane)
{
    return nk_store_drain(ctx, ((nk_hold *)shared)->store, (int)lane, add_to_tape, shared);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_hold *self = (nk_hold *)consumer;
    if (atomic_load(&self->tapes)) {
        NK_TRY(move_lane(ctx, self, ctx->worker));
        return add_to_tape(ctx, self, ctx->worker, batch, origin.morsel);
    }
    NK_TRY(nk_push(ctx, nk_store_consumer(self->store), batch, origin));
    if (self->is_placed && !self->has_text)
        return NK_OK;
    /* Rows that were not expected are copied once more, when their number is known. */
    const int64_t added = self->is_placed ? 0 : batch->rows;
    const int64_t rows = atomic_fetch_add(&self->stored, added) + added;
    if (has_room(ctx, self, rows, 0, added ? rows * self->row_bytes : 0))
        return NK_OK;
    NK_TRY(nk_hold_spill(ctx, self));
    return move_lane(ctx, self, ctx->worker);
}

nk_status nk_hold_new(nk_ctx *ctx, int column_count, const nk_field *fields, int64_t extra, nk_hold **out)
{
    NK_AUTO(nk_hold) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_hold){.consumer = {push, expect},
                      .column_count = column_count,
                      .fields = fields,
                      .row_bytes = nk_row_bytes(column_count, fields),
                      .extra = extra,
                      .lanes = ctx->settings.threads};
    for (int c = 0; c < column_count; c++)
        self->has_text |= nk_type_is_bytes(fields[c].type);
    NK_TRY(nk_pool_new(ctx, ctx->pool, NULL, &self->consumer.pool));
    NK_POOL_SCOPE(ctx, self->consumer.pool);
    NK_TRY(nk_store_new(ctx, column_count, fields, &self->store));
    *out = NK_MOVE(self);
    return NK_OK;
}

static nk_status finish_tape(nk_ctx *ctx, nk_hold *self)
{
    NK_TRY(nk_parallel_for(ctx, self->lanes, move_lane, self));
    NK_TRY(nk_tapes_finish(ctx, self->tapes));
    self->tape = nk_tapes_get(self->tapes, 0);
    return NK_OK;
}

static nk_status finish_in_own_pool(nk_ctx *ctx, nk_hold *self)
{
    NK_POOL_SCOPE(ctx, self->consumer.pool);
    return self->tapes ? finish_tape(ctx, self) : nk_store_finish(ctx, self->store, &self->rows);
}

nk_status nk_hold_finish(nk_ctx *ctx, nk_hold *self)
{
    NK_TRY(finish_in_own_pool(ctx, self));
    nk_store_free(NK_MOVE(self->store));
    const int64_t granted = atomic_load(&self->claim.bytes);
    nk_claim_take(ctx, &self->claim, self->rows ? NK_MIN(granted, self->rows->rows * self->extra) : 0);
    return NK_OK;
}

void nk_hold_settle(nk_hold *hold)
{
    nk_claim_end(&hold->claim);
}

nk_status nk_hold_fill(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                       nk_consumer *front, nk_hold *hold)
{
    hold->never_spills |= plan->kind == NK_PLAN_FEED;
    NK_TRY(nk_produce(ctx, run, plan, hints, front));
    return nk_hold_finish(ctx, hold);
}

nk_status nk_hold_plan(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_key_hints *hints,
                       int64_t extra, nk_hold **out)
{
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_new(ctx, plan->column_count, plan->fields, extra, &hold));
    NK_TRY(nk_hold_fill(ctx, run, plan, hints, &hold->consumer, hold));
    *out = NK_MOVE(hold);
    return NK_OK;
}

nk_status nk_hold_drive(nk_ctx *ctx, nk_run *run, const nk_hold *hold, int64_t first, int64_t count,
                        nk_consumer *into)
{
    if (!hold->rows) {
        const nk_tape slice = nk_tape_slice(&hold->tape, first, count);
        return nk_tape_drive(ctx, run, &slice, into);
    }
    NK_SCRATCH_SCOPE(ctx);
    nk_rowset slice = {count, hold->column_count};
    NK_TRY(nk_slice_columns(ctx, hold->rows->columns, slice.column_count, first, count, &slice.columns));
    return nk_drive_rows(ctx, run, nk_rowset_source(&slice), into);
}

static nk_status produce_held(nk_ctx *ctx, nk_run *run, const nk_feed *feed, nk_consumer *into)
{
    const nk_hold *hold = ((const nk_held_plan *)feed)->hold;
    return nk_hold_drive(ctx, run, hold, 0, nk_hold_count(hold), into);
}

nk_held_plan nk_held_plan_of(const nk_hold *hold)
{
    return (nk_held_plan){nk_feed_of(produce_held, hold->column_count, hold->fields, nk_hold_count(hold)),
                          hold};
}
