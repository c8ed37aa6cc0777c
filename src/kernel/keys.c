/* Keys are hashed and compared a column at a time. */
#include "kernel/keys.h"

#include <math.h>

#include "base/bytes.h"
#include "kernel/ahead.h"
#include "kernel/words.h"

enum {
    CACHED_BYTES = 1 << 20 /* of keys; beyond that they are asked for ahead */
};

#define NULL_HASH 0x6e756c6c6b657973U

/* A word per row such that equal values have equal words. Not for strings. */
static nk_status key_words(nk_ctx *ctx, const nk_vector *key, const uint64_t **out)
{
    if (nk_type_is_word_integer(key->type))
        return nk_vector_as_int64(ctx, key, (const int64_t **)out);
    uint64_t *words;
    NK_SCRATCH(ctx, words, key->length);
    *out = words;
    if (nk_type_is_float(key->type)) {
        nk_vector_order_words(key, false, words);
    } else {
        const uint64_t *halves = key->values;
        for (int64_t i = 0; i < key->length; i++)
            words[i] = nk_hash_word(halves[2 * i + 1]) ^ halves[2 * i];
    }
    return NK_OK;
}

/* The hash of each value is well mixed, so little more is needed to join them. */
NK_INLINE void add_hashes(const void *values, bool are_strings, const uint8_t *valid, bool is_first,
                          int64_t rows, uint64_t *restrict hashes)
{
#pragma GCC unroll 2
    for (int64_t i = 0; i < rows; i++) {
        uint64_t hash = are_strings ? nk_string_hash((const nk_string *)values + i)
                                    : nk_hash_word(((const uint64_t *)values)[i]);
        if (valid)
            hash = NULL_HASH ^ ((hash ^ NULL_HASH) & -(uint64_t)valid[i]);
        hashes[i] = is_first ? hash : (hashes[i] << 29 | hashes[i] >> 35) * 5 + hash;
    }
}

NK_INLINE void add_key(const void *values, bool are_strings, const uint8_t *valid, bool is_first,
                       int64_t rows, uint64_t *hashes)
{
    if (valid)
        add_hashes(values, are_strings, valid, is_first, rows, hashes);
    else if (is_first)
        add_hashes(values, are_strings, NULL, true, rows, hashes);
    else
        add_hashes(values, are_strings, NULL, false, rows, hashes);
}

nk_status nk_keys_hash(nk_ctx *ctx, int key_count, const nk_vector *keys, int64_t rows, uint64_t *hashes)
{
    if (key_count == 0)
        memset(hashes, 0, (size_t)rows * sizeof *hashes);
    for (int k = 0; k < key_count; k++) {
        NK_SCRATCH_SCOPE(ctx);
        assert(keys[k].shape == NK_FLAT && keys[k].length == rows);
        if (nk_type_is_bytes(keys[k].type)) {
            add_key(keys[k].values, true, keys[k].valid, k == 0, rows, hashes);
            continue;
        }
        const uint64_t *words;
        NK_TRY(key_words(ctx, &keys[k], &words));
        add_key(words, false, keys[k].valid, k == 0, rows, hashes);
    }
    return NK_OK;
}

typedef enum {
    BY_BITS,
    BY_FLOAT32,
    BY_FLOAT64,
} comparison;

NK_INLINE bool values_equal(comparison by, size_t width, const char *a, const char *b)
{
    if (by == BY_BITS && width == 16)
        return ((nk_load64(a) ^ nk_load64(b)) | (nk_load64(a + 8) ^ nk_load64(b + 8))) == 0;
    if (by == BY_BITS)
        return memcmp(a, b, width) == 0;
    const double x = by == BY_FLOAT32 ? *(const float *)a : *(const double *)a;
    const double y = by == BY_FLOAT32 ? *(const float *)b : *(const double *)b;
    return x == y || (isnan(x) && isnan(y));
}

typedef struct {
    const uint32_t *a_rows;
    const uint32_t *b_rows;
    int64_t count;
    uint8_t *equal;
    bool is_far;
} pairs;

NK_INLINE int64_t a_row_of(pairs p, int64_t i)
{
    return p.a_rows ? p.a_rows[i] : i;
}

/* With no branch on the values, so that the cache misses overlap. */
NK_INLINE void match_pairs(comparison by, size_t width, const nk_vector *a, const nk_vector *b,
                           bool has_nulls, bool is_far, pairs p)
{
    const char *restrict a_values = a->values;
    const char *restrict b_values = b->values;
    const uint8_t *a_valid = has_nulls ? a->valid : NULL;
    const uint8_t *b_valid = has_nulls ? b->valid : NULL;
    for (int64_t i = 0; i < p.count; i++) {
        if (is_far) {
            const int64_t ahead = NK_MIN(i + NK_ROWS_AHEAD, p.count - 1);
            __builtin_prefetch(a_values + a_row_of(p, ahead) * width);
            __builtin_prefetch(b_values + p.b_rows[ahead] * width);
        }
        const int64_t row = a_row_of(p, i);
        const uint8_t has_a = a_valid ? a_valid[row] : 1;
        const uint8_t has_b = b_valid ? b_valid[p.b_rows[i]] : 1;
        const uint8_t same = values_equal(by, width, a_values + row * width, b_values + p.b_rows[i] * width);
        p.equal[i] &= (has_a ^ has_b ^ 1) & ((has_a ^ 1) | same);
    }
}

NK_INLINE void match_by(comparison by, size_t width, const nk_vector *a, const nk_vector *b, pairs p)
{
    if (a->valid || b->valid)
        match_pairs(by, width, a, b, true, p.is_far, p);
    else if (p.is_far)
        match_pairs(by, width, a, b, false, true, p);
    else
        match_pairs(by, width, a, b, false, false, p);
}

NK_INLINE void ask_for_values(const nk_vector *a, const nk_vector *b, int width, pairs p, int64_t first)
{
    if (p.a_rows)
        nk_ask_for_stride(a->values, width, p.a_rows, first, p.count);
    nk_ask_for_stride(b->values, width, p.b_rows, first, p.count);
}

/* A short string has bytes where the pointer would be, but asking for any address is harmless. */
NK_INLINE void ask_for_bytes(const nk_string *string)
{
    __builtin_prefetch(string->pointer);
    __builtin_prefetch((const void *)(string->words[1] + NK_MIN(string->length, 64)));
}

/* The views settle it for short strings. */
static void match_strings(const nk_vector *a, const nk_vector *b, pairs p)
{
    const nk_string *a_strings = a->values;
    const nk_string *b_strings = b->values;
    for (int64_t first = 0; first < p.count; first += NK_ROWS_A_STRIDE) {
        const int64_t count = NK_MIN(NK_ROWS_A_STRIDE, p.count - first);
        const nk_string *a_part = p.a_rows ? a_strings : a_strings + first;
        const nk_vector a_views = {.values = a_part,
                                   .valid = p.a_rows || !a->valid ? a->valid : a->valid + first};
        uint8_t same[NK_ROWS_A_STRIDE];
        memset(same, 1, sizeof same);
        const pairs part = {p.a_rows ? p.a_rows + first : NULL, p.b_rows + first, count, same};
        if (p.is_far)
            ask_for_values(a, b, sizeof *a_strings, p, first + 2 * (int64_t)NK_ROWS_A_STRIDE);
        match_by(BY_BITS, sizeof *a_strings, &a_views, b, part);
        if (!memchr(same, 0, (size_t)count))
            continue;
        for (int64_t i = 0; i < count; i++) {
            const int64_t ahead = NK_MIN(first + NK_ROWS_A_STRIDE + i, p.count - 1);
            ask_for_bytes(&a_strings[a_row_of(p, ahead)]);
            ask_for_bytes(&b_strings[p.b_rows[ahead]]);
            const int64_t row = a_row_of(part, i);
            const bool has_both =
                (!a_views.valid || a_views.valid[row]) && (!b->valid || b->valid[part.b_rows[i]]);
            p.equal[first + i] &=
                same[i] || (has_both && nk_string_equal(&a_part[row], &b_strings[part.b_rows[i]]));
        }
    }
}

static void match_column(const nk_vector *a, const nk_vector *b, pairs p)
{
    const int width = nk_type_width(a->type);
    if (nk_type_is_bytes(a->type))
        match_strings(a, b, p);
    else if (a->type.id == NK_FLOAT64)
        match_by(BY_FLOAT64, 8, a, b, p);
    else if (a->type.id == NK_FLOAT32)
        match_by(BY_FLOAT32, 4, a, b, p);
    else if (width == 8)
        match_by(BY_BITS, 8, a, b, p);
    else if (width == 4)
        match_by(BY_BITS, 4, a, b, p);
    else if (width == 2)
        match_by(BY_BITS, 2, a, b, p);
    else if (width == 1)
        match_by(BY_BITS, 1, a, b, p);
    else
        match_by(BY_BITS, 16, a, b, p);
}

bool nk_keys_match(int key_count, const nk_vector *a, const uint32_t *a_rows, const nk_vector *b,
                   const uint32_t *b_rows, int64_t count, uint8_t *equal)
{
    memset(equal, 1, (size_t)count);
    for (int k = 0; k < key_count; k++) {
        const bool is_far = b[k].length * key_count * nk_type_width(b[k].type) > CACHED_BYTES;
        match_column(&a[k], &b[k], (pairs){a_rows, b_rows, count, equal, is_far});
    }
    return memchr(equal, 0, (size_t)count) == NULL;
}
