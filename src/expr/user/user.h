/* The inside of a registered function. */
#pragma once

#include "expr/accumulator.h"
#include "expr/function.h"
#include "expr/user_function.h"

static_assert((int)NK_MAX_USER_ARGUMENTS <= (int)NK_MAX_OPERANDS, "each argument is an operand");

typedef struct {
    nk_user_function given;
    atomic_int_fast64_t references;
    struct ArrowSchema result_schema;
    nk_function scalar; /* for an aggregate, what packs several arguments into its one column */
    nk_aggregate aggregate;
    nk_aggregate_method method;
    nk_accumulator accumulator;
    char name[NK_MAX_USER_NAME + 8]; /* as plans show it: prefixed, so that no rule takes it for a built-in */
} nk_user;

#define NK_USER_OF(pointer, member) ((const nk_user *)((const char *)(pointer)-offsetof(nk_user, member)))

/* Here, arguments are flat vectors without nulls, and a result is written to `values` and `valid`. */

/* `count` results from the function's `compute`. */
NK_CHECKED nk_status nk_user_run_compute(nk_ctx *ctx, const nk_user *user, const nk_vector *arguments,
                                         int64_t count, const int64_t *offsets, void *values, uint8_t *valid);

/* Whether plain C functions can have this signature. */
NK_CHECKED nk_status nk_plain_check(nk_ctx *ctx, const nk_user_function *function);
/* Calls `code` for each row: with its state first, unless `states` is NULL, and then its arguments. `values`
 * is NULL if it gives nothing. */
NK_CHECKED nk_status nk_plain_run(nk_ctx *ctx, nk_code_pointer code, int64_t rows, void *const *states,
                                  int argument_count, const nk_vector *arguments, nk_type result,
                                  void *values);

/* Sets `aggregate`, `method` and `accumulator`. */
void nk_user_aggregate_init(nk_user *user);
NK_CHECKED nk_status nk_user_pack(nk_ctx *ctx, nk_call *call);
