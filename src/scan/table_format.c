/* A table in memory as a fragment of one scan task. */
#include <pthread.h>

#include "column/pack.h"
#include "kernel/keys.h"
#include "kernel/read_array.h"
#include "kernel/take.h"
#include "scan/format.h"

enum {
    /* The sample behind a distinct estimate: short runs, so that it shows whether equal values cluster. */
    SAMPLE_RUNS = 256,
    SAMPLE_RUN_ROWS = 4,
    SAMPLE_SLOTS = 2 * SAMPLE_RUNS * SAMPLE_RUN_ROWS,
    SPARSE_PICKS = 4, /* fewer than one row in this many */
};

typedef struct {
    nk_fragment base;
    nk_table *table;
    nk_field fields[];
} table_fragment;

typedef struct {
    int64_t end;                     /* the row after its last */
    int owner;                       /* the first of a run of chunks with the same entries */
    const nk_dictionary *dictionary; /* the owner's, once somebody has needed it; under the lock */
} chunk_state;

typedef struct {
    const nk_column *column;
    pthread_mutex_t lock;
    nk_arena arena; /* under the lock */
    chunk_state chunks[];
} table_source;

typedef struct {
    table_source *source;
    const nk_array *array; /* the open chunk, or NULL */
    const nk_dictionary *dictionary;
    int64_t start;
    int64_t end;
} table_reader;

static const nk_column *column_of(const nk_scan_task *task, int column)
{
    return &((const table_fragment *)task->fragment)->table->columns[column];
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    const nk_column *stored = column_of(task, column);
    const size_t bytes = sizeof(table_source) + stored->chunk_count * sizeof(chunk_state);
    table_source *source;
    NK_ASSIGN_MEMORY(source, nk_alloc(ctx, (int64_t)bytes, 1));
    *source = (table_source){.column = stored, .lock = PTHREAD_MUTEX_INITIALIZER};
    int64_t end = 0;
    for (int i = 0; i < stored->chunk_count; i++) {
        end += stored->chunks[i]->length;
        const bool shares = i > 0 && stored->chunks[i]->entries == stored->chunks[i - 1]->entries;
        source->chunks[i] = (chunk_state){.end = end, .owner = shares ? source->chunks[i - 1].owner : i};
    }
    *out = source;
    return NK_OK;
}

static void source_free(void *opaque)
{
    table_source *source = opaque;
    pthread_mutex_destroy(&source->lock);
    nk_arena_destroy(&source->arena);
    nk_free(source);
}

static nk_status load_dictionary(nk_ctx *ctx, table_source *source, int owner)
{
    if (source->chunks[owner].dictionary)
        return NK_OK;
    nk_dictionary *dictionary;
    NK_ARENA_NEW(ctx, &source->arena, dictionary, 1);
    NK_TRY(nk_array_read_entries(ctx, &source->arena, source->column->chunks[owner], dictionary));
    source->chunks[owner].dictionary = dictionary;
    return NK_OK;
}

static nk_status open_chunk(nk_ctx *ctx, table_reader *reader, int64_t row)
{
    table_source *source = reader->source;
    int low = 0;
    for (int high = source->column->chunk_count - 1; low < high;) {
        const int middle = low + (high - low) / 2;
        if (source->chunks[middle].end <= row)
            low = middle + 1;
        else
            high = middle;
    }
    const nk_array *array = source->column->chunks[low];
    const nk_dictionary *dictionary = NULL;
    if (array->layout == NK_LAYOUT_DICTIONARY) {
        const int owner = source->chunks[low].owner;
        pthread_mutex_lock(&source->lock);
        const nk_status status = load_dictionary(ctx, source, owner);
        dictionary = source->chunks[owner].dictionary;
        pthread_mutex_unlock(&source->lock);
        NK_TRY(status);
    }
    const int64_t end = source->chunks[low].end;
    *reader = (table_reader){source, array, dictionary, end - array->length, end};
    return NK_OK;
}

static nk_status seek_chunk(nk_ctx *ctx, void *opaque, int64_t row, int64_t *start, int64_t *end)
{
    table_reader *reader = opaque;
    if (row < reader->start || row >= reader->end)
        NK_TRY(open_chunk(ctx, reader, row));
    *start = reader->start;
    *end = reader->end;
    return NK_OK;
}

/* Gaps keep the processor from fetching ahead by itself. GCC drops a call of a function that only asks. */
NK_INLINE void ask_for_picks(const nk_array *array, const nk_rows *rows)
{
    const int64_t width = array->layout == NK_LAYOUT_VALUES      ? array->stride
                          : array->layout == NK_LAYOUT_OFFSETS32 ? 4
                                                                 : 8;
    const uint8_t *values = array->values->data + (array->offset + rows->first) * width;
    for (int64_t i = 0; i < rows->count; i++)
        __builtin_prefetch(values + rows->picks[i] * width, 0, 2);
}

static nk_status read_chunk(nk_ctx *ctx, void *opaque, const nk_rows *rows, nk_vector *out)
{
    const table_reader *reader = opaque;
    const nk_array *array = reader->array;
    if (array->layout == NK_LAYOUT_SPAN)
        return nk_span_pack(ctx, array->type, (const nk_span *)array->values->data, NULL,
                            array->offset + rows->first, rows->picks, rows->count, out);
    const bool are_sparse = rows->picks && rows->count * SPARSE_PICKS < nk_rows_span(rows);
    if (rows->picks && nk_array_can_pick(array, are_sparse)) {
        if (are_sparse)
            ask_for_picks(array, rows);
        return nk_array_pick(ctx, array, rows->first, rows->picks, rows->count, out);
    }
    NK_TRY(nk_array_read(ctx, reader->array, reader->dictionary, rows->first, nk_rows_span(rows), out));
    if (out->shape == NK_CONSTANT)
        NK_TRY(nk_vector_flatten(ctx, out, out));
    return nk_rows_take(ctx, rows, out, out);
}

static void reader_attach(void *reader, void *source)
{
    *(table_reader *)reader = (table_reader){.source = source};
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    static const nk_pieces chunks = {.seek = seek_chunk, .read = read_chunk};
    return nk_pieces_read(ctx, &chunks, reader, rows, out);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const table_fragment *)fragment)->table->rows;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    const nk_column *stored = column_of(task, column);
    nk_column_stats stats = {.null_count = 0};
    for (int i = 0; i < stored->chunk_count && stored->field.nullable; i++) {
        const nk_array *array = stored->chunks[i];
        const bool has_nulls = array->null_layout != NK_NULLS_NONE;
        if ((has_nulls && array->null_count < 0) ||
            (array->entries && array->entries->null_layout != NK_NULLS_NONE))
            return (nk_column_stats){.null_count = -1};
        stats.null_count += has_nulls ? array->null_count : 0;
    }
    return stats;
}

/* A value that repeats the one before it is left out, as if each cluster of equal values were one row. */
typedef struct {
    uint64_t hashes[SAMPLE_SLOTS];
    uint16_t counts[SAMPLE_SLOTS];
    int64_t values;
    int64_t distinct;
    int64_t singles; /* values seen exactly once */
    int64_t pairs;   /* of neighbouring rows */
    int64_t changes; /* pairs that differ */
} sample;

static void tally(sample *seen, const nk_vector *values, const uint64_t *hashes, int64_t run_rows)
{
    for (int64_t row = 0, place = 0; row < values->length;
         row++, place = place + 1 < run_rows ? place + 1 : 0) {
        const uint64_t hash = hashes[row];
        const bool repeats = place > 0 && hash == hashes[row - 1];
        seen->pairs += place > 0;
        seen->changes += place > 0 && !repeats;
        if (repeats || (values->valid && !values->valid[row]))
            continue;
        uint64_t slot = hash % SAMPLE_SLOTS;
        while (seen->counts[slot] && seen->hashes[slot] != hash)
            slot = (slot + 1) % SAMPLE_SLOTS;
        seen->hashes[slot] = hash;
        const int count = ++seen->counts[slot];
        seen->values++;
        seen->distinct += count == 1;
        seen->singles += (count == 1) - (count == 2);
    }
}

static nk_status sample_runs(nk_ctx *ctx, table_reader *reader, nk_rows rows, int64_t run_rows, sample *seen)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_vector values;
    uint64_t *hashes;
    NK_SCRATCH(ctx, hashes, rows.count);
    NK_TRY(read_rows(ctx, reader, &rows, &values));
    NK_TRY(nk_vector_flatten(ctx, &values, &values));
    NK_TRY(nk_keys_hash(ctx, 1, &values, rows.count, hashes));
    tally(seen, &values, hashes, run_rows);
    return NK_OK;
}

/* Where the column allows it, all the runs are picked at once, so that their cache misses overlap. */
static nk_status take_sample(nk_ctx *ctx, table_source *source, int64_t rows, sample *seen)
{
    table_reader reader = {.source = source};
    uint32_t picks[SAMPLE_RUNS * SAMPLE_RUN_ROWS];
    if (rows <= (int64_t)NK_COUNT(picks))
        return rows ? sample_runs(ctx, &reader, (nk_rows){.count = rows}, rows, seen) : NK_OK;
    bool at_once = rows <= UINT32_MAX;
    for (int i = 0; i < source->column->chunk_count; i++)
        at_once &= nk_array_can_pick(source->column->chunks[i], true);
    const int64_t stride = rows / SAMPLE_RUNS;
    for (int64_t i = 0; i < SAMPLE_RUNS; i++) {
        /* A fixed stride could fall in step with a pattern in the data. */
        const int64_t first =
            i * stride + (int64_t)(nk_hash_word((uint64_t)i) % (uint64_t)(stride - SAMPLE_RUN_ROWS + 1));
        for (int64_t row = 0; row < SAMPLE_RUN_ROWS; row++)
            picks[i * SAMPLE_RUN_ROWS + row] = (uint32_t)(first + row);
        if (!at_once)
            NK_TRY(sample_runs(ctx, &reader, (nk_rows){.first = first, .count = SAMPLE_RUN_ROWS},
                               SAMPLE_RUN_ROWS, seen));
    }
    const nk_rows all = {.picks = picks, .count = NK_COUNT(picks)};
    return at_once ? sample_runs(ctx, &reader, all, SAMPLE_RUN_ROWS, seen) : NK_OK;
}

static double mean_length(const nk_array *array)
{
    if (array->length == 0 || (array->layout != NK_LAYOUT_OFFSETS32 && array->layout != NK_LAYOUT_OFFSETS64))
        return 0;
    const int32_t *narrow = (const int32_t *)array->values->data;
    const int64_t *wide = (const int64_t *)array->values->data;
    const int64_t first = array->offset, end = first + array->length;
    const int64_t bytes =
        array->layout == NK_LAYOUT_OFFSETS32 ? narrow[end] - narrow[first] : wide[end] - wide[first];
    return (double)bytes / (double)array->length;
}

static double task_text_bytes(const nk_scan_task *task, int column)
{
    const nk_column *stored = column_of(task, column);
    double bytes = 0;
    for (int i = 0; i < stored->chunk_count; i++) {
        const nk_array *array = stored->chunks[i];
        bytes += (double)array->length * mean_length(array->entries ? array->entries : array);
    }
    return bytes;
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    NK_SCRATCH_SCOPE(ctx);
    sample *seen;
    void *source;
    NK_SCRATCH_ZEROED(ctx, seen, 1);
    NK_TRY(source_new(ctx, task, column, column_of(task, column)->field.type, &source));
    const nk_status status = take_sample(ctx, source, task->rows, seen);
    source_free(source);
    NK_TRY(status);
    *out = seen->distinct;
    if (seen->singles == 0 || seen->pairs + 1 == task->rows)
        return NK_OK;
    /* Haas and Stokes' estimator, over clusters in place of rows. */
    const double values = (double)seen->values;
    const double singles = (double)seen->singles;
    const double clusters = (double)task->rows * (double)(seen->changes + 1) / (double)(seen->pairs + 1);
    const double share = NK_MIN(1.0, values / clusters);
    *out = (int64_t)(values * (double)seen->distinct / (values - singles + singles * share));
    return NK_OK;
}

static void close_fragment(nk_fragment *fragment)
{
    nk_table_unref(((table_fragment *)fragment)->table);
    nk_free(fragment);
}

static const nk_format table_format = {
    .close = close_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .source_new = source_new,
    .source_free = source_free,
    .reader_size = sizeof(table_reader),
    .reader_attach = reader_attach,
    .read = read_rows,
};

nk_status nk_table_fragment_new(nk_ctx *ctx, nk_table *table, nk_fragment **out)
{
    const size_t bytes = sizeof(table_fragment) + table->column_count * sizeof(nk_field);
    table_fragment *fragment;
    NK_ASSIGN_MEMORY(fragment, nk_alloc(ctx, (int64_t)bytes, 1));
    for (int i = 0; i < table->column_count; i++)
        fragment->fields[i] = table->columns[i].field;
    fragment->table = nk_table_ref(table);
    fragment->base = (nk_fragment){.format = &table_format,
                                   .name = "memory",
                                   .column_count = table->column_count,
                                   .fields = fragment->fields,
                                   .task_count = 1};
    *out = &fragment->base;
    return NK_OK;
}
