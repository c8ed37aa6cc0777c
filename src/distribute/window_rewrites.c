/* Windows without keys that need an order, or all rows at once, put in terms that ranks can share. These are
 * plans for one process, over the node's own input, and are placed like any other. */
#include "distribute/steps.h"
#include "expr/windows/framed.h"

/* What a row is told of the rows that tie with it, and of all. */
enum {
    TIED,
    UP_TO,
    GROUPS_BEFORE,
    ALL_ROWS,
    ALL_GROUPS,
    FACTS
};

static nk_status append_ties(nk_placer *p, const nk_window *window, nk_plan *input, nk_plan **out)
{
    const int count = window->order_count;
    int *keys, *firsts, *outputs;
    nk_sort_key *order;
    NK_TRY(nk_make_sequence(p, 0, count, &firsts));
    NK_PLACER_NEW(p, keys, count);
    NK_PLACER_NEW(p, order, count);
    for (int k = 0; k < count; k++) {
        keys[k] = window->order[k].column;
        order[k] = window->order[k];
        order[k].column = k;
    }
    nk_plan *groups, *totals;
    NK_TRY(nk_make_counts(p, input, count, keys, &groups));
    const nk_aggregation sums[] = {{nk_aggregate_find("sum"), count}, {nk_aggregate_find("count_rows"), -1}};
    NK_TRY(nk_make_totals(p, groups, NK_COUNT(sums), sums, &totals));
    NK_TRY(nk_make_sort(p, groups, count, order, &groups));
    nk_expr *running[] = {nk_make_unary(p, "running_sum", nk_make_column(p, groups, count)),
                          nk_make_call(p, "rows_before", 0, NULL, NULL)};
    NK_TRY(nk_make_window(p, groups, NK_COUNT(running), running, &groups));
    NK_TRY(nk_make_with_row(p, groups, totals, &groups));
    groups->any_order = true;
    const int width = input->column_count;
    NK_TRY(nk_make_sequence(p, 0, width + FACTS, &outputs));
    for (int c = width; c < width + FACTS; c++)
        outputs[c] += count;
    const nk_join spec = {NK_JOIN_INNER, count, keys, firsts, true, false, outputs, width + FACTS};
    NK_MAKE(p, input, out, nk_plan_join(p->ctx, input, groups, &spec, out));
    return NK_OK;
}

static const char *const TOLD_BY_TIES[] = {"partition_rows", "least_rank", "greatest_rank", "dense_rank",
                                           "dense_ranks",    "mean_rank",  "rows_after"};

static bool is_told_by_ties(const nk_expr *call)
{
    for (int i = 0; i < NK_COUNT(TOLD_BY_TIES); i++) {
        if (nk_expr_is_call(call, TOLD_BY_TIES[i]))
            return true;
    }
    return false;
}

/* `before` is the count of the rows before each, if the call is rows_after. */
static nk_expr *from_ties(nk_placer *p, const nk_plan *rows, int facts, const nk_expr *call, nk_expr *before)
{
    nk_expr *one = nk_make_integer(p, 1);
    nk_expr *all = nk_make_column(p, rows, facts + ALL_ROWS);
    nk_expr *greatest = nk_make_column(p, rows, facts + UP_TO);
    nk_expr *least = nk_make_binary(
        p, "add", nk_make_binary(p, "subtract", greatest, nk_make_column(p, rows, facts + TIED)), one);
    nk_expr *half = nk_make_float(p, 0.5);
    nk_expr *const told[NK_COUNT(TOLD_BY_TIES)] = {
        all,
        least,
        greatest,
        nk_make_binary(p, "add", nk_make_column(p, rows, facts + GROUPS_BEFORE), one),
        nk_make_column(p, rows, facts + ALL_GROUPS),
        nk_make_binary(p, "multiply", nk_make_cast(p, nk_make_binary(p, "add", least, greatest), NK_FLOAT64),
                       half),
        nk_make_binary(p, "subtract", nk_make_binary(p, "subtract", all, one), before),
    };
    int index = 0;
    while (!nk_expr_is_call(call, TOLD_BY_TIES[index]))
        index++;
    /* A sum may be null as far as its type says, and these never are. */
    nk_expr *zero = nk_make_literal(p, (nk_scalar){call->type, true});
    return nk_make_binary(p, "coalesce", told[index], zero);
}

/* To rows that are in order. `groups` is the column that numbers the groups of ties, or -1. */
static nk_status append_framed(nk_placer *p, nk_expr *call, int groups, nk_plan **rows)
{
    const bool is_ordered = groups >= 0 && nk_frame_needs_ties(call);
    NK_TRY(nk_make_ordered_window(p, *rows, is_ordered, &(nk_sort_key){groups}, 1, &call, rows));
    (*rows)->spans_ranks = true;
    return NK_OK;
}

/* The calls that run along the window's order. Those over SQL's frames are the last. */
typedef struct {
    int count;
    int framed;
    nk_expr **calls;
    int groups;
} ordered_calls;

static nk_status append_along(nk_placer *p, const ordered_calls *along, nk_plan **rows)
{
    const int plain = along->count - along->framed;
    if (plain)
        NK_TRY(nk_make_window(p, *rows, plain, along->calls, rows));
    for (int i = plain; i < along->count; i++)
        NK_TRY(append_framed(p, along->calls[i], along->groups, rows));
    return NK_OK;
}

static nk_status append_in_order(nk_placer *p, const nk_plan *node, const ordered_calls *along,
                                 nk_plan **rows)
{
    const nk_window *window = &node->window;
    const int width = (*rows)->column_count;
    if (window->order_count == 0)
        return append_along(p, along, rows);
    NK_MAKE(p, *rows, rows, nk_plan_row_number(p->ctx, *rows, false, rows));
    NK_TRY(nk_make_sort(p, *rows, window->order_count, window->order, rows));
    NK_TRY(append_along(p, along, rows));
    if (!node->any_order)
        NK_TRY(nk_make_sort(p, *rows, 1, &(nk_sort_key){width}, rows));
    int *columns;
    NK_TRY(nk_make_sequence(p, 0, width + along->count, &columns));
    for (int c = width; c < width + along->count; c++)
        columns[c]++;
    return nk_make_selection(p, *rows, width + along->count, columns, rows);
}

static bool is_framed_by_ties(const nk_window *window, const nk_expr *call)
{
    return window->order_count && nk_is_framed(call) && nk_frame_needs_ties(call);
}

/* Lists those that are framed, or the others. `places` gets the place of each, or of what it needs. */
static void list_calls(nk_placer *p, const nk_window *window, bool framed, int *places, ordered_calls *along)
{
    for (int i = 0; i < window->call_count; i++) {
        nk_expr *call = window->calls[i];
        const nk_window_method *method = call->function->window;
        if (nk_expr_is_call(call, "rows_after") && !framed)
            along->calls[places[i] = along->count++] = nk_make_call(p, "rows_before", 0, NULL, NULL);
        else if (framed ? nk_is_framed(call) : method->reach || method->resume)
            along->calls[places[i] = along->count++] = call;
        along->framed += framed && nk_is_framed(call);
    }
}

nk_status nk_rewrite_window(nk_placer *p, const nk_plan *node, nk_plan **out)
{
    const nk_window *window = &node->window;
    nk_plan *rows = node->inputs[0];
    const int width = rows->column_count;
    ordered_calls along = {.groups = -1};
    nk_expr **results;
    int *places;
    bool needs_ties = false;
    NK_PLACER_NEW(p, along.calls, window->call_count);
    NK_PLACER_NEW(p, places, window->call_count);
    NK_ARENA_ZEROED(p->ctx, &p->arena, results, window->call_count);
    for (int i = 0; i < window->call_count; i++) {
        const nk_expr *call = window->calls[i];
        if (p->only_shuffles && (nk_is_framed(call) || nk_is_search(window, call)))
            return NK_OK;
        places[i] = -1;
        needs_ties |= is_told_by_ties(call) || is_framed_by_ties(window, call);
        if (nk_is_search(window, call)) {
            NK_TRY(nk_append_search(p, window, call, &rows));
            NK_ASSIGN_MEMORY(results[i], nk_make_column(p, rows, rows->column_count - 1));
        }
    }
    list_calls(p, window, false, places, &along);
    list_calls(p, window, true, places, &along);
    for (int i = 0; i < window->call_count; i++) {
        if (places[i] < 0 && !results[i] && !is_told_by_ties(window->calls[i]))
            return NK_OK;
    }
    const int facts = rows->column_count;
    if (needs_ties)
        NK_TRY(append_ties(p, window, rows, &rows));
    along.groups = needs_ties && window->order_count ? facts + GROUPS_BEFORE : -1;
    const int first_along = rows->column_count;
    if (along.count)
        NK_TRY(append_in_order(p, node, &along, &rows));
    for (int i = 0; i < window->call_count; i++) {
        if (places[i] >= 0)
            results[i] = nk_make_column(p, rows, first_along + places[i]);
        if (is_told_by_ties(window->calls[i]))
            results[i] = from_ties(p, rows, facts, window->calls[i], results[i]);
    }
    NK_TRY(nk_make_projection(p, rows, width, window->call_count, results, out));
    (*out)->any_order = node->any_order;
    return NK_OK;
}
