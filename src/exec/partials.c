/* Runs of ascending keys that do not overlap only need their borders merged. A few small partials are
 * folded into the largest. Otherwise the groups are split by hash into partitions that fit the cache, and
 * each is merged by one thread. */
#include "exec/partials.h"

#include <stdlib.h>

#include "base/threads.h"
#include "exec/partition.h"
#include "kernel/keys.h"
#include "kernel/take.h"

enum {
    MOST_PARTITIONS = 1024,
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

/* Puts the partials in the order of their keys, if each is a run, and says whether none overlaps the next. */
static bool line_up_runs(nk_partials *partials)
{
    for (int64_t i = 0; i < partials->count; i++) {
        if (!bounds_of(&partials->items[i]).ascends)
            return false;
    }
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

/* One partial's groups, by partition. */
typedef struct {
    uint32_t *groups;
    int64_t *starts;
} split_groups;

typedef struct {
    const nk_grouping *grouping;
    const nk_partial *sources;
    int64_t source_count;
    split_groups *splits;
    nk_partial *targets;
    int64_t partitions;
} merging;

static void merging_destroy(merging *work)
{
    for (int64_t i = 0; work->splits && i < work->source_count; i++) {
        nk_free(work->splits[i].groups);
        nk_free(work->splits[i].starts);
    }
    nk_free(work->splits);
}

static nk_status label_groups(nk_ctx *ctx, const merging *work, const nk_partial *source, uint32_t *labels)
{
    const int key_count = work->grouping->key_count;
    for (int64_t first = 0; first < source->groups; first += NK_MAX_BATCH_ROWS) {
        NK_SCRATCH_SCOPE(ctx);
        const int64_t count = NK_MIN(NK_MAX_BATCH_ROWS, source->groups - first);
        nk_vector *keys;
        uint64_t *hashes;
        NK_SCRATCH(ctx, keys, key_count);
        NK_SCRATCH(ctx, hashes, count);
        for (int k = 0; k < key_count; k++)
            keys[k] = nk_vector_slice(&nk_group_table_keys(source->table)[k], first, count);
        NK_TRY(nk_keys_hash(ctx, key_count, keys, count, hashes));
        /* Not the high half, which places a key within its partition's table. */
        for (int64_t i = 0; i < count; i++)
            labels[first + i] = (uint32_t)(hashes[i] >> 16 & (uint64_t)(work->partitions - 1));
    }
    return NK_OK;
}

static nk_status split_source(nk_ctx *ctx, void *shared, int64_t index)
{
    const merging *work = shared;
    const nk_partial *source = &work->sources[index];
    split_groups *split = &work->splits[index];
    NK_AUTO_FREE uint32_t *labels = NULL;
    NK_NEW(ctx, labels, source->groups);
    NK_NEW(ctx, split->groups, source->groups);
    NK_NEW(ctx, split->starts, work->partitions + 1);
    NK_TRY(label_groups(ctx, work, source, labels));
    return nk_partition(ctx, labels, source->groups, 0, work->partitions, split->groups, split->starts);
}

/* Merges `count` groups of `source`, at most a batch, into `target`. */
static nk_status merge_groups(nk_ctx *ctx, int key_count, const nk_partial *source, const uint32_t *chosen,
                              int64_t count, nk_partial *target)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_batch all = {source->groups, key_count, nk_group_table_keys(source->table)};
    nk_batch keys;
    uint32_t *groups;
    NK_SCRATCH(ctx, groups, count);
    NK_TRY(nk_batch_take(ctx, &all, chosen, count, &keys));
    NK_TRY(nk_partial_find(ctx, target, keys.columns, count, groups));
    return nk_group_states_merge(ctx, target->states, groups, source->states, chosen, count);
}

static nk_status merge_partition(nk_ctx *ctx, void *shared, int64_t partition)
{
    const merging *work = shared;
    nk_partial *target = &work->targets[partition];
    NK_TRY(nk_partial_init(ctx, work->grouping, target));
    for (int64_t s = 0; s < work->source_count; s++) {
        const split_groups *split = &work->splits[s];
        const int64_t end = split->starts[partition + 1];
        for (int64_t first = split->starts[partition]; first < end; first += ctx->settings.batch_rows)
            NK_TRY(merge_groups(ctx, work->grouping->key_count, &work->sources[s], split->groups + first,
                                NK_MIN(ctx->settings.batch_rows, end - first), target));
    }
    nk_group_table_seal(target->table);
    return NK_OK;
}

static void spend(nk_partial *partial)
{
    nk_group_table_free(NK_MOVE(partial->table));
    partial->groups = 0;
}

/* The partial that one thread can fold the others into sooner than all can partition them, or NULL. */
static nk_partial *fold_target(const nk_ctx *ctx, const nk_partials *partials)
{
    nk_partial *largest = NULL;
    int64_t groups = 0;
    for (nk_partial *partial = partials->items; partial < partials->items + partials->count; partial++) {
        groups += partial->groups;
        if (!nk_group_table_is_sealed(partial->table) && (!largest || partial->groups > largest->groups))
            largest = partial;
    }
    if (!largest || groups > LARGEST_FOLDED_INTO * ctx->settings.morsel_rows)
        return NULL;
    /* Partitioning hashes each group twice, and builds every table anew. */
    const bool is_sooner = 2 * (groups - largest->groups) * ctx->settings.threads <= 3 * groups;
    return is_sooner || groups <= ctx->settings.morsel_rows / 2 ? largest : NULL;
}

static nk_status fold(nk_ctx *ctx, int key_count, const nk_partials *partials, nk_partial *target)
{
    NK_SCRATCH_SCOPE(ctx);
    uint32_t *chosen;
    NK_SCRATCH(ctx, chosen, ctx->settings.batch_rows);
    for (nk_partial *source = partials->items; source < partials->items + partials->count; source++) {
        if (source == target)
            continue;
        for (int64_t first = 0; first < source->groups; first += ctx->settings.batch_rows) {
            const int64_t count = NK_MIN(ctx->settings.batch_rows, source->groups - first);
            for (int64_t i = 0; i < count; i++)
                chosen[i] = (uint32_t)(first + i);
            NK_TRY(merge_groups(ctx, key_count, source, chosen, count, target));
        }
        spend(source);
    }
    nk_group_table_seal(target->table);
    return NK_OK;
}

static nk_status merge_by_hash(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials)
{
    int64_t groups = 0;
    for (int64_t i = 0; i < partials->count; i++)
        groups += partials->items[i].groups;
    int64_t partitions = 1;
    while (partitions < MOST_PARTITIONS && groups / partitions > ctx->settings.morsel_rows / 2)
        partitions *= 2;
    if (grouping->key_count == 0)
        partitions = 1;

    const int64_t sources = partials->count;
    NK_RESERVE(ctx, partials->items, partials->capacity, sources + partitions);
    memset(partials->items + sources, 0, (size_t)partitions * sizeof *partials->items);
    partials->count += partitions;
    __attribute__((cleanup(merging_destroy)))
    merging work = {grouping, partials->items, sources, NULL, partials->items + sources, partitions};
    NK_NEW_ZEROED(ctx, work.splits, sources);
    NK_TRY(nk_parallel_for(ctx, sources, split_source, &work));
    NK_TRY(nk_parallel_for(ctx, partitions, merge_partition, &work));
    for (int64_t i = 0; i < sources; i++)
        spend(&partials->items[i]);
    return NK_OK;
}

bool nk_partials_are_runs(nk_partials *partials)
{
    return partials->count <= 1 || line_up_runs(partials);
}

nk_status nk_partials_merge(nk_ctx *ctx, const nk_grouping *grouping, nk_partials *partials)
{
    const bool are_runs = nk_partials_are_runs(partials);
    nk_partial *target = are_runs ? NULL : fold_target(ctx, partials);
    if (target)
        return fold(ctx, grouping->key_count, partials, target);
    for (int64_t i = 0; i < partials->count; i++)
        nk_group_table_seal(partials->items[i].table);
    return are_runs ? merge_borders(ctx, partials) : merge_by_hash(ctx, grouping, partials);
}
