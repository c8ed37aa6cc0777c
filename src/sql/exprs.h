/* Making and inspecting the engine's expressions, which the binder owns. Calls of constants are folded. */
#pragma once

#include "expr/function.h"
#include "sql/binder.h"

#define NK_SQL_ARRAY(type, ...)                                   \
    (int)(sizeof((type[]){__VA_ARGS__}) / sizeof(type)), (type[]) \
    {                                                             \
        __VA_ARGS__                                               \
    }
#define CALL(b, function, ...) nk_sql_call(b, function, NULL, NK_SQL_ARRAY(nk_expr *, __VA_ARGS__))
#define CALL_TO(b, type, function, ...) \
    nk_sql_call(b, function, (nk_type[]){type}, NK_SQL_ARRAY(nk_expr *, __VA_ARGS__))
/* A list of the arguments. */
#define EXPRS(b, ...) nk_sql_list(b, NK_SQL_ARRAY(nk_expr *, __VA_ARGS__))

nk_expr *nk_sql_call(nk_binder *b, const char *function, const nk_type *type, int count,
                     nk_expr *const *arguments);
nk_sql_exprs nk_sql_list(nk_binder *b, int count, nk_expr *const *exprs);

nk_expr *nk_sql_column(nk_binder *b, int id);
nk_sql_exprs nk_sql_columns(nk_binder *b, nk_sql_ids ids);
nk_expr *nk_sql_literal(nk_binder *b, nk_scalar value);
nk_expr *nk_sql_null(nk_binder *b, nk_type type);
nk_expr *nk_sql_bool(nk_binder *b, bool value);
nk_expr *nk_sql_int(nk_binder *b, int64_t value);
nk_expr *nk_sql_float(nk_binder *b, double value);
nk_expr *nk_sql_text(nk_binder *b, const char *text);

/* `value` where the condition is true, and null elsewhere. */
nk_expr *nk_sql_only_if(nk_binder *b, nk_expr *condition, nk_expr *value);
nk_expr *nk_sql_not_null(nk_binder *b, nk_expr *value);
/* A balanced tree of an associative function, over at least one operand. */
nk_expr *nk_sql_chain(nk_binder *b, const char *function, nk_sql_exprs operands);
/* The simplified conjuncts of a filter, without those that are always true. */
nk_sql_exprs nk_sql_conjuncts(nk_binder *b, nk_sql_exprs predicates);

NK_INLINE bool nk_sql_is_constant(const nk_expr *expr)
{
    return expr->kind == NK_EXPR_LITERAL && expr->literal.valid;
}

NK_INLINE bool nk_sql_is_null(const nk_expr *expr)
{
    return expr->kind == NK_EXPR_LITERAL && !expr->literal.valid;
}

/* Of a constant string. */
const char *nk_sql_text_of(nk_binder *b, const nk_expr *constant);
/* The index of an equal expression, or -1. */
int nk_sql_find_expr(nk_binder *b, nk_sql_exprs list, const nk_expr *expr);
int nk_sql_find_id(nk_binder *b, nk_sql_ids list, int id);

/* The columns that the expressions read, each once. */
nk_sql_ids nk_sql_reads(nk_binder *b, nk_sql_exprs exprs);

/* Marks are void after the next nk_sql_clear_marks, which any function that makes a relation may call. */
void nk_sql_clear_marks(nk_binder *b);
void nk_sql_mark(nk_binder *b, nk_sql_ids ids, int tag);
int nk_sql_tag(const nk_binder *b, int id); /* 0 if it is not marked */

enum {
    NK_READS_LEFT = 1,
    NK_READS_RIGHT = 2,
    NK_READS_OTHER = 4,
};

void nk_sql_mark_sides(nk_binder *b, nk_sql_ids left, nk_sql_ids right);
/* Which of those the expression reads. */
int nk_sql_sides(nk_binder *b, const nk_expr *expr);

/* From the top down. `replace` gives NULL for the parts that it wants to look inside, or to leave. */
nk_expr *nk_sql_rewrite(nk_binder *b, nk_expr *expr,
                        nk_expr *(*replace)(nk_binder *b, nk_expr *part, void *state), void *state);
/* With each column of `from` replaced by its counterpart. It clears the marks. */
nk_sql_exprs nk_sql_rename(nk_binder *b, nk_sql_exprs exprs, nk_sql_ids from, nk_sql_ids to);
nk_expr *nk_sql_with_operands(nk_binder *b, nk_expr *call, nk_expr *const *operands);

NK_INLINE int nk_sql_operand_count(const nk_expr *expr)
{
    return expr->kind == NK_EXPR_CALL ? expr->function->operands : 0;
}
