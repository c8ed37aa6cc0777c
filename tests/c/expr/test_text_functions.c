/* Mapping, padding, replacing, splitting and printing. */
#include "support/formula.h"

#define SMALL "A1aB1bC1cD1dE1eF1fG1gH1hI1iJ1jK1kL1lM1mN1nO1oP1pQ1qR1rS1sT1tU1uV1vW1wX1xY1yZ1z"

static void characters_follow_their_tables(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx,
                 "translate(string['abc', 'straße and more than twelve', 'xé', '', null], 'a1Aß2SSx0é1e')",
                 "'Abc', 'strASSe And more thAn twelve', 'e', '', null");
    assert_gives(ctx,
                 "translate(string['@AZ[`az{', 'Longer Than Twelve', 'Longer Than Twélve'], '" SMALL "')",
                 "'@az[`az{', 'longer than twelve', 'longer than twélve'");
    assert_gives(ctx, "recase(string['ab ba', 'BA-é'], 'A1aB1b', 'a1Ab1Bé2É', 'ABab', '', '')",
                 "'Ab Ba', 'Ba-É'");
    assert_gives(ctx, "recase(string['aΣ', 'a.Σ.a', 'Σ', 'aΣ.'], 'Σ2σ', '', '', 'aa', '..')",
                 "'aς', 'a.σ.a', 'σ', 'aς.'");
    assert_gives(ctx, "has_only(string['a1', '11', 'a-', '', '😁', '😃', null], '09az😀😂', 'az😀😃')",
                 "true, false, false, false, true, false, null");
    assert_gives(ctx, "is_title(string['Ab C', 'AB', 'A b', '1'], 'AZ', 'az')", "true, false, false, false");
    assert_refused(ctx, "translate(string['a'], 'a3b')", NK_INVALID, "cut short");
    assert_refused(ctx, "has_only(string['a'], 'za', '')", NK_INVALID, "ascending");
}

static void strings_are_padded_and_searched(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "pad_left(string['é', 'abcd', null], int64:3, 'ü')", "'üüé', 'abcd', null");
    assert_gives(ctx, "pad_right(string['a'], int64:14, '.')", "'a.............'");
    assert_gives(ctx, "pad_both(string['ab', 'a'], int64:5, '*')", "'**ab*', '**a**'");
    assert_gives(ctx, "pad_number(string['-1', '', '+'], int64:3, '0')", "'-01', '000', '+00'");
    assert_gives(ctx, "repeat(string['ab', 'c', 'd'], int64[7, -1, null])", "'ababababababab', '', null");
    assert_gives(ctx, "find(string['éaéa', 'a', ''], 'a', int64:2, int64:null)", "3, -1, -1");
    assert_gives(ctx, "find_last(string['éabéab', 'b'], 'ab', int64:null, int64:-1)", "1, -1");
    assert_gives(ctx, "count_parts(string['aaaaa', '', null], 'aa')", "2, 0, null");
    assert_gives(ctx, "replace(string['a.b.c.d', 'none', null], '.', 'éé', int64:2)",
                 "'aéébééc.d', 'none', null");
    assert_gives(ctx, "replace(string['a.b', '', 'more.than.twelve.'], '.', '-', int64:-1)",
                 "'a-b', '', 'more-than-twelve-'");
    assert_refused(ctx, "replace(string['a'], '', 'b', int64:1)", NK_TYPE, "replace");
}

static void a_result_past_the_limit_is_an_error(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_FORMULA parsed = {0};
    NK_AUTO(nk_program) *program = NULL;
    nk_vector result;
    assert_ok(ctx, formula_parse(ctx, "repeat(string['ab'], int64:9223372036854775807)", &parsed));
    assert_ok(ctx, nk_program_new(ctx, 1, &parsed.expr, &program));
    assert_int_equal(nk_program_run(ctx, program, &(nk_batch){1, 1, parsed.columns}, &result),
                     NK_UNSUPPORTED);
    assert_message_has(ctx, "2 GiB");
}

static void strings_split_into_lists(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "list_join(split(string['a,,b,c', '', null], ',', int64:2 as list), '|')",
                 "'a||b,c', '', null");
    assert_gives(ctx, "list_join(split(string[' a  b c ', ' '], '', int64:1 as list), '|')", "'a|b c ', ''");
    assert_gives(ctx, "list_join(split_right(string[' a b  c '], '', int64:1 as list), '|')", "' a b|c'");
    assert_gives(ctx, "list_length(split_right(string['aaaaa', 'b'], 'aa', int64:-1 as list))", "3, 1");
    assert_gives(ctx, "list_join(partition(string['a=b=c', 'a'], '=' as list), '|')", "'a|=|b=c', 'a||'");
    assert_gives(ctx, "list_item(partition_right(string['a=b=c', 'a'], '=' as list), int64:-3)", "'a=b', ''");
    assert_gives(ctx, "list_item(split(string['a longer-than-twelve', 'a'], '', int64:-1 as list), int64:1)",
                 "'longer-than-twelve', null");
    assert_gives(ctx, "list_has(split(string['a b', 'ab', null], ' ', int64:-1 as list), 'b')",
                 "true, false, null");
    assert_gives(ctx,
                 "list_join(list_slice(split(string['a b c d', 'a', null], '', int64:-1 as list), int64:1, "
                 "int64:-1), '|')",
                 "'b|c', '', null");
    assert_gives(ctx, "list_join(list_reverse(split(string['a b c', ''], '', int64:-1 as list)), '|')",
                 "'c|b|a', ''");
    assert_refused(ctx, "split(string['a'], ' ', int64:1 as string)", NK_TYPE, "split");
}

static void matches_are_counted_replaced_and_listed(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "count_matches(string['aab', 'b', null], '^a', '')", "1, 0, null");
    assert_gives(ctx, "count_matches(string['aab'], '^a', 'c')", "2");
    assert_gives(ctx, "replace_matches(string['éab'], 'a*', '', '-', int64:-1)", "'-é--b-'");
    assert_gives(ctx, "replace_matches(string['éab'], 'a*', 's', '-', int64:-1)", "'-é-b-'");
    assert_gives(ctx, "replace_matches(string['a1 b c3'], '([a-z])([0-9])?', '', '\\2;<\\1;>', int64:2)",
                 "'1<a> <b> c3'");
    assert_gives(ctx, "list_item(match_groups(string['a', 'b', 'c'], '(a)|(b)', '' as list), int64:1)",
                 "null, 'b', null");
    assert_gives(ctx, "list_join(all_matches(string['a1b', ''], '[a-z]([0-9])?', '', int64:1 as list), '|')",
                 "'1|', ''");
    assert_gives(ctx, "list_join(split_at_matches(string['a1b2c'], '([0-9])', '', int64:1 as list), '|')",
                 "'a|1|b2c'");
    assert_refused(ctx, "replace_matches(string['a'], 'a', '', '\\1;', int64:1)", NK_INVALID, "group");
}

static void values_print_as_in_python(void **state)
{
    nk_ctx *ctx = *state;
    assert_gives(ctx, "float_text(float64[1, 0.1, 1e16, null], float64:1e16)", "'1.0', '0.1', '1e+16', null");
    assert_gives(ctx, "float_text(float32[0.1, 1e7], float64:1e6)", "'0.1', '1e+07'");
    assert_gives(ctx, "time_text(timestamp<ms>[-1], int64:3)", "'1969-12-31 23:59:59.999'");
    assert_gives(ctx, "time_text(timestamp<s>[86400], int64:-1)", "'1970-01-02'");
    assert_gives(ctx, "time_text(duration<ms>[-1, 0], int64:-2)",
                 "'-1 days +23:59:59.999000', '0 days 00:00:00'");
    assert_gives(ctx, "offset_text(int32[3600, -61])", "'+01:00', '-00:01:01'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(characters_follow_their_tables),          TEST(strings_are_padded_and_searched),
        TEST(a_result_past_the_limit_is_an_error),     TEST(strings_split_into_lists),
        TEST(matches_are_counted_replaced_and_listed), TEST(values_print_as_in_python),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
