/* From relations to plans: ids become positions. A relation with several parents becomes a shared node. */
#include "sql/guards.h"

static void enter(nk_binder *b, const nk_sql_rel *input)
{
    for (int i = 0; i < input->columns.count; i++)
        b->positions.items[input->columns.items[i]] = i;
}

static const int *positions_of(nk_binder *b, nk_sql_ids ids)
{
    int *positions = NK_SQL_NEW(b, int, ids.count);
    for (int i = 0; i < ids.count; i++)
        positions[i] = b->positions.items[ids.items[i]];
    return positions;
}

static const nk_sort_key *order_of(nk_binder *b, const nk_sql_rel *rel)
{
    nk_sort_key *keys = NK_SQL_NEW(b, nk_sort_key, rel->order.count);
    for (int i = 0; i < rel->order.count; i++) {
        keys[i] = rel->order.items[i];
        keys[i].column = b->positions.items[keys[i].column];
    }
    return keys;
}

static nk_sql_exprs exprs_of(nk_binder *b, const nk_sql_rel *rel)
{
    nk_sql_exprs exprs = {0};
    for (int i = 0; i < rel->exprs.count; i++) {
        nk_sql_spend(b, rel->exprs.items[i]->size * (int64_t)sizeof(nk_expr));
        NK_SQL_PUSH(b, exprs, NK_SQL_EXPR(b, nk_expr_renumber, rel->exprs.items[i], b->positions.items));
    }
    return exprs;
}

static nk_plan *lower_project(nk_binder *b, const nk_sql_rel *rel, nk_plan *input)
{
    const char **names = NK_SQL_NEW(b, const char *, rel->defines.count);
    for (int i = 0; i < rel->defines.count; i++)
        names[i] = b->fields.items[rel->defines.items[i]].name;
    return NK_SQL_PLAN(b, nk_plan_project, input, rel->exprs.count, exprs_of(b, rel).items, names);
}

static nk_plan *lower_join(nk_binder *b, const nk_sql_rel *rel, nk_plan *const *inputs)
{
    nk_join join = {rel->join, rel->keys.count, positions_of(b, rel->keys), .nulls_equal = rel->nulls_equal};
    enter(b, rel->inputs.items[1]);
    join.right_keys = positions_of(b, rel->right_keys);
    return NK_SQL_PLAN(b, nk_plan_join, inputs[0], inputs[1], &join);
}

static nk_plan *lower_aggregate(nk_binder *b, const nk_sql_rel *rel, nk_plan *input)
{
    nk_aggregation *aggregations = NK_SQL_NEW(b, nk_aggregation, rel->aggregations.count);
    for (int i = 0; i < rel->aggregations.count; i++) {
        aggregations[i] = rel->aggregations.items[i];
        if (aggregations[i].column >= 0)
            aggregations[i].column = b->positions.items[aggregations[i].column];
    }
    return NK_SQL_PLAN(b, nk_plan_aggregate, input, rel->keys.count, positions_of(b, rel->keys),
                       rel->aggregations.count, aggregations);
}

static nk_plan *lower_window(nk_binder *b, const nk_sql_rel *rel, nk_plan *input)
{
    const nk_window window = {rel->keys.count,  positions_of(b, rel->keys), rel->order.count,
                              order_of(b, rel), rel->exprs.count,           exprs_of(b, rel).items};
    return NK_SQL_PLAN(b, nk_plan_window, input, &window);
}

static nk_plan *lower_step(nk_binder *b, const nk_sql_rel *rel, nk_plan *const *inputs)
{
    enter(b, rel->inputs.items[0]);
    switch (rel->kind) {
    case NK_REL_FILTER:
        return NK_SQL_PLAN(b, nk_plan_filter, inputs[0], nk_sql_chain(b, "and", exprs_of(b, rel)));
    case NK_REL_PROJECT:
        return lower_project(b, rel, inputs[0]);
    case NK_REL_JOIN:
        return lower_join(b, rel, inputs);
    case NK_REL_AGGREGATE:
        return lower_aggregate(b, rel, inputs[0]);
    case NK_REL_DISTINCT:
        return NK_SQL_PLAN(b, nk_plan_distinct, inputs[0], rel->keys.count, positions_of(b, rel->keys),
                           NK_KEEP_FIRST);
    case NK_REL_SORT:
        return NK_SQL_PLAN(b, nk_plan_sort, inputs[0], rel->order.count, order_of(b, rel), -1);
    case NK_REL_LIMIT:
        return NK_SQL_PLAN(b, nk_plan_limit, inputs[0], rel->offset, rel->count);
    case NK_REL_WINDOW:
        return lower_window(b, rel, inputs[0]);
    default:
        return NK_SQL_PLAN(b, nk_plan_concat, rel->inputs.count, inputs);
    }
}

static bool needs_guards(const nk_sql_rel *rel)
{
    bool can_fail = false;
    for (int i = 0; i < rel->exprs.count; i++)
        can_fail |= rel->exprs.items[i]->can_fail;
    return can_fail && !rel->is_guarded && (rel->kind == NK_REL_FILTER || rel->kind == NK_REL_PROJECT);
}

nk_plan *nk_sql_lower(nk_binder *b, nk_sql_rel *rel)
{
    if (rel->plan)
        return rel->plan;
    if (rel->free.count)
        nk_sql_refuse(b, "this use of an outer query's column");
    if (rel->kind == NK_REL_JOIN && rel->exprs.count) {
        rel->plan = nk_sql_lower(b, nk_sql_keep(b, nk_sql_join_by_keys(b, rel), rel->columns));
    } else if (needs_guards(rel)) {
        rel->plan = nk_sql_lower(b, nk_sql_keep(b, nk_sql_guard(b, rel), rel->columns));
    } else {
        nk_plan **inputs = NK_SQL_NEW(b, nk_plan *, rel->inputs.count);
        for (int i = 0; i < rel->inputs.count; i++)
            inputs[i] = nk_sql_lower(b, rel->inputs.items[i]);
        rel->plan = lower_step(b, rel, inputs);
    }
    return rel->plan;
}
