/* A kept result that has spilled is a dataset of one scan task, over its tape. */
#include "exec/keep.h"

#include "exec/collect.h"
#include "exec/run.h"
#include "scan/format.h"

enum {
    /* Nothing can take its memory back later, so it stays in memory only if there is room for so many like
     * it. */
    ROOM_IN_COPIES = 16,
    MOST_ON_DISK = 64,
};

static atomic_int on_disk;

typedef struct {
    nk_fragment base;
    nk_hold *hold;
    nk_field fields[];
} tape_fragment;

typedef struct {
    nk_tape tape; /* of one column */
    int column;
} tape_source;

typedef struct {
    const tape_source *source;
    int64_t start; /* of the open block */
} tape_reader;

static void close_fragment(nk_fragment *fragment)
{
    nk_hold_free(((tape_fragment *)fragment)->hold);
    nk_free(fragment);
    atomic_fetch_sub(&on_disk, 1);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const tape_fragment *)fragment)->hold->tape.rows;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    return (nk_column_stats){.null_count = task->fragment->fields[column].nullable ? -1 : 0};
}

/* That of whole rows. */
static double task_text_bytes(const nk_scan_task *task, int column)
{
    return (double)nk_tape_text_bytes(&((const tape_fragment *)task->fragment)->hold->tape);
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    *out = -1;
    return NK_OK;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    tape_source *source;
    NK_NEW(ctx, source, 1);
    *source = (tape_source){((const tape_fragment *)task->fragment)->hold->tape, column};
    source->tape.column_count = 1;
    source->tape.fields += column;
    source->tape.columns = &source->column;
    *out = source;
    return NK_OK;
}

static void reader_attach(void *reader, void *source)
{
    *(tape_reader *)reader = (tape_reader){source};
}

static nk_status seek_block(nk_ctx *ctx, void *opaque, int64_t row, int64_t *start, int64_t *end)
{
    tape_reader *reader = opaque;
    const nk_tape_block *block = nk_tape_slice(&reader->source->tape, row, 1).blocks;
    *start = reader->start = block->first_row;
    *end = block->first_row + block->rows;
    return NK_OK;
}

static nk_status read_block(nk_ctx *ctx, void *opaque, const nk_rows *rows, nk_vector *out)
{
    const tape_reader *reader = opaque;
    const nk_tape span =
        nk_tape_slice(&reader->source->tape, reader->start + rows->first, nk_rows_span(rows));
    nk_batch batch;
    NK_TRY(nk_tape_read(ctx, &ctx->scratch, &span, 0, &batch));
    return nk_rows_take(ctx, rows, batch.columns, out);
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    static const nk_pieces blocks = {.seek = seek_block, .read = read_block};
    return nk_pieces_read(ctx, &blocks, reader, rows, out);
}

static const nk_format tape_format = {
    .close = close_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .source_new = source_new,
    .source_free = nk_free,
    .reader_size = sizeof(tape_reader),
    .reader_attach = reader_attach,
    .read = read_rows,
};

static nk_status keep_tape(nk_ctx *ctx, nk_hold **hold, const nk_field *fields, nk_dataset **out)
{
    if (atomic_load(&on_disk) >= MOST_ON_DISK)
        return NK_OK;
    const int count = (*hold)->column_count;
    tape_fragment *fragment;
    NK_ASSIGN_MEMORY(fragment, nk_alloc(ctx, (int64_t)(sizeof *fragment + count * sizeof *fields), 1));
    for (int c = 0; c < count; c++)
        fragment->fields[c] = (nk_field){"kept", fields[c].type, fields[c].nullable};
    fragment->base = (nk_fragment){&tape_format, "a spill file", count, fragment->fields, .task_count = 1};
    fragment->hold = NK_MOVE(*hold);
    atomic_fetch_add(&on_disk, 1);
    return nk_dataset_of_fragment(ctx, &fragment->base, out);
}

nk_status nk_compute_kept(nk_ctx *ctx, nk_plan *plan, const nk_field *fields, nk_dataset **out)
{
    NK_AUTO(nk_run) *run = NULL;
    NK_AUTO(nk_hold) *hold = NULL;
    NK_TRY(nk_run_new(ctx, 1, &plan, false, &run));
    NK_POOL_SCOPE(ctx, run->pool);
    NK_TRY(
        nk_hold_plan(ctx, run, plan, NULL, ROOM_IN_COPIES * nk_row_bytes(plan->column_count, fields), &hold));
    nk_hold_settle(hold);
    if (!hold->rows)
        return keep_tape(ctx, &hold, fields, out);
    const nk_held_plan held = nk_held_plan_of(hold);
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_collect(ctx, run, &held.feed.plan, fields, &table));
    return nk_dataset_of_table(ctx, table, out);
}
