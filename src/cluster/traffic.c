/* Moving messages over the link, and what each kind does when it arrives. */
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cluster/state.h"

enum {
    MOST_RECEIVING = 64,
    /* A rank that waits first yields its core, and then sleeps for ever longer. */
    YIELDING_ROUNDS = 200,
    NAP_NANOSECONDS = 2000,
    LONGEST_NAP_NANOSECONDS = 1000 * 1000,
};

void nk_back_off(int *rounds)
{
    const int64_t nap = (int64_t)(*rounds - YIELDING_ROUNDS) * NAP_NANOSECONDS;
    *rounds += nap < LONGEST_NAP_NANOSECONDS;
    if (nap <= 0)
        sched_yield();
    else
        (void)nanosleep(&(struct timespec){.tv_nsec = nap}, NULL);
}

void nk_traffic_note(nk_cluster *cluster, const nk_error *error)
{
    if (cluster->trouble.status == NK_OK)
        cluster->trouble = *error;
}

/* A message may have been lost, so nothing that follows could be trusted. */
static void give_up(nk_cluster *cluster)
{
    cluster->is_broken = true;
    cluster->trouble = cluster->ctx.error;
}

nk_status nk_message_new(nk_ctx *ctx, nk_envelope envelope, const void *bytes, nk_buffer **out)
{
    const int64_t padded = (envelope.size + NK_MESSAGE_UNIT - 1) & -(int64_t)NK_MESSAGE_UNIT;
    NK_TRY(nk_buffer_new(ctx, (int64_t)sizeof envelope + padded, out));
    uint8_t *start = (*out)->data;
    memset(start + padded, 0, NK_MESSAGE_UNIT);
    memcpy(start, &envelope, sizeof envelope);
    if (envelope.size)
        memcpy(start + sizeof envelope, bytes, (size_t)envelope.size);
    return NK_OK;
}

static nk_status send_to(nk_cluster *cluster, int to, nk_buffer *message)
{
    nk_ctx *ctx = &cluster->ctx;
    nk_transits *sending = &cluster->sending;
    NK_RESERVE(ctx, sending->items, sending->capacity, sending->count + 1);
    nk_transit *transit = &sending->items[sending->count];
    NK_TRY(cluster->link->send(ctx, cluster->link, to, message->data, message->size, &transit->transfer));
    transit->buffer = nk_buffer_ref(message);
    transit->peer = to;
    sending->count++;
    atomic_fetch_add(&cluster->bytes_sending, message->size);
    atomic_fetch_add(&cluster->bytes_sent, message->size);
    return NK_OK;
}

void nk_traffic_send(nk_cluster *cluster, int to, nk_buffer *message)
{
    const nk_link *link = cluster->link;
    /* Each rank starts with its own neighbour, so that none is sent to by all at once. */
    const int first = to >= 0 ? to : link->rank + 1;
    for (int i = 0; i < (to >= 0 ? 1 : link->ranks - 1) && !cluster->is_broken; i++) {
        if (send_to(cluster, (first + i) % link->ranks, message) != NK_OK)
            give_up(cluster);
    }
}

void nk_traffic_announce(nk_cluster *cluster, nk_message_kind kind, const void *bytes, int64_t size)
{
    NK_AUTO(nk_buffer) *message = NULL;
    const nk_envelope envelope = {kind, .step = cluster->step, .size = size};
    if (nk_message_new(&cluster->ctx, envelope, bytes, &message) == NK_OK)
        nk_traffic_send(cluster, NK_OTHER_RANKS, message);
    else
        give_up(cluster);
}

static void hear_farewell(nk_cluster *cluster, int from, const char *cause, int64_t size)
{
    cluster->peers[from].has_left = true;
    cluster->departures++;
    if (size == 0 || cluster->first_to_fail >= 0)
        return;
    cluster->first_to_fail = from;
    (void)snprintf(cluster->cause, sizeof cluster->cause, "rank %d has failed: %.*s", from, (int)size, cause);
}

static void deliver(nk_cluster *cluster, int from, nk_buffer *message)
{
    const nk_envelope *envelope = (const nk_envelope *)message->data;
    const void *body = envelope + 1;
    nk_peer *peer = &cluster->peers[from];
    if (envelope->kind == NK_MESSAGE_GREETING) {
        peer->greeted = envelope->step;
        memcpy(&peer->greeting, body, sizeof peer->greeting);
    } else if (envelope->kind == NK_MESSAGE_VERDICT) {
        peer->ended = envelope->step;
        if (envelope->size && (cluster->verdict.status == NK_OK || from < cluster->verdict_rank)) {
            memcpy(&cluster->verdict, body, sizeof cluster->verdict);
            cluster->verdict_rank = from;
        }
    } else if (envelope->kind == NK_MESSAGE_FAREWELL) {
        hear_farewell(cluster, from, body, envelope->size);
    } else if (atomic_load(&cluster->depth) && !nk_step_has_failed(cluster)) {
        nk_inboxes_accept(cluster, from, message);
    }
}

static nk_status finish_sending(nk_cluster *cluster)
{
    nk_transits *sending = &cluster->sending;
    for (int64_t i = sending->count - 1; i >= 0; i--) {
        nk_transit *transit = &sending->items[i];
        bool is_done;
        NK_TRY(cluster->link->is_done(&cluster->ctx, cluster->link, &transit->transfer, &is_done));
        if (!is_done)
            continue;
        atomic_fetch_sub(&cluster->bytes_sending, transit->buffer->size);
        nk_buffer_unref(transit->buffer);
        *transit = sending->items[--sending->count];
    }
    return NK_OK;
}

/* A message must be received even if the step's pool is full. It is then soon used, spilled or dropped. */
static nk_status make_room(nk_cluster *cluster, int64_t size, nk_buffer **out)
{
    const bool is_wanted = atomic_load(&cluster->depth) && !nk_step_has_failed(cluster);
    if (is_wanted && size < nk_claimable(&cluster->letter_ctx) &&
        nk_buffer_new(&cluster->letter_ctx, size, out) == NK_OK)
        return NK_OK;
    return nk_buffer_new(&cluster->ctx, size, out);
}

static nk_status start_receiving(nk_cluster *cluster)
{
    nk_ctx *ctx = &cluster->ctx;
    nk_transits *receiving = &cluster->receiving;
    while (receiving->count < MOST_RECEIVING) {
        nk_transit transit;
        int64_t size;
        NK_TRY(cluster->link->probe(ctx, cluster->link, &transit.peer, &size));
        if (transit.peer < 0)
            break;
        NK_AUTO(nk_buffer) *message = NULL;
        NK_RESERVE(ctx, receiving->items, receiving->capacity, receiving->count + 1);
        NK_TRY(make_room(cluster, size, &message));
        NK_TRY(
            cluster->link->receive(ctx, cluster->link, transit.peer, message->data, size, &transit.transfer));
        transit.buffer = NK_MOVE(message);
        receiving->items[receiving->count++] = transit;
    }
    return NK_OK;
}

/* Each rank's messages are delivered in order, though a short one may be complete before a long one. */
static nk_status finish_receiving(nk_cluster *cluster, bool *any_came)
{
    nk_transits *receiving = &cluster->receiving;
    nk_status status = NK_OK;
    int64_t kept = 0;
    cluster->polls++;
    for (int64_t i = 0; i < receiving->count; i++) {
        nk_transit transit = receiving->items[i];
        nk_peer *peer = &cluster->peers[transit.peer];
        bool is_done = false;
        if (status == NK_OK && peer->held_up != cluster->polls)
            status = cluster->link->is_done(&cluster->ctx, cluster->link, &transit.transfer, &is_done);
        if (status != NK_OK || !is_done) {
            peer->held_up = cluster->polls;
            receiving->items[kept++] = transit;
            continue;
        }
        deliver(cluster, transit.peer, transit.buffer);
        nk_buffer_unref(transit.buffer);
        *any_came = true;
    }
    receiving->count = kept;
    return status;
}

bool nk_traffic_move(nk_cluster *cluster)
{
    bool any_came = false;
    if (!cluster->is_broken &&
        (start_receiving(cluster) != NK_OK || finish_receiving(cluster, &any_came) != NK_OK ||
         finish_sending(cluster) != NK_OK))
        give_up(cluster);
    return any_came;
}

int nk_deserter(const nk_cluster *cluster)
{
    for (int rank = 0; cluster->departures && rank < cluster->link->ranks; rank++) {
        if (cluster->peers[rank].has_left && cluster->peers[rank].ended < cluster->step)
            return rank;
    }
    return -1;
}
