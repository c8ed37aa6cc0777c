/* Window functions that copy the value of another row: shifts, and fills of nulls. */
#include "expr/window.h"
#include "kernel/take.h"

int nk_window_forward(const nk_expr *call)
{
    return 1;
}

int nk_window_backward(const nk_expr *call)
{
    return -1;
}

static nk_status bind_shift(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type own = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call,
                           nk_option_is_int64(call, 0) && nk_type_equal(nk_option(call, 1)->type, own), own);
}

static void pad(const nk_window_span *span, int64_t from, int64_t to, int width)
{
    const nk_scalar *filler = nk_option(span->expr, 1);
    for (int64_t row = from; row < to; row++) {
        memcpy((char *)span->values + row * width, &filler->value, (size_t)width);
        span->valid[row] = filler->valid;
    }
}

static nk_status run_shift(nk_ctx *ctx, const nk_window_span *span)
{
    const nk_vector *x = &span->operands[0];
    const int width = nk_type_width(x->type);
    const int64_t rows = span->end - span->begin;
    const int64_t offset = NK_MAX(-rows, NK_MIN(rows, nk_option(span->expr, 0)->value.int64));
    const int64_t first = NK_MIN(span->to, NK_MAX(span->from, span->begin + offset));
    const int64_t end = NK_MAX(first, NK_MIN(span->to, span->end + offset));
    pad(span, span->from, first, width);
    pad(span, end, span->to, width);
    if (first == end)
        return NK_OK;
    memcpy((char *)span->values + first * width, (const char *)x->values + (first - offset) * width,
           (size_t)((end - first) * width));
    if (x->valid)
        memcpy(span->valid + first, x->valid + first - offset, (size_t)(end - first));
    return NK_OK;
}

static bool view_shift(const nk_window_span *span, nk_vector *out)
{
    const int64_t offset = nk_option(span->expr, 0)->value.int64;
    if (offset > span->from - span->begin || offset < span->to - span->end)
        return false;
    const nk_vector *x = &span->operands[0];
    const int64_t first = span->from - offset;
    *out = nk_vector_flat(x->type, span->to - span->from,
                          (const char *)x->values + first * nk_type_width(x->type),
                          x->valid ? x->valid + first : NULL);
    return true;
}

static int shift_direction(const nk_expr *call)
{
    return nk_option(call, 0)->value.int64 < 0 ? -1 : 1;
}

static int64_t shift_distance(const nk_expr *call)
{
    const int64_t offset = nk_option(call, 0)->value.int64;
    return offset < 0 ? -NK_MAX(offset, -(int64_t)UINT32_MAX) : NK_MIN(offset, (int64_t)UINT32_MAX);
}

/* A ring of the partition's latest rows, each plus one, then the place of the oldest if there are several. */
static int64_t shift_state_bytes(const nk_expr *call)
{
    const int64_t distance = shift_distance(call);
    return (distance + (distance != 1)) * (int64_t)sizeof(uint32_t);
}

static void sweep_shift(const nk_window_step *step)
{
    const uint32_t distance = (uint32_t)shift_distance(step->expr);
    const int direction = shift_direction(step->expr);
    const int64_t first = step->first;
    const int64_t count = step->count;
    const uint32_t *labels = step->labels;
    uint32_t *rings = step->states;
    uint32_t sources[NK_MAX_BATCH_ROWS];
    uint8_t padded[NK_MAX_BATCH_ROWS];
    for (int64_t i = direction > 0 ? 0 : count - 1; i >= 0 && i < count; i += direction) {
        const int64_t row = first + i;
        const int64_t label = labels ? labels[row] : 0;
        uint32_t *oldest = &rings[label];
        if (distance > 1) {
            uint32_t *ring = &rings[label * ((int64_t)distance + 1)];
            oldest = &ring[ring[distance]];
            ring[distance] = ring[distance] + 1 == distance ? 0 : ring[distance] + 1;
        }
        const uint32_t source = distance ? *oldest : (uint32_t)row + 1;
        *oldest = (uint32_t)row + 1;
        padded[i] = source == 0;
        sources[i] = source - (source != 0);
    }
    const nk_vector *x = &step->operands[0];
    const int width = nk_type_width(x->type);
    nk_gather(x->values, width, sources, count, step->values);
    if (x->valid)
        nk_gather(x->valid, 1, sources, count, step->valid);
    const nk_scalar *filler = nk_option(step->expr, 1);
    for (const uint8_t *at = padded; (at = memchr(at, 1, (size_t)(padded + count - at))); at++) {
        memcpy((char *)step->values + (at - padded) * width, &filler->value, (size_t)width);
        step->valid[at - padded] = filler->valid;
    }
}

static nk_status bind_fill(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_option_is_int64(call, 0) && nk_option(call, 0)->value.int64 >= 0;
    return nk_bind_uniform(ctx, call, accepted, nk_operand_type(call, 0));
}

typedef struct {
    uint32_t source; /* the partition's latest row with a value */
    uint32_t credit; /* how many more nulls it may fill */
} fill_state;

static int64_t fill_state_bytes(const nk_expr *call)
{
    return sizeof(fill_state);
}

/* Returns whether the row has a value now. Masks stand in for branches, which scattered nulls would defeat.
 */
NK_INLINE bool fill_row(fill_state *state, uint32_t row, uint32_t present, uint32_t limit)
{
    const uint32_t mask = -present;
    const uint32_t fills = state->credit != 0;
    state->source = (row & mask) | (state->source & ~mask);
    state->credit = (limit & mask) | ((state->credit - fills) & ~mask);
    return present | fills;
}

/* One partition of 8-byte values, with no limit: the latest value stays in a register. */
static void fill_words(const nk_window_step *step, int direction)
{
    const uint64_t *values = step->operands[0].values;
    const uint8_t *present = step->operands[0].valid + step->first;
    const int64_t count = step->count;
    fill_state *state = step->states;
    uint64_t *out = step->values;
    int64_t i = direction > 0 ? 0 : count - 1;
    for (; !state->credit && i >= 0 && i < count && !present[i]; i += direction)
        out[i] = 0;
    if (i < 0 || i == count)
        return;
    memset(step->valid + (direction > 0 ? i : 0), 1, (size_t)(direction > 0 ? count - i : i + 1));
    const uint64_t *own = values + step->first;
    uint64_t latest = values[state->source];
    for (; (uint64_t)i < (uint64_t)count; i += direction) {
        const uint64_t mask = -(uint64_t)present[i];
        out[i] = latest = (own[i] & mask) | (latest & ~mask);
    }
    for (i -= direction; i >= 0 && i < count; i -= direction) {
        if (present[i]) {
            *state = (fill_state){(uint32_t)(step->first + i), UINT32_MAX};
            return;
        }
    }
}

static void sweep_fill(const nk_window_step *step)
{
    const nk_vector *x = &step->operands[0];
    const int width = nk_type_width(x->type);
    const int64_t first = step->first;
    const int64_t count = step->count;
    if (!x->valid) {
        memcpy(step->values, (const char *)x->values + first * width, (size_t)(count * width));
        return;
    }
    const uint32_t limit = (uint32_t)NK_MIN(nk_option(step->expr, 0)->value.int64, (int64_t)UINT32_MAX);
    const int direction = nk_window_direction(step->expr);
    if (!step->labels && width == sizeof(uint64_t) && limit == UINT32_MAX) {
        fill_words(step, direction);
        return;
    }
    const int64_t start = direction > 0 ? 0 : count - 1;
    const uint8_t *present = x->valid + first;
    uint8_t *valid = step->valid;
    fill_state *states = step->states;
    uint32_t sources[NK_MAX_BATCH_ROWS];
    if (step->labels) {
        const uint32_t *labels = step->labels + first;
        for (int64_t i = start; i >= 0 && i < count; i += direction) {
            fill_state *state = &states[labels[i]];
            const bool has_value = fill_row(state, (uint32_t)(first + i), present[i], limit);
            sources[i] = state->source;
            valid[i] = has_value;
        }
    } else {
        fill_state state = *states;
        for (int64_t i = start; i >= 0 && i < count; i += direction) {
            valid[i] = fill_row(&state, (uint32_t)(first + i), present[i], limit);
            sources[i] = state.source;
        }
        *states = state;
    }
    nk_gather(x->values, width, sources, count, step->values);
}

static nk_reach shift_reach(const nk_expr *call)
{
    const int64_t offset = nk_option(call, 0)->value.int64;
    return (nk_reach){NK_MAX(offset, 0), -NK_MAX(NK_MIN(offset, 0), -INT64_MAX), -1, -1};
}

static nk_reach fill_reach(const nk_expr *call)
{
    const int64_t limit = nk_option(call, 0)->value.int64;
    const bool is_forward = nk_window_direction(call) > 0;
    return (nk_reach){is_forward ? limit : 0, is_forward ? 0 : limit, call->arguments[0]->column, -1,
                      .only_value = limit >= UINT32_MAX};
}

static const nk_window_method shifting = {run_shift,          sweep_shift,        shift_state_bytes,
                                          shift_direction,    .by_batch = true,   .divisible = true,
                                          .only_moves = true, .view = view_shift, .reach = shift_reach};
static const nk_window_method forward = {
    NULL, sweep_fill, fill_state_bytes, nk_window_forward, .only_moves = true, .reach = fill_reach};
static const nk_window_method backward = {
    NULL, sweep_fill, fill_state_bytes, nk_window_backward, .only_moves = true, .reach = fill_reach};

const nk_function nk_offset_windows[] = {
    {"shift", 1, bind_shift, .options = 2, .nulls = NK_NULL_ADDED, .window = &shifting},
    {"fill_forward", 1, bind_fill, .options = 1, .window = &forward},
    {"fill_backward", 1, bind_fill, .options = 1, .window = &backward},
    {0},
};
