/* Adding a batch to its groups' states: row by row, by runs of one group, or by clusters of each of a few. */
#include "exec/state_arrays.h"
#include "kernel/ahead.h"
#include "kernel/take.h"
#include "kernel/word_loops.h"

enum {
    /* With so few groups, neighbouring rows keep waiting for each other's update of one state. It is faster
     * to collect each group's rows and reduce them in registers. */
    FEW_GROUPS = 16,
    /* With these, collecting waits in the same way, and a pass for each group is faster still. */
    FEWEST_GROUPS = 3,
    ROWS_PER_CLUSTER = 8,
    /* The same holds for rows that come in runs of one group, if those are this long on average. */
    ROWS_PER_RUN = 32,
};

static nk_status gather_rows(nk_ctx *ctx, const void **values, int width, const uint32_t *rows, int64_t count)
{
    char *gathered;
    NK_SCRATCH(ctx, gathered, count * width);
    nk_gather(*values, width, rows, count, gathered);
    *values = gathered;
    return NK_OK;
}

static nk_status count_nulls(nk_ctx *ctx, const uint8_t *valid, const uint32_t *groups, int64_t rows,
                             int64_t *nulls)
{
    uint8_t *restrict is_null;
    uint32_t *positions;
    NK_SCRATCH(ctx, is_null, rows);
    NK_SCRATCH(ctx, positions, rows);
    for (int64_t i = 0; i < rows; i++)
        is_null[i] = valid[i] ^ 1;
    for (int64_t i = 0, count = nk_mask_positions(is_null, rows, positions); i < count; i++)
        nulls[groups[positions[i]]]++;
    return NK_OK;
}

/* A batch's runs of one group: run r is the rows from starts[r] up to starts[r + 1]. */
typedef struct {
    int64_t count; /* 0 if they are short */
    uint32_t *starts;
} runs;

static nk_status find_runs(nk_ctx *ctx, const uint32_t *groups, int64_t rows, runs *out)
{
    *out = (runs){0};
    const size_t glance = ROWS_PER_RUN / 4 * sizeof *groups;
    if (rows < 2 * (int64_t)ROWS_PER_RUN || (memcmp(groups, groups + 1, glance) != 0 &&
                                             memcmp(groups + rows / 2, groups + rows / 2 + 1, glance) != 0))
        return NK_OK;
    uint8_t *restrict begins;
    NK_SCRATCH(ctx, begins, rows);
    NK_SCRATCH(ctx, out->starts, rows + 1);
    begins[0] = 1;
    for (int64_t i = 1; i < rows; i++)
        begins[i] = groups[i] != groups[i - 1];
    const int64_t count = nk_mask_positions(begins, rows, out->starts);
    out->starts[count] = (uint32_t)rows;
    out->count = count * ROWS_PER_RUN <= rows ? count : 0;
    return NK_OK;
}

static nk_status reduce_runs(nk_ctx *ctx, const nk_accumulator *accumulator, char *slots,
                             const nk_update *update, const runs *by_run)
{
    for (int64_t r = 0; r < by_run->count; r++) {
        const uint32_t first = by_run->starts[r];
        const nk_vector own = nk_vector_slice(&update->values, first, by_run->starts[r + 1] - first);
        NK_TRY(accumulator->reduce(ctx, slots + (int64_t)update->groups[first] * accumulator->size, &own));
    }
    return NK_OK;
}

/* Counts the nulls of `update->values`, which is flat, and takes their rows out of the update and its runs.
 */
static nk_status drop_nulls(nk_ctx *ctx, nk_group_states *states, int input, nk_update *update, runs *by_run)
{
    const uint8_t *valid = update->values.valid;
    const int64_t rows = update->values.length;
    update->values.valid = NULL;
    if (!valid || !memchr(valid, 0, (size_t)rows))
        return NK_OK;
    uint32_t *kept;
    NK_TRY(nk_group_states_expect_nulls(ctx, states, input));
    int64_t *nulls = states->nulls[input];
    NK_SCRATCH(ctx, kept, rows);
    const int64_t count = nk_mask_positions(valid, rows, kept);
    if (states->count == 1) {
        nulls[0] += rows - count;
    } else {
        if (!by_run->count)
            NK_TRY(count_nulls(ctx, valid, update->groups, rows, nulls));
        for (int64_t r = 0; r < by_run->count; r++) {
            const uint32_t first = by_run->starts[r];
            const int64_t length = by_run->starts[r + 1] - first;
            nulls[update->groups[first]] += length - nk_mask_count(valid + first, length);
        }
        NK_TRY(gather_rows(ctx, (const void **)&update->groups, sizeof(uint32_t), kept, count));
        if (by_run->count)
            NK_TRY(find_runs(ctx, update->groups, count, by_run));
    }
    if (update->ordinals)
        NK_TRY(gather_rows(ctx, (const void **)&update->ordinals, sizeof(int64_t), kept, count));
    return nk_vector_take(ctx, &update->values, kept, count, &update->values);
}

/* A batch's rows by group: those of group g are rows[g * stride] onwards. With one group, `rows` is NULL. */
typedef struct {
    int64_t counts[FEW_GROUPS];
    uint32_t *rows;
    int64_t stride;
} clusters;

static nk_status make_clusters(nk_ctx *ctx, int64_t group_count, const uint32_t *groups, int64_t rows,
                               clusters *out)
{
    /* The odd stride keeps the groups' write positions in different cache sets. */
    *out = (clusters){.counts = {rows}, .stride = rows + 16};
    if (group_count == 1)
        return NK_OK;
    NK_SCRATCH(ctx, out->rows, group_count * out->stride);
    if (group_count <= FEWEST_GROUPS) {
        uint8_t *restrict mask;
        NK_SCRATCH(ctx, mask, rows);
        for (uint32_t group = 0; group < group_count; group++) {
            for (int64_t i = 0; i < rows; i++)
                mask[i] = groups[i] == group;
            out->counts[group] = nk_mask_positions(mask, rows, out->rows + group * out->stride);
        }
        return NK_OK;
    }
    uint32_t *next[FEW_GROUPS];
    for (int64_t group = 0; group < group_count; group++)
        next[group] = out->rows + group * out->stride;
    for (int64_t i = 0; i < rows; i++)
        *next[groups[i]]++ = (uint32_t)i;
    for (int64_t group = 0; group < group_count; group++)
        out->counts[group] = next[group] - (out->rows + group * out->stride);
    return NK_OK;
}

static nk_status reduce_clusters(nk_ctx *ctx, const nk_group_states *states, int input,
                                 const nk_vector *values, const clusters *by_group)
{
    const nk_state_layout *layout = states->layout;
    for (int64_t group = 0; group < states->count; group++) {
        NK_SCRATCH_SCOPE(ctx);
        nk_vector own = *values;
        if (by_group->rows)
            NK_TRY(nk_vector_take(ctx, values, by_group->rows + group * by_group->stride,
                                  by_group->counts[group], &own));
        for (int i = layout->inputs[input].first_slot; i >= 0; i = layout->slots[i].next) {
            const nk_accumulator *accumulator = layout->slots[i].accumulator;
            if (accumulator->reduce)
                NK_TRY(accumulator->reduce(ctx, states->slots[i] + group * accumulator->size, &own));
        }
    }
    return NK_OK;
}

static bool is_scattered(const nk_update *update)
{
    return nk_rows_are_scattered(update->groups, update->values.length);
}

/* A stride at a time, with the states of the later ones on their way. */
static nk_status update_far(nk_ctx *ctx, char *slots, const nk_update *all)
{
    const nk_accumulator *accumulator = all->accumulator;
    const int64_t rows = all->values.length;
    nk_update update = *all;
    for (int64_t first = 0; first < rows; first += NK_ROWS_A_STRIDE) {
        nk_states_ask_ahead(accumulator, slots, all->groups, first, rows);
        update.values = nk_vector_slice(&all->values, first, NK_MIN(NK_ROWS_A_STRIDE, rows - first));
        update.groups = all->groups + first;
        update.ordinals = all->ordinals ? all->ordinals + first : NULL;
        NK_TRY(accumulator->update(ctx, slots, &update));
    }
    return NK_OK;
}

/* `by_group` may be NULL. */
static nk_status update_input(nk_ctx *ctx, nk_group_states *states, int input, const nk_batch *batch,
                              const uint32_t *groups, const clusters *by_group, runs by_run)
{
    const nk_state_layout *layout = states->layout;
    const nk_vector *column = &batch->columns[layout->inputs[input].column];
    if (!column->valid && layout->inputs[input].first_slot < 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    nk_update update = {.groups = groups, .memory = &states->memory};
    if (layout->ordinal_column >= 0)
        update.ordinals = batch->columns[layout->ordinal_column].values;
    NK_TRY(nk_vector_flatten(ctx, column, &update.values));
    NK_TRY(drop_nulls(ctx, states, input, &update, &by_run));
    const bool reduced = by_group && (!by_group->rows || update.values.length == batch->rows);
    if (reduced)
        NK_TRY(reduce_clusters(ctx, states, input, &update.values, by_group));
    for (int i = layout->inputs[input].first_slot; i >= 0; i = layout->slots[i].next) {
        const nk_accumulator *accumulator = layout->slots[i].accumulator;
        update.accumulator = accumulator;
        if (reduced && accumulator->reduce)
            continue;
        if (by_run.count && accumulator->reduce)
            NK_TRY(reduce_runs(ctx, accumulator, states->slots[i], &update, &by_run));
        else if (!by_run.count && nk_states_are_far(ctx, states, accumulator) && is_scattered(&update))
            NK_TRY(update_far(ctx, states->slots[i], &update));
        else
            NK_TRY(accumulator->update(ctx, states->slots[i], &update));
    }
    return NK_OK;
}

/* The input's one slot, if it can be updated abreast of others, or -1. */
static int abreast_slot(const nk_state_layout *layout, const nk_batch *batch, int input)
{
    const int slot = layout->inputs[input].first_slot;
    const nk_vector *column = &batch->columns[layout->inputs[input].column];
    const bool is_plain = column->shape == NK_FLAT && !column->valid && column->type.id == NK_FLOAT64;
    return is_plain && slot >= 0 && layout->slots[slot].next < 0 &&
                   layout->slots[slot].accumulator == &nk_float_sums
               ? slot
               : -1;
}

/* Sums columns of floats several at a time, and marks those that it has done. */
static nk_status sum_abreast(nk_ctx *ctx, const nk_group_states *states, const nk_batch *batch,
                             const uint32_t *groups, bool *is_done)
{
    const nk_state_layout *layout = states->layout;
    nk_sums_abreast work = {.groups = groups, .count = batch->rows, .group_count = states->count};
    NK_SCRATCH(ctx, work.room, states->count * 2 * NK_ABREAST);
    int inputs[NK_ABREAST];
    for (int input = 0, held = 0; input < layout->input_count; input++) {
        const int slot = abreast_slot(layout, batch, input);
        if (slot < 0)
            continue;
        work.values[held] = batch->columns[layout->inputs[input].column].values;
        work.sums[held] = (nk_float_sum *)states->slots[slot];
        inputs[held++] = input;
        if (held < NK_ABREAST)
            continue;
        NK_KERNELS(nk_word_kernels)->add_abreast(&work);
        while (held > 0)
            is_done[inputs[--held]] = true;
    }
    return NK_OK;
}

nk_status nk_group_states_update(nk_ctx *ctx, nk_group_states *states, const nk_batch *batch,
                                 const uint32_t *groups)
{
    const nk_state_layout *layout = states->layout;
    if (layout->output_count == 0)
        return NK_OK;
    const int64_t rows = batch->rows;
    for (int input = 0; input < layout->input_count && !states->rows; input++) {
        if (nk_vector_has_null(&batch->columns[layout->inputs[input].column]))
            NK_TRY(nk_group_states_expect_nulls(ctx, states, input));
    }
    states->filled = states->count;
    int64_t *restrict counts = states->rows;
    runs by_run = {0};
    if (states->count > 1)
        NK_TRY(find_runs(ctx, groups, rows, &by_run));
    const bool clustered =
        states->count == 1 || (!by_run.count && states->count <= FEW_GROUPS && layout->reducible_slots > 0 &&
                               rows >= ROWS_PER_CLUSTER * states->count);
    clusters by_group;
    if (clustered) {
        NK_TRY(make_clusters(ctx, states->count, groups, rows, &by_group));
        for (int64_t group = 0; counts && group < states->count; group++)
            counts[group] += by_group.counts[group];
    } else if (by_run.count) {
        for (int64_t r = 0; counts && r < by_run.count; r++)
            counts[groups[by_run.starts[r]]] += by_run.starts[r + 1] - by_run.starts[r];
    } else if (counts && nk_groups_are_far(ctx, states, sizeof *counts) &&
               nk_rows_are_scattered(groups, rows)) {
        for (int64_t i = 0; i < rows; i++) {
            __builtin_prefetch(&counts[groups[NK_MIN(i + NK_ROWS_AHEAD, rows - 1)]]);
            counts[groups[i]]++;
        }
    } else if (counts) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < rows; i++)
            counts[groups[i]]++;
    }
    bool *is_done;
    NK_SCRATCH_ZEROED(ctx, is_done, layout->input_count);
    if (!clustered && !by_run.count && layout->input_count >= NK_ABREAST &&
        rows >= ROWS_PER_CLUSTER * states->count)
        NK_TRY(sum_abreast(ctx, states, batch, groups, is_done));
    for (int input = 0; input < layout->input_count; input++) {
        if (!is_done[input])
            NK_TRY(update_input(ctx, states, input, batch, groups, clustered ? &by_group : NULL, by_run));
    }
    return NK_OK;
}
