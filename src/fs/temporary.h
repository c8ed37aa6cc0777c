/* Temporary files. They are private and have no name, so nothing is left behind however the process ends. */
#pragma once

#include "base/context.h"

/* For the whole process. NULL restores the default: $TMPDIR, or else /tmp, or /var/tmp if /tmp is in memory.
 */
NK_CHECKED nk_status nk_set_spill_folder(nk_ctx *ctx, const char *folder);

typedef struct nk_temporary nk_temporary;

/* `use` completes "cannot ... in '<folder>'" in its errors, and is copied. */
NK_CHECKED nk_status nk_temporary_new(nk_ctx *ctx, const char *use, nk_temporary **out);
void nk_temporary_free(nk_temporary *file); /* accepts NULL */
NK_DEFINE_AUTO(nk_temporary, nk_temporary_free)

/* Any threads may call these at once. */
NK_CHECKED nk_status nk_temporary_append(nk_ctx *ctx, nk_temporary *file, const void *bytes, int64_t length,
                                         int64_t *offset);
NK_CHECKED nk_status nk_temporary_read(nk_ctx *ctx, const nk_temporary *file, int64_t offset, int64_t length,
                                       void *out);
/* Appends zeros, whose room on the disk is then certain. */
NK_CHECKED nk_status nk_temporary_extend(nk_ctx *ctx, nk_temporary *file, int64_t length, int64_t *offset);
/* Gives the room of bytes that will not be used again back to the disk, if it can. */
void nk_temporary_discard(const nk_temporary *file, int64_t offset, int64_t length);
/* Maps the first `length` bytes, which need not exist yet, for reading and writing. Undo it with munmap. */
NK_CHECKED nk_status nk_temporary_map(nk_ctx *ctx, const nk_temporary *file, int64_t length, void **out);

/* Whether the process's temporary files are now so large that each byte costs the disk's time or scarce room.
 */
bool nk_temporary_is_costly(const nk_temporary *file);

/* For fault tests: after `count` more creations, writes and reads, one fails with this errno. Negative turns
 * it off. Returns how many were left of the last count, which is negative if its fault has come. */
int64_t nk_temporary_fail_after(int64_t count, int code);
