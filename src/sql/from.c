/* FROM and its joins. */
#include <strings.h>

#include "sql/select.h"

static nk_sql_table bind_item(nk_binder *b, const nk_syntax *node, nk_sql_entries visible);

static nk_sql_entries beside(nk_binder *b, nk_sql_entries left, nk_sql_entries right)
{
    for (int r = 0; r < right.count; r++) {
        const char *table = right.items[r].table;
        if (!table || (r && table == right.items[r - 1].table))
            continue;
        nk_sql_spend(b, left.count);
        for (int l = 0; l < left.count; l++) {
            if (left.items[l].table && strcasecmp(left.items[l].table, table) == 0)
                nk_sql_fail(b, NK_INVALID, "FROM has two tables named \"%s\"; give one an alias", table);
        }
    }
    NK_SQL_EXTEND(b, left, right);
    return left;
}

static nk_sql_names names_in(nk_binder *b, nk_sql_entries entries)
{
    nk_sql_names names = {0};
    for (int i = 0; i < entries.count; i++) {
        if (!entries.items[i].is_hidden)
            NK_SQL_PUSH(b, names, entries.items[i].name);
    }
    return names;
}

static nk_sql_names shared_names(nk_binder *b, const PgQuery__JoinExpr *join, nk_sql_entries left,
                                 nk_sql_entries right)
{
    nk_sql_names names = {0};
    for (size_t i = 0; i < join->n_using_clause; i++)
        NK_SQL_PUSH(b, names, nk_sql_name_of(b, join->using_clause[i]));
    for (int i = 0; join->is_natural && i < left.count; i++) {
        if (!left.items[i].is_hidden && nk_sql_find_entry(b, right, NULL, left.items[i].name))
            NK_SQL_PUSH(b, names, left.items[i].name);
    }
    return names;
}

static int index_for_using(nk_binder *b, nk_sql_entries entries, const char *name, const char *side)
{
    const nk_sql_entry *entry = nk_sql_find_entry(b, entries, NULL, name);
    if (!entry)
        nk_sql_fail_unknown(b, nk_sql_print(b, "column on the %s of the join", side), name,
                            names_in(b, entries));
    return (int)(entry - entries.items);
}

/* The condition of USING. Each pair of its columns is merged into one, which goes before all others. */
static nk_expr *bind_using(nk_binder *b, nk_sql_names names, nk_join_kind kind, nk_sql_entries left,
                           nk_sql_entries right, nk_sql_entries *out)
{
    nk_sql_entries merged = {0}, all = {0};
    nk_sql_exprs conditions = {0};
    NK_SQL_EXTEND(b, all, *out);
    for (int i = 0; i < names.count; i++) {
        const int l = index_for_using(b, left, names.items[i], "left"),
                  r = left.count + index_for_using(b, right, names.items[i], "right");
        assert(all.items);
        nk_expr *both[] = {all.items[l].expr, all.items[r].expr};
        nk_sql_unify(b, (nk_sql_exprs){both, 2}, "a join");
        NK_SQL_PUSH(b, conditions, nk_sql_compare(b, "=", both[0], both[1]));
        NK_SQL_PUSH(b, merged,
                    (nk_sql_entry){NULL, all.items[l].name,
                                   kind == NK_JOIN_FULL ? CALL(b, "coalesce", both[0], both[1])
                                                        : all.items[kind == NK_JOIN_RIGHT ? r : l].expr});
        all.items[l].is_hidden = all.items[r].is_hidden = true;
    }
    NK_SQL_EXTEND(b, merged, all);
    *out = merged;
    return nk_sql_chain(b, "and", conditions);
}

static bool reads_columns_of(nk_binder *b, nk_expr *pending, const nk_sql_rel *rel)
{
    const nk_sql_ids needed = nk_sql_pending_in(b, EXPRS(b, pending));
    for (int i = 0; i < needed.count; i++) {
        const nk_sql_ids reads = b->columns.items[needed.items[i]].pending->reads;
        for (int k = 0; k < reads.count; k++) {
            if (nk_sql_find_id(b, rel->columns, reads.items[k]) >= 0)
                return true;
        }
    }
    return false;
}

/* A subquery in ON is computed on the side that it reads. If it reads both, the right side becomes lateral.
 */
static nk_sql_rel *join_on(nk_binder *b, nk_join_kind kind, nk_sql_rel *left, nk_sql_rel *right,
                           nk_expr *condition)
{
    if (kind == NK_JOIN_INNER)
        return nk_sql_restrict(b, nk_sql_apply(b, kind, left, right, (nk_sql_exprs){0}, -1), condition);
    nk_sql_ids columns = left->columns;
    if (kind < NK_JOIN_SEMI)
        NK_SQL_EXTEND(b, columns, right->columns);
    const nk_sql_exprs conditions = nk_sql_conjuncts(b, EXPRS(b, condition));
    const nk_sql_exprs reads = nk_sql_columns(b, nk_sql_reads(b, conditions));
    for (int i = 0; i < reads.count; i++) {
        if (reads_columns_of(b, reads.items[i], right))
            right = nk_sql_provide(b, right, EXPRS(b, reads.items[i]));
        else
            left = nk_sql_provide(b, left, EXPRS(b, reads.items[i]));
    }
    const bool has_subqueries = nk_sql_pending_in(b, conditions).count;
    nk_sql_rel *joined = nk_sql_apply(b, kind, left, right, conditions, -1);
    return has_subqueries ? nk_sql_keep(b, joined, columns) : joined;
}

/* Sets `*right` to the right side, from under the disguise of a semi or anti join. */
static nk_join_kind kind_of(const nk_binder *b, const PgQuery__JoinExpr *join, const nk_syntax **right)
{
    *right = join->rarg;
    const nk_syntax *marker = NK_SYNTAX_IS(join->rarg, JOIN_EXPR) ? join->rarg->join_expr->larg : NULL;
    const nk_token_role role =
        NK_SYNTAX_IS(marker, RANGE_VAR) ? nk_sql_role(b->source, marker->range_var->relname) : NK_ROLE_NAME;
    if ((role == NK_ROLE_SEMI || role == NK_ROLE_ANTI) && join->jointype == PG_QUERY__JOIN_TYPE__JOIN_INNER) {
        *right = join->rarg->join_expr->rarg;
        return role == NK_ROLE_SEMI ? NK_JOIN_SEMI : NK_JOIN_ANTI;
    }
    return join->jointype == PG_QUERY__JOIN_TYPE__JOIN_LEFT    ? NK_JOIN_LEFT
           : join->jointype == PG_QUERY__JOIN_TYPE__JOIN_RIGHT ? NK_JOIN_RIGHT
           : join->jointype == PG_QUERY__JOIN_TYPE__JOIN_FULL  ? NK_JOIN_FULL
                                                               : NK_JOIN_INNER;
}

static nk_sql_table under_alias(nk_binder *b, nk_sql_table table, const PgQuery__Alias *alias)
{
    nk_sql_query query = {table.rel, names_in(b, table.entries)};
    for (int i = 0; i < table.entries.count; i++) {
        if (!table.entries.items[i].is_hidden)
            NK_SQL_PUSH(b, query.exprs, table.entries.items[i].expr);
    }
    return nk_sql_as_table(b, query, NULL, alias);
}

static nk_sql_table bind_join(nk_binder *b, const PgQuery__JoinExpr *join, nk_sql_entries visible)
{
    const nk_syntax *right_side;
    const nk_join_kind kind = kind_of(b, join, &right_side);
    const nk_sql_table left = bind_item(b, join->larg, visible);
    NK_SQL_EXTEND(b, visible, left.entries);
    const nk_sql_table right = bind_item(b, right_side, visible);
    nk_sql_table joined = {.entries = beside(b, left.entries, right.entries)};
    b->scope->entries = joined.entries;
    const nk_sql_names names = shared_names(b, join, left.entries, right.entries);
    nk_expr *condition = names.count
                             ? bind_using(b, names, kind, left.entries, right.entries, &joined.entries)
                         : join->quals ? nk_sql_bind_condition(b, join->quals, "ON")
                                       : nk_sql_bool(b, true);
    nk_sql_forbid(b, EXPRS(b, condition), NK_PENDING_OF_GROUPS | NK_PENDING_OF_WINDOWS, "ON");
    if (kind == NK_JOIN_RIGHT && nk_sql_correlated(b, right.rel, left.rel).count)
        nk_sql_refuse(b, "a RIGHT JOIN whose right side reads the left");
    joined.rel = kind == NK_JOIN_RIGHT ? join_on(b, NK_JOIN_LEFT, right.rel, left.rel, condition)
                                       : join_on(b, kind, left.rel, right.rel, condition);
    if (kind >= NK_JOIN_SEMI)
        joined.entries = left.entries;
    return join->alias ? under_alias(b, joined, join->alias) : joined;
}

/* A LATERAL subquery sees the `visible` columns. */
static nk_sql_table bind_item(nk_binder *b, const nk_syntax *node, nk_sql_entries visible)
{
    if (NK_SYNTAX_IS(node, JOIN_EXPR))
        return bind_join(b, node->join_expr, visible);
    b->scope->entries = visible;
    return nk_sql_bind_table(b, node);
}

nk_sql_rels nk_sql_bind_from(nk_binder *b, const PgQuery__SelectStmt *select)
{
    nk_sql_rels items = {0};
    nk_sql_entries entries = {0};
    if (select->n_from_clause > NK_SQL_MAX_DEPTH)
        nk_sql_fail(b, NK_UNSUPPORTED, "FROM has more than %d tables", NK_SQL_MAX_DEPTH);
    for (size_t i = 0; i < select->n_from_clause; i++) {
        const nk_sql_table table = bind_item(b, select->from_clause[i], entries);
        entries = beside(b, entries, table.entries);
        NK_SQL_PUSH(b, items, table.rel);
    }
    if (!items.count)
        NK_SQL_PUSH(b, items, nk_sql_leaf(b, nk_sql_bare_rows(b, 1)));
    b->scope->entries = entries;
    return items;
}
