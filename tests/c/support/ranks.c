/* Each rank has a queue of the sends that are addressed to it. */
#include "support/ranks.h"

#include <pthread.h>
#include <string.h>

typedef struct transfer transfer;
struct transfer {
    transfer *next;
    transfer *earlier; /* of all that were made */
    int from;
    const void *bytes;
    int64_t size;
    bool is_done;
};

typedef struct network network;

typedef struct {
    nk_link link;
    network *all;
    transfer *first;
    transfer **end;
    uint64_t seed;
    nk_ctx ctx;
    nk_cluster *cluster;
    nk_error error;
    pthread_t thread;
} rank;

struct network {
    pthread_mutex_t lock;
    rank ranks[TEST_MOST_RANKS];
    transfer *latest;
    nk_joint_work work;
    void *state;
};

static nk_status send(nk_ctx *ctx, nk_link *link, int to, const void *bytes, int64_t size, nk_transfer *out)
{
    network *all = ((rank *)link)->all;
    transfer *made = malloc(sizeof *made);
    if (!made || to == link->rank || size <= 0 || size % NK_MESSAGE_UNIT)
        abort();
    pthread_mutex_lock(&all->lock);
    *made = (transfer){NULL, all->latest, link->rank, bytes, size};
    out->pointer = all->latest = *all->ranks[to].end = made;
    all->ranks[to].end = &made->next;
    pthread_mutex_unlock(&all->lock);
    return NK_OK;
}

static nk_status probe(nk_ctx *ctx, nk_link *link, int *from, int64_t *size)
{
    rank *self = (rank *)link;
    pthread_mutex_lock(&self->all->lock);
    *from = self->first ? self->first->from : -1;
    *size = self->first ? self->first->size : 0;
    pthread_mutex_unlock(&self->all->lock);
    return NK_OK;
}

static nk_status receive(nk_ctx *ctx, nk_link *link, int from, void *bytes, int64_t size, nk_transfer *out)
{
    rank *self = (rank *)link;
    pthread_mutex_lock(&self->all->lock);
    transfer *found = out->pointer = self->first;
    self->first = found->next;
    if (!self->first)
        self->end = &self->first;
    memcpy(bytes, found->bytes, (size_t)size);
    found->is_done = true;
    pthread_mutex_unlock(&self->all->lock);
    return NK_OK;
}

static nk_status is_done(nk_ctx *ctx, nk_link *link, nk_transfer *asked, bool *out)
{
    rank *self = (rank *)link;
    pthread_mutex_lock(&self->all->lock);
    *out = ((transfer *)asked->pointer)->is_done && test_random(&self->seed) >> 61;
    pthread_mutex_unlock(&self->all->lock);
    return NK_OK;
}

static void *run_rank(void *argument)
{
    rank *self = argument;
    const nk_status status = self->all->work(&self->ctx, self->all->state);
    if (status != NK_OK)
        self->error = self->ctx.error;
    self->error.status = status;
    bool all_have_left = false;
    if (nk_cluster_leave(&self->ctx, status == NK_OK ? NULL : self->error.message, -1, &all_have_left) !=
            NK_OK ||
        !all_have_left)
        abort();
    return NULL;
}

void test_run_ranks(nk_ctx *ctx, int ranks, nk_joint_work work, void *state, nk_error *errors)
{
    network all = {PTHREAD_MUTEX_INITIALIZER, .work = work, .state = state};
    for (int i = 0; i < ranks; i++) {
        rank *own = &all.ranks[i];
        nk_pool *pool;
        *own =
            (rank){{i, ranks, send, probe, receive, is_done}, &all, .end = &own->first, .seed = (uint64_t)i};
        assert_ok(ctx, nk_pool_new(ctx, ctx->pool, "rank", &pool));
        assert_ok(ctx, nk_cluster_new(ctx, &own->link, &own->cluster));
        nk_ctx_init(&own->ctx, pool, ctx->settings, NULL);
        own->ctx.settings.cluster = own->cluster;
    }
    for (int i = 0; i < ranks; i++)
        assert_int_equal(pthread_create(&all.ranks[i].thread, NULL, run_rank, &all.ranks[i]), 0);
    for (int i = 0; i < ranks; i++)
        pthread_join(all.ranks[i].thread, NULL);
    for (int i = 0; i < ranks; i++) {
        rank *own = &all.ranks[i];
        errors[i] = own->error;
        nk_cluster_free(own->cluster);
        nk_ctx_destroy(&own->ctx);
        nk_pool_unref(own->ctx.pool);
    }
    while (all.latest) {
        transfer *earlier = all.latest->earlier;
        free(all.latest);
        all.latest = earlier;
    }
}

void test_all_ranks(nk_ctx *ctx, int ranks, nk_joint_work work, void *state)
{
    nk_error errors[TEST_MOST_RANKS];
    test_run_ranks(ctx, ranks, work, state, errors);
    for (int i = 0; i < ranks; i++) {
        if (errors[i].status != NK_OK)
            fail_msg("rank %d of %d: %s", i, ranks, errors[i].message);
    }
}
