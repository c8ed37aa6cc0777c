/* Text that may be a number: a sign, digits with one point, and an exponent, between ASCII white space; or an
 * infinity. Its kind tells the caller which type a column needs, and whether readers could disagree on it. */
#include <stdlib.h>
#include <strings.h>

#include "expr/function.h"
#include "expr/functions/cast_text.h"

typedef enum {
    NO_NUMBER,
    EMPTY,
    WHOLE,         /* that a float64 holds */
    LONG_WHOLE,    /* up to 18 digits */
    FRACTION,      /* exact digits times an exact power of ten, or an infinity */
    LONG_FRACTION, /* where a reader that rounds twice may miss the nearest float */
    ODDITY,        /* a longer integer, a huge exponent, or a number that runs into a space or a NUL */
} numeral_kind;

enum {
    EXACT_DIGITS = 15,
    WHOLE_DIGITS = 18,
    EXACT_POWER = 22,
    LARGEST_POWER = 250,
};

enum {
    NUMERALS_ONLY,
    ANY_SPELLING, /* that a cast reads */
};

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static const char *after_sign(const char *at, const char *end)
{
    return at + (at < end && (*at == '+' || *at == '-'));
}

static int64_t skip_digits(const char **at, const char *end)
{
    const char *start = *at;
    while (*at < end && **at >= '0' && **at <= '9')
        ++*at;
    return *at - start;
}

static numeral_kind kind_of_word(const char *start, const char *end)
{
    const char *at = after_sign(start, end);
    const size_t length = (size_t)(end - at);
    if (length < 3 || strncasecmp(at, "inf", 3) != 0)
        return NO_NUMBER;
    if (length == 3 || (length == 8 && strncasecmp(at, "infinity", length) == 0))
        return FRACTION;
    return memchr(at, 0, length) ? ODDITY : NO_NUMBER;
}

/* Saturates. False if there are no digits. */
static bool read_exponent(const char **at, const char *end, int64_t *out)
{
    const char *sign = *at;
    const char *digit = *at = after_sign(sign, end);
    if (skip_digits(at, end) == 0)
        return false;
    for (; digit < *at; digit++)
        *out = NK_MIN(*out * 10 + (*digit - '0'), INT32_MAX);
    *out = *sign == '-' ? -*out : *out;
    return true;
}

static numeral_kind kind_of(const nk_string *text)
{
    const char *start = nk_string_data(text);
    const char *end = start + text->length;
    const char *at = start;
    while (at < end && is_space(*at))
        at++;
    at = after_sign(at, end);
    const int64_t whole = skip_digits(&at, end);
    const bool has_point = at < end && *at == '.';
    at += has_point;
    const int64_t fraction = skip_digits(&at, end);
    if (whole + fraction == 0)
        return start == end ? EMPTY : kind_of_word(start, end);
    const bool has_exponent = at < end && (*at == 'e' || *at == 'E');
    int64_t exponent = 0;
    at += has_exponent;
    if (has_exponent && !read_exponent(&at, end, &exponent))
        return at < end && is_space(*at) ? ODDITY : NO_NUMBER;
    while (at < end && is_space(*at))
        at++;
    if (at < end)
        return *at == 0 ? ODDITY : NO_NUMBER;
    if (!has_point && !has_exponent)
        return whole <= EXACT_DIGITS ? WHOLE : whole <= WHOLE_DIGITS ? LONG_WHOLE : ODDITY;
    if (llabs(exponent) + whole + fraction > LARGEST_POWER)
        return ODDITY;
    const bool is_exact = whole + fraction <= EXACT_DIGITS && llabs(exponent - fraction) <= EXACT_POWER;
    return is_exact ? FRACTION : LONG_FRACTION;
}

static nk_status bind_kind(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_STRING, nk_type_of(NK_INT8));
}

static nk_status run_kind(nk_ctx *ctx, nk_call *call)
{
    const nk_string *texts = call->operands[0].values;
    int8_t *out = call->values;
    for (int64_t i = 0; i < call->rows; i++)
        out[i] = (int8_t)kind_of(&texts[i]);
    return NK_OK;
}

static nk_status bind_value(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (!type || (type->id != NK_INT64 && type->id != NK_FLOAT64))
        return nk_bind_refuse(ctx, call);
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_STRING, *type);
}

static bool read_value(const nk_string *text, nk_type type, void *out)
{
    const char *start = nk_string_data(text);
    const char *end = start + text->length;
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    return nk_parse_number(start, end - start, type, out);
}

static nk_status run_value(nk_ctx *ctx, nk_call *call)
{
    const nk_string *texts = call->operands[0].values;
    int64_t *out = call->values;
    const bool takes_any = call->expr->function->code == ANY_SPELLING;
    bool all_read = true;
    for (int64_t i = 0; i < call->rows; i++) {
        out[i] = 0;
        const bool is_read = nk_call_wants(call, i) && (takes_any || kind_of(&texts[i]) >= WHOLE) &&
                             read_value(&texts[i], call->expr->type, &out[i]);
        call->valid[i] = is_read;
        all_read &= is_read;
    }
    call->result.valid = all_read ? NULL : call->valid;
    return NK_OK;
}

const nk_function nk_numeral_functions[] = {
    {"numeral_kind", 1, bind_kind, run_kind, .extra_cost = 8},
    {"numeral_value", 1, bind_value, run_value, NUMERALS_ONLY, .nulls = NK_NULL_ADDED, .extra_cost = 20},
    {"parse_number", 1, bind_value, run_value, ANY_SPELLING, .nulls = NK_NULL_ADDED, .extra_cost = 20},
    {0},
};
