/* Division and rounding as SQL has them: quotients are cut towards zero, and halves go away from it. */
#include "expr/functions/rounding.h"

#include <math.h>

#include "expr/functions/decimal.h"

enum {
    QUOTIENT,
    REMAINDER,
};

static const char BY_ZERO[] = "divides by zero";

static nk_status bind_division(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    const nk_expr *divisor = call->arguments[1];
    const bool is_safe = divisor->kind == NK_EXPR_LITERAL && nk_scalar_as_double(&divisor->literal) > 0;
    call->can_fail = x.id != NK_FLOAT64 && !is_safe;
    const bool has_rest = call->function->code == REMAINDER && (x.id == NK_FLOAT64 || x.id == NK_DECIMAL);
    return nk_bind_uniform(ctx, call, x.id == NK_INT64 || has_rest, x);
}

static nk_status divide_integers(nk_ctx *ctx, nk_call *call)
{
    const bool wants_rest = call->expr->function->code == REMAINDER;
    int64_t *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const int64_t a = NK_OPERAND(int64_t, call, 0, i);
        const int64_t b = NK_OPERAND(int64_t, call, 1, i);
        out[i] = 0;
        if (NK_LIKELY(b != 0 && b != -1))
            out[i] = wants_rest ? a % b : a / b;
        else if (!nk_call_wants(call, i))
            continue;
        else if (b == 0)
            return nk_call_fail(ctx, call, i, NK_ZERO_DIVISION, BY_ZERO);
        else if (!wants_rest && __builtin_sub_overflow(0, a, &out[i]))
            return nk_call_fail(ctx, call, i, NK_OVERFLOW, "overflows");
    }
    return NK_OK;
}

static nk_status run_division(nk_ctx *ctx, nk_call *call)
{
    if (call->expr->type.id == NK_INT64)
        return divide_integers(ctx, call);
    for (int64_t i = 0; i < call->rows; i++) {
        if (call->expr->type.id == NK_FLOAT64) {
            ((double *)call->values)[i] =
                fmod(NK_OPERAND(double, call, 0, i), NK_OPERAND(double, call, 1, i));
            continue;
        }
        const nk_int128 b = nk_call_wants(call, i) ? NK_OPERAND(nk_int128, call, 1, i) : -1;
        if (b == 0)
            return nk_call_fail(ctx, call, i, NK_ZERO_DIVISION, BY_ZERO);
        ((nk_int128 *)call->values)[i] = b == -1 ? 0 : NK_OPERAND(nk_int128, call, 0, i) % b;
    }
    return NK_OK;
}

static nk_status bind_round(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_operand_type(call, 0);
    const bool accepted = call->type.id == NK_FLOAT64 && nk_operand_type(call, 1).id == NK_INT64;
    return accepted ? NK_OK : nk_bind_refuse(ctx, call);
}

static nk_status run_round(nk_ctx *ctx, nk_call *call)
{
    double *out = call->values;
    int64_t digits = 0;
    double factor = 1;
    for (int64_t i = 0; i < call->rows; i++) {
        const double x = NK_OPERAND(double, call, 0, i);
        if (digits != NK_OPERAND(int64_t, call, 1, i)) {
            digits = NK_OPERAND(int64_t, call, 1, i);
            factor = pow(10, fabs((double)digits));
        }
        const double rounded = digits < 0 ? round(x / factor) * factor : round(x * factor) / factor;
        out[i] = isfinite(rounded) ? rounded : digits < 0 && isfinite(x) ? 0 : x;
    }
    return NK_OK;
}

static nk_status bind_rescale(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type from = nk_operand_type(call, 0);
    const nk_scalar *way = nk_option(call, 0);
    if (!type || type->id != NK_DECIMAL || from.id != NK_DECIMAL || type->scale >= from.scale ||
        from.scale - type->scale > NK_MAX_DECIMAL_PRECISION || way->type.id != NK_INT64 || !way->valid)
        return nk_bind_refuse(ctx, call);
    call->type = *type;
    call->can_fail = type->precision - type->scale <= from.precision - from.scale;
    return NK_OK;
}

static nk_status run_rescale(nk_ctx *ctx, nk_call *call)
{
    const nk_int128 *values = call->operands[0].values;
    const int64_t way = nk_option(call->expr, 0)->value.int64;
    const nk_int128 unit = nk_power_of_ten(call->operands[0].type.scale - call->expr->type.scale);
    const nk_int128 limit = nk_power_of_ten(call->expr->type.precision);
    nk_int128 *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_int128 value = nk_call_wants(call, i) ? values[i] : 0;
        const nk_int128 rest = value % unit;
        out[i] = value / unit;
        if (way == NK_ROUND_HALF_AWAY)
            out[i] += (rest >= unit / 2) - (rest <= -unit / 2);
        else
            out[i] += (way == NK_ROUND_UP && rest > 0) - (way == NK_ROUND_DOWN && rest < 0);
        if (out[i] >= limit || out[i] <= -limit)
            return nk_call_fail(ctx, call, i, NK_OVERFLOW, "does not fit");
    }
    return NK_OK;
}

const nk_function nk_rounding_functions[] = {
    {"quotient", 2, bind_division, run_division, QUOTIENT, .extra_cost = 20},
    {"remainder", 2, bind_division, run_division, REMAINDER, .extra_cost = 20},
    {"round_away", 2, bind_round, run_round, .extra_cost = 15},
    {"rescale", 1, bind_rescale, run_rescale, .options = 1, .extra_cost = 30},
    {0},
};
