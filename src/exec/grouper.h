/* An aggregator that spills when its groups outgrow the memory that can be claimed. */
#pragma once

#include "exec/aggregator.h"

typedef struct nk_grouper nk_grouper;

/* Borrows what `spec` points to. */
NK_CHECKED nk_status nk_grouper_new(nk_ctx *ctx, const nk_aggregator_spec *spec, nk_grouper **out);
void nk_grouper_free(nk_grouper *grouper);
NK_DEFINE_AUTO(nk_grouper, nk_grouper_free)

nk_consumer *nk_grouper_consumer(nk_grouper *grouper);
/* Delivers the groups to step->into. */
NK_CHECKED nk_status nk_grouper_emit(nk_ctx *ctx, const nk_step *step, nk_grouper *grouper);
