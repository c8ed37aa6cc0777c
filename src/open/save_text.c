/* The layouts of saved CSV and JSON. Every value is spelled so that it reads back as itself. */
#include "format/csv/write.h"
#include "format/json/write.h"
#include "format/json/write_values.h"
#include "format/text/display.h"
#include "open/target.h"

enum {
    FLOAT32_SCIENTIFIC_FROM = 10000000,
    /* Timestamps are shown as days if all those of a group of rows are at midnight. */
    GROUP_CELLS = 1 << 20,
    FEWEST_GROUP_ROWS = 256,
};

static nk_snippet snippet_of(const char *text)
{
    return nk_snippet_of(text, (int64_t)strlen(text));
}

static nk_style style_of(nk_type type, bool is_json)
{
    const bool is_time = type.id == NK_DATE || type.id == NK_TIMESTAMP || type.id == NK_DURATION;
    if (type.id == NK_FLOAT32 && !is_json)
        return (nk_style){NK_AS_NUMPY, .scientific_from = FLOAT32_SCIENTIFIC_FROM};
    if (!is_json && (is_time || type.id == NK_FLOAT64))
        return (nk_style){type.id == NK_TIMESTAMP ? NK_AS_ALIGNED : NK_AS_PYTHON, .is_exact = is_time};
    return (nk_style){NK_AS_JSON, .places = is_time ? 3 * type.unit : 0, .is_exact = true};
}

static nk_status write_header(nk_ctx *ctx, nk_arena *arena, const nk_plan *plan, char separator,
                              nk_snippet *out)
{
    int64_t room = 0;
    for (int i = 0; i < plan->column_count; i++)
        room += 2 * (int64_t)strlen(plan->fields[i].name) + 3;
    char *text;
    NK_ARENA_NEW(ctx, arena, text, room);
    char *to = text;
    for (int i = 0; i < plan->column_count; i++) {
        const char *name = plan->fields[i].name;
        const bool is_quoted = !*name || strpbrk(name, (const char[]){separator, '"', '\r', '\n', 0});
        to = mempcpy(to, "\"", is_quoted);
        for (; *name; name++)
            to = mempcpy(to, *name == '"' ? "\"\"" : name, 1 + (*name == '"'));
        to = mempcpy(to, "\"", is_quoted);
        *to++ = i + 1 < plan->column_count ? separator : '\n';
    }
    *out = nk_snippet_of(text, to - text);
    return NK_OK;
}

static nk_status csv_writer_new(nk_ctx *ctx, nk_arena *arena, const nk_plan *plan,
                                const nk_save_target *target, nk_text_column *columns,
                                nk_text_options *options, nk_writer **out)
{
    for (int i = 0; i < plan->column_count; i++) {
        columns[i].lead = nk_snippet_of(&target->separator, i > 0);
        columns[i].null = snippet_of(target->null);
    }
    options->ending = snippet_of("\n");
    if (target->has_header)
        NK_TRY(write_header(ctx, arena, plan, target->separator, &options->opening));
    nk_csv_write_dialect dialect = {.quote = '"', .point = '.'};
    dialect.rules['\r'] = dialect.rules['\n'] = dialect.rules[(uint8_t)target->separator] = NK_CSV_QUOTES;
    dialect.rules['"'] = NK_CSV_QUOTES | NK_CSV_DOUBLED;
    return nk_csv_writer_new(ctx, options, &dialect, out);
}

static nk_status write_key(nk_ctx *ctx, nk_arena *arena, const char *before, const char *name,
                           nk_snippet *out)
{
    NK_AUTO_JSON_TEXT text = {.is_exact = true};
    NK_TRY(nk_json_add_word(ctx, &text, before));
    NK_TRY(nk_json_add_string(ctx, &text, name, (int64_t)strlen(name)));
    NK_TRY(nk_json_add_word(ctx, &text, ":"));
    const char *kept;
    NK_ASSIGN_MEMORY(kept, nk_arena_copy(ctx, arena, text.bytes, text.length));
    *out = nk_snippet_of(kept, text.length);
    return NK_OK;
}

/* An array has a record on each line too. */
static nk_status json_writer_new(nk_ctx *ctx, nk_arena *arena, const nk_plan *plan, bool is_array,
                                 nk_text_column *columns, nk_text_options *options, nk_writer **out)
{
    for (int i = 0; i < plan->column_count; i++) {
        NK_TRY(write_key(ctx, arena, i ? "," : is_array ? ",\n{" : "{", columns[i].name, &columns[i].lead));
        columns[i].null = snippet_of("null");
    }
    options->ending = snippet_of(is_array ? "}" : "}\n");
    if (is_array) {
        options->opening = snippet_of("[");
        options->dropped_at_start = 1;
        options->closing = snippet_of("\n]\n");
        options->closing_if_empty = snippet_of("]\n");
    }
    return nk_json_writer_new(ctx, options, false, out);
}

static nk_status show_on_terminal(nk_ctx *ctx, void *unused, const char *text, int64_t length,
                                  nk_output *output)
{
    NK_AUTO_FREE char *shown = NULL;
    NK_NEW(ctx, shown, length * NK_DISPLAY_GROWTH);
    return nk_output_append(ctx, output, shown, nk_put_displayed(shown, text, length, true) - shown);
}

nk_status nk_save_text_writer_new(nk_ctx *ctx, nk_arena *arena, const nk_plan *plan,
                                  const nk_save_target *target, nk_output *output, nk_writer **out)
{
    const bool is_json = target->format == NK_SAVE_JSON_ARRAY || target->format == NK_SAVE_JSON_LINES;
    nk_text_column *columns;
    NK_ARENA_NEW(ctx, arena, columns, plan->column_count);
    for (int i = 0; i < plan->column_count; i++) {
        const nk_field *field = &plan->fields[i];
        columns[i] = (nk_text_column){field->name, field->type, style_of(field->type, is_json)};
    }
    nk_text_options options = {plan->column_count, columns, .output = output};
    options.group_rows = NK_MAX(GROUP_CELLS / NK_MAX(plan->column_count, 1), FEWEST_GROUP_ROWS);
    if (target->format == NK_SAVE_TABLE)
        return nk_table_writer_new(ctx, &options, &target->table, out);
    options.encode = target->is_terminal ? show_on_terminal : NULL;
    if (is_json)
        return json_writer_new(ctx, arena, plan, target->format == NK_SAVE_JSON_ARRAY, columns, &options,
                               out);
    return csv_writer_new(ctx, arena, plan, target, columns, &options, out);
}
