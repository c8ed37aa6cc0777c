/* Arrow files as fragments, whose scan tasks are their record batches. */
#include "scan/ipc_format.h"

#include "format/ipc/reader.h"

/* Lives in its file's arena. */
typedef struct {
    nk_fragment base;
    nk_ipc_file *file;
} ipc_fragment;

static nk_ipc_file *file_of(const nk_fragment *fragment)
{
    return ((const ipc_fragment *)fragment)->file;
}

/* -1 if the header does not say. */
static int64_t null_count(const nk_ipc_file *file, int64_t batch, int column)
{
    const nk_ipc_field *field = &file->root.children[column];
    const nk_ipc_node node = file->batches[batch].nodes[file->places[column].nodes];
    if (field->node->form == NK_FORM_NULL)
        return node.length;
    if (field->node->form == NK_FORM_RUN_END || field->node->child_of_id)
        return 0;
    return node.null_count < 0 || (field->dictionary && field->dictionary->has_nulls) ? -1 : node.null_count;
}

static nk_status open_as(nk_ctx *ctx, const nk_format *format, const nk_filesystem *filesystem,
                         const char *path, nk_fragment **out)
{
    NK_AUTO(nk_ipc_file) *file = NULL;
    NK_TRY(nk_ipc_open(ctx, filesystem, path, &file));
    ipc_fragment *fragment;
    nk_field *fields;
    NK_ARENA_NEW(ctx, &file->arena, fragment, 1);
    NK_ARENA_NEW(ctx, &file->arena, fields, file->column_count);
    for (int i = 0; i < file->column_count; i++) {
        const nk_ipc_field *field = &file->root.children[i];
        fields[i] = (nk_field){field->schema.name, nk_type_of(NK_INT32)};
        if (format == &nk_ipc_format || !field->dictionary)
            NK_TRY(nk_ipc_column_type(ctx, field, &fields[i].type));
        for (int64_t batch = 0; batch < file->batch_count && !fields[i].nullable; batch++)
            fields[i].nullable = null_count(file, batch, i) != 0;
    }
    fragment->base = (nk_fragment){.format = format,
                                   .name = file->file->path,
                                   .column_count = file->column_count,
                                   .fields = fields,
                                   .task_count = (int)file->batch_count};
    fragment->file = NK_MOVE(file);
    *out = &fragment->base;
    return NK_OK;
}

static nk_status open_values(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path,
                             nk_fragment **out)
{
    return open_as(ctx, &nk_ipc_format, filesystem, path, out);
}

static nk_status open_codes(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_fragment **out)
{
    return open_as(ctx, &nk_ipc_codes_format, filesystem, path, out);
}

static void close_fragment(nk_fragment *fragment)
{
    nk_ipc_file_free(file_of(fragment));
}

static bool metadata(const nk_fragment *fragment, const char *key, const char **value, int64_t *length)
{
    return nk_arrow_metadata_find(file_of(fragment)->root.schema.metadata, key, value, length);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return file_of(fragment)->batches[task].rows;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    return (nk_column_stats){.null_count = null_count(file_of(task->fragment), task->index, column)};
}

/* That of whole rows, as they are stored. */
static double task_text_bytes(const nk_scan_task *task, int column)
{
    return (double)file_of(task->fragment)->batches[task->index].body_size;
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    const nk_ipc_dictionary *dictionary = file_of(task->fragment)->root.children[column].dictionary;
    const nk_ipc_part *last =
        dictionary && dictionary->part_count ? &dictionary->parts[dictionary->part_count - 1] : NULL;
    *out = last ? last->start + last->message.rows : -1;
    return NK_OK;
}

static nk_status task_unchanged(nk_ctx *ctx, const nk_scan_task *task)
{
    const nk_ipc_file *file = file_of(task->fragment);
    return file->bytes ? nk_file_verify(ctx, file->file) : NK_OK;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    nk_ipc_source *source;
    NK_TRY(nk_ipc_source_new(ctx, file_of(task->fragment), task->index, column, type,
                             task->fragment->format == &nk_ipc_codes_format, &source));
    *out = source;
    return NK_OK;
}

static void source_free(void *source)
{
    nk_ipc_source_free(source);
}

static void reader_attach(void *reader, void *source)
{
    *(nk_ipc_source **)reader = source;
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    return nk_ipc_source_read(ctx, *(nk_ipc_source **)reader, rows, out);
}

static nk_status digest_fragment(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest)
{
    NK_DIGEST_NUMBERS(digest, fragment->format == &nk_ipc_codes_format);
    return nk_file_digest(ctx, file_of(fragment)->file, digest);
}

#define FORMAT(opener)                                                                              \
    {                                                                                               \
        .open = (opener), .close = close_fragment, .metadata = metadata, .digest = digest_fragment, \
        .task_rows = task_rows, .task_stats = task_stats, .task_distinct = task_distinct,           \
        .task_unchanged = task_unchanged, .source_new = source_new, .source_free = source_free,     \
        .reader_size = sizeof(nk_ipc_source *), .reader_attach = reader_attach, .read = read_rows,  \
        .task_text_bytes = task_text_bytes                                                          \
    }

const nk_format nk_ipc_format = FORMAT(open_values);
const nk_format nk_ipc_codes_format = FORMAT(open_codes);

nk_ipc_file *nk_dataset_ipc_file(const nk_dataset *dataset)
{
    const nk_fragment *first = nk_dataset_first_fragment(dataset);
    return first->format == &nk_ipc_format || first->format == &nk_ipc_codes_format ? file_of(first) : NULL;
}
