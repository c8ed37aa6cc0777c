/* Measuring, for benchmarks, how much of the process's work could run at once. It is off until asked for. */
#pragma once

#include "base/threads.h"

/* Nanoseconds of CPU time, over all the parallel loops since measuring began. */
typedef struct {
    int64_t in_tasks;      /* on all threads */
    int64_t longest_tasks; /* one for each loop: what no number of threads would shorten */
    int64_t in_loops;      /* on the threads that started them, with their tasks and their waiting */
} nk_workload;

/* Starts again from zero, or stops; returns what was measured before. */
nk_workload nk_workload_measure(bool on);
bool nk_workload_is_measured(void);

typedef nk_status (*nk_loop)(nk_ctx *ctx, void *state, nk_task task, void *shared);
/* For the thread pool: calls `loop` with a task that times `task`. */
NK_CHECKED nk_status nk_workload_time(nk_ctx *ctx, nk_loop loop, void *state, nk_task task, void *shared);
