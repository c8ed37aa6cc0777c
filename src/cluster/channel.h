/* Channels: streams of letters between all ranks, within one joint step.
 *
 * A rank that waits for anything receives all that comes, on any channel, so no two can wait for each other.
 * Letters that do not fit in memory wait in a spill file. Any thread may call all but nk_channel_open. */
#pragma once

#include "base/buffer.h"
#include "cluster/cluster.h"

enum {
    /* In place of a rank. */
    NK_EVERY_RANK = -1,
    NK_OTHER_RANKS = -2,
};

typedef struct {
    int from;
    int64_t number; /* ascends with each sender's letters */
    int64_t label;  /* these two are the sender's to choose */
    int64_t rows;
    int64_t size;
    nk_buffer *buffer; /* NULL while it is in the spill file */
    int64_t offset;
} nk_letter;

/* Every rank must open its channels in the same order. They last as long as the step. */
int nk_channel_open(const nk_ctx *ctx);
/* Copies the bytes, and does not wait. */
NK_CHECKED nk_status nk_channel_send(nk_ctx *ctx, int channel, int to, int64_t label, int64_t rows,
                                     const void *bytes, int64_t size);
/* This rank has no more to send. */
NK_CHECKED nk_status nk_channel_close(nk_ctx *ctx, int channel);

typedef struct {
    int64_t letters; /* that wait to be taken */
    int64_t bytes;
    bool is_closed; /* by every rank: no more will come */
} nk_inbox_state;

nk_inbox_state nk_channel_inbox(const nk_ctx *ctx, int channel);
/* Moves up to `most` waiting letters to `out`, oldest first, and returns how many. */
int64_t nk_channel_take(const nk_ctx *ctx, int channel, int64_t most, nk_letter *out);
/* The bytes of a letter that was taken, aligned. They last until nk_letter_destroy. */
NK_CHECKED nk_status nk_letter_read(nk_ctx *ctx, nk_letter *letter, const uint8_t **out);
void nk_letter_destroy(nk_letter *letter);

/* Moves messages along. Fails once the step has failed on any rank. */
NK_CHECKED nk_status nk_cluster_poll(nk_ctx *ctx);
/* The same, for a loop that waits: it gives the processor up for longer as `*rounds`, from 0, grows. */
NK_CHECKED nk_status nk_cluster_idle(nk_ctx *ctx, int *rounds);
bool nk_cluster_is_sending(const nk_ctx *ctx);
/* Whether so much is still on its way out that senders should wait. */
bool nk_cluster_is_congested(const nk_ctx *ctx);
