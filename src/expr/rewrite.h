/* Helpers for the rewrites within this folder. */
#pragma once

#include "expr/expr.h"
#include "kernel/elementwise.h"

typedef nk_status (*nk_expr_rewrite)(nk_ctx *ctx, const nk_expr *expr, const void *detail, nk_expr **out);

/* A call of a function that is in no table, and has no options. */
NK_CHECKED nk_status nk_expr_call_of(nk_ctx *ctx, const nk_function *function, nk_expr *const *operands,
                                     int32_t tag, nk_expr **out);
/* The same call on other operands, with the literal options it has. */
NK_CHECKED nk_status nk_expr_with_operands(nk_ctx *ctx, const nk_expr *call, nk_expr *const *operands,
                                           nk_expr **out);
/* The same call with each operand rewritten. */
NK_CHECKED nk_status nk_expr_map_operands(nk_ctx *ctx, const nk_expr *call, nk_expr_rewrite rewrite,
                                          const void *detail, nk_expr **out);

/* A rule of simplification, for a call whose operands are already simple. It leaves `*out` NULL if it does
 * not apply. `in_filter` says that null and false are alike to whoever reads the call. */
typedef nk_status nk_simplify_rule(nk_ctx *ctx, const nk_expr *call, bool in_filter, nk_expr **out);

/* The rules in simplify_casts.c. */
nk_simplify_rule nk_simplify_cast, nk_simplify_compared_cast, nk_simplify_listed_cast,
    nk_simplify_cast_operand;

NK_CHECKED nk_status nk_expr_boolean(nk_ctx *ctx, bool value, nk_expr **out);
NK_CHECKED nk_status nk_expr_compare(nk_ctx *ctx, nk_comparison holds, const nk_expr *a, const nk_expr *b,
                                     nk_expr **out);
