/* Binding queries. Each clause has a file: from.c, tables.c, where.c, grouping.c, values.c and
 * set_operations.c. select.c takes them in turn. */
#pragma once

#include "sql/expressions.h"

enum {
    NK_SQL_MAX_GROUPING_SETS = 1024
};

/* SELECT, VALUES or a set operation, within the current scope. */
nk_sql_query nk_sql_bind_query(nk_binder *b, const nk_syntax *node);
nk_sql_query nk_sql_bind_select(nk_binder *b, const PgQuery__SelectStmt *select);
/* The query whose columns are the expressions. */
nk_sql_query nk_sql_query_of(nk_binder *b, nk_sql_rel *rel, nk_sql_names names, nk_sql_exprs exprs);
/* With its first columns renamed. */
nk_sql_query nk_sql_with_names(nk_binder *b, nk_sql_query query, nk_syntax *const *names, size_t count);

/* An item of FROM. */
typedef struct {
    nk_sql_rel *rel;
    nk_sql_entries entries;
} nk_sql_table;

/* Puts the columns of FROM into the scope. Its items are still to be joined. */
nk_sql_rels nk_sql_bind_from(nk_binder *b, const PgQuery__SelectStmt *select);
/* Anything in FROM but a join. It sees the columns that are in the scope. */
nk_sql_table nk_sql_bind_table(nk_binder *b, const nk_syntax *node);
nk_sql_table nk_sql_bind_named_table(nk_binder *b, const PgQuery__RangeVar *node);
/* In new columns, under `alias` or else under `name`, either of which may be NULL. */
nk_sql_table nk_sql_as_table(nk_binder *b, nk_sql_query query, const char *name, const PgQuery__Alias *alias);

/* The rows of the items' product that meet the predicate, which may be NULL, and may need subqueries. */
nk_sql_rel *nk_sql_where(nk_binder *b, nk_sql_rels items, nk_expr *predicate);
nk_sql_rel *nk_sql_restrict(nk_binder *b, nk_sql_rel *rel, nk_expr *predicate);

typedef NK_SQL_LIST(nk_sql_ids) nk_sql_sets; /* each set has indexes of keys */

/* What a query computes from its rows, or once it is grouped from its groups. */
typedef struct {
    nk_sql_names names;
    nk_sql_exprs outputs;
    nk_sql_ids places; /* of the outputs */
    nk_sql_exprs keys; /* of GROUP BY */
    nk_sql_sets sets;
    nk_sql_order order;
    nk_sql_exprs distinct_keys;
    nk_sql_exprs having; /* at most one each */
    nk_sql_exprs qualify;
} nk_sql_block;

nk_sql_exprs nk_sql_block_exprs(nk_binder *b, const nk_sql_block *block);
/* An item of GROUP BY, ORDER BY or DISTINCT ON, which may be the number or the name of an output. */
nk_expr *nk_sql_bind_item(nk_binder *b, const nk_sql_block *block, const nk_syntax *node,
                          bool prefers_outputs);
/* Whether the item is ALL. */
bool nk_sql_is_all(const nk_binder *b, const nk_syntax *node);
bool nk_sql_has_grouping_sets(const PgQuery__SelectStmt *select);
/* Fills in the keys and the sets. Returns whether the query is known by now to have groups. */
bool nk_sql_bind_groups(nk_binder *b, nk_sql_block *block);
/* If the query has groups or aggregates, computes them and rewrites the block to read them. */
nk_sql_rel *nk_sql_group(nk_binder *b, nk_sql_rel *rel, nk_sql_block *block);
/* The order that groups first appear in would tie down the joins beneath them, so those are sorted instead.
 */
nk_sql_rel *nk_sql_settle_order(nk_binder *b, nk_sql_rel *groups, nk_sql_ids keys);

nk_sql_query nk_sql_bind_values(nk_binder *b, const PgQuery__SelectStmt *select);
nk_sql_query nk_sql_bind_set_operation(nk_binder *b, const PgQuery__SelectStmt *select);
/* UNION ALL of queries that are equally wide. */
nk_sql_query nk_sql_stack(nk_binder *b, nk_sql_query *queries, int count, const char *what);
