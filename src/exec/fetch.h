/* A join with the positions of a table in memory. It builds nothing, and reads only the rows that it names.
 */
#pragma once

#include "exec/pipeline.h"

bool nk_join_is_on_position(const nk_plan *join);
bool nk_join_is_fetch(const nk_ctx *ctx, const nk_plan *join);
NK_CHECKED nk_status nk_produce_fetch(nk_ctx *ctx, const nk_step *step);

/* Whether it is a left join of that kind, with a table of any size whose columns are best read one by one. */
bool nk_join_only_picks(const nk_run *run, const nk_plan *join);
/* The row that each position in `key`, which is flat, names, or 0. `*found` is NULL if every one names a row.
 */
NK_CHECKED nk_status nk_fetch_find_rows(nk_ctx *ctx, const nk_vector *key, int64_t table_rows, uint32_t *rows,
                                        const uint8_t **found);
