/* UNION, INTERSECT and EXCEPT. To them a null is the same as a null. */
#include "sql/select.h"

typedef NK_SQL_LIST(nk_sql_query) query_list;

/* Casts each column to the type that it has in common among the queries. */
static void align(nk_binder *b, nk_sql_query *queries, int count, const char *what)
{
    const int width = queries[0].exprs.count;
    for (int i = 0; i < count; i++) {
        if (queries[i].exprs.count != width)
            nk_sql_fail(b, NK_INVALID, "the parts of %s have %d and %d columns", what, width,
                        queries[i].exprs.count);
        queries[i].exprs = nk_sql_list(b, width, queries[i].exprs.items);
    }
    const nk_sql_exprs column = {NK_SQL_NEW(b, nk_expr *, count), count};
    for (int c = 0; c < width; c++) {
        for (int i = 0; i < count; i++)
            column.items[i] = queries[i].exprs.items[c];
        nk_sql_unify(b, column, nk_sql_print(b, "column %d of %s", c + 1, what));
        for (int i = 0; i < count; i++)
            queries[i].exprs.items[c] = column.items[i];
    }
    for (int i = 0; i < count; i++)
        queries[i] = nk_sql_query_of(b, queries[i].rel, queries[0].names, queries[i].exprs);
}

nk_sql_query nk_sql_stack(nk_binder *b, nk_sql_query *queries, int count, const char *what)
{
    align(b, queries, count, what);
    nk_sql_rels parts = {0};
    for (int i = 0; i < count; i++)
        NK_SQL_PUSH(b, parts, queries[i].rel);
    nk_sql_query all = {nk_sql_concat(b, parts, nk_sql_twins(b, queries[0].rel->columns)), queries[0].names};
    for (int c = 0; c < all.names.count; c++)
        NK_SQL_PUSH(b, all.exprs,
                    queries[0].exprs.items[c] == b->null ? b->null
                                                         : nk_sql_column(b, all.rel->columns.items[c]));
    return all;
}

/* A union within a union is more of the same, unless it removes repeats that the outer one keeps. */
static void add_parts(nk_binder *b, const PgQuery__SelectStmt *select, bool keeps_repeats, query_list *parts)
{
    for (int side = 0; side < 2; side++) {
        const PgQuery__SelectStmt *part = side ? select->rarg : select->larg;
        const bool is_bare =
            !part->with_clause && !part->n_sort_clause && !part->limit_count && !part->limit_offset;
        if (part->op == PG_QUERY__SET_OPERATION__SETOP_UNION && is_bare && (part->all || !keeps_repeats))
            add_parts(b, part, keeps_repeats, parts);
        else
            NK_SQL_PUSH(b, *parts, nk_sql_bind_select(b, part));
    }
}

static nk_sql_rel *without_repeats(nk_binder *b, nk_sql_rel *rel)
{
    return nk_sql_settle_order(
        b, nk_sql_node(b, (nk_sql_rel){NK_REL_DISTINCT, .keys = rel->columns}, rel, NULL), rel->columns);
}

static int place_of(const PgQuery__SelectStmt *select)
{
    while (select->larg)
        select = select->larg;
    return select->n_target_list ? select->target_list[0]->res_target->location : -1;
}

nk_sql_query nk_sql_bind_set_operation(nk_binder *b, const PgQuery__SelectStmt *select)
{
    query_list parts = {0};
    b->place = place_of(select->rarg);
    if (select->op == PG_QUERY__SET_OPERATION__SETOP_UNION) {
        add_parts(b, select, select->all, &parts);
        nk_sql_query all = nk_sql_stack(b, parts.items, parts.count, "UNION");
        all.rel = select->all ? all.rel : without_repeats(b, all.rel);
        return all;
    }
    const bool intersects = select->op == PG_QUERY__SET_OPERATION__SETOP_INTERSECT;
    NK_SQL_PUSH(b, parts, nk_sql_bind_select(b, select->larg));
    NK_SQL_PUSH(b, parts, nk_sql_bind_select(b, select->rarg));
    align(b, parts.items, 2, intersects ? "INTERSECT" : "EXCEPT");
    /* With ALL, the nth copy of a row matches the nth on the other side. */
    for (int side = 0; select->all && side < 2; side++)
        (void)nk_sql_number(b, &parts.items[side].rel, "rows_before", parts.items[side].rel->columns,
                            (nk_sql_sort_keys){0});
    nk_sql_query result = parts.items[0];
    nk_sql_rel *right = parts.items[1].rel;
    result.rel = nk_sql_join(b, intersects ? NK_JOIN_SEMI : NK_JOIN_ANTI, result.rel, right,
                             nk_sql_all_same(b, result.rel->columns, right->columns), -1);
    result.rel = select->all ? result.rel : without_repeats(b, result.rel);
    return result;
}
