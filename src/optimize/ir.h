/* The form in which the optimiser rewrites plans: a forest of mutable trees, in one arena.
 *
 * A column has an id, unique in the forest, and keeps it from the node that defines it up through every node
 * that passes it on (a group key included). So renaming and reordering columns take no node, and moving a
 * node renumbers nothing. Expressions use ids as column numbers. A shared subplan is a tree of its own, which
 * other trees read through references. */
#pragma once

#include "plan/plan.h"

/* A growing array in the optimiser's arena. A zeroed one is empty. */
#define NK_LIST(type) \
    struct {          \
        type *items;  \
        int count;    \
        int capacity; \
    }

#define NK_PUSH(o, list, ...)                                                                              \
    do {                                                                                                   \
        if ((list).count >= (list).capacity)                                                               \
            NK_ASSIGN_MEMORY((list).items, nk_ir_grow(o, (list).items, (list).count, sizeof *(list).items, \
                                                      &(list).capacity));                                  \
        (list).items[(list).count] = __VA_ARGS__;                                                          \
        (list).count++;                                                                                    \
    } while (0)

typedef struct nk_ir nk_ir;
typedef struct nk_ir_tree nk_ir_tree;

typedef NK_LIST(int) nk_ids;
typedef NK_LIST(nk_expr *) nk_exprs;
typedef NK_LIST(nk_ir *) nk_ir_nodes;

typedef enum {
    NK_IR_SCAN,      /* defines[i] is the dataset's column sources[0][i]; `exprs` are conjuncts */
    NK_IR_REFERENCE, /* defines[i] is the shared tree's column sources[0][i] */
    NK_IR_FILTER,    /* `exprs` are conjuncts; one that can fail is guarded by those before it */
    NK_IR_MAP,       /* passes its input's columns, and defines[i] is exprs[i] */
    NK_IR_JOIN,      /* a mark join defines its mark */
    NK_IR_AGGREGATE, /* passes its keys, and defines[i] is aggregations[i] */
    NK_IR_DISTINCT,
    NK_IR_SORT,
    NK_IR_LIMIT,
    NK_IR_CONCAT, /* defines[i] is sources[input][i] of each input */
    NK_IR_ROW_NUMBER,
    NK_IR_WINDOW,  /* passes its input's columns, and defines[i] is the call exprs[i] */
    NK_IR_EXPLODE, /* repeats its input's rows, and defines[i] is an item of the list exprs[i] */
    NK_IR_KIND_COUNT,
} nk_ir_kind;

enum {
    NK_IR_MAX_UNIQUE = 3
};

struct nk_ir {
    nk_ir_kind kind;
    int input_count;
    nk_ir **inputs;
    nk_ids columns; /* those that the nodes above read, as of the last pruning */
    nk_ids defines;
    nk_ids *sources;
    nk_exprs exprs;
    nk_ids keys; /* of an aggregate, a distinct or a window, or a join's left ones */
    nk_ids right_keys;
    NK_LIST(nk_aggregation) aggregations;
    NK_LIST(nk_sort_key) sort_keys;
    nk_dataset *dataset;
    nk_ir_tree *tree; /* of a reference */
    nk_ir *filter;    /* the one right above a reference, while filters are pushed */
    nk_join_kind join;
    nk_keep keep;
    int64_t offset;
    int64_t limit;       /* of a limit, or of a sort (-1 for none) */
    int64_t group_limit; /* of a sort that has `keys`: how many first rows of each group are needed */
    bool nulls_equal;
    bool build_left;
    bool dense;
    bool tieless;        /* no two rows of a sort's input, or of a join's right input, have equal keys */
    bool always_matches; /* each left row of a join is proven to have a match */
    bool ordered;        /* its order is observed */
    bool cut_short;      /* a limit above stops it early, provided that it streams */
    /* Derived from below; see facts.h. */
    double rows;
    double cost; /* nanoseconds, inputs included */
    int unique_count;
    nk_ids unique[NK_IR_MAX_UNIQUE]; /* sets of columns on which no two rows are proven to agree */
};

struct nk_ir_tree {
    nk_ir *root;
    nk_ids outputs;         /* a result's columns, or those that the references read */
    bool is_result;         /* otherwise it is shared */
    nk_ir_nodes references; /* as of the last pruning */
    bool ordered;
    nk_plan *emitted;
};

/* What is known of a column at the node that a walk up the tree has reached. All of it is estimated. */
typedef struct {
    double distinct;
    double domain; /* the number of values from which the distinct ones were drawn */
    double low;    /* NaN if unknown */
    double high;
    double null_share;
    double reach; /* the cost below that a run-time filter on this column would save, if it passed nothing */
    uint64_t tables; /* a bit for each scan with a column that equals this one */
    uint64_t source; /* identifies the dataset's column that it comes from, or 0 */
} nk_facts;

typedef struct {
    nk_facts facts;
    const nk_ir *padded_by; /* the outer join without which it would have no nulls, or NULL */
    nk_expr *read;          /* the expression that reads it, once made */
    int readers;            /* while pruning: how many of the nodes above read it */
    int mark;
    bool inspected; /* some estimate depends on its values */
    bool is_key;    /* of some join */
    int keyed_in;   /* the last region of joins that has it as a key */
    int tested_in;  /* the last one with a conjunct that reads it */
} nk_ir_column;

typedef struct {
    nk_ctx *ctx;
    nk_arena arena;
    nk_exprs owned;
    NK_LIST(nk_plan *) plans;    /* owned too */
    NK_LIST(nk_ir_tree *) trees; /* a shared tree comes before its readers, and the results come last */
    /* By id; adding a column moves these. A field's nullability is a fact like those above, but certain. */
    int column_count;
    int column_capacity;
    nk_ir_column *columns;
    nk_field *fields;
    nk_expr **replacements; /* all NULL between uses */
    bool *flags;            /* all false between uses */
    int *positions;         /* scratch */
    int mark;
    nk_exprs implying; /* the conjuncts of which weaker forms were pushed further down */
    int region_count;
    int table_count;
    double table_rows[64]; /* for each bit of nk_facts.tables */
    bool changed;          /* set by a rule whose work may give the others more to do */
} nk_optimizer;

void nk_optimizer_destroy(nk_optimizer *o);
#define NK_AUTO_OPTIMIZER __attribute__((cleanup(nk_optimizer_destroy))) nk_optimizer

NK_CHECKED void *nk_ir_grow(nk_optimizer *o, const void *items, int count, size_t size, int *capacity);
NK_CHECKED nk_status nk_ids_append(nk_optimizer *o, nk_ids *list, const nk_ids *more);
/* The place of `id` in `list`, or -1. */
int nk_ids_find(const nk_ids *list, int id);

NK_CHECKED nk_status nk_ir_new_column(nk_optimizer *o, nk_field field, int *out);
/* Its inputs are for the caller to set. */
NK_CHECKED nk_status nk_ir_new(nk_optimizer *o, nk_ir_kind kind, int input_count, nk_ir **out);
/* Puts a new node, which passes the same columns, in the place of `*slot` and over it. */
NK_CHECKED nk_status nk_ir_wrap(nk_optimizer *o, nk_ir_kind kind, nk_ir **slot);
/* The column of a scan's positions in its dataset, added if need be. */
NK_CHECKED nk_status nk_ir_scan_position(nk_optimizer *o, nk_ir *scan, int *out);
/* Adds a column to a map. */
NK_CHECKED nk_status nk_ir_define(nk_optimizer *o, nk_ir *map, int id, nk_expr *expr);

NK_INLINE bool nk_ir_tree_is_live(const nk_ir_tree *tree)
{
    return tree->is_result || tree->references.count > 0;
}

/* Whether defines[i] is exprs[i]. Other nodes' expressions are conjuncts, or an explode's lists. */
NK_INLINE bool nk_ir_computes(const nk_ir *node)
{
    return node->kind == NK_IR_MAP || node->kind == NK_IR_WINDOW;
}

/* Whether a join of this kind delivers columns of its right input. */
NK_INLINE bool nk_join_has_right(nk_join_kind kind)
{
    return kind <= NK_JOIN_FULL;
}

/* One set of columns can be marked at a time: this replaces it. */
void nk_ir_mark(nk_optimizer *o, const nk_ids *ids);
bool nk_ir_all_marked(const nk_optimizer *o, const nk_ids *ids);
bool nk_ir_any_marked(const nk_optimizer *o, const nk_ids *ids);

NK_INLINE bool nk_ir_is_marked(const nk_optimizer *o, int id)
{
    return o->columns[id].mark == o->mark;
}
