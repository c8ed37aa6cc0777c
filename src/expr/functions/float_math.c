/* Functions of floats. */
#include "kernel/float_math.h"

#include <math.h>

#include "expr/function.h"

static nk_status bind(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_float(nk_operand_type(call, 0)), nk_operand_type(call, 0));
}

static nk_status bind_test(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_float(nk_operand_type(call, 0)), nk_type_of(NK_BOOL));
}

static nk_status bind_round(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_scalar *digits = nk_option(call, 0);
    return digits->type.id == NK_INT64 && digits->valid ? bind(ctx, call, type) : nk_bind_refuse(ctx, call);
}

static nk_status run_unary(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    nk_unary_kernel *kernel = NK_KERNELS(nk_math_kernels)->unary[call->expr->function->code][x->type.id];
    kernel(x->values, call->rows, call->values);
    return NK_OK;
}

static nk_status run_binary(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *a = &call->operands[0];
    const nk_vector *b = &call->operands[1];
    nk_binary_kernel *kernel = NK_KERNELS(nk_math_kernels)->binary[call->expr->function->code][a->type.id];
    kernel(a->values, b->values, nk_form_of(a, b), call->rows, call->values);
    return NK_OK;
}

static nk_status run_round(nk_ctx *ctx, nk_call *call)
{
    enum {
        PAST_DOUBLES = 310
    };
    const nk_vector *x = &call->operands[0];
    const int64_t digits = nk_option(call->expr, 0)->value.int64;
    /* By repeated multiplication, with NumPy's rounding errors. */
    double scale = 1;
    for (int i = 0; i < PAST_DOUBLES && (i < digits || -i > digits); i++)
        scale *= 10;
    const float single = (float)scale;
    nk_binary_kernel *kernel =
        NK_KERNELS(nk_math_kernels)
            ->binary[digits < 0 ? NK_MATH_ROUND_WHOLE : NK_MATH_ROUND_FRACTION][x->type.id];
    kernel(x->values, x->type.id == NK_FLOAT32 ? (const void *)&single : &scale, NK_VECTOR_CONSTANT,
           call->rows, call->values);
    return NK_OK;
}

static nk_status bind_double(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_FLOAT64, nk_type_of(NK_FLOAT64));
}

/* Slower than the kernels, for a host whose own functions are these and that needs their last bit. */
static nk_status run_libm(nk_ctx *ctx, nk_call *call)
{
    static double (*const FUNCTIONS[])(double) = {
        [NK_MATH_CBRT] = cbrt,   [NK_MATH_EXP] = exp,     [NK_MATH_EXP2] = exp2,   [NK_MATH_EXPM1] = expm1,
        [NK_MATH_LOG] = log,     [NK_MATH_LOG2] = log2,   [NK_MATH_LOG10] = log10, [NK_MATH_LOG1P] = log1p,
        [NK_MATH_SIN] = sin,     [NK_MATH_COS] = cos,     [NK_MATH_TAN] = tan,     [NK_MATH_ARCSIN] = asin,
        [NK_MATH_ARCCOS] = acos, [NK_MATH_ARCTAN] = atan, [NK_MATH_SINH] = sinh,   [NK_MATH_COSH] = cosh,
        [NK_MATH_TANH] = tanh,
    };
    double (*function)(double) = FUNCTIONS[call->expr->function->code];
    for (int64_t i = 0; i < call->rows; i++)
        ((double *)call->values)[i] = function(((const double *)call->operands[0].values)[i]);
    return NK_OK;
}

const nk_function nk_math_functions[] = {
    {"is_nan", 1, bind_test, run_unary, NK_MATH_IS_NAN},
    {"is_finite", 1, bind_test, run_unary, NK_MATH_IS_FINITE},
    {"is_infinite", 1, bind_test, run_unary, NK_MATH_IS_INFINITE},
    {"sign", 1, bind, run_unary, NK_MATH_SIGN, .extra_cost = 2},
    {"floor", 1, bind, run_unary, NK_MATH_FLOOR, .extra_cost = 2},
    {"ceil", 1, bind, run_unary, NK_MATH_CEIL, .extra_cost = 2},
    {"trunc", 1, bind, run_unary, NK_MATH_TRUNC, .extra_cost = 2},
    {"rint", 1, bind, run_unary, NK_MATH_RINT, .extra_cost = 2},
    {"sqrt", 1, bind, run_unary, NK_MATH_SQRT, .extra_cost = 2},
    {"cbrt", 1, bind, run_unary, NK_MATH_CBRT, .extra_cost = 20},
    {"exp", 1, bind, run_unary, NK_MATH_EXP, .extra_cost = 20},
    {"exp2", 1, bind, run_unary, NK_MATH_EXP2, .extra_cost = 20},
    {"expm1", 1, bind, run_unary, NK_MATH_EXPM1, .extra_cost = 20},
    {"log", 1, bind, run_unary, NK_MATH_LOG, .extra_cost = 20},
    {"log2", 1, bind, run_unary, NK_MATH_LOG2, .extra_cost = 20},
    {"log10", 1, bind, run_unary, NK_MATH_LOG10, .extra_cost = 20},
    {"log1p", 1, bind, run_unary, NK_MATH_LOG1P, .extra_cost = 20},
    {"sin", 1, bind, run_unary, NK_MATH_SIN, .extra_cost = 20},
    {"cos", 1, bind, run_unary, NK_MATH_COS, .extra_cost = 20},
    {"tan", 1, bind, run_unary, NK_MATH_TAN, .extra_cost = 20},
    {"arcsin", 1, bind, run_unary, NK_MATH_ARCSIN, .extra_cost = 20},
    {"arccos", 1, bind, run_unary, NK_MATH_ARCCOS, .extra_cost = 20},
    {"arctan", 1, bind, run_unary, NK_MATH_ARCTAN, .extra_cost = 20},
    {"sinh", 1, bind, run_unary, NK_MATH_SINH, .extra_cost = 20},
    {"cosh", 1, bind, run_unary, NK_MATH_COSH, .extra_cost = 20},
    {"tanh", 1, bind, run_unary, NK_MATH_TANH, .extra_cost = 20},
    {"arctan2", 2, bind, run_binary, NK_MATH_ARCTAN2, .extra_cost = 40},
    {"hypot", 2, bind, run_binary, NK_MATH_HYPOT, .extra_cost = 40},
    {"round", 1, bind_round, run_round, .options = 1, .extra_cost = 3},
    {"libm_cbrt", 1, bind_double, run_libm, NK_MATH_CBRT, .extra_cost = 40},
    {"libm_exp", 1, bind_double, run_libm, NK_MATH_EXP, .extra_cost = 40},
    {"libm_exp2", 1, bind_double, run_libm, NK_MATH_EXP2, .extra_cost = 40},
    {"libm_expm1", 1, bind_double, run_libm, NK_MATH_EXPM1, .extra_cost = 40},
    {"libm_log", 1, bind_double, run_libm, NK_MATH_LOG, .extra_cost = 40},
    {"libm_log2", 1, bind_double, run_libm, NK_MATH_LOG2, .extra_cost = 40},
    {"libm_log10", 1, bind_double, run_libm, NK_MATH_LOG10, .extra_cost = 40},
    {"libm_log1p", 1, bind_double, run_libm, NK_MATH_LOG1P, .extra_cost = 40},
    {"libm_sin", 1, bind_double, run_libm, NK_MATH_SIN, .extra_cost = 40},
    {"libm_cos", 1, bind_double, run_libm, NK_MATH_COS, .extra_cost = 40},
    {"libm_tan", 1, bind_double, run_libm, NK_MATH_TAN, .extra_cost = 40},
    {"libm_arcsin", 1, bind_double, run_libm, NK_MATH_ARCSIN, .extra_cost = 40},
    {"libm_arccos", 1, bind_double, run_libm, NK_MATH_ARCCOS, .extra_cost = 40},
    {"libm_arctan", 1, bind_double, run_libm, NK_MATH_ARCTAN, .extra_cost = 40},
    {"libm_sinh", 1, bind_double, run_libm, NK_MATH_SINH, .extra_cost = 40},
    {"libm_cosh", 1, bind_double, run_libm, NK_MATH_COSH, .extra_cost = 40},
    {"libm_tanh", 1, bind_double, run_libm, NK_MATH_TANH, .extra_cost = 40},
    {0},
};
