/* The frame of a moving statistic: the run of rows around each row that it is computed from.
 *
 * Every such function has two forms. `moving_sum`(x, ...) measures its frame in rows, and `moving_sum_by`(x,
 * position, ...) along an int64 that only rises or only falls. Either way a frame never moves backwards. */
#pragma once

#include <math.h>

#include "expr/window.h"

enum {
    NK_FRAME_FIRST, /* int64: the least and the greatest distance from the row, negative before it */
    NK_FRAME_LAST,
    NK_FRAME_AHEAD,  /* int64: 0 if the frame ends with the row itself at the latest */
    NK_FRAME_LEAST,  /* int64: fewer values than this give NaN */
    NK_FRAME_OPTIONS /* float64 parameters of the statistic follow */
};

typedef struct {
    const double *values;
    const uint8_t *valid;
} nk_samples;

typedef struct {
    const int64_t *positions; /* NULL if the frame is measured in rows */
    int64_t flip;             /* all ones if they fall */
    int64_t first, last;
    bool ahead;
    int64_t floor, ceiling; /* the partition */
    int64_t begin, end;     /* the frame of the current row */
} nk_frame;

NK_INLINE nk_samples nk_samples_of(const nk_window_span *span, int operand)
{
    return (nk_samples){span->operands[operand].values, span->operands[operand].valid};
}

/* Nulls, NaN and infinities are left out of every statistic. */
NK_INLINE bool nk_has_sample(nk_samples samples, int64_t row)
{
    return (!samples.valid || samples.valid[row]) && fabs(samples.values[row]) < INFINITY;
}

NK_INLINE double nk_frame_parameter(const nk_expr *call, int index)
{
    index += NK_FRAME_OPTIONS;
    return index < call->function->options ? nk_option(call, index)->value.float64 : 0;
}

NK_INLINE int64_t nk_frame_position(const nk_frame *frame, int64_t row)
{
    return frame->positions[row] ^ frame->flip;
}

/* How far `other` is after `row`. */
NK_INLINE __int128 nk_frame_distance(const nk_frame *frame, int64_t row, int64_t other)
{
    return (__int128)nk_frame_position(frame, other) - nk_frame_position(frame, row);
}

/* To the current row or a later one. */
NK_INLINE void nk_frame_advance(nk_frame *frame, int64_t row)
{
    const int64_t limit = frame->ahead ? frame->ceiling : row + 1;
    if (!frame->positions) {
        frame->end = NK_MAX(frame->floor, NK_MIN(row + frame->last + 1, limit));
        frame->begin = NK_MAX(frame->floor, NK_MIN(row + frame->first, frame->end));
        return;
    }
    while (frame->end < limit && nk_frame_distance(frame, row, frame->end) <= frame->last)
        frame->end++;
    while (frame->begin < frame->end && nk_frame_distance(frame, row, frame->begin) < frame->first)
        frame->begin++;
}

/* To any row, by bisection. */
void nk_frame_seek(nk_frame *frame, int64_t row);
/* The frame of the span's first row. Fails if a position in the span is null or out of order. */
NK_CHECKED nk_status nk_frame_start(nk_ctx *ctx, const nk_window_span *span, nk_frame *out);

nk_status nk_bind_moving(nk_ctx *ctx, nk_expr *call, const nk_type *type);
/* For nk_window_method: whether frames are short enough that each piece can afford to fill its first. */
bool nk_frames_are_short(const nk_window_span *all, int64_t rows);
nk_reach nk_frame_reach(const nk_expr *call);
/* Whether each frame is all the rows up to its own. */
bool nk_frame_only_grows(const nk_expr *call);

/* The two entries of a function table for a statistic of `columns` operands. */
#define NK_MOVING_FORM(name, operands, parameters, code_, method)                                    \
    {                                                                                                \
        name, operands, nk_bind_moving, .code = (code_), .options = NK_FRAME_OPTIONS + (parameters), \
                                        .nulls = NK_NULL_NEVER, .window = (method)                   \
    }
#define NK_MOVING(name, columns, parameters, code, method)             \
    NK_MOVING_FORM("moving_" name, columns, parameters, code, method), \
        NK_MOVING_FORM("moving_" name "_by", (columns) + 1, parameters, code, method)

enum {
    NK_SHORT_FRAME = 2048
};
