/* Parquet files as fragments, whose scan tasks are their row groups. */
#include "format/parquet/bloom.h"
#include "format/parquet/categories.h"
#include "format/parquet/column.h"
#include "format/parquet/statistics.h"
#include "scan/format.h"

/* Lives in its file's arena. */
typedef struct {
    nk_fragment base;
    nk_parquet_file *file;
} parquet_fragment;

static nk_parquet_file *file_of(const nk_fragment *fragment)
{
    return ((const parquet_fragment *)fragment)->file;
}

static nk_status open_fragment(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path,
                               nk_fragment **out)
{
    NK_AUTO(nk_parquet_file) *file = NULL;
    NK_TRY(nk_parquet_open(ctx, filesystem, path, &file));
    parquet_fragment *fragment;
    nk_field *fields;
    const char **unsupported;
    NK_ARENA_NEW(ctx, &file->arena, fragment, 1);
    NK_ARENA_NEW(ctx, &file->arena, fields, file->column_count);
    NK_ARENA_NEW(ctx, &file->arena, unsupported, file->column_count);
    for (int i = 0; i < file->column_count; i++) {
        fields[i] = file->columns[i].field;
        unsupported[i] = file->columns[i].unsupported;
    }
    fragment->base = (nk_fragment){.format = &nk_parquet_format,
                                   .name = file->file->path,
                                   .column_count = file->column_count,
                                   .fields = fields,
                                   .unsupported = unsupported,
                                   .task_count = file->row_group_count,
                                   .is_remote = nk_file_is_remote(file->file)};
    fragment->file = NK_MOVE(file);
    *out = &fragment->base;
    return NK_OK;
}

static void close_fragment(nk_fragment *fragment)
{
    nk_parquet_file_free(file_of(fragment));
}

static bool metadata(const nk_fragment *fragment, const char *key, const char **value, int64_t *length)
{
    const nk_parquet_file *file = file_of(fragment);
    const size_t key_length = strlen(key);
    for (int64_t i = 0; i < file->key_value_count; i++) {
        const nk_parquet_key_value *pair = &file->key_values[i];
        if (pair->key.data && pair->key.length == (int64_t)key_length &&
            memcmp(pair->key.data, key, key_length) == 0) {
            *value = pair->value.data ? (const char *)pair->value.data : "";
            *length = pair->value.length;
            return true;
        }
    }
    return false;
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return file_of(fragment)->row_groups[task].rows;
}

/* The leaf whose statistics are those of the column, or -1. */
static int flat_leaf(const nk_scan_task *task, int column)
{
    const nk_parquet_column *found = &file_of(task->fragment)->columns[column];
    return !found->unsupported && nk_parquet_is_flat(found) ? found->node.leaf : -1;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    const nk_parquet_file *file = file_of(task->fragment);
    const int leaf = flat_leaf(task, column);
    if (leaf < 0)
        return (nk_column_stats){.null_count = nk_parquet_is_full(file, task->index, column) ? 0 : -1};
    const nk_parquet_chunk *chunk = nk_parquet_chunk_of(file, task->index, leaf);
    nk_column_stats stats = {.null_count = chunk->null_count};
    nk_parquet_bounds(file, leaf, chunk->min, chunk->max, chunk->legacy_bounds, &stats.min, &stats.max);
    return stats;
}

static double task_text_bytes(const nk_scan_task *task, int column)
{
    const nk_parquet_file *file = file_of(task->fragment);
    const nk_parquet_node *node = &file->columns[column].node;
    double bytes = 0;
    for (int leaf = node->leaf; leaf < node->leaf + node->leaf_count; leaf++)
        bytes += (double)nk_parquet_chunk_of(file, task->index, leaf)->uncompressed_bytes;
    return bytes;
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    const int leaf = flat_leaf(task, column);
    *out = -1;
    return leaf < 0 ? NK_OK : nk_parquet_distinct(ctx, file_of(task->fragment), task->index, leaf, out);
}

/* A remote file's page indexes and Bloom filters would each take a round trip, while the chunks that they
 * might spare are on their way already. */
static nk_status task_zones(nk_ctx *ctx, const nk_scan_task *task, int column, nk_scan_zone **out,
                            int64_t *count)
{
    const nk_parquet_file *file = file_of(task->fragment);
    const int leaf = flat_leaf(task, column);
    nk_parquet_page_summary *pages;
    *count = 0;
    if (leaf >= 0 && !task->fragment->is_remote)
        NK_TRY(nk_parquet_read_summaries(ctx, file, task->index, leaf, &pages, count));
    NK_SCRATCH(ctx, *out, *count);
    for (int64_t i = 0; i < *count; i++) {
        nk_scan_zone *zone = &(*out)[i];
        *zone = (nk_scan_zone){pages[i].first_row, {.null_count = pages[i].null_count, .distinct = -1}};
        nk_parquet_bounds(file, leaf, pages[i].min, pages[i].max, false, &zone->stats.min, &zone->stats.max);
    }
    return NK_OK;
}

static nk_status task_may_contain(nk_ctx *ctx, const nk_scan_task *task, int column, int count,
                                  const nk_scalar *values, bool *out)
{
    const int leaf = flat_leaf(task, column);
    *out = true;
    return leaf < 0 || task->fragment->is_remote
               ? NK_OK
               : nk_parquet_may_contain(ctx, file_of(task->fragment), task->index, leaf, count, values, out);
}

static nk_status task_categories(nk_ctx *ctx, const nk_scan_task *task, int column, nk_arena *arena,
                                 nk_string_set *set, bool *same)
{
    const nk_parquet_file *file = file_of(task->fragment);
    return nk_parquet_categories(ctx, file, task->index, file->columns[column].node.leaf, arena, set, same);
}

static const nk_file *task_range(const nk_scan_task *task, int column, int part, nk_range *out)
{
    const nk_parquet_file *file = file_of(task->fragment);
    const nk_parquet_node *node = &file->columns[column].node;
    if (part >= node->leaf_count || file->columns[column].unsupported)
        return NULL;
    const nk_parquet_chunk *chunk = nk_parquet_chunk_of(file, task->index, node->leaf + part);
    *out = (nk_range){chunk->start, chunk->end};
    return file->file;
}

static void task_verify(const nk_scan_task *task)
{
    const nk_parquet_row_group *group = &file_of(task->fragment)->row_groups[task->index];
    for (int64_t i = 0; i < group->chunk_count; i++)
        group->chunks[i].verify = true;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    nk_parquet_column_source *source;
    NK_TRY(nk_parquet_column_source_new(ctx, file_of(task->fragment), task->index, column, type, &source));
    *out = source;
    return NK_OK;
}

static void source_free(void *source)
{
    nk_parquet_column_source_free(source);
}

static nk_status source_prepare(nk_ctx *ctx, void *source)
{
    return nk_parquet_source_prepare(ctx, ((nk_parquet_column_source *)source)->leaves);
}

static void reader_attach(void *reader, void *source)
{
    nk_parquet_column_attach(reader, source);
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    return nk_parquet_column_read(ctx, reader, rows, out);
}

static void reader_destroy(void *reader)
{
    nk_parquet_column_destroy(reader);
}

static nk_status digest_fragment(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest)
{
    return nk_file_digest(ctx, file_of(fragment)->file, digest);
}

const nk_format nk_parquet_format = {
    .open = open_fragment,
    .close = close_fragment,
    .metadata = metadata,
    .digest = digest_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .task_zones = task_zones,
    .task_may_contain = task_may_contain,
    .task_categories = task_categories,
    .task_range = task_range,
    .task_verify = task_verify,
    .source_new = source_new,
    .source_free = source_free,
    .source_prepare = source_prepare,
    .reader_size = sizeof(nk_parquet_column_reader),
    .reader_attach = reader_attach,
    .read = read_rows,
    .reader_destroy = reader_destroy,
};

nk_status nk_dataset_of_parquet(nk_ctx *ctx, int count, const char *const *paths, nk_dataset **out)
{
    return nk_dataset_open(ctx, nk_local_filesystem_for(count), &nk_parquet_format, count, paths, out);
}
