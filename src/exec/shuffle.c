/* The threads that compute rows also send them, move messages, and push what has come further up their own
 * pipeline, as more rows of the morsel in hand. So a shuffle needs no thread of its own, and holds little. */
#include "exec/shuffle.h"

#include <stdlib.h>

#include "base/sharing.h"
#include "cluster/channel.h"
#include "exec/run.h"
#include "exec/stages.h"
#include "kernel/take.h"

enum {
    BUFFER_BYTES_PER_TARGET = 256 << 10,
    SHARE_FOR_BUFFERS = 16,
    MOST_WAITING_BYTES = 4 << 20,
};

struct nk_shuffle {
    nk_consumer consumer;
    nk_run *run;
    int column_count;
    const nk_field *fields;
    const nk_router *router;
    nk_shuffling how;
    int channel;
    nk_stages *stages;  /* a target for each rank, and then one for all */
    nk_letter *letters; /* taken, and in order */
    int64_t letter_count;
    int64_t letter_capacity;
    int64_t delivered;
};

static nk_status route_to_one(nk_ctx *ctx, const nk_router *router, const nk_batch *batch, nk_origin origin,
                              uint32_t **out)
{
    const int rank = ((const nk_fixed_router *)router)->rank;
    uint32_t *labels;
    NK_SCRATCH(ctx, labels, batch->rows);
    for (int64_t i = 0, rows = batch->rows; i < rows; i++)
        labels[i] = (uint32_t)rank;
    *out = labels;
    return NK_OK;
}

nk_fixed_router nk_router_to(int rank)
{
    return (nk_fixed_router){{route_to_one}, rank};
}

static nk_status send_block(nk_ctx *ctx, void *owner, int lane, int target, nk_tape_block block,
                            const uint8_t *bytes)
{
    const nk_shuffle *self = owner;
    const int everyone = self->how == NK_STABLE ? NK_EVERY_RANK : NK_OTHER_RANKS;
    return nk_channel_send(ctx, self->channel, target < nk_ranks(ctx) ? target : everyone, block.morsel,
                           block.rows, bytes, block.bytes);
}

/* Its sender's batches may be longer than this rank's. */
static nk_status push_letter(nk_ctx *ctx, const nk_shuffle *self, nk_letter *letter, nk_origin origin)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_consumer *into = self->consumer.next;
    const uint8_t *bytes;
    nk_batch block;
    if (!nk_wants(into, origin.morsel))
        return NK_OK;
    NK_TRY(nk_letter_read(ctx, letter, &bytes));
    NK_TRY(nk_block_decode(ctx, bytes, letter->rows, self->column_count, self->fields, &block));
    for (int64_t first = 0; first < block.rows; first += ctx->settings.batch_rows) {
        const int64_t rows = NK_MIN(block.rows - first, ctx->settings.batch_rows);
        nk_vector *columns;
        NK_TRY(nk_slice_columns(ctx, block.columns, block.column_count, first, rows, &columns));
        NK_TRY(nk_push(ctx, into, &(nk_batch){rows, block.column_count, columns},
                       (nk_origin){origin.morsel, origin.row + first}));
    }
    return NK_OK;
}

static nk_status push_what_has_come(nk_ctx *ctx, const nk_shuffle *self, nk_origin origin)
{
    if (self->how == NK_STABLE)
        return NK_OK;
    const nk_inbox_state inbox = nk_channel_inbox(ctx, self->channel);
    if (self->how == NK_OWN_ROWS_FIRST && inbox.bytes < MOST_WAITING_BYTES)
        return NK_OK;
    for (int64_t i = 0; i < inbox.letters; i++) {
        __attribute__((cleanup(nk_letter_destroy))) nk_letter letter = {0};
        if (nk_channel_take(ctx, self->channel, 1, &letter))
            NK_TRY(push_letter(ctx, self, &letter, origin));
    }
    return NK_OK;
}

static nk_status keep_pace(nk_ctx *ctx, const nk_shuffle *self, nk_origin origin)
{
    NK_TRY(nk_cluster_poll(ctx));
    NK_TRY(push_what_has_come(ctx, self, origin));
    for (int rounds = 0; nk_cluster_is_congested(ctx);) {
        NK_TRY(nk_cluster_idle(ctx, &rounds));
        NK_TRY(push_what_has_come(ctx, self, origin));
    }
    return NK_OK;
}

/* Passes this rank's rows on, and labels them to be dropped. `*any_leave` says whether any other is left. */
static nk_status keep_own(nk_ctx *ctx, const nk_shuffle *self, const nk_batch *batch, nk_origin origin,
                          uint32_t *restrict labels, bool *any_leave)
{
    NK_SCRATCH_SCOPE(ctx);
    const uint32_t rank = (uint32_t)nk_rank(ctx);
    const uint32_t everyone = (uint32_t)nk_ranks(ctx);
    uint8_t *restrict is_own;
    uint32_t *rows;
    uint32_t others = 0;
    NK_SCRATCH(ctx, is_own, batch->rows);
    NK_SCRATCH(ctx, rows, batch->rows);
    for (int64_t i = 0, count = batch->rows; i < count; i++) {
        is_own[i] = (labels[i] == rank) | (labels[i] == everyone);
        others |= labels[i] ^ rank;
        labels[i] = labels[i] == rank ? everyone + 1 : labels[i];
    }
    *any_leave = others;
    nk_batch own = *batch;
    const int64_t count = nk_mask_positions(is_own, batch->rows, rows);
    if (count == 0 || !nk_wants(self->consumer.next, origin.morsel))
        return NK_OK;
    if (count < batch->rows)
        NK_TRY(nk_batch_take(ctx, batch, rows, count, &own));
    return nk_push(ctx, self->consumer.next, &own, origin);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_shuffle *self = (nk_shuffle *)consumer;
    uint32_t *labels = NULL;
    bool any_leave = true;
    NK_TRY(self->router->route(ctx, self->router, batch, origin, &labels));
    if (!labels && self->how == NK_STABLE)
        NK_TRY(route_to_one(ctx, &(nk_fixed_router){.rank = nk_rank(ctx)}.base, batch, origin, &labels));
    if (!labels && nk_wants(consumer->next, origin.morsel))
        NK_TRY(nk_push(ctx, consumer->next, batch, origin));
    if (labels && self->how != NK_STABLE)
        NK_TRY(keep_own(ctx, self, batch, origin, labels, &any_leave));
    if (labels && any_leave)
        NK_TRY(nk_stages_add(ctx, self->stages, ctx->worker, batch, labels,
                             self->how == NK_STABLE ? origin.morsel : 0));
    return keep_pace(ctx, self, origin);
}

nk_status nk_shuffle_new(nk_ctx *ctx, nk_run *run, int column_count, const nk_field *fields,
                         const nk_router *router, nk_shuffling how, nk_consumer *into, nk_shuffle **out)
{
    NK_AUTO(nk_shuffle) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_shuffle){
        nk_streaming(ctx, push, into, false), run, column_count, fields, router, how, nk_channel_open(ctx)};
    self->consumer.cutoff = NULL; /* the other ranks may still want rows */
    if (how == NK_STABLE)
        self->consumer.waves = NULL;
    const int targets = nk_ranks(ctx) + 1;
    const int64_t wanted = (int64_t)targets * ctx->settings.threads * BUFFER_BYTES_PER_TARGET;
    const nk_stages_spec spec = {targets, ctx->settings.threads,
                                 NK_MIN(wanted, nk_claimable(ctx) / SHARE_FOR_BUFFERS), send_block,
                                 .owner = self};
    NK_TRY(nk_stages_new(ctx, column_count, fields, spec, &self->stages));
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_shuffle_free(nk_shuffle *self)
{
    if (!self)
        return;
    nk_stages_free(self->stages);
    for (int64_t i = 0; i < self->letter_count; i++)
        nk_letter_destroy(&self->letters[i]);
    nk_free(self->letters);
    nk_free(self);
}

nk_consumer *nk_shuffle_consumer(nk_shuffle *shuffle)
{
    return &shuffle->consumer;
}

typedef struct {
    const nk_shuffle *shuffle;
    int64_t *letters; /* each morsel's first, and then the end */
    int64_t *rows;    /* before each morsel */
    int64_t first_morsel;
} delivery;

static nk_status deliver_morsel(nk_ctx *ctx, void *shared, int64_t index)
{
    const delivery *work = shared;
    nk_origin origin = {work->first_morsel + index, work->rows[index]};
    for (int64_t i = work->letters[index]; i < work->letters[index + 1]; i++) {
        nk_letter *letter = &work->shuffle->letters[i];
        NK_TRY(push_letter(ctx, work->shuffle, letter, origin));
        nk_letter_destroy(letter);
        origin.row += letter->rows;
    }
    return NK_OK;
}

nk_status nk_shuffle_deliver(nk_ctx *ctx, nk_shuffle *self, int end_rank)
{
    NK_SCRATCH_SCOPE(ctx);
    delivery work = {self};
    NK_SCRATCH(ctx, work.letters, self->letter_count - self->delivered + 1);
    NK_SCRATCH(ctx, work.rows, self->letter_count - self->delivered + 1);
    int64_t morsels = 0;
    int64_t rows = 0;
    for (; self->delivered < self->letter_count && self->letters[self->delivered].from < end_rank;
         self->delivered++) {
        if (morsels == 0 || rows - work.rows[morsels - 1] >= ctx->settings.morsel_rows) {
            work.letters[morsels] = self->delivered;
            work.rows[morsels++] = rows;
        }
        rows += self->letters[self->delivered].rows;
    }
    work.letters[morsels] = self->delivered;
    if (self->how == NK_STABLE)
        NK_TRY(nk_expect(ctx, self->consumer.next, rows));
    return nk_drive(ctx, self->run, self->consumer.next, morsels, &work.first_morsel, deliver_morsel, &work);
}

static nk_status take_letters(nk_ctx *ctx, nk_shuffle *self, int64_t count)
{
    self->letter_count = self->delivered = 0;
    NK_RESERVE(ctx, self->letters, self->letter_capacity, count);
    self->letter_count = nk_channel_take(ctx, self->channel, count, self->letters);
    return NK_OK;
}

static nk_status stop_sending(nk_ctx *ctx, nk_shuffle *self)
{
    NK_TRY(nk_stages_flush(ctx, self->stages));
    nk_stages_free(NK_MOVE(self->stages));
    return nk_channel_close(ctx, self->channel);
}

static int compare_letters(const void *left, const void *right)
{
    const nk_letter *a = left;
    const nk_letter *b = right;
    if (a->from != b->from)
        return a->from < b->from ? -1 : 1;
    if (a->label != b->label)
        return a->label < b->label ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* The others need not wait for this rank's last blocks while it works on theirs. */
nk_status nk_shuffle_await(nk_ctx *ctx, nk_shuffle *self)
{
    NK_TRY(stop_sending(ctx, self));
    for (int rounds = 0; !nk_channel_inbox(ctx, self->channel).is_closed || nk_cluster_is_sending(ctx);)
        NK_TRY(nk_cluster_idle(ctx, &rounds));
    NK_TRY(take_letters(ctx, self, nk_channel_inbox(ctx, self->channel).letters));
    if (self->letter_count)
        qsort(self->letters, (size_t)self->letter_count, sizeof *self->letters, compare_letters);
    return NK_OK;
}

nk_status nk_shuffle_finish(nk_ctx *ctx, nk_shuffle *self)
{
    if (self->how == NK_STABLE) {
        NK_TRY(nk_shuffle_await(ctx, self));
        return nk_shuffle_deliver(ctx, self, nk_ranks(ctx));
    }
    NK_TRY(stop_sending(ctx, self));
    self->run->morsels++; /* a gap tells a group-by that these rows do not go on from the last */
    for (int rounds = 0;;) {
        const nk_inbox_state inbox = nk_channel_inbox(ctx, self->channel);
        if (inbox.letters) {
            NK_TRY(take_letters(ctx, self, inbox.letters));
            NK_TRY(nk_shuffle_deliver(ctx, self, nk_ranks(ctx)));
            NK_TRY(nk_cluster_poll(ctx));
        } else if (inbox.is_closed && !nk_cluster_is_sending(ctx)) {
            return NK_OK;
        } else {
            NK_TRY(nk_cluster_idle(ctx, &rounds));
        }
    }
}
