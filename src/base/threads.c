/* Jobs wait in a list for idle threads. The thread that starts a job always works on it too, so a job
 * finishes even if no other thread ever joins. */
#include "base/threads.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "base/workload.h"

enum {
    STACK_BYTES = 8 << 20,
    /* Jobs come in quick succession within a query, and waking a sleeping thread costs more than this. */
    SPIN_NANOSECONDS = 100 * 1000,
    WAIT_NANOSECONDS = 10 * 1000 * 1000,
};

/* A half-open run of indexes, packed so that its owner and a thief can both change it atomically. */
typedef struct {
    _Alignas(NK_ALIGNMENT) _Atomic uint64_t bounds;
} run;

typedef struct job {
    struct job *next;
    nk_task task;
    void *shared;
    int64_t count;
    run *runs; /* one per seat, or NULL to hand out indexes one by one */
    atomic_int_fast64_t next_index;
    nk_pool *pool;
    nk_settings settings;
    nk_control *control;
    int seats;
    int seats_taken;
    atomic_int helpers; /* working now; changed under the lock */
    atomic_bool failed;
    nk_error error;
} job;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t job_posted;
    pthread_cond_t helper_left;
    job *open_jobs;
    atomic_int jobs_posted;
    int jobs_running;
    bool stopped;
    int threads;
    pthread_t handles[NK_MAX_THREADS];
    int avoided_cpu; /* plus one; 0 if it is yet to be chosen */
} workers = {.lock = PTHREAD_MUTEX_INITIALIZER,
             .job_posted = PTHREAD_COND_INITIALIZER,
             .helper_left = PTHREAD_COND_INITIALIZER};

static _Thread_local const nk_ctx *task_ctx;

static void start_anew_in_child(void)
{
    memset(&workers, 0, sizeof workers);
    pthread_mutex_init(&workers.lock, NULL);
    pthread_cond_init(&workers.job_posted, NULL);
    pthread_cond_init(&workers.helper_left, NULL);
}

__attribute__((constructor)) static void watch_for_fork(void)
{
    pthread_atfork(NULL, NULL, start_anew_in_child);
}

static uint64_t pack(uint64_t begin, uint64_t end)
{
    return begin << 32 | end;
}

static bool take_front(run *own, int64_t *index)
{
    uint64_t bounds = atomic_load(&own->bounds);
    while (bounds >> 32 < (uint32_t)bounds) {
        if (atomic_compare_exchange_weak(&own->bounds, &bounds, bounds + pack(1, 0))) {
            *index = (int64_t)(bounds >> 32);
            return true;
        }
    }
    return false;
}

static bool steal(job *work, run *own)
{
    for (;;) {
        run *victim = NULL;
        uint64_t seen = 0;
        uint64_t longest = 0;
        for (int seat = 0; seat < work->seats; seat++) {
            const uint64_t bounds = atomic_load(&work->runs[seat].bounds);
            const uint64_t length = (uint32_t)bounds - (bounds >> 32);
            if (length > longest) {
                victim = &work->runs[seat];
                seen = bounds;
                longest = length;
            }
        }
        if (!victim)
            return false;
        const uint64_t middle = (seen >> 32) + longest / 2;
        const uint64_t end = (uint32_t)seen;
        if (atomic_compare_exchange_strong(&victim->bounds, &seen, pack(seen >> 32, middle))) {
            atomic_store(&own->bounds, pack(middle, end));
            return true;
        }
    }
}

static bool claim(job *work, int seat, int64_t *index)
{
    if (atomic_load_explicit(&work->failed, memory_order_relaxed))
        return false;
    if (!work->runs) {
        *index = atomic_fetch_add(&work->next_index, 1);
        return *index < work->count;
    }
    while (!take_front(&work->runs[seat], index)) {
        if (!steal(work, &work->runs[seat]))
            return false;
    }
    return true;
}

static nk_status run_task(nk_ctx *ctx, nk_task task, void *shared, int64_t index)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_TRY(nk_ctx_check(ctx));
    return task(ctx, shared, index);
}

static void work_on(nk_ctx *ctx, job *work)
{
    const nk_ctx *outer = task_ctx;
    task_ctx = ctx;
    for (int64_t index; claim(work, ctx->worker, &index);) {
        const nk_status status = run_task(ctx, work->task, work->shared, index);
        if (status != NK_OK && !atomic_exchange(&work->failed, true)) {
            work->error = ctx->error;
            work->error.status = status;
        }
    }
    task_ctx = outer;
}

/* Waits, briefly and without sleeping, for `*value` to equal `wanted` or (if `equal` is false) not to. */
static void spin(const atomic_int *value, int wanted, bool equal)
{
    const int64_t deadline = nk_clock_nanoseconds() + SPIN_NANOSECONDS;
    while ((atomic_load(value) == wanted) != equal && nk_clock_nanoseconds() < deadline) {
    }
}

/* The lock is held. */
static void close_job(const job *work)
{
    for (job **link = &workers.open_jobs; *link; link = &(*link)->next) {
        if (*link == work) {
            *link = work->next;
            return;
        }
    }
}

/* The lock is held, on entry and on return. NULL once the pool has stopped. */
static job *await_job(void)
{
    if (!workers.open_jobs) {
        const int seen = atomic_load(&workers.jobs_posted);
        pthread_mutex_unlock(&workers.lock);
        spin(&workers.jobs_posted, seen, false);
        pthread_mutex_lock(&workers.lock);
    }
    while (!workers.open_jobs && !workers.stopped)
        pthread_cond_wait(&workers.job_posted, &workers.lock);
    return workers.open_jobs;
}

static void *help(void *unused)
{
    pthread_mutex_lock(&workers.lock);
    for (job *work; (work = await_job());) {
        nk_ctx ctx;
        nk_ctx_init(&ctx, work->pool, work->settings, work->control);
        ctx.worker = work->seats_taken++;
        if (work->seats_taken == work->seats)
            close_job(work);
        atomic_fetch_add(&work->helpers, 1);
        pthread_mutex_unlock(&workers.lock);

        work_on(&ctx, work);
        nk_ctx_destroy(&ctx);

        pthread_mutex_lock(&workers.lock);
        if (atomic_fetch_sub(&work->helpers, 1) == 1)
            pthread_cond_broadcast(&workers.helper_left);
    }
    pthread_mutex_unlock(&workers.lock);
    return unused;
}

static bool start_thread(void *(*body)(void *), void *argument, pthread_t *out)
{
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    sigdelset(&all, SIGBUS); /* fs/mapping.c needs it, and blocked it would end the process */
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    const bool started = pthread_create(out, &attributes, body, argument) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return started;
}

nk_status nk_thread_start(nk_ctx *ctx, void *(*body)(void *), void *argument, pthread_t *out)
{
    return start_thread(body, argument, out) ? NK_OK : NK_FAIL(ctx, NK_NO_MEMORY, "cannot start a thread");
}

bool nk_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds)
{
    const int64_t second = 1000000000;
    const int64_t end = nk_clock_nanoseconds() + nanoseconds;
    const struct timespec until = {end / second, end % second};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

/* The lock is held. A thread that cannot be started only makes the work slower. */
static void start_threads(int wanted)
{
    while (workers.threads < wanted && !workers.stopped &&
           start_thread(help, NULL, &workers.handles[workers.threads])) {
        workers.threads++;
        workers.avoided_cpu = 0;
    }
}

/* In a virtual machine Linux takes a halted CPU for a busy one, and wakes a helper on the caller's CPU
 * instead, where the two can stay for many milliseconds. So helpers keep off that CPU, if there are enough
 * others. The lock is held. */
static void avoid_own_cpu(void)
{
    const int cpu = sched_getcpu();
    cpu_set_t allowed;
    if (cpu < 0 || cpu + 1 == workers.avoided_cpu || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    workers.avoided_cpu = cpu + 1;
    if (CPU_COUNT(&allowed) == 1)
        return;
    if (CPU_COUNT(&allowed) > workers.threads)
        CPU_CLR(cpu, &allowed);
    for (int i = 0; i < workers.threads; i++)
        pthread_setaffinity_np(workers.handles[i], sizeof allowed, &allowed);
}

/* The lock is held, on entry and on return. Only this thread hears the host, so it goes on listening for the
 * helpers that are in the middle of long tasks. */
static nk_status await_helpers(nk_ctx *ctx, const job *work)
{
    nk_status status = NK_OK;
    while (atomic_load(&work->helpers)) {
        if (nk_wait_for(&workers.helper_left, &workers.lock, WAIT_NANOSECONDS) || status != NK_OK)
            continue;
        pthread_mutex_unlock(&workers.lock);
        status = nk_ctx_check(ctx);
        pthread_mutex_lock(&workers.lock);
    }
    return status;
}

static nk_status run_job(nk_ctx *ctx, job *work)
{
    pthread_mutex_lock(&workers.lock);
    start_threads(work->seats - 1);
    avoid_own_cpu();
    workers.jobs_running++;
    work->next = workers.open_jobs;
    workers.open_jobs = work;
    pthread_mutex_unlock(&workers.lock);
    atomic_fetch_add(&workers.jobs_posted, 1);
    pthread_cond_broadcast(&workers.job_posted);

    work_on(ctx, work);

    spin(&work->helpers, 0, true);
    pthread_mutex_lock(&workers.lock);
    close_job(work);
    const nk_status status = await_helpers(ctx, work);
    workers.jobs_running--;
    pthread_mutex_unlock(&workers.lock);
    if (status != NK_OK || !atomic_load(&work->failed))
        return status;
    ctx->error = work->error;
    return work->error.status;
}

/* Leak checkers count a thread that is still alive. A program may exit from a task or a signal handler, so
 * this gives up rather than wait for either. */
void nk_threads_stop(void)
{
    struct timespec soon;
    clock_gettime(CLOCK_REALTIME, &soon);
    soon.tv_sec++;
    if (pthread_mutex_timedlock(&workers.lock, &soon) != 0)
        return;
    const int count = workers.jobs_running ? 0 : workers.threads;
    workers.stopped = count > 0;
    workers.threads -= count;
    pthread_cond_broadcast(&workers.job_posted);
    pthread_mutex_unlock(&workers.lock);
    for (int i = 0; i < count; i++)
        pthread_join(workers.handles[i], NULL);
}

static nk_status run_job_with(nk_ctx *ctx, void *state, nk_task task, void *shared)
{
    job *work = state;
    work->task = task;
    work->shared = shared;
    return run_job(ctx, work);
}

static nk_status run_parallel(nk_ctx *ctx, int64_t count, nk_task task, void *shared, bool in_runs)
{
    const int seats = (int)NK_MIN(count, ctx->settings.threads);
    if (seats <= 1 || task_ctx == ctx) {
        for (int64_t index = 0; index < count; index++)
            NK_TRY(run_task(ctx, task, shared, index));
        return NK_OK;
    }
    assert(ctx->worker == 0);
    job work = {.task = task,
                .shared = shared,
                .count = count,
                .pool = ctx->pool,
                .settings = ctx->settings,
                .control = ctx->control,
                .seats = seats,
                .seats_taken = 1};
    NK_AUTO_FREE run *runs = NULL;
    if (in_runs && count <= UINT32_MAX) {
        NK_NEW(ctx, runs, seats);
        for (int seat = 0; seat < seats; seat++)
            atomic_init(&runs[seat].bounds, pack(count * seat / seats, count * (seat + 1) / seats));
        work.runs = runs;
    }
    return nk_workload_is_measured() ? nk_workload_time(ctx, run_job_with, &work, task, shared)
                                     : run_job(ctx, &work);
}

nk_status nk_parallel_for(nk_ctx *ctx, int64_t count, nk_task task, void *shared)
{
    return run_parallel(ctx, count, task, shared, false);
}

nk_status nk_parallel_runs(nk_ctx *ctx, int64_t count, nk_task task, void *shared)
{
    return run_parallel(ctx, count, task, shared, true);
}
