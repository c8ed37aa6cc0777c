/* The files of objects: their names, the locks by which clients mark them, and walks over them. */
#pragma once

#include "store/folders.h"

#define NK_DRAFT_SUFFIX ".nock-draft"

typedef struct {
    char text[NAME_MAX + 1];
} nk_file_name;

/* Checks the name, and escapes whatever would make it a path. */
NK_CHECKED nk_status nk_file_name_of(nk_ctx *ctx, const char *name, nk_file_name *out);

/* A mark is a read lock on one byte. It never waits, and lasts until its descriptor is closed and unmapped.
 */
typedef enum {
    NK_MARK_PIN,
    NK_MARK_EVICTION,
} nk_mark;

/* -1 with errno. A link is not followed. */
int nk_stored_open(int folder, const char *file);
bool nk_stored_mark(int descriptor, nk_mark mark);      /* false with errno */
bool nk_stored_is_marked(int descriptor, nk_mark mark); /* through any other descriptor */
/* An object's last use is kept as its file's time of modification, in nanoseconds since 1970. */
void nk_stored_set_use(int descriptor, int64_t time);
int64_t nk_stored_now(void);

/* What a file of so many bytes takes of the capacity. */
NK_INLINE int64_t nk_stored_charge(int64_t size)
{
    return (size + 4095) / 4096 * 4096;
}

typedef struct {
    const char *file;
    const char *name;
    int64_t size;
    int64_t used;
} nk_stored;

/* The rest need the lock. */

/* The objects in a folder, which may be -1, in ctx->scratch. Drafts of dead clients are removed on the way.
 */
NK_CHECKED nk_status nk_stored_list(nk_ctx *ctx, const nk_folders *folders, int folder, int64_t *count,
                                    nk_stored **out);
bool nk_stored_exists(const nk_folders *folders, const char *file);
/* What the file takes in memory; 0 if it is not there. */
int64_t nk_stored_charge_of(const nk_folders *folders, const char *file);
/* From both folders. */
NK_CHECKED nk_status nk_stored_remove(nk_ctx *ctx, nk_folders *folders, const char *file);
