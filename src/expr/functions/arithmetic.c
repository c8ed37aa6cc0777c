/* Arithmetic on numbers and times, wrapping or checked, and operations on bits. */
#include "expr/function.h"
#include "expr/functions/decimal.h"

static const nk_int128 ZERO = 0;
static const char OVERFLOWS[] = "overflows";

static bool is_number(nk_type type)
{
    return nk_type_is_integer(type) || nk_type_is_float(type);
}

static nk_status bind_number(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, is_number(nk_operand_type(call, 0)), nk_operand_type(call, 0));
}

static nk_status bind_ring(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (nk_operand_type(call, 0).id == NK_DECIMAL && nk_operand_type(call, 1).id == NK_DECIMAL)
        return nk_decimal_bind_arithmetic(ctx, call);
    return bind_number(ctx, call, type);
}

static nk_status bind_sign_change(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call, is_number(x) || x.id == NK_DECIMAL, x);
}

static nk_status bind_float(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_float(nk_operand_type(call, 0)), nk_operand_type(call, 0));
}

static nk_status bind_bits(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call, nk_type_is_integer(x) || x.id == NK_BOOL, x);
}

static nk_status bind_any(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, true, nk_operand_type(call, 0));
}

static nk_status bind_power(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_expr *exponent = call->arguments[1];
    call->can_fail = nk_type_is_signed(exponent->type) &&
                     (exponent->kind != NK_EXPR_LITERAL || nk_scalar_as_double(&exponent->literal) < 0);
    return bind_number(ctx, call, type);
}

static nk_status bind_checked(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_operation operation = call->function->code;
    const nk_type a = nk_operand_type(call, 0);
    const nk_type b = nk_operand_type(call, 1);
    call->can_fail = true;
    if (operation == NK_OP_MULTIPLY || a.unit != b.unit || (a.id != NK_TIMESTAMP && a.id != NK_DURATION))
        return nk_bind_uniform(ctx, call, nk_type_is_integer(a), a);
    if (b.id == NK_DURATION)
        call->type = a;
    else if (b.id == NK_TIMESTAMP && a.id == NK_DURATION && operation == NK_OP_ADD)
        call->type = b;
    else if (b.id == NK_TIMESTAMP && a.id == NK_TIMESTAMP && operation == NK_OP_SUBTRACT &&
             !nk_type_zone(a) == !nk_type_zone(b))
        call->type = nk_type_duration(a.unit);
    else
        return nk_bind_refuse(ctx, call);
    return NK_OK;
}

static nk_status bind_overflows(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_integer(nk_operand_type(call, 0)), nk_type_of(NK_BOOL));
}

static nk_status bind_negate_checked(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    call->can_fail = true;
    return nk_bind_uniform(ctx, call, nk_type_is_integer(x) || x.id == NK_DURATION, x);
}

static nk_status bind_abs_checked(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(bind_negate_checked(ctx, call, type));
    call->can_fail = !nk_type_is_unsigned(call->type);
    return NK_OK;
}

static void apply(const nk_call *call, nk_binary_kernel *const *kernels, void *out)
{
    const nk_vector *a = &call->operands[0];
    const nk_vector *b = &call->operands[1];
    kernels[nk_type_storage(a->type)](a->values, b->values, nk_form_of(a, b), call->rows, out);
}

static nk_status run_binary(nk_ctx *ctx, nk_call *call)
{
    apply(call, NK_KERNELS(nk_arithmetic_kernels)->binary[call->expr->function->code], call->values);
    return NK_OK;
}

/* A constant divisor needs no division. */
static nk_status run_division(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *operand = &call->operands[1];
    if (operand->type.id != NK_INT64 || operand->shape != NK_CONSTANT ||
        *(const int64_t *)operand->values <= 0)
        return run_binary(ctx, call);
    const uint64_t divisor = *(const uint64_t *)operand->values;
    const uint64_t *restrict values = call->operands[0].values;
    uint64_t *restrict out = call->values;
    const int64_t rows = call->rows;
    const bool wants_rest = call->expr->function->code == NK_OP_MODULO;
    if (wants_rest && !(divisor & (divisor - 1))) {
        for (int64_t i = 0; i < rows; i++)
            out[i] = values[i] & (divisor - 1);
        return NK_OK;
    }
    NK_KERNELS(nk_convert_kernels)
        ->floor_divide((const int64_t *)values, (int64_t)divisor, rows, (int64_t *)out);
    for (int64_t i = 0; wants_rest && i < rows; i++)
        out[i] = values[i] - out[i] * divisor;
    return NK_OK;
}

static nk_status run_ring(nk_ctx *ctx, nk_call *call)
{
    return call->expr->type.id == NK_DECIMAL ? nk_decimal_run_arithmetic(ctx, call) : run_binary(ctx, call);
}

static nk_status run_overflows(nk_ctx *ctx, nk_call *call)
{
    apply(call, NK_KERNELS(nk_arithmetic_kernels)->overflows[call->expr->function->code], call->values);
    return NK_OK;
}

/* The checks put their flags where the result will go. */
static nk_status run_checked(nk_ctx *ctx, nk_call *call)
{
    NK_TRY(run_overflows(ctx, call));
    NK_TRY(nk_call_check(ctx, call, call->values, NK_OVERFLOW, OVERFLOWS));
    return run_binary(ctx, call);
}

static nk_status run_power(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *exponent = &call->operands[1];
    if (nk_type_is_signed(exponent->type)) {
        uint8_t *negative = call->values;
        const nk_compare_kernels *kernels = NK_KERNELS(nk_compare_kernels);
        kernels->compare(exponent->type.id, NK_WHEN_LESS, exponent->values, &ZERO, NK_VECTOR_CONSTANT,
                         nk_row_step(exponent) ? call->rows : 1, negative);
        if (!nk_row_step(exponent))
            memset(negative, negative[0], (size_t)call->rows);
        NK_TRY(nk_call_check(ctx, call, negative, NK_VALUE, "is not allowed: the exponent is negative"));
    }
    return run_binary(ctx, call);
}

static nk_status run_negate(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    NK_KERNELS(nk_arithmetic_kernels)->negate[nk_type_storage(x->type)](x->values, call->rows, call->values);
    return NK_OK;
}

static nk_status run_abs(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    nk_unary_kernel *kernel = NK_KERNELS(nk_arithmetic_kernels)->absolute[nk_type_storage(x->type)];
    if (kernel)
        kernel(x->values, call->rows, call->values);
    else
        call->result.values = x->values;
    return NK_OK;
}

static nk_status check_negation(nk_ctx *ctx, const nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    nk_binary_kernel *wraps =
        NK_KERNELS(nk_arithmetic_kernels)->overflows[NK_OP_SUBTRACT][nk_type_storage(x->type)];
    wraps(&ZERO, x->values, NK_CONSTANT_VECTOR, call->rows, call->values);
    return nk_call_check(ctx, call, call->values, NK_OVERFLOW, OVERFLOWS);
}

static nk_status run_negate_checked(nk_ctx *ctx, nk_call *call)
{
    NK_TRY(check_negation(ctx, call));
    return run_negate(ctx, call);
}

static nk_status run_abs_checked(nk_ctx *ctx, nk_call *call)
{
    if (!nk_type_is_unsigned(call->expr->type))
        NK_TRY(check_negation(ctx, call));
    return run_abs(ctx, call);
}

static nk_status run_bit_not(nk_ctx *ctx, nk_call *call)
{
    const nk_type type = call->expr->type;
    const nk_scalar ones = {.type = type, .valid = true, .value.uint64 = type.id == NK_BOOL ? 1 : UINT64_MAX};
    call->operands[1] = nk_vector_constant(&ones, call->rows);
    return run_binary(ctx, call);
}

const nk_function nk_arithmetic_functions[] = {
    {"add", 2, bind_ring, run_ring, NK_OP_ADD},
    {"subtract", 2, bind_ring, run_ring, NK_OP_SUBTRACT},
    {"multiply", 2, bind_ring, run_ring, NK_OP_MULTIPLY},
    {"negate", 1, bind_sign_change, run_negate},
    {"abs", 1, bind_sign_change, run_abs},
    {"add_checked", 2, bind_checked, run_checked, NK_OP_ADD, .extra_cost = 2},
    {"subtract_checked", 2, bind_checked, run_checked, NK_OP_SUBTRACT, .extra_cost = 2},
    {"multiply_checked", 2, bind_checked, run_checked, NK_OP_MULTIPLY, .extra_cost = 2},
    {"add_overflows", 2, bind_overflows, run_overflows, NK_OP_ADD, .extra_cost = 1},
    {"subtract_overflows", 2, bind_overflows, run_overflows, NK_OP_SUBTRACT, .extra_cost = 1},
    {"multiply_overflows", 2, bind_overflows, run_overflows, NK_OP_MULTIPLY, .extra_cost = 2},
    {"negate_checked", 1, bind_negate_checked, run_negate_checked, .extra_cost = 2},
    {"abs_checked", 1, bind_abs_checked, run_abs_checked, .extra_cost = 2},
    {"divide", 2, bind_float, run_binary, NK_OP_DIVIDE, .extra_cost = 2},
    {"floor_divide", 2, bind_number, run_division, NK_OP_FLOOR_DIVIDE, .extra_cost = 20},
    {"modulo", 2, bind_number, run_division, NK_OP_MODULO, .extra_cost = 20},
    {"power", 2, bind_power, run_power, NK_OP_POWER, .extra_cost = 40},
    {"bit_and", 2, bind_bits, run_binary, NK_OP_BIT_AND},
    {"bit_or", 2, bind_bits, run_binary, NK_OP_BIT_OR},
    {"bit_xor", 2, bind_bits, run_binary, NK_OP_BIT_XOR},
    {"bit_not", 1, bind_bits, run_bit_not, NK_OP_BIT_XOR},
    {"minimum", 2, bind_any, run_binary, NK_OP_MINIMUM},
    {"maximum", 2, bind_any, run_binary, NK_OP_MAXIMUM},
    {0},
};
