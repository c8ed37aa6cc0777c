/* The kinds of expression, and those among them that need no file of their own. */
#include "sql/expressions.h"

#include <strings.h>

#include "sql/functions.h"
#include "sql/literals.h"

enum {
    LONGEST_CHAIN = 16 /* more choices are halved, to stay within the depth of an expression */
};

nk_sql_exprs nk_sql_bind_all(nk_binder *b, nk_syntax *const *nodes, size_t count)
{
    nk_sql_exprs exprs = {0};
    for (size_t i = 0; i < count; i++)
        NK_SQL_PUSH(b, exprs, nk_sql_bind(b, nodes[i]));
    return exprs;
}

nk_sql_exprs nk_sql_bind_row(nk_binder *b, const nk_syntax *node)
{
    if (NK_SYNTAX_IS(node, ROW_EXPR) && node->row_expr->n_args)
        return nk_sql_bind_all(b, node->row_expr->args, node->row_expr->n_args);
    return EXPRS(b, nk_sql_bind(b, node));
}

/* Returns the place before. */
static int point_at(nk_binder *b, const nk_syntax *node)
{
    const int before = b->place, place = nk_syntax_place(node);
    b->place = place < 0 ? before : place;
    return before;
}

nk_expr *nk_sql_bind_condition(nk_binder *b, const nk_syntax *node, const char *what)
{
    const int before = point_at(b, node);
    nk_expr *condition = nk_sql_coerce(b, nk_sql_bind(b, node), NK_SQL_TYPE(BOOL), what);
    b->place = before;
    return condition;
}

int64_t nk_sql_bind_count(nk_binder *b, const nk_syntax *node, const char *what, int64_t if_null)
{
    const int before = point_at(b, node);
    const nk_expr *count = nk_sql_coerce(b, nk_sql_bind(b, node), NK_SQL_TYPE(INT64), what);
    if (count->kind != NK_EXPR_LITERAL)
        nk_sql_refuse(b, nk_sql_print(b, "%s by anything but a constant", what));
    const int64_t value = count->literal.valid ? count->literal.value.int64 : if_null;
    if (value < 0)
        nk_sql_fail(b, NK_VALUE, "%s cannot be %s", what, count->literal.valid ? "negative" : "NULL");
    b->place = before;
    return value;
}

void nk_sql_add_order(nk_binder *b, nk_sql_order *order, nk_expr *expr, const PgQuery__SortBy *item)
{
    if (item->n_use_op)
        nk_sql_refuse(b, "ORDER BY with USING");
    NK_SQL_PUSH(b, order->exprs, expr);
    NK_SQL_PUSH(
        b, order->ways,
        (nk_sort_key){.descending = item->sortby_dir == PG_QUERY__SORT_BY_DIR__SORTBY_DESC,
                      .nulls_first = item->sortby_nulls == PG_QUERY__SORT_BY_NULLS__SORTBY_NULLS_FIRST});
}

nk_sql_order nk_sql_bind_order(nk_binder *b, nk_syntax *const *items, size_t count)
{
    nk_sql_order order = {0};
    for (size_t i = 0; i < count; i++)
        nk_sql_add_order(b, &order, nk_sql_bind(b, items[i]->sort_by->node), items[i]->sort_by);
    return order;
}

/* With no `otherwise`, one of the conditions is known to hold. */
static nk_expr *choose_among(nk_binder *b, nk_expr **conditions, nk_expr **results, int count,
                             nk_expr *otherwise)
{
    if (count > LONGEST_CHAIN) {
        const int half = count / 2;
        return CALL(b, "if_else", nk_sql_chain(b, "or", (nk_sql_exprs){conditions, half}),
                    choose_among(b, conditions, results, half, NULL),
                    choose_among(b, conditions + half, results + half, count - half, otherwise));
    }
    nk_expr *chosen = otherwise;
    for (int i = count - 1; i >= 0; i--)
        chosen = chosen ? CALL(b, "if_else", conditions[i], results[i], chosen) : results[i];
    return chosen;
}

nk_expr *nk_sql_choose(nk_binder *b, nk_sql_exprs conditions, nk_sql_exprs results)
{
    nk_sql_unify(b, results, "a choice of values");
    return choose_among(b, conditions.items, results.items, conditions.count,
                        results.items[conditions.count]);
}

static nk_expr *bind_case(nk_binder *b, const PgQuery__CaseExpr *node)
{
    nk_expr *subject = node->arg ? nk_sql_bind(b, node->arg) : NULL;
    nk_sql_exprs conditions = {0}, results = {0};
    for (size_t i = 0; i < node->n_args; i++) {
        const PgQuery__CaseWhen *when = node->args[i]->case_when;
        NK_SQL_PUSH(b, conditions,
                    subject ? nk_sql_compare(b, "=", subject, nk_sql_bind(b, when->expr))
                            : nk_sql_bind_condition(b, when->expr, "WHEN"));
        NK_SQL_PUSH(b, results, nk_sql_bind(b, when->result));
    }
    NK_SQL_PUSH(b, results, node->defresult ? nk_sql_bind(b, node->defresult) : b->null);
    return nk_sql_choose(b, conditions, results);
}

static nk_expr *bind_logic(nk_binder *b, const PgQuery__BoolExpr *node)
{
    const bool is_and = node->boolop == PG_QUERY__BOOL_EXPR_TYPE__AND_EXPR;
    if (node->boolop == PG_QUERY__BOOL_EXPR_TYPE__NOT_EXPR)
        return CALL(b, "not", nk_sql_bind_condition(b, node->args[0], "NOT"));
    nk_sql_exprs operands = {0};
    for (size_t i = 0; i < node->n_args; i++)
        NK_SQL_PUSH(b, operands, nk_sql_bind_condition(b, node->args[i], is_and ? "AND" : "OR"));
    return nk_sql_chain(b, is_and ? "and" : "or", operands);
}

static nk_expr *bind_null_test(nk_binder *b, const PgQuery__NullTest *node)
{
    const bool wants_null = node->nulltesttype == PG_QUERY__NULL_TEST_TYPE__IS_NULL;
    const nk_sql_exprs tests = nk_sql_bind_row(b, node->arg);
    for (int i = 0; i < tests.count; i++)
        tests.items[i] = wants_null ? CALL(b, "is_null", tests.items[i]) : nk_sql_not_null(b, tests.items[i]);
    return nk_sql_chain(b, "and", tests);
}

/* The tests come in pairs, each with its negation: TRUE, FALSE and UNKNOWN. */
static nk_expr *bind_truth_test(nk_binder *b, const PgQuery__BooleanTest *node)
{
    const int test = (int)node->booltesttype - PG_QUERY__BOOL_TEST_TYPE__IS_TRUE;
    nk_expr *x = nk_sql_bind_condition(b, node->arg, "IS");
    nk_expr *holds =
        test / 2 == 2 ? CALL(b, "is_null", x) : CALL(b, "is_true", test / 2 ? CALL(b, "not", x) : x);
    return test % 2 ? CALL(b, "not", holds) : holds;
}

static nk_expr *bind_cast(nk_binder *b, const PgQuery__TypeCast *node)
{
    nk_expr *x = nk_sql_bind_operand(b, node->arg);
    const nk_type type = nk_sql_read_type(b, node->type_name);
    b->place = node->location < 0 ? node->type_name->location : node->location;
    if (type.id == NK_DURATION && node->type_name->n_typmods)
        nk_sql_fail(
            b, NK_UNSUPPORTED,
            "this form of interval is not supported; write INTERVAL '1 year 2 days' or n * INTERVAL '1 day'");
    if (type.id == NK_DURATION && nk_sql_has_months(x))
        return x;
    if (type.id == NK_DURATION && x->type.id == NK_STRING && nk_sql_is_constant(x))
        return nk_sql_read_interval(b, nk_sql_text_of(b, x));
    /* A timestamp keeps its unit and any zone, since the standard has no way to name them. */
    if (type.id == NK_TIMESTAMP && x->type.id == NK_TIMESTAMP && !node->type_name->n_typmods &&
        !nk_type_zone(type) == !nk_type_zone(x->type))
        return x;
    return nk_sql_fit_precision(b, nk_sql_cast(b, nk_sql_whole_value(b, x), type), node->type_name);
}

static nk_expr *bind_clock(nk_binder *b, const PgQuery__SQLValueFunction *node)
{
    switch (node->op) {
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_DATE:
        return nk_sql_cast(b, nk_sql_now(b), NK_SQL_TYPE(DATE));
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_CURRENT_TIMESTAMP_N:
        return nk_sql_now(b);
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP:
    case PG_QUERY__SQLVALUE_FUNCTION_OP__SVFOP_LOCALTIMESTAMP_N:
        return nk_sql_wall_clock(b, nk_sql_now(b));
    default:
        break;
    }
    /* There is no session, so USER and its like are free to name columns. */
    const nk_token *token = nk_sql_token_at(b->source, node->location);
    const char *name = nk_sql_print(b, "%.*s", token->end - token->start, b->source->text + token->start);
    const nk_sql_entry *entry = nk_sql_find_entry(b, b->scope->entries, NULL, name);
    if (!entry)
        nk_sql_refuse(b, name);
    return entry->expr;
}

static nk_expr *bind_grouping(nk_binder *b, const PgQuery__GroupingFunc *node)
{
    if (node->n_args > 62)
        nk_sql_refuse(b, "GROUPING of more than 62 expressions");
    return nk_sql_pend(
        b, (nk_sql_pending){NK_PENDING_GROUPING, .keys = nk_sql_bind_all(b, node->args, node->n_args)},
        NK_SQL_TYPE(INT64));
}

static nk_expr *bind_kind(nk_binder *b, const nk_syntax *node)
{
    switch (node->node_case) {
    case PG_QUERY__NODE__NODE_COLUMN_REF:
        return nk_sql_resolve(b, node->column_ref);
    case PG_QUERY__NODE__NODE_A_CONST:
        return nk_sql_constant(b, node->a_const);
    case PG_QUERY__NODE__NODE_PARAM_REF:
        return nk_sql_parameter_value(b, node->param_ref->number);
    case PG_QUERY__NODE__NODE_A_EXPR:
        return nk_sql_bind_operator(b, node->a_expr);
    case PG_QUERY__NODE__NODE_BOOL_EXPR:
        return bind_logic(b, node->bool_expr);
    case PG_QUERY__NODE__NODE_NULL_TEST:
        return bind_null_test(b, node->null_test);
    case PG_QUERY__NODE__NODE_BOOLEAN_TEST:
        return bind_truth_test(b, node->boolean_test);
    case PG_QUERY__NODE__NODE_CASE_EXPR:
        return bind_case(b, node->case_expr);
    case PG_QUERY__NODE__NODE_TYPE_CAST:
        return bind_cast(b, node->type_cast);
    case PG_QUERY__NODE__NODE_FUNC_CALL:
        return nk_sql_bind_call(b, node->func_call);
    case PG_QUERY__NODE__NODE_COALESCE_EXPR:
        return nk_sql_function(b, "coalesce",
                               nk_sql_bind_all(b, node->coalesce_expr->args, node->coalesce_expr->n_args));
    case PG_QUERY__NODE__NODE_MIN_MAX_EXPR:
        return nk_sql_function(
            b, node->min_max_expr->op == PG_QUERY__MIN_MAX_OP__IS_LEAST ? "least" : "greatest",
            nk_sql_bind_all(b, node->min_max_expr->args, node->min_max_expr->n_args));
    case PG_QUERY__NODE__NODE_SQLVALUE_FUNCTION:
        return bind_clock(b, node->sqlvalue_function);
    case PG_QUERY__NODE__NODE_GROUPING_FUNC:
        return bind_grouping(b, node->grouping_func);
    case PG_QUERY__NODE__NODE_SUB_LINK:
        return nk_sql_bind_subquery(b, node->sub_link);
    case PG_QUERY__NODE__NODE_ROW_EXPR:
        nk_sql_refuse(b, "a row of values, except in a comparison,");
    case PG_QUERY__NODE__NODE_A_ARRAY_EXPR:
        nk_sql_refuse(b, "ARRAY");
    case PG_QUERY__NODE__NODE_A_INDIRECTION:
        point_at(b, node->a_indirection->arg);
        nk_sql_refuse(b, "taking an item of an array or a field of a struct");
    case PG_QUERY__NODE__NODE_COLLATE_CLAUSE:
        nk_sql_refuse(b, "COLLATE");
    case PG_QUERY__NODE__NODE_NAMED_ARG_EXPR:
        nk_sql_refuse(b, "a named argument");
    default:
        nk_sql_refuse(b, "this kind of expression");
    }
}

nk_expr *nk_sql_bind_operand(nk_binder *b, const nk_syntax *node)
{
    const int before = point_at(b, node);
    nk_expr *expr = bind_kind(b, node);
    b->place = before;
    return expr;
}

nk_expr *nk_sql_bind(nk_binder *b, const nk_syntax *node)
{
    const int before = point_at(b, node);
    nk_expr *expr = nk_sql_whole_value(b, bind_kind(b, node));
    b->place = before;
    return expr;
}
