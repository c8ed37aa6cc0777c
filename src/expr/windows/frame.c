/* Checks the calls of moving statistics, and finds where their frames start. */
#include "expr/windows/frame.h"

static bool has_positions(const nk_expr *call)
{
    const char *name = call->function->name;
    return strcmp(name + strlen(name) - strlen("_by"), "_by") == 0;
}

/* The same answer, for a call that is bound. */
static const nk_vector *positions_of(const nk_window_span *span)
{
    const nk_vector *last = &span->operands[span->expr->function->operands - 1];
    return last->type.id == NK_INT64 ? last : NULL;
}

nk_status nk_bind_moving(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_function *function = call->function;
    call->can_fail = has_positions(call);
    bool accepted = true;
    for (int i = 0; i < function->operands; i++) {
        const bool is_position = call->can_fail && i == function->operands - 1;
        accepted &= nk_operand_type(call, i).id == (is_position ? NK_INT64 : NK_FLOAT64);
    }
    for (int i = 0; i < function->options; i++) {
        const nk_scalar *option = nk_option(call, i);
        accepted &= option->valid && option->type.id == (i < NK_FRAME_OPTIONS ? NK_INT64 : NK_FLOAT64);
    }
    call->type = nk_operand_type(call, 0);
    return accepted ? NK_OK : nk_bind_refuse(ctx, call);
}

/* The first row in [low, high) that is more than `distance` after `row`, or `high`. */
static int64_t first_beyond(const nk_frame *frame, int64_t row, __int128 distance, int64_t low, int64_t high)
{
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (nk_frame_distance(frame, row, middle) > distance)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

void nk_frame_seek(nk_frame *frame, int64_t row)
{
    if (!frame->positions) {
        nk_frame_advance(frame, row);
        return;
    }
    frame->end = first_beyond(frame, row, frame->last, frame->floor, frame->ahead ? frame->ceiling : row + 1);
    frame->begin = first_beyond(frame, row, (__int128)frame->first - 1, frame->floor, frame->end);
}

nk_status nk_frame_start(nk_ctx *ctx, const nk_window_span *span, nk_frame *out)
{
    *out = (nk_frame){.first = nk_option(span->expr, NK_FRAME_FIRST)->value.int64,
                      .last = nk_option(span->expr, NK_FRAME_LAST)->value.int64,
                      .ahead = nk_option(span->expr, NK_FRAME_AHEAD)->value.int64 != 0,
                      .floor = span->begin,
                      .ceiling = span->end};
    const nk_vector *positions = positions_of(span);
    if (positions) {
        out->positions = positions->values;
        out->flip = out->positions[span->end - 1] < out->positions[span->begin] ? -1 : 0;
        bool is_bad =
            positions->valid && memchr(positions->valid + span->from, 0, (size_t)(span->to - span->from));
        for (int64_t row = NK_MAX(span->from, span->begin + 1); row < span->to; row++)
            is_bad |= nk_frame_position(out, row) < nk_frame_position(out, row - 1);
        if (is_bad)
            return NK_FAIL(ctx, NK_VALUE, "%s has positions that are null or out of order",
                           span->expr->function->name);
    } else {
        const int64_t rows = span->end - span->begin;
        out->first = NK_MAX(-rows, NK_MIN(out->first, rows));
        out->last = NK_MAX(-rows, NK_MIN(out->last, rows));
    }
    nk_frame_seek(out, span->from);
    return NK_OK;
}

bool nk_frames_are_short(const nk_window_span *all, int64_t rows)
{
    const __int128 width = (__int128)nk_option(all->expr, NK_FRAME_LAST)->value.int64 -
                           nk_option(all->expr, NK_FRAME_FIRST)->value.int64;
    const nk_vector *column = positions_of(all);
    if (!column)
        return width < NK_SHORT_FRAME;
    const nk_frame frame = {.positions = column->values};
    for (int64_t row = NK_SHORT_FRAME / 2; row < rows; row += NK_SHORT_FRAME / 2) {
        const __int128 distance = nk_frame_distance(&frame, row - NK_SHORT_FRAME / 2, row);
        if (distance <= width && -distance <= width)
            return false;
    }
    return true;
}

nk_reach nk_frame_reach(const nk_expr *call)
{
    const int64_t first = nk_option(call, NK_FRAME_FIRST)->value.int64;
    const int64_t last = nk_option(call, NK_FRAME_LAST)->value.int64;
    const bool looks_ahead = nk_option(call, NK_FRAME_AHEAD)->value.int64 != 0;
    /* At a distance of 0 there may still be rows, so a side without any has a negative one. */
    return (nk_reach){-NK_MAX(first, -INT64_MAX), looks_ahead ? last : -1, -1,
                      has_positions(call) ? call->arguments[call->function->operands - 1]->column : -1,
                      call->tag};
}

bool nk_frame_only_grows(const nk_expr *call)
{
    return !has_positions(call) && nk_option(call, NK_FRAME_FIRST)->value.int64 == INT64_MIN &&
           nk_option(call, NK_FRAME_LAST)->value.int64 == 0;
}
