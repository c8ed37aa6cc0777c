/* Running totals and extremes. A null is skipped, and stays a null. */
#include <math.h>

#include "expr/scaled_product.h"
#include "expr/window.h"

enum {
    SUM,
    PRODUCT,
    MIN,
    MAX,
    EARLIEST_MIN,
    EARLIEST_MAX,
};

static nk_status bind_running(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type own = nk_operand_type(call, 0);
    const int code = call->function->code;
    const bool is_time = own.id == NK_DURATION || (code != SUM && own.id == NK_TIMESTAMP);
    const bool is_wide = own.id == NK_INT64 || own.id == NK_UINT64 || nk_type_is_float(own);
    return nk_bind_uniform(ctx, call, is_wide || (is_time && code != PRODUCT), own);
}

static int64_t running_state_bytes(const nk_expr *call)
{
    return nk_type_width(call->type);
}

/* The step's values with `neutral` for each null, which keeps branches out of the loops that follow. */
NK_INLINE const void *without_nulls(const nk_window_step *step, const void *neutral, size_t width)
{
    const nk_vector *x = &step->operands[0];
    const char *values = (const char *)x->values + step->first * (int64_t)width;
    if (!x->valid)
        return values;
    const uint8_t *present = x->valid + step->first;
    char *out = step->values;
    uint64_t other = 0;
    memcpy(&other, neutral, width);
    for (int64_t i = 0, count = step->count; i < count; i++) {
        uint64_t word = 0;
        memcpy(&word, values + i * width, width);
        word = other ^ ((word ^ other) & -(uint64_t)present[i]);
        memcpy(out + i * width, &word, width);
    }
    return out;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ACCUMULATE(type, start, neutral, combined)                                \
    do {                                                                          \
        type *totals = step->states;                                              \
        for (int64_t p = 0; step->is_first && p < step->partitions; p++)          \
            totals[p] = (type)(start);                                            \
        const type *values = without_nulls(step, &(type){neutral}, sizeof(type)); \
        type *out = step->values;                                                 \
        type total = totals[0];                                                   \
        if (labels) {                                                             \
            for (int64_t i = 0; i < count; i++) {                                 \
                const type x = values[i];                                         \
                total = totals[labels[i]];                                        \
                out[i] = totals[labels[i]] = (combined);                          \
            }                                                                     \
            break;                                                                \
        }                                                                         \
        for (int64_t i = 0; i < count; i++) {                                     \
            const type x = values[i];                                             \
            out[i] = total = (combined);                                          \
        }                                                                         \
        totals[0] = total;                                                        \
    } while (0)

/* `wrapping` is the type for arithmetic. A sum starts from -0.0, so that a lone -0.0 keeps its sign. A NaN,
 * once met, stays. */
#define DEFINE_RUNNING(name, type, wrapping, least, greatest, is_stuck)                \
    static void name(const nk_window_step *step, int code)                             \
    {                                                                                  \
        const uint32_t *labels = step->labels ? step->labels + step->first : NULL;     \
        const int64_t count = step->count;                                             \
        if (code == SUM)                                                               \
            ACCUMULATE(wrapping, -0.0, 0, total + x);                                  \
        else if (code == PRODUCT)                                                      \
            ACCUMULATE(wrapping, 1, 1, (total) * (x));                                 \
        else if (code == MIN)                                                          \
            ACCUMULATE(type, greatest, greatest, total < x || (is_stuck) ? total : x); \
        else if (code == MAX)                                                          \
            ACCUMULATE(type, least, least, total > x || (is_stuck) ? total : x);       \
        else if (code == EARLIEST_MIN)                                                 \
            ACCUMULATE(type, greatest, greatest, x < total ? x : total);               \
        else                                                                           \
            ACCUMULATE(type, least, least, x > total ? x : total);                     \
    }

DEFINE_RUNNING(run_int64, int64_t, uint64_t, INT64_MIN, INT64_MAX, false)
DEFINE_RUNNING(run_uint64, uint64_t, uint64_t, 0, UINT64_MAX, false)
DEFINE_RUNNING(run_float32, float, float, -INFINITY, INFINITY, isnan(total))
DEFINE_RUNNING(run_float64, double, double, -INFINITY, INFINITY, isnan(total))

/* Kahan's method. The state is the total and its error. */
#define DEFINE_COMPENSATED(name, type)                                                    \
    static void name(const nk_window_step *step)                                          \
    {                                                                                     \
        const type *values = step->operands[0].values;                                    \
        const uint8_t *present = step->operands[0].valid;                                 \
        const uint32_t *labels = step->labels;                                            \
        type *out = step->values;                                                         \
        for (int64_t i = 0, row = step->first; i < step->count; i++, row++) {             \
            type *state = (type *)step->states + (labels ? 2 * (int64_t)labels[row] : 0); \
            if (!present || present[row]) {                                               \
                const type term = values[row] - state[1];                                 \
                const type total = state[0] + term;                                       \
                state[1] = total - state[0] - term;                                       \
                state[0] = total;                                                         \
            }                                                                             \
            out[i] = state[0];                                                            \
        }                                                                                 \
    }

DEFINE_COMPENSATED(compensate_float32, float)
DEFINE_COMPENSATED(compensate_float64, double)
// NOLINTEND(bugprone-macro-parentheses)

static void sweep_running(const nk_window_step *step)
{
    static void (*const loops[NK_TYPE_COUNT])(const nk_window_step *, int) = {
        [NK_INT64] = run_int64,   [NK_TIMESTAMP] = run_int64, [NK_DURATION] = run_int64,
        [NK_UINT64] = run_uint64, [NK_FLOAT32] = run_float32, [NK_FLOAT64] = run_float64};
    loops[step->expr->type.id](step, step->expr->function->code);
}

static nk_status bind_compensated(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type own = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call, nk_type_is_float(own), own);
}

static int64_t compensated_state_bytes(const nk_expr *call)
{
    return 2 * running_state_bytes(call);
}

static void sweep_compensated(const nk_window_step *step)
{
    (step->expr->type.id == NK_FLOAT32 ? compensate_float32 : compensate_float64)(step);
}

/* The first word says whether the sweep has begun, and its state follows. */
static nk_status resume_sweep(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry)
{
    span->expr->function->window->sweep(&(nk_window_step){span->expr, span->operands, NULL, 1,
                                                          carry->words + 1, !carry->words[0], 0, span->end,
                                                          span->values, span->valid});
    carry->words[0] = 1;
    return NK_OK;
}

static nk_status bind_scaled(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type own = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call, own.id == NK_FLOAT64, own);
}

static int64_t scaled_state_bytes(const nk_expr *call)
{
    return sizeof(nk_scaled_product);
}

static void sweep_scaled(const nk_window_step *step)
{
    nk_scaled_product *products = step->states;
    for (int64_t p = 0; step->is_first && p < step->partitions; p++)
        products[p] = (nk_scaled_product){1};
    const double *values = without_nulls(step, &(double){1}, sizeof(double));
    for (int64_t i = 0; i < step->count; i++) {
        nk_scaled_product *product = &products[step->labels ? step->labels[step->first + i] : 0];
        nk_scaled_multiply(product, values[i]);
        ((double *)step->values)[i] = nk_scaled_value(*product);
    }
}

static const nk_window_method scaled = {NULL, sweep_scaled, scaled_state_bytes, nk_window_forward,
                                        .resume = resume_sweep};
static const nk_window_method running = {NULL, sweep_running, running_state_bytes, nk_window_forward,
                                         .resume = resume_sweep};
static const nk_window_method compensated = {NULL, sweep_compensated, compensated_state_bytes,
                                             nk_window_forward, .resume = resume_sweep};

const nk_function nk_running_windows[] = {
    {"running_sum", 1, bind_running, .code = SUM, .window = &running},
    {"running_product", 1, bind_running, .code = PRODUCT, .window = &running},
    {"running_min", 1, bind_running, .code = MIN, .window = &running},
    {"running_max", 1, bind_running, .code = MAX, .window = &running},
    {"running_earliest_min", 1, bind_running, .code = EARLIEST_MIN, .window = &running},
    {"running_earliest_max", 1, bind_running, .code = EARLIEST_MAX, .window = &running},
    {"running_compensated_sum", 1, bind_compensated, .window = &compensated},
    {"running_scaled_product", 1, bind_scaled, .window = &scaled},
    {0},
};
