/* Computing a node's rows in order to keep them for later queries: in memory while there is plenty, and
 * otherwise in a spill file. */
#pragma once

#include "plan/plan.h"

/* Runs `plan`, whose columns are as `fields` describes them. `*out` stays NULL if too many results already
 * hold spill files open. */
NK_CHECKED nk_status nk_compute_kept(nk_ctx *ctx, nk_plan *plan, const nk_field *fields, nk_dataset **out);
