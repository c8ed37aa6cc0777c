/* A CSV text as a fragment, whose scan tasks are the pieces that its survey found. A piece is cut into cells
 * once for all the columns of a scan, and a cell is converted only if its row is still wanted. */
#include "scan/csv_format.h"

#include <inttypes.h>

#include "scan/format.h"

typedef struct {
    nk_fragment base;
    nk_csv_survey *survey;
    nk_field fields[];
} csv_fragment;

typedef struct {
    const nk_csv_survey *survey;
    int piece;
    int column;
    nk_type type;
} csv_source;

typedef struct csv_reader csv_reader;
struct csv_reader {
    csv_source source;
    csv_reader *leader; /* whose grid it uses; NULL for its own */
    csv_source loaded;  /* what the grid holds */
    nk_csv_grid grid;
};

static const nk_csv_survey *survey_of(const nk_fragment *fragment)
{
    return ((const csv_fragment *)fragment)->survey;
}

static void close_fragment(nk_fragment *fragment)
{
    nk_csv_survey_unref(((csv_fragment *)fragment)->survey);
    nk_free(fragment);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return survey_of(fragment)->pieces[task].rows;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    const nk_csv_survey *survey = survey_of(task->fragment);
    const nk_csv_surveyed *surveyed = &survey->columns[column];
    const nk_csv_piece_stats *piece = &survey->stats[(int64_t)task->index * survey->column_count + column];
    const bool is_doubtful =
        surveyed->facts.kind == NK_CSV_FLOATS && surveyed->facts.notes.depends_on_company;
    nk_column_stats stats = {.null_count =
                                 surveyed->facts.kind == NK_CSV_TEXT || is_doubtful ? -1 : piece->nulls};
    if ((surveyed->type.id == NK_INT64 || surveyed->type.id == NK_TIMESTAMP) && piece->min <= piece->max) {
        stats.min = (nk_scalar){.type = surveyed->type, .valid = true, .value.int64 = piece->min};
        stats.max = (nk_scalar){.type = surveyed->type, .valid = true, .value.int64 = piece->max};
    }
    return stats;
}

/* That of whole lines. */
static double task_text_bytes(const nk_scan_task *task, int column)
{
    const nk_csv_piece *piece = &survey_of(task->fragment)->pieces[task->index];
    return (double)(piece->end - piece->start.offset);
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    *out = -1;
    return NK_OK;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    csv_source *source;
    NK_NEW(ctx, source, 1);
    *source = (csv_source){survey_of(task->fragment), task->index, column, type};
    *out = source;
    return NK_OK;
}

static void reader_follow(void *reader, void *leader)
{
    ((csv_reader *)reader)->leader = leader;
}

static void reader_attach(void *reader, void *source)
{
    ((csv_reader *)reader)->source = *(const csv_source *)source;
}

static nk_status load(nk_ctx *ctx, csv_reader *holder, const csv_source *source)
{
    if (holder->loaded.survey == source->survey && holder->loaded.piece == source->piece)
        return NK_OK;
    holder->loaded.survey = NULL;
    NK_TRY(nk_csv_survey_load(ctx, source->survey, source->piece, &holder->grid));
    holder->loaded = *source;
    return NK_OK;
}

/* Returns how many cells fit. */
static int64_t convert(const nk_csv_surveyed *column, const nk_csv_cells *cells, void *values, uint8_t *valid,
                       nk_csv_notes *notes)
{
    const nk_csv_convert_kernels *kernels = NK_KERNELS(nk_csv_convert_kernels);
    switch (column->facts.kind) {
    case NK_CSV_INTEGERS:
        return kernels->integers(&column->converter, cells, values, valid, notes);
    case NK_CSV_BOOLEANS:
        return kernels->booleans(&column->converter, cells, values, valid, notes);
    case NK_CSV_TIMES:
        return kernels->times(&column->converter, cells, column->facts.unit, values, valid, notes);
    case NK_CSV_TEXT:
        kernels->strings(&column->converter, cells, values, valid, notes);
        return cells->count;
    default:
        return kernels->floats(&column->converter, cells, values, valid, notes);
    }
}

static nk_status read_rows(nk_ctx *ctx, void *opaque, const nk_rows *rows, nk_vector *out)
{
    csv_reader *reader = opaque;
    csv_reader *holder = reader->leader ? reader->leader : reader;
    const csv_source *source = &reader->source;
    const nk_csv_surveyed *column = &source->survey->columns[source->column];
    NK_TRY(load(ctx, holder, source));
    nk_csv_cells cells = nk_csv_cells_of(&holder->grid, column->field, rows->first, rows->count);
    cells.picks = rows->picks;
    nk_csv_notes notes = {0};
    char *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, rows->count * nk_type_width(source->type));
    NK_SCRATCH(ctx, valid, rows->count);
    memset(valid, 1, (size_t)rows->count);
    if (convert(column, &cells, values, valid, &notes) < rows->count)
        return NK_FAIL(ctx, NK_IO,
                       "column '%s' of '%s' was changed after it was opened, from line %" PRId64 " on",
                       column->converter.name, source->survey->text->file->path,
                       source->survey->pieces[source->piece].start.line + 1);
    *out = nk_vector_flat(source->type, rows->count, values, notes.nulls ? valid : NULL);
    return NK_OK;
}

static void reader_destroy(void *reader)
{
    nk_csv_grid_destroy(&((csv_reader *)reader)->grid);
}

static void digest_words(nk_digest *digest, const nk_csv_word_set *set)
{
    NK_DIGEST_NUMBERS(digest, set->has_empty, set->count);
    for (int64_t i = 0; i < set->count; i++)
        nk_digest_bytes(digest, set->sorted[i].data, set->sorted[i].length);
}

static nk_status digest_fragment(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest)
{
    const nk_csv_survey *survey = survey_of(fragment);
    const nk_csv_request *request = &survey->request;
    const nk_csv_options *options = &survey->text->options;
    NK_DIGEST_NUMBERS(digest, request->start.offset, request->start.line, request->width, request->surplus);
    NK_DIGEST_NUMBERS(digest, options->separator, options->terminator, options->quote, options->escape,
                      options->comment, options->double_quote, options->skip_initial_space,
                      options->skip_blank_lines, options->skip_first, options->decimal, options->thousands,
                      options->rounding, options->infers_no_integers);
    nk_digest_bytes(digest, options->skip_lines, options->skip_count * (int64_t)sizeof *options->skip_lines);
    digest_words(digest, &survey->text->true_words);
    digest_words(digest, &survey->text->false_words);
    for (int i = 0; i < survey->column_count; i++) {
        const nk_csv_converter *converter = &survey->columns[i].converter;
        NK_DIGEST_NUMBERS(digest, survey->columns[i].field, converter->want);
        digest_words(digest, converter->null_words);
        nk_digest_bytes(digest, converter->null_numbers,
                        converter->null_number_count * (int64_t)sizeof(double));
        nk_digest_text(digest, converter->time_format ? converter->time_format->text : NULL);
        NK_DIGEST_NUMBERS(digest, converter->time_format && converter->time_format->is_iso);
    }
    return nk_file_digest(ctx, survey->text->file, digest);
}

static const nk_format csv_format = {
    .close = close_fragment,
    .digest = digest_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .source_new = source_new,
    .source_free = nk_free,
    .reader_size = sizeof(csv_reader),
    .reader_follow = reader_follow,
    .reader_attach = reader_attach,
    .read = read_rows,
    .reader_destroy = reader_destroy,
};

nk_status nk_dataset_of_csv(nk_ctx *ctx, nk_csv_survey *survey, nk_dataset **out)
{
    if (survey->piece_count > INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' has too many pieces", survey->text->file->path);
    csv_fragment *fragment;
    NK_ASSIGN_MEMORY(fragment,
                     nk_alloc(ctx, (int64_t)(sizeof *fragment + survey->column_count * sizeof(nk_field)), 1));
    for (int i = 0; i < survey->column_count; i++) {
        const nk_csv_surveyed *column = &survey->columns[i];
        const bool nullable = column->facts.kind == NK_CSV_TEXT || column->facts.notes.nulls > 0 ||
                              (column->facts.kind == NK_CSV_FLOATS && column->facts.notes.depends_on_company);
        fragment->fields[i] = (nk_field){column->converter.name, column->type, nullable};
    }
    fragment->survey = nk_csv_survey_ref(survey);
    fragment->base = (nk_fragment){.format = &csv_format,
                                   .name = survey->text->file->path,
                                   .column_count = survey->column_count,
                                   .fields = fragment->fields,
                                   .task_count = (int)survey->piece_count};
    return nk_dataset_of_fragment(ctx, &fragment->base, out);
}
