/* Remote files, answered by threads of the test's own: what is requested, and how much is held. */
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "base/threads.h"
#include "fs/remote.h"
#include "fs/requests.h"
#include "support/harness.h"

enum {
    SERVERS = 4,
    MB = 1 << 20,
    SIZE = 6 * MB,
};

typedef enum {
    SOUND,
    GONE,
    SILENT, /* until its request is given up */
    LAST,   /* ends the thread that takes it */
} object_kind;

static pthread_t servers[SERVERS];
static atomic_int_fast64_t requests, bytes_sent;
static uint8_t contents[SIZE];

static void *serve(void *unused)
{
    for (bool is_last = false; !is_last;) {
        NK_AUTO(nk_request) *request = nk_request_take();
        is_last = request->object == LAST;
        while (request->object == SILENT && nk_request_is_wanted(request))
            sched_yield();
        memcpy(request->bytes, contents + request->offset, (size_t)request->length);
        requests++;
        bytes_sent += request->length;
        nk_request_finish(request, ENOENT, request->object == GONE ? "it is gone" : NULL);
    }
    return NULL;
}

static void start_servers(void)
{
    requests = bytes_sent = 0;
    for (int i = 0; i < SERVERS; i++)
        assert_int_equal(pthread_create(&servers[i], NULL, serve, NULL), 0);
}

/* Afterwards they hold no memory, and the counts are final. */
static void stop_servers(const nk_ctx *model)
{
    __attribute__((cleanup(nk_ctx_destroy))) nk_ctx ctx;
    nk_ctx_init(&ctx, nk_pool_process(), model->settings, NULL);
    for (int i = 0; i < SERVERS; i++) {
        NK_AUTO(nk_request) *request = NULL;
        assert_ok(&ctx, nk_request_start(&ctx, LAST, 0, 0, &request));
        assert_ok(&ctx, nk_request_wait(&ctx, request));
    }
    for (int i = 0; i < SERVERS; i++)
        assert_int_equal(pthread_join(servers[i], NULL), 0);
    requests -= SERVERS;
}

static nk_file *new_file(nk_ctx *ctx, object_kind kind)
{
    nk_file *file = NULL;
    assert_ok(ctx, nk_remote_file_new(ctx, "s3://bucket/key", kind, SIZE, &file));
    return file;
}

static nk_status read_range(nk_ctx *ctx, const nk_file *file, nk_range range)
{
    uint8_t got[50000];
    for (int64_t at = range.start; at < range.end; at += (int64_t)sizeof got) {
        const int64_t length = NK_MIN((int64_t)sizeof got, range.end - at);
        NK_TRY(nk_file_read(ctx, file, at, length, got));
        if (memcmp(got, contents + at, (size_t)length) != 0)
            return NK_FAIL(ctx, NK_CORRUPT, "other bytes were read");
    }
    return NK_OK;
}

static void neighbours_share_a_request_while_the_gaps_are_small(void **state)
{
    nk_ctx *ctx = *state;
    const nk_range wanted[] = {
        {3 * MB, 4 * MB}, {0, MB}, {MB - 100, 2 * MB}, {2 * MB + 50000, 2 * MB + 60000}};
    nk_range ranges[NK_COUNT(wanted)];
    memcpy(ranges, wanted, sizeof ranges);
    start_servers();
    NK_AUTO(nk_file) *file = new_file(ctx, SOUND);
    NK_AUTO(nk_prefetch) *prefetch = NULL;
    assert_ok(ctx, nk_prefetch_new(ctx, file, NK_COUNT(ranges), ranges, SIZE, 1, &prefetch));
    for (int i = 0; i < NK_COUNT(wanted); i++)
        assert_ok(ctx, read_range(ctx, file, wanted[i]));
    assert_ok(ctx, read_range(ctx, file, (nk_range){4 * MB - 10, 4 * MB + 10}));
    stop_servers(ctx);
    assert_int_equal(requests, 3);
    assert_int_equal(bytes_sent, 3 * MB + 60000 + 10);
}

static void ranges_beyond_the_allowance_are_fetched_once_as_they_are_read(void **state)
{
    nk_ctx *ctx = *state;
    start_servers();
    NK_AUTO(nk_file) *file = new_file(ctx, SOUND);
    NK_AUTO(nk_prefetch) *prefetch = NULL;
    assert_ok(ctx,
              nk_prefetch_new(ctx, file, 2, (nk_range[]){{0, 3 * MB}, {3 * MB, SIZE}}, MB, 1, &prefetch));
    for (int64_t at = 0; at < 3 * MB; at += MB / 16) {
        assert_ok(ctx, read_range(ctx, file, (nk_range){at, at + MB / 16}));
        assert_ok(ctx, read_range(ctx, file, (nk_range){3 * MB + at, 3 * MB + at + MB / 16}));
    }
    stop_servers(ctx);
    assert_int_equal(bytes_sent, SIZE);
    /* Each server may still hold a piece that has been dropped. */
    assert_in_range(nk_pool_peak(ctx->pool), MB / 2, MB + MB * 3 / 4);
}

static nk_status read_anywhere(nk_ctx *ctx, void *file, int64_t index)
{
    uint64_t seed = (uint64_t)index;
    const int64_t start = (int64_t)(test_random(&seed) % (SIZE - 200000));
    NK_AUTO(nk_prefetch) *own = NULL;
    if (index % 3 == 0)
        NK_TRY(nk_prefetch_new(ctx, file, 1, &(nk_range){start, start + 150000}, MB, 1, &own));
    return read_range(ctx, file, (nk_range){start, start + 200000});
}

static void threads_read_through_each_others_prefetches(void **state)
{
    nk_ctx *ctx = *state;
    ctx->settings.threads = 4;
    start_servers();
    NK_AUTO(nk_file) *file = new_file(ctx, SOUND);
    NK_AUTO(nk_prefetch) *prefetch = NULL;
    assert_ok(ctx, nk_prefetch_new(ctx, file, 1, &(nk_range){MB, 5 * MB}, 200000, 1, &prefetch));
    assert_ok(ctx, nk_parallel_for(ctx, 100, read_anywhere, file));
    stop_servers(ctx);
}

static void a_failure_is_the_hosts(void **state)
{
    nk_ctx *ctx = *state;
    start_servers();
    NK_AUTO(nk_file) *file = new_file(ctx, GONE);
    assert_int_equal(nk_file_download(ctx, &file), NK_IO);
    assert_message_has(ctx, "it is gone");
    assert_int_equal(ctx->error.system_errno, ENOENT);
    stop_servers(ctx);
}

static bool always(void *host)
{
    return true;
}

static void waiting_can_be_interrupted(void **state)
{
    nk_ctx *ctx = *state;
    nk_control control = {.interrupted = always};
    ctx->control = &control;
    start_servers();
    NK_AUTO(nk_file) *file = new_file(ctx, SILENT);
    assert_int_equal(read_range(ctx, file, (nk_range){0, 1}), NK_CANCELLED);
    ctx->control = NULL;
    stop_servers(ctx);
}

static nk_status download_and_read(nk_ctx *ctx, void *unused)
{
    NK_AUTO(nk_file) *file = NULL;
    NK_TRY(nk_remote_file_new(ctx, "s3://bucket/key", SOUND, MB, &file));
    start_servers();
    const nk_status status = nk_file_download(ctx, &file);
    stop_servers(ctx);
    NK_TRY(status);
    assert_false(nk_file_is_remote(file));
    return read_range(ctx, file, (nk_range){0, MB});
}

static void a_download_survives_allocation_failures(void **state)
{
    assert_survives_allocation_failures(*state, download_and_read, NULL);
}

int main(void)
{
    uint64_t seed = 1;
    for (int i = 0; i < SIZE; i += 64)
        contents[i] = (uint8_t)test_random(&seed);
    const struct CMUnitTest tests[] = {
        TEST(neighbours_share_a_request_while_the_gaps_are_small),
        TEST(ranges_beyond_the_allowance_are_fetched_once_as_they_are_read),
        TEST(threads_read_through_each_others_prefetches),
        TEST(a_failure_is_the_hosts),
        TEST(waiting_can_be_interrupted),
        TEST(a_download_survives_allocation_failures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
