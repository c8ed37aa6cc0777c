/* Where SQL's frames begin and end. */
#include "expr/windows/framed.h"

enum {
    DESCENDING,
    INCLUSIVE,
};

bool nk_takes_frame(const nk_expr *call)
{
    const bool has_bounds = call->function->operands > 1;
    for (int i = 0; i < NK_FRAMED_OPTIONS; i++) {
        if (!nk_option_is_int64(call, i))
            return false;
    }
    for (int side = 0; side < 2; side++) {
        const int64_t kind = nk_option(call, side ? NK_FRAMED_END : NK_FRAMED_START)->value.int64;
        if (has_bounds ? nk_operand_type(call, 1 + side).id != NK_INT64 : kind == NK_BOUND_GIVEN)
            return false;
    }
    return true;
}

bool nk_frame_needs_ties(const nk_expr *call)
{
    return nk_framed_option(call, NK_FRAMED_START) >= NK_BOUND_GROUPS ||
           nk_framed_option(call, NK_FRAMED_END) >= NK_BOUND_GROUPS ||
           nk_framed_option(call, NK_FRAMED_EXCLUSION) >= NK_EXCLUDE_GROUP;
}

nk_status nk_framer_start(nk_ctx *ctx, const nk_window_span *span, nk_framer *out)
{
    *out = (nk_framer){span};
    for (int i = 0; i < NK_FRAMED_OPTIONS; i++)
        out->options[i] =
            NK_MAX(NK_MIN(nk_option(span->expr, i)->value.int64, UINT32_MAX), -(int64_t)UINT32_MAX);
    if (!nk_frame_needs_ties(span->expr))
        return NK_OK;
    NK_SCRATCH(ctx, out->group_starts, span->end - span->begin + 1);
    for (int64_t row = span->begin; row < span->end; row++) {
        out->group_starts[out->groups] = (uint32_t)row;
        out->groups += span->differs[row];
    }
    out->group_starts[out->groups] = (uint32_t)span->end;
    return NK_OK;
}

/* The frame's first row for side 0, and one past its last for side 1. */
NK_INLINE int64_t bound_of(const nk_framer *framer, int64_t row, int side)
{
    const nk_window_span *span = framer->span;
    const int64_t kind = framer->options[side ? NK_FRAMED_END : NK_FRAMED_START];
    const int64_t offset = framer->options[side ? NK_FRAMED_END_OFFSET : NK_FRAMED_START_OFFSET] + side;
    const nk_vector *given = &span->operands[1 + side];
    int64_t before = row - span->begin + offset;
    if (kind <= NK_BOUND_OPEN)
        return side ? span->end : span->begin;
    if (kind == NK_BOUND_GIVEN && (!given->valid || given->valid[row]))
        before = ((const int64_t *)given->values)[row];
    else if (kind != NK_BOUND_ROWS && framer->group_starts)
        return framer->group_starts[NK_MAX(NK_MIN(framer->group + offset, framer->groups), 0)];
    return span->begin + NK_MAX(NK_MIN(before, span->end - span->begin), 0);
}

NK_INLINE void add_run(nk_framed_rows *rows, int64_t begin, int64_t end)
{
    if (begin < end) {
        rows->runs[rows->count].begin = begin;
        rows->runs[rows->count++].end = end;
    }
}

void nk_framer_next(nk_framer *framer, int64_t row, nk_framed_rows *out)
{
    const int64_t exclusion = framer->options[NK_FRAMED_EXCLUSION];
    framer->group += framer->group_starts && framer->group_starts[framer->group + 1] == row;
    const int64_t begin = bound_of(framer, row, 0);
    const int64_t end = bound_of(framer, row, 1);
    out->count = 0;
    if (exclusion <= NK_EXCLUDE_NOTHING) {
        add_run(out, begin, end);
        return;
    }
    const uint32_t *peers = exclusion == NK_EXCLUDE_ROW ? NULL : &framer->group_starts[framer->group];
    add_run(out, begin, NK_MIN(end, peers ? peers[0] : row));
    if (exclusion == NK_EXCLUDE_TIES)
        add_run(out, NK_MAX(begin, row), NK_MIN(end, row + 1));
    add_run(out, NK_MAX(begin, peers ? peers[1] : row + 1), end);
}

static nk_status bind_search(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_option_is_int64(call, DESCENDING) && nk_option_is_int64(call, INCLUSIVE);
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_INT64));
}

/* Targets follow the positions' order closely, so each search starts where the last one ended. */
static nk_status run_search(nk_ctx *ctx, const nk_window_span *span)
{
    const nk_vector *positions = &span->operands[0];
    const int direction = nk_option(span->expr, DESCENDING)->value.int64 ? -1 : 1;
    const int passed = nk_option(span->expr, INCLUSIVE)->value.int64 ? 0 : -1;
    int64_t first = span->begin, end = span->end;
    while (positions->valid && first < end && !positions->valid[first])
        first++;
    while (positions->valid && first < end && !positions->valid[end - 1])
        end--;
    int64_t at = first;
    for (int64_t row = span->begin; row < span->end; row++) {
        const nk_scalar target = nk_vector_get(&span->operands[1], row);
        for (int step = -1; target.valid && step <= 1; step += 2) {
            for (int64_t next; next = at - (step < 0), next >= first && next < end; at += step) {
                const nk_scalar position = nk_vector_get(positions, next);
                const int order = direction * nk_scalar_compare(&position, &target);
                if ((order <= passed) != (step > 0))
                    break;
            }
        }
        ((int64_t *)span->values)[row] = at - span->begin;
        span->valid[row] = target.valid;
    }
    return NK_OK;
}

static const nk_window_method searching = {run_search, .ignores_tie_order = true};

const nk_function nk_frame_bound_windows[] = {
    {"rows_up_to", 2, bind_search, .options = 2, .nulls = NK_NULL_ADDED, .window = &searching},
    {0},
};
