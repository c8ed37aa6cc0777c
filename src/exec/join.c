/* The hash join, of every kind and with either input as the build side.
 *
 * The build side's columns go on as dictionaries whose codes are the matched rows, so a value is only
 * gathered if something further up still needs it. */
#include "exec/fetch.h"
#include "exec/join_hints.h"
#include "exec/join_table.h"
#include "exec/spill.h"
#include "kernel/take.h"

typedef struct {
    nk_consumer consumer;
    const nk_plan *plan;
    const nk_join *spec;
    int left_columns;
    const int *probe_keys;
    const int *build_keys;
    const nk_rowset *build;
    const nk_join_table *table;
    nk_dictionary *dictionaries; /* per build column */
    uint8_t *matched;            /* per build row, where those without a match matter */
    bool builds_all_rows;        /* that any rank could match */
} join;

/* Some rows of the result. */
typedef struct {
    int64_t count;
    const nk_batch *probe;      /* NULL if the probe side is all null */
    const uint32_t *probe_rows; /* NULL for all of them, in order */
    const uint32_t *build_rows;
    const uint8_t *has_build; /* 0 where the build side is null; NULL if it never is */
    const uint8_t *marks;
} pairs;

static bool keeps_unmatched_probe_rows(const nk_join *spec)
{
    return spec->kind == NK_JOIN_FULL || (spec->kind == NK_JOIN_LEFT && !spec->build_left);
}

static bool ends_with_build_rows(const nk_join *spec)
{
    return spec->kind == NK_JOIN_FULL || (spec->build_left && spec->kind != NK_JOIN_INNER);
}

static nk_vector all_null(nk_type type, int64_t rows)
{
    return nk_vector_constant(&(nk_scalar){.type = type}, rows);
}

static nk_status build_column(nk_ctx *ctx, const join *self, const pairs *p, int column, nk_vector *out)
{
    const nk_dictionary *dictionary = &self->dictionaries[column];
    if (self->build->rows == 0) {
        *out = all_null(dictionary->entries.type, p->count);
        return NK_OK;
    }
    *out = (nk_vector){
        dictionary->entries.type, NK_DICTIONARY, p->count, p->build_rows, p->has_build, dictionary};
    if (!dictionary->entries.valid)
        return NK_OK;
    uint8_t *valid;
    NK_SCRATCH(ctx, valid, p->count);
    nk_gather(dictionary->entries.valid, 1, p->build_rows, p->count, valid);
    return nk_valid_intersect(ctx, valid, p->has_build, p->count, &out->valid);
}

static nk_status emit(nk_ctx *ctx, const join *self, const pairs *p, nk_origin origin)
{
    if (p->count == 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    const int count = self->plan->column_count;
    nk_vector *columns;
    nk_vector *probed;
    int *probed_at;
    NK_SCRATCH(ctx, columns, count);
    NK_SCRATCH(ctx, probed, count);
    NK_SCRATCH(ctx, probed_at, count);
    nk_batch from_probe = {.rows = p->count, .columns = probed};
    for (int i = 0; i < count; i++) {
        const int whole = self->spec->outputs ? self->spec->outputs[i] : i;
        const bool is_left = whole < self->left_columns;
        const int column = is_left ? whole : whole - self->left_columns;
        if (!is_left && self->spec->kind == NK_JOIN_MARK) {
            columns[i] = nk_vector_flat(nk_type_of(NK_BOOL), p->count, p->marks, NULL);
        } else if (is_left == self->spec->build_left) {
            NK_TRY(build_column(ctx, self, p, column, &columns[i]));
        } else if (!p->probe) {
            columns[i] = all_null(self->plan->fields[i].type, p->count);
        } else {
            probed_at[from_probe.column_count] = i;
            probed[from_probe.column_count++] = p->probe->columns[column];
        }
    }
    if (p->probe_rows)
        NK_TRY(nk_batch_take(ctx, &from_probe, p->probe_rows, p->count, &from_probe));
    for (int i = 0; i < from_probe.column_count; i++)
        columns[probed_at[i]] = from_probe.columns[i];
    return nk_push(ctx, self->consumer.next, &(nk_batch){p->count, count, columns}, origin);
}

typedef struct {
    nk_join_probe probe;
    uint32_t *probe_rows;
    uint32_t *build_rows;
} probing;

static nk_status start_probing(nk_ctx *ctx, const join *self, const nk_batch *batch, const int *key_columns,
                               probing *out)
{
    nk_vector *keys;
    NK_TRY(nk_flat_columns(ctx, batch->columns, self->spec->key_count, key_columns, &keys));
    NK_SCRATCH(ctx, out->probe_rows, ctx->settings.batch_rows);
    NK_SCRATCH(ctx, out->build_rows, ctx->settings.batch_rows);
    return nk_join_probe_start(ctx, self->table, keys, batch->rows, &out->probe);
}

static void note_matches(const join *self, const uint32_t *build_rows, int64_t count)
{
    /* Reading first spares the other cores' caches when a row matches again and again. */
    for (int64_t i = 0; self->matched && i < count; i++) {
        if (!__atomic_load_n(&self->matched[build_rows[i]], __ATOMIC_RELAXED))
            __atomic_store_n(&self->matched[build_rows[i]], 1, __ATOMIC_RELAXED);
    }
}

/* Emits `matches` with, in their places, the probe rows from `*next_row` up to `end` that have none. */
static nk_status emit_with_gaps(nk_ctx *ctx, const join *self, const pairs *matches, int64_t *next_row,
                                int64_t end, nk_origin origin)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t most = matches->count + end - *next_row;
    uint32_t *probe_rows;
    uint32_t *build_rows;
    uint8_t *has_build;
    NK_SCRATCH(ctx, probe_rows, most);
    NK_SCRATCH_ZEROED(ctx, build_rows, most);
    NK_SCRATCH_ZEROED(ctx, has_build, most);
    int64_t count = 0;
    int64_t row = *next_row;
    for (int64_t i = 0; i < matches->count; i++) {
        while (row < matches->probe_rows[i])
            probe_rows[count++] = (uint32_t)row++;
        row = matches->probe_rows[i] + 1;
        probe_rows[count] = matches->probe_rows[i];
        build_rows[count] = matches->build_rows[i];
        has_build[count++] = 1;
    }
    while (row < end)
        probe_rows[count++] = (uint32_t)row++;
    *next_row = row;
    for (int64_t first = 0; first < count; first += ctx->settings.batch_rows) {
        const pairs part = {NK_MIN(count - first, ctx->settings.batch_rows), matches->probe,
                            probe_rows + first, build_rows + first,
                            count == matches->count ? NULL : has_build + first};
        NK_TRY(emit(ctx, self, &part, origin));
    }
    return NK_OK;
}

/* With at most one match each, the probe rows stay where they are. */
static nk_status emit_in_place(nk_ctx *ctx, const join *self, const pairs *matches, nk_origin origin)
{
    const int64_t rows = matches->probe->rows;
    if (matches->count == rows)
        return emit(ctx, self, &(pairs){rows, matches->probe, NULL, matches->build_rows}, origin);
    uint32_t *build_rows;
    uint8_t *has_build;
    NK_SCRATCH_ZEROED(ctx, build_rows, rows);
    NK_SCRATCH_ZEROED(ctx, has_build, rows);
    for (int64_t i = 0; i < matches->count; i++) {
        build_rows[matches->probe_rows[i]] = matches->build_rows[i];
        has_build[matches->probe_rows[i]] = 1;
    }
    return emit(ctx, self, &(pairs){rows, matches->probe, NULL, build_rows, has_build}, origin);
}

static nk_status push_pairs(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const join *self = (join *)consumer;
    const bool keeps_unmatched = keeps_unmatched_probe_rows(self->spec);
    probing p;
    NK_TRY(start_probing(ctx, self, batch, self->probe_keys, &p));
    for (int64_t next_row = 0;;) {
        const int64_t count = nk_join_probe_next(ctx, &p.probe, p.probe_rows, p.build_rows);
        const bool done = nk_join_probe_done(&p.probe);
        const pairs matches = {count, batch, p.probe_rows, p.build_rows};
        note_matches(self, p.build_rows, count);
        if (nk_join_table_unique(self->table) && (keeps_unmatched || count == batch->rows))
            return emit_in_place(ctx, self, &matches, origin);
        if (keeps_unmatched) {
            const int64_t end = done ? batch->rows : count ? p.probe_rows[count - 1] + 1 : next_row;
            NK_TRY(emit_with_gaps(ctx, self, &matches, &next_row, end, origin));
        } else {
            NK_TRY(emit(ctx, self, &matches, origin));
        }
        if (done || !nk_wants(consumer, origin.morsel))
            return NK_OK;
        NK_TRY(nk_ctx_check(ctx));
    }
}

/* Sets `*rows` to those of `count` rows that a join keeps by `marks`, which it may overwrite. */
static nk_status select_by_marks(nk_ctx *ctx, nk_join_kind kind, uint8_t *marks, int64_t *count,
                                 uint32_t **rows)
{
    for (int64_t i = 0; kind != NK_JOIN_SEMI && i < *count; i++)
        marks[i] ^= 1;
    NK_SCRATCH(ctx, *rows, *count);
    *count = nk_mask_positions(marks, *count, *rows);
    return NK_OK;
}

/* A semi, anti or mark join that streams its left input. */
static nk_status push_tested(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const join *self = (join *)consumer;
    probing p;
    NK_TRY(start_probing(ctx, self, batch, self->probe_keys, &p));
    pairs kept = {nk_join_probe_firsts(&p.probe, p.probe_rows, p.build_rows), batch, p.probe_rows};
    if (self->spec->kind != NK_JOIN_SEMI) {
        uint8_t *marks;
        NK_SCRATCH_ZEROED(ctx, marks, batch->rows);
        for (int64_t i = 0; i < kept.count; i++)
            marks[p.probe_rows[i]] = 1;
        kept = (pairs){batch->rows, batch, .marks = marks};
        if (self->spec->kind == NK_JOIN_ANTI)
            NK_TRY(select_by_marks(ctx, NK_JOIN_ANTI, marks, &kept.count, (uint32_t **)&kept.probe_rows));
    }
    if (kept.count == batch->rows)
        kept.probe_rows = NULL;
    return emit(ctx, self, &kept, origin);
}

/* A semi, anti or mark join that holds its left input. Only the first row of each key is marked, which keeps
 * repeats on both sides from multiplying. */
static nk_status push_marking(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const join *self = (join *)consumer;
    probing p;
    NK_TRY(start_probing(ctx, self, batch, self->probe_keys, &p));
    note_matches(self, p.build_rows, nk_join_probe_firsts(&p.probe, p.probe_rows, p.build_rows));
    return NK_OK;
}

static nk_status read_marks(nk_ctx *ctx, const join *self, const nk_batch *batch, int64_t first,
                            uint8_t **out)
{
    NK_SCRATCH_ZEROED(ctx, *out, batch->rows);
    if (!nk_join_only_tests(self->spec->kind) || nk_join_table_unique(self->table)) {
        memcpy(*out, self->matched + first, (size_t)batch->rows);
        return NK_OK;
    }
    probing p;
    NK_TRY(start_probing(ctx, self, batch, self->build_keys, &p));
    const int64_t count = nk_join_probe_firsts(&p.probe, p.probe_rows, p.build_rows);
    for (int64_t i = 0; i < count; i++)
        (*out)[p.probe_rows[i]] = self->matched[p.build_rows[i]];
    return NK_OK;
}

/* Takes the build side's own rows, after the probe, and emits those that the join owes. */
static nk_status push_build_rows(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const join *self = (join *)consumer;
    uint8_t *marks;
    uint32_t *rows;
    int64_t count = batch->rows;
    NK_TRY(read_marks(ctx, self, batch, origin.row, &marks));
    if (self->spec->kind == NK_JOIN_MARK) {
        NK_SCRATCH(ctx, rows, count);
        for (int64_t i = 0; i < count; i++)
            rows[i] = (uint32_t)i;
    } else {
        NK_TRY(select_by_marks(ctx, self->spec->kind, marks, &count, &rows));
    }
    for (int64_t i = 0; i < count; i++)
        rows[i] += (uint32_t)origin.row;
    return emit(ctx, self, &(pairs){count, .build_rows = rows, .marks = marks}, origin);
}

static nk_consumer probe_consumer(const nk_ctx *ctx, const join *self, nk_consumer *into)
{
    const nk_join *spec = self->spec;
    if (!nk_join_only_tests(spec->kind)) {
        const bool one_to_one =
            spec->kind == NK_JOIN_LEFT && !spec->build_left && nk_join_table_unique(self->table);
        return nk_streaming(ctx, push_pairs, into, one_to_one);
    }
    if (spec->build_left)
        return nk_sink(ctx, push_marking);
    return nk_streaming(ctx, push_tested, into, spec->kind == NK_JOIN_MARK);
}

static nk_status probe(nk_ctx *ctx, const nk_step *step, join *self, const nk_vector *keys)
{
    const nk_join *spec = self->spec;
    const bool drops_unmatched = spec->build_left ? spec->kind != NK_JOIN_FULL
                                                  : spec->kind == NK_JOIN_INNER || spec->kind == NK_JOIN_SEMI;
    if (drops_unmatched && self->build->rows == 0 && !step->plan->inputs[spec->build_left]->is_joint)
        return NK_OK;
    __attribute__((cleanup(nk_join_filters_destroy)))
    nk_join_filters filters = {.are_of_all_ranks = self->builds_all_rows};
    nk_key_hints hints = {0};
    if (drops_unmatched)
        nk_join_filters_offer(&filters, spec, keys, self->probe_keys, &hints);
    nk_join_pass_hints(step, !spec->build_left, &hints);
    self->consumer = probe_consumer(ctx, self, step->into);
    return nk_produce(ctx, step->run, step->plan->inputs[spec->build_left], &hints, &self->consumer);
}

nk_status nk_produce_join(nk_ctx *ctx, const nk_step *step)
{
    /* A small table is better as a dictionary, which spares the operators above some work. */
    if (nk_join_is_on_position(step->plan) && step->plan->inputs[1]->exact_rows > ctx->settings.morsel_rows)
        return nk_produce_fetch(ctx, step);
    const nk_join *spec = &step->plan->join;
    join self = {.plan = step->plan,
                 .spec = spec,
                 .left_columns = step->plan->inputs[0]->column_count,
                 .probe_keys = spec->build_left ? spec->right_keys : spec->left_keys,
                 .build_keys = spec->build_left ? spec->left_keys : spec->right_keys};

    nk_key_hints hints = {0};
    nk_join_pass_hints(step, spec->build_left, &hints);
    self.builds_all_rows = !step->plan->inputs[!spec->build_left]->is_split;
    for (int i = 0; i < hints.count; i++)
        self.builds_all_rows &= hints.items[i].keys->is_of_all_ranks;
    NK_AUTO(nk_hold) *held = NULL;
    NK_TRY(nk_hold_plan(ctx, step->run, step->plan->inputs[!spec->build_left], &hints, NK_JOIN_BYTES_PER_ROW,
                        &held));
    if (!held->rows)
        return nk_join_spilled(ctx, step, &held);
    const nk_rowset *build = held->rows;
    NK_TRY(nk_rowset_check_size(ctx, build, "the build side of a join"));
    NK_SCRATCH(ctx, self.dictionaries, build->column_count);
    for (int i = 0; i < build->column_count; i++)
        self.dictionaries[i] = (nk_dictionary){nk_dictionary_new_id(), build->columns[i]};

    nk_vector *keys;
    NK_AUTO(nk_join_table) *table = NULL;
    NK_AUTO_FREE uint8_t *matched = NULL;
    NK_TRY(nk_flat_columns(ctx, build->columns, spec->key_count, self.build_keys, &keys));
    NK_TRY(nk_join_table_new(ctx, spec->key_count, keys, build->rows, spec->nulls_equal, &table));
    if (ends_with_build_rows(spec))
        NK_NEW_ZEROED(ctx, matched, build->rows);
    nk_hold_settle(held);
    self.build = build;
    self.table = table;
    self.matched = matched;
    NK_TRY(probe(ctx, step, &self, keys));
    if (!matched)
        return NK_OK;
    self.consumer = nk_streaming(ctx, push_build_rows, step->into, spec->kind == NK_JOIN_MARK);
    return nk_drive_rows(ctx, step->run, nk_rowset_source(build), &self.consumer);
}
