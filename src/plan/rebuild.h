/* Making a node again, over other inputs. */
#pragma once

#include "plan/plan.h"

/* A node that does to `inputs` what `like` does to its own. `like` need have only its kind, its counts of
 * inputs and columns, `any_order` and its own member of the union. Not for scans or exchanges. */
NK_CHECKED nk_status nk_plan_rebuild(nk_ctx *ctx, const nk_plan *like, nk_plan *const *inputs, nk_plan **out);

/* Merges and finishes partial groups that `input` has as plain rows, wherever they were saved. `like` is the
 * node that saved them, or one that this function has made. Of its layout, only `is_ordered` and the outputs'
 * types are read. */
NK_CHECKED nk_status nk_plan_merge_states(nk_ctx *ctx, nk_plan *input, const nk_plan *like, nk_plan **out);
/* The same, but the groups stay partial, for a stream that will bring more of their rows. */
NK_CHECKED nk_status nk_plan_compact_states(nk_ctx *ctx, nk_plan *input, const nk_plan *like, nk_plan **out);
