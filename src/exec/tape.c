/* Reading tapes. */
#include "exec/tape.h"

#include "base/sharing.h"

enum {
    /* Only keys whose whole hashes collide are still together after so many splits. */
    DEEPEST = 24,
    MORSEL_BYTES = 4 << 20,
};

/* The block that holds this row of the view. */
static int64_t block_at(const nk_tape *tape, int64_t row)
{
    int64_t low = 0;
    for (int64_t high = tape->block_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(tape->blocks[middle].first_row <= tape->first_row + row ? &low : &high) = middle;
    }
    return low;
}

nk_tape nk_tape_slice(const nk_tape *tape, int64_t first, int64_t rows)
{
    nk_tape slice = *tape;
    slice.first_row += first;
    slice.rows = rows;
    slice.block_count = 0;
    if (rows) {
        slice.blocks += block_at(tape, first);
        slice.block_count = block_at(tape, first + rows - 1) - block_at(tape, first) + 1;
    }
    return slice;
}

nk_status nk_tape_select(nk_ctx *ctx, const nk_tape *tape, int count, const int *columns, nk_tape *out)
{
    nk_field *fields;
    int *stored;
    NK_SCRATCH(ctx, fields, count);
    NK_SCRATCH(ctx, stored, count);
    for (int c = 0; c < count; c++) {
        fields[c] = tape->fields[columns[c]];
        stored[c] = tape->columns ? tape->columns[columns[c]] : columns[c];
    }
    *out = *tape;
    out->column_count = count;
    out->fields = fields;
    out->columns = stored;
    return NK_OK;
}

int64_t nk_tape_text_bytes(const nk_tape *tape)
{
    bool has_text = false;
    for (int c = 0; c < tape->column_count; c++)
        has_text |= nk_type_is_bytes(tape->fields[c].type);
    int64_t bytes = 0;
    for (int64_t i = 0; has_text && i < tape->block_count; i++)
        bytes += tape->blocks[i].text_bytes / tape->blocks[i].rows * NK_MIN(tape->blocks[i].rows, tape->rows);
    return bytes;
}

int64_t nk_tape_bytes(const nk_tape *tape, int64_t extra)
{
    return tape->rows * (nk_row_bytes(tape->column_count, tape->fields) + extra) + nk_tape_text_bytes(tape);
}

bool nk_tape_is_final(const nk_tape *tape)
{
    return tape->rows <= 1 || tape->depth >= DEEPEST;
}

bool nk_tape_fits(const nk_ctx *ctx, const nk_tape *tape, int64_t extra)
{
    return nk_tape_is_final(tape) ||
           (tape->rows <= NK_MAX_HELD_ROWS && nk_tape_bytes(tape, extra) <= nk_claimable(ctx));
}

nk_status nk_tape_read(nk_ctx *ctx, nk_arena *arena, const nk_tape *tape, int64_t row, nk_batch *out)
{
    const nk_tape_block *block = &tape->blocks[block_at(tape, row)];
    NK_TRY(nk_block_read(ctx, arena, tape->file, block, tape->stored_columns, tape->column_count,
                         tape->columns, tape->fields, out));
    const int64_t first = tape->first_row + row - block->first_row;
    out->rows = NK_MIN(block->rows - first, tape->rows - row);
    for (int c = 0; c < out->column_count; c++)
        ((nk_vector *)out->columns)[c] = nk_vector_slice(&out->columns[c], first, out->rows);
    return NK_OK;
}

typedef struct {
    const nk_tape *tape;
    nk_consumer *into;
    int64_t blocks_per_morsel;
    int64_t first_morsel;
} tape_drive;

static nk_status drive_morsel(nk_ctx *ctx, void *shared, int64_t index)
{
    const tape_drive *drive = shared;
    const nk_tape *tape = drive->tape;
    const int64_t end = NK_MIN(tape->block_count, (index + 1) * drive->blocks_per_morsel);
    for (int64_t i = index * drive->blocks_per_morsel; i < end; i++) {
        const nk_origin origin = {drive->first_morsel + index,
                                  NK_MAX(0, tape->blocks[i].first_row - tape->first_row)};
        if (!nk_wants(drive->into, origin.morsel))
            break;
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        NK_TRY(nk_tape_read(ctx, &ctx->scratch, tape, origin.row, &batch));
        NK_TRY(nk_push(ctx, drive->into, &batch, origin));
        nk_progress_add(ctx, batch.rows);
    }
    return NK_OK;
}

nk_status nk_tape_drive(nk_ctx *ctx, nk_run *run, const nk_tape *tape, nk_consumer *into)
{
    NK_TRY(nk_expect(ctx, into, tape->rows));
    if (tape->rows == 0)
        return NK_OK;
    const int64_t morsels =
        1 + NK_MAX(tape->rows / ctx->settings.morsel_rows, nk_tape_bytes(tape, 0) / MORSEL_BYTES);
    tape_drive drive = {tape, into, (tape->block_count + morsels - 1) / morsels};
    return nk_drive(ctx, run, into,
                    (tape->block_count + drive.blocks_per_morsel - 1) / drive.blocks_per_morsel,
                    &drive.first_morsel, drive_morsel, &drive);
}

static nk_status produce_tape(nk_ctx *ctx, nk_run *run, const nk_feed *feed, nk_consumer *into)
{
    return nk_tape_drive(ctx, run, &((const nk_tape_plan *)feed)->tape, into);
}

nk_tape_plan nk_tape_plan_of(const nk_tape *tape)
{
    return (nk_tape_plan){nk_feed_of(produce_tape, tape->column_count, tape->fields, tape->rows), *tape};
}

typedef struct {
    const nk_tape *tape;
    int64_t count;
    nk_consumer *into;
} sampling;

int64_t nk_sampled_row(int64_t rows, int64_t count, int64_t index)
{
    const int64_t first = (int64_t)((nk_int128)rows * index / count);
    const int64_t end = (int64_t)((nk_int128)rows * (index + 1) / count);
    /* Even steps would miss much of a column that repeats. */
    return first + (int64_t)(nk_hash_word((uint64_t)index) % (uint64_t)(end - first));
}

static nk_status take_sample(nk_ctx *ctx, void *shared, int64_t index)
{
    const sampling *work = shared;
    const int64_t row = nk_sampled_row(work->tape->rows, work->count, index);
    const nk_tape one = nk_tape_slice(work->tape, row, 1);
    nk_batch batch;
    nk_batch numbered;
    NK_TRY(nk_tape_read(ctx, &ctx->scratch, &one, 0, &batch));
    NK_TRY(nk_batch_append_sequence(ctx, &batch, row, &numbered));
    return nk_push(ctx, work->into, &numbered, (nk_origin){index, index});
}

nk_status nk_tape_sample(nk_ctx *ctx, const nk_tape *tape, int64_t count, nk_rowset **out)
{
    assert(count <= tape->rows);
    NK_SCRATCH_SCOPE(ctx);
    nk_field *fields;
    NK_AUTO(nk_store) *store = NULL;
    NK_TRY(nk_fields_with_numbers(ctx, tape->column_count, tape->fields, 1, &fields));
    NK_TRY(nk_store_new(ctx, tape->column_count + 1, fields, &store));
    sampling work = {tape, count, nk_store_consumer(store)};
    NK_TRY(nk_expect(ctx, work.into, count));
    NK_TRY(nk_parallel_for(ctx, count, take_sample, &work));
    return nk_store_finish(ctx, store, out);
}
