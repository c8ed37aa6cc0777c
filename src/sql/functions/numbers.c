/* Functions of numbers. */
#include <math.h>

#include "expr/functions/rounding.h"
#include "sql/functions.h"

static nk_expr *absolute(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *x = site->arguments[0];
    if (nk_type_is_signed(x->type))
        return CALL(b, nk_sql_magnitude_bits(x) < 63 ? "abs" : "abs_checked",
                    nk_sql_cast(b, x, NK_SQL_TYPE(INT64)));
    return CALL(b, "abs", x);
}

static nk_expr *sign(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *x = site->arguments[0], *zero = nk_sql_int(b, 0);
    return CALL(b, "subtract", nk_sql_cast(b, nk_sql_compare(b, ">", x, zero), NK_SQL_TYPE(INT32)),
                nk_sql_cast(b, nk_sql_compare(b, "<", x, zero), NK_SQL_TYPE(INT32)));
}

static nk_expr *round_exact(nk_binder *b, const nk_sql_site *site, nk_expr *digits, nk_rounding way)
{
    nk_expr *x = site->arguments[0];
    if (nk_sql_is_null(digits))
        return nk_sql_null(b, x->type);
    if (!nk_sql_is_constant(digits))
        nk_sql_refuse(
            b, nk_sql_print(b, "%s of integers or decimals to a number of places that varies", site->name));
    const int places = (int)NK_MAX(NK_MIN(digits->literal.value.int64, INT8_MAX), -INT8_MAX);
    if (places >= x->type.scale)
        return x;
    nk_expr *rounded = nk_sql_rescale(b, nk_sql_cast(b, x, nk_sql_decimal_for(x)), places, (int)way);
    return nk_type_is_signed(x->type) ? nk_sql_cast(b, rounded, NK_SQL_TYPE(INT64)) : rounded;
}

/* `detail` is the engine's function for floats. */
static nk_expr *rounded(nk_binder *b, const nk_sql_site *site)
{
    const char *function = site->detail;
    const nk_rounding way = function[0] == 'r'   ? NK_ROUND_HALF_AWAY
                            : function[0] == 'f' ? NK_ROUND_DOWN
                            : function[0] == 'c' ? NK_ROUND_UP
                                                 : NK_ROUND_TO_ZERO;
    nk_expr *digits = site->count > 1 ? site->arguments[1] : nk_sql_int(b, 0);
    if (nk_sql_is_exact(site->arguments[0]->type))
        return round_exact(b, site, digits, way);
    nk_expr *x = nk_sql_cast(b, site->arguments[0], NK_SQL_TYPE(FLOAT64));
    if (way == NK_ROUND_HALF_AWAY)
        return CALL(b, function, x, digits);
    if (site->count == 1)
        return CALL(b, function, x);
    nk_expr *factor = CALL(b, "power", nk_sql_float(b, 10), nk_sql_cast(b, digits, x->type));
    return CALL(b, "divide", CALL(b, function, CALL(b, "multiply", x, factor)), factor);
}

/* For the dialects in which a cast to an integer cuts the fraction off, whatever the operand's type. */
static nk_expr *whole_part(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_is_number(site->arguments[0]->type) ? rounded(b, site) : site->arguments[0];
}

static nk_expr *operation(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_arithmetic(b, site->detail[0], site->arguments[0], site->arguments[1]);
}

/* As `/` is in PostgreSQL and SQL Server. */
static nk_expr *divide_by_type(nk_binder *b, const nk_sql_site *site)
{
    const bool are_integers =
        nk_type_is_integer(site->arguments[0]->type) && nk_type_is_integer(site->arguments[1]->type);
    return nk_sql_arithmetic(b, are_integers ? 'q' : '/', site->arguments[0], site->arguments[1]);
}

static nk_expr *logarithm(nk_binder *b, const nk_sql_site *site)
{
    if (site->count == 1)
        return CALL(b, "log10", site->arguments[0]);
    return CALL(b, "divide", CALL(b, "log10", site->arguments[1]), CALL(b, "log10", site->arguments[0]));
}

static nk_expr *pi(nk_binder *b, const nk_sql_site *site)
{
    return nk_sql_float(b, M_PI);
}

static nk_expr *angle(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, site->detail, site->arguments[0], nk_sql_float(b, M_PI / 180));
}

static nk_expr *cotangent(nk_binder *b, const nk_sql_site *site)
{
    return CALL(b, "divide", nk_sql_float(b, 1), CALL(b, "tan", site->arguments[0]));
}

static nk_expr *shift(nk_binder *b, const nk_sql_site *site)
{
    nk_expr *bits = site->arguments[1];
    nk_expr *is_valid = CALL(b, "and", CALL(b, "greater_equal", bits, nk_sql_int(b, 0)),
                             CALL(b, "less", bits, nk_sql_int(b, 63)));
    bits = CALL(b, "or_fail", nk_sql_only_if(b, is_valid, bits), bits,
                nk_sql_text(b, "a shift is by 0 to 62 bits, not"));
    return CALL(b, site->detail, site->arguments[0], CALL(b, "power", nk_sql_int(b, 2), bits));
}

const nk_sql_function_entry nk_sql_number_functions[] = {
    {"abs", "n", absolute},
    {"sign", "n", sign},
    {"round", "n|i", rounded, "round_away"},
    {"trunc", "n|i", rounded, "trunc"},
    {"whole_part", "a", whole_part, "trunc"},
    {"floor", "n", rounded, "floor"},
    {"ceil ceiling", "n", rounded, "ceil"},
    {"mod", "nn", operation, "%"},
    {"div", "nn", operation, "q"},
    {"divide", "aa", divide_by_type},
    {"power pow", "ff", NULL, "power"},
    {"sqrt", "f", NULL, "sqrt"},
    {"cbrt", "f", NULL, "cbrt"},
    {"exp", "f", NULL, "exp"},
    {"ln", "f", NULL, "log"},
    {"log", "f|f", logarithm},
    {"log10", "f", NULL, "log10"},
    {"log2", "f", NULL, "log2"},
    {"pi", "", pi},
    {"degrees", "f", angle, "divide"},
    {"radians", "f", angle, "multiply"},
    {"sin", "f", NULL, "sin"},
    {"cos", "f", NULL, "cos"},
    {"tan", "f", NULL, "tan"},
    {"cot", "f", cotangent},
    {"asin", "f", NULL, "arcsin"},
    {"acos", "f", NULL, "arccos"},
    {"atan", "f", NULL, "arctan"},
    {"atan2", "ff", NULL, "arctan2"},
    {"sinh", "f", NULL, "sinh"},
    {"cosh", "f", NULL, "cosh"},
    {"tanh", "f", NULL, "tanh"},
    {"isnan", "f", NULL, "is_nan"},
    {"isinf", "f", NULL, "is_infinite"},
    {"isfinite", "f", NULL, "is_finite"},
    {"bitand", "ii", NULL, "bit_and"},
    {"bitor", "ii", NULL, "bit_or"},
    {"xor", "ii", NULL, "bit_xor"},
    {"shift_left", "ii", shift, "multiply_checked"},
    {"shift_right", "ii", shift, "floor_divide"},
    {0},
};
