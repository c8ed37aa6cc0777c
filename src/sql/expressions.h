/* From the syntax of an expression to the engine's, with SQL's types and SQL's nulls. */
#pragma once

#include "sql/pending.h"
#include "sql/scope.h"
#include "sql/types.h"

nk_expr *nk_sql_bind(nk_binder *b, const nk_syntax *node);
/* The same, but it may give an interval of months (literals.h). */
nk_expr *nk_sql_bind_operand(nk_binder *b, const nk_syntax *node);
/* `what` needs a boolean. */
nk_expr *nk_sql_bind_condition(nk_binder *b, const nk_syntax *node, const char *what);
nk_sql_exprs nk_sql_bind_all(nk_binder *b, nk_syntax *const *nodes, size_t count);
/* The values of a row in brackets, or the one value of anything else. */
nk_sql_exprs nk_sql_bind_row(nk_binder *b, const nk_syntax *node);
/* A constant that is not negative, or `if_null`. */
int64_t nk_sql_bind_count(nk_binder *b, const nk_syntax *node, const char *what, int64_t if_null);
/* Adds an item of ORDER BY, whose expression is already bound. */
void nk_sql_add_order(nk_binder *b, nk_sql_order *order, nk_expr *expr, const PgQuery__SortBy *item);
nk_sql_order nk_sql_bind_order(nk_binder *b, nk_syntax *const *items, size_t count);

/* The first of the results whose condition is true; there is one more of them, for when none is. */
nk_expr *nk_sql_choose(nk_binder *b, nk_sql_exprs conditions, nk_sql_exprs results);

/* In operators.c. */
nk_expr *nk_sql_bind_operator(nk_binder *b, const PgQuery__AExpr *node);
/* By a symbol such as "<=". Rows are compared item by item. */
nk_expr *nk_sql_compare(nk_binder *b, const char *symbol, nk_expr *left, nk_expr *right);
nk_expr *nk_sql_compare_rows(nk_binder *b, const char *symbol, nk_sql_exprs left, nk_sql_exprs right);

/* In arithmetic.c. The operation is one of + - * / % and 'q' for a quotient without its fraction. */
nk_expr *nk_sql_arithmetic(nk_binder *b, char operation, nk_expr *left, nk_expr *right);
nk_expr *nk_sql_negate(nk_binder *b, nk_expr *x);
/* No value of this integer has more bits than that, besides its sign. */
int nk_sql_magnitude_bits(const nk_expr *integer);

/* In patterns.c. */
nk_expr *nk_sql_bind_pattern(nk_binder *b, const PgQuery__AExpr *node);

/* In subqueries.c. */
nk_expr *nk_sql_bind_subquery(nk_binder *b, const PgQuery__SubLink *node);
