/* Files of every format are opened together, queried and saved, while each allocation, read or write fails.
 */
#include "open/open.h"

#include "support/harness.h"
#include "support/memory_files.h"

static const char MESSY[] =
    "Sales\n\nid;price;day;;note\n1;1.234,5;03/04/2025;;caf\xe9\n;;;;\n2;0,5;04/05/2025;;7\n"
    "3;;;;x\nTotal;;;;\n";
static const char *const PATHS[] = {"0/k=1/f.csv", "1/k=2/f.parquet", "2/k=x/f.arrow", "3/f.json",
                                    "4/f.csv.gz"};
static const char *const TARGETS[] = {"o.parquet", "o.arrow", "o.json", "o.csv.gz", "o.table"};

enum {
    FILES = NK_COUNT(PATHS),
    ROWS = 3 * FILES,
};

typedef struct {
    nk_output base;
    test_bytes bytes;
    int64_t appends;
    int64_t failing_append; /* counted from 1; 0 for none */
    bool is_committed;
} test_output;

static nk_status append(nk_ctx *ctx, nk_output *base, const void *bytes, int64_t length)
{
    test_output *self = (test_output *)base;
    if (++self->appends == self->failing_append)
        return NK_FAIL(ctx, NK_IO, "the disk failed");
    put_bytes(&self->bytes, bytes, length);
    return NK_OK;
}

static nk_status commit(nk_ctx *ctx, nk_output *base)
{
    ((test_output *)base)->is_committed = true;
    return NK_OK;
}

typedef struct {
    test_bytes files[FILES];
    test_filesystem filesystem;
    nk_plan *plan; /* of all the files */
    const char *target;
    int64_t failing_append;
} sample;

static nk_status save(nk_ctx *ctx, nk_plan *plan, const sample *self, test_bytes *out)
{
    test_output output = {{self->target, .append = append, .commit = commit},
                          .failing_append = self->failing_append};
    int64_t rows = 0;
    const nk_status status =
        nk_save_output(ctx, plan, &output.base, &(nk_save_options){.query.optimize = true}, &rows);
    assert_int_equal(output.is_committed, status == NK_OK);
    if (out)
        *out = output.bytes;
    else
        test_bytes_free(&output.bytes);
    assert_true(status != NK_OK || out || rows == ROWS);
    return status;
}

static nk_status open_files(nk_ctx *ctx, const sample *self, int first, int count, nk_plan **out)
{
    return nk_open_paths(ctx, count, PATHS + first, &(nk_open_options){.filesystem = &self->filesystem.base},
                         out);
}

static void sample_destroy(sample *self)
{
    nk_plan_unref(self->plan);
    for (int i = 0; i < FILES; i++)
        test_bytes_free(&self->files[i]);
}

#define AUTO_SAMPLE __attribute__((cleanup(sample_destroy))) sample

static void sample_init(nk_ctx *ctx, sample *self)
{
    ctx->settings.threads = 2;
    self->filesystem = test_filesystem_of(self->files);
    put_bytes(&self->files[0], MESSY, sizeof MESSY - 1);
    NK_AUTO(nk_plan) *text = NULL;
    assert_ok(ctx, open_files(ctx, self, 0, 1, &text));
    for (int i = 1; i < FILES; i++) {
        self->target = TARGETS[i - 1];
        assert_ok(ctx, save(ctx, text, self, &self->files[i]));
    }
    assert_ok(ctx, open_files(ctx, self, 0, FILES, &self->plan));
}

static nk_status open_all(nk_ctx *ctx, void *self)
{
    NK_AUTO(nk_plan) *plan = NULL;
    return open_files(ctx, self, 0, FILES, &plan);
}

static nk_status save_all(nk_ctx *ctx, void *self)
{
    return save(ctx, ((sample *)self)->plan, self, NULL);
}

static void the_files_make_one_table(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_SAMPLE self = {0};
    AUTO_BYTES text = {0};
    sample_init(ctx, &self);
    self.target = "o.csv";
    assert_ok(ctx, save(ctx, self.plan, &self, &text));
    put_number(&text, 0, 1);
#define LINES(k) "1,1234.5,2025-04-03,café," k "\n2,0.5,2025-05-04,7," k "\n3,,,x," k "\n"
    assert_string_equal((const char *)text.data,
                        "id,price,day,note,k\n" LINES("1") LINES("2") LINES("x") LINES("") LINES(""));
}

static void any_allocation_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_SAMPLE self = {0};
    sample_init(ctx, &self);
    assert_survives_allocation_failures(ctx, open_all, &self);
    for (int i = 0; i < NK_COUNT(TARGETS); i++) {
        self.target = TARGETS[i];
        assert_survives_allocation_failures(ctx, save_all, &self);
    }
}

static nk_status open_and_save_nested(nk_ctx *ctx, void *self)
{
    NK_AUTO(nk_plan) *plan = NULL;
    AUTO_BYTES text = {0};
    NK_TRY(open_files(ctx, self, 0, 1, &plan));
    return save(ctx, plan, self, &text);
}

static void so_it_may_for_nested_json(void **state)
{
    static const char TEXT[] =
        "{\"a\": [{\"b\": 1, \"\\u00e9\": [\"x\", null]}, {\"b\": 0.5, \"c\": true}]}\n{\"m\": {}}\n";
    AUTO_SAMPLE self = {.filesystem = test_filesystem_of(self.files), .target = "o.table"};
    put_bytes(&self.files[0], TEXT, sizeof TEXT - 1);
    assert_survives_allocation_failures(*state, open_and_save_nested, &self);
}

static void any_read_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_SAMPLE self = {0};
    sample_init(ctx, &self);
    for (int64_t count = 1;; count++) {
        self.filesystem.failing_read = self.filesystem.reads + count;
        NK_AUTO(nk_plan) *plan = NULL;
        nk_status status = open_files(ctx, &self, 0, FILES, &plan);
        status = status == NK_OK ? save(ctx, plan, &self, NULL) : status;
        if (self.filesystem.reads < self.filesystem.failing_read) {
            assert_true(status == NK_OK && count > FILES);
            return;
        }
        assert_int_equal(status, NK_IO);
        assert_message_has(ctx, "the disk failed");
    }
}

static void any_write_may_fail(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_SAMPLE self = {0};
    sample_init(ctx, &self);
    for (int i = 0; i < NK_COUNT(TARGETS); i++) {
        self.target = TARGETS[i];
        for (self.failing_append = 1; save_all(ctx, &self) != NK_OK; self.failing_append++)
            assert_message_has(ctx, "the disk failed");
        assert_true(self.failing_append > 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(the_files_make_one_table), TEST(any_allocation_may_fail),
                                       TEST(so_it_may_for_nested_json), TEST(any_read_may_fail),
                                       TEST(any_write_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
