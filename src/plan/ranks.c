/* Their arguments come from nk_distribute alone, so they are not checked. */
#include "plan/ranks.h"

#include "kernel/keys.h"
#include "kernel/take.h"
#include "plan/node.h"
#include "plan/node_map.h"
#include "plan/saved_layout.h"
#include "scan/sample.h"
#include "scan/served.h"

enum {
    COMPARED_PLACES = 4,
    COMPARED_ROWS = 8,
};

#define KEEP(node, pointer, count) \
    NK_ASSIGN_MEMORY(pointer,      \
                     nk_arena_copy(ctx, &(node)->memory, pointer, (count) * (int64_t)sizeof *(pointer)))

nk_status nk_plan_exchange(nk_ctx *ctx, nk_plan *input, const nk_exchange *exchange, nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_EXCHANGE, 1, &input, &node));
    nk_exchange *own = &node->exchange;
    *own = *exchange;
    KEEP(node, own->keys, own->key_count);
    KEEP(node, own->borders, own->border_count);
    KEEP(node, own->staying.items, own->staying.count);
    KEEP(node, own->copied.items, own->copied.count);
    KEEP(node, own->order, own->order_count);
    KEEP(node, own->reaches, own->reach_count);
    if (own->route == NK_ROUTE_HALO) {
        nk_field *fields;
        NK_TRY(nk_node_new_fields(ctx, node, input->column_count + 1, &fields));
        for (int c = 0; c < input->column_count; c++)
            fields[c] = input->fields[c];
        fields[input->column_count] = (nk_field){"own", nk_type_of(NK_BOOL)};
    }
    return nk_node_finish(&node, out);
}

nk_status nk_plan_save_groups(nk_ctx *ctx, nk_plan *input, const nk_plan *aggregate, nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    nk_saved_layout *layout;
    NK_TRY(nk_plan_aggregate(ctx, input, aggregate->aggregate.key_count, aggregate->aggregate.keys,
                             aggregate->aggregate.aggregation_count, aggregate->aggregate.aggregations,
                             &node));
    node->any_order = aggregate->any_order;
    const nk_aggregator_spec spec = nk_aggregator_spec_of(node);
    NK_ARENA_NEW(ctx, &node->memory, layout, 1);
    NK_TRY(nk_saved_layout_init(ctx, &node->memory, &spec, layout));
    for (int c = 0; c < layout->key_count + layout->output_count; c++)
        layout->result_fields[c] =
            c < node->column_count ? node->fields[c] : (nk_field){"position", nk_type_of(NK_INT64)};
    node->kind = NK_PLAN_SAVE_GROUPS;
    node->aggregate.saved = layout;
    node->column_count = layout->column_count;
    node->fields = layout->fields;
    return nk_node_finish(&node, out);
}

nk_status nk_plan_merge_groups(nk_ctx *ctx, nk_plan *exchange, nk_plan **out)
{
    const nk_saved_layout *layout = exchange->inputs[0]->aggregate.saved;
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_node_new(ctx, NK_PLAN_MERGE_GROUPS, 1, &exchange, &node));
    node->aggregate.saved = layout;
    node->column_count = layout->key_count + layout->output_count;
    node->fields = layout->result_fields;
    return nk_node_finish(&node, out);
}

static nk_status hash_rows(nk_ctx *ctx, void *state, const nk_batch *batch)
{
    uint64_t *hash = state;
    uint64_t *hashes;
    NK_SCRATCH(ctx, hashes, batch->rows);
    for (int c = 0; c < batch->column_count; c++) {
        nk_vector flat;
        if (batch->columns[c].type.id == NK_CARRIED)
            continue;
        NK_TRY(nk_vector_flatten(ctx, &batch->columns[c], &flat));
        NK_TRY(nk_keys_hash(ctx, 1, &flat, batch->rows, hashes));
        for (int64_t row = 0; row < batch->rows; row++)
            *hash += hashes[row]; /* wherever the batches end */
    }
    return NK_OK;
}

static nk_status fingerprint(nk_ctx *ctx, nk_arena *arena, nk_node_map *seen, const nk_plan *node,
                             uint64_t *hash)
{
    nk_node_entry *entry;
    NK_TRY(nk_node_map_insert(ctx, arena, seen, node, &entry));
    if (entry->number) {
        *hash = nk_hash_combine(*hash, (uint64_t)entry->number);
        return NK_OK;
    }
    entry->number = seen->count;
    *hash = nk_hash_combine(*hash, 2 * nk_node_step_hash(node) + node->is_split);
    const nk_scan *scan = &node->scan;
    if (node->kind == NK_PLAN_SCAN && !nk_dataset_is_served(scan->dataset))
        *hash = nk_hash_combine(*hash, (uint64_t)nk_dataset_rows(scan->dataset));
    if (node->shares)
        *hash = nk_hash_combine(*hash, nk_hash_bytes(node->shares, 2 * sizeof *node->shares));
    if (node->kind == NK_PLAN_SCAN && nk_dataset_table(scan->dataset))
        NK_TRY(nk_sample_scan(ctx, scan->dataset, scan->column_count, scan->columns,
                              (nk_sampling){COMPARED_PLACES, COMPARED_ROWS, hash_rows, hash}));
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(fingerprint(ctx, arena, seen, node->inputs[i], hash));
    return NK_OK;
}

nk_status nk_plans_fingerprint(nk_ctx *ctx, int count, nk_plan *const *plans, uint64_t *out)
{
    NK_AUTO_ARENA arena = {0};
    nk_node_map seen = {0};
    *out = 0;
    for (int i = 0; i < count; i++)
        NK_TRY(fingerprint(ctx, &arena, &seen, plans[i], out));
    return NK_OK;
}
