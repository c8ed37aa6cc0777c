/* Drops, on their way to a sort, the rows that cannot be among its first so many: of all the rows, or of
 * those with the same values in some columns. Each thread judges by the rows that it has seen itself. */
#pragma once

#include "exec/pipeline.h"

typedef struct nk_contenders nk_contenders;

/* Whether this sort has rows that are worth dropping. */
bool nk_sort_has_contenders(const nk_plan *sort);

NK_CHECKED nk_status nk_contenders_new(nk_ctx *ctx, const nk_plan *sort, nk_contenders **out);
void nk_contenders_free(nk_contenders *contenders);
NK_DEFINE_AUTO(nk_contenders, nk_contenders_free)

/* A consumer that passes the contenders on to `next`. */
nk_consumer *nk_contenders_choose(nk_ctx *ctx, nk_contenders *contenders, nk_consumer *next);
/* Afterwards, whether much would be gained by judging those again, now that all the rows have been seen. */
bool nk_contenders_are_many(const nk_contenders *contenders, int64_t chosen);
/* A consumer that does so. */
nk_consumer *nk_contenders_review(nk_ctx *ctx, nk_contenders *contenders, nk_consumer *next);
