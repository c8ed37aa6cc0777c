/* Two values of up to 8 bytes in one, so that an aggregate can take or give both. A pair is held as a
 * decimal, and pairs are ordered by their first values, then by their second. */
#pragma once

#include <math.h>

#include "column/type.h"

NK_INLINE nk_type nk_pair_type(void)
{
    return nk_type_decimal(NK_MAX_DECIMAL_PRECISION, 0);
}

/* Both are order words; see kernel/words.h. */
NK_INLINE nk_int128 nk_pair_of(uint64_t first, uint64_t second)
{
    return (nk_int128)(int64_t)(first ^ 1ULL << 63) * ((nk_int128)1 << 64) + second;
}

NK_INLINE uint64_t nk_pair_first(nk_int128 pair)
{
    return (uint64_t)(pair >> 64) ^ 1ULL << 63;
}

NK_INLINE uint64_t nk_pair_second(nk_int128 pair)
{
    return (uint64_t)pair;
}

/* Pearson's coefficient, from sums of products of distances from the means. */
NK_INLINE double nk_correlation(double xy, double xx, double yy)
{
    const double ratio = xy / sqrt(xx * yy);
    return ratio > 1 ? 1 : ratio < -1 ? -1 : ratio;
}
