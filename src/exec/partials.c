/* Runs of ascending keys that do not overlap only need their borders merged. A few small partials are
 * folded into one. Otherwise the groups that repeat an earlier one are found, and merged into it where it
 * lies. None of the three moves a group ahead of an earlier one. */
#include "exec/partials.h"

#include <stdlib.h>

#include "base/threads.h"
#include "exec/pipeline.h"
#include "exec/repeats.h"
#include "kernel/take.h"

enum {
    /* In morsels: about what stays in the cache. */
    LARGEST_FOLDED_INTO = 16,
};

nk_status nk_partial_init(nk_ctx *ctx, const nk_grouping *grouping, nk_partial *out)
{
    *out = (nk_partial){0};
    NK_TRY(nk_group_table_new(ctx, grouping->key_count, grouping->key_types, &out->table));
    NK_TRY(nk_group_states_new(ctx, &grouping->layout, &out->states));
    out->groups = nk_group_table_count(out->table);
    return nk_group_states_reserve(ctx, out->states, out->groups);
}

nk_status nk_partial_find(nk_ctx *ctx, nk_partial *partial, const nk_vector *keys, int64_t rows,
                          uint32_t *groups)
{
    NK_TRY(nk_group_table_find(ctx, partial->table, keys, rows, groups));
    partial->groups = nk_group_table_count(partial->table);
    return nk_group_states_reserve(ctx, partial->states, partial->groups);
}

nk_status nk_partial_make_list(nk_ctx *ctx, nk_partial *partial, int64_t capacity)
{
    partial->is_list = true;
    NK_TRY(nk_group_table_make_list(ctx, partial->table, capacity));
    return nk_group_states_make_room(ctx, partial->states, capacity);
}

nk_status nk_partials_add(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials)
{
    NK_RESERVE(ctx, partials->items, partials->capacity, partials->count + 1);
    return nk_partial_init(ctx, grouping, &partials->items[partials->count++]);
}

nk_status nk_partials_take(nk_ctx *ctx, nk_partials *partials, nk_partials *from)
{
    NK_RESERVE(ctx, partials->items, partials->capacity, partials->count + from->count);
    for (int64_t i = 0; i < from->count; i++)
        partials->items[partials->count++] = from->items[i];
    from->count = 0;
    return NK_OK;
}

void nk_partials_destroy(nk_partials *partials)
{
    for (int64_t i = 0; i < partials->count; i++) {
        nk_group_table_free(partials->items[i].table);
        nk_group_states_free(partials->items[i].states);
        nk_free(partials->items[i].kept);
    }
    nk_free(partials->items);
}

typedef struct {
    int64_t first;
    int64_t last;
    bool ascends;
} run_bounds;

static run_bounds bounds_of(const nk_partial *partial)
{
    run_bounds bounds;
    bounds.ascends = nk_group_table_ascends(partial->table, &bounds.first, &bounds.last);
    return bounds;
}

static int compare_runs(const void *left, const void *right)
{
    const run_bounds a = bounds_of(left);
    const run_bounds b = bounds_of(right);
    if (a.first != b.first)
        return a.first < b.first ? -1 : 1;
    return (a.last > b.last) - (a.last < b.last);
}

static int compare_starts(const void *left, const void *right)
{
    const int64_t a = ((const nk_partial *)left)->start;
    const int64_t b = ((const nk_partial *)right)->start;
    return (a > b) - (a < b);
}

/* Says whether each partial is a run that does not overlap the next: as they lie if they are `ordered`, and
 * else after putting them in the order of their keys. */
static bool line_up_runs(nk_partials *partials, bool ordered)
{
    for (int64_t i = 0; i < partials->count; i++) {
        if (!bounds_of(&partials->items[i]).ascends)
            return false;
    }
    if (!ordered && partials->count)
        qsort(partials->items, (size_t)partials->count, sizeof *partials->items, compare_runs);
    for (int64_t i = 1; i < partials->count; i++) {
        if (bounds_of(&partials->items[i - 1]).last > bounds_of(&partials->items[i]).first)
            return false;
    }
    return true;
}

static nk_status merge_borders(nk_ctx *ctx, const nk_partials *partials)
{
    for (int64_t i = 1; i < partials->count; i++) {
        nk_partial *before = &partials->items[i - 1];
        const nk_partial *after = &partials->items[i];
        if (bounds_of(before).last != bounds_of(after).first)
            continue;
        const uint32_t first = 0;
        const uint32_t last = (uint32_t)--before->groups;
        NK_TRY(nk_group_states_merge(ctx, after->states, &first, before->states, &last, 1));
    }
    return NK_OK;
}

static nk_status merge_repeats(nk_ctx *ctx, void *state, const nk_repeats *repeats)
{
    const nk_partial *partials = state;
    return nk_group_states_merge(ctx, partials[repeats->first_piece].states, repeats->first_rows,
                                 partials[repeats->piece].states, repeats->rows, repeats->count);
}

typedef struct {
    nk_partial *partials;
    const nk_key_piece *pieces;
} keeping;

static nk_status keep_firsts(nk_ctx *ctx, void *shared, int64_t index)
{
    const keeping *work = shared;
    nk_partial *partial = &work->partials[index];
    const uint8_t *is_first = work->pieces[index].is_first;
    const int64_t kept = nk_mask_count(is_first, partial->groups);
    if (kept < partial->groups) {
        NK_NEW(ctx, partial->kept, kept + 1);
        partial->groups = nk_mask_positions(is_first, partial->groups, partial->kept);
    }
    return NK_OK;
}

static nk_status merge_in_place(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_key_piece *pieces;
    NK_SCRATCH(ctx, pieces, partials->count);
    NK_AUTO_ARENA marks = {0};
    for (int64_t i = 0; i < partials->count; i++) {
        const nk_partial *partial = &partials->items[i];
        pieces[i] = (nk_key_piece){partial->groups, nk_group_table_keys(partial->table)};
        NK_ARENA_NEW(ctx, &marks, pieces[i].is_first, partial->groups);
    }
    /* Several threads merge into one partial, so none may have to add to it. */
    for (int input = 0; input < grouping->layout.input_count; input++) {
        bool has_nulls = false;
        for (int64_t i = partials->count - 1; i >= 0; i--) {
            has_nulls |= nk_group_states_have_nulls(partials->items[i].states, input);
            if (has_nulls)
                NK_TRY(nk_group_states_expect_nulls(ctx, partials->items[i].states, input));
        }
    }
    NK_TRY(nk_find_repeats(ctx, grouping->key_count, partials->count, pieces,
                           grouping->layout.output_count ? merge_repeats : NULL, partials->items));
    return nk_parallel_for(ctx, partials->count, keep_firsts, &(keeping){partials->items, pieces});
}

/* The partial that one thread can fold the others into sooner than all can search them, or NULL. */
static nk_partial *fold_target(const nk_ctx *ctx, const nk_grouping *grouping, const nk_partials *partials)
{
    nk_partial *target = partials->items;
    int64_t groups = 0;
    for (nk_partial *partial = partials->items; partial < partials->items + partials->count; partial++) {
        if (partial->is_list)
            return NULL;
        groups += partial->groups;
        if (!grouping->ordered && partial->groups > target->groups)
            target = partial;
    }
    if (grouping->key_count == 0 || groups <= ctx->settings.morsel_rows)
        return target;
    /* The search takes about twice as long for a group as a lookup does. */
    const bool is_sooner = (groups - target->groups) * ctx->settings.threads <= 2 * groups;
    return is_sooner && groups <= LARGEST_FOLDED_INTO * ctx->settings.morsel_rows ? target : NULL;
}

static nk_status fold(nk_ctx *ctx, int key_count, nk_partial *source, nk_partial *target)
{
    for (int64_t first = 0; first < source->groups; first += ctx->settings.batch_rows) {
        NK_SCRATCH_SCOPE(ctx);
        const int64_t count = NK_MIN(ctx->settings.batch_rows, source->groups - first);
        nk_vector *keys;
        uint32_t *chosen;
        uint32_t *groups;
        NK_SCRATCH(ctx, chosen, count);
        NK_SCRATCH(ctx, groups, count);
        NK_TRY(nk_slice_columns(ctx, nk_group_table_keys(source->table), key_count, first, count, &keys));
        for (int64_t i = 0; i < count; i++)
            chosen[i] = (uint32_t)(first + i);
        NK_TRY(nk_partial_find(ctx, target, keys, count, groups));
        NK_TRY(nk_group_states_merge(ctx, target->states, groups, source->states, chosen, count));
    }
    nk_group_table_free(NK_MOVE(source->table));
    source->groups = 0;
    return NK_OK;
}

bool nk_partials_are_runs(const nk_grouping *grouping, nk_partials *partials)
{
    if (partials->count > 1)
        qsort(partials->items, (size_t)partials->count, sizeof *partials->items, compare_starts);
    return partials->count == 1 ? !partials->items->is_list : line_up_runs(partials, grouping->ordered);
}

nk_status nk_partials_merge(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials)
{
    const bool are_runs = nk_partials_are_runs(grouping, partials);
    nk_partial *target = are_runs ? NULL : fold_target(ctx, grouping, partials);
    for (nk_partial *partial = partials->items; partial < partials->items + partials->count; partial++) {
        if (!target)
            nk_group_table_seal(partial->table);
        else if (partial != target)
            NK_TRY(fold(ctx, grouping->key_count, partial, target));
    }
    if (target) {
        nk_group_table_seal(target->table);
        return NK_OK;
    }
    return are_runs ? merge_borders(ctx, partials) : merge_in_place(ctx, grouping, partials);
}

nk_status nk_partial_read(nk_ctx *ctx, const nk_grouping *grouping, const nk_partial *partial, int64_t first,
                          int64_t count, nk_vector *out)
{
    const uint32_t *picks = partial->kept ? partial->kept + first : NULL;
    if (picks && picks[count - 1] - picks[0] == count - 1) {
        first = picks[0];
        picks = NULL;
    }
    const nk_vector *keys = nk_group_table_keys(partial->table);
    if (!picks) {
        nk_vectors_slice(keys, grouping->key_count, first, count, out);
        return nk_group_states_finish(ctx, partial->states, first, count, out + grouping->key_count);
    }
    for (int k = 0; k < grouping->key_count; k++)
        NK_TRY(nk_vector_take(ctx, &keys[k], picks, count, &out[k]));
    const nk_group_states *states;
    NK_TRY(nk_group_states_take(ctx, partial->states, picks, count, &states));
    return nk_group_states_finish(ctx, states, 0, count, out + grouping->key_count);
}
