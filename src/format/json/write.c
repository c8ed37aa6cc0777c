/* The values of JSON records. Nested ones are spelled first, and then copied like strings. */
#include "format/json/write.h"

#include "format/json/write_values.h"
#include "kernel/digits.h"

typedef struct {
    nk_line_writer lines;
    bool is_ascii;
} json_writer;

static bool is_spelled(const nk_text_column *column)
{
    return column->style.notation == NK_AS_VERBATIM || column->type.id == NK_CARRIED;
}

static nk_status measure(nk_ctx *ctx, const nk_line_writer *lines, nk_cells *cells, int64_t *room)
{
    const bool is_ascii = ((const json_writer *)lines)->is_ascii;
    if (cells->vector.type.id == NK_BINARY)
        NK_TRY(nk_spell_as_strings(ctx, &cells->vector));
    if (cells->vector.type.id == NK_CARRIED)
        NK_TRY(nk_json_spell_nested(ctx, &cells->vector, &cells->column->style, is_ascii, &cells->vector));
    const nk_string *strings = cells->vector.values;
    const bool is_copied = is_spelled(cells->column);
    for (int64_t row = 0; row < cells->vector.length; row++)
        room[row] += is_copied ? strings[row].length : nk_json_string_room(&strings[row], is_ascii);
    return NK_OK;
}

NK_INLINE char *put_spelled(char *to, const void *strings, int64_t row)
{
    const nk_string *string = (const nk_string *)strings + row;
    return nk_put_bytes(to, nk_string_data(string), string->length);
}

NK_INLINE char *put_ascii(char *to, const void *strings, int64_t row)
{
    return nk_json_put_string(to, (const nk_string *)strings + row, true, false);
}

NK_INLINE char *put_unicode(char *to, const void *strings, int64_t row)
{
    return nk_json_put_string(to, (const nk_string *)strings + row, false, false);
}

NK_INLINE char *put_exact(char *to, const void *strings, int64_t row)
{
    return nk_json_put_string(to, (const nk_string *)strings + row, false, true);
}

static nk_status print(nk_ctx *ctx, const nk_line_writer *lines, const nk_cells *cells, char **at)
{
    if (!nk_text_column_varies(cells->column))
        return nk_cells_print(ctx, cells, at);
    if (is_spelled(cells->column))
        nk_print_each(cells, at, cells->vector.values, put_spelled);
    else if (((const json_writer *)lines)->is_ascii)
        nk_print_each(cells, at, cells->vector.values, put_ascii);
    else if (cells->column->style.is_exact)
        nk_print_each(cells, at, cells->vector.values, put_exact);
    else
        nk_print_each(cells, at, cells->vector.values, put_unicode);
    return NK_OK;
}

nk_status nk_json_writer_new(nk_ctx *ctx, const nk_text_options *options, bool is_ascii, nk_writer **out)
{
    for (int i = 0; i < options->column_count; i++) {
        if (options->columns[i].type.id == NK_BINARY && !options->columns[i].style.is_exact)
            return NK_FAIL(ctx, NK_TYPE, "column %s has no text in JSON", options->columns[i].name);
    }
    json_writer *writer;
    NK_NEW_ZEROED(ctx, writer, 1);
    NK_AUTO(nk_writer) *owned = &writer->lines.base;
    *writer = (json_writer){{.measure = measure, .print = print, .growth = 1}, is_ascii};
    NK_TRY(nk_line_writer_init(ctx, &writer->lines, options));
    *out = NK_MOVE(owned);
    return NK_OK;
}
