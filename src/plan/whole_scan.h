/* Plans that deliver every row and column of a dataset or a table. */
#pragma once

#include "plan/plan.h"

NK_CHECKED nk_status nk_plan_of_dataset(nk_ctx *ctx, nk_dataset *dataset, nk_plan **out);
NK_CHECKED nk_status nk_plan_of_table(nk_ctx *ctx, nk_table *table, nk_plan **out);
