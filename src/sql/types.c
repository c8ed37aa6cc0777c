/* See types.h. */
#include "sql/types.h"

#include <strings.h>

#include "expr/functions/decimal.h"
#include "sql/literals.h"

enum {
    ZONED = NK_TYPE_COUNT,
    USUAL_PRECISION = 18,
    USUAL_SCALE = 3,
};

/* The first name of each is the one in messages. The parser has already put the standard's into PostgreSQL's.
 */
static const struct {
    const char *name;
    int id;
} NAMES[] = {
    {"boolean", NK_BOOL},       {"bool", NK_BOOL},       {"tinyint", NK_INT8},
    {"int1", NK_INT8},          {"smallint", NK_INT16},  {"int2", NK_INT16},
    {"integer", NK_INT32},      {"int4", NK_INT32},      {"bigint", NK_INT64},
    {"int8", NK_INT64},         {"int64", NK_INT64},     {"utinyint", NK_UINT8},
    {"usmallint", NK_UINT16},   {"uinteger", NK_UINT32}, {"ubigint", NK_UINT64},
    {"real", NK_FLOAT32},       {"float4", NK_FLOAT32},  {"double", NK_FLOAT64},
    {"float8", NK_FLOAT64},     {"float64", NK_FLOAT64}, {"decimal", NK_DECIMAL},
    {"numeric", NK_DECIMAL},    {"date", NK_DATE},       {"timestamp", NK_TIMESTAMP},
    {"datetime", NK_TIMESTAMP}, {"timestamptz", ZONED},  {"interval", NK_DURATION},
    {"text", NK_STRING},        {"varchar", NK_STRING},  {"bpchar", NK_STRING},
    {"string", NK_STRING},      {"blob", NK_BINARY},     {"bytea", NK_BINARY},
};

const char *nk_sql_type_name(nk_binder *b, nk_type type)
{
    char name[NK_TYPE_NAME_SIZE];
    if (type.id == NK_DECIMAL)
        return nk_sql_print(b, "decimal(%d, %d)", type.precision, type.scale);
    for (int i = 0; i < NK_COUNT(NAMES); i++) {
        if (NAMES[i].id == (nk_type_zone(type) ? ZONED : type.id))
            return NAMES[i].name;
    }
    return nk_sql_print(b, "%s", nk_type_name(type, name));
}

nk_type nk_sql_timestamp_in(nk_binder *b, nk_time_unit unit, const char *zone)
{
    nk_type type;
    nk_sql_check(b, nk_type_timestamp(b->ctx, unit, zone, &type));
    return type;
}

static int modifier(const PgQuery__TypeName *name, size_t index, int otherwise)
{
    if (index >= name->n_typmods)
        return otherwise;
    const nk_syntax *node = name->typmods[index];
    return NK_SYNTAX_IS(node, A_CONST) && node->a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL
               ? node->a_const->ival->ival
               : -1;
}

static nk_type type_with_modifiers(nk_binder *b, int id, const PgQuery__TypeName *name)
{
    if (id == NK_TIMESTAMP || id == ZONED)
        return nk_sql_timestamp_in(b, modifier(name, 0, 0) > 6 ? NK_NANOSECOND : NK_MICROSECOND,
                                   id == ZONED ? "UTC" : NULL);
    if (id != NK_DECIMAL)
        return id == NK_DURATION ? NK_SQL_INTERVAL : nk_type_of(id);
    const int precision = modifier(name, 0, USUAL_PRECISION);
    const int scale = modifier(name, 1, name->n_typmods ? 0 : USUAL_SCALE);
    if (precision < 1 || precision > NK_MAX_DECIMAL_PRECISION || scale < 0 || scale > precision)
        nk_sql_fail(b, NK_UNSUPPORTED, "a decimal has 1 to %d digits, and no more places than digits",
                    NK_MAX_DECIMAL_PRECISION);
    return nk_type_decimal(precision, scale);
}

nk_type nk_sql_read_type(nk_binder *b, const PgQuery__TypeName *name)
{
    const char *wanted = NK_LAST_NAME(b, name, names);
    for (int i = 0; i < NK_COUNT(NAMES) && !name->n_array_bounds; i++) {
        if (strcasecmp(NAMES[i].name, wanted) == 0)
            return type_with_modifiers(b, NAMES[i].id, name);
    }
    b->place = name->location < 0 ? b->place : name->location;
    if (name->n_array_bounds || strcmp(wanted, "time") == 0 || strcmp(wanted, "timetz") == 0)
        nk_sql_refuse(b, name->n_array_bounds ? "a cast to an array" : "the type TIME");
    nk_sql_names known = {0};
    for (int i = 0; i < NK_COUNT(NAMES); i++)
        NK_SQL_PUSH(b, known, NAMES[i].name);
    nk_sql_fail_unknown(b, "type", wanted, known);
}

nk_expr *nk_sql_fit_precision(nk_binder *b, nk_expr *value, const PgQuery__TypeName *name)
{
    const int places = modifier(name, 0, -1), dropped = 3 * value->type.unit - places;
    if (value->type.id != NK_TIMESTAMP || places < 0 || dropped <= 0)
        return value;
    const int64_t step = (int64_t)nk_power_of_ten(dropped);
    nk_expr *ticks =
        CALL(b, "add_checked", CALL_TO(b, NK_SQL_TYPE(INT64), "cast", value), nk_sql_int(b, step / 2));
    return CALL_TO(b, value->type, "cast",
                   CALL(b, "subtract_checked", ticks, CALL(b, "modulo", ticks, nk_sql_int(b, step))));
}

static nk_type decimal_holding(nk_type type, nk_int128 greatest)
{
    int digits = 1;
    while (type.id != NK_DECIMAL && (greatest /= 10))
        digits++;
    return type.id == NK_DECIMAL ? type : nk_type_decimal(digits, 0);
}

nk_type nk_sql_decimal_for(const nk_expr *exact)
{
    int64_t value;
    const bool is_known = nk_sql_is_constant(exact) && nk_scalar_as_int64(&exact->literal, &value);
    return decimal_holding(exact->type, is_known ? value : nk_type_range(exact->type).high);
}

static nk_type common_decimal(nk_type a, nk_type b)
{
    const int scale = NK_MAX(NK_MAX(a.scale, b.scale), 0);
    const int whole = NK_MAX(a.precision - a.scale, b.precision - b.scale);
    return nk_type_decimal(NK_MIN(whole + scale, NK_MAX_DECIMAL_PRECISION), scale);
}

static nk_type common_number(nk_type a, const nk_expr *next)
{
    const nk_type b = next->type;
    if (nk_type_is_float(a) || nk_type_is_float(b))
        return a.id == NK_FLOAT32 && next->kind == NK_EXPR_LITERAL && nk_sql_is_exact(b)
                   ? a
                   : NK_SQL_TYPE(FLOAT64);
    if (a.id != NK_DECIMAL && b.id != NK_DECIMAL) {
        if (nk_type_is_signed(a) == nk_type_is_signed(b))
            return a.id > b.id ? a : b;
        const int needed =
            NK_MAX(a.id, b.id) - NK_UINT8 + NK_INT16; /* the signed type that holds the unsigned one */
        if (needed <= NK_INT64)
            return nk_type_of(NK_MAX(needed, NK_MIN(a.id, b.id)));
    }
    return common_decimal(decimal_holding(a, nk_type_range(a).high), nk_sql_decimal_for(next));
}

static nk_type common_type(nk_binder *b, nk_type so_far, const nk_expr *next, const char *what)
{
    const nk_type type = next->type;
    if (nk_type_equal(so_far, type) || next == b->null)
        return so_far;
    if (nk_sql_is_untyped(b, next)) {
        so_far.unit =
            so_far.id == NK_TIMESTAMP || so_far.id == NK_DURATION ? NK_MAX(so_far.unit, NK_MICROSECOND) : 0;
        return so_far;
    }
    if (nk_sql_is_number(so_far) && nk_sql_is_number(type))
        return common_number(so_far, next);
    if (so_far.id == NK_DURATION && type.id == NK_DURATION)
        return nk_type_duration(NK_MAX(so_far.unit, type.unit));
    if (!nk_sql_is_moment(so_far) || !nk_sql_is_moment(type))
        nk_sql_fail(b, NK_TYPE, "%s cannot mix %s and %s; cast one of them", what,
                    nk_sql_type_name(b, so_far), nk_sql_type_name(b, type));
    return nk_sql_timestamp_in(b, NK_MAX(so_far.unit, type.unit),
                               nk_type_zone(nk_type_zone(so_far) ? so_far : type));
}

/* Constants adapt to the others, and so come after them. */
static int turn_of(const nk_binder *b, const nk_expr *expr)
{
    return (expr->kind == NK_EXPR_LITERAL) + nk_sql_is_untyped(b, expr) + (expr == b->null);
}

/* A number in quotes takes an exact type only if that holds it: beside cents, '0.075' must not be 0.08. */
static nk_expr *unrounded(nk_binder *b, nk_expr *expr, nk_type type)
{
    nk_expr *number = nk_sql_is_exact(type) ? nk_sql_unquoted(b, expr) : expr;
    if (number == expr)
        return expr;
    nk_expr *held = nk_sql_try_cast(b, number, type);
    return nk_expr_equal(nk_sql_try_cast(b, held, number->type), number) ? held : number;
}

void nk_sql_unify(nk_binder *b, nk_sql_exprs exprs, const char *what)
{
    const nk_expr *first = NULL;
    nk_type type = {0};
    for (int turn = 0; turn < 3; turn++) {
        for (int i = 0; i < exprs.count; i++) {
            if (turn_of(b, exprs.items[i]) != turn)
                continue;
            if (first)
                exprs.items[i] = unrounded(b, exprs.items[i], type);
            type = first ? common_type(b, type, exprs.items[i], what) : exprs.items[i]->type;
            first = first ? first : exprs.items[i];
        }
    }
    for (int i = 0; first && i < exprs.count; i++)
        exprs.items[i] = nk_sql_cast(b, exprs.items[i], type);
}

nk_expr *nk_sql_coerce(nk_binder *b, nk_expr *expr, nk_type type, const char *what)
{
    const nk_type from = expr->type;
    const bool is_whole = nk_sql_is_exact(from) && from.scale == 0;
    const bool widens = nk_type_is_float(type)     ? nk_sql_is_number(from)
                        : type.id == NK_DECIMAL    ? nk_sql_is_exact(from)
                        : nk_type_is_integer(type) ? is_whole
                                                   : type.id == NK_TIMESTAMP && from.id == NK_DATE;
    if (!widens && from.id != type.id && !nk_sql_is_untyped(b, expr))
        nk_sql_fail(b, NK_TYPE, "%s needs %s, not %s", what, nk_sql_type_name(b, type),
                    nk_sql_type_name(b, from));
    return nk_sql_cast(b, expr, type);
}
