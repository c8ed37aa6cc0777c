/* Key filters: a bitmap where the keys' range allows one, and otherwise a Bloom filter of one word a key. */
#include "kernel/key_filter.h"

#include "kernel/take.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

enum {
    /* A bitmap of this many bits is always affordable, and stays in the second-level cache. */
    SMALL_BITMAP = 1 << 20,
    BITMAP_BITS_PER_KEY = 512,
    LARGEST_BITMAP = 1 << 28,
    KEYS_PER_BLOOM_WORD = 4,
};

bool nk_key_filter_supports(nk_type type)
{
    return nk_type_is_word_integer(type) && type.id != NK_UINT64;
}

nk_status nk_key_filter_mask(nk_ctx *ctx, const nk_key_filter *filter, const nk_vector *keys, uint8_t *mask)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_vector flat;
    const int64_t *values;
    NK_TRY(nk_vector_flatten(ctx, keys, &flat));
    NK_TRY(nk_vector_as_int64(ctx, &flat, &values));
    NK_KERNELS(nk_word_kernels)->filter_keys(filter, values, flat.length, mask);
    for (int64_t i = 0; flat.valid && i < flat.length; i++)
        mask[i] &= flat.valid[i];
    return NK_OK;
}

int64_t nk_key_filter_shape(nk_key_filter *filter)
{
    if (filter->min > filter->max)
        return 0;
    const uint64_t span = (uint64_t)filter->max - (uint64_t)filter->min;
    filter->exact =
        span < (uint64_t)NK_MIN(LARGEST_BITMAP, NK_MAX(SMALL_BITMAP, filter->keys * BITMAP_BITS_PER_KEY));
    if (filter->exact)
        return (int64_t)(span + 1) / 64 + 1;
    filter->shift = __builtin_clzll((uint64_t)(filter->keys / KEYS_PER_BLOOM_WORD) | 255);
    return (int64_t)1 << (64 - filter->shift);
}

/* Neighbouring keys often share a word, so their bits are gathered first. */
nk_status nk_key_filter_add(nk_ctx *ctx, const nk_key_filter *filter, const nk_vector *keys)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, keys, &values));
    const nk_key_filter own = *filter;
    uint64_t place = 0;
    uint64_t bits = 0;
    for (int64_t i = 0; i < keys->length; i++) {
        if (keys->valid && !keys->valid[i])
            continue;
        const uint64_t word =
            own.exact ? (uint64_t)values[i] - (uint64_t)own.min : nk_hash_word((uint64_t)values[i]);
        const uint64_t next = own.exact ? word / 64 : word >> own.shift;
        if (next != place) {
            __atomic_fetch_or(&own.words[place], bits, __ATOMIC_RELAXED);
            place = next;
            bits = 0;
        }
        bits |= own.exact ? (uint64_t)1 << word % 64 : nk_bloom_bits(word);
    }
    __atomic_fetch_or(&own.words[place], bits, __ATOMIC_RELAXED);
    return NK_OK;
}

nk_status nk_key_filter_build(nk_ctx *ctx, nk_arena *arena, const nk_vector *keys, nk_key_filter *out)
{
    *out = (nk_key_filter){.min = INT64_MAX, .max = INT64_MIN, .keys = keys->length};
    NK_TRY(nk_vector_widen_range(ctx, keys, &out->min, &out->max));
    const int64_t words = nk_key_filter_shape(out);
    if (words == 0)
        return NK_OK;
    NK_ARENA_ZEROED(ctx, arena, out->words, words);
    return nk_key_filter_add(ctx, out, keys);
}
