/* A catalog of small tables, and queries over it that use all of SQL between them. */
#pragma once

#include "sql/sql.h"

/* The last is NULL. */
extern const char *const sql_sample_queries[];

/* Over the tables t and u, with the parameters $1 = 2 and $word = 'ab'. Every path leads to t, so no file is
 * touched. */
nk_sql_request sql_sample_request(const char *text);
