/* GROUP BY, with its grouping sets, each of which is an aggregate of its own over the same rows. */
#include "sql/select.h"

typedef struct {
    nk_binder *b;
    const nk_sql_block *block;
    nk_sql_exprs keys;
    nk_sql_ids ids; /* of the keys, before and after grouping */
} grouping;

bool nk_sql_has_grouping_sets(const PgQuery__SelectStmt *select)
{
    for (size_t i = 0; i < select->n_group_clause; i++) {
        if (NK_SYNTAX_IS(select->group_clause[i], GROUPING_SET))
            return true;
    }
    return false;
}

static void add_once(nk_binder *b, nk_sql_ids *set, int key)
{
    if (nk_sql_find_id(b, *set, key) < 0)
        NK_SQL_PUSH(b, *set, key);
}

static void add_key(grouping *g, nk_sql_ids *set, nk_expr *key)
{
    if (nk_sql_find_expr(g->b, g->keys, key) < 0)
        NK_SQL_PUSH(g->b, g->keys, key);
    add_once(g->b, set, nk_sql_find_expr(g->b, g->keys, key));
}

/* An expression, several in brackets, or ALL: the outputs that have no aggregate. */
static nk_sql_ids bind_set(grouping *g, const nk_syntax *node)
{
    nk_binder *b = g->b;
    nk_sql_ids set = {0};
    if (nk_sql_is_all(b, node)) {
        for (int i = 0; i < g->block->outputs.count; i++) {
            nk_expr *output = g->block->outputs.items[i];
            if (output->kind != NK_EXPR_LITERAL &&
                !nk_sql_needs(b, EXPRS(b, output), NK_PENDING_OF_GROUPS | NK_PENDING_OF_WINDOWS))
                add_key(g, &set, output);
        }
    } else if (NK_SYNTAX_IS(node, ROW_EXPR)) {
        for (size_t i = 0; i < node->row_expr->n_args; i++)
            add_key(g, &set, nk_sql_bind_item(b, g->block, node->row_expr->args[i], false));
    } else {
        add_key(g, &set, nk_sql_bind_item(b, g->block, node, false));
    }
    return set;
}

static nk_sql_ids united(nk_binder *b, nk_sql_ids set, nk_sql_ids more)
{
    for (int i = 0; i < more.count; i++)
        add_once(b, &set, more.items[i]);
    return set;
}

static void add_set(nk_binder *b, nk_sql_sets *sets, nk_sql_ids set)
{
    if (sets->count == NK_SQL_MAX_GROUPING_SETS)
        nk_sql_fail(b, NK_UNSUPPORTED, "there are more than %d grouping sets", NK_SQL_MAX_GROUPING_SETS);
    NK_SQL_PUSH(b, *sets, set);
}

static nk_sql_sets bind_sets(grouping *g, const nk_syntax *node)
{
    nk_binder *b = g->b;
    nk_sql_sets sets = {0};
    if (!NK_SYNTAX_IS(node, GROUPING_SET)) {
        add_set(b, &sets, bind_set(g, node));
        return sets;
    }
    const PgQuery__GroupingSet *given = node->grouping_set;
    const bool is_listed = given->kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_SETS;
    if (!is_listed)
        add_set(b, &sets, (nk_sql_ids){0});
    for (size_t i = 0; i < given->n_content; i++) {
        const nk_sql_sets inner = bind_sets(g, given->content[i]);
        for (int k = 0; is_listed && k < inner.count; k++)
            add_set(b, &sets, inner.items[k]);
        /* ROLLUP extends its latest set, and CUBE all of them. */
        const int end = is_listed ? 0 : sets.count;
        for (int k = given->kind == PG_QUERY__GROUPING_SET_KIND__GROUPING_SET_ROLLUP ? end - 1 : 0; k < end;
             k++)
            add_set(b, &sets, united(b, sets.items[k], inner.items[0]));
    }
    /* Totals go after what they sum up. */
    for (int i = 0; !is_listed && i < sets.count / 2; i++) {
        const nk_sql_ids set = sets.items[i];
        sets.items[i] = sets.items[sets.count - 1 - i];
        sets.items[sets.count - 1 - i] = set;
    }
    return sets;
}

static bool has_set(nk_binder *b, nk_sql_sets sets, nk_sql_ids set)
{
    for (int i = 0; i < sets.count; i++) {
        if (sets.items[i].count == set.count && united(b, set, sets.items[i]).count == set.count)
            return true;
    }
    return false;
}

static nk_sql_sets bind_clause(grouping *g, const PgQuery__SelectStmt *select)
{
    nk_sql_sets sets = {0};
    add_set(g->b, &sets, (nk_sql_ids){0});
    for (size_t i = 0; i < select->n_group_clause; i++) {
        const nk_sql_sets more = bind_sets(g, select->group_clause[i]);
        nk_sql_sets product = {0};
        for (int k = 0; k < sets.count * more.count; k++) {
            const nk_sql_ids set = united(g->b, sets.items[k / more.count], more.items[k % more.count]);
            if (!select->group_distinct || !has_set(g->b, product, set))
                add_set(g->b, &product, set);
        }
        sets = product;
    }
    return sets;
}

static bool has_groups(nk_binder *b, const nk_sql_block *block)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    return block->keys.count || select->having_clause || nk_sql_has_grouping_sets(select) ||
           nk_sql_needs(b, nk_sql_block_exprs(b, block), NK_PENDING_OF_GROUPS);
}

bool nk_sql_bind_groups(nk_binder *b, nk_sql_block *block)
{
    grouping g = {b, block};
    block->sets = bind_clause(&g, b->scope->select);
    block->keys = g.keys;
    return has_groups(b, block);
}

static void check_grouped(const grouping *g, int id)
{
    nk_binder *b = g->b;
    const nk_sql_column_state *column = &b->columns.items[id];
    if (column->level == b->level && !column->pending && nk_sql_find_id(b, g->ids, id) < 0)
        nk_sql_fail(b, NK_INVALID, "the column \"%s\" must be in GROUP BY or inside an aggregate",
                    b->fields.items[id].name ? b->fields.items[id].name : "");
}

static nk_expr *regroup(nk_binder *b, nk_expr *part, void *state);
static nk_sql_exprs regroup_all(grouping *g, nk_sql_exprs exprs);

static nk_expr *regroup_pending(grouping *g, nk_expr *column, nk_sql_pending *pending)
{
    nk_binder *b = g->b;
    for (int i = 0; pending->rel && i < pending->rel->free.count; i++)
        check_grouped(g, pending->rel->free.items[i]);
    if (pending->kind & (NK_PENDING_OF_GROUPS | NK_PENDING_ROW))
        return column;
    if (!pending->regrouped) {
        nk_sql_pending model = *pending;
        model.value = model.value ? nk_sql_rewrite(b, model.value, regroup, g) : NULL;
        model.keys = regroup_all(g, model.keys);
        model.order.exprs = regroup_all(g, model.order.exprs);
        pending->regrouped = nk_sql_pend(b, model, column->type);
    }
    return pending->regrouped;
}

static nk_expr *regroup(nk_binder *b, nk_expr *part, void *state)
{
    grouping *g = state;
    const int key = part->kind == NK_EXPR_LITERAL ? -1 : nk_sql_find_expr(b, g->keys, part);
    if (key >= 0)
        return nk_sql_column(b, g->ids.items[key]);
    if (part->kind != NK_EXPR_COLUMN)
        return NULL;
    check_grouped(g, part->column);
    const nk_sql_column_state column = b->columns.items[part->column];
    return column.pending && column.level == b->level ? regroup_pending(g, part, column.pending) : part;
}

static nk_sql_exprs regroup_all(grouping *g, nk_sql_exprs exprs)
{
    nk_sql_exprs regrouped = {0};
    for (int i = 0; i < exprs.count; i++)
        NK_SQL_PUSH(g->b, regrouped, nk_sql_rewrite(g->b, exprs.items[i], regroup, g));
    return regrouped;
}

static nk_sql_exprs regroup_block(grouping *g, nk_sql_block *block)
{
    nk_binder *b = g->b;
    for (int i = 0; i < block->outputs.count; i++) {
        nk_expr **output = &block->outputs.items[i];
        const int key = *output == b->null ? -1 : nk_sql_find_expr(b, g->keys, *output);
        b->place = block->places.items[i];
        *output = key >= 0 ? nk_sql_column(b, g->ids.items[key]) : nk_sql_rewrite(b, *output, regroup, g);
    }
    const PgQuery__SelectStmt *select = b->scope->select;
    b->place = select->having_clause ? nk_syntax_place(select->having_clause) : b->place;
    block->having = regroup_all(g, block->having);
    b->place = select->n_sort_clause ? nk_syntax_place(select->sort_clause[0]->sort_by->node) : b->place;
    block->order.exprs = regroup_all(g, block->order.exprs);
    block->distinct_keys = regroup_all(g, block->distinct_keys);
    block->qualify = regroup_all(g, block->qualify);
    return nk_sql_block_exprs(b, block);
}

nk_sql_rel *nk_sql_settle_order(nk_binder *b, nk_sql_rel *groups, nk_sql_ids keys)
{
    nk_sql_sort_keys order = {0};
    for (int i = 0; groups->has_join && i < keys.count; i++)
        NK_SQL_PUSH(b, order, (nk_sort_key){keys.items[i]});
    return order.count ? nk_sql_node(b, (nk_sql_rel){NK_REL_SORT, .order = order}, groups, NULL) : groups;
}

/* A bit for each argument that the set leaves out, the first being the highest. */
static nk_expr *grouping_bits(const grouping *g, const nk_sql_pending *call, nk_sql_ids set)
{
    int64_t bits = 0;
    for (int i = 0; i < call->keys.count; i++) {
        const int key = nk_sql_find_expr(g->b, g->keys, call->keys.items[i]);
        g->b->place = call->place;
        if (key < 0)
            nk_sql_fail(g->b, NK_INVALID, "the arguments of GROUPING must be in GROUP BY");
        bits = 2 * bits + (nk_sql_find_id(g->b, set, key) < 0);
    }
    return nk_sql_int(g->b, bits);
}

/* It has all the keys, the aggregates and the calls of GROUPING, in that order. */
static nk_sql_rel *group_by_set(const grouping *g, nk_sql_rel *rel, nk_sql_ids set, nk_sql_ids aggregates,
                                nk_sql_ids calls)
{
    nk_binder *b = g->b;
    nk_sql_ids keys = {0}, others = {0}, all = g->ids;
    nk_sql_exprs constants = {0};
    for (int key = 0; key < g->keys.count; key++) {
        const bool is_in_set = nk_sql_find_id(b, set, key) >= 0;
        NK_SQL_PUSH(b, *(is_in_set ? &keys : &others), g->ids.items[key]);
        if (!is_in_set)
            NK_SQL_PUSH(b, constants, nk_sql_null(b, g->keys.items[key]->type));
        b->fields.items[g->ids.items[key]].nullable |= !is_in_set;
    }
    for (int i = 0; i < calls.count; i++)
        NK_SQL_PUSH(b, constants, grouping_bits(g, b->columns.items[calls.items[i]].pending, set));
    NK_SQL_EXTEND(b, others, calls);
    NK_SQL_EXTEND(b, all, aggregates);
    NK_SQL_EXTEND(b, all, calls);
    rel = nk_sql_settle_order(b, nk_sql_aggregate(b, rel, keys, aggregates), keys);
    return nk_sql_keep(b, nk_sql_extend(b, rel, others, constants), all);
}

nk_sql_rel *nk_sql_group(nk_binder *b, nk_sql_rel *rel, nk_sql_block *block)
{
    if (!has_groups(b, block))
        return rel;
    grouping g = {b, block, block->keys};
    const nk_sql_sets sets = block->sets;
    nk_sql_forbid(b, g.keys, NK_PENDING_OF_GROUPS | NK_PENDING_OF_WINDOWS, "GROUP BY");
    rel = nk_sql_provide(b, rel, g.keys);
    /* A subquery's column would be taken for pending again, so it too is grouped as a copy. */
    nk_sql_exprs stored = {0};
    for (int i = 0; i < g.keys.count; i++) {
        nk_expr *key = g.keys.items[i];
        NK_SQL_PUSH(b, stored,
                    key->kind == NK_EXPR_COLUMN && b->columns.items[key->column].pending
                        ? CALL_TO(b, key->type, "cast", key)
                        : key);
    }
    g.ids = nk_sql_store(b, &rel, stored);

    const nk_sql_ids needed = nk_sql_pending_in(b, regroup_block(&g, block));
    nk_sql_ids aggregates = {0}, calls = {0};
    for (int i = 0; i < needed.count; i++) {
        const nk_sql_pending *pending = b->columns.items[needed.items[i]].pending;
        if (pending->kind == NK_PENDING_AGGREGATE)
            rel = nk_sql_provide(b, rel, nk_sql_columns(b, pending->reads));
        if (pending->kind & NK_PENDING_OF_GROUPS)
            NK_SQL_PUSH(b, *(pending->kind == NK_PENDING_AGGREGATE ? &aggregates : &calls), needed.items[i]);
    }
    nk_sql_rels parts = {0};
    for (int i = 0; i < sets.count; i++)
        NK_SQL_PUSH(b, parts, group_by_set(&g, rel, sets.items[i], aggregates, calls));
    assert(parts.count > 0);
    return parts.count == 1 ? parts.items[0] : nk_sql_concat(b, parts, parts.items[0]->columns);
}
