/* The optimiser's passes, a file each. optimize.c gives their order. */
#pragma once

#include "optimize/graph.h"
#include "optimize/ir.h"

/* Builds the forest, with a tree for each shared vertex and each root. */
NK_CHECKED nk_status nk_import(nk_optimizer *o, const nk_graph *graph);
/* Writes a plan for each root, all or none. `built` gives the results their names. */
NK_CHECKED nk_status nk_emit(nk_optimizer *o, nk_plan *const *built, nk_plan **out);

/* Drops what nothing reads, and brings each node's `columns` and each tree's `references` up to date. The
 * other passes rely on both. */
NK_CHECKED nk_status nk_prune_columns(nk_optimizer *o);
NK_CHECKED nk_status nk_push_filters(nk_optimizer *o);
NK_CHECKED nk_status nk_push_limits(nk_optimizer *o);
/* Sets each node's `ordered`, and drops the sorts and distincts whose work nothing observes. */
NK_CHECKED nk_status nk_elide_orders(nk_optimizer *o);
/* Makes one sort of `sort` and those right below it. */
NK_CHECKED nk_status nk_absorb_sorts(nk_optimizer *o, nk_ir *sort);
bool nk_ir_aggregates_in_order(const nk_ir *node);
/* Moves a sort by positions from below an aggregate to above it. The caller derives what is then in `slot`.
 */
NK_CHECKED nk_status nk_sort_groups_instead(nk_optimizer *o, nk_ir **slot);
NK_CHECKED nk_status nk_merge_maps(nk_optimizer *o);
NK_CHECKED nk_status nk_sink_computed_keys(nk_optimizer *o);
NK_CHECKED nk_status nk_fetch_columns_late(nk_optimizer *o);
NK_CHECKED nk_status nk_order_joins(nk_optimizer *o);
/* Needs the nodes derived. */
NK_CHECKED nk_status nk_pick_results_late(nk_optimizer *o);
/* The last of all, since no other rule knows of a sort's groups. */
NK_CHECKED nk_status nk_find_group_tops(nk_optimizer *o);

/* Rules for nk_rewrite_upwards. */
NK_CHECKED nk_status nk_use_nullability(nk_optimizer *o, nk_ir **slot);
NK_CHECKED nk_status nk_use_uniqueness(nk_optimizer *o, nk_ir **slot);
NK_CHECKED nk_status nk_aggregate_below_join(nk_optimizer *o, nk_ir **slot);

/* Replaces a row number that has just been imported, if it can; `copy` is its input, imported again. */
NK_CHECKED nk_status nk_number_apart(nk_optimizer *o, nk_ir **numbering, nk_ir *copy);

/* Makes the first choices for the graph's vertices. */
NK_CHECKED nk_status nk_choices_start(nk_ctx *ctx, nk_graph *graph);
/* The choices that might be better reversed, most promising first, in the graph's arena. */
NK_CHECKED nk_status nk_choices_list(nk_ctx *ctx, nk_graph *graph, bool ***out, int *count);
/* Reverses one, unless that would make too much to plan. */
bool nk_choices_flip(nk_graph *graph, bool *choice);
/* Runs all the passes but emitting, for the choices as they stand. */
NK_CHECKED nk_status nk_plan_once(nk_optimizer *o, const nk_graph *graph, double *cost);
