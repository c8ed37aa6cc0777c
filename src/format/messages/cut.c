/* The cells of a JSON object, and of a CSV record. Escapes are undone where they lie. */
#include "format/json/values.h"
#include "format/messages/cells.h"

/* The scanner takes a line feed for the end of the text, so those between values become spaces. */
static void join_lines(char *text, int64_t length)
{
    bool in_string = false;
    for (int64_t i = 0; i < length; i++) {
        if (in_string && text[i] == '\\')
            i++;
        else if (text[i] == '"')
            in_string = !in_string;
        else if (text[i] == '\n' && !in_string)
            text[i] = ' ';
    }
}

static nk_csv_word inside_quotes(const char *start, nk_json_scanned string)
{
    const int64_t length = string.end - start - 2;
    return (nk_csv_word){start + 1, string.kind == NK_JSON_ESCAPED
                                        ? nk_json_unescape(start + 1, length, (char *)start + 1)
                                        : length};
}

/* Keys mostly come in the columns' order, so the search starts after the last that was found. */
static int column_named(const nk_message_options *options, nk_csv_word key, int last)
{
    for (int step = 1; step <= options->column_count; step++) {
        const int column = (last + step) % options->column_count;
        const char *name = options->columns[column].name;
        if ((int64_t)strlen(name) == key.length && memcmp(name, key.data, (size_t)key.length) == 0)
            return column;
    }
    return -1;
}

static nk_message_cell cell_of(const char *start, nk_json_scanned value)
{
    if (value.kind == NK_JSON_NULL)
        return (nk_message_cell){NK_CELL_MISSING};
    if (value.kind == NK_JSON_STRING || value.kind == NK_JSON_ESCAPED)
        return (nk_message_cell){NK_CELL_TEXT, inside_quotes(start, value)};
    return (nk_message_cell){value.kind == NK_JSON_NESTED ? NK_CELL_NESTED : NK_CELL_TEXT,
                             {start, value.end - start}};
}

const char *nk_message_cut_json(const nk_message_options *options, char *text, int64_t length,
                                nk_message_cell *cells)
{
    if (memchr(text, '\n', (size_t)length))
        join_lines(text, length);
    const char *at = nk_json_skip_spaces(text);
    if (*at != '{')
        return "it is not a JSON object";
    at = nk_json_skip_spaces(at + 1);
    nk_json_scanner scanner = {0};
    for (int last = -1; *at != '}';) {
        if (*at != '"')
            return *at == '\n' ? "it ends inside its object" : "a key in double quotes is expected";
        const nk_json_scanned key = nk_json_scan(&scanner, at);
        if (!key.end)
            return scanner.fault;
        const int column = column_named(options, inside_quotes(at, key), last);
        at = nk_json_skip_spaces(key.end);
        if (*at != ':')
            return "a ':' is expected";
        at = nk_json_skip_spaces(at + 1);
        const nk_json_scanned value = nk_json_scan(&scanner, at);
        if (!value.end)
            return scanner.fault;
        if (column >= 0) {
            cells[column] = cell_of(at, value);
            last = column;
        }
        at = nk_json_skip_spaces(value.end);
        if (*at == ',')
            at = nk_json_skip_spaces(at + 1);
        else if (*at != '}')
            return *at == '\n' ? "it ends inside its object" : "a ',' or a '}' is expected";
    }
    return nk_json_skip_spaces(at + 1) == text + length ? NULL : "something follows its object";
}

/* Returns what follows the closing quote, or NULL if there is none. */
static char *unquote(char *start, const char *end, nk_csv_word *out)
{
    char *to = start;
    for (char *at = start + 1; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            *out = (nk_csv_word){start, to - start};
            return at;
        }
        *to++ = *at;
    }
    return NULL;
}

const char *nk_message_cut_csv(const nk_message_options *options, const nk_csv_word_set *nulls, char *text,
                               int64_t length, nk_message_cell *cells)
{
    while (length > 0 && (text[length - 1] == '\n' || text[length - 1] == '\r'))
        length--;
    if (length == 0)
        return "it is blank";
    const char *end = text + length;
    char *at = text;
    for (int column = 0; column < options->column_count; column++) {
        nk_csv_word field = {at};
        if (at < end && *at == '"') {
            at = unquote(at, end, &field);
            if (!at)
                return "it ends inside quotes";
        } else {
            while (at < end && *at != options->separator && *at != '\n')
                at++;
            field.length = at - field.data;
        }
        if (!nk_csv_word_set_has(nulls, field))
            cells[column] = (nk_message_cell){NK_CELL_TEXT, field};
        if (at == end)
            return column + 1 == options->column_count ? NULL : "it has fewer fields than there are columns";
        if (*at != options->separator)
            return *at == '\n' ? "it has several lines" : "something follows a closing quote";
        at++;
    }
    return "it has more fields than there are columns";
}
