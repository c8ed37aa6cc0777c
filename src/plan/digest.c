/* A kind of node that is not described here puts the digest in doubt. */
#include "plan/digest.h"

#include "expr/digest.h"
#include "plan/node_map.h"
#include "scan/digest.h"

typedef struct seen_dataset seen_dataset;
struct seen_dataset {
    seen_dataset *next;
    const nk_dataset *dataset;
    nk_digest digest;
};

typedef struct {
    nk_arena arena;
    nk_node_map nodes; /* to their digests */
    seen_dataset *datasets;
} walk;

static void walk_destroy(walk *self)
{
    nk_arena_destroy(&self->arena);
}

static void digest_columns(nk_digest *digest, int count, const int *columns)
{
    nk_digest_bytes(digest, columns, columns ? count * (int64_t)sizeof *columns : 0);
}

static void digest_exprs(nk_digest *digest, int count, nk_expr *const *exprs)
{
    NK_DIGEST_NUMBERS(digest, count);
    for (int i = 0; i < count; i++)
        nk_digest_expr(digest, exprs[i]);
}

static void digest_order(nk_digest *digest, int count, const nk_sort_key *keys)
{
    NK_DIGEST_NUMBERS(digest, count);
    for (int i = 0; i < count; i++)
        NK_DIGEST_NUMBERS(digest, keys[i].column, keys[i].descending, keys[i].nulls_first);
}

static void digest_aggregation(nk_digest *digest, const nk_aggregation *aggregation)
{
    const char *name = nk_aggregate_name(aggregation->function);
    digest->is_in_doubt |= nk_aggregate_find(name) != aggregation->function;
    nk_digest_text(digest, name);
    NK_DIGEST_NUMBERS(digest, aggregation->column);
    nk_digest_bytes(digest, &aggregation->option, sizeof aggregation->option);
}

static nk_status digest_scan(nk_ctx *ctx, walk *self, nk_digest *digest, const nk_scan *scan)
{
    seen_dataset *seen = self->datasets;
    while (seen && seen->dataset != scan->dataset)
        seen = seen->next;
    if (!seen) {
        NK_ARENA_NEW(ctx, &self->arena, seen, 1);
        *seen = (seen_dataset){self->datasets, scan->dataset, nk_digest_part_of(digest)};
        self->datasets = seen;
        NK_TRY(nk_digest_dataset(ctx, &seen->digest, scan->dataset));
    }
    nk_digest_join(digest, &seen->digest);
    digest_columns(digest, scan->column_count, scan->columns);
    nk_digest_expr(digest, scan->predicate);
    return NK_OK;
}

static void digest_step(nk_digest *digest, const nk_plan *node)
{
    switch (node->kind) {
    case NK_PLAN_SCAN:
    case NK_PLAN_CONCAT:
        break;
    case NK_PLAN_FILTER:
        nk_digest_expr(digest, node->filter.predicate);
        break;
    case NK_PLAN_PROJECT:
        digest_exprs(digest, node->column_count, node->project.exprs);
        break;
    case NK_PLAN_JOIN:
        NK_DIGEST_NUMBERS(digest, node->join.kind, node->join.nulls_equal, node->join.build_left);
        digest_columns(digest, node->join.key_count, node->join.left_keys);
        digest_columns(digest, node->join.key_count, node->join.right_keys);
        digest_columns(digest, node->join.output_count, node->join.outputs);
        break;
    case NK_PLAN_AGGREGATE:
        digest_columns(digest, node->aggregate.key_count, node->aggregate.keys);
        for (int i = 0; i < node->aggregate.aggregation_count; i++)
            digest_aggregation(digest, &node->aggregate.aggregations[i]);
        break;
    case NK_PLAN_DISTINCT:
        NK_DIGEST_NUMBERS(digest, node->distinct.keep);
        digest_columns(digest, node->distinct.key_count, node->distinct.keys);
        break;
    case NK_PLAN_SORT:
        NK_DIGEST_NUMBERS(digest, node->sort.limit, node->sort.group_limit);
        digest_order(digest, node->sort.key_count, node->sort.keys);
        digest_columns(digest, node->sort.group_key_count, node->sort.group_keys);
        break;
    case NK_PLAN_LIMIT:
        NK_DIGEST_NUMBERS(digest, node->limit.offset, node->limit.count);
        break;
    case NK_PLAN_ROW_NUMBER:
        NK_DIGEST_NUMBERS(digest, node->row_number.dense);
        break;
    case NK_PLAN_WINDOW:
        digest_columns(digest, node->window.key_count, node->window.keys);
        digest_order(digest, node->window.order_count, node->window.order);
        digest_exprs(digest, node->window.call_count, node->window.calls);
        break;
    case NK_PLAN_EXPLODE:
        digest_exprs(digest, node->explode.list_count, node->explode.lists);
        break;
    default:
        digest->is_in_doubt = true;
    }
}

static nk_status digest_node(nk_ctx *ctx, walk *self, nk_digest *digest, const nk_plan *node)
{
    nk_node_entry *entry = nk_node_map_find(&self->nodes, node);
    if (entry) {
        nk_digest_join(digest, entry->pointer);
        return NK_OK;
    }
    nk_digest *own;
    NK_ARENA_NEW(ctx, &self->arena, own, 1);
    *own = nk_digest_part_of(digest);
    NK_DIGEST_NUMBERS(own, node->kind, node->input_count, node->column_count, node->any_order);
    digest_step(own, node);
    if (node->kind == NK_PLAN_SCAN)
        NK_TRY(digest_scan(ctx, self, own, &node->scan));
    for (int i = 0; i < node->input_count && !own->is_in_doubt; i++)
        NK_TRY(digest_node(ctx, self, own, node->inputs[i]));
    NK_TRY(nk_node_map_insert(ctx, &self->arena, &self->nodes, node, &entry));
    entry->pointer = own;
    nk_digest_join(digest, own);
    return NK_OK;
}

nk_status nk_digest_plans(nk_ctx *ctx, nk_digest *digest, int count, nk_plan *const *plans)
{
    __attribute__((cleanup(walk_destroy))) walk self = {0};
    for (int i = 0; i < count && !digest->is_in_doubt; i++)
        NK_TRY(digest_node(ctx, &self, digest, plans[i]));
    return NK_OK;
}
