/* Moving statistics that can be put together from summaries of parts: sums, extremes and moments. */
#include "expr/windows/sliding.h"
#include "expr/windows/summaries.h"

NK_INLINE double total_result(total t, statistic asked)
{
    if (t.least == t.greatest)
        return asked.code == SUM ? t.greatest * t.count : t.greatest;
    const double sum = isfinite(t.lost) ? t.sum + t.lost : t.sum;
    if (asked.code == SUM)
        return sum;
    return t.count > 0 ? sum / t.count : NAN;
}

NK_INLINE double extremes_result(extremes e, statistic asked)
{
    const double extreme = asked.code == MIN ? e.least : e.greatest;
    return e.count > 0 ? extreme : NAN;
}

NK_INLINE double ends_result(ends e, statistic asked)
{
    return asked.code == FIRST ? e.first : e.last;
}

NK_INLINE double per_degree(double sum, double count, statistic asked)
{
    return count > 0 && count > asked.parameters[0] ? sum / (count - asked.parameters[0]) : NAN;
}

NK_INLINE double spread_result(spread s, statistic asked)
{
    const double variance = per_degree(s.squares, s.count, asked);
    return asked.code == VARIANCE ? variance : sqrt(variance);
}

NK_INLINE double shape_result(shape s, statistic asked)
{
    const double n = s.count;
    if (n < (asked.code == SKEWNESS ? 3 : 4))
        return NAN;
    if (s.squares <= asked.parameters[1] * n)
        return s.squares == 0 ? asked.parameters[0] : NAN;
    if (asked.code == SKEWNESS)
        return n * sqrt((n - 1) / s.squares) * s.cubes / ((n - 2) * s.squares);
    return (n - 1) / ((n - 2) * (n - 3)) * (n * (n + 1) * s.fourths / (s.squares * s.squares) - 3 * (n - 1));
}

NK_INLINE double pairs_result(pairs p, statistic asked)
{
    if (asked.code == COVARIANCE)
        return per_degree(4 * p.xy, p.count, asked);
    if (p.xx == 0 || p.yy == 0)
        return NAN;
    const double ratio = 4 * p.xy / sqrt((4 * p.xx) * (4 * p.yy));
    return fabs(ratio) > 1 ? copysign(1, ratio) : ratio;
}

#define PUT(kind, own, row, whole) \
    (own).out[row] = (whole).count < (own).least ? NAN : kind##_result(whole, (own).asked)

DEFINE_SLIDER(total, PUT)
DEFINE_SLIDER(extremes, PUT)
DEFINE_SLIDER(ends, PUT)
DEFINE_SLIDER(spread, PUT)
DEFINE_SLIDER(shape, PUT)
DEFINE_SLIDER(pairs, PUT)

/* Rounding depends on where the pivots fall. So that the cuts between threads do not show, sliding starts
 * afresh at the same rows whatever they are: at each block of the partition whose first frame is short. */
static bool starts_afresh(nk_frame frame, int64_t row)
{
    if (row == frame.floor)
        return true;
    nk_frame_seek(&frame, row);
    return frame.end - frame.begin <= NK_SHORT_FRAME;
}

/* Whether the next LANES blocks are all wanted, and no end of the partition cuts any of their frames short.
 */
static bool fills_lanes(const nk_window_span *span, const nk_frame *frame, int64_t row)
{
    const int64_t stop = row + (int64_t)LANES * BLOCK_ROWS;
    return !frame->positions && row >= span->from && stop <= span->to && frame->first <= frame->last &&
           frame->last - frame->first < NK_SHORT_FRAME && row + NK_MIN(frame->first, 0) >= frame->floor &&
           stop + frame->last <= frame->ceiling;
}

#define BY_STATISTIC(verb)                                                                             \
    {                                                                                                  \
        [SUM] = verb##_total, [MEAN] = verb##_total, [MIN] = verb##_extremes, [MAX] = verb##_extremes, \
        [FIRST] = verb##_ends, [LAST] = verb##_ends, [VARIANCE] = verb##_spread,                       \
        [DEVIATION] = verb##_spread, [SKEWNESS] = verb##_shape, [KURTOSIS] = verb##_shape,             \
        [COVARIANCE] = verb##_pairs, [CORRELATION] = verb##_pairs                                      \
    }

static sliding sliding_over(const nk_window_span *span)
{
    const nk_expr *call = span->expr;
    const int code = call->function->code;
    const bool has_two = code == COVARIANCE || code == CORRELATION;
    return (sliding){.columns = {nk_samples_of(span, 0), nk_samples_of(span, has_two)},
                     .asked = {code, {nk_frame_parameter(call, 0), nk_frame_parameter(call, 1)}},
                     .least = (double)nk_option(call, NK_FRAME_LEAST)->value.int64,
                     .out = span->values,
                     .from = span->from};
}

static nk_status run_moving(nk_ctx *ctx, const nk_window_span *span)
{
    static slider *const sliders[] = BY_STATISTIC(slide);
    const int code = span->expr->function->code;
    sliding work = sliding_over(span);
    nk_frame frame;
    NK_TRY(nk_frame_start(ctx, span, &frame));
    int64_t row = span->from - (span->from - span->begin) % BLOCK_ROWS;
    while (!starts_afresh(frame, row))
        row -= BLOCK_ROWS;
    slider *in_lanes = NK_KERNELS(nk_lane_kernels)->sliders[code];
    while (row < span->to) {
        if (in_lanes && fills_lanes(span, &frame, row)) {
            nk_frame_seek(&frame, row);
            NK_TRY(in_lanes(ctx, &work, frame, row, row + BLOCK_ROWS));
            row += (int64_t)LANES * BLOCK_ROWS;
            continue;
        }
        int64_t stop = row + BLOCK_ROWS;
        while (stop < span->to && !starts_afresh(frame, stop))
            stop += BLOCK_ROWS;
        nk_frame_seek(&frame, row);
        NK_TRY(sliders[code](ctx, &work, frame, row, NK_MIN(stop, span->to)));
        row = stop;
    }
    return NK_OK;
}

/* A frame that only grows is one summary, which follows a word that says whether there is one yet. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_GROWER(kind)                                                        \
    static void grow_##kind(const sliding *work, int64_t rows, nk_carry *carry)    \
    {                                                                              \
        static_assert(sizeof(kind) + sizeof(int64_t) <= sizeof *carry, "it fits"); \
        const sliding own = *work;                                                 \
        kind whole = kind##_none;                                                  \
        if (carry->words[0])                                                       \
            memcpy(&whole, carry->words + 1, sizeof whole);                        \
        for (int64_t row = 0; row < rows; row++) {                                 \
            whole = kind##_join(whole, kind##_of(own.columns, row));               \
            PUT(kind, own, row, whole);                                            \
        }                                                                          \
        carry->words[0] = 1;                                                       \
        memcpy(carry->words + 1, &whole, sizeof whole);                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_GROWER(total)
DEFINE_GROWER(extremes)
DEFINE_GROWER(ends)
DEFINE_GROWER(spread)
DEFINE_GROWER(shape)
DEFINE_GROWER(pairs)

static nk_status resume_growing(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry)
{
    static void (*const growers[])(const sliding *, int64_t, nk_carry *) = BY_STATISTIC(grow);
    const sliding work = sliding_over(span);
    growers[work.asked.code](&work, span->end, carry);
    return NK_OK;
}

static const nk_window_method moving = {run_moving,
                                        .divisible = true,
                                        .is_worth_dividing = nk_frames_are_short,
                                        .reach = nk_frame_reach,
                                        .resume = resume_growing,
                                        .resumes = nk_frame_only_grows};

const nk_function nk_moving_windows[] = {
    NK_MOVING("sum", 1, 0, SUM, &moving),
    NK_MOVING("mean", 1, 0, MEAN, &moving),
    NK_MOVING("min", 1, 0, MIN, &moving),
    NK_MOVING("max", 1, 0, MAX, &moving),
    NK_MOVING("first", 1, 0, FIRST, &moving),
    NK_MOVING("last", 1, 0, LAST, &moving),
    NK_MOVING("variance", 1, 1, VARIANCE, &moving),
    NK_MOVING("deviation", 1, 1, DEVIATION, &moving),
    NK_MOVING("skewness", 1, 2, SKEWNESS, &moving),
    NK_MOVING("kurtosis", 1, 2, KURTOSIS, &moving),
    NK_MOVING("covariance", 2, 1, COVARIANCE, &moving),
    NK_MOVING("correlation", 2, 0, CORRELATION, &moving),
    {0},
};
