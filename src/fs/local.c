/* Local files. They are read with pread, or mapped for a reader that uses their bytes as they are.
 *
 * A file keeps its descriptor, and so outlives a rename or a removal, while we hold few: 128, or a
 * quarter of the process's allowance. Past that, it is opened again for each read and must still be the same
 * file. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "fs/filesystem.h"
#include "fs/mapping.h"

typedef struct {
    nk_file base;
    int descriptor;       /* -1 if it is not kept */
    const char *resolved; /* then its absolute path, since the working directory may change */
    struct stat identity;
    nk_mapping *mapping;
    char names[];
} local_file;

enum {
    MOST_DESCRIPTORS_KEPT = 128,
    MAPPED_SHARE_OF_LIMIT = 16,
    COARSE_TICK_SECONDS = 2,
};

static atomic_int_fast64_t descriptors_kept;

static void close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        (void)close(*descriptor);
}

#define AUTO_DESCRIPTOR __attribute__((cleanup(close_descriptor))) int

static int move_descriptor(int *descriptor)
{
    const int moved = *descriptor;
    *descriptor = -1;
    return moved;
}

/* O_NONBLOCK keeps a pipe without a writer from hanging us; regular files ignore it. */
static int open_for_reading(const char *path)
{
    int descriptor;
    do
        descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    while (descriptor < 0 && errno == EINTR);
    return descriptor;
}

/* The time of the last status change is no guide: renames and new links move it too. */
static bool same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

static nk_status read_descriptor(nk_ctx *ctx, const local_file *file, int descriptor, int64_t offset,
                                 int64_t length, char *out)
{
    int64_t done = 0;
    while (done < length) {
        const ssize_t got = pread(descriptor, out + done, (size_t)(length - done), offset + done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return nk_file_refused(ctx, errno, "read", file->base.path);
        done += NK_MAX(got, 0);
    }
    /* A write stamps the file before it changes any byte, so a look after the read misses none. */
    struct stat now;
    if (fstat(descriptor, &now) != 0)
        return nk_file_refused(ctx, errno, "read", file->base.path);
    if (done < length || !same_contents(&now, &file->identity))
        return NK_FAIL(ctx, NK_IO, "'%s' was changed after it was opened; read it again", file->base.path);
    if (file->mapping && nk_mapping_is_lost(file->mapping))
        return nk_file_refused(ctx, EIO, "read", file->base.path);
    if (file->mapping)
        nk_mappings_trim(nk_pool_limit(ctx->pool) / MAPPED_SHARE_OF_LIMIT);
    return NK_OK;
}

static nk_status local_read(nk_ctx *ctx, const nk_file *base, int64_t offset, int64_t length, void *out)
{
    const local_file *file = (const local_file *)base;
    if (file->descriptor >= 0)
        return read_descriptor(ctx, file, file->descriptor, offset, length, out);
    AUTO_DESCRIPTOR descriptor = open_for_reading(file->resolved);
    if (descriptor < 0)
        return nk_file_refused(ctx, errno, "reopen", base->path);
    return read_descriptor(ctx, file, descriptor, offset, length, out);
}

static const uint8_t *local_view(nk_file *base)
{
    local_file *file = (local_file *)base;
    if (!file->mapping && file->descriptor >= 0)
        file->mapping = nk_mapping_new(file->descriptor, base->size);
    return file->mapping ? nk_mapping_bytes(file->mapping) : NULL;
}

/* The device is left out, since hosts number a shared one differently. The time of the last status change is
 * in, since no program can set it back. */
static void local_identify(const nk_file *base, nk_digest *digest)
{
    const struct stat *seen = &((const local_file *)base)->identity;
    const char *slash = strrchr(base->path, '/');
    const char *copies = digest->folder_of_copies;
    nk_digest_text(digest, slash ? slash + 1 : base->path);
    if (copies && slash == base->path + strnlen(base->path, strlen(copies)) &&
        strncmp(base->path, copies, strlen(copies)) == 0)
        return;
    NK_DIGEST_NUMBERS(digest, (int64_t)seen->st_ino, seen->st_mtim.tv_sec, seen->st_mtim.tv_nsec,
                      seen->st_ctim.tv_sec, seen->st_ctim.tv_nsec);
    /* Where times are whole seconds, a second change may still get the stamp of the first. */
    digest->is_in_doubt |=
        seen->st_ctim.tv_nsec == 0 && time(NULL) - seen->st_ctim.tv_sec <= COARSE_TICK_SECONDS;
}

static void local_close(nk_file *base)
{
    local_file *file = (local_file *)base;
    nk_mapping_free(file->mapping);
    if (file->descriptor >= 0)
        atomic_fetch_sub(&descriptors_kept, 1);
    close_descriptor(&file->descriptor);
    nk_free(file);
}

static bool may_keep_descriptor(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
           (rlim_t)atomic_load(&descriptors_kept) < NK_MIN(limit.rlim_cur / 4, MOST_DESCRIPTORS_KEPT);
}

static nk_status local_open(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_file **out)
{
    AUTO_DESCRIPTOR descriptor = open_for_reading(path);
    struct stat identity;
    if (descriptor < 0 || fstat(descriptor, &identity) != 0)
        return nk_file_refused(ctx, errno, "open", path);
    if (S_ISDIR(identity.st_mode))
        return nk_file_refused(ctx, EISDIR, "open", path);
    if (!S_ISREG(identity.st_mode))
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' is not a regular file", path);

    const bool keep = filesystem == &nk_local_filesystem && may_keep_descriptor();
    char resolved[PATH_MAX];
    resolved[0] = '\0';
    if (!keep && !realpath(path, resolved))
        return nk_file_refused(ctx, errno, "open", path);

    const size_t path_size = strlen(path) + 1;
    const size_t resolved_size = strlen(resolved) + 1;
    local_file *file;
    NK_ASSIGN_MEMORY(file, nk_alloc(ctx, (int64_t)(sizeof *file + path_size + resolved_size), 1));
    *file = (local_file){.base = {.size = identity.st_size,
                                  .read = local_read,
                                  .close = local_close,
                                  .view = local_view,
                                  .identify = local_identify},
                         .descriptor = -1,
                         .identity = identity};
    file->base.path = memcpy(file->names, path, path_size);
    file->resolved = memcpy(file->names + path_size, resolved, resolved_size);
    if (keep) {
        atomic_fetch_add(&descriptors_kept, 1);
        file->descriptor = move_descriptor(&descriptor);
    }
    *out = &file->base;
    return NK_OK;
}

const nk_filesystem nk_local_filesystem = {.open = local_open};

const nk_filesystem *nk_local_filesystem_for(int64_t file_count)
{
    static const nk_filesystem holding_none = {.open = local_open};
    return file_count > NK_MOST_FILES_HELD_TOGETHER ? &holding_none : &nk_local_filesystem;
}
