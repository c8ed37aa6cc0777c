/* The group-by. Each thread fills partial aggregates of its own, which are merged at the end.
 *
 * A table pays only if it folds several rows into a group. Where it would not, rows are merely listed, each
 * as a group of its own, and the merge finds the repeats among them. */
#include "exec/grouper.h"
#include "exec/partials.h"

/* When a thread starts a new partial, in morsels' worth of groups. */
enum {
    /* A run of ascending keys gains nothing from being one table, and growing it means copying it. */
    LONGEST_RUN = 4,
    /* A table is first judged when it outgrows the cache, and again each time that it doubles. */
    FIRST_JUDGED = 4,
    SHORTEST_LIST = 16,
    /* A run shorter than a morsel over this is not worth ending when its thread moves elsewhere. */
    SHORTEST_RUN_DIVISOR = 64,
    /* A run with more morsels of rows than this may have a group that is large by itself. */
    LONGEST_EVEN_RUN = 64,
};

enum {
    ROWS_PER_GROUP = 4, /* that a large table must promise to fold */
    LISTED_PER_TRIAL = 16,
};

typedef struct {
    nk_ordinals ordinals;
    nk_partials partials; /* the last is being filled */
    int64_t rows;         /* in the last */
    int64_t all_rows;
    int64_t morsel;
    int64_t marked_rows; /* the last partial's, when it was last measured */
    int64_t marked_groups;
    int64_t list_until; /* rows are listed until there have been this many in all */
    int64_t list_capacity;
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

/* The share of rows that have lately found their group is about the share of all groups that is known. */
static bool folds_too_little(const nk_ctx *ctx, const nk_aggregator *self, aggregator_worker *worker,
                             int64_t groups)
{
    const int64_t before = worker->marked_groups;
    if (groups < NK_MAX(2 * before, FIRST_JUDGED / 2 * ctx->settings.morsel_rows))
        return false;
    const double found = 1 - (double)(groups - before) / (double)(worker->rows - worker->marked_rows);
    worker->marked_rows = worker->rows;
    worker->marked_groups = groups;
    const double rows =
        NK_MAX(self->spec.expected_rows / ctx->settings.threads, 2 * (double)worker->all_rows);
    return before > 0 && found < 0.5 && (double)(groups + before) / 2 > found * rows / ROWS_PER_GROUP;
}

static bool needs_new_partial(const nk_ctx *ctx, const nk_aggregator *self, aggregator_worker *worker,
                              int64_t morsel, int64_t rows)
{
    if (worker->partials.count == 0)
        return true;
    const nk_partial *partial = &worker->partials.items[worker->partials.count - 1];
    const int64_t unit = ctx->settings.morsel_rows;
    const bool moved = morsel != worker->morsel && morsel != worker->morsel + 1;
    if (moved && self->grouping.ordered)
        return true;
    if (partial->is_list)
        return partial->groups + rows > worker->list_capacity;
    if (nk_group_table_ascends(partial->table, &(int64_t){0}, &(int64_t){0}))
        return moved ? partial->groups >= unit / SHORTEST_RUN_DIVISOR
                     : partial->groups + rows > LONGEST_RUN * unit;
    if (self->spec.key_count == 0 || !folds_too_little(ctx, self, worker, partial->groups))
        return false;
    /* The keys may begin to repeat, so a table is tried again in time. */
    worker->list_until = LISTED_PER_TRIAL * worker->all_rows;
    return true;
}

static nk_status start_partial(nk_ctx *ctx, const nk_aggregator *self, aggregator_worker *worker,
                               int64_t start)
{
    nk_partials *partials = &worker->partials;
    if (partials->count)
        nk_group_table_seal(partials->items[partials->count - 1].table);
    NK_TRY(nk_partials_add(ctx, &self->grouping, partials));
    nk_partial *partial = &partials->items[partials->count - 1];
    partial->start = start;
    /* A list that a move has cut short is followed by a shorter one, so that little room goes unused. */
    const int64_t most = NK_MAX(SHORTEST_LIST * ctx->settings.morsel_rows, worker->all_rows / 8);
    worker->list_capacity = NK_MAX(ctx->settings.batch_rows, NK_MIN(most, 2 * worker->rows));
    worker->rows = worker->marked_rows = worker->marked_groups = 0;
    return worker->all_rows < worker->list_until ? nk_partial_make_list(ctx, partial, worker->list_capacity)
                                                 : NK_OK;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_aggregator *self = (nk_aggregator *)consumer;
    aggregator_worker *worker = &self->workers[ctx->worker];
    nk_partials *partials = &worker->partials;
    int64_t ordinal;
    NK_TRY(nk_ordinals_take(ctx, &worker->ordinals, batch->rows, origin, &ordinal));
    if (needs_new_partial(ctx, self, worker, origin.morsel, batch->rows))
        NK_TRY(start_partial(ctx, self, worker, ordinal));
    worker->rows += batch->rows;
    worker->all_rows += batch->rows;
    worker->morsel = origin.morsel;

    nk_batch input = *batch;
    if (self->grouping.layout.ordinal_column >= 0)
        NK_TRY(nk_batch_append_sequence(ctx, batch, ordinal, &input));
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

/* For the functions that depend on order, the input gains a column of ordinals. */
static nk_status plan_grouping(nk_ctx *ctx, nk_aggregator *self)
{
    const nk_aggregator_spec *spec = &self->spec;
    nk_type *key_types;
    NK_ARENA_NEW(ctx, &self->memory, key_types, spec->key_count);
    for (int k = 0; k < spec->key_count; k++)
        key_types[k] = spec->fields[spec->keys[k]].type;
    bool needs_ordinals = false;
    for (int i = 0; i < spec->aggregation_count; i++)
        needs_ordinals |= nk_aggregate_needs_order(spec->aggregations[i].function);
    self->grouping = (nk_grouping){spec->key_count, key_types, spec->ordered};
    NK_TRY(nk_state_layout_init(ctx, &self->memory, spec->fields, spec->aggregation_count, spec->aggregations,
                                needs_ordinals ? spec->column_count : -1, &self->grouping.layout));
    /* The lone group may have no rows. */
    self->grouping.layout.counts_rows |= spec->key_count == 0;
    return NK_OK;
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

/* The state of a "min" of the groups' ordinals. Numbers that are in the same order serve as well. */
static nk_status view_ordinals(nk_ctx *ctx, int64_t first, int64_t count, nk_finish *out)
{
    const nk_type type = nk_type_of(NK_INT64);
    nk_aggregate_method min;
    nk_bind_min(type, &min);
    nk_batch numbers;
    char *states;
    uint32_t *groups;
    int64_t *ones;
    NK_TRY(nk_batch_append_sequence(ctx, &(nk_batch){count}, first, &numbers));
    NK_SCRATCH_ZEROED(ctx, states, count * min.accumulator->size);
    NK_SCRATCH(ctx, groups, count);
    NK_SCRATCH(ctx, ones, count);
    for (int64_t i = 0; i < count; i++) {
        groups[i] = (uint32_t)i;
        ones[i] = 1;
    }
    *out = (nk_finish){type, count, states, ones, .accumulator = min.accumulator};
    return min.accumulator->update(ctx, states, &(nk_update){numbers.columns[0], groups});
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
        NK_SCRATCH(ctx, states, self->spec.aggregation_count + 1);
        NK_TRY(nk_slice_columns(ctx, nk_group_table_keys(partial->table), self->spec.key_count, first, count,
                                &keys));
        NK_TRY(nk_group_states_view(ctx, partial->states, first, count, states));
        if (self->spec.ordered)
            NK_TRY(view_ordinals(ctx, partial->start + first, count, &states[self->spec.aggregation_count]));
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

bool nk_aggregator_is_listing(const nk_aggregator *self, int worker)
{
    const nk_partials *partials = &self->workers[worker].partials;
    return partials->count && partials->items[partials->count - 1].is_list;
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
    *out = *out && nk_partials_are_runs(&self->grouping, &self->workers[0].partials);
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

    const int column_count = self->spec.key_count + self->spec.aggregation_count;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, column_count);
    *out = (nk_batch){count, column_count, columns};
    return nk_partial_read(ctx, &self->grouping, partial, first, count, columns);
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

nk_status nk_aggregator_emit(nk_ctx *ctx, const nk_step *step, nk_aggregator *aggregator)
{
    nk_row_source groups;
    NK_TRY(merge(ctx, aggregator, &groups));
    return nk_drive_rows(ctx, step->run, groups, step->into);
}

nk_status nk_aggregate_input(nk_ctx *ctx, const nk_step *step, const nk_aggregator_spec *spec)
{
    const nk_key_hints hints = nk_hints_on_keys(step->hints, spec->key_count, spec->keys);
    NK_AUTO(nk_grouper) *grouper = NULL;
    NK_TRY(nk_grouper_new(ctx, spec, &grouper));
    NK_TRY(nk_produce(ctx, step->run, step->plan->inputs[0], &hints, nk_grouper_consumer(grouper)));
    return nk_grouper_emit(ctx, step, grouper);
}

nk_status nk_produce_aggregate(nk_ctx *ctx, const nk_step *step)
{
    const nk_aggregator_spec spec = nk_aggregator_spec_of(step->plan);
    return nk_aggregate_input(ctx, step, &spec);
}
