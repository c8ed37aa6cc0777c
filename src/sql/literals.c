/* See literals.h. */
#include "sql/literals.h"

#include <ctype.h>
#include <strings.h>

#include "expr/functions/decimal.h"
#include "kernel/utf8.h"
#include "sql/types.h"

enum {
    MILLION = 1000000,
    DAYS_IN_PART_OF_MONTH = 30,
    MOST_DIGITS = 18,
};

static const nk_sql_unit UNITS[] = {
    {"microsecond", "us", 1},
    {"millisecond", "ms", 1000},
    {"second", "sec", MILLION},
    {"minute", "min", 60 * (int64_t)MILLION},
    {"hour", "hr", 3600 * (int64_t)MILLION},
    {"day", "", NK_SQL_DAY},
    {"week", "", 7 * NK_SQL_DAY},
    {"month", "mon", .months = 1},
    {"quarter", "", .months = 3},
    {"year", "yr", .months = 12},
    {"decade", "", .months = 120},
};

static bool is_word(const char *text, int64_t length, const char *word)
{
    const int64_t own = (int64_t)strlen(word);
    return own && length >= own && strncasecmp(text, word, (size_t)own) == 0 &&
           (length == own || (length == own + 1 && tolower((uint8_t)text[own]) == 's'));
}

const nk_sql_unit *nk_sql_find_unit(const char *name, int64_t length)
{
    for (const nk_sql_unit *unit = UNITS; unit < UNITS + NK_COUNT(UNITS); unit++) {
        if (is_word(name, length, unit->name) || is_word(name, length, unit->abbreviation))
            return unit;
    }
    return NULL;
}

/* What the parser found too large for 32 bits, or not whole. Without an exponent it is exact, if it can be.
 */
static nk_expr *number_of(nk_binder *b, const char *text)
{
    const char *digits = text + strspn(text, "-0");
    const int whole = (int)strcspn(digits, ".");
    const int places = digits[whole] ? (int)strlen(digits + whole + 1) : 0;
    if (strpbrk(text, "eE") || whole + places > NK_MAX_DECIMAL_PRECISION)
        return nk_sql_cast(b, nk_sql_text(b, text), NK_SQL_TYPE(FLOAT64));
    const nk_type type = nk_type_decimal(NK_MIN(NK_MAX(whole, 1) + places, NK_MAX_DECIMAL_PRECISION), places);
    nk_expr *decimal = CALL_TO(b, type, "parse_decimal", nk_sql_text(b, text));
    const nk_int128 value = decimal->literal.value.decimal;
    return !digits[whole] && value == (int64_t)value ? nk_sql_int(b, (int64_t)value) : decimal;
}

nk_expr *nk_sql_unquoted(nk_binder *b, nk_expr *expr)
{
    if (!nk_sql_is_constant(expr) || expr->type.id != NK_STRING ||
        !nk_sql_is_constant(nk_sql_try_cast(b, expr, NK_SQL_TYPE(FLOAT64))))
        return expr;
    const char *text = nk_sql_text_of(b, expr);
    text += strspn(text, " \t\r\n+");
    text = nk_sql_print(b, "%.*s", (int)strcspn(text, " \t\r\n"), text);
    const bool is_plain = !text[strspn(text, "-.0123456789")];
    return is_plain ? number_of(b, text) : nk_sql_cast(b, expr, NK_SQL_TYPE(FLOAT64));
}

nk_expr *nk_sql_constant(nk_binder *b, const PgQuery__AConst *constant)
{
    switch (constant->val_case) {
    case PG_QUERY__A__CONST__VAL_IVAL:
        return nk_sql_literal(b, (nk_scalar){NK_SQL_TYPE(INT32), true, {.int32 = constant->ival->ival}});
    case PG_QUERY__A__CONST__VAL_FVAL:
        return number_of(b, constant->fval->fval);
    case PG_QUERY__A__CONST__VAL_BOOLVAL:
        return nk_sql_bool(b, constant->boolval->boolval);
    case PG_QUERY__A__CONST__VAL_SVAL:
        return nk_sql_text(b, constant->sval->sval);
    case PG_QUERY__A__CONST__VAL_BSVAL:
        nk_sql_refuse(b, "a string of bits");
    default:
        return b->null;
    }
}

static const nk_sql_parameter *named_parameter(nk_binder *b, const nk_token *token)
{
    const char *name = nk_sql_print(b, "%.*s", token->end - token->start, b->source->text + token->start);
    nk_sql_names known = {0};
    nk_sql_ids places = {0};
    for (int i = 0; i < b->request->parameter_count; i++) {
        if (b->request->parameters[i].name) {
            NK_SQL_PUSH(b, known, b->request->parameters[i].name);
            NK_SQL_PUSH(b, places, i);
        }
    }
    const int found = nk_sql_find_name(known.items, known.count, name);
    if (found < 0 || !places.items)
        nk_sql_fail_unknown(b, "parameter", name, known);
    return &b->request->parameters[places.items[found]];
}

static const nk_sql_parameter *numbered_parameter(nk_binder *b, int number)
{
    const nk_sql_request *request = b->request;
    b->source->parameters_used = NK_MAX(b->source->parameters_used, number);
    /* Mostly none has a name. */
    if (number > 0 && number <= request->parameter_count && !b->has_named_parameters)
        return &request->parameters[number - 1];
    int given = 0;
    for (int i = 0; i < request->parameter_count; i++) {
        if (!request->parameters[i].name && ++given == number)
            return &request->parameters[i];
    }
    nk_sql_fail(b, NK_INVALID, "parameter %d has no value: %d %s given by position", number, given,
                given == 1 ? "is" : "are");
}

nk_expr *nk_sql_parameter_value(nk_binder *b, int number)
{
    const int64_t index = (int64_t)number - NK_SQL_NAMED_PARAMETER;
    const bool is_named = index >= 0 && index < b->source->token_count;
    const nk_scalar *value =
        &(is_named ? named_parameter(b, &b->source->tokens[index]) : numbered_parameter(b, number))->value;
    if (value->valid && value->type.id == NK_STRING &&
        !nk_utf8_valid(nk_string_data(&value->value.string), value->value.string.length))
        nk_sql_fail(b, NK_VALUE, "the parameter is not valid UTF-8");
    return value->valid ? nk_sql_literal(b, *value) : b->null;
}

/* Reads a number without a sign, in millionths. */
static bool read_millionths(const char **at, nk_int128 *out)
{
    const char *first = *at;
    for (*out = 0; isdigit((uint8_t) * *at) && *at - first < MOST_DIGITS; ++*at)
        *out = 10 * *out + (**at - '0');
    *out *= MILLION;
    const bool has_point = **at == '.';
    *at += has_point;
    for (int unit = MILLION / 10; has_point && isdigit((uint8_t) * *at); unit /= 10)
        *out += unit * (*(*at)++ - '0');
    return *at - first > has_point && !isdigit((uint8_t) * *at);
}

/* One of "3 days", "-1.5 hours", "10:30:00" and a last number of seconds. */
static bool read_span(const char **at, nk_int128 *months, nk_int128 *microseconds)
{
    const int sign = **at == '-' ? -1 : 1;
    *at += **at == '-' || **at == '+';
    nk_int128 amount, part;
    if (!read_millionths(at, &amount))
        return false;
    if (**at == ':') {
        amount *= 3600;
        for (int seconds = 60; seconds && **at == ':'; seconds /= 60) {
            ++*at;
            if (!read_millionths(at, &part))
                return false;
            amount += part * seconds;
        }
        *microseconds += sign * amount;
        return true;
    }
    const char *word = *at += strspn(*at, " ");
    while (isalpha((uint8_t) * *at))
        ++*at;
    const nk_sql_unit *unit = *word ? nk_sql_find_unit(word, *at - word) : nk_sql_find_unit("sec", 3);
    if (!unit)
        return false;
    *months += sign * (amount * unit->months / MILLION);
    *microseconds +=
        sign *
        (amount * unit->microseconds + amount * unit->months % MILLION * DAYS_IN_PART_OF_MONTH * NK_SQL_DAY) /
        MILLION;
    return true;
}

nk_expr *nk_sql_read_interval(nk_binder *b, const char *text)
{
    nk_int128 months = 0, microseconds = 0;
    const char *at = text + strspn(text, " ");
    do {
        if (!read_span(&at, &months, &microseconds))
            nk_sql_fail(b, NK_VALUE, "'%s' is not a valid interval; write one like '1 year 2 days 3 hours'",
                        text);
        if (months != (int32_t)months || microseconds != (int64_t)microseconds)
            nk_sql_fail(b, NK_VALUE, "the interval '%s' is too long", text);
        at += strspn(at, " ,");
    } while (*at);
    return nk_sql_interval(
        b, nk_sql_int(b, (int64_t)months),
        nk_sql_literal(b, (nk_scalar){NK_SQL_INTERVAL, true, {.int64 = (int64_t)microseconds}}));
}

nk_expr *nk_sql_interval(nk_binder *b, nk_expr *months, nk_expr *duration)
{
    if (nk_sql_is_constant(months) && !months->literal.value.int64)
        return duration;
    return NK_SQL_EXPR(b, nk_expr_call, "pair", NK_SQL_ARRAY(nk_expr *, months, duration), NULL, 0);
}

bool nk_sql_has_months(const nk_expr *expr)
{
    return nk_expr_is_call(expr, "pair");
}

nk_expr *nk_sql_whole_value(nk_binder *b, nk_expr *expr)
{
    if (nk_sql_has_months(expr))
        nk_sql_fail(b, NK_UNSUPPORTED,
                    "an interval of months or years is supported only in a sum with a date or a timestamp");
    return expr;
}
