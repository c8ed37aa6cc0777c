/* Few partitions are labelled through group tables, and one counting pass then lines the rows up. With many,
 * the rows are sorted by their keys, and neighbours are compared. */
#include "exec/arrange.h"

#include "exec/group_table.h"
#include "exec/partition.h"
#include "exec/sort_order.h"
#include "kernel/keys.h"
#include "kernel/take.h"

enum {
    /* In morsels. Past this the tables and the counters leave the cache, and merging them is serial. */
    MOST_LABELS = 8
};

void nk_arrangement_destroy(nk_arrangement *arrangement)
{
    nk_free(arrangement->order);
    nk_free(arrangement->starts);
    nk_free(arrangement->differs);
}

typedef struct {
    nk_group_table *table;
    uint32_t *common; /* the label of each of its groups among all blocks' */
} labelled_block;

typedef struct {
    int key_count;
    const nk_vector *keys;
    const nk_type *types;
    int64_t rows;
    int64_t block_count;
    labelled_block *blocks;
    uint32_t *labels;
    int64_t most;
    atomic_bool too_many;
} labelling;

static void labelling_destroy(labelling *work)
{
    for (int64_t b = 0; work->blocks && b < work->block_count; b++) {
        nk_group_table_free(work->blocks[b].table);
        nk_free(work->blocks[b].common);
    }
    nk_free(work->blocks);
    nk_free(work->labels);
}

static nk_status find_groups(nk_ctx *ctx, labelling *work, nk_group_table *table, const nk_vector *keys,
                             int64_t first, int64_t end, uint32_t *groups)
{
    for (; first < end && !atomic_load(&work->too_many); first += ctx->settings.batch_rows) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        const int64_t count = NK_MIN(ctx->settings.batch_rows, end - first);
        nk_vector *slices;
        NK_TRY(nk_slice_columns(ctx, keys, work->key_count, first, count, &slices));
        NK_TRY(nk_group_table_find(ctx, table, slices, count, groups + first));
        if (nk_group_table_count(table) > work->most)
            atomic_store(&work->too_many, true);
    }
    return NK_OK;
}

static nk_status label_block(nk_ctx *ctx, void *shared, int64_t block)
{
    labelling *work = shared;
    nk_group_table **table = &work->blocks[block].table;
    NK_TRY(nk_group_table_new(ctx, work->key_count, work->types, table));
    return find_groups(ctx, work, *table, work->keys, nk_block_start(work->rows, work->block_count, block),
                       nk_block_start(work->rows, work->block_count, block + 1), work->labels);
}

static nk_status relabel_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const labelling *work = shared;
    const uint32_t *common = work->blocks[block].common;
    uint32_t *labels = work->labels;
    const int64_t end = nk_block_start(work->rows, work->block_count, block + 1);
    for (int64_t row = nk_block_start(work->rows, work->block_count, block); common && row < end; row++)
        labels[row] = common[labels[row]];
    return NK_OK;
}

/* Numbers the rows' distinct keys from 0, on one thread if `any_number`. Otherwise leaves `*labels` NULL if
 * there are too many. */
static nk_status label_rows(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows, bool any_number,
                            uint32_t **labels, int64_t *count)
{
    nk_type *types;
    NK_SCRATCH(ctx, types, key_count);
    for (int k = 0; k < key_count; k++)
        types[k] = keys[k].type;
    __attribute__((cleanup(labelling_destroy)))
    labelling work = {key_count, keys, types, rows, any_number ? 1 : nk_block_count(ctx, rows)};
    work.most = any_number ? INT64_MAX : MOST_LABELS * ctx->settings.morsel_rows;
    NK_NEW_ZEROED(ctx, work.blocks, work.block_count);
    NK_NEW(ctx, work.labels, rows);
    NK_TRY(nk_parallel_runs(ctx, work.block_count, label_block, &work));
    for (int64_t b = 1; b < work.block_count && !atomic_load(&work.too_many); b++) {
        labelled_block *block = &work.blocks[b];
        const int64_t groups = nk_group_table_count(block->table);
        NK_NEW(ctx, block->common, groups);
        NK_TRY(find_groups(ctx, &work, work.blocks[0].table, nk_group_table_keys(block->table), 0, groups,
                           block->common));
    }
    if (atomic_load(&work.too_many))
        return NK_OK;
    NK_TRY(nk_parallel_runs(ctx, work.block_count, relabel_block, &work));
    *count = nk_group_table_count(work.blocks[0].table);
    *labels = NK_MOVE(work.labels);
    return NK_OK;
}

nk_status nk_label_partitions(nk_ctx *ctx, const nk_rowset *rows, const nk_window *window, uint32_t **labels,
                              int64_t *count)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_vector *keys;
    NK_TRY(nk_flat_columns(ctx, rows->columns, window->key_count, window->keys, &keys));
    *labels = NULL;
    if (ctx->settings.threads > 1)
        NK_TRY(label_rows(ctx, window->key_count, keys, rows->rows, false, labels, count));
    return *labels ? NK_OK : label_rows(ctx, window->key_count, keys, rows->rows, true, labels, count);
}

typedef struct {
    int key_count;
    const nk_vector *keys;
    int64_t rows;
    const uint32_t *order;
    uint8_t *differs;
} comparing;

static nk_status compare_neighbours(nk_ctx *ctx, void *shared, int64_t batch)
{
    const comparing *work = shared;
    const int64_t first = 1 + batch * NK_MAX_BATCH_ROWS;
    const int64_t count = NK_MIN(NK_MAX_BATCH_ROWS, work->rows - first);
    uint8_t *equal;
    NK_SCRATCH(ctx, equal, count);
    nk_keys_match(work->key_count, work->keys, work->order + first - 1, work->keys, work->order + first,
                  count, equal);
    uint8_t *differs = work->differs + first;
    for (int64_t i = 0; i < count; i++)
        differs[i] |= !equal[i];
    return NK_OK;
}

/* Marks the places whose keys are not those of the place before. */
static nk_status mark_changes(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows,
                              const nk_arrangement *arranged)
{
    comparing work = {key_count, keys, rows, arranged->order, arranged->differs};
    const int64_t batches = key_count ? (rows + NK_MAX_BATCH_ROWS - 2) / NK_MAX_BATCH_ROWS : 0;
    return nk_parallel_runs(ctx, batches, compare_neighbours, &work);
}

static nk_status by_counting(nk_ctx *ctx, const uint32_t *labels, int64_t rows, nk_arrangement *out)
{
    NK_AUTO_FREE int64_t *starts = NULL;
    NK_NEW(ctx, starts, out->partitions + 1);
    NK_NEW(ctx, out->starts, out->partitions + 1);
    NK_NEW(ctx, out->order, rows);
    NK_TRY(nk_partition(ctx, labels, rows, 0, out->partitions, out->order, starts));
    for (int64_t p = 0; p <= out->partitions; p++)
        out->starts[p] = (uint32_t)starts[p];
    return NK_OK;
}

/* The first `key_count` of `columns` are the partitions' keys, and the rest the order's. */
static nk_status by_sorting(nk_ctx *ctx, const nk_window *window, int key_count, nk_vector *columns,
                            int64_t rows, nk_arrangement *out)
{
    const int count = key_count + window->order_count;
    nk_sort_key *keys;
    NK_SCRATCH(ctx, keys, count);
    for (int k = 0; k < count; k++) {
        keys[k] = k < key_count ? (nk_sort_key){0} : window->order[k - key_count];
        keys[k].column = k;
    }
    if (count)
        NK_TRY(nk_sort_order(ctx, &(nk_rowset){rows, count, columns}, count, keys, rows, &out->order));
    if (key_count == 0) {
        NK_NEW_ZEROED(ctx, out->starts, 2);
        out->partitions = 1;
    } else {
        NK_NEW_ZEROED(ctx, out->differs, rows);
        out->differs[0] = 1;
        NK_TRY(mark_changes(ctx, key_count, columns, rows, out));
        NK_NEW(ctx, out->starts, rows + 1);
        out->partitions = nk_mask_positions(out->differs, rows, out->starts);
    }
    out->starts[out->partitions] = (uint32_t)rows;
    return NK_OK;
}

nk_status nk_arrange(nk_ctx *ctx, const nk_rowset *rows, const nk_window *window, bool with_ties,
                     nk_arrangement *out)
{
    NK_SCRATCH_SCOPE(ctx);
    int key_count = window->key_count;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, key_count + window->order_count);
    for (int k = 0; k < key_count; k++)
        columns[k] = rows->columns[window->keys[k]];
    NK_AUTO_FREE uint32_t *labels = NULL;
    if (key_count)
        NK_TRY(label_rows(ctx, key_count, columns, rows->rows, false, &labels, &out->partitions));
    if (labels) {
        key_count = 1;
        columns[0] = nk_vector_flat(nk_type_of(NK_UINT32), rows->rows, labels, NULL);
    }
    for (int k = 0; k < window->order_count; k++)
        columns[key_count + k] = rows->columns[window->order[k].column];
    if (labels && window->order_count == 0)
        NK_TRY(by_counting(ctx, labels, rows->rows, out));
    else
        NK_TRY(by_sorting(ctx, window, key_count, columns, rows->rows, out));
    if (!with_ties)
        return NK_OK;
    if (!out->differs) {
        NK_NEW_ZEROED(ctx, out->differs, rows->rows);
        for (int64_t p = 0; p < out->partitions; p++)
            out->differs[out->starts[p]] = 1;
    }
    return mark_changes(ctx, window->order_count, columns + key_count, rows->rows, out);
}
