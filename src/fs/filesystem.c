/* What all filesystems' files share. */
#include "fs/filesystem.h"

#include <string.h>

nk_status nk_file_read(nk_ctx *ctx, const nk_file *file, int64_t offset, int64_t length, void *out)
{
    assert(offset >= 0 && length >= 0 && length <= file->size - offset);
    NK_TRY(file->read(ctx, file, offset, length, out));
    if (ctx->control)
        atomic_fetch_add_explicit(&ctx->control->bytes_read, length, memory_order_relaxed);
    return NK_OK;
}

nk_status nk_file_verify(nk_ctx *ctx, const nk_file *file)
{
    char nothing;
    return file->read(ctx, file, 0, 0, &nothing);
}

void nk_file_close(nk_file *file)
{
    if (file)
        file->close(file);
}

nk_status nk_file_refused(nk_ctx *ctx, int code, const char *action, const char *path)
{
    char text[128];
    nk_error_set(ctx, NK_IO, "cannot %s '%s': %s", action, path, strerror_r(code, text, sizeof text));
    ctx->error.system_errno = code;
    return NK_IO;
}

static nk_status hand_over(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out)
{
    *out = NK_MOVE(((nk_handover *)filesystem)->file);
    assert(*out);
    return NK_OK;
}

nk_handover nk_handover_of(nk_file *file)
{
    return (nk_handover){{hand_over}, file};
}

void nk_handover_destroy(nk_handover *handover)
{
    nk_file_close(NK_MOVE(handover->file));
}
