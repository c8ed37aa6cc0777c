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

nk_status nk_file_digest(nk_ctx *ctx, const nk_file *file, nk_digest *digest)
{
    enum {
        BYTES_AT_ONCE = 1 << 18
    };
    NK_SCRATCH_SCOPE(ctx);
    NK_DIGEST_NUMBERS(digest, file->size);
    if (file->identify) {
        file->identify(file, digest);
        return NK_OK;
    }
    char *bytes;
    NK_SCRATCH(ctx, bytes, NK_MIN(BYTES_AT_ONCE, file->size));
    for (int64_t done = 0; done < file->size; done += BYTES_AT_ONCE) {
        const int64_t length = NK_MIN(BYTES_AT_ONCE, file->size - done);
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_file_read(ctx, file, done, length, bytes));
        nk_digest_bytes(digest, bytes, length);
    }
    return NK_OK;
}

nk_status nk_file_digest_ends(nk_ctx *ctx, const nk_file *file, nk_digest *digest)
{
    char bytes[4096];
    const int64_t length = NK_MIN(file->size, (int64_t)sizeof bytes);
    NK_DIGEST_NUMBERS(digest, file->size);
    for (int end = 0; end < 2; end++) {
        NK_TRY(nk_file_read(ctx, file, end * (file->size - length), length, bytes));
        nk_digest_bytes(digest, bytes, length);
    }
    return NK_OK;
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
