/* Merging saved groups. Each tape that is small enough is merged and finished by one thread, as a morsel, and
 * a larger one is split again. One group that is too large by itself is finished in paged memory, but for its
 * counts of distinct values, whose hash set would not be walked in order: those become group-bys of their
 * own. */
#include "base/sharing.h"
#include "exec/group_table.h"
#include "exec/grouper.h"
#include "exec/paged.h"
#include "exec/partition.h"
#include "exec/saved_groups.h"
#include "exec/scatter.h"
#include "kernel/take.h"

enum {
    TABLE_BYTES_PER_ROW = 24,
    /* A list's blocks, and the copies that finishing makes of them. */
    LIST_COPIES = 4,
    /* Of rows in memory: so many that a part's groups stay in the cache. */
    MORSELS_PER_PART = 2,
    MOST_PARTS = 1024,
};

typedef struct {
    const nk_saved_layout *layout;
    const int64_t *distinct; /* per state, the count of a set's values, which is then not restored; or NULL */
    nk_group_table *table;
    int64_t groups;
    int64_t capacity;
    void **arrays; /* an array by group for each count, and then for each state */
    nk_state_memory memory;
} merging;

static void merging_destroy(merging *self)
{
    nk_group_table_free(self->table);
    for (int i = 0; self->arrays && i < self->layout->count_count + self->layout->state_count; i++)
        nk_free(self->arrays[i]);
    nk_free(self->arrays);
    nk_arena_destroy(&self->memory.arena);
}

/* A tape has no more groups than rows, so the arrays never move. Only what is used of them is touched. */
static nk_status merging_init(nk_ctx *ctx, merging *self)
{
    const nk_saved_layout *layout = self->layout;
    nk_type *types;
    NK_SCRATCH(ctx, types, layout->key_count);
    for (int k = 0; k < layout->key_count; k++)
        types[k] = layout->fields[k].type;
    NK_TRY(nk_group_table_new(ctx, layout->key_count, types, &self->table));
    NK_NEW_ZEROED(ctx, self->arrays, layout->count_count + layout->state_count);
    for (int i = 0; i < layout->count_count + layout->state_count; i++) {
        const int state = i - layout->count_count;
        const int size = state < 0 ? (int)sizeof(int64_t) : layout->states[state].accumulator->size;
        NK_ASSIGN_MEMORY(self->arrays[i], nk_alloc_zeroed(ctx, self->capacity, size));
    }
    return NK_OK;
}

static bool is_counted(const merging *self, int state)
{
    return self->distinct && state >= 0 && self->layout->states[state].accumulator->form == NK_STATE_SET;
}

static nk_status merge_batch(nk_ctx *ctx, merging *self, const nk_batch *batch)
{
    const nk_saved_layout *layout = self->layout;
    uint32_t *groups;
    uint32_t *rows;
    NK_SCRATCH(ctx, groups, batch->rows);
    NK_SCRATCH(ctx, rows, batch->rows);
    NK_TRY(nk_group_table_find(ctx, self->table, batch->columns, batch->rows, groups));
    for (int64_t i = 0; i < batch->rows; i++)
        rows[i] = (uint32_t)i;
    for (int c = 0; c < layout->count_count; c++) {
        const int64_t *added = batch->columns[layout->key_count + c].values;
        int64_t *counts = self->arrays[c];
        for (int64_t i = 0; i < batch->rows; i++)
            counts[groups[i]] += added[i];
    }
    for (int s = 0; s < layout->state_count; s++) {
        const nk_saved_state *state = &layout->states[s];
        void *from;
        if (is_counted(self, s))
            continue;
        NK_TRY(nk_restore_states(ctx, state, batch->columns + state->column, &self->memory, &from));
        NK_TRY(state->accumulator->merge(
            ctx, self->arrays[layout->count_count + s],
            &(nk_merge){state->type, batch->rows, from, rows, groups, state->accumulator}));
    }
    return NK_OK;
}

static nk_finish states_of(const merging *self, const nk_saved_output *output, int64_t first, int64_t count)
{
    nk_finish finish = {output->type, count, NULL, (const int64_t *)self->arrays[output->count] + first,
                        output->option};
    if (output->state >= 0)
        finish.states = (const char *)self->arrays[self->layout->count_count + output->state] +
                        first * output->method.accumulator->size;
    finish.accumulator = output->method.accumulator;
    return finish;
}

static nk_status finish_output(nk_ctx *ctx, const merging *self, const nk_saved_output *output, int64_t first,
                               int64_t count, nk_vector *out)
{
    if (is_counted(self, output->state)) {
        *out = nk_vector_flat(output->method.result, 1, &self->distinct[output->state], NULL);
        return NK_OK;
    }
    nk_finish finish = states_of(self, output, first, count);
    char *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, count * nk_type_width(output->method.result));
    NK_SCRATCH(ctx, valid, count);
    for (int64_t i = 0; i < count; i++)
        valid[i] = output->is_count || finish.values_seen[i] > 0;
    finish.valid = valid;
    NK_TRY(output->method.finish(ctx, &finish, values));
    *out =
        nk_vector_flat(output->method.result, count, values, memchr(valid, 0, (size_t)count) ? valid : NULL);
    return NK_OK;
}

typedef struct {
    nk_consumer *into;
    int64_t morsel;
} destination;

static nk_status push_saved(nk_ctx *ctx, void *state, const nk_batch *batch)
{
    const destination *to = state;
    return nk_push(ctx, to->into, batch, (nk_origin){to->morsel});
}

static nk_status save_again(nk_ctx *ctx, const merging *self, const nk_vector *keys, int64_t first,
                            int64_t count, destination to)
{
    const nk_saved_layout *layout = self->layout;
    nk_finish *states;
    NK_SCRATCH(ctx, states, layout->output_count);
    for (int i = 0; i < layout->output_count; i++)
        states[i] = states_of(self, &layout->outputs[i], first, count);
    return nk_save_groups(ctx, layout, &(nk_partial_groups){count, keys, states}, push_saved, &to);
}

static nk_status deliver(nk_ctx *ctx, const merging *self, nk_consumer *into, int64_t morsel)
{
    const nk_saved_layout *layout = self->layout;
    const int column_count = layout->key_count + layout->output_count;
    const int64_t groups = nk_group_table_count(self->table);
    for (int64_t first = 0; first < groups && nk_wants(into, morsel); first += ctx->settings.batch_rows) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        const int64_t count = NK_MIN(ctx->settings.batch_rows, groups - first);
        nk_vector *columns;
        NK_SCRATCH(ctx, columns, column_count);
        nk_vectors_slice(nk_group_table_keys(self->table), layout->key_count, first, count, columns);
        if (layout->stays_saved) {
            NK_TRY(save_again(ctx, self, columns, first, count, (destination){into, morsel}));
            continue;
        }
        for (int i = 0; i < layout->output_count; i++)
            NK_TRY(
                finish_output(ctx, self, &layout->outputs[i], first, count, &columns[layout->key_count + i]));
        NK_TRY(nk_push(ctx, into, &(nk_batch){count, column_count, columns}, (nk_origin){morsel}));
    }
    return NK_OK;
}

/* Tapes that are each merged as one morsel. */
typedef struct {
    nk_run *run;
    const nk_saved_layout *layout;
    nk_consumer *into;
    int count;
    const nk_tape *tapes;
    bool has_one_key;
    const int64_t *distinct;
    int64_t first_morsel;
} merge_drive;

static nk_status merge_tape(nk_ctx *ctx, void *shared, int64_t index)
{
    const merge_drive *drive = shared;
    const nk_tape *tape = &drive->tapes[index];
    if (!nk_wants(drive->into, drive->first_morsel + index))
        return NK_OK;
    __attribute__((cleanup(merging_destroy)))
    merging self = {drive->layout, drive->distinct, .capacity = drive->has_one_key ? 1 : tape->rows};
    NK_TRY(merging_init(ctx, &self));
    for (int64_t row = 0; row < tape->rows;) {
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_tape_read(ctx, &ctx->scratch, tape, row, &batch));
        NK_TRY(merge_batch(ctx, &self, &batch));
        nk_progress_add(ctx, batch.rows);
        row += batch.rows;
    }
    return deliver(ctx, &self, drive->into, drive->first_morsel + index);
}

static nk_status drive_merges(nk_ctx *ctx, void *state)
{
    merge_drive *drive = state;
    return nk_drive(ctx, drive->run, drive->into, drive->count, &drive->first_morsel, merge_tape, drive);
}

typedef struct {
    nk_consumer consumer;
    const nk_saved_state *state;
    nk_type type; /* that has the list's words as its values */
} unlisting;

static nk_status push_values_of(nk_ctx *ctx, const unlisting *self, const nk_batch *batch, nk_origin origin,
                                nk_state_memory *memory)
{
    void *lists;
    NK_TRY(nk_restore_states(ctx, self->state, batch->columns, memory, &lists));
    for (int64_t i = 0; i < batch->rows; i++) {
        NK_SCRATCH_SCOPE(ctx);
        const nk_value_block *list = ((nk_value_block **)lists)[i];
        const int64_t length = nk_value_list_length(list);
        uint64_t *words;
        NK_SCRATCH(ctx, words, length * nk_saved_value_words(self->state));
        nk_value_list_copy(list, nk_saved_value_words(self->state), words);
        const nk_vector all = nk_vector_flat(self->type, length, words, NULL);
        for (int64_t first = 0; first < length; first += ctx->settings.batch_rows) {
            const nk_vector some =
                nk_vector_slice(&all, first, NK_MIN(ctx->settings.batch_rows, length - first));
            NK_TRY(nk_push(ctx, self->consumer.next, &(nk_batch){some.length, 1, &some}, origin));
        }
    }
    return NK_OK;
}

static nk_status push_values(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    nk_state_memory memory = {0};
    const nk_status status = push_values_of(ctx, (unlisting *)consumer, batch, origin, &memory);
    nk_arena_destroy(&memory.arena);
    return status;
}

typedef struct {
    nk_consumer consumer;
    atomic_int_fast64_t rows;
} counting;

static nk_status push_counted(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    atomic_fetch_add(&((counting *)consumer)->rows, batch->rows);
    return NK_OK;
}

static nk_status count_distinct(nk_ctx *ctx, nk_run *run, const nk_saved_state *state, const nk_tape *tape,
                                int64_t *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_field field = {.type = nk_saved_value_words(state) == 1 ? nk_type_of(NK_INT64) : state->type};
    const nk_aggregator_spec spec = {1, &field, 1, (const int[]){0}};
    nk_tape lists;
    NK_AUTO(nk_grouper) *grouper = NULL;
    NK_TRY(nk_tape_select(ctx, tape, 1, &state->column, &lists));
    NK_TRY(nk_grouper_new(ctx, &spec, &grouper));
    unlisting values = {nk_streaming(ctx, push_values, nk_grouper_consumer(grouper), false), state,
                        field.type};
    NK_TRY(nk_tape_drive(ctx, run, &lists, &values.consumer));
    counting groups = {nk_sink(ctx, push_counted)};
    NK_TRY(nk_grouper_emit(ctx, &(nk_step){run, .into = &groups.consumer}, grouper));
    *out = atomic_load(&groups.rows);
    return NK_OK;
}

static int64_t bytes_to_merge(const nk_saved_layout *layout, const nk_tape *tape)
{
    const int64_t keys = nk_row_bytes(layout->key_count, layout->fields);
    return nk_tape_bytes(tape, 2 * keys + TABLE_BYTES_PER_ROW) +
           (layout->has_lists ? LIST_COPIES - 1 : 0) * nk_tape_text_bytes(tape);
}

static nk_status merge_one_group(nk_ctx *ctx, merge_drive drive, const nk_tape *tape)
{
    const nk_saved_layout *layout = drive.layout;
    drive.count = 1;
    drive.tapes = tape;
    drive.has_one_key = true;
    const int64_t bytes = bytes_to_merge(layout, tape);
    if (bytes <= nk_claimable(ctx)) {
        NK_AUTO_CLAIM claim = {0};
        nk_claim_take(ctx, &claim, bytes);
        return drive_merges(ctx, &drive);
    }
    if (layout->stays_saved)
        return nk_run_paged(ctx, bytes, drive_merges, &drive);
    int64_t *distinct;
    NK_SCRATCH(ctx, distinct, layout->state_count);
    for (int s = 0; s < layout->state_count; s++) {
        if (layout->states[s].accumulator->form == NK_STATE_SET)
            NK_TRY(count_distinct(ctx, drive.run, &layout->states[s], tape, &distinct[s]));
    }
    drive.distinct = distinct;
    return nk_run_paged(ctx, bytes, drive_merges, &drive);
}

static nk_status merge_large(nk_ctx *ctx, const merge_drive *drive, const nk_tape *tape)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_saved_layout *layout = drive->layout;
    int *keys;
    bool has_one_key;
    NK_TRY(nk_first_columns(ctx, layout->key_count, &keys));
    NK_TRY(nk_tape_has_one_key(ctx, tape, layout->key_count, keys, &has_one_key));
    if (has_one_key)
        return merge_one_group(ctx, *drive, tape);
    nk_split split;
    NK_AUTO(nk_tapes) *parts = NULL;
    NK_TRY(nk_split_for(ctx, tape, layout->key_count, keys,
                        ctx->settings.threads * bytes_to_merge(layout, tape), &split));
    NK_TRY(nk_scatter_tape(ctx, drive->run, tape, layout->key_count, keys, &split, NK_IN_ANY_ORDER, &parts));
    return nk_merge_saved_groups(ctx, drive->run, layout, parts, drive->into);
}

nk_status nk_merge_saved_groups(nk_ctx *ctx, nk_run *run, const nk_saved_layout *layout,
                                const nk_tapes *tapes, nk_consumer *into)
{
    NK_SCRATCH_SCOPE(ctx);
    const int count = nk_tapes_count(tapes);
    const int64_t share = nk_claimable(ctx) / ctx->settings.threads;
    nk_tape *sorted; /* the small ones from the front, and the large ones from the back */
    NK_SCRATCH(ctx, sorted, count);
    merge_drive drive = {run, layout, into, .tapes = sorted};
    int large = count;
    int64_t most = 0;
    for (int i = 0; i < count; i++) {
        const nk_tape tape = nk_tapes_get(tapes, i);
        const int64_t bytes = bytes_to_merge(layout, &tape);
        if (!nk_tape_is_final(&tape) && (bytes > share || tape.rows > NK_MAX_HELD_ROWS)) {
            sorted[--large] = tape;
        } else if (tape.rows) {
            sorted[drive.count++] = tape;
            most = NK_MAX(most, bytes);
        }
    }
    NK_AUTO_CLAIM claim = {0};
    nk_claim_take(ctx, &claim, most * ctx->settings.threads);
    NK_TRY(drive_merges(ctx, &drive));
    nk_claim_end(&claim);
    for (; large < count && nk_wants_more(run, into); large++)
        NK_TRY(merge_large(ctx, &drive, &sorted[large]));
    return NK_OK;
}

bool nk_saved_rows_fit(const nk_ctx *ctx, const nk_saved_layout *layout, const nk_rowset *rows)
{
    int64_t bytes = 0;
    for (const nk_saved_state *state = layout->states; state < layout->states + layout->state_count;
         state++) {
        for (int64_t row = 0; state->is_list && row < rows->rows; row++)
            bytes += ((const nk_string *)rows->columns[state->column].values)[row].length;
    }
    return rows->rows == 0 || bytes * LIST_COPIES <= nk_claimable(ctx);
}

typedef struct {
    const nk_saved_layout *layout;
    const nk_rowset *rows;
    nk_consumer *into;
    nk_split split;
    uint32_t *labels;
    uint32_t *order;
    int64_t *starts;
    int64_t first_morsel;
} row_merge;

static nk_status label_batch(nk_ctx *ctx, void *shared, int64_t index)
{
    const row_merge *work = shared;
    const int64_t first = index * ctx->settings.batch_rows;
    const int64_t count = NK_MIN(ctx->settings.batch_rows, work->rows->rows - first);
    const int key_count = work->layout->key_count;
    nk_vector *keys;
    uint32_t *labels;
    NK_TRY(nk_slice_columns(ctx, work->rows->columns, key_count, first, count, &keys));
    NK_TRY(nk_split_labels(ctx, &work->split, &(nk_batch){count, key_count, keys}, key_count, NULL, &labels));
    memcpy(work->labels + first, labels, (size_t)count * sizeof *labels);
    return NK_OK;
}

static nk_status merge_part(nk_ctx *ctx, void *shared, int64_t index)
{
    const row_merge *work = shared;
    const int64_t end = work->starts[index + 1];
    const nk_batch all = {work->rows->rows, work->rows->column_count, work->rows->columns};
    __attribute__((cleanup(merging_destroy)))
    merging self = {work->layout, .capacity = work->layout->key_count ? end - work->starts[index] : 1};
    NK_TRY(merging_init(ctx, &self));
    for (int64_t first = work->starts[index]; first < end; first += ctx->settings.batch_rows) {
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_batch_take(ctx, &all, work->order + first, NK_MIN(ctx->settings.batch_rows, end - first),
                             &batch));
        NK_TRY(merge_batch(ctx, &self, &batch));
    }
    return deliver(ctx, &self, work->into, work->first_morsel + index);
}

nk_status nk_merge_saved_rows(nk_ctx *ctx, nk_run *run, const nk_saved_layout *layout, const nk_rowset *rows,
                              nk_consumer *into)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t wanted = rows->rows / (MORSELS_PER_PART * ctx->settings.morsel_rows) +
                           (layout->has_lists ? 4 * (int64_t)ctx->settings.threads : 1);
    const int parts = layout->key_count ? (int)NK_MIN(wanted, MOST_PARTS) : 1;
    NK_AUTO_FREE uint32_t *labels = NULL;
    NK_AUTO_FREE uint32_t *order = NULL;
    NK_NEW(ctx, labels, rows->rows);
    NK_NEW(ctx, order, rows->rows);
    row_merge work = {layout, rows, into, {{parts}}, labels, order};
    NK_SCRATCH(ctx, work.starts, parts + 1);
    const int64_t batches = (rows->rows + ctx->settings.batch_rows - 1) / ctx->settings.batch_rows;
    NK_TRY(nk_parallel_runs(ctx, batches, label_batch, &work));
    NK_TRY(nk_partition(ctx, labels, rows->rows, 0, parts, order, work.starts));
    return nk_drive(ctx, run, into, parts, &work.first_morsel, merge_part, &work);
}
