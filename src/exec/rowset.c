/* Each thread copies its batches into chunks; finishing orders the chunks by morsel and joins them up. */
#include "exec/rowset.h"

#include <inttypes.h>

#include "exec/arrivals.h"
#include "kernel/take.h"

enum {
    /* From this many, the columns of one type lie end to end, so that a host can take them as a matrix. */
    LEAST_BLOCK_COLUMNS = 64,
    CACHED_MORSELS = 256, /* of one column; 32 MiB of 8-byte values */
};

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_arena arena;
} thread_strings;

struct nk_store {
    nk_consumer consumer;
    nk_rowset *rowset;
    nk_buffer **block; /* NULL if each column has a buffer of its own */
    bool placed;       /* the rowset's buffers exist */
    bool has_strings;
    nk_arrivals chunks; /* each keeps its vectors, unless it was written straight to its place */
    thread_strings *strings;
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
    NK_TRY(nk_slice_columns(ctx, rowset->columns, rowset->column_count, first, count, &columns));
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

static nk_status add_chunk(nk_ctx *ctx, nk_arrival_list *chunks, nk_arena *strings, const nk_batch *batch,
                           int64_t morsel)
{
    nk_vector *columns;
    NK_ARENA_NEW(ctx, &chunks->memory, columns, batch->column_count);
    for (int i = 0; i < batch->column_count; i++) {
        const nk_vector *vector = &batch->columns[i];
        char *values;
        uint8_t *valid = NULL;
        NK_ARENA_NEW(ctx, &chunks->memory, values, batch->rows * nk_type_width(vector->type));
        if (nk_vector_has_null(vector))
            NK_ARENA_NEW(ctx, &chunks->memory, valid, batch->rows);
        nk_vector_write(vector, values, valid);
        if (nk_type_is_bytes(vector->type))
            NK_TRY(nk_strings_keep(ctx, strings, (nk_string *)values, valid, batch->rows));
        columns[i] = nk_vector_flat(vector->type, batch->rows, values, valid);
    }
    return nk_arrivals_add(ctx, chunks, (nk_arrival){morsel, batch->rows, columns});
}

static nk_status push(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch, nk_origin origin)
{
    nk_store *store = (nk_store *)self;
    nk_arrival_list *chunks = &store->chunks.threads[ctx->worker];
    nk_arena *strings = &store->strings[ctx->worker].arena;
    assert(batch->column_count == store->rowset->column_count);
    if (!store->placed)
        return add_chunk(ctx, chunks, strings, batch, origin.morsel);
    /* Only strings can outgrow what was expected, and then the rows must be found again. */
    if (store->has_strings)
        NK_TRY(
            nk_arrivals_add(ctx, chunks, (nk_arrival){origin.morsel, batch->rows, .first_row = origin.row}));
    return place(ctx, store->rowset, batch, origin.row, strings);
}

nk_status nk_store_new(nk_ctx *ctx, int column_count, const nk_field *fields, nk_store **out)
{
    NK_AUTO(nk_store) *store = NULL;
    NK_NEW(ctx, store, 1);
    *store = (nk_store){.consumer = nk_sink(ctx, push)};
    store->consumer.expect = allocate_columns;
    NK_NEW_ZEROED(ctx, store->strings, ctx->settings.threads);
    NK_TRY(nk_arrivals_init(ctx, &store->chunks));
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

static void free_chunks(nk_store *store)
{
    for (int i = 0; i < store->chunks.thread_count; i++)
        nk_arena_destroy(&store->strings[i].arena);
    nk_free(NK_MOVE(store->strings));
    nk_arrivals_destroy(&store->chunks);
}

void nk_store_free(nk_store *store)
{
    if (!store)
        return;
    free_chunks(store);
    nk_rowset_free(store->rowset);
    nk_free(store);
}

nk_consumer *nk_store_consumer(nk_store *store)
{
    return &store->consumer;
}

typedef struct {
    nk_rowset *rowset;
    const nk_arrivals *chunks;
    int64_t tasks;
} joining;

static nk_status place_chunks(nk_ctx *ctx, void *shared, int64_t task)
{
    const joining *work = shared;
    const int64_t count = work->chunks->count;
    for (int64_t i = count * task / work->tasks; i < count * (task + 1) / work->tasks; i++) {
        const nk_arrival *chunk = &work->chunks->all[i];
        const nk_batch batch = {chunk->rows, work->rowset->column_count, chunk->kept};
        NK_TRY(place(ctx, work->rowset, &batch, chunk->first_row, NULL));
    }
    return NK_OK;
}

static nk_status join_chunks(nk_ctx *ctx, nk_store *store)
{
    nk_arrivals *chunks = &store->chunks;
    NK_TRY(nk_arrivals_line_up(ctx, chunks));
    NK_TRY(allocate_columns(ctx, &store->consumer, chunks->rows));
    joining work = {store->rowset, chunks,
                    NK_MIN(chunks->count, chunks->rows / ctx->settings.morsel_rows + 1)};
    return nk_parallel_runs(ctx, work.tasks, place_chunks, &work);
}

nk_status nk_store_finish(nk_ctx *ctx, nk_store *store, nk_rowset **out)
{
    if (!store->placed)
        NK_TRY(join_chunks(ctx, store));
    nk_rowset *rowset = store->rowset;
    for (int i = 0; i < store->chunks.thread_count; i++)
        nk_arena_adopt(&rowset->strings, &store->strings[i].arena);
    free_chunks(store);
    for (int i = 0; i < rowset->column_count; i++) {
        const nk_buffer *valid = rowset->buffers[i].valid;
        rowset->columns[i].valid = valid ? valid->data : NULL;
    }
    *out = NK_MOVE(store->rowset);
    return NK_OK;
}

static nk_status placed_batch(nk_ctx *ctx, const nk_rowset *rowset, const nk_arrival *placed, nk_batch *out)
{
    NK_TRY(read_rows(ctx, rowset, placed->first_row, placed->rows, out));
    for (int i = 0; i < rowset->column_count; i++) {
        const nk_buffer *valid = atomic_load(&rowset->buffers[i].valid);
        ((nk_vector *)out->columns)[i].valid = valid ? valid->data + placed->first_row : NULL;
    }
    return NK_OK;
}

nk_status nk_store_drain(nk_ctx *ctx, nk_store *store, int worker, nk_stored_visitor visit, void *state)
{
    nk_arrival_list *own = &store->chunks.threads[worker];
    for (int64_t i = 0; i < own->count; i++) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        const nk_arrival *chunk = &own->items[i];
        nk_batch batch = {chunk->rows, store->rowset->column_count, chunk->kept};
        if (store->placed)
            NK_TRY(placed_batch(ctx, store->rowset, chunk, &batch));
        NK_TRY(visit(ctx, state, worker, &batch, chunk->place));
    }
    own->count = 0;
    nk_arena_destroy(&own->memory);
    nk_arena_destroy(&store->strings[worker].arena);
    return NK_OK;
}
