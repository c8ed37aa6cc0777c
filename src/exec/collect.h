/* Computing a result that its caller gets whole, and which therefore cannot spill. */
#pragma once

#include "exec/pipeline.h"

/* As nk_result_collect. If the result does not fit, the error says how large it is. */
NK_CHECKED nk_status nk_collect(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const nk_field *fields,
                                nk_table **out);
