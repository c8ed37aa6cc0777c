/* The estimate is a harmonic mean of the registers, or while many are empty a count of those. */
#include "kernel/sketch.h"

#include <math.h>

#include "base/hash.h"

void nk_sketch_add(nk_sketch *sketch, const uint64_t *hashes, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        /* A table's hash may spread consecutive keys more evenly than chance would. */
        const uint64_t hash = nk_hash_word(hashes[i]);
        uint8_t *longest = &sketch->longest[hash >> (64 - NK_SKETCH_BITS)];
        const uint8_t zeros = (uint8_t)(__builtin_clzll(hash << NK_SKETCH_BITS | 1) + 1);
        *longest = NK_MAX(*longest, zeros);
    }
}

double nk_sketch_estimate(const nk_sketch *sketch)
{
    const double registers = NK_COUNT(sketch->longest);
    double sum = 0;
    int empty = 0;
    for (int i = 0; i < NK_COUNT(sketch->longest); i++) {
        sum += ldexp(1, -sketch->longest[i]);
        empty += sketch->longest[i] == 0;
    }
    const double estimate = 0.7213 / (1 + 1.079 / registers) * registers * registers / sum;
    return empty && estimate < 2.5 * registers ? registers * log(registers / empty) : estimate;
}
