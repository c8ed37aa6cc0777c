/* What the builders of src/plan share. */
#pragma once

#include "plan/plan.h"

/* A node that holds its inputs and has the first one's columns; the rest is zero. */
NK_CHECKED nk_status nk_node_new(nk_ctx *ctx, nk_plan_kind kind, int input_count, nk_plan *const *inputs,
                                 nk_plan **out);
/* Gives the node `count` columns of its own, for the caller to fill in. */
NK_CHECKED nk_status nk_node_new_fields(nk_ctx *ctx, nk_plan *node, int count, nk_field **out);
/* Checks that each of `columns` is below `width`, and copies them into the node. */
NK_CHECKED nk_status nk_node_copy_columns(nk_ctx *ctx, nk_plan *node, const char *role, int count,
                                          const int *columns, int width, const int **out);
/* Of what the node does, without its inputs or its dataset. No address goes into it. */
uint64_t nk_node_step_hash(const nk_plan *node);
/* The hash of a node whose other members are set. */
uint64_t nk_node_hash(const nk_plan *node);
/* Completes the node in `*node` and moves it to `*out`. */
NK_CHECKED nk_status nk_node_finish(nk_plan **node, nk_plan **out);
