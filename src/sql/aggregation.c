/* The step that computes pending aggregates. The engine's skip nulls, so DISTINCT and ORDER BY within one
 * come down to making the values that do not count null. */
#include "sql/pending.h"

static bool is_function(const nk_sql_pending *pending, const char *name)
{
    return pending->aggregation.function == nk_aggregate_find(name);
}

/* `value` on the first row of each partition only. */
static nk_expr *once(nk_binder *b, nk_sql_rel **rel, nk_expr *value, nk_sql_ids keys, nk_sql_order order)
{
    const nk_sql_sort_keys sort_keys = nk_sql_store_order(b, rel, order);
    return nk_sql_only_if(
        b, CALL(b, "equal", nk_sql_number(b, rel, "rows_before", keys, sort_keys), nk_sql_int(b, 0)), value);
}

nk_sql_rel *nk_sql_aggregate(nk_binder *b, nk_sql_rel *input, nk_sql_ids keys, nk_sql_ids aggregates)
{
    nk_sql_rel model = {NK_REL_AGGREGATE, .keys = keys, .defines = aggregates};
    nk_sql_exprs values = {0};
    const nk_sql_order *order = NULL;
    for (int i = 0; i < aggregates.count; i++) {
        const nk_sql_pending *pending = b->columns.items[aggregates.items[i]].pending;
        nk_expr *value = pending->value;
        NK_SQL_PUSH(b, model.aggregations, pending->aggregation);
        if (!value)
            continue;
        if (pending->is_distinct) {
            nk_sql_ids with_value = keys;
            NK_SQL_PUSH(b, with_value, nk_sql_store(b, &input, EXPRS(b, value)).items[0]);
            value = once(b, &input, nk_sql_column(b, with_value.items[keys.count]), with_value,
                         (nk_sql_order){0});
        }
        if (pending->order.exprs.count && is_function(pending, "first")) {
            value = once(b, &input, value, keys, pending->order);
        } else if (pending->order.exprs.count) {
            b->place = pending->place;
            if (order && !nk_sql_same_order(order, &pending->order))
                nk_sql_refuse(b, "string_agg in two different orders");
            order = &pending->order;
        }
        NK_SQL_PUSH(b, values, value);
    }
    const nk_sql_ids ids = nk_sql_store(b, &input, values);
    for (int i = 0, used = 0; i < aggregates.count; i++)
        model.aggregations.items[i].column =
            b->columns.items[aggregates.items[i]].pending->value ? ids.items[used++] : -1;
    if (order) {
        const nk_sql_sort_keys sort_keys = nk_sql_store_order(b, &input, *order);
        input = nk_sql_node(b, (nk_sql_rel){NK_REL_SORT, .order = sort_keys}, input, NULL);
    }
    return nk_sql_node(b, model, input, NULL);
}
