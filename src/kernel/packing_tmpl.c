/* Finding the bits in which words differ, and keeping only those. */
#include "kernel/packing.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum {
    LANES = 8 /* side by side, since each comparison would otherwise wait for the last */
};

static nk_spread spread(const uint64_t *words, int64_t count)
{
    nk_spread found = NK_NO_SPREAD;
    int64_t i = 0;
#ifdef __AVX2__
    typedef __m256i_u four;
    four least[2] = {(four){0} + INT64_MAX, (four){0} + INT64_MAX};
    four most[2] = {~least[0], ~least[0]};
    four in_any = {0};
    four in_all = ~in_any;
    for (; i + LANES <= count; i += LANES) {
        for (int64_t half = 0; half < 2; half++) {
            const four word = *(const four *)(words + i + 4 * half);
            const four ordered = word ^ INT64_MIN;
            least[half] = _mm256_blendv_epi8(least[half], ordered, ordered < least[half]);
            most[half] = _mm256_blendv_epi8(most[half], ordered, ordered > most[half]);
            in_any |= word;
            in_all &= word;
        }
    }
    for (int lane = 0; lane < LANES && i > 0; lane++)
        found = nk_spread_join(found, (nk_spread){(uint64_t)(least[lane / 4][lane % 4] ^ INT64_MIN),
                                                  (uint64_t)(most[lane / 4][lane % 4] ^ INT64_MIN),
                                                  (uint64_t)in_any[lane % 4], (uint64_t)in_all[lane % 4]});
#endif
    for (; i < count; i++)
        found = nk_spread_join(found, (nk_spread){words[i], words[i], words[i], words[i]});
    return found;
}

NK_INLINE uint64_t selected_bits(uint64_t word, uint64_t mask)
{
#ifdef __AVX2__
    return _pext_u64(word, mask);
#else
    uint64_t bits = 0;
    for (int used = 0; mask;) {
        const uint64_t rest = mask & (mask + (mask & -mask)); /* without its lowest run of ones */
        const uint64_t run = mask ^ rest;
        bits |= (word & run) >> (__builtin_ctzll(run) - used);
        used += 64 - __builtin_clzll(run) - __builtin_ctzll(run);
        mask = rest;
    }
    return bits;
#endif
}

static void squeeze(uint64_t *words, int64_t count, uint64_t base, uint64_t mask)
{
    if (mask & (mask + (mask & -mask))) {
        for (int64_t i = 0; i < count; i++)
            words[i] = selected_bits(words[i] - base, mask);
        return;
    }
    const int shift = mask ? __builtin_ctzll(mask) : 0;
    for (int64_t i = 0; i < count; i++)
        words[i] = ((words[i] - base) & mask) >> shift;
}

const nk_packing_kernels NK_VARIANT(nk_packing_kernels) = {.spread = spread, .squeeze = squeeze};
