/* The per-thread context that every engine call takes: memory, settings, cancellation and the error. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"
#include "base/pool.h"
#include "base/status.h"

enum {
    NK_MAX_THREADS = 256,
    NK_MAX_BATCH_ROWS = 8192,
};

typedef struct nk_cluster nk_cluster;

typedef struct {
    int threads;
    int64_t batch_rows;        /* rows that move through a pipeline at once, at most NK_MAX_BATCH_ROWS */
    int64_t morsel_rows;       /* rows of a source that a worker claims at once */
    int64_t spill_bytes;       /* for tests: if not 0, an operator spills rather than hold more than this */
    nk_cluster *cluster;       /* borrowed; NULL unless queries are to be shared with other ranks */
    int64_t least_shared_rows; /* every rank reads all of a table that has fewer */
} nk_settings;

/* What all the threads of one piece of work share. */
typedef struct {
    atomic_bool cancelled;
    /* Asked every few milliseconds, only on the thread that started the work; true cancels it. */
    bool (*interrupted)(void *host);
    void *host;
    atomic_int_fast64_t bytes_read; /* from files */
    /* Of the step in hand, in units of its own: see nk_progress_begin. */
    atomic_int_fast64_t work_done;
    atomic_int_fast64_t work_total;
    _Atomic double share_told;
} nk_control;

struct nk_ctx {
    nk_pool *pool; /* borrowed; where nk_alloc charges */
    /* Memory for the batch in flight. The loop that produces batches marks it and rewinds it. */
    nk_arena scratch;
    nk_settings settings;
    nk_control *control; /* borrowed, may be NULL */
    int worker;          /* in [0, settings.threads); 0 on the thread that started the work */
    int64_t next_poll;
    nk_error error;
};

/* As many threads as this process may use, and the tuned batch and morsel sizes. */
nk_settings nk_settings_default(void);

void nk_ctx_init(nk_ctx *ctx, nk_pool *pool, nk_settings settings, nk_control *control);
void nk_ctx_destroy(nk_ctx *ctx);

typedef struct {
    nk_ctx *ctx;
    nk_pool *pool;
} nk_pool_scope;

NK_INLINE void nk_pool_scope_end(const nk_pool_scope *scope)
{
    scope->ctx->pool = scope->pool;
}

/* Allocations are charged to `inner` until the enclosing block ends. */
#define NK_POOL_SCOPE(ctx, inner)                                                                        \
    __attribute__((cleanup(nk_pool_scope_end))) const nk_pool_scope nk_pool_scope_ = {ctx, (ctx)->pool}; \
    nk_pool_scope_.ctx->pool = (inner)

/* NK_CANCELLED once the work should stop. Cheap enough for once a batch. */
NK_CHECKED nk_status nk_ctx_check(nk_ctx *ctx);
/* The same, for every row of a long loop. */
NK_CHECKED NK_INLINE nk_status nk_ctx_check_row(nk_ctx *ctx, int64_t row)
{
    return NK_UNLIKELY(row % NK_MAX_BATCH_ROWS == 0) ? nk_ctx_check(ctx) : NK_OK;
}

/* A step of the work begins, such as a pass over a text or a query. 0 is for one of unknown length. */
void nk_progress_begin(const nk_ctx *ctx, int64_t total);
void nk_progress_add(const nk_ctx *ctx, int64_t done); /* from any thread */
/* The step has turned out longer, if its length is known. From any thread. */
void nk_progress_extend(const nk_ctx *ctx, int64_t more);
/* For a thread that waits for other work: makes that work's progress its own. */
void nk_progress_follow(const nk_ctx *ctx, const nk_control *other);
/* For `interrupted` to ask: the share of the step that is done, from 0 to 1 and never less than it was, or -1
 * if that is unknown. */
double nk_progress_share(nk_control *control);

__attribute__((cold, format(printf, 3, 4))) void nk_error_set(nk_ctx *ctx, nk_status status,
                                                              const char *format, ...);
/* Puts "<text>: " in front of the current error's message. */
__attribute__((cold, format(printf, 2, 3))) void nk_error_prefix(nk_ctx *ctx, const char *format, ...);

/* `return NK_FAIL(ctx, NK_VALUE, "...", ...);` */
#define NK_FAIL(ctx, status, ...) (nk_error_set(ctx, status, __VA_ARGS__), (status))

int64_t nk_clock_nanoseconds(void);
