/* A chunk is cut into batches, whose columns are encoded on all threads and then written in order. */
#include "format/ipc/writer.h"

#include "base/threads.h"
#include "column/span_import.h"
#include "format/ipc/messages.h"

enum {
    TASKS_PER_THREAD = 4,
    MOST_CHUNK_ROWS = 1 << 20, /* unless one batch has more */
};

typedef struct {
    nk_type type;
    const nk_carried *node; /* as it is written */
    const struct ArrowArray *entries;
} column;

typedef struct {
    nk_writer base;
    nk_ipc_options options;
    nk_ipc_messages messages;
    bool has_started;
    nk_compressor *compressors[NK_MAX_THREADS];
    int column_count;
    column columns[];
} ipc_writer;

/* Some batches of a chunk, as they are encoded. */
typedef struct {
    ipc_writer *writer;
    const nk_chunk *chunk;
    int64_t first;
    int64_t rows;
    int64_t batch_rows;
    int64_t count;
    nk_ipc_encoded *encoded; /* by batch, and then by column */
} slab;

static void slab_destroy(slab *work)
{
    for (int64_t i = 0; work->encoded && i < work->count; i++)
        nk_ipc_encoded_destroy(&work->encoded[i]);
    nk_free(work->encoded);
}

static nk_status encode(nk_ctx *ctx, ipc_writer *writer, const nk_carried *node, nk_ipc_encoded *encoded)
{
    const nk_codec codec = writer->options.codec;
    nk_compressor **compressor = &writer->compressors[ctx->worker];
    if (codec != NK_CODEC_NONE && !*compressor)
        NK_TRY(nk_compressor_new(ctx, codec, writer->options.level, compressor));
    return nk_ipc_encode(ctx, node, codec, *compressor, encoded);
}

static nk_status encode_column(nk_ctx *ctx, void *shared, int64_t index)
{
    const slab *work = shared;
    const int position = (int)(index % work->writer->column_count);
    const column *target = &work->writer->columns[position];
    const int64_t first = work->first + index / work->writer->column_count * work->batch_rows;
    const int64_t end = NK_MIN(first + work->batch_rows, work->first + work->rows);
    nk_vector *vectors;
    NK_SCRATCH(ctx, vectors, work->chunk->batch_count);
    int64_t count = 0;
    for (int64_t i = 0, row = 0; row < end; row += work->chunk->batches[i++].rows) {
        const nk_batch *batch = &work->chunk->batches[i];
        const int64_t skipped = NK_MAX(first - row, 0);
        if (skipped < batch->rows)
            vectors[count++] =
                nk_vector_slice(&batch->columns[position], skipped, NK_MIN(batch->rows, end - row) - skipped);
    }
    nk_ipc_encoded *encoded = &work->encoded[index];
    NK_TRY(nk_vectors_to_arrow(ctx, target->type, count, vectors, NULL, &encoded->array));
    if (target->type.id != NK_CARRIED && target->node->form == NK_FORM_BYTES && target->node->width == 4)
        NK_TRY(nk_ipc_narrow_offsets(ctx, &encoded->array));
    return encode(ctx, work->writer, target->node, encoded);
}

static nk_status put_dictionaries(nk_ctx *ctx, ipc_writer *writer, const nk_carried *node,
                                  const struct ArrowArray *array, int64_t *next_id);

static nk_status put_entries(nk_ctx *ctx, ipc_writer *writer, const nk_carried *node,
                             const struct ArrowArray *entries, int64_t *next_id)
{
    const int64_t id = (*next_id)++;
    NK_TRY(put_dictionaries(ctx, writer, node, entries, next_id));
    if (!entries)
        return NK_OK;
    if (!writer->options.is_stream && writer->messages.batches.count > 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "only an Arrow stream can change a dictionary between batches");
    __attribute__((cleanup(nk_ipc_encoded_destroy))) nk_ipc_encoded encoded = {.array = *entries};
    encoded.array.release = NULL;
    NK_TRY(encode(ctx, writer, node, &encoded));
    return nk_ipc_put_dictionary(ctx, &writer->messages, id, &encoded);
}

/* Writes the dictionaries within `array`, inner ones first, or only counts them if it is NULL. */
static nk_status put_dictionaries(nk_ctx *ctx, ipc_writer *writer, const nk_carried *node,
                                  const struct ArrowArray *array, int64_t *next_id)
{
    if (node->form == NK_FORM_DICTIONARY)
        return put_entries(ctx, writer, node->children, array ? array->dictionary : NULL, next_id);
    for (int i = 0; i < node->child_count; i++)
        NK_TRY(put_dictionaries(ctx, writer, &node->children[i], array ? array->children[i] : NULL, next_id));
    return NK_OK;
}

static void release_array(struct ArrowArray *array)
{
    if (array->release)
        array->release(array);
}

/* The way through a carried type leaves the entries without offsets. */
static nk_status put_given_entries(nk_ctx *ctx, ipc_writer *writer, const column *target, int64_t *next_id)
{
    nk_type type;
    NK_AUTO(nk_array) *imported = NULL;
    __attribute__((cleanup(release_array))) struct ArrowArray entries = {0};
    NK_TRY(nk_type_carry(ctx, target->node->children->schema, &type));
    NK_TRY(nk_span_import(ctx, NULL, type, target->entries, &imported));
    NK_TRY(nk_arrow_export(ctx, imported, NULL, &entries));
    return put_entries(ctx, writer, target->node->children, &entries, next_id);
}

static nk_status start(nk_ctx *ctx, ipc_writer *writer)
{
    if (writer->has_started)
        return NK_OK;
    writer->has_started = true;
    NK_TRY(nk_ipc_put_start(ctx, &writer->messages));
    int64_t next_id = 0;
    for (const column *each = writer->columns; each < writer->columns + writer->column_count; each++)
        NK_TRY(each->entries ? put_given_entries(ctx, writer, each, &next_id)
                             : put_dictionaries(ctx, writer, each->node, NULL, &next_id));
    return NK_OK;
}

static nk_status put_batch(nk_ctx *ctx, ipc_writer *writer, int64_t rows, const nk_ipc_encoded *encoded)
{
    int64_t next_id = 0;
    for (int i = 0; i < writer->column_count; i++) {
        const column *each = &writer->columns[i];
        NK_TRY(put_dictionaries(ctx, writer, each->node, each->entries ? NULL : &encoded[i].array, &next_id));
    }
    return nk_ipc_put_batch(ctx, &writer->messages, rows, encoded);
}

/* With no rows it writes one empty batch. */
static nk_status write_rows(nk_ctx *ctx, ipc_writer *writer, const nk_chunk *chunk, int64_t first,
                            int64_t rows, int64_t batch_rows)
{
    const int64_t batches = NK_MAX(1, (rows + batch_rows - 1) / batch_rows);
    __attribute__((cleanup(slab_destroy)))
    slab work = {writer, chunk, first, rows, batch_rows, batches * writer->column_count};
    NK_NEW_ZEROED(ctx, work.encoded, work.count);
    const nk_status status = nk_parallel_for(ctx, work.count, encode_column, &work);
    if (status == NK_OVERFLOW && rows > 1) {
        slab_destroy(&work);
        work.encoded = NULL;
        const int64_t half = batches > 1 ? batches / 2 * batch_rows : rows / 2;
        NK_TRY(write_rows(ctx, writer, chunk, first, half, batch_rows));
        return write_rows(ctx, writer, chunk, first + half, rows - half, batch_rows);
    }
    NK_TRY(status);
    for (int64_t i = 0; i < batches; i++)
        NK_TRY(put_batch(ctx, writer, NK_MIN(batch_rows, rows - i * batch_rows),
                         work.encoded + i * writer->column_count));
    return NK_OK;
}

static nk_status write_chunk(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    ipc_writer *writer = (ipc_writer *)base;
    NK_TRY(start(ctx, writer));
    return write_rows(ctx, writer, chunk, 0, chunk->rows, writer->options.batch_rows);
}

/* Readers find dictionaries through batches, so even no rows need one. */
static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    ipc_writer *writer = (ipc_writer *)base;
    if (!writer->has_started)
        NK_TRY(write_chunk(ctx, base, &(nk_chunk){0}));
    return nk_ipc_put_end(ctx, &writer->messages);
}

static void free_writer(nk_writer *base)
{
    ipc_writer *writer = (ipc_writer *)base;
    for (int i = 0; i < NK_MAX_THREADS; i++)
        nk_compressor_free(writer->compressors[i]);
    nk_ipc_messages_destroy(&writer->messages);
    nk_free(writer);
}

static nk_status describe(nk_ctx *ctx, const nk_ipc_options *options, int position, nk_type type, column *out)
{
    const struct ArrowSchema *schema = options->schema->children[position];
    nk_type written;
    NK_TRY(nk_type_carry(ctx, schema, &written));
    *out = (column){type, nk_type_carried(written),
                    options->dictionaries ? options->dictionaries[position] : NULL};
    const bool has_codes = type.id != NK_CARRIED && out->node->form == NK_FORM_DICTIONARY;
    if (nk_ipc_can_encode(type, out->node) && has_codes == (out->entries != NULL))
        return NK_OK;
    char name[NK_TYPE_NAME_SIZE];
    return NK_FAIL(ctx, NK_TYPE, "column '%s' is %s, and cannot be written in the Arrow format '%s'",
                   schema->name ? schema->name : "", nk_type_name(type, name), schema->format);
}

nk_status nk_ipc_writer_new(nk_ctx *ctx, int column_count, const nk_field *fields,
                            const nk_ipc_options *options, nk_output *output, nk_writer **out)
{
    if (!output || options->schema->n_children != column_count || options->batch_rows < 1)
        return NK_FAIL(ctx, NK_INVALID,
                       "an Arrow writer needs an output, a field for each column and a batch size");
    ipc_writer *writer;
    NK_ASSIGN_MEMORY(writer,
                     nk_alloc_zeroed(ctx, (int64_t)(sizeof *writer + column_count * sizeof(column)), 1));
    NK_AUTO(nk_writer) *owned = &writer->base;
    writer->options = *options;
    const int64_t batch_rows = writer->options.batch_rows = NK_MIN(options->batch_rows, INT32_MAX);
    const int64_t batches = NK_MIN(TASKS_PER_THREAD * ctx->settings.threads / NK_MAX(column_count, 1),
                                   MOST_CHUNK_ROWS / batch_rows);
    writer->base = (nk_writer){batch_rows * NK_MAX(batches, 1), write_chunk, finish, free_writer,
                               .chunk_bytes = INT64_MAX};
    writer->messages = (nk_ipc_messages){output, options->schema, options->codec, options->is_stream};
    writer->column_count = column_count;
    for (int i = 0; i < column_count; i++)
        NK_TRY(describe(ctx, options, i, fields[i].type, &writer->columns[i]));
    *out = NK_MOVE(owned);
    return NK_OK;
}
