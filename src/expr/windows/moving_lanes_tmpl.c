/* The commonest summaries of summaries.h, for four blocks at once. Each lane takes the very steps that the
 * plain code would, and so gives the same bits. */
#include "expr/windows/sliding.h"

#ifdef __AVX2__
#include <immintrin.h>

typedef __m256d lanes;

#define ALL(x)     \
    {              \
        x, x, x, x \
    }
#define HOLDS(a, relation, b) _mm256_cmp_pd(a, b, _CMP_##relation##_OQ)

static const lanes ZERO = ALL(0), ONE = ALL(1), INFINITE = ALL(INFINITY), MISSING = ALL(NAN);

NK_INLINE lanes choose(lanes condition, lanes yes, lanes no)
{
    return _mm256_blendv_pd(no, yes, condition);
}

NK_INLINE lanes is_finite(lanes x)
{
    return HOLDS(_mm256_andnot_pd(-ZERO, x), LT, INFINITE);
}

/* The values at this row of each block, and which of them count. */
NK_INLINE lanes load(const nk_samples *x, int64_t row, lanes *has_sample)
{
    const int64_t apart = BLOCK_ROWS;
    const double *at = x->values + row;
    const lanes values = {at[0], at[apart], at[2 * apart], at[3 * apart]};
    *has_sample = is_finite(values);
    if (x->valid) {
        const uint8_t *valid = x->valid + row;
        const __m256i flags = {valid[0], valid[apart], valid[2 * apart], valid[3 * apart]};
        *has_sample = _mm256_and_pd(*has_sample, (lanes)-flags);
    }
    return values;
}

typedef struct {
    lanes count, least, greatest;
} extremes;

static const extremes extremes_none = {ALL(0), ALL(INFINITY), ALL(-INFINITY)};

NK_INLINE extremes extremes_with(lanes values, lanes has)
{
    return (extremes){_mm256_and_pd(has, ONE), choose(has, values, INFINITE), choose(has, values, -INFINITE)};
}

NK_INLINE extremes extremes_of(const nk_samples *x, int64_t row)
{
    lanes has;
    const lanes values = load(x, row, &has);
    return extremes_with(values, has);
}

NK_INLINE extremes extremes_join(extremes a, extremes b)
{
    return (extremes){a.count + b.count, _mm256_min_pd(a.least, b.least),
                      _mm256_max_pd(a.greatest, b.greatest)};
}

NK_INLINE lanes extremes_result(extremes e, statistic asked)
{
    return choose(HOLDS(e.count, GT, ZERO), asked.code == MIN ? e.least : e.greatest, MISSING);
}

typedef struct {
    lanes count, least, greatest, sum, lost;
} total;

static const total total_none = {ALL(0), ALL(INFINITY), ALL(-INFINITY), ALL(0), ALL(0)};

NK_INLINE total total_of(const nk_samples *x, int64_t row)
{
    lanes has;
    const lanes values = load(x, row, &has);
    const extremes e = extremes_with(values, has);
    return (total){e.count, e.least, e.greatest, _mm256_and_pd(has, values), _mm256_and_pd(has, -ZERO)};
}

NK_INLINE total total_join(total a, total b)
{
    const lanes sum = a.sum + b.sum;
    const lanes part = sum - a.sum;
    return (total){a.count + b.count, _mm256_min_pd(a.least, b.least), _mm256_max_pd(a.greatest, b.greatest),
                   sum, (a.lost + b.lost) + ((a.sum - (sum - part)) + (b.sum - part))};
}

NK_INLINE lanes total_result(total t, statistic asked)
{
    const lanes is_flat = _mm256_cmp_pd(t.least, t.greatest, _CMP_EQ_OQ);
    const lanes sum = choose(is_finite(t.lost), t.sum + t.lost, t.sum);
    if (asked.code == SUM)
        return choose(is_flat, t.greatest * t.count, sum);
    return choose(is_flat, t.greatest, choose(HOLDS(t.count, GT, ZERO), sum / t.count, MISSING));
}

typedef struct {
    lanes count, origin, offset, squares;
} spread;

static const spread spread_none = {0};

NK_INLINE spread spread_of(const nk_samples *x, int64_t row)
{
    lanes has;
    const lanes values = load(x, row, &has);
    return (spread){_mm256_and_pd(has, ONE), values, ZERO, ZERO};
}

NK_INLINE spread spread_choose(lanes condition, spread yes, spread no)
{
    return (spread){choose(condition, yes.count, no.count), choose(condition, yes.origin, no.origin),
                    choose(condition, yes.offset, no.offset), choose(condition, yes.squares, no.squares)};
}

NK_INLINE spread spread_join(spread a, spread b)
{
    const lanes count = a.count + b.count;
    const lanes gap = (b.origin - a.origin) + (b.offset - a.offset);
    const lanes step = gap * (b.count / count);
    const spread both = {count, a.origin, a.offset + step, a.squares + b.squares + gap * step * a.count};
    const lanes lacks_a = HOLDS(a.count, EQ, ZERO);
    const lanes lacks_b = HOLDS(b.count, EQ, ZERO);
    if (!_mm256_movemask_pd(_mm256_or_pd(lacks_a, lacks_b)))
        return both;
    return spread_choose(lacks_b, a, spread_choose(lacks_a, b, both));
}

NK_INLINE lanes spread_result(spread s, statistic asked)
{
    const lanes is_defined = HOLDS(s.count, GT, _mm256_set1_pd(NK_MAX(0, asked.parameters[0])));
    const lanes variance = choose(is_defined, s.squares / (s.count - asked.parameters[0]), MISSING);
    return asked.code == VARIANCE ? variance : _mm256_sqrt_pd(variance);
}

NK_INLINE void store(const sliding *work, int64_t row, lanes count, lanes results)
{
    results = choose(HOLDS(count, LT, _mm256_set1_pd(work->least)), MISSING, results);
    for (int64_t lane = 0; lane < LANES; lane++)
        work->out[row + lane * BLOCK_ROWS] = results[lane];
}

#define PUT(kind, own, row, whole) store(&(own), row, (whole).count, kind##_result(whole, (own).asked))

DEFINE_SLIDER(total, PUT)
DEFINE_SLIDER(extremes, PUT)
DEFINE_SLIDER(spread, PUT)

const nk_lane_kernels NK_VARIANT(nk_lane_kernels) = {{[SUM] = slide_total,
                                                      [MEAN] = slide_total,
                                                      [MIN] = slide_extremes,
                                                      [MAX] = slide_extremes,
                                                      [VARIANCE] = slide_spread,
                                                      [DEVIATION] = slide_spread}};
#else
const nk_lane_kernels NK_VARIANT(nk_lane_kernels) = {0};
#endif
