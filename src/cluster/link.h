/* What carries messages between the ranks of a cluster: MPI, or queues between threads in tests. */
#pragma once

#include "base/context.h"

enum {
    NK_MAX_RANKS = 4096,
    /* Every message's size is a positive multiple of this, so that a 32-bit count of them is enough. */
    NK_MESSAGE_UNIT = 64,
};

typedef union {
    void *pointer;
    int64_t number;
} nk_transfer;

/* An implementation puts this first in a struct of its own. No call waits. Calls come from any thread, but
 * one at a time. Messages from one rank to another are found in the order in which they were sent. */
typedef struct nk_link nk_link;
struct nk_link {
    int rank;
    int ranks;
    /* `to` is another rank. The bytes stay in place until the transfer is done. */
    nk_status (*send)(nk_ctx *ctx, nk_link *link, int to, const void *bytes, int64_t size, nk_transfer *out);
    /* Finds a message that is not yet being received; `*from` is -1 if there is none. */
    nk_status (*probe)(nk_ctx *ctx, nk_link *link, int *from, int64_t *size);
    /* Starts on the message that `probe` has just found. */
    nk_status (*receive)(nk_ctx *ctx, nk_link *link, int from, void *bytes, int64_t size, nk_transfer *out);
    /* A transfer that is done is not asked about again. */
    nk_status (*is_done)(nk_ctx *ctx, nk_link *link, nk_transfer *transfer, bool *out);
};
