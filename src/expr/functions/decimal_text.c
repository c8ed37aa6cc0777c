/* Decimals to text and back. */
#include "expr/functions/decimal.h"
#include "expr/functions/text.h"
#include "kernel/digits.h"

enum {
    ROOM = 256,
    FURTHEST_EXPONENT = 100000,
};

static nk_status bind_text(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_DECIMAL, nk_type_of(NK_STRING));
}

static nk_status run_text(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *x = &call->operands[0];
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        NK_TRY(nk_string_writer_reserve(ctx, &writer, ROOM));
        if (nk_call_wants(call, i))
            writer.next =
                nk_put_decimal(writer.next, ((const nk_int128 *)x->values)[i], x->type.scale, false);
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status bind_parse(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (!type || type->id != NK_DECIMAL || !nk_takes_text(call, ""))
        return nk_bind_refuse(ctx, call);
    call->type = *type;
    return NK_OK;
}

static bool is_digit(const char *at, const char *end)
{
    return at < end && *at >= '0' && *at <= '9';
}

/* Whether the sign that it passes, if there is one, is a minus. */
static bool read_sign(const char **at, const char *end)
{
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool read_exponent(const char *at, const char *end, int64_t *out)
{
    *out = 0;
    if (at == end)
        return true;
    if (*at != 'e' && *at != 'E')
        return false;
    at++;
    const bool is_negative = read_sign(&at, end);
    const char *first = at;
    for (; is_digit(at, end); at++)
        *out = NK_MIN(10 * *out + (*at - '0'), FURTHEST_EXPONENT);
    *out = is_negative ? -*out : *out;
    return at > first && at == end;
}

static bool parse(const char *at, const char *end, int scale, nk_int128 limit, nk_int128 *out)
{
    const bool is_negative = read_sign(&at, end);
    const char *digit = at;
    while (is_digit(at, end))
        at++;
    const int64_t whole_digits = at - digit;
    const bool has_point = at < end && *at == '.';
    for (at += has_point; is_digit(at, end);)
        at++;
    int64_t exponent;
    if (at - digit == has_point || !read_exponent(at, end, &exponent))
        return false;
    nk_int128 value = 0;
    /* The digit after the last that is kept rounds. */
    for (int64_t kept = whole_digits + exponent + scale; kept >= 0 && (digit < at || value); kept--) {
        digit += digit < at && *digit == '.';
        const int next = digit < at ? *digit++ - '0' : 0;
        if (kept && value >= limit / 10)
            return false;
        value = kept ? 10 * value + next : value + (next >= 5);
    }
    *out = is_negative ? -value : value;
    return value < limit;
}

static nk_status run_parse(nk_ctx *ctx, nk_call *call)
{
    const nk_string *texts = call->operands[0].values;
    const nk_type type = call->expr->type;
    const nk_int128 limit = nk_power_of_ten(type.precision);
    nk_int128 *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const char *text = nk_string_data(&texts[i]);
        call->valid[i] =
            nk_call_wants(call, i) && parse(text, text + texts[i].length, type.scale, limit, &out[i]);
        if (!call->valid[i])
            out[i] = 0;
    }
    call->result.valid = call->valid;
    return NK_OK;
}

const nk_function nk_decimal_text_functions[] = {
    {"decimal_text", 1, bind_text, run_text, .extra_cost = 40},
    {"parse_decimal", 1, bind_parse, run_parse, .nulls = NK_NULL_ADDED, .extra_cost = 40},
    {0},
};
