/* How operators, and the queries of several threads, share a memory limit.
 *
 * A limit only refuses. To spill in time, an operator first claims all that it will need in order to finish
 * in memory, and spills if that is denied. Queries that are too many for the limit wait their turn. */
#pragma once

#include "base/context.h"

/* A promise that a pool may grow by `bytes`. Starts zeroed, and must stay in place until it has ended. */
typedef struct nk_claim nk_claim;
struct nk_claim {
    atomic_int_fast64_t bytes;
    nk_pool *pool; /* NULL unless it is in the list */
    int64_t base;  /* what the pool held before */
    nk_claim *next;
};

/* The most that a new claim under ctx->pool could be now. */
int64_t nk_claimable(const nk_ctx *ctx);
/* Tries to make the claim at least `bytes`, on `pool` from the size `base`. Any thread may call it, and it is
 * cheap while the claim is large enough. */
bool nk_claim_raise(const nk_ctx *ctx, nk_claim *claim, nk_pool *pool, int64_t base, int64_t bytes);
/* Replaces the claim by one for `bytes` more than ctx->pool holds now, whether or not they are to be had. */
void nk_claim_take(const nk_ctx *ctx, nk_claim *claim, int64_t bytes);
void nk_claim_end(nk_claim *claim);
#define NK_AUTO_CLAIM __attribute__((cleanup(nk_claim_end))) nk_claim

/* A running query. */
typedef struct nk_ticket nk_ticket;

/* Waits until there is room for one more query, and gives it a pool under ctx->pool. */
NK_CHECKED nk_status nk_ticket_new(nk_ctx *ctx, nk_ticket **out);
void nk_ticket_free(nk_ticket *ticket); /* accepts NULL */
nk_pool *nk_ticket_pool(const nk_ticket *ticket);
/* Says that the query of ctx->pool is held up by its host, so that no other waits for it; or is no longer. */
void nk_query_pause(const nk_ctx *ctx, bool paused);

/* For an allocation that `full` refuses: waits while another query may yet give memory back. False if there
 * is no hope of that. */
bool nk_await_memory(nk_ctx *ctx, const nk_pool *full, int64_t bytes);

enum {
    NK_REMEMBERED_QUERIES = 8
};

typedef struct {
    nk_pool_usage pool; /* a query has depth 0, and its operators follow it */
    bool is_running;
} nk_query_usage;

/* The last few queries under `root` as they were when they ended, and then those that are running. Returns
 * how many entries there are, and writes the first `capacity`. */
int64_t nk_list_queries(const nk_pool *root, nk_query_usage *out, int64_t capacity);
