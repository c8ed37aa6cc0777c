/* A join with the positions of a table in memory. It builds nothing, and reads only the rows that it names.
 */
#pragma once

#include "exec/pipeline.h"

/* Whether it is an inner or left join with the positions of a whole table, whose columns can be picked from.
 */
bool nk_join_is_on_position(const nk_plan *join);
/* Whether such a join wants much of a wide table, and in no order. */
bool nk_fetch_is_shuffle(const nk_run *run, const nk_plan *join);
NK_CHECKED nk_status nk_produce_fetch(nk_ctx *ctx, const nk_step *step);

/* The row that each position in `key`, which is flat, names, or 0. `*found` is NULL if every one names a row.
 */
NK_CHECKED nk_status nk_fetch_find_rows(nk_ctx *ctx, const nk_vector *key, int64_t table_rows, uint32_t *rows,
                                        const uint8_t **found);
