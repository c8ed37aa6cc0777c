/* Where the table is in a sample of delimited text: its header, its names, and the lines around it. */
#include <inttypes.h>
#include <stdio.h>

#include "kernel/string_set.h"
#include "open/text/detection.h"

enum {
    MOST_FOOTERS = 10,
    LAST_LINES = 3 * MOST_FOOTERS,
    SHOWN_CHARACTERS = 40,
    SPACED_RECORDS = 50,
    NUMBER_BYTES = 24,
};

/* Whether the writer put a space after every separator. */
static bool has_spaces_after(nk_records records, char separator)
{
    int64_t cells = 0, spaced = 0;
    for (int64_t line = NK_MAX(records.count - SPACED_RECORDS, 0); line < records.count; line++) {
        for (int i = 1; i < records.items[line].count; i++) {
            cells += records.items[line].cells[i].length > 0;
            spaced += nk_word_starts_with(records.items[line].cells[i], ' ');
        }
    }
    return separator != ' ' && separator != NK_WHITESPACE && cells && spaced * 10 >= cells * 8;
}

static bool has_only_returns(nk_csv_word text)
{
    const char *end = text.data + text.length;
    for (const char *at = text.data; at < end; at++) {
        const char *closing = *at == '"' ? memchr(at + 1, '"', (size_t)(end - at - 1)) : NULL;
        if (*at == '\n')
            return false;
        at = closing ? closing : at;
    }
    return memchr(text.data, '\r', (size_t)text.length);
}

static nk_quotation shortened(nk_csv_word text)
{
    if (nk_word_start(text, SHOWN_CHARACTERS).length == text.length)
        return nk_quote_word(text);
    char start[4 * SHOWN_CHARACTERS];
    const int length =
        (int)NK_MIN(nk_word_start(text, SHOWN_CHARACTERS - 3).length, (int64_t)sizeof start - 4);
    return nk_quote_word((nk_csv_word){start, snprintf(start, sizeof start, "%.*s...", length, text.data)});
}

static nk_status report_title(const nk_detection *self, nk_records records, int64_t first, int64_t top,
                              char separator)
{
    while (first < top && !records.items[first].filled)
        first++;
    if (first == top)
        return NK_OK;
    NK_AUTO_TEXT title = {.ctx = self->ctx};
    const nk_record *record = &records.items[first];
    const char between[] = {separator ? separator : ' ', 0};
    for (const nk_csv_word *cell = record->cells; cell < record->cells + record->count; cell++) {
        if (cell->length)
            nk_text_append(&title, "%s%.*s", title.length ? between : "", (int)cell->length, cell->data);
    }
    NK_AUTO_FREE char *text = NULL;
    NK_TRY(nk_text_finish(&title, &text));
    return NK_FOUND(self, NK_FINDING_UNUSUAL, "a title above the table, %s (skiprows=%" PRId64 ")",
                    shortened(nk_word_of(text)).text, top);
}

/* Names. */

/* R writes no name above the rows' names. */
static bool lacks_first_name(int names, nk_records rows, int width)
{
    for (const nk_record *row = rows.items; row < rows.items + rows.count; row++) {
        if (row->filled && (row->count != width || nk_word_is_blank(row->cells[width - 1])))
            return false;
    }
    return names == width - 1 && names > 1;
}

static nk_status find_width(const nk_detection *self, nk_records rows, int64_t first_line, int names,
                            int *out)
{
    *out = names;
    for (int64_t line = 0; line < rows.count; line++) {
        const nk_record *row = &rows.items[line];
        *out = NK_MAX(*out, row->count);
        for (int i = names; i < row->count; i++) {
            if (!nk_word_is_blank(row->cells[i]))
                return NK_FAIL(self->ctx, NK_VALUE,
                               "line %" PRId64
                               " of %s has %d fields, but the table has %d columns; put quotes "
                               "around values that hold the separator, or pass sep= or skiprows=",
                               first_line + line + 1, self->path, row->count, names);
        }
    }
    if (*out > NK_CSV_MAX_COLUMNS)
        return NK_FAIL(self->ctx, NK_VALUE, "%s has more than the limit of %d columns", self->path,
                       NK_CSV_MAX_COLUMNS);
    return NK_OK;
}

typedef struct {
    bool is_given;
    bool is_used;
    int repeats;
} name_use;

typedef struct {
    nk_string_set set;
    name_use *uses;
    int64_t capacity;
} name_uses;

static void name_uses_destroy(name_uses *names)
{
    nk_string_set_destroy(&names->set);
    nk_free(names->uses);
}

/* Gives the name's place in `uses`. */
static nk_status look_up(nk_ctx *ctx, name_uses *names, const char *name, int64_t *out)
{
    const int64_t known = names->set.count;
    NK_TRY(nk_string_set_add(ctx, &names->set, nk_string_view(name, (uint32_t)strlen(name)), NULL, out));
    NK_RESERVE(ctx, names->uses, names->capacity, *out + 1);
    if (*out == known)
        names->uses[known] = (name_use){0};
    return NK_OK;
}

static nk_status numbered(nk_ctx *ctx, const char *stem, const char *between, int number, const char **out)
{
    const size_t size = strlen(stem) + NUMBER_BYTES;
    char *name;
    NK_SCRATCH(ctx, name, (int64_t)size);
    (void)snprintf(name, size, "%s%s%d", stem, between, number);
    *out = name;
    return NK_OK;
}

/* As pandas does: "a", "a.1", and "Unnamed: 2". */
static nk_status make_names_distinct(nk_ctx *ctx, nk_text_layout *layout)
{
    __attribute__((cleanup(name_uses_destroy))) name_uses names = {0};
    int64_t place, stem_place;
    for (int i = 0; i < layout->width; i++) {
        NK_TRY(look_up(ctx, &names, layout->names[i], &place));
        names.uses[place].is_given = true;
    }
    for (int i = 0; i < layout->width; i++) {
        layout->is_unnamed[i] = !layout->names[i][0];
        if (layout->is_unnamed[i])
            NK_TRY(numbered(ctx, "Unnamed", ": ", i, &layout->names[i]));
        const char *stem = layout->names[i];
        NK_TRY(look_up(ctx, &names, stem, &stem_place));
        place = stem_place;
        for (bool is_made = layout->is_unnamed[i];
             names.uses[place].is_used || (is_made && names.uses[place].is_given); is_made = true) {
            NK_TRY(numbered(ctx, stem, ".", ++names.uses[stem_place].repeats, &layout->names[i]));
            NK_TRY(look_up(ctx, &names, layout->names[i], &place));
        }
        names.uses[place].is_used = true;
    }
    return NK_OK;
}

/* `header` may be NULL. */
static nk_status find_names(const nk_detection *self, const nk_record *header, nk_records rows,
                            int usual_width, nk_text_layout *layout)
{
    nk_ctx *ctx = self->ctx;
    const int shift = header && lacks_first_name(header->count, rows, usual_width);
    const int given = header ? header->count + shift : usual_width;
    NK_TRY(find_width(self, rows, layout->start.line, given, &layout->width));
    NK_SCRATCH(ctx, layout->names, layout->width);
    NK_SCRATCH(ctx, layout->is_unnamed, layout->width);
    for (int i = 0; i < layout->width; i++) {
        layout->names[i] = "";
        if (!header && i < given)
            NK_TRY(numbered(ctx, "column", "_", i + 1, &layout->names[i]));
        if (!header || i < shift || i >= given)
            continue;
        const nk_csv_word cell = nk_word_trimmed(header->cells[i - shift]);
        char *name;
        NK_SCRATCH(ctx, name, cell.length + 1);
        *(char *)mempcpy(name, cell.data, (size_t)cell.length) = '\0';
        layout->names[i] = name;
    }
    return make_names_distinct(ctx, layout);
}

/* Footers. */

/* Words without separators, or words in a column of numbers, cannot be a row. */
static bool is_remark(const nk_outline *outline, const nk_record *record, nk_csv_word first, bool is_total)
{
    if (record->count == 1 &&
        (nk_word_count(first, ' ') || !nk_looks_like(outline->looks, NK_LIKE_WORD, first)))
        return true;
    return outline->kinds[0] &&
           (is_total || (record->filled == 1 && !nk_looks_like(outline->looks, NK_LIKE_MISSING, first)));
}

static nk_status find_footers(const nk_detection *self, nk_csv_word tail, const nk_outline *outline,
                              int64_t rows, nk_text_layout *layout)
{
    nk_csv_word lines[LAST_LINES], highest = {0};
    int64_t count = 0, remarks = 0;
    while (nk_word_ends_with(tail, '\n') || nk_word_ends_with(tail, '\r'))
        tail.length--;
    for ((void)nk_word_next_line(&tail); tail.length > 0; count++)
        lines[count % LAST_LINES] = nk_word_next_line(&tail);
    for (int64_t place = count - 1; place >= NK_MAX(count - LAST_LINES, 0); place--) {
        const nk_csv_word line = lines[place % LAST_LINES];
        nk_records cut;
        NK_TRY(nk_records_cut(self->ctx, line, layout->options.separator, false, 1, &cut));
        if (!cut.count || !cut.items->filled)
            continue;
        const nk_csv_word first = nk_word_trimmed(cut.items->cells[0]);
        if (!first.length || nk_cell_kind_of(self->looks, first) || nk_word_count(line, '"') % 2)
            break;
        const bool is_total = nk_looks_like(self->looks, NK_LIKE_TOTAL, first);
        if (!is_remark(outline, cut.items, first, is_total)) {
            if (is_total)
                NK_TRY(NK_FOUND(self, NK_FINDING_UNUSUAL,
                                "a last row that may be totals, %s (skipfooter=%" PRId64 " leaves it out)",
                                NK_QUOTED_WORD(first), remarks + 1));
            break;
        }
        highest = first;
        remarks++;
    }
    if (!remarks || remarks > MOST_FOOTERS || remarks >= rows)
        return NK_OK;
    layout->footers = remarks;
    return NK_FOUND(self, NK_FINDING_UNUSUAL, "a line below the table, %s (skipfooter=%" PRId64 ")",
                    shortened(highest).text, remarks);
}

/* The whole. */

static nk_status keep_rows(const nk_detection *self, nk_records rows, bool reach_the_end, int usual_width,
                           nk_text_layout *layout)
{
    nk_record *kept;
    NK_SCRATCH(self->ctx, kept, rows.count);
    int64_t count = 0, first_short = INT64_MAX, short_line = 0;
    for (int64_t line = 0; line < rows.count; line++) {
        if (!rows.items[line].filled)
            continue;
        if (rows.items[line].count < NK_MIN(usual_width, layout->width) && count < first_short) {
            first_short = count;
            short_line = layout->start.line + line + 1;
        }
        kept[count++] = rows.items[line];
    }
    layout->rows = (nk_records){NK_MAX(count - (reach_the_end ? layout->footers : 0), 0), kept};
    if (first_short >= layout->rows.count)
        return NK_OK;
    return NK_FOUND(self, NK_FINDING_UNUSUAL,
                    "rows with too few fields, as on line %" PRId64 ", filled with NaN", short_line);
}

static nk_status refuse_empty(const nk_detection *self, nk_csv_word head, nk_records records, int64_t skipped)
{
    if (!records.count && head.length > NK_LONGEST_SAMPLED_FIELD)
        return NK_FAIL(self->ctx, NK_VALUE, "%s holds no table: its first line has a field of over 128 KiB",
                       self->path);
    bool has_cells = false, has_text = false;
    for (int64_t line = skipped; line < records.count; line++)
        has_cells |= records.items[line].filled > 0;
    for (int64_t i = 0; i < head.length && !has_text; i++)
        has_text = !strchr(",;|\t\r\n ", head.data[i]);
    if (has_cells && has_text)
        return NK_OK;
    return NK_FAIL(self->ctx, NK_VALUE, "%s holds no table: it is empty%s", self->path,
                   skipped ? " after skiprows=" : "");
}

static nk_status cut_sample(const nk_detection *self, const nk_sample *sample, nk_csv_options *options,
                            int64_t *skipped, nk_records *out)
{
    const nk_choices *choices = self->choices;
    const nk_csv_word head = sample->head;
    const bool has_hint = nk_looks_like(self->looks, NK_LIKE_SEPARATOR_HINT, nk_word_start(head, 8));
    *skipped = choices->skipped_lines == NK_UNSAID ? has_hint : choices->skipped_lines;
    *options = nk_csv_options_default();
    options->terminator = has_only_returns(head) ? '\r' : 0;
    if (choices->separator != NK_UNSAID)
        options->separator = (char)choices->separator;
    else if (has_hint && head.data[4 + (head.data[0] == '"')] != '"')
        options->separator = head.data[4 + (head.data[0] == '"')];
    else
        NK_TRY(nk_find_separator(self, head, *skipped, &options->separator));
    const int64_t most = *skipped + NK_SAMPLED_RECORDS;
    NK_TRY(nk_records_cut(self->ctx, head, options->separator, false, most, out));
    options->skip_initial_space = has_spaces_after(nk_records_from(*out, *skipped), options->separator);
    if (options->skip_initial_space)
        NK_TRY(nk_records_cut(self->ctx, head, options->separator, true, most, out));
    out->count -= !sample->is_whole && out->count > *skipped + 1; /* the last may end within quotes */
    return refuse_empty(self, head, *out, *skipped);
}

nk_status nk_find_layout(const nk_detection *self, const nk_sample *sample, nk_text_layout *out)
{
    const nk_choices *choices = self->choices;
    int64_t skipped;
    nk_records records;
    *out = (nk_text_layout){.footers = sample->is_cut ? 0 : NK_MAX(choices->footers, 0)};
    NK_TRY(cut_sample(self, sample, &out->options, &skipped, &records));

    const bool finds_titles = choices->skipped_lines == NK_UNSAID;
    const bool may_be_prose =
        finds_titles && out->options.separator == ',' && !out->options.skip_initial_space;
    const int64_t sentences = may_be_prose ? nk_count_sentences(nk_records_from(records, skipped)) : 0;
    nk_outline outline;
    NK_TRY(nk_outline_draw(self, records, skipped + sentences, &outline));
    const int64_t top = finds_titles ? nk_outline_top(&outline) : outline.lines[0];
    NK_TRY(report_title(self, records, skipped, top, out->options.separator));
    const bool has_header =
        choices->has_header == NK_UNSAID ? nk_outline_has_header(&outline, top) : choices->has_header;
    if (choices->has_header == NK_UNSAID && !has_header)
        NK_TRY(NK_FOUND(self, NK_FINDING_UNUSUAL,
                        "no header, since the first row looks like data (header=False)"));

    const int64_t first = top + has_header;
    const nk_records rows = nk_records_from(records, first);
    out->start = (nk_csv_place){sample->start + (first ? records.items[first - 1].end : 0), first};
    NK_TRY(find_names(self, has_header ? &records.items[top] : NULL, rows, outline.width, out));
    if (choices->footers == NK_UNSAID && sample->tail.data && outline.width > 1)
        NK_TRY(find_footers(self, sample->tail, &outline, rows.count, out));
    return keep_rows(self, rows, sample->is_whole && records.count < NK_SAMPLED_RECORDS, outline.width, out);
}
