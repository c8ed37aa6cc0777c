/* A join with the positions of a table in memory. It builds nothing, and reads only the rows that it names.
 */
#pragma once

#include "exec/pipeline.h"

bool nk_join_is_fetch(const nk_ctx *ctx, const nk_plan *join);
NK_CHECKED nk_status nk_produce_fetch(nk_ctx *ctx, const nk_step *step);
