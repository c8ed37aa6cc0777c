/* Ranks on one machine open the draft through rank 0's descriptor, so it needs no name, and take turns at its
 * end under a lock. Ranks that are apart open it by name, and assume no more of the filesystem than NFS
 * gives: what one has closed, the next to open sees. */
#include "format/share.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cluster/collectives.h"
#include "fs/filesystem.h"
#include "fs/temporary.h"

enum {
    COPY_BYTES = 1 << 20,
    BOOT_ID_BYTES = 36,
};

struct nk_share {
    nk_output base;
    nk_share_options options;
    const void *head;
    int64_t head_length;
    int descriptor; /* of the draft, or -1 */
    bool is_near;   /* all ranks hold one */
    bool is_direct; /* appends go to the draft */
    bool is_settled;
    int64_t cursor; /* in the draft */
    nk_temporary *waiting;
    int64_t waiting_bytes;
    char folder[PATH_MAX];
    char draft[PATH_MAX + NAME_MAX]; /* its path, if it has one */
};

/* How to find rank 0's draft from its own machine. */
typedef struct {
    char boot[BOOT_ID_BYTES];
    int process;
    int descriptor;
    struct stat draft;
    struct stat folder;
} address;

static nk_status refused(nk_ctx *ctx, int code, const nk_share *self)
{
    return nk_file_refused(ctx, code, "write", self->options.path);
}

static nk_status write_at_cursor(nk_ctx *ctx, nk_share *self, const char *bytes, int64_t length)
{
    while (length > 0) {
        const ssize_t written = pwrite(self->descriptor, bytes, (size_t)length, self->cursor);
        if (written < 0 && errno != EINTR)
            return refused(ctx, errno, self);
        bytes += NK_MAX(written, 0);
        length -= NK_MAX(written, 0);
        self->cursor += NK_MAX(written, 0);
    }
    return NK_OK;
}

static nk_status share_append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    nk_share *self = base->share;
    if (self->is_direct)
        return write_at_cursor(ctx, self, bytes, length);
    assert(!self->is_settled);
    if (!self->waiting)
        NK_TRY(nk_temporary_new(ctx, "keep this rank's share of a file", &self->waiting));
    self->waiting_bytes += length;
    return nk_temporary_append(ctx, self->waiting, bytes, length, &(int64_t){0});
}

/* Network filesystems report a full disk here. */
static nk_status close_draft(nk_ctx *ctx, nk_share *self)
{
    const int descriptor = self->descriptor;
    self->descriptor = -1;
    return descriptor >= 0 && close(descriptor) != 0 && errno != EINTR ? refused(ctx, errno, self) : NK_OK;
}

static void share_close(nk_output *base)
{
    if (base->share->descriptor >= 0)
        (void)close(base->share->descriptor);
    nk_temporary_free(base->share->waiting);
    nk_free(base);
}

nk_status nk_share_output_open(nk_ctx *ctx, nk_share_options options, nk_output **out)
{
    const char *slash = strrchr(options.path, '/');
    if (options.path[0] != '/' || (nk_rank(ctx) == 0 && !options.file))
        return NK_FAIL(ctx, NK_INVALID, "a shared file needs an absolute path, and a draft on rank 0");
    if (slash - options.path >= PATH_MAX)
        return nk_file_refused(ctx, ENAMETOOLONG, "write", options.path);
    nk_share *self;
    NK_NEW_ZEROED(ctx, self, 1);
    self->base =
        (nk_output){.path = options.path, .share = self, .append = share_append, .close = share_close};
    self->options = options;
    self->descriptor = -1;
    memcpy(self->folder, options.path, (size_t)NK_MAX(slash - options.path, 1));
    *out = &self->base;
    return NK_OK;
}

void nk_share_set_head(nk_share *share, const void *bytes, int64_t length)
{
    share->head = bytes;
    share->head_length = length;
}

static bool read_boot_id(char out[static BOOT_ID_BYTES])
{
    const int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool is_read = read(descriptor, out, BOOT_ID_BYTES) == BOOT_ID_BYTES;
    (void)close(descriptor);
    return is_read;
}

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat own;
    return stat(path, &own) == 0 && own.st_dev == other->st_dev && own.st_ino == other->st_ino;
}

static bool lock(int descriptor, int operation)
{
    while (flock(descriptor, operation) != 0) {
        if (errno != EINTR)
            return false;
    }
    return true;
}

static nk_status start_draft(nk_ctx *ctx, nk_share *self, address *out)
{
    self->descriptor = fcntl(nk_local_output_draft(self->options.file), F_DUPFD_CLOEXEC, 0);
    if (self->descriptor < 0 || fstat(self->descriptor, &out->draft) != 0 ||
        stat(self->folder, &out->folder) != 0)
        return refused(ctx, errno, self);
    out->process = getpid();
    out->descriptor = self->descriptor;
    (void)read_boot_id(out->boot);
    self->is_direct = true;
    return write_at_cursor(ctx, self, self->head, self->head_length);
}

static bool open_nearby(const nk_ctx *ctx, nk_share *self, const address *first)
{
    char boot[BOOT_ID_BYTES];
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%d/fd/%d", first->process, first->descriptor);
    if (self->options.as_if_apart || !read_boot_id(boot) || memcmp(boot, first->boot, sizeof boot) != 0 ||
        !is_same_file(self->folder, &first->folder) || !is_same_file(path, &first->draft))
        return false;
    if (nk_rank(ctx) > 0)
        self->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return self->descriptor >= 0 && lock(self->descriptor, LOCK_EX) && lock(self->descriptor, LOCK_UN);
}

static nk_status open_by_name(nk_ctx *ctx, nk_share *self)
{
    self->descriptor = open(self->draft, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (self->descriptor >= 0)
        return NK_OK;
    if (errno != ENOENT)
        return refused(ctx, errno, self);
    return NK_FAIL(ctx, NK_IO,
                   "cannot write '%s': this rank does not see rank 0's files in that folder; write to a "
                   "filesystem that all ranks share",
                   self->options.path);
}

/* A rank that cannot reach the draft says so before any row is computed. */
static nk_status learn_name(nk_ctx *ctx, nk_share *self)
{
    const char *name = "";
    nk_bytes *names;
    if (nk_rank(ctx) == 0)
        NK_TRY(nk_local_output_name_draft(ctx, self->options.file, &name));
    NK_TRY(nk_all_gather_bytes(ctx, name, (int64_t)strlen(name) + 1, &names));
    (void)snprintf(self->draft, sizeof self->draft, "%s/%.64s", self->folder, (const char *)names[0].next);
    if (nk_rank(ctx) == 0)
        return NK_OK;
    NK_TRY(close_draft(ctx, self));
    NK_TRY(open_by_name(ctx, self));
    return close_draft(ctx, self);
}

nk_status nk_share_begin(nk_ctx *ctx, nk_share *share)
{
    NK_SCRATCH_SCOPE(ctx);
    address *own, *all;
    int64_t *near;
    NK_SCRATCH_ZEROED(ctx, own, 1);
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    if (nk_rank(ctx) == 0)
        NK_TRY(start_draft(ctx, share, own));
    NK_TRY(nk_all_gather(ctx, own, sizeof *own, all));
    NK_TRY(nk_all_starts(ctx, open_nearby(ctx, share, &all[0]), &near));
    share->is_near = near[nk_ranks(ctx)] == nk_ranks(ctx);
    return share->is_near ? NK_OK : learn_name(ctx, share);
}

nk_status nk_share_claim(nk_ctx *ctx, nk_share *share, int64_t size, int64_t *position)
{
    if (!share->is_near)
        return NK_OK;
    struct stat now;
    if (!lock(share->descriptor, LOCK_EX))
        return refused(ctx, errno, share);
    const bool has_grown =
        fstat(share->descriptor, &now) == 0 && ftruncate(share->descriptor, now.st_size + size) == 0;
    const int code = errno;
    (void)lock(share->descriptor, LOCK_UN);
    if (!has_grown)
        return refused(ctx, code, share);
    *position = share->cursor = now.st_size;
    share->is_direct = true;
    return NK_OK;
}

static nk_status meet(nk_ctx *ctx)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *unused;
    return nk_all_starts(ctx, 0, &unused);
}

static nk_status copy_waiting(nk_ctx *ctx, nk_share *self, int64_t start)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_temporary) *waiting = NK_MOVE(self->waiting);
    char *buffer;
    NK_SCRATCH(ctx, buffer, NK_MIN(COPY_BYTES, self->waiting_bytes));
    self->cursor = start;
    for (int64_t done = 0; done < self->waiting_bytes; done += COPY_BYTES) {
        const int64_t length = NK_MIN(COPY_BYTES, self->waiting_bytes - done);
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_temporary_read(ctx, waiting, done, length, buffer));
        NK_TRY(write_at_cursor(ctx, self, buffer, length));
    }
    return NK_OK;
}

/* A client that writes past the end of a file as it knows it takes the rest of that page for zeros, and may
 * send those too. So the file has its size before the others open it, and rank 0 opens it anew after them. */
static nk_status copy_from_afar(nk_ctx *ctx, nk_share *self, int64_t start, int64_t end)
{
    if (nk_rank(ctx) == 0 && ftruncate(self->descriptor, end) != 0)
        return refused(ctx, errno, self);
    NK_TRY(close_draft(ctx, self));
    NK_TRY(meet(ctx));
    if (self->waiting) {
        NK_TRY(open_by_name(ctx, self));
        NK_TRY(copy_waiting(ctx, self, start));
        NK_TRY(close_draft(ctx, self));
    }
    NK_TRY(meet(ctx));
    return nk_rank(ctx) == 0 ? open_by_name(ctx, self) : NK_OK;
}

nk_status nk_share_settle(nk_ctx *ctx, nk_share *share, int64_t *shift, int64_t *end)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *cursors, *starts;
    NK_SCRATCH(ctx, cursors, nk_ranks(ctx));
    NK_TRY(nk_all_gather(ctx, &share->cursor, sizeof share->cursor, cursors));
    NK_TRY(nk_all_starts(ctx, share->waiting_bytes, &starts));
    int64_t placed = 0;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        placed = NK_MAX(placed, cursors[rank]);
    *shift = share->is_direct ? 0 : placed + starts[nk_rank(ctx)];
    *end = placed + starts[nk_ranks(ctx)];
    NK_TRY(share->is_near ? copy_waiting(ctx, share, *shift) : copy_from_afar(ctx, share, *shift, *end));
    share->cursor = *end;
    share->is_settled = true;
    return NK_OK;
}

nk_status nk_share_end(nk_ctx *ctx, nk_share *share)
{
    if (!share->is_settled)
        NK_TRY(nk_share_settle(ctx, share, &(int64_t){0}, &(int64_t){0}));
    if (nk_rank(ctx) == 0)
        share->options.file->position = share->cursor;
    return close_draft(ctx, share);
}

nk_status nk_share_refuse(nk_ctx *ctx)
{
    nk_error_set(ctx, NK_UNSUPPORTED, "this file cannot be written in shares");
    ctx->error.system_errno = ESPIPE;
    return NK_UNSUPPORTED;
}
