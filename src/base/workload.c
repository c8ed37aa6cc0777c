/* Threads' own clocks are read, so that more threads than cores can stand in for a larger machine. */
#include "base/workload.h"

#include <time.h>

static struct {
    atomic_bool on;
    atomic_int_fast64_t in_tasks;
    atomic_int_fast64_t longest_tasks;
    atomic_int_fast64_t in_loops;
} totals;

typedef struct {
    nk_task task;
    void *shared;
    atomic_int_fast64_t longest;
} timed;

static int64_t own_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

nk_workload nk_workload_measure(bool on)
{
    atomic_store(&totals.on, on);
    return (nk_workload){atomic_exchange(&totals.in_tasks, 0), atomic_exchange(&totals.longest_tasks, 0),
                         atomic_exchange(&totals.in_loops, 0)};
}

bool nk_workload_is_measured(void)
{
    return atomic_load_explicit(&totals.on, memory_order_relaxed);
}

static nk_status run_timed(nk_ctx *ctx, void *shared, int64_t index)
{
    timed *work = shared;
    const int64_t start = own_nanoseconds();
    const nk_status status = work->task(ctx, work->shared, index);
    const int64_t taken = own_nanoseconds() - start;
    atomic_fetch_add(&totals.in_tasks, taken);
    int_fast64_t longest = atomic_load(&work->longest);
    while (longest < taken && !atomic_compare_exchange_weak(&work->longest, &longest, taken))
        continue;
    return status;
}

nk_status nk_workload_time(nk_ctx *ctx, nk_loop loop, void *state, nk_task task, void *shared)
{
    timed work = {task, shared};
    const int64_t start = own_nanoseconds();
    const nk_status status = loop(ctx, state, run_timed, &work);
    atomic_fetch_add(&totals.in_loops, own_nanoseconds() - start);
    atomic_fetch_add(&totals.longest_tasks, atomic_load(&work.longest));
    return status;
}
