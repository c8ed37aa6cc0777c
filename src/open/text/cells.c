/* Records follow RFC 4180, leniently: a quote is special only at the start of a field, whatever follows the
 * closing one belongs to the field, and the text may end before it. */
#include "open/text/cells.h"

#include "kernel/code_points.h"
#include "open/text/choices.h"

typedef struct {
    const char *at;
    const char *end;
    char separator;
    bool skips_spaces;
    char *copy; /* of quoted fields */
} cutter;

static bool at_line_end(const cutter *cut)
{
    return cut->at == cut->end || *cut->at == '\n' || *cut->at == '\r';
}

static bool at_separator(const cutter *cut)
{
    return cut->at < cut->end && (cut->separator == NK_WHITESPACE ? *cut->at == ' ' || *cut->at == '\t'
                                                                  : *cut->at == cut->separator);
}

static bool accept(cutter *cut, char byte)
{
    const bool found = cut->at < cut->end && *cut->at == byte;
    cut->at += found;
    return found;
}

static nk_csv_word cut_field(cutter *cut)
{
    while (cut->skips_spaces && accept(cut, ' ')) {
    }
    const bool is_quoted = accept(cut, '"');
    char *copy = cut->copy;
    while (is_quoted && cut->at < cut->end && (!accept(cut, '"') || (cut->at < cut->end && *cut->at == '"')))
        *cut->copy++ = *cut->at++;
    const char *rest = cut->at;
    while (!at_line_end(cut) && !at_separator(cut))
        cut->at++;
    if (!is_quoted)
        return (nk_csv_word){rest, cut->at - rest};
    cut->copy = mempcpy(cut->copy, rest, (size_t)(cut->at - rest));
    return (nk_csv_word){copy, cut->copy - copy};
}

/* Passes over the separator before the next field, if there is one. */
static bool has_next_field(cutter *cut, bool is_first)
{
    while (cut->separator == NK_WHITESPACE && at_separator(cut))
        cut->at++;
    if (is_first || cut->separator == NK_WHITESPACE)
        return !at_line_end(cut);
    return accept(cut, cut->separator);
}

nk_status nk_records_cut(nk_ctx *ctx, nk_csv_word text, char separator, bool skips_spaces, int64_t most,
                         nk_records *out)
{
    cutter cut = {text.data, text.data + text.length, separator, skips_spaces};
    NK_AUTO_FREE nk_csv_word *cells = NULL;
    int64_t capacity = 0;
    nk_record *records;
    NK_SCRATCH(ctx, records, NK_MIN(most, text.length));
    NK_SCRATCH(ctx, cut.copy, text.length);
    for (*out = (nk_records){0, records}; out->count < most && cut.at < cut.end;) {
        nk_record record = {0};
        for (bool is_first = true; has_next_field(&cut, is_first); is_first = false) {
            const nk_csv_word cell = cut_field(&cut);
            if (cell.length > NK_LONGEST_SAMPLED_FIELD)
                return NK_OK;
            if (record.count > NK_CSV_MAX_COLUMNS)
                continue;
            NK_RESERVE(ctx, cells, capacity, record.count + 1);
            cells[record.count++] = cell;
            record.filled += !nk_word_is_blank(cell);
        }
        (void)accept(&cut, '\r');
        (void)accept(&cut, '\n');
        record.end = cut.at - text.data;
        if (record.count)
            NK_ASSIGN_MEMORY(record.cells,
                             nk_arena_copy(ctx, &ctx->scratch, cells, record.count * (int64_t)sizeof *cells));
        records[out->count++] = record;
    }
    return NK_OK;
}

int nk_records_usual_width(nk_records records)
{
    int usual = 1;
    int64_t most = 0;
    for (int64_t last = records.count - 1; last >= most; last--) {
        const int width = records.items[last].count;
        if (width < 2 || width == usual || !records.items[last].filled)
            continue;
        int64_t count = 0;
        for (int64_t i = 0; i <= last; i++)
            count += records.items[i].filled && records.items[i].count == width;
        usual = count > most ? width : usual;
        most = NK_MAX(most, count);
    }
    return usual;
}

static bool is_space(uint32_t code)
{
    if (code < 0x80)
        return (code >= '\t' && code <= '\r') || (code >= 0x1c && code <= ' ');
    return code == 0x85 || code == 0xa0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200a) ||
           code == 0x2028 || code == 0x2029 || code == 0x202f || code == 0x205f || code == 0x3000;
}

nk_csv_word nk_word_trimmed(nk_csv_word word)
{
    const char *start = word.data, *end = start + word.length;
    for (const char *next = start; start < end && is_space(nk_next_code_point(&next, end));)
        start = next;
    for (const char *next = end; start < end && is_space(nk_previous_code_point(&next, start));)
        end = next;
    return (nk_csv_word){start, end - start};
}

nk_csv_word nk_word_start(nk_csv_word word, int64_t characters)
{
    return (nk_csv_word){word.data, nk_walk_advance(&(nk_walk){word.data, word.length}, 0, characters)};
}

int64_t nk_word_count(nk_csv_word word, char byte)
{
    int64_t count = 0;
    for (int64_t i = 0; i < word.length; i++)
        count += word.data[i] == byte;
    return count;
}

nk_csv_word nk_word_next_line(nk_csv_word *text)
{
    cutter cut = {text->data, text->data + text->length};
    while (!at_line_end(&cut))
        cut.at++;
    const nk_csv_word line = {text->data, cut.at - text->data};
    (void)accept(&cut, '\r');
    (void)accept(&cut, '\n');
    *text = (nk_csv_word){cut.at, cut.end - cut.at};
    return line;
}
