/* The group-by. Each thread fills partial aggregates of its own, which are merged at the end. */
#include "exec/aggregator.h"
#include "exec/partials.h"
#include "exec/sort_order.h"

/* When a thread starts a new partial, in morsels' worth of groups. */
enum {
    /* A run of ascending keys gains nothing from being one table, and growing it means copying it. */
    LONGEST_RUN = 4,
    /* A table that has left the cache is only kept if it folds at least two rows into a group. */
    LARGEST_POOR_TABLE = 16,
    /* A run shorter than a morsel over this is not worth ending when its thread moves elsewhere. */
    SHORTEST_RUN_DIVISOR = 64,
    /* A run with more morsels of rows than this may have a group that is large by itself. */
    LONGEST_EVEN_RUN = 64,
};

typedef struct {
    nk_ordinals ordinals;
    nk_partials partials; /* the last is being filled */
    int64_t rows;         /* in the last */
    int64_t morsel;
    bool is_uneven;
} aggregator_worker;

struct nk_aggregator {
    nk_consumer consumer;
    nk_aggregator_spec spec;
    nk_grouping grouping;
    nk_arena memory;
    int worker_count;
    aggregator_worker *workers;
    nk_partials merged;
    int64_t *starts; /* of each merged partial's groups among all */
};

void nk_aggregator_free(nk_aggregator *self)
{
    if (!self)
        return;
    for (int i = 0; i < self->worker_count; i++)
        nk_partials_destroy(&self->workers[i].partials);
    nk_partials_destroy(&self->merged);
    nk_arena_destroy(&self->memory);
    nk_free(self);
}

static bool needs_new_partial(const nk_ctx *ctx, const aggregator_worker *worker, int64_t morsel)
{
    if (worker->partials.count == 0)
        return true;
    const nk_partial *partial = &worker->partials.items[worker->partials.count - 1];
    const int64_t unit = ctx->settings.morsel_rows;
    int64_t first;
    int64_t last;
    if (!nk_group_table_ascends(partial->table, &first, &last))
        return partial->groups >= LARGEST_POOR_TABLE * unit && partial->groups > worker->rows / 2;
    const bool moved = morsel != worker->morsel && morsel != worker->morsel + 1;
    return partial->groups >= (moved ? unit / SHORTEST_RUN_DIVISOR : LONGEST_RUN * unit);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_aggregator *self = (nk_aggregator *)consumer;
    aggregator_worker *worker = &self->workers[ctx->worker];
    nk_partials *partials = &worker->partials;
    if (needs_new_partial(ctx, worker, origin.morsel)) {
        if (partials->count)
            nk_group_table_seal(partials->items[partials->count - 1].table);
        NK_TRY(nk_partials_add(ctx, &self->grouping, partials));
        worker->rows = 0;
    }
    worker->rows += batch->rows;
    worker->morsel = origin.morsel;

    nk_batch input = *batch;
    if (self->grouping.layout.ordinal_column >= 0)
        NK_TRY(nk_batch_append_ordinals(ctx, &worker->ordinals, batch, origin, &input));
    nk_vector *keys;
    uint32_t *groups;
    NK_SCRATCH(ctx, keys, self->spec.key_count);
    NK_SCRATCH(ctx, groups, batch->rows);
    for (int k = 0; k < self->spec.key_count; k++)
        keys[k] = batch->columns[self->spec.keys[k]];
    nk_partial *partial = &partials->items[partials->count - 1];
    NK_TRY(nk_partial_find(ctx, partial, keys, batch->rows, groups));
    worker->is_uneven |= worker->rows > LONGEST_EVEN_RUN * ctx->settings.morsel_rows ||
                         !nk_group_table_ascends(partial->table, &(int64_t){0}, &(int64_t){0});
    return nk_group_states_update(ctx, partial->states, &input, groups);
}

/* Where order matters the input gains a column of ordinals, and ordered groups one more result: its least. */
static nk_status plan_grouping(nk_ctx *ctx, nk_aggregator *self)
{
    const nk_aggregator_spec *spec = &self->spec;
    nk_type *key_types;
    nk_field *fields;
    nk_aggregation *aggregations;
    NK_ARENA_NEW(ctx, &self->memory, key_types, spec->key_count);
    NK_ARENA_NEW(ctx, &self->memory, fields, spec->column_count + 1);
    NK_ARENA_NEW(ctx, &self->memory, aggregations, spec->aggregation_count + 1);
    for (int k = 0; k < spec->key_count; k++)
        key_types[k] = spec->fields[spec->keys[k]].type;
    for (int i = 0; i < spec->column_count; i++)
        fields[i] = spec->fields[i];
    fields[spec->column_count] = (nk_field){.type = nk_type_of(NK_INT64)};
    bool needs_ordinals = spec->ordered;
    for (int i = 0; i < spec->aggregation_count; i++) {
        aggregations[i] = spec->aggregations[i];
        needs_ordinals |= nk_aggregate_needs_order(aggregations[i].function);
    }
    aggregations[spec->aggregation_count] = (nk_aggregation){nk_aggregate_find("min"), spec->column_count};
    self->grouping = (nk_grouping){spec->key_count, key_types};
    return nk_state_layout_init(ctx, &self->memory, fields, spec->aggregation_count + spec->ordered,
                                aggregations, needs_ordinals ? spec->column_count : -1,
                                &self->grouping.layout);
}

nk_status nk_aggregator_new(nk_ctx *ctx, const nk_aggregator_spec *spec, nk_aggregator **out)
{
    NK_AUTO(nk_aggregator) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_aggregator){.consumer = nk_sink(ctx, push), .spec = *spec};
    self->spec.ordered = spec->ordered && spec->key_count > 0;
    NK_TRY(plan_grouping(ctx, self));
    NK_ASSIGN_MEMORY(
        self->workers,
        nk_arena_alloc_zeroed(ctx, &self->memory, NK_MAX(4, ctx->settings.threads), sizeof *self->workers));
    self->worker_count = ctx->settings.threads;
    *out = NK_MOVE(self);
    return NK_OK;
}

nk_consumer *nk_aggregator_consumer(nk_aggregator *aggregator)
{
    return &aggregator->consumer;
}

static nk_status visit_partial(nk_ctx *ctx, const nk_aggregator *self, const nk_partial *partial, int worker,
                               nk_groups_visitor visit, void *state)
{
    for (int64_t first = 0; first < partial->groups; first += ctx->settings.batch_rows) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        const int64_t count = NK_MIN(ctx->settings.batch_rows, partial->groups - first);
        nk_vector *keys;
        nk_finish *states;
        NK_SCRATCH(ctx, keys, self->spec.key_count);
        NK_SCRATCH(ctx, states, self->grouping.layout.output_count);
        for (int k = 0; k < self->spec.key_count; k++)
            keys[k] = nk_vector_slice(&nk_group_table_keys(partial->table)[k], first, count);
        NK_TRY(nk_group_states_view(ctx, partial->states, first, count, states));
        NK_TRY(visit(ctx, state, worker, &(nk_partial_groups){count, keys, states}));
    }
    return NK_OK;
}

nk_status nk_aggregator_drain(nk_ctx *ctx, nk_aggregator *self, int worker, nk_groups_visitor visit,
                              void *state)
{
    aggregator_worker *own = &self->workers[worker];
    for (int64_t i = 0; i < own->partials.count; i++)
        NK_TRY(visit_partial(ctx, self, &own->partials.items[i], worker, visit, state));
    nk_partials_destroy(&own->partials);
    *own = (aggregator_worker){.ordinals = own->ordinals};
    return NK_OK;
}

bool nk_aggregator_grows_evenly(const nk_aggregator *aggregator, int worker)
{
    return !aggregator->workers[worker].is_uneven;
}

nk_status nk_aggregator_merges_in_place(nk_ctx *ctx, nk_aggregator *self, bool *out)
{
    *out = true;
    for (int i = 0; i < self->worker_count; i++)
        *out &= !self->workers[i].is_uneven;
    for (int i = 1; *out && i < self->worker_count; i++)
        NK_TRY(nk_partials_take(ctx, &self->workers[0].partials, &self->workers[i].partials));
    *out = *out && nk_partials_are_runs(&self->workers[0].partials);
    return NK_OK;
}

static nk_status read_groups(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const nk_aggregator *self = state;
    int64_t low = 0;
    for (int64_t high = self->merged.count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(self->starts[middle] <= first ? &low : &high) = middle;
    }
    const nk_partial *partial = &self->merged.items[low];
    first -= self->starts[low];
    count = NK_MIN(count, partial->groups - first);

    const int key_count = self->spec.key_count;
    const int column_count = key_count + self->grouping.layout.output_count;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, column_count);
    for (int k = 0; k < key_count; k++)
        columns[k] = nk_vector_slice(&nk_group_table_keys(partial->table)[k], first, count);
    *out = (nk_batch){count, column_count, columns};
    return nk_group_states_finish(ctx, partial->states, first, count, columns + key_count);
}

static nk_status merge(nk_ctx *ctx, nk_aggregator *self, nk_row_source *out)
{
    for (int i = 0; i < self->worker_count; i++)
        NK_TRY(nk_partials_take(ctx, &self->merged, &self->workers[i].partials));
    if (self->merged.count == 0)
        NK_TRY(nk_partials_add(ctx, &self->grouping, &self->merged));
    NK_TRY(nk_partials_merge(ctx, &self->grouping, &self->merged));
    NK_ARENA_NEW(ctx, &self->memory, self->starts, self->merged.count);
    *out = (nk_row_source){.read = read_groups, .state = self};
    for (int64_t i = 0; i < self->merged.count; i++) {
        self->starts[i] = out->rows;
        out->rows += self->merged.items[i].groups;
    }
    /* Finishing a median or a count of distinct values is real work, so even a few groups are shared out. */
    if (self->grouping.layout.reducible_slots < self->grouping.layout.slot_count)
        out->morsel_rows = out->rows / (4 * (int64_t)ctx->settings.threads) + 1;
    return NK_OK;
}

static nk_status emit_ordered(nk_ctx *ctx, const nk_step *step, const nk_aggregator *self,
                              nk_row_source groups)
{
    const int key_count = self->spec.key_count;
    const int column_count = key_count + self->grouping.layout.output_count;
    nk_field *fields;
    NK_SCRATCH_ZEROED(ctx, fields, column_count);
    for (int i = 0; i < column_count; i++) {
        fields[i].type = i < key_count ? self->grouping.key_types[i]
                                       : self->grouping.layout.outputs[i - key_count].method.result;
    }
    NK_AUTO(nk_store) *store = NULL;
    NK_AUTO(nk_rowset) *rows = NULL;
    NK_TRY(nk_store_new(ctx, column_count, fields, &store));
    NK_TRY(nk_drive_rows(ctx, step->run, groups, nk_store_consumer(store)));
    NK_TRY(nk_store_finish(ctx, store, &rows));
    return nk_emit_sorted(ctx, step, rows, 1, &(nk_sort_key){column_count - 1}, -1, column_count - 1);
}

nk_status nk_aggregator_emit(nk_ctx *ctx, const nk_step *step, nk_aggregator *aggregator)
{
    nk_row_source groups;
    NK_TRY(merge(ctx, aggregator, &groups));
    if (aggregator->spec.ordered)
        return emit_ordered(ctx, step, aggregator, groups);
    return nk_drive_rows(ctx, step->run, groups, step->into);
}

nk_status nk_aggregate_input(nk_ctx *ctx, const nk_step *step, const nk_aggregator_spec *spec)
{
    nk_key_hints hints = {0};
    for (int i = 0; i < step->hints->count; i++) {
        const nk_key_hint hint = step->hints->items[i];
        if (hint.column < spec->key_count && !hint.exposed)
            nk_key_hints_add(&hints, hint, spec->keys[hint.column]);
    }
    NK_AUTO(nk_aggregator) *aggregator = NULL;
    NK_TRY(nk_aggregator_new(ctx, spec, &aggregator));
    NK_TRY(nk_produce(ctx, step->run, step->plan->inputs[0], &hints, &aggregator->consumer));
    return nk_aggregator_emit(ctx, step, aggregator);
}

nk_status nk_produce_aggregate(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *plan = step->plan;
    const nk_aggregator_spec spec = {plan->inputs[0]->column_count,     plan->inputs[0]->fields,
                                     plan->aggregate.key_count,         plan->aggregate.keys,
                                     plan->aggregate.aggregation_count, plan->aggregate.aggregations,
                                     .ordered = !plan->any_order};
    return nk_aggregate_input(ctx, step, &spec);
}
