/* What is known, before a plan runs, of rows that only pass through it from a scan. */
#pragma once

#include "exec/pipeline.h"

typedef struct {
    const nk_column *stored; /* the column in memory that has its values, though perhaps not its nulls */
    bool is_position;        /* it numbers the rows from 0 */
    bool strings_last;       /* its long strings point into `stored`, and so outlive their batches */
} nk_provenance;

/* Where a column comes from, row for row; all zeros if it is computed, or its rows are chosen. */
nk_provenance nk_provenance_of(const nk_run *run, const nk_plan *plan, int column);
/* Whether the plan, given no hints, says how many rows it has before it delivers any. */
bool nk_announces_rows(const nk_run *run, const nk_plan *plan);
/* Whether it does, and they come from a table in memory. */
bool nk_rows_are_resident(const nk_run *run, const nk_plan *plan);
/* Whether an operator can take this much for a quicker method, and stay far from the limit. */
bool nk_is_affordable(const nk_ctx *ctx, int64_t bytes);
