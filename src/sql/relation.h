/* Relations: the immutable nodes that a query is bound to, before they are lowered to a plan.
 *
 * They differ from plans in what binding needs. Columns have ids, a join has any conditions, and an
 * expression may read *free* columns, which belong to an enclosing query. */
#pragma once

#include "sql/exprs.h"

enum {
    NK_SQL_MAX_COLUMNS = 1 << 15
};

typedef enum {
    NK_REL_PLAN,    /* defines the columns of `plan` */
    NK_REL_FILTER,  /* `exprs` are conjuncts */
    NK_REL_PROJECT, /* has only the columns that it defines, by `exprs` */
    NK_REL_JOIN,    /* on `exprs`, or once lowering has begun on `keys` and `right_keys`; defines any mark */
    NK_REL_AGGREGATE, /* `keys`, then defines a column per aggregation */
    NK_REL_DISTINCT,  /* the first row of each of `keys` */
    NK_REL_SORT,      /* by `order` */
    NK_REL_LIMIT,
    NK_REL_CONCAT, /* defines the inputs' columns, by position */
    NK_REL_WINDOW, /* by `keys` and `order`; defines a column for each of `exprs` */
} nk_sql_rel_kind;

typedef struct nk_sql_rel nk_sql_rel;
typedef NK_SQL_LIST(nk_sql_rel *) nk_sql_rels;
typedef NK_SQL_LIST(nk_sort_key) nk_sql_sort_keys;

struct nk_sql_rel {
    nk_sql_rel_kind kind;
    nk_sql_rels inputs;
    nk_sql_ids defines;
    nk_sql_exprs exprs;
    nk_sql_ids keys;
    nk_sql_ids right_keys;
    nk_sql_sort_keys order;
    NK_SQL_LIST(nk_aggregation) aggregations;
    nk_join_kind join; /* never NK_JOIN_RIGHT */
    bool nulls_equal;
    bool is_guarded; /* see guards.h */
    int64_t offset, count;
    nk_plan *plan; /* for the other kinds, once lowered */

    /* Derived by nk_sql_node. */
    nk_sql_ids columns;
    nk_sql_ids free;
    int depth;
    bool has_join;
    void *unnested; /* for unnest.c */
};

/* A node like `model`, over `input` and `second` unless they are NULL. */
nk_sql_rel *nk_sql_node(nk_binder *b, nk_sql_rel model, nk_sql_rel *input, nk_sql_rel *second);
nk_sql_rel *nk_sql_leaf(nk_binder *b, nk_plan *plan);
/* So many rows, and no column. */
nk_plan *nk_sql_bare_rows(nk_binder *b, int64_t count);

nk_sql_rel *nk_sql_filter(nk_binder *b, nk_sql_rel *input, nk_sql_exprs conjuncts);
nk_sql_rel *nk_sql_project(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids, nk_sql_exprs exprs);
/* The same into new columns. */
nk_sql_rel *nk_sql_compute(nk_binder *b, nk_sql_rel *input, nk_sql_exprs exprs);
/* The same, after the input's columns. */
nk_sql_rel *nk_sql_extend(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids, nk_sql_exprs exprs);
/* Only these of its columns. */
nk_sql_rel *nk_sql_keep(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids);
/* For sides that do not read each other; nk_sql_apply is for those that may. */
nk_sql_rel *nk_sql_join(nk_binder *b, nk_join_kind kind, nk_sql_rel *left, nk_sql_rel *right,
                        nk_sql_exprs conditions, int mark);
nk_sql_rel *nk_sql_limit(nk_binder *b, nk_sql_rel *input, int64_t offset, int64_t count);
/* Into `ids`. Each input has as many columns, of their types. */
nk_sql_rel *nk_sql_concat(nk_binder *b, nk_sql_rels inputs, nk_sql_ids ids);
/* A row for each combination of values of `ids`, in new columns. */
nk_sql_rel *nk_sql_combinations(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids);

/* Columns of `*rel` that hold the expressions. It is extended with those that it lacks. */
nk_sql_ids nk_sql_store(nk_binder *b, nk_sql_rel **rel, nk_sql_exprs exprs);
/* Extends `*rel` with the value of a window function that has no operand. */
nk_expr *nk_sql_number(nk_binder *b, nk_sql_rel **rel, const char *function, nk_sql_ids keys,
                       nk_sql_sort_keys order);
/* New columns of the same names and types. */
nk_sql_ids nk_sql_twins(nk_binder *b, nk_sql_ids ids);
/* Conditions that each column is the same as its counterpart, null or not. */
nk_sql_exprs nk_sql_all_same(nk_binder *b, nk_sql_ids ids, nk_sql_ids others);
/* The free columns of `rel` that are columns of `outer`. */
nk_sql_ids nk_sql_correlated(nk_binder *b, const nk_sql_rel *rel, const nk_sql_rel *outer);

/* A join whose right side may read the columns of the left. In unnest.c. */
nk_sql_rel *nk_sql_apply(nk_binder *b, nk_join_kind kind, nk_sql_rel *left, nk_sql_rel *right,
                         nk_sql_exprs conditions, int mark);
bool nk_sql_has_one_row(const nk_sql_rel *rel);

/* An equivalent of a join on conditions, made of joins on keys. It may have more columns. In join_keys.c. */
nk_sql_rel *nk_sql_join_by_keys(nk_binder *b, const nk_sql_rel *join);
/* The plan of a relation without free columns. In lower.c. */
nk_plan *nk_sql_lower(nk_binder *b, nk_sql_rel *rel);
