/* Count per block, add up, scatter per block. */
#include "exec/partition.h"

#include "base/threads.h"
#include "kernel/words.h"

typedef struct {
    const uint32_t *labels;
    int64_t count;
    int shift;
    int64_t partitions;
    int64_t blocks;
    int64_t *offsets;
    uint32_t *rows;
} partitioning;

static nk_status count_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const partitioning work = *(partitioning *)shared;
    int64_t *counts = work.offsets + block * work.partitions;
    const int64_t end = nk_block_start(work.count, work.blocks, block + 1);
    for (int64_t row = nk_block_start(work.count, work.blocks, block); row < end; row++)
        counts[(uint64_t)work.labels[row] >> work.shift]++;
    return NK_OK;
}

static nk_status scatter_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const partitioning work = *(partitioning *)shared;
    int64_t *next = work.offsets + block * work.partitions;
    const int64_t end = nk_block_start(work.count, work.blocks, block + 1);
    for (int64_t row = nk_block_start(work.count, work.blocks, block); row < end; row++)
        work.rows[next[(uint64_t)work.labels[row] >> work.shift]++] = (uint32_t)row;
    return NK_OK;
}

void nk_partition_offsets(int64_t *counts, int64_t blocks, int64_t partitions, int64_t *starts)
{
    int64_t total = 0;
    for (int64_t partition = 0; partition < partitions; partition++) {
        starts[partition] = total;
        for (int64_t block = 0; block < blocks; block++) {
            const int64_t count = counts[block * partitions + partition];
            counts[block * partitions + partition] = total;
            total += count;
        }
    }
    starts[partitions] = total;
}

nk_status nk_partition(nk_ctx *ctx, const uint32_t *labels, int64_t count, int shift, int64_t partitions,
                       uint32_t *rows, int64_t *starts)
{
    NK_SCRATCH_SCOPE(ctx);
    partitioning work = {labels, count, shift, partitions, nk_block_count(ctx, count), NULL, rows};
    NK_SCRATCH_ZEROED(ctx, work.offsets, work.blocks * partitions);
    NK_TRY(nk_parallel_runs(ctx, work.blocks, count_block, &work));
    nk_partition_offsets(work.offsets, work.blocks, partitions, starts);
    return nk_parallel_runs(ctx, work.blocks, scatter_block, &work);
}

typedef struct {
    char *memory;
    int64_t bytes;
    int64_t blocks;
} clearing;

static nk_status clear_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const clearing *work = shared;
    const int64_t first = nk_block_start(work->bytes, work->blocks, block);
    memset(work->memory + first, 0, (size_t)(nk_block_start(work->bytes, work->blocks, block + 1) - first));
    return NK_OK;
}

nk_status nk_parallel_clear(nk_ctx *ctx, void *memory, int64_t bytes)
{
    clearing work = {memory, bytes, nk_block_count(ctx, bytes / NK_ALIGNMENT)};
    return nk_parallel_runs(ctx, work.blocks, clear_block, &work);
}

typedef struct {
    const nk_vector *integers;
    int64_t blocks;
    int64_t (*bounds)[2];
} ranging;

static nk_status range_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const ranging *work = shared;
    int64_t *bounds = work->bounds[block];
    bounds[0] = INT64_MAX;
    bounds[1] = INT64_MIN;
    const int64_t end = nk_block_start(work->integers->length, work->blocks, block + 1);
    for (int64_t first = nk_block_start(work->integers->length, work->blocks, block); first < end;
         first += NK_MAX_BATCH_ROWS) {
        const nk_vector part = nk_vector_slice(work->integers, first, NK_MIN(NK_MAX_BATCH_ROWS, end - first));
        NK_TRY(nk_vector_widen_range(ctx, &part, &bounds[0], &bounds[1]));
    }
    return NK_OK;
}

nk_status nk_parallel_range(nk_ctx *ctx, const nk_vector *integers, int64_t *min, int64_t *max)
{
    NK_SCRATCH_SCOPE(ctx);
    ranging work = {integers, nk_block_count(ctx, integers->length)};
    NK_SCRATCH(ctx, work.bounds, work.blocks);
    NK_TRY(nk_parallel_runs(ctx, work.blocks, range_block, &work));
    *min = INT64_MAX;
    *max = INT64_MIN;
    for (int64_t block = 0; block < work.blocks; block++) {
        *min = NK_MIN(*min, work.bounds[block][0]);
        *max = NK_MAX(*max, work.bounds[block][1]);
    }
    return NK_OK;
}
