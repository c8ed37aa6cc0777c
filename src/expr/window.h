/* Window functions: calls whose value at a row depends on other rows of its partition.
 *
 * They are built, typed and compared like any call, from the tables in windows/, but only a window node runs
 * them, and their operands are plain columns. docs/functions.md lists them. */
#pragma once

#include "expr/function.h"

/* One call over one partition. Every array holds all partitions, one after another, each in the window's
 * order, and all positions count from the start of the first. */
typedef struct {
    const nk_expr *expr;
    nk_vector operands[NK_MAX_OPERANDS]; /* flat */
    const uint8_t *differs; /* if `needs_ties`: 1 for a row that does not tie with the one before it */
    int64_t begin;          /* the partition's first row */
    int64_t end;            /* one past its last */
    int64_t from;           /* the rows to compute: the whole partition, unless `divisible` */
    int64_t to;
    void *values;
    /* NULL if the result has no null. It starts as the first operand's nulls under NK_NULL_IF_ANY, and
     * otherwise as all ones. A value must be written under a null too. */
    uint8_t *valid;
} nk_window_span;

/* One step of a pass over the rows as they lie, which carries some state for each partition. The steps follow
 * the call's direction, and have at most NK_MAX_BATCH_ROWS rows. */
typedef struct {
    const nk_expr *expr;
    const nk_vector *operands; /* flat, with all rows */
    const uint32_t *labels;    /* each row's partition, or NULL if there is only one */
    int64_t partitions;
    void *states; /* zeroed before the first step */
    bool is_first;
    int64_t first;
    int64_t count;
    void *values; /* for these rows only; otherwise as in a span */
    uint8_t *valid;
} nk_window_step;

/* Which row of each partition a function of bools is true for. Without an order, nothing need be lined up. */
typedef enum {
    NK_MARKS_NOTHING,
    NK_MARKS_FIRST,
    NK_MARKS_LAST,
    NK_MARKS_LONE,
} nk_window_marks;

/* Which other rows a result can depend on, for ranks that each have a run of a partition's rows. */
typedef struct {
    int64_t before; /* at most so many rows */
    int64_t after;
    int until_value; /* a column, or -1: nothing counts beyond its nearest value that is not null */
    int along;       /* an int64 column, or -1: `before` and `after` are distances in it */
    int32_t tag;     /* for the error if that column is out of order */
    bool only_value; /* of the rows up to that value, only its own counts */
} nk_reach;

/* What a result needs to know of all earlier rows. It starts zeroed, and holds no pointer. */
typedef struct {
    int64_t words[10];
} nk_carry;

/* A method has `run`, `sweep` or both. A sweep saves lining the rows up, unless the window has an order. */
struct nk_window_method {
    nk_status (*run)(nk_ctx *ctx, const nk_window_span *span);
    void (*sweep)(const nk_window_step *step);
    int64_t (*state_bytes)(const nk_expr *call); /* of one partition, in a sweep */
    /* The way of a sweep, 1 or -1; optional without one. With 1, no result may depend on a later row. */
    int (*direction)(const nk_expr *call);
    bool by_batch; /* divisible at no cost; its span may then begin below 0 */
    /* Any rows of a partition can be computed without the results before them, and so on any thread. Where
     * the cuts fall does not depend on the number of threads. */
    bool divisible;
    bool needs_ties;
    bool ignores_tie_order; /* the order of rows with equal keys changes no result */
    bool only_moves;        /* it never looks inside a value, so it takes carried types */
    /* If not NULL, `divisible` holds only when this says so. `all` has the operands, but no bounds. */
    bool (*is_worth_dividing)(const nk_window_span *all, int64_t rows);
    /* Optional, with `by_batch`: whether the span's results are a run of an operand's rows, and which. */
    bool (*view)(const nk_window_span *span, nk_vector *out);
    nk_window_marks marks;
    /* One of these two lets ranks share a partition. `resume` computes the rows after those of `carry`, which
     * are at most a batch and all that the span has, and brings `carry` up to date. */
    nk_reach (*reach)(const nk_expr *call);
    nk_status (*resume)(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry);
    bool (*resumes)(const nk_expr *call); /* for a method with both: whether `resume` can compute this call */
};

extern const nk_function nk_offset_windows[], nk_rank_windows[], nk_running_windows[], nk_nearest_windows[];
extern const nk_function nk_interpolation_windows[];
extern const nk_function nk_decaying_windows[], nk_moving_windows[], nk_moving_order_windows[];

NK_INLINE bool nk_expr_is_window(const nk_expr *expr)
{
    return expr->kind == NK_EXPR_CALL && expr->function->window;
}

/* For `direction`. */
int nk_window_forward(const nk_expr *call);
int nk_window_backward(const nk_expr *call);

NK_INLINE int nk_window_direction(const nk_expr *call)
{
    const nk_window_method *method = call->function->window;
    return method->direction ? method->direction(call) : 0;
}

/* For `bind`: whether an option is a valid int64. */
NK_INLINE bool nk_option_is_int64(const nk_expr *call, int index)
{
    return nk_option(call, index)->type.id == NK_INT64 && nk_option(call, index)->valid;
}
