/* Sessions, results as text, and a source of numbers. */
#include "support/sessions.h"

#include <inttypes.h>

int session_setup(void **state)
{
    nk_session *root;
    nk_session *session;
    assert_succeeds(nk_session_new(NULL, &root, P));
    assert_succeeds(nk_session_set(root, "threads", "3", P));
    assert_succeeds(nk_session_new(root, &session, P));
    nk_session_free(root);
    *state = session;
    return 0;
}

int session_teardown(void **state)
{
    nk_session_free(*state);
    assert_int_equal(nk_pool_current(nk_pool_process()), 0);
    return 0;
}

static void print_value(FILE *text, const char *format, const struct ArrowArray *column, int64_t row)
{
    const uint8_t *valid = column->buffers[0];
    const int64_t *words = column->buffers[1];
    row += column->offset;
    if (valid && !(valid[row / 8] >> row % 8 & 1))
        (void)fputs("null", text);
    else if (strcmp(format, "i") == 0)
        (void)fprintf(text, "%d", ((const int32_t *)column->buffers[1])[row]);
    else if (strcmp(format, "l") == 0)
        (void)fprintf(text, "%" PRId64, words[row]);
    else if (strcmp(format, "g") == 0)
        (void)fprintf(text, "%g", ((const double *)column->buffers[1])[row]);
    else if (strcmp(format, "U") == 0)
        (void)fwrite((const char *)column->buffers[2] + words[row], 1, (size_t)(words[row + 1] - words[row]),
                     text);
    else
        fail_msg("a column has the format %s", format);
}

void assert_rows(const nk_relation *relation, const char *expected)
{
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    char actual[4096] = "";
    FILE *text = fmemopen(actual, sizeof actual, "w");
    assert_succeeds(nk_relation_stream(relation, 2, &stream, P));
    assert_int_equal(stream.get_schema(&stream, &schema), 0);
    for (struct ArrowArray batch;; batch.release(&batch)) {
        if (stream.get_next(&stream, &batch))
            fail_msg("%s", stream.get_last_error(&stream));
        if (!batch.release)
            break;
        for (int64_t cell = 0; cell < batch.length * batch.n_children; cell++) {
            const int64_t c = cell % batch.n_children;
            print_value(text, schema.children[c]->format, batch.children[c], cell / batch.n_children);
            (void)fputc(c + 1 < batch.n_children ? ',' : '\n', text);
        }
    }
    schema.release(&schema);
    stream.release(&stream);
    (void)fclose(text);
    assert_string_equal(actual, expected);
}

void assert_query(nk_session *session, const char *sql, const char *expected)
{
    NK_AUTO(nk_relation) *relation = NULL;
    assert_succeeds(nk_relation_sql(session, sql, 0, NULL, &relation, P));
    assert_rows(relation, expected);
}

nk_code run_query(nk_session *session, const char *sql, nk_problem *problem)
{
    NK_AUTO(nk_relation) *relation = NULL;
    char *text = NULL;
    nk_code code = nk_relation_sql(session, sql, 0, NULL, &relation, problem);
    if (code == NK_SUCCESS)
        code = nk_relation_explain(relation, 1, &text, problem);
    nk_explanation_free(text);
    return code;
}

static void release_integers(struct ArrowArray *array)
{
    free(array->buffers);
    array->release = NULL;
}

int64_t *new_integers(int64_t count, struct ArrowArray *out)
{
    const void **buffers = calloc((size_t)count + 2, sizeof *buffers);
    if (!buffers)
        abort();
    buffers[1] = buffers + 2;
    *out =
        (struct ArrowArray){.length = count, .n_buffers = 2, .buffers = buffers, .release = release_integers};
    return (int64_t *)(buffers + 2);
}

static nk_code read_numbers(void *data, int part, int column, struct ArrowArray *out, nk_problem *problem)
{
    numbers *source = data;
    source->reads[column]++;
    if (source->cancels)
        nk_session_cancel(source->cancels);
    if (part + 1 == source->failing_part) {
        (void)snprintf(problem->message, sizeof problem->message, "the disk is gone");
        return NK_ERROR_IO;
    }
    int64_t *values = new_integers(source->part_rows, out);
    for (int64_t row = 0, n = part * source->part_rows; row < source->part_rows; row++, n++)
        values[row] = column ? n % 3 : n;
    return NK_SUCCESS;
}

static void release_numbers(void *data)
{
    ((numbers *)data)->releases++;
}

nk_code numbers_relation(nk_session *session, numbers *source, int parts, nk_relation **out,
                         nk_problem *problem)
{
    struct ArrowSchema *fields[] = {&(struct ArrowSchema){.format = "l", .name = "n"},
                                    &(struct ArrowSchema){.format = "l", .name = "k"}};
    int64_t *rows = calloc((size_t)parts + 1, sizeof *rows);
    for (int i = 0; rows && i < parts; i++)
        rows[i] = source->part_rows;
    const nk_source_callbacks callbacks = {
        .size = sizeof callbacks,
        .name = "numbers",
        .schema = &(struct ArrowSchema){.format = "+s", .n_children = 2, .children = fields},
        .part_count = parts,
        .part_rows = rows,
        .data = source,
        .release = release_numbers,
        .read = read_numbers,
    };
    const nk_code code = nk_relation_from_source(session, &callbacks, out, problem);
    free(rows);
    return code;
}

void set_numbers(nk_session *session, numbers *source, int parts)
{
    NK_AUTO(nk_relation) *relation = NULL;
    assert_succeeds(numbers_relation(session, source, parts, &relation, P));
    assert_succeeds(nk_session_set_table(session, "numbers", relation, P));
}
