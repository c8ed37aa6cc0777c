/* What names mean at some place in a query. A name matches in any case, but an exact match comes first. */
#pragma once

#include "sql/relation.h"

/* A column as the text sees it. */
typedef struct {
    const char *table; /* may be NULL */
    const char *name;
    nk_expr *expr;
    bool is_hidden; /* USING has merged it, so it needs its table's name */
} nk_sql_entry;

typedef NK_SQL_LIST(nk_sql_entry) nk_sql_entries;

/* A bound query. Its expressions are the columns of its relation, but for a plain NULL, which stays one. */
typedef struct {
    nk_sql_rel *rel;
    nk_sql_names names;
    nk_sql_exprs exprs;
} nk_sql_query;

struct nk_sql_scope {
    nk_sql_scope *parent;
    const PgQuery__SelectStmt *select;
    nk_sql_entries entries; /* from FROM */
    nk_sql_entries aliases; /* of the select list so far; they serve if nothing else has the name */
    nk_sql_names cte_names;
    NK_SQL_LIST(nk_sql_query) ctes;
    const char *recursive_name; /* of the query of WITH RECURSIVE that is being bound */
    nk_sql_ids pending;
    bool is_in_window;
    /* Set while names refer to groups, and so not within an aggregate: the columns that the keys read. */
    const nk_sql_ids *grouped;
};

/* NULL if there is none; fails if there are several. `table` may be NULL. */
const nk_sql_entry *nk_sql_find_entry(nk_binder *b, nk_sql_entries entries, const char *table,
                                      const char *name);
nk_expr *nk_sql_resolve(nk_binder *b, const PgQuery__ColumnRef *reference);
/* What `*` or `table.*` stands for. */
nk_sql_entries nk_sql_expand_star(nk_binder *b, const PgQuery__ColumnRef *reference);
bool nk_sql_is_star(const nk_syntax *node);
/* The last name of the reference, as it is spelled. */
const char *nk_sql_referred_name(nk_binder *b, const PgQuery__ColumnRef *reference);
