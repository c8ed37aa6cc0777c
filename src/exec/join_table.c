/* Every key maps to a slot, and every slot to a contiguous bucket of rows.
 *
 * One integer key in a modest range is dense: a bitmap says which values occur, and a value's rank in it is
 * its slot. That takes two bits per value of the range, so it stays in cache. Unique dense keys need no
 * buckets, and ascending ones not even a list of rows. Other keys are hashed to a directory, whose words hold
 * a bucket's end and a small Bloom filter of its keys, so that most misses touch nothing else. */
#include "exec/join_table.h"

#include "base/threads.h"
#include "exec/join_layout.h"
#include "exec/partition.h"
#include "exec/pipeline.h"
#include "kernel/take.h"

enum {
    DENSE_RANGE_ALWAYS = 1 << 14,
    DENSE_RANGE_PER_ROW = 256,
    /* A partition of this many slots is built within the cache. */
    PARTITION_BITS = 14,
    MOST_PARTITIONS = 1024,
    LONGEST_DISTINCT_BUCKET = 16,
};

typedef struct {
    nk_join_table *table;
    int64_t rows;
    int64_t blocks;
    const uint8_t *valid;  /* rows that can match; NULL for all */
    const uint64_t *words; /* by row */
    uint32_t *slots;       /* by row; `slot_count` for those that cannot match */
    int64_t slot_count;
    int64_t stretches;   /* of the bitmap */
    int64_t *key_counts; /* of each stretch, and then of all those before it */
    atomic_bool out_of_order;
    atomic_bool has_repeats; /* of a word, in a hashed table */
    int partition_shift;
    uint32_t *partitioned;
    int64_t *partition_starts;
} building;

void nk_join_table_free(nk_join_table *table)
{
    if (!table)
        return;
    nk_free(table->dense.blocks);
    nk_free(table->directory);
    nk_free(table->rows);
    nk_free(table->entries);
    nk_free(table);
}

bool nk_join_table_unique(const nk_join_table *table)
{
    return !table->directory || table->distinct_words;
}

static int64_t block_start(const building *work, int64_t block)
{
    return nk_block_start(work->rows, work->blocks, block);
}

static nk_status fill_words(nk_ctx *ctx, void *shared, int64_t block)
{
    const building *work = shared;
    const nk_join_table *table = work->table;
    const int64_t end = block_start(work, block + 1);
    for (int64_t first = block_start(work, block); first < end; first += NK_MAX_BATCH_ROWS) {
        NK_SCRATCH_SCOPE(ctx);
        const int64_t count = NK_MIN(NK_MAX_BATCH_ROWS, end - first);
        nk_vector *keys;
        NK_TRY(nk_slice_columns(ctx, table->keys, table->key_count, first, count, &keys));
        const uint64_t *words;
        NK_TRY(nk_join_words(ctx, table, keys, count, &words));
        memcpy((uint64_t *)work->words + first, words, (size_t)count * sizeof *words);
    }
    return NK_OK;
}

/* Neighbouring keys often share a block, so bits are gathered before each atomic write. */
static nk_status set_bits(nk_ctx *ctx, void *shared, int64_t block)
{
    building *work = shared;
    const nk_dense_keys dense = work->table->dense;
    const uint64_t *words = work->words;
    const int64_t end = block_start(work, block + 1);
    bool ascending = !work->valid;
    uint64_t pending_block = 0;
    uint32_t pending = 0;
    for (int64_t row = block_start(work, block); row < end; row++) {
        if (work->valid && !work->valid[row])
            continue;
        const uint64_t bit = words[row] - dense.min;
        ascending &= row == 0 || words[row - 1] - dense.min < bit;
        if (bit / 32 != pending_block) {
            __atomic_fetch_or(&dense.blocks[pending_block].bits, pending, __ATOMIC_RELAXED);
            pending_block = bit / 32;
            pending = 0;
        }
        pending |= 1U << bit % 32;
    }
    __atomic_fetch_or(&dense.blocks[pending_block].bits, pending, __ATOMIC_RELAXED);
    if (!ascending)
        atomic_store(&work->out_of_order, true);
    return NK_OK;
}

static nk_status assign_slots(nk_ctx *ctx, void *shared, int64_t block)
{
    const building *work = shared;
    const nk_join_table *table = work->table;
    const int64_t first = block_start(work, block);
    const int64_t end = block_start(work, block + 1);
    if (table->dense.blocks)
        NK_KERNELS(nk_join_kernels)
            ->ranks(&table->dense, work->words + first, end - first, work->slots + first);
    for (int64_t row = first; row < end && !table->dense.blocks; row++)
        work->slots[row] = (uint32_t)(nk_join_hash(table, work->words[row]) >> table->shift);
    for (int64_t row = first; row < end && work->valid; row++)
        work->slots[row] = work->valid[row] ? work->slots[row] : (uint32_t)work->slot_count;
    return NK_OK;
}

static nk_status place_unique(nk_ctx *ctx, void *shared, int64_t block)
{
    const building *work = shared;
    const int64_t end = block_start(work, block + 1);
    for (int64_t row = block_start(work, block); row < end; row++)
        work->table->rows[work->slots[row]] = (uint32_t)row;
    return NK_OK;
}

/* A long bucket is taken to have some, so that the search stays linear. */
static bool has_repeats(const nk_hashed_entry *entries, int64_t count)
{
    bool found = count > LONGEST_DISTINCT_BUCKET;
    for (int64_t i = 1; i < count && !found; i++) {
        for (int64_t j = 0; j < i; j++)
            found |= entries[j].word == entries[i].word;
    }
    return found;
}

static void look_for_repeats(building *work, int64_t first_slot, int64_t end_slot, int64_t start)
{
    const nk_join_table *table = work->table;
    bool found = atomic_load(&work->has_repeats);
    for (int64_t slot = first_slot; slot < NK_MIN(end_slot, work->slot_count) && !found; slot++) {
        const int64_t end = (int64_t)(table->directory[slot + 1] >> 32);
        found = has_repeats(table->entries + start, end - start);
        start = end;
    }
    if (found)
        atomic_store(&work->has_repeats, true);
}

/* A counting sort of one partition's rows by slot, with the directory's words as the counters. */
static nk_status fill_buckets(nk_ctx *ctx, void *shared, int64_t partition)
{
    building *work = shared;
    const nk_join_table *table = work->table;
    const uint64_t one = (uint64_t)1 << 32;
    uint64_t *ends = table->directory + 1;
    const int64_t first = work->partition_starts[partition];
    const int64_t end = work->partition_starts[partition + 1];
    const int64_t first_slot = partition << work->partition_shift;
    const int64_t end_slot = NK_MIN(work->slot_count + 1, (partition + 1) << work->partition_shift);
    memset(ends + first_slot, 0, (size_t)(end_slot - first_slot) * sizeof *ends);
    for (int64_t i = first; i < end; i++)
        ends[work->slots[work->partitioned[i]]] += one;
    uint64_t position = (uint64_t)first << 32;
    for (int64_t slot = first_slot; slot < end_slot; slot++) {
        const uint64_t size = ends[slot];
        ends[slot] = position;
        position += size;
    }
    for (int64_t i = first; i < end; i++) {
        const uint32_t row = work->partitioned[i];
        uint64_t *word = &ends[work->slots[row]];
        if (table->entries) {
            __builtin_prefetch(&work->words[work->partitioned[NK_MIN(i + NK_ROWS_AHEAD, end - 1)]]);
            table->entries[*word >> 32] = (nk_hashed_entry){work->words[row], row};
            *word |= nk_join_tag(nk_join_hash(table, work->words[row]));
        } else {
            table->rows[*word >> 32] = row;
        }
        *word += one;
    }
    if (table->entries)
        look_for_repeats(work, first_slot, end_slot, first);
    return NK_OK;
}

static nk_status make_buckets(nk_ctx *ctx, building *work)
{
    nk_join_table *table = work->table;
    work->partition_shift = ctx->settings.morsel_rows < 1 << PARTITION_BITS ? 2 : PARTITION_BITS;
    while (work->slot_count >> work->partition_shift >= MOST_PARTITIONS)
        work->partition_shift++;
    const int64_t partitions = (work->slot_count >> work->partition_shift) + 1;
    NK_AUTO_FREE uint32_t *partitioned = NULL;
    NK_NEW(ctx, partitioned, work->rows);
    work->partitioned = partitioned;
    NK_SCRATCH(ctx, work->partition_starts, partitions + 1);
    NK_TRY(nk_partition(ctx, work->slots, work->rows, work->partition_shift, partitions, partitioned,
                        work->partition_starts));
    NK_NEW(ctx, table->directory, work->slot_count + 2);
    table->directory[0] = 0;
    if (!table->dense.blocks) {
        NK_NEW(ctx, table->entries, work->rows + NK_JOIN_GLANCE);
        memset(table->entries + work->rows, 0, NK_JOIN_GLANCE * sizeof *table->entries);
    }
    NK_TRY(nk_parallel_for(ctx, partitions, fill_buckets, work));
    table->distinct_words = table->entries && !atomic_load(&work->has_repeats);
    table->live_entries = (int64_t)(table->directory[work->slot_count] >> 32);
    return NK_OK;
}

static nk_dense_block *stretch_of(const building *work, int64_t stretch, int64_t *count)
{
    const nk_dense_keys *dense = &work->table->dense;
    const int64_t all = (int64_t)dense->size / 32 + 1;
    const int64_t first = nk_block_start(all, work->stretches, stretch);
    *count = nk_block_start(all, work->stretches, stretch + 1) - first;
    return dense->blocks + first;
}

static nk_status count_stretch(nk_ctx *ctx, void *shared, int64_t stretch)
{
    const building *work = shared;
    int64_t count;
    const nk_dense_block *blocks = stretch_of(work, stretch, &count);
    work->key_counts[stretch] = NK_KERNELS(nk_join_kernels)->count_keys(blocks, count);
    return NK_OK;
}

static nk_status rank_stretch(nk_ctx *ctx, void *shared, int64_t stretch)
{
    const building *work = shared;
    int64_t count;
    nk_dense_block *blocks = stretch_of(work, stretch, &count);
    NK_KERNELS(nk_join_kernels)->fill_ranks(blocks, count, (uint32_t)work->key_counts[stretch]);
    return NK_OK;
}

/* Makes the bitmap and counts the slots, if the keys are dense. */
static nk_status try_dense(nk_ctx *ctx, building *work)
{
    int64_t min;
    int64_t max;
    const nk_vector words = nk_vector_flat(nk_type_of(NK_INT64), work->rows, work->words, work->valid);
    NK_TRY(nk_parallel_range(ctx, &words, &min, &max));
    const uint64_t span = min <= max ? (uint64_t)max - (uint64_t)min : 0;
    if (span > (uint64_t)(DENSE_RANGE_ALWAYS + work->rows * DENSE_RANGE_PER_ROW))
        return NK_OK;
    nk_dense_keys *dense = &work->table->dense;
    *dense = (nk_dense_keys){.min = (uint64_t)min, .size = span + 1};
    const int64_t count = (int64_t)dense->size / 32 + 1;
    NK_NEW(ctx, dense->blocks, count);
    NK_TRY(nk_parallel_clear(ctx, dense->blocks, count * (int64_t)sizeof *dense->blocks));
    NK_TRY(nk_parallel_runs(ctx, work->blocks, set_bits, work));
    work->stretches = nk_block_count(ctx, count / 4);
    NK_SCRATCH(ctx, work->key_counts, work->stretches);
    NK_TRY(nk_parallel_runs(ctx, work->stretches, count_stretch, work));
    int64_t bounds[2];
    nk_partition_offsets(work->key_counts, work->stretches, 1, bounds);
    work->slot_count = bounds[1];
    return nk_parallel_runs(ctx, work->stretches, rank_stretch, work);
}

static nk_status index_rows(nk_ctx *ctx, building *work)
{
    nk_join_table *table = work->table;
    if (table->exact_words)
        NK_TRY(try_dense(ctx, work));
    if (table->dense.blocks && !atomic_load(&work->out_of_order))
        return NK_OK;
    if (!table->dense.blocks) {
        table->shift = NK_MAX(33, __builtin_clzll((uint64_t)work->rows | 15));
        work->slot_count = (int64_t)1 << (64 - table->shift);
    }
    NK_AUTO_FREE uint32_t *slots = NULL;
    NK_NEW(ctx, slots, work->rows);
    work->slots = slots;
    NK_TRY(nk_parallel_runs(ctx, work->blocks, assign_slots, work));
    if (table->dense.blocks)
        NK_NEW(ctx, table->rows, work->rows);
    if (table->dense.blocks && work->slot_count == work->rows)
        return nk_parallel_runs(ctx, work->blocks, place_unique, work);
    return make_buckets(ctx, work);
}

nk_status nk_join_table_new(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows, bool nulls_equal,
                            nk_join_table **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_join_table) *table = NULL;
    NK_NEW(ctx, table, 1);
    *table = (nk_join_table){.key_count = key_count, .keys = keys};
    building work = {.table = table, .rows = rows, .blocks = nk_block_count(ctx, rows)};
    for (int k = 0; k < key_count; k++) {
        table->match_nulls |= nulls_equal && keys[k].valid;
        if (!nulls_equal)
            NK_TRY(nk_valid_intersect(ctx, work.valid, keys[k].valid, rows, &work.valid));
    }
    table->exact_words = key_count == 1 && !table->match_nulls && nk_type_is_word_integer(keys[0].type);

    NK_AUTO_FREE uint64_t *words = NULL;
    if (table->exact_words && nk_type_width(keys[0].type) == 8) {
        work.words = keys[0].values;
    } else {
        NK_NEW(ctx, words, rows);
        work.words = words;
        NK_TRY(nk_parallel_runs(ctx, work.blocks, fill_words, &work));
    }
    NK_TRY(index_rows(ctx, &work));
    *out = NK_MOVE(table);
    return NK_OK;
}
