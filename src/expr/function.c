/* The families of functions, and what their `bind` and `run` have in common. */
#include "expr/function.h"

#include <stdio.h>

#include "expr/format.h"
#include "expr/functions/loops.h"
#include "expr/functions/rounding.h"
#include "expr/functions/temporal.h"
#include "expr/functions/text.h"
#include "expr/windows/framed.h"

extern const nk_function nk_pair_functions[];

extern const nk_function nk_key_hash_functions[];

// clang-format off
static const nk_function *const FAMILIES[] = {
    nk_compare_functions,
    nk_logic_functions,
    nk_arithmetic_functions,
    nk_cast_functions,
    nk_membership_functions,
    nk_temporal_functions,
    nk_calendar_functions,
    nk_time_string_functions,
    nk_position_functions,
    nk_spelling_functions,
    nk_recode_functions,
    nk_key_hash_functions,
    nk_pair_functions,
    nk_numeral_functions,
    nk_quotient_functions,
    nk_string_functions,
    nk_pattern_functions,
    nk_character_functions,
    nk_text_edit_functions,
    nk_split_functions,
    nk_list_functions,
    nk_loop_functions,
    nk_value_text_functions,
    nk_decimal_digit_functions,
    nk_math_functions,
    nk_rounding_functions,
    nk_decimal_text_functions,
    nk_like_functions,
    nk_text_part_functions,
    nk_unicode_functions,
    nk_offset_windows,
    nk_rank_windows,
    nk_running_windows,
    nk_moving_windows,
    nk_moving_order_windows,
    nk_decaying_windows,
    nk_nearest_windows,
    nk_interpolation_windows,
    nk_framed_windows,
    nk_frame_bound_windows,
};
// clang-format on

const nk_function *nk_function_find(const char *name)
{
    for (int family = 0; family < NK_COUNT(FAMILIES); family++) {
        for (const nk_function *function = FAMILIES[family]; function->name; function++) {
            if (function->name[0] == name[0] && strcmp(function->name, name) == 0)
                return function;
        }
    }
    return NULL;
}

nk_status nk_bind_refuse(nk_ctx *ctx, const nk_expr *call)
{
    enum {
        SHOWN = 4
    };
    char list[SHOWN * (NK_TYPE_NAME_SIZE + 2)] = "";
    size_t length = 0;
    for (int i = 0; i < NK_MIN(call->argument_count, SHOWN); i++) {
        char name[NK_TYPE_NAME_SIZE];
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                                   nk_type_name(nk_operand_type(call, i), name));
    }
    return NK_FAIL(ctx, NK_TYPE, "%s does not take (%s)", call->function->name, list);
}

nk_status nk_bind_uniform(nk_ctx *ctx, nk_expr *call, bool accepted, nk_type result)
{
    for (int i = 1; i < call->function->operands; i++)
        accepted = accepted && nk_type_equal(nk_operand_type(call, i), nk_operand_type(call, 0));
    call->type = result;
    return accepted ? NK_OK : nk_bind_refuse(ctx, call);
}

nk_status nk_bind_prepare(nk_ctx *ctx, nk_expr *call, int64_t size, void (*destroy)(nk_prepared *prepared))
{
    NK_ASSIGN_MEMORY(call->prepared, nk_alloc_zeroed(ctx, size, 1));
    atomic_init(&call->prepared->references, 1);
    call->prepared->destroy = destroy;
    return NK_OK;
}

nk_status nk_call_fail(nk_ctx *ctx, const nk_call *call, int64_t row, nk_status status, const char *problem)
{
    char list[NK_MAX_OPERANDS * (NK_VALUE_TEXT_SIZE + 2)] = "";
    size_t length = 0;
    for (int i = 0; i < call->expr->function->operands; i++) {
        const nk_scalar value = nk_vector_get(&call->operands[i], row);
        char text[NK_VALUE_TEXT_SIZE];
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", i ? ", " : "",
                                   nk_scalar_text(&value, text));
    }
    char type[NK_TYPE_NAME_SIZE];
    return NK_FAIL(ctx, status, "%s(%s) to %s %s", call->expr->function->name, list,
                   nk_type_name(call->expr->type, type), problem);
}

nk_status nk_call_check(nk_ctx *ctx, const nk_call *call, const uint8_t *flags, nk_status status,
                        const char *problem)
{
    const int64_t row = NK_KERNELS(nk_logic_kernels)->first_set(flags, call->result.valid, call->rows);
    return row < 0 ? NK_OK : nk_call_fail(ctx, call, row, status, problem);
}
