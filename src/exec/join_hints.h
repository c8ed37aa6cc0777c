/* The hints that a join gives its inputs: its own build side's keys, and those from joins above it. */
#pragma once

#include "exec/pipeline.h"

typedef struct {
    bool are_of_all_ranks;
    int count;
    nk_build_keys items[NK_MAX_KEY_HINTS / 2];
} nk_join_filters;

/* Adds a hint on the probe side for each of the build side's `keys` that can be summarised. */
void nk_join_filters_offer(nk_join_filters *filters, const nk_join *spec, const nk_vector *keys,
                           const int *probe_keys, nk_key_hints *hints);
/* Makes the filter of some keys, unless that has been done. */
NK_CHECKED nk_status nk_build_keys_summarize(nk_ctx *ctx, nk_build_keys *keys);
/* The part of that which adds the keys to a filter that has its range and count. */
NK_CHECKED nk_status nk_build_keys_fill(nk_ctx *ctx, nk_build_keys *keys, int64_t *words);
void nk_join_filters_destroy(nk_join_filters *filters);

/* Adds the hints from above that hold for the join's left input, or its right. */
void nk_join_pass_hints(const nk_step *step, bool to_left, nk_key_hints *hints);

/* Whether the join asks only if a left row has a match, and gives no right column. */
NK_INLINE bool nk_join_only_tests(nk_join_kind kind)
{
    return kind == NK_JOIN_SEMI || kind == NK_JOIN_ANTI || kind == NK_JOIN_MARK;
}
