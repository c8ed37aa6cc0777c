/* SQL's aggregates, each as an expression over some of the engine's. The same serve over a window. */
#include "sql/functions.h"

#define INT64 NK_SQL_TYPE(INT64)
#define FLOAT64 NK_SQL_TYPE(FLOAT64)

enum {
    SAFE_BITS = 31 /* no number of rows makes a sum of such integers overflow */
};

/* The engine's aggregates that a frame can compute, and by which function. */
static const char *const FRAMED[][2] = {
    {"count", "count"}, {"count_rows", "count"}, {"sum", "sum"}, {"sum_checked", "sum"},
    {"mean", "mean"},   {"min", "min"},          {"max", "max"}, {"squared_deviations", "squared_deviations"},
};

static nk_expr *over_frame(nk_binder *b, const nk_sql_site *site, const nk_aggregate *function,
                           nk_expr *value, nk_type result)
{
    for (int i = 0; i < NK_COUNT(FRAMED) && !site->is_distinct; i++) {
        if (function != nk_aggregate_find(FRAMED[i][0]))
            continue;
        value = !value                                              ? nk_sql_bool(b, true)
                : FRAMED[i][1][0] == 'c' || result.id == NK_DECIMAL ? value
                                                                    : nk_sql_cast(b, value, result);
        return nk_sql_over_frame(b, site->window, FRAMED[i][1], value);
    }
    nk_sql_refuse(b, nk_sql_print(b, "%s%s over a frame that is not the whole partition", site->name,
                                  site->is_distinct ? " with DISTINCT" : ""));
}

/* In which the aggregate sees its rows. */
static nk_sql_order order_at(const nk_sql_site *site)
{
    return site->window && !site->order.exprs.count ? site->window->order : site->order;
}

nk_expr *nk_sql_aggregate_at(nk_binder *b, const nk_sql_site *site, nk_aggregation aggregation,
                             nk_expr *value)
{
    if (site->filter) {
        aggregation.function = value ? aggregation.function : nk_aggregate_find("count");
        value = nk_sql_only_if(b, site->filter, value ? value : nk_sql_bool(b, true));
    }
    nk_sql_pending pending = {site->window ? NK_PENDING_TOTAL : NK_PENDING_AGGREGATE, value,
                              .aggregation = aggregation, .is_distinct = site->is_distinct};
    if (nk_aggregate_needs_order(aggregation.function))
        pending.order = order_at(site);
    nk_sql_exprs read = pending.order.exprs;
    if (value)
        NK_SQL_PUSH(b, read, value);
    nk_sql_forbid(b, read, NK_PENDING_OF_WINDOWS | (site->window ? 0 : NK_PENDING_OF_GROUPS),
                  site->window ? "a window function" : "an aggregate");
    nk_field result;
    if (nk_aggregate_result(b->ctx, aggregation.function, value ? &(nk_field){.type = value->type} : NULL,
                            false, &result) != NK_OK)
        nk_sql_fail(b, NK_TYPE, "%s does not take %s", site->name,
                    value ? nk_sql_type_name(b, value->type) : "*");
    if (site->window && !nk_sql_frame_is_whole(site->window))
        return over_frame(b, site, aggregation.function, value, result.type);
    if (site->window)
        pending.keys = site->window->keys;
    if (site->is_distinct && aggregation.function == nk_aggregate_find("count")) {
        pending.aggregation.function = nk_aggregate_find("count_distinct");
        pending.is_distinct = false;
    }
    return nk_sql_pend(b, pending, result.type);
}

static nk_expr *of(nk_binder *b, const nk_sql_site *site, const char *function, nk_expr *value)
{
    return nk_sql_aggregate_at(b, site, (nk_aggregation){nk_aggregate_find(function)}, value);
}

static nk_expr *count_as_float(nk_binder *b, const nk_sql_site *site, nk_expr *value)
{
    return nk_sql_cast(b, of(b, site, "count", value), FLOAT64);
}

static nk_expr *plain(nk_binder *b, const nk_sql_site *site)
{
    return of(b, site, site->detail, site->arguments[0]);
}

static nk_expr *count(nk_binder *b, const nk_sql_site *site)
{
    return site->count ? of(b, site, "count", site->arguments[0]) : of(b, site, "count_rows", NULL);
}

static nk_expr *count_distinct(nk_binder *b, const nk_sql_site *site)
{
    nk_sql_site distinct = *site;
    distinct.is_distinct = true;
    return count(b, &distinct);
}

static nk_expr *count_if(nk_binder *b, const nk_sql_site *site)
{
    return of(b, site, "count", nk_sql_only_if(b, site->arguments[0], site->arguments[0]));
}

static nk_expr *sum(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *x = site->arguments[0];
    if (x->type.id == NK_UINT64)
        return of(b, site, "sum", nk_sql_cast(b, x, nk_type_decimal(20, 0)));
    if (nk_type_is_integer(x->type) && nk_sql_magnitude_bits(x) > SAFE_BITS)
        return of(b, site, "sum_checked", nk_sql_cast(b, x, INT64));
    return of(b, site, x->type.id == NK_DURATION ? "sum_checked" : "sum",
              nk_type_is_unsigned(x->type) ? nk_sql_cast(b, x, INT64) : x);
}

/* Of times, by the numbers that store them. */
static nk_expr *as_number(nk_binder *b, nk_expr *x)
{
    if (x->type.id == NK_DECIMAL)
        return nk_sql_cast(b, x, FLOAT64);
    if (x->type.id == NK_DATE)
        x = nk_sql_cast(b, x, NK_SQL_TIMESTAMP);
    return x->type.id == NK_TIMESTAMP || x->type.id == NK_DURATION ? CALL_TO(b, INT64, "cast", x) : x;
}

static nk_expr *like_its_values(nk_binder *b, nk_expr *number, nk_type type)
{
    if (!nk_sql_is_moment(type) && type.id != NK_DURATION)
        return number;
    return CALL_TO(b, type.id == NK_DATE ? NK_SQL_TIMESTAMP : type, "cast", nk_sql_cast(b, number, INT64));
}

static nk_expr *centre(nk_binder *b, const nk_sql_site *site)
{
    return like_its_values(b, of(b, site, site->detail, as_number(b, site->arguments[0])),
                           site->arguments[0]->type);
}

static nk_expr *average(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *x = site->arguments[0];
    if (x->type.id != NK_DECIMAL)
        return centre(b, site);
    return CALL(b, "divide", nk_sql_cast(b, of(b, site, "sum", x), FLOAT64), count_as_float(b, site, x));
}

/* `detail` has s for a sample, r for the root, and c for two variables. */
static nk_expr *spread(nk_binder *b, const nk_sql_site *site)
{
    const bool has_pairs = strchr(site->detail, 'c');
    nk_expr *x = has_pairs ? CALL(b, "pair", site->arguments[0], site->arguments[1]) : site->arguments[0];
    nk_expr *freedom =
        CALL(b, "subtract", count_as_float(b, site, x), nk_sql_float(b, strchr(site->detail, 's') != NULL));
    nk_expr *deviations = of(b, site, has_pairs ? "co_deviations" : "squared_deviations", x);
    nk_expr *variance = CALL(b, "divide", deviations,
                             nk_sql_only_if(b, CALL(b, "greater", freedom, nk_sql_float(b, 0)), freedom));
    return strchr(site->detail, 'r') ? CALL(b, "sqrt", variance) : variance;
}

/* Null where a variable does not vary. */
static nk_expr *correlation(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "nan_to_null",
                of(b, site, "correlation", CALL(b, "pair", site->arguments[0], site->arguments[1])));
}

/* The least-squares line of the first argument on the second. `detail` names the part of it. */
static nk_expr *regression(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *both = CALL(b, "pair", site->arguments[0], site->arguments[1]),
            *has_both = nk_sql_not_null(b, both);
    nk_expr *y = nk_sql_only_if(b, has_both, site->arguments[0]),
            *x = nk_sql_only_if(b, has_both, site->arguments[1]);
    nk_expr *spread = of(b, site, "squared_deviations", x);
    nk_expr *varies = CALL(b, "not_equal", spread, nk_sql_float(b, 0));
    nk_expr *slope = CALL(b, "divide", of(b, site, "co_deviations", both), nk_sql_only_if(b, varies, spread));
    if (site->detail[0] == 's')
        return slope;
    return CALL(b, "subtract", of(b, site, "mean", y), CALL(b, "multiply", slope, of(b, site, "mean", x)));
}

/* The engine gives the values of rank floor(q (n - 1)) and the next. `detail` is "between" or "one of". */
static nk_expr *quantile(nk_binder *b, const nk_sql_site *site)
{
    const bool is_between = site->detail[0] == 'b',
               descending = site->order.ways.count && site->order.ways.items[0].descending;
    const double given = site->arguments[1]->literal.value.float64, share = descending ? 1 - given : given;
    if (!(share >= 0 && share <= 1))
        nk_sql_fail(b, NK_VALUE, "the fraction for %s must be from 0 to 1", site->name);
    nk_expr *x = site->arguments[0];
    nk_expr *value = is_between || x->type.id == NK_DECIMAL ? as_number(b, x) : x;
    value = nk_type_is_float(value->type) ? nk_sql_cast(b, value, FLOAT64) : value;
    nk_expr *both = nk_sql_aggregate_at(
        b, site, (nk_aggregation){nk_aggregate_find("neighbours"), .option = share}, value);
    nk_expr *low = CALL_TO(b, value->type, "pair_first", both),
            *high = CALL_TO(b, value->type, "pair_second", both);
    nk_expr *rows = count_as_float(b, site, value), *one = nk_sql_float(b, 1);
    nk_expr *place = CALL(b, "multiply", CALL(b, "subtract", rows, one), nk_sql_float(b, share));
    nk_expr *rank = CALL(b, "floor", place);
    if (!is_between) {
        nk_expr *needed =
            CALL(b, "maximum", CALL(b, "ceil", CALL(b, "multiply", rows, nk_sql_float(b, given))), one);
        nk_expr *wanted = descending ? CALL(b, "subtract", rows, needed) : CALL(b, "subtract", needed, one);
        return nk_sql_cast(b, CALL(b, "if_else", CALL(b, "greater", wanted, rank), high, low), x->type);
    }
    low = nk_sql_cast(b, low, FLOAT64);
    nk_expr *step = CALL(b, "multiply", CALL(b, "subtract", nk_sql_cast(b, high, FLOAT64), low),
                         CALL(b, "subtract", place, rank));
    return like_its_values(
        b, CALL(b, "if_else", CALL(b, "greater", place, rank), CALL(b, "add", low, step), low), x->type);
}

/* The value of the first row in `order`, among those where `counts` and any FILTER are true. */
static nk_expr *first_in(nk_binder *b, const nk_sql_site *site, nk_expr *counts, nk_sql_order order,
                         bool backwards)
{
    nk_sql_site ordered = *site;
    ordered.is_distinct = false;
    ordered.order = (nk_sql_order){0};
    ordered.filter = counts && site->filter ? CALL(b, "and", counts, site->filter)
                     : counts               ? counts
                                            : site->filter;
    if (ordered.filter) {
        NK_SQL_PUSH(b, ordered.order.exprs, CALL(b, "is_true", ordered.filter));
        NK_SQL_PUSH(b, ordered.order.ways, (nk_sort_key){.descending = true});
    }
    NK_SQL_EXTEND(b, ordered.order.exprs, order.exprs);
    for (int i = 0; i < order.ways.count; i++)
        NK_SQL_PUSH(b, ordered.order.ways,
                    (nk_sort_key){0, order.ways.items[i].descending != backwards,
                                  order.ways.items[i].nulls_first != backwards});
    return of(b, &ordered, "first", site->arguments[0]);
}

static nk_expr *pick(nk_binder *b, const nk_sql_site *site)
{
    const nk_sql_order order = order_at(site);
    if (!order.exprs.count)
        return plain(b, site);
    return first_in(
        b, site, site->name[0] == 'a' || site->ignores_nulls ? nk_sql_not_null(b, site->arguments[0]) : NULL,
        order, site->detail[0] == 'l');
}

static nk_expr *at_extreme(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *counts =
        CALL(b, "and", nk_sql_not_null(b, site->arguments[0]), nk_sql_not_null(b, site->arguments[1]));
    nk_sql_order order = {EXPRS(b, site->arguments[1])};
    NK_SQL_PUSH(b, order.ways, (nk_sort_key){0});
    return first_in(b, site, counts, order, site->detail != NULL);
}

static nk_expr *join_texts(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *separator = site->count > 1 ? site->arguments[1] : nk_sql_text(b, ",");
    nk_expr *all = of(b, site, "concatenate",
                      CALL(b, "concat", separator, nk_sql_cast(b, site->arguments[0], NK_SQL_TYPE(STRING))));
    return nk_sql_function(b, "substring",
                           EXPRS(b, all, CALL(b, "add", CALL(b, "length", separator), nk_sql_int(b, 1))));
}

const nk_sql_function_entry nk_sql_aggregates[] = {
    {"count", "|a", count},
    {"approx_count_distinct", "a", count_distinct},
    {"count_if countif", "b", count_if},
    {"sum", "a", sum},
    {"product", "f", plain, "product"},
    {"avg mean", "a", average, "mean"},
    {"median", "a", centre, "median"},
    {"min", "a", plain, "min"},
    {"max", "a", plain, "max"},
    {"bool_and every", "b", plain, "min"},
    {"bool_or", "b", plain, "max"},
    {"var_samp variance", "f", spread, "s"},
    {"var_pop", "f", spread, ""},
    {"stddev stddev_samp", "f", spread, "sr"},
    {"stddev_pop", "f", spread, "r"},
    {"covar_samp", "ff", spread, "cs"},
    {"covar_pop", "ff", spread, "c"},
    {"corr", "ff", correlation},
    {"regr_slope", "ff", regression, "slope"},
    {"regr_intercept", "ff", regression, "intercept"},
    {"quantile_cont percentile_cont", "aF", quantile, "between"},
    {"quantile_disc percentile_disc", "aF", quantile, "one of"},
    {"first any_value", "a", pick, "first"},
    {"last", "a", pick, "last"},
    {"arg_min min_by", "aa", at_extreme},
    {"arg_max max_by", "aa", at_extreme, "backwards"},
    {"string_agg listagg group_concat", "a|S", join_texts},
    {0},
};
