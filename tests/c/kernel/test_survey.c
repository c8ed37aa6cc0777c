/* Trends and repeats are found wherever they are, at any distance between the values. */
#include "kernel/survey.h"
#include "support/variants.h"

enum {
    ROWS = 2050
};

static nk_repeats repeats_of(nk_ctx *ctx, const int64_t *values, int64_t count)
{
    nk_repeats found = NK_TOO_SPARSE;
    assert_ok(ctx, nk_survey_repeats(ctx, values, count, &found));
    return found;
}

static void a_fall_or_a_tie_is_found_at_any_place(void **state)
{
    nk_ctx *ctx = *state;
    int64_t values[ROWS];
    for (int i = 0; i < ROWS; i++)
        values[i] = 3 * i - 100;
    assert_int_equal(nk_survey_trend(values, 0), NK_RISING);
    assert_int_equal(nk_survey_trend(values, ROWS), NK_RISING);
    for (int i = 1; i < ROWS; i += 8) {
        values[i] -= 3;
        assert_int_equal(nk_survey_trend(values, ROWS), NK_NEVER_FALLING);
        assert_int_equal(repeats_of(ctx, values, ROWS), NK_REPEATED);
        values[i] -= 1;
        assert_int_equal(nk_survey_trend(values, ROWS), NK_UNORDERED);
        assert_int_equal(repeats_of(ctx, values, ROWS), NK_DISTINCT);
        values[i] += 4;
    }
}

static void repeats_are_found_in_a_modest_range(void **state)
{
    nk_ctx *ctx = *state;
    assert_int_equal(repeats_of(ctx, (int64_t[]){64, -64, 0, 64}, 4), NK_REPEATED);
    assert_int_equal(repeats_of(ctx, (int64_t[]){INT64_MAX, INT64_MAX - 127}, 2), NK_DISTINCT);
    assert_int_equal(repeats_of(ctx, (int64_t[]){INT64_MAX, INT64_MAX - 128}, 2), NK_TOO_SPARSE);
    assert_int_equal(repeats_of(ctx, (int64_t[]){INT64_MAX, INT64_MIN}, 2), NK_TOO_SPARSE);
}

static nk_status check_codes(nk_ctx *ctx, void *sort)
{
    const int64_t values[] = {7, -2, 7, 0, -2};
    int32_t codes[5];
    int64_t distinct[5];
    int64_t found = 0;
    NK_TRY(nk_survey_codes(ctx, values, 5, *(bool *)sort, codes, distinct, &found));
    const int64_t expected[2][3] = {{7, -2, 0}, {-2, 0, 7}};
    assert_int_equal(found, 3);
    assert_memory_equal(distinct, expected[*(bool *)sort], sizeof expected[0]);
    for (int i = 0; i < 5; i++)
        assert_int_equal(distinct[codes[i]], values[i]);
    NK_TRY(nk_survey_codes(ctx, (int64_t[]){INT64_MIN, INT64_MAX}, 2, true, codes, distinct, &found));
    assert_int_equal(found, -1);
    return NK_OK;
}

static void codes_follow_size_or_appearance(void **state)
{
    nk_ctx *ctx = *state;
    assert_survives_allocation_failures(ctx, check_codes, &(bool){true});
    assert_survives_allocation_failures(ctx, check_codes, &(bool){false});
}

static void surveys_can_be_cancelled(void **state)
{
    nk_ctx *ctx = *state;
    const int64_t values[] = {2, 0, 1};
    ctx->control = &(nk_control){.cancelled = true};
    assert_int_equal(nk_survey_repeats(ctx, values, 3, &(nk_repeats){0}), NK_CANCELLED);
    for (int sort = 0; sort < 2; sort++)
        assert_int_equal(
            nk_survey_codes(ctx, values, 3, sort, (int32_t[3]){0}, (int64_t[3]){0}, &(int64_t){0}),
            NK_CANCELLED);
    ctx->control = NULL;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fall_or_a_tie_is_found_at_any_place),
        TEST(repeats_are_found_in_a_modest_range),
        TEST(codes_follow_size_or_appearance),
        TEST(surveys_can_be_cancelled),
    };
    return RUN_ON_EACH_ISA(tests);
}
