/* The sort: how its rows are held, and delivered in their order. */
#include "exec/borrow.h"
#include "exec/contenders.h"
#include "exec/records.h"
#include "exec/sort_order.h"
#include "exec/spill.h"
#include "kernel/take.h"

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

static nk_status hold_contenders(nk_ctx *ctx, const nk_step *step, nk_hold **rows)
{
    const nk_plan *plan = step->plan;
    NK_AUTO(nk_contenders) *contenders = NULL;
    NK_TRY(nk_contenders_new(ctx, plan, &contenders));
    nk_consumer *choosing = nk_contenders_choose(ctx, contenders, &(*rows)->consumer);
    NK_TRY(nk_hold_fill(ctx, step->run, plan->inputs[0], NULL, choosing, *rows));
    const int64_t count = nk_hold_count(*rows);
    if (!nk_contenders_are_many(contenders, count))
        return NK_OK;
    NK_AUTO(nk_hold) *many = NK_MOVE(*rows);
    nk_hold_settle(many);
    NK_TRY(nk_hold_new(ctx, plan->column_count, plan->fields, NK_SORT_BYTES_PER_ROW, rows));
    (*rows)->never_spills = many->never_spills;
    NK_TRY(nk_hold_drive(ctx, step->run, many, 0, count,
                         nk_contenders_review(ctx, contenders, &(*rows)->consumer)));
    return nk_hold_finish(ctx, *rows);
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
    if (limit < 0 && !nk_sort_has_contenders(plan) && step->hints->count == 0 &&
        nk_records_suit(ctx, step->run, plan->inputs[0], sorting_bytes))
        return sort_records(ctx, step);
    NK_AUTO(nk_hold) *rows = NULL;
    NK_TRY(nk_hold_new(ctx, plan->column_count, plan->fields, NK_SORT_BYTES_PER_ROW, &rows));
    if (nk_sort_has_contenders(plan))
        NK_TRY(hold_contenders(ctx, step, &rows));
    else
        NK_TRY(nk_hold_fill(ctx, step->run, plan->inputs[0], limit < 0 ? step->hints : NULL, &rows->consumer,
                            rows));
    return nk_emit_held_sorted(ctx, step, rows, plan->sort.key_count, plan->sort.keys, limit,
                               plan->column_count);
}
