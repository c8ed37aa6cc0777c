/* Serialised plans come back as they were, and damaged ones are refused. */
#include "optimize/optimize.h"
#include "plan/serial.h"
#include "support/random_plans.h"

enum {
    MOST_INPUTS = 16
};

static nk_status read_back(nk_ctx *ctx, const nk_serial *serial, const void *bytes, int64_t length,
                           nk_plan **out)
{
    nk_bound_input inputs[MOST_INPUTS];
    assert_true(serial->input_count <= MOST_INPUTS);
    for (int i = 0; i < serial->input_count; i++)
        inputs[i] = (nk_bound_input){serial->inputs[i].dataset, 0, INT64_MAX};
    return nk_plan_deserialize(ctx, bytes, length, (int)serial->input_count, inputs, out);
}

static nk_status round_trip(nk_ctx *ctx, const nk_plan *plan, nk_plan **out)
{
    NK_AUTO_SERIAL serial = {0};
    NK_TRY(nk_plan_serialize(ctx, plan, 0, NULL, &serial));
    return read_back(ctx, &serial, serial.bytes, serial.length, out);
}

static void random_plans_come_back_equal(void **state)
{
    nk_ctx *ctx = *state;
    for (uint64_t seed = 0; seed < test_setting("NOCK_TEST_PLANS", 150 / TEST_STRIDE); seed++) {
        AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
        test_plans_generate(&plans);
        test_node *root = &plans.nodes[plans.count - 1];
        NK_AUTO(nk_plan) *optimized = NULL;
        assert_ok(ctx, nk_optimize(ctx, 1, &root->plan, false, &optimized));
        for (int turn = 0; turn < 2; turn++) {
            const nk_plan *plan = turn ? optimized : root->plan;
            NK_AUTO(nk_plan) *copy = NULL;
            assert_ok(ctx, round_trip(ctx, plan, &copy));
            assert_true(nk_plan_equal(plan, copy));
            AUTO_CELLS rows = test_cells_run(ctx, copy);
            assert_cells_equal(&rows, &root->rows);
        }
    }
}

static void damage_gives_a_plan_or_an_error(void **state)
{
    nk_ctx *ctx = *state;
    for (uint64_t seed = 0; seed < 22; seed += TEST_STRIDE) {
        AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
        test_plans_generate(&plans);
        NK_AUTO_SERIAL serial = {0};
        assert_ok(ctx, nk_plan_serialize(ctx, plans.nodes[plans.count - 1].plan, 0, NULL, &serial));
        for (int64_t place = 0; place < serial.length; place++) {
            char *damaged = malloc((size_t)serial.length);
            assert_non_null(damaged);
            memcpy(damaged, serial.bytes, (size_t)serial.length);
            NK_AUTO(nk_plan) *plan = NULL;
            assert_int_equal(read_back(ctx, &serial, damaged, place, &plan) == NK_OK, false);
            damaged[place] ^= (char)(1 << test_below(&plans, 8));
            const nk_status status = read_back(ctx, &serial, damaged, serial.length, &plan);
            assert_int_equal(plan != NULL, status == NK_OK);
            free(damaged);
        }
    }
}

static nk_status copy_and_drop(nk_ctx *ctx, void *plan)
{
    NK_AUTO(nk_plan) *copy = NULL;
    return round_trip(ctx, plan, &copy);
}

static void any_allocation_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    for (uint64_t seed = 0; seed < 8; seed += TEST_STRIDE) {
        AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
        test_plans_generate(&plans);
        assert_survives_allocation_failures(ctx, copy_and_drop, plans.nodes[plans.count - 1].plan);
    }
}

/* Version 1 of: scan one int64, keep those that are not null, and take the second and third. */
static const char FIXTURE[] = "nkpl\x02\x06"
                              "\x00\x00\x00\x00\x00\x02\x00\x08\x02\x01"
                              "\x02\x00\x02\x00\x04\x00\x06"
                              "not\x00\x02\x04\x00\x0e"
                              "is_null\x00\x02\x00\x08\x00"
                              "\x0e\x00\x02\x02\x02\x04";

static void the_first_version_is_read_and_others_are_named(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_CELLS cells = test_cells_random(ctx, 5, 2, (test_column[]){{NK_INT64, 100}, {NK_STRING, 3}}, 1);
    AUTO_CELLS other = test_cells_random(ctx, 5, 1, (test_column[]){{NK_STRING, 3}}, 1);
    NK_AUTO(nk_plan) *scan = test_cells_scan(ctx, &cells);
    NK_AUTO(nk_plan) *other_scan = test_cells_scan(ctx, &other);
    const nk_bound_input input = {scan->scan.dataset};
    NK_AUTO(nk_plan) *plan = NULL;
    assert_ok(ctx, nk_plan_deserialize(ctx, FIXTURE, sizeof FIXTURE - 1, 1, &input, &plan));
    AUTO_CELLS rows = test_cells_run(ctx, plan);
    assert_int_equal(rows.rows, 2);
    assert_int_equal(test_cell(&rows, 1, 0)->value.int64, test_cell(&cells, 2, 0)->value.int64);

    nk_plan *refused;
    const nk_bound_input strings = {other_scan->scan.dataset};
    assert_int_equal(nk_plan_deserialize(ctx, FIXTURE, sizeof FIXTURE - 1, 1, &strings, &refused), NK_TYPE);
    assert_message_has(ctx, "is string, but the plan was made for int64");
    assert_int_equal(nk_plan_deserialize(ctx, "nkpl\x04", 5, 1, &input, &refused), NK_UNSUPPORTED);
    assert_message_has(ctx, "version 2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(random_plans_come_back_equal),
                                       TEST(damage_gives_a_plan_or_an_error), TEST(any_allocation_may_fail),
                                       TEST(the_first_version_is_read_and_others_are_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
