/* Window functions of where a row stands in its partition. */
#include "expr/window.h"
#include "kernel/take.h"

enum {
    BEFORE,
    AFTER,
    ALL,
    LEAST,
    GREATEST,
    DENSE,
    DISTINCT,
};

static nk_status bind_count(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_type_of(NK_INT64);
    return NK_OK;
}

static nk_status run_count(nk_ctx *ctx, const nk_window_span *span)
{
    const int code = span->expr->function->code;
    const int64_t step = code == BEFORE ? 1 : code == AFTER ? -1 : 0;
    const int64_t base = code == BEFORE ? -span->begin : span->end - (code == AFTER ? 1 : span->begin);
    int64_t *out = span->values;
    for (int64_t row = span->from, to = span->to; row < to; row++)
        out[row] = base + step * row;
    return NK_OK;
}

static int64_t count_state_bytes(const nk_expr *call)
{
    return sizeof(uint32_t);
}

static void sweep_count(const nk_window_step *step)
{
    const int direction = nk_window_direction(step->expr);
    const uint32_t *labels = step->labels;
    uint32_t *counts = step->states;
    int64_t *out = step->values;
    const int64_t first = step->first;
    const int64_t count = step->count;
    for (int64_t i = direction > 0 ? 0 : count - 1; i >= 0 && i < count; i += direction)
        out[i] = counts[labels ? labels[first + i] : 0]++;
}

static nk_status resume_count(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry)
{
    int64_t *out = span->values;
    const int64_t earlier = carry->words[0];
    for (int64_t row = 0, end = span->end; row < end; row++)
        out[row] = earlier + row;
    carry->words[0] += span->end;
    return NK_OK;
}

static nk_reach reach_neighbours(const nk_expr *call)
{
    return (nk_reach){1, 1, -1, -1};
}

static nk_status bind_mark(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_type_of(NK_BOOL);
    return NK_OK;
}

static nk_status run_mark(nk_ctx *ctx, const nk_window_span *span)
{
    const nk_window_marks marks = span->expr->function->window->marks;
    const int64_t marked = marks == NK_MARKS_LAST ? span->end - 1 : span->begin;
    uint8_t *out = span->values;
    memset(out + span->from, 0, (size_t)(span->to - span->from));
    if (marked >= span->from && marked < span->to)
        out[marked] = marks != NK_MARKS_LONE || span->end - span->begin == 1;
    return NK_OK;
}

static nk_status bind_mean_rank(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_type_of(NK_FLOAT64);
    return NK_OK;
}

static nk_status run_mean_rank(nk_ctx *ctx, const nk_window_span *span)
{
    double *out = span->values;
    for (int64_t first = span->begin, end = first + 1; first < span->end; end++) {
        if (end < span->end && !span->differs[end])
            continue;
        const double rank = (double)(first + end + 1 - 2 * span->begin) / 2;
        for (; first < end; first++)
            out[first] = rank;
    }
    return NK_OK;
}

static nk_status run_rank(nk_ctx *ctx, const nk_window_span *span)
{
    const int code = span->expr->function->code;
    const uint8_t *differs = span->differs;
    const int64_t begin = span->begin;
    int64_t *out = span->values;
    if (code == DISTINCT) {
        const int64_t count = nk_mask_count(differs + begin, span->end - begin);
        for (int64_t row = begin, end = span->end; row < end; row++)
            out[row] = count;
        return NK_OK;
    }
    if (code == GREATEST) {
        for (int64_t row = span->end - 1, rank = span->end - begin; row >= begin; row--) {
            out[row] = rank;
            rank = differs[row] ? row - begin : rank;
        }
        return NK_OK;
    }
    for (int64_t row = begin, end = span->end, rank = 0; row < end; row++) {
        if (code == DENSE)
            rank += differs[row];
        else
            rank = differs[row] ? row - begin + 1 : rank;
        out[row] = rank;
    }
    return NK_OK;
}

static const nk_window_method before = {
    run_count,        sweep_count,       count_state_bytes,     nk_window_forward,
    .by_batch = true, .divisible = true, .resume = resume_count};
static const nk_window_method after = {run_count,          sweep_count,      count_state_bytes,
                                       nk_window_backward, .by_batch = true, .divisible = true};
static const nk_window_method sizing = {run_count, .by_batch = true, .divisible = true,
                                        .ignores_tie_order = true};
static const nk_window_method ranking = {run_rank, .needs_ties = true, .ignores_tie_order = true};
static const nk_window_method averaging = {run_mean_rank, .needs_ties = true, .ignores_tie_order = true};
static const nk_window_method marking[] = {
    {run_mark, .direction = nk_window_forward, .by_batch = true, .divisible = true, .marks = NK_MARKS_FIRST,
     .reach = reach_neighbours},
    {run_mark, .by_batch = true, .divisible = true, .marks = NK_MARKS_LAST, .reach = reach_neighbours},
    {run_mark, .by_batch = true, .divisible = true, .ignores_tie_order = true, .marks = NK_MARKS_LONE,
     .reach = reach_neighbours},
};

const nk_function nk_rank_windows[] = {
    {"is_first", 0, bind_mark, .nulls = NK_NULL_NEVER, .window = &marking[0]},
    {"is_last", 0, bind_mark, .nulls = NK_NULL_NEVER, .window = &marking[1]},
    {"is_lone", 0, bind_mark, .nulls = NK_NULL_NEVER, .window = &marking[2]},
    {"rows_before", 0, bind_count, .code = BEFORE, .nulls = NK_NULL_NEVER, .window = &before},
    {"rows_after", 0, bind_count, .code = AFTER, .nulls = NK_NULL_NEVER, .window = &after},
    {"partition_rows", 0, bind_count, .code = ALL, .nulls = NK_NULL_NEVER, .window = &sizing},
    {"least_rank", 0, bind_count, .code = LEAST, .nulls = NK_NULL_NEVER, .window = &ranking},
    {"greatest_rank", 0, bind_count, .code = GREATEST, .nulls = NK_NULL_NEVER, .window = &ranking},
    {"dense_rank", 0, bind_count, .code = DENSE, .nulls = NK_NULL_NEVER, .window = &ranking},
    {"dense_ranks", 0, bind_count, .code = DISTINCT, .nulls = NK_NULL_NEVER, .window = &ranking},
    {"mean_rank", 0, bind_mean_rank, .nulls = NK_NULL_NEVER, .window = &averaging},
    {0},
};
