/* Statistics of all rows so far, in which a value's weight shrinks by a factor with each later row. */
#include "expr/windows/frame.h"

enum {
    ALPHA,      /* float64: the part of its weight that the past loses in one step */
    WEIGHTING,  /* int64, as are the rest */
    SKIPS_GAPS, /* 1 if a row without a value is not a step */
    LEAST,
    OPTIONS
};

/* What a new value weighs, against what is left of the past. */
enum {
    AS_ANY_OTHER, /* 1, as each value did when it was new */
    AS_ALPHA,     /* alpha, and then the weights are scaled to a total of 1 */
    AS_THE_REST,  /* what the past has lost of 1 */
};

enum {
    MEAN,
    SUM,
    COVARIANCE,
    BIASED_COVARIANCE,
    CORRELATION
};

enum {
    CHECKED_ROWS = 1 << 16 /* a partition is one task, however long */
};

typedef struct {
    double alpha;
    double kept;
    int64_t weighting;
    bool skips_gaps;
    int64_t least;
} decay;

static decay decay_of(const nk_expr *call)
{
    const double alpha = nk_option(call, ALPHA)->value.float64;
    return (decay){alpha, 1 - alpha, nk_option(call, WEIGHTING)->value.int64,
                   nk_option(call, SKIPS_GAPS)->value.int64 != 0,
                   NK_MAX(nk_option(call, LEAST)->value.int64, 1)};
}

static nk_status bind_decaying(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    bool accepted = nk_operand_type(call, 0).id == NK_FLOAT64;
    for (int i = 0; i < call->function->options; i++) {
        const bool is_float = i == ALPHA || i == OPTIONS;
        accepted &=
            nk_option(call, i)->valid && nk_option(call, i)->type.id == (is_float ? NK_FLOAT64 : NK_INT64);
    }
    return nk_bind_uniform(ctx, call, accepted, nk_operand_type(call, 0));
}

NK_INLINE double new_weight(const decay *rule, double past)
{
    if (rule->weighting == AS_ANY_OTHER)
        return 1;
    return rule->weighting == AS_ALPHA ? rule->alpha : 1 - past;
}

/* Rounding must not move the mean of a flat run. */
NK_INLINE double blend(double mean, double stays, double value, double enters)
{
    return mean == value ? mean : stays * mean + enters * value;
}

typedef struct {
    int64_t count;
    double value;
    double past;
    double time;
} carried_mean;

/* With a second operand, a step is as long as that rises, in units of the last option. */
static nk_status resume_mean(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry)
{
    const decay rule = decay_of(span->expr);
    const nk_samples x = nk_samples_of(span, 0);
    const bool is_sum = span->expr->function->code == SUM;
    const double *times = span->expr->function->operands > 1 ? span->operands[1].values : NULL;
    const double unit = times ? nk_option(span->expr, OPTIONS)->value.float64 : 1;
    const double halvings = times ? log2(rule.kept) : 0;
    double *out = span->values;
    carried_mean *state = (carried_mean *)carry;
    int64_t count = state->count;
    double value = state->value;
    double past = count ? state->past : 1;
    for (int64_t row = span->begin; row < span->end; row++) {
        if (NK_UNLIKELY((row + 1) % CHECKED_ROWS == 0))
            NK_TRY(nk_ctx_check(ctx));
        const bool is_present = nk_has_sample(x, row);
        if (count == 0) {
            value = x.values[row];
        } else if (is_sum && (is_present || !rule.skips_gaps)) {
            value = is_present ? rule.kept * value + x.values[row] : rule.kept * value;
        } else if (is_present || !rule.skips_gaps) {
            const double steps =
                times ? (times[row] - (row > span->begin ? times[row - 1] : state->time)) / unit : 0;
            past *= !times ? rule.kept : steps == 0 ? 1 : exp2(halvings * steps);
            if (is_present) {
                const double weight = new_weight(&rule, past);
                const double all = past + weight;
                value = blend(value, past / all, x.values[row], weight / all);
                past = rule.weighting == AS_ANY_OTHER ? all : 1;
            }
        }
        count += is_present;
        out[row] = count < rule.least ? NAN : value;
    }
    *state = (carried_mean){count, value, past, times && span->end > span->begin ? times[span->end - 1] : 0};
    return NK_OK;
}

typedef struct {
    double x, y;       /* means */
    double xx, xy, yy; /* mean products of the distances from them */
    double weights, squared_weights;
} moments;

NK_INLINE void absorb(moments *m, const decay *rule, double x, double y)
{
    const double weight = new_weight(rule, m->weights);
    const double all = m->weights + weight;
    const double stays = m->weights / all;
    const double enters = weight / all;
    const double dx = x - m->x;
    const double dy = y - m->y;
    m->xx = stays * (m->xx + enters * (dx * dx));
    m->xy = stays * (m->xy + enters * (dx * dy)) + 0.0;
    m->yy = stays * (m->yy + enters * (dy * dy));
    m->x = blend(m->x, stays, x, enters);
    m->y = blend(m->y, stays, y, enters);
    m->squared_weights += weight * weight;
    if (rule->weighting != AS_ANY_OTHER)
        m->squared_weights /= all * all;
    m->weights = rule->weighting == AS_ANY_OTHER ? all : 1;
}

NK_INLINE double moment(const moments *m, int code)
{
    if (code == BIASED_COVARIANCE)
        return m->xy;
    if (code == CORRELATION)
        return m->xy / sqrt(m->xx * m->yy);
    const double square = m->weights * m->weights;
    return square > m->squared_weights ? square / (square - m->squared_weights) * m->xy : NAN;
}

typedef struct {
    int64_t count;
    moments so_far;
} carried_moments;

static_assert(sizeof(carried_moments) <= sizeof(nk_carry), "a carry has room for every state");

static nk_status resume_moments(nk_ctx *ctx, const nk_window_span *span, nk_carry *carry)
{
    const decay rule = decay_of(span->expr);
    const nk_samples x = nk_samples_of(span, 0);
    const nk_samples y = nk_samples_of(span, 1);
    const int code = span->expr->function->code;
    double *out = span->values;
    carried_moments *state = (carried_moments *)carry;
    moments m = state->so_far;
    int64_t count = state->count;
    for (int64_t row = span->begin; row < span->end; row++) {
        if (NK_UNLIKELY((row + 1) % CHECKED_ROWS == 0))
            NK_TRY(nk_ctx_check(ctx));
        const bool is_present = nk_has_sample(x, row) && nk_has_sample(y, row);
        if (count == 0) {
            m = (moments){x.values[row], y.values[row], .weights = 1, .squared_weights = 1};
        } else if (is_present || !rule.skips_gaps) {
            m.weights *= rule.kept;
            m.squared_weights *= rule.kept * rule.kept;
            if (is_present)
                absorb(&m, &rule, x.values[row], y.values[row]);
        }
        count += is_present;
        out[row] = count < rule.least ? NAN : moment(&m, code);
    }
    *state = (carried_moments){count, m};
    return NK_OK;
}

static nk_status run_from_start(nk_ctx *ctx, const nk_window_span *span)
{
    return span->expr->function->window->resume(ctx, span, &(nk_carry){0});
}

static const nk_window_method of_one = {run_from_start, .resume = resume_mean};
static const nk_window_method of_two = {run_from_start, .resume = resume_moments};

#define DECAYING(name, operands, more_options, code_, method)                                            \
    {                                                                                                    \
        "decaying_" name, operands, bind_decaying, .code = (code_), .options = OPTIONS + (more_options), \
                                                   .nulls = NK_NULL_NEVER, .window = (method)            \
    }

const nk_function nk_decaying_windows[] = {
    DECAYING("mean", 1, 0, MEAN, &of_one),
    DECAYING("mean_by", 2, 1, MEAN, &of_one),
    DECAYING("sum", 1, 0, SUM, &of_one),
    DECAYING("covariance", 2, 0, COVARIANCE, &of_two),
    DECAYING("biased_covariance", 2, 0, BIASED_COVARIANCE, &of_two),
    DECAYING("correlation", 2, 0, CORRELATION, &of_two),
    {0},
};
