/* The inboxes of a step's channels. */
#include <string.h>

#include "cluster/state.h"

enum {
    /* Whatever takes the letters needs room too. */
    SHARE_OF_LIMIT = 3
};

int nk_channel_open(const nk_ctx *ctx)
{
    NK_LOCKED_CLUSTER(ctx);
    assert(atomic_load(&cluster->depth));
    return cluster->next_channel++;
}

static bool has_room(nk_cluster *cluster, int64_t size)
{
    const nk_ctx *ctx = &cluster->letter_ctx;
    const int64_t held = nk_pool_current(ctx->pool) + size;
    if (held < atomic_load(&cluster->claim.bytes) / 2)
        nk_claim_end(&cluster->claim);
    return held <= nk_pool_limit(ctx->pool) / SHARE_OF_LIMIT &&
           nk_claim_raise(ctx, &cluster->claim, ctx->pool, 0, held);
}

static nk_status spill(nk_cluster *cluster, const uint8_t *bytes, nk_letter *letter)
{
    nk_ctx *ctx = &cluster->ctx;
    if (!cluster->overflow)
        NK_TRY(nk_temporary_new(ctx, "spill rows from other ranks", &cluster->overflow));
    nk_pool_add_spilled(cluster->letter_ctx.pool, letter->size);
    return nk_temporary_append(ctx, cluster->overflow, bytes, letter->size, &letter->offset);
}

static nk_status accept(nk_cluster *cluster, int from, nk_buffer *message)
{
    nk_ctx *ctx = &cluster->ctx;
    const nk_envelope *envelope = (const nk_envelope *)message->data;
    const int64_t known = cluster->inbox_count;
    NK_RESERVE(ctx, cluster->inboxes, cluster->inbox_count, envelope->channel + 1);
    memset(cluster->inboxes + known, 0, (size_t)(cluster->inbox_count - known) * sizeof(nk_inbox));
    nk_inbox *inbox = &cluster->inboxes[envelope->channel];
    if (envelope->kind == NK_MESSAGE_CLOSE) {
        inbox->closed++;
        return NK_OK;
    }
    NK_RESERVE(ctx, inbox->letters, inbox->capacity, inbox->count + 1);
    nk_letter letter = {from, cluster->letters++, envelope->label, envelope->rows, envelope->size};
    if (letter.size <= NK_MESSAGE_UNIT || has_room(cluster, letter.size))
        letter.buffer = nk_buffer_ref(message);
    else
        NK_TRY(spill(cluster, message->data + sizeof *envelope, &letter));
    inbox->letters[inbox->count++] = letter;
    inbox->bytes += letter.size;
    return NK_OK;
}

void nk_inboxes_accept(nk_cluster *cluster, int from, nk_buffer *message)
{
    if (accept(cluster, from, message) != NK_OK)
        nk_traffic_note(cluster, &cluster->ctx.error);
}

void nk_inboxes_clear(nk_cluster *cluster)
{
    for (int64_t channel = 0; channel < cluster->inbox_count; channel++) {
        nk_inbox *inbox = &cluster->inboxes[channel];
        for (int64_t i = inbox->first; i < inbox->count; i++)
            nk_letter_destroy(&inbox->letters[i]);
        nk_free(inbox->letters);
    }
    nk_free(NK_MOVE(cluster->inboxes));
    cluster->inbox_count = 0;
    cluster->next_channel = 0;
    nk_claim_end(&cluster->claim);
    nk_temporary_free(NK_MOVE(cluster->overflow));
}

static nk_status post(nk_ctx *ctx, nk_envelope envelope, int to, const void *bytes)
{
    NK_AUTO(nk_buffer) *message = NULL;
    const int rank = nk_rank(ctx);
    const bool is_kept = to == rank || to == NK_EVERY_RANK;
    {
        NK_POOL_SCOPE(ctx, is_kept ? ctx->settings.cluster->letter_ctx.pool : ctx->pool);
        NK_TRY(nk_message_new(ctx, envelope, bytes, &message));
    }
    NK_LOCKED_CLUSTER(ctx);
    if (to != rank)
        nk_traffic_send(cluster, to, message);
    if (is_kept)
        nk_inboxes_accept(cluster, rank, message);
    return NK_OK;
}

nk_status nk_channel_send(nk_ctx *ctx, int channel, int to, int64_t label, int64_t rows, const void *bytes,
                          int64_t size)
{
    return post(ctx, (nk_envelope){NK_MESSAGE_LETTER, channel, 0, label, rows, size}, to, bytes);
}

nk_status nk_channel_close(nk_ctx *ctx, int channel)
{
    return post(ctx, (nk_envelope){NK_MESSAGE_CLOSE, channel}, NK_EVERY_RANK, NULL);
}

nk_inbox_state nk_channel_inbox(const nk_ctx *ctx, int channel)
{
    NK_LOCKED_CLUSTER(ctx);
    if (channel >= cluster->inbox_count)
        return (nk_inbox_state){0};
    const nk_inbox *inbox = &cluster->inboxes[channel];
    return (nk_inbox_state){inbox->count - inbox->first, inbox->bytes, inbox->closed == cluster->link->ranks};
}

int64_t nk_channel_take(const nk_ctx *ctx, int channel, int64_t most, nk_letter *out)
{
    NK_LOCKED_CLUSTER(ctx);
    if (channel >= cluster->inbox_count)
        return 0;
    nk_inbox *inbox = &cluster->inboxes[channel];
    const int64_t count = NK_MIN(most, inbox->count - inbox->first);
    for (int64_t i = 0; i < count; i++) {
        out[i] = inbox->letters[inbox->first++];
        inbox->bytes -= out[i].size;
    }
    if (inbox->first == inbox->count) {
        inbox->first = inbox->count = 0;
        /* The room that the letters give back is for whatever takes them. */
        nk_claim_end(&cluster->claim);
    }
    return count;
}

static const nk_temporary *overflow_of(const nk_ctx *ctx)
{
    NK_LOCKED_CLUSTER(ctx);
    return cluster->overflow;
}

nk_status nk_letter_read(nk_ctx *ctx, nk_letter *letter, const uint8_t **out)
{
    if (!letter->buffer) {
        const nk_temporary *file = overflow_of(ctx);
        NK_TRY(nk_buffer_new(ctx, (int64_t)sizeof(nk_envelope) + letter->size, &letter->buffer));
        NK_TRY(nk_temporary_read(ctx, file, letter->offset, letter->size,
                                 letter->buffer->data + sizeof(nk_envelope)));
        nk_temporary_discard(file, letter->offset, letter->size);
    }
    *out = letter->buffer->data + sizeof(nk_envelope);
    return NK_OK;
}

void nk_letter_destroy(nk_letter *letter)
{
    nk_buffer_unref(NK_MOVE(letter->buffer));
}

static nk_status poll(nk_ctx *ctx, bool *any_came)
{
    NK_LOCKED_CLUSTER(ctx);
    *any_came = nk_traffic_move(cluster);
    /* nk_together puts the cause in its place. */
    return nk_step_has_failed(cluster) ? NK_FAIL(ctx, NK_CANCELLED, "the step has failed") : NK_OK;
}

nk_status nk_cluster_poll(nk_ctx *ctx)
{
    return poll(ctx, &(bool){false});
}

nk_status nk_cluster_idle(nk_ctx *ctx, int *rounds)
{
    bool any_came;
    NK_TRY(poll(ctx, &any_came));
    if (any_came)
        *rounds = 0;
    else
        nk_back_off(rounds);
    return nk_ctx_check(ctx);
}

bool nk_cluster_is_congested(const nk_ctx *ctx)
{
    const nk_cluster *cluster = ctx->settings.cluster;
    return atomic_load(&cluster->bytes_sending) > cluster->most_sending;
}

bool nk_cluster_is_sending(const nk_ctx *ctx)
{
    return atomic_load(&ctx->settings.cluster->bytes_sending) > 0;
}
