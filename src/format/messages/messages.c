/* Each message's values are written to the next row of the columns, which counts only if all of them fit. */
#include <stdio.h>

#include "format/csv/numbers.h"
#include "format/json/token.h"
#include "format/messages/cells.h"
#include "kernel/utf8.h"

enum {
    QUOTED_BYTES = 60,
    REGISTRY_HEADER = 5, /* of Confluent's Schema Registry: a zero, and a schema's big-endian number */
};

typedef struct {
    const nk_message_options *options;
    nk_time_format iso;
    nk_csv_word_set nulls;
    nk_message_cell *cells;
    char *copy;
    nk_array **arrays; /* for each column, and then the places */
    int64_t *room;     /* of each column's text */
    char **texts;
    int64_t rows;
    char fault[400];
} reader;

static void reader_destroy(reader *self)
{
    for (int c = 0; self->arrays && c <= self->options->column_count; c++)
        nk_array_unref(self->arrays[c]);
    for (int c = 0; self->texts && c < self->options->column_count; c++)
        nk_free(self->texts[c]);
}

static nk_status new_array(nk_ctx *ctx, nk_type type, int64_t rows, nk_array **out)
{
    const bool is_text = type.id == NK_STRING;
    if (type.id == NK_DURATION || type.id > NK_STRING || type.id == NK_DECIMAL) {
        char name[NK_TYPE_NAME_SIZE];
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a message cannot hold a value of %s", nk_type_name(type, name));
    }
    NK_TRY(nk_array_new(ctx, type, rows, out));
    nk_array *array = *out;
    array->layout = is_text ? NK_LAYOUT_OFFSETS64 : NK_LAYOUT_VALUES;
    array->null_layout = NK_NULLS_MASK;
    NK_TRY(nk_buffer_new(ctx, (rows + 1) * (is_text ? 8 : nk_type_width(type)), &array->values));
    NK_TRY(nk_buffer_new(ctx, rows, &array->nulls));
    memset(array->values->data, 0, (size_t)array->values->size);
    memset(array->nulls->data, 0, (size_t)rows);
    return NK_OK;
}

static nk_status reader_init(nk_ctx *ctx, reader *self, int64_t count, const nk_csv_word *messages)
{
    const int columns = self->options->column_count;
    int64_t longest = 0;
    for (int64_t i = 0; i < count; i++)
        longest = messages[i].length < NK_JSON_MAX_LINE ? NK_MAX(longest, messages[i].length) : longest;
    NK_SCRATCH_ZEROED(ctx, self->copy, longest + 1 + NK_PADDING);
    NK_SCRATCH(ctx, self->cells, columns);
    NK_SCRATCH_ZEROED(ctx, self->room, columns);
    NK_SCRATCH_ZEROED(ctx, self->texts, columns);
    NK_SCRATCH_ZEROED(ctx, self->arrays, columns + 1);
    for (int c = 0; c <= columns; c++)
        NK_TRY(new_array(ctx, c < columns ? self->options->columns[c].type : nk_type_of(NK_INT64), count,
                         &self->arrays[c]));
    NK_TRY(nk_time_format_init(ctx, "ISO8601", &self->iso));
    return nk_csv_word_set_init(ctx, &ctx->scratch, self->options->null_words, &self->nulls);
}

static nk_status store_text(nk_ctx *ctx, reader *self, int column, nk_csv_word text)
{
    int64_t *offsets = (int64_t *)self->arrays[column]->values->data + self->rows;
    offsets[1] = offsets[0] + text.length;
    NK_RESERVE(ctx, self->texts[column], self->room[column], offsets[1] + 1);
    if (text.length)
        memcpy(self->texts[column] + offsets[0], text.data, (size_t)text.length);
    return NK_OK;
}

static const char *form_of_times(const nk_message_column *column, nk_csv_word text)
{
    const nk_csv_options options = nk_csv_options_default();
    if (column->type.id != NK_TIMESTAMP)
        return "";
    if (nk_csv_number_spell(&options, text).spelling != NK_CSV_NO_NUMBER)
        return column->is_counted ? "" : "; date_unit must say what a number counts";
    const char *zone = nk_type_zone(column->type);
    return zone && strcmp(zone, "UTC") != 0 ? " in ISO 8601, with an offset" : " in ISO 8601";
}

static const char *misfit(reader *self, const nk_message_column *column, const nk_message_cell *cell)
{
    char type[NK_TYPE_NAME_SIZE];
    if (cell->kind == NK_CELL_MISSING)
        (void)snprintf(self->fault, sizeof self->fault, "'%.100s' has no value, and its dtype needs one",
                       column->name);
    else
        (void)snprintf(self->fault, sizeof self->fault, "'%.100s' has '%.*s', which is not %s%s",
                       column->name, (int)NK_MIN(cell->text.length, QUOTED_BYTES), cell->text.data,
                       column->type.id == NK_STRING ? "UTF-8" : nk_type_name(column->type, type),
                       form_of_times(column, cell->text));
    return self->fault;
}

static nk_status store_row(nk_ctx *ctx, reader *self, const char **fault)
{
    for (int c = 0; c < self->options->column_count && !*fault; c++) {
        const nk_message_column *column = &self->options->columns[c];
        const nk_message_cell *cell = &self->cells[c];
        const nk_array *array = self->arrays[c];
        const bool is_missing = cell->kind == NK_CELL_MISSING;
        bool fits = !is_missing || column->nullable;
        array->nulls->data[self->rows] = is_missing;
        if (column->type.id == NK_STRING) {
            fits &= is_missing || nk_utf8_valid(cell->text.data, cell->text.length);
            NK_TRY(store_text(ctx, self, c, cell->text));
        } else if (is_missing) {
            memset(array->values->data + self->rows * array->stride, 0, (size_t)array->stride);
        } else {
            fits = cell->kind == NK_CELL_TEXT &&
                   nk_message_value(column, &self->iso, cell->text,
                                    array->values->data + self->rows * array->stride);
        }
        *fault = fits ? NULL : misfit(self, column, cell);
    }
    return NK_OK;
}

static bool starts_with(nk_csv_word message, const char *start)
{
    return message.length >= (int64_t)strlen(start) && memcmp(message.data, start, strlen(start)) == 0;
}

/* Takes off what comes before the text. Returns what the message is if it is not UTF-8 by its start. */
static const char *unwrap(bool is_json, nk_csv_word *message)
{
    const char *data = message->data;
    const bool has_header = message->length > REGISTRY_HEADER && !data[0];
    const bool has_json = has_header && is_json && data[REGISTRY_HEADER] == '{';
    if (has_json || starts_with(*message, "\xef\xbb\xbf")) {
        const int skipped = has_json ? REGISTRY_HEADER : 3; /* or a byte order mark */
        *message = (nk_csv_word){data + skipped, message->length - skipped};
        return NULL;
    }
    if (has_header && !data[1] && (data[2] || data[4] || data[5])) /* unlike wide characters */
        return "it has a Schema Registry's header and no JSON after it, as Avro and Protobuf do";
    if (starts_with(*message, "\x1f\x8b"))
        return "it is compressed with gzip";
    if (starts_with(*message, "\xff\xfe") || starts_with(*message, "\xfe\xff") ||
        (message->length > 1 && (!data[0] || !data[1])))
        return "it is UTF-16, UTF-32 or binary, and not UTF-8";
    return NULL;
}

static const char *cut(reader *self, nk_csv_word message)
{
    const nk_message_options *options = self->options;
    if (message.length >= NK_JSON_MAX_LINE)
        return "it is longer than 256 MiB";
    const char *fault = unwrap(!options->separator, &message);
    if (fault || message.length == 0)
        return fault ? fault : "it is empty, as a tombstone is";
    memcpy(self->copy, message.data, (size_t)message.length);
    self->copy[message.length] = '\n';
    memset(self->cells, 0, (size_t)options->column_count * sizeof *self->cells);
    return options->separator
               ? nk_message_cut_csv(options, &self->nulls, self->copy, message.length, self->cells)
               : nk_message_cut_json(options, self->copy, message.length, self->cells);
}

static nk_status finish_column(nk_ctx *ctx, reader *self, int column, nk_table *table)
{
    nk_array *array = self->arrays[column];
    array->length = self->rows;
    for (int64_t row = 0; row < self->rows; row++)
        array->null_count += array->nulls->data[row];
    if (array->type.id == NK_STRING) {
        const int64_t size = ((const int64_t *)array->values->data)[self->rows];
        NK_TRY(nk_buffer_new(ctx, size, &array->bytes));
        if (size)
            memcpy(array->bytes->data, self->texts[column], (size_t)size);
    }
    return nk_table_set_column(ctx, table, column, "", array->type, 1, &array);
}

nk_status nk_messages_read(nk_ctx *ctx, const nk_message_options *options, int64_t count,
                           const nk_csv_word *messages, nk_table **out)
{
    NK_SCRATCH_SCOPE(ctx);
    __attribute__((cleanup(reader_destroy))) reader self = {options};
    NK_TRY(reader_init(ctx, &self, count, messages));
    for (int64_t place = 0; place < count; place++) {
        const char *fault = cut(&self, messages[place]);
        NK_TRY(store_row(ctx, &self, &fault));
        if (fault)
            NK_TRY(options->reject(ctx, options->state, place, fault));
        else
            ((int64_t *)self.arrays[options->column_count]->values->data)[self.rows++] = place;
    }
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_table_new(ctx, self.rows, options->column_count + 1, &table));
    for (int c = 0; c <= options->column_count; c++)
        NK_TRY(finish_column(ctx, &self, c, table));
    *out = NK_MOVE(table);
    return NK_OK;
}
