/* The sizes of a batch's strings are measured as its positions arrive, so that their places are known at the
 * end without another pass. */
#include "exec/picks.h"

#include "exec/arrivals.h"
#include "exec/fetch.h"
#include "exec/partition.h"
#include "exec/rowset.h"
#include "exec/run.h"
#include "exec/text_pieces.h"
#include "kernel/pick_text.h"
#include "kernel/read_array.h"
#include "kernel/take.h"

enum {
    MOST_TABLES = 8,
    /* A task fills one column for this many morsels, so that both it and the positions stay in the cache. */
    STRETCH_MORSELS = 8,
    SHORTEST_MEAN_RUN = 64,
};

/* Where one of the result's columns comes from. */
typedef struct {
    int column; /* of the plan below the joins; for a picked column, that of its positions */
    int table;  /* -1 unless it is picked */
    const nk_array *array;
    int place; /* among the picked columns of text, or among the other picked ones */
} source;

typedef struct {
    uint32_t *positions[MOST_TABLES];
    const uint8_t *found[MOST_TABLES]; /* NULL if every position names a row */
    const uint32_t
        *runs[MOST_TABLES]; /* if positions follow each other in a few runs, where each of those ends */
    int64_t *bytes;         /* for each column of text: their size, and later their start */
} picked_batch;

struct nk_picks {
    nk_consumer consumer;
    nk_run *run;
    const nk_plan *plan;
    const nk_plan *below;
    int table_count;
    int keys[MOST_TABLES];
    int64_t table_rows[MOST_TABLES];
    source *sources;
    nk_array **arrays; /* by column, once they are made */
    nk_field *others;
    int other_count;
    int text_count;
    int fixed_count;
    nk_arrivals batches; /* each keeps a picked_batch */
};

void nk_picks_free(nk_picks *picks)
{
    if (!picks)
        return;
    nk_arrivals_destroy(&picks->batches);
    for (int c = 0; picks->arrays && c < picks->plan->column_count; c++)
        nk_array_unref(picks->arrays[c]);
    nk_free(picks->arrays);
    nk_free(picks->others);
    nk_free(picks->sources);
    nk_free(picks);
}

static bool only_selects(const nk_plan *plan)
{
    for (int c = 0; plan->kind == NK_PLAN_PROJECT && c < plan->column_count; c++) {
        if (plan->project.exprs[c]->kind != NK_EXPR_COLUMN)
            return false;
    }
    return plan->kind == NK_PLAN_PROJECT;
}

/* Whether every left row stays, and the table's columns are best read one by one. */
static bool only_picks(const nk_run *run, const nk_plan *join)
{
    return join->join.kind == NK_JOIN_LEFT && nk_join_is_on_position(join) && !nk_fetch_is_shuffle(run, join);
}

/* The column of the node's first input that one of its own is; past them all, for one of its second. */
static int column_below(const nk_plan *node, int column)
{
    if (node->kind == NK_PLAN_PROJECT)
        return node->project.exprs[column]->column;
    return node->join.outputs ? node->join.outputs[column] : column;
}

/* Moves `below` down past its node, unless a position that is wanted above is itself picked there. */
static bool descend(nk_picks *self)
{
    const nk_plan *node = self->below;
    const bool is_join = node->kind == NK_PLAN_JOIN;
    if (nk_run_node(self->run, node)->shared ||
        (is_join ? self->table_count == MOST_TABLES || !only_picks(self->run, node) : !only_selects(node)))
        return false;
    const int width = node->inputs[0]->column_count;
    for (int t = 0; t < self->table_count; t++) {
        if (column_below(node, self->keys[t]) >= width)
            return false;
    }
    for (int c = 0; is_join && c < node->column_count; c++) {
        if (column_below(node, c) == width + node->join.right_keys[0])
            return false;
    }
    for (int t = 0; t < self->table_count; t++)
        self->keys[t] = column_below(node, self->keys[t]);
    const nk_table *table = is_join ? nk_dataset_table(node->inputs[1]->scan.dataset) : NULL;
    for (source *own = self->sources; own < self->sources + self->plan->column_count; own++) {
        if (own->table < 0)
            own->column = column_below(node, own->column);
        if (own->table >= 0 || !table || own->column < width)
            continue;
        own->table = self->table_count;
        own->array = table->columns[node->inputs[1]->scan.columns[own->column - width]].chunks[0];
        own->place = nk_type_is_bytes(own->array->type) ? self->text_count++ : self->fixed_count++;
    }
    if (table) {
        self->keys[self->table_count] = node->join.left_keys[0];
        self->table_rows[self->table_count++] = table->rows;
    }
    self->below = node->inputs[0];
    return true;
}

nk_status nk_picks_new(nk_ctx *ctx, nk_run *run, const nk_plan *plan, nk_picks **out)
{
    *out = NULL;
    if ((plan->kind == NK_PLAN_PROJECT ? plan->inputs[0] : plan)->kind != NK_PLAN_JOIN)
        return NK_OK;
    NK_AUTO(nk_picks) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_picks){.run = run, .plan = plan, .below = plan};
    NK_NEW(ctx, self->sources, plan->column_count);
    for (int c = 0; c < plan->column_count; c++)
        self->sources[c] = (source){c, -1};
    while (descend(self))
        continue;
    if (self->table_count == 0)
        return NK_OK;
    NK_NEW_ZEROED(ctx, self->arrays, plan->column_count);
    NK_NEW(ctx, self->others, plan->column_count);
    for (int c = 0; c < plan->column_count; c++) {
        if (self->sources[c].table < 0)
            self->others[self->other_count++] = plan->fields[c];
    }
    NK_TRY(nk_arrivals_init(ctx, &self->batches));
    *out = NK_MOVE(self);
    return NK_OK;
}

const nk_plan *nk_picks_input(const nk_picks *picks)
{
    return picks->below;
}

const nk_field *nk_picks_others(const nk_picks *picks, int *count)
{
    *count = picks->other_count;
    return picks->others;
}

static int64_t text_between(const nk_array *array, int64_t first, int64_t count)
{
    return nk_text_offset(array, first + count) - nk_text_offset(array, first);
}

double nk_picks_text_per_row(const nk_picks *picks)
{
    double bytes = 0;
    for (const source *own = picks->sources; own < picks->sources + picks->plan->column_count; own++) {
        if (own->table >= 0 && nk_type_is_bytes(own->array->type))
            bytes += (double)text_between(own->array, 0, own->array->length) / (double)own->array->length;
    }
    return bytes;
}

static nk_status text_validity(nk_ctx *ctx, const source *own, const picked_batch *batch, int64_t rows,
                               const uint8_t **out)
{
    nk_vector nulls = {.length = rows};
    NK_TRY(nk_array_pick_nulls(ctx, own->array, own->array->offset, batch->positions[own->table], &nulls));
    return nk_valid_intersect(ctx, nulls.valid, batch->found[own->table], rows, out);
}

static nk_status find_runs(nk_ctx *ctx, nk_arena *arena, const uint32_t *positions, int64_t count,
                           const uint32_t **out)
{
    if (positions[count - 1] - positions[0] < count - 1)
        return NK_OK;
    uint8_t *restrict is_last;
    uint32_t *ends;
    NK_SCRATCH(ctx, is_last, count + 1);
    is_last[0] = 0;
    for (int64_t i = 1; i < count; i++)
        is_last[i] = positions[i] != positions[i - 1] + 1;
    is_last[count] = 1;
    const int64_t runs = nk_mask_count(is_last, count + 1);
    if (runs > 1 && runs * SHORTEST_MEAN_RUN > count)
        return NK_OK;
    NK_ARENA_NEW(ctx, arena, ends, runs);
    nk_mask_positions(is_last, count + 1, ends);
    *out = ends;
    return NK_OK;
}

static int64_t text_of_runs(const nk_array *array, const uint32_t *positions, const uint32_t *ends,
                            int64_t count)
{
    int64_t bytes = 0;
    for (int64_t first = 0; first < count; first = *ends++)
        bytes += text_between(array, positions[first], *ends - first);
    return bytes;
}

static nk_status copy_runs(nk_ctx *ctx, const nk_array *array, const uint32_t *positions,
                           const uint32_t *ends, int64_t count, nk_text_place all)
{
    for (int64_t first = 0; first < count; first = *ends++) {
        /* If the array has changed since it was measured, a run is refused and nothing is overrun. */
        const int64_t size = *ends == count ? all.size : text_between(array, positions[first], *ends - first);
        const nk_text_place own = {all.start, NK_MAX(0, NK_MIN(size, all.size)), all.ends + first, all.bytes};
        NK_TRY(nk_copy_text(ctx, array, positions[first], *ends - first, own));
        all.start += own.size;
        all.size -= own.size;
    }
    return NK_OK;
}

static nk_status keep_positions(nk_ctx *ctx, const nk_picks *self, nk_arena *arena, const nk_batch *batch,
                                picked_batch *out)
{
    for (int t = 0; t < self->table_count; t++) {
        nk_vector key;
        const uint8_t *found;
        NK_TRY(nk_vector_flatten(ctx, &batch->columns[self->keys[t]], &key));
        NK_ARENA_NEW(ctx, arena, out->positions[t], batch->rows);
        NK_TRY(nk_fetch_find_rows(ctx, &key, self->table_rows[t], out->positions[t], &found));
        if (found && memchr(found, 0, (size_t)batch->rows))
            NK_ASSIGN_MEMORY(out->found[t], nk_arena_copy(ctx, arena, found, batch->rows));
        NK_TRY(find_runs(ctx, arena, out->positions[t], batch->rows, &out->runs[t]));
    }
    NK_ARENA_NEW(ctx, arena, out->bytes, self->text_count);
    for (const source *own = self->sources; own < self->sources + self->plan->column_count; own++) {
        if (own->table < 0 || !nk_type_is_bytes(own->array->type))
            continue;
        NK_SCRATCH_SCOPE(ctx);
        const uint8_t *valid;
        NK_TRY(text_validity(ctx, own, out, batch->rows, &valid));
        const uint32_t *positions = out->positions[own->table];
        out->bytes[own->place] = out->runs[own->table] && !valid
                                     ? text_of_runs(own->array, positions, out->runs[own->table], batch->rows)
                                     : nk_picked_text_size(own->array, positions, valid, batch->rows);
    }
    return NK_OK;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_picks *self = (nk_picks *)consumer;
    nk_arrival_list *own = &self->batches.threads[ctx->worker];
    picked_batch *picked;
    NK_ARENA_ZEROED(ctx, &own->memory, picked, 1);
    NK_TRY(keep_positions(ctx, self, &own->memory, batch, picked));
    NK_TRY(nk_arrivals_add(ctx, own, (nk_arrival){origin.morsel, batch->rows, picked}));
    nk_vector *others;
    int count = 0;
    NK_SCRATCH(ctx, others, self->plan->column_count);
    for (int c = 0; c < self->plan->column_count; c++) {
        if (self->sources[c].table < 0)
            others[count++] = batch->columns[self->sources[c].column];
    }
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, count, others}, origin);
}

nk_consumer *nk_picks_consumer(nk_ctx *ctx, nk_picks *picks, nk_consumer *next)
{
    picks->consumer = nk_streaming(ctx, push, next, true);
    return &picks->consumer;
}

typedef struct {
    const nk_picks *picks;
    const nk_arrival *batches;
    int64_t count;
    int64_t stretches;
    nk_store *store;
    atomic_int_fast64_t *null_counts; /* for each column of text */
} placing;

static nk_status place_text(nk_ctx *ctx, const placing *work, const nk_arrival *batch, int column)
{
    const picked_batch *picked = batch->kept;
    const source *own = &work->picks->sources[column];
    const nk_array *out = work->picks->arrays[column];
    const uint8_t *valid;
    NK_TRY(text_validity(ctx, own, picked, batch->rows, &valid));
    if (out->nulls) {
        uint8_t *restrict mask = out->nulls->data + batch->first_row;
        for (int64_t i = 0, count = batch->rows; i < count; i++)
            mask[i] = valid ? valid[i] ^ 1 : 0;
        atomic_fetch_add(&work->null_counts[own->place], nk_mask_count(mask, batch->rows));
    }
    const picked_batch *next = batch + 1 < work->batches + work->count ? batch[1].kept : NULL;
    const int64_t start = picked->bytes[own->place];
    const int64_t end = next ? next->bytes[own->place] : out->bytes->size;
    const nk_text_place place = {start, end - start, (int64_t *)out->values->data + batch->first_row + 1,
                                 out->bytes->data};
    const uint32_t *positions = picked->positions[own->table];
    return picked->runs[own->table] && !valid
               ? copy_runs(ctx, own->array, positions, picked->runs[own->table], batch->rows, place)
               : nk_pick_text(ctx, own->array, positions, valid, batch->rows, place);
}

static nk_status place_fixed(nk_ctx *ctx, const placing *work, const nk_arrival *batch, int column)
{
    const picked_batch *picked = batch->kept;
    const source *own = &work->picks->sources[column];
    nk_vector vector;
    const uint32_t *positions = picked->positions[own->table];
    NK_TRY(picked->runs[own->table] && picked->runs[own->table][0] == batch->rows
               ? nk_array_read(ctx, own->array, NULL, positions[0], batch->rows, &vector)
               : nk_array_pick(ctx, own->array, 0, positions, batch->rows, &vector));
    NK_TRY(nk_valid_intersect(ctx, vector.valid, picked->found[own->table], batch->rows, &vector.valid));
    return nk_store_place(ctx, work->store, own->place, &vector, batch->first_row);
}

static nk_status place_stretch(nk_ctx *ctx, void *shared, int64_t task)
{
    const placing *work = shared;
    const int column = (int)(task % work->picks->plan->column_count);
    const int64_t stretch = task / work->picks->plan->column_count;
    const source *own = &work->picks->sources[column];
    const int64_t end = own->table < 0 ? 0 : nk_block_start(work->count, work->stretches, stretch + 1);
    for (int64_t b = nk_block_start(work->count, work->stretches, stretch); b < end; b++) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY((nk_type_is_bytes(own->array->type) ? place_text : place_fixed)(ctx, work, &work->batches[b],
                                                                               column));
    }
    return NK_OK;
}

/* Turns the batches' sizes into their starts. */
static nk_status make_text_array(nk_ctx *ctx, const placing *work, const source *own, int64_t rows,
                                 nk_array **out)
{
    int64_t bytes = 0;
    bool may_have_nulls = own->array->null_layout != NK_NULLS_NONE && own->array->null_count != 0;
    for (int64_t b = 0; b < work->count; b++) {
        const picked_batch *batch = work->batches[b].kept;
        const int64_t size = batch->bytes[own->place];
        batch->bytes[own->place] = bytes;
        bytes += size;
        may_have_nulls |= batch->found[own->table] != NULL;
    }
    return nk_text_array_new(ctx, own->array->type, rows, bytes, may_have_nulls, out);
}

/* Shows, where the query is analysed, that these nodes were carried out. */
static nk_status note_delivery(nk_ctx *ctx, const nk_picks *self, int64_t rows)
{
    for (const nk_plan *node = self->plan; self->run->analyze && node != self->below;
         node = node->inputs[0]) {
        for (int i = 0; i < node->input_count; i++) {
            nk_node_run *own = nk_run_node(self->run, i ? node->inputs[i] : node);
            atomic_fetch_add(&own->delivered, rows);
            if (!own->pool)
                NK_TRY(nk_pool_new(ctx, self->run->pool, "result", &own->pool));
        }
    }
    return NK_OK;
}

static nk_status make_arrays(nk_ctx *ctx, const nk_picks *self)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_array **arrays = self->arrays;
    placing work = {self, self->batches.all, self->batches.count};
    const int64_t rows = self->batches.rows;
    NK_TRY(note_delivery(ctx, self, rows));

    nk_field *fixed;
    NK_SCRATCH(ctx, fixed, self->fixed_count);
    NK_SCRATCH_ZEROED(ctx, work.null_counts, self->text_count);
    for (int c = 0; c < self->plan->column_count; c++) {
        const source *own = &self->sources[c];
        if (own->table >= 0 && nk_type_is_bytes(own->array->type))
            NK_TRY(make_text_array(ctx, &work, own, rows, &arrays[c]));
        else if (own->table >= 0)
            fixed[own->place] = self->plan->fields[c];
    }
    NK_AUTO(nk_store) *store = NULL;
    NK_AUTO(nk_rowset) *rowset = NULL;
    NK_TRY(nk_store_new(ctx, self->fixed_count, fixed, &store));
    NK_TRY(nk_expect(ctx, nk_store_consumer(store), rows));
    work.store = store;
    const int64_t columns = self->plan->column_count;
    const int64_t stretches = rows / (STRETCH_MORSELS * ctx->settings.morsel_rows) + 1;
    work.stretches = NK_MIN(work.count, NK_MAX(stretches, nk_block_count(ctx, rows) / columns));
    NK_TRY(nk_parallel_runs(ctx, work.stretches * columns, place_stretch, &work));
    NK_TRY(nk_store_finish(ctx, store, &rowset));
    for (int c = 0; c < self->plan->column_count; c++) {
        const source *own = &self->sources[c];
        if (own->table >= 0 && nk_type_is_bytes(own->array->type))
            arrays[c]->null_count = atomic_load(&work.null_counts[own->place]);
        else if (own->table >= 0)
            NK_TRY(nk_rowset_take_array(ctx, rowset, own->place, &arrays[c]));
    }
    return NK_OK;
}

nk_status nk_picks_finish(nk_ctx *ctx, nk_picks *picks, const nk_table *others, const nk_field *fields,
                          nk_table **out)
{
    NK_TRY(nk_arrivals_line_up(ctx, &picks->batches));
    NK_TRY(make_arrays(ctx, picks));
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, others->rows, picks->plan->column_count, &table));
    for (int c = 0, other = 0; c < table->column_count; c++) {
        nk_array **array = picks->arrays[c] ? &picks->arrays[c] : others->columns[other++].chunks;
        NK_TRY(nk_table_set_column(ctx, table, c, fields[c].name ? fields[c].name : "", (*array)->type, 1,
                                   array));
    }
    *out = NK_MOVE(table);
    return NK_OK;
}
