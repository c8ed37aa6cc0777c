/* The halo: the rows of other ranks that a window over this rank's rows can reach. All ranks tell each other
 * how their rows begin and end, from which each works out the first and last rows that it owes each other. */
#include "cluster/collectives.h"
#include "exec/hold.h"
#include "exec/shuffle.h"
#include "kernel/take.h"

/* Of one reach, on one rank: the rows of its first and last value that is not null, or for a reach along a
 * column that column's first and last value. */
typedef struct {
    int64_t first;
    int64_t last;
} ends;

typedef struct {
    nk_consumer consumer;
    const nk_exchange *spec;
    int rank;
    int ranks;
    int64_t *starts; /* of each rank's rows */
    ends *own;       /* per reach */
    ends *all;       /* per rank, and then per reach */
    bool *falls;     /* per reach */
    int64_t *near;   /* per rank, and then per reach: how many rows are within its distance */
} halo;

static int64_t rows_of(const halo *self, int rank)
{
    return self->starts[rank + 1] - self->starts[rank];
}

static const ends *ends_of(const halo *self, int rank, int reach)
{
    return &self->all[rank * self->spec->reach_count + reach];
}

static void move_to(int64_t *slot, int64_t row, bool if_less)
{
    int64_t seen = __atomic_load_n(slot, __ATOMIC_RELAXED);
    while ((if_less ? row < seen : row > seen) &&
           !__atomic_compare_exchange_n(slot, &seen, row, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

static nk_status find_ends(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const halo *self = (halo *)consumer;
    for (int r = 0; r < self->spec->reach_count; r++) {
        const nk_reach *reach = &self->spec->reaches[r];
        ends *own = &self->own[r];
        if (reach->along >= 0 && origin.row == 0)
            own->first = nk_vector_get(&batch->columns[reach->along], 0).value.int64;
        if (reach->along >= 0 && origin.row + batch->rows == rows_of(self, self->rank))
            own->last = nk_vector_get(&batch->columns[reach->along], batch->rows - 1).value.int64;
        if (reach->until_value < 0)
            continue;
        const uint8_t *valid = batch->columns[reach->until_value].valid;
        const uint8_t *first = valid ? memchr(valid, 1, (size_t)batch->rows) : NULL;
        if (valid && !first)
            continue;
        move_to(&own->first, origin.row + (valid ? first - valid : 0), true);
        const int64_t last =
            valid ? (const uint8_t *)memrchr(valid, 1, (size_t)batch->rows) - valid : batch->rows - 1;
        move_to(&own->last, origin.row + last, false);
    }
    return NK_OK;
}

/* Each rank checks the order of its own rows and of its neighbours' nearest; this checks that all run one
 * way. */
static nk_status find_direction(nk_ctx *ctx, const halo *self, int reach)
{
    bool rises = false;
    bool falls = false;
    const ends *previous = NULL;
    for (int rank = 0; rank < self->ranks; rank++) {
        const ends *own = ends_of(self, rank, reach);
        if (rows_of(self, rank) == 0)
            continue;
        rises |= own->first < own->last || (previous && previous->last < own->first);
        falls |= own->first > own->last || (previous && previous->last > own->first);
        previous = own;
    }
    self->falls[reach] = falls;
    if (!rises || !falls)
        return NK_OK;
    nk_error_set(ctx, NK_VALUE, "a moving statistic has positions that are null or out of order");
    ctx->error.tag = self->spec->reaches[reach].tag;
    return NK_VALUE;
}

static nk_status count_near(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const halo *self = (halo *)consumer;
    for (int r = 0; r < self->spec->reach_count; r++) {
        const nk_reach *reach = &self->spec->reaches[r];
        const int64_t *positions = reach->along >= 0 ? batch->columns[reach->along].values : NULL;
        for (int rank = 0; positions && rank < self->ranks; rank++) {
            const bool is_later = rank > self->rank;
            const int64_t edge = is_later ? ends_of(self, rank, r)->first : ends_of(self, rank, r)->last;
            const int sign = is_later == self->falls[r] ? 1 : -1;
            int64_t count = 0;
            /* From the end that is nearer to that rank. */
            for (; rank != self->rank && count < batch->rows; count++) {
                const nk_int128 distance =
                    (nk_int128)positions[is_later ? batch->rows - 1 - count : count] - edge;
                if (sign * distance > (is_later ? reach->before : reach->after))
                    break;
            }
            __atomic_fetch_add(&self->near[rank * self->spec->reach_count + r], count, __ATOMIC_RELAXED);
        }
    }
    return NK_OK;
}

/* How far the nearest value on this rank's side is from the rows of `target`; 0 if there is none. */
static int64_t distance_to_value(const halo *self, int target, int reach)
{
    const int step = target > self->rank ? -1 : 1;
    for (int rank = target + step; rank >= 0 && rank < self->ranks; rank += step) {
        const ends *values = ends_of(self, rank, reach);
        if (values->last >= 0)
            return step < 0 ? self->starts[target] - self->starts[rank] - values->last
                            : self->starts[rank] + values->first + 1 - self->starts[target + 1];
    }
    return 0;
}

/* How many of its last rows this rank owes a later one, or of its first an earlier one. */
static int64_t rows_owed(const halo *self, int target)
{
    const bool is_later = target > self->rank;
    const int64_t between = is_later ? self->starts[target] - self->starts[self->rank + 1]
                                     : self->starts[self->rank] - self->starts[target + 1];
    int64_t owed = 0;
    for (int r = 0; r < self->spec->reach_count && rows_of(self, target); r++) {
        const nk_reach *reach = &self->spec->reaches[r];
        int64_t rows = NK_MAX(0, is_later ? reach->before : reach->after);
        if (reach->until_value >= 0)
            rows = reach->only_value ? 0 : NK_MIN(rows, distance_to_value(self, target, r));
        const int64_t near = self->near[target * self->spec->reach_count + r];
        const int64_t own = reach->along >= 0 ? NK_MAX(near, 1 - between) : rows - between;
        owed = NK_MAX(owed, own);
    }
    return NK_MIN(owed, rows_of(self, self->rank));
}

/* The first of this rank's rows from `first` up to `end` that is owed for its value alone, or `end`. */
static int64_t value_owed(const halo *self, int target, int64_t first, int64_t end)
{
    const bool is_later = target > self->rank;
    for (int r = 0; r < self->spec->reach_count && rows_of(self, target); r++) {
        const nk_reach *reach = &self->spec->reaches[r];
        if (!reach->only_value || (is_later ? reach->before : reach->after) <= 0 || self->own[r].last < 0)
            continue;
        const int64_t row = is_later ? self->own[r].last : self->own[r].first;
        const int64_t place = self->starts[self->rank] + row;
        const int64_t distance =
            is_later ? self->starts[target] - place : place + 1 - self->starts[target + 1];
        if (row >= first && row < end && distance == distance_to_value(self, target, r))
            end = row;
    }
    return end;
}

static nk_status lend_values(nk_ctx *ctx, nk_run *run, const nk_hold *hold, const halo *self, int target,
                             int64_t first, int64_t end, nk_consumer *into)
{
    for (; (first = value_owed(self, target, first, end)) < end; first++)
        NK_TRY(nk_hold_drive(ctx, run, hold, first, 1, into));
    return NK_OK;
}

static nk_status lend(nk_ctx *ctx, nk_run *run, const nk_hold *hold, const halo *self, int target,
                      nk_consumer *into)
{
    const int64_t rows = nk_hold_count(hold);
    const int64_t owed = rows_owed(self, target);
    if (target > self->rank) {
        NK_TRY(lend_values(ctx, run, hold, self, target, 0, rows - owed, into));
        return nk_hold_drive(ctx, run, hold, rows - owed, owed, into);
    }
    NK_TRY(nk_hold_drive(ctx, run, hold, 0, owed, into));
    return lend_values(ctx, run, hold, self, target, owed, rows, into);
}

static nk_status survey(nk_ctx *ctx, nk_run *run, const nk_hold *hold, halo *self)
{
    const int count = self->spec->reach_count;
    bool has_values = false;
    bool has_distances = false;
    NK_SCRATCH(ctx, self->own, count);
    NK_SCRATCH(ctx, self->all, (int64_t)self->ranks * count);
    NK_SCRATCH(ctx, self->falls, count);
    NK_SCRATCH_ZEROED(ctx, self->near, (int64_t)self->ranks * count);
    for (int r = 0; r < count; r++) {
        self->own[r] = (ends){INT64_MAX, -1};
        has_values |= self->spec->reaches[r].until_value >= 0;
        has_distances |= self->spec->reaches[r].along >= 0;
    }
    if (!has_values && !has_distances)
        return NK_OK;
    self->consumer = nk_sink(ctx, find_ends);
    NK_TRY(nk_hold_drive(ctx, run, hold, 0, nk_hold_count(hold), &self->consumer));
    NK_TRY(nk_all_gather(ctx, self->own, count * (int64_t)sizeof *self->own, self->all));
    for (int r = 0; r < count; r++) {
        if (self->spec->reaches[r].along >= 0)
            NK_TRY(find_direction(ctx, self, r));
    }
    self->consumer = nk_sink(ctx, count_near);
    return nk_hold_drive(ctx, run, hold, 0, has_distances ? nk_hold_count(hold) : 0, &self->consumer);
}

typedef struct {
    nk_consumer consumer;
    nk_scalar is_own;
} marking;

static nk_status push_marked(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, batch->column_count + 1);
    for (int c = 0; c < batch->column_count; c++)
        columns[c] = batch->columns[c];
    columns[batch->column_count] = nk_vector_constant(&((marking *)consumer)->is_own, batch->rows);
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, batch->column_count + 1, columns}, origin);
}

nk_status nk_produce_halo(nk_ctx *ctx, const nk_step *step)
{
    const nk_plan *input = step->plan->inputs[0];
    halo self = {.spec = &step->plan->exchange, nk_rank(ctx), nk_ranks(ctx)};
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, input, NULL, 0, &hold));
    const int64_t rows = nk_hold_count(hold);
    NK_TRY(nk_all_starts(ctx, rows, &self.starts));
    NK_TRY(survey(ctx, step->run, hold, &self));

    marking borrowed = {nk_streaming(ctx, push_marked, step->into, false), {nk_type_of(NK_BOOL), true}};
    marking own = {borrowed.consumer, {nk_type_of(NK_BOOL), true, {.boolean = 1}}};
    nk_fixed_router router = nk_router_to(0);
    NK_AUTO(nk_shuffle) *shuffle = NULL;
    NK_TRY(nk_shuffle_new(ctx, step->run, input->column_count, input->fields, &router.base, NK_STABLE,
                          &borrowed.consumer, &shuffle));
    for (; router.rank < self.ranks; router.rank++) {
        if (router.rank != self.rank)
            NK_TRY(lend(ctx, step->run, hold, &self, router.rank, nk_shuffle_consumer(shuffle)));
    }
    NK_TRY(nk_shuffle_await(ctx, shuffle));
    NK_TRY(nk_shuffle_deliver(ctx, shuffle, self.rank));
    NK_TRY(nk_hold_drive(ctx, step->run, hold, 0, rows, &own.consumer));
    nk_hold_free(NK_MOVE(hold));
    return nk_shuffle_deliver(ctx, shuffle, self.ranks);
}
