/* A line writer spells the rows, with a tab between cells, whose own tabs are escaped. The first lines are
 * held until the columns' widths are known; from then on each is padded as it comes. */
#include "format/text/table.h"

#include <inttypes.h>

#include "base/text.h"
#include "format/json/write_values.h"
#include "format/text/display.h"

enum {
    MEASURED_BYTES = 4 << 20,
    WIDEST_PADDING = 200, /* one huge value must not pad all the others */
    NARROWEST_CUT = 12,
    GAP = 2,
    FLUSHED_BYTES = 256 << 10,
};

#define NULL_MARK "\1"
#define NULL_TEXT "null"
#define ELLIPSIS "\u2026"
#define BOLD "\33[1m"
#define FAINT "\33[2m"
#define PLAIN "\33[0m"

typedef struct {
    int64_t width;
    bool is_number; /* and so on the right, and never cut */
    bool may_be_cut;
} column;

typedef struct {
    nk_line_writer lines;
    void (*free_lines)(nk_writer *writer);
    nk_table_style style;
    nk_output *held; /* the names, and the first rows */
    int64_t rows;    /* that have come */
    nk_text text;    /* on its way out */
    int shown;       /* columns */
    column columns[];
} table_writer;

/* Spelling. */

static nk_status measure(nk_ctx *ctx, const nk_line_writer *lines, nk_cells *cells, int64_t *room)
{
    NK_TRY(nk_spell_as_strings(ctx, &cells->vector));
    for (int64_t row = 0; row < cells->vector.length; row++)
        room[row] += NK_DISPLAY_GROWTH * (int64_t)((const nk_string *)cells->vector.values)[row].length;
    return NK_OK;
}

NK_INLINE char *put_string(char *to, const void *strings, int64_t row)
{
    const nk_string *string = (const nk_string *)strings + row;
    return nk_put_displayed(to, nk_string_data(string), string->length, false);
}

static nk_status print(nk_ctx *ctx, const nk_line_writer *lines, const nk_cells *cells, char **at)
{
    if (!nk_text_column_varies(cells->column))
        return nk_cells_print(ctx, cells, at);
    nk_print_each(cells, at, cells->vector.values, put_string);
    return NK_OK;
}

/* Laying out. */

typedef struct {
    const char *text;
    int64_t length;
    bool is_null;
} cell;

/* Moves `*at` past the cell's tab or line feed. */
static cell next_cell(const char **at)
{
    const char *text = *at;
    const int64_t length = (int64_t)strcspn(text, "\t\n");
    *at += length + 1;
    return *text == *NULL_MARK ? (cell){NULL_TEXT, sizeof NULL_TEXT - 1, true} : (cell){text, length};
}

static int64_t total_width(const table_writer *self, int64_t cap)
{
    int64_t total = self->shown < self->lines.options.column_count ? 1 : -GAP;
    for (const column *each = self->columns; each < self->columns + self->shown; each++)
        total += (each->may_be_cut ? NK_MIN(each->width, cap) : each->width) + GAP;
    return total;
}

static void fit_width(table_writer *self)
{
    const int64_t most = self->style.most_width;
    self->shown = (int)NK_MIN(self->shown, most / GAP + 1);
    while (self->shown > 1 && total_width(self, NARROWEST_CUT) > most)
        self->shown--;
    int64_t cap = 1;
    for (int64_t step = (int64_t)1 << 31; step > 0; step /= 2)
        cap += total_width(self, cap + step) <= most ? step : 0;
    for (column *each = self->columns; each < self->columns + self->shown; each++)
        each->width = each->may_be_cut ? NK_MIN(each->width, cap) : each->width;
}

static void choose_widths(table_writer *self, const char *at, const char *end)
{
    const int64_t widest = self->style.most_width ? self->style.most_width : WIDEST_PADDING;
    while (at < end) {
        for (column *each = self->columns; each < self->columns + self->shown; each++) {
            cell value = next_cell(&at);
            const int64_t width = nk_display_width(value.text, &value.length, widest);
            each->width = NK_MAX(each->width, NK_MAX(width, 1));
        }
    }
    if (self->style.most_width)
        fit_width(self);
}

static void add_cell(table_writer *self, cell value, const column *place, const char *color, bool is_last)
{
    const int64_t whole = value.length;
    const bool is_bounded = self->style.most_width && place->may_be_cut;
    int64_t width = nk_display_width(value.text, &value.length, is_bounded ? place->width : INT64_MAX);
    const bool is_cut = value.length < whole;
    if (is_cut)
        width = nk_display_width(value.text, &value.length, place->width - 1) + 1;
    const int padding = (int)NK_MAX(place->width - width, 0);
    color = !self->style.has_color ? "" : value.is_null ? FAINT : color;
    nk_text_append(&self->text, "%*s%s%.*s%s%s%*s", place->is_number ? padding : 0, "", color,
                   (int)NK_MIN(value.length, INT32_MAX / 2), value.text, is_cut ? ELLIPSIS : "",
                   *color ? PLAIN : "", is_last ? 0 : GAP + (place->is_number ? 0 : padding), "");
}

static void add_line(table_writer *self, const char **at, const char *color)
{
    const int count = self->lines.options.column_count;
    for (int i = 0; i < count; i++) {
        const cell value = next_cell(at);
        if (i < self->shown)
            add_cell(self, value, &self->columns[i], color, i + 1 == count);
    }
    nk_text_append(&self->text, "%s\n", self->shown < count ? ELLIPSIS : "");
}

static void add_rule(table_writer *self)
{
    for (int i = 0; i < self->shown; i++) {
        for (int64_t drawn = 0; drawn < self->columns[i].width; drawn++)
            nk_text_append(&self->text, "-");
        nk_text_append(&self->text, "%*s", i + 1 < self->shown ? GAP : 0, "");
    }
    nk_text_append(&self->text, "\n");
}

static nk_status flush(nk_ctx *ctx, table_writer *self)
{
    const int64_t length = self->text.length;
    self->text.length = 0;
    return self->text.failed ? NK_NO_MEMORY
                             : nk_output_append(ctx, self->lines.options.output, self->text.data, length);
}

static nk_status add_rows(nk_ctx *ctx, table_writer *self, const char *at, const char *end)
{
    while (at < end) {
        add_line(self, &at, "");
        if (self->text.length > FLUSHED_BYTES)
            NK_TRY(flush(ctx, self));
    }
    return flush(ctx, self);
}

static nk_status release_held(nk_ctx *ctx, table_writer *self)
{
    NK_AUTO(nk_output) *held = NK_MOVE(self->held);
    NK_TRY(nk_output_append(ctx, held, "", 1));
    const char *at = (const char *)nk_memory_output_bytes(held), *end = at + held->position - 1;
    choose_widths(self, at, end);
    add_line(self, &at, BOLD);
    add_rule(self);
    return add_rows(ctx, self, at, end);
}

static nk_status take_lines(nk_ctx *ctx, void *host, const char *text, int64_t length, nk_output *unused)
{
    table_writer *self = host;
    const char *end = text;
    self->text.ctx = ctx;
    for (const char *at = text; at < text + length; self->rows++) {
        at = (const char *)rawmemchr(at, '\n') + 1;
        end = !self->style.most_rows || self->rows < self->style.most_rows ? at : end;
    }
    if (!self->held)
        return add_rows(ctx, self, text, end);
    NK_TRY(nk_output_append(ctx, self->held, text, end - text));
    return self->held->position >= MEASURED_BYTES ? release_held(ctx, self) : NK_OK;
}

static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    table_writer *self = (table_writer *)base;
    const nk_table_style *style = &self->style;
    const int count = self->lines.options.column_count;
    self->text.ctx = ctx;
    if (self->held)
        NK_TRY(release_held(ctx, self));
    const bool lacks_rows = style->most_rows && self->rows > style->most_rows;
    if (lacks_rows && style->known_rows >= 0)
        nk_text_append(&self->text, "(the first %" PRId64 " of %" PRId64 " rows)\n", style->most_rows,
                       style->known_rows);
    else if (lacks_rows)
        nk_text_append(&self->text, "(the first %" PRId64 " rows; there are more)\n", style->most_rows);
    if (self->shown < count)
        nk_text_append(&self->text, "(the first %d of %d columns)\n", self->shown, count);
    return flush(ctx, self);
}

static void free_writer(nk_writer *base)
{
    table_writer *self = (table_writer *)base;
    nk_output_close(self->held);
    nk_text_destroy(&self->text);
    self->free_lines(base);
}

static nk_status hold_names(nk_ctx *ctx, table_writer *self)
{
    NK_TRY(nk_memory_output_open(ctx, &self->held));
    for (int i = 0; i < self->shown; i++) {
        NK_SCRATCH_SCOPE(ctx);
        const char *name = self->lines.columns[i].name;
        const int64_t length = (int64_t)strlen(name);
        char *shown;
        NK_SCRATCH(ctx, shown, NK_DISPLAY_GROWTH * length + 1);
        char *end = nk_put_displayed(shown, name, length, false);
        *end++ = i + 1 < self->shown ? '\t' : '\n';
        NK_TRY(nk_output_append(ctx, self->held, shown, end - shown));
    }
    return NK_OK;
}

nk_status nk_table_writer_new(nk_ctx *ctx, const nk_text_options *options, const nk_table_style *style,
                              nk_writer **out)
{
    const int count = options->column_count;
    table_writer *self;
    NK_ASSIGN_MEMORY(self, nk_alloc_zeroed(ctx, (int64_t)(sizeof *self + count * sizeof(column)), 1));
    NK_AUTO(nk_writer) *owned = &self->lines.base;
    self->lines = (nk_line_writer){.measure = measure, .print = print, .growth = 1};
    self->style = *style;
    self->shown = count;
    nk_text_options spelling = {count,
                                options->columns,
                                .ending = nk_snippet_of("\n", 1),
                                .group_rows = options->group_rows,
                                .output = options->output,
                                .encode = take_lines,
                                .host = self};
    NK_TRY(nk_line_writer_init(ctx, &self->lines, &spelling));
    self->free_lines = owned->free;
    owned->finish = finish;
    owned->free = free_writer;
    for (int i = 0; i < count; i++) {
        nk_text_column *spelled = &self->lines.columns[i];
        spelled->lead = nk_snippet_of("\t", i > 0);
        spelled->null = nk_snippet_of(NULL_MARK, 1);
        self->lines.fixed_room += 2;
        self->columns[i].is_number = nk_type_is_integer(spelled->type) || nk_type_is_float(spelled->type) ||
                                     spelled->type.id == NK_DECIMAL;
        self->columns[i].may_be_cut = nk_text_column_varies(spelled);
    }
    NK_TRY(hold_names(ctx, self));
    *out = NK_MOVE(owned);
    return NK_OK;
}
