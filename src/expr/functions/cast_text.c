/* Numbers from text, and integers as text. Numbers are spelled as for Python's int() and
 * float(), in ASCII: spaces around them and single underscores between digits are allowed. */
#include "expr/functions/cast_text.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "expr/functions/decimal.h"
#include "kernel/digits.h"

typedef struct {
    const char *at;
    const char *end;
} cursor;

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static cursor trimmed(const nk_string *string)
{
    cursor text = {nk_string_data(string), nk_string_data(string) + string->length};
    while (text.at < text.end && is_space(*text.at))
        text.at++;
    while (text.at < text.end && is_space(text.end[-1]))
        text.end--;
    return text;
}

static bool accept(cursor *text, char c)
{
    const bool found = text->at < text->end && *text->at == c;
    text->at += found;
    return found;
}

/* True for a minus. */
static bool read_sign(cursor *text)
{
    return !accept(text, '+') && accept(text, '-');
}

static bool digit_at(const cursor *text, int ahead)
{
    return text->end - text->at > ahead && text->at[ahead] >= '0' && text->at[ahead] <= '9';
}

/* The next digit of a number, or -1. */
static int next_digit(cursor *text)
{
    if (!digit_at(text, 0))
        return -1;
    const int digit = *text->at++ - '0';
    if (digit_at(text, 1))
        accept(text, '_');
    return digit;
}

/* Stops growing once past 64 bits. False if there is no digit. */
static bool read_integer(cursor *text, nk_int128 *out)
{
    const bool negative = read_sign(text);
    const bool found = digit_at(text, 0);
    nk_int128 value = 0;
    for (int digit = next_digit(text); digit >= 0; digit = next_digit(text))
        value = value >> 64 ? value : value * 10 + digit;
    *out = negative ? -value : value;
    return found;
}

static nk_status parse_integer(cursor text, nk_type type, void *out)
{
    const int width = nk_type_width(type);
    const nk_range range = nk_type_range(type);
    nk_int128 value;
    if (!read_integer(&text, &value) || text.at != text.end)
        return NK_VALUE;
    if (value < range.low || value > range.high)
        return NK_OVERFLOW;
    memcpy(out, &value, (size_t)width);
    return NK_OK;
}

static bool is_word(cursor text, const char *word)
{
    return (size_t)(text.end - text.at) == strlen(word) && strncasecmp(text.at, word, strlen(word)) == 0;
}

enum {
    /* No halfway point between two doubles has more digits, so later ones matter only as zero or not. */
    DECIDING_DIGITS = 770,
    EXACT_DIGITS = 15,
    EXACT_POWERS = 22,
    HUGE_EXPONENT = 9999,
};

/* digits * 10^exponent, with no point, so that the locale does not matter to strtod. */
typedef struct {
    char digits[DECIDING_DIGITS + 16];
    int count;
    int64_t exponent;
} spelled_float;

static bool read_mantissa_part(cursor *text, bool is_fraction, spelled_float *number)
{
    const bool found = digit_at(text, 0);
    for (int digit = next_digit(text); digit >= 0; digit = next_digit(text)) {
        number->exponent -= is_fraction;
        if (number->count == DECIDING_DIGITS) {
            number->exponent++;
            if (digit)
                number->digits[DECIDING_DIGITS - 1] = '1';
        } else if (digit || number->count) {
            number->digits[number->count++] = (char)('0' + digit);
        }
    }
    return found;
}

static double nearest_double(spelled_float *number, int exponent)
{
    static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (number->count == 0)
        return 0;
    if (number->count <= EXACT_DIGITS && abs(exponent) <= EXACT_POWERS) {
        int64_t whole = 0;
        for (int i = 0; i < number->count; i++)
            whole = whole * 10 + (number->digits[i] - '0');
        return exponent < 0 ? (double)whole / POWERS[-exponent] : (double)whole * POWERS[exponent];
    }
    (void)snprintf(number->digits + number->count, sizeof number->digits - (size_t)number->count, "e%d",
                   exponent);
    return strtod(number->digits, NULL);
}

static bool read_magnitude(cursor text, double *out)
{
    if (!digit_at(&text, 0) && (is_word(text, "nan") || is_word(text, "inf") || is_word(text, "infinity"))) {
        *out = is_word(text, "nan") ? NAN : INFINITY;
        return true;
    }
    spelled_float number;
    number.count = 0;
    number.exponent = 0;
    bool found = read_mantissa_part(&text, false, &number);
    if (accept(&text, '.'))
        found |= read_mantissa_part(&text, true, &number);
    nk_int128 exponent = 0;
    if (!found || ((accept(&text, 'e') || accept(&text, 'E')) && !read_integer(&text, &exponent)))
        return false;
    exponent += number.exponent;
    *out = nearest_double(&number, (int)NK_MAX(NK_MIN(exponent, HUGE_EXPONENT), -HUGE_EXPONENT));
    return text.at == text.end;
}

static nk_status parse_float(cursor text, nk_type type, void *out)
{
    const bool negative = read_sign(&text);
    double value;
    if (!read_magnitude(text, &value))
        return NK_VALUE;
    value = negative ? -value : value;
    if (type.id == NK_FLOAT32)
        *(float *)out = (float)value;
    else
        *(double *)out = value;
    return NK_OK;
}

bool nk_parse_number(const char *text, int64_t length, nk_type type, void *out)
{
    return (nk_type_is_float(type) ? parse_float : parse_integer)((cursor){text, text + length}, type, out) ==
           NK_OK;
}

NK_INLINE nk_status parse_rows(nk_ctx *ctx, const nk_call *call, nk_status (*parse)(cursor, nk_type, void *),
                               const char *problem)
{
    const nk_string *strings = call->operands[0].values;
    const nk_type type = call->expr->type;
    const int width = nk_type_width(type);
    memset(call->values, 0, (size_t)(call->rows * width));
    for (int64_t i = 0; i < call->rows; i++) {
        if (!nk_call_wants(call, i))
            continue;
        const nk_status status = parse(trimmed(&strings[i]), type, (char *)call->values + i * width);
        if (status != NK_OK)
            return nk_call_fail(ctx, call, i, status, status == NK_OVERFLOW ? "is out of range" : problem);
    }
    return NK_OK;
}

nk_status nk_run_parse_numbers(nk_ctx *ctx, nk_call *call)
{
    if (nk_type_is_float(call->expr->type))
        return parse_rows(ctx, call, parse_float, "fails: the text is not a number");
    return parse_rows(ctx, call, parse_integer, "fails: the text is not an integer");
}

/* The views are made in a second pass, since reading digits that were just stored would stall. */
nk_status nk_run_print_integers(nk_ctx *ctx, nk_call *call)
{
    enum {
        ROOM = 32
    };
    const nk_vector *x = &call->operands[0];
    const int64_t rows = call->rows;
    const bool is_signed = nk_type_is_signed(x->type);
    uint64_t *words;
    char *room;
    NK_SCRATCH(ctx, words, rows);
    NK_SCRATCH(ctx, room, rows * ROOM);
    NK_KERNELS(nk_convert_kernels)->convert[x->type.id][NK_INT64](x->values, rows, words);
    char *next = room;
    for (int64_t i = 0; i < rows; i++) {
        char *end = is_signed ? nk_put_signed(next, (int64_t)words[i]) : nk_put_unsigned(next, words[i]);
        words[i] = (uint64_t)(end - next);
        next = end;
    }
    for (int64_t i = 0; i < rows; room += words[i++])
        ((nk_string *)call->values)[i] = nk_string_view(room, (uint32_t)words[i]);
    return NK_OK;
}
