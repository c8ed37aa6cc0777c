/* Only a word per row moves: part of its hash, and its number. The words are split by hash into partitions
 * that fit the cache, where a row with the hash of an earlier one is paired with it. The pairs are split
 * again by the block that their first row is in, and there the keys are compared. Keys that are nearly all
 * distinct are thus never read twice. The few rows whose hashes misled are settled at the end, by a table. */
#include "exec/repeats.h"

#include <stdlib.h>

#include "base/threads.h"
#include "exec/group_table.h"
#include "exec/partition.h"
#include "exec/pipeline.h"
#include "kernel/keys.h"
#include "kernel/take.h"

enum {
    /* More places to write to than this, and each write misses the TLB. */
    MOST_PARTITIONS = 1024,
    /* With few blocks, the repeats of one lie close together; with many, its own rows stay in the cache. */
    FEWEST_BLOCKS = 64,
    BLOCKS_PER_THREAD = 32,
    MOST_SHELVES = 1 << 12,
    MISLED = 2, /* in is_first, until it is settled */
};

/* A row's number is that of its block, shifted up, plus its place in the block. No block spans two pieces. */
typedef struct {
    int64_t piece;
    int64_t first; /* its first row's place in the piece */
    int64_t rows;
    int64_t start; /* and among all rows */
} block;

typedef struct {
    int key_count;
    int64_t piece_count;
    const nk_key_piece *pieces;
    nk_repeats_visitor visit;
    void *state;
    int shift;
    int64_t block_count;
    block *blocks;
    int64_t tasks;
    int64_t partitions;
    uint64_t tag_mask;
    int64_t *offsets;      /* per task and partition, and later per task and block */
    uint64_t *staged;      /* the hashes by row, and later the pairs by block */
    uint64_t *words;       /* by partition; each partition's pairs then replace its first words */
    int64_t *starts;       /* of the partitions */
    int64_t *pair_counts;  /* per partition */
    int64_t *block_starts; /* of each block's pairs */
    atomic_bool any_misled;
} search;

static void search_destroy(search *work)
{
    nk_free(work->offsets);
    nk_free(work->staged);
    nk_free(work->words);
}

static nk_status cut_blocks(nk_ctx *ctx, search *work, int64_t rows)
{
    const int64_t blocks = NK_MAX(FEWEST_BLOCKS, BLOCKS_PER_THREAD * (int64_t)ctx->settings.threads);
    work->shift = 63 - __builtin_clzll((uint64_t)(rows / NK_MAX(blocks, work->piece_count)) | 1);
    const int64_t size = (int64_t)1 << work->shift;
    NK_SCRATCH(ctx, work->blocks, rows / size + work->piece_count);
    int64_t start = 0;
    for (int64_t piece = 0; piece < work->piece_count; piece++) {
        for (int64_t first = 0; first < work->pieces[piece].rows; first += size) {
            const int64_t count = NK_MIN(size, work->pieces[piece].rows - first);
            work->blocks[work->block_count++] = (block){piece, first, count, start};
            start += count;
        }
    }
    if (work->block_count << work->shift > UINT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED,
                       "more than the limit of 2^31 keys are held in memory to be grouped");
    return NK_OK;
}

/* The high half of a hash is kept as the tag, so the partition comes from the low half. */
NK_INLINE uint64_t partition_of(uint64_t hash, int64_t partitions)
{
    return hash >> 16 & (uint64_t)(partitions - 1);
}

static nk_status hash_rows(nk_ctx *ctx, void *shared, int64_t task)
{
    const search *work = shared;
    const int64_t partitions = work->partitions;
    int64_t *restrict counts = work->offsets + task * partitions;
    const int64_t end = nk_block_start(work->block_count, work->tasks, task + 1);
    for (int64_t b = nk_block_start(work->block_count, work->tasks, task); b < end; b++) {
        const block own = work->blocks[b];
        memset(work->pieces[own.piece].is_first + own.first, 1, (size_t)own.rows);
        for (int64_t done = 0; done < own.rows; done += ctx->settings.batch_rows) {
            NK_SCRATCH_SCOPE(ctx);
            NK_TRY(nk_ctx_check(ctx));
            const int64_t count = NK_MIN(ctx->settings.batch_rows, own.rows - done);
            uint64_t *hashes = work->staged + own.start + done;
            nk_vector *keys;
            NK_TRY(nk_slice_columns(ctx, work->pieces[own.piece].keys, work->key_count, own.first + done,
                                    count, &keys));
            NK_TRY(nk_keys_hash(ctx, work->key_count, keys, count, hashes));
            for (int64_t i = 0; i < count; i++)
                counts[partition_of(hashes[i], partitions)]++;
        }
    }
    return NK_OK;
}

/* No word is zero, since a tag's lowest bit is set. */
static nk_status scatter_rows(nk_ctx *ctx, void *shared, int64_t task)
{
    const search *work = shared;
    const int64_t partitions = work->partitions;
    const uint64_t tag_mask = work->tag_mask;
    int64_t *restrict next = work->offsets + task * partitions;
    uint64_t *restrict words = work->words;
    const int64_t end = nk_block_start(work->block_count, work->tasks, task + 1);
    for (int64_t b = nk_block_start(work->block_count, work->tasks, task); b < end; b++) {
        const uint64_t *hashes = work->staged + work->blocks[b].start;
        const uint64_t first = (uint64_t)1 << 32 | (uint64_t)b << work->shift;
        for (int64_t i = 0, count = work->blocks[b].rows; i < count; i++) {
            uint64_t *word = &words[next[partition_of(hashes[i], partitions)]++];
            *word = (hashes[i] & tag_mask) | (first + (uint64_t)i);
            __builtin_prefetch(word + 8, 1);
        }
        NK_TRY(nk_ctx_check(ctx));
    }
    return NK_OK;
}

/* A pair is the number of a first row, and in its low half that of a repeat. */
static nk_status pair_partition(nk_ctx *ctx, const search *work, int64_t partition)
{
    NK_SCRATCH_SCOPE(ctx);
    uint64_t *words = work->words + work->starts[partition];
    const int64_t count = work->starts[partition + 1] - work->starts[partition];
    const int shift = NK_MAX(33, __builtin_clzll((uint64_t)(3 * count) | 3));
    const uint64_t last = UINT64_MAX >> shift;
    uint64_t *restrict slots;
    NK_SCRATCH_ZEROED(ctx, slots, (int64_t)last + 1);
    int64_t pairs = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t word = words[i];
        uint64_t position = word >> shift;
        /* One branch, for whether a row is a repeat cannot be predicted. */
        while (NK_UNLIKELY(NK_MIN(slots[position], (slots[position] ^ word) >> 32) != 0))
            position = (position + 1) & last;
        const uint64_t found = slots[position];
        slots[position] = found | (word & -(uint64_t)(found == 0));
        words[pairs] = found << 32 | (uint32_t)word;
        pairs += found != 0;
    }
    work->pair_counts[partition] = pairs;
    return nk_ctx_check(ctx);
}

static nk_status pair_rows(nk_ctx *ctx, void *shared, int64_t task)
{
    const search *work = shared;
    int64_t *restrict counts = work->offsets + task * work->block_count;
    const int shift = 32 + work->shift;
    memset(counts, 0, (size_t)work->block_count * sizeof *counts);
    const int64_t end = nk_block_start(work->partitions, work->tasks, task + 1);
    for (int64_t p = nk_block_start(work->partitions, work->tasks, task); p < end; p++) {
        NK_TRY(pair_partition(ctx, work, p));
        const uint64_t *pairs = work->words + work->starts[p];
        for (int64_t i = 0, count = work->pair_counts[p]; i < count; i++)
            counts[pairs[i] >> shift]++;
    }
    return NK_OK;
}

static nk_status scatter_pairs(nk_ctx *ctx, void *shared, int64_t task)
{
    const search *work = shared;
    int64_t *restrict next = work->offsets + task * work->block_count;
    uint64_t *restrict staged = work->staged;
    const int shift = 32 + work->shift;
    const int64_t end = nk_block_start(work->partitions, work->tasks, task + 1);
    for (int64_t p = nk_block_start(work->partitions, work->tasks, task); p < end; p++) {
        const uint64_t *pairs = work->words + work->starts[p];
        for (int64_t i = 0, count = work->pair_counts[p]; i < count; i++) {
            uint64_t *place = &staged[next[pairs[i] >> shift]++];
            *place = pairs[i];
            __builtin_prefetch(place + 8, 1);
        }
        NK_TRY(nk_ctx_check(ctx));
    }
    return NK_OK;
}

static int compare_repeats(const void *left, const void *right)
{
    const uint32_t a = (uint32_t) * (const uint64_t *)left;
    const uint32_t b = (uint32_t) * (const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Puts the pairs nearly in the order of their repeats: by shelf, which is a block or a part of one. */
static nk_status order_pairs(nk_ctx *ctx, const search *work, const uint64_t *pairs, int64_t count,
                             uint64_t *restrict out)
{
    if (count < work->block_count / 16) {
        memcpy(out, pairs, (size_t)count * sizeof *out);
        qsort(out, (size_t)count, sizeof *out, compare_repeats);
        return NK_OK;
    }
    int shift = work->shift;
    int64_t shelves = work->block_count;
    for (; shift > 0 && 2 * shelves <= NK_MIN(count, MOST_SHELVES); shift--)
        shelves *= 2;
    uint32_t *restrict next;
    NK_SCRATCH_ZEROED(ctx, next, shelves + 1);
    for (int64_t i = 0; i < count; i++)
        next[((uint32_t)pairs[i] >> shift) + 1]++;
    for (int64_t shelf = 0; shelf < shelves; shelf++)
        next[shelf + 1] += next[shelf];
    for (int64_t i = 0; i < count; i++)
        out[next[(uint32_t)pairs[i] >> shift]++] = pairs[i];
    return NK_OK;
}

static nk_status confirm(nk_ctx *ctx, search *work, nk_repeats repeats, uint32_t *rows, uint32_t *first_rows)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_key_piece *piece = &work->pieces[repeats.piece];
    uint8_t *equal;
    NK_SCRATCH(ctx, equal, repeats.count);
    if (!nk_keys_match(work->key_count, piece->keys, rows, work->pieces[repeats.first_piece].keys, first_rows,
                       repeats.count, equal))
        atomic_store(&work->any_misled, true);
    int64_t kept = 0;
    for (int64_t i = 0; i < repeats.count; i++) {
        piece->is_first[rows[i]] = equal[i] ? 0 : MISLED;
        rows[kept] = rows[i];
        first_rows[kept] = first_rows[i];
        kept += equal[i];
    }
    repeats = (nk_repeats){kept, repeats.piece, rows, repeats.first_piece, first_rows};
    return kept && work->visit ? work->visit(ctx, work->state, &repeats) : NK_OK;
}

static nk_status confirm_block(nk_ctx *ctx, void *shared, int64_t index)
{
    search *work = shared;
    const int64_t count = work->block_starts[index + 1] - work->block_starts[index];
    uint64_t *pairs = work->words + work->block_starts[index];
    uint32_t *rows;
    uint32_t *first_rows;
    NK_SCRATCH(ctx, rows, ctx->settings.batch_rows);
    NK_SCRATCH(ctx, first_rows, ctx->settings.batch_rows);
    NK_TRY(order_pairs(ctx, work, work->staged + work->block_starts[index], count, pairs));
    const int shift = work->shift;
    const uint32_t within = (1U << shift) - 1;
    const block own = work->blocks[index];
    for (int64_t i = 0; i < count;) {
        nk_repeats repeats = {.piece = work->blocks[(uint32_t)pairs[i] >> shift].piece,
                              .first_piece = own.piece};
        for (const int64_t end = NK_MIN(count, i + ctx->settings.batch_rows); i < end; i++) {
            const block *other = &work->blocks[(uint32_t)pairs[i] >> shift];
            if (other->piece != repeats.piece)
                break;
            rows[repeats.count] = (uint32_t)other->first + ((uint32_t)pairs[i] & within);
            first_rows[repeats.count++] = (uint32_t)own.first + ((uint32_t)(pairs[i] >> 32) & within);
        }
        NK_TRY(confirm(ctx, work, repeats, rows, first_rows));
        NK_TRY(nk_ctx_check(ctx));
    }
    return NK_OK;
}

typedef struct {
    int64_t piece;
    uint32_t row;
} place;

/* Each such row differs from the first with its hash, so it can only repeat another of them. */
static nk_status settle_misled(nk_ctx *ctx, const search *work)
{
    nk_type *types;
    NK_SCRATCH(ctx, types, work->key_count);
    for (int k = 0; k < work->key_count; k++)
        types[k] = work->pieces[0].keys[k].type;
    NK_AUTO(nk_group_table) *table = NULL;
    NK_AUTO_FREE place *firsts = NULL;
    int64_t capacity = 1;
    NK_NEW(ctx, firsts, capacity);
    NK_TRY(nk_group_table_new(ctx, work->key_count, types, &table));
    for (int64_t p = 0; p < work->piece_count; p++) {
        uint8_t *marks = work->pieces[p].is_first;
        const uint8_t *end = marks + work->pieces[p].rows;
        for (uint8_t *mark = marks; mark < end && (mark = memchr(mark, MISLED, (size_t)(end - mark)));
             mark++) {
            NK_SCRATCH_SCOPE(ctx);
            const uint32_t row = (uint32_t)(mark - marks);
            const int64_t known = nk_group_table_count(table);
            nk_vector *keys;
            uint32_t group;
            NK_TRY(nk_ctx_check(ctx));
            NK_TRY(nk_slice_columns(ctx, work->pieces[p].keys, work->key_count, row, 1, &keys));
            NK_TRY(nk_group_table_find(ctx, table, keys, 1, &group));
            NK_RESERVE(ctx, firsts, capacity, known + 1);
            *mark = group == known;
            if (*mark)
                firsts[group] = (place){p, row};
            else if (work->visit)
                NK_TRY(work->visit(ctx, work->state,
                                   &(nk_repeats){1, p, &row, firsts[group].piece, &firsts[group].row}));
        }
    }
    return NK_OK;
}

nk_status nk_find_repeats(nk_ctx *ctx, int key_count, int64_t piece_count, const nk_key_piece *pieces,
                          nk_repeats_visitor visit, void *state)
{
    assert(key_count > 0);
    NK_SCRATCH_SCOPE(ctx);
    __attribute__((cleanup(search_destroy))) search work = {key_count, piece_count, pieces, visit, state};
    int64_t rows = 0;
    for (int64_t i = 0; i < piece_count; i++)
        rows += pieces[i].rows;
    if (rows == 0)
        return NK_OK;
    NK_TRY(cut_blocks(ctx, &work, rows));
    work.tasks = nk_block_count(ctx, rows);
    work.partitions = 1;
    while (work.partitions < MOST_PARTITIONS && rows / work.partitions > ctx->settings.morsel_rows / 2)
        work.partitions *= 2;
    /* Tiny morsels, as in tests, make for short tags, which often mislead. */
    const int tag_bits = NK_MIN(32, 2 * (64 - __builtin_clzll((uint64_t)ctx->settings.morsel_rows)) + 2);
    work.tag_mask = UINT64_MAX << (64 - tag_bits);

    NK_NEW_ZEROED(ctx, work.offsets, work.tasks * NK_MAX(work.partitions, work.block_count));
    NK_NEW(ctx, work.staged, rows);
    NK_NEW(ctx, work.words, rows);
    NK_SCRATCH(ctx, work.starts, work.partitions + 1);
    NK_SCRATCH(ctx, work.pair_counts, work.partitions);
    NK_SCRATCH(ctx, work.block_starts, work.block_count + 1);
    NK_TRY(nk_parallel_runs(ctx, work.tasks, hash_rows, &work));
    nk_partition_offsets(work.offsets, work.tasks, work.partitions, work.starts);
    NK_TRY(nk_parallel_runs(ctx, work.tasks, scatter_rows, &work));
    NK_TRY(nk_parallel_runs(ctx, work.tasks, pair_rows, &work));
    nk_partition_offsets(work.offsets, work.tasks, work.block_count, work.block_starts);
    NK_TRY(nk_parallel_runs(ctx, work.tasks, scatter_pairs, &work));
    NK_TRY(nk_parallel_runs(ctx, work.block_count, confirm_block, &work));
    return atomic_load(&work.any_misled) ? settle_misled(ctx, &work) : NK_OK;
}
