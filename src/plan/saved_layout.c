/* Functions that share a count or a state share its columns. */
#include "plan/saved_layout.h"

#include "expr/value_list.h"

static int count_for(nk_saved_layout *layout, int output)
{
    for (int i = 0; i < output; i++) {
        if (layout->outputs[i].argument == layout->outputs[output].argument)
            return layout->outputs[i].count;
    }
    layout->count_outputs[layout->count_count] = output;
    return layout->count_count++;
}

static int state_for(nk_saved_layout *layout, int output)
{
    const nk_saved_output *own = &layout->outputs[output];
    const nk_accumulator *accumulator = own->method.accumulator;
    if (!accumulator)
        return -1;
    for (int i = 0; i < output; i++) {
        if (layout->outputs[i].argument == own->argument &&
            layout->outputs[i].method.accumulator == accumulator)
            return layout->outputs[i].state;
    }
    const bool is_list = nk_states_are_lists(accumulator);
    const bool has_string = accumulator->form == NK_STATE_PICKED && nk_type_is_bytes(own->type);
    layout->states[layout->state_count] =
        (nk_saved_state){accumulator,
                         own->type,
                         output,
                         is_list,
                         is_list || has_string,
                         .column_count = accumulator->size / (int)sizeof(uint64_t) - has_string};
    layout->has_lists |= is_list;
    assert(accumulator->size % sizeof(uint64_t) == 0);
    return layout->state_count++;
}

static nk_status name_columns(nk_ctx *ctx, nk_arena *arena, const nk_aggregator_spec *spec,
                              nk_saved_layout *out)
{
    out->column_count = out->key_count + out->count_count;
    for (int i = 0; i < out->state_count; i++) {
        out->states[i].column = out->column_count;
        out->column_count += out->states[i].column_count;
    }
    NK_ARENA_NEW(ctx, arena, out->fields, out->column_count);
    NK_ARENA_NEW(ctx, arena, out->result_fields, out->key_count + out->output_count);
    for (int c = 0; c < out->column_count; c++)
        out->fields[c] = (nk_field){"state", nk_type_of(NK_INT64)};
    for (int k = 0; k < out->key_count; k++)
        out->fields[k] = out->result_fields[k] = spec->fields[spec->keys[k]];
    for (int i = 0; i < out->state_count; i++) {
        if (out->states[i].has_bytes)
            out->fields[out->states[i].column].type = nk_type_of(NK_BINARY);
    }
    for (int i = 0; i < out->output_count; i++)
        out->result_fields[out->key_count + i] = (nk_field){"", out->outputs[i].method.result, true};
    return NK_OK;
}

nk_status nk_saved_layout_init(nk_ctx *ctx, nk_arena *arena, const nk_aggregator_spec *spec,
                               nk_saved_layout *out)
{
    *out = (nk_saved_layout){.is_ordered = spec->ordered && spec->key_count, .key_count = spec->key_count};
    out->output_count = spec->aggregation_count + out->is_ordered;
    NK_ARENA_NEW(ctx, arena, out->count_outputs, out->output_count);
    NK_ARENA_NEW(ctx, arena, out->states, out->output_count);
    NK_ARENA_NEW(ctx, arena, out->outputs, out->output_count);
    for (int i = 0; i < out->output_count; i++) {
        const bool is_ordinal = i == spec->aggregation_count;
        const nk_aggregation own = is_ordinal ? (nk_aggregation){nk_aggregate_find("min"), spec->column_count}
                                              : spec->aggregations[i];
        nk_saved_output *output = &out->outputs[i];
        *output = (nk_saved_output){.type = nk_type_of(is_ordinal ? NK_INT64 : NK_BOOL),
                                    .argument = own.column,
                                    .is_count = own.function->is_count,
                                    .option = own.option};
        if (own.column >= 0 && !is_ordinal)
            output->type = spec->fields[own.column].type;
        if (!nk_aggregate_bind(own.function, output->type, &output->method))
            return NK_FAIL(ctx, NK_TYPE, "%s does not take its column's type", own.function->name);
        output->count = count_for(out, i);
        output->state = state_for(out, i);
    }
    return name_columns(ctx, arena, spec, out);
}

nk_aggregator_spec nk_aggregator_spec_of(const nk_plan *plan)
{
    const nk_plan *input = plan->inputs[0];
    return (nk_aggregator_spec){input->column_count,
                                input->fields,
                                plan->aggregate.key_count,
                                plan->aggregate.keys,
                                plan->aggregate.aggregation_count,
                                plan->aggregate.aggregations,
                                .ordered = plan->aggregate.saved ? plan->aggregate.saved->is_ordered
                                                                 : !plan->any_order,
                                .expected_rows = input->estimated_rows};
}
