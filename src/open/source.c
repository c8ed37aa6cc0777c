/* Text must be read twice, to settle its types and then for its rows, so what a pipe gives is spooled. */
#include "open/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fs/descriptor.h"
#include "fs/prefix.h"
#include "open/stored_schema.h"
#include "scan/ipc_format.h"

enum {
    SIGNATURE_BYTES = 8,
    /* The start of a text is tried at sizes that grow from the first by the second. */
    FIRST_START_BYTES = 512 << 10,
    GROWTH = 8,
};

void nk_source_destroy(nk_source *source)
{
    nk_dataset_unref(source->dataset);
    nk_file_close(source->file);
    nk_text_table_destroy(&source->text);
    if (source->owns_pipe)
        (void)close(source->pipe);
}

static nk_status open_binary(nk_ctx *ctx, nk_file *file, nk_open_format format, nk_dataset **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO_HANDOVER handover = nk_handover_of(file);
    const char *path;
    NK_ASSIGN_MEMORY(path, nk_arena_copy(ctx, &ctx->scratch, file->path, (int64_t)strlen(file->path) + 1));
    if (format == NK_OPEN_ARROW)
        return nk_dataset_open(ctx, &handover.base, &nk_ipc_format, 1, &path, out);
    NK_TRY(nk_dataset_open(ctx, &handover.base, &nk_parquet_format, 1, &path, out));
    return nk_stored_schema_restore(ctx, false, out);
}

static bool is_binary(nk_open_format format)
{
    return format == NK_OPEN_PARQUET || format == NK_OPEN_ARROW;
}

nk_status nk_source_of_file(nk_ctx *ctx, nk_file *file, nk_open_format format, nk_source *out)
{
    out->file = file;
    if (format == NK_OPEN_ANY)
        NK_TRY(nk_find_binary_format(ctx, file, &format));
    out->is_parquet = format == NK_OPEN_PARQUET;
    if (is_binary(format))
        return open_binary(ctx, NK_MOVE(out->file), format, &out->dataset);
    return nk_file_share(ctx, file->path, &out->file);
}

/* Makes the source's file hold `size` bytes of its pipe, or all of them. */
static nk_status read_pipe(nk_ctx *ctx, nk_source *source, int64_t size)
{
    if (!source->spool)
        return NK_OK;
    bool is_whole;
    nk_file *longer;
    NK_TRY(nk_descriptor_spool(ctx, source->pipe, source->spool, size, &is_whole));
    NK_TRY(nk_prefix_new(ctx, source->file, source->spool->size, &longer));
    nk_file_close(source->file);
    source->file = longer;
    source->spool = is_whole ? NULL : source->spool;
    return NK_OK;
}

static nk_status open_pipe(nk_ctx *ctx, const char *name, nk_open_format format, nk_source *out)
{
    NK_TRY(nk_spool_new(ctx, name, &out->file));
    out->spool = out->file;
    NK_TRY(nk_file_share(ctx, name, &out->file));
    NK_TRY(read_pipe(ctx, out, SIGNATURE_BYTES));
    if (format == NK_OPEN_ANY)
        NK_TRY(nk_find_binary_format(ctx, out->file, &format));
    if (!is_binary(format))
        return NK_OK;
    NK_TRY(read_pipe(ctx, out, INT64_MAX));
    return open_binary(ctx, NK_MOVE(out->file), format, &out->dataset);
}

/* A redirected file is read where it lies, if it can be opened again. */
nk_status nk_source_of_descriptor(nk_ctx *ctx, int descriptor, const char *name, nk_open_format format,
                                  nk_source *out)
{
    struct stat status;
    char path[32];
    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    out->pipe = descriptor;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0 ||
        lseek(descriptor, 0, SEEK_CUR) != 0 || access(path, R_OK) != 0)
        return open_pipe(ctx, name, format, out);
    NK_TRY(nk_local_filesystem.open(ctx, &nk_local_filesystem, path, &out->file));
    NK_TRY(nk_file_share(ctx, name, &out->file));
    return nk_source_of_file(ctx, out->file, format, out);
}

nk_status nk_source_of_local_path(nk_ctx *ctx, const nk_filesystem *local, const char *path,
                                  nk_open_format format, nk_source *out)
{
    struct stat status;
    if (stat(path, &status) != 0 || (S_ISREG(status.st_mode) && status.st_size > 0)) {
        nk_file *file;
        NK_TRY(local->open(ctx, local, path, &file));
        return nk_source_of_file(ctx, file, format, out);
    }
    out->pipe = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (out->pipe < 0)
        return nk_file_refused(ctx, errno, "open", path);
    out->owns_pipe = true;
    return open_pipe(ctx, path, format, out);
}

nk_status nk_source_read_text(nk_ctx *ctx, nk_source *source, int64_t first_rows)
{
    for (int64_t size = FIRST_START_BYTES; first_rows > 0 && size < INT64_MAX / GROWTH; size *= GROWTH) {
        NK_TRY(read_pipe(ctx, source, size + 1));
        if (source->file->size <= size)
            break;
        bool is_enough;
        NK_AUTO(nk_file) *start = NULL;
        NK_TRY(nk_prefix_new(ctx, source->file, size, &start));
        nk_text_table_destroy(&source->text);
        NK_TRY(nk_text_table_read_start(ctx, start, &source->choices, first_rows, &source->text, &is_enough));
        if (is_enough)
            return NK_OK;
    }
    NK_TRY(read_pipe(ctx, source, INT64_MAX));
    return nk_text_table_read(ctx, source->file, &source->choices, &source->text);
}
