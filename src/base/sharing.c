/* One lock guards the claims and the running queries. A thread that waits polls, so that freeing memory has
 * no one to wake, and gives up once the others have stood still for a while, so that waits cannot deadlock.
 */
#include "base/sharing.h"

#include <pthread.h>
#include <time.h>

enum {
    /* Spilling less than this frees less than it takes. */
    SMALLEST_CLAIM = 256 << 10,
    /* What scans, writers and the batches in flight need, none of which claim. */
    RESERVE_PER_THREAD = 32 << 20,
    RESERVED_SHARE = 4,
    /* A query is let in only if it could have this much for each thread, and once more. */
    LEAST_PER_THREAD = 16 << 20,
    POLL_NANOSECONDS = 1000 * 1000,
    /* Counted, and not timed, so that a process that was stopped does not give up when it goes on. */
    PATIENT_POLLS = 1000,
    LISTED_POOLS = 128,
};

struct nk_ticket {
    nk_ticket *next;
    nk_pool *pool;
    const nk_control *control; /* may be NULL */
    pthread_t thread;
    int waiters; /* its threads that wait for memory */
    bool is_paused;
};

typedef struct {
    uintptr_t parent; /* only compared: the pool may be gone */
    int64_t count;
    nk_pool_usage pools[LISTED_POOLS];
} ended_query;

static struct {
    pthread_mutex_t lock;
    nk_claim *claims;
    nk_ticket *tickets; /* the oldest first */
    ended_query ended[NK_REMEMBERED_QUERIES];
    int64_t ended_count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void lock(void)
{
    pthread_mutex_lock(&shared.lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&shared.lock);
}

/* The threads that would have ended them are not in the child. */
static void forget_in_child(void)
{
    shared.claims = NULL;
    shared.tickets = NULL;
    unlock();
}

/* After the pools', whose lock is taken under this one: handlers lock in the reverse of this order. */
__attribute__((constructor(102))) static void watch_for_fork(void)
{
    pthread_atfork(lock, unlock, forget_in_child);
}

/* The lock is held, as in the functions that follow. */
static int count_queries(const nk_pool *under)
{
    int count = 0;
    for (const nk_ticket *each = shared.tickets; each; each = each->next)
        count += !each->is_paused && nk_pool_is_under(each->pool, under);
    return count;
}

static int64_t affordable(const nk_ctx *ctx, const nk_pool *pool, const nk_claim *own, int64_t held)
{
    const nk_pool *tightest = nk_pool_tightest(pool);
    const int64_t limit = nk_pool_limit(tightest);
    const int running = count_queries(tightest);
    const int queries = NK_MAX(1, running);
    int64_t room = limit - nk_pool_current(tightest) + held;
    for (const nk_claim *each = shared.claims; each; each = each->next) {
        if (each == own || !nk_pool_is_under(each->pool, tightest))
            continue;
        const int64_t used = NK_MAX(0, nk_pool_current(each->pool) - each->base);
        room -= NK_MAX(0, atomic_load(&each->bytes) - used);
    }
    const int64_t wanted = (int64_t)RESERVE_PER_THREAD * (ctx->settings.threads + 1) * queries;
    const int64_t reserve = NK_MIN(wanted, limit / RESERVED_SHARE);
    /* A part is always left for the operators that take this one's rows. */
    const int64_t share = NK_MAX((room - reserve) / 4 * 3, room / 4);
    const int64_t bytes = NK_MAX(SMALLEST_CLAIM, NK_MIN(share, (limit - reserve) / queries));
    return ctx->settings.spill_bytes ? NK_MIN(bytes, ctx->settings.spill_bytes) : bytes;
}

static void enlist(nk_claim *claim, nk_pool *pool, int64_t base, int64_t bytes)
{
    if (!claim->pool) {
        claim->pool = nk_pool_ref(pool);
        claim->base = base;
        claim->next = shared.claims;
        shared.claims = claim;
    }
    atomic_store(&claim->bytes, bytes);
}

int64_t nk_claimable(const nk_ctx *ctx)
{
    lock();
    const int64_t bytes = affordable(ctx, ctx->pool, NULL, 0);
    unlock();
    return bytes;
}

bool nk_claim_raise(const nk_ctx *ctx, nk_claim *claim, nk_pool *pool, int64_t base, int64_t bytes)
{
    if (bytes <= atomic_load_explicit(&claim->bytes, memory_order_relaxed) ||
        (bytes <= SMALLEST_CLAIM && !ctx->settings.spill_bytes))
        return true;
    lock();
    const int64_t most = affordable(ctx, pool, claim, nk_pool_current(pool) - base);
    if (bytes <= most && bytes > atomic_load(&claim->bytes))
        enlist(claim, pool, base, bytes + NK_MIN(most - bytes, bytes / 8));
    unlock();
    return bytes <= most;
}

void nk_claim_take(const nk_ctx *ctx, nk_claim *claim, int64_t bytes)
{
    nk_claim_end(claim);
    if (bytes <= SMALLEST_CLAIM)
        return;
    lock();
    enlist(claim, ctx->pool, nk_pool_current(ctx->pool), bytes);
    unlock();
}

void nk_claim_end(nk_claim *claim)
{
    if (!claim->pool)
        return;
    lock();
    nk_claim **link = &shared.claims;
    while (*link && *link != claim)
        link = &(*link)->next;
    if (*link)
        *link = claim->next;
    atomic_store(&claim->bytes, 0);
    unlock();
    nk_pool_unref(NK_MOVE(claim->pool));
}

typedef struct {
    int64_t seen;
    int polls; /* since that changed */
} patience;

/* A number that changes when a query under the pool starts, allocates, frees, spills or works off rows. A
 * scan can go on for minutes without allocating. */
static int64_t activity_under(const nk_pool *pool)
{
    int64_t sum = nk_pool_current(pool) + nk_pool_spilled(pool);
    for (const nk_ticket *each = shared.tickets; each; each = each->next) {
        if (nk_pool_is_under(each->pool, pool))
            sum += 1 + (each->control ? atomic_load(&each->control->work_done) : 0);
    }
    return sum;
}

/* Sleeps a little without the lock. False if the work is cancelled, or the others have stood still. */
static bool wait_a_little(nk_ctx *ctx, const nk_pool *pool, patience *own)
{
    unlock();
    (void)nanosleep(&(struct timespec){.tv_nsec = POLL_NANOSECONDS}, NULL);
    const bool is_cancelled = nk_ctx_check(ctx) != NK_OK;
    lock();
    const int64_t seen = activity_under(pool);
    *own = (patience){seen, seen == own->seen ? own->polls + 1 : 0};
    return !is_cancelled && own->polls < PATIENT_POLLS;
}

static bool is_crowded(const nk_ctx *ctx, const nk_pool *tightest)
{
    /* A query that a callback starts must not wait for the one that called back. */
    for (const nk_ticket *each = shared.tickets; each; each = each->next) {
        if (pthread_equal(each->thread, pthread_self()))
            return false;
    }
    const int64_t least = (int64_t)LEAST_PER_THREAD * (ctx->settings.threads + 1);
    return count_queries(tightest) >= NK_MAX(1, nk_pool_limit(tightest) / least);
}

nk_status nk_ticket_new(nk_ctx *ctx, nk_ticket **out)
{
    NK_AUTO_FREE nk_ticket *ticket = NULL;
    NK_NEW(ctx, ticket, 1);
    *ticket = (nk_ticket){.control = ctx->control, .thread = pthread_self()};
    NK_TRY(nk_pool_new(ctx, ctx->pool, "query", &ticket->pool));
    const nk_pool *tightest = nk_pool_tightest(ctx->pool);
    patience own = {0};
    lock();
    while (is_crowded(ctx, tightest) && wait_a_little(ctx, tightest, &own)) {
    }
    nk_ticket **link = &shared.tickets;
    while (*link)
        link = &(*link)->next;
    *link = ticket;
    unlock();
    *out = NK_MOVE(ticket);
    return NK_OK;
}

void nk_ticket_free(nk_ticket *ticket)
{
    if (!ticket)
        return;
    lock();
    nk_ticket **link = &shared.tickets;
    while (*link && *link != ticket)
        link = &(*link)->next;
    if (*link)
        *link = ticket->next;
    ended_query *ended = &shared.ended[shared.ended_count++ % NK_REMEMBERED_QUERIES];
    ended->parent = (uintptr_t)nk_pool_parent(ticket->pool);
    ended->count = nk_pool_list(ticket->pool, ended->pools, LISTED_POOLS);
    unlock();
    nk_pool_unref(ticket->pool);
    nk_free(ticket);
}

nk_pool *nk_ticket_pool(const nk_ticket *ticket)
{
    return ticket->pool;
}

static nk_ticket *ticket_of(const nk_ctx *ctx)
{
    nk_ticket *ticket = shared.tickets;
    while (ticket && !nk_pool_is_under(ctx->pool, ticket->pool))
        ticket = ticket->next;
    return ticket;
}

void nk_query_pause(const nk_ctx *ctx, bool paused)
{
    lock();
    nk_ticket *ticket = ticket_of(ctx);
    if (ticket)
        ticket->is_paused = paused;
    unlock();
}

/* When all wait, the youngest gives way, so that the others can go on with what it frees. */
static bool has_hope(const nk_ticket *own, const nk_pool *full)
{
    bool is_younger = false;
    for (const nk_ticket *each = shared.tickets; each; each = each->next) {
        if (each == own)
            is_younger = true;
        else if (!each->is_paused && nk_pool_is_under(each->pool, full) && (!each->waiters || is_younger))
            return true;
    }
    return false;
}

bool nk_await_memory(nk_ctx *ctx, const nk_pool *full, int64_t bytes)
{
    lock();
    nk_ticket *ticket = ticket_of(ctx);
    bool hopes = ticket && nk_pool_current(ticket->pool) + bytes <= nk_pool_limit(full);
    if (hopes) {
        patience own = {0};
        ticket->waiters++;
        while (hopes && nk_pool_current(full) + bytes > nk_pool_limit(full))
            hopes = has_hope(ticket, full) && wait_a_little(ctx, full, &own);
        ticket->waiters--;
    }
    unlock();
    return hopes;
}

static int64_t add_entries(const ended_query *query, bool is_running, nk_query_usage *out, int64_t capacity,
                           int64_t count)
{
    for (int64_t i = 0; i < query->count && count + i < capacity; i++)
        out[count + i] = (nk_query_usage){query->pools[i], is_running};
    return count + query->count;
}

int64_t nk_list_queries(const nk_pool *root, nk_query_usage *out, int64_t capacity)
{
    int64_t count = 0;
    lock();
    for (int64_t i = NK_MAX(0, shared.ended_count - NK_REMEMBERED_QUERIES); i < shared.ended_count; i++) {
        const ended_query *ended = &shared.ended[i % NK_REMEMBERED_QUERIES];
        if (ended->parent == (uintptr_t)root)
            count = add_entries(ended, false, out, capacity, count);
    }
    for (const nk_ticket *each = shared.tickets; each; each = each->next) {
        if (nk_pool_parent(each->pool) != root)
            continue;
        ended_query now;
        now.count = nk_pool_list(each->pool, now.pools, LISTED_POOLS);
        count = add_entries(&now, true, out, capacity, count);
    }
    unlock();
    return count;
}
