/* The inside of a cluster, for the files of this folder. */
#pragma once

#include <pthread.h>

#include "base/sharing.h"
#include "cluster/channel.h"
#include "fs/temporary.h"

typedef enum {
    NK_MESSAGE_LETTER,
    NK_MESSAGE_CLOSE,
    NK_MESSAGE_GREETING, /* begins a step */
    NK_MESSAGE_VERDICT,  /* ends one: an nk_error follows if the rank has one of its own */
    NK_MESSAGE_FAREWELL, /* any cause follows */
} nk_message_kind;

/* The start of every message. */
typedef struct {
    nk_message_kind kind;
    int channel;
    int64_t step;
    int64_t label;
    int64_t rows;
    int64_t size; /* of what follows */
    int64_t unused[3];
} nk_envelope;

static_assert(sizeof(nk_envelope) == NK_MESSAGE_UNIT, "what follows an envelope is aligned");

typedef struct {
    uint64_t fingerprint;
    char what[56];
} nk_greeting;

typedef struct {
    int64_t greeted; /* the last step that it began, which is at most one ahead */
    int64_t ended;
    nk_greeting greeting;
    bool has_left;
    int64_t held_up; /* the last poll in which one of its messages was still arriving */
} nk_peer;

typedef struct {
    nk_transfer transfer;
    nk_buffer *buffer;
    int peer;
} nk_transit;

typedef struct {
    nk_transit *items;
    int64_t count;
    int64_t capacity;
} nk_transits;

typedef struct {
    nk_letter *letters;
    int64_t first;
    int64_t count; /* with those before `first`, which were taken */
    int64_t capacity;
    int64_t bytes;
    int closed;
} nk_inbox;

/* All but `link`, `ranks` and the atomics is under `lock`. */
struct nk_cluster {
    nk_link *link;
    pthread_mutex_t lock;
    nk_ctx ctx; /* for its own tables, and for the link; no limit of a query applies */
    nk_peer *peers;
    nk_transits sending;
    nk_transits receiving;
    int64_t polls;
    atomic_int_fast64_t bytes_sending;
    atomic_int_fast64_t bytes_sent;
    atomic_int_fast64_t shuffles;
    atomic_int_fast64_t gathers;

    int64_t step;
    atomic_int depth;
    int next_channel;
    nk_inbox *inboxes; /* by channel */
    int64_t inbox_count;
    int64_t letters;
    nk_ctx letter_ctx; /* on a pool of the step's */
    nk_claim claim;
    nk_temporary *overflow;
    int64_t most_sending;

    nk_error trouble; /* what went wrong while messages were moved */
    nk_error verdict; /* the error of the lowest rank that has reported one in this step */
    int verdict_rank;
    int departures;
    int first_to_fail; /* among those that left with a cause, or -1 */
    char cause[sizeof((nk_error *)0)->message];
    bool is_broken; /* the link has failed */
    bool has_left;
};

/* These need the lock. Their failures become the cluster's `trouble`. */

/* A message of `size` bytes after the envelope, from ctx->pool. */
NK_CHECKED nk_status nk_message_new(nk_ctx *ctx, nk_envelope envelope, const void *bytes, nk_buffer **out);
/* To one other rank, or NK_OTHER_RANKS. */
void nk_traffic_send(nk_cluster *cluster, int to, nk_buffer *message);
/* A message that must go out even when memory is short. */
void nk_traffic_announce(nk_cluster *cluster, nk_message_kind kind, const void *bytes, int64_t size);
/* Whether any message came. */
bool nk_traffic_move(nk_cluster *cluster);
void nk_traffic_note(nk_cluster *cluster, const nk_error *error);

void nk_inboxes_accept(nk_cluster *cluster, int from, nk_buffer *message);
void nk_inboxes_clear(nk_cluster *cluster);

/* A rank that has left without ending the step in hand, or -1. */
int nk_deserter(const nk_cluster *cluster);

NK_INLINE bool nk_step_has_failed(const nk_cluster *cluster)
{
    return cluster->trouble.status != NK_OK || cluster->verdict.status != NK_OK || nk_deserter(cluster) >= 0;
}

void nk_back_off(int *rounds);

NK_INLINE void nk_cluster_unlock(nk_cluster *const *cluster)
{
    pthread_mutex_unlock(&(*cluster)->lock);
}

/* Declares `cluster`, and holds its lock until the enclosing block ends. */
#define NK_LOCKED_CLUSTER(ctx)                                                                       \
    __attribute__((cleanup(nk_cluster_unlock))) nk_cluster *const cluster = (ctx)->settings.cluster; \
    pthread_mutex_lock(&cluster->lock)
