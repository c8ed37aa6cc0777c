/* Subqueries in expressions. Each comes down to pending columns: tests for existence, or a single row. */
#include "sql/expressions.h"
#include "sql/select.h"

static nk_expr *exists(nk_binder *b, nk_sql_rel *rel, nk_expr *condition)
{
    return nk_sql_pend(b, (nk_sql_pending){NK_PENDING_EXISTS, condition, .rel = rel}, NK_SQL_TYPE(BOOL));
}

/* What a subquery selects, and its order, do not change whether it has a row. */
static nk_sql_rel *rows_of(nk_sql_rel *rel)
{
    while (rel->kind == NK_REL_PROJECT || rel->kind == NK_REL_SORT || rel->kind == NK_REL_DISTINCT ||
           (rel->kind == NK_REL_LIMIT && !rel->offset && rel->count))
        rel = rel->inputs.items[0];
    return rel;
}

static bool has_at_most_one_row(const nk_sql_rel *rel)
{
    while (rel->kind == NK_REL_PROJECT || rel->kind == NK_REL_FILTER)
        rel = rel->inputs.items[0];
    return rel->kind == NK_REL_LIMIT ? rel->count <= 1 : nk_sql_has_one_row(rel);
}

static nk_expr *value_of(nk_binder *b, nk_sql_rel *rel)
{
    if (nk_sql_has_one_row(rel)) {
        rel = nk_sql_compute(b, rel, nk_sql_columns(b, rel->columns));
        nk_sql_pend_row(b, rel);
        return nk_sql_column(b, rel->columns.items[0]);
    }
    /* Of one value the least is that value, and finding it needs no order. */
    const nk_type type = b->fields.items[rel->columns.items[0]].type;
    nk_sql_rel single = {NK_REL_AGGREGATE};
    NK_SQL_PUSH(
        b, single.aggregations,
        (nk_aggregation){nk_aggregate_find(type.id == NK_CARRIED ? "first" : "min"), rel->columns.items[0]});
    NK_SQL_PUSH(b, single.defines, nk_sql_new_column(b, NULL, type, true));
    nk_expr *value = nk_sql_column(b, single.defines.items[0]);
    if (!has_at_most_one_row(rel)) {
        NK_SQL_PUSH(b, single.aggregations, (nk_aggregation){nk_aggregate_find("count_rows"), -1});
        NK_SQL_PUSH(b, single.defines, nk_sql_new_column(b, NULL, NK_SQL_TYPE(INT64), false));
        nk_expr *count = nk_sql_column(b, single.defines.items[1]);
        nk_expr *is_few =
            nk_sql_only_if(b, CALL(b, "less_equal", count, nk_sql_int(b, 1)), nk_sql_bool(b, true));
        value = nk_sql_only_if(b,
                               CALL(b, "or_fail", is_few, count,
                                    nk_sql_text(b, "a subquery that stands for a value has several rows")),
                               value);
    }
    nk_sql_pend_row(b, nk_sql_node(b, single, rel, NULL));
    return value;
}

/* Any part of an expression may turn out to be a key that some grouping set makes null. */
static bool may_be_null(const nk_binder *b, const nk_expr *expr)
{
    return nk_expr_nullable(expr, b->fields.items) ||
           (expr->kind == NK_EXPR_CALL && nk_sql_has_grouping_sets(b->scope->select));
}

/* True if `test` is true for some row, else unknown if it is unknown for some. Where unknown is as good as
 * false, simplifying leaves only the first part, and the rest is never provided. */
static nk_expr *holds_for_any(nk_binder *b, nk_sql_rel *rel, nk_expr *test)
{
    nk_expr *found = exists(b, rel, test);
    if (!may_be_null(b, test))
        return found;
    nk_sql_exprs doubts = {0};
    if (test->kind != NK_EXPR_CALL || test->function->nulls != NK_NULL_IF_ANY ||
        test->function->operands != 2) {
        NK_SQL_PUSH(b, doubts, exists(b, rel, CALL(b, "is_null", test)));
    } else {
        /* Apart, these need no comparison of each row with each. */
        nk_expr *subject = test->arguments[0], *item = test->arguments[1];
        if (may_be_null(b, item))
            NK_SQL_PUSH(b, doubts, exists(b, rel, CALL(b, "is_null", item)));
        if (may_be_null(b, subject))
            NK_SQL_PUSH(
                b, doubts,
                CALL(b, "and", CALL(b, "is_null", subject), exists(b, rows_of(rel), nk_sql_bool(b, true))));
    }
    if (!doubts.count)
        return found;
    return CALL(b, "or", found,
                CALL(b, "and", nk_sql_chain(b, "or", doubts), nk_sql_null(b, NK_SQL_TYPE(BOOL))));
}

static const char *opposite_of(const char *symbol)
{
    static const char *const PAIRS[] = {"=", "<>", "<", ">=", ">", "<="};
    for (int i = 0; i < NK_COUNT(PAIRS); i++) {
        if (strcmp(PAIRS[i], symbol) == 0)
            return PAIRS[i ^ 1];
    }
    return strcmp(symbol, "==") == 0 ? "<>" : symbol;
}

static nk_expr *bind_quantified(nk_binder *b, const PgQuery__SubLink *node, nk_sql_query query)
{
    const bool is_all = node->sub_link_type == PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK;
    const char *symbol = node->n_oper_name ? NK_LAST_NAME(b, node, oper_name) : "=";
    const nk_sql_exprs subject = nk_sql_bind_row(b, node->testexpr);
    nk_expr *test = nk_sql_compare_rows(b, is_all ? opposite_of(symbol) : symbol, subject, query.exprs);
    nk_expr *any = holds_for_any(b, query.rel, test);
    return is_all ? CALL(b, "not", any) : any;
}

nk_expr *nk_sql_bind_subquery(nk_binder *b, const PgQuery__SubLink *node)
{
    const nk_sql_query query = nk_sql_bind_query(b, node->subselect);
    switch (node->sub_link_type) {
    case PG_QUERY__SUB_LINK_TYPE__EXISTS_SUBLINK:
        return exists(b, rows_of(query.rel), nk_sql_bool(b, true));
    case PG_QUERY__SUB_LINK_TYPE__ANY_SUBLINK:
    case PG_QUERY__SUB_LINK_TYPE__ALL_SUBLINK:
        return bind_quantified(b, node, query);
    case PG_QUERY__SUB_LINK_TYPE__EXPR_SUBLINK:
        if (query.exprs.count != 1)
            nk_sql_fail(b, NK_INVALID, "a subquery that stands for a value must have one column, not %d",
                        query.exprs.count);
        return query.exprs.items[0] == b->null ? b->null : value_of(b, query.rel);
    default:
        nk_sql_refuse(b, "ARRAY of a subquery");
    }
}
