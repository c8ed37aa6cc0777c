/* A sink that groups and aggregates, and then becomes a source of the keys followed by the results. */
#pragma once

#include "exec/pipeline.h"
#include "plan/saved_layout.h"

typedef struct nk_aggregator nk_aggregator;

NK_CHECKED nk_status nk_aggregator_new(nk_ctx *ctx, const nk_aggregator_spec *spec, nk_aggregator **out);
void nk_aggregator_free(nk_aggregator *aggregator);
NK_DEFINE_AUTO(nk_aggregator, nk_aggregator_free)

nk_consumer *nk_aggregator_consumer(nk_aggregator *aggregator);
/* Delivers the groups to step->into. */
NK_CHECKED nk_status nk_aggregator_emit(nk_ctx *ctx, const nk_step *step, nk_aggregator *aggregator);

/* The rest is for spilling, which measures what an aggregator holds by the pool that it is fed under. */

/* At most a batch of groups that are still partial: the same keys may come again. */
typedef struct {
    int64_t count;
    const nk_vector *keys;
    /* One per aggregation and then, if the groups are ordered and have keys, the "min" of their ordinals. */
    const nk_finish *states;
} nk_partial_groups;

typedef nk_status (*nk_groups_visitor)(nk_ctx *ctx, void *state, int worker, const nk_partial_groups *groups);

/* Shows all that one worker has been fed to `visit`, and frees it. The worker can then be fed again. */
NK_CHECKED nk_status nk_aggregator_drain(nk_ctx *ctx, nk_aggregator *aggregator, int worker,
                                         nk_groups_visitor visit, void *state);
/* Whether the worker's memory grows in small steps, and none of its groups is a large part of it. */
bool nk_aggregator_grows_evenly(const nk_aggregator *aggregator, int worker);
/* Whether the worker has stopped looking for repeated keys, and makes each row a group. */
bool nk_aggregator_is_listing(const nk_aggregator *aggregator, int worker);
/* After the last batch: whether emitting needs little more memory. It may move groups between workers. */
NK_CHECKED nk_status nk_aggregator_merges_in_place(nk_ctx *ctx, nk_aggregator *aggregator, bool *out);

/* Aggregates the first input of the step's node, whose first columns are the keys. */
NK_CHECKED nk_status nk_aggregate_input(nk_ctx *ctx, const nk_step *step, const nk_aggregator_spec *spec);
