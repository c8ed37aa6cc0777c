/* Sliding a frame over summaries of any kind, for moving.c and moving_lanes_tmpl.c alone.
 *
 * A frame is cut at a pivot. The rows after it are summarised as they enter. For those before it, a stack
 * holds the summary of each tail, and is made anew when the frame leaves it behind. That is three joins for a
 * row, however long the frame. */
#pragma once

#include "expr/windows/frame.h"

enum {
    SUM,
    MEAN,
    MIN,
    MAX,
    FIRST,
    LAST,
    VARIANCE,
    DEVIATION,
    SKEWNESS,
    KURTOSIS,
    COVARIANCE,
    CORRELATION
};

enum {
    BLOCK_ROWS = 4 * NK_SHORT_FRAME,
    LANES = 4,
};

typedef struct {
    int code;
    double parameters[2];
} statistic;

typedef struct {
    nk_samples columns[2];
    statistic asked;
    double least;
    double *out;
    int64_t from; /* rows before this one are only passed through */
    char *stack;
    int64_t stack_bytes;
} sliding;

NK_INLINE nk_status reserve_stack(nk_ctx *ctx, sliding *work, int64_t bytes)
{
    if (bytes <= work->stack_bytes)
        return NK_OK;
    work->stack_bytes = NK_MAX(bytes, 2 * work->stack_bytes);
    NK_ASSIGN_MEMORY(work->stack,
                     nk_arena_alloc(ctx, &ctx->scratch, work->stack_bytes / NK_ALIGNMENT + 1, NK_ALIGNMENT));
    return NK_OK;
}

/* Computes the rows from `row` up to `stop`. `frame` is that of the first. */
typedef nk_status slider(nk_ctx *ctx, sliding *work, nk_frame frame, int64_t row, int64_t stop);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define DEFINE_SLIDER(kind, put)                                                                            \
    static nk_status slide_##kind(nk_ctx *ctx, sliding *work, nk_frame frame, int64_t row, int64_t stop)    \
    {                                                                                                       \
        const sliding own = *work;                                                                          \
        const kind *tails = &kind##_none;                                                                   \
        kind head = kind##_none;                                                                            \
        for (int64_t pivot = frame.begin, next = pivot; row < stop; row++) {                                \
            if (row % BLOCK_ROWS == 0)                                                                      \
                NK_TRY(nk_ctx_check(ctx));                                                                  \
            nk_frame_advance(&frame, row);                                                                  \
            if (frame.begin > pivot) {                                                                      \
                pivot = next = frame.end;                                                                   \
                NK_TRY(reserve_stack(ctx, work, (pivot - frame.begin + 1) * (int64_t)sizeof(kind)));        \
                kind *stack = (kind *)work->stack;                                                          \
                kind tail = stack[0] = head = kind##_none;                                                  \
                for (int64_t length = 1; length <= pivot - frame.begin; length++)                           \
                    stack[length] = tail = kind##_join(kind##_of(own.columns, pivot - length), tail);       \
                tails = stack;                                                                              \
            }                                                                                               \
            for (; next < frame.end; next++)                                                                \
                head = kind##_join(head, kind##_of(own.columns, next));                                     \
            const kind whole = pivot == frame.begin ? head : kind##_join(tails[pivot - frame.begin], head); \
            if (row >= own.from)                                                                            \
                put(kind, own, row, whole);                                                                 \
        }                                                                                                   \
        return NK_OK;                                                                                       \
    }
// NOLINTEND(bugprone-macro-parentheses)

/* Sliders that compute LANES consecutive blocks side by side, given the first. All their frames must be
 * equally long. By statistic, and NULL where there is none. */
typedef struct {
    slider *sliders[CORRELATION + 1];
} nk_lane_kernels;

NK_DECLARE_KERNELS(nk_lane_kernels);
