/* Each thread feeds the aggregator under a pool of its own. When a claim is denied, the thread saves its
 * partial groups to tapes, split by their keys, and starts afresh. So rows are still folded before they reach
 * the disk, and a key with half the rows is one saved group each time. */
#include "exec/grouper.h"

#include "exec/saved_groups.h"
#include "exec/scatter.h"
#include "exec/spill.h"

/* How many eighths of what it holds an aggregator may come to need. */
enum {
    EVEN_GROWTH = 9,
    /* A table doubles, and merging builds a second one. */
    TABLE_GROWTH = 20,
    /* Finishing copies a group's values, and they may be nearly all there are. */
    LIST_GROWTH = 28,
};

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_pool *pool;
    int64_t floor; /* what the pool holds beside the aggregator's groups */
    int64_t need;
} lane;

struct nk_grouper {
    nk_consumer consumer;
    nk_aggregator *aggregator;
    nk_saved_layout layout;
    nk_arena memory;
    nk_pool *pool; /* the lanes' parent */
    int lane_count;
    lane *lanes;
    atomic_int_fast64_t need;
    nk_claim claim;
    nk_tapes *_Atomic tapes;
    nk_consumer *onward; /* if not NULL, where saved groups go instead */
};

void nk_grouper_free(nk_grouper *self)
{
    if (!self)
        return;
    nk_claim_end(&self->claim);
    nk_aggregator_free(self->aggregator);
    nk_tapes_free(self->tapes);
    for (int i = 0; i < self->lane_count; i++)
        nk_pool_unref(self->lanes[i].pool);
    nk_pool_unref(self->pool);
    nk_free(self->lanes);
    nk_arena_destroy(&self->memory);
    nk_free(self);
}

static nk_status start_tapes(nk_ctx *ctx, nk_grouper *self)
{
    if (self->onward || atomic_load(&self->tapes))
        return NK_OK;
    /* The number of groups is unknown, so there are as many tapes as the buffers allow. The memory that is
     * left understates that, since the groups are about to give theirs back. */
    const int64_t buffers = nk_pool_current(self->pool) / 8;
    const nk_tapes_layout layout = {self->layout.key_count ? nk_most_tapes(buffers, self->lane_count) : 1, 1,
                                    buffers, self->lane_count};
    return nk_tapes_start(ctx, self->layout.column_count, self->layout.fields, layout, &self->tapes);
}

typedef struct {
    const nk_grouper *grouper;
    int lane;
    nk_origin origin;
} saving;

static nk_status add_saved(nk_ctx *ctx, void *state, const nk_batch *batch)
{
    const saving *work = state;
    if (work->grouper->onward)
        return nk_push(ctx, work->grouper->onward, batch, work->origin);
    nk_tapes *tapes = work->grouper->tapes;
    const nk_split split = {{nk_tapes_count(tapes), 1}};
    uint32_t *labels;
    NK_TRY(nk_split_labels(ctx, &split, batch, work->grouper->layout.key_count, NULL, &labels));
    return nk_tapes_add(ctx, tapes, work->lane, batch, labels, 0);
}

static nk_status save_groups(nk_ctx *ctx, void *state, int worker, const nk_partial_groups *groups)
{
    return nk_save_groups(ctx, &((saving *)state)->grouper->layout, groups, add_saved, state);
}

typedef struct {
    const nk_grouper *grouper;
    int64_t first_morsel;
} draining;

static nk_status save_lane(nk_ctx *ctx, void *shared, int64_t index)
{
    const draining *work = shared;
    saving lane_work = {work->grouper, (int)index, {work->first_morsel + index}};
    return nk_aggregator_drain(ctx, work->grouper->aggregator, (int)index, save_groups, &lane_work);
}

static int64_t growth_of(const nk_grouper *self, bool is_even, int64_t held)
{
    return held / 8 * (is_even ? EVEN_GROWTH : self->layout.has_lists ? LIST_GROWTH : TABLE_GROWTH);
}

/* Returns what all the lanes need together. */
static int64_t set_need(nk_grouper *self, lane *own, int64_t need)
{
    const int64_t change = need - own->need;
    own->need = need;
    return change ? atomic_fetch_add(&self->need, change) + change : atomic_load(&self->need);
}

nk_status nk_grouper_pass_on(nk_ctx *ctx, nk_grouper *self, nk_origin origin)
{
    lane *own = &self->lanes[ctx->worker];
    NK_TRY(start_tapes(ctx, self));
    NK_TRY(nk_aggregator_drain(ctx, self->aggregator, ctx->worker, save_groups,
                               &(saving){self, ctx->worker, origin}));
    own->floor = nk_pool_current(own->pool);
    set_need(self, own, 0);
    return NK_OK;
}

bool nk_grouper_is_listing(const nk_ctx *ctx, const nk_grouper *self)
{
    return nk_aggregator_is_listing(self->aggregator, ctx->worker);
}

void nk_grouper_save_into(nk_grouper *self, nk_consumer *into)
{
    self->onward = into;
}

static nk_status feed(nk_ctx *ctx, const nk_grouper *self, lane *own, const nk_batch *batch, nk_origin origin)
{
    if (!own->pool)
        NK_TRY(nk_pool_new(ctx, self->pool, NULL, &own->pool));
    NK_POOL_SCOPE(ctx, own->pool);
    NK_SCRATCH_SCOPE(ctx);
    nk_consumer *aggregator = nk_aggregator_consumer(self->aggregator);
    return aggregator->push(ctx, aggregator, batch, origin);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_grouper *self = (nk_grouper *)consumer;
    lane *own = &self->lanes[ctx->worker];
    NK_TRY(feed(ctx, self, own, batch, origin));
    const int64_t held = nk_pool_current(own->pool);
    own->floor = NK_MIN(own->floor, held);
    const bool is_even = nk_aggregator_grows_evenly(self->aggregator, ctx->worker);
    const int64_t need = set_need(self, own, growth_of(self, is_even, held - own->floor));
    /* A lane that holds little leaves it to the others. */
    if (nk_claim_raise(ctx, &self->claim, self->pool, 0, need) || own->need < need / 4 / self->lane_count)
        return NK_OK;
    return nk_grouper_pass_on(ctx, self, origin);
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    return nk_expect(ctx, nk_aggregator_consumer(((nk_grouper *)consumer)->aggregator), rows);
}

nk_status nk_grouper_new(nk_ctx *ctx, const nk_aggregator_spec *spec, nk_grouper **out)
{
    NK_AUTO(nk_grouper) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_grouper){nk_sink(ctx, push)};
    NK_TRY(nk_aggregator_new(ctx, spec, &self->aggregator));
    self->consumer.expect = nk_aggregator_consumer(self->aggregator)->expect ? expect : NULL;
    NK_TRY(nk_saved_layout_init(ctx, &self->memory, spec, &self->layout));
    if (spec->key_count || self->layout.has_lists) {
        NK_TRY(nk_pool_new(ctx, ctx->pool, NULL, &self->pool));
        NK_NEW_ZEROED(ctx, self->lanes, ctx->settings.threads);
        self->lane_count = ctx->settings.threads;
    }
    *out = NK_MOVE(self);
    return NK_OK;
}

nk_consumer *nk_grouper_consumer(nk_grouper *self)
{
    return self->pool ? &self->consumer : nk_aggregator_consumer(self->aggregator);
}

static nk_status has_room_to_merge(nk_ctx *ctx, nk_grouper *self, bool *out)
{
    bool in_place;
    NK_TRY(nk_aggregator_merges_in_place(ctx, self->aggregator, &in_place));
    const int64_t held = nk_pool_current(self->pool);
    *out = held == 0 || in_place ||
           nk_claim_raise(ctx, &self->claim, self->pool, 0, growth_of(self, false, held));
    /* From here on the aggregator's memory is the operator's. */
    nk_claim_take(ctx, &self->claim, *out && !in_place ? growth_of(self, false, held) - held : 0);
    return NK_OK;
}

static nk_status merge_tapes(nk_ctx *ctx, nk_run *run, nk_grouper *self, nk_consumer *into)
{
    nk_consumer in_parts = nk_in_parts(ctx, into);
    NK_TRY(nk_merge_saved_groups(ctx, run, &self->layout, self->tapes, &in_parts));
    nk_tapes_free(atomic_exchange(&self->tapes, NULL));
    return NK_OK;
}

nk_status nk_grouper_emit(nk_ctx *ctx, const nk_step *step, nk_grouper *self)
{
    draining all = {self};
    if (self->onward)
        return nk_drive(ctx, step->run, self->onward, ctx->settings.threads, &all.first_morsel, save_lane,
                        &all);
    bool in_memory = !self->pool;
    if (!in_memory && !self->tapes)
        NK_TRY(has_room_to_merge(ctx, self, &in_memory));
    if (in_memory)
        return nk_aggregator_emit(ctx, step, self->aggregator);
    NK_TRY(start_tapes(ctx, self));
    NK_TRY(nk_parallel_for(ctx, self->lane_count, save_lane, &all));
    NK_TRY(nk_tapes_finish(ctx, self->tapes));
    nk_claim_end(&self->claim);
    const nk_saved_layout *layout = &self->layout;
    if (!layout->is_ordered)
        return merge_tapes(ctx, step->run, self, step->into);
    NK_AUTO(nk_hold) *groups = NULL;
    NK_TRY(nk_hold_new(ctx, layout->key_count + layout->output_count, layout->result_fields,
                       NK_SORT_BYTES_PER_ROW, &groups));
    NK_TRY(merge_tapes(ctx, step->run, self, &groups->consumer));
    return nk_restore_order(ctx, step, groups, 1);
}
