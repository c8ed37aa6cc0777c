/* A store's two folders, and the lock and the state that its clients share.
 *
 * An object has the same file name in memory and on disk, and the one in memory counts if there are both.
 * Names change only under the lock, in such an order that a client may die between any two steps. */
#pragma once

#include <limits.h>
#include <unistd.h>

#include "store/store.h"

#define NK_STORE_STATE "nock-state"

/* The state's file, which ends after the zero of `disk`. */
typedef struct {
    char magic[8];
    int64_t version;
    int64_t used;             /* at least the bytes of the sealed objects in memory */
    char disk[PATH_MAX - 24]; /* empty until something goes there */
} nk_store_state;

typedef struct {
    int memory;
    char path[PATH_MAX];
    char disk_parent[PATH_MAX];
    /* Under the lock; else the descriptors are -1: */
    int lock;
    int state_file;
    int disk; /* -1 also if there is none yet */
    nk_store_state state;
} nk_folders;

/* Makes the folder in memory if need be, and refuses one that is not the user's alone. */
NK_CHECKED nk_status nk_folders_open(nk_ctx *ctx, const nk_store_settings *settings, nk_folders **out);
void nk_folders_free(nk_folders *folders); /* accepts NULL */
NK_DEFINE_AUTO(nk_folders, nk_folders_free)

NK_CHECKED nk_status nk_folders_lock(nk_ctx *ctx, nk_folders *folders);
void nk_folders_unlock(nk_folders *const *folders);

/* Holds the lock until the enclosing block ends, or returns why it cannot. Nothing is copied meanwhile. */
#define NK_STORE_LOCK(ctx, folders)                                                       \
    __attribute__((cleanup(nk_folders_unlock))) nk_folders *const nk_locked_ = (folders); \
    NK_TRY(nk_folders_lock(ctx, nk_locked_))

/* These need the lock. Bytes are charged before they come and released after they go, so that `used` is never
 * too low, whoever dies and whatever fails. */
NK_CHECKED nk_status nk_folders_charge(nk_ctx *ctx, nk_folders *folders, int64_t bytes);
void nk_folders_release(nk_folders *folders, int64_t bytes);
NK_CHECKED nk_status nk_folders_need_disk(nk_ctx *ctx, nk_folders *folders);

/* Whether a folder of `disk_parent` belongs to a store that went when this machine was last shut down. */
bool nk_folders_is_orphan(const char *name);
/* -1 with errno EPERM if the folder is not the user's alone. A link is not followed. */
int nk_open_private_folder(int parent, const char *path);
bool nk_is_on_filesystem(int descriptor, long magic);

/* One step of a wait that began at `start` on nk_clock_nanoseconds. The steps lengthen, up to 10 ms. */
NK_CHECKED nk_status nk_store_pause(nk_ctx *ctx, int64_t start);

/* `NK_AUTO_CLOSE int descriptor = open(...);` */
#define NK_AUTO_CLOSE __attribute__((cleanup(nk_close)))
NK_INLINE void nk_close(int *descriptor)
{
    if (*descriptor >= 0)
        (void)close(*descriptor);
    *descriptor = -1;
}
