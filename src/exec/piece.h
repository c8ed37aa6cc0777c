/* Running one piece or part of a stage: see stage/stages.h. */
#pragma once

#include "plan/plan.h"

/* Runs the plan as it is, and gives a table as nk_execute does. Partial groups that remember an order know
 * that their rows follow those of the lower `piece` numbers, which are all below `pieces`. */
NK_CHECKED nk_status nk_execute_piece(nk_ctx *ctx, nk_plan *plan, int piece, int pieces, nk_table **out);
