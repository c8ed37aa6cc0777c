/* Which separator cuts the lines of a sample most evenly. */
#include "open/text/detection.h"

/* The earlier ones are the less likely to be there by chance. */
static const char SEPARATORS[] = "\t;|,";

enum {
    SPACED_RECORDS = 50
};

static bool is_prose(const nk_record *record)
{
    for (int i = 1; i < record->count; i++) {
        if (record->cells[i].length && !nk_word_starts_with(record->cells[i], ' '))
            return false;
    }
    return true;
}

int64_t nk_count_sentences(nk_records records)
{
    for (int64_t place = 0, previous = -1; place < NK_MIN(records.count, NK_MOST_TITLES); place++) {
        if (!records.items[place].filled)
            continue;
        if (previous >= 0 && !is_prose(&records.items[previous]))
            break;
        if (previous >= 0 && place > previous + 1 && records.items[previous].filled > 1)
            return place;
        previous = place;
    }
    return 0;
}

/* How many records from the header on have the usual width, times their share. */
static double score_of(nk_records records)
{
    const int usual = nk_records_usual_width(records);
    int widths[NK_SAMPLED_RECORDS];
    int count = 0, cut = 0;
    for (int64_t i = 0; i < records.count; i++) {
        if (records.items[i].filled) {
            cut += records.items[i].count > 1;
            widths[count++] = records.items[i].count;
        }
    }
    int first = -1, start = -1;
    for (int i = NK_MIN(count, NK_MOST_TITLES) - 1; i >= 0; i--) {
        first = widths[i] == usual ? i : first;
        start = widths[i] == usual && (i + 1 == count || widths[i + 1] == usual) ? i : start;
    }
    if (usual < 2 || first < 0)
        return 0;
    start = start < 0 ? first : start;
    int even = 0;
    for (int i = start; i < count; i++)
        even += widths[i] == usual;
    const bool is_ragged = widths[0] > 1 && cut * 2 >= count;
    const bool is_even = even * 2 >= count - start && (even > 1 || start == 0);
    return is_even || is_ragged ? (double)even * even / (count - start) : 0;
}

static nk_status try_separator(nk_ctx *ctx, nk_csv_word head, int64_t skipped, char separator, double *score)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_records records;
    NK_TRY(nk_records_cut(ctx, head, separator, false, skipped + NK_SAMPLED_RECORDS, &records));
    records = nk_records_from(records, skipped);
    *score = score_of(nk_records_from(records, separator == ',' ? nk_count_sentences(records) : 0));
    return NK_OK;
}

static nk_csv_word without_quotes(nk_csv_word line)
{
    while (nk_word_starts_with(line, '"'))
        line = (nk_csv_word){line.data + 1, line.length - 1};
    while (nk_word_ends_with(line, '"'))
        line.length--;
    return line;
}

/* A name, and below it numbers or dates, perhaps with decimal commas. */
static bool is_one_column_of_values(nk_looks *looks, nk_csv_word text, int64_t skipped)
{
    int64_t count = 0;
    for (int64_t place = 0; text.length > 0 && place < skipped + NK_SAMPLED_RECORDS; place++) {
        const nk_csv_word line = nk_word_next_line(&text);
        if (place < skipped || nk_word_is_blank(line))
            continue;
        const int64_t commas = nk_word_count(line, ',');
        if (count++ ? !nk_cell_kind_of(looks, without_quotes(line)) : commas > 0)
            return false;
        if (commas > 1 && !nk_word_count(line, '.'))
            return false;
    }
    return count > 1;
}

static nk_status is_spaced_table(const nk_detection *self, nk_csv_word head, int64_t skipped, bool *out)
{
    NK_SCRATCH_SCOPE(self->ctx);
    nk_records all;
    NK_TRY(nk_records_cut(self->ctx, head, NK_WHITESPACE, true, skipped + SPACED_RECORDS, &all));
    nk_record records[SPACED_RECORDS];
    int count = 0;
    *out = false;
    for (int64_t i = skipped; i < all.count; i++) {
        if (count && all.items[i].count && all.items[i].count != records[0].count)
            return NK_OK;
        if (all.items[i].count)
            records[count++] = all.items[i];
    }
    if (count <= 2 || records[0].count < 2)
        return NK_OK;
    nk_outline outline;
    NK_TRY(nk_outline_draw(self, (nk_records){count, records}, 0, &outline));
    *out = outline.has_kinds;
    return NK_OK;
}

nk_status nk_find_separator(const nk_detection *self, nk_csv_word head, int64_t skipped, char *out)
{
    const char *best = NULL, *rival = NULL;
    double best_score = 0;
    bool has_any = false;
    const bool is_one_column = is_one_column_of_values(self->looks, head, skipped);
    for (const char *separator = SEPARATORS; *separator; separator++) {
        double score = 0;
        const bool occurs = memchr(head.data, *separator, (size_t)head.length);
        has_any |= occurs;
        if (occurs && !is_one_column)
            NK_TRY(try_separator(self->ctx, head, skipped, *separator, &score));
        if (score > best_score) {
            best_score = score;
            best = separator;
            rival = NULL;
        } else if (best && !rival && score == best_score) {
            rival = separator;
        }
    }
    if (!best) {
        bool is_spaced = false;
        if (!is_one_column)
            NK_TRY(is_spaced_table(self, head, skipped, &is_spaced));
        *out = is_spaced ? NK_WHITESPACE : NK_NO_SEPARATOR;
        return NK_FOUND(self, is_spaced || has_any ? NK_FINDING_UNUSUAL : NK_FINDING_PLAIN, "%s",
                        is_spaced ? "sep='\\\\s+'" : "one column (pass sep= if there are more)");
    }
    *out = *best;
    const nk_quotation chosen = nk_quote_word((nk_csv_word){best, 1});
    if (!rival)
        return NK_FOUND(self, *best == ',' ? NK_FINDING_PLAIN : NK_FINDING_UNUSUAL, "sep=%s", chosen.text);
    const nk_quotation other = nk_quote_word((nk_csv_word){rival, 1});
    return NK_FOUND(
        self, NK_FINDING_GUESS,
        "both %s and %s cut every line evenly; nock chose sep=%s. Pass that or sep=%s to settle it",
        chosen.text, other.text, chosen.text, other.text);
}
