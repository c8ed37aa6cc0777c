/* Requests for ranges of remote objects. The engine queues them, and threads of the host's take and answer
 * them. So the engine's threads never run the host's code, and as many requests are in flight as the host has
 * threads for. A forked child starts with an empty queue. */
#pragma once

#include "base/context.h"

/* An implementation's own fields follow. */
typedef struct {
    int64_t object; /* the host's number for it */
    int64_t offset;
    int64_t length;
    uint8_t *bytes; /* the host's to fill, and the engine's to read once it has waited */
} nk_request;

/* Charges its bytes to ctx->pool. It is withdrawn if its last reference goes before the host has taken it. */
NK_CHECKED nk_status nk_request_start(nk_ctx *ctx, int64_t object, int64_t offset, int64_t length,
                                      nk_request **out);
nk_request *nk_request_ref(nk_request *request);
void nk_request_unref(nk_request *request); /* accepts NULL */
NK_DEFINE_AUTO(nk_request, nk_request_unref)
/* Moves it to the head of the queue. The host's failure is NK_IO. Waiting can be cancelled. */
NK_CHECKED nk_status nk_request_wait(nk_ctx *ctx, nk_request *request);

/* For the host. */

/* Waits for a request, and gives a reference to it. */
nk_request *nk_request_take(void);
/* False once nobody but its taker refers to it. */
bool nk_request_is_wanted(const nk_request *request);
/* `message` is NULL for success. Else it is copied, and `code` is an errno or 0. Only the first call counts.
 */
void nk_request_finish(nk_request *request, int code, const char *message);

/* If answering needs a lock that a waiting thread may hold, `release` lets go of it, and `acquire` gets what
 * that returned. Set before the first request. */
void nk_requests_set_host_lock(void *(*release)(void), void (*acquire)(void *));
