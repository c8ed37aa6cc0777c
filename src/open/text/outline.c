/* The outline of a table in a sample: its usual row, by which titles and the header are told from rows. */
#include "open/text/detection.h"

enum {
    LAST_REGULAR_ROWS = 100,
    TYPED_ROWS = 30,
    ROWS_BELOW_YEARS = 3,
    EARLIEST_YEAR = 1800,
    LATEST_YEAR = 2200,
};

static const nk_record *line_at(const nk_outline *outline, int64_t place)
{
    return &outline->records.items[outline->lines[place]];
}

static nk_cell_kind usual_kind(nk_looks *looks, const nk_record *const *rows, int64_t count, int column)
{
    int64_t counts[NK_CELL_TIME + 1] = {0}, filled = 0;
    for (int64_t row = 0; row < count; row++) {
        if (!nk_word_is_blank(rows[row]->cells[column])) {
            counts[nk_cell_kind_of(looks, rows[row]->cells[column])]++;
            filled++;
        }
    }
    const nk_cell_kind kind = counts[NK_CELL_TIME] > counts[NK_CELL_NUMBER] ? NK_CELL_TIME : NK_CELL_NUMBER;
    return filled && counts[kind] * 4 >= filled * 3 ? kind : NK_CELL_OTHER;
}

nk_status nk_outline_draw(const nk_detection *self, nk_records records, int64_t skipped, nk_outline *out)
{
    *out = (nk_outline){self->looks, records,
                        .width = nk_records_usual_width(nk_records_from(records, skipped)), .most_filled = 1};
    const nk_record **regular;
    int64_t count = 0;
    NK_SCRATCH(self->ctx, regular, records.count);
    NK_SCRATCH(self->ctx, out->lines, records.count);
    NK_SCRATCH(self->ctx, out->kinds, out->width);
    for (int64_t line = skipped; line < records.count; line++) {
        if (records.items[line].filled)
            out->lines[out->line_count++] = line;
        if (records.items[line].filled && records.items[line].count == out->width)
            regular[count++] = &records.items[line];
    }
    for (int64_t i = NK_MAX(count - LAST_REGULAR_ROWS, 0); i < count; i++)
        out->most_filled = NK_MAX(out->most_filled, regular[i]->filled);
    int64_t full = 0;
    for (int64_t i = 0; i < count; i++) {
        if (regular[i]->filled * 2 > out->most_filled)
            regular[full++] = regular[i];
    }
    const int64_t first = NK_MIN(full, NK_MAX(NK_MAX(1, full / 2), full - TYPED_ROWS));
    for (int column = 0; column < out->width; column++) {
        out->kinds[column] = usual_kind(self->looks, regular + first, full - first, column);
        out->has_kinds |= out->kinds[column] != NK_CELL_OTHER;
    }
    return NK_OK;
}

static bool is_data(const nk_outline *outline, const nk_record *record)
{
    for (int column = 0; column < NK_MIN(outline->width, record->count); column++) {
        if (outline->kinds[column] && nk_cell_kind_of(outline->looks, record->cells[column]))
            return true;
    }
    return false;
}

/* Where all columns are words, only the next line can tell. */
static bool is_title_of_words(const nk_outline *outline, const nk_record *record, const nk_record *next)
{
    const bool is_apart = next > record + 1;
    const bool lacks_last = next->count == record->count + 1 && nk_word_is_blank(next->cells[record->count]);
    if (record->count != outline->width && !lacks_last && (is_apart || record->count < outline->width))
        return true;
    return is_apart && record->filled < next->filled;
}

/* Whether one of the lines between it and the rows would make a better header. */
static bool precedes_header(const nk_outline *outline, int64_t place, int64_t end)
{
    const nk_record *record = line_at(outline, place);
    const nk_csv_word first = record->cells[0];
    const bool is_marked = nk_word_starts_with(first, '#') || nk_word_ends_with(nk_word_trimmed(first), ':');
    for (int64_t later = place + 1; later < end; later++) {
        const nk_record *other = line_at(outline, later);
        if (other->count < outline->width - 1 || other->filled < NK_MAX(2, outline->most_filled - 1))
            continue;
        if (is_data(outline, other) && !nk_word_ends_with(other->cells[0], ':'))
            return false;
        const bool is_apart = other - record > later - place;
        if (is_apart || is_marked || record->filled < other->filled - !first.length ||
            record->count != other->count)
            return true;
    }
    return false;
}

static bool is_title(const nk_outline *outline, int64_t place, int64_t end)
{
    const nk_record *record = line_at(outline, place), *next = line_at(outline, place + 1);
    if (outline->width == 1)
        return next > record + 1 && outline->has_kinds && !is_data(outline, next);
    if (record->filled * 2 <= outline->most_filled &&
        (!nk_word_is_blank(record->cells[0]) || record->filled < outline->most_filled - 1))
        return true;
    if (!outline->has_kinds)
        return is_title_of_words(outline, record, next);
    return precedes_header(outline, place, end) ||
           (record->count < outline->width - 1 && record->filled < outline->most_filled);
}

int64_t nk_outline_top(const nk_outline *outline)
{
    const int64_t end = NK_MIN(outline->line_count, NK_MOST_TITLES);
    int64_t place = 0;
    while (place + 1 < end && is_title(outline, place, end))
        place++;
    return outline->lines[place];
}

/* Of at most four digits, or else -1. */
static int small_number(nk_csv_word cell)
{
    int number = cell.length > 0 && cell.length <= 4 ? 0 : -1;
    for (int64_t i = 0; i < cell.length && number >= 0; i++)
        number = cell.data[i] >= '0' && cell.data[i] <= '9' ? number * 10 + cell.data[i] - '0' : -1;
    return number;
}

static bool has_years_below(const nk_outline *outline, int64_t top, int column)
{
    for (int64_t place = 0, seen = 0; place < outline->line_count && seen < ROWS_BELOW_YEARS; place++) {
        if (outline->lines[place] <= top)
            continue;
        if (!nk_looks_like(outline->looks, NK_LIKE_YEAR, nk_record_cell(line_at(outline, place), column)))
            return false;
        seen++;
    }
    return true;
}

/* Numbers are names too, if they are years or pandas' own 0, 1, 2. */
bool nk_outline_has_header(const nk_outline *outline, int64_t top)
{
    const nk_record *record = &outline->records.items[top];
    bool is_taken[LATEST_YEAR - EARLIEST_YEAR + 1] = {0};
    bool are_years = true, are_places = true;
    int count = 0, first = 0;
    for (int column = 0; column < NK_MIN(outline->width, record->count); column++) {
        if (!outline->kinds[column])
            continue;
        if (nk_cell_kind_of(outline->looks, record->cells[column]) != outline->kinds[column])
            return true;
        const int number = small_number(nk_word_trimmed(record->cells[column]));
        are_years &= number >= EARLIEST_YEAR && number <= LATEST_YEAR && !is_taken[number - EARLIEST_YEAR];
        if (are_years)
            is_taken[number - EARLIEST_YEAR] = true;
        are_places &= number == count;
        first = count++ ? first : column;
    }
    if (!count || (are_years && !has_years_below(outline, top, first)))
        return true;
    return are_places && count == record->count && count > 1;
}
