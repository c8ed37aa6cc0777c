/* Putting results back beside their rows. An operator that needs only some columns splits and sorts only
 * those, and the others are read once, in order, from the tape that its input went to. */
#include "exec/spill.h"
#include "kernel/take.h"

/* The rows that one thread read last. */
typedef struct {
    _Alignas(NK_ALIGNMENT) nk_arena memory;
    int64_t first;
    nk_batch rows;
} reading;

typedef struct {
    nk_consumer consumer;
    const nk_tape *tape;
    int count;
    reading *threads;
} rejoining;

static void rejoining_destroy(rejoining *self)
{
    for (int i = 0; i < self->count; i++)
        nk_arena_destroy(&self->threads[i].memory);
    nk_free(self->threads);
}

/* Delivers rows [first, end) of `batch`, whose positions are all among those read. */
static nk_status deliver(nk_ctx *ctx, nk_consumer *into, const reading *own, const nk_batch *batch,
                         const int64_t *positions, int64_t first, int64_t end, nk_origin origin)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t count = end - first;
    const int fetched = own->rows.column_count;
    const int column_count = fetched + batch->column_count - 1;
    nk_vector *columns;
    uint32_t *rows;
    NK_SCRATCH(ctx, columns, column_count);
    NK_SCRATCH(ctx, rows, count);
    for (int64_t i = 0; i < count; i++)
        rows[i] = (uint32_t)(positions[first + i] - own->first);
    for (int c = 0; c < column_count; c++) {
        if (c >= fetched)
            columns[c] = nk_vector_slice(&batch->columns[c - fetched], first, count);
        else if (rows[count - 1] - rows[0] == count - 1)
            columns[c] = nk_vector_slice(&own->rows.columns[c], rows[0], count);
        else
            NK_TRY(nk_vector_take(ctx, &own->rows.columns[c], rows, count, &columns[c]));
    }
    origin.row += first;
    return nk_push(ctx, into, &(nk_batch){count, column_count, columns}, origin);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const rejoining *self = (rejoining *)consumer;
    reading *own = &self->threads[ctx->worker];
    nk_vector column;
    NK_TRY(nk_vector_flatten(ctx, &batch->columns[batch->column_count - 1], &column));
    const int64_t *positions = column.values;
    for (int64_t first = 0, end = 0; first < batch->rows; first = end) {
        if (positions[first] < own->first || positions[first] >= own->first + own->rows.rows) {
            nk_arena_rewind(&own->memory, (nk_arena_mark){0});
            own->first = positions[first];
            NK_TRY(nk_tape_read(ctx, &own->memory, self->tape, own->first, &own->rows));
        }
        while (end < batch->rows && positions[end] < own->first + own->rows.rows)
            end++;
        NK_TRY(deliver(ctx, consumer->next, own, batch, positions, first, end, origin));
    }
    return NK_OK;
}

nk_status nk_rejoin(nk_ctx *ctx, const nk_step *step, const nk_tape *tape,
                    nk_status (*produce)(nk_ctx *ctx, void *state, nk_consumer *into), void *state)
{
    __attribute__((cleanup(rejoining_destroy)))
    rejoining self = {nk_streaming(ctx, push, step->into, true), tape};
    NK_NEW_ZEROED(ctx, self.threads, ctx->settings.threads);
    self.count = ctx->settings.threads;
    return produce(ctx, state, &self.consumer);
}

typedef struct {
    nk_run *run;
    nk_hold *hold;
} ordering;

static nk_status produce_in_order(nk_ctx *ctx, void *state, nk_consumer *into)
{
    const ordering *work = state;
    const int count = work->hold->column_count;
    return nk_emit_held_sorted(ctx, &(nk_step){work->run, .into = into}, work->hold, 1,
                               &(nk_sort_key){count - 1}, -1, count);
}

nk_status nk_rejoin_in_order(nk_ctx *ctx, const nk_step *step, const nk_tape *tape, nk_hold *hold)
{
    NK_TRY(nk_hold_finish(ctx, hold));
    return nk_rejoin(ctx, step, tape, produce_in_order, &(ordering){step->run, hold});
}
