/* What a scalar function is. Each family in functions/ has a table of them, so a new function is one entry
 * there: `bind` checks types when a call is built, and `run` computes a batch. */
#pragma once

#include "expr/expr.h"
#include "kernel/elementwise.h"

enum {
    NK_MAX_OPERANDS = 8,
    NK_ANY_OPTIONS = -1,
};

typedef enum {
    NK_NULL_IF_ANY, /* the program propagates nulls, and `run` never sees a null constant */
    NK_NULL_ADDED,  /* the same, but `run` may make more */
    /* For the rest, `run` sets the result's nulls itself. */
    NK_NULL_NEVER,
    NK_NULL_IF_ALL,
    NK_NULL_IF_UNDECIDED, /* three-valued logic */
    NK_NULL_IF_CHOSEN,    /* the first operand chooses among the others */
} nk_null_rule;

/* The head of a block from nk_alloc that the calls with the same literals share, on all threads. */
struct nk_prepared {
    atomic_int_fast64_t references;
    void (*destroy)(nk_prepared *prepared); /* frees what the block refers to; may be NULL */
};

/* One call over one batch. */
typedef struct {
    const nk_expr *expr;
    int64_t rows; /* at least 1 */
    /* Flat or constant, and at least one is flat. */
    nk_vector operands[NK_MAX_OPERANDS];
    void *values;   /* room for the result's values */
    uint8_t *valid; /* room for the result's nulls */
    /* Starts as a flat vector over `values`, with the propagated nulls. `run` may point it at `valid`, at
     * an operand's memory or at scratch memory instead. */
    nk_vector result;
    void **state; /* this thread's, NULL at first, and kept for `free_state` */
} nk_call;

typedef struct nk_window_method nk_window_method;
typedef struct nk_items nk_items;

struct nk_function {
    const char *name;
    int operands;
    /* Sets call->type, and can_fail and prepared if they apply. `type` is nk_expr_call's. */
    nk_status (*bind)(nk_ctx *ctx, nk_expr *call, const nk_type *type);
    nk_status (*run)(nk_ctx *ctx, nk_call *call);
    int code;    /* tells apart the functions that share a `run` */
    int options; /* literals that follow the operands, or NK_ANY_OPTIONS */
    nk_null_rule nulls;
    bool ignores_values; /* it reads only nulls, so a dictionary operand is left as it is */
    float extra_cost;    /* per row, beyond one numeric comparison */
    void (*free_state)(void *state);
    const nk_window_method *window; /* in place of `run`, for a window function; see window.h */
    bool reads_lists;               /* `bind` decides which carried types it takes */
    /* For a function that makes lists of strings: adds the items of every row. See lists.h. */
    nk_status (*list)(nk_ctx *ctx, const nk_call *call, nk_items *items);
};

/* Each ends with an entry that has no name. */
extern const nk_function nk_arithmetic_functions[], nk_cast_functions[], nk_compare_functions[],
    nk_logic_functions[], nk_math_functions[], nk_membership_functions[], nk_pattern_functions[],
    nk_position_functions[], nk_spelling_functions[], nk_string_functions[], nk_temporal_functions[];
extern const nk_function nk_recode_functions[];
extern const nk_function nk_numeral_functions[], nk_quotient_functions[];

const nk_function *nk_function_find(const char *name); /* NULL if there is none */

/* For `bind`. */

NK_INLINE nk_type nk_operand_type(const nk_expr *call, int index)
{
    return call->arguments[index]->type;
}

NK_INLINE const nk_scalar *nk_option(const nk_expr *call, int index)
{
    return &call->arguments[call->function->operands + index]->literal;
}

/* NK_TYPE, naming the function and its arguments' types. */
nk_status nk_bind_refuse(nk_ctx *ctx, const nk_expr *call);
/* Gives the call the type `result` if its operands are `accepted` and all of one type; else refuses. */
NK_CHECKED nk_status nk_bind_uniform(nk_ctx *ctx, nk_expr *call, bool accepted, nk_type result);
/* Sets call->prepared to `size` zeroed bytes that start with an nk_prepared. */
NK_CHECKED nk_status nk_bind_prepare(nk_ctx *ctx, nk_expr *call, int64_t size,
                                     void (*destroy)(nk_prepared *prepared));

/* For `run`. */

/* What to multiply a row by to find it in a flat or constant vector. */
NK_INLINE int64_t nk_row_step(const nk_vector *operand)
{
    return operand->shape == NK_FLAT;
}

/* The value at `row` of an operand whose values are of the C type `type`. */
#define NK_OPERAND(type, call, index, row) \
    ((const type *)(call)->operands[index].values)[(row)*nk_row_step(&(call)->operands[index])]

NK_INLINE nk_form nk_form_of(const nk_vector *a, const nk_vector *b)
{
    if (a->shape == NK_CONSTANT)
        return NK_CONSTANT_VECTOR;
    return b->shape == NK_CONSTANT ? NK_VECTOR_CONSTANT : NK_VECTOR_VECTOR;
}

NK_INLINE bool nk_call_wants(const nk_call *call, int64_t row)
{
    return !call->result.valid || call->result.valid[row];
}

/* Fails with "<function>(<the operands at `row`>) to <type> <problem>". */
nk_status nk_call_fail(nk_ctx *ctx, const nk_call *call, int64_t row, nk_status status, const char *problem);
/* Fails at the first row that is not null and whose byte in `flags` is 1, if there is one. */
NK_CHECKED nk_status nk_call_check(nk_ctx *ctx, const nk_call *call, const uint8_t *flags, nk_status status,
                                   const char *problem);
