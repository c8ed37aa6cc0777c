/* The sink that feeds a writer. Threads copy the batches of one wave of morsels; between waves the copies are
 * put in order, cut into chunks, written and freed. Memory is bounded by a wave and a chunk. A wave
 * that a join makes too large for memory goes to a tape, and comes back as smaller waves. */
#include "exec/stream.h"

#include <stdlib.h>

#include "exec/prepare.h"
#include "exec/resident.h"
#include "exec/run.h"
#include "kernel/take.h"

enum {
    /* Threads wait for each other at the end of a wave, and find a new place in their file at its start. */
    MOST_MORSELS_PER_THREAD = 8,
    WAVE_BYTES_PER_THREAD = 16 << 20,
    SHARE_OF_LIMIT = 8,
    /* A writer makes several copies of text, where it packs numbers into less room than they had. */
    SHARE_FOR_LONG_ROWS = 32,
    LEAST_CHUNK_BYTES = 1 << 20,
    VALUE_ALIGNMENT = 16,
};

/* A batch with its own memory. */
typedef struct {
    int64_t morsel;
    int64_t sequence; /* within its thread */
    int64_t rows;
    int64_t row_bytes;  /* on average */
    nk_vector *columns; /* their values follow them in the same block */
    char *strings;
} piece;

typedef struct {
    _Alignas(NK_ALIGNMENT) piece *items;
    int64_t count;
    int64_t capacity;
    int64_t bytes;
} piece_list;

typedef struct {
    nk_consumer consumer;
    nk_waves waves;
    nk_writer *writer;
    int column_count;
    const nk_field *fields;
    bool *strings_last; /* per column: they need no copy */
    int thread_count;
    piece_list *threads;
    piece_list ready;     /* in order */
    int64_t most_bytes;   /* of a wave, and of a chunk that may end early */
    int64_t morsel_bytes; /* the most that a wave's morsels have taken on average */
    nk_run *run;
    atomic_int_fast64_t wave_bytes;
    nk_claim claim;
    nk_tapes *_Atomic overflow;
    bool is_replaying;
} stream;

static void piece_destroy(piece *item)
{
    nk_free(NK_MOVE(item->columns));
    nk_free(NK_MOVE(item->strings));
}

static void piece_list_destroy(piece_list *list)
{
    for (int64_t i = 0; i < list->count; i++)
        piece_destroy(&list->items[i]);
    nk_free(list->items);
}

static void stream_destroy(stream *self)
{
    for (int i = 0; i < self->thread_count; i++)
        piece_list_destroy(&self->threads[i]);
    nk_free(self->threads);
    nk_free(self->strings_last);
    piece_list_destroy(&self->ready);
    nk_tapes_free(self->overflow);
    nk_claim_end(&self->claim);
}

static int64_t aligned(int64_t bytes)
{
    return (bytes + VALUE_ALIGNMENT - 1) & -(int64_t)VALUE_ALIGNMENT;
}

static nk_status copy_values(nk_ctx *ctx, const nk_batch *batch, piece *item, int64_t *bytes)
{
    const int64_t rows = batch->rows;
    const int64_t header = aligned(batch->column_count * (int64_t)sizeof(nk_vector));
    int64_t size = header;
    for (int i = 0; i < batch->column_count; i++) {
        const nk_vector *vector = &batch->columns[i];
        size += aligned(rows * nk_type_width(vector->type)) + (vector->valid ? aligned(rows) : 0);
    }
    NK_ASSIGN_MEMORY(item->columns, nk_alloc(ctx, size, 1));
    *bytes += size;
    uint8_t *next = (uint8_t *)item->columns + header;
    for (int i = 0; i < batch->column_count; i++) {
        const nk_vector *vector = &batch->columns[i];
        uint8_t *values = next;
        next += aligned(rows * nk_type_width(vector->type));
        uint8_t *valid = vector->valid ? next : NULL;
        next += valid ? aligned(rows) : 0;
        nk_vector_write(vector, values, valid);
        const bool has_null = valid && memchr(valid, 0, (size_t)rows);
        item->columns[i] = nk_vector_flat(vector->type, rows, values, has_null ? valid : NULL);
    }
    return NK_OK;
}

/* Also empties the strings under nulls. */
static int64_t long_bytes(const nk_vector *vector)
{
    nk_string *strings = (nk_string *)vector->values;
    int64_t bytes = 0;
    for (int64_t row = 0; vector->valid && row < vector->length; row++) {
        if (!vector->valid[row])
            strings[row] = (nk_string){0};
    }
    for (int64_t row = 0; row < vector->length; row++)
        bytes += strings[row].length > NK_STRING_INLINE ? strings[row].length : 0;
    return bytes;
}

/* Strings that lie end to end, as they do in an array, are copied together. */
static char *move_long_strings(const nk_vector *vector, char *next)
{
    nk_string *strings = (nk_string *)vector->values;
    const char *run = "";
    size_t size = 0;
    for (int64_t row = 0, rows = vector->length; row < rows; row++) {
        if (strings[row].length <= NK_STRING_INLINE)
            continue;
        if (strings[row].pointer != run + size) {
            next = mempcpy(next, run, size);
            run = strings[row].pointer;
            size = 0;
        }
        strings[row].pointer = next + size;
        size += strings[row].length;
    }
    return mempcpy(next, run, size);
}

static nk_status copy_strings(nk_ctx *ctx, const stream *self, piece *item, int64_t *bytes)
{
    const int column_count = self->column_count;
    int64_t *sizes;
    NK_SCRATCH(ctx, sizes, column_count);
    int64_t size = 0;
    for (int i = 0; i < column_count; i++) {
        sizes[i] = nk_type_is_bytes(item->columns[i].type) ? long_bytes(&item->columns[i]) : 0;
        *bytes += sizes[i]; /* the writer needs as much, whether or not they are copied here */
        sizes[i] = self->strings_last[i] && !self->is_replaying ? 0 : sizes[i];
        size += sizes[i];
    }
    if (size == 0)
        return NK_OK;
    NK_NEW(ctx, item->strings, size);
    char *next = item->strings;
    for (int i = 0; i < column_count; i++) {
        if (sizes[i])
            next = move_long_strings(&item->columns[i], next);
    }
    return NK_OK;
}

static nk_status move_to_tape(nk_ctx *ctx, void *shared, int64_t thread)
{
    const stream *self = shared;
    piece_list *list = &self->threads[thread];
    for (piece *item = list->items; list->count && item < list->items + list->count; item++) {
        const nk_batch batch = {item->rows, self->column_count, item->columns};
        NK_TRY(nk_tapes_add(ctx, self->overflow, (int)thread, &batch, NULL, item->morsel));
        piece_destroy(item);
    }
    list->count = list->bytes = 0;
    return NK_OK;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    stream *self = (stream *)consumer;
    piece_list *list = &self->threads[ctx->worker];
    NK_RESERVE(ctx, list->items, list->capacity, list->count + 1);
    piece *item = &list->items[list->count];
    *item = (piece){.morsel = origin.morsel, .sequence = list->count++, .rows = batch->rows};
    int64_t bytes = 0;
    NK_TRY(copy_values(ctx, batch, item, &bytes));
    NK_TRY(copy_strings(ctx, self, item, &bytes));
    item->row_bytes = bytes / batch->rows;
    list->bytes += bytes;
    bytes += atomic_fetch_add(&self->wave_bytes, bytes);
    if (!atomic_load(&self->overflow)) {
        if (self->is_replaying || nk_claim_raise(ctx, &self->claim, ctx->pool, 0, bytes))
            return NK_OK;
        NK_TRY(nk_tapes_start(ctx, self->column_count, self->fields, nk_one_tape(self->thread_count),
                              &self->overflow));
    }
    return move_to_tape(ctx, self, ctx->worker);
}

static int compare_pieces(const void *left, const void *right)
{
    const piece *a = left;
    const piece *b = right;
    if (a->morsel != b->morsel)
        return a->morsel < b->morsel ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

/* Moves the threads' pieces to the end of those that are ready, and sizes the next wave by them. */
static nk_status gather_wave(nk_ctx *ctx, stream *self)
{
    piece_list *ready = &self->ready;
    const int64_t first = ready->count;
    int64_t bytes = 0;
    for (int i = 0; i < self->thread_count; i++) {
        piece_list *list = &self->threads[i];
        NK_RESERVE(ctx, ready->items, ready->capacity, ready->count + list->count);
        for (int64_t j = 0; j < list->count; j++)
            ready->items[ready->count++] = list->items[j];
        bytes += list->bytes;
        list->count = list->bytes = 0;
    }
    if (ready->count > first)
        qsort(ready->items + first, (size_t)(ready->count - first), sizeof(piece), compare_pieces);

    const int64_t threads = self->thread_count;
    const int64_t budget = NK_MIN(threads * WAVE_BYTES_PER_THREAD, self->most_bytes);
    self->morsel_bytes = NK_MAX(self->morsel_bytes, bytes / self->waves.morsels + 1);
    const int64_t each = NK_MIN(budget / self->morsel_bytes / threads, MOST_MORSELS_PER_THREAD);
    self->waves.morsels = threads * NK_MAX(1, each);
    return NK_OK;
}

/* Writes `rows` rows from the ready piece `*next` on, and moves that past the pieces used up. */
static nk_status write_chunk(nk_ctx *ctx, stream *self, int64_t rows, int64_t *next)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_TRY(nk_ctx_check(ctx));
    piece *pieces = self->ready.items + *next;
    int64_t count = 0;
    int64_t surplus = -rows;
    while (surplus < 0)
        surplus += pieces[count++].rows;
    nk_batch *batches;
    nk_vector *last_columns;
    NK_SCRATCH(ctx, batches, count);
    NK_SCRATCH(ctx, last_columns, self->column_count);
    for (int64_t i = 0; i < count; i++)
        batches[i] = (nk_batch){pieces[i].rows, self->column_count, pieces[i].columns};

    piece *last = &pieces[count - 1];
    const int64_t taken = last->rows - surplus;
    for (int i = 0; i < self->column_count; i++) {
        last_columns[i] = nk_vector_slice(&last->columns[i], 0, taken);
        last->columns[i] = nk_vector_slice(&last->columns[i], taken, surplus);
    }
    last->rows = surplus;
    batches[count - 1] = (nk_batch){taken, self->column_count, last_columns};
    NK_TRY(self->writer->write(ctx, self->writer, &(nk_chunk){rows, count, batches}));

    for (int64_t i = 0; i < count - (surplus > 0); i++, (*next)++)
        piece_destroy(&pieces[i]);
    return NK_OK;
}

/* The rows of the chunk that starts at the ready piece `next`, or 0 if it is not whole yet. */
static int64_t rows_of_chunk(const stream *self, int64_t next, bool is_end)
{
    const nk_writer *writer = self->writer;
    const int64_t allowed = NK_MIN(writer->chunk_bytes, self->most_bytes);
    const int64_t most_bytes = writer->chunk_bytes ? NK_MAX(allowed, LEAST_CHUNK_BYTES) : INT64_MAX;
    int64_t rows = 0;
    for (int64_t bytes = 0; next < self->ready.count; next++) {
        const piece *item = &self->ready.items[next];
        rows += item->rows;
        bytes += item->rows * item->row_bytes;
        if (rows >= writer->chunk_rows || bytes >= most_bytes)
            return NK_MIN(rows, writer->chunk_rows);
    }
    return is_end ? rows : 0;
}

/* Writes chunks for as long as a whole one is ready, and at the end what is left. */
static nk_status write_ready(nk_ctx *ctx, stream *self, bool is_end)
{
    NK_TRY(gather_wave(ctx, self));
    int64_t next = 0;
    for (int64_t rows; (rows = rows_of_chunk(self, next, is_end));)
        NK_TRY(write_chunk(ctx, self, rows, &next));
    piece_list *ready = &self->ready;
    ready->count -= next;
    if (next)
        memmove(ready->items, ready->items + next, (size_t)ready->count * sizeof(piece));
    return NK_OK;
}

static nk_status replay(nk_ctx *ctx, stream *self)
{
    NK_TRY(nk_parallel_for(ctx, self->thread_count, move_to_tape, self));
    NK_AUTO(nk_tapes) *tapes = atomic_exchange(&self->overflow, NULL);
    NK_TRY(nk_tapes_finish(ctx, tapes));
    const nk_tape tape = nk_tapes_get(tapes, 0);
    self->is_replaying = true;
    self->waves.morsels = self->thread_count;
    NK_TRY(nk_tape_drive(ctx, self->run, &tape, &self->consumer));
    self->is_replaying = false;
    self->waves.morsels = self->thread_count;
    return NK_OK;
}

static nk_status settle(nk_ctx *ctx, nk_waves *waves)
{
    stream *self = waves->owner;
    NK_POOL_SCOPE(ctx, self->consumer.pool);
    atomic_store(&self->wave_bytes, 0);
    return self->overflow ? replay(ctx, self) : write_ready(ctx, self, false);
}

typedef struct {
    const nk_plan *plan;
    nk_writer *writer;
} writing;

static nk_status write_prepared(nk_ctx *ctx, nk_plan *const *plans, void *state)
{
    const nk_plan *plan = ((writing *)state)->plan;
    const nk_plan *prepared = plans[0];
    nk_writer *writer = ((writing *)state)->writer;
    NK_AUTO(nk_run) *run = NULL;
    NK_TRY(nk_run_new(ctx, 1, plans, false, &run));
    NK_AUTO(nk_pool) *pool = NULL;
    NK_TRY(nk_pool_new(ctx, run->pool, "output", &pool));
    NK_POOL_SCOPE(ctx, pool);

    __attribute__((cleanup(stream_destroy)))
    stream self = {nk_sink(ctx, push), .writer = writer, .column_count = plan->column_count,
                   .fields = plan->fields, .run = run};
    const bool has_long_rows = ctx->settings.batch_rows < run->settings.batch_rows;
    self.most_bytes = nk_pool_limit(pool) / (has_long_rows ? SHARE_FOR_LONG_ROWS : SHARE_OF_LIMIT);
    self.waves = (nk_waves){ctx->settings.threads, settle, &self};
    self.consumer.waves = &self.waves;
    NK_NEW_ZEROED(ctx, self.threads, ctx->settings.threads);
    self.thread_count = ctx->settings.threads;
    NK_NEW(ctx, self.strings_last, plan->column_count);
    for (int i = 0; i < plan->column_count; i++)
        self.strings_last[i] = nk_provenance_of(run, prepared, i).strings_last;
    NK_TRY(nk_produce(ctx, run, prepared, NULL, &self.consumer));
    NK_TRY(write_ready(ctx, &self, true));
    return writer->finish(ctx, writer);
}

nk_status nk_execute_into(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options, nk_writer *writer)
{
    assert(writer->chunk_rows > 0);
    return nk_with_prepared(ctx, 1, &plan, (nk_preparation){options->optimize, options->in_shares},
                            write_prepared, &(writing){plan, writer});
}
