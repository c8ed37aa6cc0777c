/* The bodies of the functions that loop over the items of a list, or over the characters of a string. */
#pragma once

#include "expr/function.h"

extern const nk_function nk_loop_functions[];

/* A literal that holds `body`, in which column `item` is the loop's string. Since it is a literal, no rewrite
 * takes the item for a column of the plan. NK_UNSUPPORTED if the body reads any other column. */
NK_CHECKED nk_status nk_expr_quote(nk_ctx *ctx, const nk_expr *body, int item, nk_expr **out);
/* The body, borrowed, if `expr` is such a literal; else NULL. */
nk_expr *nk_expr_quoted(const nk_expr *expr);
