/* CAST, from the engine's conversions. SQL's round where those cut digits off, and fail where those wrap. */
#include "expr/format.h"
#include "expr/functions/cast.h"
#include "expr/functions/decimal.h"
#include "expr/functions/rounding.h"
#include "sql/literals.h"
#include "sql/types.h"

enum {
    FIRST_OF_TWICE = 2, /* options of from_local */
    FAIL_IF_NEVER = 0,
};

nk_expr *nk_sql_rescale(nk_binder *b, nk_expr *decimal, int places, int way)
{
    const nk_type from = decimal->type;
    if (places >= from.scale)
        return decimal;
    const int whole = from.precision - from.scale + 1;
    if (whole + places < 1 || from.scale - places > NK_MAX_DECIMAL_PRECISION)
        return nk_sql_cast(
            b, CALL(b, "multiply", decimal, nk_sql_cast(b, nk_sql_int(b, 0), nk_type_decimal(1, 0))),
            nk_type_decimal(1, 0));
    const nk_type to = nk_type_decimal(NK_MIN(whole + places, NK_MAX_DECIMAL_PRECISION), places);
    nk_expr *rounded = CALL_TO(b, to, "rescale", decimal, nk_sql_int(b, way));
    return places >= 0
               ? rounded
               : CALL_TO(b, nk_type_decimal(NK_MIN(whole, NK_MAX_DECIMAL_PRECISION), 0), "cast", rounded);
}

nk_expr *nk_sql_wall_clock(nk_binder *b, nk_expr *moment)
{
    if (moment->type.id == NK_DATE)
        return CALL_TO(b, NK_SQL_TYPE(TIMESTAMP), "cast", moment);
    return nk_type_zone(moment->type) ? CALL(b, "local_time", moment) : moment;
}

static nk_expr *to_moment(nk_binder *b, nk_expr *x, nk_type to)
{
    if (!nk_type_zone(x->type) == !nk_type_zone(to))
        return CALL_TO(b, to, "cast", x);
    if (nk_type_zone(x->type))
        return nk_sql_cast(b, nk_sql_wall_clock(b, x), to);
    nk_expr *clock = nk_sql_cast(b, x, nk_sql_timestamp_in(b, to.unit, NULL));
    return CALL_TO(b, to, "from_local", clock, nk_sql_int(b, FIRST_OF_TWICE), nk_sql_int(b, FAIL_IF_NEVER));
}

/* With no more places than the value of each row needs. */
static nk_expr *time_text(nk_binder *b, nk_expr *x)
{
    nk_expr *text = CALL(b, "time_text", x, nk_sql_int(b, 9));
    return CALL(b, "strip_right", CALL(b, "strip_right", text, nk_sql_text(b, "0")), nk_sql_text(b, "."));
}

static nk_expr *zoned_text(nk_binder *b, nk_expr *x)
{
    nk_expr *instant = CALL_TO(b, nk_sql_timestamp_in(b, NK_SECOND, nk_type_zone(x->type)), "cast", x);
    nk_expr *offset =
        CALL(b, "subtract", CALL_TO(b, NK_SQL_TYPE(INT64), "cast", nk_sql_wall_clock(b, instant)),
             CALL_TO(b, NK_SQL_TYPE(INT64), "cast", instant));
    return CALL(b, "concat", time_text(b, nk_sql_wall_clock(b, x)),
                CALL(b, "offset_text", CALL_TO(b, NK_SQL_TYPE(INT32), "cast", offset)));
}

static nk_expr *to_text(nk_binder *b, nk_expr *x)
{
    switch (x->type.id) {
    case NK_BOOL:
        return CALL(b, "if_else", x, nk_sql_text(b, "true"),
                    nk_sql_only_if(b, CALL(b, "not", x), nk_sql_text(b, "false")));
    case NK_FLOAT32:
    case NK_FLOAT64:
        return CALL(b, "float_text", x, nk_sql_float(b, 1e16));
    case NK_DECIMAL:
        return CALL(b, "decimal_text", x);
    case NK_DATE:
        return CALL(b, "time_text", nk_sql_wall_clock(b, x), nk_sql_int(b, -1));
    case NK_TIMESTAMP:
    case NK_DURATION:
        return nk_type_zone(x->type) ? zoned_text(b, x) : time_text(b, x);
    default:
        return nk_type_is_integer(x->type) ? CALL_TO(b, NK_SQL_TYPE(STRING), "cast", x) : NULL;
    }
}

static nk_expr *is_among(nk_binder *b, nk_expr *text, const char *words)
{
    nk_sql_exprs arguments = EXPRS(b, text);
    for (int length; (length = (int)strcspn(words, " ")); words += length + (words[length] == ' '))
        NK_SQL_PUSH(b, arguments, nk_sql_text(b, nk_sql_print(b, "%.*s", length, words)));
    return nk_sql_call(b, "is_in", NULL, arguments.count, arguments.items);
}

static nk_expr *parse_moment(nk_binder *b, nk_expr *text, nk_type to)
{
    const nk_time_unit unit = NK_MAX(to.unit, NK_MICROSECOND);
    nk_expr *format = nk_sql_text(b, "ISO8601"), *any_offset = nk_sql_null(b, NK_SQL_TYPE(INT32));
    nk_expr *plain = CALL_TO(b, nk_sql_timestamp_in(b, unit, NULL), "parse_time", text, format, any_offset);
    nk_expr *rest = nk_sql_only_if(b, CALL(b, "is_null", plain), text);
    nk_expr *with_offset =
        CALL_TO(b, nk_sql_timestamp_in(b, unit, "UTC"), "parse_time", rest, format, any_offset);
    if (to.id == NK_DATE) { /* the one that is written, and not that in UTC */
        nk_expr *spaced = CALL(b, "replace_parts", rest, nk_sql_text(b, "T"), nk_sql_text(b, " "));
        nk_expr *day = CALL(b, "split_part", spaced, nk_sql_text(b, " "), nk_sql_int(b, 1));
        with_offset = nk_sql_only_if(b, nk_sql_not_null(b, with_offset),
                                     CALL_TO(b, plain->type, "parse_time", day, format, any_offset));
    }
    return CALL(b, "coalesce", nk_sql_cast(b, plain, to), nk_sql_cast(b, with_offset, to));
}

/* A null where the text is no such value, or NULL if there is no way to read one. */
static nk_expr *parse(nk_binder *b, nk_expr *text, nk_type to)
{
    nk_expr *spaces = nk_sql_text(b, " \t\r\n");
    text = CALL(b, "strip_left", CALL(b, "strip_right", text, spaces), spaces);
    if (to.id == NK_BOOL) {
        nk_expr *word = CALL(b, "lower", text);
        nk_expr *is_false = is_among(b, word, "false f no n off 0");
        return CALL(b, "if_else", is_among(b, word, "true t yes y on 1"), nk_sql_bool(b, true),
                    nk_sql_only_if(b, is_false, nk_sql_bool(b, false)));
    }
    if (nk_type_is_float(to))
        return nk_sql_cast(b, CALL_TO(b, NK_SQL_TYPE(FLOAT64), "parse_number", text), to);
    if (nk_type_is_integer(to))
        return nk_sql_try_cast(b, CALL_TO(b, nk_type_decimal(20, 0), "parse_decimal", text), to);
    if (to.id == NK_DECIMAL)
        return CALL_TO(b, to, "parse_decimal", text);
    if (to.id == NK_DURATION)
        return nk_sql_cast(b, CALL_TO(b, NK_SQL_INTERVAL, "parse_duration", text), to);
    return nk_sql_is_moment(to) ? parse_moment(b, text, to) : NULL;
}

static nk_expr *from_text(nk_binder *b, nk_expr *text, nk_type to)
{
    const bool is_constant = nk_sql_is_constant(text);
    if (to.id == NK_BINARY)
        return CALL_TO(b, to, "cast", text);
    if (to.id == NK_DURATION && is_constant)
        return nk_sql_cast(b, nk_sql_whole_value(b, nk_sql_read_interval(b, nk_sql_text_of(b, text))), to);
    /* Where it is compared with integers, '1.5' must not be taken for 2. */
    nk_expr *value = nk_type_is_integer(to) ? CALL_TO(b, to, "cast_checked", text) : parse(b, text, to);
    char shown[NK_VALUE_TEXT_SIZE];
    if (value && is_constant && !nk_sql_is_constant(value))
        nk_sql_fail(b, NK_VALUE, "%s is not a valid %s", nk_scalar_text(&text->literal, shown),
                    nk_sql_type_name(b, to));
    if (!value || is_constant || nk_type_is_integer(to))
        return value;
    return CALL(b, "or_fail", value, text,
                nk_sql_text(b, nk_sql_print(b, "not a valid %s", nk_sql_type_name(b, to))));
}

static nk_expr *rounded_for(nk_binder *b, nk_expr *x, nk_type to)
{
    if (x->type.id == NK_DECIMAL)
        return nk_sql_rescale(b, x, to.scale, NK_ROUND_HALF_AWAY);
    if (!nk_type_is_float(x->type))
        return x;
    return to.id == NK_DECIMAL
               ? CALL(b, "round_away", nk_sql_cast(b, x, NK_SQL_TYPE(FLOAT64)), nk_sql_int(b, to.scale))
               : CALL(b, "rint", x);
}

static nk_expr *convert(nk_binder *b, nk_expr *x, nk_type to)
{
    const nk_type from = x->type;
    if (from.id == NK_STRING)
        return from_text(b, x, to);
    if (to.id == NK_STRING)
        return to_text(b, x);
    if (nk_sql_is_moment(from) && nk_sql_is_moment(to))
        return to_moment(b, x, to);
    if (from.id == NK_DURATION && to.id == NK_DURATION)
        return CALL_TO(b, to, "cast", x);
    if (!(nk_sql_is_number(from) || from.id == NK_BOOL) || !(nk_sql_is_number(to) || to.id == NK_BOOL))
        return NULL;
    if (!nk_sql_is_exact(to) || nk_cast_is_exact(from, to))
        return CALL_TO(b, to, "cast", x);
    return CALL_TO(b, to, "cast_checked", rounded_for(b, x, to));
}

nk_expr *nk_sql_cast(nk_binder *b, nk_expr *expr, nk_type type)
{
    if (nk_type_equal(expr->type, type) && expr != b->null)
        return expr;
    if (nk_sql_is_null(expr))
        return nk_sql_null(b, type);
    nk_expr *converted = convert(b, expr, type);
    if (!converted)
        nk_sql_fail(b, NK_TYPE, "%s cannot be cast to %s", nk_sql_type_name(b, expr->type),
                    nk_sql_type_name(b, type));
    return converted;
}

/* Whether a number that is rounded for an exact type lies within its range. */
static nk_expr *fits(nk_binder *b, nk_expr *x, nk_type to)
{
    const nk_range range = nk_type_range(to);
    if (nk_type_is_float(x->type)) {
        const double unit = (double)nk_power_of_ten(to.scale);
        x = nk_sql_cast(b, x, NK_SQL_TYPE(FLOAT64));
        return CALL(b, "and", CALL(b, "greater_equal", x, nk_sql_float(b, (double)range.low / unit)),
                    CALL(b, "less", x, nk_sql_float(b, (double)(range.high + 1) / unit)));
    }
    const nk_int128 unit = nk_power_of_ten(to.scale - x->type.scale);
    const nk_range own = nk_type_range(x->type);
    const nk_scalar low = {x->type, true, {.decimal = NK_MAX(unit ? range.low / unit : 0, own.low)}};
    const nk_scalar high = {x->type, true, {.decimal = NK_MIN(unit ? range.high / unit : 0, own.high)}};
    return CALL(b, "and", CALL(b, "greater_equal", x, nk_sql_literal(b, low)),
                CALL(b, "less_equal", x, nk_sql_literal(b, high)));
}

nk_expr *nk_sql_try_cast(nk_binder *b, nk_expr *expr, nk_type type)
{
    nk_expr *parsed = expr->type.id == NK_STRING ? parse(b, expr, type) : NULL;
    if (parsed)
        return parsed;
    if (!nk_sql_is_number(expr->type) || !nk_sql_is_exact(type))
        return nk_sql_cast(b, expr, type);
    nk_expr *rounded = rounded_for(b, expr, type);
    return nk_sql_cast(b, nk_sql_only_if(b, fits(b, rounded, type), rounded), type);
}
