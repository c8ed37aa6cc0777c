/* A group-by across ranks: each folds its own rows into partial groups, and after an exchange those are
 * merged.
 *
 * Folding pays only if keys repeat on a rank. Each thread sketches its keys until it knows whether they do,
 * and if not it sends its groups on as they come, rather than hold a table as large as its input. It
 * still folds a morsel at a time, so that a key which many rows share does not flood one rank. */
#include "cluster/cluster.h"
#include "exec/grouper.h"
#include "exec/hold.h"
#include "exec/run.h"
#include "exec/saved_groups.h"
#include "exec/scatter.h"
#include "kernel/keys.h"
#include "kernel/sketch.h"

enum {
    /* In morsels: when the keys are first judged, and how much is still folded at once if they fail. */
    FIRST_JUDGED = 4,
    FOLDED_AT_ONCE = 1,
    MERGING_BYTES_PER_ROW = 16,
};

/* Twice the sketch's error. */
static const double doubt = 0.03;

typedef enum {
    UNDECIDED,
    PAYS,
    DOES_NOT_PAY,
} verdict;

typedef struct {
    _Alignas(NK_ALIGNMENT) verdict folding;
    int64_t rows; /* so far; once folding does not pay, since groups were last sent on */
    int64_t judged_rows;
    nk_sketch sketch;
} lane;

typedef struct {
    nk_consumer consumer;
    const nk_aggregator_spec *spec;
    nk_grouper *grouper;
    lane *lanes;
} folding;

/* The share of rows that repeat a key grows at most in proportion to the rows. */
static void judge(const nk_ctx *ctx, const folding *self, lane *own)
{
    if (own->rows < NK_MAX(2 * own->judged_rows, FIRST_JUDGED * ctx->settings.morsel_rows))
        return;
    own->judged_rows = own->rows;
    const double repeats = 1 - nk_sketch_estimate(&own->sketch) / (double)own->rows;
    const double expected = self->spec->expected_rows / ctx->settings.threads;
    if (repeats >= 0.25)
        own->folding = PAYS;
    else if ((repeats + doubt) * NK_MAX(1, expected / (double)own->rows) < 0.25)
        own->folding = DOES_NOT_PAY;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const folding *self = (folding *)consumer;
    lane *own = &self->lanes[ctx->worker];
    NK_TRY(nk_push(ctx, nk_grouper_consumer(self->grouper), batch, origin));
    own->rows += batch->rows;
    if (own->folding == UNDECIDED) {
        nk_vector *keys;
        uint64_t *hashes;
        NK_TRY(nk_flat_columns(ctx, batch->columns, self->spec->key_count, self->spec->keys, &keys));
        NK_SCRATCH(ctx, hashes, batch->rows);
        NK_TRY(nk_keys_hash(ctx, self->spec->key_count, keys, batch->rows, hashes));
        nk_sketch_add(&own->sketch, hashes, batch->rows);
        judge(ctx, self, own);
    }
    if (nk_grouper_is_listing(ctx, self->grouper))
        own->folding = DOES_NOT_PAY;
    if (own->folding != DOES_NOT_PAY || own->rows < FOLDED_AT_ONCE * ctx->settings.morsel_rows)
        return NK_OK;
    own->rows = 0;
    return nk_grouper_pass_on(ctx, self->grouper, origin);
}

nk_status nk_produce_saved_groups(nk_ctx *ctx, const nk_step *step)
{
    nk_aggregator_spec spec = nk_aggregator_spec_of(step->plan);
    spec.expected_rows /= nk_ranks(ctx);
    const nk_key_hints hints = nk_hints_on_keys(step->hints, spec.key_count, spec.keys);
    NK_AUTO(nk_grouper) *grouper = NULL;
    NK_TRY(nk_grouper_new(ctx, &spec, &grouper));
    nk_grouper_save_into(grouper, step->into);
    folding self = {nk_sink(ctx, push), &spec, grouper};
    NK_SCRATCH_ZEROED(ctx, self.lanes, ctx->settings.threads);
    NK_TRY(nk_produce(ctx, step->run, step->plan->inputs[0], &hints,
                      spec.key_count ? &self.consumer : nk_grouper_consumer(grouper)));
    for (int i = 0; i < ctx->settings.threads; i++)
        nk_run_node(step->run, step->plan)->gave_up |= self.lanes[i].folding == DOES_NOT_PAY;
    return nk_grouper_emit(ctx, step, grouper);
}

nk_status nk_produce_merged_groups(nk_ctx *ctx, const nk_step *step)
{
    const nk_saved_layout *layout = step->plan->aggregate.saved;
    const nk_key_hints hints = nk_hints_on_keys(step->hints, layout->key_count, NULL);
    const int64_t extra = MERGING_BYTES_PER_ROW + nk_row_bytes(layout->column_count, layout->fields);
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, step->plan->inputs[0], &hints, extra, &hold));
    if (layout->key_count == 0 && step->plan->is_split && nk_rank(ctx) > 0)
        return NK_OK;
    nk_consumer in_parts = nk_in_parts(ctx, step->into);
    if (hold->rows && nk_saved_rows_fit(ctx, layout, hold->rows))
        return nk_merge_saved_rows(ctx, step->run, layout, hold->rows, &in_parts);

    const int64_t bytes =
        hold->rows ? nk_pool_current(hold->consumer.pool) : nk_tape_bytes(&hold->tape, extra);
    nk_split split = {nk_tapes_layout_for(ctx, ctx->settings.threads * bytes, 1)};
    split.layout.count = layout->key_count ? split.layout.count : 1;
    const nk_held_plan rows = nk_held_plan_of(hold);
    int *keys;
    NK_AUTO(nk_tapes) *parts = NULL;
    NK_TRY(nk_first_columns(ctx, layout->key_count, &keys));
    NK_TRY(nk_scatter(ctx, step->run, &rows.feed.plan, NULL, layout->key_count, keys, &split, NK_IN_ANY_ORDER,
                      &parts));
    nk_hold_free(NK_MOVE(hold));
    return nk_merge_saved_groups(ctx, step->run, layout, parts, &in_parts);
}
