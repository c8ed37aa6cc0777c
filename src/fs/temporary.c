/* O_TMPFILE where the filesystem has it, and otherwise a file that is unlinked as soon as it is made. */
#include "fs/temporary.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/machine.h"

enum {
    /* Linux starts to hold writers back at about this share of memory. Below it they only reach its cache. */
    CACHED_SHARE = 8,
    SHARE_OF_DISK = 8,
};

struct nk_temporary {
    int descriptor;
    atomic_int_fast64_t size;
    int64_t cheap_bytes;
    const char *folder;
    char use[]; /* and then the folder */
};

static struct {
    pthread_mutex_t lock;
    char folder[PATH_MAX]; /* empty for the default */
    atomic_int_fast64_t bytes;
    atomic_int_fast64_t fail_after;
    atomic_int fault;
} all = {.lock = PTHREAD_MUTEX_INITIALIZER, .fail_after = -1};

static void lock(void)
{
    pthread_mutex_lock(&all.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&all.lock);
}

__attribute__((constructor)) static void hold_lock_across_fork(void)
{
    pthread_atfork(lock, unlock, unlock);
}

nk_status nk_set_spill_folder(nk_ctx *ctx, const char *folder)
{
    if (folder && strlen(folder) >= sizeof all.folder)
        return NK_FAIL(ctx, NK_INVALID, "the path of the spill folder is longer than %d bytes", PATH_MAX - 1);
    lock();
    (void)snprintf(all.folder, sizeof all.folder, "%s", folder ? folder : "");
    unlock();
    return NK_OK;
}

static const char *default_folder(void)
{
    const char *named = getenv("TMPDIR");
    if (named && *named)
        return named;
    struct statfs disk;
    const bool is_memory = statfs("/tmp", &disk) == 0 && disk.f_type == TMPFS_MAGIC;
    return is_memory && access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

int64_t nk_temporary_fail_after(int64_t count, int code)
{
    atomic_store(&all.fault, code);
    return atomic_exchange(&all.fail_after, count);
}

static nk_status refused(nk_ctx *ctx, const nk_temporary *file, int code)
{
    char text[128];
    const bool is_full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    nk_error_set(ctx, NK_IO, "cannot %s in '%s': %s; %s another folder in the option spill_dir or in TMPDIR",
                 file->use, file->folder, strerror_r(code, text, sizeof text),
                 is_full ? "make room there, or name" : "name");
    ctx->error.system_errno = code;
    return NK_IO;
}

static nk_status inject_fault(nk_ctx *ctx, const nk_temporary *file)
{
    const bool is_due = atomic_load_explicit(&all.fail_after, memory_order_relaxed) >= 0 &&
                        atomic_fetch_sub(&all.fail_after, 1) == 0;
    return is_due ? refused(ctx, file, atomic_load(&all.fault)) : NK_OK;
}

static nk_status create(nk_ctx *ctx, nk_temporary *file)
{
    NK_TRY(inject_fault(ctx, file));
    file->descriptor = open(file->folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (file->descriptor >= 0)
        return NK_OK;
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/nock-XXXXXX", file->folder) >= (int)sizeof path)
        return refused(ctx, file, ENAMETOOLONG);
    file->descriptor = mkostemp(path, O_CLOEXEC);
    return file->descriptor >= 0 && unlink(path) == 0 ? NK_OK : refused(ctx, file, errno);
}

nk_status nk_temporary_new(nk_ctx *ctx, const char *use, nk_temporary **out)
{
    char chosen[PATH_MAX];
    lock();
    memcpy(chosen, all.folder, strlen(all.folder) + 1);
    unlock();
    const char *folder = *chosen ? chosen : default_folder();
    const size_t use_size = strlen(use) + 1;
    const size_t folder_size = strlen(folder) + 1;
    NK_AUTO(nk_temporary) *file = NULL;
    NK_ASSIGN_MEMORY(file, nk_alloc(ctx, (int64_t)(sizeof *file + use_size + folder_size), 1));
    *file = (nk_temporary){.descriptor = -1, .cheap_bytes = nk_machine_memory() / CACHED_SHARE};
    file->folder = memcpy(mempcpy(file->use, use, use_size), folder, folder_size);
    NK_TRY(create(ctx, file));
    struct statfs disk;
    if (fstatfs(file->descriptor, &disk) == 0) {
        const int64_t room = disk.f_type == TMPFS_MAGIC ? 0 : (int64_t)disk.f_bavail * disk.f_bsize;
        file->cheap_bytes = NK_MIN(file->cheap_bytes, room / SHARE_OF_DISK);
    }
    *out = NK_MOVE(file);
    return NK_OK;
}

void nk_temporary_free(nk_temporary *file)
{
    if (!file)
        return;
    if (file->descriptor >= 0)
        (void)close(file->descriptor);
    atomic_fetch_sub(&all.bytes, atomic_load(&file->size));
    nk_free(file);
}

static int64_t grow(nk_temporary *file, int64_t length)
{
    atomic_fetch_add(&all.bytes, length);
    return atomic_fetch_add(&file->size, length);
}

nk_status nk_temporary_append(nk_ctx *ctx, nk_temporary *file, const void *bytes, int64_t length,
                              int64_t *offset)
{
    NK_TRY(inject_fault(ctx, file));
    *offset = grow(file, length);
    for (int64_t done = 0; done < length;) {
        const ssize_t step =
            pwrite(file->descriptor, (const char *)bytes + done, (size_t)(length - done), *offset + done);
        if (step == 0 || (step < 0 && errno != EINTR))
            return refused(ctx, file, step == 0 ? ENOSPC : errno);
        done += NK_MAX(step, 0);
    }
    return NK_OK;
}

nk_status nk_temporary_read(nk_ctx *ctx, const nk_temporary *file, int64_t offset, int64_t length, void *out)
{
    NK_TRY(inject_fault(ctx, file));
    for (int64_t done = 0; done < length;) {
        const ssize_t step =
            pread(file->descriptor, (char *)out + done, (size_t)(length - done), offset + done);
        if (step == 0 || (step < 0 && errno != EINTR))
            return refused(ctx, file, step == 0 ? EIO : errno);
        done += NK_MAX(step, 0);
    }
    return NK_OK;
}

nk_status nk_temporary_extend(nk_ctx *ctx, nk_temporary *file, int64_t length, int64_t *offset)
{
    NK_TRY(inject_fault(ctx, file));
    *offset = grow(file, length);
    int code = EINTR;
    while (code == EINTR)
        code = posix_fallocate(file->descriptor, *offset, length);
    return code ? refused(ctx, file, code) : NK_OK;
}

void nk_temporary_discard(const nk_temporary *file, int64_t offset, int64_t length)
{
    (void)fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

nk_status nk_temporary_map(nk_ctx *ctx, const nk_temporary *file, int64_t length, void **out)
{
    NK_TRY(inject_fault(ctx, file));
    void *bytes = mmap(NULL, (size_t)length, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    if (bytes == MAP_FAILED)
        return refused(ctx, file, errno);
    *out = bytes;
    return NK_OK;
}

bool nk_temporary_is_costly(const nk_temporary *file)
{
    return atomic_load_explicit(&all.bytes, memory_order_relaxed) > file->cheap_bytes;
}
