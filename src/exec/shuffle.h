/* Shuffles: every rank sends rows to any others, in blocks, while it is still computing more. */
#pragma once

#include "exec/pipeline.h"

/* An implementation puts this first in a struct of its own. */
typedef struct nk_router nk_router;
struct nk_router {
    /* Each row's rank, in ctx->scratch; the number of ranks stands for all of them. `*out` stays NULL if
     * every row stays where it is. */
    nk_status (*route)(nk_ctx *ctx, const nk_router *self, const nk_batch *batch, nk_origin origin,
                       uint32_t **out);
};

typedef struct {
    nk_router base;
    int rank; /* as `route` gives it */
} nk_fixed_router;

nk_fixed_router nk_router_to(int rank);

typedef enum {
    /* Rows are passed on as they come, and a rank's own are not even copied. */
    NK_STREAMING,
    /* The same, but other ranks' rows wait while they are few, so as not to break up runs of sorted keys. */
    NK_OWN_ROWS_FIRST,
    /* Rows wait until all have come, and are then in the order of their senders and in each one's own. */
    NK_STABLE,
} nk_shuffling;

typedef struct nk_shuffle nk_shuffle;

/* Every rank must make its shuffles in the same order. It borrows `fields` and the router. */
NK_CHECKED nk_status nk_shuffle_new(nk_ctx *ctx, nk_run *run, int column_count, const nk_field *fields,
                                    const nk_router *router, nk_shuffling how, nk_consumer *into,
                                    nk_shuffle **out);
void nk_shuffle_free(nk_shuffle *shuffle);
NK_DEFINE_AUTO(nk_shuffle, nk_shuffle_free)

nk_consumer *nk_shuffle_consumer(nk_shuffle *shuffle);
/* After this rank's last row: delivers all that is still to come. */
NK_CHECKED nk_status nk_shuffle_finish(nk_ctx *ctx, nk_shuffle *shuffle);

/* The steps of that for a stable shuffle. The second delivers the rows of the senders before `end_rank` that
 * it has not yet, and says how many they are. */
NK_CHECKED nk_status nk_shuffle_await(nk_ctx *ctx, nk_shuffle *shuffle);
NK_CHECKED nk_status nk_shuffle_deliver(nk_ctx *ctx, nk_shuffle *shuffle, int end_rank);
