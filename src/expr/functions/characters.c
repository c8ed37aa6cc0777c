/* Functions that map and classify characters. The host gives the tables, because only it knows which version
 * of Unicode, and which of its readings, the user expects.
 *
 * A set is a string of pairs, the first and the last code point of each range, ascending. A mapping is a
 * string of entries: a code point, then '0' plus the length in bytes of its replacement as one more code
 * point, then the replacement. */
#include "base/bytes.h"
#include "expr/functions/text.h"
#include "kernel/code_points.h"

#define HIGH_BITS 0x8080808080808080U

enum {
    BITMAP_CODES = 1 << 16,
    NOT_ONE_BYTE = 0x80,
    CAPITAL_SIGMA = 0x3a3,
    MOST_SETS = 3,
    LETTERS = 26,
    CASE_BIT = 0x20,
};

typedef struct {
    uint64_t bits[BITMAP_CODES / 64];
    uint32_t *bounds; /* of the ranges: the first code point, and one past the last */
    int64_t bound_count;
} code_set;

typedef struct {
    uint32_t code;
    uint32_t length;
    const char *bytes; /* NULL in a free slot */
} replacement;

typedef struct {
    uint8_t ascii[256]; /* the result for each byte, or NOT_ONE_BYTE */
    /* If all that it does to ASCII is to change the case of some letters: those that are within 26 of
     * `first_letter` once `ignored_bits` are set. Otherwise `first_letter` is 0. */
    uint8_t first_letter;
    uint8_t ignored_bits;
    replacement *slots;
    uint32_t mask;
    char *text;
} mapping;

typedef struct {
    nk_prepared head;
    mapping usual;
    mapping initial;
    code_set sets[MOST_SETS];
    bool has_initials;
    bool has_sigma;
} tables;

/* The sets of `recase`. */
enum {
    JOINERS,
    CASED,
    IGNORABLE,
};

static void destroy(nk_prepared *prepared)
{
    tables *own = (tables *)prepared;
    nk_free(own->usual.slots);
    nk_free(own->usual.text);
    nk_free(own->initial.slots);
    nk_free(own->initial.text);
    for (int i = 0; i < MOST_SETS; i++)
        nk_free(own->sets[i].bounds);
}

static nk_status read_set(nk_ctx *ctx, const nk_string *text, code_set *set)
{
    NK_ASSIGN_MEMORY(set->bounds, nk_alloc(ctx, text->length + 1, sizeof *set->bounds));
    const char *at = nk_string_data(text);
    for (const char *end = at + text->length; at < end;) {
        const uint32_t first = nk_next_code_point(&at, end);
        const uint32_t stop = at < end ? nk_next_code_point(&at, end) + 1 : 0;
        if (stop <= first || (set->bound_count && first < set->bounds[set->bound_count - 1]))
            return NK_FAIL(ctx, NK_INVALID, "a set of characters must be ascending pairs");
        set->bounds[set->bound_count++] = first;
        set->bounds[set->bound_count++] = stop;
        for (uint32_t code = first; code < NK_MIN(stop, BITMAP_CODES); code = (code | 63) + 1) {
            const uint32_t count = NK_MIN(stop - code, 64);
            set->bits[code / 64] |= UINT64_MAX >> (64 - count) << code % 64;
        }
    }
    return NK_OK;
}

NK_INLINE bool has(const code_set *set, uint32_t code)
{
    if (NK_LIKELY(code < BITMAP_CODES))
        return set->bits[code / 64] >> code % 64 & 1;
    int64_t low = 0;
    for (int64_t high = set->bound_count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (set->bounds[middle] <= code)
            low = middle + 1;
        else
            high = middle;
    }
    return low % 2;
}

NK_INLINE replacement *slot_of(const mapping *map, uint32_t code)
{
    uint32_t at = code * 0x9e3779b1U >> 8 & map->mask;
    while (map->slots[at].bytes && map->slots[at].code != code)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

/* Changes the case of the mapping's letters among eight bytes. Those beyond ASCII stay as they are. */
NK_INLINE uint64_t flip_letters(const mapping *map, uint64_t word)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    const uint64_t from_first =
        ((word & ~HIGH_BITS) | ones * map->ignored_bits) + ones * (0x80 - map->first_letter);
    return word ^ ((from_first ^ (from_first - ones * LETTERS)) & ~word & HIGH_BITS) >> 2;
}

static void find_flipped_letters(mapping *map)
{
    static const uint8_t KINDS[][2] = {{'A', 0}, {'a', 0}, {'a', CASE_BIT}};
    for (int kind = 0; kind < NK_COUNT(KINDS); kind++) {
        map->first_letter = KINDS[kind][0];
        map->ignored_bits = KINDS[kind][1];
        int byte = 0;
        while (byte < NOT_ONE_BYTE && (uint8_t)flip_letters(map, byte) == map->ascii[byte])
            byte++;
        if (byte == NOT_ONE_BYTE)
            return;
    }
    map->first_letter = 0;
}

static nk_status read_mapping(nk_ctx *ctx, const nk_string *text, mapping *map)
{
    /* An entry takes at least two code points, so half of the slots stay free. */
    const int64_t least_slots = nk_string_code_points(text);
    while (map->mask < least_slots)
        map->mask = 2 * map->mask + 1;
    NK_NEW_ZEROED(ctx, map->slots, (int64_t)map->mask + 1);
    NK_ASSIGN_MEMORY(map->text, nk_alloc(ctx, text->length + 1, 1));
    memcpy(map->text, nk_string_data(text), text->length);
    for (int byte = 0; byte < NK_COUNT(map->ascii); byte++)
        map->ascii[byte] = (uint8_t)NK_MIN(byte, NOT_ONE_BYTE);
    for (const char *at = map->text, *end = at + text->length; at < end;) {
        const uint32_t code = nk_next_code_point(&at, end);
        const uint32_t length = at < end ? nk_next_code_point(&at, end) - '0' : UINT32_MAX;
        if (length > end - at || (length < end - at && nk_byte_continues(at[length])))
            return NK_FAIL(ctx, NK_INVALID, "an entry of a mapping of characters is cut short");
        *slot_of(map, code) = (replacement){code, length, at};
        if (code < NOT_ONE_BYTE)
            map->ascii[code] = length == 1 ? (uint8_t)*at : NOT_ONE_BYTE;
        at += length;
    }
    find_flipped_letters(map);
    return NK_OK;
}

static nk_status bind_mapping(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool recases = call->function->options > 1;
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, recases ? "sssss" : "s"), nk_type_of(NK_STRING)));
    NK_TRY(nk_bind_prepare(ctx, call, sizeof(tables), destroy));
    tables *own = (tables *)call->prepared;
    NK_TRY(read_mapping(ctx, nk_text_option(call, 0), &own->usual));
    if (!recases)
        return NK_OK;
    NK_TRY(read_mapping(ctx, nk_text_option(call, 1), &own->initial));
    for (int i = 0; i < MOST_SETS; i++)
        NK_TRY(read_set(ctx, nk_text_option(call, 2 + i), &own->sets[i]));
    own->has_initials = nk_text_option(call, 1)->length > 0;
    own->has_sigma = own->sets[CASED].bound_count > 0;
    return NK_OK;
}

static nk_status bind_test(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, "ss"), nk_type_of(NK_BOOL)));
    NK_TRY(nk_bind_prepare(ctx, call, sizeof(tables), destroy));
    for (int i = 0; i < 2; i++)
        NK_TRY(read_set(ctx, nk_text_option(call, i), &((tables *)call->prepared)->sets[i]));
    return NK_OK;
}

/* Whether the sigma in [before, after) has a cased character before it and none after, ignorables aside. */
static bool ends_word(const tables *own, const char *begin, const char *before, const char *after,
                      const char *end)
{
    uint32_t code;
    do {
        if (before == begin)
            return false;
        code = nk_previous_code_point(&before, begin);
    } while (has(&own->sets[IGNORABLE], code));
    if (!has(&own->sets[CASED], code))
        return false;
    do {
        if (after == end)
            return true;
        code = nk_next_code_point(&after, end);
    } while (has(&own->sets[IGNORABLE], code));
    return !has(&own->sets[CASED], code);
}

static nk_status map_any(nk_ctx *ctx, const tables *own, const nk_string *string, nk_string_writer *writer)
{
    const char *begin = nk_string_data(string), *end = begin + string->length;
    bool is_initial = own->has_initials;
    for (const char *at = begin; at < end;) {
        NK_TRY(nk_string_writer_reserve(ctx, writer, end - at));
        const mapping *map = is_initial ? &own->initial : &own->usual;
        char *to = writer->next;
        for (const bool has_initials = own->has_initials;
             at < end && map->ascii[(uint8_t)*at] != NOT_ONE_BYTE; at++) {
            *to++ = (char)map->ascii[(uint8_t)*at];
            if (has_initials)
                map = has(&own->sets[JOINERS], (uint8_t)*at) ? &own->usual : &own->initial;
        }
        writer->next = to;
        if (at == end)
            break;
        const char *start = at;
        const uint32_t code = nk_next_code_point(&at, end);
        is_initial = own->has_initials && !has(&own->sets[JOINERS], code);
        const replacement *found = slot_of(map, code);
        const char *bytes = found->bytes ? found->bytes : start;
        const int64_t length = found->bytes ? found->length : at - start;
        if (code == CAPITAL_SIGMA && own->has_sigma && length == 2 && memcmp(bytes, "σ", 2) == 0 &&
            ends_word(own, begin, start, at, end))
            bytes = "ς";
        NK_TRY(nk_string_writer_put(ctx, writer, bytes, length));
    }
    return NK_OK;
}

/* For a long string. Returns whether any is beyond ASCII. */
NK_INLINE bool flip_all(const mapping *map, const char *bytes, int64_t length, char *out)
{
    if (length < 16) {
        const uint64_t words[] = {nk_load64(bytes), nk_load64(bytes + length - 8)};
        memcpy(out, &(uint64_t){flip_letters(map, words[0])}, 8);
        memcpy(out + length - 8, &(uint64_t){flip_letters(map, words[1])}, 8);
        return (words[0] | words[1]) & HIGH_BITS;
    }
    nk_sixteen_bytes seen = {0};
    for (int64_t next = 0; next < length; next += 16) {
        const int64_t at = NK_MIN(next, length - 16);
        const nk_sixteen_bytes some = *(const nk_sixteen_bytes *)(bytes + at);
        const nk_sixteen_bytes is_letter =
            (nk_sixteen_bytes)((some | map->ignored_bits) - map->first_letter < LETTERS);
        *(nk_sixteen_bytes *)(out + at) = some ^ (is_letter & CASE_BIT);
        seen |= some;
    }
    return (nk_load64(&seen) | nk_load64((const char *)&seen + 8)) & HIGH_BITS;
}

/* Maps the characters beyond ASCII of a long string into `out`, where the others are already. False if one
 * changes its length, or depends on its neighbours. */
static bool map_in_place(const mapping *map, const nk_string *string, char *out)
{
    for (int64_t offset = 0; offset < string->length;) {
        uint64_t places = 0;
        for (int64_t word = 0; word < 4; word++) /* the product moves a word's eight flags to its top byte */
            places |= (nk_string_word(string, offset + 8 * word) & HIGH_BITS) * 0x0002040810204081U >>
                      56 << 8 * word;
        int64_t done = 32;
        while (places) {
            const char *start = string->pointer + offset + __builtin_ctzll(places), *at = start;
            const uint32_t code = nk_next_code_point(&at, string->pointer + string->length);
            const replacement *found = slot_of(map, code);
            if (found->bytes && (found->length != at - start || code == CAPITAL_SIGMA))
                return false;
            for (uint32_t i = 0; i < found->length; i++)
                out[start - string->pointer + i] = found->bytes[i];
            done = NK_MAX(32, at - string->pointer - offset);
            places &= UINT64_MAX << NK_MIN(at - string->pointer - offset, 63);
        }
        offset += done;
    }
    return true;
}

/* All strings are first taken for ASCII, so that no branch depends on their bytes. The others are then
 * mended. */
static nk_status run_flips(nk_ctx *ctx, nk_call *call)
{
    const tables *own = (const tables *)call->expr->prepared;
    const mapping map = own->usual;
    const nk_string *strings = call->operands[0].values;
    nk_string *out = call->values;
    nk_string_writer writer = {0};
    uint32_t *others;
    NK_SCRATCH(ctx, others, call->rows);
    int64_t other_count = 0;
    for (int64_t i = 0, rows = call->rows; i < rows; i++) {
        const nk_string string = strings[i];
        others[other_count] = (uint32_t)i;
        if (string.length <= NK_STRING_INLINE) {
            /* No length that is held inline is a letter. */
            out[i] = (nk_string){
                .words = {flip_letters(&map, string.words[0]), flip_letters(&map, string.words[1])}};
            other_count += !nk_string_is_ascii(&string);
            continue;
        }
        NK_TRY(nk_string_writer_reserve(ctx, &writer, string.length));
        other_count += flip_all(&map, string.pointer, string.length, writer.next);
        writer.next += string.length;
        out[i] = nk_string_writer_finish(&writer);
    }
    for (int64_t k = 0; k < other_count; k++) {
        const nk_string *string = &strings[others[k]];
        nk_string *result = &out[others[k]];
        if (string->length > NK_STRING_INLINE && map_in_place(&own->usual, string, (char *)result->pointer)) {
            memcpy(result->prefix, result->pointer, sizeof result->prefix);
            continue;
        }
        NK_TRY(map_any(ctx, own, string, &writer));
        *result = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status run_mapping(nk_ctx *ctx, nk_call *call)
{
    const tables *own = (const tables *)call->expr->prepared;
    if (own->usual.first_letter && !own->has_initials)
        return run_flips(ctx, call);
    const nk_string *strings = call->operands[0].values;
    nk_string *out = call->values;
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        if (nk_call_wants(call, i))
            NK_TRY(map_any(ctx, own, &strings[i], &writer));
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status run_has_only(nk_ctx *ctx, nk_call *call)
{
    enum {
        ALLOWED = 1,
        REQUIRED = 2,
    };
    const code_set *sets = ((const tables *)call->expr->prepared)->sets;
    const nk_string *strings = call->operands[0].values;
    uint8_t kinds[256] = {0}; /* of the bytes that are allowed by themselves */
    for (uint32_t code = 0; code < NOT_ONE_BYTE; code++)
        kinds[code] = has(&sets[0], code) ? ALLOWED | has(&sets[1], code) * REQUIRED : 0;
    for (int64_t i = 0, rows = call->rows; i < rows; i++) {
        const char *at = nk_string_data(&strings[i]), *end = at + strings[i].length;
        int seen = 0;
        for (int kind; at < end && (kind = kinds[(uint8_t)*at]); at++)
            seen |= kind;
        bool allowed = at == end || (uint8_t)*at >= NOT_ONE_BYTE, found = seen & REQUIRED;
        while (allowed && at < end) {
            const uint32_t code = nk_next_code_point(&at, end);
            allowed = has(&sets[0], code);
            found |= has(&sets[1], code);
        }
        ((uint8_t *)call->values)[i] = allowed && found;
    }
    return NK_OK;
}

static nk_status run_is_title(nk_ctx *ctx, nk_call *call)
{
    const code_set *sets = ((const tables *)call->expr->prepared)->sets;
    const nk_string *strings = call->operands[0].values;
    for (int64_t i = 0; i < call->rows; i++) {
        bool fits = true, found = false, in_word = false;
        for (const char *at = nk_string_data(&strings[i]), *end = at + strings[i].length; fits && at < end;) {
            const uint32_t code = nk_next_code_point(&at, end);
            const bool is_capital = has(&sets[0], code), is_small = has(&sets[1], code);
            fits = in_word ? !is_capital : !is_small;
            found |= is_capital;
            in_word = is_capital || is_small;
        }
        ((uint8_t *)call->values)[i] = fits && found;
    }
    return NK_OK;
}

const nk_function nk_character_functions[] = {
    {"translate", 1, bind_mapping, run_mapping, .options = 1, .extra_cost = 40},
    {"recase", 1, bind_mapping, run_mapping, .options = 5, .extra_cost = 40},
    {"has_only", 1, bind_test, run_has_only, .options = 2, .extra_cost = 20},
    {"is_title", 1, bind_test, run_is_title, .options = 2, .extra_cost = 20},
    {0},
};
