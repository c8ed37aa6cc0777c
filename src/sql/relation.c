/* Making relations. */
#include "sql/relation.h"

static nk_sql_ids columns_of(nk_binder *b, const nk_sql_rel *rel)
{
    nk_sql_ids columns = rel->keys;
    if (rel->kind == NK_REL_PLAN || rel->kind == NK_REL_PROJECT || rel->kind == NK_REL_CONCAT)
        return rel->defines;
    assert(rel->inputs.items);
    if (rel->kind != NK_REL_AGGREGATE)
        columns = rel->inputs.items[0]->columns;
    if (rel->kind == NK_REL_JOIN && rel->join < NK_JOIN_SEMI)
        NK_SQL_EXTEND(b, columns, rel->inputs.items[1]->columns);
    NK_SQL_EXTEND(b, columns, rel->defines);
    return columns;
}

static void add_unmarked(nk_binder *b, nk_sql_ids *list, nk_sql_ids ids)
{
    for (int i = 0; i < ids.count; i++) {
        if (!nk_sql_tag(b, ids.items[i]))
            NK_SQL_PUSH(b, *list, ids.items[i]);
    }
    nk_sql_mark(b, ids, 1);
}

static nk_sql_ids free_in(nk_binder *b, const nk_sql_rel *rel)
{
    nk_sql_ids free = {0};
    nk_sql_clear_marks(b);
    for (int i = 0; i < rel->inputs.count; i++)
        add_unmarked(b, &free, rel->inputs.items[i]->free);
    for (int i = 0; rel->exprs.count && i < rel->inputs.count; i++)
        nk_sql_mark(b, rel->inputs.items[i]->columns, 1);
    add_unmarked(b, &free, nk_sql_reads(b, rel->exprs));
    return free;
}

nk_sql_rel *nk_sql_node(nk_binder *b, nk_sql_rel model, nk_sql_rel *input, nk_sql_rel *second)
{
    nk_sql_rel *rel = NK_SQL_NEW(b, nk_sql_rel, 1);
    *rel = model;
    rel->unnested = NULL;
    rel->depth = 1;
    rel->has_join = rel->kind == NK_REL_JOIN;
    if (input) {
        rel->plan = NULL;
        rel->inputs = (nk_sql_rels){0};
        NK_SQL_PUSH(b, rel->inputs, input);
    }
    if (second)
        NK_SQL_PUSH(b, rel->inputs, second);
    for (int i = 0; i < rel->inputs.count; i++) {
        rel->depth = NK_MAX(rel->depth, rel->inputs.items[i]->depth + 1);
        rel->has_join |= rel->inputs.items[i]->has_join;
    }
    if (rel->depth > NK_MAX_PLAN_DEPTH)
        nk_sql_fail(b, NK_UNSUPPORTED, "the query is more than %d steps deep", NK_MAX_PLAN_DEPTH);
    rel->columns = columns_of(b, rel);
    if (rel->columns.count > NK_SQL_MAX_COLUMNS)
        nk_sql_fail(b, NK_UNSUPPORTED, "the query has more than %d columns at once", NK_SQL_MAX_COLUMNS);
    rel->free = free_in(b, rel);
    return rel;
}

nk_sql_rel *nk_sql_leaf(nk_binder *b, nk_plan *plan)
{
    nk_sql_rel model = {NK_REL_PLAN, .plan = plan};
    for (const nk_field *field = plan->fields; field < plan->fields + plan->column_count; field++)
        NK_SQL_PUSH(b, model.defines, nk_sql_new_column(b, field->name, field->type, field->nullable));
    return nk_sql_node(b, model, NULL, NULL);
}

static nk_status scan_bare_rows(nk_ctx *ctx, int64_t count, nk_plan **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(nk_table_new(ctx, count, 0, &table));
    NK_TRY(nk_dataset_of_table(ctx, table, &dataset));
    return nk_plan_scan(ctx, &(nk_scan){dataset, .columns = (int[]){0}}, out);
}

nk_plan *nk_sql_bare_rows(nk_binder *b, int64_t count)
{
    return NK_SQL_PLAN(b, scan_bare_rows, count);
}

nk_sql_rel *nk_sql_filter(nk_binder *b, nk_sql_rel *input, nk_sql_exprs conjuncts)
{
    return conjuncts.count ? nk_sql_node(b, (nk_sql_rel){NK_REL_FILTER, .exprs = conjuncts}, input, NULL)
                           : input;
}

nk_sql_rel *nk_sql_project(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids, nk_sql_exprs exprs)
{
    return nk_sql_node(b, (nk_sql_rel){NK_REL_PROJECT, .defines = ids, .exprs = exprs}, input, NULL);
}

static int column_for(nk_binder *b, const nk_expr *expr)
{
    nk_sql_spend(b, expr->size);
    return nk_sql_new_column(b, NULL, expr->type, nk_expr_nullable(expr, b->fields.items));
}

nk_sql_rel *nk_sql_compute(nk_binder *b, nk_sql_rel *input, nk_sql_exprs exprs)
{
    nk_sql_ids ids = {0};
    for (int i = 0; i < exprs.count; i++)
        NK_SQL_PUSH(b, ids, column_for(b, exprs.items[i]));
    return nk_sql_project(b, input, ids, exprs);
}

nk_sql_rel *nk_sql_extend(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids, nk_sql_exprs exprs)
{
    if (!ids.count)
        return input;
    nk_sql_ids all = input->columns;
    nk_sql_exprs values = nk_sql_columns(b, all);
    NK_SQL_EXTEND(b, all, ids);
    NK_SQL_EXTEND(b, values, exprs);
    return nk_sql_project(b, input, all, values);
}

nk_sql_rel *nk_sql_keep(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids)
{
    const bool is_same =
        ids.count == input->columns.count &&
        (!ids.count || memcmp(ids.items, input->columns.items, (size_t)ids.count * sizeof(int)) == 0);
    return is_same ? input : nk_sql_project(b, input, ids, nk_sql_columns(b, ids));
}

static void pad(nk_binder *b, const nk_sql_rel *side)
{
    for (int i = 0; i < side->columns.count; i++)
        b->fields.items[side->columns.items[i]].nullable = true;
}

nk_sql_rel *nk_sql_join(nk_binder *b, nk_join_kind kind, nk_sql_rel *left, nk_sql_rel *right,
                        nk_sql_exprs conditions, int mark)
{
    nk_sql_rel model = {NK_REL_JOIN, .join = kind, .exprs = conditions};
    if (kind == NK_JOIN_MARK)
        NK_SQL_PUSH(b, model.defines, mark);
    if (kind >= NK_JOIN_SEMI && !conditions.count && !right->free.count)
        right = nk_sql_limit(b, right, 0, 1);
    if (kind == NK_JOIN_FULL)
        pad(b, left);
    if (kind == NK_JOIN_FULL || kind == NK_JOIN_LEFT)
        pad(b, right);
    return nk_sql_node(b, model, left, right);
}

nk_sql_rel *nk_sql_limit(nk_binder *b, nk_sql_rel *input, int64_t offset, int64_t count)
{
    return nk_sql_node(b, (nk_sql_rel){NK_REL_LIMIT, .offset = offset, .count = count}, input, NULL);
}

nk_sql_rel *nk_sql_concat(nk_binder *b, nk_sql_rels inputs, nk_sql_ids ids)
{
    for (int i = 0; i < inputs.count; i++) {
        for (int c = 0; c < ids.count; c++)
            b->fields.items[ids.items[c]].nullable |=
                b->fields.items[inputs.items[i]->columns.items[c]].nullable;
    }
    return nk_sql_node(b, (nk_sql_rel){NK_REL_CONCAT, inputs, ids}, NULL, NULL);
}

nk_sql_rel *nk_sql_combinations(nk_binder *b, nk_sql_rel *input, nk_sql_ids ids)
{
    nk_sql_rel *groups = nk_sql_node(b, (nk_sql_rel){NK_REL_AGGREGATE, .keys = ids}, input, NULL);
    return nk_sql_compute(b, groups, nk_sql_columns(b, ids));
}

nk_sql_ids nk_sql_store(nk_binder *b, nk_sql_rel **rel, nk_sql_exprs exprs)
{
    nk_sql_ids ids = {0}, added = {0};
    nk_sql_exprs values = {0};
    nk_sql_clear_marks(b);
    nk_sql_mark(b, (*rel)->columns, 1);
    for (int i = 0; i < exprs.count; i++) {
        nk_expr *expr = exprs.items[i];
        if (expr->kind == NK_EXPR_COLUMN && nk_sql_tag(b, expr->column)) {
            NK_SQL_PUSH(b, ids, expr->column);
            continue;
        }
        int place = nk_sql_find_expr(b, values, expr);
        if (place < 0) {
            place = added.count;
            NK_SQL_PUSH(b, added, column_for(b, expr));
            NK_SQL_PUSH(b, values, expr);
        }
        assert(added.items);
        NK_SQL_PUSH(b, ids, added.items[place]);
    }
    *rel = nk_sql_extend(b, *rel, added, values);
    return ids;
}

nk_expr *nk_sql_number(nk_binder *b, nk_sql_rel **rel, const char *function, nk_sql_ids keys,
                       nk_sql_sort_keys order)
{
    nk_expr *call = nk_sql_call(b, function, NULL, 0, NULL);
    nk_sql_rel model = {NK_REL_WINDOW, .exprs = EXPRS(b, call), .keys = keys, .order = order};
    NK_SQL_PUSH(b, model.defines, nk_sql_new_column(b, NULL, call->type, false));
    *rel = nk_sql_node(b, model, *rel, NULL);
    return nk_sql_column(b, model.defines.items[0]);
}

nk_sql_ids nk_sql_twins(nk_binder *b, nk_sql_ids ids)
{
    nk_sql_ids twins = {0};
    for (int i = 0; i < ids.count; i++) {
        const nk_field field = b->fields.items[ids.items[i]];
        NK_SQL_PUSH(b, twins, nk_sql_new_column(b, field.name, field.type, field.nullable));
    }
    return twins;
}

nk_sql_exprs nk_sql_all_same(nk_binder *b, nk_sql_ids ids, nk_sql_ids others)
{
    nk_sql_exprs conditions = {0};
    for (int i = 0; i < ids.count; i++)
        NK_SQL_PUSH(b, conditions,
                    CALL(b, "is_same", nk_sql_column(b, ids.items[i]), nk_sql_column(b, others.items[i])));
    return conditions;
}

nk_sql_ids nk_sql_correlated(nk_binder *b, const nk_sql_rel *rel, const nk_sql_rel *outer)
{
    nk_sql_ids ids = {0};
    for (int i = 0; i < rel->free.count; i++) {
        if (nk_sql_find_id(b, outer->columns, rel->free.items[i]) >= 0)
            NK_SQL_PUSH(b, ids, rel->free.items[i]);
    }
    return ids;
}
