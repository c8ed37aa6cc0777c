/* Constants and parameters, and the intervals that the engine has no type for. */
#pragma once

#include "sql/exprs.h"

#define NK_SQL_DAY INT64_C(86400000000)

/* A unit of time: one of the two lengths is 0. */
typedef struct {
    const char *name;
    const char *abbreviation;
    int64_t microseconds;
    int months;
} nk_sql_unit;

/* In any case, and also in the plural. NULL if there is none. */
const nk_sql_unit *nk_sql_find_unit(const char *name, int64_t length);

nk_expr *nk_sql_constant(nk_binder *b, const PgQuery__AConst *constant);
/* The number that a constant text spells, as if it had no quotes. Anything else is given back. */
nk_expr *nk_sql_unquoted(nk_binder *b, nk_expr *expr);
nk_expr *nk_sql_parameter_value(nk_binder *b, int number);

/* An interval is a duration, or if it has months a `pair` of int64 months and a duration. Months have no
 * fixed length, so such a pair lasts only until arithmetic has added it to a date. */
nk_expr *nk_sql_read_interval(nk_binder *b, const char *text);
nk_expr *nk_sql_interval(nk_binder *b, nk_expr *months, nk_expr *duration);
bool nk_sql_has_months(const nk_expr *expr);
/* The expression, unless it is such a pair. */
nk_expr *nk_sql_whole_value(nk_binder *b, nk_expr *expr);
