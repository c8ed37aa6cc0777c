/* Joint steps. Each rank greets all others, works, and tells all its verdict. A verdict is the last message
 * of its step, so a rank that has heard every one knows that nothing more is on its way. */
#include <stdio.h>
#include <string.h>

#include "base/hash.h"
#include "cluster/collectives.h"
#include "cluster/state.h"

enum {
    /* Rows travel in the engine's own layouts, so ranks must agree on those. Raise this when one changes. */
    PROTOCOL = 1,
    MOST_SENDING_BYTES = 8 << 20,
    SENDING_SHARE_OF_LIMIT = 32,
};

nk_status nk_cluster_new(nk_ctx *ctx, nk_link *link, nk_cluster **out)
{
    if (link->ranks > NK_MAX_RANKS)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "there are %d ranks, and the limit is %d", link->ranks,
                       NK_MAX_RANKS);
    NK_POOL_SCOPE(ctx, nk_pool_process());
    NK_AUTO(nk_cluster) *cluster = NULL;
    NK_NEW(ctx, cluster, 1);
    *cluster = (nk_cluster){link, PTHREAD_MUTEX_INITIALIZER, .first_to_fail = -1};
    nk_ctx_init(&cluster->ctx, nk_pool_process(), (nk_settings){1, 1, 1}, NULL);
    NK_NEW_ZEROED(ctx, cluster->peers, link->ranks);
    *out = NK_MOVE(cluster);
    return NK_OK;
}

static void transits_destroy(nk_transits *transits)
{
    for (int64_t i = 0; i < transits->count; i++)
        nk_buffer_unref(transits->items[i].buffer);
    nk_free(transits->items);
}

void nk_cluster_free(nk_cluster *cluster)
{
    if (!cluster)
        return;
    transits_destroy(&cluster->sending);
    transits_destroy(&cluster->receiving);
    nk_free(cluster->peers);
    nk_ctx_destroy(&cluster->ctx);
    pthread_mutex_destroy(&cluster->lock);
    nk_free(cluster);
}

int nk_rank(const nk_ctx *ctx)
{
    return ctx->settings.cluster ? ctx->settings.cluster->link->rank : 0;
}

int nk_ranks(const nk_ctx *ctx)
{
    return ctx->settings.cluster ? ctx->settings.cluster->link->ranks : 1;
}

bool nk_cluster_is_busy(const nk_cluster *cluster)
{
    return atomic_load(&cluster->depth) > 0;
}

nk_cluster_totals nk_cluster_totals_of(const nk_cluster *cluster)
{
    return (nk_cluster_totals){atomic_load(&cluster->shuffles), atomic_load(&cluster->bytes_sent),
                               atomic_load(&cluster->gathers)};
}

void nk_cluster_count_shuffle(nk_cluster *cluster, bool gathers)
{
    atomic_fetch_add(&cluster->gathers, gathers);
    atomic_fetch_add(&cluster->shuffles, 1);
}

const char *nk_cluster_cause(const nk_cluster *cluster)
{
    return cluster->first_to_fail >= 0 ? cluster->cause : NULL;
}

typedef bool (*condition)(const nk_cluster *cluster, const nk_peer *peer);

static bool holds_for_others(const nk_cluster *cluster, condition holds)
{
    for (int rank = 0; rank < cluster->link->ranks; rank++) {
        if (rank != cluster->link->rank && !holds(cluster, &cluster->peers[rank]))
            return false;
    }
    return true;
}

static bool has_greeted(const nk_cluster *cluster, const nk_peer *peer)
{
    return peer->greeted >= cluster->step;
}

static bool has_ended(const nk_cluster *cluster, const nk_peer *peer)
{
    return peer->ended >= cluster->step && cluster->sending.count == 0;
}

static bool has_left(const nk_cluster *cluster, const nk_peer *peer)
{
    return peer->has_left && cluster->sending.count == 0;
}

/* Whether it holds, or never will. */
static bool is_settled(const nk_ctx *ctx, condition holds, int *rounds)
{
    NK_LOCKED_CLUSTER(ctx);
    if (nk_traffic_move(cluster))
        *rounds = 0;
    return holds_for_others(cluster, holds) || cluster->is_broken ||
           (holds != has_left && nk_deserter(cluster) >= 0);
}

static nk_status fail_for_deserter(nk_ctx *ctx, const nk_cluster *cluster, const char *what)
{
    if (cluster->first_to_fail >= 0)
        return NK_FAIL(ctx, NK_INVALID, "%s", cluster->cause);
    return NK_FAIL(ctx, NK_INVALID,
                   "rank %d has ended without joining the others for %s; every rank must take the same "
                   "branches of the program",
                   nk_deserter(cluster), what);
}

static nk_status compare_greetings(nk_ctx *ctx, const nk_greeting *first, int rank, const nk_greeting *other)
{
    const bool is_same_kind = strcmp(first->what, other->what) == 0;
    if (is_same_kind && first->fingerprint == other->fingerprint)
        return NK_OK;
    return NK_FAIL(
        ctx, NK_INVALID,
        "the ranks have parted ways: rank 0 has come to %s, and rank %d to %s; every rank must take "
        "the same branches of the program, with the same data and the same version of nock",
        first->what, rank, is_same_kind ? "another one" : other->what);
}

static void say_farewell(const nk_ctx *ctx, const char *cause)
{
    NK_LOCKED_CLUSTER(ctx);
    if (!cluster->has_left)
        nk_traffic_announce(cluster, NK_MESSAGE_FAREWELL, cause,
                            cause ? (int64_t)strnlen(cause, sizeof cluster->cause) : 0);
    cluster->has_left = true;
}

static nk_status open_step(nk_ctx *ctx, const nk_greeting *greeting)
{
    NK_LOCKED_CLUSTER(ctx);
    nk_pool *pool;
    if (cluster->has_left)
        return NK_FAIL(ctx, NK_INVALID, "this rank has left the others, so it cannot join them for %s",
                       greeting->what);
    NK_TRY(nk_pool_new(&cluster->ctx, ctx->pool, NULL, &pool));
    nk_ctx_init(&cluster->letter_ctx, pool, ctx->settings, NULL);
    cluster->most_sending = NK_MIN(MOST_SENDING_BYTES, nk_pool_limit(pool) / SENDING_SHARE_OF_LIMIT);
    cluster->step++;
    atomic_store(&cluster->depth, 1);
    nk_traffic_announce(cluster, NK_MESSAGE_GREETING, greeting, sizeof *greeting);
    return NK_OK;
}

static void close_step(const nk_ctx *ctx)
{
    NK_LOCKED_CLUSTER(ctx);
    atomic_store(&cluster->depth, 0);
    nk_inboxes_clear(cluster);
    nk_pool *pool = cluster->letter_ctx.pool;
    nk_ctx_destroy(&cluster->letter_ctx);
    nk_pool_unref(pool);
    cluster->verdict.status = NK_OK;
    if (!cluster->is_broken)
        cluster->trouble.status = NK_OK;
}

/* No rank greets again before it has this one's verdict, so the greetings stay as they are. */
static nk_status await_greetings(nk_ctx *ctx, const nk_greeting *own)
{
    nk_cluster *cluster = ctx->settings.cluster;
    for (int rounds = 0; !is_settled(ctx, has_greeted, &rounds); nk_back_off(&rounds)) {
        if (nk_ctx_check(ctx) == NK_OK)
            continue;
        /* Some rank may never come, so there is no way to end the step together. */
        say_farewell(ctx, "it was interrupted while it waited for the others");
        return NK_CANCELLED;
    }
    if (!holds_for_others(cluster, has_greeted))
        return NK_FAIL(ctx, NK_CANCELLED, "the step has failed");
    cluster->peers[nk_rank(ctx)].greeting = *own;
    for (int rank = 1; rank < nk_ranks(ctx); rank++)
        NK_TRY(compare_greetings(ctx, &cluster->peers[0].greeting, rank, &cluster->peers[rank].greeting));
    return NK_OK;
}

/* A rank reports only what is its own, and not that it stopped because of another. */
static void give_verdict(nk_ctx *ctx, nk_status status)
{
    NK_LOCKED_CLUSTER(ctx);
    const bool is_consequence = status == NK_CANCELLED && nk_step_has_failed(cluster);
    const nk_error *own = status != NK_OK && !is_consequence ? &ctx->error : &cluster->trouble;
    const bool has_failed = own == &ctx->error || own->status != NK_OK;
    nk_error sent = {0};
    if (has_failed) {
        sent = (nk_error){own == &ctx->error ? status : own->status, own->system_errno, own->tag};
        (void)snprintf(sent.message, sizeof sent.message, "%s", own->message);
    }
    nk_traffic_announce(cluster, NK_MESSAGE_VERDICT, &sent, has_failed ? sizeof sent : 0);
    if (has_failed && (cluster->verdict.status == NK_OK || nk_rank(ctx) < cluster->verdict_rank)) {
        cluster->verdict = sent;
        cluster->verdict_rank = nk_rank(ctx);
    }
}

static nk_status agree_on_outcome(nk_ctx *ctx, const char *what, nk_status status)
{
    const nk_cluster *cluster = ctx->settings.cluster;
    give_verdict(ctx, status);
    for (int rounds = 0; !is_settled(ctx, has_ended, &rounds);)
        nk_back_off(&rounds);
    if (cluster->is_broken) {
        ctx->error = cluster->trouble;
        return ctx->error.status;
    }
    if (nk_deserter(cluster) >= 0)
        return fail_for_deserter(ctx, cluster, what);
    if (cluster->verdict.status == NK_OK)
        return NK_OK;
    ctx->error = cluster->verdict;
    /* The other errors come from the program and its data, and read as they do without ranks. */
    if (ctx->error.status == NK_NO_MEMORY || ctx->error.status == NK_IO || ctx->error.status == NK_CANCELLED)
        nk_error_prefix(ctx, "rank %d", cluster->verdict_rank);
    return ctx->error.status;
}

/* Stands in for the host's check, so that a long computation still moves messages and hears of failures. */
typedef struct {
    nk_cluster *cluster;
    bool (*interrupted)(void *host);
    void *host;
    bool has_cancelled;
} listener;

static bool listen(void *state)
{
    listener *self = state;
    if (self->interrupted && self->interrupted(self->host))
        return true;
    if (pthread_mutex_trylock(&self->cluster->lock) != 0)
        return false;
    nk_traffic_move(self->cluster);
    self->has_cancelled |= nk_step_has_failed(self->cluster);
    pthread_mutex_unlock(&self->cluster->lock);
    return self->has_cancelled;
}

static nk_status work_and_listen(nk_ctx *ctx, nk_joint_work work, void *state)
{
    nk_control spare = {0};
    nk_control *given = ctx->control;
    nk_control *control = ctx->control = given ? given : &spare;
    listener self = {ctx->settings.cluster, control->interrupted, control->host};
    control->interrupted = listen;
    control->host = &self;
    const nk_status status = work(ctx, state);
    control->interrupted = self.interrupted;
    control->host = self.host;
    if (self.has_cancelled)
        atomic_store(&control->cancelled, false);
    ctx->control = given;
    return status;
}

static nk_status check_within(nk_ctx *ctx, const nk_greeting *own)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_greeting *all;
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    NK_TRY(nk_all_gather(ctx, own, sizeof *own, all));
    for (int rank = 1; rank < nk_ranks(ctx); rank++)
        NK_TRY(compare_greetings(ctx, &all[0], rank, &all[rank]));
    return NK_OK;
}

nk_status nk_together(nk_ctx *ctx, const char *what, uint64_t fingerprint, nk_joint_work work, void *state)
{
    const nk_cluster *cluster = ctx->settings.cluster;
    if (!cluster)
        return work(ctx, state);
    nk_greeting greeting = {nk_hash_combine(fingerprint, PROTOCOL)};
    (void)snprintf(greeting.what, sizeof greeting.what, "%s", what);
    if (nk_cluster_is_busy(cluster)) {
        NK_TRY(check_within(ctx, &greeting));
        return work(ctx, state);
    }
    NK_TRY(open_step(ctx, &greeting));
    nk_status status = await_greetings(ctx, &greeting);
    if (status == NK_OK)
        status = work_and_listen(ctx, work, state);
    if (!cluster->has_left)
        status = agree_on_outcome(ctx, what, status);
    close_step(ctx);
    return status;
}

nk_status nk_cluster_leave(nk_ctx *ctx, const char *cause, int64_t patience, bool *all_have_left)
{
    const nk_cluster *cluster = ctx->settings.cluster;
    const int64_t start = nk_clock_nanoseconds();
    *all_have_left = false;
    say_farewell(ctx, cause);
    for (int rounds = 0; !is_settled(ctx, has_left, &rounds); nk_back_off(&rounds)) {
        NK_TRY(nk_ctx_check(ctx));
        if (patience >= 0 && nk_clock_nanoseconds() - start > patience)
            return NK_OK;
    }
    *all_have_left = !cluster->is_broken;
    return NK_OK;
}
