/* SQL's types, which are the engine's: their names, the type that several values meet in, and casts.
 *
 * A plain NULL takes any type, and a constant string is read as whatever type it meets. */
#pragma once

#include "sql/exprs.h"

#define NK_SQL_TYPE(name) nk_type_of(NK_##name)
#define NK_SQL_TIMESTAMP ((nk_type){.id = NK_TIMESTAMP, .unit = NK_MICROSECOND})
#define NK_SQL_INTERVAL nk_type_duration(NK_MICROSECOND)

NK_INLINE bool nk_sql_is_exact(nk_type type)
{
    return nk_type_is_integer(type) || type.id == NK_DECIMAL;
}

NK_INLINE bool nk_sql_is_number(nk_type type)
{
    return nk_sql_is_exact(type) || nk_type_is_float(type);
}

NK_INLINE bool nk_sql_is_moment(nk_type type)
{
    return type.id == NK_DATE || type.id == NK_TIMESTAMP;
}

/* Whether it takes its type from its surroundings. */
NK_INLINE bool nk_sql_is_untyped(const nk_binder *b, const nk_expr *expr)
{
    return expr == b->null || (expr->kind == NK_EXPR_LITERAL && expr->type.id == NK_STRING);
}

const char *nk_sql_type_name(nk_binder *b, nk_type type);
nk_type nk_sql_read_type(nk_binder *b, const PgQuery__TypeName *name);
/* The value with as many places of a second as the name of a timestamp's type allows. */
nk_expr *nk_sql_fit_precision(nk_binder *b, nk_expr *value, const PgQuery__TypeName *name);
nk_type nk_sql_timestamp_in(nk_binder *b, nk_time_unit unit, const char *zone);
/* The decimal that holds an integer or a decimal; for a constant, no wider than it needs. */
nk_type nk_sql_decimal_for(const nk_expr *exact);

/* Casts them, in place, to the type that they have in common. `what` needs them to have one. */
void nk_sql_unify(nk_binder *b, nk_sql_exprs exprs, const char *what);
/* Converts only as happens unasked: an untyped value to anything, and a number to a wider kind. */
nk_expr *nk_sql_coerce(nk_binder *b, nk_expr *expr, nk_type type, const char *what);

/* In casts.c. */
nk_expr *nk_sql_cast(nk_binder *b, nk_expr *expr, nk_type type);
/* The same, with a null for each value that cannot be converted. */
nk_expr *nk_sql_try_cast(nk_binder *b, nk_expr *expr, nk_type type);
/* A date or a timestamp as the timestamp that a clock shows in its zone. */
nk_expr *nk_sql_wall_clock(nk_binder *b, nk_expr *moment);
/* A decimal with fewer places, which may be negative. `way` is an nk_rounding. */
nk_expr *nk_sql_rescale(nk_binder *b, nk_expr *decimal, int places, int way);
