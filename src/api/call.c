/* The border between a host and the engine: contexts for public calls, and errors in both directions. */
#include <stdio.h>

#include "api/api.h"
#include "base/threads.h"

static const nk_code CODES[] = {
    [NK_OK] = NK_SUCCESS,
    [NK_NO_MEMORY] = NK_ERROR_MEMORY,
    [NK_INVALID] = NK_ERROR_INVALID,
    [NK_TYPE] = NK_ERROR_TYPE,
    [NK_VALUE] = NK_ERROR_VALUE,
    [NK_OVERFLOW] = NK_ERROR_OVERFLOW,
    [NK_ZERO_DIVISION] = NK_ERROR_ZERO_DIVISION,
    [NK_IO] = NK_ERROR_IO,
    [NK_CORRUPT] = NK_ERROR_CORRUPT,
    [NK_UNSUPPORTED] = NK_ERROR_UNSUPPORTED,
    [NK_CANCELLED] = NK_ERROR_CANCELLED,
};

const char *nk_version(void)
{
    return NK_VERSION;
}

__attribute__((destructor)) static void stop_threads(void)
{
    nk_threads_stop();
}

static bool is_cancelled(void *host)
{
    for (const nk_session *session = host; session; session = session->parent) {
        if (atomic_load(&session->cancelled))
            return true;
    }
    return false;
}

static bool poll_session(void *host)
{
    nk_api_call *call = host;
    if (call->options.watch)
        call->options.watch(call->options.watcher_data, nk_progress_share(&call->control));
    return is_cancelled(call->session);
}

void nk_api_begin(nk_api_call *call, nk_session *session)
{
    call->session = session;
    call->control = (nk_control){.interrupted = poll_session, .host = call};
    if (session) {
        pthread_mutex_lock(&session->lock);
        call->options = session->options;
        pthread_mutex_unlock(&session->lock);
    } else {
        call->options = (nk_session_options){.settings = nk_settings_default(), .optimize = true};
    }
    nk_ctx_init(&call->ctx, session ? session->pool : nk_pool_process(), call->options.settings,
                &call->control);
}

nk_status nk_api_check(nk_api_call *call)
{
    if (is_cancelled(call->session))
        atomic_store(&call->control.cancelled, true);
    return nk_ctx_check(&call->ctx);
}

nk_code nk_api_end(nk_api_call *call, nk_status status, nk_problem *problem)
{
    assert((int)status < NK_COUNT(CODES));
    if (status != NK_OK && problem) {
        problem->code = CODES[status];
        problem->system_errno = call->ctx.error.system_errno;
        (void)snprintf(problem->message, sizeof problem->message, "%s", call->ctx.error.message);
    }
    nk_ctx_destroy(&call->ctx);
    return CODES[status];
}

nk_code nk_api_missing(const char *function, const char *argument, nk_problem *problem)
{
    if (problem) {
        *problem = (nk_problem){.code = NK_ERROR_INVALID};
        (void)snprintf(problem->message, sizeof problem->message, "%s: `%s` is NULL", function, argument);
    }
    return NK_ERROR_INVALID;
}

nk_status nk_api_callback_status(nk_ctx *ctx, nk_code code, const nk_problem *problem)
{
    if (code == NK_SUCCESS)
        return NK_OK;
    nk_status status = NK_INVALID;
    for (int i = 0; i < NK_COUNT(CODES); i++) {
        if (CODES[i] == code)
            status = (nk_status)i;
    }
    nk_error_set(ctx, status, "%.*s", (int)sizeof problem->message,
                 problem->message[0] ? problem->message : "a callback failed, and gave no reason");
    ctx->error.system_errno = problem->system_errno;
    return status;
}

nk_status nk_api_take_callbacks(nk_api_call *call, const void *given, size_t size, void *out)
{
    nk_ctx *ctx = &call->ctx;
    const size_t given_size = *(const size_t *)given;
    if (!call->session)
        return NK_FAIL(ctx, NK_INVALID, "`session` is NULL");
    /* No struct has been shorter than it is now. When one grows, its first size must still be accepted. */
    if (given_size < size)
        return NK_FAIL(ctx, NK_INVALID, "a struct's `size` is %zu; set it to its sizeof", given_size);
    memcpy(out, given, size);
    for (size_t i = size; i < given_size; i++) {
        if (((const char *)given)[i])
            return NK_FAIL(ctx, NK_UNSUPPORTED, "a struct sets a field that nock %s does not have",
                           NK_VERSION);
    }
    return NK_OK;
}
