/* Every key maps to a slot, and every slot to a contiguous bucket of rows.
 *
 * One integer key in a modest range is dense: a bitmap says which values occur, and a value's rank in it is
 * its slot. That takes two bits per value of the range, so it stays in cache. Unique dense keys need no
 * buckets, and ascending ones not even a list of rows. Other keys are hashed to a directory, whose words hold
 * a bucket's end and a small Bloom filter of its keys, so that most misses touch nothing else. */
#include "exec/join_table.h"

#include "base/threads.h"
#include "exec/partition.h"
#include "kernel/join_loops.h"
#include "kernel/keys.h"
#include "kernel/take.h"
#include "kernel/words.h"

enum {
    DENSE_RANGE_ALWAYS = 1 << 14,
    DENSE_RANGE_PER_ROW = 256,
    /* A partition of this many slots is built within the cache. */
    PARTITION_BITS = 14,
    MOST_PARTITIONS = 1024,
    AHEAD = 16,
};

/* Side by side, so that one cache miss fetches both. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} hashed_entry;

struct nk_join_table {
    int key_count;
    const nk_vector *keys;
    bool match_nulls;    /* nulls are keys, and the build side has some */
    bool exact_words;    /* a word is the key itself, not a hash of it */
    nk_dense_keys dense; /* if it has blocks */
    int shift;           /* from a hash to its slot */
    /* directory[slot + 1] is the end of the slot's bucket, shifted up by 32, and its Bloom bits. */
    uint64_t *directory;
    uint32_t *rows;        /* by entry, for dense keys; NULL if entry and row are the same */
    hashed_entry *entries; /* for the others */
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
    return !table->directory;
}

static uint64_t hash_of(const nk_join_table *table, uint64_t word)
{
    return table->exact_words ? nk_hash_word(word) : word;
}

static uint32_t bloom_bits(uint64_t hash)
{
    return 1U << (hash >> 8 & 31) | 1U << (hash >> 13 & 31) | 1U << (hash >> 18 & 31);
}

static nk_status words_of(nk_ctx *ctx, const nk_join_table *table, const nk_vector *keys, int64_t rows,
                          const uint64_t **out)
{
    if (table->exact_words)
        return nk_vector_as_int64(ctx, &keys[0], (const int64_t **)out);
    uint64_t *hashes;
    NK_SCRATCH(ctx, hashes, rows);
    *out = hashes;
    return nk_keys_hash(ctx, table->key_count, keys, rows, hashes);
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
        NK_SCRATCH(ctx, keys, table->key_count);
        for (int k = 0; k < table->key_count; k++)
            keys[k] = nk_vector_slice(&table->keys[k], first, count);
        const uint64_t *words;
        NK_TRY(words_of(ctx, table, keys, count, &words));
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
        work->slots[row] = (uint32_t)(hash_of(table, work->words[row]) >> table->shift);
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

/* A counting sort of one partition's rows by slot, with the directory's words as the counters. */
static nk_status fill_buckets(nk_ctx *ctx, void *shared, int64_t partition)
{
    const building *work = shared;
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
            __builtin_prefetch(&work->words[work->partitioned[NK_MIN(i + AHEAD, end - 1)]]);
            table->entries[*word >> 32] = (hashed_entry){work->words[row], row};
            *word |= bloom_bits(hash_of(table, work->words[row]));
        } else {
            table->rows[*word >> 32] = row;
        }
        *word += one;
    }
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
        NK_NEW(ctx, table->entries, work->rows + 2);
        memset(table->entries + work->rows, 0, 2 * sizeof *table->entries); /* a probe reads past a bucket */
    }
    return nk_parallel_for(ctx, partitions, fill_buckets, work);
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

static int64_t find_candidates(const nk_join_table *table, const nk_join_probe *probe, int64_t rows)
{
    const uint64_t *ends = table->directory + 1;
    const int shift = table->shift;
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        __builtin_prefetch(&ends[hash_of(table, probe->words[NK_MIN(row + AHEAD, rows - 1)]) >> shift]);
        const uint64_t hash = hash_of(table, probe->words[row]);
        const uint64_t slot = hash >> shift;
        probe->rows[count] = (uint32_t)row;
        probe->slots[count] = (uint32_t)slot;
        count += (bloom_bits(hash) & ~(uint32_t)ends[slot]) == 0;
    }
    return count;
}

NK_INLINE void prefetch_bucket(const nk_join_probe *probe, const nk_join_table *table, int64_t candidate)
{
    const uint64_t first = table->directory[probe->slots[NK_MIN(candidate, probe->count - 1)]] >> 32;
    __builtin_prefetch(&table->entries[first]);
    __builtin_prefetch(&table->entries[first + 1].row);
}

nk_status nk_join_probe_start(nk_ctx *ctx, const nk_join_table *table, const nk_vector *keys, int64_t rows,
                              nk_join_probe *out)
{
    *out = (nk_join_probe){.table = table, .keys = keys};
    NK_SCRATCH(ctx, out->rows, rows);
    NK_SCRATCH(ctx, out->slots, rows);
    NK_SCRATCH(ctx, out->equal, ctx->settings.batch_rows);
    NK_TRY(words_of(ctx, table, keys, rows, &out->words));
    const int64_t count =
        table->dense.blocks
            ? NK_KERNELS(nk_join_kernels)->find(&table->dense, out->words, rows, out->rows, out->slots)
            : find_candidates(table, out, rows);
    /* Where keys are compared, a null fails to match of itself; here the word under it must not count. */
    const uint8_t *valid = table->exact_words ? keys[0].valid : NULL;
    out->count = valid ? 0 : count;
    for (int64_t i = 0; valid && i < count; i++) {
        out->rows[out->count] = out->rows[i];
        out->slots[out->count] = out->slots[i];
        out->count += valid[out->rows[i]];
    }
    return NK_OK;
}

NK_INLINE uint32_t row_of(const nk_join_table *table, int64_t entry)
{
    return table->entries ? table->entries[entry].row : table->rows[entry];
}

static int64_t unique_matches(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows)
{
    memcpy(probe_rows, probe->rows, (size_t)probe->count * sizeof *probe_rows);
    if (probe->table->rows)
        nk_gather(probe->table->rows, sizeof *build_rows, probe->slots, probe->count, build_rows);
    else
        memcpy(build_rows, probe->slots, (size_t)probe->count * sizeof *build_rows);
    return probe->count;
}

static int64_t drop_collisions(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows,
                               int64_t count)
{
    const nk_join_table *table = probe->table;
    if (table->exact_words || nk_keys_match(table->key_count, probe->keys, probe_rows, table->keys,
                                            build_rows, count, probe->equal))
        return count;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        probe_rows[kept] = probe_rows[i];
        build_rows[kept] = build_rows[i];
        kept += probe->equal[i];
    }
    return kept;
}

int64_t nk_join_probe_next(const nk_ctx *ctx, nk_join_probe *probe, uint32_t *probe_rows,
                           uint32_t *build_rows)
{
    const nk_join_table table = *probe->table;
    if (nk_join_table_unique(&table)) {
        probe->next = probe->count;
        return unique_matches(probe, probe_rows, build_rows);
    }
    const int64_t capacity = ctx->settings.batch_rows;
    int64_t count = 0;
    int64_t next = probe->next;
    int64_t taken = probe->taken;
    for (; next < probe->count; next++, taken = 0) {
        const uint32_t row = probe->rows[next];
        const uint64_t word = probe->words[row];
        const int64_t first = (int64_t)(table.directory[probe->slots[next]] >> 32);
        const int64_t end = (int64_t)(table.directory[probe->slots[next] + 1] >> 32);
        int64_t entry = first + taken;
        if (table.entries) {
            prefetch_bucket(probe, &table, next + AHEAD);
            /* Most buckets have one entry or two, and which it is cannot be predicted. */
            for (; entry < end && count + 2 <= capacity; entry += 2) {
                probe_rows[count] = row;
                build_rows[count] = table.entries[entry].row;
                count += table.entries[entry].word == word;
                probe_rows[count] = row;
                build_rows[count] = table.entries[entry + 1].row;
                count += (table.entries[entry + 1].word == word) & (entry + 1 < end);
            }
        }
        for (; entry < end && count < capacity; entry++) {
            probe_rows[count] = row;
            build_rows[count] = row_of(&table, entry);
            count += !table.entries || table.entries[entry].word == word;
        }
        taken = entry - first;
        if (entry < end)
            break;
    }
    probe->next = next;
    probe->taken = taken;
    return drop_collisions(probe, probe_rows, build_rows, count);
}

/* The first row of the candidate's bucket with its word and, if `compare`, its very key. */
NK_INLINE uint32_t first_match(const nk_join_probe *probe, int64_t candidate, bool compare)
{
    const nk_join_table *table = probe->table;
    const uint32_t row = probe->rows[candidate];
    const int64_t end = (int64_t)(table->directory[probe->slots[candidate] + 1] >> 32);
    if (table->entries)
        prefetch_bucket(probe, table, candidate + AHEAD);
    for (int64_t entry = (int64_t)(table->directory[probe->slots[candidate]] >> 32); entry < end; entry++) {
        if ((!table->entries || table->entries[entry].word == probe->words[row]) &&
            (!compare ||
             nk_keys_equal(table->key_count, probe->keys, row, table->keys, row_of(table, entry))))
            return row_of(table, entry);
    }
    return UINT32_MAX;
}

NK_INLINE int64_t first_matches(const nk_join_probe *probe, bool compare, uint32_t *probe_rows,
                                uint32_t *build_rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < probe->count; i++) {
        probe_rows[count] = probe->rows[i];
        build_rows[count] = first_match(probe, i, compare);
        count += build_rows[count] != UINT32_MAX;
    }
    return count;
}

int64_t nk_join_probe_firsts(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows)
{
    if (nk_join_table_unique(probe->table))
        return unique_matches(probe, probe_rows, build_rows);
    const int64_t count = first_matches(probe, false, probe_rows, build_rows);
    if (drop_collisions(probe, probe_rows, build_rows, count) == count)
        return count;
    return first_matches(probe, true, probe_rows, build_rows);
}
