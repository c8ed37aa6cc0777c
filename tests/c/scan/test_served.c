/* Scans of a served table, whose host gives the numbers 100, 101 and so on, five at a time. */
#include "scan/served.h"
#include "support/plans.h"

enum {
    ROWS = 23,
    PIECE_ROWS = 5,
    FIRST_VALUE = 100,
};

typedef struct {
    const char *format; /* of the pieces' column */
    int64_t values[ROWS];
    nk_request asked;
    int64_t next;
    int pieces;
    int open_answers;
    bool has_batch;
    const void *buffers[2];
    struct ArrowArray column;
    struct ArrowArray *columns[1];
    struct ArrowSchema field;
    struct ArrowSchema *fields[1];
} host;

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static struct ArrowSchema schema_of(host *self, const char *format)
{
    self->field = (struct ArrowSchema){format, "n", .release = release_schema};
    self->fields[0] = &self->field;
    return (struct ArrowSchema){"+s", .n_children = 1, .children = self->fields, .release = release_schema};
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    host *self = stream->private_data;
    *out = schema_of(self, self->format);
    return 0;
}

static int64_t end_of(const host *self)
{
    return self->asked.scan->predicate ? ROWS : NK_MIN(self->asked.end_row, (int64_t)ROWS);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    host *self = stream->private_data;
    if (!self->has_batch)
        return 0;
    const int64_t rows = NK_MIN(end_of(self) - self->next, (int64_t)PIECE_ROWS);
    self->buffers[1] = &self->values[self->next];
    self->column =
        (struct ArrowArray){rows, .n_buffers = 2, .buffers = self->buffers, .release = release_array};
    self->columns[0] = &self->column;
    *out = (struct ArrowArray){rows,
                               .n_buffers = 1,
                               .n_children = 1,
                               .buffers = self->buffers,
                               .children = self->columns,
                               .release = release_array};
    self->next += rows;
    self->has_batch = false;
    return 0;
}

static nk_status ask(nk_ctx *ctx, void *data, const nk_request *request, void **answer)
{
    host *self = *answer = data;
    self->asked = *request;
    self->next = request->first_row;
    self->pieces = 0;
    self->open_answers++;
    return NK_OK;
}

static nk_status next(nk_ctx *ctx, void *answer, struct ArrowArrayStream *out)
{
    host *self = answer;
    self->has_batch = self->next < end_of(self);
    self->pieces += self->has_batch;
    if (self->has_batch)
        *out = (struct ArrowArrayStream){get_schema, get_next, NULL, release_stream, self};
    return NK_OK;
}

static void finish(void *answer)
{
    ((host *)answer)->open_answers--;
}

static nk_status served_plan(nk_ctx *ctx, host *self, nk_plan **out)
{
    for (int row = 0; row < ROWS; row++)
        self->values[row] = FIRST_VALUE + row;
    const struct ArrowSchema schema = schema_of(self, "l");
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(nk_dataset_of_server(ctx, &(nk_server){self, ask, next, finish}, "numbers", &schema, 2, &dataset));
    return nk_plan_scan(ctx, &(nk_scan){dataset, 2, (int[]){0, NK_ROW_POSITION}, 2}, out);
}

static void assert_rows(test_kit *kit, nk_plan *plan, int64_t first, int64_t count)
{
    AUTO_CELLS cells = test_cells_run(kit->ctx, kit_optimize(kit, plan));
    assert_int_equal(cells.rows, count);
    for (int64_t row = 0; row < count; row++) {
        assert_int_equal(test_cell(&cells, row, 0)->value.int64, FIRST_VALUE + first + row);
        assert_int_equal(test_cell(&cells, row, 1)->value.int64, first + row);
    }
}

static void the_host_is_asked_for_no_more_than_is_needed(void **state)
{
    nk_ctx *ctx = *state;
    host self = {"l"};
    AUTO_KIT kit = {.ctx = ctx};
    nk_plan *all = NULL;
    assert_ok(ctx, served_plan(ctx, &self, &all));
    kit_own(&kit, all);
    nk_expr *is_late =
        kit_call(&kit, "greater", kit_column(&kit, all, 0), kit_integer(&kit, FIRST_VALUE + 6));
    for (int mode = 0; test_enter_mode(ctx, mode); mode++) {
        assert_rows(&kit, all, 0, ROWS);
        assert_rows(&kit, kit_limit(&kit, all, 7, 6), 7, 6);
        assert_int_equal(self.asked.end_row, 13);
        assert_rows(&kit, kit_limit(&kit, kit_filter(&kit, all, is_late), 1, 4), 8, 4);
        assert_int_equal(self.asked.end_row, 5);
        assert_int_equal(self.pieces, 3);
        assert_int_equal(self.open_answers, 0);
    }
}

static nk_status read_all(nk_ctx *ctx, void *self)
{
    NK_AUTO(nk_plan) *plan = NULL;
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(served_plan(ctx, self, &plan));
    return nk_execute(ctx, 1, &plan, &(nk_query_options){0}, &table);
}

static void failures_end_the_answer(void **state)
{
    nk_ctx *ctx = *state;
    host self = {"l"};
    assert_survives_allocation_failures(ctx, read_all, &self);
    self.format = "g";
    assert_int_equal(read_all(ctx, &self), NK_IO);
    assert_message_has(ctx, "the column 'n' of numbers is no longer");
    assert_int_equal(self.open_answers, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_host_is_asked_for_no_more_than_is_needed),
        TEST(failures_end_the_answer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
