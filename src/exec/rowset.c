/* Each thread copies its batches into chunks; finishing orders the chunks by morsel and joins them up. */
#include "exec/rowset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "kernel/take.h"

enum {
    /* From this many, the columns of one type lie end to end, so that a host can take them as a matrix. */
    LEAST_BLOCK_COLUMNS = 64,
    CACHED_MORSELS = 256, /* of one column; 32 MiB of 8-byte values */
};

typedef struct {
    int64_t morsel;
    int64_t sequence; /* within its thread */
    int64_t first_row;
    nk_batch batch;
} chunk;

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_arena values;
    nk_arena strings;
    chunk *chunks;
    int64_t count;
    int64_t capacity;
} store_worker;

struct nk_store {
    nk_consumer consumer;
    nk_rowset *rowset;
    nk_buffer **block; /* NULL if each column has a buffer of its own */
    bool placed;       /* the rowset's buffers exist */
    bool has_strings;
    int worker_count;
    store_worker *workers;
};

void nk_rowset_free(nk_rowset *rowset)
{
    if (!rowset)
        return;
    for (int i = 0; i < rowset->column_count; i++) {
        nk_buffer_unref(rowset->buffers[i].values);
        nk_buffer_unref(rowset->buffers[i].valid);
    }
    nk_free(rowset->buffers);
    nk_free(rowset->columns);
    nk_arena_destroy(&rowset->strings);
    nk_free(rowset);
}

static nk_status read_rows(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const nk_rowset *rowset = state;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, rowset->column_count);
    for (int i = 0; i < rowset->column_count; i++)
        columns[i] = nk_vector_slice(&rowset->columns[i], first, count);
    *out = (nk_batch){count, rowset->column_count, columns};
    return NK_OK;
}

/* Validity bytes become a mask in place. */
nk_status nk_rowset_take_array(nk_ctx *ctx, nk_rowset *rowset, int column, nk_array **out)
{
    nk_rowset_buffers *buffers = &rowset->buffers[column];
    const int64_t rows = rowset->rows;
    NK_TRY(nk_array_new(ctx, rowset->columns[column].type, rows, out));
    nk_array *array = *out;
    array->values = NK_MOVE(buffers->values);
    array->nulls = atomic_exchange(&buffers->valid, NULL);
    if (array->nulls) {
        uint8_t *mask = array->nulls->data;
        for (int64_t row = 0; row < rows; row++)
            mask[row] ^= 1;
        array->null_layout = NK_NULLS_MASK;
        array->null_count = nk_mask_count(mask, rows);
    }
    return NK_OK;
}

nk_row_source nk_rowset_source(const nk_rowset *rowset)
{
    return (nk_row_source){.rows = rowset->rows, .read = read_rows, .state = rowset};
}

nk_status nk_rowset_check_size(nk_ctx *ctx, const nk_rowset *rowset, const char *use)
{
    if (rowset->rows <= NK_MAX_HELD_ROWS)
        return NK_OK;
    return NK_FAIL(ctx, NK_UNSUPPORTED, "%s has %" PRId64 " rows, and the limit is %" PRId64, use,
                   rowset->rows, NK_MAX_HELD_ROWS);
}

/* Gives the columns from `first` on that have its type slices of one buffer, in their order. */
static nk_status allocate_block(nk_ctx *ctx, nk_rowset *rowset, int first, nk_buffer **block)
{
    const nk_type type = rowset->columns[first].type;
    const int64_t size = rowset->rows * nk_type_width(type);
    int64_t count = 0;
    for (int i = first; i < rowset->column_count; i++)
        count += rowset->columns[i].type.id == type.id;
    NK_TRY(nk_buffer_new(ctx, size * count, block));
    for (int64_t i = first, placed = 0; i < rowset->column_count; i++) {
        if (rowset->columns[i].type.id == type.id)
            NK_TRY(nk_buffer_slice(ctx, *block, placed++ * size, size, &rowset->buffers[i].values));
    }
    return NK_OK;
}

static nk_status allocate_columns(nk_ctx *ctx, nk_consumer *self, int64_t rows)
{
    nk_store *store = (nk_store *)self;
    nk_rowset *rowset = store->rowset;
    assert(!store->placed);
    store->placed = true;
    rowset->rows = rows;
    for (int i = 0; i < rowset->column_count; i++) {
        nk_vector *column = &rowset->columns[i];
        nk_buffer **values = &rowset->buffers[i].values;
        NK_AUTO(nk_buffer) *block = NULL;
        const bool shares =
            store->block || (rowset->column_count >= LEAST_BLOCK_COLUMNS && !nk_type_is_bytes(column->type));
        if (!*values && shares)
            NK_TRY(allocate_block(ctx, rowset, i, store->block ? store->block : &block));
        else if (!*values)
            NK_TRY(nk_buffer_new(ctx, rows * nk_type_width(column->type), values));
        assert(*values);
        column->values = (*values)->data;
        column->length = rows;
    }
    return NK_OK;
}

void nk_store_use_one_block(nk_store *store, nk_buffer **block)
{
    store->block = block;
}

/* A column's validity bytes are only made when its first null comes, on whichever thread that is. */
static nk_status validity_of(nk_ctx *ctx, nk_rowset *rowset, int column, uint8_t **out)
{
    nk_buffer *valid = atomic_load(&rowset->buffers[column].valid);
    if (!valid) {
        NK_AUTO(nk_buffer) *made = NULL;
        NK_TRY(nk_buffer_new(ctx, rowset->rows, &made));
        memset(made->data, 1, (size_t)rowset->rows);
        if (atomic_compare_exchange_strong(&rowset->buffers[column].valid, &valid, made))
            valid = NK_MOVE(made);
    }
    *out = valid->data;
    return NK_OK;
}

/* Long strings are copied to `strings`, unless it is NULL. */
static nk_status place_column(nk_ctx *ctx, nk_rowset *rowset, int column, const nk_vector *vector,
                              int64_t row, nk_arena *strings)
{
    assert(row + vector->length <= rowset->rows);
    const bool outgrows_cache =
        rowset->rows * rowset->column_count > CACHED_MORSELS * ctx->settings.morsel_rows;
    void *values = rowset->buffers[column].values->data + row * nk_type_width(vector->type);
    uint8_t *valid = NULL;
    if (nk_vector_has_null(vector)) {
        NK_TRY(validity_of(ctx, rowset, column, &valid));
        valid += row;
    }
    if (outgrows_cache && !nk_type_is_bytes(vector->type))
        return nk_vector_stream(ctx, vector, values, valid);
    nk_vector_write(vector, values, valid);
    return strings && nk_type_is_bytes(vector->type)
               ? nk_strings_keep(ctx, strings, values, valid, vector->length)
               : NK_OK;
}

static nk_status place(nk_ctx *ctx, nk_rowset *rowset, const nk_batch *batch, int64_t row, nk_arena *strings)
{
    for (int i = 0; i < rowset->column_count; i++)
        NK_TRY(place_column(ctx, rowset, i, &batch->columns[i], row, strings));
    return NK_OK;
}

nk_status nk_store_place(nk_ctx *ctx, nk_store *store, int column, const nk_vector *vector, int64_t row)
{
    assert(store->placed && !store->has_strings);
    return place_column(ctx, store->rowset, column, vector, row, NULL);
}

static nk_status add_chunk(nk_ctx *ctx, store_worker *worker, int column_count, const nk_batch *batch,
                           int64_t morsel)
{
    NK_RESERVE(ctx, worker->chunks, worker->capacity, worker->count + 1);
    nk_vector *columns;
    NK_ARENA_NEW(ctx, &worker->values, columns, column_count);
    for (int i = 0; i < column_count; i++) {
        const nk_vector *vector = &batch->columns[i];
        char *values;
        uint8_t *valid = NULL;
        NK_ARENA_NEW(ctx, &worker->values, values, batch->rows * nk_type_width(vector->type));
        if (nk_vector_has_null(vector))
            NK_ARENA_NEW(ctx, &worker->values, valid, batch->rows);
        nk_vector_write(vector, values, valid);
        if (nk_type_is_bytes(vector->type))
            NK_TRY(nk_strings_keep(ctx, &worker->strings, (nk_string *)values, valid, batch->rows));
        columns[i] = nk_vector_flat(vector->type, batch->rows, values, valid);
    }
    worker->chunks[worker->count] =
        (chunk){.morsel = morsel, .sequence = worker->count, .batch = {batch->rows, column_count, columns}};
    worker->count++;
    return NK_OK;
}

static nk_status push(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch, nk_origin origin)
{
    nk_store *store = (nk_store *)self;
    store_worker *worker = &store->workers[ctx->worker];
    assert(batch->column_count == store->rowset->column_count);
    if (!store->placed)
        return add_chunk(ctx, worker, store->rowset->column_count, batch, origin.morsel);
    /* Only strings can outgrow what was expected, and then the rows must be found again. */
    if (store->has_strings) {
        NK_RESERVE(ctx, worker->chunks, worker->capacity, worker->count + 1);
        worker->chunks[worker->count++] =
            (chunk){origin.morsel, .first_row = origin.row, .batch.rows = batch->rows};
    }
    return place(ctx, store->rowset, batch, origin.row, &worker->strings);
}

nk_status nk_store_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_store **out)
{
    NK_AUTO(nk_store) *store = NULL;
    NK_NEW(ctx, store, 1);
    *store = (nk_store){.consumer = nk_sink(ctx, push)};
    store->consumer.expect = allocate_columns;
    NK_NEW_ZEROED(ctx, store->workers, ctx->settings.threads);
    store->worker_count = ctx->settings.threads;
    NK_NEW_ZEROED(ctx, store->rowset, 1);
    NK_NEW_ZEROED(ctx, store->rowset->columns, column_count);
    NK_NEW_ZEROED(ctx, store->rowset->buffers, column_count);
    store->rowset->column_count = column_count;
    for (int i = 0; i < column_count; i++) {
        store->rowset->columns[i].type = fields[i].type;
        store->has_strings |= nk_type_is_bytes(fields[i].type);
    }
    *out = NK_MOVE(store);
    return NK_OK;
}

static void free_workers(nk_store *store)
{
    for (int i = 0; i < store->worker_count; i++) {
        nk_arena_destroy(&store->workers[i].values);
        nk_arena_destroy(&store->workers[i].strings);
        nk_free(store->workers[i].chunks);
    }
    nk_free(NK_MOVE(store->workers));
    store->worker_count = 0;
}

void nk_store_free(nk_store *store)
{
    if (!store)
        return;
    free_workers(store);
    nk_rowset_free(store->rowset);
    nk_free(store);
}

nk_consumer *nk_store_consumer(nk_store *store)
{
    return &store->consumer;
}

static int compare_chunks(const void *left, const void *right)
{
    const chunk *a = left;
    const chunk *b = right;
    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

typedef struct {
    nk_rowset *rowset;
    const chunk *chunks;
    int64_t count;
    int64_t tasks;
} joining;

static nk_status place_chunks(nk_ctx *ctx, void *shared, int64_t task)
{
    const joining *work = shared;
    for (int64_t i = work->count * task / work->tasks; i < work->count * (task + 1) / work->tasks; i++)
        NK_TRY(place(ctx, work->rowset, &work->chunks[i].batch, work->chunks[i].first_row, NULL));
    return NK_OK;
}

static nk_status join_chunks(nk_ctx *ctx, nk_store *store)
{
    int64_t count = 0;
    for (int i = 0; i < store->worker_count; i++)
        count += store->workers[i].count;
    NK_AUTO_FREE chunk *chunks = NULL;
    NK_NEW(ctx, chunks, count);
    count = 0;
    for (int i = 0; i < store->worker_count; i++) {
        for (int64_t j = 0; j < store->workers[i].count; j++)
            chunks[count++] = store->workers[i].chunks[j];
    }
    qsort(chunks, (size_t)count, sizeof *chunks, compare_chunks);
    int64_t rows = 0;
    for (int64_t i = 0; i < count; i++) {
        chunks[i].first_row = rows;
        rows += chunks[i].batch.rows;
    }
    NK_TRY(allocate_columns(ctx, &store->consumer, rows));
    joining work = {store->rowset, chunks, count, NK_MIN(count, rows / ctx->settings.morsel_rows + 1)};
    return nk_parallel_runs(ctx, work.tasks, place_chunks, &work);
}

nk_status nk_store_finish(nk_ctx *ctx, nk_store *store, nk_rowset **out)
{
    if (!store->placed)
        NK_TRY(join_chunks(ctx, store));
    nk_rowset *rowset = store->rowset;
    for (int i = 0; i < store->worker_count; i++)
        nk_arena_adopt(&rowset->strings, &store->workers[i].strings);
    free_workers(store);
    for (int i = 0; i < rowset->column_count; i++) {
        const nk_buffer *valid = rowset->buffers[i].valid;
        rowset->columns[i].valid = valid ? valid->data : NULL;
    }
    *out = NK_MOVE(store->rowset);
    return NK_OK;
}

static nk_status placed_batch(nk_ctx *ctx, const nk_rowset *rowset, const chunk *placed, nk_batch *out)
{
    NK_TRY(read_rows(ctx, rowset, placed->first_row, placed->batch.rows, out));
    for (int i = 0; i < rowset->column_count; i++) {
        const nk_buffer *valid = atomic_load(&rowset->buffers[i].valid);
        ((nk_vector *)out->columns)[i].valid = valid ? valid->data + placed->first_row : NULL;
    }
    return NK_OK;
}

nk_status nk_store_drain(nk_ctx *ctx, nk_store *store, int worker, nk_stored_visitor visit, void *state)
{
    store_worker *own = &store->workers[worker];
    for (int64_t i = 0; i < own->count; i++) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        nk_batch batch = own->chunks[i].batch;
        if (store->placed)
            NK_TRY(placed_batch(ctx, store->rowset, &own->chunks[i], &batch));
        NK_TRY(visit(ctx, state, worker, &batch, own->chunks[i].morsel));
    }
    own->count = 0;
    nk_arena_destroy(&own->values);
    nk_arena_destroy(&own->strings);
    return NK_OK;
}
