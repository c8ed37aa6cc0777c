/* The ways in which a window computes a call, and what they share. */
#pragma once

#include "exec/rowset.h"
#include "expr/window.h"

typedef struct {
    char *values;
    uint8_t *valid;
} nk_window_column;

typedef enum {
    NK_IN_SPANS,      /* over rows that are lined up by partition, into `result` */
    NK_MARKED,        /* as rows to keep among those with equal keys, into `result` */
    NK_SWEPT,         /* in one pass over the rows as they lie, into `result` */
    NK_SWEPT_ON_EXIT, /* the same, a batch at a time as the rows are delivered, which must then be in order */
    NK_SPAN_ON_EXIT,  /* as each batch is delivered, in any order */
} nk_window_way;

typedef struct {
    const nk_expr *expr;
    nk_window_way way;
    nk_vector operands[NK_MAX_OPERANDS];
    bool nullable;
    nk_window_step step;
    nk_window_column result;
} nk_window_call;

NK_INLINE nk_status nk_window_column_new(nk_ctx *ctx, nk_arena *memory, nk_type type, int64_t rows,
                                         bool nullable, nk_window_column *out)
{
    *out = (nk_window_column){0};
    NK_ARENA_NEW(ctx, memory, out->values, rows * nk_type_width(type));
    if (nullable)
        NK_ARENA_NEW(ctx, memory, out->valid, rows);
    return NK_OK;
}

/* Sets `count` bytes of `valid` as a function expects to find them for the rows from `first`. */
NK_INLINE void nk_window_start_nulls(const nk_expr *call, const nk_vector *operands, int64_t first,
                                     int64_t count, uint8_t *valid)
{
    if (call->function->nulls == NK_NULL_IF_ANY && operands[0].valid)
        memcpy(valid, operands[0].valid + first, (size_t)count);
    else
        memset(valid, 1, (size_t)count);
}

/* Sweeps rows [begin, end) into their places in `out`, whose nulls have been started. */
NK_INLINE nk_status nk_sweep_range(nk_ctx *ctx, nk_window_step *step, int64_t begin, int64_t end,
                                   nk_window_column out)
{
    const bool is_forward = nk_window_direction(step->expr) > 0;
    for (int64_t done = 0; done < end - begin; done += step->count) {
        if (done)
            NK_TRY(nk_ctx_check(ctx));
        step->count = NK_MIN(ctx->settings.batch_rows, end - begin - done);
        step->first = is_forward ? begin + done : end - done - step->count;
        step->values = out.values + step->first * nk_type_width(step->expr->type);
        step->valid = out.valid ? out.valid + step->first : NULL;
        step->expr->function->window->sweep(step);
        step->is_first = false;
    }
    return NK_OK;
}

/* Computes those of the window's `calls` that are NK_IN_SPANS. */
NK_CHECKED nk_status nk_window_run_spans(nk_ctx *ctx, const nk_window *window, const nk_rowset *rows,
                                         const nk_window_call *calls);
