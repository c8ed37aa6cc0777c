/* The options of the window functions over SQL's frames, which are all int64. */
#pragma once

#include "expr/window.h"

enum {
    NK_FRAMED_START, /* an nk_bound_kind, and then its offset: negative before the row */
    NK_FRAMED_START_OFFSET,
    NK_FRAMED_END,
    NK_FRAMED_END_OFFSET,
    NK_FRAMED_EXCLUSION,
    NK_FRAMED_PLACE,       /* for frame_pick: from 1, or from -1 for the last */
    NK_FRAMED_SKIPS_NULLS, /* for frame_pick: whether only rows with a value count */
    NK_FRAMED_OPTIONS,
};

typedef enum {
    NK_BOUND_OPEN,
    NK_BOUND_ROWS,
    NK_BOUND_GROUPS, /* of rows that tie */
    NK_BOUND_GIVEN,  /* by an operand of the `_by` form, as a count of the rows before it; a null is 0 groups
                      */
} nk_bound_kind;

typedef enum {
    NK_EXCLUDE_NOTHING,
    NK_EXCLUDE_ROW,
    NK_EXCLUDE_GROUP,
    NK_EXCLUDE_TIES,
} nk_exclusion;

enum {
    NK_FRAME_RUNS = 3
};

/* The rows of one frame, as ascending runs. */
typedef struct {
    int count;
    struct {
        int64_t begin, end; /* never empty */
    } runs[NK_FRAME_RUNS];
} nk_framed_rows;

/* Goes through the frames of a partition's rows, in order. */
typedef struct {
    const nk_window_span *span;
    int64_t options[NK_FRAMED_OPTIONS];
    uint32_t *group_starts; /* and the partition's end; NULL if ties do not matter */
    int64_t groups;
    int64_t group; /* of the latest row */
} nk_framer;

NK_CHECKED nk_status nk_framer_start(nk_ctx *ctx, const nk_window_span *span, nk_framer *out);
void nk_framer_next(nk_framer *framer, int64_t row, nk_framed_rows *out);
/* For `bind`: whether the options, and any operands after the first, are what a frame needs. */
bool nk_takes_frame(const nk_expr *call);

NK_INLINE int64_t nk_framed_option(const nk_expr *call, int index)
{
    return nk_option(call, index)->value.int64;
}

/* For ranks, each of which has a part of one partition. Rows that lie in the frame of every row of a part are
 * condensed, into a summary and the few that must stand for themselves. */
typedef struct {
    nk_carry summary;
    int64_t count;
    uint32_t *rows; /* ascending, in ctx->scratch */
} nk_condensed;

bool nk_is_framed(const nk_expr *call);
/* Whether a frame depends on which rows tie. */
bool nk_frame_needs_ties(const nk_expr *call);
/* The span's rows from `begin` up to `end`. */
NK_CHECKED nk_status nk_framed_condense(nk_ctx *ctx, const nk_window_span *span, nk_condensed *out);
/* Computes the span's rows from `from` up to `to`, with these summaries added to every frame. */
NK_CHECKED nk_status nk_framed_run_part(nk_ctx *ctx, const nk_window_span *span, int count,
                                        const nk_carry *summaries);

extern const nk_function nk_frame_bound_windows[], nk_framed_windows[];
