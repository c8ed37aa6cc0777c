/* A file for each combination of keys. Each has a row group in the making, and the largest of those end early
 * when together they hold too much. */
#include <inttypes.h>

#include "base/threads.h"
#include "cluster/collectives.h"
#include "format/parquet/write/dictionary.h"
#include "format/parquet/write/group.h"
#include "format/parquet/write/writer.h"

enum {
    CHUNK_BYTES =
        32 << 20,    /* larger than for one file, as a chunk ends a page in each file that it touches */
    GROUPS_HELD = 2, /* how many times `group_bytes` all row groups may hold together */
    TASKS_PER_THREAD = 4,
};

typedef struct {
    nk_output *output;
    nk_written_group *group;
    nk_written_footer footer;
    int64_t memory;
    int64_t window; /* the last that it was seen in, counted from 1 */
    int64_t first;  /* its rows of the chunk at hand, among the picks */
    int64_t count;
} partition;

typedef struct {
    nk_written_dictionary values;
    nk_written_dictionary prefixes; /* the combinations of this key and those before it */
} key_column;

typedef struct {
    nk_writer base;
    nk_parquet_properties properties;
    nk_parquet_partitioning partitioning;
    nk_written_schema *schema;
    key_column *keys;
    partition *partitions;
    int64_t count;
    int64_t capacity;
    int64_t rows;
    int64_t seen_in_window;
} partition_writer;

/* What the tasks of one step share. */
typedef struct {
    partition_writer *writer;
    uint32_t *chosen; /* a partition for each task */
    nk_written_rows rows;
    int64_t property_count;
    const nk_parquet_property *properties;
} step;

/* The values in a form that a dictionary takes: strings, or words. Nulls are all zeros. */
static nk_status key_values(nk_ctx *ctx, const nk_vector *vector, const void **out)
{
    const size_t width = (size_t)nk_type_width(vector->type);
    const bool is_bytes = nk_type_is_bytes(vector->type);
    const size_t stride = NK_MAX(width, sizeof(uint64_t));
    uint8_t *values;
    NK_SCRATCH_ZEROED(ctx, values, vector->length * (int64_t)stride);
    for (int64_t i = 0; i < vector->length; i++) {
        const char *value = (const char *)vector->values + i * width;
        if (vector->valid && !vector->valid[i])
            continue;
        if (width == sizeof(nk_string))
            ((nk_string *)values)[i] = is_bytes ? *(const nk_string *)value : nk_string_view(value, width);
        else if (width == sizeof(uint64_t))
            memcpy(values + i * stride, value, sizeof(uint64_t));
        else
            ((uint64_t *)values)[i] = width == 1   ? *(const uint8_t *)value
                                      : width == 2 ? *(const uint16_t *)value
                                                   : nk_load32(value);
    }
    *out = values;
    return NK_OK;
}

/* Numbers the combinations of keys in the order in which they first appear. */
static nk_status number_rows(nk_ctx *ctx, partition_writer *writer, const nk_batch *batch, uint32_t *numbers)
{
    NK_SCRATCH_SCOPE(ctx);
    uint32_t *codes;
    uint64_t *pairs;
    NK_SCRATCH(ctx, codes, batch->rows);
    NK_SCRATCH(ctx, pairs, batch->rows);
    memset(numbers, 0, (size_t)batch->rows * sizeof *numbers);
    for (int k = 0; k < writer->partitioning.key_count; k++) {
        const nk_vector *vector = &batch->columns[writer->schema->field_count + k];
        key_column *key = &writer->keys[k];
        const void *values;
        bool fits;
        NK_TRY(key_values(ctx, vector, &values));
        NK_TRY(nk_written_dictionary_encode(ctx, &key->values, values, batch->rows, INT64_MAX, codes, &fits));
        for (int64_t i = 0; i < batch->rows; i++)
            pairs[i] = (uint64_t)numbers[i] << 32 | (vector->valid && !vector->valid[i] ? 0 : codes[i] + 1);
        NK_TRY(
            nk_written_dictionary_encode(ctx, &key->prefixes, pairs, batch->rows, INT64_MAX, numbers, &fits));
    }
    return NK_OK;
}

static nk_status add_partition(nk_ctx *ctx, partition_writer *writer, const nk_batch *batch, int64_t row)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_scalar *keys;
    NK_SCRATCH(ctx, keys, writer->partitioning.key_count);
    for (int k = 0; k < writer->partitioning.key_count; k++)
        keys[k] = nk_vector_get(&batch->columns[writer->schema->field_count + k], row);
    NK_RESERVE(ctx, writer->partitions, writer->capacity, writer->count + 1);
    partition *added = &writer->partitions[writer->count++];
    *added = (partition){0};
    NK_TRY(nk_written_group_new(ctx, writer->schema, &added->group));
    return writer->partitioning.open(ctx, writer->partitioning.host, writer->partitioning.key_count, keys,
                                     &added->output);
}

static nk_status count_rows(nk_ctx *ctx, partition_writer *writer, const nk_batch *batch,
                            const uint32_t *numbers)
{
    for (int64_t i = 0; i < batch->rows; i++, writer->rows++) {
        if (numbers[i] == writer->count)
            NK_TRY(add_partition(ctx, writer, batch, i));
        partition *own = &writer->partitions[numbers[i]];
        const int64_t window = writer->rows / NK_PARQUET_PARTITION_WINDOW + 1;
        own->count++;
        if (own->window == window)
            continue;
        own->window = window;
        writer->seen_in_window = writer->rows % NK_PARQUET_PARTITION_WINDOW ? writer->seen_in_window + 1 : 1;
        if (writer->seen_in_window > writer->partitioning.most_in_window)
            return NK_FAIL(ctx, NK_UNSUPPORTED,
                           "%d consecutive rows fall into more than %" PRId64 " partitions",
                           NK_PARQUET_PARTITION_WINDOW, writer->partitioning.most_in_window);
    }
    return NK_OK;
}

/* Sorts the chunk's rows by partition, and chooses the `*count` partitions that have some. */
static nk_status deal_rows(nk_ctx *ctx, const nk_chunk *chunk, step *work, int64_t *count)
{
    partition_writer *writer = work->writer;
    uint32_t *numbers;
    uint32_t *picks;
    NK_SCRATCH(ctx, numbers, chunk->rows);
    NK_SCRATCH(ctx, picks, chunk->rows);
    for (int64_t i = 0; i < chunk->batch_count; i++) {
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(number_rows(ctx, writer, &chunk->batches[i], numbers + work->rows.starts[i]));
        NK_TRY(count_rows(ctx, writer, &chunk->batches[i], numbers + work->rows.starts[i]));
    }
    NK_SCRATCH(ctx, work->chosen, writer->count);
    int64_t end = *count = 0;
    for (int64_t i = 0; i < writer->count; i++) {
        end += writer->partitions[i].count;
        writer->partitions[i].first = end;
        if (writer->partitions[i].count > 0)
            work->chosen[(*count)++] = (uint32_t)i;
    }
    for (int64_t row = chunk->rows - 1; row >= 0; row--)
        picks[--writer->partitions[numbers[row]].first] = (uint32_t)row;
    work->rows.picks = picks;
    return NK_OK;
}

/* Many partitions are spread over the threads. A few take turns, and each spreads its columns. */
static nk_status run_step(nk_ctx *ctx, int64_t count, nk_task task, step *work)
{
    if (count >= (int64_t)TASKS_PER_THREAD * ctx->settings.threads)
        return nk_parallel_for(ctx, count, task, work);
    for (int64_t i = 0; i < count; i++)
        NK_TRY(task(ctx, work, i));
    return NK_OK;
}

static nk_status add_rows(nk_ctx *ctx, void *shared, int64_t index)
{
    const step *work = shared;
    partition *own = &work->writer->partitions[work->chosen[index]];
    nk_written_rows rows = work->rows;
    rows.first = own->first;
    rows.count = own->count;
    own->count = 0;
    NK_TRY(nk_written_group_add(ctx, own->group, rows, &own->footer, own->output));
    own->memory = nk_written_group_memory(own->group);
    return NK_OK;
}

static nk_status end_group(nk_ctx *ctx, void *shared, int64_t index)
{
    const step *work = shared;
    partition *own = &work->writer->partitions[work->chosen[index]];
    own->memory = 0;
    return nk_written_group_flush(ctx, own->group, &own->footer, own->output);
}

/* Past the budget, ends each row group that holds at least the average. */
static nk_status relieve(nk_ctx *ctx, step *work)
{
    const partition_writer *writer = work->writer;
    for (;;) {
        int64_t memory = 0;
        int64_t holders = 0;
        for (int64_t i = 0; i < writer->count; i++) {
            memory += writer->partitions[i].memory;
            holders += writer->partitions[i].memory > 0;
        }
        if (holders == 0 || memory / GROUPS_HELD <= writer->schema->options.group_bytes)
            return NK_OK;
        int64_t count = 0;
        for (int64_t i = 0; i < writer->count; i++) {
            if (writer->partitions[i].memory >= memory / holders)
                work->chosen[count++] = (uint32_t)i;
        }
        NK_TRY(run_step(ctx, count, end_group, work));
    }
}

static nk_status write_chunk(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    NK_SCRATCH_SCOPE(ctx);
    step work = {(partition_writer *)base};
    int64_t count;
    NK_TRY(nk_written_rows_of(ctx, chunk, &work.rows));
    NK_TRY(deal_rows(ctx, chunk, &work, &count));
    NK_TRY(run_step(ctx, count, add_rows, &work));
    return relieve(ctx, &work);
}

static nk_status end_file(nk_ctx *ctx, void *shared, int64_t index)
{
    const step *work = shared;
    partition *own = &work->writer->partitions[index];
    NK_TRY(nk_written_group_flush(ctx, own->group, &own->footer, own->output));
    return nk_written_footer_write(ctx, work->writer->schema, &own->footer, work->property_count,
                                   work->properties, own->output);
}

static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    NK_SCRATCH_SCOPE(ctx);
    partition_writer *writer = (partition_writer *)base;
    step work = {writer};
    if (writer->partitioning.in_shares) {
        int64_t *starts;
        NK_TRY(nk_all_starts(ctx, writer->rows, &starts));
        writer->rows = starts[nk_ranks(ctx)];
    }
    if (writer->properties.get)
        NK_TRY(writer->properties.get(ctx, writer->properties.host, writer->rows, &work.property_count,
                                      &work.properties));
    return run_step(ctx, writer->count, end_file, &work);
}

static void free_writer(nk_writer *base)
{
    partition_writer *writer = (partition_writer *)base;
    for (int64_t i = 0; i < writer->count; i++) {
        nk_output_close(writer->partitions[i].output);
        nk_written_group_free(writer->partitions[i].group);
        nk_written_footer_clear(&writer->partitions[i].footer);
    }
    for (int k = 0; writer->keys && k < writer->partitioning.key_count; k++) {
        nk_written_dictionary_clear(&writer->keys[k].values);
        nk_written_dictionary_clear(&writer->keys[k].prefixes);
    }
    nk_free(writer->keys);
    nk_free(writer->partitions);
    nk_written_schema_free(writer->schema);
    nk_free(writer);
}

nk_status nk_parquet_partition_writer_new(nk_ctx *ctx, const nk_parquet_write_options *options,
                                          nk_parquet_properties properties,
                                          nk_parquet_partitioning partitioning, nk_writer **out)
{
    partition_writer *writer;
    NK_NEW_ZEROED(ctx, writer, 1);
    writer->base = (nk_writer){.write = write_chunk, .finish = finish, .free = free_writer};
    NK_AUTO(nk_writer) *base = &writer->base;
    writer->properties = properties;
    writer->partitioning = partitioning;
    NK_TRY(nk_written_schema_new(ctx, options, &writer->schema));
    NK_NEW_ZEROED(ctx, writer->keys, partitioning.key_count);
    for (int k = 0; k < partitioning.key_count; k++) {
        const nk_type type = options->types[writer->schema->field_count + k];
        if (type.id == NK_CARRIED)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "a key of the partitions is of a nested or rare type");
        writer->keys[k].values.width = NK_MAX(nk_type_width(type), (int)sizeof(uint64_t));
        writer->keys[k].prefixes.width = sizeof(uint64_t);
    }
    base->chunk_rows = nk_written_rows_within(writer->schema, CHUNK_BYTES);
    base->chunk_bytes = INT64_MAX;
    *out = NK_MOVE(base);
    return NK_OK;
}
