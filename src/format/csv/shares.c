/* The ranks go over the text twice. Each time a rank guesses what those before it will find, and goes again
 * if it guessed wrongly; the first wrong guess is always put right, so that ends.
 *
 *   counting   the guess is where its range's first record starts. It only cuts the text into records;
 *   surveying  the guess is the kind that each column has reached. The ranges now start where one of pandas'
 *              blocks does, so the facts of all are their sum.
 *
 * If anything is wrong with the text, every rank surveys it from the start, to find the first fault. */
#include "format/csv/shares.h"

#include "cluster/collectives.h"

enum {
    HEAD_BYTES = 256 << 10, /* from which the kinds are guessed */
    GUESSING_BYTES = 64 << 10,
};

typedef struct {
    nk_csv_text *text;
    nk_csv_request request;
    nk_csv_survey *own; /* of this rank's range */
    bool has_fault;
    nk_csv_survey *whole;
} team;

/* A fault of the text is no failure here, since it may come from a wrong guess. */
static nk_status unless_fault_of_text(nk_status status)
{
    return status == NK_NO_MEMORY || status == NK_IO || status == NK_CANCELLED ? status : NK_OK;
}

/* Such a fault leaves `own` NULL. */
static nk_status survey_range(nk_ctx *ctx, team *self, nk_csv_request request, nk_csv_place start,
                              int64_t stop, const nk_csv_premise *premises)
{
    nk_csv_survey_unref(NK_MOVE(self->own));
    request.start = start;
    const nk_status status = nk_csv_survey_of_range(ctx, self->text, &request, stop, premises, &self->own);
    return unless_fault_of_text(status);
}

typedef struct {
    nk_csv_place start; /* its line is made up if it was guessed */
    nk_csv_place end;
    int64_t rows;
    int64_t has_failed;
} count;

static int64_t cut_for(const nk_ctx *ctx, const team *self, int rank)
{
    const int64_t start = self->request.start.offset;
    return start + (int64_t)((nk_int128)(self->text->file->size - start) * rank / nk_ranks(ctx));
}

static nk_status guess_start(nk_ctx *ctx, const team *self, nk_csv_place *out)
{
    const int64_t offset = cut_for(ctx, self, nk_rank(ctx));
    *out = self->request.start;
    if (offset == out->offset)
        return NK_OK;
    const nk_csv_range range = {.start = {offset, NK_CSV_UNKNOWN_LINE},
                                .stop = offset + GUESSING_BYTES,
                                .max_rows = 1,
                                .width = self->request.width,
                                .surplus = NK_CSV_CUT};
    NK_AUTO_GRID grid = {.start = offset};
    const nk_status status = nk_csv_grid_load(ctx, self->text, &range, &grid);
    *out = (nk_csv_place){grid.start, self->text->last_skipped + 1};
    return unless_fault_of_text(status);
}

static nk_status count_from(nk_ctx *ctx, team *self, nk_csv_place start, count *out)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_csv_request request = self->request;
    nk_csv_column *ignored;
    NK_SCRATCH_ZEROED(ctx, ignored, request.width);
    request.columns = ignored;
    NK_TRY(survey_range(ctx, self, request, start, cut_for(ctx, self, nk_rank(ctx) + 1), NULL));
    *out = self->own ? (count){start, self->own->end, self->own->rows} : (count){start, .has_failed = true};
    return NK_OK;
}

static bool stands_for(const nk_csv_text *text, nk_csv_place guessed, nk_csv_place place)
{
    return guessed.offset == place.offset &&
           (guessed.line == place.line || NK_MIN(guessed.line, place.line) > text->last_skipped);
}

typedef struct {
    nk_csv_place start; /* of this rank's range */
    int64_t first_row;
    int64_t all_rows;
} standing;

static nk_status count_rows(nk_ctx *ctx, team *self, standing *out)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_csv_place place;
    count own, *all;
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    NK_TRY(guess_start(ctx, self, &place));
    NK_TRY(count_from(ctx, self, place, &own));
    place = self->request.start;
    *out = (standing){0};
    for (int rank = 0; rank < nk_ranks(ctx) && !self->has_fault;) {
        NK_TRY(nk_all_gather(ctx, &own, sizeof own, all));
        for (; rank < nk_ranks(ctx) && !self->has_fault && stands_for(self->text, all[rank].start, place);
             rank++) {
            if (rank == nk_rank(ctx))
                *out = (standing){place, out->all_rows, out->all_rows};
            self->has_fault = all[rank].has_failed;
            place =
                (nk_csv_place){all[rank].end.offset, place.line + all[rank].end.line - all[rank].start.line};
            out->all_rows += all[rank].rows;
        }
        if (rank == nk_rank(ctx) && !self->has_fault)
            NK_TRY(count_from(ctx, self, place, &own));
    }
    return NK_OK;
}

/* Where the first block starts among the rows that this rank has counted; its offset is -1 if none does. */
static nk_status find_block(nk_ctx *ctx, const team *self, const standing *at, nk_csv_place *out)
{
    const nk_csv_survey *counted = self->own;
    const int64_t block_rows = self->request.block_rows;
    int64_t skipped = at->all_rows > block_rows ? (block_rows - at->first_row % block_rows) % block_rows : 0;
    *out = at->start;
    if (nk_rank(ctx) > 0 && skipped >= counted->rows)
        out->offset = -1;
    if (skipped == 0 || out->offset < 0)
        return NK_OK;
    const nk_csv_piece *piece = counted->pieces;
    for (; skipped > piece->rows; piece++)
        skipped -= piece->rows;
    const int64_t line = piece->start.line - counted->request.start.line + at->start.line;
    const nk_csv_range range = {.start = {piece->start.offset, line},
                                .stop = piece->end,
                                .is_known = true,
                                .max_rows = skipped,
                                .width = self->request.width,
                                .surplus = self->request.surplus};
    NK_AUTO_GRID grid = {0};
    NK_TRY(nk_csv_grid_load(ctx, self->text, &range, &grid));
    *out = (nk_csv_place){grid.end, line + grid.lines};
    return NK_OK;
}

static nk_status choose_range(nk_ctx *ctx, const team *self, const standing *at, nk_csv_place *start,
                              int64_t *stop)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *starts;
    NK_SCRATCH(ctx, starts, nk_ranks(ctx));
    NK_TRY(find_block(ctx, self, at, start));
    NK_TRY(nk_all_gather(ctx, &start->offset, sizeof start->offset, starts));
    *stop = self->text->file->size;
    for (int rank = nk_ranks(ctx) - 1; rank > nk_rank(ctx); rank--)
        *stop = starts[rank] < 0 ? *stop : starts[rank];
    if (start->offset < 0)
        *start = (nk_csv_place){*stop, 0};
    return NK_OK;
}

/* What a rank tells of one column of its range. */
typedef struct {
    nk_csv_kind premise;
    int64_t rows; /* -1 if the survey failed */
    nk_csv_facts facts;
} finding;

/* Whether the rank must go again, on the premises that are left in `premises`. `*is_over` if none must. */
static bool review_column(const nk_ctx *ctx, team *self, const finding *all, int column,
                          nk_csv_premise *premise, bool *is_over)
{
    const int columns = self->whole->column_count;
    nk_csv_facts so_far = nk_csv_facts_new(nk_csv_first_kind(self->whole->columns[column].converter.want));
    for (int rank = 0; rank < nk_ranks(ctx); rank++) {
        const finding *found = &all[(int64_t)rank * columns + column];
        const nk_csv_notes *notes = &found->facts.notes;
        self->has_fault |=
            found->rows < 0 || found->facts.misfit_line ||
            (notes->has_offset && so_far.notes.has_offset && notes->offset != so_far.notes.offset);
        so_far.notes = notes->has_offset ? *notes : so_far.notes;
        so_far.unit = NK_MAX(so_far.unit, found->facts.unit);
    }
    bool goes_again = false;
    for (int rank = 0; rank < nk_ranks(ctx); rank++) {
        const finding *found = &all[(int64_t)rank * columns + column];
        const bool is_right = found->premise == so_far.kind && found->facts.unit == so_far.unit;
        if (rank == nk_rank(ctx))
            *premise = (nk_csv_premise){so_far.kind, so_far.unit};
        if (found->rows <= 0)
            continue;
        *is_over &= is_right;
        goes_again |= !is_right && rank == nk_rank(ctx);
        so_far.kind = NK_MAX(so_far.kind, found->facts.kind);
    }
    return goes_again;
}

static nk_status guess_premises(nk_ctx *ctx, team *self, nk_csv_premise *premises)
{
    const nk_csv_place start = self->request.start;
    NK_TRY(
        survey_range(ctx, self, self->request, start, start.offset + (nk_rank(ctx) ? HEAD_BYTES : 0), NULL));
    for (int i = 0; i < self->whole->column_count; i++) {
        const bool is_guessed = self->own && self->whole->columns[i].converter.want == NK_CSV_INFER;
        const nk_csv_facts *facts = &(is_guessed ? self->own : self->whole)->columns[i].facts;
        premises[i] = (nk_csv_premise){facts->kind, facts->unit};
    }
    return NK_OK;
}

/* Leaves every rank's findings in `all`. */
static nk_status survey_share(nk_ctx *ctx, team *self, nk_csv_place start, int64_t stop, finding *all)
{
    NK_SCRATCH_SCOPE(ctx);
    const int columns = self->whole->column_count;
    nk_csv_premise *premises;
    finding *own;
    NK_SCRATCH(ctx, premises, columns);
    NK_SCRATCH_ZEROED(ctx, own, columns);
    NK_TRY(guess_premises(ctx, self, premises));
    for (bool goes = true, is_over = false; !is_over && !self->has_fault;) {
        if (goes)
            NK_TRY(survey_range(ctx, self, self->request, start, stop, premises));
        for (int i = 0; goes && i < columns; i++)
            own[i] = self->own ? (finding){premises[i].kind, self->own->rows, self->own->columns[i].facts}
                               : (finding){.rows = -1};
        NK_TRY(nk_all_gather(ctx, own, columns * (int64_t)sizeof *own, all));
        goes = false;
        is_over = true;
        for (int i = 0; i < columns; i++)
            goes |= review_column(ctx, self, all, i, &premises[i], &is_over);
    }
    return NK_OK;
}

static nk_status sum_facts(nk_ctx *ctx, nk_csv_survey *whole, const finding *all)
{
    for (int i = 0; i < whole->column_count; i++) {
        nk_csv_surveyed *column = &whole->columns[i];
        bool is_first = true;
        for (int rank = 0; rank < nk_ranks(ctx); rank++) {
            const finding *found = &all[(int64_t)rank * whole->column_count + i];
            if (found->rows > 0 && is_first)
                column->facts = found->facts;
            else if (found->rows > 0)
                nk_csv_facts_append(&column->facts, &found->facts);
            is_first &= found->rows == 0;
        }
        NK_TRY(nk_csv_facts_type(ctx, &column->facts, &column->type));
    }
    return NK_OK;
}

/* Every rank's list, end to end, from nk_alloc. */
static nk_status gather_lists(nk_ctx *ctx, const void *own, int64_t size, void **out, int64_t *total)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_bytes *lists;
    NK_TRY(nk_all_gather_bytes(ctx, size ? own : "", size, &lists));
    *total = 0;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        *total += nk_bytes_left(&lists[rank]);
    nk_free(NK_MOVE(*out));
    NK_ASSIGN_MEMORY(*out, nk_alloc(ctx, *total + 1, 1));
    char *to = *out;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        to = mempcpy(to, lists[rank].next, (size_t)nk_bytes_left(&lists[rank]));
    return NK_OK;
}

static nk_status sum_records(nk_ctx *ctx, nk_csv_survey *whole, nk_csv_survey *own)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *rows, *shorts, size;
    nk_csv_place *ends;
    NK_SCRATCH(ctx, ends, nk_ranks(ctx));
    NK_TRY(nk_all_starts(ctx, own->rows, &rows));
    NK_TRY(nk_all_starts(ctx, own->has_short_records, &shorts));
    NK_TRY(nk_all_gather(ctx, &own->end, sizeof own->end, ends));
    whole->rows = rows[nk_ranks(ctx)];
    whole->has_short_records = shorts[nk_ranks(ctx)] > 0;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        whole->end = ends[rank].line > whole->end.line ? ends[rank] : whole->end;
    for (int64_t i = 0; i < own->long_count; i++)
        own->long_records[i].row += rows[nk_rank(ctx)];

    void *list = NK_MOVE(whole->pieces);
    nk_status status =
        gather_lists(ctx, own->pieces, own->piece_count * (int64_t)sizeof *own->pieces, &list, &size);
    whole->pieces = list;
    NK_TRY(status);
    whole->piece_count = size / (int64_t)sizeof *own->pieces;

    list = NK_MOVE(whole->stats);
    status = gather_lists(ctx, own->stats, own->piece_count * own->column_count * (int64_t)sizeof *own->stats,
                          &list, &size);
    whole->stats = list;
    NK_TRY(status);

    list = NK_MOVE(whole->long_records);
    status = gather_lists(ctx, own->long_records, own->long_count * (int64_t)sizeof *own->long_records, &list,
                          &size);
    whole->long_records = list;
    NK_TRY(status);
    whole->long_count = size / (int64_t)sizeof *own->long_records;
    return NK_OK;
}

static nk_status survey_together(nk_ctx *ctx, void *state)
{
    NK_SCRATCH_SCOPE(ctx);
    team *self = state;
    standing at;
    NK_TRY(nk_csv_survey_of_range(ctx, self->text, &self->request, 0, NULL, &self->whole));
    finding *all;
    NK_SCRATCH(ctx, all, (int64_t)nk_ranks(ctx) * self->whole->column_count);
    self->has_fault = self->whole->column_count == 0;
    if (!self->has_fault)
        NK_TRY(count_rows(ctx, self, &at));
    if (!self->has_fault) {
        nk_csv_place start;
        int64_t stop;
        NK_TRY(choose_range(ctx, self, &at, &start, &stop));
        NK_TRY(survey_share(ctx, self, start, stop, all));
    }
    if (self->has_fault) {
        nk_csv_survey_unref(NK_MOVE(self->whole));
        return nk_csv_survey_new(ctx, self->text, &self->request, &self->whole);
    }
    NK_TRY(sum_facts(ctx, self->whole, all));
    return sum_records(ctx, self->whole, self->own);
}

nk_status nk_csv_survey_together(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request,
                                 nk_csv_survey **out)
{
    team self = {text, *request};
    self.request.kept_bytes = 0;
    nk_digest digest = {0};
    NK_DIGEST_NUMBERS(&digest, request->start.offset, request->width, request->block_rows);
    for (int i = 0; i < request->width; i++)
        NK_DIGEST_NUMBERS(&digest, request->columns[i].want);
    NK_TRY(nk_file_digest_ends(ctx, text->file, &digest));
    const nk_status status =
        nk_together(ctx, "the reading of a CSV file", digest.words[0], survey_together, &self);
    nk_csv_survey_unref(self.own);
    if (status == NK_OK)
        *out = self.whole;
    else
        nk_csv_survey_unref(self.whole);
    return status;
}
