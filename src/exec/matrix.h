/* Running a plan into one dense block, for numeric libraries. */
#pragma once

#include "exec/execute.h"

/* The plan's columns, end to end, as the one column of a table: a matrix in column-major order, to which each
 * value is written once. They must have one type of a fixed width, and no nulls. Nothing is kept. With
 * `in_shares` it is the matrix of this rank's rows. */
NK_CHECKED nk_status nk_execute_matrix(nk_ctx *ctx, nk_plan *plan, const nk_query_options *options,
                                       nk_table **out);
