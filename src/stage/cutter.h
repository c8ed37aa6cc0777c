/* What the files of this folder share. */
#pragma once

#include "distribute/steps.h"
#include "stage/stages.h"

/* sources.c */
const nk_source *nk_source_of(const nk_staging *how, const nk_plan *scan); /* or NULL */
/* Places the scans under an optimised plan, so that the partitioning pass finds that done. */
NK_CHECKED nk_status nk_place_sources(nk_placer *p, const nk_staging *how, int count, nk_plan *const *plans);

/* unordered.c. Fails if a step of an optimised plan means nothing without an order that its input lacks. */
NK_CHECKED nk_status nk_check_orders(nk_ctx *ctx, const nk_staging *how, int count, nk_plan *const *plans);

/* routes.c. A placed plan for the rows that `exchange` takes, as a stage with labels gives them. NULL if they
 * all go to one place. */
NK_CHECKED nk_status nk_label_rows(nk_placer *p, const nk_plan *exchange, nk_plan **out);
