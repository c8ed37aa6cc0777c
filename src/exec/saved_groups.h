/* Saving partial groups as rows, and merging those again. */
#pragma once

#include "exec/aggregator.h"
#include "exec/tape.h"
#include "expr/value_list.h"
#include "plan/saved_layout.h"

/* Gives `add` the groups as batches of saved rows. */
NK_CHECKED nk_status nk_save_groups(nk_ctx *ctx, const nk_saved_layout *layout,
                                    const nk_partial_groups *groups,
                                    nk_status (*add)(nk_ctx *ctx, void *state, const nk_batch *batch),
                                    void *state);
/* An array of one state for each of the saved rows, in ctx->scratch. What they point to is in `memory`.
 * `columns` are the state's own. */
NK_CHECKED nk_status nk_restore_states(nk_ctx *ctx, const nk_saved_state *state, const nk_vector *columns,
                                       nk_state_memory *memory, void **out);

/* The words of each of a list's values. */
NK_INLINE int nk_saved_value_words(const nk_saved_state *state)
{
    const int words = state->accumulator->value_words;
    return words ? words : nk_type_width(state->type) > 8 ? 2 : 1;
}

/* Merges the groups on each of the finished tapes, and delivers their keys and outputs in no order. */
NK_CHECKED nk_status nk_merge_saved_groups(nk_ctx *ctx, nk_run *run, const nk_saved_layout *layout,
                                           const nk_tapes *tapes, nk_consumer *into);
/* The same for saved rows in memory, if there is room for that. Without keys there is always one group. */
bool nk_saved_rows_fit(const nk_ctx *ctx, const nk_saved_layout *layout, const nk_rowset *rows);
NK_CHECKED nk_status nk_merge_saved_rows(nk_ctx *ctx, nk_run *run, const nk_saved_layout *layout,
                                         const nk_rowset *rows, nk_consumer *into);
