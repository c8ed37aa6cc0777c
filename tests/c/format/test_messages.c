/* Messages that are damaged in every place, between good ones. */
#include "base/bytes.h"
#include "format/messages/messages.h"
#include "support/harness.h"

static const nk_message_column COLUMNS[] = {
    {"n", {.id = NK_INT16}},
    {"s", {.id = NK_STRING}, true},
    {"x", {.id = NK_FLOAT32}, true},
    {"b", {.id = NK_BOOL}, true},
    {"d", {.id = NK_DATE}, true},
    {"t", {.id = NK_TIMESTAMP, .unit = NK_MILLISECOND}, true, NK_SECOND, true},
};
static const char JSON[] = "{\"n\": -7e0, \"s\": \"\\u00e9\\\"\",\n \"o\": [{}], \"x\": 1.5, \"b\": true, "
                           "\"d\": \"1970-01-03\", \"t\": -1.0005}";
static const char CSV[] = "-7,\"\xc3\xa9\"\"\",1.5,True,1970-01-03,1969-12-31T23:59:58.999Z\r\n";

static nk_status count_rejected(nk_ctx *ctx, void *count, int64_t place, const char *why)
{
    assert_int_equal(place, 1);
    assert_true(*why);
    ++*(int *)count;
    return NK_OK;
}

static const uint8_t *values_of(const nk_table *table, int column)
{
    return table->columns[column].chunks[0]->values->data;
}

static void assert_is_the_good_row(const nk_table *table, int64_t row)
{
    const int64_t *offsets = (const int64_t *)values_of(table, 1) + row;
    assert_int_equal(((const int16_t *)values_of(table, 0))[row], -7);
    assert_int_equal(offsets[1] - offsets[0], 3);
    assert_memory_equal(table->columns[1].chunks[0]->bytes->data + offsets[0], "\xc3\xa9\"", 3);
    assert_true(((const float *)values_of(table, 2))[row] == 1.5F);
    assert_int_equal(values_of(table, 3)[row], 1);
    assert_int_equal(((const int32_t *)values_of(table, 4))[row], 2);
    assert_int_equal(((const int64_t *)values_of(table, 5))[row], -1001);
}

/* `other` may be NULL. */
static nk_status read_between(nk_ctx *ctx, const char *good, const nk_csv_word *other)
{
    const nk_csv_word own = {good, (int64_t)strlen(good)};
    const nk_csv_word messages[] = {own, other ? *other : (nk_csv_word){""}, own};
    int rejected = 0;
    const nk_message_options options = {good == CSV ? ',' : 0, {1, &(nk_csv_word){""}},
                                        NK_COUNT(COLUMNS),     COLUMNS,
                                        count_rejected,        &rejected};
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_messages_read(ctx, &options, NK_COUNT(messages), messages, &table));
    assert_int_equal(table->rows + rejected, NK_COUNT(messages));
    assert_is_the_good_row(table, 0);
    assert_is_the_good_row(table, table->rows - 1);
    assert_int_equal(((const int64_t *)values_of(table, NK_COUNT(COLUMNS)))[table->rows - 1], 2);
    return NK_OK;
}

static void a_damaged_message_changes_no_other(void **state)
{
    static const char bytes[] = "\0\n\r\"\\,{[]}:e9-. \xff\xc3";
    const char *const both[] = {JSON, CSV};
    for (int form = 0; form < NK_COUNT(both); form++) {
        const int64_t length = (int64_t)strlen(both[form]);
        for (int64_t place = 0; place < length; place += TEST_STRIDE) {
            assert_ok((nk_ctx *)*state, read_between(*state, both[form], &(nk_csv_word){both[form], place}));
            for (int i = 0; i < NK_COUNT(bytes) - 1; i++) {
                char damaged[sizeof JSON];
                memcpy(damaged, both[form], (size_t)length);
                damaged[place] = bytes[i];
                assert_ok((nk_ctx *)*state,
                          read_between(*state, both[form], &(nk_csv_word){damaged, length}));
            }
        }
    }
}

static nk_status read_good_ones(nk_ctx *ctx, void *unused)
{
    NK_TRY(read_between(ctx, JSON, NULL));
    return read_between(ctx, CSV, NULL);
}

static void any_allocation_may_fail(void **state)
{
    assert_survives_allocation_failures(*state, read_good_ones, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_damaged_message_changes_no_other),
        TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
