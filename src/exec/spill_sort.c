/* A distribution sort. A sample cuts the keys into ranges, each row goes to its range's tape, and the ranges
 * are sorted one after another. Rows with equal keys are told apart by their positions, so the sort is stable
 * and a key that many rows share is cut up like any other range. */
#include "exec/sort_order.h"
#include "exec/spill.h"
#include "kernel/take.h"

enum {
    SAMPLES_PER_RANGE = 32,
    MOST_SAMPLES = 2048,
};

/* Some rows' keys, and a word for each that settles most comparisons. */
typedef struct {
    const nk_vector *columns;
    uint64_t **words;
} keyed_rows;

typedef struct {
    nk_consumer consumer;
    int key_count;
    const nk_sort_key *keys;
    int *key_columns;
    int64_t border_count;
    keyed_rows borders; /* the first row of each range but the first */
    const int64_t *border_positions;
    nk_tapes *tapes;
} distributing;

static nk_status key_rows(nk_ctx *ctx, const distributing *self, const nk_vector *columns, keyed_rows *out)
{
    out->columns = columns;
    NK_SCRATCH(ctx, out->words, self->key_count);
    for (int k = 0; k < self->key_count; k++) {
        NK_SCRATCH(ctx, out->words[k], columns[k].length);
        nk_sort_prefixes(&columns[k], self->keys[k], out->words[k]);
    }
    return NK_OK;
}

/* For values whose words are equal. */
static int compare_values(nk_sort_key key, const nk_vector *a, int64_t a_row, const nk_vector *b,
                          int64_t b_row)
{
    const bool has_a = !a->valid || a->valid[a_row];
    const bool has_b = !b->valid || b->valid[b_row];
    if (!has_a || !has_b)
        return key.nulls_first ? has_a - has_b : has_b - has_a;
    int order = 0;
    if (nk_type_is_bytes(a->type)) {
        order = nk_string_compare((const nk_string *)a->values + a_row, (const nk_string *)b->values + b_row);
    } else if (a->type.id == NK_DECIMAL) {
        const nk_int128 x = ((const nk_int128 *)a->values)[a_row];
        const nk_int128 y = ((const nk_int128 *)b->values)[b_row];
        order = (x > y) - (x < y);
    }
    return key.descending ? (order < 0) - (order > 0) : order;
}

static bool is_before(const distributing *self, const keyed_rows *rows, int64_t row, int64_t position,
                      int64_t border)
{
    for (int k = 0; k < self->key_count; k++) {
        if (rows->words[k][row] != self->borders.words[k][border])
            return rows->words[k][row] < self->borders.words[k][border];
        const int order =
            compare_values(self->keys[k], &rows->columns[k], row, &self->borders.columns[k], border);
        if (order)
            return order < 0;
    }
    return position < self->border_positions[border];
}

/* How many of the sorted words are less than `word`, without a branch on them. */
static int64_t count_below(const uint64_t *words, int64_t count, uint64_t word)
{
    const uint64_t *low = words;
    for (; count > 1; count -= count / 2)
        low += low[count / 2 - 1] < word ? count / 2 : 0;
    return low - words + (*low < word);
}

static nk_status push_to_ranges(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const distributing *self = (distributing *)consumer;
    nk_vector *columns;
    keyed_rows rows;
    uint32_t *labels;
    NK_TRY(nk_flat_columns(ctx, batch->columns, self->key_count, self->key_columns, &columns));
    NK_TRY(key_rows(ctx, self, columns, &rows));
    NK_SCRATCH(ctx, labels, batch->rows);
    const uint64_t *borders = self->borders.words[0];
    for (int64_t i = 0; i < batch->rows; i++) {
        int64_t low = count_below(borders, self->border_count, rows.words[0][i]);
        int64_t high =
            low < self->border_count && borders[low] == rows.words[0][i] ? self->border_count : low;
        while (low < high) {
            const int64_t middle = (low + high) / 2;
            if (is_before(self, &rows, i, origin.row + i, middle))
                high = middle;
            else
                low = middle + 1;
        }
        labels[i] = (uint32_t)low;
    }
    return nk_tapes_add(ctx, self->tapes, ctx->worker, batch, labels, origin.morsel);
}

/* The borders are in ctx->scratch and in `sample`, which has the keys and then the positions. */
static nk_status choose_borders(nk_ctx *ctx, distributing *self, const nk_rowset *sample)
{
    nk_sort_key *keys;
    uint32_t *chosen;
    NK_SCRATCH(ctx, keys, self->key_count);
    NK_SCRATCH(ctx, chosen, self->border_count);
    for (int k = 0; k < self->key_count; k++) {
        keys[k] = self->keys[k];
        keys[k].column = k;
    }
    NK_AUTO_FREE uint32_t *order = NULL;
    NK_TRY(nk_sort_order(ctx, sample, self->key_count, keys, sample->rows, &order));
    for (int64_t i = 0; i < self->border_count; i++)
        chosen[i] = order[(i + 1) * sample->rows / (self->border_count + 1)];
    nk_batch borders = {sample->rows, sample->column_count, sample->columns};
    NK_TRY(nk_batch_take(ctx, &borders, chosen, self->border_count, &borders));
    self->border_positions = borders.columns[self->key_count].values;
    return key_rows(ctx, self, borders.columns, &self->borders);
}

static nk_status distribute(nk_ctx *ctx, nk_run *run, const nk_tape *tape, int key_count,
                            const nk_sort_key *keys, nk_tapes **out)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_tapes_layout layout =
        nk_tapes_layout_for(ctx, nk_tape_bytes(tape, NK_SORT_BYTES_PER_ROW), tape->depth + 1);
    layout.count = (int)NK_MIN(layout.count, tape->rows);
    distributing self = {nk_sink(ctx, push_to_ranges), key_count, keys, .border_count = layout.count - 1};
    NK_SCRATCH(ctx, self.key_columns, key_count);
    for (int k = 0; k < key_count; k++)
        self.key_columns[k] = keys[k].column;
    nk_tape only_keys;
    NK_AUTO(nk_rowset) *sample = NULL;
    NK_TRY(nk_tape_select(ctx, tape, key_count, self.key_columns, &only_keys));
    const int64_t samples = NK_MIN(MOST_SAMPLES, SAMPLES_PER_RANGE * (int64_t)layout.count);
    NK_TRY(nk_tape_sample(ctx, &only_keys, NK_MIN(samples, tape->rows), &sample));
    NK_TRY(choose_borders(ctx, &self, sample));
    NK_TRY(nk_tapes_new(ctx, tape->column_count, tape->fields, layout, out));
    self.tapes = *out;
    NK_TRY(nk_tape_drive(ctx, run, tape, &self.consumer));
    return nk_tapes_finish(ctx, *out);
}

/* Takes one sorted range after another. */
typedef struct {
    nk_consumer consumer;
    nk_run *run;
    int key_count;
    const nk_sort_key *keys;
    int column_count;
    int64_t wanted;
    int64_t passed;
} sorting;

static nk_status push_sorted(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const sorting *self = (sorting *)consumer;
    origin.row += self->passed;
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, self->column_count, batch->columns}, origin);
}

static nk_status sort_in_memory(nk_ctx *ctx, sorting *self, const nk_tape *tape, int64_t count)
{
    const nk_tape_plan plan = nk_tape_plan_of(tape);
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_hold_plan(ctx, self->run, &plan.feed.plan, NULL, NK_SORT_BYTES_PER_ROW, &hold));
    const nk_step step = {self->run, .into = &self->consumer};
    return nk_emit_sorted(ctx, &step, hold->rows, self->key_count, self->keys, count, self->column_count);
}

static nk_status sort_range(nk_ctx *ctx, sorting *self, const nk_tape *tape)
{
    const int64_t count = NK_MIN(tape->rows, self->wanted - self->passed);
    if (count == 0 || !nk_wants_more(self->run, &self->consumer))
        return NK_OK;
    if (self->key_count == 0) {
        const nk_tape first = nk_tape_slice(tape, 0, count);
        return nk_tape_drive(ctx, self->run, &first, &self->consumer);
    }
    if (nk_tape_fits(ctx, tape, NK_SORT_BYTES_PER_ROW)) {
        NK_TRY(sort_in_memory(ctx, self, tape, count));
        self->passed += count;
        return NK_OK;
    }
    NK_AUTO(nk_tapes) *ranges = NULL;
    NK_TRY(distribute(ctx, self->run, tape, self->key_count, self->keys, &ranges));
    for (int i = 0; i < nk_tapes_count(ranges); i++) {
        const nk_tape range = nk_tapes_get(ranges, i);
        NK_TRY(sort_range(ctx, self, &range));
    }
    return NK_OK;
}

nk_status nk_sort_spilled(nk_ctx *ctx, const nk_step *step, const nk_tape *tape, int key_count,
                          const nk_sort_key *keys, int64_t limit, int column_count)
{
    sorting self = {
        nk_streaming(ctx, push_sorted, step->into, false), step->run, key_count, keys, column_count,
        limit < 0 ? tape->rows : NK_MIN(limit, tape->rows)};
    NK_TRY(nk_expect(ctx, step->into, self.wanted));
    return sort_range(ctx, &self, tape);
}

nk_status nk_emit_held_sorted(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int key_count,
                              const nk_sort_key *keys, int64_t limit, int column_count)
{
    return hold->rows ? nk_emit_sorted(ctx, step, hold->rows, key_count, keys, limit, column_count)
                      : nk_sort_spilled(ctx, step, &hold->tape, key_count, keys, limit, column_count);
}

nk_status nk_restore_order(nk_ctx *ctx, const nk_step *step, nk_hold *hold, int count)
{
    NK_SCRATCH_SCOPE(ctx);
    const int kept = hold->column_count - count;
    nk_sort_key *keys;
    NK_SCRATCH(ctx, keys, count);
    for (int k = 0; k < count; k++)
        keys[k] = (nk_sort_key){kept + k};
    NK_TRY(nk_hold_finish(ctx, hold));
    return nk_emit_held_sorted(ctx, step, hold, count, keys, -1, kept);
}
