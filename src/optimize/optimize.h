/* The optimiser: from plans as built to plans with the same answers that run faster. */
#pragma once

#include "plan/plan.h"

/* Optimises `count` plans together, so that they share work, and writes a new reference for each to `out`.
 * With `any_order`, the caller does not observe the order of their rows. Kept results stand in for the nodes
 * that they cover. */
NK_CHECKED nk_status nk_optimize(nk_ctx *ctx, int count, nk_plan *const *plans, bool any_order,
                                 nk_plan **out);

/* What `root` needs of `node`: sets needed[c] for its columns, and `*ordered` if it observes its order. This
 * is for keeping the node, so all of it is asked for if that is small and costs little more.
 * `*reached` is false if it does not need the node at all, or if kept results already supply all that. */
NK_CHECKED nk_status nk_optimize_demand(nk_ctx *ctx, const nk_plan *root, const nk_plan *node, bool *reached,
                                        bool *needed, bool *ordered);
/* Adds what `root` needs of the node, and no more. */
NK_CHECKED nk_status nk_optimize_add_demand(nk_ctx *ctx, const nk_plan *root, const nk_plan *node,
                                            bool *needed, bool *ordered);
