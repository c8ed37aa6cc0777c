/* The sort. With a limit, each thread only stores the rows that could be among its own first so many. */
#include "exec/borrow.h"
#include "exec/records.h"
#include "exec/sort_order.h"
#include "exec/spill.h"
#include "kernel/take.h"

enum {
    /* Past this, a heap costs more than it saves. */
    LARGEST_TOP = 1 << 16
};

typedef struct {
    const nk_rowset *rows;
    const uint32_t *order;
    int column_count;
} sorted_rows;

static nk_status read_sorted(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const sorted_rows *sorted = state;
    const nk_batch all = {sorted->rows->rows, sorted->column_count, sorted->rows->columns};
    return nk_batch_take(ctx, &all, sorted->order + first, count, out);
}

nk_status nk_emit_chosen(nk_ctx *ctx, const nk_step *step, const nk_rowset *rows, const uint32_t *order,
                         int64_t count, int column_count)
{
    const sorted_rows sorted = {rows, order, column_count};
    return nk_drive_rows(ctx, step->run, (nk_row_source){count, read_sorted, &sorted}, step->into);
}

nk_status nk_emit_sorted(nk_ctx *ctx, const nk_step *step, const nk_rowset *rows, int key_count,
                         const nk_sort_key *keys, int64_t limit, int column_count)
{
    const int64_t count = limit < 0 ? rows->rows : NK_MIN(limit, rows->rows);
    NK_AUTO_FREE uint32_t *order = NULL;
    NK_TRY(nk_sort_order(ctx, rows, key_count, keys, count, &order));
    return nk_emit_chosen(ctx, step, rows, order, count, column_count);
}

typedef struct {
    nk_consumer consumer;
    nk_sort_key key;
    int64_t limit;
    /* Per thread, the least `limit` prefixes of the first key so far, with the greatest on top. */
    uint64_t *heaps;
} top;

static void replace_top(uint64_t *heap, int64_t size, uint64_t word)
{
    int64_t hole = 0;
    for (int64_t child = 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && heap[child + 1] > heap[child];
        if (heap[child] <= word)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = word;
}

static nk_status push_top(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const top *self = (top *)consumer;
    uint64_t *heap = self->heaps + ctx->worker * self->limit;
    nk_vector column;
    uint64_t *words;
    uint32_t *rows;
    NK_TRY(nk_vector_flatten(ctx, &batch->columns[self->key.column], &column));
    NK_SCRATCH(ctx, words, batch->rows);
    NK_SCRATCH(ctx, rows, batch->rows);
    nk_sort_prefixes(&column, self->key, words);
    for (int64_t i = 0; i < batch->rows; i++) {
        if (words[i] < heap[0])
            replace_top(heap, self->limit, words[i]);
    }
    const uint64_t threshold = heap[0];
    int64_t count = 0;
    for (int64_t i = 0; i < batch->rows; i++) {
        rows[count] = (uint32_t)i;
        count += words[i] <= threshold;
    }
    nk_batch kept;
    NK_TRY(nk_batch_take(ctx, batch, rows, count, &kept));
    return nk_push(ctx, consumer->next, &kept, origin);
}

static nk_status store_top(nk_ctx *ctx, const nk_step *step, nk_hold *hold)
{
    const nk_plan *plan = step->plan;
    top self = {nk_streaming(ctx, push_top, &hold->consumer, false), plan->sort.keys[0], plan->sort.limit};
    NK_SCRATCH(ctx, self.heaps, ctx->settings.threads * self.limit);
    memset(self.heaps, 0xff, (size_t)(ctx->settings.threads * self.limit) * sizeof *self.heaps);
    return nk_hold_fill(ctx, step->run, plan->inputs[0], NULL, &self.consumer, hold);
}

static nk_status sort_records(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    bool *is_key;
    NK_SCRATCH_ZEROED(ctx, is_key, plan->column_count);
    for (int k = 0; k < plan->sort.key_count; k++)
        is_key[plan->sort.keys[k].column] = true;
    NK_AUTO(nk_records) *records = NULL;
    NK_AUTO_FREE uint32_t *order = NULL;
    const int64_t rows = plan->inputs[0]->exact_rows;
    NK_TRY(nk_records_new(ctx, step->run, plan->inputs[0], &records));
    {
        NK_AUTO_BORROWED keys = {0};
        NK_TRY(nk_borrow_some(ctx, step->run, plan->inputs[0], is_key, nk_records_consumer(records), &keys));
        NK_TRY(nk_sort_order(ctx, &keys.rows, plan->sort.key_count, plan->sort.keys, rows, &order));
    }
    return nk_records_emit(ctx, step, records, order, rows);
}

nk_status nk_produce_sort(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    const int64_t limit = plan->sort.limit;
    if (limit == 0)
        return NK_OK;
    const int64_t sorting_bytes = (1 + plan->sort.key_count) * (int64_t)sizeof(nk_string);
    if (limit < 0 && step->hints->count == 0 &&
        nk_records_suit(ctx, step->run, plan->inputs[0], sorting_bytes))
        return sort_records(ctx, step);
    NK_AUTO(nk_hold) *rows = NULL;
    NK_TRY(nk_hold_new(ctx, plan->column_count, plan->fields, NK_SORT_BYTES_PER_ROW, &rows));
    if (limit > 0 && limit <= LARGEST_TOP && plan->sort.key_count > 0)
        NK_TRY(store_top(ctx, step, rows));
    else
        NK_TRY(nk_hold_fill(ctx, step->run, plan->inputs[0], limit < 0 ? step->hints : NULL, &rows->consumer,
                            rows));
    return nk_emit_held_sorted(ctx, step, rows, plan->sort.key_count, plan->sort.keys, limit,
                               plan->column_count);
}
