/* Statistics of a whole column that need all its values at once, put in terms of sorts, group-bys and joins,
 * which ranks can share. These are plans for one process, over the node's own input, and are placed like any
 * other. Each gives the bits that the aggregate itself would. */
#include "distribute/steps.h"
#include "expr/pairwise.h"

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
        nk_expr *factor = nk_make_float(p, share);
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

/* The column alone, without its nulls. */
static nk_status values_of(nk_placer *p, nk_plan *input, int column, bool in_order, nk_plan **out)
{
    NK_TRY(nk_make_selection(p, input, 1, &column, out));
    nk_expr *is_null = nk_make_unary(p, "is_null", nk_make_column(p, *out, 0));
    NK_TRY(nk_make_filter(p, *out, nk_make_unary(p, "not", is_null), out));
    (*out)->any_order |= !in_order;
    return NK_OK;
}

/* Likewise as float64; two columns if it has pairs. */
static nk_status floats_of(nk_placer *p, nk_plan *input, int column, nk_plan **out)
{
    NK_TRY(values_of(p, input, column, false, out));
    nk_expr *value = nk_make_column(p, *out, 0);
    const nk_type type = nk_type_of(NK_FLOAT64);
    if ((*out)->fields[0].type.id != NK_DECIMAL)
        return nk_make_projection(p, *out, 0, 1, (nk_expr *[]){nk_make_cast(p, value, NK_FLOAT64)}, out);
    nk_expr *both[] = {nk_make_call(p, "pair_first", 1, &value, &type),
                       nk_make_call(p, "pair_second", 1, &value, &type)};
    return nk_make_projection(p, *out, 0, NK_COUNT(both), both, out);
}

/* Applies the function to each of at most three columns. */
static nk_status total_each(nk_placer *p, nk_plan *input, const char *function, nk_plan **out)
{
    nk_aggregation each[3];
    assert(input->column_count <= NK_COUNT(each));
    for (int c = 0; c < input->column_count; c++)
        each[c] = (nk_aggregation){nk_aggregate_find(function), c};
    return nk_make_totals(p, input, input->column_count, each, out);
}

/* Takes from each column the same one of the single row of `amounts`. */
static nk_status subtract_row(nk_placer *p, nk_plan *rows, nk_plan *amounts, nk_plan **out)
{
    const int width = rows->column_count;
    nk_expr *differences[2];
    NK_TRY(nk_make_with_row(p, rows, amounts, &rows));
    for (int c = 0; c < width; c++)
        differences[c] =
            nk_make_binary(p, "subtract", nk_make_column(p, rows, c), nk_make_column(p, rows, width + c));
    return nk_make_projection(p, rows, 0, width, differences, out);
}

/* The distances from the mean, which are taken from the least value first. */
static nk_status distances_of(nk_placer *p, nk_plan *input, int column, nk_plan **out)
{
    nk_plan *values, *least, *shifted, *means;
    NK_TRY(floats_of(p, input, column, &values));
    NK_TRY(total_each(p, values, "min", &least));
    NK_TRY(subtract_row(p, values, least, &shifted));
    NK_TRY(total_each(p, shifted, "mean", &means));
    /* Subtracting again saves holding a second copy. */
    NK_TRY(subtract_row(p, values, least, &shifted));
    return subtract_row(p, shifted, means, out);
}

static nk_status rewrite_deviations(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out)
{
    NK_TRY(distances_of(p, input, own->column, out));
    nk_expr *distance = nk_make_column(p, *out, 0);
    nk_expr *term =
        nk_make_binary(p, "multiply", distance, nk_make_column(p, *out, (*out)->column_count - 1));
    if (is_named(own, "cubed_deviations") || is_named(own, "fourth_deviations"))
        term = nk_make_binary(p, "multiply", term, is_named(own, "cubed_deviations") ? distance : term);
    NK_TRY(nk_make_projection(p, *out, 0, 1, &term, out));
    return total_each(p, *out, "sum", out);
}

static nk_status rewrite_correlation(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out)
{
    NK_TRY(distances_of(p, input, own->column, out));
    nk_expr *x = nk_make_column(p, *out, 0);
    nk_expr *y = nk_make_column(p, *out, 1);
    nk_expr *terms[] = {nk_make_binary(p, "multiply", x, x), nk_make_binary(p, "multiply", y, y),
                        nk_make_binary(p, "multiply", x, y)};
    NK_TRY(nk_make_projection(p, *out, 0, NK_COUNT(terms), terms, out));
    NK_TRY(total_each(p, *out, "sum", out));
    nk_expr *scale = nk_make_unary(
        p, "sqrt", nk_make_binary(p, "multiply", nk_make_column(p, *out, 0), nk_make_column(p, *out, 1)));
    nk_expr *ratio = nk_make_binary(p, "divide", nk_make_column(p, *out, 2), scale);
    ratio = nk_make_binary(p, "maximum", nk_make_binary(p, "minimum", ratio, nk_make_float(p, 1)),
                           nk_make_float(p, -1));
    return nk_make_projection(p, *out, 0, 1, &ratio, out);
}

/* The last value of a running function of the last column, over the rows sorted by the first. */
static nk_status fold_in_order(nk_placer *p, nk_plan *rows, const char *function, nk_plan **out)
{
    const int width = rows->column_count;
    NK_TRY(nk_make_sort(p, rows, 1, &(nk_sort_key){0}, &rows));
    nk_expr *running = nk_make_unary(p, function, nk_make_column(p, rows, width - 1));
    NK_TRY(nk_make_window(p, rows, 1, &running, &rows));
    return nk_make_total(p, rows, "last", width, out);
}

static nk_status rewrite_product(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out)
{
    if (p->only_shuffles || !nk_type_is_float(input->fields[own->column].type))
        return NK_OK;
    NK_TRY(floats_of(p, input, own->column, out));
    return fold_in_order(p, *out, "running_scaled_product", out);
}

static nk_status rewrite_pairwise_sum(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out)
{
    nk_plan *rows;
    NK_TRY(values_of(p, input, own->column, true, &rows));
    NK_MAKE(p, rows, &rows, nk_plan_row_number(p->ctx, rows, true, &rows));
    nk_expr *chunk =
        nk_make_binary(p, "floor_divide", nk_make_column(p, rows, 1), nk_make_integer(p, NK_PAIRWISE_CHUNK));
    NK_TRY(nk_make_projection(p, rows, 1, 1, &chunk, &rows));
    NK_MAKE(p, rows, &rows,
            nk_plan_aggregate(p->ctx, rows, 1, &(int){1}, 1, &(nk_aggregation){own->function, 0}, &rows));
    rows->any_order = true;
    rows->estimated_rows /= NK_PAIRWISE_CHUNK;
    return fold_in_order(p, rows, "running_sum", out);
}

static nk_status rewrite_count_distinct(nk_placer *p, nk_plan *input, const nk_aggregation *own,
                                        nk_plan **out)
{
    NK_TRY(nk_make_counts(p, input, 1, &own->column, out));
    return nk_make_total(p, *out, "count", 0, out);
}

/* By itself, it is placed in a way of its own. */
static nk_status set_apart(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out)
{
    return p->only_shuffles ? NK_OK : nk_make_totals(p, input, 1, own, out);
}

static const struct {
    const char *name;
    nk_status (*rewrite)(nk_placer *p, nk_plan *input, const nk_aggregation *own, nk_plan **out);
} REWRITES[] = {
    {"count_distinct", rewrite_count_distinct},
    {"squared_deviations", rewrite_deviations},
    {"cubed_deviations", rewrite_deviations},
    {"fourth_deviations", rewrite_deviations},
    {"co_deviations", rewrite_deviations},
    {"correlation", rewrite_correlation},
    {"product", rewrite_product},
    {"pairwise_sum", rewrite_pairwise_sum},
    {"concatenate", set_apart},
};

/* The values of a column in order, each with its position and the number of all. */
static nk_status rank_values(nk_placer *p, nk_plan *input, int column, nk_plan **out)
{
    nk_plan *values, *count;
    NK_TRY(values_of(p, input, column, false, &values));
    NK_TRY(nk_make_sort(p, values, 1, &(nk_sort_key){0}, &values));
    NK_TRY(nk_make_total(p, values, "count_rows", -1, &count));
    NK_MAKE(p, values, &values, nk_plan_row_number(p->ctx, values, true, &values));
    return nk_make_with_row(p, values, count, out);
}

/* One row of one column, or NULL if the aggregation can stay as it is. `ranked` has a plan, or NULL, for each
 * of the input's columns. */
static nk_status rewrite_aggregation(nk_placer *p, nk_plan *input, const nk_aggregation *own,
                                     nk_plan **ranked, nk_plan **out)
{
    *out = NULL;
    for (int i = 0; i < NK_COUNT(REWRITES); i++) {
        if (is_named(own, REWRITES[i].name))
            return REWRITES[i].rewrite(p, input, own, out);
    }
    if (!is_named(own, "median") && !is_named(own, "neighbours"))
        return NK_OK;
    if (!ranked[own->column])
        NK_TRY(rank_values(p, input, own->column, &ranked[own->column]));
    NK_TRY(nk_make_filter(p, ranked[own->column], decides(p, ranked[own->column], own), out));
    NK_MAKE(p, *out, out, nk_plan_limit(p->ctx, *out, 0, 3, out));
    (*out)->estimated_rows = 3;
    return nk_make_totals(p, *out, 1, &(nk_aggregation){own->function, 0}, out);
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
            NK_TRY(nk_make_with_row(p, all, one, &all));
        else
            all = one;
    }
    if (!all)
        return NK_OK;
    for (int i = 0; i < count; i++)
        columns[i] = columns[i] < 0 ? all->column_count - 1 - columns[i] : columns[i];
    if (other_count) {
        nk_plan *rest;
        NK_TRY(nk_make_totals(p, input, other_count, others, &rest));
        NK_TRY(nk_make_with_row(p, all, rest, &all));
    }
    return nk_make_selection(p, all, count, columns, out);
}
