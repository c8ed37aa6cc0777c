/* A draft is an O_TMPFILE, which is linked into the folder when it is whole. Where that cannot be done it has
 * a name of its own, and whoever finds such a file without a pin removes it. */
#include "store/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/text.h"

#define DESCRIPTORS "/proc/self/fd"

enum {
    STEP_BYTES = 16 << 20, /* between checks for a cancel */
    SEALED_MODE = 0400,
};

static nk_status refused(nk_ctx *ctx, const nk_draft *self, int code)
{
    char text[128];
    const bool is_full = code == ENOSPC || code == EDQUOT;
    nk_error_set(ctx, NK_IO, "cannot write %s of the store to '%.400s': %s%s", nk_size_of(self->size).text,
                 self->is_on_disk ? self->folders->state.disk : self->folders->path,
                 strerror_r(code, text, sizeof text),
                 is_full ? "; memory has no room either, so delete objects or make room there" : "");
    ctx->error.system_errno = code;
    return NK_IO;
}

static void choose_temporary(nk_draft *self)
{
    (void)snprintf(self->temporary, sizeof self->temporary, "%x-%llx" NK_DRAFT_SUFFIX, gettid(),
                   (long long)nk_stored_now());
}

nk_status nk_draft_new(nk_ctx *ctx, nk_folders *folders, const char *file, int64_t size, bool on_disk,
                       nk_draft **out)
{
    if (on_disk)
        NK_TRY(nk_folders_need_disk(ctx, folders));
    NK_AUTO(nk_draft) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_draft){folders, .is_on_disk = on_disk, .descriptor = -1, .reservation = -1, .size = size};
    memcpy(self->file.text, file, strlen(file) + 1);
    self->folder = fcntl(on_disk ? folders->disk : folders->memory, F_DUPFD_CLOEXEC, 0);
    if (self->folder < 0)
        return refused(ctx, self, errno);
    if (faccessat(AT_FDCWD, DESCRIPTORS, X_OK, 0) == 0)
        self->descriptor = openat(self->folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (self->descriptor < 0) {
        choose_temporary(self);
        self->descriptor = openat(self->folder, self->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    }
    if (self->descriptor < 0 || !nk_stored_mark(self->descriptor, NK_MARK_PIN))
        return refused(ctx, self, errno);
    self->writer = getpid();
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_draft_free(nk_draft *draft)
{
    if (!draft)
        return;
    if (*draft->temporary && draft->writer == getpid())
        (void)unlinkat(draft->folder, draft->temporary, 0);
    nk_close(&draft->descriptor);
    nk_close(&draft->reservation);
    nk_close(&draft->folder);
    if (draft->owns_folders)
        nk_folders_free(draft->folders);
    nk_free(draft);
}

nk_status nk_draft_allocate(nk_ctx *ctx, const nk_draft *draft)
{
    /* Trying would fill the filesystem, for every other program too, before it failed. */
    struct statvfs system;
    if (fstatvfs(draft->descriptor, &system) == 0 && system.f_blocks && system.f_frsize &&
        (uint64_t)draft->size / system.f_frsize > system.f_bavail)
        return refused(ctx, draft, ENOSPC);
    for (int64_t done = 0; done < draft->size;) {
        NK_TRY(nk_ctx_check(ctx));
        const int64_t step = NK_MIN(draft->size - done, STEP_BYTES);
        const int code = posix_fallocate(draft->descriptor, done, step);
        if (code && code != EINTR)
            return refused(ctx, draft, code);
        done += code ? 0 : step;
    }
    return NK_OK;
}

nk_status nk_draft_write(nk_ctx *ctx, const nk_draft *draft, int64_t offset, const void *bytes,
                         int64_t length)
{
    for (int64_t done = 0; done < length;) {
        NK_TRY(nk_ctx_check(ctx));
        const ssize_t step = pwrite(draft->descriptor, (const char *)bytes + done,
                                    (size_t)NK_MIN(length - done, STEP_BYTES), offset + done);
        if (step == 0 || (step < 0 && errno != EINTR))
            return refused(ctx, draft, step == 0 ? ENOSPC : errno);
        done += NK_MAX(step, 0);
    }
    return NK_OK;
}

/* A link cannot replace a file, so that takes a rename. */
static bool give_name(nk_draft *self)
{
    if (!*self->temporary) {
        char path[sizeof DESCRIPTORS + 16];
        (void)snprintf(path, sizeof path, DESCRIPTORS "/%d", self->descriptor);
        if (linkat(AT_FDCWD, path, self->folder, self->file.text, AT_SYMLINK_FOLLOW) == 0)
            return true;
        if (errno != EEXIST)
            return false;
        choose_temporary(self);
        if (linkat(AT_FDCWD, path, self->folder, self->temporary, AT_SYMLINK_FOLLOW) != 0) {
            *self->temporary = '\0';
            return false;
        }
    }
    if (renameat(self->folder, self->temporary, self->folder, self->file.text) != 0)
        return false;
    *self->temporary = '\0';
    return true;
}

nk_status nk_draft_publish(nk_ctx *ctx, nk_draft *draft, int64_t last_use)
{
    nk_folders *folders = draft->folders;
    const int64_t replaced = nk_stored_charge_of(folders, draft->file.text);
    if (!draft->is_on_disk)
        NK_TRY(nk_folders_charge(ctx, folders, nk_stored_charge(draft->size)));
    nk_stored_set_use(draft->descriptor, last_use);
    if (fchmod(draft->descriptor, SEALED_MODE) != 0 || !give_name(draft))
        return refused(ctx, draft, errno);
    const int other = draft->is_on_disk ? folders->memory : folders->disk;
    if (other >= 0 && unlinkat(other, draft->file.text, 0) != 0 && errno != ENOENT && draft->is_on_disk)
        return refused(ctx, draft, errno);
    nk_folders_release(folders, replaced);
    if (draft->reservation >= 0) /* a forked child may share the descriptor */
        (void)fcntl(draft->reservation, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    return NK_OK;
}
