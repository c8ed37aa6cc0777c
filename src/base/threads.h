/* The process's one thread pool. Several threads may start work at once, and a forked child starts anew. */
#pragma once

#include <pthread.h>

#include "base/context.h"

typedef nk_status (*nk_task)(nk_ctx *ctx, void *shared, int64_t index);

/* Runs `task` for every index in [0, count), in no fixed order, on the calling thread and up to
 * settings.threads - 1 others. Each thread has its own ctx, with the caller's pool and a distinct
 * ctx->worker; scratch memory is rewound after each task. The first error stops the rest and becomes the
 * caller's. Tasks must not wait for each other, and a call from inside a task runs on its thread alone. */
NK_CHECKED nk_status nk_parallel_for(nk_ctx *ctx, int64_t count, nk_task task, void *shared);

/* The same, but each thread works through a contiguous run of indexes, ascending, and then takes the upper
 * half of the longest run left. For tasks that are cheaper right after their predecessor. */
NK_CHECKED nk_status nk_parallel_runs(nk_ctx *ctx, int64_t count, nk_task task, void *shared);

/* For the end of the process: ends the pool's threads if they are idle. Later work runs on its caller alone.
 */
void nk_threads_stop(void);

/* A thread outside the pool, to be joined. Signals belong to the host's threads, so it takes none. */
NK_CHECKED nk_status nk_thread_start(nk_ctx *ctx, void *(*body)(void *), void *argument, pthread_t *out);

/* pthread_cond_wait for at most so long. False if the time ran out. */
bool nk_wait_for(pthread_cond_t *condition, pthread_mutex_t *lock, int64_t nanoseconds);
