/* Loops over 64-bit words. */
#include "kernel/word_loops.h"

#include <math.h>
#include <string.h>

#define INFINITY_BITS 0x7ff0000000000000
#define NAN_BITS 0x7ff8000000000000

#define WIDEN(type)                     \
    for (int64_t i = 0; i < count; i++) \
    out[i] = (int64_t)((const type *)values)[i]

static void widen(const void *restrict values, nk_type_id storage, int64_t count, int64_t *restrict out)
{
    if (storage == NK_INT32)
        WIDEN(int32_t);
    else if (storage == NK_UINT32)
        WIDEN(uint32_t);
    else if (storage == NK_INT16)
        WIDEN(int16_t);
    else if (storage == NK_UINT16)
        WIDEN(uint16_t);
    else if (storage == NK_INT8)
        WIDEN(int8_t);
    else if (storage == NK_UINT8)
        WIDEN(uint8_t);
    else
        WIDEN(int64_t);
}

static void range(const int64_t *values, int64_t count, int64_t *min, int64_t *max)
{
    int64_t least = INT64_MAX;
    int64_t most = INT64_MIN;
    for (int64_t i = 0; i < count; i++) {
        least = NK_MIN(least, values[i]);
        most = NK_MAX(most, values[i]);
    }
    *min = least;
    *max = most;
}

static void float_words(const double *values, bool signed_zero, int64_t count, uint64_t *out)
{
    /* Adding 0.0 turns -0.0 into 0.0; adding -0.0 changes nothing. */
    const double zero = signed_zero ? -0.0 : 0.0;
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i] + zero;
        int64_t bits;
        memcpy(&bits, &value, sizeof bits);
        const int64_t is_nan = -(int64_t)((bits & INT64_MAX) > INFINITY_BITS);
        bits = (bits & ~is_nan) | (NAN_BITS & is_nan);
        out[i] = (uint64_t)(bits ^ (-(int64_t)(bits < 0) | INT64_MIN));
    }
}

/* Several maxima side by side, since each comparison would otherwise wait for the last. */
static uint64_t greatest(const uint64_t *words, uint64_t flip, int64_t count)
{
    enum {
        LANES = 16
    };
    const uint64_t to_signed = flip ^ (uint64_t)INT64_MIN;
    int64_t lanes[LANES];
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = INT64_MIN;
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = NK_MAX(lanes[lane], (int64_t)(words[i + lane] ^ to_signed));
    }
    int64_t most = INT64_MIN;
    for (; i < count; i++)
        most = NK_MAX(most, (int64_t)(words[i] ^ to_signed));
    for (int lane = 0; lane < LANES; lane++)
        most = NK_MAX(most, lanes[lane]);
    return (uint64_t)most ^ (uint64_t)INT64_MIN;
}

/* Quickest when few are kept. */
static int64_t keep_between(uint64_t *words, int64_t count, uint64_t low, uint64_t high, int64_t *below)
{
    int64_t kept = 0;
    int64_t lesser = 0;
    for (int64_t first = 0; first < count; first += 64) {
        const uint64_t *some = words + first;
        const uint64_t length = (uint64_t)NK_MIN(64, count - first);
        uint64_t places = 0;
        for (uint64_t i = 0; i < length; i++) {
            lesser += some[i] < low;
            places |= (uint64_t)(some[i] - low <= high - low) << i;
        }
        for (; places; places &= places - 1)
            words[kept++] = some[__builtin_ctzll(places)];
    }
    *below += lesser;
    return kept;
}

static bool contains(const int64_t *values, int64_t count, int64_t wanted)
{
    int64_t matches = 0;
    for (int64_t i = 0; i < count; i++)
        matches += values[i] == wanted;
    return matches > 0;
}

static uint64_t sum_integers(const int64_t *values, int64_t count)
{
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += (uint64_t)values[i];
    return sum;
}

/* The halves of the values, made unsigned by adding 2^63, are summed apart. */
static nk_int128 sum_exactly(const int64_t *values, int64_t count)
{
    uint64_t high = 0;
    uint64_t low = 0;
    for (int64_t i = 0; i < count; i++) {
        high += ((uint64_t)values[i] ^ (uint64_t)INT64_MIN) >> 32;
        low += (uint32_t)values[i];
    }
    return ((nk_int128)high << 32) + low - ((nk_int128)count << 63);
}

typedef double lanes __attribute__((vector_size(32), aligned(8)));

NK_INLINE void add_lanes(lanes *high, lanes *low, const lanes *value)
{
    const lanes total = *high + *value;
    const lanes taken = total - *high;
    *low += (*high - (total - taken)) + (*value - taken);
    *high = total;
}

/* Eight sums side by side, whatever the instruction set, so that both variants give the same bits. */
static void sum_floats(const double *values, int64_t count, nk_float_sum *sum)
{
    lanes high[2] = {0};
    lanes low[2] = {0};
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        for (int half = 0; half < 2; half++)
            add_lanes(&high[half], &low[half], (const lanes *)(values + i + (int64_t)4 * half));
    }
    for (int lane = 0; lane < 8 && i > 0; lane++) {
        nk_float_sum_add(sum, high[lane / 4][lane % 4]);
        sum->low += low[lane / 4][lane % 4];
    }
    for (; i < count; i++)
        nk_float_sum_add(sum, values[i]);
}

/* With three operands to an instruction, the error's arithmetic needs no copies. */
static void add_floats(const double *values, const uint32_t *groups, int64_t count,
                       nk_float_sum *restrict sums)
{
    int64_t i = 0;
    for (; i + 8 <= count; i += 8) {
        __builtin_prefetch(values + i + 256);
#pragma GCC unroll 8
        for (int64_t j = i; j < i + 8; j++)
            nk_float_sum_add(&sums[groups[j]], values[j]);
    }
    for (; i < count; i++)
        nk_float_sum_add(&sums[groups[i]], values[i]);
}

static void add_abreast(const nk_sums_abreast *given)
{
    const nk_sums_abreast work = *given;
    lanes *restrict sums = (lanes *)work.room;
    for (int64_t group = 0; group < work.group_count; group++) {
        for (int lane = 0; lane < NK_ABREAST; lane++) {
            sums[2 * group][lane] = work.sums[lane][group].high;
            sums[2 * group + 1][lane] = work.sums[lane][group].low;
        }
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < work.count; i++) {
        lanes *own = sums + 2 * (int64_t)work.groups[i];
        add_lanes(own, own + 1,
                  &(lanes){work.values[0][i], work.values[1][i], work.values[2][i], work.values[3][i]});
    }
    for (int64_t group = 0; group < work.group_count; group++) {
        for (int lane = 0; lane < NK_ABREAST; lane++)
            work.sums[lane][group] =
                (nk_float_sum){.high = sums[2 * group][lane], .low = sums[2 * group + 1][lane]};
    }
}

enum {
    NEAR_KEYS = 16
};

/* For keys that lie within a word's width after the first, as sorted ones mostly do: one read of the bitmap
 * serves them all. False if they do not. */
NK_INLINE bool filter_near(const uint64_t *words, uint64_t min, uint64_t outside,
                           const int64_t *restrict keys, uint8_t *restrict mask)
{
    __builtin_prefetch(keys + 256);
    __builtin_prefetch(keys + 264);
    const uint64_t first = (uint64_t)keys[0];
    uint64_t spread = 0;
    for (int i = 0; i < NEAR_KEYS; i++)
        spread |= (uint64_t)keys[i] - first;
    const uint64_t bit = first - min;
    if (spread >= 64 || bit / 64 >= outside / 64)
        return false;
    const uint64_t window = words[bit / 64] >> bit % 64 | words[bit / 64 + 1] << 1 << (63 - bit % 64);
    memset(mask, 0, NEAR_KEYS);
    if ((window & UINT64_MAX >> (63 - spread)) == 0)
        return true;
    for (int i = 0; i < NEAR_KEYS; i++)
        mask[i] = window >> ((uint64_t)keys[i] - first) & 1;
    return true;
}

/* The bitmap has one more bit, never set, that stands for every key outside its range. */
static void filter_exactly(const nk_key_filter *filter, const int64_t *restrict keys, int64_t count,
                           uint8_t *restrict mask)
{
    const uint64_t *words = filter->words;
    const uint64_t min = (uint64_t)filter->min;
    const uint64_t outside = (uint64_t)filter->max - min + 1;
    /* Each failure doubles the stretch that is looked up key by key. */
    for (int64_t i = 0, stretch = NEAR_KEYS; i < count; stretch *= 2) {
        for (; i + NEAR_KEYS <= count && filter_near(words, min, outside, keys + i, mask + i); i += NEAR_KEYS)
            stretch = NEAR_KEYS;
#pragma GCC unroll 4
        for (const int64_t end = NK_MIN(count, i + stretch); i < end; i++) {
            const uint64_t bit = NK_MIN((uint64_t)keys[i] - min, outside);
            mask[i] = words[bit / 64] >> bit % 64 & 1;
        }
    }
}

static void filter_keys(const nk_key_filter *filter, const int64_t *restrict keys, int64_t count,
                        uint8_t *restrict mask)
{
    const uint64_t *words = filter->words;
    if (!words) {
        for (int64_t i = 0; i < count; i++)
            mask[i] = (keys[i] >= filter->min) & (keys[i] <= filter->max);
    } else if (filter->exact) {
        filter_exactly(filter, keys, count, mask);
    } else {
        const int shift = filter->shift;
        for (int64_t i = 0; i < count; i++) {
            const uint64_t hash = nk_hash_word((uint64_t)keys[i]);
            mask[i] = (nk_bloom_bits(hash) & ~words[hash >> shift]) == 0;
        }
    }
}

const nk_word_kernels NK_VARIANT(nk_word_kernels) = {
    .widen = widen,
    .range = range,
    .float_words = float_words,
    .greatest = greatest,
    .keep_between = keep_between,
    .contains = contains,
    .sum_integers = sum_integers,
    .sum_exactly = sum_exactly,
    .add_floats = add_floats,
    .add_abreast = add_abreast,
    .sum_floats = sum_floats,
    .filter_keys = filter_keys,
};
