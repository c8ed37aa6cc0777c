/* The functions that follow Python's own numbers and strings. */

#include "support/formula.h"
#include "support/variants.h"

static void overflow_is_told_without_failing(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "add_overflows(int8[126, 127, null], int8:1)", "false, true, null");
    assert_gives(ctx, "subtract_overflows(uint8[0, 1], uint8:1)", "true, false");
    assert_gives(ctx, "multiply_overflows(int64[4294967296, -2147483648], int64:4294967296)", "true, false");
}

static void constant_divisors_and_wide_integers(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "modulo(int64[9, -9, -9223372036854775808], int64:4)", "1, 3, 0");
    assert_gives(ctx, "modulo(int64[9, -9, -9223372036854775808], int64:7)", "2, 5, 6");
    assert_gives(ctx, "floor_divide(int64[9, -9, -8], int64:4)", "2, -3, -2");
    assert_gives(ctx, "cast(cast(int64[0, -1, 9007199254740993, -9007199254740995] as float64) as int64)",
                 "0, -1, 9007199254740992, -9007199254740996");
    assert_gives(
        ctx, "concat(string['', 'abcde', 'abcdefghijkl', 'a'], string['x', 'fghijkl', '', 'bcdefghijklm'])",
        "'x', 'abcdefghijkl', 'abcdefghijkl', 'abcdefghijklm'");
}

static void rounding_goes_by_the_exact_value(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "round_exactly(float64[2.675, 0.125, 0.375, -0.001, 0.005, nan, -inf, null], int64:2)",
                 "2.67, 0.12, 0.38, -0, 0.01, nan, -inf, null");
    assert_gives(ctx, "round_exactly(float64[0.5, 1.5, -2.5, 1e308], int64:0)", "0, 2, -2, 1e+308");
}

static void numbers_are_formatted(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx,
                 "format_number(int64[0, 999, -1000, -9223372036854775808, null], '', '_', 'd', int64:0)",
                 "'0', '999', '-1_000', '-9_223_372_036_854_775_808', null");
    assert_gives(ctx, "format_number(float64[1234.565, -0.0, nan, -inf], '+', '_', 'f', int64:1)",
                 "'+1_234.6', '-0.0', '+nan', '-inf'");
    assert_gives(ctx, "format_number(float64[1234.565], '', '', 'e', int64:2)", "'1.23e+03'");
}

static void text_that_is_no_number_parses_to_null(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "parse_number(string[' 1_0 ', '1.5', '', ' ', '9223372036854775808'] as int64)",
                 "10, null, null, null, null");
    assert_gives(ctx, "parse_number(string['-1e2', 'NaN', 'x', null] as float64)", "-100, nan, null, null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(overflow_is_told_without_failing),      TEST(constant_divisors_and_wide_integers),
        TEST(rounding_goes_by_the_exact_value),      TEST(numbers_are_formatted),
        TEST(text_that_is_no_number_parses_to_null),
    };
    return RUN_ON_EACH_ISA(tests);
}
