/* Window functions that search a sorted column for a value. The values that are sought are sorted in among
 * those that are searched, and then learn what they need from their neighbours. */
#include "distribute/steps.h"

static bool looks_below(const nk_expr *call)
{
    return nk_expr_is_call(call, "nearest_below") || nk_expr_is_call(call, "nearest");
}

static bool looks_above(const nk_expr *call)
{
    return nk_expr_is_call(call, "nearest_above") || nk_expr_is_call(call, "nearest");
}

bool nk_is_search(const nk_window *window, const nk_expr *call)
{
    return window->order_count == 0 ? looks_below(call) || looks_above(call)
                                    : nk_expr_is_call(call, "rows_up_to");
}

/* Those of integers are unsigned, so that any fits. */
static nk_expr *as_distance(nk_placer *p, nk_expr *value)
{
    return value && value->type.id == NK_INT64 ? nk_make_cast(p, value, NK_UINT64) : value;
}

typedef struct {
    nk_expr *number; /* null if there is none within the tolerance */
    nk_expr *distance;
} candidate;

/* The rows' columns from `first` say whether a row seeks, and if it does not give its key and its number. */
static nk_status find_candidate(nk_placer *p, const nk_expr *call, int first, bool below, nk_plan **rows,
                                candidate *out)
{
    const char *fill = below ? "fill_forward" : "fill_backward";
    nk_expr *calls[2];
    for (int i = 0; i < NK_COUNT(calls); i++)
        calls[i] =
            nk_make_binary(p, fill, nk_make_column(p, *rows, first + 1 + i), nk_make_integer(p, INT64_MAX));
    nk_expr *key = call->arguments[0];
    const nk_sort_key order[] = {{key->column}, {first, below != nk_option(call, 0)->value.boolean}};
    const int found = (*rows)->column_count;
    NK_TRY(nk_make_ordered_window(p, *rows, NK_COUNT(order), order, NK_COUNT(calls), calls, rows));
    nk_expr *theirs = nk_make_column(p, *rows, found);
    out->distance = as_distance(p, nk_make_binary(p, "subtract", below ? key : theirs, below ? theirs : key));
    nk_expr *is_far = nk_make_binary(p, "greater", out->distance, as_distance(p, call->arguments[3]));
    out->number = nk_make_choice(p, is_far, nk_make_null(p, call->type), nk_make_column(p, *rows, found + 1));
    return NK_OK;
}

static nk_status append_nearest(nk_placer *p, const nk_expr *call, nk_plan **rows)
{
    const int width = (*rows)->column_count;
    nk_expr *key = call->arguments[0];
    nk_expr *number = call->arguments[1];
    nk_expr *seeks = nk_make_binary(p, "less", number, nk_make_integer(p, 0));
    nk_expr *offers[] = {seeks, nk_make_choice(p, seeks, nk_make_null(p, key->type), key),
                         nk_make_choice(p, seeks, nk_make_null(p, number->type), number)};
    NK_TRY(nk_make_projection(p, *rows, width, NK_COUNT(offers), offers, rows));
    candidate below = {0};
    candidate above = {0};
    if (looks_below(call))
        NK_TRY(find_candidate(p, call, width, true, rows, &below));
    if (looks_above(call))
        NK_TRY(find_candidate(p, call, width, false, rows, &above));
    nk_expr *match = looks_below(call) ? below.number : above.number;
    if (looks_below(call) && looks_above(call))
        match = nk_make_choice(p, nk_make_binary(p, "less_equal", below.distance, above.distance),
                               nk_make_binary(p, "coalesce", below.number, above.number),
                               nk_make_binary(p, "coalesce", above.number, below.number));
    return nk_make_projection(p, *rows, width, 1, (nk_expr *[]){nk_make_choice(p, seeks, match, number)},
                              rows);
}

/* The columns of the list in which a bound by value is found. */
enum {
    VALUE,
    WEIGHT, /* 1 for a row's position, and 0 for its target */
    ROW,
    COUNTED,
};

static nk_status append_bound(nk_placer *p, const nk_window *window, const nk_expr *call, nk_plan **rows)
{
    const int width = (*rows)->column_count;
    nk_plan *both[2];
    nk_plan *list;
    NK_MAKE(p, *rows, rows, nk_plan_row_number(p->ctx, *rows, true, rows));
    for (int i = 0; i < NK_COUNT(both); i++) {
        nk_expr *exprs[] = {call->arguments[i], nk_make_integer(p, !i), nk_make_column(p, *rows, width)};
        NK_TRY(nk_make_projection(p, *rows, 0, NK_COUNT(exprs), exprs, &both[i]));
        both[i]->any_order = true;
    }
    NK_MAKE(p, both[0], &list, nk_plan_concat(p->ctx, NK_COUNT(both), both, &list));
    const nk_sort_key order[] = {{VALUE, nk_option(call, 0)->value.int64 != 0, window->order[0].nulls_first},
                                 {WEIGHT, nk_option(call, 1)->value.int64 != 0}};
    nk_expr *counted = nk_make_unary(p, "running_sum", nk_make_column(p, list, WEIGHT));
    NK_TRY(nk_make_ordered_window(p, list, NK_COUNT(order), order, 1, &counted, &list));
    nk_expr *is_target = nk_make_binary(p, "equal", nk_make_column(p, list, WEIGHT), nk_make_integer(p, 0));
    nk_expr *has_value = nk_make_unary(p, "not", nk_make_unary(p, "is_null", nk_make_column(p, list, VALUE)));
    NK_TRY(nk_make_filter(p, list, nk_make_binary(p, "and", is_target, has_value), &list));
    NK_TRY(nk_make_selection(p, list, 2, (int[]){ROW, COUNTED}, &list));
    int *outputs;
    NK_TRY(nk_make_sequence(p, 0, width + 1, &outputs));
    outputs[width] += 2;
    const nk_join spec = {NK_JOIN_LEFT, 1, &width, &(int){0}, false, false, outputs, width + 1};
    NK_MAKE(p, *rows, rows, nk_plan_join(p->ctx, *rows, list, &spec, rows));
    return NK_OK;
}

nk_status nk_append_search(nk_placer *p, const nk_window *window, const nk_expr *call, nk_plan **rows)
{
    return window->order_count ? append_bound(p, window, call, rows) : append_nearest(p, call, rows);
}
