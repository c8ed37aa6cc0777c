/* Only files with the store's own suffixes are looked at, so nothing else in its folder is ever removed. */
#include "store/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "fs/filesystem.h"
#include "kernel/utf8.h"

#define SUFFIX ".nock"

enum {
    NANOSECONDS = 1000 * 1000 * 1000
};

static bool escape(const char *name, nk_file_name *out)
{
    char *to = out->text;
    for (const char *at = name; *at && to - out->text <= NK_STORE_MAX_NAME; at++) {
        if (*at == '/' || *at == '%')
            to = stpcpy(to, *at == '/' ? "%2F" : "%25");
        else
            *to++ = *at;
    }
    memcpy(to, SUFFIX, sizeof SUFFIX);
    return to - out->text <= NK_STORE_MAX_NAME;
}

nk_status nk_file_name_of(nk_ctx *ctx, const char *name, nk_file_name *out)
{
    if (!escape(name, out))
        return NK_FAIL(ctx, NK_INVALID,
                       "a name in the store has at most %d bytes, of which '/' and '%%' take three",
                       NK_STORE_MAX_NAME);
    if (!*name || !nk_utf8_valid(name, (int64_t)strlen(name)))
        return NK_FAIL(ctx, NK_INVALID, "a name in the store is UTF-8, and is not empty");
    return NK_OK;
}

static bool ends_with(const char *text, const char *suffix)
{
    return strlen(text) > strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

/* False if no name gives this file. */
static bool unescape(const char *file, char name[static NAME_MAX + 1])
{
    if (!ends_with(file, SUFFIX))
        return false;
    char *to = name;
    for (const char *at = file, *end = file + strlen(file) - strlen(SUFFIX); at < end;
         at += *at == '%' ? 3 : 1)
        *to++ = strncmp(at, "%2F", 3) == 0 ? '/' : *at;
    *to = '\0';
    nk_file_name again;
    return escape(name, &again) && strcmp(again.text, file) == 0 && nk_utf8_valid(name, to - name);
}

int nk_stored_open(int folder, const char *file)
{
    return openat(folder, file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

bool nk_stored_mark(int descriptor, nk_mark mark)
{
    return fcntl(descriptor, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = mark, .l_len = 1}) ==
           0;
}

bool nk_stored_is_marked(int descriptor, nk_mark mark)
{
    struct flock probe = {.l_type = F_WRLCK, .l_start = mark, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
}

static int64_t nanoseconds_of(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * NANOSECONDS + (uint64_t)time.tv_nsec);
}

int64_t nk_stored_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_REALTIME, &now);
    return nanoseconds_of(now);
}

/* The kernel's own idea of now moves only every few milliseconds. */
void nk_stored_set_use(int descriptor, int64_t time)
{
    const struct timespec given = {time / NANOSECONDS, time % NANOSECONDS};
    (void)futimens(descriptor, (const struct timespec[]){given, given});
}

static bool find(int folder, const char *file, struct stat *facts)
{
    return folder >= 0 && fstatat(folder, file, facts, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(facts->st_mode);
}

static void remove_if_abandoned(int folder, const char *draft)
{
    NK_AUTO_CLOSE int file = nk_stored_open(folder, draft);
    if (file >= 0 && !nk_stored_is_marked(file, NK_MARK_PIN))
        (void)unlinkat(folder, draft, 0);
}

static nk_status walk(nk_ctx *ctx, DIR *listing, int64_t *count, nk_stored **out)
{
    NK_AUTO_FREE nk_stored *found = NULL;
    int64_t capacity = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        char name[NAME_MAX + 1];
        struct stat facts;
        if (ends_with(entry->d_name, NK_DRAFT_SUFFIX))
            remove_if_abandoned(dirfd(listing), entry->d_name);
        if (!unescape(entry->d_name, name) || !find(dirfd(listing), entry->d_name, &facts))
            continue;
        NK_RESERVE(ctx, found, capacity, *count + 1);
        nk_stored *next = &found[(*count)++];
        *next = (nk_stored){.size = facts.st_size, .used = nanoseconds_of(facts.st_mtim)};
        NK_ASSIGN_MEMORY(next->file,
                         nk_arena_copy(ctx, &ctx->scratch, entry->d_name, strlen(entry->d_name) + 1));
        NK_ASSIGN_MEMORY(next->name, nk_arena_copy(ctx, &ctx->scratch, name, strlen(name) + 1));
    }
    if (found)
        NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, &ctx->scratch, found, *count * sizeof *found));
    return NK_OK;
}

nk_status nk_stored_list(nk_ctx *ctx, const nk_folders *folders, int folder, int64_t *count, nk_stored **out)
{
    *count = 0;
    NK_SCRATCH(ctx, *out, 1);
    if (folder < 0)
        return NK_OK;
    int own = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = own < 0 ? NULL : fdopendir(own);
    if (!listing) {
        const int code = errno;
        nk_close(&own);
        return nk_file_refused(ctx, code, "list the store", folders->path);
    }
    const nk_status status = walk(ctx, listing, count, out);
    (void)closedir(listing);
    return status;
}

bool nk_stored_exists(const nk_folders *folders, const char *file)
{
    struct stat facts;
    return find(folders->memory, file, &facts) || find(folders->disk, file, &facts);
}

int64_t nk_stored_charge_of(const nk_folders *folders, const char *file)
{
    struct stat facts;
    return find(folders->memory, file, &facts) ? nk_stored_charge(facts.st_size) : 0;
}

/* The disk first, since a file there may be an older object that the one in memory hides. */
nk_status nk_stored_remove(nk_ctx *ctx, nk_folders *folders, const char *file)
{
    const int64_t charge = nk_stored_charge_of(folders, file);
    if (folders->disk >= 0 && unlinkat(folders->disk, file, 0) != 0 && errno != ENOENT)
        return nk_file_refused(ctx, errno, "delete from", folders->state.disk);
    if (unlinkat(folders->memory, file, 0) != 0 && errno != ENOENT)
        return nk_file_refused(ctx, errno, "delete from", folders->path);
    nk_folders_release(folders, charge);
    return NK_OK;
}
