/* Running a plan into one dense block, for numeric libraries. */
#pragma once

#include "exec/execute.h"

/* The plan's columns, end to end, as the one column of a table: a matrix in column-major order, to which each
 * value is written once. They must have one type of a fixed width, and no nulls. Nothing is kept. */
NK_CHECKED nk_status nk_execute_matrix(nk_ctx *ctx, nk_plan *plan, bool optimize, nk_table **out);
