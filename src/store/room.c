/* Victims are chosen under the lock and copied outside it, so an eviction holds nobody else up. */
#include "store/room.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/machine.h"
#include "fs/filesystem.h"

enum {
    MOST_ROUNDS = 8, /* in which other clients may take the room first */
    /* Small objects are evicted a little ahead of need, so that few puts have to list the folder. */
    SLACK_SHARE = 32,
    LEAST_SLACK_OBJECTS = 8,
};

/* The bytes that are reserved from `start` up to `end`. `*last` rises to the end of the last reservation. */
static int64_t count_reserved(int state_file, int64_t start, int64_t end, int64_t *last)
{
    int64_t total = 0;
    while (start < end) {
        struct flock found = {.l_type = F_WRLCK, .l_start = start, .l_len = end - start};
        if (fcntl(state_file, F_OFD_GETLK, &found) != 0 || found.l_type == F_UNLCK || found.l_len == 0)
            break;
        total += found.l_len + count_reserved(state_file, start, found.l_start, last);
        start = found.l_start + found.l_len;
        *last = NK_MAX(*last, start);
    }
    return total;
}

typedef struct {
    nk_folders *folders;
    int64_t capacity;
    const char *file;
    int64_t size;

    int64_t victim_count;
    nk_stored *victims;
} search;

static nk_status start_in_memory(nk_ctx *ctx, const search *self, int64_t place, nk_draft **out)
{
    NK_AUTO(nk_draft) *draft = NULL;
    NK_TRY(nk_draft_new(ctx, self->folders, self->file, self->size, false, &draft));
    const struct flock range = {.l_type = F_RDLCK, .l_start = place, .l_len = nk_stored_charge(self->size)};
    draft->reservation = nk_stored_open(self->folders->memory, NK_STORE_STATE);
    if (draft->reservation < 0 || fcntl(draft->reservation, F_OFD_SETLK, &range) != 0)
        return nk_file_refused(ctx, errno, "reserve room in the store", self->folders->path);
    *out = NK_MOVE(draft);
    return NK_OK;
}

static nk_status start_on_disk(nk_ctx *ctx, const search *self, nk_draft **out)
{
    NK_STORE_LOCK(ctx, self->folders);
    return nk_draft_new(ctx, self->folders, self->file, self->size, true, out);
}

static bool may_go(int descriptor)
{
    return descriptor >= 0 && !nk_stored_is_marked(descriptor, NK_MARK_PIN) &&
           !nk_stored_is_marked(descriptor, NK_MARK_EVICTION);
}

static int by_last_use(const void *first, const void *second)
{
    const int64_t a = ((const nk_stored *)first)->used, b = ((const nk_stored *)second)->used;
    return (a > b) - (a < b);
}

/* None, unless they would free enough. */
static void choose_victims(search *self, int64_t count, nk_stored *objects, int64_t shortage, int64_t slack)
{
    qsort(objects, (size_t)count, sizeof *objects, by_last_use);
    int64_t chosen = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t charge = nk_stored_charge(objects[i].size);
        if (shortage <= 0 && (charge > slack / LEAST_SLACK_OBJECTS || shortage <= -slack))
            break;
        NK_AUTO_CLOSE int file = nk_stored_open(self->folders->memory, objects[i].file);
        if (!may_go(file))
            continue;
        objects[chosen++] = objects[i];
        shortage -= charge;
    }
    self->victims = objects;
    self->victim_count = shortage <= 0 ? chosen : 0;
}

/* Gives a draft in memory, or victims, or neither. */
static nk_status survey(nk_ctx *ctx, search *self, nk_draft **out)
{
    nk_folders *folders = self->folders;
    NK_STORE_LOCK(ctx, folders);
    struct statvfs system;
    const bool is_bounded = fstatvfs(folders->memory, &system) == 0 && system.f_blocks;
    const int64_t whole = is_bounded ? (int64_t)(system.f_blocks * system.f_frsize) : INT64_MAX;
    const int64_t unused = is_bounded ? (int64_t)(system.f_bavail * system.f_frsize) : INT64_MAX;
    if (!self->capacity)
        self->capacity = NK_MIN(whole / 2, nk_machine_memory() / 4);
    const int64_t charge = nk_stored_charge(self->size);
    int64_t place = 0;
    const int64_t allowed = self->capacity - count_reserved(folders->state_file, 0, INT64_MAX, &place);
    self->victim_count = 0;
    if (charge > allowed)
        return NK_OK;
    if (charge <= NK_MIN(allowed - folders->state.used, unused))
        return start_in_memory(ctx, self, place, out);

    int64_t count, used = 0;
    nk_stored *objects;
    NK_TRY(nk_stored_list(ctx, folders, folders->memory, &count, &objects));
    for (int64_t i = 0; i < count; i++)
        used += nk_stored_charge(objects[i].size);
    nk_folders_release(folders, folders->state.used - used);
    const int64_t shortage = charge - NK_MIN(allowed - used, unused);
    if (shortage <= 0)
        return start_in_memory(ctx, self, place, out);
    choose_victims(self, count, objects, shortage, NK_MIN(self->capacity, used) / SLACK_SHARE);
    return NK_OK;
}

/* Gives no draft if the victim has meanwhile been got, deleted, or taken by another client. */
static nk_status begin_eviction(nk_ctx *ctx, nk_folders *folders, const char *file, int *victim,
                                nk_draft **out)
{
    NK_STORE_LOCK(ctx, folders);
    struct stat facts;
    *victim = nk_stored_open(folders->memory, file);
    if (!may_go(*victim) || fstat(*victim, &facts) != 0 || !nk_stored_mark(*victim, NK_MARK_EVICTION))
        return NK_OK;
    return nk_draft_new(ctx, folders, file, facts.st_size, true, out);
}

static nk_status copy(nk_ctx *ctx, int victim, const nk_draft *draft)
{
    if (draft->size == 0)
        return NK_OK;
    NK_TRY(nk_draft_allocate(ctx, draft));
    void *bytes = mmap(NULL, (size_t)draft->size, PROT_READ, MAP_SHARED, victim, 0);
    if (bytes == MAP_FAILED)
        return nk_file_refused(ctx, errno, "evict an object from", draft->folders->path);
    const nk_status status = nk_draft_write(ctx, draft, 0, bytes, draft->size);
    (void)munmap(bytes, (size_t)draft->size);
    return status;
}

static nk_status evict(nk_ctx *ctx, nk_folders *folders, const nk_stored *object)
{
    NK_AUTO_CLOSE int victim = -1;
    NK_AUTO(nk_draft) *draft = NULL;
    NK_TRY(begin_eviction(ctx, folders, object->file, &victim, &draft));
    if (!draft)
        return NK_OK;
    NK_TRY(copy(ctx, victim, draft));
    NK_STORE_LOCK(ctx, folders);
    struct stat held, named;
    if (fstat(victim, &held) != 0 ||
        fstatat(folders->memory, object->file, &named, AT_SYMLINK_NOFOLLOW) != 0 ||
        held.st_ino != named.st_ino || nk_stored_is_marked(victim, NK_MARK_PIN))
        return NK_OK;
    return nk_draft_publish(ctx, draft, object->used);
}

static bool is_full(const nk_ctx *ctx, nk_status status)
{
    const int code = ctx->error.system_errno;
    return status == NK_IO && (code == ENOSPC || code == EDQUOT || code == ENOMEM);
}

/* No draft if memory has no room. */
static nk_status find_in_memory(nk_ctx *ctx, search *self, nk_draft **out)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        NK_SCRATCH_SCOPE(ctx);
        NK_AUTO(nk_draft) *draft = NULL;
        NK_TRY(survey(ctx, self, &draft));
        if (draft) {
            NK_TRY(nk_draft_allocate(ctx, draft));
            *out = NK_MOVE(draft);
        }
        if (self->victim_count == 0)
            break;
        for (int64_t i = 0; i < self->victim_count; i++)
            NK_TRY(evict(ctx, self->folders, &self->victims[i]));
    }
    return NK_OK;
}

nk_status nk_room_find(nk_ctx *ctx, nk_folders *folders, int64_t capacity, const char *file, int64_t size,
                       nk_draft **out)
{
    search self = {folders, capacity, file, size};
    NK_AUTO(nk_draft) *draft = NULL;
    /* Another program may fill the memory at any time, and the disk may be too full for a large victim. */
    const nk_status status = find_in_memory(ctx, &self, &draft);
    if (!is_full(ctx, status))
        NK_TRY(status);
    ctx->error.status = NK_OK;
    if (!draft) {
        NK_TRY(start_on_disk(ctx, &self, &draft));
        NK_TRY(nk_draft_allocate(ctx, draft));
    }
    *out = NK_MOVE(draft);
    return NK_OK;
}
