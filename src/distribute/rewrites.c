/* Statistics of a whole column that need all its values at once, put in terms of sorts, group-bys and joins,
 * which ranks can share. These are plans for one process, over the node's own input, and are placed like any
 * other. */
#include <string.h>

#include "distribute/steps.h"

static nk_status reduce(nk_placer *p, nk_plan *input, int count, const nk_aggregation *aggregations,
                        nk_plan **out)
{
    NK_MAKE(p, input, out, nk_plan_aggregate(p->ctx, input, 0, NULL, count, aggregations, out));
    (*out)->estimated_rows = 1;
    (*out)->any_order = true;
    return NK_OK;
}

static nk_status reduce_by(nk_placer *p, nk_plan *input, const char *function, int column, nk_plan **out)
{
    return reduce(p, input, 1, &(nk_aggregation){nk_aggregate_find(function), column}, out);
}

/* `right` has one row, whose columns are appended to each of `left`. */
static nk_status append_row(nk_placer *p, nk_plan *left, nk_plan *right, nk_plan **out)
{
    NK_MAKE(p, left, out, nk_plan_join(p->ctx, left, right, &(nk_join){NK_JOIN_INNER}, out));
    return NK_OK;
}

static nk_status sort(nk_placer *p, nk_plan *input, int count, const nk_sort_key *keys, nk_plan **out)
{
    NK_MAKE(p, input, out, nk_plan_sort(p->ctx, input, count, keys, -1, out));
    (*out)->any_order = false;
    return NK_OK;
}

/* The keys, and then how many rows have them. */
static nk_status count_by(nk_placer *p, nk_plan *input, int count, const int *keys, nk_plan **out)
{
    const nk_aggregation rows = {nk_aggregate_find("count_rows"), -1};
    NK_MAKE(p, input, out, nk_plan_aggregate(p->ctx, input, count, keys, 1, &rows, out));
    (*out)->any_order = true;
    (*out)->estimated_rows = count ? -1 : 1;
    return NK_OK;
}

static bool is_named(const nk_aggregation *aggregation, const char *name)
{
    return aggregation->function == nk_aggregate_find(name);
}

/* Whether a row of sorted values, with its position and the number of all, decides the aggregation. */
static nk_expr *decides(nk_placer *p, const nk_plan *rows, const nk_aggregation *aggregation)
{
    nk_expr *value = nk_make_column(p, rows, 0);
    nk_expr *position = nk_make_column(p, rows, 1);
    nk_expr *count = nk_make_column(p, rows, 2);
    nk_expr *one = nk_make_integer(p, 1);
    nk_expr *last = nk_make_binary(p, "subtract", count, one);
    nk_expr *low, *high;
    if (is_named(aggregation, "median")) {
        low = nk_make_binary(p, "floor_divide", last, nk_make_integer(p, 2));
        high = nk_make_binary(p, "floor_divide", count, nk_make_integer(p, 2));
    } else {
        const double share = aggregation->option > 0 ? NK_MIN(aggregation->option, 1) : 0;
        nk_expr *factor = nk_make_literal(p, (nk_scalar){nk_type_of(NK_FLOAT64), true, {.float64 = share}});
        low = nk_make_cast(p, nk_make_binary(p, "multiply", nk_make_cast(p, last, NK_FLOAT64), factor),
                           NK_INT64);
        high = nk_make_binary(p, "add", low, one);
    }
    nk_expr *is_near = nk_make_binary(p, "or", nk_make_binary(p, "equal", position, low),
                                      nk_make_binary(p, "equal", position, high));
    if (!is_named(aggregation, "median") || !nk_type_is_float(rows->fields[0].type))
        return is_near;
    nk_expr *spoils = nk_make_binary(p, "and", nk_make_binary(p, "equal", position, last),
                                     nk_make_unary(p, "is_nan", value));
    return nk_make_binary(p, "or", is_near, spoils);
}

/* The values of a column in order, each with its position and the number of all. */
static nk_status rank_values(nk_placer *p, nk_plan *input, int column, nk_plan **out)
{
    nk_plan *values, *count;
    NK_TRY(nk_make_selection(p, input, 1, &column, &values));
    nk_expr *is_null = nk_make_unary(p, "is_null", nk_make_column(p, values, 0));
    NK_TRY(nk_make_filter(p, values, nk_make_unary(p, "not", is_null), &values));
    values->any_order = true;
    NK_TRY(sort(p, values, 1, &(nk_sort_key){0}, &values));
    NK_TRY(reduce_by(p, values, "count_rows", -1, &count));
    NK_MAKE(p, values, &values, nk_plan_row_number(p->ctx, values, true, &values));
    return append_row(p, values, count, out);
}

/* One row of one column, or NULL if the aggregation can stay as it is. `ranked` has a plan, or NULL, for each
 * of the input's columns. */
static nk_status rewrite_aggregation(nk_placer *p, nk_plan *input, const nk_aggregation *own,
                                     nk_plan **ranked, nk_plan **out)
{
    *out = NULL;
    if (is_named(own, "count_distinct")) {
        NK_TRY(count_by(p, input, 1, &own->column, out));
        return reduce_by(p, *out, "count", 0, out);
    }
    if (!is_named(own, "median") && !is_named(own, "neighbours"))
        return NK_OK;
    if (!ranked[own->column])
        NK_TRY(rank_values(p, input, own->column, &ranked[own->column]));
    NK_TRY(nk_make_filter(p, ranked[own->column], decides(p, ranked[own->column], own), out));
    NK_MAKE(p, *out, out, nk_plan_limit(p->ctx, *out, 0, 3, out));
    (*out)->estimated_rows = 3;
    return reduce(p, *out, 1, &(nk_aggregation){own->function, 0}, out);
}

nk_status nk_rewrite_aggregate(nk_placer *p, const nk_plan *node, nk_plan **out)
{
    const int count = node->aggregate.aggregation_count;
    nk_plan *input = node->inputs[0];
    nk_plan *all = NULL;
    nk_plan **ranked;
    nk_aggregation *others;
    int *columns;
    int other_count = 0;
    NK_ARENA_ZEROED(p->ctx, &p->arena, ranked, input->column_count);
    NK_PLACER_NEW(p, others, count);
    NK_PLACER_NEW(p, columns, count);
    for (int i = 0; i < count; i++) {
        nk_plan *one;
        NK_TRY(rewrite_aggregation(p, input, &node->aggregate.aggregations[i], ranked, &one));
        columns[i] = one ? i - other_count : -1 - other_count;
        if (!one)
            others[other_count++] = node->aggregate.aggregations[i];
        else if (all)
            NK_TRY(append_row(p, all, one, &all));
        else
            all = one;
    }
    if (!all)
        return NK_OK;
    for (int i = 0; i < count; i++)
        columns[i] = columns[i] < 0 ? all->column_count - 1 - columns[i] : columns[i];
    if (other_count) {
        nk_plan *rest;
        NK_TRY(reduce(p, input, other_count, others, &rest));
        NK_TRY(append_row(p, all, rest, &all));
    }
    return nk_make_selection(p, all, count, columns, out);
}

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
    NK_TRY(count_by(p, input, count, keys, &groups));
    const nk_aggregation sums[] = {{nk_aggregate_find("sum"), count}, {nk_aggregate_find("count_rows"), -1}};
    NK_TRY(reduce(p, groups, NK_COUNT(sums), sums, &totals));
    NK_TRY(sort(p, groups, count, order, &groups));
    nk_expr *running[] = {nk_make_unary(p, "running_sum", nk_make_column(p, groups, count)),
                          nk_make_call(p, "rows_before", 0, NULL, NULL)};
    NK_TRY(nk_make_window(p, groups, NK_COUNT(running), running, &groups));
    NK_TRY(append_row(p, groups, totals, &groups));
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
    nk_expr *half = nk_make_literal(p, (nk_scalar){nk_type_of(NK_FLOAT64), true, {.float64 = 0.5}});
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

/* Appends the results of calls that run along the window's order. */
static nk_status append_in_order(nk_placer *p, const nk_plan *node, int count, nk_expr **calls,
                                 nk_plan **rows)
{
    const nk_window *window = &node->window;
    const int width = (*rows)->column_count;
    if (window->order_count == 0)
        return nk_make_window(p, *rows, count, calls, rows);
    NK_MAKE(p, *rows, rows, nk_plan_row_number(p->ctx, *rows, false, rows));
    NK_TRY(sort(p, *rows, window->order_count, window->order, rows));
    NK_TRY(nk_make_window(p, *rows, count, calls, rows));
    if (!node->any_order)
        NK_TRY(sort(p, *rows, 1, &(nk_sort_key){width}, rows));
    int *columns;
    NK_TRY(nk_make_sequence(p, 0, width + count, &columns));
    for (int c = width; c < width + count; c++)
        columns[c]++;
    return nk_make_selection(p, *rows, width + count, columns, rows);
}

nk_status nk_rewrite_window(nk_placer *p, const nk_plan *node, nk_plan **out)
{
    const nk_window *window = &node->window;
    nk_expr **along;
    int *places; /* of each call, or of what it needs, among `along` */
    int count = 0;
    bool needs_ties = false;
    NK_PLACER_NEW(p, along, window->call_count);
    NK_PLACER_NEW(p, places, window->call_count);
    for (int i = 0; i < window->call_count; i++) {
        nk_expr *call = window->calls[i];
        const nk_window_method *method = call->function->window;
        places[i] = -1;
        needs_ties |= is_told_by_ties(call);
        if (nk_expr_is_call(call, "rows_after"))
            along[places[i] = count++] = nk_make_call(p, "rows_before", 0, NULL, NULL);
        else if (method->reach || method->resume)
            along[places[i] = count++] = call;
        else if (!is_told_by_ties(call))
            return NK_OK;
    }
    nk_plan *rows = node->inputs[0];
    const int width = rows->column_count;
    if (needs_ties)
        NK_TRY(append_ties(p, window, rows, &rows));
    const int first_along = rows->column_count;
    if (count)
        NK_TRY(append_in_order(p, node, count, along, &rows));
    nk_expr **results;
    NK_PLACER_NEW(p, results, window->call_count);
    for (int i = 0; i < window->call_count; i++) {
        results[i] = places[i] < 0 ? NULL : nk_make_column(p, rows, first_along + places[i]);
        if (is_told_by_ties(window->calls[i]))
            results[i] = from_ties(p, rows, width, window->calls[i], results[i]);
    }
    NK_TRY(nk_make_projection(p, rows, width, window->call_count, results, out));
    (*out)->any_order = node->any_order;
    return NK_OK;
}
