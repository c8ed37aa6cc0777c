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

/* Before its first row: makes it deliver partial groups, as saved rows, in place of finished ones. It then
 * never spills, but passes on what it holds. */
void nk_grouper_save_into(nk_grouper *grouper, nk_consumer *into);
/* Passes on the groups that this thread holds, as rows of the morsel in hand. */
NK_CHECKED nk_status nk_grouper_pass_on(nk_ctx *ctx, nk_grouper *grouper, nk_origin origin);
/* As nk_aggregator_is_listing, for this thread. */
bool nk_grouper_is_listing(const nk_ctx *ctx, const nk_grouper *grouper);
