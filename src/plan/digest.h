/* The digest of plans: the same in any process that builds them over the same inputs, and otherwise not. */
#pragma once

#include "base/digest.h"
#include "plan/plan.h"

/* For plans as they were built. It reads every value of the tables in memory under them. */
NK_CHECKED nk_status nk_digest_plans(nk_ctx *ctx, nk_digest *digest, int count, nk_plan *const *plans);
