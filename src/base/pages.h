/* Raw memory from the system, for the pools alone. Large blocks are kept for reuse when freed,
 * because faulting in fresh pages costs more than most operators spend on filling them. */
#pragma once

#include "base/status.h"

#define NK_PAGES_MAX_BYTES ((int64_t)1 << 46)

/* The size to ask for in order to get at least `bytes`. */
int64_t nk_pages_round(int64_t bytes);
/* `*fresh` says whether the memory is known to be zero. NULL if the system has none. `room` is what the
 * limit leaves beside this block, and no more than that stays kept for reuse. */
void *nk_pages_take(int64_t rounded, int64_t room, bool *fresh);
void nk_pages_give(void *memory, int64_t rounded);
/* Returns the blocks kept for reuse to the system, but for at most `bytes`. */
void nk_pages_trim(int64_t bytes);
