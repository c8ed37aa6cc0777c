/* Contexts, error messages and cancellation. */
#include "base/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/machine.h"

enum {
    POLL_NANOSECONDS = 20 * 1000 * 1000
};

nk_settings nk_settings_default(void)
{
    const int cores = nk_machine_cores();
    return (nk_settings){
        .threads = NK_MIN(cores, NK_MAX_THREADS),
        .batch_rows = 4096,
        .morsel_rows = 16384,
    };
}

void nk_ctx_init(nk_ctx *ctx, nk_pool *pool, nk_settings settings, nk_control *control)
{
    assert(settings.threads >= 1 && settings.threads <= NK_MAX_THREADS);
    assert(settings.batch_rows >= 1 && settings.batch_rows <= NK_MAX_BATCH_ROWS);
    assert(settings.morsel_rows >= 1);
    *ctx = (nk_ctx){.pool = pool, .settings = settings, .control = control};
}

void nk_ctx_destroy(nk_ctx *ctx)
{
    nk_arena_destroy(&ctx->scratch);
}

int64_t nk_clock_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void poll_host(nk_ctx *ctx)
{
    const int64_t now = nk_clock_nanoseconds();
    if (now < ctx->next_poll)
        return;
    const bool first = ctx->next_poll == 0;
    ctx->next_poll = now + POLL_NANOSECONDS;
    if (!first && ctx->control->interrupted(ctx->control->host))
        atomic_store(&ctx->control->cancelled, true);
}

nk_status nk_ctx_check(nk_ctx *ctx)
{
    if (!ctx->control)
        return NK_OK;
    if (ctx->worker == 0 && ctx->control->interrupted)
        poll_host(ctx);
    if (atomic_load_explicit(&ctx->control->cancelled, memory_order_relaxed))
        return NK_FAIL(ctx, NK_CANCELLED, "the query was cancelled");
    return NK_OK;
}

void nk_progress_begin(const nk_ctx *ctx, int64_t total)
{
    if (!ctx->control)
        return;
    atomic_store_explicit(&ctx->control->work_done, 0, memory_order_relaxed);
    atomic_store_explicit(&ctx->control->work_total, total, memory_order_relaxed);
    atomic_store(&ctx->control->share_told, 0);
}

void nk_progress_add(const nk_ctx *ctx, int64_t done)
{
    if (ctx->control)
        atomic_fetch_add_explicit(&ctx->control->work_done, done, memory_order_relaxed);
}

void nk_progress_extend(const nk_ctx *ctx, int64_t more)
{
    if (ctx->control && atomic_load(&ctx->control->work_total) > 0)
        atomic_fetch_add(&ctx->control->work_total, more);
}

void nk_progress_follow(const nk_ctx *ctx, const nk_control *other)
{
    if (!ctx->control)
        return;
    atomic_store(&ctx->control->work_done, atomic_load(&other->work_done));
    atomic_store(&ctx->control->work_total, atomic_load(&other->work_total));
}

double nk_progress_share(nk_control *control)
{
    const int64_t total = atomic_load_explicit(&control->work_total, memory_order_relaxed);
    const int64_t done = atomic_load_explicit(&control->work_done, memory_order_relaxed);
    if (total <= 0)
        return -1;
    const double told = atomic_load(&control->share_told);
    const double share = NK_MAX(told, (double)NK_MIN(done, total) / (double)total);
    atomic_store(&control->share_told, share);
    return share;
}

void nk_error_set(nk_ctx *ctx, nk_status status, const char *format, ...)
{
    nk_error error = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    ctx->error = error;
}

void nk_error_prefix(nk_ctx *ctx, const char *format, ...)
{
    char text[2 * sizeof ctx->error.message + 2];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof ctx->error.message, format, arguments);
    va_end(arguments);
    const size_t used = strlen(text);
    (void)snprintf(text + used, sizeof text - used, ": %s", ctx->error.message);
    memcpy(ctx->error.message, text, sizeof ctx->error.message - 1);
    ctx->error.message[sizeof ctx->error.message - 1] = '\0';
}
