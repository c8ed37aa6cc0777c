/* The inside of nk_group_states. States lie in an array per accumulator. Rows are counted once per group, and
 * a column's nulls only from its first null on, so counting the values of a column without nulls is free. */
#pragma once

#include "exec/group_states.h"
#include "expr/value_list.h"
#include "kernel/ahead.h"

struct nk_group_states {
    const nk_state_layout *layout;
    int64_t count;
    int64_t capacity;
    int64_t filled;  /* the groups that have had their first rows */
    int64_t *rows;   /* NULL until they must be counted */
    int64_t **nulls; /* per input; NULL while it has none */
    char **slots;
    nk_state_memory memory;
};

/* Whether so many bytes for each group are too many for a core's own cache, which holds a few morsels. */
NK_INLINE bool nk_groups_are_far(const nk_ctx *ctx, const nk_group_states *states, int64_t bytes)
{
    return states->count * bytes > 64 * ctx->settings.morsel_rows;
}

NK_INLINE bool nk_states_are_far(const nk_ctx *ctx, const nk_group_states *states,
                                 const nk_accumulator *accumulator)
{
    enum {
        LIST_BYTES = 128 /* that an update touches */
    };
    return nk_groups_are_far(ctx, states, nk_states_are_lists(accumulator) ? LIST_BYTES : accumulator->size);
}

/* Before the stride at `first`: asks for the states of the stride after next and, since those of the next
 * have come by now, for the blocks that their lists begin with. */
NK_INLINE void nk_states_ask_ahead(const nk_accumulator *accumulator, const char *slots,
                                   const uint32_t *groups, int64_t first, int64_t count)
{
    const int64_t next = first + NK_ROWS_A_STRIDE;
    const int64_t after = next + NK_ROWS_A_STRIDE;
    nk_ask_for_stride(slots, accumulator->size, groups, after, count);
    if (!nk_states_are_lists(accumulator))
        return;
    for (int64_t i = next, end = NK_MIN(count, after); i < end; i++)
        nk_value_block_ask_for(((nk_value_block *const *)slots)[groups[i]]);
}
