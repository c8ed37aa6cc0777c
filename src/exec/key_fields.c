/* Rows are read a tile at a time: gathered first, so that their cache misses overlap, and then converted. */
#include "exec/key_fields.h"

#include "exec/partition.h"
#include "kernel/packing.h"
#include "kernel/take.h"
#include "kernel/words.h"

enum {
    STRING_STEP = 7,
    GOES_ON = 8, /* in the last byte of a string's word, which otherwise counts the bytes in it */
};

nk_status nk_key_list_of(nk_ctx *ctx, const nk_vector *columns, int count, const nk_sort_key *keys,
                         nk_key_list *out)
{
    out->count = count;
    NK_SCRATCH(ctx, out->items, count);
    for (int k = 0; k < count; k++) {
        const nk_vector *column = &columns[keys[k].column];
        const uint8_t *present = column->valid ? memchr(column->valid, 1, (size_t)column->length) : NULL;
        out->items[k] = (nk_key){column, keys[k].descending, keys[k].nulls_first,
                                 present ? (uint32_t)(present - column->valid) : 0};
    }
    return NK_OK;
}

nk_key_place nk_key_start(const nk_key_list *keys, int key)
{
    return (nk_key_place){key, .part = key < keys->count && !keys->items[key].column->valid};
}

static bool is_in_string(const nk_key_list *keys, nk_key_place place)
{
    return place.part > 0 && nk_type_is_bytes(keys->items[place.key].column->type);
}

nk_key_place nk_key_after(const nk_key_list *keys, nk_key_place place)
{
    if (is_in_string(keys, place))
        place.part += STRING_STEP;
    else if (place.part == 0 || (place.part == 1 && keys->items[place.key].column->type.id == NK_DECIMAL))
        place.part++;
    else
        place = nk_key_start(keys, place.key + 1);
    return place;
}

nk_key_place nk_key_resume(const nk_key_list *keys, nk_key_place place, uint32_t row)
{
    if (place.key == keys->count || place.part == 0)
        return place;
    const nk_vector *column = keys->items[place.key].column;
    const bool is_over = (column->valid && !column->valid[row]) ||
                         (place.part > 1 && nk_type_is_bytes(column->type) &&
                          ((const nk_string *)column->values)[row].length < place.part);
    place.has_nulls = false;
    return is_over ? nk_key_start(keys, place.key + 1) : place;
}

void nk_key_column_words(const nk_vector *column, uint32_t part, bool descending, uint64_t *out)
{
    const int64_t count = column->length;
    if (nk_type_is_bytes(column->type)) {
        const nk_string *strings = column->values;
        const int64_t offset = (int64_t)part - 1;
        for (int64_t i = 0; i < count; i++) {
            const int64_t left = NK_MAX(0, NK_MIN(strings[i].length - offset, GOES_ON));
            out[i] =
                (__builtin_bswap64(nk_string_word(&strings[i], offset)) & ~(uint64_t)0xff) | (uint64_t)left;
        }
    } else if (column->type.id == NK_DECIMAL) {
        const uint64_t *halves = column->values;
        for (int64_t i = 0; i < count; i++)
            out[i] = part == 1 ? halves[2 * i + 1] ^ (uint64_t)1 << 63 : halves[2 * i];
    } else {
        nk_vector_order_words(column, false, out);
    }
    for (int64_t i = 0; descending && i < count; i++)
        out[i] = ~out[i];
}

typedef struct {
    nk_int128 values[NK_KEY_TILE];
    uint8_t valid[NK_KEY_TILE];
    uint32_t rows[NK_KEY_TILE];
} tile;

/* The values of some of the rows, unless only their flags are wanted, and their nulls if they have any. */
static nk_vector read_tile(const nk_vector *column, nk_key_place place, const nk_key_rows *rows,
                           int64_t first, int64_t count, tile *room)
{
    const bool with_nulls = place.part == 0 || place.has_nulls;
    nk_vector read = nk_vector_flat(column->type, count, room->values, room->valid);
    if (rows->entries) {
        for (int64_t i = 0; i < count; i++)
            room->rows[i] = (uint32_t)(rows->entries[first + i] & rows->row_mask);
        if (with_nulls)
            nk_gather(column->valid, 1, room->rows, count, room->valid);
        if (place.part > 0)
            nk_gather(column->values, nk_type_width(column->type), room->rows, count, room->values);
        for (int64_t i = 0; place.part > 0 && nk_type_is_bytes(column->type) && i < count; i++)
            nk_string_prefetch((const nk_string *)room->values + i, place.part - 1);
    } else {
        read = nk_vector_slice(column, first, count);
    }
    read.valid = with_nulls ? read.valid : NULL;
    return read;
}

void nk_key_words(const nk_key_list *keys, nk_key_place place, const nk_key_rows *rows, int64_t first,
                  int64_t count, uint64_t *out)
{
    const nk_key *key = &keys->items[place.key];
    tile room;
    const nk_vector read = read_tile(key->column, place, rows, first, count, &room);
    if (place.part == 0) {
        for (int64_t i = 0; i < count; i++)
            out[i] = read.valid[i] == key->nulls_first;
        return;
    }
    nk_key_column_words(&read, place.part, key->descending, out);
    if (!read.valid)
        return;
    const nk_vector stand_in = nk_vector_slice(key->column, key->stand_in, 1);
    uint64_t other;
    nk_key_column_words(&stand_in, place.part, key->descending, &other);
    for (int64_t i = 0; i < count; i++)
        out[i] = other ^ ((out[i] ^ other) & -(uint64_t)read.valid[i]);
}

typedef struct {
    const nk_key_list *keys;
    nk_key_place place;
    const nk_key_rows *rows;
    uint64_t *words;
    nk_spread *spreads;      /* per block */
    const nk_string *sample; /* whose prefix is sought */
} surveying;

/* Where two strings that agree before `offset` first differ, or `end`, past which neither may end. */
NK_INLINE int64_t shared_until(const nk_string *a, const nk_string *b, int64_t offset, int64_t end)
{
    for (; offset < end; offset += 8) {
        const uint64_t differences = nk_string_word(a, offset) ^ nk_string_word(b, offset);
        if (differences)
            return NK_MIN(end, offset + __builtin_ctzll(differences) / 8);
    }
    return end;
}

/* Gives as `min` the bytes shared with the sample, and as `max` the greatest length. */
static nk_status measure_prefix(nk_ctx *ctx, void *shared, int64_t block)
{
    const surveying *work = shared;
    const nk_key_rows *rows = work->rows;
    const int64_t offset = work->place.part - 1;
    const int64_t end = nk_block_start(rows->count, rows->blocks, block + 1);
    int64_t common = work->sample->length;
    uint32_t longest = 0;
    for (int64_t first = nk_block_start(rows->count, rows->blocks, block); first < end;
         first += NK_KEY_TILE) {
        tile room;
        const nk_vector read = read_tile(work->keys->items[work->place.key].column, work->place, rows, first,
                                         NK_MIN(NK_KEY_TILE, end - first), &room);
        const nk_string *strings = read.values;
        for (int64_t i = 0; i < read.length; i++) {
            const nk_string *string = read.valid && !read.valid[i] ? work->sample : &strings[i];
            common = shared_until(string, work->sample, offset, NK_MIN(common, string->length));
            longest = NK_MAX(longest, string->length);
        }
        if (common <= offset + STRING_STEP)
            break;
    }
    work->spreads[block] = (nk_spread){.min = (uint64_t)common, .max = longest};
    return NK_OK;
}

static nk_status spread_of(nk_ctx *ctx, surveying *work, nk_task task, nk_spread *out)
{
    const int64_t blocks = work->rows->blocks;
    if (blocks == 1) {
        work->spreads = out;
        return task(ctx, work, 0);
    }
    NK_SCRATCH_SCOPE(ctx);
    NK_SCRATCH(ctx, work->spreads, blocks);
    NK_TRY(nk_parallel_runs(ctx, blocks, task, work));
    *out = NK_NO_SPREAD;
    for (int64_t block = 0; block < blocks; block++)
        *out = nk_spread_join(*out, work->spreads[block]);
    return NK_OK;
}

static const nk_string *string_at(const nk_key *key, nk_key_place place, const nk_key_rows *rows,
                                  int64_t index)
{
    const uint64_t row = rows->entries ? rows->entries[index] & rows->row_mask : (uint64_t)index;
    const bool is_null = place.has_nulls && !key->column->valid[row];
    return (const nk_string *)key->column->values + (is_null ? key->stand_in : row);
}

nk_status nk_key_skip_prefix(nk_ctx *ctx, const nk_key_list *keys, const nk_key_rows *rows,
                             nk_key_place *place)
{
    if (place->key == keys->count || !is_in_string(keys, *place))
        return NK_OK;
    const nk_key *key = &keys->items[place->key];
    const nk_string *first = string_at(key, *place, rows, 0);
    const nk_string *last = string_at(key, *place, rows, rows->count - 1);
    const int64_t offset = place->part - 1;
    const int64_t least = offset + STRING_STEP + 1; /* a shorter prefix goes by as quickly in a word */
    if (NK_MIN(first->length, last->length) < least || shared_until(first, last, offset, least) < least)
        return NK_OK;
    nk_spread found;
    NK_TRY(spread_of(ctx, &(surveying){keys, *place, rows, .sample = first}, measure_prefix, &found));
    if (found.min < (uint64_t)least)
        return NK_OK;
    /* The last shared byte is read again, so that every string still has one: nk_key_resume counts on it. */
    place->part = (uint32_t)found.min;
    if (found.min == found.max)
        *place = nk_key_start(keys, place->key + 1);
    return NK_OK;
}

static nk_status measure_words(nk_ctx *ctx, void *shared, int64_t block)
{
    const surveying *work = shared;
    const nk_key_rows *rows = work->rows;
    const int64_t end = nk_block_start(rows->count, rows->blocks, block + 1);
    nk_spread found = NK_NO_SPREAD;
    for (int64_t first = nk_block_start(rows->count, rows->blocks, block); first < end;
         first += NK_KEY_TILE) {
        const int64_t count = NK_MIN(NK_KEY_TILE, end - first);
        uint64_t room[NK_KEY_TILE];
        uint64_t *words = work->words ? work->words + first : room;
        nk_key_words(work->keys, work->place, rows, first, count, words);
        found = nk_spread_join(found, NK_KERNELS(nk_packing_kernels)->spread(words, count));
    }
    work->spreads[block] = found;
    return NK_OK;
}

nk_status nk_key_survey(nk_ctx *ctx, const nk_key_list *keys, nk_key_place place, const nk_key_rows *rows,
                        uint64_t *words, nk_key_field *out)
{
    const int index = place.key;
    NK_TRY(nk_key_skip_prefix(ctx, keys, rows, &place));
    *out = (nk_key_field){place, place};
    if (place.key != index)
        return NK_OK;
    nk_spread found;
    NK_TRY(spread_of(ctx, &(surveying){keys, place, rows, words}, measure_words, &found));

    const nk_key *key = &keys->items[index];
    const uint64_t varying = found.in_any ^ found.in_all;
    bool is_over = false;
    out->next = nk_key_after(keys, place);
    if (is_in_string(keys, place)) {
        out->mask = varying;
        is_over = !((key->descending ? ~found.in_all : found.in_any) & GOES_ON);
    } else if (varying) {
        out->base = found.min;
        out->mask = UINT64_MAX >> __builtin_clzll(found.max - found.min) & -(varying & -varying);
    }
    if (place.part == 0) {
        out->next.has_nulls = varying;
        is_over = !varying && found.min != key->nulls_first;
    }
    if (is_over)
        out->next = nk_key_start(keys, index + 1);
    out->bits = __builtin_popcountll(out->mask);
    return NK_OK;
}

void nk_key_squeeze(const nk_key_field *field, uint64_t *words, int64_t count)
{
    NK_KERNELS(nk_packing_kernels)->squeeze(words, count, field->base, field->mask);
}
