/* Writing local files. The bytes go to a draft in the file's folder, which is renamed over the file at the
 * end. Where the filesystem allows, the draft has no name until then, so a process that dies leaves nothing.
 */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/hash.h"
#include "fs/descriptor.h"
#include "fs/output.h"

enum {
    MOST_LINKS = 40,
    NAME_ATTEMPTS = 100,
    /* The most that is written between two looks for Ctrl-C. */
    WRITE_BYTES = 16 << 20,
    COPY_BYTES = 1 << 20,
    ACL_BYTES = 4096,
    OPEN_PAUSE_MILLISECONDS = 10,
};

typedef struct {
    nk_output base;
    int descriptor;      /* where the bytes go */
    int old;             /* the file to be replaced, or -1 */
    int folder;          /* the draft's, or -1 if the file is written directly */
    bool in_place;       /* the draft is to be copied over the old file */
    off_t appended_from; /* -1 unless there is an append to a regular file to undo */
    const char *name;    /* within `resolved` */
    char draft_name[32]; /* empty while it has none */
    char resolved[PATH_MAX];
    nk_status (*before_overwrite)(nk_ctx *ctx, void *host);
    void *host;
    char path[];
} local_output;

static nk_status refused(nk_ctx *ctx, int code, const local_output *self)
{
    char text[128];
    nk_error_set(ctx, NK_IO, "cannot write '%s': %s", self->path, strerror_r(code, text, sizeof text));
    ctx->error.system_errno = code;
    return NK_IO;
}

/* A signal may be why a call that blocks has returned, so the host is asked at once. */
static nk_status check_now(nk_ctx *ctx)
{
    ctx->next_poll = 1;
    return nk_ctx_check(ctx);
}

static nk_status write_all(nk_ctx *ctx, const local_output *self, int descriptor, const char *bytes,
                           int64_t length)
{
    while (length > 0) {
        const int64_t wanted = NK_MIN(length, WRITE_BYTES);
        const ssize_t written = write(descriptor, bytes, (size_t)wanted);
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return refused(ctx, errno, self);
        bytes += NK_MAX(written, 0);
        length -= NK_MAX(written, 0);
        if (length > 0)
            NK_TRY(nk_descriptor_await(ctx, descriptor, POLLOUT));
    }
    return NK_OK;
}

static nk_status local_append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    const local_output *self = (local_output *)base;
    const off_t before = self->appended_from < 0 ? -1 : lseek(self->descriptor, 0, SEEK_CUR);
    const nk_status status = write_all(ctx, self, self->descriptor, bytes, length);
    /* What did reach the file is counted, so that it can be taken back. */
    if (status != NK_OK && before >= 0)
        base->position += lseek(self->descriptor, 0, SEEK_CUR) - before;
    return status;
}

/* Gives the draft a hidden name: by creating it, or by linking the one that is open. */
static bool name_draft(local_output *self)
{
    const bool exists = self->descriptor >= 0;
    char source[32];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", self->descriptor);
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        const uint64_t number = nk_hash_combine(nk_hash_word(nk_clock_nanoseconds()), getpid());
        (void)snprintf(self->draft_name, sizeof self->draft_name, ".nock-%016" PRIx64, number);
        const int result = exists
                               ? linkat(AT_FDCWD, source, self->folder, self->draft_name, AT_SYMLINK_FOLLOW)
                               : openat(self->folder, self->draft_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                                        self->old < 0 ? 0666 : 0600);
        if (result >= 0) {
            self->descriptor = exists ? self->descriptor : result;
            return true;
        }
        self->draft_name[0] = '\0';
        if (errno != EEXIST)
            break;
    }
    return false;
}

static bool open_draft(local_output *self)
{
    if (access("/proc/self/fd", X_OK) == 0)
        self->descriptor =
            openat(self->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, self->old < 0 ? 0666 : 0600);
    return self->descriptor >= 0 || name_draft(self);
}

/* As far as this user may: a filesystem without owners or modes is no reason to fail. */
static void copy_permissions(const local_output *self)
{
    static const char ACL[] = "system.posix_acl_access";
    struct stat old;
    if (fstat(self->old, &old) != 0)
        return;
    /* Rights that were meant for one group must not go to another. */
    if (fchown(self->descriptor, old.st_uid, old.st_gid) != 0 &&
        fchown(self->descriptor, (uid_t)-1, old.st_gid) != 0)
        old.st_mode = (old.st_mode & ~S_IRWXG) | (old.st_mode & S_IRWXO) << 3;
    char acl[ACL_BYTES];
    const ssize_t size = fgetxattr(self->old, ACL, acl, sizeof acl);
    (void)(size > 0 ? fsetxattr(self->descriptor, ACL, acl, (size_t)size, 0)
                    : fremovexattr(self->descriptor, ACL));
    (void)fchmod(self->descriptor, old.st_mode & ACCESSPERMS);
}

/* Network filesystems report a full disk when a descriptor is closed. */
static nk_status check_written(nk_ctx *ctx, const local_output *self, int descriptor)
{
    const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    return copy >= 0 && close(copy) != 0 && errno != EINTR ? refused(ctx, errno, self) : NK_OK;
}

static nk_status copy_draft(nk_ctx *ctx, const local_output *self, char *buffer)
{
    for (off_t done = 0; done < self->base.position;) {
        const ssize_t got = pread(self->descriptor, buffer, COPY_BYTES, done);
        if (got <= 0)
            return refused(ctx, got ? errno : EIO, self);
        NK_TRY(write_all(ctx, self, self->old, buffer, got));
        done += got;
    }
    if (ftruncate(self->old, self->base.position) != 0)
        return refused(ctx, errno, self);
    return check_written(ctx, self, self->old);
}

/* The room is claimed first, and nothing cancels the copy, so that it does not stop half way. */
static nk_status overwrite(nk_ctx *ctx, const local_output *self)
{
    NK_AUTO_FREE char *buffer = NULL;
    NK_NEW(ctx, buffer, COPY_BYTES);
    if (self->before_overwrite)
        NK_TRY(self->before_overwrite(ctx, self->host));
    if (fallocate(self->old, FALLOC_FL_KEEP_SIZE, 0, self->base.position) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return refused(ctx, errno, self);
    nk_control *control = NK_MOVE(ctx->control);
    const nk_status status = copy_draft(ctx, self, buffer);
    ctx->control = control;
    return status;
}

static nk_status local_commit(nk_ctx *ctx, nk_output *base)
{
    local_output *self = (local_output *)base;
    NK_TRY(check_written(ctx, self, self->descriptor));
    self->appended_from = -1;
    if (self->folder < 0)
        return NK_OK;
    if (self->in_place)
        return overwrite(ctx, self);
    if (!self->draft_name[0] && !name_draft(self))
        return refused(ctx, errno, self);
    if (self->old >= 0)
        copy_permissions(self);
    if (renameat(self->folder, self->draft_name, self->folder, self->name) == 0) {
        self->draft_name[0] = '\0';
        return NK_OK;
    }
    const bool is_fixed = errno == EBUSY || errno == EPERM || errno == EACCES || errno == EXDEV;
    return is_fixed && self->old >= 0 ? overwrite(ctx, self) : refused(ctx, errno, self);
}

/* Unless somebody else has appended too. */
static bool undo_append(const local_output *self)
{
    struct stat now;
    return self->base.position > 0 && fstat(self->descriptor, &now) == 0 &&
           now.st_size == self->appended_from + self->base.position &&
           ftruncate(self->descriptor, self->appended_from) == 0;
}

static void local_close(nk_output *base)
{
    local_output *self = (local_output *)base;
    if (self->appended_from >= 0)
        (void)undo_append(self);
    if (self->draft_name[0])
        (void)unlinkat(self->folder, self->draft_name, 0);
    const int descriptors[] = {self->descriptor, self->old, self->folder};
    for (int i = 0; i < NK_COUNT(descriptors); i++) {
        if (descriptors[i] >= 0)
            (void)close(descriptors[i]);
    }
    nk_free(self);
}

/* Opens the folder of `resolved`, which is relative to the current `folder`, in that one's place. */
static bool enter_folder(local_output *self)
{
    char *slash = strrchr(self->resolved, '/');
    const char *folder = slash == self->resolved ? "/" : slash ? self->resolved : ".";
    self->name = slash ? slash + 1 : self->resolved;
    if (slash)
        *slash = '\0';
    const int entered =
        openat(self->folder < 0 ? AT_FDCWD : self->folder, folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (entered < 0)
        return false;
    if (self->folder >= 0)
        (void)close(self->folder);
    self->folder = entered;
    return true;
}

/* Follows links to the folder and name of the file itself, which need not exist. The names under /proc, where
 * /dev/stdout leads, and under /sys stand for something that is open elsewhere, and are `special`. */
static nk_status resolve(nk_ctx *ctx, local_output *self, bool *special)
{
    if (snprintf(self->resolved, sizeof self->resolved, "%s", self->path) >= PATH_MAX)
        return refused(ctx, ENAMETOOLONG, self);
    for (int links = 0; links < MOST_LINKS; links++) {
        struct statfs filesystem;
        if (!enter_folder(self))
            return refused(ctx, errno, self);
        if (!self->name[0])
            return refused(ctx, ENOENT, self);
        *special = fstatfs(self->folder, &filesystem) == 0 &&
                   (filesystem.f_type == PROC_SUPER_MAGIC || filesystem.f_type == SYSFS_MAGIC);
        char target[PATH_MAX];
        const ssize_t length =
            *special ? -1 : readlinkat(self->folder, self->name, target, sizeof target - 1);
        if (length < 0)
            return NK_OK;
        memcpy(self->resolved, target, (size_t)length);
        self->resolved[length] = '\0';
    }
    return refused(ctx, ELOOP, self);
}

/* A pipe that has no reader yet, or a file that somebody has leased. */
static bool opens_later(const char *path, int code)
{
    struct stat status;
    return code == EINTR || code == EAGAIN ||
           (code == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* A missing file gives -1, unless `flags` create it. No call on the descriptor blocks, so that waiting for a
 * pipe can be cancelled. */
static nk_status open_file(nk_ctx *ctx, const local_output *self, int flags, int *out)
{
    for (;;) {
        *out = open(self->path, O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK | flags, 0666);
        if (*out >= 0 || (errno == ENOENT && !(flags & O_CREAT)))
            return NK_OK;
        const int code = errno;
        if (!opens_later(self->path, code))
            return refused(ctx, code, self);
        (void)poll(NULL, 0, OPEN_PAUSE_MILLISECONDS);
        NK_TRY(check_now(ctx));
    }
}

static nk_status start_appending(nk_ctx *ctx, local_output *self)
{
    struct stat status;
    NK_TRY(open_file(ctx, self, O_CREAT | O_APPEND, &self->descriptor));
    if (fstat(self->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        self->appended_from = lseek(self->descriptor, 0, SEEK_END);
    return NK_OK;
}

static bool open_draft_elsewhere(local_output *self)
{
    const char *folder = secure_getenv("TMPDIR");
    (void)close(self->folder);
    self->in_place = true;
    self->folder = open(folder && folder[0] ? folder : P_tmpdir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return self->folder >= 0 && open_draft(self);
}

static nk_status start_replacing(nk_ctx *ctx, local_output *self)
{
    /* Opening the old file also refuses what a plain write would: a read-only file, a folder. */
    NK_TRY(open_file(ctx, self, 0, &self->old));
    struct stat status;
    bool special = self->old >= 0 && fstat(self->old, &status) == 0 && !S_ISREG(status.st_mode);
    if (special) {
        self->descriptor = self->old;
        self->old = -1;
        return NK_OK;
    }
    NK_TRY(resolve(ctx, self, &special));
    if (special) {
        (void)close(self->folder);
        self->folder = -1;
        return open_file(ctx, self, O_CREAT | O_TRUNC, &self->descriptor);
    }
    if (open_draft(self))
        return NK_OK;
    const int code = errno;
    const bool read_only = code == EACCES || code == EPERM || code == EROFS;
    return read_only && self->old >= 0 && open_draft_elsewhere(self) ? NK_OK : refused(ctx, code, self);
}

nk_status nk_local_output_open(nk_ctx *ctx, const char *path, bool append, nk_output **out)
{
    const size_t path_size = strlen(path) + 1;
    local_output *self;
    NK_ASSIGN_MEMORY(self, nk_alloc(ctx, (int64_t)(sizeof *self + path_size), 1));
    *self = (local_output){.base = {.append = local_append, .commit = local_commit, .close = local_close},
                           .descriptor = -1,
                           .old = -1,
                           .folder = -1,
                           .appended_from = -1};
    self->base.path = memcpy(self->path, path, path_size);
    NK_AUTO(nk_output) *output = &self->base;
    NK_TRY(append ? start_appending(ctx, self) : start_replacing(ctx, self));
    *out = NK_MOVE(output);
    return NK_OK;
}

void nk_local_output_on_overwrite(nk_output *output, nk_status (*before)(nk_ctx *ctx, void *host), void *host)
{
    local_output *self = (local_output *)output;
    self->before_overwrite = before;
    self->host = host;
}

void nk_local_output_keep_identity(nk_output *output)
{
    local_output *self = (local_output *)output;
    self->in_place = self->old >= 0;
}

int nk_local_output_draft(const nk_output *output)
{
    const local_output *self = (const local_output *)output;
    return self->folder >= 0 && !self->in_place ? self->descriptor : -1;
}

nk_status nk_local_output_start_over(nk_ctx *ctx, nk_output *output)
{
    const int draft = nk_local_output_draft(output);
    output->position = 0;
    if (ftruncate(draft, 0) != 0 || lseek(draft, 0, SEEK_SET) != 0)
        return refused(ctx, errno, (local_output *)output);
    return NK_OK;
}

nk_status nk_local_output_name_draft(nk_ctx *ctx, nk_output *output, const char **out)
{
    local_output *self = (local_output *)output;
    *out = self->draft_name;
    return self->draft_name[0] || name_draft(self) ? NK_OK : refused(ctx, errno, self);
}
