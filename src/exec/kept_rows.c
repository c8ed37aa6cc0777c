/* The keys become one word a row: their fields side by side if those fit, or else a hash.
 *
 * Words of few bits are looked up in a bitmap. Others are partitioned, so that each partition's table stays
 * in the cache. No key is copied, and only rows with equal hashes are compared. */
#include "exec/kept_rows.h"

#include "exec/key_fields.h"
#include "exec/partition.h"
#include "kernel/keys.h"
#include "kernel/take.h"

enum {
    WORD_BITS = 64,
    SAMPLE_ROWS = 2048,
    MOST_BITS_PER_ROW = 16, /* in one bitmap */
    ALL_BITMAPS_PER_ROW = 64,
    BLOCK_MORSELS = 4,
    MOST_BLOCK_ROWS = 1 << 16,
    PARTITION_MORSELS = 2,
    MOST_PARTITION_BITS = 11,
    RARE_REPEATS = 32, /* one row in so many; a block with fewer leaves them all to the partitions */
};

typedef struct {
    nk_key_list keys;
    const nk_vector *columns;
    int64_t rows;
    nk_keep keep;
    uint8_t *kept;
    nk_key_field fields[WORD_BITS + 1];
    int field_count;
    int bits; /* more than WORD_BITS if the words are hashes */
} choosing;

static nk_status find_fields(nk_ctx *ctx, choosing *work, int64_t rows)
{
    const nk_key_rows first = {rows, nk_block_count(ctx, rows)};
    work->bits = work->field_count = 0;
    for (nk_key_place place = nk_key_start(&work->keys, 0);
         place.key < work->keys.count && work->bits <= WORD_BITS;) {
        nk_key_field *field = &work->fields[work->field_count];
        NK_TRY(nk_key_survey(ctx, &work->keys, place, &first, NULL, field));
        work->bits += field->bits;
        work->field_count += field->bits > 0;
        place = field->next;
    }
    return NK_OK;
}

/* For at most NK_KEY_TILE of the rows. */
static void pack_words(const choosing *work, const nk_key_rows *rows, int64_t first, int64_t count,
                       uint64_t *out)
{
    if (work->field_count == 0)
        memset(out, 0, (size_t)count * sizeof *out);
    for (int f = 0; f < work->field_count; f++) {
        const nk_key_field *field = &work->fields[f];
        const int bits = field->bits;
        uint64_t more[NK_KEY_TILE];
        nk_key_words(&work->keys, field->place, rows, first, count, f ? more : out);
        nk_key_squeeze(field, f ? more : out, count);
        for (int64_t i = 0; f > 0 && i < count; i++)
            out[i] = out[i] << bits | more[i];
    }
}

/* Each block of rows has a bitmap of its own, and then hears which words the blocks ahead of it saw. */
typedef struct {
    const choosing *work;
    bool backwards;
    uint8_t *kept;
    int64_t blocks;
    int64_t size; /* of a bitmap, in words */
    uint64_t *bitmaps;
} sweeping;

static nk_status sweep_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const sweeping s = *(sweeping *)shared;
    const int64_t begin = nk_block_start(s.work->rows, s.blocks, block);
    const int64_t length = nk_block_start(s.work->rows, s.blocks, block + 1) - begin;
    uint64_t *restrict seen = memset(s.bitmaps + block * s.size, 0, (size_t)s.size * sizeof *seen);
    for (int64_t done = 0; done < length; done += NK_KEY_TILE) {
        if (done % NK_MAX_BATCH_ROWS == 0)
            NK_TRY(nk_ctx_check(ctx));
        const int64_t count = NK_MIN(NK_KEY_TILE, length - done);
        const int64_t first = begin + (s.backwards ? length - done - count : done);
        uint64_t words[NK_KEY_TILE];
        uint8_t *restrict kept = s.kept + first;
        pack_words(s.work, &(nk_key_rows){0}, first, count, words);
        const int64_t step = s.backwards ? -1 : 1;
        for (int64_t i = s.backwards ? count - 1 : 0, end = i + step * count; i != end; i += step) {
            const uint64_t before = seen[words[i] / WORD_BITS];
            const uint64_t after = before | (uint64_t)1 << words[i] % WORD_BITS;
            seen[words[i] / WORD_BITS] = after;
            kept[i] = after != before;
        }
    }
    return NK_OK;
}

static nk_status recheck_piece(nk_ctx *ctx, void *shared, int64_t index)
{
    const sweeping s = *(sweeping *)shared;
    const int64_t block = index / s.blocks + !s.backwards;
    const uint64_t *seen = s.bitmaps + (s.backwards ? block + 1 : block - 1) * s.size;
    const int64_t piece = block * s.blocks + index % s.blocks;
    const int64_t end = nk_block_start(s.work->rows, s.blocks * s.blocks, piece + 1);
    for (int64_t first = nk_block_start(s.work->rows, s.blocks * s.blocks, piece); first < end;
         first += NK_KEY_TILE) {
        uint32_t places[NK_KEY_TILE + NK_PADDING];
        uint64_t rows[NK_KEY_TILE];
        uint64_t words[NK_KEY_TILE];
        const int64_t count = nk_mask_positions(s.kept + first, NK_MIN(NK_KEY_TILE, end - first), places);
        if (count == 0)
            continue;
        for (int64_t i = 0; i < count; i++)
            rows[i] = (uint64_t)first + places[i];
        pack_words(s.work, &(nk_key_rows){count, 1, rows, UINT64_MAX}, 0, count, words);
        for (int64_t i = 0; i < count; i++)
            s.kept[rows[i]] = ~seen[words[i] / WORD_BITS] >> words[i] % WORD_BITS & 1;
    }
    return NK_OK;
}

static nk_status sweep(nk_ctx *ctx, const choosing *work, bool backwards, uint8_t *kept)
{
    const int64_t size = ((int64_t)1 << work->bits) / WORD_BITS + 1;
    const int64_t most = NK_MIN(ctx->settings.threads, work->rows / ctx->settings.morsel_rows);
    const int64_t blocks = NK_MAX(1, NK_MIN(most, work->rows * ALL_BITMAPS_PER_ROW >> work->bits));
    NK_AUTO_FREE uint64_t *bitmaps = NULL;
    NK_NEW(ctx, bitmaps, blocks * size);
    sweeping s = {work, backwards, kept, blocks, size, bitmaps};
    NK_TRY(nk_parallel_for(ctx, blocks, sweep_block, &s));
    for (int64_t done = 1; done < blocks - 1; done++) {
        uint64_t *own = bitmaps + (backwards ? blocks - 1 - done : done) * size;
        const uint64_t *ahead = backwards ? own + size : own - size;
        for (int64_t i = 0; i < size; i++)
            own[i] |= ahead[i];
    }
    return nk_parallel_for(ctx, (blocks - 1) * blocks, recheck_piece, &s);
}

static nk_status by_bitmaps(nk_ctx *ctx, const choosing *work)
{
    NK_TRY(sweep(ctx, work, work->keep == NK_KEEP_LAST, work->kept));
    if (work->keep != NK_KEEP_UNIQUE)
        return NK_OK;
    NK_AUTO_FREE uint8_t *is_last = NULL;
    NK_NEW(ctx, is_last, work->rows);
    NK_TRY(sweep(ctx, work, true, is_last));
    uint8_t *kept = work->kept;
    for (int64_t row = 0, rows = work->rows; row < rows; row++)
        kept[row] &= is_last[row];
    return NK_OK;
}

/* Some rows and their well-mixed words. Those with equal keys are in row order. */
typedef struct {
    int64_t count;
    uint64_t *words;
    uint32_t *rows;
} candidates;

/* Gives each candidate the first one with its word or, if `careful`, its keys. The highest `shared_bits` bits
 * of the words tell nothing. */
NK_INLINE nk_status find_firsts(nk_ctx *ctx, const choosing *work, candidates list, int shared_bits,
                                bool careful, uint32_t *restrict firsts)
{
    NK_SCRATCH_SCOPE(ctx);
    const int shift = __builtin_clzll(2 * (uint64_t)list.count | 1);
    const uint64_t last = UINT64_MAX >> shift;
    uint32_t *restrict slots; /* a candidate, plus one */
    NK_SCRATCH_ZEROED(ctx, slots, (int64_t)last + 1);
    for (int64_t i = 0; i < list.count; i++) {
        const uint64_t word = list.words[i];
        uint64_t at = word << shared_bits >> shift;
        for (; slots[at]; at = (at + 1) & last) {
            if (list.words[slots[at] - 1] == word &&
                (!careful || nk_keys_equal(work->keys.count, work->columns, list.rows[i], work->columns,
                                           list.rows[slots[at] - 1])))
                break;
        }
        slots[at] = slots[at] ? slots[at] : (uint32_t)i + 1;
        firsts[i] = slots[at] - 1;
    }
    return NK_OK;
}

static bool keys_agree(const choosing *work, candidates list, const uint32_t *firsts)
{
    for (int64_t done = 0; done < list.count; done += NK_KEY_TILE) {
        uint32_t own[NK_KEY_TILE];
        uint32_t other[NK_KEY_TILE];
        uint8_t equal[NK_KEY_TILE];
        int64_t count = 0;
        for (int64_t i = done; i < NK_MIN(done + NK_KEY_TILE, list.count); i++) {
            own[count] = list.rows[i];
            other[count] = list.rows[firsts[i]];
            count += firsts[i] != i;
        }
        for (int k = 0; k < work->keys.count; k++) {
            if (!nk_type_is_bytes(work->columns[k].type))
                continue;
            const nk_string *strings = work->columns[k].values;
            for (int64_t i = 0; i < count; i++) {
                nk_string_prefetch(&strings[own[i]], 0);
                nk_string_prefetch(&strings[other[i]], 0);
            }
        }
        if (!nk_keys_match(work->keys.count, work->columns, own, work->columns, other, count, equal))
            return false;
    }
    return true;
}

/* Drops the rows that `keep` rules out, and leaves one candidate for each key. */
static nk_status drop_repeats(nk_ctx *ctx, const choosing *work, candidates *list, int shared_bits)
{
    NK_SCRATCH_SCOPE(ctx);
    uint32_t *firsts;
    uint32_t *repeats;
    NK_SCRATCH(ctx, firsts, list->count);
    NK_SCRATCH(ctx, repeats, list->count);
    NK_TRY(find_firsts(ctx, work, *list, shared_bits, false, firsts));
    if (work->bits > WORD_BITS && !keys_agree(work, *list, firsts))
        NK_TRY(find_firsts(ctx, work, *list, shared_bits, true, firsts));
    const candidates all = *list;
    int64_t count = 0;
    for (int64_t i = 0; i < all.count; i++) {
        repeats[count] = (uint32_t)i;
        count += firsts[i] != i;
    }
    uint8_t *kept = work->kept;
    const nk_keep keep = work->keep;
    for (int64_t r = 0; r < count; r++) {
        const uint32_t row = all.rows[repeats[r]];
        uint32_t *earlier = &all.rows[firsts[repeats[r]]];
        if (keep != NK_KEEP_LAST)
            kept[row] = 0;
        if (keep != NK_KEEP_FIRST)
            kept[*earlier] = 0;
        if (keep == NK_KEEP_LAST)
            *earlier = row;
    }
    int64_t left = 0;
    for (int64_t i = 0; i < all.count && count > 0; i++) {
        all.words[left] = all.words[i];
        all.rows[left] = all.rows[i];
        left += firsts[i] == i;
    }
    list->count -= count;
    return NK_OK;
}

/* Each block of rows is partitioned by itself, in the cache. A partition has a slice of every block. */
typedef struct {
    uint64_t *words;
    uint16_t *rows;   /* from the block's first */
    uint32_t *starts; /* of the slices */
} block_slices;

typedef struct {
    const choosing *work;
    int64_t block_rows;
    int64_t block_count;
    int bits;
    block_slices *blocks;
    nk_arena *memory; /* per thread */
    int threads;
} partitioning;

static void partitioning_destroy(partitioning *p)
{
    for (int i = 0; p->memory && i < p->threads; i++)
        nk_arena_destroy(&p->memory[i]);
}

static nk_status mixed_words(nk_ctx *ctx, const choosing *work, int64_t first, int64_t count, uint64_t *out)
{
    if (work->bits > WORD_BITS) {
        NK_SCRATCH_SCOPE(ctx);
        nk_vector *slices;
        NK_TRY(nk_slice_columns(ctx, work->columns, work->keys.count, first, count, &slices));
        return nk_keys_hash(ctx, work->keys.count, slices, count, out);
    }
    pack_words(work, &(nk_key_rows){0}, first, count, out);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t product = out[i] * 0x9e3779b97f4a7c15U; /* each step can be undone, so none collide */
        out[i] = (product ^ product >> 32) * 0x8bb84b93962eacc9U;
    }
    return NK_OK;
}

static nk_status list_block(nk_ctx *ctx, const choosing *work, int64_t first, candidates *list)
{
    NK_SCRATCH(ctx, list->words, list->count);
    NK_SCRATCH(ctx, list->rows, list->count);
    memset(work->kept + first, 1, (size_t)list->count);
    for (int64_t done = 0; done < list->count; done += NK_KEY_TILE)
        NK_TRY(mixed_words(ctx, work, first + done, NK_MIN(NK_KEY_TILE, list->count - done),
                           list->words + done));
    for (int64_t i = 0; i < list->count; i++)
        list->rows[i] = (uint32_t)(first + i);

    const candidates sample = {NK_MIN(SAMPLE_ROWS, list->count), list->words, list->rows};
    uint32_t firsts[SAMPLE_ROWS];
    NK_TRY(find_firsts(ctx, work, sample, 0, false, firsts));
    int64_t repeats = 0;
    for (int64_t i = 0; i < sample.count; i++)
        repeats += firsts[i] != i;
    return repeats * RARE_REPEATS > sample.count ? drop_repeats(ctx, work, list, 0) : NK_OK;
}

static nk_status partition_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const partitioning *p = shared;
    const int64_t first = block * p->block_rows;
    const int64_t partitions = (int64_t)1 << p->bits;
    const int shift = WORD_BITS - p->bits;
    candidates list = {NK_MIN(p->block_rows, p->work->rows - first)};
    NK_TRY(list_block(ctx, p->work, first, &list));
    block_slices out;
    NK_ARENA_NEW(ctx, &p->memory[ctx->worker], out.words, list.count);
    NK_ARENA_NEW(ctx, &p->memory[ctx->worker], out.rows, list.count);
    NK_ARENA_ZEROED(ctx, &p->memory[ctx->worker], out.starts, partitions + 1);
    for (int64_t i = 0; i < list.count; i++)
        out.starts[list.words[i] >> shift]++;
    for (int64_t partition = 1; partition <= partitions; partition++)
        out.starts[partition] += out.starts[partition - 1];
    for (int64_t i = list.count - 1; i >= 0; i--) {
        const uint32_t place = --out.starts[list.words[i] >> shift];
        out.words[place] = list.words[i];
        out.rows[place] = (uint16_t)(list.rows[i] - first);
    }
    p->blocks[block] = out;
    return NK_OK;
}

static nk_status search_partition(nk_ctx *ctx, void *shared, int64_t partition)
{
    const partitioning *p = shared;
    candidates list = {0};
    for (int64_t block = 0; block < p->block_count; block++) {
        const block_slices *own = &p->blocks[block];
        list.count += own->starts[partition + 1] - own->starts[partition];
        __builtin_prefetch(own->words + own->starts[partition]);
        __builtin_prefetch(own->rows + own->starts[partition]);
    }
    NK_SCRATCH(ctx, list.words, list.count);
    NK_SCRATCH(ctx, list.rows, list.count);
    for (int64_t block = 0, place = 0; block < p->block_count; block++) {
        const block_slices own = p->blocks[block];
        const uint32_t first = (uint32_t)(block * p->block_rows);
        for (int64_t i = own.starts[partition], end = own.starts[partition + 1]; i < end; i++, place++) {
            list.words[place] = own.words[i];
            list.rows[place] = first + own.rows[i];
        }
    }
    return drop_repeats(ctx, p->work, &list, p->bits);
}

static nk_status by_partitions(nk_ctx *ctx, const choosing *work)
{
    const int64_t morsel = ctx->settings.morsel_rows;
    __attribute__((cleanup(partitioning_destroy))) partitioning p = {
        work, NK_MIN(MOST_BLOCK_ROWS, BLOCK_MORSELS * morsel), .threads = ctx->settings.threads};
    p.block_count = (work->rows + p.block_rows - 1) / p.block_rows;
    p.bits = NK_MIN(MOST_PARTITION_BITS,
                    WORD_BITS - __builtin_clzll((uint64_t)(work->rows / (PARTITION_MORSELS * morsel)) | 1));
    NK_SCRATCH(ctx, p.blocks, p.block_count);
    NK_SCRATCH_ZEROED(ctx, p.memory, p.threads);
    NK_TRY(nk_parallel_runs(ctx, p.block_count, partition_block, &p));
    return nk_parallel_runs(ctx, (int64_t)1 << p.bits, search_partition, &p);
}

nk_status nk_mark_kept_rows(nk_ctx *ctx, const nk_rowset *rows, int key_count, const int *keys, nk_keep keep,
                            uint8_t *kept)
{
    NK_TRY(nk_rowset_check_size(ctx, rows, "the input of a search for duplicates"));
    NK_SCRATCH_SCOPE(ctx);
    nk_vector *columns;
    nk_sort_key *ascending;
    NK_TRY(nk_flat_columns(ctx, rows->columns, key_count, keys, &columns));
    NK_SCRATCH(ctx, ascending, key_count);
    for (int k = 0; k < key_count; k++)
        ascending[k] = (nk_sort_key){k};
    choosing work = {.columns = columns, .rows = rows->rows, .keep = keep, .kept = kept};
    NK_TRY(nk_key_list_of(ctx, columns, key_count, ascending, &work.keys));
    NK_TRY(find_fields(ctx, &work, NK_MIN(SAMPLE_ROWS, work.rows)));
    if (work.bits <= WORD_BITS && work.rows > SAMPLE_ROWS)
        NK_TRY(find_fields(ctx, &work, work.rows));
    const bool is_dense =
        work.bits < WORD_BITS && (uint64_t)1 << work.bits <= (uint64_t)work.rows * MOST_BITS_PER_ROW;
    return is_dense ? by_bitmaps(ctx, &work) : by_partitions(ctx, &work);
}
