/* The functions that follow SQL's numbers and strings. */

#include "support/formula.h"
#include "support/variants.h"

static void quotients_are_cut_towards_zero(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "quotient(int64[-7, 7, 5, null], int64[2, -2, -1, 0])", "-3, -3, -5, null");
    assert_gives(ctx, "remainder(int64[-7, -9223372036854775808], int64[2, -1])", "-1, 0");
    assert_run_fails(ctx, "remainder(int64[1], int64[0])", NK_ZERO_DIVISION, "divides by zero");
    assert_run_fails(ctx, "quotient(int64[-9223372036854775808], int64[-1])", NK_OVERFLOW, "overflows");
}

static void halves_go_away_from_zero(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "round_away(float64[2.5, -0.125, 1250, 1.5, nan], int64[0, 2, -2, 400, 1])",
                 "3, -0.13, 1300, 1.5, nan");
    assert_gives(ctx,
                 "decimal_text(parse_decimal(string['1.255', '-.5e1', '9.995', '99.995', '1e', '.', '5e-99'] "
                 "as decimal<4,2>))",
                 "'1.26', '-5.00', '10.00', null, null, null, '0.00'");
}

static void a_pattern_may_differ_between_rows(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx,
                 "like(string['aab', 'éb', 'a%', 'ab', '', 'abcabd'], string['%ab', '_b', 'a!%', 'a!%', "
                 "'%%', '%ab_%d'], '!')",
                 "true, true, true, false, true, true");
    assert_gives(ctx, "like(string['ba ab', 'ab ba', null], '%ab%ba', '')", "false, true, null");
}

static void places_count_characters(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "substring('héllo', int64[0, 2, -2, 3, 9223372036854775807], int64[3, 2, 9, -2, 1])",
                 "'hé', 'él', 'lo', 'hé', ''");
    assert_gives(ctx, "split_part('a,b,,c', ',', int64[1, 3, 5, -1, -4, -5, 0])",
                 "'a', '', '', 'c', 'a', '', ''");
    assert_gives(ctx, "replace_parts('aXa', string['a', '', 'Xa'], 'bb')", "'bbXbb', 'aXa', 'abb'");
    assert_gives(ctx, "upper(string['az{`', 'éɐ', null])", "'AZ{`', 'ÉⱯ', null");
    assert_run_fails(ctx, "character(int64[55296])", NK_VALUE, "no such code point");
}

static void nulls_are_the_same_and_may_be_refused(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "is_same(float64[nan, null, null, 0], float64[nan, null, 1, -0.0])",
                 "true, true, false, true");
    assert_gives(ctx, "or_fail(int8[1, null], string['a', null], 'no')", "1, null");
    assert_run_fails(ctx, "or_fail(int8[1, null], string['a', 'b'], 'no')", NK_VALUE, "no: 'b'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(quotients_are_cut_towards_zero),        TEST(halves_go_away_from_zero),
        TEST(a_pattern_may_differ_between_rows),     TEST(places_count_characters),
        TEST(nulls_are_the_same_and_may_be_refused),
    };
    return RUN_ON_EACH_ISA(tests);
}
