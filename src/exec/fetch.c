/* The left input streams, and the right one's columns are picked from their arrays. But a wide table of which
 * much is wanted in no order, as in a shuffle, is first made into records. */
#include "exec/fetch.h"

#include "exec/join_hints.h"
#include "exec/records.h"
#include "exec/resident.h"
#include "exec/run.h"
#include "kernel/read_array.h"
#include "kernel/take.h"

enum {
    LEAST_RECORD_COLUMNS = 5,
    ROWS_PER_WANTED = 3,
    GLANCE = 32,
};

typedef struct {
    nk_consumer consumer;
    const nk_plan *plan;
    const nk_table *table;
    nk_node_run *scan;
    const nk_records *records; /* may be NULL */
    bool is_metered;
} fetching;

bool nk_join_is_on_position(const nk_plan *plan)
{
    const nk_join *join = &plan->join;
    const nk_plan *right = plan->inputs[1];
    if ((join->kind != NK_JOIN_INNER && join->kind != NK_JOIN_LEFT) || join->key_count != 1 ||
        right->kind != NK_PLAN_SCAN || right->scan.predicate || right->is_split ||
        right->scan.columns[join->right_keys[0]] != NK_ROW_POSITION)
        return false;
    const nk_table *table = nk_dataset_table(right->scan.dataset);
    if (!table || table->rows == 0 || table->rows > NK_MAX_HELD_ROWS)
        return false;
    for (int c = 0; c < right->column_count; c++) {
        const int column = right->scan.columns[c];
        if (column != NK_ROW_POSITION && !nk_column_is_addressable(&table->columns[column]))
            return false;
    }
    return true;
}

nk_status nk_fetch_find_rows(nk_ctx *ctx, const nk_vector *key, int64_t table_rows, uint32_t *restrict rows,
                             const uint8_t **found)
{
    const uint64_t *positions = key->values;
    const int64_t count = key->length;
    uint64_t outside = 0;
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)positions[i];
        outside |= positions[i] | ((uint64_t)table_rows - 1 - positions[i]);
    }
    *found = key->valid;
    if (!(outside >> 63))
        return NK_OK;
    uint8_t *restrict is_inside;
    NK_SCRATCH(ctx, is_inside, count);
    for (int64_t i = 0; i < count; i++) {
        is_inside[i] = positions[i] < (uint64_t)table_rows;
        rows[i] &= -(uint32_t)is_inside[i];
    }
    return nk_valid_intersect(ctx, is_inside, key->valid, count, found);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const fetching *self = (fetching *)consumer;
    const nk_join *join = &self->plan->join;
    nk_batch left = *batch;
    nk_vector key;
    uint32_t *rows;
    const uint8_t *found;
    NK_TRY(nk_vector_flatten(ctx, &left.columns[join->left_keys[0]], &key));
    NK_SCRATCH(ctx, rows, left.rows);
    NK_TRY(nk_fetch_find_rows(ctx, &key, self->table->rows, rows, &found));
    if (found && join->kind == NK_JOIN_INNER && nk_mask_count(found, left.rows) < left.rows) {
        const int64_t count = nk_mask_positions(found, left.rows, rows);
        if (count == 0)
            return NK_OK;
        NK_TRY(nk_batch_take(ctx, &left, rows, count, &left));
        return push(ctx, consumer, &left, origin);
    }
    nk_batch right = {0};
    if (self->records)
        NK_TRY(nk_records_read(ctx, self->records, rows, left.rows, &right));
    else if (self->is_metered)
        atomic_fetch_add(&self->scan->delivered, left.rows);
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, self->plan->column_count);
    for (int i = 0; i < self->plan->column_count; i++) {
        const int whole = join->outputs ? join->outputs[i] : i;
        if (whole < left.column_count) {
            columns[i] = left.columns[whole];
            continue;
        }
        const int column = self->scan->plan->scan.columns[whole - left.column_count];
        columns[i] = self->records ? right.columns[whole - left.column_count] : key;
        if (!self->records && column != NK_ROW_POSITION)
            NK_TRY(
                nk_array_pick(ctx, self->table->columns[column].chunks[0], 0, rows, left.rows, &columns[i]));
        NK_TRY(nk_valid_intersect(ctx, columns[i].valid, found, left.rows, &columns[i].valid));
    }
    return nk_push(ctx, consumer->next, &(nk_batch){left.rows, self->plan->column_count, columns}, origin);
}

/* Judged by the first few positions, if they lie in memory. */
bool nk_fetch_is_shuffle(const nk_run *run, const nk_plan *plan)
{
    const nk_plan *left = plan->inputs[0];
    const nk_plan *right = plan->inputs[1];
    const nk_column *keys = nk_provenance_of(run, left, plan->join.left_keys[0]).stored;
    if (!keys || !nk_column_is_addressable(keys) || right->column_count < LEAST_RECORD_COLUMNS ||
        left->exact_rows * ROWS_PER_WANTED < right->exact_rows)
        return false;
    const uint64_t *positions = (const uint64_t *)keys->chunks[0]->values->data + keys->chunks[0]->offset;
    const int64_t count = NK_MIN(GLANCE, left->exact_rows);
    int64_t falls = 0;
    for (int64_t i = 1; i < count; i++)
        falls += positions[i] < positions[i - 1];
    return falls > count / 4 && falls < count - count / 4;
}

nk_status nk_produce_fetch(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    nk_node_run *scan = nk_run_node(step->run, plan->inputs[1]);
    NK_AUTO(nk_records) *records = NULL;
    if (nk_fetch_is_shuffle(step->run, plan) && nk_records_suit(ctx, step->run, scan->plan, 0)) {
        NK_TRY(nk_records_new(ctx, step->run, scan->plan, &records));
        NK_TRY(nk_produce(ctx, step->run, scan->plan, NULL, nk_records_consumer(records)));
    } else if (!scan->pool) {
        NK_TRY(nk_pool_new(ctx, step->run->pool, "scan", &scan->pool)); /* which shows that it was read */
    }
    fetching self = {nk_streaming(ctx, push, step->into, plan->join.kind == NK_JOIN_LEFT),
                     plan,
                     nk_dataset_table(scan->plan->scan.dataset),
                     scan,
                     records,
                     step->run->analyze};
    nk_key_hints hints = {0};
    nk_join_pass_hints(step, true, &hints);
    return nk_produce(ctx, step->run, plan->inputs[0], &hints, &self.consumer);
}
