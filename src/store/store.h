/* The shared-memory object store, which docs/store.md describes. There is no server: an object is a file in a
 * private folder, and whatever a client holds is a lock, which the kernel drops when the client dies. */
#pragma once

#include <nock.h> /* for nk_item */

#include "base/context.h"

enum {
    NK_STORE_MAX_NAME = 240, /* bytes, of which a '/' or a '%' takes three */
    NK_STORE_MAX_DEPTH = 100,
    NK_STORE_MAX_DIMENSIONS = 64,
    NK_STORE_KIND_SIZE = 24,
};

/* NULL and 0 stand for the defaults. */
typedef struct {
    const char *folder;
    const char *disk_folder;
    int64_t capacity;
} nk_store_settings;

/* Gives an object to be sealed, or seals it at once if `out` is NULL. */
NK_CHECKED nk_status nk_object_create(nk_ctx *ctx, const nk_store_settings *settings, const char *name,
                                      const nk_item *root, bool replace, nk_object **out);
/* Its memory stays where it is, but from now on writes to it are the process's own. */
NK_CHECKED nk_status nk_object_seal(nk_ctx *ctx, nk_object *object);
/* NULL if the name is not sealed within `seconds`, which are endless if negative. Each object is mapped
 * apart, and writes to it are the process's own. */
NK_CHECKED nk_status nk_object_get(nk_ctx *ctx, const nk_store_settings *settings, const char *name,
                                   double seconds, nk_object **out);

struct nk_object {
    atomic_int_fast64_t references;
    nk_pool *pool; /* for its streams */
    uint8_t *bytes;
    int64_t size;
    int descriptor;         /* -1 where the mapping holds the pin */
    struct nk_draft *draft; /* until it is sealed */
    nk_arena arena;
    nk_item root;
    char name[NK_STORE_MAX_NAME + 1];
};

nk_object *nk_object_ref(nk_object *object);
void nk_object_unref(nk_object *object);
NK_DEFINE_AUTO(nk_object, nk_object_unref)

/* Reads nothing of the table until the stream is used. */
NK_CHECKED nk_status nk_object_open_table(nk_ctx *ctx, nk_object *object, const nk_item *table,
                                          struct ArrowArrayStream *out);

typedef struct {
    const char *name;
    char kind[NK_STORE_KIND_SIZE]; /* of its root: the note, or else "tensor" and the like; or "unknown" */
    int64_t bytes;
    bool is_on_disk;
    bool is_pinned;
    int64_t created; /* nanoseconds since 1970 */
    int64_t used;
} nk_store_entry;

/* Sorted by name, in ctx->scratch. */
NK_CHECKED nk_status nk_catalog_list(nk_ctx *ctx, const nk_store_settings *settings, int64_t *count,
                                     nk_store_entry **out);
NK_CHECKED nk_status nk_catalog_delete(nk_ctx *ctx, const nk_store_settings *settings, const char *name,
                                       bool *was_there);
/* Deletes what is not pinned, and what stores left on the disk before the machine last started. */
NK_CHECKED nk_status nk_catalog_clean(nk_ctx *ctx, const nk_store_settings *settings, int64_t *objects,
                                      int64_t *bytes);
