/* The fields of CSV: quoting and escaping. Numbers and times that cannot contain a special character, as in
 * any usual dialect, are printed straight into their lines. */
#include "format/csv/write.h"

#include "format/json/write_values.h"

/* A set of characters, each in all the lanes of a vector. Spare vectors hold 0xff, which UTF-8 never has. */
typedef struct {
    nk_lanes members[NK_CSV_MAX_SPECIALS];
    int count;
} character_set;

typedef struct {
    nk_line_writer lines;
    nk_csv_write_dialect dialect;
    character_set specials;
    character_set altered; /* those for which quotes are not enough */
} csv_writer;

static inline nk_lanes find_members(nk_lanes bytes, const void *state)
{
    const nk_lanes *members = ((const character_set *)state)->members;
    nk_lanes found = (nk_lanes)((bytes == members[0]) | (bytes == members[1]) | (bytes == members[2]) |
                                (bytes == members[3]));
    if (((const character_set *)state)->count > 4)
        found |= (nk_lanes)((bytes == members[4]) | (bytes == members[5]));
    return found;
}

typedef struct {
    const csv_writer *writer;
    const nk_string *strings;
    bool is_quoted;
    bool *is_refused;
} fields;

static char *put_special_field(char *to, const fields *self, const nk_string *string)
{
    const nk_csv_write_dialect *dialect = &self->writer->dialect;
    if (!nk_copy_and_scan(to + 1, string, &self->writer->altered, find_members)) {
        to[0] = to[string->length + 1] = dialect->quote;
        return to + string->length + 2;
    }
    const uint8_t *bytes = (const uint8_t *)nk_string_data(string);
    int needs = self->is_quoted ? NK_CSV_QUOTES : 0;
    for (uint32_t i = 0; i < string->length; i++)
        needs |= dialect->rules[bytes[i]];
    *self->is_refused |= (needs & NK_CSV_REFUSED) != 0;
    if (needs & NK_CSV_QUOTES)
        *to++ = dialect->quote;
    for (uint32_t i = 0; i < string->length; i++) {
        const uint8_t rule = dialect->rules[bytes[i]];
        if (rule & (NK_CSV_DOUBLED | NK_CSV_ESCAPED))
            *to++ = rule & NK_CSV_DOUBLED ? (char)bytes[i] : dialect->escape;
        *to++ = (char)bytes[i];
    }
    if (needs & NK_CSV_QUOTES)
        *to++ = dialect->quote;
    return to;
}

NK_INLINE char *put_field(char *to, const void *state, int64_t row)
{
    const fields *self = state;
    const nk_string *string = &self->strings[row];
    if (self->is_quoted || nk_copy_and_scan(to, string, &self->writer->specials, find_members))
        return put_special_field(to, self, string);
    return to + string->length;
}

static nk_status refuse(nk_ctx *ctx, const csv_writer *writer, const char *message)
{
    nk_error_set(ctx, NK_VALUE, "%s", message);
    ctx->error.tag = writer->dialect.refused_tag;
    return NK_VALUE;
}

static nk_status print_strings(nk_ctx *ctx, const csv_writer *writer, const nk_cells *cells, char **at)
{
    bool is_refused = false;
    const fields self = {writer, cells->vector.values, cells->column->style.is_quoted, &is_refused};
    nk_print_each(cells, at, &self, put_field);
    return is_refused ? refuse(ctx, writer, "need to escape, but no escapechar set") : NK_OK;
}

static bool has_other_point(const csv_writer *writer, const nk_text_column *column)
{
    return writer->dialect.point != '.' && nk_type_is_float(column->type);
}

static bool is_plain(const csv_writer *writer, const nk_text_column *column)
{
    for (int i = 0; i < writer->specials.count; i++) {
        if (nk_cells_may_contain(column, (char)writer->specials.members[i][0]))
            return false;
    }
    return !column->style.is_quoted && !has_other_point(writer, column);
}

/* Prints the values apart, and then treats them as strings. A null is told by a mark that no value has. */
static nk_status print_as_strings(nk_ctx *ctx, const csv_writer *writer, const nk_cells *cells, char **at)
{
    nk_text_column bare = *cells->column;
    bare.lead = nk_snippet_of("", 0);
    bare.null = nk_snippet_of("\0", 1);
    const int64_t rows = cells->vector.length;
    const int64_t room = nk_cells_room(&bare) + NK_LINE_SLACK;
    char *text;
    char *ends[NK_BLOCK_ROWS];
    NK_SCRATCH(ctx, text, rows * room);
    for (int64_t row = 0; row < rows; row++)
        ends[row] = text + row * room;
    NK_TRY(nk_cells_print(ctx, &(nk_cells){&bare, cells->vector, cells->places}, ends));

    nk_string strings[NK_BLOCK_ROWS];
    uint8_t valid[NK_BLOCK_ROWS];
    for (int64_t row = 0; row < rows; row++, text += room) {
        const size_t length = (size_t)(ends[row] - text);
        char *point = has_other_point(writer, &bare) ? memchr(text, '.', length) : NULL;
        if (point)
            *point = writer->dialect.point;
        valid[row] = !length || text[0];
        strings[row] = nk_string_view(text, (uint32_t)length);
    }
    const nk_cells spelled = {cells->column, nk_vector_flat(nk_type_of(NK_STRING), rows, strings, valid)};
    return print_strings(ctx, writer, &spelled, at);
}

static nk_status print_fields(nk_ctx *ctx, const csv_writer *writer, const nk_cells *cells, char **at)
{
    if (nk_text_column_varies(cells->column))
        return print_strings(ctx, writer, cells, at);
    return is_plain(writer, cells->column) ? nk_cells_print(ctx, cells, at)
                                           : print_as_strings(ctx, writer, cells, at);
}

/* An empty line would not read back as a row, so a lone empty field is quoted. */
static nk_status print_lone_fields(nk_ctx *ctx, const csv_writer *writer, const nk_cells *cells, char **at)
{
    char *starts[NK_BLOCK_ROWS];
    memcpy(starts, at, (size_t)cells->vector.length * sizeof *at);
    NK_TRY(print_fields(ctx, writer, cells, at));
    for (int64_t row = 0; row < cells->vector.length; row++) {
        if (at[row] != starts[row])
            continue;
        if (writer->dialect.never_quotes)
            return refuse(ctx, writer, "single empty field record must be quoted");
        memset(at[row], writer->dialect.quote, 2);
        at[row] += 2;
    }
    return NK_OK;
}

static nk_status print(nk_ctx *ctx, const nk_line_writer *lines, const nk_cells *cells, char **at)
{
    const csv_writer *writer = (const csv_writer *)lines;
    return (lines->options.column_count == 1 ? print_lone_fields : print_fields)(ctx, writer, cells, at);
}

static nk_status measure(nk_ctx *ctx, const nk_line_writer *lines, nk_cells *cells, int64_t *room)
{
    NK_TRY(nk_spell_as_strings(ctx, &cells->vector));
    const nk_string *strings = cells->vector.values;
    for (int64_t row = 0; row < cells->vector.length; row++)
        room[row] += 2 * (int64_t)strings[row].length + 2;
    return NK_OK;
}

static nk_status collect(nk_ctx *ctx, const uint8_t *rules, int wanted, character_set *set)
{
    memset(set->members, 0xff, sizeof set->members);
    for (int character = 0; character < 256; character++) {
        if (!(rules[character] & wanted))
            continue;
        if (set->count == NK_CSV_MAX_SPECIALS || character == 0 || character >= 128)
            return NK_FAIL(ctx, NK_INVALID, "a dialect has at most %d special characters, all ASCII",
                           NK_CSV_MAX_SPECIALS);
        memset(&set->members[set->count++], character, sizeof(nk_lanes));
    }
    return NK_OK;
}

nk_status nk_csv_writer_new(nk_ctx *ctx, const nk_text_options *options, const nk_csv_write_dialect *dialect,
                            nk_writer **out)
{
    for (int i = 0; i < options->column_count; i++) {
        const nk_text_column *column = &options->columns[i];
        if (nk_text_column_varies(column) && column->type.id != NK_STRING && !column->style.is_exact)
            return NK_FAIL(ctx, NK_TYPE, "column %s has no text in CSV", column->name);
    }
    csv_writer *writer;
    NK_NEW_ZEROED(ctx, writer, 1);
    NK_AUTO(nk_writer) *owned = &writer->lines.base;
    writer->lines = (nk_line_writer){.measure = measure, .print = print, .growth = 3};
    writer->dialect = *dialect;
    NK_TRY(nk_line_writer_init(ctx, &writer->lines, options));
    NK_TRY(collect(ctx, dialect->rules, ~0, &writer->specials));
    NK_TRY(collect(ctx, dialect->rules, ~NK_CSV_QUOTES, &writer->altered));
    *out = NK_MOVE(owned);
    return NK_OK;
}
