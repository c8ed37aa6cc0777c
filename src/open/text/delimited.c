/* Delimited text as columns: read by the CSV reader with the layout that was found, and then tidied. */
#include <inttypes.h>

#include "fs/prefix.h"
#include "open/probe.h"
#include "open/text/detection.h"
#include "scan/csv_format.h"

/* pandas' own. */
static const char *const NULL_WORDS[] = {
    "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN",
    "<NA>", "N/A",      "NA",  "NULL",    "NaN",      "None", "n/a",  "nan",    "null",
};

enum {
    FIRST_ROWS = 200,
    MOST_CONDITIONS = NK_MAX_EXPR_SIZE / 4,
};

typedef struct {
    const nk_detection *detection;
    const nk_text_layout *layout;
    nk_csv_column *columns;
    bool *has_points; /* by column: a value such as 1.5 proves what its point is */
    bool is_told;     /* that a point parts thousands */
    bool doubts_points;
} reading;

static nk_status list_null_words(nk_ctx *ctx, const nk_choices *choices, nk_csv_words *out)
{
    nk_csv_word *words;
    int64_t count = 0;
    NK_SCRATCH(ctx, words, choices->null_words.count + NK_COUNT(NULL_WORDS) + 1);
    words[count++] = nk_word_of("");
    for (int64_t i = 0; i < choices->null_words.count; i++)
        words[count++] = choices->null_words.words[i];
    for (int i = 0; choices->keeps_null_words && i < NK_COUNT(NULL_WORDS); i++)
        words[count++] = nk_word_of(NULL_WORDS[i]);
    *out = (nk_csv_words){count, words};
    return NK_OK;
}

static bool has_comma_fractions(nk_looks *looks, nk_records rows)
{
    for (const nk_record *row = rows.items; row < rows.items + rows.count; row++) {
        for (const nk_csv_word *cell = row->cells; cell < row->cells + row->count; cell++) {
            if (nk_word_count(*cell, ',') && nk_looks_like(looks, NK_LIKE_COMMA_FRACTION, *cell))
                return true;
        }
    }
    return false;
}

/* A point may part thousands, so floats count as text until a value proves otherwise. */
static void look_at_points(reading *self, int column)
{
    nk_looks *looks = self->detection->looks;
    const nk_records rows = self->layout->rows;
    bool has_grouped = false;
    for (int64_t row = 0; row < rows.count && !self->has_points[column]; row++) {
        const nk_csv_word cell = nk_record_cell(&rows.items[row], column);
        if (!nk_word_count(cell, '.') || !nk_looks_like(looks, NK_LIKE_POINT_FRACTION, cell))
            continue;
        has_grouped = nk_looks_like(looks, NK_LIKE_POINT_GROUPED, cell);
        self->has_points[column] = !has_grouped;
    }
    if (self->doubts_points && has_grouped)
        self->columns[column].want = NK_CSV_WANT_TEXT;
}

static nk_status plan_columns(reading *self)
{
    nk_ctx *ctx = self->detection->ctx;
    const nk_choices *choices = self->detection->choices;
    const nk_text_layout *layout = self->layout;
    nk_csv_words null_words;
    NK_TRY(list_null_words(ctx, choices, &null_words));
    NK_SCRATCH(ctx, self->columns, layout->width);
    NK_SCRATCH_ZEROED(ctx, self->has_points, layout->width);
    self->is_told = choices->decimal == ',' || choices->thousands == '.';
    self->doubts_points =
        self->is_told ||
        (choices->decimal == NK_UNSAID &&
         (layout->options.separator == ';' || has_comma_fractions(self->detection->looks, layout->rows)));
    for (int i = 0; i < layout->width; i++) {
        const bool is_text = nk_choices_keep_text(choices, layout->names[i]);
        self->columns[i] =
            (nk_csv_column){layout->names[i], is_text ? NK_CSV_WANT_TEXT : NK_CSV_INFER, null_words};
        look_at_points(self, i);
    }
    for (int i = 0; i < choices->text_count; i++) {
        int column = 0;
        while (column < layout->width && strcmp(layout->names[column], choices->texts[i]) != 0)
            column++;
        if (column == layout->width)
            NK_TRY(NK_FOUND(self->detection, NK_FINDING_UNUSUAL,
                            "no column %s for %s=", NK_QUOTED(choices->texts[i]), choices->text_setting));
    }
    return NK_OK;
}

static nk_status survey(const reading *self, nk_csv_text *text, nk_csv_survey **out)
{
    const nk_detection *detection = self->detection;
    const nk_csv_request request = {.start = self->layout->start,
                                    .max_rows = detection->most_rows,
                                    .width = self->layout->width,
                                    .columns = self->columns,
                                    .surplus = NK_CSV_REFUSE,
                                    .block_rows = INT64_MAX,
                                    .kept_bytes = detection->choices->kept_bytes};
    nk_csv_survey_unref(NK_MOVE(*out));
    const nk_status status = nk_csv_survey_new(detection->ctx, text, &request, out);
    if (status == NK_VALUE) {
        detection->table->may_lack_text |= strncmp(detection->ctx->error.message, "EOF", 3) == 0;
        nk_error_prefix(detection->ctx, "%s cannot be read", detection->path);
    }
    return status;
}

/* Makes text of the floats that are in doubt and of integers that no type holds, and says if there are any.
 */
static bool doubt_numbers(const reading *self, const nk_csv_survey *found)
{
    bool any = false;
    for (int i = 0; i < found->column_count; i++) {
        const nk_csv_facts *facts = &found->columns[i].facts;
        const nk_csv_notes *notes = &facts->notes;
        const bool are_floats = facts->kind == NK_CSV_FLOATS;
        const bool are_too_large = notes->past_unsigned || (notes->past_signed && notes->has_minus);
        if ((are_floats && self->doubts_points && (self->is_told || !self->has_points[i])) ||
            (facts->kind == NK_CSV_INTEGERS && are_too_large)) {
            self->columns[i].want = NK_CSV_WANT_TEXT;
            any = true;
        } else if (are_floats && self->has_points[i]) {
            self->detection->table->proven.decimal = '.';
        }
    }
    return any;
}

static nk_status make_dataset(nk_ctx *ctx, nk_csv_survey *found, nk_dataset **out)
{
    if (!found->is_kept || found->rows == 0)
        return nk_dataset_of_csv(ctx, found, out);
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, found->rows, found->column_count, &table));
    for (int i = 0; i < found->column_count; i++) {
        const nk_csv_surveyed *column = &found->columns[i];
        NK_TRY(nk_table_set_column(ctx, table, i, column->converter.name, column->type, 1, &column->values));
    }
    return nk_dataset_of_table(ctx, table, out);
}

static nk_status drop_empty_rows(const nk_detection *self, nk_probe *probe, nk_plan **plan)
{
    const int width = (*plan)->column_count;
    for (int i = 0; i < width; i++) {
        if (!(*plan)->fields[i].nullable)
            return NK_OK;
    }
    if (width < 2 || width > MOST_CONDITIONS)
        return NK_OK;
    nk_expr **nulls;
    NK_SCRATCH(self->ctx, nulls, width);
    for (int i = 0; i < width; i++)
        nulls[i] = NK_PROBE_CALL(probe, "is_null", nk_probe_column(probe, *plan, i));
    nk_expr *is_empty = nk_probe_all(probe, width, nulls);
    nk_expr *any = nk_probe_literal(probe, (nk_scalar){nk_type_of(NK_BOOL), true});
    int64_t *empty;
    NK_TRY(nk_probe_count(probe, nk_probe_filter(probe, *plan, is_empty), 1, &any, &empty));
    if (*empty == 0)
        return NK_OK;
    *plan = nk_probe_filter(probe, *plan, NK_PROBE_CALL(probe, "not", is_empty));
    self->table->rows -= *empty;
    NK_TRY(probe->status);
    return NK_FOUND(self, NK_FINDING_UNUSUAL, "%" PRId64 " empty row%s, left out", *empty,
                    *empty > 1 ? "s" : "");
}

/* The first rows show values in most columns, and the others are counted through. */
static nk_status find_empty_columns(nk_probe *probe, nk_plan *plan, bool *is_empty)
{
    nk_expr **doubtful;
    int count = 0;
    nk_batch first = {0};
    NK_SCRATCH(probe->ctx, doubtful, plan->column_count);
    NK_TRY(nk_probe_run(probe, nk_probe_limit(probe, plan, FIRST_ROWS), &first));
    for (int i = 0; i < first.column_count; i++) {
        const uint8_t *valid = first.columns[i].valid;
        is_empty[i] = first.rows == 0 || (valid && !memchr(valid, 1, (size_t)first.rows));
        if (is_empty[i] && first.rows == FIRST_ROWS)
            doubtful[count++] = nk_probe_column(probe, plan, i);
    }
    int64_t *counts;
    NK_TRY(nk_probe_count(probe, plan, count, doubtful, &counts));
    for (int i = 0; i < count; i++)
        is_empty[doubtful[i]->column] = counts[i] == 0;
    return NK_OK;
}

/* Without empty rows, the remarks below, and columns that have neither a name nor a value. */
static nk_status tidy(const nk_detection *self, const nk_text_layout *layout)
{
    nk_ctx *ctx = self->ctx;
    nk_text_table *table = self->table;
    NK_AUTO_PROBE probe = {ctx};
    nk_plan *plan = nk_probe_scan(&probe, table->dataset);
    NK_TRY(probe.status);
    table->rows = nk_dataset_rows(table->dataset);
    NK_TRY(drop_empty_rows(self, &probe, &plan));
    if (layout->footers) {
        table->rows = NK_MAX(table->rows - layout->footers, 0);
        plan = nk_probe_limit(&probe, plan, table->rows);
        NK_TRY(probe.status);
    }
    bool *is_empty;
    nk_expr **columns;
    const char **names;
    NK_SCRATCH_ZEROED(ctx, is_empty, layout->width);
    NK_SCRATCH(ctx, columns, layout->width);
    NK_SCRATCH(ctx, names, layout->width);
    NK_NEW(ctx, table->holdings, layout->width);
    NK_TRY(find_empty_columns(&probe, plan, is_empty));
    int count = 0;
    for (int i = 0; i < layout->width; i++) {
        if (is_empty[i] && layout->is_unnamed[i])
            continue;
        names[count] = layout->names[i];
        table->holdings[count] = is_empty[i] ? NK_HOLDS_NOTHING : NK_HOLDS_VALUES;
        columns[count++] = is_empty[i] ? nk_probe_literal(&probe, (nk_scalar){nk_type_of(NK_FLOAT64)})
                                       : nk_probe_column(&probe, plan, i);
    }
    if (count < layout->width)
        NK_TRY(NK_FOUND(self, NK_FINDING_UNUSUAL, "columns without a name or a value, left out"));
    return nk_probe_keep(&probe, nk_probe_project(&probe, plan, count, columns, names), &table->plan);
}

nk_status nk_read_delimited(const nk_detection *self, const nk_sample *sample)
{
    nk_ctx *ctx = self->ctx;
    nk_text_layout layout;
    NK_TRY(nk_find_layout(self, sample, &layout));
    reading work = {self, &layout};
    NK_TRY(plan_columns(&work));

    nk_file *file;
    NK_AUTO(nk_csv_text) *text = NULL;
    NK_AUTO(nk_csv_survey) *found = NULL;
    NK_TRY(nk_prefix_new(ctx, sample->text, sample->text->size, &file));
    NK_TRY(nk_csv_text_new(ctx, file, &layout.options, &text));
    NK_TRY(survey(&work, text, &found));
    if (doubt_numbers(&work, found))
        NK_TRY(survey(&work, text, &found));
    NK_TRY(make_dataset(ctx, found, &self->table->dataset));
    NK_TRY(tidy(self, &layout));
    return nk_convert_values(self, layout.options.separator);
}
