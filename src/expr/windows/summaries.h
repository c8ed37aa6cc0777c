/* Summaries of a run of values, for moving statistics. Each kind has `_none`, `_of` one row, and `_join` of a
 * run with the one after it. Nothing is ever subtracted, so a value that has left a frame leaves no trace. */
#pragma once

#include "expr/windows/frame.h"

typedef struct {
    double count, least, greatest;
} extremes;

static const extremes extremes_none = {0, INFINITY, -INFINITY};

NK_INLINE extremes extremes_of(const nk_samples *x, int64_t row)
{
    return nk_has_sample(*x, row) ? (extremes){1, x->values[row], x->values[row]} : extremes_none;
}

/* Of 0.0 and -0.0, the later. */
NK_INLINE extremes extremes_join(extremes a, extremes b)
{
    return (extremes){a.count + b.count, a.least < b.least ? a.least : b.least,
                      a.greatest > b.greatest ? a.greatest : b.greatest};
}

typedef struct {
    double count, first, last;
} ends;

static const ends ends_none = {0, NAN, NAN};

NK_INLINE ends ends_of(const nk_samples *x, int64_t row)
{
    return nk_has_sample(*x, row) ? (ends){1, x->values[row], x->values[row]} : ends_none;
}

NK_INLINE ends ends_join(ends a, ends b)
{
    return (ends){a.count + b.count, a.count > 0 ? a.first : b.first, b.count > 0 ? b.last : a.last};
}

/* The extremes tell a flat run, whose mean is its value to the last bit. */
typedef struct {
    double count, least, greatest;
    double sum, lost; /* the second is what rounding took from the first */
} total;

static const total total_none = {0, INFINITY, -INFINITY, 0, 0};

NK_INLINE total total_of(const nk_samples *x, int64_t row)
{
    const double value = x->values[row];
    return nk_has_sample(*x, row) ? (total){1, value, value, value, -0.0} : total_none;
}

NK_INLINE total total_join(total a, total b)
{
    const double sum = a.sum + b.sum;
    const double part = sum - a.sum;
    return (total){a.count + b.count, a.least < b.least ? a.least : b.least,
                   a.greatest > b.greatest ? a.greatest : b.greatest, sum,
                   (a.lost + b.lost) + ((a.sum - (sum - part)) + (b.sum - part))};
}

/* A mean, as its distance from one of the values, so that an offset which they share costs no precision. */
typedef struct {
    double origin, offset;
} centre;

NK_INLINE double centre_gap(centre a, centre b)
{
    return (b.origin - a.origin) + (b.offset - a.offset);
}

NK_INLINE centre centre_moved(centre a, double distance)
{
    return (centre){a.origin, a.offset + distance};
}

/* The rest hold sums of powers of the distances from the mean. */
typedef struct {
    double count;
    centre mean;
    double squares;
} spread;

static const spread spread_none = {0};

NK_INLINE spread spread_of(const nk_samples *x, int64_t row)
{
    return (spread){nk_has_sample(*x, row), {x->values[row], 0}, 0};
}

NK_INLINE spread spread_join(spread a, spread b)
{
    if (a.count == 0 || b.count == 0)
        return b.count == 0 ? a : b;
    const double count = a.count + b.count;
    const double gap = centre_gap(a.mean, b.mean);
    const double step = gap * (b.count / count);
    return (spread){count, centre_moved(a.mean, step), a.squares + b.squares + gap * step * a.count};
}

typedef struct {
    double count;
    centre mean;
    double squares, cubes, fourths;
} shape;

static const shape shape_none = {0};

NK_INLINE shape shape_of(const nk_samples *x, int64_t row)
{
    return (shape){nk_has_sample(*x, row), {x->values[row], 0}, 0, 0, 0};
}

/* The same sums, of the distances from a point that is `d` below the mean. */
NK_INLINE shape shape_about(shape s, double d)
{
    const double d2 = d * d;
    return (shape){s.count, s.mean, s.squares + s.count * d2, s.cubes + d * (3 * s.squares + s.count * d2),
                   s.fourths + 4 * d * s.cubes + d2 * (6 * s.squares + s.count * d2)};
}

NK_INLINE shape shape_join(shape a, shape b)
{
    if (a.count == 0 || b.count == 0)
        return b.count == 0 ? a : b;
    const double count = a.count + b.count;
    const double unit = centre_gap(a.mean, b.mean) * (1 / count);
    a = shape_about(a, -unit * b.count);
    b = shape_about(b, unit * a.count);
    return (shape){count, centre_moved(a.mean, unit * b.count), a.squares + b.squares, a.cubes + b.cubes,
                   a.fourths + b.fourths};
}

/* Of two columns, in the rows where both have a value. The values are halved, so that no difference of two
 * overflows; each sum is thus a quarter of the true one. */
typedef struct {
    double count;
    centre x, y;
    double xx, xy, yy;
} pairs;

static const pairs pairs_none = {0};

NK_INLINE pairs pairs_of(const nk_samples *x, int64_t row)
{
    const bool has_both = nk_has_sample(x[0], row) && nk_has_sample(x[1], row);
    return (pairs){has_both, {x[0].values[row] / 2, 0}, {x[1].values[row] / 2, 0}, 0, 0, 0};
}

NK_INLINE pairs pairs_join(pairs a, pairs b)
{
    if (a.count == 0 || b.count == 0)
        return b.count == 0 ? a : b;
    const double count = a.count + b.count;
    const double share = b.count / count;
    const double weight = share * a.count;
    const double dx = centre_gap(a.x, b.x);
    const double dy = centre_gap(a.y, b.y);
    return (pairs){count,
                   centre_moved(a.x, dx * share),
                   centre_moved(a.y, dy * share),
                   a.xx + b.xx + dx * dx * weight,
                   a.xy + b.xy + dx * dy * weight,
                   a.yy + b.yy + dy * dy * weight};
}
