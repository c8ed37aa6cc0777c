/* See pending.h. */
#include "sql/pending.h"

#include "sql/scope.h"

enum {
    MAX_DEPTH = 1000 /* of an expression, with those of the pending columns that it reads */
};

static const nk_sql_pending *pending_of(const nk_binder *b, int id)
{
    return b->columns.items[id].pending;
}

static bool same_exprs(nk_sql_exprs a, nk_sql_exprs b)
{
    bool is_same = a.count == b.count;
    for (int i = 0; is_same && i < a.count; i++)
        is_same = nk_expr_equal(a.items[i], b.items[i]);
    return is_same;
}

bool nk_sql_same_order(const nk_sql_order *a, const nk_sql_order *b)
{
    bool is_same = same_exprs(a->exprs, b->exprs);
    for (int i = 0; is_same && i < a->ways.count; i++)
        is_same = a->ways.items[i].descending == b->ways.items[i].descending &&
                  a->ways.items[i].nulls_first == b->ways.items[i].nulls_first;
    return is_same;
}

static bool same_rows(const nk_sql_pending *a, const nk_sql_pending *b)
{
    return a->kind == b->kind && same_exprs(a->keys, b->keys) && nk_sql_same_order(&a->order, &b->order);
}

static bool is_repeat(const nk_sql_pending *a, const nk_sql_pending *b)
{
    return a->aggregation.function == b->aggregation.function &&
           a->aggregation.option == b->aggregation.option && a->is_distinct == b->is_distinct &&
           a->rel == b->rel &&
           (a->value && b->value ? nk_expr_equal(a->value, b->value) : a->value == b->value) &&
           same_rows(a, b);
}

static nk_sql_pending *describe(nk_binder *b, nk_sql_pending model)
{
    nk_sql_exprs exprs = model.keys;
    NK_SQL_EXTEND(b, exprs, model.order.exprs);
    if (model.value)
        NK_SQL_PUSH(b, exprs, model.value);
    model.reads = nk_sql_reads(b, exprs);
    if (model.rel)
        NK_SQL_EXTEND(b, model.reads, model.rel->free);
    int own = 1, below = 0;
    for (int i = 0; i < exprs.count; i++)
        own = NK_MAX(own, exprs.items[i]->depth);
    for (int i = 0; i < model.reads.count; i++) {
        const nk_sql_pending *read = pending_of(b, model.reads.items[i]);
        below = read ? NK_MAX(below, read->depth) : below;
    }
    model.depth = own + below;
    if (model.depth > MAX_DEPTH)
        nk_sql_fail(b, NK_UNSUPPORTED, "an expression is nested more than %d deep", MAX_DEPTH);
    model.place = b->place;
    model.regrouped = NULL;
    nk_sql_pending *pending = NK_SQL_NEW(b, nk_sql_pending, 1);
    *pending = model;
    return pending;
}

/* An aggregate belongs to the innermost query whose columns it reads. */
static int level_of(const nk_binder *b, const nk_sql_pending *pending)
{
    int level = pending->kind & NK_PENDING_OF_GROUPS && pending->reads.count ? 0 : b->level;
    for (int i = 0; i < pending->reads.count; i++)
        level = NK_MAX(level, b->columns.items[pending->reads.items[i]].level);
    return NK_MIN(level, b->level);
}

nk_expr *nk_sql_pend(nk_binder *b, nk_sql_pending model, nk_type type)
{
    nk_sql_ids *known = &b->scope->pending;
    nk_sql_spend(b, 4 * (int64_t)known->count);
    for (int i = 0; i < known->count; i++) {
        if (is_repeat(pending_of(b, known->items[i]), &model))
            return nk_sql_column(b, known->items[i]);
    }
    nk_sql_pending *pending = describe(b, model);
    const int id = nk_sql_new_column(b, NULL, type, model.kind != NK_PENDING_EXISTS);
    b->columns.items[id].pending = pending;
    b->columns.items[id].level = level_of(b, pending);
    NK_SQL_PUSH(b, *known, id);
    return nk_sql_column(b, id);
}

void nk_sql_pend_row(nk_binder *b, nk_sql_rel *rel)
{
    nk_sql_pending *pending = describe(b, (nk_sql_pending){NK_PENDING_ROW, .rel = rel});
    for (int i = 0; i < rel->columns.count; i++) {
        b->columns.items[rel->columns.items[i]].pending = pending;
        b->columns.items[rel->columns.items[i]].level = b->level;
    }
}

/* Marked columns are passed over, with all that they need. */
static void add_pending(nk_binder *b, nk_sql_ids ids, nk_sql_ids *found)
{
    for (int i = 0; i < ids.count; i++) {
        const int id = ids.items[i];
        const nk_sql_pending *pending = pending_of(b, id);
        if (!pending || b->columns.items[id].level != b->level || nk_sql_tag(b, id))
            continue;
        nk_sql_mark(b, (nk_sql_ids){&ids.items[i], 1}, 1);
        add_pending(b, pending->reads, found);
        NK_SQL_PUSH(b, *found, id);
    }
}

static nk_sql_ids pending_besides(nk_binder *b, nk_sql_exprs exprs, nk_sql_ids present)
{
    nk_sql_ids found = {0};
    nk_sql_clear_marks(b);
    nk_sql_mark(b, present, 1);
    add_pending(b, nk_sql_reads(b, exprs), &found);
    return found;
}

nk_sql_ids nk_sql_pending_in(nk_binder *b, nk_sql_exprs exprs)
{
    return pending_besides(b, exprs, (nk_sql_ids){0});
}

const nk_sql_pending *nk_sql_needs(nk_binder *b, nk_sql_exprs exprs, int kinds)
{
    const nk_sql_ids ids = nk_sql_pending_in(b, exprs);
    for (int i = ids.count - 1; i >= 0; i--) {
        if (pending_of(b, ids.items[i])->kind & kinds)
            return pending_of(b, ids.items[i]);
    }
    return NULL;
}

void nk_sql_forbid(nk_binder *b, nk_sql_exprs exprs, int kinds, const char *where)
{
    const nk_sql_pending *pending = nk_sql_needs(b, exprs, kinds);
    if (!pending)
        return;
    b->place = pending->place;
    nk_sql_fail(b, NK_INVALID, "%s is not allowed in %s",
                pending->kind & NK_PENDING_OF_GROUPS ? "an aggregate" : "a window function", where);
}

nk_sql_sort_keys nk_sql_store_order(nk_binder *b, nk_sql_rel **rel, nk_sql_order order)
{
    const nk_sql_ids ids = nk_sql_store(b, rel, order.exprs);
    nk_sql_sort_keys keys = {0};
    for (int i = 0; i < ids.count; i++)
        NK_SQL_PUSH(
            b, keys,
            (nk_sort_key){ids.items[i], order.ways.items[i].descending, order.ways.items[i].nulls_first});
    return keys;
}

static nk_sql_rel *add_windows(nk_binder *b, nk_sql_rel *rel, nk_sql_ids ids)
{
    const nk_sql_pending *first = pending_of(b, ids.items[0]);
    nk_sql_exprs operands = {0};
    for (int i = 0; i < ids.count; i++) {
        const nk_expr *call = pending_of(b, ids.items[i])->value;
        for (int k = 0; k < call->function->operands; k++)
            NK_SQL_PUSH(b, operands, call->arguments[k]);
    }
    operands = nk_sql_columns(b, nk_sql_store(b, &rel, operands));
    nk_sql_rel window = {NK_REL_WINDOW, .defines = ids};
    window.keys = nk_sql_store(b, &rel, first->keys);
    window.order = nk_sql_store_order(b, &rel, first->order);
    for (int i = 0, used = 0; i < ids.count; i++) {
        nk_expr *call = pending_of(b, ids.items[i])->value;
        NK_SQL_PUSH(b, window.exprs,
                    call->function->operands ? nk_sql_with_operands(b, call, operands.items + used) : call);
        used += call->function->operands;
    }
    return nk_sql_node(b, window, rel, NULL);
}

/* Hashing twice is cheaper than sorting, and serves every aggregate. */
static nk_sql_rel *add_totals(nk_binder *b, nk_sql_rel *rel, nk_sql_ids ids)
{
    const nk_sql_ids stored = nk_sql_store(b, &rel, pending_of(b, ids.items[0])->keys);
    const nk_sql_ids keys = nk_sql_reads(b, nk_sql_columns(b, stored));
    nk_sql_rel *totals = nk_sql_aggregate(b, rel, keys, ids);
    const nk_sql_ids twins = nk_sql_twins(b, keys);
    nk_sql_ids renamed = twins;
    NK_SQL_EXTEND(b, renamed, ids);
    totals = nk_sql_project(b, totals, renamed, nk_sql_columns(b, totals->columns));
    return nk_sql_join(b, NK_JOIN_INNER, rel, totals, nk_sql_all_same(b, keys, twins), -1);
}

/* Those of `ids` that can be computed in one step with the first. */
static nk_sql_ids ready_alike(nk_binder *b, const nk_sql_rel *rel, nk_sql_ids ids)
{
    nk_sql_ids alike = {0};
    nk_sql_clear_marks(b);
    nk_sql_mark(b, ids, 1);
    nk_sql_mark(b, rel->columns, 2);
    for (int i = 0; i < ids.count; i++) {
        const nk_sql_pending *pending = pending_of(b, ids.items[i]);
        bool is_ready = nk_sql_tag(b, ids.items[i]) == 1 && same_rows(pending, pending_of(b, ids.items[0]));
        for (int k = 0; is_ready && k < pending->reads.count; k++)
            is_ready = nk_sql_tag(b, pending->reads.items[k]) != 1;
        if (is_ready || !i)
            NK_SQL_PUSH(b, alike, ids.items[i]);
    }
    return alike;
}

nk_sql_rel *nk_sql_provide(nk_binder *b, nk_sql_rel *rel, nk_sql_exprs exprs)
{
    const nk_sql_ids ids = pending_besides(b, exprs, rel->columns);
    const int place = b->place;
    for (int i = 0; i < ids.count; i++) {
        const nk_sql_pending *pending = pending_of(b, ids.items[i]);
        const nk_sql_ids rest = {ids.items + i, ids.count - i};
        if (nk_sql_find_id(b, rel->columns, ids.items[i]) >= 0)
            continue;
        b->place = pending->place;
        if (pending->kind == NK_PENDING_WINDOW)
            rel = add_windows(b, rel, ready_alike(b, rel, rest));
        else if (pending->kind == NK_PENDING_TOTAL)
            rel = add_totals(b, rel, ready_alike(b, rel, rest));
        else if (pending->kind == NK_PENDING_EXISTS)
            rel = nk_sql_apply(b, NK_JOIN_MARK, rel, pending->rel,
                               nk_sql_conjuncts(b, EXPRS(b, pending->value)), ids.items[i]);
        else if (pending->kind == NK_PENDING_ROW)
            rel = nk_sql_apply(b, NK_JOIN_INNER, rel, pending->rel, (nk_sql_exprs){0}, -1);
        else
            nk_sql_fail(b, NK_INVALID, "an aggregate is not allowed here");
    }
    b->place = place;
    return rel;
}
