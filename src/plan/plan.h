/* Plans: immutable, typed, reference-counted DAGs of relational nodes. Columns are named by position.
 *
 * Every node defines the order of its rows, so a plan as built has exactly one answer and runs as it is.
 * The optimiser returns another plan with that answer, in which it has waived the orders that nothing
 * observes. A node with several parents is computed once.
 *
 * As keys, -0.0 equals 0.0 and NaN equals NaN; NaN sorts above all numbers. */
#pragma once

#include "expr/aggregate.h"
#include "expr/window.h"
#include "scan/scanner.h"

enum {
    NK_MAX_PLAN_DEPTH = 1000
};

typedef enum {
    NK_PLAN_SCAN,
    NK_PLAN_FILTER,     /* the rows where the predicate is true; conjuncts run as in a scan */
    NK_PLAN_PROJECT,    /* a column per expression */
    NK_PLAN_JOIN,       /* in the left input's order, then the right's */
    NK_PLAN_AGGREGATE,  /* keys, then aggregations; groups by first appearance; no keys gives one row */
    NK_PLAN_DISTINCT,   /* whole input rows, one or none per key, in input order */
    NK_PLAN_SORT,       /* stable */
    NK_PLAN_LIMIT,      /* a range of the input's rows */
    NK_PLAN_CONCAT,     /* the inputs' rows, one input after another; their types are equal */
    NK_PLAN_ROW_NUMBER, /* the input's columns, then each row's int64 position */
    NK_PLAN_WINDOW,     /* the input's rows and columns, then a column per call */
    /* The input's columns, then an item of each list: a row for each place in the longest, and at least one.
     * A list that has no item there gives a null. */
    NK_PLAN_EXPLODE,
    /* The rest appear only in plans for several ranks, which are not optimised again: see plan/ranks.h. */
    NK_PLAN_EXCHANGE,
    NK_PLAN_SAVE_GROUPS,  /* partial groups, as in plan/saved_layout.h */
    NK_PLAN_MERGE_GROUPS, /* those, finished and in no order */
    NK_PLAN_KIND_COUNT,
} nk_plan_kind;

typedef enum {
    NK_JOIN_INNER, /* left columns, then right; with no keys, a cross join */
    NK_JOIN_LEFT,
    NK_JOIN_RIGHT, /* only when building: it becomes a left join of the swapped inputs, and has that order */
    NK_JOIN_FULL,  /* as a left join, then the unmatched right rows in their order */
    NK_JOIN_SEMI,  /* left columns */
    NK_JOIN_ANTI,
    NK_JOIN_MARK, /* left columns, then a bool that is never null: whether the row has a match */
} nk_join_kind;

typedef struct {
    nk_join_kind kind;
    int key_count;
    const int *left_keys; /* each of the same type as its right key */
    const int *right_keys;
    bool nulls_equal; /* whether a null key matches a null key */
    /* Build the hash table on the left input and stream the right. An inner, left or full join then loses
     * its order, which must have been waived. The build side runs first, and its keys filter the scans under
     * the other side, through filters, projections, joins, concats and the keys of aggregates and distincts.
     */
    bool build_left;
    /* If not NULL, the join delivers only these of its columns, in this order. */
    const int *outputs;
    int output_count;
} nk_join;

typedef struct {
    const nk_aggregate *function;
    int column;    /* -1 when it takes none */
    double option; /* for the functions that take a number as well */
} nk_aggregation;

typedef enum {
    NK_KEEP_FIRST,
    NK_KEEP_LAST,
    NK_KEEP_UNIQUE, /* only the rows whose key occurs once */
} nk_keep;

typedef struct {
    int column;
    bool descending;
    bool nulls_first; /* whatever the direction */
} nk_sort_key;

typedef struct {
    int key_count;
    const int *keys; /* rows with equal keys are a partition; a null is a key like any other */
    int order_count;
    const nk_sort_key *order; /* within each partition; ties are in the input's order */
    int call_count;
    nk_expr **calls; /* of window functions (expr/window.h), on plain columns */
} nk_window;

typedef enum {
    NK_ROUTE_KEYS,   /* equal keys meet; with no key, all rows do, on the first rank */
    NK_ROUTE_RANGES, /* each rank gets an even share, and all its rows sort before the next rank's */
    NK_ROUTE_EVERYWHERE,
    /* Rows stay, between copies of the other ranks' rows within reach. One more column, a bool, is true for a
     * rank's own. */
    NK_ROUTE_HALO,
} nk_route;

typedef struct {
    int count;
    const uint64_t *items;
} nk_key_hashes;

typedef struct {
    nk_route route;
    /* Rows come in the order of their senders, and then in each one's own. Otherwise they stream. */
    bool is_stable;
    bool from_copies; /* every rank has all the input, so it only drops what is not its own */
    int key_count;
    const int *keys;
    /* If there are any, the one integer key is not hashed: these are the least of each rank but the first. */
    int border_count;
    const int64_t *borders;
    nk_key_hashes staying; /* keys too frequent for one rank, whose rows stay where they are */
    nk_key_hashes copied;  /* the same keys on the other side of a join, whose rows go to every rank */
    int order_count;
    const nk_sort_key *order; /* for ranges; rows that tie may be parted, but keep their order */
    int reach_count;
    const nk_reach *reaches;
} nk_exchange;

typedef struct nk_kept nk_kept;
typedef struct nk_saved_layout nk_saved_layout;

typedef struct nk_plan nk_plan;
struct nk_plan {
    atomic_int_fast64_t references;
    nk_plan_kind kind;
    int input_count;
    nk_plan **inputs;
    int column_count;
    const nk_field *fields;
    int depth;
    uint64_t hash;      /* of its structure; datasets count by identity, and names do not count */
    int64_t exact_rows; /* as its structure implies, or -1; nk_plan_exact_rows knows more */
    /* Set by the optimiser, before it shares the node. */
    bool any_order;        /* nothing observes the order of its rows */
    double estimated_rows; /* negative if unknown */
    /* Set by nk_distribute, likewise. */
    bool is_split;    /* each rank has only some of its rows */
    bool spans_ranks; /* a dense row number or a window that goes on from one rank's rows to the next's */
    bool is_joint;    /* it, or a node below, communicates, so every rank must run it */
    const int64_t *shares; /* of a split scan: the position of each rank's first row, and then the end */
    union {
        nk_scan scan;
        struct {
            nk_expr *predicate;
        } filter;
        struct {
            nk_expr **exprs;
        } project;
        nk_join join;
        struct {
            int key_count;
            const int *keys; /* a null is a key like any other */
            int aggregation_count;
            const nk_aggregation *aggregations;
            const nk_saved_layout *saved; /* if the groups are saved or merged */
        } aggregate;
        struct {
            int key_count;
            const int *keys;
            nk_keep keep;
        } distinct;
        struct {
            int key_count;
            const nk_sort_key *keys;
            int64_t limit; /* only this many first rows; -1 for all */
            /* Set by the optimiser: of the rows that agree in these columns, any but the first `group_limit`
             * may be left out. */
            int group_key_count;
            const int *group_keys;
            int64_t group_limit;
        } sort;
        struct {
            int64_t offset;
            int64_t count;
        } limit;
        struct {
            /* Positions count from 0 without gaps, which takes the whole input before the first row.
             * Otherwise they merely ascend, and stream. */
            bool dense;
        } row_number;
        nk_window window;
        struct {
            int list_count;
            nk_expr **lists;
        } explode;
        nk_exchange exchange;
    };
    nk_kept *kept; /* the one mutable part; see plan/kept.h */
    nk_arena memory;
};

/* The builders borrow their arguments, check them, and type the node. */
NK_CHECKED nk_status nk_plan_scan(nk_ctx *ctx, const nk_scan *scan, nk_plan **out);
NK_CHECKED nk_status nk_plan_filter(nk_ctx *ctx, nk_plan *input, nk_expr *predicate, nk_plan **out);
/* `names` may be NULL, as may each of them: a plain column then keeps its name. */
NK_CHECKED nk_status nk_plan_project(nk_ctx *ctx, nk_plan *input, int count, nk_expr *const *exprs,
                                     const char *const *names, nk_plan **out);
NK_CHECKED nk_status nk_plan_join(nk_ctx *ctx, nk_plan *left, nk_plan *right, const nk_join *join,
                                  nk_plan **out);
NK_CHECKED nk_status nk_plan_aggregate(nk_ctx *ctx, nk_plan *input, int key_count, const int *keys,
                                       int aggregation_count, const nk_aggregation *aggregations,
                                       nk_plan **out);
NK_CHECKED nk_status nk_plan_distinct(nk_ctx *ctx, nk_plan *input, int key_count, const int *keys,
                                      nk_keep keep, nk_plan **out);
NK_CHECKED nk_status nk_plan_sort(nk_ctx *ctx, nk_plan *input, int key_count, const nk_sort_key *keys,
                                  int64_t limit, nk_plan **out);
NK_CHECKED nk_status nk_plan_limit(nk_ctx *ctx, nk_plan *input, int64_t offset, int64_t count, nk_plan **out);
NK_CHECKED nk_status nk_plan_concat(nk_ctx *ctx, int count, nk_plan *const *inputs, nk_plan **out);
NK_CHECKED nk_status nk_plan_row_number(nk_ctx *ctx, nk_plan *input, bool dense, nk_plan **out);
NK_CHECKED nk_status nk_plan_window(nk_ctx *ctx, nk_plan *input, const nk_window *window, nk_plan **out);
NK_CHECKED nk_status nk_plan_explode(nk_ctx *ctx, nk_plan *input, int count, nk_expr *const *lists,
                                     nk_plan **out);

nk_plan *nk_plan_ref(const nk_plan *plan); /* accepts NULL */
void nk_plan_unref(nk_plan *plan);
NK_DEFINE_AUTO(nk_plan, nk_plan_unref)

/* The columns of a join before `outputs` selects among them. */
int nk_join_width(nk_join_kind kind, int left_columns, int right_columns);

/* Whether the two have the same structure, and so the same rows. */
bool nk_plan_equal(const nk_plan *a, const nk_plan *b);
/* Whether the two nodes do the same to their inputs, whatever those are. */
bool nk_plan_same_step(const nk_plan *a, const nk_plan *b);
/* The number of rows if it is known without running anything, else -1. */
int64_t nk_plan_exact_rows(const nk_plan *plan);
/* The rows of the largest dataset that it reads. In a very large plan it may miss some. */
int64_t nk_plan_largest_input(const nk_plan *plan);

/* Appends a remark on `node`, such as what it measured, to its line. */
typedef void (*nk_plan_annotate)(void *state, const nk_plan *node, nk_text *text);
/* A line per node, indented; a shared node is shown once. `annotate` may be NULL. */
NK_CHECKED nk_status nk_plan_explain(nk_ctx *ctx, const nk_plan *plan, nk_plan_annotate annotate, void *state,
                                     nk_text *text);
