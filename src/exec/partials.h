/* Partial aggregates, and merging them until no two share a group. */
#pragma once

#include "exec/group_states.h"
#include "exec/group_table.h"

typedef struct {
    int key_count;
    const nk_type *key_types;
    bool ordered; /* the groups are wanted by first appearance */
    nk_state_layout layout;
} nk_grouping;

typedef struct {
    nk_group_table *table;
    nk_group_states *states;
    int64_t groups; /* this many count: the first, or those in `kept` */
    uint32_t *kept;
    /* The ordinal of its first row. For ordered groups, no other partial has a row between two of its own. */
    int64_t start;
    bool is_list;
} nk_partial;

NK_CHECKED nk_status nk_partial_init(nk_ctx *ctx, const nk_grouping *grouping, nk_partial *out);
/* Finds or adds the rows' groups, and gives them states. */
NK_CHECKED nk_status nk_partial_find(nk_ctx *ctx, nk_partial *partial, const nk_vector *keys, int64_t rows,
                                     uint32_t *groups);
/* Makes an empty partial give each of up to `capacity` rows a group of its own, whatever its key. */
NK_CHECKED nk_status nk_partial_make_list(nk_ctx *ctx, nk_partial *partial, int64_t capacity);
/* The keys and then the results of `count` of the groups that count, in ctx->scratch. */
NK_CHECKED nk_status nk_partial_read(nk_ctx *ctx, const nk_grouping *grouping, const nk_partial *partial,
                                     int64_t first, int64_t count, nk_vector *out);

typedef struct {
    nk_partial *items;
    int64_t count;
    int64_t capacity;
} nk_partials;

/* Appends an empty partial. */
NK_CHECKED nk_status nk_partials_add(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials);
/* Moves all of `from` to the end of `partials`. */
NK_CHECKED nk_status nk_partials_take(nk_ctx *ctx, nk_partials *partials, nk_partials *from);
void nk_partials_destroy(nk_partials *partials);

/* Afterwards each group counts in exactly one partial, and ordered groups are in order. Spent ones stay, with
 * no groups, because merged states may point into their memory. */
NK_CHECKED nk_status nk_partials_merge(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials);
/* Whether they are runs of ascending keys that meet only at their borders. It may reorder them. */
bool nk_partials_are_runs(const nk_grouping *grouping, nk_partials *partials);
