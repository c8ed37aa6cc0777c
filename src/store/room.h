/* Finding room for a new object: in memory, by evicting others to disk if need be, or else on disk.
 *
 * The capacity covers sealed objects and drafts. A draft has no name by which to count it, so it reserves its
 * room by a lock on as many bytes of the state's file, beyond any other's. That too goes with its writer. */
#pragma once

#include "store/draft.h"

/* The draft is allocated. `capacity` is 0 for the default. */
NK_CHECKED nk_status nk_room_find(nk_ctx *ctx, nk_folders *folders, int64_t capacity, const char *file,
                                  int64_t size, nk_draft **out);
