/* The per-instruction-set loops behind words.h, key_filter.h and the sums. */
#pragma once

#include "base/cpu.h"
#include "column/type.h"
#include "kernel/key_filter.h"

/* A float sum and the rounding error that it has dropped so far. */
typedef struct {
    double high;
    double low;
} nk_float_sum;

/* Knuth's two-sum: the error of the addition is recovered exactly, whichever operand is larger. */
NK_INLINE void nk_float_sum_add(nk_float_sum *sum, double value)
{
    const double total = sum->high + value;
    const double taken = total - sum->high;
    sum->low += (sum->high - (total - taken)) + (value - taken);
    sum->high = total;
}

NK_INLINE double nk_float_sum_value(nk_float_sum sum)
{
    return __builtin_isfinite(sum.high) ? sum.high + sum.low : sum.high;
}

NK_INLINE uint64_t nk_bloom_bits(uint64_t hash)
{
    return 1ULL << (hash >> 8 & 63) | 1ULL << (hash >> 14 & 63) | 1ULL << (hash >> 20 & 63);
}

enum {
    NK_ABREAST = 4
};

/* Columns whose rows are added to the sums of the same groups, a column to a lane. */
typedef struct {
    const double *values[NK_ABREAST];
    nk_float_sum *sums[NK_ABREAST];
    const uint32_t *groups;
    int64_t count;
    int64_t group_count;
    double *room; /* for twice NK_ABREAST to a group */
} nk_sums_abreast;

typedef struct {
    void (*widen)(const void *values, nk_type_id storage, int64_t count, int64_t *out);
    void (*range)(const int64_t *values, int64_t count, int64_t *min, int64_t *max);
    void (*float_words)(const double *values, bool signed_zero, int64_t count, uint64_t *out);
    uint64_t (*greatest)(const uint64_t *words, uint64_t flip, int64_t count);
    /* Moves the words from `low` to `high` to the front and counts them, and adds the lesser ones to
     * `*below`. */
    int64_t (*keep_between)(uint64_t *words, int64_t count, uint64_t low, uint64_t high, int64_t *below);
    bool (*contains)(const int64_t *values, int64_t count, int64_t wanted);
    uint64_t (*sum_integers)(const int64_t *values, int64_t count); /* wraps */
    nk_int128 (*sum_exactly)(const int64_t *values, int64_t count); /* of fewer than 2^32 */
    void (*sum_floats)(const double *values, int64_t count, nk_float_sum *sum);
    void (*add_floats)(const double *values, const uint32_t *groups, int64_t count, nk_float_sum *sums);
    void (*add_abreast)(const nk_sums_abreast *work);
    void (*filter_keys)(const nk_key_filter *filter, const int64_t *keys, int64_t count, uint8_t *mask);
} nk_word_kernels;

NK_DECLARE_KERNELS(nk_word_kernels);
