/* What the public functions of include/nock.h share: sessions, relations, and the frame of one call. */
#pragma once

#include <nock.h>
#include <pthread.h>

#include "api/names.h"
#include "exec/execute.h"
#include "plan/whole_scan.h"

typedef struct {
    nk_settings settings;
    bool optimize;
    nk_listener listen;
    void *listener_data;
    nk_watcher watch;
    void *watcher_data;
} nk_session_options;

struct nk_session {
    atomic_int_fast64_t references;
    nk_session *parent;
    nk_pool *pool;
    atomic_bool cancelled;
    pthread_mutex_t lock; /* for the rest */
    nk_session_options options;
    nk_names names;
};

nk_session *nk_session_ref(nk_session *session);
NK_DEFINE_AUTO(nk_session, nk_session_free)

struct nk_relation {
    nk_session *session;
    nk_plan *plan;
    char type_names[][NK_TYPE_NAME_SIZE];
};
NK_DEFINE_AUTO(nk_relation, nk_relation_free)

/* One public call, with the session's options as they were when it began. */
typedef struct {
    nk_ctx ctx;
    nk_control control;
    nk_session *session; /* borrowed; NULL while the first is being made */
    nk_session_options options;
} nk_api_call;

void nk_api_begin(nk_api_call *call, nk_session *session);
/* Ends the call, and turns its status into what the caller gets. */
nk_code nk_api_end(nk_api_call *call, nk_status status, nk_problem *problem);

/* The body of a public function: `work` is an nk_status, and may use `call`. */
#define NK_API_RETURN(session, problem, work)      \
    do {                                           \
        nk_api_call frame_, *const call = &frame_; \
        nk_api_begin(call, session);               \
        return nk_api_end(call, work, problem);    \
    } while (0)

/* Refuses a call whose pointer is NULL. */
#define NK_API_NEEDS(pointer, problem)                          \
    do {                                                        \
        if (!(pointer))                                         \
            return nk_api_missing(__func__, #pointer, problem); \
    } while (0)
nk_code nk_api_missing(const char *function, const char *argument, nk_problem *problem);

/* NK_CANCELLED at once, where nk_ctx_check would notice only at its next poll. */
NK_CHECKED nk_status nk_api_check(nk_api_call *call);
/* What a host's callback returned, as a status. */
NK_CHECKED nk_status nk_api_callback_status(nk_ctx *ctx, nk_code code, const nk_problem *problem);
/* Copies a struct that starts with its size, from a caller whose header may be newer. It also refuses a call
 * without a session, which NK_API_NEEDS would do without releasing the host's data. */
NK_CHECKED nk_status nk_api_take_callbacks(nk_api_call *call, const void *given, size_t size, void *out);

/* A host's data, released at the end of its scope unless `release` has been cleared. */
typedef struct {
    void *data;
    void (*release)(void *data);
} nk_host_data;
#define NK_AUTO_HOST_DATA __attribute__((cleanup(nk_host_data_release))) nk_host_data

NK_INLINE void nk_host_data_release(const nk_host_data *owned)
{
    if (owned->release)
        owned->release(owned->data);
}

/* Takes over the model's data, even on failure. */
NK_CHECKED nk_status nk_api_define_function(nk_api_call *call, const nk_user_function *model);

NK_CHECKED nk_status nk_api_relation_new(nk_api_call *call, nk_plan *plan, nk_relation **out);
NK_CHECKED nk_status nk_api_explain(nk_api_call *call, nk_plan *plan, bool analyze, char **out);

/* Such as "512MB" or "2 GiB". */
bool nk_api_parse_size(const char *value, int64_t *out);

/* Between types and their names, those that the session has registered included. */
NK_CHECKED nk_status nk_api_parse_type(nk_api_call *call, const char *name, nk_type *out);
NK_CHECKED nk_status nk_api_type_name(nk_api_call *call, nk_type type, char name[static NK_TYPE_NAME_SIZE]);
