/* All files are reached through descriptors of folders that were checked after they were opened, so renaming
 * a folder or putting a link in its place redirects nothing. */
#include "store/folders.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/hash.h"
#include "fs/filesystem.h"
#include "store/layout.h"

#define STATE_MAGIC "NOCKSTO"
#define DISK_PREFIX "nock-store-"
#define UNKNOWN_USE ((int64_t)1 << 60)

enum {
    LEAST_PAUSE = 50 * 1000,
    MOST_PAUSE = 10 * 1000 * 1000,
    LOCK_SECONDS = 60,
    STAMP_SIZE = 32,
};

nk_status nk_store_pause(nk_ctx *ctx, int64_t start)
{
    NK_TRY(nk_ctx_check(ctx));
    const int64_t share = (nk_clock_nanoseconds() - start) / 8;
    (void)nanosleep(&(struct timespec){0, NK_MIN(NK_MAX(share, LEAST_PAUSE), MOST_PAUSE)}, NULL);
    return NK_OK;
}

bool nk_is_on_filesystem(int descriptor, long magic)
{
    struct statfs system;
    return fstatfs(descriptor, &system) == 0 && system.f_type == magic;
}

int nk_open_private_folder(int parent, const char *path)
{
    int folder = openat(parent, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat facts;
    if (folder >= 0 && (fstat(folder, &facts) != 0 || facts.st_uid != geteuid() || facts.st_mode & 077)) {
        nk_close(&folder);
        errno = EPERM;
    }
    return folder;
}

static nk_status refuse_folder(nk_ctx *ctx, int code, const char *path, const char *remedy)
{
    struct stat facts;
    const char *fault = lstat(path, &facts) != 0    ? NULL
                        : S_ISLNK(facts.st_mode)    ? "it is a symbolic link"
                        : !S_ISDIR(facts.st_mode)   ? "it is not a folder"
                        : facts.st_uid != geteuid() ? "it belongs to another user"
                        : facts.st_mode & 077       ? "other users have access, which `chmod 700` would end"
                                                    : NULL;
    char text[128];
    nk_error_set(ctx, NK_IO, "cannot keep the store in '%.400s': %s%s", path,
                 fault ? fault : strerror_r(code, text, sizeof text), remedy);
    ctx->error.system_errno = fault ? EPERM : code;
    return NK_IO;
}

/* Without an ending of "/" or "/.", behind which a link would be followed. */
static nk_status copy_path(nk_ctx *ctx, const char *path, char out[static PATH_MAX])
{
    size_t length = strlen(path);
    if (length >= PATH_MAX - 2 * NAME_MAX)
        return NK_FAIL(ctx, NK_INVALID, "the path of a store's folder is too long: '%.100s...'", path);
    while (length > 1 && (path[length - 1] == '/' || (path[length - 1] == '.' && path[length - 2] == '/')))
        length--;
    *(char *)mempcpy(out, path, length) = '\0';
    return NK_OK;
}

nk_status nk_folders_open(nk_ctx *ctx, const nk_store_settings *settings, nk_folders **out)
{
    NK_AUTO(nk_folders) *self = NULL;
    NK_NEW(ctx, self, 1);
    self->memory = self->lock = self->state_file = self->disk = -1;
    if (settings->folder)
        NK_TRY(copy_path(ctx, settings->folder, self->path));
    else
        (void)snprintf(self->path, sizeof self->path, "/dev/shm/nock-store-%u", geteuid());
    const char *disk = settings->disk_folder;
    NK_TRY(copy_path(ctx, disk ? disk : access("/var/tmp", W_OK) ? "/tmp" : "/var/tmp", self->disk_parent));
    self->memory = nk_open_private_folder(AT_FDCWD, self->path);
    if (self->memory < 0 && errno == ENOENT && (mkdir(self->path, 0700) == 0 || errno == EEXIST))
        self->memory = nk_open_private_folder(AT_FDCWD, self->path);
    if (self->memory < 0)
        return refuse_folder(ctx, errno, self->path, "; NOCK_STORE_DIR names another folder");
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_folders_free(nk_folders *folders)
{
    if (folders)
        nk_close(&folders->memory);
    nk_free(folders);
}

/* A child that another thread has forked shares the lock's descriptor. So each attempt has a new one, and
 * unlocking does more than close it. */
static nk_status take_lock(nk_ctx *ctx, nk_folders *self)
{
    for (const int64_t start = nk_clock_nanoseconds();;) {
        self->lock = openat(self->memory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (self->lock >= 0 && flock(self->lock, LOCK_EX | LOCK_NB) == 0)
            return NK_OK;
        if (errno != EWOULDBLOCK && errno != EINTR)
            return nk_file_refused(ctx, errno, "lock the store", self->path);
        nk_close(&self->lock);
        if (nk_clock_nanoseconds() - start > LOCK_SECONDS * (int64_t)1e9)
            return NK_FAIL(ctx, NK_IO,
                           "the store '%.400s' has been locked for %d seconds; is a client stopped?",
                           self->path, LOCK_SECONDS);
        NK_TRY(nk_store_pause(ctx, start));
    }
}

static nk_status read_state(nk_ctx *ctx, nk_folders *self)
{
    nk_store_state *state = &self->state;
    self->state_file = openat(self->memory, NK_STORE_STATE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    const ssize_t size = self->state_file < 0 ? -1 : pread(self->state_file, state, sizeof *state, 0);
    const ssize_t path_size = size - (ssize_t)offsetof(nk_store_state, disk);
    if (size < 0)
        return nk_file_refused(ctx, errno, "open the store", self->path);
    if (size == 0)
        *state = (nk_store_state){STATE_MAGIC, NK_STORE_VERSION, UNKNOWN_USE};
    else if (path_size < 1 || memcmp(state->magic, STATE_MAGIC, sizeof state->magic) != 0 ||
             !memchr(state->disk, 0, (size_t)path_size))
        return NK_FAIL(ctx, NK_CORRUPT,
                       "the file '%.400s/%s' is damaged; remove it, and only evicted objects are lost",
                       self->path, NK_STORE_STATE);
    if (state->version != NK_STORE_VERSION)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the store '%.400s' has format %lld, and this nock knows only %d",
                       self->path, (long long)state->version, NK_STORE_VERSION);
    if (state->used < 0 || state->used > UNKNOWN_USE)
        state->used = UNKNOWN_USE;
    return NK_OK;
}

/* One write within one page, which a signal cannot cut short. */
static bool write_state(const nk_folders *self)
{
    const size_t size = offsetof(nk_store_state, disk) + strlen(self->state.disk) + 1;
    errno = ENOSPC;
    return pwrite(self->state_file, &self->state, size, 0) == (ssize_t)size;
}

nk_status nk_folders_lock(nk_ctx *ctx, nk_folders *folders)
{
    NK_TRY(take_lock(ctx, folders));
    NK_TRY(read_state(ctx, folders));
    const char *disk = folders->state.disk;
    if (*disk && (folders->disk = nk_open_private_folder(AT_FDCWD, disk)) < 0 && errno != ENOENT)
        return refuse_folder(ctx, errno, disk, "; evicted objects are kept there");
    return NK_OK;
}

void nk_folders_unlock(nk_folders *const *folders)
{
    nk_folders *self = *folders;
    if (self->lock >= 0)
        (void)flock(self->lock, LOCK_UN);
    nk_close(&self->lock);
    nk_close(&self->state_file);
    nk_close(&self->disk);
}

nk_status nk_folders_charge(nk_ctx *ctx, nk_folders *folders, int64_t bytes)
{
    folders->state.used += bytes;
    return write_state(folders) ? NK_OK : nk_file_refused(ctx, errno, "write to the store", folders->path);
}

void nk_folders_release(nk_folders *folders, int64_t bytes)
{
    folders->state.used -= bytes;
    if (bytes)
        (void)write_state(folders);
}

/* 0 if the file cannot be read. */
static uint32_t hash_of_file(const char *path)
{
    NK_AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    char text[256];
    const ssize_t length = file < 0 ? 0 : read(file, text, sizeof text);
    return length > 0 ? (uint32_t)nk_hash_bytes(text, length) | 1 : 0;
}

/* How the name of a folder on disk starts: with the machine, and then with the run of it that the store will
 * not outlast, or zeros. Gives the length up to that run. */
static size_t write_stamp(bool is_volatile, char out[static STAMP_SIZE])
{
    const uint32_t machine = 31 * hash_of_file("/proc/sys/kernel/hostname") + hash_of_file("/etc/machine-id");
    const uint32_t run = is_volatile ? hash_of_file("/proc/sys/kernel/random/boot_id") : 0;
    return (size_t)snprintf(out, STAMP_SIZE, DISK_PREFIX "%08x-%08x-", machine, run) - strlen("12345678-");
}

bool nk_folders_is_orphan(const char *name)
{
    if (strncmp(name, DISK_PREFIX, strlen(DISK_PREFIX)) != 0)
        return false;
    char now[STAMP_SIZE], lasting[STAMP_SIZE];
    const size_t machine = write_stamp(true, now);
    (void)write_stamp(false, lasting);
    const size_t both = strlen(now);
    return strncmp(name, now, machine) == 0 && strcmp(now, lasting) != 0 && strncmp(name, now, both) != 0 &&
           strncmp(name, lasting, both) != 0;
}

/* The name is random, so that nobody can take it first and stores can share a parent. */
nk_status nk_folders_need_disk(nk_ctx *ctx, nk_folders *folders)
{
    if (folders->disk >= 0)
        return NK_OK;
    char stamp[STAMP_SIZE], parent[PATH_MAX];
    (void)write_stamp(nk_is_on_filesystem(folders->memory, TMPFS_MAGIC), stamp);
    (void)mkdir(folders->disk_parent, 0700);
    char *path = folders->state.disk;
    errno = ENAMETOOLONG;
    if (!realpath(folders->disk_parent, parent) ||
        snprintf(path, sizeof folders->state.disk, "%s/%sXXXXXX", parent, stamp) >=
            (int)sizeof folders->state.disk ||
        !mkdtemp(path) || (folders->disk = nk_open_private_folder(AT_FDCWD, path)) < 0)
        return nk_file_refused(ctx, errno, "make room in the store by evicting to", folders->disk_parent);
    const nk_status status = nk_folders_charge(ctx, folders, 0); /* which writes the state */
    if (status != NK_OK)
        (void)rmdir(path);
    return status;
}
