/* One pass of a survey. The text is cut at fixed offsets, and each piece goes through three stages:
 *
 *   ahead       its first line is guessed, and it is cut and converted on what was known at the time;
 *   in its turn the piece before it has said where it really starts, and the kinds are up to date. What was
 *               guessed wrongly is done again, and its rows get their places;
 *   afterwards  its values are copied there, from the cache.
 *
 * So quoted line breaks can never mislead it, and the first error in the text is the one that is reported. */
#include <inttypes.h>

#include "base/threads.h"
#include "format/csv/survey.h"
#include "format/csv/turns.h"

enum {
    LONGEST_MISFIT = 200
};

/* Room is made for this much more than the rest of the text seems to need. */
static const double HEADROOM = 1.125;

typedef struct {
    nk_csv_survey *survey;
    bool is_first;
    int64_t piece_count;
    const bool *due;
    bool *spoiled; /* by column: it needs another pass */
    _Atomic nk_csv_kind *kinds;
    atomic_bool keeps;
    nk_csv_turns turns;
} pass;

typedef struct {
    int64_t index;
    nk_csv_grid *grid;
    bool is_loaded;
    bool keeps; /* whether the portions were read for keeping */
    nk_csv_portion *portions;
    nk_csv_berth *berths; /* NULL if there is nothing to copy */
} job;

static nk_csv_range range_of(const pass *work, int64_t index)
{
    const nk_csv_request *request = &work->survey->request;
    const int64_t offset = request->start.offset + index * work->survey->piece_bytes;
    return (nk_csv_range){.start = {offset, index == 0 ? request->start.line : NK_CSV_UNKNOWN_LINE},
                          .stop = NK_MIN(offset + work->survey->piece_bytes, work->survey->stop),
                          .max_rows = request->max_rows,
                          .width = request->width,
                          .surplus = request->surplus};
}

static nk_csv_cells cells_of(const job *piece, const nk_csv_surveyed *column)
{
    return nk_csv_cells_of(piece->grid, column->field, 0, piece->grid->rows);
}

static nk_status read_portion(nk_ctx *ctx, const pass *work, job *piece, int i, nk_csv_premise premise)
{
    const nk_csv_surveyed *column = &work->survey->columns[i];
    const nk_csv_cells cells = cells_of(piece, column);
    return nk_csv_portion_read(ctx, &column->converter, &cells, premise, piece->keeps, &piece->portions[i]);
}

static nk_status work_ahead(nk_ctx *ctx, pass *work, job *piece)
{
    const nk_csv_survey *survey = work->survey;
    const nk_csv_range range = range_of(work, piece->index);
    const nk_status status = nk_csv_grid_load(ctx, survey->text, &range, piece->grid);
    if (status == NK_NO_MEMORY || status == NK_IO || status == NK_CANCELLED)
        return status;
    piece->is_loaded = status == NK_OK;
    piece->keeps = atomic_load(&work->keeps);
    NK_SCRATCH_ZEROED(ctx, piece->portions, survey->column_count);
    for (int i = 0; piece->is_loaded && piece->grid->rows > 0 && i < survey->column_count; i++) {
        const nk_csv_premise premise = {.kind = atomic_load(&work->kinds[i]),
                                        .unit = survey->columns[i].facts.unit};
        if (work->due[i])
            NK_TRY(read_portion(ctx, work, piece, i, premise));
    }
    return NK_OK;
}

static bool was_guessed_right(const nk_csv_survey *survey, const job *piece)
{
    if (!piece->is_loaded || piece->index == 0)
        return piece->is_loaded;
    return piece->grid->start == survey->end.offset && survey->end.line > survey->text->last_skipped &&
           piece->grid->rows < survey->request.max_rows - survey->rows;
}

static nk_status note_long_records(nk_ctx *ctx, nk_csv_survey *survey, const nk_csv_grid *grid)
{
    NK_RESERVE(ctx, survey->long_records, survey->long_capacity, survey->long_count + grid->long_count);
    for (int64_t i = 0; i < grid->long_count; i++) {
        nk_csv_long_record record = grid->long_records[i];
        record.line += survey->end.line;
        record.row += survey->rows;
        survey->long_records[survey->long_count++] = record;
        if (survey->request.surplus == NK_CSV_REFUSE)
            return NK_FAIL(ctx, NK_VALUE,
                           "Expected %d fields in line %" PRId64 ", saw %" PRId64 " (line %" PRId64
                           ", column %d of '%s')",
                           grid->width, record.line + 1, record.fields, record.line + 1, grid->width + 1,
                           survey->text->file->path);
    }
    return NK_OK;
}

static nk_status note_misfit(nk_ctx *ctx, nk_csv_survey *survey, const job *piece, int i)
{
    nk_csv_surveyed *column = &survey->columns[i];
    const int64_t row = piece->portions[i].misfit;
    const nk_csv_cells cells = cells_of(piece, column);
    nk_csv_word cell = nk_csv_cell(&cells, row, false);
    cell.length = NK_MIN(cell.length, LONGEST_MISFIT);
    NK_ASSIGN_MEMORY(cell.data, nk_arena_copy(ctx, &survey->arena, cell.data, cell.length));
    const nk_csv_range range = {.start = survey->end,
                                .stop = piece->grid->end,
                                .is_known = true,
                                .max_rows = row + 1,
                                .width = survey->request.width,
                                .surplus = survey->request.surplus};
    NK_AUTO_GRID before = {.lines = row + 1};
    if (piece->grid->lines != piece->grid->rows)
        NK_TRY(nk_csv_grid_load(ctx, survey->text, &range, &before));
    column->facts.misfit = cell;
    column->facts.misfit_line = survey->end.line + before.lines;
    return NK_OK;
}

static nk_status settle_column(nk_ctx *ctx, pass *work, job *piece, int i)
{
    nk_csv_survey *survey = work->survey;
    nk_csv_surveyed *column = &survey->columns[i];
    nk_csv_facts *facts = &column->facts;
    const nk_csv_portion *portion = &piece->portions[i];
    const bool is_inferred = column->converter.want == NK_CSV_INFER;
    const bool sets_the_kind = piece->index == 0 && piece->is_loaded;
    if (!piece->is_loaded || !(sets_the_kind || nk_csv_facts_allow(facts, portion)))
        NK_TRY(read_portion(ctx, work, piece, i, nk_csv_facts_premise(facts)));
    if (!is_inferred && portion->kind != facts->kind)
        NK_TRY(note_misfit(ctx, survey, piece, i));
    work->spoiled[i] |= !nk_csv_facts_add(facts, portion) && survey->rows > 0;
    atomic_store(&work->kinds[i], facts->kind);
    survey->stats[survey->piece_count * survey->column_count + i] =
        (nk_csv_piece_stats){portion->min, portion->max, portion->notes.nulls};
    if (!is_inferred || !work->is_first)
        return NK_OK;
    const nk_csv_cells cells = cells_of(piece, column);
    return nk_csv_facts_count_blocks(ctx, facts, &column->converter, &cells, portion, survey->rows,
                                     survey->request.block_rows);
}

/* How many times what has been read, with this piece, the whole is likely to be. */
static double expected_growth(const nk_csv_survey *survey, const nk_csv_grid *grid)
{
    const int64_t start = survey->request.start.offset;
    const double by_bytes = (double)(survey->text->file->size - start) / (double)(grid->end - start);
    const double by_rows = (double)survey->request.max_rows / (double)(survey->rows + grid->rows);
    return NK_MIN(by_bytes, by_rows);
}

static bool is_stored(const pass *work, int i)
{
    return work->due[i] && !work->spoiled[i];
}

static nk_status place_portions(nk_ctx *ctx, pass *work, job *piece)
{
    nk_csv_survey *survey = work->survey;
    const double growth = expected_growth(survey, piece->grid);
    int64_t size = 0;
    bool moves = false;
    for (int i = 0; i < survey->column_count; i++) {
        if (!is_stored(work, i))
            continue;
        size += nk_csv_store_size(&survey->columns[i].store, &piece->portions[i]);
        moves |= nk_csv_store_must_move(&survey->columns[i].store, &piece->portions[i]);
    }
    if (moves && !nk_csv_turns_drain(&work->turns, piece->index))
        return NK_OK;
    if (moves && (double)size * growth > (double)survey->request.kept_bytes) {
        for (int i = 0; i < survey->column_count; i++)
            nk_csv_store_clear(&survey->columns[i].store);
        atomic_store(&work->keeps, survey->is_kept = false);
        return NK_OK;
    }
    NK_SCRATCH_ZEROED(ctx, piece->berths, survey->column_count);
    for (int i = 0; i < survey->column_count; i++) {
        if (is_stored(work, i))
            NK_TRY(nk_csv_store_place(ctx, &survey->columns[i].store, &piece->portions[i],
                                      growth > 1 ? growth * HEADROOM : 1, &piece->berths[i]));
    }
    return NK_OK;
}

static nk_status add_rows(nk_ctx *ctx, pass *work, job *piece)
{
    nk_csv_survey *survey = work->survey;
    NK_RESERVE(ctx, survey->pieces, survey->piece_capacity, survey->piece_count + 1);
    NK_RESERVE(ctx, survey->stats, survey->stats_capacity, (survey->piece_count + 1) * survey->column_count);
    for (int i = 0; i < survey->column_count; i++) {
        if (work->due[i])
            NK_TRY(settle_column(ctx, work, piece, i));
    }
    if (survey->is_kept)
        NK_TRY(place_portions(ctx, work, piece));
    survey->pieces[survey->piece_count++] = (nk_csv_piece){survey->end, piece->grid->end, piece->grid->rows};
    survey->rows += piece->grid->rows;
    return NK_OK;
}

static nk_status take_turn(nk_ctx *ctx, pass *work, job *piece)
{
    nk_csv_survey *survey = work->survey;
    const nk_csv_grid *grid = piece->grid;
    nk_csv_range range = range_of(work, piece->index);
    if (survey->end.offset >= range.stop || survey->rows == survey->request.max_rows)
        return NK_OK;
    piece->is_loaded = was_guessed_right(survey, piece);
    if (!piece->is_loaded) {
        range.start = survey->end;
        range.max_rows -= survey->rows;
        NK_TRY(nk_csv_grid_load(ctx, survey->text, &range, piece->grid));
    }
    NK_TRY(note_long_records(ctx, survey, grid));
    if (grid->rows > 0)
        NK_TRY(add_rows(ctx, work, piece));
    survey->has_short_records |= grid->has_short_records;
    nk_progress_add(ctx, grid->end - survey->end.offset);
    survey->end = (nk_csv_place){grid->end, survey->end.line + grid->lines};
    if (survey->rows == survey->request.max_rows)
        nk_csv_turns_stop(&work->turns);
    return NK_OK;
}

static nk_status do_job(nk_ctx *ctx, pass *work, job *piece)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_TRY(nk_ctx_check(ctx));
    NK_TRY(work_ahead(ctx, work, piece));
    if (!nk_csv_turns_await(&work->turns, piece->index))
        return NK_OK;
    NK_TRY(take_turn(ctx, work, piece));
    nk_csv_turns_pass(&work->turns);
    for (int i = 0; piece->berths && i < work->survey->column_count; i++) {
        if (piece->berths[i].values || piece->berths[i].mask)
            nk_csv_store_copy(&piece->berths[i], &piece->portions[i], piece->grid);
    }
    nk_csv_turns_finish(&work->turns);
    return NK_OK;
}

static nk_status do_jobs(nk_ctx *ctx, void *shared, int64_t unused)
{
    pass *work = shared;
    NK_AUTO_GRID grid = {0};
    while (!atomic_load(&work->turns.stopped)) {
        job piece = {.index = nk_csv_turns_take(&work->turns), .grid = &grid};
        if (piece.index >= work->piece_count)
            break;
        const nk_status status = do_job(ctx, work, &piece);
        if (status != NK_OK) {
            nk_csv_turns_stop(&work->turns);
            return status;
        }
    }
    return NK_OK;
}

static bool needs_another_pass(nk_csv_survey *survey, nk_csv_facts *facts, bool is_spoiled)
{
    if (facts->kind != NK_CSV_TIMES || !facts->notes.has_nanoseconds || facts->unit == NK_NANOSECOND)
        return is_spoiled && survey->is_kept;
    facts->unit = NK_NANOSECOND;
    return true;
}

nk_status nk_csv_survey_pass(nk_ctx *ctx, nk_csv_survey *survey, bool is_first, bool *due)
{
    NK_SCRATCH_SCOPE(ctx);
    pass work = {.survey = survey,
                 .is_first = is_first,
                 .due = due,
                 .keeps = survey->is_kept,
                 .turns = NK_CSV_TURNS_INITIALIZER};
    work.piece_count = (survey->stop - survey->request.start.offset - 1) / survey->piece_bytes + 1;
    NK_SCRATCH_ZEROED(ctx, work.spoiled, survey->column_count);
    NK_SCRATCH(ctx, work.kinds, survey->column_count);
    for (int i = 0; i < survey->column_count; i++) {
        atomic_init(&work.kinds[i], survey->columns[i].facts.kind);
        if (!due[i])
            continue;
        nk_csv_facts_restart(&survey->columns[i].facts);
        nk_csv_store_clear(&survey->columns[i].store);
    }
    survey->end = survey->request.start;
    survey->rows = survey->piece_count = survey->long_count = 0;
    nk_progress_begin(ctx, survey->stop - survey->end.offset);
    if (survey->request.max_rows > 0)
        NK_TRY(nk_parallel_for(ctx, survey->threads, do_jobs, &work));
    for (int i = 0; i < survey->column_count; i++)
        due[i] = needs_another_pass(survey, &survey->columns[i].facts, work.spoiled[i]);
    return NK_OK;
}
