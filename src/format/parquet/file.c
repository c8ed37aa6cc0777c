/* Opening a file: finding its footer, and checking what the footer claims against the file. */
#include "format/parquet/file.h"

#include <inttypes.h>

#include "format/parquet/footer.h"
#include "fs/remote.h"

enum {
    MAGIC_BYTES = 4,
    TRAILER_BYTES = 4 + MAGIC_BYTES, /* the footer's length, and the magic again */
    TAIL_BYTES = 16 << 10,           /* read at once, in the hope that it holds the footer */
    /* A second read of a remote file takes a round trip, so its tail is longer, and grows with the file. */
    LEAST_REMOTE_TAIL_BYTES = 64 << 10,
    MOST_REMOTE_TAIL_BYTES = 256 << 10,
    REMOTE_TAIL_SHARE = 1024,
    MAX_FOOTER_BYTES = 1 << 30,
    /* Early parquet-mr left the header of the dictionary page out of a chunk's size. */
    UNCOUNTED_HEADER_BYTES = 100,
};

#define MAX_GROUP_ROWS ((int64_t)1 << 40)

static nk_status read_tail(nk_ctx *ctx, nk_parquet_file *file, int64_t length, uint8_t **out)
{
    NK_ARENA_NEW(ctx, &file->arena, *out, length);
    return nk_file_read(ctx, file->file, file->file->size - length, length, *out);
}

static int64_t tail_bytes(const nk_file *file)
{
    if (!nk_file_is_remote(file))
        return TAIL_BYTES;
    return NK_MIN(NK_MAX(file->size / REMOTE_TAIL_SHARE, LEAST_REMOTE_TAIL_BYTES), MOST_REMOTE_TAIL_BYTES);
}

static nk_status read_footer(nk_ctx *ctx, nk_parquet_file *file, nk_bytes *out)
{
    const char *path = file->file->path;
    const int64_t size = file->file->size;
    if (size < MAGIC_BYTES + TRAILER_BYTES)
        return NK_FAIL(ctx, NK_CORRUPT, "'%s' is not a Parquet file: it has only %" PRId64 " bytes", path,
                       size);
    int64_t held = NK_MIN(size, tail_bytes(file->file));
    uint8_t *tail;
    NK_TRY(read_tail(ctx, file, held, &tail));
    if (memcmp(tail + held - MAGIC_BYTES, "PARE", MAGIC_BYTES) == 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' is encrypted", path);
    if (memcmp(tail + held - MAGIC_BYTES, "PAR1", MAGIC_BYTES) != 0)
        return NK_FAIL(ctx, NK_CORRUPT,
                       "'%s' is truncated or is not a Parquet file: it does not end with the magic bytes",
                       path);
    const int64_t length = nk_load32(tail + held - TRAILER_BYTES);
    if (length > size - MAGIC_BYTES - TRAILER_BYTES)
        return NK_FAIL(ctx, NK_CORRUPT, "'%s' is damaged: its Parquet footer is longer than the file", path);
    if (length > MAX_FOOTER_BYTES)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' has a footer of more than 1 GiB", path);
    if (length + TRAILER_BYTES > held) {
        held = length + TRAILER_BYTES;
        nk_arena_destroy(&file->arena);
        NK_TRY(read_tail(ctx, file, held, &tail));
    }
    *out = nk_bytes_of(tail + held - TRAILER_BYTES - length, length);
    return NK_OK;
}

static nk_status check_row_groups(nk_ctx *ctx, const nk_parquet_file *file)
{
    for (int i = 0; i < file->row_group_count; i++) {
        const nk_parquet_row_group *group = &file->row_groups[i];
        if (group->rows < 0 || group->rows > MAX_GROUP_ROWS ||
            (group->rows > 0 && group->chunk_count != file->leaf_count))
            return NK_FAIL(ctx, NK_CORRUPT,
                           "'%s' is damaged: row group %d claims %" PRId64 " rows in %" PRId64
                           " of the schema's %d columns",
                           file->file->path, i, group->rows, group->chunk_count, file->leaf_count);
    }
    return NK_OK;
}

static nk_status check_chunk(nk_ctx *ctx, const nk_parquet_leaf *leaf, int64_t rows, int64_t data_end,
                             nk_parquet_chunk *chunk)
{
    if (chunk->start < MAGIC_BYTES || chunk->end <= chunk->start || chunk->end > data_end)
        return NK_FAIL(ctx, NK_CORRUPT, "the footer puts its pages outside the file's data");
    if (chunk->physical != leaf->physical)
        return NK_FAIL(ctx, NK_CORRUPT, "its type is not the one in the schema");
    if (chunk->values < rows)
        return NK_FAIL(ctx, NK_CORRUPT, "it has %" PRId64 " values for %" PRId64 " rows", chunk->values,
                       rows);
    if (leaf->definition == 0)
        chunk->null_count = 0;
    else if (chunk->null_count < 0 || chunk->null_count > rows)
        chunk->null_count = -1;
    return NK_OK;
}

static nk_status check_leaf(nk_ctx *ctx, nk_parquet_file *file, int index, int64_t data_end, bool *has_nulls)
{
    const nk_parquet_leaf *leaf = &file->leaves[index];
    nk_parquet_column *column = &file->columns[leaf->column];
    const int64_t slack = nk_parquet_written_by(file, "parquet-mr") ? UNCOUNTED_HEADER_BYTES : 0;
    /* Before it became parquet-cpp-arrow, this writer marked its compressed pages as uncompressed. */
    const bool always_compressed = nk_parquet_written_by(file, "parquet-cpp version 1.");
    for (int i = 0; i < file->row_group_count; i++) {
        const nk_parquet_row_group *group = &file->row_groups[i];
        if (group->rows == 0)
            continue;
        nk_parquet_chunk *chunk = &group->chunks[index];
        column->unsupported = chunk->unsupported;
        if (column->unsupported)
            break;
        if (check_chunk(ctx, leaf, group->rows, data_end, chunk) != NK_OK)
            return nk_parquet_blame(ctx, file, i, leaf->column);
        chunk->end = NK_MIN(chunk->end + slack, data_end);
        chunk->always_compressed = always_compressed;
        *has_nulls = *has_nulls || chunk->null_count != 0;
    }
    return NK_OK;
}

static nk_status check_column(nk_ctx *ctx, nk_parquet_file *file, int index, int64_t data_end)
{
    nk_parquet_column *column = &file->columns[index];
    const nk_parquet_node *node = &column->node;
    bool has_nulls = false;
    for (int i = 0; i < node->leaf_count && !column->unsupported; i++)
        NK_TRY(check_leaf(ctx, file, node->leaf + i, data_end, &has_nulls));
    column->field.nullable = has_nulls || column->unsupported || !nk_parquet_is_flat(column);
    return NK_OK;
}

nk_status nk_parquet_open(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path,
                          nk_parquet_file **out)
{
    NK_AUTO(nk_parquet_file) *file = NULL;
    NK_NEW_ZEROED(ctx, file, 1);
    NK_TRY(filesystem->open(ctx, filesystem, path, &file->file));
    nk_bytes footer;
    NK_TRY(read_footer(ctx, file, &footer));
    NK_TRY(nk_parquet_parse_footer(ctx, footer, file));
    NK_TRY(check_row_groups(ctx, file));
    const int64_t data_end = file->file->size - TRAILER_BYTES - nk_bytes_left(&footer);
    for (int i = 0; i < file->column_count; i++)
        NK_TRY(check_column(ctx, file, i, data_end));
    *out = NK_MOVE(file);
    return NK_OK;
}

void nk_parquet_file_free(nk_parquet_file *file)
{
    if (!file)
        return;
    nk_file_close(file->file);
    nk_arena_destroy(&file->arena);
    nk_free(file);
}

bool nk_parquet_written_by(const nk_parquet_file *file, const char *prefix)
{
    const size_t length = strlen(prefix);
    return file->writer.length >= (int64_t)length && memcmp(file->writer.data, prefix, length) == 0;
}

nk_status nk_parquet_blame(nk_ctx *ctx, const nk_parquet_file *file, int row_group, int column)
{
    nk_error_prefix(ctx, "'%s'%s row group %d, column '%s'", file->file->path,
                    ctx->error.status == NK_CORRUPT ? " is damaged in" : ",", row_group,
                    file->columns[column].field.name);
    return ctx->error.status;
}
