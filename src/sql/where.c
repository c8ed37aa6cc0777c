/* WHERE, and the joins that it implies.
 *
 * The optimiser moves no condition that can fail, and in SQL most arithmetic can overflow. But SQL promises
 * no order among conditions, so here they go down to the tables and joins that they concern. */
#include "sql/guards.h"
#include "sql/select.h"

static nk_sql_rel *push_down(nk_binder *b, nk_sql_rel *rel, nk_sql_exprs conjuncts)
{
    if (!conjuncts.count || rel->kind != NK_REL_JOIN || rel->join == NK_JOIN_FULL)
        return nk_sql_filter(b, rel, conjuncts);
    nk_sql_exprs left = {0}, right = {0}, staying = {0};
    nk_sql_rel model = *rel;
    nk_sql_mark_sides(b, rel->inputs.items[0]->columns, rel->inputs.items[1]->columns);
    for (int i = 0; i < conjuncts.count; i++) {
        nk_expr *conjunct = conjuncts.items[i];
        const int sides = nk_sql_sides(b, conjunct);
        if (sides == NK_READS_LEFT)
            NK_SQL_PUSH(b, left, conjunct);
        else if (rel->join != NK_JOIN_INNER || !sides || sides & NK_READS_OTHER)
            NK_SQL_PUSH(b, staying, conjunct);
        else if (sides == NK_READS_RIGHT)
            NK_SQL_PUSH(b, right, conjunct);
        else
            NK_SQL_PUSH(b, model.exprs, conjunct);
    }
    return nk_sql_filter(b,
                         nk_sql_node(b, model, push_down(b, rel->inputs.items[0], left),
                                     push_down(b, rel->inputs.items[1], right)),
                         staying);
}

static bool is_equality_of_columns(nk_binder *b, nk_expr *conjunct)
{
    return nk_expr_is_call(conjunct, "equal") && nk_sql_reads(b, EXPRS(b, conjunct->arguments[0])).count &&
           nk_sql_reads(b, EXPRS(b, conjunct->arguments[1])).count;
}

/* What is hazardous waits for all that is not, which may be there to guard it. A join's key cannot wait. */
static nk_sql_rel *meet(nk_binder *b, nk_sql_rel *rel, nk_sql_exprs conjuncts)
{
    nk_sql_exprs plain = {0}, keys = {0}, with_subqueries = {0}, hazardous = {0};
    for (int i = 0; i < conjuncts.count; i++) {
        nk_expr *conjunct = conjuncts.items[i];
        if (nk_sql_pending_in(b, EXPRS(b, conjunct)).count)
            NK_SQL_PUSH(b, with_subqueries, conjunct);
        else if (!nk_sql_is_hazardous(conjunct))
            NK_SQL_PUSH(b, plain, conjunct);
        else if (is_equality_of_columns(b, conjunct))
            NK_SQL_PUSH(b, keys, conjunct);
        else
            NK_SQL_PUSH(b, hazardous, conjunct);
    }
    NK_SQL_EXTEND(b, plain, keys);
    rel = push_down(b, rel, plain);
    for (int i = 0; i < with_subqueries.count; i++) {
        const nk_sql_exprs one = EXPRS(b, with_subqueries.items[i]);
        rel = nk_sql_filter(b, nk_sql_provide(b, rel, one), one);
    }
    return nk_sql_filter(b, rel, hazardous);
}

nk_sql_rel *nk_sql_restrict(nk_binder *b, nk_sql_rel *rel, nk_expr *predicate)
{
    return meet(b, rel, nk_sql_conjuncts(b, EXPRS(b, predicate)));
}

/* The pairs of items, one after another, that some conjunct reads. */
static nk_sql_ids links_among(nk_binder *b, nk_sql_rels items, nk_sql_exprs conjuncts)
{
    nk_sql_ids links = {0};
    nk_sql_clear_marks(b);
    for (int i = 0; i < items.count; i++)
        nk_sql_mark(b, items.items[i]->columns, i + 1);
    for (int i = 0; i < conjuncts.count; i++) {
        const nk_sql_ids reads = nk_sql_reads(
            b, (nk_sql_exprs){&conjuncts.items[i], nk_expr_is_call(conjuncts.items[i], "equal")});
        for (int k = 1; k < reads.count; k++) {
            NK_SQL_PUSH(b, links, nk_sql_tag(b, reads.items[0]) - 1);
            NK_SQL_PUSH(b, links, nk_sql_tag(b, reads.items[k]) - 1);
        }
    }
    return links;
}

/* The first item that has a key to those joined so far, or else the first that is left. */
static int next_item(nk_binder *b, const bool *is_joined, int count, nk_sql_ids links)
{
    int next = count;
    nk_sql_spend(b, links.count);
    for (int i = 0; i < links.count; i++) {
        const int item = links.items[i], other = links.items[i ^ 1];
        if (item >= 0 && other >= 0 && !is_joined[item] && is_joined[other])
            next = NK_MIN(next, item);
    }
    for (int item = 0; next == count && item < count; item++)
        next = is_joined[item] ? count : item;
    return next;
}

nk_sql_rel *nk_sql_where(nk_binder *b, nk_sql_rels items, nk_expr *predicate)
{
    const nk_sql_exprs conjuncts = predicate ? nk_sql_conjuncts(b, EXPRS(b, predicate)) : (nk_sql_exprs){0};
    nk_sql_ids links = links_among(b, items, conjuncts);
    /* A lateral item must follow those that it reads. */
    for (int i = 0; i < items.count; i++)
        links.count = items.items[i]->free.count ? 0 : links.count;
    bool *is_joined = NK_SQL_NEW(b, bool, items.count);
    nk_sql_rel *rel = items.items[0];
    is_joined[0] = true;
    for (int i = 1; i < items.count; i++) {
        const int next = next_item(b, is_joined, items.count, links);
        is_joined[next] = true;
        rel = nk_sql_apply(b, NK_JOIN_INNER, rel, items.items[next], (nk_sql_exprs){0}, -1);
    }
    return meet(b, rel, conjuncts);
}
