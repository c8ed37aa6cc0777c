/* Reading and writing borrowed descriptors, which may block for ever or not at all. */
#include "fs/descriptor.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    READ_BYTES = 256 << 10,
    WRITE_BYTES = 16 << 20,
    WAIT_MILLISECONDS = 20,
};

/* A signal may come just before a call that blocks, or go to another thread, so it cannot be relied on to end
 * the call. Only poll ever waits, and never for long. */
nk_status nk_descriptor_await(nk_ctx *ctx, int descriptor, short event)
{
    int ready;
    do {
        ctx->next_poll = 1;
        NK_TRY(nk_ctx_check(ctx));
        ready = poll(&(struct pollfd){descriptor, event}, 1, WAIT_MILLISECONDS);
    } while (ready == 0 || (ready < 0 && errno == EINTR));
    return NK_OK;
}

nk_status nk_descriptor_spool(nk_ctx *ctx, int descriptor, nk_file *spool, int64_t size, bool *is_whole)
{
    NK_SCRATCH_SCOPE(ctx);
    char *bytes;
    NK_SCRATCH(ctx, bytes, READ_BYTES);
    if (descriptor < 0)
        return nk_file_refused(ctx, EBADF, "read", spool->path);
    nk_progress_begin(ctx, 0);
    for (*is_whole = false; !*is_whole && spool->size < size;) {
        NK_TRY(nk_descriptor_await(ctx, descriptor, POLLIN));
        const ssize_t got = read(descriptor, bytes, READ_BYTES);
        if (got < 0 && errno != EINTR && errno != EAGAIN)
            return nk_file_refused(ctx, errno, "read", spool->path);
        NK_TRY(nk_spool_append(ctx, spool, bytes, NK_MAX(got, 0)));
        *is_whole = got == 0;
    }
    return NK_OK;
}

typedef struct {
    nk_output base;
    int descriptor;
    bool is_terminal;
    bool is_file;
} descriptor_output;

/* O_NONBLOCK would change the descriptor for all who share it. Where the kernel cannot be asked not to wait,
 * PIPE_BUF bytes are what poll has promised room for. */
static ssize_t write_some(const descriptor_output *self, const char *bytes, size_t length)
{
    if (self->is_file)
        return write(self->descriptor, bytes, length);
    const ssize_t written =
        pwritev2(self->descriptor, &(struct iovec){(void *)bytes, length}, 1, -1, RWF_NOWAIT);
    return written >= 0 || errno == EPIPE || errno == EAGAIN
               ? written
               : write(self->descriptor, bytes, NK_MIN(length, PIPE_BUF));
}

static nk_status append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    const descriptor_output *self = (descriptor_output *)base;
    /* A bar on the same screen must go before the text comes, and the wait tells the host. */
    if (self->is_terminal)
        nk_progress_begin(ctx, 0);
    for (int64_t done = 0; done < length;) {
        if (self->descriptor >= 0)
            NK_TRY(nk_descriptor_await(ctx, self->descriptor, POLLOUT));
        const ssize_t written =
            write_some(self, (const char *)bytes + done, (size_t)NK_MIN(length - done, WRITE_BYTES));
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return nk_file_refused(ctx, errno, "write", base->path);
        done += NK_MAX(written, 0);
    }
    return NK_OK;
}

static void close_output(nk_output *base)
{
    nk_free(base);
}

nk_status nk_descriptor_output_open(nk_ctx *ctx, int descriptor, const char *name, nk_output **out)
{
    descriptor_output *self;
    NK_NEW(ctx, self, 1);
    struct stat status;
    const bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    *self = (descriptor_output){
        {.path = name, .append = append, .close = close_output}, descriptor, isatty(descriptor), is_file};
    *out = &self->base;
    return NK_OK;
}
