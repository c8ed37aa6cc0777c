/* The exchange: which rank each row goes to, by its keys or by sampled ranges. */
#include "cluster/collectives.h"
#include "exec/hold.h"
#include "exec/ranges.h"
#include "exec/shared_hints.h"
#include "exec/shuffle.h"
#include "kernel/keys.h"
#include "kernel/take.h"
#include "kernel/words.h"

enum {
    /* A range's size is then right to about 1%. */
    SAMPLES_PER_RANK = 8192,
    MOST_SAMPLES = 1 << 18,
};

typedef struct {
    nk_router base;
    const nk_exchange *spec;
} key_router;

static uint32_t rank_between(const nk_exchange *spec, int64_t key)
{
    const int64_t *low = spec->borders;
    for (int count = spec->border_count; count > 1; count -= count / 2)
        low += low[count / 2 - 1] <= key ? count / 2 : 0;
    return (uint32_t)(low - spec->borders + (*low <= key));
}

static nk_status route_by_borders(nk_ctx *ctx, const nk_exchange *spec, const nk_vector *key, uint32_t **out)
{
    const uint32_t own = (uint32_t)nk_rank(ctx);
    const int64_t *values;
    int64_t min = INT64_MAX;
    int64_t max = INT64_MIN;
    uint32_t *labels;
    NK_TRY(nk_vector_as_int64(ctx, key, &values));
    nk_int64_range(values, NULL, key->length, &min, &max);
    if (!key->valid && rank_between(spec, min) == own && rank_between(spec, max) == own)
        return NK_OK;
    NK_SCRATCH(ctx, labels, key->length);
    for (int64_t i = 0; i < key->length; i++)
        labels[i] = !key->valid || key->valid[i] ? rank_between(spec, values[i]) : 0;
    *out = labels;
    return NK_OK;
}

static void route_hot_keys(nk_key_hashes hot, uint32_t label, const uint64_t *hashes, int64_t rows,
                           uint32_t *restrict labels)
{
    for (int k = 0; k < hot.count; k++) {
        const uint64_t wanted = hot.items[k];
        for (int64_t i = 0; i < rows; i++)
            labels[i] = hashes[i] == wanted ? label : labels[i];
    }
}

static nk_status route_by_keys(nk_ctx *ctx, const nk_router *router, const nk_batch *batch, nk_origin origin,
                               uint32_t **out)
{
    const nk_exchange *spec = ((const key_router *)router)->spec;
    const int64_t rows = batch->rows;
    const uint64_t ranks = spec->key_count ? (uint64_t)nk_ranks(ctx) : 1;
    nk_vector *keys;
    NK_TRY(nk_flat_columns(ctx, batch->columns, spec->key_count, spec->keys, &keys));
    if (spec->border_count)
        return route_by_borders(ctx, spec, keys, out);
    uint64_t *hashes;
    uint32_t *labels;
    NK_SCRATCH(ctx, hashes, rows);
    NK_SCRATCH(ctx, labels, rows);
    NK_TRY(nk_keys_hash(ctx, spec->key_count, keys, rows, hashes));
    /* Tables and spill files split by the same hashes, so a rank's rows must not have any of their bits in
     * common. */
    for (int64_t i = 0; i < rows; i++)
        labels[i] = (uint32_t)((nk_hash_fold(hashes[i], 0xc2b2ae3d27d4eb4fU) & UINT32_MAX) * ranks >> 32);
    route_hot_keys(spec->staying, (uint32_t)nk_rank(ctx), hashes, rows, labels);
    route_hot_keys(spec->copied, (uint32_t)ranks, hashes, rows, labels);
    *out = labels;
    return NK_OK;
}

typedef struct {
    nk_consumer consumer;
    const nk_router *router;
} sharing;

static nk_status push_share(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_router *router = ((sharing *)consumer)->router;
    uint32_t *rows = NULL;
    NK_TRY(router->route(ctx, router, batch, origin, &rows));
    nk_batch own = *batch;
    if (rows) {
        const uint32_t rank = (uint32_t)nk_rank(ctx);
        int64_t count = 0;
        for (int64_t i = 0; i < batch->rows; i++) {
            const bool is_own = rows[i] == rank;
            rows[count] = (uint32_t)i;
            count += is_own;
        }
        NK_TRY(nk_batch_take(ctx, batch, rows, count, &own));
    }
    return nk_push(ctx, consumer->next, &own, origin);
}

static nk_status shuffle_input(nk_ctx *ctx, const nk_step *step, const nk_router *router)
{
    const nk_plan *plan = step->plan;
    const nk_exchange *spec = &plan->exchange;
    const nk_shuffling how = spec->is_stable      ? NK_STABLE
                             : spec->border_count ? NK_OWN_ROWS_FIRST
                                                  : NK_STREAMING;
    __attribute__((cleanup(nk_shared_hints_destroy))) nk_shared_hints hints = {0};
    NK_AUTO(nk_shuffle) *shuffle = NULL;
    NK_TRY(nk_share_hints(ctx, step, &hints));
    NK_TRY(
        nk_shuffle_new(ctx, step->run, plan->column_count, plan->fields, router, how, step->into, &shuffle));
    NK_TRY(nk_produce(ctx, step->run, plan->inputs[0], &hints.hints, nk_shuffle_consumer(shuffle)));
    return nk_shuffle_finish(ctx, shuffle);
}

typedef struct {
    nk_router base;
    nk_ranges ranges;
    int64_t first_position; /* of this rank's rows */
} range_router;

static nk_status route_by_ranges(nk_ctx *ctx, const nk_router *router, const nk_batch *batch,
                                 nk_origin origin, uint32_t **out)
{
    const range_router *self = (const range_router *)router;
    return nk_ranges_find(ctx, &self->ranges, batch, self->first_position + origin.row, out);
}

/* `count` of this rank's rows: their keys, and then their positions among all ranks' rows. */
static nk_status sample_own(nk_ctx *ctx, const nk_hold *hold, const range_router *router, int64_t count,
                            nk_rowset **from_tape, nk_rowset *out)
{
    const int key_count = router->ranges.key_count;
    int64_t *positions;
    *out = (nk_rowset){count, key_count + 1};
    NK_SCRATCH(ctx, out->columns, key_count + 1);
    NK_SCRATCH(ctx, positions, count);
    out->columns[key_count] = nk_vector_flat(nk_type_of(NK_INT64), count, positions, NULL);
    if (!hold->rows) {
        nk_tape keys;
        NK_TRY(nk_tape_select(ctx, &hold->tape, key_count, router->ranges.key_columns, &keys));
        NK_TRY(nk_tape_sample(ctx, &keys, count, from_tape));
        memcpy(out->columns, (*from_tape)->columns, (size_t)key_count * sizeof *out->columns);
        for (int64_t i = 0; i < count; i++)
            positions[i] =
                router->first_position + ((const int64_t *)(*from_tape)->columns[key_count].values)[i];
        return NK_OK;
    }
    uint32_t *rows;
    NK_SCRATCH(ctx, rows, count);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (uint32_t)nk_sampled_row(hold->rows->rows, count, i);
        positions[i] = router->first_position + rows[i];
    }
    for (int k = 0; k < key_count; k++)
        NK_TRY(nk_vector_take(ctx, &hold->rows->columns[router->ranges.key_columns[k]], rows, count,
                              &out->columns[k]));
    return NK_OK;
}

/* Every rank gets the same sample, to which each gives in proportion to its rows. */
static nk_status sample_all(nk_ctx *ctx, nk_run *run, const nk_hold *hold, const range_router *router,
                            int64_t total, nk_rowset **out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int key_count = router->ranges.key_count;
    const int64_t wanted = NK_MIN(total, NK_MIN(MOST_SAMPLES, (int64_t)SAMPLES_PER_RANK * nk_ranks(ctx)));
    const int64_t count = (int64_t)(((nk_int128)nk_hold_count(hold) * wanted + total - 1) / total);
    nk_field *fields;
    NK_SCRATCH(ctx, fields, key_count + 1);
    for (int k = 0; k < key_count; k++)
        fields[k] = hold->fields[router->ranges.key_columns[k]];
    fields[key_count] = (nk_field){"", nk_type_of(NK_INT64)};
    const nk_fixed_router to_all = nk_router_to(nk_ranks(ctx));
    NK_AUTO(nk_rowset) *from_tape = NULL;
    NK_AUTO(nk_store) *store = NULL;
    NK_AUTO(nk_shuffle) *shuffle = NULL;
    nk_rowset own;
    NK_TRY(sample_own(ctx, hold, router, count, &from_tape, &own));
    NK_TRY(nk_store_new(ctx, key_count + 1, fields, &store));
    NK_TRY(nk_shuffle_new(ctx, run, key_count + 1, fields, &to_all.base, NK_STABLE, nk_store_consumer(store),
                          &shuffle));
    NK_TRY(nk_drive_rows(ctx, run, nk_rowset_source(&own), nk_shuffle_consumer(shuffle)));
    NK_TRY(nk_shuffle_finish(ctx, shuffle));
    return nk_store_finish(ctx, store, out);
}

static nk_status shuffle_by_ranges(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    __attribute__((cleanup(nk_shared_hints_destroy))) nk_shared_hints hints = {0};
    NK_AUTO(nk_hold) *hold = NULL;
    int64_t *starts;
    NK_TRY(nk_share_hints(ctx, step, &hints));
    NK_TRY(nk_hold_plan(ctx, step->run, plan->inputs[0], &hints.hints, 0, &hold));
    NK_TRY(nk_all_starts(ctx, nk_hold_count(hold), &starts));
    if (starts[nk_ranks(ctx)] == 0)
        return NK_OK;
    range_router router = {{route_by_ranges}, .first_position = starts[nk_rank(ctx)]};
    NK_AUTO(nk_rowset) *sample = NULL;
    NK_AUTO(nk_shuffle) *shuffle = NULL;
    NK_TRY(nk_ranges_init(ctx, plan->exchange.order_count, plan->exchange.order, &router.ranges));
    NK_TRY(sample_all(ctx, step->run, hold, &router, starts[nk_ranks(ctx)], &sample));
    NK_TRY(nk_ranges_cut(ctx, &router.ranges, sample, nk_ranks(ctx)));
    NK_TRY(nk_shuffle_new(ctx, step->run, plan->column_count, plan->fields, &router.base, NK_STABLE,
                          step->into, &shuffle));
    NK_TRY(nk_hold_drive(ctx, step->run, hold, 0, nk_hold_count(hold), nk_shuffle_consumer(shuffle)));
    nk_hold_free(NK_MOVE(hold));
    return nk_shuffle_finish(ctx, shuffle);
}

nk_status nk_produce_exchange(nk_ctx *ctx, const nk_step *step)
{
    const nk_exchange *spec = &step->plan->exchange;
    if (spec->route == NK_ROUTE_HALO)
        return nk_produce_halo(ctx, step);
    if (spec->route == NK_ROUTE_EVERYWHERE) {
        const nk_fixed_router to_all = nk_router_to(nk_ranks(ctx));
        return shuffle_input(ctx, step, &to_all.base);
    }
    const key_router by_keys = {{route_by_keys}, spec};
    if (spec->from_copies) {
        sharing self = {nk_streaming(ctx, push_share, step->into, false), &by_keys.base};
        return nk_produce(ctx, step->run, step->plan->inputs[0], step->hints, &self.consumer);
    }
    nk_cluster_count_shuffle(ctx->settings.cluster, spec->route == NK_ROUTE_KEYS && spec->key_count == 0);
    return spec->route == NK_ROUTE_RANGES ? shuffle_by_ranges(ctx, step)
                                          : shuffle_input(ctx, step, &by_keys.base);
}
