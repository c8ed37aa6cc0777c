/* The table starts with the cheapest method that its keys allow, and moves on when they stop allowing it:
 *
 *   runs    one integer key that ascends: a new value is a new group, and nothing is looked up
 *   direct  integer keys in modest ranges: an array from their values to the group
 *   hashed  open addressing, with keys compared a column at a time after the lookup
 *
 * In front of these, keys that are all dictionaries go through a cache indexed by their codes. Hashed keys
 * with few values are given codes for it. */
#include "exec/group_table.h"

#include "exec/key_codes.h"
#include "exec/pipeline.h"
#include "kernel/key_loops.h"
#include "kernel/keys.h"
#include "kernel/take.h"
#include "kernel/words.h"

enum {
    DIRECT_RANGE_PER_ROW = 256,
    DIRECT_RANGE_PER_GROUP = 16,
    DIRECT_RANGE_IN_CACHE = 1 << 20,
    CODES_ALWAYS_CACHED = 1 << 12,
    CODES_PER_ROW = 16,
    MOST_CODES = 1 << 22,
    LARGEST_DIRECT = 1 << 30,
};

typedef enum {
    RUNS,
    DIRECT,
    HASHED,
    LISTED,
} method;

typedef struct {
    uint64_t dictionary;
    bool own_codes; /* and not those of the key before it */
} code_source;

struct nk_group_table {
    int key_count;
    nk_vector *keys;
    int64_t count;
    int64_t capacity;
    nk_arena strings;
    int64_t rows_seen;
    method method;
    int64_t first; /* of the runs */
    int64_t last;
    /* In `direct`, `slots` and `cache`, a group is stored plus one. */
    uint32_t *direct;
    nk_key_axis *axes;
    uint64_t *slots; /* the high half of a hash, then a group */
    int shift;
    code_source *sources;
    int64_t source_rows; /* seen with these dictionaries */
    uint32_t *cache;
    nk_key_codes *codes;
};

nk_status nk_group_table_new(nk_ctx *ctx, int key_count, const nk_type *types, nk_group_table **out)
{
    NK_AUTO(nk_group_table) *table = NULL;
    NK_NEW_ZEROED(ctx, table, 1);
    NK_NEW_ZEROED(ctx, table->keys, key_count);
    NK_NEW_ZEROED(ctx, table->sources, key_count);
    NK_NEW_ZEROED(ctx, table->axes, key_count);
    table->key_count = key_count;
    table->method = key_count == 1 ? RUNS : DIRECT;
    for (int k = 0; k < key_count; k++) {
        table->keys[k].type = types[k];
        if (!nk_type_is_word_integer(types[k]))
            table->method = HASHED;
    }
    table->count = key_count == 0;
    *out = NK_MOVE(table);
    return NK_OK;
}

void nk_group_table_seal(nk_group_table *table)
{
    nk_free(NK_MOVE(table->direct));
    nk_free(NK_MOVE(table->slots));
    nk_free(NK_MOVE(table->cache));
    nk_key_codes_free(NK_MOVE(table->codes));
}

void nk_group_table_free(nk_group_table *table)
{
    if (!table)
        return;
    nk_group_table_seal(table);
    for (int k = 0; k < table->key_count; k++) {
        nk_free((void *)table->keys[k].values);
        nk_free((void *)table->keys[k].valid);
    }
    nk_free(table->keys);
    nk_free(table->sources);
    nk_free(table->axes);
    nk_arena_destroy(&table->strings);
    nk_free(table);
}

int64_t nk_group_table_count(const nk_group_table *table)
{
    return table->count;
}

const nk_vector *nk_group_table_keys(const nk_group_table *table)
{
    return table->keys;
}

bool nk_group_table_ascends(const nk_group_table *table, int64_t *first, int64_t *last)
{
    *first = table->first;
    *last = table->last;
    return table->method == RUNS && table->count > 0;
}

static nk_status reserve_keys(nk_ctx *ctx, nk_group_table *table, int64_t needed)
{
    if (needed <= table->capacity)
        return NK_OK;
    if (needed > INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED,
                       "one partition of a group-by has more than the limit of 2^31 groups");
    const int64_t capacity = NK_MAX(needed, 2 * table->capacity);
    for (int k = 0; k < table->key_count; k++) {
        nk_vector *key = &table->keys[k];
        NK_ASSIGN_MEMORY(key->values,
                         nk_realloc(ctx, (void *)key->values, capacity, nk_type_width(key->type)));
        if (key->valid)
            NK_ASSIGN_MEMORY(key->valid, nk_realloc(ctx, (void *)key->valid, capacity, 1));
    }
    table->capacity = capacity;
    return NK_OK;
}

nk_status nk_group_table_make_list(nk_ctx *ctx, nk_group_table *table, int64_t capacity)
{
    assert(table->count == 0);
    table->method = LISTED;
    return reserve_keys(ctx, table, capacity);
}

static void copy_rows(const void *values, int width, const uint32_t *rows, int64_t count, void *out)
{
    if (rows)
        nk_gather(values, width, rows, count, out);
    else
        memcpy(out, values, (size_t)(count * width));
}

/* Copies the keys at `rows`, or the first ones if that is NULL, to be those of the next `count` groups. */
static nk_status add_groups(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys, const uint32_t *rows,
                            int64_t count)
{
    if (count == 0)
        return NK_OK;
    NK_TRY(reserve_keys(ctx, table, table->count + count));
    for (int k = 0; k < table->key_count; k++) {
        nk_vector *own = &table->keys[k];
        const int width = nk_type_width(own->type);
        char *values = (char *)own->values + table->count * width;
        copy_rows(keys[k].values, width, rows, count, values);
        if (keys[k].valid && !own->valid) {
            NK_ASSIGN_MEMORY(own->valid, nk_alloc(ctx, table->capacity, 1));
            memset((void *)own->valid, 1, (size_t)table->count);
        }
        uint8_t *valid = own->valid ? (uint8_t *)own->valid + table->count : NULL;
        if (valid && keys[k].valid)
            copy_rows(keys[k].valid, 1, rows, count, valid);
        else if (valid)
            memset(valid, 1, (size_t)count);
        if (nk_type_is_bytes(own->type))
            NK_TRY(nk_strings_keep(ctx, &table->strings, (nk_string *)values, valid, count));
        own->length += count;
    }
    table->count += count;
    return NK_OK;
}

/* What each method finds: the rows' groups, and the rows that begin a group. */
typedef struct {
    int64_t rows;
    uint32_t *groups;
    uint32_t *new_rows;
    int64_t new_count;
} finding;

static bool continues_runs(const nk_group_table *table, const int64_t *values, int64_t rows)
{
    bool ascending = table->count == 0 || table->last <= values[0];
    for (int64_t i = 1; i < rows; i++)
        ascending &= values[i - 1] <= values[i];
    return ascending;
}

static void find_runs(nk_group_table *table, const int64_t *values, finding *found)
{
    uint32_t *restrict groups = found->groups;
    uint32_t *restrict new_rows = found->new_rows;
    const int64_t rows = found->rows;
    const int64_t before = table->count - 1;
    if (table->count == 0)
        table->first = values[0];
    int64_t previous = table->count ? table->last : ~values[0];
    int64_t added = 0;
    for (int64_t i = 0; i < rows; i++) {
        new_rows[added] = (uint32_t)i;
        added += values[i] != previous;
        previous = values[i];
        groups[i] = (uint32_t)(before + added);
    }
    table->last = previous;
    found->new_count = added;
}

static bool place_keys(const nk_group_table *table, const nk_vector *keys, uint32_t *places)
{
    bool fit = true;
    for (int k = 0; k < table->key_count && fit; k++)
        fit = NK_KERNELS(nk_key_kernels)->place(&keys[k], table->axes[k], k == 0, places);
    return fit;
}

/* Makes the direct array cover these keys as well as the known ones, or gives the method up. */
static nk_status cover_directly(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_free(NK_MOVE(table->direct));
    table->method = HASHED;
    const int64_t affordable = NK_MAX(NK_MIN(DIRECT_RANGE_IN_CACHE, table->rows_seen * DIRECT_RANGE_PER_ROW),
                                      NK_MIN(LARGEST_DIRECT / 2, table->count * DIRECT_RANGE_PER_GROUP));
    int64_t size = 1;
    for (int k = 0; k < table->key_count; k++) {
        int64_t min = INT64_MAX;
        int64_t max = INT64_MIN;
        NK_TRY(nk_vector_widen_range(ctx, &keys[k], &min, &max));
        NK_TRY(nk_vector_widen_range(ctx, &table->keys[k], &min, &max));
        const uint64_t span = min <= max ? (uint64_t)max - (uint64_t)min : 0;
        if (span >= (uint64_t)affordable)
            return NK_OK;
        /* Room on both sides, so that a drifting range is copied only a logarithmic number of times. */
        const uint64_t room = table->key_count == 1 ? span / 4 + 8 : span / 8;
        table->axes[k] = (nk_key_axis){(uint64_t)min - room, (uint32_t)(span + 1 + 2 * room)};
        size *= table->axes[k].size + 1;
        if (size > 2 * affordable)
            return NK_OK;
    }
    table->method = DIRECT;
    uint32_t *places;
    NK_SCRATCH(ctx, places, table->count);
    NK_NEW_ZEROED(ctx, table->direct, size);
    place_keys(table, table->keys, places);
    for (int64_t group = 0; group < table->count; group++)
        table->direct[places[group]] = (uint32_t)group + 1;
    return NK_OK;
}

static void find_directly(const nk_group_table *table, const uint32_t *places, finding *found)
{
    uint32_t *restrict direct = table->direct;
    uint32_t *restrict groups = found->groups;
    uint32_t *restrict new_rows = found->new_rows;
    const int64_t rows = found->rows;
    const int64_t before = table->count;
    if (NK_KERNELS(nk_key_kernels)->look_up(direct, places, rows, groups))
        return;
    int64_t added = 0;
    for (int64_t i = 0; i < rows; i++) {
        uint32_t *slot = &direct[places[i]];
        const uint32_t is_new = *slot == 0;
        new_rows[added] = (uint32_t)i;
        added += is_new;
        *slot |= -is_new & (uint32_t)(before + added);
        groups[i] = *slot - 1;
    }
    found->new_count = added;
}

static uint64_t slot_of(uint64_t hash, int64_t group)
{
    return (hash & ~(uint64_t)UINT32_MAX) | (uint64_t)(group + 1);
}

static void insert(uint64_t *slots, int shift, uint64_t slot)
{
    uint64_t position = slot >> shift;
    while (slots[position])
        position = (position + 1) & UINT64_MAX >> shift;
    slots[position] = slot;
}

/* The full ones are listed first, since whether a slot is full cannot be predicted. */
static nk_status move_slots(nk_ctx *ctx, const nk_group_table *table, uint64_t *slots, int shift)
{
    enum {
        LISTED_AT_ONCE = 1024
    };
    const int64_t size = (int64_t)1 << (64 - table->shift);
    uint64_t full[LISTED_AT_ONCE];
    for (int64_t first = 0; first < size; first += LISTED_AT_ONCE) {
        int64_t count = 0;
        for (int64_t i = first, end = NK_MIN(size, first + LISTED_AT_ONCE); i < end; i++) {
            full[count] = table->slots[i];
            count += table->slots[i] != 0;
        }
        for (int64_t i = 0; i < count; i++)
            insert(slots, shift, full[i]);
        NK_TRY(nk_ctx_check(ctx));
    }
    return NK_OK;
}

/* Keeps the table at most half full, even if all of `rows` more keys are new. */
static nk_status reserve_slots(nk_ctx *ctx, nk_group_table *table, int64_t rows)
{
    const int shift = NK_MAX(32, __builtin_clzll((uint64_t)(2 * (table->count + rows)) | 15));
    if (table->slots && shift >= table->shift)
        return NK_OK;
    NK_AUTO_FREE uint64_t *slots = NULL;
    NK_NEW_ZEROED(ctx, slots, ((int64_t)1 << (64 - shift)) + 1);
    if (table->slots) {
        NK_TRY(move_slots(ctx, table, slots, shift));
    } else if (table->count) {
        NK_SCRATCH_SCOPE(ctx);
        uint64_t *hashes;
        NK_SCRATCH(ctx, hashes, table->count);
        NK_TRY(nk_keys_hash(ctx, table->key_count, table->keys, table->count, hashes));
        for (int64_t group = 0; group < table->count; group++)
            insert(slots, shift, slot_of(hashes[group], group));
    }
    nk_free(table->slots);
    table->slots = NK_MOVE(slots);
    table->shift = shift;
    return NK_OK;
}

/* Takes a slot with the same half of a hash for a match. */
static void find_by_hash(const nk_group_table *table, const uint64_t *hashes, finding *found)
{
    uint64_t *restrict slots = table->slots;
    const int shift = table->shift;
    const int64_t misses =
        NK_KERNELS(nk_key_kernels)->probe(slots, shift, hashes, found->rows, found->groups, found->new_rows);
    int64_t added = 0;
    for (int64_t miss = 0; miss < misses; miss++) {
        const uint32_t i = found->new_rows[miss];
        uint64_t position = hashes[i] >> shift;
        while (slots[position] && (slots[position] ^ hashes[i]) >> 32)
            position = (position + 1) & UINT64_MAX >> shift;
        if (!slots[position]) {
            slots[position] = slot_of(hashes[i], table->count + added);
            found->new_rows[added++] = i;
        }
        found->groups[i] = (uint32_t)slots[position] - 1;
    }
    found->new_count = added;
}

static uint32_t find_by_key(const nk_group_table *table, const nk_vector *keys, uint32_t row, uint64_t hash)
{
    uint64_t position = hash >> table->shift;
    for (; table->slots[position]; position = (position + 1) & UINT64_MAX >> table->shift) {
        const uint32_t group = (uint32_t)table->slots[position] - 1;
        if ((table->slots[position] ^ hash) >> 32 == 0 &&
            nk_keys_equal(table->key_count, keys, row, table->keys, group))
            return group;
    }
    table->slots[position] = slot_of(hash, table->count);
    return (uint32_t)table->count;
}

/* Takes back the groups that the rows from `first` on have just added, newest first, which leaves the slots
 * as they were. */
static void forget_groups(nk_group_table *table, const uint64_t *hashes, const finding *found, int64_t first)
{
    for (int64_t i = found->new_count - 1; i >= 0 && found->new_rows[i] >= first; i--) {
        uint64_t position = hashes[found->new_rows[i]] >> table->shift;
        while ((uint32_t)table->slots[position] != table->count)
            position = (position + 1) & UINT64_MAX >> table->shift;
        table->slots[position] = 0;
        table->count--;
    }
    for (int k = 0; k < table->key_count; k++)
        table->keys[k].length = table->count;
}

/* Looks again for the rows that half a hash has misled. If one has a new key, its group must come before
 * those of later rows, and so they are all found again, one by one. */
static nk_status correct_groups(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys,
                                const uint64_t *hashes, const uint8_t *equal, const finding *found)
{
    const int64_t first = (const uint8_t *)memchr(equal, 0, (size_t)found->rows) - equal;
    const int64_t before = table->count;
    forget_groups(table, hashes, found, first);
    const int64_t standing = table->count;
    for (uint32_t row = (uint32_t)first; row < found->rows; row++) {
        if (equal[row] && (before == standing || found->groups[row] < standing))
            continue;
        found->groups[row] = find_by_key(table, keys, row, hashes[row]);
        if (found->groups[row] == table->count)
            NK_TRY(add_groups(ctx, table, keys, &row, 1));
    }
    return NK_OK;
}

static nk_status find_hashed(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys, finding *found)
{
    const int64_t rows = found->rows;
    uint64_t *hashes;
    uint8_t *equal;
    NK_TRY(reserve_slots(ctx, table, rows));
    NK_SCRATCH(ctx, hashes, rows);
    NK_SCRATCH(ctx, equal, rows);
    NK_TRY(nk_keys_hash(ctx, table->key_count, keys, rows, hashes));
    find_by_hash(table, hashes, found);
    NK_TRY(add_groups(ctx, table, keys, found->new_rows, found->new_count));
    if (nk_keys_match(table->key_count, keys, NULL, table->keys, found->groups, rows, equal))
        return NK_OK;
    return correct_groups(ctx, table, keys, hashes, equal, found);
}

static nk_status find_by_values(nk_ctx *ctx, nk_group_table *table, const nk_vector *any_shape, int64_t rows,
                                uint32_t *groups)
{
    nk_vector *keys;
    NK_TRY(nk_flat_columns(ctx, any_shape, table->key_count, NULL, &keys));
    if (table->method == LISTED) {
        for (int64_t i = 0, first = table->count; i < rows; i++)
            groups[i] = (uint32_t)(first + i);
        return add_groups(ctx, table, keys, NULL, rows);
    }
    finding found = {.rows = rows, .groups = groups};
    NK_SCRATCH(ctx, found.new_rows, rows);
    if (table->method == RUNS) {
        const int64_t *values;
        NK_TRY(nk_vector_as_int64(ctx, &keys[0], &values));
        if ((!keys[0].valid || !memchr(keys[0].valid, 0, (size_t)rows)) &&
            continues_runs(table, values, rows))
            find_runs(table, values, &found);
        else
            table->method = DIRECT;
    }
    uint32_t *places;
    NK_SCRATCH(ctx, places, rows);
    while (table->method == DIRECT && !(table->direct && place_keys(table, keys, places)))
        NK_TRY(cover_directly(ctx, table, keys));
    if (table->method == HASHED)
        return find_hashed(ctx, table, keys, &found);
    if (table->method == DIRECT)
        find_directly(table, places, &found);
    return add_groups(ctx, table, keys, found.new_rows, found.new_count);
}

/* The number of combinations of the keys' codes, or 0 if they are not worth caching. Columns from one build
 * side have the same codes, which count once. */
static int64_t cacheable_codes(nk_group_table *table, const nk_vector *keys, int64_t rows)
{
    int64_t codes = 1;
    for (int k = 0; k < table->key_count; k++) {
        if (keys[k].shape != NK_DICTIONARY || keys[k].valid)
            return 0;
        const code_source source = {keys[k].dictionary->id, k == 0 || keys[k].values != keys[k - 1].values};
        if (source.dictionary != table->sources[k].dictionary ||
            source.own_codes != table->sources[k].own_codes) {
            table->sources[k] = source;
            table->source_rows = 0;
            nk_free(NK_MOVE(table->cache));
        }
        codes *= source.own_codes ? keys[k].dictionary->entries.length : 1;
        if (codes > MOST_CODES)
            return 0;
    }
    table->source_rows += rows;
    return codes <= NK_MAX(CODES_ALWAYS_CACHED, table->source_rows * CODES_PER_ROW) ? codes : 0;
}

static nk_status combine_codes(nk_ctx *ctx, const nk_group_table *table, const nk_vector *keys, int64_t rows,
                               const uint32_t **out)
{
    *out = keys[0].values;
    for (int k = 1; k < table->key_count; k++) {
        if (!table->sources[k].own_codes)
            continue;
        const uint32_t size = (uint32_t)keys[k].dictionary->entries.length;
        const uint32_t *high = *out;
        const uint32_t *low = keys[k].values;
        uint32_t *restrict combined;
        NK_SCRATCH(ctx, combined, rows);
        for (int64_t i = 0; i < rows; i++)
            combined[i] = high[i] * size + low[i];
        *out = combined;
    }
    return NK_OK;
}

static nk_status find_by_codes(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys, int64_t rows,
                               uint32_t *restrict groups)
{
    const uint32_t *codes;
    NK_TRY(combine_codes(ctx, table, keys, rows, &codes));
    uint32_t *cache = table->cache;
    if (NK_KERNELS(nk_key_kernels)->look_up(cache, codes, rows, groups))
        return NK_OK;

    uint32_t *missed;
    NK_SCRATCH(ctx, missed, rows);
    int64_t count = 0;
    for (int64_t i = 0; i < rows; i++) {
        missed[count] = (uint32_t)i;
        const uint32_t is_new = cache[codes[i]] == 0;
        count += is_new;
        cache[codes[i]] |= is_new; /* so that its repeats are not looked up too */
    }
    nk_batch subset;
    NK_TRY(nk_batch_take(ctx, &(nk_batch){rows, table->key_count, keys}, missed, count, &subset));
    NK_TRY(find_by_values(ctx, table, subset.columns, count, groups));
    for (int64_t i = 0; i < count; i++)
        cache[codes[missed[i]]] = groups[i] + 1;
    for (int64_t i = 0; i < rows; i++)
        groups[i] = cache[codes[i]] - 1;
    return NK_OK;
}

nk_status nk_group_table_find(nk_ctx *ctx, nk_group_table *table, const nk_vector *keys, int64_t rows,
                              uint32_t *groups)
{
    if (table->key_count == 0 || rows == 0) {
        memset(groups, 0, (size_t)rows * sizeof *groups);
        return NK_OK;
    }
    NK_SCRATCH_SCOPE(ctx);
    table->rows_seen += rows;
    const bool is_cheap = table->method == LISTED || (table->method != HASHED && table->key_count == 1);
    const nk_vector *coded = keys;
    if (table->method == HASHED && !table->codes)
        NK_TRY(nk_key_codes_new(ctx, table->key_count, &table->codes));
    if (table->method == HASHED)
        NK_TRY(nk_key_codes_apply(ctx, table->codes, keys, &coded));
    const int64_t codes = is_cheap ? 0 : cacheable_codes(table, coded, rows);
    if (!codes)
        return find_by_values(ctx, table, keys, rows, groups);
    if (!table->cache)
        NK_NEW_ZEROED(ctx, table->cache, codes);
    return find_by_codes(ctx, table, coded, rows, groups);
}
