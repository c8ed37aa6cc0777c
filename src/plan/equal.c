/* The structure of plans: its hash, and whether two plans share it. */
#include <string.h>

#include "plan/node.h"

static uint64_t hash_columns(uint64_t hash, int count, const int *columns)
{
    for (int i = 0; i < count; i++)
        hash = nk_hash_combine(hash, (uint64_t)columns[i]);
    return nk_hash_combine(hash, (uint64_t)count);
}

static uint64_t hash_sort_keys(uint64_t hash, int count, const nk_sort_key *keys)
{
    for (int k = 0; k < count; k++)
        hash = nk_hash_combine(hash, 2 * (uint64_t)keys[k].column + keys[k].descending);
    return hash;
}

static uint64_t hash_exprs(uint64_t hash, int count, nk_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        hash = nk_hash_combine(hash, exprs[i]->hash);
    return hash;
}

static uint64_t hash_exchange(uint64_t hash, const nk_exchange *exchange)
{
    hash = nk_hash_combine(hash, 2 * (uint64_t)exchange->route + exchange->is_stable);
    for (int i = 0; i < exchange->border_count; i++)
        hash = nk_hash_combine(hash, (uint64_t)exchange->borders[i]);
    for (int i = 0; i < exchange->staying.count; i++)
        hash = nk_hash_combine(hash, exchange->staying.items[i]);
    hash = hash_sort_keys(hash, exchange->order_count, exchange->order);
    return hash_columns(hash, exchange->key_count, exchange->keys);
}

static uint64_t hash_aggregation(uint64_t hash, const nk_aggregation *aggregation)
{
    const char *name = nk_aggregate_name(aggregation->function);
    hash = nk_hash_combine(hash, nk_hash_bytes(name, (int64_t)strlen(name)));
    return nk_hash_combine(hash, (uint64_t)aggregation->column);
}

uint64_t nk_node_step_hash(const nk_plan *node)
{
    uint64_t hash = nk_hash_combine(node->kind, (uint64_t)node->column_count);
    switch (node->kind) {
    case NK_PLAN_SCAN:
        hash = nk_hash_combine(hash, node->scan.predicate ? node->scan.predicate->hash : 0);
        return hash_columns(hash, node->scan.column_count, node->scan.columns);
    case NK_PLAN_FILTER:
        return nk_hash_combine(hash, node->filter.predicate->hash);
    case NK_PLAN_PROJECT:
        return hash_exprs(hash, node->column_count, node->project.exprs);
    case NK_PLAN_JOIN:
        hash =
            hash_columns(nk_hash_combine(hash, node->join.kind), node->join.key_count, node->join.left_keys);
        hash = hash_columns(hash, node->join.key_count, node->join.right_keys);
        return hash_columns(hash, node->join.output_count, node->join.outputs);
    case NK_PLAN_AGGREGATE:
    case NK_PLAN_SAVE_GROUPS:
        for (int a = 0; a < node->aggregate.aggregation_count; a++)
            hash = hash_aggregation(hash, &node->aggregate.aggregations[a]);
        return hash_columns(hash, node->aggregate.key_count, node->aggregate.keys);
    case NK_PLAN_DISTINCT:
        return hash_columns(nk_hash_combine(hash, node->distinct.keep), node->distinct.key_count,
                            node->distinct.keys);
    case NK_PLAN_SORT:
        hash = hash_sort_keys(hash, node->sort.key_count, node->sort.keys);
        return nk_hash_combine(hash, (uint64_t)node->sort.limit);
    case NK_PLAN_LIMIT:
        return nk_hash_combine(nk_hash_combine(hash, (uint64_t)node->limit.offset),
                               (uint64_t)node->limit.count);
    case NK_PLAN_EXPLODE:
        return hash_exprs(hash, node->explode.list_count, node->explode.lists);
    case NK_PLAN_WINDOW:
        hash = hash_sort_keys(hash, node->window.order_count, node->window.order);
        hash = hash_exprs(hash, node->window.call_count, node->window.calls);
        return hash_columns(hash, node->window.key_count, node->window.keys);
    case NK_PLAN_EXCHANGE:
        return hash_exchange(hash, &node->exchange);
    default:
        return hash;
    }
}

uint64_t nk_node_hash(const nk_plan *node)
{
    uint64_t hash = nk_node_step_hash(node);
    if (node->kind == NK_PLAN_SCAN)
        hash = nk_hash_combine(hash, (uintptr_t)node->scan.dataset);
    for (int i = 0; i < node->input_count; i++)
        hash = nk_hash_combine(hash, node->inputs[i]->hash);
    return hash;
}

static bool same_columns(int count, const int *a, const int *b)
{
    return count == 0 || memcmp(a, b, count * sizeof *a) == 0;
}

static bool same_scan(const nk_scan *a, const nk_scan *b)
{
    return a->dataset == b->dataset && a->column_count == b->column_count &&
           same_columns(a->column_count, a->columns, b->columns) &&
           (a->predicate && b->predicate ? nk_expr_equal(a->predicate, b->predicate)
                                         : a->predicate == b->predicate);
}

static bool same_exprs(int count, nk_expr *const *a, nk_expr *const *b)
{
    for (int c = 0; c < count; c++)
        if (!nk_expr_equal(a[c], b[c]))
            return false;
    return true;
}

static bool same_join(const nk_join *a, const nk_join *b)
{
    return a->kind == b->kind && a->key_count == b->key_count && a->nulls_equal == b->nulls_equal &&
           a->build_left == b->build_left && a->output_count == b->output_count &&
           same_columns(a->key_count, a->left_keys, b->left_keys) &&
           same_columns(a->key_count, a->right_keys, b->right_keys) &&
           same_columns(a->output_count, a->outputs, b->outputs);
}

static bool same_aggregate(const nk_plan *a, const nk_plan *b)
{
    if (a->aggregate.key_count != b->aggregate.key_count)
        return false;
    for (int i = 0; i < a->aggregate.aggregation_count; i++)
        if (a->aggregate.aggregations[i].function != b->aggregate.aggregations[i].function ||
            a->aggregate.aggregations[i].option != b->aggregate.aggregations[i].option ||
            a->aggregate.aggregations[i].column != b->aggregate.aggregations[i].column)
            return false;
    return same_columns(a->aggregate.key_count, a->aggregate.keys, b->aggregate.keys);
}

static bool same_sort_keys(int count, const nk_sort_key *a, const nk_sort_key *b)
{
    for (int k = 0; k < count; k++)
        if (a[k].column != b[k].column || a[k].descending != b[k].descending ||
            a[k].nulls_first != b[k].nulls_first)
            return false;
    return true;
}

static bool same_window(const nk_window *a, const nk_window *b)
{
    return a->key_count == b->key_count && a->order_count == b->order_count &&
           a->call_count == b->call_count && same_columns(a->key_count, a->keys, b->keys) &&
           same_sort_keys(a->order_count, a->order, b->order) &&
           same_exprs(a->call_count, a->calls, b->calls);
}

bool nk_plan_same_step(const nk_plan *a, const nk_plan *b)
{
    if (a->kind != b->kind || a->input_count != b->input_count || a->column_count != b->column_count)
        return false;
    switch (a->kind) {
    case NK_PLAN_SCAN:
        return same_scan(&a->scan, &b->scan);
    case NK_PLAN_FILTER:
        return nk_expr_equal(a->filter.predicate, b->filter.predicate);
    case NK_PLAN_PROJECT:
        return same_exprs(a->column_count, a->project.exprs, b->project.exprs);
    case NK_PLAN_JOIN:
        return same_join(&a->join, &b->join);
    case NK_PLAN_AGGREGATE:
        return same_aggregate(a, b);
    case NK_PLAN_DISTINCT:
        return a->distinct.keep == b->distinct.keep && a->distinct.key_count == b->distinct.key_count &&
               same_columns(a->distinct.key_count, a->distinct.keys, b->distinct.keys);
    case NK_PLAN_SORT:
        return a->sort.key_count == b->sort.key_count && a->sort.limit == b->sort.limit &&
               same_sort_keys(a->sort.key_count, a->sort.keys, b->sort.keys);
    case NK_PLAN_LIMIT:
        return a->limit.offset == b->limit.offset && a->limit.count == b->limit.count;
    case NK_PLAN_ROW_NUMBER:
        return a->row_number.dense == b->row_number.dense;
    case NK_PLAN_EXPLODE:
        return a->explode.list_count == b->explode.list_count &&
               same_exprs(a->explode.list_count, a->explode.lists, b->explode.lists);
    case NK_PLAN_WINDOW:
        return same_window(&a->window, &b->window);
    case NK_PLAN_EXCHANGE:
    case NK_PLAN_SAVE_GROUPS:
    case NK_PLAN_MERGE_GROUPS:
        return a == b;
    default:
        return true;
    }
}

enum {
    PROVEN_SLOTS = 1024
};

/* Pairs already found equal, without which shared nodes would be compared once for each path to them. */
typedef struct {
    const nk_plan *a;
    const nk_plan *b;
} proven_pair;

static bool equal(const nk_plan *a, const nk_plan *b, proven_pair *proven)
{
    proven_pair *slot = &proven[a->hash % PROVEN_SLOTS];
    if (a == b || (slot->a == a && slot->b == b))
        return true;
    if (a->hash != b->hash || a->any_order != b->any_order || !nk_plan_same_step(a, b))
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (!equal(a->inputs[i], b->inputs[i], proven))
            return false;
    *slot = (proven_pair){a, b};
    return true;
}

bool nk_plan_equal(const nk_plan *a, const nk_plan *b)
{
    if (a == b || a->hash != b->hash)
        return a == b;
    proven_pair proven[PROVEN_SLOTS] = {0};
    return equal(a, b, proven);
}
