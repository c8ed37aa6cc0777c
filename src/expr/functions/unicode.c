/* Code points, and their simple case mappings by utf8proc, for the hosts that bring no tables of their own.
 */
#include <utf8proc.h>

#include "expr/functions/text.h"
#include "kernel/code_points.h"

enum {
    LONGEST_CHARACTER = 4
};

static nk_status bind_case(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_takes_text(call, ""), nk_type_of(NK_STRING));
}

/* The function's code is the first ASCII letter that it changes. */
static nk_status run_case(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const uint8_t first = (uint8_t)call->expr->function->code;
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        const char *at = nk_string_data(&strings[i]), *end = at + strings[i].length;
        const bool is_ascii = nk_string_is_ascii(&strings[i]);
        NK_TRY(nk_string_writer_reserve(ctx, &writer, (end - at) * (is_ascii ? 1 : LONGEST_CHARACTER)));
        uint8_t *restrict to = (uint8_t *)writer.next;
        for (; is_ascii && at < end; at++)
            *to++ = (uint8_t)(*at ^ ((uint8_t)(*at - first) < 26) << 5);
        while (at < end) {
            const int32_t code = (int32_t)(nk_next_code_point(&at, end) & 0x1fffff);
            to += utf8proc_encode_char(first == 'a' ? utf8proc_toupper(code) : utf8proc_tolower(code), to);
        }
        writer.next = (char *)to;
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status bind_code(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_takes_text(call, ""), nk_type_of(NK_INT64));
}

static nk_status run_code(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    for (int64_t i = 0; i < call->rows; i++) {
        const char *at = nk_string_data(&strings[i]);
        ((int64_t *)call->values)[i] =
            strings[i].length ? nk_next_code_point(&at, at + strings[i].length) : 0;
    }
    return NK_OK;
}

static nk_status bind_character(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->can_fail = true;
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_INT64, nk_type_of(NK_STRING));
}

static nk_status run_character(nk_ctx *ctx, nk_call *call)
{
    for (int64_t i = 0; i < call->rows; i++) {
        const int64_t code = nk_call_wants(call, i) ? NK_OPERAND(int64_t, call, 0, i) : 0;
        if (code != (int32_t)code || !utf8proc_codepoint_valid((int32_t)code))
            return nk_call_fail(ctx, call, i, NK_VALUE, "is not possible: there is no such code point");
        uint8_t bytes[LONGEST_CHARACTER];
        const uint32_t length = (uint32_t)utf8proc_encode_char((int32_t)code, bytes);
        ((nk_string *)call->values)[i] = nk_string_view((const char *)bytes, NK_MIN(length, sizeof bytes));
    }
    return NK_OK;
}

const nk_function nk_unicode_functions[] = {
    {"upper", 1, bind_case, run_case, 'a', .extra_cost = 30},
    {"lower", 1, bind_case, run_case, 'A', .extra_cost = 30},
    {"code_point", 1, bind_code, run_code, .extra_cost = 4},
    {"character", 1, bind_character, run_character, .extra_cost = 10},
    {0},
};
