/* Three-valued logic, and the functions that test, make and replace nulls. */
#include "expr/format.h"
#include "expr/function.h"
#include "kernel/keys.h"
#include "kernel/take.h"

static const uint8_t FLAGS[] = {0, 1};

static nk_status bind_logic(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_BOOL, nk_type_of(NK_BOOL));
}

static nk_status bind_test(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, true, nk_type_of(NK_BOOL));
}

static nk_status bind_float(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_float(nk_operand_type(call, 0)), nk_operand_type(call, 0));
}

static nk_status bind_coalesce(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, true, nk_operand_type(call, 0));
}

static nk_status bind_if_else(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_operand_type(call, 1);
    const bool accepted =
        nk_operand_type(call, 0).id == NK_BOOL && nk_type_equal(call->type, nk_operand_type(call, 2));
    return accepted ? NK_OK : nk_bind_refuse(ctx, call);
}

static nk_status bind_fail_if(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_operand_type(call, 0);
    call->can_fail = true;
    return nk_operand_type(call, 1).id == NK_BOOL ? NK_OK : nk_bind_refuse(ctx, call);
}

static nk_status bind_or_fail(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_scalar *message = nk_option(call, 0);
    call->type = nk_operand_type(call, 0);
    call->can_fail = true;
    return message->type.id == NK_STRING && message->valid ? NK_OK : nk_bind_refuse(ctx, call);
}

static bool is_null_constant(const nk_vector *vector)
{
    return vector->shape == NK_CONSTANT && vector->valid && !vector->valid[0];
}

/* The function's code is the value that decides the result alone: 0 for `and`, 1 for `or`. */
static nk_status run_connective(nk_ctx *ctx, nk_call *call)
{
    const nk_logic_kernels *kernels = NK_KERNELS(nk_logic_kernels);
    const uint8_t deciding = (uint8_t)call->expr->function->code;
    nk_vector *a = &call->operands[0];
    nk_vector *b = &call->operands[1];
    for (int i = 0; i < 2; i++) {
        const nk_vector *operand = &call->operands[i];
        if (operand->shape == NK_CONSTANT && !is_null_constant(operand)) {
            call->result = *(const uint8_t *)operand->values == deciding ? *operand : call->operands[1 - i];
            return NK_OK;
        }
    }
    NK_SCRATCH_SCOPE(ctx);
    NK_TRY(nk_vector_flatten(ctx, a, a));
    NK_TRY(nk_vector_flatten(ctx, b, b));
    (deciding ? kernels->either : kernels->both)(a->values, b->values, call->rows, call->values);
    if (a->valid || b->valid) {
        const nk_vector *nullable = a->valid ? a : b;
        const nk_vector *other = a->valid ? b : a;
        kernels->decided(nullable->values, nullable->valid, other->values, other->valid, deciding, call->rows,
                         call->valid);
        call->result.valid = call->valid;
    }
    return NK_OK;
}

static nk_status run_not(nk_ctx *ctx, nk_call *call)
{
    NK_KERNELS(nk_logic_kernels)->invert(call->operands[0].values, call->rows, call->values);
    return NK_OK;
}

static nk_status run_is_null(nk_ctx *ctx, nk_call *call)
{
    if (call->operands[0].valid) {
        NK_KERNELS(nk_logic_kernels)->invert(call->operands[0].valid, call->rows, call->values);
    } else {
        call->result.shape = NK_CONSTANT;
        call->result.values = &FLAGS[0];
    }
    return NK_OK;
}

static nk_status run_is_true(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *truth = &call->operands[0];
    if (truth->valid)
        NK_KERNELS(nk_logic_kernels)->both(truth->values, truth->valid, call->rows, call->values);
    else
        call->result = *truth;
    return NK_OK;
}

static nk_status run_nan_to_null(nk_ctx *ctx, nk_call *call)
{
    const nk_logic_kernels *kernels = NK_KERNELS(nk_logic_kernels);
    const nk_vector *x = &call->operands[0];
    call->result = *x;
    if (!kernels->has_nan(x->type.id, x->values, call->rows))
        return NK_OK;
    const nk_compare_kernels *comparisons = NK_KERNELS(nk_compare_kernels);
    comparisons->compare(x->type.id, NK_WHEN_EQUAL, x->values, x->values, NK_VECTOR_VECTOR, call->rows,
                         call->valid);
    if (x->valid)
        kernels->both(call->valid, x->valid, call->rows, call->valid);
    call->result.valid = call->valid;
    return NK_OK;
}

/* The result is `a` where a flag is set and `b` elsewhere, with the nulls of each. */
static void choose(nk_call *call, const uint8_t *flags, const nk_vector *a, const nk_vector *b)
{
    const nk_logic_kernels *kernels = NK_KERNELS(nk_logic_kernels);
    if (is_null_constant(b) && nk_row_step(a))
        call->result.values = a->values;
    else if (is_null_constant(a) && nk_row_step(b))
        call->result.values = b->values;
    else
        kernels->choose(flags, a->values, nk_row_step(a), b->values, nk_row_step(b), nk_type_width(a->type),
                        call->rows, call->values);
    if (a->valid || b->valid) {
        kernels->choose(flags, a->valid ? a->valid : &FLAGS[1], a->valid && nk_row_step(a),
                        b->valid ? b->valid : &FLAGS[1], b->valid && nk_row_step(b), 1, call->rows,
                        call->valid);
        call->result.valid = call->valid;
    }
}

static nk_status run_coalesce(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *a = &call->operands[0];
    if (!a->valid || a->shape == NK_CONSTANT) {
        call->result = call->operands[is_null_constant(a)];
        return NK_OK;
    }
    nk_vector values = *a;
    values.valid = NULL;
    choose(call, a->valid, &values, &call->operands[1]);
    return NK_OK;
}

static nk_status run_if_else(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *condition = &call->operands[0];
    if (condition->shape == NK_CONSTANT) {
        const bool holds = !is_null_constant(condition) && *(const uint8_t *)condition->values;
        call->result = call->operands[holds ? 1 : 2];
        return NK_OK;
    }
    NK_SCRATCH_SCOPE(ctx);
    const uint8_t *flags;
    NK_TRY(nk_valid_intersect(ctx, condition->values, condition->valid, call->rows, &flags));
    choose(call, flags, &call->operands[1], &call->operands[2]);
    return NK_OK;
}

static nk_status run_fail_if(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    NK_SCRATCH_SCOPE(ctx);
    nk_vector is_bad;
    NK_TRY(nk_vector_flatten(ctx, &call->operands[1], &is_bad));
    const int64_t row =
        NK_KERNELS(nk_logic_kernels)->first_set(is_bad.values, call->result.valid, call->rows);
    if (row >= 0) {
        const nk_scalar value = nk_vector_get(x, row);
        char text[NK_VALUE_TEXT_SIZE];
        return NK_FAIL(ctx, NK_VALUE, "found %s", nk_scalar_text(&value, text));
    }
    if (nk_row_step(x))
        call->result.values = x->values;
    else
        nk_vector_write(x, call->values, NULL);
    return NK_OK;
}

static nk_status run_or_fail(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    const nk_vector *source = &call->operands[1];
    for (int64_t row = 0; x->valid && row < call->rows; row++) {
        if (x->valid[row * nk_row_step(x)] || (source->valid && !source->valid[row * nk_row_step(source)]))
            continue;
        const nk_string *message = &nk_option(call->expr, 0)->value.string;
        const nk_scalar value = nk_vector_get(source, row);
        char text[NK_VALUE_TEXT_SIZE];
        return NK_FAIL(ctx, NK_VALUE, "%.*s: %s", (int)message->length, nk_string_data(message),
                       nk_scalar_text(&value, text));
    }
    call->result = *x;
    return NK_OK;
}

static nk_status run_is_same(nk_ctx *ctx, nk_call *call)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_vector sides[2];
    uint32_t *rows;
    NK_SCRATCH(ctx, rows, call->rows);
    for (int64_t i = 0; i < call->rows; i++)
        rows[i] = (uint32_t)i;
    for (int i = 0; i < 2; i++)
        NK_TRY(nk_vector_flatten(ctx, &call->operands[i], &sides[i]));
    nk_keys_match(1, &sides[0], rows, &sides[1], rows, call->rows, call->values);
    return NK_OK;
}

const nk_function nk_logic_functions[] = {
    {"and", 2, bind_logic, run_connective, 0, .nulls = NK_NULL_IF_UNDECIDED},
    {"or", 2, bind_logic, run_connective, 1, .nulls = NK_NULL_IF_UNDECIDED},
    {"not", 1, bind_logic, run_not},
    {"is_null", 1, bind_test, run_is_null, .nulls = NK_NULL_NEVER, .ignores_values = true},
    {"is_true", 1, bind_logic, run_is_true, .nulls = NK_NULL_NEVER},
    {"nan_to_null", 1, bind_float, run_nan_to_null, .nulls = NK_NULL_ADDED},
    {"coalesce", 2, bind_coalesce, run_coalesce, .nulls = NK_NULL_IF_ALL},
    {"if_else", 3, bind_if_else, run_if_else, .nulls = NK_NULL_IF_CHOSEN, .extra_cost = 1},
    {"fail_if", 2, bind_fail_if, run_fail_if},
    {"or_fail", 2, bind_or_fail, run_or_fail, .options = 1, .nulls = NK_NULL_IF_ALL},
    {"is_same", 2, bind_test, run_is_same, .nulls = NK_NULL_NEVER, .extra_cost = 3},
    {0},
};
