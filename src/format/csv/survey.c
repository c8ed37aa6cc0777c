/* Setting up a survey, and repeating its pass for the columns whose kind changed too late. */
#include "format/csv/survey.h"

#include "format/csv/numbers.h"

enum {
    BYTES_PER_MORSEL_ROW = 16, /* so that a usual piece, its marks and its values stay in a core's cache */
    LARGEST_PIECE = 4 << 20,
    /* Under a memory limit, all the threads' pieces together are at most this share of it. */
    SHARE_OF_THE_LIMIT = 32,
    SMALLEST_LIMITED_PIECE = 16 << 10,
    /* A wide text's pieces have this many bytes for each column, so that their statistics stay small. */
    BYTES_PER_COLUMN = 256,
    WIDE = 1024,
    BYTES_PER_CELL = 16, /* a guess, by which a few rows get a small piece and one thread */
};

static void divide_work(const nk_ctx *ctx, nk_csv_survey *survey)
{
    const nk_csv_request *request = &survey->request;
    const int64_t width = request->width;
    const int64_t left = survey->stop - request->start.offset;
    const int64_t row_bytes = width * BYTES_PER_CELL;
    const int64_t expected =
        request->max_rows < left / row_bytes ? (request->max_rows + 1) * row_bytes : left;
    const int64_t allowed = nk_pool_limit(ctx->pool) / SHARE_OF_THE_LIMIT / ctx->settings.threads;
    int64_t bytes =
        NK_MIN(ctx->settings.morsel_rows, LARGEST_PIECE / BYTES_PER_MORSEL_ROW) * BYTES_PER_MORSEL_ROW;
    bytes = NK_MIN(bytes, NK_MAX(allowed, SMALLEST_LIMITED_PIECE));
    bytes = NK_MAX(bytes, width > WIDE ? width * BYTES_PER_COLUMN : 0);
    survey->piece_bytes = NK_MAX(1, NK_MIN(bytes, expected));
    survey->threads = (int)NK_MIN(ctx->settings.threads, expected / survey->piece_bytes);
}

static bool may_be_a_number(const nk_csv_text *text, nk_csv_word word)
{
    return nk_csv_number_spell(&text->options, word).spelling != NK_CSV_NO_NUMBER;
}

static nk_status set_null_words(nk_ctx *ctx, nk_csv_survey *survey, nk_csv_words words, nk_csv_converter *out)
{
    nk_csv_word_set *set;
    NK_ARENA_NEW(ctx, &survey->arena, set, 1);
    NK_TRY(nk_csv_word_set_init(ctx, &survey->arena, words, set));
    out->null_words = set;
    for (int64_t i = 0; i < words.count; i++)
        out->numbers_may_be_null |= may_be_a_number(survey->text, words.words[i]);
    return NK_OK;
}

static nk_status prepare(nk_ctx *ctx, nk_csv_survey *survey, const nk_csv_column *column,
                         nk_csv_converter *out)
{
    nk_arena *arena = &survey->arena;
    *out = (nk_csv_converter){.text = survey->text,
                              .want = column->want,
                              .numbers_may_be_null = column->null_number_count > 0,
                              .null_number_count = column->null_number_count};
    NK_ASSIGN_MEMORY(out->name, nk_arena_copy(ctx, arena, column->name, (int64_t)strlen(column->name) + 1));
    NK_TRY(set_null_words(ctx, survey, column->null_words, out));
    if (column->null_number_count > 0)
        NK_ASSIGN_MEMORY(out->null_numbers,
                         nk_arena_copy(ctx, arena, column->null_numbers,
                                       column->null_number_count * (int64_t)sizeof(double)));
    if (column->want == NK_CSV_WANT_TIMES) {
        nk_time_format *format;
        NK_ARENA_NEW(ctx, arena, format, 1);
        NK_TRY(nk_time_format_init(ctx, column->time_format, format));
        out->time_format = format;
    }
    return NK_OK;
}

static nk_status add_columns(nk_ctx *ctx, nk_csv_survey *survey, const nk_csv_request *request)
{
    NK_ARENA_ZEROED(ctx, &survey->arena, survey->columns, request->width);
    for (int field = 0; field < request->width; field++) {
        if (request->columns[field].want == NK_CSV_IGNORE)
            continue;
        nk_csv_surveyed *column = &survey->columns[survey->column_count++];
        column->field = field;
        column->facts = nk_csv_facts_new(nk_csv_first_kind(request->columns[field].want));
        NK_TRY(prepare(ctx, survey, &request->columns[field], &column->converter));
    }
    return NK_OK;
}

/* A kind only ever moves towards text, so there are at most three passes. */
static nk_status make_passes(nk_ctx *ctx, nk_csv_survey *survey)
{
    NK_SCRATCH_SCOPE(ctx);
    bool *due;
    NK_SCRATCH(ctx, due, survey->column_count);
    memset(due, true, (size_t)survey->column_count);
    NK_TRY(nk_csv_survey_pass(ctx, survey, true, due));
    for (int i = 0; i < survey->column_count; i++)
        nk_csv_facts_end_block(&survey->columns[i].facts);
    while (memchr(due, true, (size_t)survey->column_count))
        NK_TRY(nk_csv_survey_pass(ctx, survey, false, due));
    return NK_OK;
}

nk_status nk_csv_survey_new(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request,
                            nk_csv_survey **out)
{
    return nk_csv_survey_of_range(ctx, text, request, text->file->size, NULL, out);
}

nk_status nk_csv_survey_of_range(nk_ctx *ctx, nk_csv_text *text, const nk_csv_request *request, int64_t stop,
                                 const nk_csv_premise *premises, nk_csv_survey **out)
{
    if (request->width < 1 || request->width > NK_CSV_MAX_COLUMNS || request->block_rows < 1 ||
        request->start.offset < 0 || request->start.offset > text->file->size || request->start.line < 0)
        return NK_FAIL(ctx, NK_INVALID, "a survey needs a place in the text, and 1 to %d columns",
                       NK_CSV_MAX_COLUMNS);
    NK_AUTO(nk_csv_survey) *survey = NULL;
    NK_NEW_ZEROED(ctx, survey, 1);
    atomic_init(&survey->references, 1);
    survey->text = nk_csv_text_ref(text);
    survey->request = *request;
    survey->request.columns = NULL;
    survey->stop = NK_MAX(NK_MIN(stop, text->file->size), request->start.offset);
    survey->is_kept = request->kept_bytes > 0;
    divide_work(ctx, survey);
    NK_TRY(add_columns(ctx, survey, request));
    for (int i = 0; premises && i < survey->column_count; i++) {
        survey->columns[i].facts.kind = premises[i].kind;
        survey->columns[i].facts.unit = premises[i].unit;
    }
    NK_TRY(make_passes(ctx, survey));
    for (int i = 0; i < survey->column_count; i++) {
        nk_csv_surveyed *column = &survey->columns[i];
        NK_TRY(nk_csv_facts_type(ctx, &column->facts, &column->type));
        if (survey->is_kept)
            NK_TRY(nk_csv_store_finish(ctx, &column->store, column->type, column->facts.notes.nulls,
                                       &column->values));
    }
    *out = NK_MOVE(survey);
    return NK_OK;
}

nk_status nk_csv_survey_load(nk_ctx *ctx, const nk_csv_survey *survey, int64_t index, nk_csv_grid *grid)
{
    const nk_csv_piece *piece = &survey->pieces[index];
    const nk_csv_range range = {.start = piece->start,
                                .stop = piece->end,
                                .is_known = true,
                                .max_rows = piece->rows,
                                .width = survey->request.width,
                                .surplus = survey->request.surplus};
    NK_TRY(nk_csv_grid_load(ctx, survey->text, &range, grid));
    if (grid->rows != piece->rows)
        return NK_FAIL(ctx, NK_IO, "'%s' was changed after it was opened; read it again",
                       survey->text->file->path);
    return NK_OK;
}

nk_csv_survey *nk_csv_survey_ref(nk_csv_survey *survey)
{
    atomic_fetch_add(&survey->references, 1);
    return survey;
}

void nk_csv_survey_unref(nk_csv_survey *survey)
{
    if (!survey || atomic_fetch_sub(&survey->references, 1) != 1)
        return;
    for (int i = 0; i < survey->column_count; i++) {
        nk_csv_store_clear(&survey->columns[i].store);
        nk_array_unref(survey->columns[i].values);
    }
    nk_free(survey->pieces);
    nk_free(survey->stats);
    nk_free(survey->long_records);
    nk_csv_text_unref(survey->text);
    nk_arena_destroy(&survey->arena);
    nk_free(survey);
}
