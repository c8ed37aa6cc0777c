/* Numbers by their exact decimal digits, as Python's round() and format() see them. */
#include <math.h>
#include <stdio.h>

#include "expr/functions/text.h"
#include "kernel/float_math.h"
#include "kernel/float_text.h"

enum {
    EXACT_POWERS = 22, /* of ten, in a double */
    MAX_PRECISION = 99,
    PATTERN_SIZE = 8,
    DIGITS_ROOM = NK_PATTERN_ROOM + PATTERN_SIZE,
};

/* The options of format_number. */
enum {
    SIGN,
    SEPARATOR,
    KIND,
    PRECISION,
};

static bool is_count(const nk_scalar *option, int64_t most)
{
    return option->type.id == NK_INT64 && option->valid && option->value.int64 >= 0 &&
           option->value.int64 <= most;
}

static nk_status bind_round(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    return nk_bind_uniform(ctx, call, x.id == NK_FLOAT64 && is_count(nk_option(call, 0), EXACT_POWERS), x);
}

/* NumPy's way, to round the product and divide, is right for most values: the product's own rounding can land
 * on a half, but never cross one. There, what it lost decides. From 2^53 no digit of the value is dropped. */
static nk_status run_round(nk_ctx *ctx, nk_call *call)
{
    const double *restrict values = call->operands[0].values;
    double *restrict out = call->values;
    const int64_t rows = call->rows;
    double power = 1;
    for (int64_t digits = nk_option(call->expr, 0)->value.int64; digits > 0; digits--)
        power *= 10;
    const double scale = power;
    NK_KERNELS(nk_math_kernels)
        ->binary[NK_MATH_ROUND_FRACTION][NK_FLOAT64](values, &power, NK_VECTOR_CONSTANT, rows, out);
    for (int64_t i = 0; i < rows; i++) {
        const double scaled = fabs(values[i]) * scale;
        if (NK_UNLIKELY(scaled >= 0x1p53)) {
            out[i] = values[i];
        } else if (NK_UNLIKELY(fabs(scaled + 0x1p52 - 0x1p52 - scaled) == 0.5)) {
            const double lost = fma(fabs(values[i]), scale, -scaled);
            if (lost != 0)
                out[i] = copysign((scaled + copysign(0.5, lost)) / scale, values[i]);
        }
    }
    return NK_OK;
}

/* The one byte of an option, or 0. */
static char character_option(const nk_expr *call, int index)
{
    const nk_string *option = nk_text_option(call, index);
    if (option->length != 1)
        return 0;
    return option->bytes[0];
}

static nk_status bind_format(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    bool accepted = is_count(nk_option(call, PRECISION), MAX_PRECISION);
    for (int i = SIGN; i <= KIND; i++) {
        const nk_scalar *option = nk_option(call, i);
        accepted &= option->type.id == NK_STRING && option->valid && option->value.string.length <= 1;
    }
    const nk_type_id held = nk_operand_type(call, 0).id;
    const char kind = character_option(call, KIND);
    accepted &= held == NK_INT64 ? kind == 'd' : held == NK_FLOAT64 && kind && strchr("efg", kind);
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_STRING));
}

/* Writes the value without its sign. */
static char *put_size(char *to, const nk_call *call, int64_t row, const char *pattern, bool *is_negative)
{
    if (call->operands[0].type.id == NK_INT64) {
        const int64_t value = ((const int64_t *)call->operands[0].values)[row];
        *is_negative = value < 0;
        return nk_put_unsigned(to, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
    }
    const double value = ((const double *)call->operands[0].values)[row];
    *is_negative = signbit(value) && !isnan(value);
    if (character_option(call->expr, KIND) == 'f')
        return nk_put_fixed(to, fabs(value), (int)nk_option(call->expr, PRECISION)->value.int64);
    return nk_put_by_pattern(to, fabs(value), pattern);
}

/* Puts the separator between the thousands of the digits that the text starts with. Returns its new end. */
static char *separate_thousands(char *start, char *end, char separator)
{
    char *from = start;
    while (from < end && *from >= '0' && *from <= '9')
        from++;
    const int64_t added = (from - start - 1) / 3;
    memmove(from + added, from, (size_t)(end - from));
    for (char *to = from + added; to > from;) {
        for (int digit = 0; digit < 3; digit++)
            *--to = *--from;
        *--to = separator;
    }
    return end + added;
}

static nk_status run_format(nk_ctx *ctx, nk_call *call)
{
    const char sign = character_option(call->expr, SIGN);
    const char separator = character_option(call->expr, SEPARATOR);
    char pattern[PATTERN_SIZE];
    (void)snprintf(pattern, sizeof pattern, "%%.%u%c",
                   (unsigned)nk_option(call->expr, PRECISION)->value.int64 % (MAX_PRECISION + 1),
                   character_option(call->expr, KIND));
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        char text[2 * DIGITS_ROOM];
        char *start = text + 1;
        char *end = start;
        if (nk_call_wants(call, i)) {
            bool is_negative;
            end = put_size(start, call, i, pattern, &is_negative);
            if (separator)
                end = separate_thousands(start, end, separator);
            text[0] = (char)(is_negative ? '-' : sign);
            start -= text[0] != 0;
        }
        NK_TRY(nk_string_writer_put(ctx, &writer, start, end - start));
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

const nk_function nk_decimal_digit_functions[] = {
    {"round_exactly", 1, bind_round, run_round, .options = 1, .extra_cost = 5},
    {"format_number", 1, bind_format, run_format, .options = 4, .extra_cost = 60},
    {0},
};
