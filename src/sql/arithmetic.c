/* Arithmetic on numbers and times. Integers are computed in 64 bits and fail on overflow, decimals are exact,
 * and `/` gives a float. */
#include "expr/functions/cast.h"
#include "sql/expressions.h"
#include "sql/literals.h"

#define INT64 NK_SQL_TYPE(INT64)
#define FLOAT64 NK_SQL_TYPE(FLOAT64)

static const char *function_of(char operation, bool is_checked)
{
    switch (operation) {
    case '+':
        return is_checked ? "add_checked" : "add";
    case '-':
        return is_checked ? "subtract_checked" : "subtract";
    case '*':
        return is_checked ? "multiply_checked" : "multiply";
    default:
        return operation == '/' ? "divide" : operation == '%' ? "remainder" : "quotient";
    }
}

static int result_bits(char operation, const nk_expr *left, const nk_expr *right)
{
    const int first = nk_sql_magnitude_bits(left), second = nk_sql_magnitude_bits(right);
    return operation == '*' ? first + second + 1 : NK_MAX(first, second) + 1;
}

int nk_sql_magnitude_bits(const nk_expr *integer)
{
    int64_t value;
    if (nk_sql_is_constant(integer) && nk_scalar_as_int64(&integer->literal, &value))
        return 64 - __builtin_clzll((uint64_t)(value < 0 ? ~value : value) | 1);
    const int own = 8 * nk_type_width(integer->type) - nk_type_is_signed(integer->type);
    if (nk_expr_is_cast(integer) && nk_type_is_integer(nk_operand_type(integer, 0)))
        return NK_MIN(own, nk_sql_magnitude_bits(integer->arguments[0]));
    const bool multiplies = nk_expr_is_call(integer, "multiply");
    if (multiplies || nk_expr_is_call(integer, "add") || nk_expr_is_call(integer, "subtract"))
        return NK_MIN(own, result_bits(multiplies ? '*' : '+', integer->arguments[0], integer->arguments[1]));
    return own;
}

/* A check would keep the optimiser from moving the expression, so what cannot overflow has none. */
static nk_expr *on_integers(nk_binder *b, char operation, nk_expr *left, nk_expr *right)
{
    nk_sql_spend(b, left->size + right->size);
    return CALL(b, function_of(operation, result_bits(operation, left, right) > 63),
                nk_sql_cast(b, left, INT64), nk_sql_cast(b, right, INT64));
}

static bool fits_int64(nk_type type)
{
    return nk_type_is_integer(type) && type.id != NK_UINT64;
}

static nk_expr *on_numbers(nk_binder *b, char operation, nk_expr *left, nk_expr *right)
{
    const bool is_exact = nk_sql_is_exact(left->type) && nk_sql_is_exact(right->type);
    if (operation != '/' && fits_int64(left->type) && fits_int64(right->type))
        return on_integers(b, operation, left, right);
    if (is_exact && strchr("+-*", operation))
        return CALL(b, function_of(operation, false), nk_sql_cast(b, left, nk_sql_decimal_for(left)),
                    nk_sql_cast(b, right, nk_sql_decimal_for(right)));
    nk_expr *both[] = {left, right};
    if (is_exact && operation != '/') {
        nk_sql_unify(b, (nk_sql_exprs){both, 2}, "a division");
        for (int i = 0; i < 2; i++)
            both[i] = nk_sql_cast(b, both[i],
                                  both[i]->type.id == NK_UINT64 ? nk_type_decimal(20, 0) : both[i]->type);
        nk_expr *rest = CALL(b, "remainder", both[0], both[1]);
        if (operation == '%')
            return rest;
        nk_expr *whole = nk_sql_cast(b, CALL(b, "subtract", both[0], rest), both[0]->type);
        return CALL_TO(b, nk_type_decimal(both[0]->type.precision, 0), "divide_decimals", whole, both[1]);
    }
    nk_expr *result = CALL(b, function_of(operation == 'q' ? '/' : operation, false),
                           nk_sql_cast(b, left, FLOAT64), nk_sql_cast(b, right, FLOAT64));
    return operation == 'q' ? CALL(b, "trunc", result) : result;
}

static bool is_interval(const nk_expr *expr)
{
    return expr->type.id == NK_DURATION || nk_sql_has_months(expr);
}

static nk_expr *months_of(nk_binder *b, nk_expr *interval)
{
    return nk_sql_has_months(interval) ? interval->arguments[0] : nk_sql_int(b, 0);
}

static nk_expr *duration_of(nk_expr *interval)
{
    return nk_sql_has_months(interval) ? interval->arguments[1] : interval;
}

static nk_expr *stored(nk_binder *b, nk_expr *time)
{
    return CALL_TO(b, INT64, "cast", time);
}

static nk_expr *in_unit(nk_binder *b, nk_expr *time, nk_time_unit unit)
{
    return nk_sql_cast(b, time,
                       time->type.id == NK_DURATION ? nk_type_duration(unit)
                                                    : nk_sql_timestamp_in(b, unit, nk_type_zone(time->type)));
}

static nk_expr *on_times(nk_binder *b, char operation, nk_expr *left, nk_expr *right)
{
    const nk_time_unit unit = NK_MAX(left->type.unit, right->type.unit);
    return CALL(b, function_of(operation, true), in_unit(b, left, unit), in_unit(b, right, unit));
}

/* The same day of the other month, or its last, at the same time on the clock. */
static nk_expr *add_months(nk_binder *b, nk_expr *moment, nk_expr *months)
{
    nk_expr *day = nk_sql_cast(b, moment, NK_SQL_TYPE(DATE));
    nk_expr *later = CALL(b, "add_months", day, nk_sql_cast(b, months, NK_SQL_TYPE(INT32)));
    if (moment->type.id == NK_DATE)
        return later;
    nk_expr *clock = nk_sql_wall_clock(b, moment);
    nk_expr *shift = on_times(b, '-', nk_sql_wall_clock(b, later), nk_sql_wall_clock(b, day));
    return nk_sql_cast(b, on_times(b, '+', clock, shift), moment->type);
}

static nk_expr *move_moment(nk_binder *b, nk_expr *moment, nk_expr *interval)
{
    nk_expr *duration = duration_of(interval);
    if (nk_sql_has_months(interval))
        moment = add_months(b, moment, months_of(b, interval));
    if (nk_sql_is_constant(duration) && !duration->literal.value.int64)
        return moment->type.id == NK_DATE ? in_unit(b, moment, NK_MICROSECOND) : moment;
    return on_times(b, '+', moment, duration);
}

static nk_expr *scale_interval(nk_binder *b, char operation, nk_expr *interval, nk_expr *factor)
{
    const bool is_whole = operation == '*' && fits_int64(factor->type);
    if (!is_whole && nk_sql_has_months(interval))
        nk_sql_refuse(b, "a fraction of an interval of months");
    nk_expr *duration = duration_of(interval);
    if (!is_whole)
        duration = in_unit(b, duration, NK_MAX(duration->type.unit, NK_MICROSECOND));
    nk_expr *ticks =
        on_numbers(b, operation, stored(b, duration), is_whole ? factor : nk_sql_cast(b, factor, FLOAT64));
    duration = CALL_TO(b, duration->type, "cast", nk_sql_cast(b, ticks, INT64));
    return nk_sql_has_months(interval)
               ? nk_sql_interval(b, on_integers(b, '*', months_of(b, interval), factor), duration)
               : duration;
}

static nk_expr *between_moments(nk_binder *b, nk_expr *left, nk_expr *right)
{
    nk_expr *both[] = {left, right};
    nk_sql_unify(b, (nk_sql_exprs){both, 2}, "a subtraction");
    if (both[0]->type.id == NK_DATE)
        return on_integers(b, '-', CALL_TO(b, NK_SQL_TYPE(INT32), "cast", left),
                           CALL_TO(b, NK_SQL_TYPE(INT32), "cast", right));
    return on_times(b, '-', both[0], both[1]);
}

/* NULL if the operation does not take these. */
static nk_expr *combine(nk_binder *b, char operation, nk_expr *left, nk_expr *right)
{
    const bool adds = operation == '+' || operation == '-';
    const bool right_is_number = nk_sql_is_number(right->type) && !is_interval(right);
    if (nk_sql_is_moment(left->type)) {
        if (adds && is_interval(right))
            return move_moment(b, left, operation == '-' ? nk_sql_negate(b, right) : right);
        if (adds && left->type.id == NK_DATE && fits_int64(right->type))
            return CALL_TO(b, left->type, "cast_checked",
                           on_integers(b, operation, CALL_TO(b, NK_SQL_TYPE(INT32), "cast", left), right));
        return operation == '-' && nk_sql_is_moment(right->type) ? between_moments(b, left, right) : NULL;
    }
    if (!is_interval(left))
        return nk_sql_is_number(left->type) && right_is_number ? on_numbers(b, operation, left, right) : NULL;
    if (adds && is_interval(right))
        return nk_sql_interval(b, on_integers(b, operation, months_of(b, left), months_of(b, right)),
                               on_times(b, operation, duration_of(left), duration_of(right)));
    if (operation == '/' && left->type.id == NK_DURATION && right->type.id == NK_DURATION) {
        const nk_time_unit unit = NK_MAX(left->type.unit, right->type.unit);
        return on_numbers(b, '/', stored(b, in_unit(b, left, unit)), stored(b, in_unit(b, right, unit)));
    }
    return (operation == '*' || operation == '/') && right_is_number
               ? scale_interval(b, operation, left, right)
               : NULL;
}

/* What an untyped operand is taken for, beside `other`. */
static nk_expr *adapted(nk_binder *b, char operation, nk_expr *operand, const nk_expr *other)
{
    if (!nk_sql_is_untyped(b, operand) || nk_sql_is_untyped(b, other))
        return operand;
    nk_expr *number = nk_sql_unquoted(b, operand);
    if (number != operand && !nk_sql_is_moment(other->type))
        return number;
    if (is_interval(other))
        return nk_sql_cast(b, operand, operation == '+' || operation == '-' ? NK_SQL_TIMESTAMP : INT64);
    if (!nk_sql_is_moment(other->type))
        return nk_sql_cast(b, operand, nk_sql_is_number(other->type) ? other->type : operand->type);
    if (operation == '-' && nk_sql_is_constant(nk_sql_try_cast(b, operand, other->type)))
        return nk_sql_cast(b, operand, other->type);
    return nk_sql_is_constant(operand) ? nk_sql_read_interval(b, nk_sql_text_of(b, operand))
                                       : nk_sql_null(b, NK_SQL_INTERVAL);
}

static const char *kind_name(nk_binder *b, const nk_expr *expr)
{
    return nk_sql_has_months(expr) ? "interval" : nk_sql_type_name(b, expr->type);
}

nk_expr *nk_sql_arithmetic(nk_binder *b, char operation, nk_expr *left, nk_expr *right)
{
    left = adapted(b, operation, left, right);
    right = adapted(b, operation, right, left);
    nk_expr *result = combine(b, operation, left, right);
    if (!result && (operation == '+' || operation == '*'))
        result = combine(b, operation, right, left);
    if (!result)
        nk_sql_fail(b, NK_TYPE, "there is no operator %s for %s and %s%s",
                    operation == 'q' ? "//" : (char[]){operation, 0}, kind_name(b, left), kind_name(b, right),
                    operation == '+' && left->type.id == NK_STRING && right->type.id == NK_STRING
                        ? "; || joins texts"
                        : "");
    return result;
}

nk_expr *nk_sql_negate(nk_binder *b, nk_expr *x)
{
    if (nk_sql_has_months(x))
        return nk_sql_interval(b, nk_sql_negate(b, x->arguments[0]), nk_sql_negate(b, x->arguments[1]));
    if (nk_type_is_integer(x->type))
        return on_numbers(b, '-', nk_sql_int(b, 0), x);
    if (!nk_sql_is_number(x->type) && x->type.id != NK_DURATION)
        nk_sql_fail(b, NK_TYPE, "there is no operator - for %s", kind_name(b, x));
    return CALL(b, x->type.id == NK_DURATION ? "negate_checked" : "negate", x);
}
