/* A radix sort of 64-bit entries: as many bits of the keys' fields as fit, above the row's number. That makes
 * it stable. Rows that tie on their entries are given the next bits, and sorted again.
 *
 * A range that outgrows the cache is split by its highest digit, by all threads if it is large. The others
 * are shared out, and two passes over their highest digits leave little for insertion to do. */
#include "exec/sort_order.h"

#include "exec/key_fields.h"
#include "exec/partition.h"

enum {
    INSERTION_ROWS = 24,
    DIGIT_BITS = 11,
    CACHED_MORSELS = 4,
    SPARE_BITS = 6, /* beyond those that could tell a range's rows apart, so that few tie by chance */
};

/* Entries that agree above their lowest `bits` bits of key. With none, they tie up to `place`. */
typedef struct {
    int64_t first;
    int64_t count;
    int bits;
    nk_key_place place;
} range;

typedef struct {
    range *items;
    int64_t count;
    int64_t capacity;
} range_list;

typedef struct {
    nk_key_list keys;
    int64_t rows;
    int64_t limit;
    int row_bits;
    uint64_t row_mask;
    bool is_numbered; /* until then the entries hold nothing */
    uint64_t *entries;
    uint64_t *spare;
    range_list shared_out;
    uint32_t *order;
} sorter;

static void range_list_destroy(range_list *list)
{
    nk_free(list->items);
}

static int bits_in(uint64_t number)
{
    return 64 - __builtin_clzll(number | 1);
}

void nk_sort_prefixes(const nk_vector *column, nk_sort_key key, uint64_t *out)
{
    if (column->type.id == NK_DECIMAL) {
        /* Most decimals fit the low half, where the high half would make them all tie. */
        const nk_int128 *values = column->values;
        for (int64_t i = 0; i < column->length; i++) {
            const int64_t clamped = (int64_t)NK_MAX(INT64_MIN, NK_MIN(INT64_MAX, values[i]));
            out[i] = (uint64_t)clamped ^ (key.descending ? (uint64_t)INT64_MAX : (uint64_t)1 << 63);
        }
    } else {
        nk_key_column_words(column, 1, key.descending, out);
    }
    for (int64_t i = 0; column->valid && i < column->length; i++)
        out[i] = column->valid[i] ? out[i] : key.nulls_first ? 0 : UINT64_MAX;
}

static nk_status add_range(nk_ctx *ctx, const sorter *s, range_list *list, range r)
{
    if (r.count < 2 || r.first >= s->limit || (r.bits == 0 && r.place.key == s->keys.count))
        return NK_OK;
    NK_RESERVE(ctx, list->items, list->capacity, list->count + 16);
    list->items[list->count++] = r;
    if (r.bits == 0 && r.count <= INSERTION_ROWS) {
        const nk_vector *column = s->keys.items[r.place.key].column;
        const int width = nk_type_width(column->type);
        for (int64_t i = r.first; i < r.first + r.count; i++)
            __builtin_prefetch((const char *)column->values + (s->entries[i] & s->row_mask) * width);
    }
    return NK_OK;
}

/* Queues the runs of `words` that agree from bit `shift` up, as ranges like `r`. */
static nk_status add_runs(nk_ctx *ctx, const sorter *s, range_list *list, const uint64_t *words, int shift,
                          range r)
{
    if (r.bits == 0 && r.place.key == s->keys.count)
        return NK_OK;
    for (int64_t end = 1; end < r.count; end++) {
        if ((words[end] ^ words[end - 1]) >> shift)
            continue;
        const int64_t begin = end - 1;
        while (++end < r.count && !((words[end] ^ words[begin]) >> shift)) {
        }
        NK_TRY(add_range(ctx, s, list, (range){r.first + begin, end - begin, r.bits, r.place}));
    }
    return NK_OK;
}

/* A few ties, by whole words. */
static nk_status sort_few_ties(nk_ctx *ctx, const sorter *s, range_list *list, range r)
{
    uint64_t *entries = s->entries + r.first;
    const nk_key_rows rows = {r.count, 1, entries, s->row_mask};
    NK_TRY(nk_key_skip_prefix(ctx, &s->keys, &rows, &r.place));
    if (r.place.key == s->keys.count)
        return NK_OK;
    uint64_t words[INSERTION_ROWS];
    nk_key_words(&s->keys, r.place, &rows, 0, r.count, words);
    for (int64_t i = 1; i < r.count; i++) {
        const uint64_t word = words[i];
        const uint64_t entry = entries[i];
        int64_t j = i;
        for (; j > 0 && words[j - 1] > word; j--) {
            words[j] = words[j - 1];
            entries[j] = entries[j - 1];
        }
        words[j] = word;
        entries[j] = entry;
    }
    r.place = nk_key_after(&s->keys, r.place);
    return add_runs(ctx, s, list, words, 0, r);
}

static void sort_by_insertion(uint64_t *entries, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        const uint64_t moving = entries[i];
        int64_t j = i;
        for (; j > 0 && entries[j - 1] > moving; j--)
            entries[j] = entries[j - 1];
        entries[j] = moving;
    }
}

/* By the two digits from bit `shift` up. */
static nk_status sort_by_digits(nk_ctx *ctx, uint64_t *entries, int64_t count, int shift, int digit_bits)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t digits = (int64_t)1 << digit_bits;
    const uint64_t mask = (uint64_t)digits - 1;
    const int upper = shift + digit_bits;
    uint64_t *between;
    uint32_t *low;
    NK_SCRATCH(ctx, between, count);
    NK_SCRATCH_ZEROED(ctx, low, 2 * digits);
    uint32_t *high = low + digits;
    for (int64_t i = 0; i < count; i++) {
        low[entries[i] >> shift & mask]++;
        high[entries[i] >> upper & mask]++;
    }
    for (uint32_t digit = 0, lows = 0, highs = 0; digit < digits; digit++) {
        low[digit] = lows += low[digit];
        high[digit] = highs += high[digit];
    }
    for (int64_t i = count - 1; i >= 0; i--)
        between[--low[entries[i] >> shift & mask]] = entries[i];
    for (int64_t i = count - 1; i >= 0; i--)
        entries[--high[between[i] >> upper & mask]] = between[i];
    return NK_OK;
}

static nk_status sort_in_cache(nk_ctx *ctx, const sorter *s, range_list *list, range r)
{
    uint64_t *entries = s->entries + r.first;
    uint64_t varying = 0;
    bool falls = false;
    if (r.count <= INSERTION_ROWS)
        sort_by_insertion(entries, r.count);
    for (int64_t i = 1; r.count > INSERTION_ROWS && i < r.count; i++) {
        varying |= entries[i] ^ entries[0];
        falls |= entries[i] < entries[i - 1];
    }
    r.bits = 0;
    if (falls) {
        const int bits = bits_in(varying) - s->row_bits;
        const int digit_bits =
            NK_MIN(DIGIT_BITS, (NK_MIN(bits, bits_in((uint64_t)r.count) + SPARE_BITS) + 1) / 2);
        r.bits = NK_MAX(0, bits - 2 * digit_bits);
        NK_TRY(sort_by_digits(ctx, entries, r.count, s->row_bits + r.bits, digit_bits));
    }
    if (r.bits == 0)
        return add_runs(ctx, s, list, entries, s->row_bits, r);
    /* Only the runs that the digits left are out of order. If none is long, insertion finishes them all. */
    bool has_long_run = false;
    for (int64_t i = INSERTION_ROWS; i < r.count; i += INSERTION_ROWS)
        has_long_run |= !((entries[i] ^ entries[i - INSERTION_ROWS]) >> (s->row_bits + r.bits));
    if (has_long_run)
        return add_runs(ctx, s, list, entries, s->row_bits + r.bits, r);
    sort_by_insertion(entries, r.count);
    r.bits = 0;
    return add_runs(ctx, s, list, entries, s->row_bits, r);
}

/* One pass over one range, in blocks. */
typedef struct {
    const sorter *s;
    range r;
    int64_t blocks;
    nk_key_field field; /* to append */
    int shift;          /* of the digit to split by */
    int64_t digits;
    int64_t *offsets;
} pass;

static int64_t block_start(const pass *p, int64_t block)
{
    return p->r.first + nk_block_start(p->r.count, p->blocks, block);
}

static nk_status run_blocks(nk_ctx *ctx, pass *p, nk_task task)
{
    return p->blocks == 1 ? task(ctx, p, 0) : nk_parallel_runs(ctx, p->blocks, task, p);
}

/* Puts a field, whose words are in `spare`, after the bits of key that the entries have. */
static nk_status append_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const pass *p = shared;
    const int row_bits = p->s->row_bits;
    const int bits = p->field.bits;
    const uint64_t row_mask = p->s->row_mask;
    const uint64_t kept = p->r.bits ? ~row_mask : 0;
    const int64_t end = block_start(p, block + 1);
    for (int64_t first = block_start(p, block); first < end; first += NK_KEY_TILE) {
        const int64_t count = NK_MIN(NK_KEY_TILE, end - first);
        uint64_t *restrict entries = p->s->entries + first;
        uint64_t values[NK_KEY_TILE];
        memcpy(values, p->s->spare + first, (size_t)count * sizeof *values);
        nk_key_squeeze(&p->field, values, count);
        if (!p->s->is_numbered) {
            for (int64_t i = 0; i < count; i++)
                entries[i] = values[i] << row_bits | (uint64_t)(first + i);
            continue;
        }
        for (int64_t i = 0; i < count; i++)
            entries[i] = (entries[i] & kept) << bits | values[i] << row_bits | (entries[i] & row_mask);
    }
    return NK_OK;
}

/* Gives ties their next bits of key. All the rows are read in sequence, which is cheap, so they get more. */
static nk_status pack(nk_ctx *ctx, sorter *s, range *r, int64_t blocks)
{
    const bool is_whole = r->count == s->rows;
    const nk_key_rows rows = {r->count, blocks, is_whole ? NULL : s->entries + r->first, s->row_mask};
    const int room = 64 - s->row_bits;
    const int enough = NK_MIN(room - SPARE_BITS, is_whole ? room : bits_in((uint64_t)r->count) + SPARE_BITS);
    while (r->place.key < s->keys.count && r->bits < enough) {
        pass p = {s, *r, blocks};
        NK_TRY(nk_key_survey(ctx, &s->keys, r->place, &rows, s->spare + r->first, &p.field));
        r->place = p.field.next;
        for (; p.field.bits > room - r->bits; p.field.bits--) {
            p.field.mask &= p.field.mask - 1;
            r->place = p.field.place; /* the ties will read the rest of it */
        }
        if (p.field.bits == 0)
            continue;
        NK_TRY(run_blocks(ctx, &p, append_block));
        r->bits += p.field.bits;
        if (!s->is_numbered)
            s->is_numbered = true;
    }
    return NK_OK;
}

static nk_status count_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const pass p = *(pass *)shared;
    const uint64_t *entries = p.s->entries;
    int64_t *counts = p.offsets + block * p.digits;
    for (int64_t i = block_start(&p, block), end = block_start(&p, block + 1); i < end; i++)
        counts[entries[i] >> p.shift & (uint64_t)(p.digits - 1)]++;
    return NK_OK;
}

static nk_status scatter_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const pass p = *(pass *)shared;
    const uint64_t *entries = p.s->entries;
    uint64_t *spare = p.s->spare + p.r.first;
    int64_t *next = p.offsets + block * p.digits;
    for (int64_t i = block_start(&p, block), end = block_start(&p, block + 1); i < end; i++) {
        uint64_t *to = &spare[next[entries[i] >> p.shift & (uint64_t)(p.digits - 1)]++];
        *to = entries[i];
        __builtin_prefetch(to + NK_PADDING / sizeof *to,
                           1); /* too many streams for the processor to follow */
    }
    return NK_OK;
}

static nk_status copy_block_back(nk_ctx *ctx, void *shared, int64_t block)
{
    const pass *p = shared;
    const int64_t first = block_start(p, block);
    memcpy(p->s->entries + first, p->s->spare + first,
           (size_t)(block_start(p, block + 1) - first) * sizeof(uint64_t));
    return NK_OK;
}

static bool digits_ascend(const pass *p)
{
    const uint64_t *entries = p->s->entries + p->r.first;
    for (int64_t i = 1; i < p->r.count; i++) {
        if (entries[i] >> p->shift < entries[i - 1] >> p->shift)
            return false;
    }
    return true;
}

static nk_status split(nk_ctx *ctx, sorter *s, range_list *list, range r, int64_t blocks)
{
    NK_SCRATCH_SCOPE(ctx);
    /* A field that fits one digit is finished at once. Otherwise the parts should still repay a pass. */
    const int wanted = NK_MAX(4, NK_MIN(DIGIT_BITS, bits_in((uint64_t)r.count) - DIGIT_BITS));
    const int digit_bits = r.bits <= DIGIT_BITS ? r.bits : wanted;
    r.bits -= digit_bits;
    pass p = {s, r, blocks, .shift = s->row_bits + r.bits, .digits = (int64_t)1 << digit_bits};
    int64_t *starts;
    NK_SCRATCH(ctx, starts, p.digits + 1);
    NK_SCRATCH_ZEROED(ctx, p.offsets, blocks * p.digits);
    NK_TRY(nk_ctx_check(ctx));
    NK_TRY(run_blocks(ctx, &p, count_block));
    nk_partition_offsets(p.offsets, blocks, p.digits, starts);
    if (!digits_ascend(&p)) {
        NK_TRY(run_blocks(ctx, &p, scatter_block));
        if (r.count == s->rows) {
            uint64_t *spent = s->entries;
            s->entries = s->spare;
            s->spare = spent;
        } else {
            NK_TRY(run_blocks(ctx, &p, copy_block_back));
        }
    }
    for (int64_t digit = 0; digit < p.digits; digit++) {
        const range part = {r.first + starts[digit], starts[digit + 1] - starts[digit], r.bits, r.place};
        NK_TRY(add_range(ctx, s, list, part));
    }
    return NK_OK;
}

/* One step towards the order of `r`. What remains to be done is added to `list`. */
static nk_status refine(nk_ctx *ctx, sorter *s, range_list *list, range r, int64_t blocks)
{
    if (r.bits == 0 && s->is_numbered) {
        r.place = nk_key_resume(&s->keys, r.place, (uint32_t)(s->entries[r.first] & s->row_mask));
        if (r.count <= INSERTION_ROWS)
            return sort_few_ties(ctx, s, list, r);
    }
    if (r.bits == 0)
        NK_TRY(pack(ctx, s, &r, blocks));
    if (r.bits == 0)
        return NK_OK;
    if (blocks > 1 || r.count > CACHED_MORSELS * ctx->settings.morsel_rows)
        return split(ctx, s, list, r, blocks);
    return sort_in_cache(ctx, s, list, r);
}

static nk_status sort_shared_out(nk_ctx *ctx, void *shared, int64_t index)
{
    sorter *s = shared;
    __attribute__((cleanup(range_list_destroy))) range_list stack = {0};
    for (range r = s->shared_out.items[index];; r = stack.items[--stack.count]) {
        NK_TRY(refine(ctx, s, &stack, r, 1));
        if (stack.count == 0)
            return NK_OK;
    }
}

static nk_status sort_all(nk_ctx *ctx, sorter *s)
{
    const int64_t large =
        NK_MAX(CACHED_MORSELS * ctx->settings.morsel_rows, s->rows / (8 * (int64_t)ctx->settings.threads));
    __attribute__((cleanup(range_list_destroy))) range_list stack = {0};
    if (s->rows > 1)
        NK_TRY(refine(ctx, s, &stack, (range){0, s->rows, 0, nk_key_start(&s->keys, 0)},
                      nk_block_count(ctx, s->rows)));
    while (stack.count > 0) {
        const range r = stack.items[--stack.count];
        if (r.count > large)
            NK_TRY(refine(ctx, s, &stack, r, nk_block_count(ctx, r.count)));
        else
            NK_TRY(add_range(ctx, s, &s->shared_out, r));
    }
    return nk_parallel_runs(ctx, s->shared_out.count, sort_shared_out, s);
}

static nk_status extract_block(nk_ctx *ctx, void *shared, int64_t block)
{
    const pass *p = shared;
    const sorter s = *p->s;
    for (int64_t i = block_start(p, block), end = block_start(p, block + 1); i < end; i++)
        s.order[i] = (uint32_t)(s.is_numbered ? s.entries[i] & s.row_mask : (uint64_t)i);
    return NK_OK;
}

static void sorter_destroy(sorter *s)
{
    nk_free(s->entries);
    nk_free(s->spare);
    nk_free(s->order);
    range_list_destroy(&s->shared_out);
}

nk_status nk_sort_order(nk_ctx *ctx, const nk_rowset *rows, int key_count, const nk_sort_key *keys,
                        int64_t limit, uint32_t **out)
{
    NK_TRY(nk_rowset_check_size(ctx, rows, "the input of a sort"));
    NK_SCRATCH_SCOPE(ctx);
    __attribute__((cleanup(sorter_destroy))) sorter s = {.rows = rows->rows, .limit = limit};
    s.row_bits = bits_in((uint64_t)NK_MAX(rows->rows - 1, 0));
    s.row_mask = ((uint64_t)1 << s.row_bits) - 1;
    NK_TRY(nk_key_list_of(ctx, rows->columns, key_count, keys, &s.keys));
    NK_NEW(ctx, s.entries, rows->rows);
    NK_NEW(ctx, s.spare, rows->rows);
    NK_TRY(sort_all(ctx, &s));
    nk_free(NK_MOVE(s.spare));
    NK_NEW(ctx, s.order, limit);
    pass wanted = {.s = &s, .r.count = limit, .blocks = nk_block_count(ctx, limit)};
    NK_TRY(run_blocks(ctx, &wanted, extract_block));
    *out = NK_MOVE(s.order);
    return NK_OK;
}
