/* Group-bys and distincts. Rows are folded where they are, if that makes them fewer, and then equal keys
 * meet. */
#include "distribute/steps.h"
#include "expr/accumulator.h"
#include "plan/ranks.h"
#include "plan/saved_layout.h"

static bool halves_its_rows(const nk_plan *node)
{
    return node->estimated_rows < 0 || 2 * node->estimated_rows <= node->inputs[0]->estimated_rows;
}

static bool needs_order(const nk_plan *node)
{
    bool needs = node->aggregate.key_count && !node->any_order;
    for (int i = 0; i < node->aggregate.aggregation_count; i++)
        needs |= nk_aggregate_needs_order(node->aggregate.aggregations[i].function);
    return needs;
}

/* Whether a partial group would hold every value anyway. */
static bool lists_values(const nk_plan *node)
{
    for (int i = 0; i < node->aggregate.aggregation_count; i++) {
        const nk_aggregation *own = &node->aggregate.aggregations[i];
        nk_aggregate_method method;
        if (own->column >= 0 && !own->function->lists_summaries &&
            nk_aggregate_bind(own->function, node->inputs[0]->fields[own->column].type, &method) &&
            method.accumulator && method.accumulator->form == NK_STATE_LIST)
            return true;
    }
    return false;
}

static nk_status key_sources(nk_placer *p, const nk_plan *node, int **out)
{
    NK_PLACER_NEW(p, *out, node->column_count);
    for (int c = 0; c < node->column_count; c++)
        (*out)[c] = c < node->aggregate.key_count ? node->aggregate.keys[c] : -1;
    return NK_OK;
}

/* A group takes the ordinals of its first row. */
static nk_status aggregate_in_place(nk_placer *p, const nk_plan *node, const int *sources, nk_placed *rows)
{
    const int own = node->aggregate.aggregation_count;
    nk_aggregation *aggregations;
    rows->ordinals = node->any_order ? 0 : rows->ordinals;
    NK_PLACER_NEW(p, aggregations, own + rows->ordinals);
    for (int i = 0; i < own + rows->ordinals; i++)
        aggregations[i] = i < own ? node->aggregate.aggregations[i]
                                  : (nk_aggregation){nk_aggregate_find("first"), rows->width + i - own};
    NK_MAKE(p, node, &rows->plan,
            nk_plan_aggregate(p->ctx, rows->plan, node->aggregate.key_count, node->aggregate.keys,
                              own + rows->ordinals, aggregations, &rows->plan));
    rows->width = node->column_count;
    rows->has_home = false;
    return nk_keying_through(p, rows->keying, rows->width, sources, &rows->keying);
}

static nk_status merge(nk_placer *p, const nk_plan *node, nk_plan *exchange, nk_placed *rows)
{
    NK_MAKE(p, node, &rows->plan, nk_plan_merge_groups(p->ctx, exchange, &rows->plan));
    rows->width = node->column_count;
    rows->ordinals = rows->plan->column_count - rows->width;
    rows->has_ties = false;
    return rows->ordinals ? nk_sort_by_ordinals(p, rows) : NK_OK;
}

static nk_status aggregate_in_halves(nk_placer *p, const nk_plan *node, nk_exchange how, nk_placed *rows)
{
    int *keys;
    NK_PLACER_NEW(p, keys, how.key_count);
    nk_places_of_chosen(&how, node->aggregate.keys, keys);
    how.keys = keys;
    NK_MAKE(p, node, &rows->plan, nk_plan_save_groups(p->ctx, rows->plan, node, &rows->plan));
    *rows = (nk_placed){rows->plan, rows->plan->column_count};
    NK_TRY(nk_move_by_keys(p, rows, how, NK_NO_ORDER));
    int *sources;
    NK_TRY(nk_kept_sources(p, node->aggregate.key_count, node->column_count, &sources));
    NK_TRY(nk_keying_through(p, rows->keying, node->column_count, sources, &rows->keying));
    return merge(p, node, rows->plan, rows);
}

/* An allreduce: every rank merges all the partial results, in the same order. The rows for a registered
 * function that takes them all at once go to one only. */
static nk_status reduce(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    if (needs_order(node))
        NK_TRY(nk_move_into_order(p, rows));
    const nk_exchange how = {lists_values(node) ? NK_ROUTE_KEYS : NK_ROUTE_EVERYWHERE, true};
    nk_plan *plan;
    NK_MAKE(p, node, &plan, nk_plan_save_groups(p->ctx, rows->plan, node, &plan));
    NK_TRY(nk_make_exchange(p, plan, &how, &plan));
    rows->keying = (nk_keying){0};
    return merge(p, node, plan, rows);
}

/* Each rank joins its own strings, and all then join those. */
static nk_status concatenate(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    const nk_aggregation *own = node->aggregate.aggregations;
    nk_plan *plan;
    NK_TRY(nk_move_into_order(p, rows));
    NK_TRY(nk_make_totals(p, rows->plan, 1, own, &plan));
    NK_TRY(nk_make_exchange(p, plan, &(nk_exchange){NK_ROUTE_EVERYWHERE, true}, &plan));
    plan->any_order = false;
    NK_TRY(nk_make_totals(p, plan, 1, &(nk_aggregation){own->function, 0}, &plan));
    *rows = (nk_placed){plan, 1};
    return NK_OK;
}

nk_status nk_place_aggregate(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const int key_count = node->aggregate.key_count;
    const int *keys = node->aggregate.keys;
    int *sources;
    NK_TRY(key_sources(p, node, &sources));
    NK_TRY(nk_wish_through(p, wish, sources, &wish));
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){false, key_count, keys}, out));
    if (!out->plan->is_split || nk_keying_suffices(&out->keying, key_count, keys, NULL))
        return aggregate_in_place(p, node, sources, out);
    if (key_count == 0 && !p->only_shuffles && node->aggregate.aggregation_count == 1 &&
        node->aggregate.aggregations[0].function == nk_aggregate_find("concatenate"))
        return concatenate(p, node, out);
    if (key_count == 0) {
        nk_plan *rewritten = NULL;
        NK_TRY(nk_rewrite_aggregate(p, node, &rewritten));
        return rewritten ? nk_place(p, rewritten, (nk_wish){0}, out) : reduce(p, node, out);
    }
    nk_exchange how;
    const nk_order_kept order = needs_order(node) ? nk_order_for(node, node->inputs[0]) : NK_NO_ORDER;
    NK_TRY(nk_choose_exchange(p, out, key_count, keys, wish, &how));
    const bool rows_stay = how.borders && order == NK_NO_ORDER;
    if (!rows_stay && !lists_values(node) && (order == NK_NO_ORDER || !out->ordinals))
        return aggregate_in_halves(p, node, how, out);
    NK_TRY(nk_move_by_keys(p, out, how, order));
    return aggregate_in_place(p, node, sources, out);
}

static nk_status distinct_in_place(nk_placer *p, const nk_plan *node, nk_placed *rows)
{
    NK_MAKE(p, node, &rows->plan,
            nk_plan_distinct(p->ctx, rows->plan, node->distinct.key_count, node->distinct.keys,
                             node->distinct.keep, &rows->plan));
    rows->has_home = false;
    return NK_OK;
}

nk_status nk_place_distinct(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const int key_count = node->distinct.key_count;
    const int *keys = node->distinct.keys;
    NK_TRY(nk_place(p, node->inputs[0], (nk_wish){false, key_count, keys}, out));
    if (out->plan->is_split && !nk_keying_suffices(&out->keying, key_count, keys, NULL)) {
        nk_exchange how;
        NK_TRY(nk_choose_exchange(p, out, key_count, keys, wish, &how));
        if (node->distinct.keep != NK_KEEP_UNIQUE && !how.borders && halves_its_rows(node)) {
            NK_TRY(distinct_in_place(p, node, out));
            out->plan->any_order = node->inputs[0]->any_order;
        }
        NK_TRY(nk_move_by_keys(p, out, how, nk_order_for(node, node->inputs[0])));
    }
    return distinct_in_place(p, node, out);
}
