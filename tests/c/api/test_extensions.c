/* What a host adds through the C library: functions, types, filesystems and sources. */
#include "support/sessions.h"

static void count_release(void *data)
{
    ++*(int *)data;
}

static float mixed(int8_t a, double b, const char *text, int64_t length, float c, int16_t d, bool e)
{
    return (float)(a + b + (double)length + text[0] + c + d + e);
}

static bool is_even(int64_t n)
{
    return n % 2 == 0;
}

static void plain_functions_take_any_mix_of_arguments(void **state)
{
    const nk_function_callbacks functions[] = {
        {sizeof *functions, "mixed", LIST("int8", "float64", "string", "float32", "int16", "bool"), "float32",
         .row = (nk_plain_function)mixed},
        {sizeof *functions, "Is_Even", LIST("int64"), "bool", .row = (nk_plain_function)is_even},
    };
    static numbers source = {.part_rows = 3};
    set_numbers(*state, &source, 2);
    for (int i = 0; i < NK_COUNT(functions); i++)
        assert_succeeds(nk_session_register_function(*state, &functions[i], P));
    assert_query(*state,
                 "select mixed((-n)::int1, 0.5, nullif(k, 1)::text, 0.25::float4, 600::int2, "
                 "true)::float8 - 600 "
                 "from numbers where is_even(n)",
                 "50.75\n50.75\nnull\n");
}

static nk_code halve(void *data, int64_t rows, const struct ArrowArray *arguments, struct ArrowArray *out,
                     nk_problem *problem)
{
    const int64_t *values = (const int64_t *)arguments->buffers[1] + arguments->offset;
    int64_t *halves = new_integers(rows - (values[0] == 4), out);
    for (int64_t row = 0; row < out->length; row++) {
        if (values[row] % 2) {
            (void)snprintf(problem->message, sizeof problem->message, "%d is odd", (int)values[row]);
            return NK_ERROR_VALUE;
        }
        halves[row] = values[row] / 2;
    }
    return NK_SUCCESS;
}

static void a_batch_function_can_fail_and_lives_as_long_as_its_plans(void **state)
{
    static numbers source = {.part_rows = 9};
    int releases = 0;
    nk_function_callbacks function = {sizeof function, "half",        LIST("int64"), "int64",
                                      &releases,       count_release, .batch = halve};
    set_numbers(*state, &source, 1);
    assert_succeeds(nk_session_register_function(*state, &function, P));
    assert_fails(run_query(*state, "select half(n) from numbers", P), NK_ERROR_VALUE, "half: 1 is odd");
    assert_fails(run_query(*state, "select half(n + 4) from numbers where n = 0", P), NK_ERROR_INVALID,
                 "half gave 0 values for 1 rows");
    nk_relation *halves;
    const char *sql = "select half(nullif(n, 2)) from numbers where n % 2 = 0";
    assert_succeeds(nk_relation_sql(*state, sql, 0, NULL, &halves, P));
    function.release = NULL;
    assert_succeeds(nk_session_register_function(*state, &function, P));
    assert_rows(halves, "0\nnull\n2\n3\n4\n");
    assert_int_equal(releases, 0);
    nk_relation_free(halves);
    assert_int_equal(releases, 1);
}

static void add_product(void *state, int64_t a, double b)
{
    *(double *)state += (double)a * b;
}

static void add_state(void *state, const void *other)
{
    *(double *)state += *(const double *)other;
}

static double finish_state(const void *state)
{
    return *(const double *)state;
}

/* The number of places at which a group's values rise. */
static nk_code count_rises(void *data, int64_t count, const int64_t *offsets,
                           const struct ArrowArray *arguments, struct ArrowArray *out, nk_problem *problem)
{
    const int64_t *values = arguments->buffers[1];
    int64_t *rises = new_integers(count, out);
    for (int64_t group = 0; group < count; group++) {
        for (int64_t row = offsets[group] + 1; row < offsets[group + 1]; row++)
            rises[group] += values[row] > values[row - 1];
    }
    return NK_SUCCESS;
}

static nk_code register_aggregates(nk_session *session, nk_problem *problem)
{
    const nk_function_callbacks dot = {sizeof dot,
                                       "dot",
                                       LIST("int64", "float64"),
                                       "float64",
                                       .state_size = sizeof(double),
                                       .update = (nk_plain_function)add_product,
                                       .merge = add_state,
                                       .finish = (nk_plain_function)finish_state};
    const nk_function_callbacks rises = {sizeof rises, "rises", LIST("int64"), "int64",
                                         .groups = count_rises};
    const nk_code code = nk_session_register_function(session, &dot, problem);
    return code ? code : nk_session_register_function(session, &rises, problem);
}

static void aggregates_merge_across_threads_and_keep_their_rows_in_order(void **state)
{
    static numbers source = {.part_rows = 30000};
    set_numbers(*state, &source, 3);
    assert_succeeds(register_aggregates(*state, P));
    assert_query(
        *state,
        "select k, dot(nullif(k, 1), 0.5), rises(n), rises(nullif(k, 0)) from numbers group by k order by k",
        "0,0,29999,null\n1,null,29999,0\n2,30000,29999,0\n");
    assert_query(*state, "select dot(n, 1), rises(n) from numbers where n < 0", "null,null\n");
}

static void the_states_of_aggregates_spill(void **state)
{
    static numbers source = {.part_rows = 100000};
    set_numbers(*state, &source, 3);
    assert_succeeds(register_aggregates(*state, P));
    const char *text = "select count(*), sum(d), max(r) from "
                       "(select dot(2, 0.5) d, rises(n) r from numbers group by n * 7919 % 150000)";
    int64_t peak;
    assert_query(*state, text, "150000,300000,1\n");
    nk_session_memory(*state, NULL, &peak);
    assert_true(peak > 12 << 20);
    assert_succeeds(nk_session_set(*state, "threads", "1", P));
    assert_succeeds(nk_session_set(*state, "memory_limit", "6MiB", P));
    assert_query(*state, text, "150000,300000,1\n");
    assert_succeeds(nk_session_set(*state, "memory_limit", "none", P));
}

static void bad_registrations_are_refused_and_release_their_data(void **state)
{
    int releases = 0;
    const nk_function_callbacks good = {sizeof good,
                                        "f",
                                        LIST("int64"),
                                        "int64",
                                        &releases,
                                        count_release,
                                        .row = (nk_plain_function)is_even};
    struct {
        nk_function_callbacks callbacks;
        void *field_of_a_later_version;
    } bad = {good, &releases};
    bad.callbacks.size = sizeof bad;
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_UNSUPPORTED, "a field");
    bad.callbacks.size = 0;
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_INVALID, "sizeof");
    assert_fails(nk_session_register_function(NULL, &good, P), NK_ERROR_INVALID, "`session`");
    bad.callbacks = good;
    bad.callbacks.batch = halve;
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_INVALID, "exactly one");
    bad.callbacks = good;
    bad.callbacks.result = "decimal(10, 2)";
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_UNSUPPORTED,
                 "cannot give");
    bad.callbacks.result = "timestamp[days]";
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_INVALID, "no type");
    bad.callbacks.result = "timestamp[ms, Europe/Oslo]";
    bad.callbacks.arguments = LIST("string", "binary", "date", "duration[ns]", "int8");
    assert_fails(nk_session_register_function(*state, &bad.callbacks, P), NK_ERROR_UNSUPPORTED, "at most 6");
    assert_int_equal(releases, 7);
}

static void an_extension_type_converts_to_and_from_its_storage(void **state)
{
    static const char metadata[] = "\1\0\0\0\24\0\0\0ARROW:extension:name\10\0\0\0acme.sku";
    const struct ArrowSchema type = {.format = "u", .metadata = metadata};
    assert_fails(nk_session_register_type(*state, "date", &type, P), NK_ERROR_INVALID, "own types");
    assert_succeeds(nk_session_register_type(*state, "sku", &type, P));
    NK_AUTO(nk_relation) *marked = NULL;
    NK_AUTO(nk_relation) *plain = NULL;
    const char *sql =
        "select sku(code) as item from (values ('a code longer than a view'), (null), ('b')) t(code)";
    assert_succeeds(nk_relation_sql(*state, sql, 0, NULL, &marked, P));
    assert_string_equal(nk_relation_column_type(marked, 0), "sku");
    struct ArrowSchema schema;
    assert_succeeds(nk_relation_schema(marked, &schema, P));
    assert_string_equal(schema.children[0]->format, "u");
    assert_non_null(memmem(schema.children[0]->metadata, sizeof metadata - 1, "acme.sku", 8));
    schema.release(&schema);
    assert_succeeds(nk_relation_select(marked, "sku_storage(item)", 0, NULL, &plain, P));
    assert_rows(plain, "a code longer than a view\nnull\nb\n");
}

/* A filesystem with room for one file. */
typedef struct {
    char bytes[4096];
    int64_t size;
    int64_t written;
    atomic_int open_files;
} shelf;

static nk_code shelf_open(void *data, const char *path, void **file, int64_t *size, nk_problem *problem)
{
    shelf *self = *file = data;
    *size = self->size;
    self->open_files += self->size > 0;
    (void)snprintf(problem->message, sizeof problem->message, "the shelf is empty");
    return self->size ? NK_SUCCESS : NK_ERROR_IO;
}

static nk_code shelf_read(void *file, int64_t offset, int64_t length, void *out, nk_problem *problem)
{
    memcpy(out, ((shelf *)file)->bytes + offset, (size_t)length);
    return NK_SUCCESS;
}

static void shelf_close(void *file)
{
    ((shelf *)file)->open_files--;
}

static nk_code shelf_create(void *data, const char *path, void **file, nk_problem *problem)
{
    shelf *self = *file = data;
    self->written = 0;
    self->open_files++;
    return NK_SUCCESS;
}

static nk_code shelf_append(void *file, const void *bytes, int64_t length, nk_problem *problem)
{
    shelf *self = file;
    if (self->written + length > (int64_t)sizeof self->bytes) {
        (void)snprintf(problem->message, sizeof problem->message, "the shelf is full");
        return NK_ERROR_IO;
    }
    memcpy(self->bytes + self->written, bytes, (size_t)length);
    self->written += length;
    return NK_SUCCESS;
}

static nk_code shelf_finish(void *file, int keep, nk_problem *problem)
{
    shelf *self = file;
    self->size = keep ? self->written : 0;
    self->open_files--;
    return NK_SUCCESS;
}

static nk_code register_shelf(nk_session *session, shelf *self, nk_problem *problem)
{
    const nk_filesystem_callbacks callbacks = {sizeof callbacks, "shelf",     self,        NULL,
                                               shelf_open,       shelf_read,  shelf_close, shelf_create,
                                               shelf_append,     shelf_finish};
    return nk_session_register_filesystem(session, &callbacks, problem);
}

static void count_note(void *data, const char *path, nk_note_kind kind, const char *note)
{
    *(int *)data += strcmp(path, "shelf://a.csv") == 0 && kind == NK_NOTE_UNUSUAL;
}

static void a_filesystem_is_written_and_read_in_every_format(void **state)
{
    static const char *const PATHS[] = {"shelf://a.parquet", "shelf://a.arrow", "shelf://a.jsonl.gz",
                                        "shelf://a.csv"};
    static shelf files;
    static numbers source = {.part_rows = 4000};
    NK_AUTO(nk_relation) *rows = NULL;
    set_numbers(*state, &source, 1);
    assert_succeeds(register_shelf(*state, &files, P));
    assert_succeeds(
        nk_relation_sql(*state, "select n, 'x' || k as s from numbers limit 2", 0, NULL, &rows, P));
    for (int i = 0; i < NK_COUNT(PATHS); i++) {
        NK_AUTO(nk_relation) *read = NULL;
        int64_t count;
        assert_succeeds(nk_relation_write(rows, PATHS[i], NULL, &count, P));
        assert_int_equal(count, 2);
        assert_succeeds(nk_relation_open(*state, PATHS[i], LIST("first_rows", "1"), &read, P));
        assert_rows(read, "0,x0\n");
    }
    int notes = 0;
    nk_session_listen(*state, count_note, &notes);
    assert_succeeds(nk_relation_write(rows, "shelf://a.csv", LIST("sep", ";"), NULL, P));
    assert_query(*state, "select max(s) from 'shelf://a.csv'", "x1\n");
    assert_int_equal(notes, 1);
    assert_fails(run_query(*state, "copy (select * from numbers) to 'shelf://b.csv'", P), NK_ERROR_IO,
                 "shelf://b.csv: the shelf is full");
    assert_fails(run_query(*state, "select * from 'shelf://b.csv'", P), NK_ERROR_IO, "the shelf is empty");
    assert_int_equal(files.open_files, 0);
}

static void a_source_is_read_only_where_it_is_needed(void **state)
{
    static numbers source = {.part_rows = 20000};
    set_numbers(*state, &source, 40);
    assert_query(*state, "select count(*) from numbers", "800000\n");
    assert_query(*state, "select n from numbers limit 2 offset 59999", "59999\n60000\n");
    assert_int_equal(source.reads[0], 2);
    assert_query(*state, "select max(n) from numbers", "799999\n");
    assert_int_equal(source.reads[1], 0);
    source.failing_part = 8;
    assert_fails(run_query(*state, "select max(k) from numbers", P), NK_ERROR_IO,
                 "numbers, part 7, column 'k': the disk is gone");
}

static nk_code use_everything(nk_session *parent, numbers *source, shelf *files, nk_problem *problem)
{
    NK_AUTO(nk_session) *session = NULL;
    NK_AUTO(nk_relation) *table = NULL;
    NK_AUTO(nk_relation) *groups = NULL;
    NK_AUTO(nk_relation) *copy = NULL;
    struct ArrowArrayStream stream;
    const bool failed = nk_session_new(parent, &session, problem) ||
                        numbers_relation(session, source, 2, &table, problem) ||
                        register_aggregates(session, problem) || register_shelf(session, files, problem) ||
                        nk_relation_group(table, "k", "dot(n, 2), rises(n)", &groups, problem) ||
                        nk_relation_stream(groups, 0, &stream, problem) ||
                        nk_relation_from_stream(session, &stream, &copy, problem) ||
                        nk_relation_write(copy, "shelf://a.csv", NULL, NULL, problem);
    return failed ? problem->code : NK_SUCCESS;
}

static void any_allocation_may_fail(void **state)
{
    static shelf files;
    assert_succeeds(nk_session_set(*state, "threads", "1", P));
    const int64_t before = nk_pool_current(nk_pool_process());
    nk_problem problem = {NK_ERROR_MEMORY};
    for (int64_t n = 0; problem.code != NK_SUCCESS; n += TEST_STRIDE) {
        numbers source = {.part_rows = 4};
        nk_pool_fail_after(nk_pool_process(), n);
        problem.code = use_everything(*state, &source, &files, &problem);
        nk_pool_fail_after(nk_pool_process(), -1);
        /* A stream's consumer sees only that it failed, and its message. */
        if (problem.code != NK_SUCCESS && problem.code != NK_ERROR_MEMORY &&
            !strstr(problem.message, "memory"))
            fail_msg("allocation %d: %s", (int)n, problem.message);
        assert_int_equal(nk_pool_current(nk_pool_process()), before);
        assert_in_range(source.releases, n > 2, 1);
        assert_int_equal(files.open_files, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SESSION_TEST(plain_functions_take_any_mix_of_arguments),
        SESSION_TEST(a_batch_function_can_fail_and_lives_as_long_as_its_plans),
        SESSION_TEST(aggregates_merge_across_threads_and_keep_their_rows_in_order),
        SESSION_TEST(the_states_of_aggregates_spill),
        SESSION_TEST(bad_registrations_are_refused_and_release_their_data),
        SESSION_TEST(an_extension_type_converts_to_and_from_its_storage),
        SESSION_TEST(a_filesystem_is_written_and_read_in_every_format),
        SESSION_TEST(a_source_is_read_only_where_it_is_needed),
        SESSION_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
