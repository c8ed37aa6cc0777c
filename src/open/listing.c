/* A walk keeps one path, which grows and shrinks, and holds no descriptor while it descends. */
#include "open/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "fs/filesystem.h"

void nk_listing_destroy(nk_listing *listing)
{
    nk_arena_destroy(&listing->arena);
    nk_free(listing->files);
}

nk_status nk_path_resolve(nk_ctx *ctx, const char *path, const char **out)
{
    const size_t scheme = strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.-");
    if (scheme > 0 && strncmp(path + scheme, "://", 3) == 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' is a URL, and nock opens only local files", path);
    const char *home = getenv("HOME");
    *out = path;
    if (!home || strncmp(path, "~/", 2) != 0)
        return NK_OK;
    char *expanded;
    NK_SCRATCH(ctx, expanded, (int64_t)(strlen(home) + strlen(path)));
    (void)stpcpy(stpcpy(expanded, home), path + 1);
    *out = expanded;
    return NK_OK;
}

static bool has_wildcard(const char *text)
{
    return strpbrk(text, "*?[");
}

bool nk_path_is_glob(const char *path)
{
    return has_wildcard(path) && lstat(path, &(struct stat){0}) != 0;
}

static nk_status add_file(nk_ctx *ctx, const char *path, size_t keys_from, nk_listing *listing)
{
    const char *slash = strrchr(path + keys_from, '/');
    const int64_t length = slash ? slash - path - (int64_t)keys_from : 0;
    char *folders;
    if (listing->count == INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "there are more than the limit of 2^31 files");
    NK_RESERVE(ctx, listing->files, listing->capacity, listing->count + 1);
    nk_listed_file *file = &listing->files[listing->count];
    NK_ASSIGN_MEMORY(file->path, nk_arena_copy(ctx, &listing->arena, path, (int64_t)strlen(path) + 1));
    NK_ASSIGN_MEMORY(folders, nk_arena_copy(ctx, &listing->arena, path + keys_from, length + 1));
    folders[length] = '\0';
    file->folders = folders;
    listing->count++;
    return NK_OK;
}

nk_status nk_list_file(nk_ctx *ctx, const char *path, bool whole_path, nk_listing *listing)
{
    return add_file(ctx, path, whole_path ? 0 : strlen(path), listing);
}

typedef struct {
    nk_ctx *ctx;
    nk_listing *listing;
    size_t keys_from;
    bool takes_underscores; /* a step of the glob asks for them */
    char **steps_end;
    char path[PATH_MAX];
} walk;

typedef struct entry entry;
struct entry {
    const entry *next;
    unsigned char type;
    char name[];
};

typedef struct ancestor ancestor;
struct ancestor {
    const ancestor *parent;
    dev_t device;
    ino_t inode;
};

static const char *folder_name(const walk *self)
{
    return self->path[0] ? self->path : ".";
}

/* Puts `name` after the first `length` bytes of the path. */
static nk_status go_to(walk *self, size_t length, const char *name)
{
    self->path[length] = '\0';
    if (length + strlen(name) + 2 > sizeof self->path)
        return nk_file_refused(self->ctx, ENAMETOOLONG, "list", self->path);
    (void)stpcpy(stpcpy(self->path + length, length && self->path[length - 1] != '/' ? "/" : ""), name);
    return NK_OK;
}

/* Of the path, through links: DT_REG, DT_DIR, or something else. */
static int type_here(const walk *self, int listed_type)
{
    struct stat status;
    if (listed_type != DT_UNKNOWN && listed_type != DT_LNK)
        return listed_type;
    return stat(folder_name(self), &status) == 0 ? IFTODT(status.st_mode) : DT_UNKNOWN;
}

static void close_folder(DIR *folder)
{
    if (folder)
        (void)closedir(folder);
}
NK_DEFINE_AUTO(DIR, close_folder)

/* The entries are in scratch memory. */
static nk_status read_folder(const walk *self, ancestor *here, const entry **out)
{
    nk_ctx *ctx = self->ctx;
    struct stat status;
    NK_TRY(nk_ctx_check(ctx));
    NK_AUTO(DIR) *folder = opendir(folder_name(self));
    if (!folder || fstat(dirfd(folder), &status) != 0)
        return nk_file_refused(ctx, errno, "list", folder_name(self));
    *here = (ancestor){here->parent, status.st_dev, status.st_ino};
    for (const ancestor *above = here->parent; above; above = above->parent) {
        if (above->device == here->device && above->inode == here->inode) {
            nk_error_set(ctx, NK_IO, "the link '%s' leads back to a folder above it", self->path);
            ctx->error.system_errno = ELOOP;
            return NK_IO;
        }
    }
    for (const struct dirent *found; errno = 0, (found = readdir(folder));) {
        if (strcmp(found->d_name, ".") == 0 || strcmp(found->d_name, "..") == 0)
            continue;
        entry *item;
        const size_t name_size = strlen(found->d_name) + 1;
        NK_ASSIGN_MEMORY(item, nk_arena_alloc(ctx, &ctx->scratch, (int64_t)(sizeof *item + name_size), 1));
        *item = (entry){*out, found->d_type};
        memcpy(item->name, found->d_name, name_size);
        *out = item;
    }
    return errno ? nk_file_refused(ctx, errno, "list", folder_name(self)) : NK_OK;
}

/* Adds the file at the path, or all those beneath it. */
static nk_status add_here(walk *self, int type, const ancestor *parent)
{
    if (type != DT_DIR)
        return type == DT_REG ? add_file(self->ctx, self->path, self->keys_from, self->listing) : NK_OK;
    NK_SCRATCH_SCOPE(self->ctx);
    const size_t length = strlen(self->path);
    ancestor here = {parent};
    const entry *item = NULL;
    NK_TRY(read_folder(self, &here, &item));
    for (; item; item = item->next) {
        if (item->name[0] == '.' || item->name[0] == '_')
            continue;
        NK_TRY(go_to(self, length, item->name));
        NK_TRY(add_here(self, type_here(self, item->type), &here));
    }
    return NK_OK;
}

/* Adds what matches the steps from `step` on, beneath the path. */
static nk_status match_here(walk *self, char *const *step, int type, const ancestor *parent)
{
    if (step == self->steps_end)
        return add_here(self, type, NULL);
    const size_t length = strlen(self->path);
    if (type != DT_DIR)
        return NK_OK;
    if (!has_wildcard(*step)) {
        NK_TRY(go_to(self, length, *step));
        return match_here(self, step + 1, type_here(self, DT_UNKNOWN), NULL);
    }
    const bool is_any_depth = strcmp(*step, "**") == 0;
    if (is_any_depth) {
        NK_TRY(match_here(self, step + 1, type, NULL));
        self->path[length] = '\0';
        if (step + 1 == self->steps_end && !self->takes_underscores)
            return NK_OK;
    }
    NK_SCRATCH_SCOPE(self->ctx);
    ancestor here = {parent};
    const entry *item = NULL;
    const nk_status status = read_folder(self, &here, &item);
    /* As in a shell, what cannot be entered matches nothing. */
    const int code = self->ctx->error.system_errno;
    if (status != NK_OK)
        return status == NK_IO && (code == EACCES || code == ELOOP) ? NK_OK : status;
    for (; item; item = item->next) {
        if ((item->name[0] == '_' && !self->takes_underscores) ||
            fnmatch(*step, item->name, FNM_PERIOD | FNM_NOESCAPE) != 0)
            continue;
        NK_TRY(go_to(self, length, item->name));
        NK_TRY(
            match_here(self, step + !is_any_depth, type_here(self, item->type), is_any_depth ? &here : NULL));
    }
    return NK_OK;
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const nk_listed_file *)a)->path, ((const nk_listed_file *)b)->path);
}

static void put_in_order(nk_listing *listing, int64_t first)
{
    if (listing->count == first)
        return;
    nk_listed_file *files = listing->files;
    qsort(files + first, (size_t)(listing->count - first), sizeof *files, compare_paths);
    int64_t last = first;
    for (int64_t i = first + 1; i < listing->count; i++) {
        if (compare_paths(&files[last], &files[i]) != 0)
            files[++last] = files[i];
    }
    listing->count = last + 1;
}

nk_status nk_list_folder(nk_ctx *ctx, const char *path, bool whole_path, nk_listing *listing)
{
    const int64_t first = listing->count;
    walk self = {ctx, listing, whole_path ? 0 : strlen(path)};
    NK_TRY(go_to(&self, 0, path));
    NK_TRY(add_here(&self, DT_DIR, NULL));
    put_in_order(listing, first);
    return NK_OK;
}

nk_status nk_list_matches(nk_ctx *ctx, const char *pattern, nk_listing *listing)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t first = listing->count, size = (int64_t)strlen(pattern) + 1;
    if (size > PATH_MAX)
        return nk_file_refused(ctx, ENAMETOOLONG, "list", "the glob");
    char *rest, **steps;
    NK_ASSIGN_MEMORY(rest, nk_arena_copy(ctx, &ctx->scratch, pattern, size));
    NK_SCRATCH(ctx, steps, size);
    walk self = {ctx, listing, .steps_end = steps, .path = {pattern[0] == '/' ? '/' : '\0'}};
    for (char *step; (step = strsep(&rest, "/"));) {
        const bool repeats =
            self.steps_end > steps && strcmp(step, "**") == 0 && strcmp(self.steps_end[-1], step) == 0;
        self.takes_underscores |= step[0] == '_' && has_wildcard(step);
        if (!repeats && (step[0] || !rest))
            *self.steps_end++ = step;
    }
    NK_TRY(match_here(&self, steps, DT_DIR, NULL));
    put_in_order(listing, first);
    return NK_OK;
}
