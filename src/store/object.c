/* Making objects and getting them. An object that was got is a private mapping of its file: pages are shared
 * until they are written to, and the mapping holds the pin. */
#include <errno.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "fs/filesystem.h"
#include "store/decode.h"
#include "store/encode.h"
#include "store/room.h"

nk_object *nk_object_ref(nk_object *object)
{
    atomic_fetch_add_explicit(&object->references, 1, memory_order_relaxed);
    return object;
}

void nk_object_unref(nk_object *object)
{
    if (!object || atomic_fetch_sub(&object->references, 1) != 1)
        return;
    if (object->bytes)
        (void)munmap(object->bytes, (size_t)object->size);
    nk_close(&object->descriptor);
    nk_draft_free(object->draft);
    nk_arena_destroy(&object->arena);
    nk_pool_unref(object->pool);
    nk_free(object);
}

/* In the same place, if it is mapped already. */
static nk_status map(nk_ctx *ctx, nk_object *self, int descriptor, int sharing)
{
    void *bytes = mmap(self->bytes, (size_t)self->size, PROT_READ | PROT_WRITE,
                       sharing | MAP_NORESERVE | (self->bytes ? MAP_FIXED : 0), descriptor, 0);
    if (bytes == MAP_FAILED)
        return nk_file_refused(ctx, errno, "map the object", self->name);
    self->bytes = bytes;
    return NK_OK;
}

static nk_status object_new(nk_ctx *ctx, const char *name, int descriptor, int sharing, nk_object **out)
{
    NK_AUTO(nk_object) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_object){.references = 1, .pool = nk_pool_ref(ctx->pool), .descriptor = -1};
    memcpy(self->name, name, strlen(name) + 1);
    struct stat facts;
    if (fstat(descriptor, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0)
        return nk_object_damaged(ctx, self);
    self->size = facts.st_size;
    NK_TRY(map(ctx, self, descriptor, sharing));
    NK_TRY(nk_decode(ctx, self));
    *out = NK_MOVE(self);
    return NK_OK;
}

/* An overlay maps the file beneath it, and drops the locks of its own with their descriptor. */
static void keep_pin(nk_object *self, int *descriptor)
{
    if (nk_is_on_filesystem(*descriptor, OVERLAYFS_SUPER_MAGIC)) {
        self->descriptor = *descriptor;
        *descriptor = -1;
    }
}

static nk_status refuse_if_taken(nk_ctx *ctx, const nk_folders *folders, const char *name, const char *file)
{
    if (!nk_stored_exists(folders, file))
        return NK_OK;
    nk_error_set(ctx, NK_IO, "the store already has an object '%s'; delete it first, or ask to replace it",
                 name);
    ctx->error.system_errno = EEXIST;
    return NK_IO;
}

static nk_status publish(nk_ctx *ctx, nk_draft *draft, const char *name)
{
    NK_STORE_LOCK(ctx, draft->folders);
    if (!draft->replaces)
        NK_TRY(refuse_if_taken(ctx, draft->folders, name, draft->file.text));
    return nk_draft_publish(ctx, draft, nk_stored_now());
}

nk_status nk_object_create(nk_ctx *ctx, const nk_store_settings *settings, const char *name,
                           const nk_item *root, bool replace, nk_object **out)
{
    nk_file_name file;
    NK_AUTO(nk_folders) *folders = NULL;
    NK_TRY(nk_file_name_of(ctx, name, &file));
    NK_TRY(nk_folders_open(ctx, settings, &folders));
    if (!replace) { /* before any work, and again in the end */
        NK_STORE_LOCK(ctx, folders);
        NK_TRY(refuse_if_taken(ctx, folders, name, file.text));
    }
    NK_AUTO_ENCODING encoding = {0};
    NK_AUTO(nk_draft) *draft = NULL;
    NK_TRY(nk_encode(ctx, root, &encoding));
    NK_TRY(nk_room_find(ctx, folders, settings->capacity, file.text, encoding.size, &draft));
    draft->replaces = replace;
    NK_TRY(nk_encoding_write(ctx, &encoding, draft));
    if (!out)
        return publish(ctx, draft, name);
    NK_TRY(object_new(ctx, name, draft->descriptor, MAP_SHARED, out));
    draft->owns_folders = NK_MOVE(folders);
    (*out)->draft = NK_MOVE(draft);
    return NK_OK;
}

nk_status nk_object_seal(nk_ctx *ctx, nk_object *object)
{
    nk_draft *draft = object->draft;
    if (!draft)
        return NK_FAIL(ctx, NK_INVALID, "the object '%s' is already sealed", object->name);
    NK_TRY(map(ctx, object, draft->descriptor, MAP_PRIVATE));
    NK_TRY(publish(ctx, draft, object->name));
    keep_pin(object, &draft->descriptor);
    nk_draft_free(NK_MOVE(object->draft));
    return NK_OK;
}

static nk_status open_pinned(nk_ctx *ctx, int folder, const char *name, const char *file, int *out)
{
    *out = folder < 0 ? -1 : nk_stored_open(folder, file);
    if (*out < 0 ? folder >= 0 && errno != ENOENT : !nk_stored_mark(*out, NK_MARK_PIN))
        return nk_file_refused(ctx, errno, "open the object", name);
    return NK_OK;
}

/* Only under the lock is it certain that an object is not between the two folders. */
static nk_status look_up(nk_ctx *ctx, const nk_store_settings *settings, const char *name, const char *file,
                         int *out)
{
    NK_AUTO(nk_folders) *folders = NULL;
    NK_TRY(nk_folders_open(ctx, settings, &folders));
    NK_TRY(open_pinned(ctx, folders->memory, name, file, out));
    if (*out >= 0)
        return NK_OK;
    NK_STORE_LOCK(ctx, folders);
    NK_TRY(open_pinned(ctx, folders->memory, name, file, out));
    return *out >= 0 ? NK_OK : open_pinned(ctx, folders->disk, name, file, out);
}

nk_status nk_object_get(nk_ctx *ctx, const nk_store_settings *settings, const char *name, double seconds,
                        nk_object **out)
{
    nk_file_name file;
    NK_AUTO_CLOSE int descriptor = -1;
    *out = NULL;
    NK_TRY(nk_file_name_of(ctx, name, &file));
    for (const int64_t start = nk_clock_nanoseconds();;) {
        const bool is_last = !(seconds < 0 || (double)(nk_clock_nanoseconds() - start) < seconds * 1e9);
        NK_TRY(look_up(ctx, settings, name, file.text, &descriptor));
        if (descriptor >= 0)
            break;
        if (is_last)
            return NK_OK;
        NK_TRY(nk_store_pause(ctx, start));
    }
    NK_TRY(object_new(ctx, name, descriptor, MAP_PRIVATE, out));
    assert(*out);
    nk_stored_set_use(descriptor, nk_stored_now());
    keep_pin(*out, &descriptor);
    return NK_OK;
}
