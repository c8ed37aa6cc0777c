/* The columns that a result's last joins pick, by position, from tables in memory. While the query runs only
 * the positions are kept. Each column is then written once, straight to its place. */
#pragma once

#include "exec/pipeline.h"

typedef struct nk_picks nk_picks;

/* `*out` is NULL if `plan` does not end in such joins. */
NK_CHECKED nk_status nk_picks_new(nk_ctx *ctx, nk_run *run, const nk_plan *plan, nk_picks **out);
void nk_picks_free(nk_picks *picks);
NK_DEFINE_AUTO(nk_picks, nk_picks_free)

/* The plan to run: that below the joins. */
const nk_plan *nk_picks_input(const nk_picks *picks);
/* The columns that are not picked, in their order. */
const nk_field *nk_picks_others(const nk_picks *picks, int *count);
/* Takes the input's rows, and passes those columns on to `next`. */
nk_consumer *nk_picks_consumer(nk_ctx *ctx, nk_picks *picks, nk_consumer *next);
/* The bytes of picked text in an average row of the tables. */
double nk_picks_text_per_row(const nk_picks *picks);
/* The whole result, under the names in `fields`, given what became of the other columns. */
NK_CHECKED nk_status nk_picks_finish(nk_ctx *ctx, nk_picks *picks, const nk_table *others,
                                     const nk_field *fields, nk_table **out);
