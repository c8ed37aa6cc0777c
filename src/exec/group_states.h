/* The states of a list of aggregations, for the groups of one table. */
#pragma once

#include "expr/accumulator.h"
#include "plan/plan.h"

/* What the aggregations need, each thing once: columns, and accumulators over them. */
typedef struct {
    int input_count;
    struct nk_state_input {
        int column;
        nk_type type;
        int first_slot; /* -1 ends the list of its slots */
    } * inputs;
    int slot_count;
    struct nk_state_slot {
        const nk_accumulator *accumulator;
        int input;
        int next;
    } * slots;
    int output_count;
    struct nk_state_output {
        nk_aggregate_method method;
        int input; /* -1 if it has none, and likewise the slot */
        int slot;
        bool is_count;
        double option;
    } * outputs;
    int reducible_slots;
    bool counts_rows;   /* or else only once a null has come */
    int ordinal_column; /* -1 unless the rows' order matters */
} nk_state_layout;

/* The layout's arrays are in `arena`. */
NK_CHECKED nk_status nk_state_layout_init(nk_ctx *ctx, nk_arena *arena, const nk_field *fields, int count,
                                          const nk_aggregation *aggregations, int ordinal_column,
                                          nk_state_layout *out);

typedef struct nk_group_states nk_group_states;

NK_CHECKED nk_status nk_group_states_new(nk_ctx *ctx, const nk_state_layout *layout, nk_group_states **out);
void nk_group_states_free(nk_group_states *states);

/* Makes sure that there are states for this many groups. */
NK_CHECKED nk_status nk_group_states_reserve(nk_ctx *ctx, nk_group_states *states, int64_t groups);
/* Allocates for this many, so that reserving them will copy nothing. */
NK_CHECKED nk_status nk_group_states_make_room(nk_ctx *ctx, nk_group_states *states, int64_t groups);
NK_CHECKED nk_status nk_group_states_update(nk_ctx *ctx, nk_group_states *states, const nk_batch *batch,
                                            const uint32_t *groups);
/* Merges group from_groups[i] of `from`, which must then outlive `states`, into group groups[i]. */
NK_CHECKED nk_status nk_group_states_merge(nk_ctx *ctx, nk_group_states *states, const uint32_t *groups,
                                           const nk_group_states *from, const uint32_t *from_groups,
                                           int64_t count);
/* Whether an input has had a null. Merging from such states allocates, unless nulls were expected. */
bool nk_group_states_have_nulls(const nk_group_states *states, int input);
NK_CHECKED nk_status nk_group_states_expect_nulls(nk_ctx *ctx, nk_group_states *states, int input);
/* A copy of some groups' states in ctx->scratch, which is only for finishing. */
NK_CHECKED nk_status nk_group_states_take(nk_ctx *ctx, const nk_group_states *states, const uint32_t *groups,
                                          int64_t count, const nk_group_states **out);
/* A vector per aggregation for some of the groups, in ctx->scratch. */
NK_CHECKED nk_status nk_group_states_finish(nk_ctx *ctx, const nk_group_states *states, int64_t first,
                                            int64_t count, nk_vector *out);
/* Instead, what each aggregation's `finish` would be given. */
NK_CHECKED nk_status nk_group_states_view(nk_ctx *ctx, const nk_group_states *states, int64_t first,
                                          int64_t count, nk_finish *out);
