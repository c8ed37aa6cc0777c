/* Pending columns: the values in an expression that need a step of their own, such as an aggregate, a window
 * function or a subquery. Binding an expression only describes them. The clause that holds the expression
 * then has them *provided*, over the rows that it sees. */
#pragma once

#include "sql/relation.h"

typedef enum {
    NK_PENDING_AGGREGATE = 1, /* of `value`, which may be NULL, in `order` */
    NK_PENDING_GROUPING = 2,  /* which of `keys` a grouping set leaves out */
    NK_PENDING_WINDOW = 4,    /* `value` is the call */
    NK_PENDING_TOTAL = 8,     /* an aggregate over the row's whole partition */
    NK_PENDING_EXISTS = 16,   /* whether a row of `rel` meets `value` */
    NK_PENDING_ROW = 32,      /* a column of `rel`, which has one row */

    NK_PENDING_OF_GROUPS = NK_PENDING_AGGREGATE | NK_PENDING_GROUPING,
    NK_PENDING_OF_WINDOWS = NK_PENDING_WINDOW | NK_PENDING_TOTAL,
} nk_sql_pending_kind;

typedef struct {
    nk_sql_exprs exprs;
    nk_sql_sort_keys ways; /* without their columns */
} nk_sql_order;

struct nk_sql_pending {
    nk_sql_pending_kind kind;
    nk_expr *value;
    nk_sql_exprs keys;
    nk_sql_order order;
    nk_aggregation aggregation; /* without its column */
    bool is_distinct;
    nk_sql_rel *rel;

    /* Derived. */
    int place;
    int depth;
    nk_sql_ids reads;
    nk_expr *regrouped; /* for grouping.c */
};

/* The column, which an equal aggregate or window function of the same query already has. */
nk_expr *nk_sql_pend(nk_binder *b, nk_sql_pending model, nk_type type);
/* Makes the columns of a relation with one row pending. */
void nk_sql_pend_row(nk_binder *b, nk_sql_rel *rel);

/* The current query's pending columns that the expressions need, each after those that it needs itself. */
nk_sql_ids nk_sql_pending_in(nk_binder *b, nk_sql_exprs exprs);
/* The outermost of those that is of one of these kinds, or NULL. */
const nk_sql_pending *nk_sql_needs(nk_binder *b, nk_sql_exprs exprs, int kinds);
/* Fails if they need one of these kinds. `where` completes "is not allowed in". */
void nk_sql_forbid(nk_binder *b, nk_sql_exprs exprs, int kinds, const char *where);
/* Extends `rel` with the subqueries and window functions that the expressions need. */
nk_sql_rel *nk_sql_provide(nk_binder *b, nk_sql_rel *rel, nk_sql_exprs exprs);

/* Sort keys for an order, whose expressions are stored in `*rel`. */
nk_sql_sort_keys nk_sql_store_order(nk_binder *b, nk_sql_rel **rel, nk_sql_order order);
/* Groups `input` by `keys`, and computes pending aggregates or totals. In aggregation.c. */
nk_sql_rel *nk_sql_aggregate(nk_binder *b, nk_sql_rel *input, nk_sql_ids keys, nk_sql_ids aggregates);
bool nk_sql_same_order(const nk_sql_order *a, const nk_sql_order *b);
