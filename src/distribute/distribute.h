/* The partitioning pass: from a plan for one process to the plan that each rank of a cluster runs. */
#pragma once

#include "plan/plan.h"

/* Writes a new plan for each of `plans`, which is the same on every rank. It gives every rank all the rows
 * or, if `in_shares`, a share that follows that of the rank before. It involves no other rank if nothing is
 * worth sharing out. The pass itself does not communicate. */
NK_CHECKED nk_status nk_distribute(nk_ctx *ctx, int count, nk_plan *const *plans, bool in_shares,
                                   nk_plan **out);
