/* Every node goes through its builder, and so is checked against its new inputs. */
#include "plan/rebuild.h"

#include "plan/node.h"
#include "plan/ranks.h"
#include "plan/saved_layout.h"

/* As if the groups had been saved from their keys, and then a column for each aggregation. */
static nk_status lay_out_states(nk_ctx *ctx, nk_plan *node, const nk_plan *like, nk_saved_layout *out)
{
    const int key_count = like->aggregate.key_count;
    const int count = like->aggregate.aggregation_count;
    const nk_aggregation *given = like->aggregate.aggregations;
    nk_field *fields;
    int *keys;
    nk_aggregation *own;
    NK_ARENA_NEW(ctx, &node->memory, fields, key_count + count);
    NK_ARENA_NEW(ctx, &node->memory, keys, key_count);
    NK_ARENA_NEW(ctx, &node->memory, own, count);
    for (int k = 0; k < key_count; k++) {
        keys[k] = k;
        fields[k] = node->fields[k];
        if (fields[k].type.id == NK_CARRIED)
            return NK_FAIL(ctx, NK_TYPE, "partial groups cannot have a carried type as a key");
    }
    for (int i = 0; i < count; i++) {
        if (given[i].function->owner)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "the registered aggregate %s cannot leave this process",
                           given[i].function->name);
        int first = 0;
        while (given[first].column != given[i].column)
            first++;
        own[i] = given[i];
        own[i].column = nk_aggregate_takes_column(given[i].function) ? key_count + first : -1;
        fields[key_count + i] = (nk_field){"", like->aggregate.saved->outputs[i].type, true};
    }
    node->aggregate.key_count = key_count;
    node->aggregate.keys = keys;
    node->aggregate.aggregation_count = count;
    node->aggregate.aggregations = own;
    const nk_aggregator_spec spec = {
        key_count + count, fields, key_count, keys, count, own, like->aggregate.saved->is_ordered};
    return nk_saved_layout_init(ctx, &node->memory, &spec, out);
}

static nk_status merge_states(nk_ctx *ctx, nk_plan *input, const nk_plan *like, bool stays_saved,
                              nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    nk_saved_layout *layout;
    NK_TRY(nk_node_new(ctx, NK_PLAN_MERGE_GROUPS, 1, &input, &node));
    NK_ARENA_NEW(ctx, &node->memory, layout, 1);
    bool fits = like->aggregate.key_count <= input->column_count;
    if (fits)
        NK_TRY(lay_out_states(ctx, node, like, layout));
    fits = fits && layout->column_count == input->column_count;
    for (int c = 0; fits && c < input->column_count; c++)
        fits = nk_type_equal(layout->fields[c].type, input->fields[c].type);
    if (!fits)
        return NK_FAIL(ctx, NK_TYPE, "the input does not hold the partial groups that are to be merged");
    node->aggregate.saved = layout;
    layout->stays_saved = stays_saved;
    node->column_count = stays_saved ? layout->column_count : layout->key_count + layout->output_count;
    node->fields = stays_saved ? input->fields : layout->result_fields;
    return nk_node_finish(&node, out);
}

nk_status nk_plan_merge_states(nk_ctx *ctx, nk_plan *input, const nk_plan *like, nk_plan **out)
{
    return merge_states(ctx, input, like, like->aggregate.saved->stays_saved, out);
}

nk_status nk_plan_compact_states(nk_ctx *ctx, nk_plan *input, const nk_plan *like, nk_plan **out)
{
    return merge_states(ctx, input, like, true, out);
}

static nk_status rebuild_sort(nk_ctx *ctx, const nk_plan *like, nk_plan *input, nk_plan **out)
{
    NK_AUTO(nk_plan) *node = NULL;
    NK_TRY(nk_plan_sort(ctx, input, like->sort.key_count, like->sort.keys, like->sort.limit, &node));
    NK_TRY(nk_node_copy_columns(ctx, node, "group key", like->sort.group_key_count, like->sort.group_keys,
                                input->column_count, &node->sort.group_keys));
    node->sort.group_key_count = like->sort.group_key_count;
    node->sort.group_limit = like->sort.group_limit;
    *out = NK_MOVE(node);
    return NK_OK;
}

static nk_status rebuild_saving(nk_ctx *ctx, const nk_plan *like, nk_plan *input, nk_plan **out)
{
    const nk_plan aggregate = {.any_order = !like->aggregate.saved->is_ordered, .aggregate = like->aggregate};
    return nk_plan_save_groups(ctx, input, &aggregate, out);
}

static nk_status build(nk_ctx *ctx, const nk_plan *like, nk_plan *const *inputs, nk_plan **out)
{
    nk_plan *input = inputs[0];
    switch (like->kind) {
    case NK_PLAN_FILTER:
        return nk_plan_filter(ctx, input, like->filter.predicate, out);
    case NK_PLAN_PROJECT:
        return nk_plan_project(ctx, input, like->column_count, like->project.exprs, NULL, out);
    case NK_PLAN_JOIN:
        return nk_plan_join(ctx, input, inputs[1], &like->join, out);
    case NK_PLAN_AGGREGATE:
        return nk_plan_aggregate(ctx, input, like->aggregate.key_count, like->aggregate.keys,
                                 like->aggregate.aggregation_count, like->aggregate.aggregations, out);
    case NK_PLAN_DISTINCT:
        return nk_plan_distinct(ctx, input, like->distinct.key_count, like->distinct.keys,
                                like->distinct.keep, out);
    case NK_PLAN_SORT:
        return rebuild_sort(ctx, like, input, out);
    case NK_PLAN_LIMIT:
        return nk_plan_limit(ctx, input, like->limit.offset, like->limit.count, out);
    case NK_PLAN_CONCAT:
        return nk_plan_concat(ctx, like->input_count, inputs, out);
    case NK_PLAN_ROW_NUMBER:
        return nk_plan_row_number(ctx, input, like->row_number.dense, out);
    case NK_PLAN_WINDOW:
        return nk_plan_window(ctx, input, &like->window, out);
    case NK_PLAN_EXPLODE:
        return nk_plan_explode(ctx, input, like->explode.list_count, like->explode.lists, out);
    case NK_PLAN_SAVE_GROUPS:
        return rebuild_saving(ctx, like, input, out);
    case NK_PLAN_MERGE_GROUPS:
        return nk_plan_merge_states(ctx, input, like, out);
    default:
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a step of kind %d cannot be rebuilt", (int)like->kind);
    }
}

nk_status nk_plan_rebuild(nk_ctx *ctx, const nk_plan *like, nk_plan *const *inputs, nk_plan **out)
{
    const bool any_order = like->any_order;
    NK_TRY(build(ctx, like, inputs, out));
    (*out)->any_order = any_order;
    return NK_OK;
}
