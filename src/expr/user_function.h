/* Functions that a host registers: scalar or aggregate, as plain C functions or as a callback over Arrow
 * arrays. include/nock.h states what each form may rely on. They never see a null, and count as able to fail,
 * so none runs on a row that an earlier filter drops. */
#pragma once

#include "column/arrow.h"
#include "expr/aggregate.h"
#include "expr/expr.h"

enum {
    NK_MAX_USER_ARGUMENTS = 8,
    NK_MAX_USER_NAME = 100,
    NK_MAX_USER_STATE = 1 << 16,
};

typedef void (*nk_code_pointer)(void);

/* Gives a value for each of `count` rows or, if there are `offsets`, groups. It may move the arguments,
 * of which those that it does not take are released arrays. */
typedef nk_status nk_user_compute(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                                  struct ArrowArray *arguments, struct ArrowArray *out);

typedef struct nk_user_function nk_user_function;
struct nk_user_function {
    const char *name;
    int argument_count;
    nk_type arguments[NK_MAX_USER_ARGUMENTS];
    nk_type result;
    bool is_aggregate;
    bool gives_no_null; /* a promise about `compute`, which is checked; plain functions cannot give one */

    nk_user_compute *compute; /* or else the following */
    nk_code_pointer plain;    /* the scalar function, or the aggregate's update */
    int64_t state_size;
    void (*merge)(void *state, const void *other);
    nk_code_pointer finish;

    void *data;
    void (*release)(void *data); /* may be NULL; runs on any thread */
};

/* A reference-counted copy of `model`. It takes over the data, even on failure. Calls and plans that use the
 * function keep it alive. */
NK_CHECKED nk_status nk_user_function_new(nk_ctx *ctx, const nk_user_function *model, nk_user_function **out);
nk_user_function *nk_user_function_ref(const nk_user_function *function); /* accepts NULL */
void nk_user_function_unref(nk_user_function *function);
NK_DEFINE_AUTO(nk_user_function, nk_user_function_unref)

/* A call on arguments of exactly the function's types. For an aggregate, the one column to aggregate. */
NK_CHECKED nk_status nk_user_call(nk_ctx *ctx, const nk_user_function *function, nk_expr *const *arguments,
                                  int32_t tag, nk_expr **out);
/* NULL for a scalar function. */
const nk_aggregate *nk_user_aggregate(const nk_user_function *function);
