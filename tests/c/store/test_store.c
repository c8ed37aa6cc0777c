/* The object store through nock.h, and through its own header where allocations must fail. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "column/span_import.h"
#include "store/folders.h"
#include "store/layout.h"
#include "support/arrow_samples.h"
#include "support/sessions.h"

enum {
    UNIT = 16 * 4096,
    UNIT_VALUES = (UNIT - 4096) / 8,
};

static char root[64], memory[80], disk[80];
static const nk_store_settings SETTINGS = {memory, disk, 3 * UNIT};

/* These three take the place of the C library's, for what a test cannot arrange. */

static atomic_int full_folders; /* 1 for that in memory, 2 for that on disk */
static bool lacks_proc;
static uid_t user_shift;

int posix_fallocate(int descriptor, off_t offset, off_t length)
{
    char link[32], path[256] = {0};
    (void)snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0 || full_folders & (strstr(path, "/disk/") ? 2 : 1))
        return ENOSPC;
    return ftruncate(descriptor, offset + length) ? errno : 0;
}

int faccessat(int folder, const char *path, int mode, int flags)
{
    return lacks_proc ? -1 : (int)syscall(SYS_faccessat, folder, path, mode);
}

uid_t geteuid(void)
{
    return (uid_t)syscall(SYS_geteuid) + user_shift;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *walk)
{
    return remove(path);
}

static int64_t count_files(const char *folder, const char *pattern)
{
    char path[128];
    glob_t found;
    (void)snprintf(path, sizeof path, "%s/%s", folder, pattern);
    const int64_t count = glob(path, 0, NULL, &found) == 0 ? (int64_t)found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static int64_t descriptors_before;

static int folders_setup(void **state)
{
    if (!mkdtemp(memcpy(root, "/tmp/nock-store-test-XXXXXX", sizeof "/tmp/nock-store-test-XXXXXX")))
        return -1;
    (void)snprintf(memory, sizeof memory, "%s/memory", root);
    (void)snprintf(disk, sizeof disk, "%s/disk", root);
    full_folders = user_shift = lacks_proc = 0;
    descriptors_before = count_files("/proc/self/fd", "*");
    return test_setup(state);
}

static int folders_teardown(void **state)
{
    assert_int_equal(count_files("/proc/self/fd", "*"), descriptors_before);
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS) | test_teardown(state);
}

#define STORE_TEST(function) cmocka_unit_test_setup_teardown(function, folders_setup, folders_teardown)

/* A stream of one batch with a column for each of Arrow's layouts, less its first rows. */
typedef struct {
    struct ArrowArrayStream stream;
    int64_t skipped;
    bool has_ended;
    struct ArrowSchema *fields[ARROW_SAMPLE_COUNT];
    struct ArrowArray *columns[ARROW_SAMPLE_COUNT];
} samples;

static void forget_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void forget_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void forget_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

static int samples_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    *out = (struct ArrowSchema){"+s", .n_children = ARROW_SAMPLE_COUNT,
                                .children = ((samples *)stream)->fields, .release = forget_schema};
    return 0;
}

static int samples_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    static const void *no_nulls;
    samples *self = (samples *)stream;
    *out = (struct ArrowArray){ARROW_SAMPLE_ROWS - self->skipped,
                               0,
                               self->skipped,
                               1,
                               ARROW_SAMPLE_COUNT,
                               &no_nulls,
                               self->columns,
                               .release = self->has_ended ? NULL : forget_array};
    self->has_ended = true;
    return 0;
}

static nk_status put_tree(nk_ctx *ctx, const char *name, int64_t skipped)
{
    samples table = {{samples_schema, samples_next, .release = forget_stream}, skipped};
    for (int i = 0; i < ARROW_SAMPLE_COUNT; i++) {
        table.fields[i] = arrow_samples[i].schema;
        table.columns[i] = arrow_samples[i].array;
    }
    const nk_item *const items[] = {
        &(nk_item){sizeof(nk_item), NK_ITEM_TABLE, "table", .stream = &table.stream},
        &(nk_item){sizeof(nk_item), NK_ITEM_TENSOR, "tensor", .data = (const int16_t[]){1, 2, 3, 4, 5, 6},
                   .type = "int16", .dimensions = 2, .shape = (const int64_t[]){2, 3}},
        &(nk_item){sizeof(nk_item), NK_ITEM_TEXT, "text", "a note", 8, .data = "12345678 and no more"},
        &(nk_item){sizeof(nk_item), NK_ITEM_BYTES, "bytes", .integer = 2, .data = "\0\xff"},
        &(nk_item){sizeof(nk_item), NK_ITEM_REAL, "real", .real = 0.5},
    };
    const nk_item dict = {sizeof dict, NK_ITEM_DICT, .count = NK_COUNT(items), .items = items};
    return nk_object_create(ctx, &SETTINGS, name, &dict, true, NULL);
}

static nk_item block_of(const int64_t *values)
{
    static const int64_t shape[] = {UNIT_VALUES};
    return (nk_item){sizeof(nk_item), NK_ITEM_TENSOR,  .data = values,
                     .type = "int64", .dimensions = 1, .shape = shape};
}

static nk_status put_block(nk_ctx *ctx, const char *name, int64_t value)
{
    int64_t values[UNIT_VALUES];
    for (int i = 0; i < UNIT_VALUES; i++)
        values[i] = value;
    const nk_item block = block_of(values);
    return nk_object_create(ctx, &SETTINGS, name, &block, true, NULL);
}

/* -1 if it is missing or its values differ. */
static int64_t value_of_block(nk_ctx *ctx, const char *name)
{
    NK_AUTO(nk_object) *object = NULL;
    if (nk_object_get(ctx, &SETTINGS, name, 0, &object) != NK_OK || !object)
        return -1;
    const int64_t *values = object->root.data;
    return memcmp(values, values + 1, 8 * (UNIT_VALUES - 1)) == 0 ? values[0] : -1;
}

/* The one batch of the tree's table, which outlives its stream and its object. */
static nk_status get_batch(nk_ctx *ctx, const char *name, struct ArrowArray *out)
{
    NK_AUTO(nk_object) *object = NULL;
    struct ArrowArrayStream stream;
    struct ArrowSchema schema;
    NK_TRY(nk_object_get(ctx, &SETTINGS, name, 0, &object));
    NK_TRY(nk_object_open_table(ctx, object, object->root.count ? object->root.items[0] : &object->root,
                                &stream));
    int code = stream.get_schema(&stream, &schema);
    if (!code) {
        schema.release(&schema);
        code = stream.get_next(&stream, out);
    }
    const nk_status status =
        code ? NK_FAIL(ctx, code == ENOMEM ? NK_NO_MEMORY : NK_CORRUPT, "%s", stream.get_last_error(&stream))
             : NK_OK;
    stream.release(&stream);
    return status;
}

static void a_tree_comes_back(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO(nk_object) *object = NULL;
    assert_ok(ctx, put_tree(ctx, "a/tree", 0));
    assert_ok(ctx, nk_object_get(ctx, &SETTINGS, "a/tree", 0, &object));
    const nk_item *const *items = nk_object_root(object)->items;
    assert_int_equal(nk_object_root(object)->count, 5);
    assert_string_equal(items[1]->key, "tensor");
    assert_string_equal(items[1]->type, "int16");
    assert_memory_equal(items[1]->shape, ((const int64_t[]){2, 3}), 16);
    assert_memory_equal(items[1]->data, ((const int16_t[]){1, 2, 3, 4, 5, 6}), 12);
    assert_string_equal(items[2]->data, "12345678");
    assert_string_equal(items[2]->note, "a note");
    assert_memory_equal(items[3]->data, "\0\xff", 2);
    assert_true(items[3]->integer == 2 && items[4]->real == 0.5);
}

static void every_layout_comes_back_from_any_row(void **state)
{
    nk_ctx *ctx = *state;
    for (int skipped = 0; skipped <= ARROW_SAMPLE_ROWS; skipped++) {
        struct ArrowArray batch;
        assert_ok(ctx, put_tree(ctx, "tree", skipped));
        assert_ok(ctx, get_batch(ctx, "tree", &batch));
        assert_int_equal(batch.length, ARROW_SAMPLE_ROWS - skipped);
        for (int c = 0; c < ARROW_SAMPLE_COUNT; c++) {
            nk_type type;
            nk_span span;
            nk_vector got, expected;
            assert_ok(ctx, arrow_sample_pack(ctx, arrow_samples[c], &expected));
            assert_ok(ctx, nk_type_carry(ctx, arrow_samples[c].schema, &type));
            assert_ok(ctx,
                      nk_span_describe(ctx, &ctx->scratch, nk_type_carried(type), batch.children[c], &span));
            assert_ok(ctx, nk_span_pack(ctx, type, &span, NULL, 0, NULL, batch.length, &got));
            for (int row = 0; row < batch.length; row++) {
                const bool is_valid = !expected.valid || expected.valid[skipped + row];
                assert_int_equal(!got.valid || got.valid[row], is_valid);
                assert_true(!is_valid || nk_string_equal((const nk_string *)got.values + row,
                                                         (const nk_string *)expected.values + skipped + row));
            }
        }
        struct ArrowArray moved = *batch.children[0];
        batch.children[0]->release = NULL;
        batch.release(&batch);
        assert_int_equal(((const int32_t *)moved.buffers[1])[0], 0);
        moved.release(&moved);
    }
}

static nk_status use_everything(nk_ctx *ctx, void *unused)
{
    NK_AUTO(nk_object) *draft = NULL;
    struct ArrowArray batch;
    int64_t count, bytes;
    nk_store_entry *entries;
    bool was_there;
    const nk_item zeros = block_of(NULL);
    NK_TRY(nk_catalog_clean(ctx, &SETTINGS, &count, &bytes));
    NK_TRY(put_tree(ctx, "tree", 1));
    NK_TRY(put_block(ctx, "a", 1));
    NK_TRY(put_block(ctx, "b", 2));
    NK_TRY(nk_object_create(ctx, &SETTINGS, "c", &zeros, false, &draft));
    NK_TRY(nk_object_seal(ctx, draft));
    NK_TRY(get_batch(ctx, "tree", &batch));
    batch.release(&batch);
    NK_TRY(nk_catalog_list(ctx, &SETTINGS, &count, &entries));
    assert_true(count == 4 && entries[2].is_pinned && entries[3].is_on_disk);
    return nk_catalog_delete(ctx, &SETTINGS, "a", &was_there);
}

static void any_allocation_may_fail(void **state)
{
    assert_survives_allocation_failures(*state, use_everything, NULL);
}

static void a_damaged_description_is_an_error_or_harmless(void **state)
{
    nk_ctx *ctx = *state;
    char path[128];
    nk_object_header header;
    assert_ok(ctx, put_tree(ctx, "tree", 0));
    (void)snprintf(path, sizeof path, "%s/tree.nock", memory);
    assert_int_equal(chmod(path, 0600), 0);
    NK_AUTO_CLOSE int file = open(path, O_RDWR);
    assert_int_equal(pread(file, &header, sizeof header, 0), sizeof header);
    int64_t refused = 0, tried = 0;
    for (int64_t at = 0; at < (int64_t)sizeof header + header.description_size; at += 8 * TEST_STRIDE) {
        int64_t word;
        assert_int_equal(pread(file, &word, 8, at), 8);
        const int64_t wrong[] = {word ^ 1, word ^ 64, -1, INT64_MAX, INT64_MIN, header.size, word};
        for (int i = 0; i < NK_COUNT(wrong); i++, tried++) {
            struct ArrowArray batch;
            assert_int_equal(pwrite(file, &wrong[i], 8, at), 8);
            const nk_status status = get_batch(ctx, "tree", &batch);
            assert_true(status == NK_OK || (wrong[i] != word && status != NK_NO_MEMORY));
            if (status == NK_OK && batch.release)
                batch.release(&batch);
            refused += status != NK_OK;
        }
    }
    assert_true(refused > tried / 3);
}

static void without_room_in_memory_objects_go_to_disk_and_without_any_nothing_is_lost(void **state)
{
    nk_ctx *ctx = *state;
    assert_ok(ctx, put_block(ctx, "a", 1));
    full_folders = 1;
    assert_ok(ctx, put_block(ctx, "b", 2));
    full_folders = 3;
    assert_int_equal(put_block(ctx, "a", 3), NK_IO);
    assert_int_equal(ctx->error.system_errno, ENOSPC);
    assert_message_has(ctx, "memory has no room either");
    full_folders = 2;
    assert_ok(ctx, put_block(ctx, "c", 3));
    assert_ok(ctx, put_block(ctx, "d", 4));
    assert_int_equal(put_block(ctx, "e", 5), NK_IO);
    for (int i = 0; i < 5; i++)
        assert_int_equal(value_of_block(ctx, (const char[]){'a' + i, 0}), i < 4 ? i + 1 : -1);
    assert_true(count_files(memory, "*") == 4 && count_files(disk, "*/*") == 1);
}

static void drafts_that_need_names_are_removed_only_when_their_writer_is_gone(void **state)
{
    nk_ctx *ctx = *state;
    NK_AUTO(nk_object) *draft = NULL;
    const nk_item zeros = block_of(NULL);
    char path[128];
    int64_t count;
    nk_store_entry *entries;
    lacks_proc = true;
    assert_ok(ctx, nk_object_create(ctx, &SETTINGS, "z", &zeros, false, &draft));
    (void)snprintf(path, sizeof path, "%s/dead.nock-draft", memory);
    assert_int_equal(close(open(path, O_CREAT | O_WRONLY, 0600)), 0);
    assert_ok(ctx, nk_catalog_list(ctx, &SETTINGS, &count, &entries));
    assert_true(count == 0 && count_files(memory, "*.nock-draft") == 1 && access(path, F_OK) != 0);
    for (int i = 0; i < 4; i++)
        assert_ok(ctx, put_block(ctx, (const char[]){'a' + i, 0}, i));
    assert_ok(ctx, nk_object_seal(ctx, draft));
    assert_true(value_of_block(ctx, "z") == 0 && value_of_block(ctx, "b") == 1);
    assert_true(count_files(memory, "*") == 4 && count_files(disk, "*/*") == 2);
}

static void another_users_folder_is_refused(void **state)
{
    nk_ctx *ctx = *state;
    assert_ok(ctx, put_block(ctx, "a", 1));
    user_shift = 1;
    assert_int_equal(value_of_block(ctx, "a"), -1);
    assert_message_has(ctx, "it belongs to another user");
}

/* Gives NULL unless something went wrong. */
static void *replace_and_get(void *pool)
{
    nk_ctx ctx;
    nk_ctx_init(&ctx, pool, nk_settings_default(), NULL);
    bool is_right = true;
    for (int i = 0; is_right && i < 50; i++)
        is_right = put_block(&ctx, (const char[]){'a' + i % 5, 0}, i) == NK_OK &&
                   value_of_block(&ctx, (const char[]){'a' + i * 3 % 5, 0}) >= 0;
    nk_ctx_destroy(&ctx);
    return is_right ? NULL : pool;
}

static void a_name_is_never_missing_while_it_is_replaced_and_evicted(void **state)
{
    nk_ctx *ctx = *state;
    pthread_t threads[4];
    for (int i = 0; i < 5; i++)
        assert_ok(ctx, put_block(ctx, (const char[]){'a' + i, 0}, i));
    for (int i = 0; i < NK_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, replace_and_get, ctx->pool), 0);
    bool has_failed = false;
    for (int i = 0; i < NK_COUNT(threads); i++) {
        void *failure;
        has_failed |= pthread_join(threads[i], &failure) != 0 || failure;
    }
    assert_false(has_failed);
    assert_in_range(count_files(memory, "*.nock"), 0, 3);
}

static void the_public_functions_work_and_refuse_mistakes(void **state)
{
    NK_AUTO(nk_session) *session = NULL;
    NK_AUTO(nk_relation) *objects = NULL;
    NK_AUTO(nk_relation) *names = NULL;
    nk_object_store *store;
    nk_object *object;
    int64_t count;
    assert_succeeds(nk_session_new(NULL, &session, P));
    assert_fails(nk_object_store_open(session, LIST("size", "1"), &store, P), NK_ERROR_INVALID,
                 "no option 'size'");
    assert_succeeds(
        nk_object_store_open(session, LIST("dir", memory, "disk_dir", disk, "capacity", "1MiB"), &store, P));
    const nk_item one = {sizeof one, NK_ITEM_INTEGER, .integer = 1};
    const nk_item *inner = &one;
    nk_item list = {sizeof list, NK_ITEM_LIST, .count = 1, .items = &inner};
    assert_succeeds(nk_object_store_put(store, "a", &one, 0, P));
    assert_succeeds(nk_object_store_create(store, "b", &list, 0, &object, P));
    assert_succeeds(nk_object_store_seal(store, object, P));
    assert_fails(nk_object_store_seal(store, object, P), NK_ERROR_INVALID, "already sealed");
    assert_fails(nk_object_stream(object, nk_object_root(object), &(struct ArrowArrayStream){0}, P),
                 NK_ERROR_TYPE, "not a table");
    assert_fails(nk_object_store_put(store, "a", &one, 0, P), NK_ERROR_IO, "already has an object 'a'");
    assert_succeeds(nk_object_store_list(store, &objects, P));
    assert_succeeds(nk_relation_select(objects, "name, kind, pinned::int", 0, NULL, &names, P));
    assert_rows(names, "a,integer,0\nb,list,1\n");
    assert_succeeds(nk_object_store_clean(store, &count, NULL, P));
    assert_int_equal(count, 1);
    assert_succeeds(nk_object_store_delete(store, "b", P));
    assert_int_equal(nk_object_root(object)->items[0]->integer, 1);
    nk_object_free(object);
    assert_fails(nk_object_store_delete(store, "b", P), NK_ERROR_IO, "no object 'b'");
    assert_fails(nk_object_store_get(store, "b", 0.001, &object, P), NK_ERROR_IO, "no object 'b'");

    const struct {
        nk_item item;
        const char *message;
    } MISTAKES[] = {
        {{0}, "its `size`"},
        {{sizeof one, 99}, "kind 99"},
        {{sizeof one, NK_ITEM_DICT, .count = 1, .items = &inner}, "no `key`"},
        {{sizeof one, NK_ITEM_LIST, .count = 1}, "`items`"},
        {{sizeof one, NK_ITEM_TEXT, .integer = 1, .data = "\xff"}, "not UTF-8"},
        {{sizeof one, NK_ITEM_BYTES, .integer = 1}, "needs `data`"},
        {{sizeof one, NK_ITEM_TABLE}, "no `stream`"},
        {{sizeof one, NK_ITEM_TENSOR, .type = "int128"}, "type 'int128'"},
        {{sizeof one, NK_ITEM_TENSOR, .type = "int64", .dimensions = 1,
          .shape = (const int64_t[]){INT64_MAX}},
         "too large"},
    };
    for (int i = 0; i < NK_COUNT(MISTAKES); i++)
        assert_fails(nk_object_store_put(store, "x", &MISTAKES[i].item, 0, P), NK_ERROR_INVALID,
                     MISTAKES[i].message);
    inner = &list;
    assert_fails(nk_object_store_put(store, "x", &list, 0, P), NK_ERROR_UNSUPPORTED, "limit of 100");
    nk_session_cancel(session);
    assert_fails(nk_object_store_get(store, "b", -1, &object, P), NK_ERROR_CANCELLED, "cancelled");
    nk_object_store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_tree_comes_back),
        STORE_TEST(every_layout_comes_back_from_any_row),
        STORE_TEST(any_allocation_may_fail),
        STORE_TEST(a_damaged_description_is_an_error_or_harmless),
        STORE_TEST(without_room_in_memory_objects_go_to_disk_and_without_any_nothing_is_lost),
        STORE_TEST(drafts_that_need_names_are_removed_only_when_their_writer_is_gone),
        STORE_TEST(another_users_folder_is_refused),
        STORE_TEST(a_name_is_never_missing_while_it_is_replaced_and_evicted),
        STORE_TEST(the_public_functions_work_and_refuse_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
