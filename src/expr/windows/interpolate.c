/* Linear interpolation over the nulls of a partition, whose rows count as evenly spaced. */
#include <math.h>

#include "expr/window.h"

enum {
    REACH_FORWARD,
    REACH_BACKWARD,
    FILLS_INSIDE,
    FILLS_OUTSIDE,
};

static nk_status bind_interpolate(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type own = nk_operand_type(call, 0);
    const bool accepted = own.id == NK_FLOAT64 && nk_option_is_int64(call, REACH_FORWARD) &&
                          nk_option_is_int64(call, REACH_BACKWARD) &&
                          nk_option(call, FILLS_INSIDE)->type.id == NK_BOOL &&
                          nk_option(call, FILLS_OUTSIDE)->type.id == NK_BOOL;
    return nk_bind_uniform(ctx, call, accepted, own);
}

/* Measured from the low end, unless an infinity makes that a NaN. */
static double on_line(double low, double high, int64_t behind, int64_t ahead)
{
    const double slope = (high - low) / (double)(behind + ahead);
    const double from_low = slope * (double)behind + low;
    if (!isnan(from_low))
        return from_low;
    const double from_high = high - slope * (double)ahead;
    return isnan(from_high) && low == high ? low : from_high;
}

/* Rows [first, end) are nulls, and their neighbours in the partition are not. */
static void fill_gap(const nk_window_span *span, int64_t first, int64_t end)
{
    const double *values = span->operands[0].values;
    const bool has_low = first > span->begin;
    const bool has_high = end < span->end;
    if (!nk_option(span->expr, has_low && has_high ? FILLS_INSIDE : FILLS_OUTSIDE)->value.boolean)
        return;
    const int64_t forward = has_low ? nk_option(span->expr, REACH_FORWARD)->value.int64 : 0;
    const int64_t backward = has_high ? nk_option(span->expr, REACH_BACKWARD)->value.int64 : 0;
    double *out = span->values;
    for (int64_t row = first; row < end; row++) {
        const int64_t behind = row - first + 1;
        const int64_t ahead = end - row;
        if (behind > forward && ahead > backward)
            continue;
        out[row] = has_low && has_high ? on_line(values[first - 1], values[end], behind, ahead)
                                       : values[has_low ? first - 1 : end];
        span->valid[row] = 1;
    }
}

static int64_t next_with(const uint8_t *bytes, uint8_t wanted, int64_t from, int64_t end)
{
    const uint8_t *found = memchr(bytes + from, wanted, (size_t)(end - from));
    return found ? found - bytes : end;
}

static nk_status run_interpolate(nk_ctx *ctx, const nk_window_span *span)
{
    const nk_vector *x = &span->operands[0];
    memcpy((double *)span->values + span->begin, (const double *)x->values + span->begin,
           (size_t)(span->end - span->begin) * sizeof(double));
    for (int64_t end = span->begin; x->valid && end < span->end;) {
        const int64_t first = next_with(x->valid, 0, end, span->end);
        end = next_with(x->valid, 1, first, span->end);
        fill_gap(span, first, end);
    }
    return NK_OK;
}

static nk_reach reach_values(const nk_expr *call)
{
    return (nk_reach){INT64_MAX, INT64_MAX, call->arguments[0]->column, -1};
}

static const nk_window_method interpolating = {run_interpolate, .reach = reach_values};

const nk_function nk_interpolation_windows[] = {
    {"interpolate", 1, bind_interpolate, .options = 4, .window = &interpolating},
    {0},
};
