/* Dropping duplicates from a tape: a group-by of its keys finds the positions to keep, and those are fetched.
 */
#include "exec/grouper.h"
#include "exec/spill.h"
#include "kernel/take.h"

static nk_status push_with_positions(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch,
                                     nk_origin origin)
{
    nk_batch numbered;
    NK_TRY(nk_batch_append_sequence(ctx, batch, origin.row, &numbered));
    return nk_push(ctx, consumer->next, &numbered, origin);
}

static nk_status push_last_column(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, 1, &batch->columns[batch->column_count - 1]},
                   origin);
}

/* Takes the groups: their keys, a position and a count of rows. */
static nk_status push_if_unique(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const int64_t *counts = batch->columns[batch->column_count - 1].values;
    uint32_t *rows;
    NK_SCRATCH(ctx, rows, batch->rows);
    int64_t count = 0;
    for (int64_t i = 0; i < batch->rows; i++) {
        rows[count] = (uint32_t)i;
        count += counts[i] == 1;
    }
    nk_vector positions;
    NK_TRY(nk_vector_take(ctx, &batch->columns[batch->column_count - 2], rows, count, &positions));
    return nk_push(ctx, consumer->next, &(nk_batch){count, 1, &positions}, origin);
}

static nk_status choose_positions(nk_ctx *ctx, const nk_step *step, const nk_tape *input, nk_consumer *into)
{
    const int key_count = step->plan->distinct.key_count;
    const nk_keep keep = step->plan->distinct.keep;
    nk_tape only_keys;
    nk_field *fields;
    int *keys;
    NK_TRY(nk_tape_select(ctx, input, key_count, step->plan->distinct.keys, &only_keys));
    NK_TRY(nk_fields_with_numbers(ctx, key_count, only_keys.fields, 1, &fields));
    NK_TRY(nk_first_columns(ctx, key_count, &keys));
    const nk_aggregation aggregations[] = {
        {nk_aggregate_find(keep == NK_KEEP_LAST ? "max" : "min"), key_count},
        {nk_aggregate_find("count_rows"), -1}};
    const nk_aggregator_spec spec = {key_count + 1, fields, key_count, keys, 1 + (keep == NK_KEEP_UNIQUE),
                                     aggregations};
    NK_AUTO(nk_grouper) *grouper = NULL;
    NK_TRY(nk_grouper_new(ctx, &spec, &grouper));
    nk_consumer numbering = nk_streaming(ctx, push_with_positions, nk_grouper_consumer(grouper), true);
    NK_TRY(nk_tape_drive(ctx, step->run, &only_keys, &numbering));
    nk_consumer choosing =
        nk_streaming(ctx, keep == NK_KEEP_UNIQUE ? push_if_unique : push_last_column, into, false);
    return nk_grouper_emit(ctx, &(nk_step){step->run, step->plan, step->hints, &choosing}, grouper);
}

nk_status nk_distinct_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *input)
{
    const nk_field position = {.type = nk_type_of(NK_INT64)};
    NK_AUTO(nk_hold) *kept = NULL;
    NK_TRY(nk_hold_new(ctx, 1, &position, NK_SORT_BYTES_PER_ROW, &kept));
    NK_TRY(choose_positions(ctx, step, input, &kept->consumer));
    return nk_rejoin_in_order(ctx, step, input, kept);
}
