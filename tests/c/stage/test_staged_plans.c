/* Random plans give the same rows when they are cut into stages, and each is serialised and run in pieces.
 * NOCK_TEST_PLANS sets how many plans are tried, and NOCK_TEST_SEED the first. */
#include "exec/piece.h"
#include "plan/serial.h"
#include "stage/stages.h"
#include "support/random_plans.h"

enum {
    MOST_RUNS = 64,
    MOST_INPUTS = 64,
};

typedef struct {
    int number;
    nk_table *rows;
} run_output;

typedef struct {
    int count;
    run_output runs[MOST_RUNS];
} stage_output;

/* What Beam does, in one thread. */
typedef struct {
    nk_ctx *ctx;
    nk_staging how;
    nk_source sources[TEST_MOST_NODES];
    int pieces;
    nk_stages stages;
    stage_output *outputs;
} carrier;

static void carrier_destroy(carrier *self)
{
    for (int i = 0; self->outputs && i < self->stages.count; i++) {
        for (int r = 0; r < self->outputs[i].count; r++)
            nk_table_unref(self->outputs[i].runs[r].rows);
    }
    nk_free(self->outputs);
    nk_stages_destroy(&self->stages);
}

static const int64_t *last_column(const nk_table *table)
{
    return (const int64_t *)table->columns[table->column_count - 1].chunks[0]->values->data;
}

static int64_t rows_before_part(const nk_table *table, int part)
{
    int64_t row = 0;
    while (row < table->rows && last_column(table)[row] < part)
        row++;
    return row;
}

/* What a stage has sent to `part`: all, if that is negative. */
static nk_table *received(const carrier *self, int stage, int part, int width, const nk_field *fields)
{
    nk_ctx *ctx = self->ctx;
    const stage_output *sent = &self->outputs[stage];
    int64_t firsts[MOST_RUNS], counts[MOST_RUNS], rows = 0;
    for (int r = 0; r < sent->count; r++) {
        const nk_table *own = sent->runs[r].rows;
        const bool has_labels = self->stages.stages[stage].has_labels;
        firsts[r] = has_labels ? rows_before_part(own, part) : 0;
        counts[r] = (has_labels ? rows_before_part(own, part + 1) : part > 0 ? 0 : own->rows) - firsts[r];
        rows += counts[r];
    }
    nk_table *table;
    assert_ok(ctx, nk_table_new(ctx, rows, width, &table));
    for (int c = 0; c < width; c++) {
        nk_array *chunks[MOST_RUNS];
        for (int r = 0; r < sent->count; r++)
            assert_ok(ctx, nk_array_slice(ctx, sent->runs[r].rows->columns[c].chunks[0], firsts[r], counts[r],
                                          &chunks[r]));
        assert_ok(ctx, nk_table_set_column(ctx, table, c, "", fields[c].type, sent->count, chunks));
        for (int r = 0; r < sent->count; r++)
            nk_array_unref(chunks[r]);
    }
    return table;
}

static nk_table *one_number(nk_ctx *ctx, int64_t number)
{
    NK_AUTO(nk_array) *array = NULL;
    nk_table *table;
    assert_ok(ctx, nk_array_new(ctx, nk_type_of(NK_INT64), 1, &array));
    assert_ok(ctx, nk_buffer_new(ctx, sizeof number, &array->values));
    memcpy(array->values->data, &number, sizeof number);
    assert_ok(ctx, nk_table_new(ctx, 1, 1, &table));
    assert_ok(ctx, nk_table_set_column(ctx, table, 0, "", array->type, 1, &array));
    return table;
}

static nk_dataset *fill_port(const carrier *self, const nk_port *port, bool is_part, int number)
{
    nk_ctx *ctx = self->ctx;
    const int width = nk_dataset_column_count(port->dataset);
    NK_AUTO(nk_table) *table = NULL;
    if (port->kind == NK_PORT_SHUFFLED || port->kind == NK_PORT_SIDE) {
        const int part = port->kind == NK_PORT_SIDE ? -1 : is_part ? number : NK_MOST_PIECES;
        table = received(self, port->stage, part, width, nk_dataset_fields(port->dataset));
    } else if (port->kind == NK_PORT_ROWS_BEFORE) {
        const stage_output *counts = &self->outputs[port->stage];
        int64_t total = 0;
        for (int r = 0; r < counts->count; r++)
            total += counts->runs[r].number < number ? last_column(counts->runs[r].rows)[0] : 0;
        table = one_number(ctx, total);
    } else if (port->kind == NK_PORT_FIRST_NUMBER) {
        table = one_number(ctx, (int64_t)number << NK_PIECE_SHIFT);
    } else {
        assert_ok(ctx, nk_table_new(ctx, is_part && number == 0, 0, &table));
    }
    nk_dataset *dataset;
    assert_ok(ctx, nk_dataset_of_table(ctx, table, &dataset));
    return dataset;
}

/* `driver` is the input of which a piece is read, or -1 for a part. */
static void run_once(carrier *self, int stage, const nk_serial *serial, int driver, int number)
{
    nk_ctx *ctx = self->ctx;
    const nk_stage *own = &self->stages.stages[stage];
    nk_bound_input inputs[MOST_INPUTS];
    assert_true(serial->input_count <= MOST_INPUTS);
    for (int i = 0; i < serial->input_count; i++) {
        nk_dataset *dataset = serial->inputs[i].dataset;
        const int64_t rows = i == driver ? nk_dataset_rows(dataset) : 0;
        const nk_port *port = NULL;
        for (int p = 0; p < own->port_count; p++)
            port = own->ports[p].dataset == dataset ? &own->ports[p] : port;
        inputs[i] =
            (nk_bound_input){port ? fill_port(self, port, driver < 0, number) : nk_dataset_ref(dataset),
                             rows * number / self->pieces, rows * (number + 1) / self->pieces};
    }
    NK_AUTO(nk_plan) *plan = NULL;
    assert_ok(ctx, nk_plan_deserialize(ctx, serial->bytes, serial->length, (int)serial->input_count, inputs,
                                       &plan));
    for (int i = 0; i < serial->input_count; i++)
        nk_dataset_unref(inputs[i].dataset);
    stage_output *output = &self->outputs[stage];
    assert_true(output->count < MOST_RUNS);
    run_output *run = &output->runs[output->count++];
    run->number = number;
    assert_ok(ctx,
              nk_execute_piece(ctx, plan, number, driver < 0 ? self->how.parts : self->pieces, &run->rows));
}

static void run_stage(carrier *self, int stage)
{
    const nk_stage *own = &self->stages.stages[stage];
    NK_AUTO_SERIAL serial = {0};
    assert_ok(self->ctx, nk_plan_serialize(self->ctx, own->plan, 0, NULL, &serial));
    bool has_parts = !own->is_split;
    for (int p = 0; p < own->port_count; p++)
        has_parts |= own->ports[p].kind == NK_PORT_SHUFFLED;
    for (int number = 0; number < NK_MAX(self->pieces, self->how.parts); number++) {
        for (int i = 0; i < serial.input_count && number < self->pieces; i++) {
            if (serial.inputs[i].is_split)
                run_once(self, stage, &serial, i, number);
        }
        if (has_parts && number < (own->is_split ? self->how.parts : 1))
            run_once(self, stage, &serial, -1, number);
    }
}

static void choose_sources(carrier *self, test_plans *plans)
{
    self->how.sources = self->sources;
    for (const test_node *node = plans->nodes; node < plans->nodes + plans->count; node++) {
        if (node->plan->kind == NK_PLAN_SCAN && test_below(plans, 6))
            self->sources[self->how.source_count++] = (nk_source){node->plan->scan.dataset};
    }
}

static void check_result(const carrier *self, int stage, const test_node *root)
{
    nk_ctx *ctx = self->ctx;
    NK_AUTO(nk_table) *table = received(self, stage, -1, root->plan->column_count, root->plan->fields);
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_AUTO(nk_plan) *scan = NULL;
    int columns[4 * TEST_MOST_COLUMNS];
    for (int c = 0; c < table->column_count; c++)
        columns[c] = c;
    assert_ok(ctx, nk_dataset_of_table(ctx, table, &dataset));
    assert_ok(ctx, nk_plan_scan(ctx, &(nk_scan){dataset, table->column_count, columns, table->column_count},
                                &scan));
    AUTO_CELLS rows = test_cells_run(ctx, scan);
    if (self->how.collects)
        assert_cells_equal(&rows, &root->rows);
    else
        assert_cells_equal_in_any_order(ctx, &rows, &root->rows);
}

static uint64_t seed_in_hand;

static void check_seed(nk_ctx *ctx, uint64_t seed)
{
    static const int64_t LEAST_SPLIT[] = {0, 0, 0, 3, 25};
    ctx->settings = (nk_settings){1, 1024, 4096};
    AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
    test_plans_generate(&plans);
    const test_node *roots[] = {&plans.nodes[plans.count - 1], test_any_node(&plans)};
    __attribute__((cleanup(carrier_destroy))) carrier self = {ctx, {1 + test_below(&plans, 5)}};
    self.how.collects = test_below(&plans, 3);
    self.pieces = 1 + test_below(&plans, 5);
    choose_sources(&self, &plans);
    ctx->settings.least_shared_rows = LEAST_SPLIT[test_below(&plans, NK_COUNT(LEAST_SPLIT))];
    const int count = test_below(&plans, 4) ? 1 : 2;
    assert_ok(ctx, nk_cut_stages(ctx, count, (nk_plan *[]){roots[0]->plan, roots[1]->plan}, &self.how,
                                 &self.stages));
    assert(self.stages.results);
    self.outputs = nk_alloc_zeroed(ctx, self.stages.count, sizeof *self.outputs);
    assert_non_null(self.outputs);
    ctx->settings.threads = test_below(&plans, 8) ? 1 : 2;
    ctx->settings.batch_rows = ctx->settings.morsel_rows = 3 + test_below(&plans, 30);
    for (int stage = 0; stage < self.stages.count; stage++)
        run_stage(&self, stage);
    for (int root = 0; root < NK_MIN(count, NK_COUNT(roots)); root++)
        check_result(&self, self.stages.results[root], roots[root]);
}

static void plans_give_the_same_rows_in_stages(void **state)
{
    const uint64_t first = test_setting("NOCK_TEST_SEED", 0);
    const uint64_t count = test_setting("NOCK_TEST_PLANS", 150 / TEST_STRIDE);
    for (seed_in_hand = first; seed_in_hand < first + count; seed_in_hand++)
        check_seed(*state, seed_in_hand);
}

static nk_status cut_or_refuse(nk_ctx *ctx, void *argument)
{
    nk_plan *plan = argument;
    const nk_plan *scan = plan;
    while (scan->input_count)
        scan = scan->inputs[0];
    NK_AUTO_STAGES stages = {0};
    const nk_source source = {scan->scan.dataset, plan->depth % 2};
    const nk_status status = nk_cut_stages(ctx, 1, &plan, &(nk_staging){3, 1, &source, true}, &stages);
    return status == NK_VALUE && source.is_unordered ? NK_OK : status;
}

static void any_allocation_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    for (uint64_t seed = 0; seed < 6; seed += TEST_STRIDE) {
        AUTO_RANDOM_PLANS plans = {.kit.ctx = ctx, .seed = seed << 24};
        test_plans_generate(&plans);
        assert_survives_allocation_failures(ctx, cut_or_refuse, plans.nodes[plans.count - 1].plan);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(any_allocation_may_fail),
                                       TEST(plans_give_the_same_rows_in_stages)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (failures)
        print_error("to repeat a plan: NOCK_TEST_PLANS=1 NOCK_TEST_SEED=%llu\n",
                    (unsigned long long)seed_in_hand);
    return failures;
}
