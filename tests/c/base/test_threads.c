/* The thread pool runs every task once, and stops on an error or when cancelled.
 * cmocka's assertions are not for other threads, so tasks report through their status. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/threads.h"
#include "support/harness.h"

enum {
    TASKS = 3000,
    PATIENCE_SECONDS = 60,
};

typedef nk_status (*scheduler)(nk_ctx *ctx, int64_t count, nk_task task, void *shared);
static const scheduler SCHEDULERS[] = {nk_parallel_for, nk_parallel_runs};

typedef struct {
    int visits[TASKS]; /* not atomic: the end of a job must publish them */
    atomic_bool busy[NK_MAX_THREADS];
} tally;

static nk_status visit(nk_ctx *ctx, void *shared, int64_t index)
{
    tally *seen = shared;
    if (ctx->worker >= ctx->settings.threads || atomic_exchange(&seen->busy[ctx->worker], true))
        return NK_FAIL(ctx, NK_INVALID, "worker %d is out of range or in use", ctx->worker);
    char *scratch;
    NK_SCRATCH(ctx, scratch, 1000);
    scratch[0] = 1;
    seen->visits[index] += scratch[0];
    atomic_store(&seen->busy[ctx->worker], false);
    return NK_OK;
}

static nk_status visit_all(nk_ctx *ctx, scheduler schedule, int64_t count)
{
    tally seen = {0};
    NK_TRY(schedule(ctx, count, visit, &seen));
    for (int i = 0; i < TASKS; i++) {
        if (seen.visits[i] != (i < count))
            return NK_FAIL(ctx, NK_INVALID, "task %d ran %d times", i, seen.visits[i]);
    }
    return NK_OK;
}

static void every_task_runs_once_and_its_scratch_is_rewound(void **state)
{
    nk_ctx *ctx = *state;
    static const int64_t counts[] = {0, 1, 2, 7, 9, TASKS};
    for (ctx->settings.threads = 1; ctx->settings.threads <= 16; ctx->settings.threads *= 2) {
        for (int i = 0; i < 2 * NK_COUNT(counts); i++)
            assert_ok(ctx, visit_all(ctx, SCHEDULERS[i % 2], counts[i / 2]));
    }
    assert_true(nk_pool_peak(ctx->pool) < TASKS * 1000 / 10);
}

static nk_status fail_from_the_tenth(nk_ctx *ctx, void *started, int64_t index)
{
    atomic_fetch_add((atomic_int *)started, 1);
    return index < 10 ? NK_OK : NK_FAIL(ctx, NK_OVERFLOW, "task %d overflowed", (int)index);
}

static void an_error_stops_the_rest_and_reaches_the_caller(void **state)
{
    nk_ctx *ctx = *state;
    for (int i = 0; i < 100; i++) {
        atomic_int started = 0;
        ctx->error = (nk_error){0};
        assert_int_equal(SCHEDULERS[i % 2](ctx, TASKS, fail_from_the_tenth, &started), NK_OVERFLOW);
        assert_message_has(ctx, "overflowed");
        assert_true(started <= 10 + ctx->settings.threads);
    }
    assert_ok(ctx, visit_all(ctx, nk_parallel_for, TASKS));
}

static nk_status cancel(nk_ctx *ctx, void *started, int64_t index)
{
    atomic_fetch_add((atomic_int *)started, 1);
    atomic_store(&ctx->control->cancelled, true);
    return NK_OK;
}

static void cancelling_starts_no_more_tasks(void **state)
{
    nk_ctx *ctx = *state;
    for (int i = 0; i < NK_COUNT(SCHEDULERS); i++) {
        nk_control control = {0};
        atomic_int started = 0;
        ctx->control = &control;
        assert_int_equal(SCHEDULERS[i](ctx, TASKS, cancel, &started), NK_CANCELLED);
        assert_in_range(started, 1, ctx->settings.threads);
        ctx->control = NULL;
    }
}

static bool interrupt_the_caller(void *caller)
{
    return pthread_equal(*(pthread_t *)caller, pthread_self());
}

static nk_status work_until_cancelled(nk_ctx *ctx, void *shared, int64_t index)
{
    for (int i = 0; i < PATIENCE_SECONDS * 1000; i++) {
        NK_TRY(nk_ctx_check(ctx));
        usleep(1000);
    }
    return NK_OK;
}

static void the_host_interrupts_every_thread(void **state)
{
    nk_ctx *ctx = *state;
    pthread_t caller = pthread_self();
    nk_control control = {.interrupted = interrupt_the_caller, .host = &caller};
    ctx->control = &control;
    assert_int_equal(nk_parallel_for(ctx, 4, work_until_cancelled, NULL), NK_CANCELLED);
    ctx->control = NULL;
}

typedef struct {
    atomic_bool helper_works;
    atomic_bool caller_is_idle;
} long_task;

static bool interrupt_when_idle(void *task)
{
    return atomic_load(&((long_task *)task)->caller_is_idle);
}

static nk_status leave_the_work_to_a_helper(nk_ctx *ctx, void *shared, int64_t index)
{
    long_task *task = shared;
    if (ctx->worker != 0) {
        atomic_store(&task->helper_works, true);
        return work_until_cancelled(ctx, NULL, index);
    }
    while (!atomic_load(&task->helper_works))
        usleep(1000);
    atomic_store(&task->caller_is_idle, true);
    return NK_OK;
}

static void the_caller_listens_while_it_waits_for_a_helper(void **state)
{
    nk_ctx *ctx = *state;
    long_task task = {0};
    nk_control control = {.interrupted = interrupt_when_idle, .host = &task};
    ctx->control = &control;
    ctx->settings.threads = 2;
    assert_int_equal(nk_parallel_for(ctx, 2, leave_the_work_to_a_helper, &task), NK_CANCELLED);
    ctx->control = NULL;
}

/* The caller is held up until the others have done all the rest, its own run included. */
static nk_status hold_up_the_caller(nk_ctx *ctx, void *shared, int64_t index)
{
    atomic_int *done = shared;
    for (int i = 0; ctx->worker == 0 && atomic_load(done) < TASKS - 1; i++) {
        if (i == PATIENCE_SECONDS * 1000)
            return NK_FAIL(ctx, NK_INVALID, "no other thread took the caller's tasks");
        usleep(1000);
    }
    atomic_fetch_add(done, 1);
    return NK_OK;
}

static nk_status let_others_steal(nk_ctx *ctx)
{
    atomic_int done = 0;
    return nk_parallel_runs(ctx, TASKS, hold_up_the_caller, &done);
}

static void idle_threads_steal_from_a_slow_one(void **state)
{
    nk_ctx *ctx = *state;
    assert_ok(ctx, let_others_steal(ctx));
}

static nk_status require_worker(nk_ctx *ctx, void *outer, int64_t index)
{
    return ctx == outer ? NK_OK : NK_FAIL(ctx, NK_INVALID, "a nested task left its thread");
}

static nk_status nest(nk_ctx *ctx, void *shared, int64_t index)
{
    return SCHEDULERS[index % 2](ctx, 50, require_worker, ctx);
}

static void nested_work_stays_on_its_thread(void **state)
{
    nk_ctx *ctx = *state;
    assert_ok(ctx, nk_parallel_for(ctx, 500, nest, NULL));
}

static void *call_repeatedly(void *context)
{
    for (int i = 0; i < 40; i++) {
        if (visit_all(context, SCHEDULERS[i % 2], 1 + i * 20) != NK_OK)
            break;
    }
    return NULL;
}

static void several_threads_start_work_at_once(void **state)
{
    const nk_ctx *ctx = *state;
    pthread_t callers[5];
    nk_ctx contexts[5];
    for (int i = 0; i < NK_COUNT(callers); i++) {
        nk_ctx_init(&contexts[i], ctx->pool, ctx->settings, NULL);
        assert_int_equal(pthread_create(&callers[i], NULL, call_repeatedly, &contexts[i]), 0);
    }
    for (int i = 0; i < NK_COUNT(callers); i++) {
        pthread_join(callers[i], NULL);
        nk_ctx_destroy(&contexts[i]);
        assert_string_equal(contexts[i].error.message, "");
    }
}

static void a_forked_child_starts_threads_of_its_own(void **state)
{
#ifdef __SANITIZE_THREAD__
    skip(); /* ThreadSanitizer does not support new threads after a fork. */
#endif
    nk_ctx *ctx = *state;
    assert_ok(ctx, let_others_steal(ctx));
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(2 * PATIENCE_SECONDS);
        _exit(let_others_steal(ctx));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_ok(ctx, let_others_steal(ctx));
}

static nk_status visit_in_runs(nk_ctx *ctx, void *unused)
{
    return visit_all(ctx, nk_parallel_runs, 100);
}

static void failed_allocations_in_tasks_leak_nothing(void **state)
{
    assert_survives_allocation_failures(*state, visit_in_runs, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_forked_child_starts_threads_of_its_own),
        TEST(every_task_runs_once_and_its_scratch_is_rewound),
        TEST(an_error_stops_the_rest_and_reaches_the_caller),
        TEST(cancelling_starts_no_more_tasks),
        TEST(the_host_interrupts_every_thread),
        TEST(the_caller_listens_while_it_waits_for_a_helper),
        TEST(idle_threads_steal_from_a_slow_one),
        TEST(nested_work_stays_on_its_thread),
        TEST(several_threads_start_work_at_once),
        TEST(failed_allocations_in_tasks_leak_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
