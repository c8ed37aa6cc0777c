/* The first few rows of each group, in some order: a filter on the count of rows before each one, over a
 * window. The sort that gives the order is told that it may drop the rows that this filter would. */
#include "expr/window.h"
#include "optimize/exprs.h"
#include "optimize/rules.h"

enum {
    LARGEST_BOUND = 1 << 20
};

static bool is_small_number(const nk_expr *expr, int64_t *out)
{
    return expr->kind == NK_EXPR_LITERAL && expr->literal.valid && expr->type.id == NK_INT64 &&
           nk_scalar_as_int64(&expr->literal, out) && *out > -LARGEST_BOUND && *out < LARGEST_BOUND;
}

/* Whether `expr` is the window's count of rows before, plus `*added`. */
static bool counts_rows(const nk_ir *window, const nk_expr *expr, int64_t *added)
{
    *added = 0;
    if (nk_expr_is_call(expr, "add") || nk_expr_is_call(expr, "add_checked")) {
        if (!is_small_number(expr->arguments[1], added))
            return false;
        expr = expr->arguments[0];
    }
    const int place = expr->kind == NK_EXPR_COLUMN ? nk_ids_find(&window->defines, expr->column) : -1;
    return place >= 0 && nk_expr_is_call(window->exprs.items[place], "rows_before");
}

/* How many first rows of each partition can pass the conjunct, or 0 if it does not say. */
static int64_t bound_of(const nk_ir *window, const nk_expr *conjunct)
{
    const bool is_strict = nk_expr_is_call(conjunct, "less");
    int64_t added;
    int64_t bound;
    if (!(is_strict || nk_expr_is_call(conjunct, "less_equal") || nk_expr_is_call(conjunct, "equal")) ||
        !counts_rows(window, conjunct->arguments[0], &added) ||
        !is_small_number(conjunct->arguments[1], &bound))
        return 0;
    return NK_MAX(0, bound - added + !is_strict);
}

static bool only_counts(const nk_ir *window)
{
    for (int i = 0; i < window->exprs.count; i++)
        if (!nk_expr_is_call(window->exprs.items[i], "rows_before"))
            return false;
    return window->keys.count > 0;
}

static nk_status bound_groups(nk_optimizer *o, nk_ir *window, int64_t bound)
{
    /* A window that orders its own rows can leave that to a sort, if nothing sees the rows move. */
    if (window->sort_keys.count > 0) {
        if (window->ordered)
            return NK_OK;
        NK_TRY(nk_ir_wrap(o, NK_IR_SORT, &window->inputs[0]));
        nk_ir *made = window->inputs[0];
        made->sort_keys.items = window->sort_keys.items;
        made->sort_keys.count = window->sort_keys.count;
        made->limit = -1;
        made->rows = window->rows;
        made->ordered = true;
        window->sort_keys.count = 0;
    }
    nk_ir *sort = window->inputs[0];
    while (sort->kind == NK_IR_MAP)
        sort = sort->inputs[0];
    if (sort->kind != NK_IR_SORT || sort->limit >= 0 || sort->keys.count > 0)
        return NK_OK;
    nk_ir_mark(o, &sort->columns);
    if (!nk_ir_all_marked(o, &window->keys))
        return NK_OK;
    sort->group_limit = bound;
    return nk_ids_append(o, &sort->keys, &window->keys);
}

static nk_status visit(nk_optimizer *o, const nk_ir *filter)
{
    for (int i = 0; i < filter->input_count; i++)
        NK_TRY(visit(o, filter->inputs[i]));
    if (filter->kind != NK_IR_FILTER || filter->inputs[0]->kind != NK_IR_WINDOW ||
        !only_counts(filter->inputs[0]))
        return NK_OK;
    for (int i = 0; i < filter->exprs.count; i++) {
        const int64_t bound = bound_of(filter->inputs[0], filter->exprs.items[i]);
        if (bound > 0)
            return bound_groups(o, filter->inputs[0], bound);
    }
    return NK_OK;
}

nk_status nk_find_group_tops(nk_optimizer *o)
{
    for (int t = 0; t < o->trees.count; t++)
        if (nk_ir_tree_is_live(o->trees.items[t]))
            NK_TRY(visit(o, o->trees.items[t]->root));
    return NK_OK;
}
