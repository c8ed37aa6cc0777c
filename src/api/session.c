/* Sessions: their life, options, memory and tables. */
#include <stdlib.h>
#include <strings.h>

#include "api/api.h"
#include "base/machine.h"
#include "fs/temporary.h"

static nk_status new_session(nk_api_call *call, nk_session **out)
{
    nk_ctx *ctx = &call->ctx;
    NK_AUTO(nk_pool) *pool = NULL;
    NK_TRY(nk_pool_new(ctx, ctx->pool, "session", &pool));
    if (!call->session)
        nk_pool_set_limit(pool, nk_default_memory_limit());
    NK_NEW(ctx, *out, 1);
    **out = (nk_session){.references = 1,
                         .parent = nk_session_ref(call->session),
                         .pool = NK_MOVE(pool),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .options = call->options};
    return NK_OK;
}

nk_code nk_session_new(nk_session *parent, nk_session **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_RETURN(parent, problem, new_session(call, out));
}

nk_session *nk_session_ref(nk_session *session)
{
    if (session)
        atomic_fetch_add_explicit(&session->references, 1, memory_order_relaxed);
    return session;
}

void nk_session_free(nk_session *session)
{
    while (session && atomic_fetch_sub(&session->references, 1) == 1) {
        nk_session *parent = session->parent;
        nk_names_destroy(&session->names);
        nk_pool_unref(session->pool);
        pthread_mutex_destroy(&session->lock);
        nk_free(session);
        session = parent;
    }
}

/* Digits, and a fraction after a point whatever the host's locale. -1 if there are none. */
static double read_number(const char **text)
{
    const char *at = *text;
    double value = 0;
    double scale = 1;
    for (; *at >= '0' && *at <= '9'; at++)
        value = 10 * value + (*at - '0');
    if (at == *text)
        return -1;
    if (*at == '.') {
        for (at++; *at >= '0' && *at <= '9'; at++) {
            value = 10 * value + (*at - '0');
            scale *= 10;
        }
    }
    *text = at;
    return value / scale;
}

static bool set_threads(nk_session *session, const char *value)
{
    const double count = read_number(&value);
    if (*value || !(count >= 1 && count <= NK_MAX_THREADS) || count != (int)count)
        return false;
    session->options.settings.threads = (int)count;
    return true;
}

bool nk_api_parse_size(const char *value, int64_t *out)
{
    static const struct {
        const char *name;
        double bytes;
    } UNITS[] = {{"", 1},      {"B", 1},        {"KB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
                 {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
    const double count = read_number(&value);
    value += strspn(value, " ");
    for (int i = 0; i < NK_COUNT(UNITS); i++) {
        const double bytes = count * UNITS[i].bytes;
        if (strcasecmp(value, UNITS[i].name) == 0 && bytes >= 1 && bytes < 0x1p63) {
            *out = (int64_t)bytes;
            return true;
        }
    }
    return false;
}

static bool set_memory_limit(nk_session *session, const char *value)
{
    int64_t bytes = INT64_MAX;
    if (strcasecmp(value, "none") != 0 && !nk_api_parse_size(value, &bytes))
        return false;
    nk_pool_set_limit(session->pool, bytes);
    return true;
}

static bool set_optimize(nk_session *session, const char *value)
{
    const bool on = strcasecmp(value, "true") == 0;
    if (!on && strcasecmp(value, "false") != 0)
        return false;
    session->options.optimize = on;
    return true;
}

static const struct {
    const char *name;
    bool (*set)(nk_session *session, const char *value);
    const char *takes;
} OPTIONS[] = {
    {"threads", set_threads, "a whole number from 1 to 256"},
    {"memory_limit", set_memory_limit, "a size such as 512MB or 2GiB, or none"},
    {"optimize", set_optimize, "true or false"},
};

static nk_status set_option(nk_api_call *call, const char *option, const char *value)
{
    if (strcmp(option, "spill_dir") == 0)
        return nk_set_spill_folder(&call->ctx, *value ? value : NULL);
    for (int i = 0; i < NK_COUNT(OPTIONS); i++) {
        if (strcmp(option, OPTIONS[i].name) != 0)
            continue;
        pthread_mutex_lock(&call->session->lock);
        const bool accepted = OPTIONS[i].set(call->session, value);
        pthread_mutex_unlock(&call->session->lock);
        return accepted ? NK_OK
                        : NK_FAIL(&call->ctx, NK_INVALID, "%s takes %s, not '%.100s'", option,
                                  OPTIONS[i].takes, value);
    }
    return NK_FAIL(&call->ctx, NK_INVALID, "a session has no option '%.100s'", option);
}

nk_code nk_session_set(nk_session *session, const char *option, const char *value, nk_problem *problem)
{
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(option, problem);
    NK_API_NEEDS(value, problem);
    NK_API_RETURN(session, problem, set_option(call, option, value));
}

void nk_session_listen(nk_session *session, nk_listener listener, void *data)
{
    pthread_mutex_lock(&session->lock);
    session->options.listen = listener;
    session->options.listener_data = data;
    pthread_mutex_unlock(&session->lock);
}

void nk_session_watch(nk_session *session, nk_watcher watcher, void *data)
{
    pthread_mutex_lock(&session->lock);
    session->options.watch = watcher;
    session->options.watcher_data = data;
    pthread_mutex_unlock(&session->lock);
}

void nk_session_memory(const nk_session *session, int64_t *current, int64_t *peak)
{
    if (current)
        *current = nk_pool_current(session->pool);
    if (peak)
        *peak = nk_pool_peak(session->pool);
}

void nk_session_cancel(nk_session *session)
{
    atomic_store(&session->cancelled, true);
}

void nk_session_resume(nk_session *session)
{
    atomic_store(&session->cancelled, false);
}

static nk_status set_table(nk_api_call *call, const char *name, const nk_relation *relation)
{
    if (!relation) {
        nk_session_forget(call->session, NK_NAMED_TABLE, name);
        return NK_OK;
    }
    NK_AUTO(nk_named) *entry = NULL;
    NK_TRY(nk_named_new(&call->ctx, NK_NAMED_TABLE, name, &entry));
    entry->table = nk_plan_ref(relation->plan);
    return nk_session_define(&call->ctx, call->session, entry);
}

nk_code nk_session_set_table(nk_session *session, const char *name, const nk_relation *relation,
                             nk_problem *problem)
{
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(name, problem);
    NK_API_RETURN(session, problem, set_table(call, name, relation));
}
