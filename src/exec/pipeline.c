/* Consumers and sources. */
#include "exec/pipeline.h"

#include "exec/run.h"
#include "kernel/take.h"

enum {
    /* An ordinal is a morsel's number and, in this many bits, a row's number within it. */
    ROW_BITS = 63 - NK_MORSEL_BITS
};

nk_consumer nk_sink(const nk_ctx *ctx, nk_push_function push)
{
    return (nk_consumer){.push = push, .pool = ctx->pool};
}

static nk_status pass_on_expectation(nk_ctx *ctx, nk_consumer *self, int64_t rows)
{
    return nk_expect(ctx, self->next, rows);
}

nk_consumer nk_streaming(const nk_ctx *ctx, nk_push_function push, nk_consumer *next, bool one_to_one)
{
    return (nk_consumer){.push = push,
                         .expect = one_to_one ? pass_on_expectation : NULL,
                         .cutoff = next->cutoff,
                         .waves = next->waves,
                         .pool = ctx->pool,
                         .next = next};
}

static nk_status pass_on(nk_ctx *ctx, nk_consumer *self, const nk_batch *batch, nk_origin origin)
{
    return nk_push(ctx, self->next, batch, origin);
}

nk_consumer nk_in_parts(const nk_ctx *ctx, nk_consumer *next)
{
    return nk_streaming(ctx, pass_on, next, false);
}

nk_feed nk_feed_of(nk_feed_function produce, int column_count, const nk_field *fields, int64_t rows)
{
    return (nk_feed){{.kind = NK_PLAN_FEED,
                      .column_count = column_count,
                      .fields = fields,
                      .exact_rows = rows,
                      .estimated_rows = (double)rows},
                     produce};
}

bool nk_wants_more(const nk_run *run, const nk_consumer *into)
{
    return nk_wants(into, run->morsels);
}

nk_status nk_push(nk_ctx *ctx, nk_consumer *into, const nk_batch *batch, nk_origin origin)
{
    assert(batch->rows <= ctx->settings.batch_rows);
    if (batch->rows == 0)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    NK_POOL_SCOPE(ctx, into->pool);
    return into->push(ctx, into, batch, origin);
}

nk_status nk_expect(nk_ctx *ctx, nk_consumer *into, int64_t rows)
{
    if (!into->expect)
        return NK_OK;
    NK_POOL_SCOPE(ctx, into->pool);
    return into->expect(ctx, into, rows);
}

static nk_status run_morsels(nk_ctx *ctx, const nk_consumer *into, int64_t count, nk_task task, void *shared)
{
    /* A consumer that may stop early wants the first morsels first. */
    return into->cutoff ? nk_parallel_for(ctx, count, task, shared)
                        : nk_parallel_runs(ctx, count, task, shared);
}

typedef struct {
    nk_task task;
    void *shared;
    int64_t first;
    double work; /* of a morsel */
} wave;

static nk_status run_in_wave(nk_ctx *ctx, void *shared, int64_t index)
{
    const wave *current = shared;
    index += current->first;
    NK_TRY(current->task(ctx, current->shared, index));
    nk_progress_add(ctx, (int64_t)(current->work * (double)(index + 1)) -
                             (int64_t)(current->work * (double)index));
    return NK_OK;
}

nk_status nk_drive(nk_ctx *ctx, nk_run *run, const nk_consumer *into, int64_t morsels, int64_t *first_morsel,
                   nk_task task, void *shared)
{
    *first_morsel = run->morsels;
    run->morsels += morsels;
    if (run->morsels >= run->morsel_limit)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the query has more than the limit of 2^%d morsels",
                       NK_MORSEL_BITS);
    wave current = {task, shared};
    if (run->current && morsels > 0) {
        current.work = (double)run->current->work_left / (double)morsels;
        run->current->work_left = 0;
    }
    if (!into->waves)
        return run_morsels(ctx, into, morsels, run_in_wave, &current);
    while (current.first < morsels && nk_wants(into, *first_morsel + current.first)) {
        const int64_t count = NK_MIN(morsels - current.first, into->waves->morsels);
        NK_TRY(run_morsels(ctx, into, count, run_in_wave, &current));
        NK_TRY(into->waves->settle(ctx, into->waves));
        current.first += count;
    }
    return NK_OK;
}

typedef struct {
    nk_row_source source;
    nk_consumer *into;
    int64_t first_morsel;
} row_drive;

static nk_status drive_morsel(nk_ctx *ctx, void *shared, int64_t index)
{
    const row_drive *drive = shared;
    const nk_row_source *source = &drive->source;
    nk_origin origin = {drive->first_morsel + index, index * source->morsel_rows};
    const int64_t end = NK_MIN(source->rows, origin.row + source->morsel_rows);
    while (origin.row < end && nk_wants(drive->into, origin.morsel)) {
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        const int64_t count = NK_MIN(end - origin.row, ctx->settings.batch_rows);
        NK_TRY(source->read(ctx, source->state, origin.row, count, &batch));
        NK_TRY(nk_push(ctx, drive->into, &batch, origin));
        origin.row += batch.rows;
    }
    return NK_OK;
}

nk_status nk_drive_rows(nk_ctx *ctx, nk_run *run, nk_row_source source, nk_consumer *into)
{
    if (source.morsel_rows == 0 || source.morsel_rows > ctx->settings.morsel_rows)
        source.morsel_rows = ctx->settings.morsel_rows;
    row_drive drive = {.source = source, .into = into};
    NK_TRY(nk_expect(ctx, into, source.rows));
    const int64_t morsels = (source.rows + source.morsel_rows - 1) / source.morsel_rows;
    return nk_drive(ctx, run, into, morsels, &drive.first_morsel, drive_morsel, &drive);
}

nk_status nk_batch_append_sequence(nk_ctx *ctx, const nk_batch *batch, int64_t first, nk_batch *out)
{
    const int64_t rows = batch->rows;
    nk_vector *columns;
    int64_t *numbers;
    NK_SCRATCH(ctx, columns, batch->column_count + 1);
    NK_SCRATCH(ctx, numbers, rows);
    for (int64_t i = 0; i < rows; i++)
        numbers[i] = first + i;
    for (int i = 0; i < batch->column_count; i++)
        columns[i] = batch->columns[i];
    columns[batch->column_count] = nk_vector_flat(nk_type_of(NK_INT64), rows, numbers, NULL);
    *out = (nk_batch){rows, batch->column_count + 1, columns};
    return NK_OK;
}

nk_status nk_ordinals_take(nk_ctx *ctx, nk_ordinals *ordinals, int64_t rows, nk_origin origin, int64_t *first)
{
    if (ordinals->morsel != origin.morsel)
        *ordinals = (nk_ordinals){.morsel = origin.morsel};
    *first = origin.morsel << ROW_BITS | ordinals->rows;
    ordinals->rows += rows;
    if (ordinals->rows >> ROW_BITS)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a join makes more than the limit of 2^%d rows of one morsel",
                       ROW_BITS);
    return NK_OK;
}

nk_status nk_batch_append_ordinals(nk_ctx *ctx, nk_ordinals *ordinals, const nk_batch *batch,
                                   nk_origin origin, nk_batch *out)
{
    int64_t first;
    NK_TRY(nk_ordinals_take(ctx, ordinals, batch->rows, origin, &first));
    return nk_batch_append_sequence(ctx, batch, first, out);
}

nk_status nk_flat_columns(nk_ctx *ctx, const nk_vector *columns, int count, const int *positions,
                          nk_vector **out)
{
    NK_SCRATCH(ctx, *out, count);
    for (int i = 0; i < count; i++)
        NK_TRY(nk_vector_flatten(ctx, &columns[positions ? positions[i] : i], &(*out)[i]));
    return NK_OK;
}

nk_status nk_slice_columns(nk_ctx *ctx, const nk_vector *columns, int count, int64_t first, int64_t rows,
                           nk_vector **out)
{
    NK_SCRATCH(ctx, *out, count);
    nk_vectors_slice(columns, count, first, rows, *out);
    return NK_OK;
}

nk_status nk_first_columns(nk_ctx *ctx, int count, int **out)
{
    NK_SCRATCH(ctx, *out, count);
    for (int i = 0; i < count; i++)
        (*out)[i] = i;
    return NK_OK;
}

nk_status nk_fields_with_numbers(nk_ctx *ctx, int count, const nk_field *fields, int numbers, nk_field **out)
{
    NK_SCRATCH(ctx, *out, count + numbers);
    for (int i = 0; i < count + numbers; i++)
        (*out)[i] = i < count ? fields[i] : (nk_field){"", nk_type_of(NK_INT64), true};
    return NK_OK;
}

int64_t nk_row_bytes(int count, const nk_field *fields)
{
    int64_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += nk_type_width(fields[i].type) + fields[i].nullable;
    return bytes;
}
