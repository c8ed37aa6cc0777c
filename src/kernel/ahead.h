/* Asking for memory before it is needed. A loop that visits a large array at random waits about a third as
 * long for each row if it asks this far ahead, as the processor alone keeps too few misses in flight. */
#pragma once

#include "base/status.h"

enum {
    NK_ROWS_AHEAD = 48,
    /* For work that cannot ask row by row: it takes this many rows at a time, and asks between. */
    NK_ROWS_A_STRIDE = 32,
};

/* By a glance at a few neighbours. Rows that follow each other are fetched ahead by the processor. */
NK_INLINE bool nk_rows_are_scattered(const uint32_t *rows, int64_t count)
{
    enum {
        GLANCED = 8,
        NEAR = 64
    };
    int jumps = 0;
    for (int64_t i = count / 2; count > NK_ROWS_AHEAD && i < count / 2 + GLANCED; i++)
        jumps += rows[i + 1] - rows[i] + NEAR > 2 * NEAR;
    return jumps > 1;
}

/* Asks for the items of the stride that starts at `first`, or of as much of it as lies below `count`. */
NK_INLINE void nk_ask_for_stride(const void *items, int64_t width, const uint32_t *rows, int64_t first,
                                 int64_t count)
{
    for (int64_t i = first, end = NK_MIN(count, first + NK_ROWS_A_STRIDE); i < end; i++)
        __builtin_prefetch((const char *)items + rows[i] * width);
}
