/* The operators, for input that did not fit in memory. Each splits its tape into parts that do, and runs the
 * operator that works in memory on one part after another. */
#pragma once

#include "exec/hold.h"

/* What the operators need for each held row, beside the row. */
enum {
    NK_SORT_BYTES_PER_ROW = 36,
    NK_JOIN_BYTES_PER_ROW = 32,
    NK_DISTINCT_BYTES_PER_ROW = 32,
};

int64_t nk_window_bytes_per_row(const nk_window *window);

/* As nk_emit_sorted, from a finished hold that was made with NK_SORT_BYTES_PER_ROW. */
NK_CHECKED nk_status nk_emit_held_sorted(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int key_count,
                                         const nk_sort_key *keys, int64_t limit, int column_count);
/* The same, from a tape. */
NK_CHECKED nk_status nk_sort_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *tape, int key_count,
                                     const nk_sort_key *keys, int64_t limit, int column_count);
/* Finishes the hold, and delivers its rows in the order of its last `count` columns, which are dropped. */
NK_CHECKED nk_status nk_restore_order(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int count);

/* Finishes the hold, whose last column has different positions on `tape`. Delivers the rows that they name,
 * in order, each followed by the other columns that came with its position. */
NK_CHECKED nk_status nk_rejoin_in_order(nk_ctx *ctx, const nk_step *step, const nk_tape *tape, nk_hold *hold);
/* The same, for the rows that `produce` delivers, whose positions already ascend. */
NK_CHECKED nk_status nk_rejoin(nk_ctx *ctx, const nk_step *step, const nk_tape *tape,
                               nk_status (*produce)(nk_ctx *ctx, void *state, nk_consumer *into),
                               void *state);

/* These run the step's node, whose input (for a join, whose build side) is in a hold that has spilled. The
 * join frees that as soon as it can. */
NK_CHECKED nk_status nk_join_spilled(nk_ctx *ctx, const nk_step *step, nk_hold **build);
NK_CHECKED nk_status nk_distinct_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *input);
NK_CHECKED nk_status nk_window_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *input);
