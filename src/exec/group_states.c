/* Laying out, growing, merging and finishing the states of groups. */
#include "exec/group_states.h"

#include "exec/state_arrays.h"
#include "expr/value_list.h"
#include "kernel/take.h"

static int input_for(nk_state_layout *layout, int column, nk_type type)
{
    for (int i = 0; i < layout->input_count; i++) {
        if (layout->inputs[i].column == column)
            return i;
    }
    layout->inputs[layout->input_count] = (struct nk_state_input){column, type, -1};
    return layout->input_count++;
}

static int slot_for(nk_state_layout *layout, const nk_accumulator *accumulator, int input)
{
    int *first = &layout->inputs[input].first_slot;
    for (int i = *first; i >= 0; i = layout->slots[i].next) {
        if (layout->slots[i].accumulator == accumulator)
            return i;
    }
    layout->reducible_slots += accumulator->reduce != NULL;
    layout->slots[layout->slot_count] = (struct nk_state_slot){accumulator, input, *first};
    *first = layout->slot_count;
    return layout->slot_count++;
}

nk_status nk_state_layout_init(nk_ctx *ctx, nk_arena *arena, const nk_field *fields, int count,
                               const nk_aggregation *aggregations, int ordinal_column, nk_state_layout *out)
{
    *out = (nk_state_layout){.output_count = count, .ordinal_column = ordinal_column};
    NK_ARENA_NEW(ctx, arena, out->inputs, count);
    NK_ARENA_NEW(ctx, arena, out->slots, count);
    NK_ARENA_NEW(ctx, arena, out->outputs, count);
    for (int i = 0; i < count; i++) {
        const nk_aggregate *function = aggregations[i].function;
        const int column = aggregations[i].column;
        const nk_type type = column < 0 ? nk_type_of(NK_BOOL) : fields[column].type;
        struct nk_state_output *output = &out->outputs[i];
        if (!nk_aggregate_bind(function, type, &output->method))
            return NK_FAIL(ctx, NK_TYPE, "%s does not take its column's type", function->name);
        output->is_count = function->is_count;
        out->counts_rows |= !output->method.ignores_count;
        output->option = aggregations[i].option;
        output->input = column < 0 ? -1 : input_for(out, column, type);
        output->slot =
            output->method.accumulator ? slot_for(out, output->method.accumulator, output->input) : -1;
    }
    return NK_OK;
}

nk_status nk_group_states_new(nk_ctx *ctx, const nk_state_layout *layout, nk_group_states **out)
{
    NK_AUTO_FREE int64_t **nulls = NULL;
    NK_AUTO_FREE char **slots = NULL;
    NK_NEW_ZEROED(ctx, nulls, layout->input_count);
    NK_NEW_ZEROED(ctx, slots, layout->slot_count);
    NK_NEW(ctx, *out, 1);
    **out = (nk_group_states){.layout = layout, .nulls = NK_MOVE(nulls), .slots = NK_MOVE(slots)};
    return NK_OK;
}

void nk_group_states_free(nk_group_states *states)
{
    if (!states)
        return;
    for (int i = 0; i < states->layout->input_count; i++)
        nk_free(states->nulls[i]);
    for (int i = 0; i < states->layout->slot_count; i++)
        nk_free(states->slots[i]);
    nk_free(states->rows);
    nk_free(states->nulls);
    nk_free(states->slots);
    nk_arena_destroy(&states->memory.arena);
    nk_free(states);
}

nk_status nk_group_states_make_room(nk_ctx *ctx, nk_group_states *states, int64_t groups)
{
    const nk_state_layout *layout = states->layout;
    if (groups <= states->capacity)
        return NK_OK;
    if (layout->counts_rows || states->rows)
        NK_RESIZE(ctx, states->rows, groups);
    for (int i = 0; i < layout->input_count; i++) {
        if (states->nulls[i])
            NK_RESIZE(ctx, states->nulls[i], groups);
    }
    for (int i = 0; i < layout->slot_count; i++)
        NK_RESIZE(ctx, states->slots[i], groups * layout->slots[i].accumulator->size);
    states->capacity = groups;
    return NK_OK;
}

static void clear_new(const nk_group_states *states, void *array, int64_t size, int64_t groups)
{
    if (array)
        memset((char *)array + states->count * size, 0, (size_t)((groups - states->count) * size));
}

nk_status nk_group_states_reserve(nk_ctx *ctx, nk_group_states *states, int64_t groups)
{
    const nk_state_layout *layout = states->layout;
    if (groups <= states->count)
        return NK_OK;
    if (groups > states->capacity)
        NK_TRY(nk_group_states_make_room(ctx, states, NK_MAX(groups, 2 * states->capacity)));
    clear_new(states, states->rows, sizeof *states->rows, groups);
    for (int i = 0; i < layout->input_count; i++)
        clear_new(states, states->nulls[i], sizeof **states->nulls, groups);
    for (int i = 0; i < layout->slot_count; i++)
        clear_new(states, states->slots[i], layout->slots[i].accumulator->size, groups);
    states->count = groups;
    return NK_OK;
}

bool nk_group_states_have_nulls(const nk_group_states *states, int input)
{
    return states->nulls[input];
}

nk_status nk_group_states_expect_nulls(nk_ctx *ctx, nk_group_states *states, int input)
{
    /* There has been no null so far, so a group has had a value if it has had a row. */
    if (!states->rows) {
        NK_NEW(ctx, states->rows, states->capacity);
        for (int64_t group = 0; group < states->count; group++)
            states->rows[group] = group < states->filled;
    }
    if (!states->nulls[input])
        NK_NEW_ZEROED(ctx, states->nulls[input], states->capacity);
    return NK_OK;
}

/* If `from` is NULL, each counts for one. */
static void add_counts(int64_t *counts, const uint32_t *groups, const int64_t *from,
                       const uint32_t *from_groups, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        counts[groups[i]] += from ? from[from_groups[i]] : 1;
}

nk_status nk_group_states_merge(nk_ctx *ctx, nk_group_states *states, const uint32_t *groups,
                                const nk_group_states *from, const uint32_t *from_groups, int64_t count)
{
    const nk_state_layout *layout = states->layout;
    if (layout->output_count == 0)
        return NK_OK;
    for (int input = 0; input < layout->input_count; input++) {
        if (!from->nulls[input])
            continue;
        NK_TRY(nk_group_states_expect_nulls(ctx, states, input));
        add_counts(states->nulls[input], groups, from->nulls[input], from_groups, count);
    }
    if (states->rows)
        add_counts(states->rows, groups, from->rows, from_groups, count);
    if (states->filled != states->count) /* and so never on several threads at once */
        states->filled = states->count;
    for (int i = 0; i < layout->slot_count; i++) {
        const nk_accumulator *accumulator = layout->slots[i].accumulator;
        const bool is_far =
            nk_states_are_far(ctx, from, accumulator) || nk_states_are_far(ctx, states, accumulator);
        const int64_t stride = is_far ? NK_ROWS_A_STRIDE : count;
        for (int64_t first = 0; first < count; first += stride) {
            if (is_far) {
                nk_states_ask_ahead(accumulator, from->slots[i], from_groups, first, count);
                nk_ask_for_stride(states->slots[i], accumulator->size, groups, first + 2 * stride, count);
            }
            const nk_merge merge = {layout->inputs[layout->slots[i].input].type,
                                    NK_MIN(stride, count - first),
                                    from->slots[i],
                                    from_groups + first,
                                    groups + first,
                                    accumulator};
            NK_TRY(accumulator->merge(ctx, states->slots[i], &merge));
        }
    }
    return NK_OK;
}

static nk_status take_states(nk_ctx *ctx, const void *states, int size, const uint32_t *groups, int64_t count,
                             void *out)
{
    char *taken = NULL;
    if (states)
        NK_SCRATCH(ctx, taken, count * size);
    if (states && (size == 8 || size == 16))
        nk_gather(states, size, groups, count, taken);
    for (int64_t i = 0; states && size != 8 && size != 16 && i < count; i++)
        memcpy(taken + i * size, (const char *)states + (int64_t)groups[i] * size, (size_t)size);
    memcpy(out, &taken, sizeof taken);
    return NK_OK;
}

nk_status nk_group_states_take(nk_ctx *ctx, const nk_group_states *states, const uint32_t *groups,
                               int64_t count, const nk_group_states **out)
{
    const nk_state_layout *layout = states->layout;
    nk_group_states *taken;
    NK_SCRATCH(ctx, taken, 1);
    *taken = (nk_group_states){.layout = layout, .count = count};
    NK_SCRATCH(ctx, taken->nulls, layout->input_count);
    NK_SCRATCH(ctx, taken->slots, layout->slot_count);
    NK_TRY(take_states(ctx, states->rows, sizeof(int64_t), groups, count, &taken->rows));
    for (int i = 0; i < layout->input_count; i++)
        NK_TRY(take_states(ctx, states->nulls[i], sizeof(int64_t), groups, count, &taken->nulls[i]));
    for (int i = 0; i < layout->slot_count; i++)
        NK_TRY(take_states(ctx, states->slots[i], layout->slots[i].accumulator->size, groups, count,
                           &taken->slots[i]));
    *out = taken;
    return NK_OK;
}

static nk_status view_output(nk_ctx *ctx, const nk_group_states *states, const struct nk_state_output *output,
                             int64_t first, int64_t count, nk_finish *out)
{
    nk_finish finish = {.count = count, .option = output->option};
    if (states->rows) {
        finish.values_seen = states->rows + first;
    } else {
        int64_t *ones;
        NK_SCRATCH(ctx, ones, count);
        for (int64_t i = 0; i < count; i++)
            ones[i] = 1;
        finish.values_seen = ones;
    }
    const int64_t *nulls = NULL;
    if (output->input >= 0) {
        finish.type = states->layout->inputs[output->input].type;
        nulls = states->nulls[output->input];
    }
    if (nulls) {
        int64_t *seen;
        NK_SCRATCH(ctx, seen, count);
        for (int64_t i = 0; i < count; i++)
            seen[i] = finish.values_seen[i] - nulls[first + i];
        finish.values_seen = seen;
    }
    if (output->slot >= 0)
        finish.states = states->slots[output->slot] + first * output->method.accumulator->size;
    finish.accumulator = output->method.accumulator;
    *out = finish;
    return NK_OK;
}

nk_status nk_group_states_view(nk_ctx *ctx, const nk_group_states *states, int64_t first, int64_t count,
                               nk_finish *out)
{
    for (int i = 0; i < states->layout->output_count; i++)
        NK_TRY(view_output(ctx, states, &states->layout->outputs[i], first, count, &out[i]));
    return NK_OK;
}

static nk_status finish_output(nk_ctx *ctx, const nk_group_states *states,
                               const struct nk_state_output *output, int64_t first, int64_t count,
                               nk_vector *out)
{
    nk_finish finish;
    NK_TRY(view_output(ctx, states, output, first, count, &finish));
    const bool nulls = output->input >= 0 && states->nulls[output->input];
    char *values;
    NK_SCRATCH(ctx, values, count * nk_type_width(output->method.result));

    uint8_t *valid = NULL;
    /* Only the lone group of an aggregate without keys can have no rows at all. */
    if (!output->is_count && (nulls || output->method.adds_nulls || finish.values_seen[0] == 0)) {
        NK_SCRATCH(ctx, valid, count);
        for (int64_t i = 0; i < count; i++)
            valid[i] = finish.values_seen[i] > 0;
    }
    finish.valid = valid;
    if (finish.accumulator && nk_states_are_lists(finish.accumulator))
        NK_TRY(nk_value_lists_bring_near(ctx, &finish));
    NK_TRY(output->method.finish(ctx, &finish, values));
    *out = nk_vector_flat(output->method.result, count, values, valid);
    return NK_OK;
}

nk_status nk_group_states_finish(nk_ctx *ctx, const nk_group_states *states, int64_t first, int64_t count,
                                 nk_vector *out)
{
    for (int i = 0; i < states->layout->output_count; i++)
        NK_TRY(finish_output(ctx, states, &states->layout->outputs[i], first, count, &out[i]));
    return NK_OK;
}
