/* JSON records as columns. An array of them is first rewritten as lines. */
#include "exec/stream.h"
#include "format/json/nested.h"
#include "fs/flow.h"
#include "fs/prefix.h"
#include "open/probe.h"
#include "open/text/detection.h"
#include "scan/json_format.h"

enum {
    MOST_STRAY_LINES = 2,
    SHOWN_CHARACTERS = 40,
    LOOKED_AT_CHARACTERS = 4096,
    SHAPED_ROWS = 4096,
};

static bool starts_like(const nk_detection *self, nk_look look, nk_csv_word text)
{
    return nk_looks_like(self->looks, look, nk_word_start(text, LOOKED_AT_CHARACTERS));
}

nk_status nk_find_json_form(const nk_detection *self, nk_csv_word head, nk_json_form *out)
{
    nk_csv_word text = nk_word_trimmed(head);
    *out = starts_like(self, NK_LIKE_JSON_ARRAY, text)    ? NK_JSON_RECORD_ARRAY
           : starts_like(self, NK_LIKE_JSON_RECORD, text) ? NK_JSON_RECORD_LINES
                                                          : NK_NOT_JSON;
    const nk_csv_word first = nk_word_next_line(&text);
    if (*out == NK_JSON_RECORD_LINES && nk_word_trimmed(first).length == 1)
        return NK_FAIL(self->ctx, NK_VALUE, "%s is a JSON document, not a record on each line", self->path);
    bool may_be_stray = *out == NK_NOT_JSON;
    for (const char *separator = ",;\t|"; *separator; separator++)
        may_be_stray &= !nk_word_count(first, *separator);
    for (int seen = 0; may_be_stray && seen < MOST_STRAY_LINES && text.length > 0;) {
        const bool is_array = starts_like(self, NK_LIKE_JSON_ARRAY, text);
        const nk_csv_word line = nk_word_next_line(&text);
        seen += line.length > 0;
        if (is_array ||
            (starts_like(self, NK_LIKE_JSON_RECORD, line) && nk_word_ends_with(nk_word_trimmed(line), '}')))
            return NK_FAIL(
                self->ctx, NK_VALUE,
                "%s has JSON records below a line that is none, %s; remove that, or pass format='csv'",
                self->path, NK_QUOTED_WORD(nk_word_start(first, SHOWN_CHARACTERS)));
    }
    return NK_OK;
}

/* Follows the nesting only as far as it takes to find the records. The reader checks the rest. */
typedef struct {
    int64_t depth; /* 1 between the records */
    bool is_in_string;
    bool is_escaped;
    bool has_ended;
} nesting;

/* What takes the byte's place in the lines; 0 for something after the array's end. */
static char rewritten(nesting *state, char byte)
{
    const bool is_break = byte == '\n' || byte == '\r';
    if (state->is_in_string) {
        state->is_in_string = state->is_escaped || byte != '"';
        state->is_escaped = !state->is_escaped && byte == '\\';
        return byte;
    }
    if (is_break || byte == ' ' || byte == '\t' || (state->depth == 0 && (uint8_t)byte > 127))
        return ' ';
    if (state->has_ended)
        return 0;
    state->is_in_string = byte == '"';
    if (byte == '[' || byte == '{')
        return state->depth++ == 0 ? ' ' : byte;
    if (byte == ']' || byte == '}')
        state->has_ended = --state->depth == 0;
    return state->has_ended || (byte == ',' && state->depth == 1) ? '\n' : byte;
}

/* If the text `is_cut`, the lines end with the last whole record. */
static nk_status array_to_lines(nk_ctx *ctx, nk_flow *flow, const void *is_cut)
{
    nesting state = {0};
    int64_t whole = 0;
    while (!nk_flow_is_drained(flow)) {
        NK_TRY(nk_flow_refill(ctx, flow));
        const int64_t length = (int64_t)flow->left;
        for (int64_t i = 0; i < length; i++) {
            flow->output[i] = rewritten(&state, flow->next[i]);
            if (!flow->output[i] && state.has_ended)
                return NK_FAIL(ctx, NK_VALUE, "'%s' goes on after its JSON array", flow->file->path);
            whole = flow->output[i] == '\n' ? flow->spool->size + i + 1 : whole;
        }
        nk_flow_consume(flow, flow->left);
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, length));
    }
    if (!state.has_ended && !*(const bool *)is_cut)
        return NK_FAIL(ctx, NK_VALUE, "'%s' ends before its JSON array does", flow->file->path);
    flow->spool->size = whole;
    return NK_OK;
}

static nk_status returns_to_feeds(nk_ctx *ctx, nk_flow *flow, const void *unused)
{
    while (!nk_flow_is_drained(flow)) {
        NK_TRY(nk_flow_refill(ctx, flow));
        for (size_t i = 0; i < flow->left; i++)
            flow->output[i] = flow->next[i] == '\r' ? '\n' : flow->next[i];
        NK_TRY(nk_spool_append(ctx, flow->spool, flow->output, (int64_t)flow->left));
        nk_flow_consume(flow, flow->left);
    }
    return NK_OK;
}

static nk_status survey(const nk_detection *self, const nk_sample *sample, bool is_array,
                        nk_json_survey **out)
{
    nk_ctx *ctx = self->ctx;
    NK_AUTO(nk_file) *text = NULL;
    NK_TRY(nk_prefix_new(ctx, sample->text, sample->text->size, &text));
    if (is_array)
        NK_TRY(nk_flow_run(ctx, array_to_lines, &sample->is_cut, false, &text));
    else if (!nk_word_count(sample->head, '\n') && nk_word_count(sample->head, '\r'))
        NK_TRY(nk_flow_run(ctx, returns_to_feeds, NULL, false, &text));
    const nk_json_options options = {.end = text->size, .precise_floats = true, .skips_mark = true};
    NK_AUTO(nk_json_lines) *lines = NULL;
    NK_TRY(nk_json_lines_new(ctx, NK_MOVE(text), &lines));
    const nk_status status = nk_json_survey_new(ctx, lines, options, out);
    if (status == NK_CORRUPT && is_array)
        nk_error_prefix(ctx, "counting each record of the array as a line");
    NK_TRY(status);
    if ((*out)->keys.count == 0)
        return NK_FAIL(ctx, NK_VALUE, "%s holds no table: no record has a key", self->path);
    return NK_OK;
}

static nk_holding choose_reading(const nk_json_facts *facts, nk_json_column *out)
{
    const uint32_t numbers = NK_JSON_HAS_INTEGER | NK_JSON_HAS_UNSIGNED | NK_JSON_HAS_FLOAT;
    const uint32_t kinds =
        facts->traits & (numbers | NK_JSON_HAS_BOOL | NK_JSON_HAS_STRING | NK_JSON_HAS_NESTED);
    const bool are_unsigned =
        kinds & NK_JSON_HAS_UNSIGNED && !(kinds & ~(numbers ^ NK_JSON_HAS_FLOAT)) && facts->integers.min >= 0;
    if (kinds == NK_JSON_HAS_STRING)
        *out = (nk_json_column){NK_JSON_AS_STRING, nk_type_of(NK_STRING)};
    else if (kinds == NK_JSON_HAS_BOOL)
        *out = (nk_json_column){NK_JSON_AS_BOOL, nk_type_of(NK_BOOL)};
    else if (kinds == NK_JSON_HAS_INTEGER || are_unsigned)
        *out = (nk_json_column){NK_JSON_AS_INTEGER, nk_type_of(are_unsigned ? NK_UINT64 : NK_INT64)};
    else if (!(kinds & ~numbers))
        *out = (nk_json_column){NK_JSON_AS_FLOAT, nk_type_of(NK_FLOAT64)};
    else
        *out = (nk_json_column){NK_JSON_AS_TEXT, nk_type_of(NK_STRING)};
    return out->reading == NK_JSON_AS_TEXT ? NK_HOLDS_JSON : kinds ? NK_HOLDS_VALUES : NK_HOLDS_NOTHING;
}

/* A writer that takes the text of the columns that have only arrays and objects. */
typedef struct {
    nk_writer base;
    nk_arena arena;
    nk_json_shape *shapes;
} shape_finder;

static void shape_finder_destroy(shape_finder *self)
{
    nk_arena_destroy(&self->arena);
}

static nk_status add_shapes(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    shape_finder *self = (shape_finder *)base;
    for (const nk_batch *batch = chunk->batches; batch < chunk->batches + chunk->batch_count; batch++) {
        for (int i = 0; i < batch->column_count; i++) {
            const nk_string *texts = batch->columns[i].values;
            for (int64_t row = 0; row < batch->rows && !self->shapes[i].is_irregular; row++)
                NK_TRY(nk_json_shape_add(ctx, &self->arena, &self->shapes[i], nk_string_data(&texts[row]),
                                         texts[row].length));
        }
    }
    return NK_OK;
}

static nk_status finish_shapes(nk_ctx *ctx, nk_writer *base)
{
    return NK_OK;
}

static nk_status type_nested(const nk_detection *self, nk_json_survey *found, nk_json_column *columns)
{
    nk_ctx *ctx = self->ctx;
    nk_text_table *table = self->table;
    NK_AUTO_PROBE probe = {ctx};
    nk_expr **texts;
    int count = 0;
    NK_SCRATCH(ctx, texts, found->keys.count);
    for (int i = 0; i < found->keys.count; i++) {
        if ((found->facts[i].traits & ~(NK_JSON_HAS_ABSENT | NK_JSON_HAS_NULL)) == NK_JSON_HAS_NESTED &&
            !nk_choices_keep_text(self->choices, found->keys.names[i].data))
            texts[count++] = nk_probe_input(&probe, i, columns[i].type);
    }
    if (count == 0)
        return NK_OK;
    __attribute__((cleanup(shape_finder_destroy)))
    shape_finder finder = {{SHAPED_ROWS, add_shapes, finish_shapes}};
    NK_SCRATCH_ZEROED(ctx, finder.shapes, count);
    nk_plan *plan = nk_probe_project(&probe, nk_probe_scan(&probe, table->dataset), count, texts, NULL);
    NK_TRY(probe.status);
    NK_TRY(nk_execute_into(ctx, plan, &(nk_query_options){.optimize = true}, &finder.base));
    for (int i = 0; i < count; i++) {
        const int key = texts[i]->column;
        NK_TRY(nk_json_shape_type(ctx, &finder.shapes[i], &columns[key].type));
        if (columns[key].type.id == NK_CARRIED) {
            columns[key].reading = NK_JSON_AS_NESTED;
            table->holdings[key] = NK_HOLDS_VALUES;
        }
    }
    nk_dataset_unref(NK_MOVE(table->dataset));
    return nk_dataset_of_json(ctx, found, columns, &table->dataset);
}

static nk_status make_plan(nk_ctx *ctx, const nk_json_survey *found, nk_text_table *table)
{
    NK_AUTO_PROBE probe = {ctx};
    nk_plan *scan = nk_probe_scan(&probe, table->dataset);
    nk_expr **columns;
    const char **names;
    NK_SCRATCH(ctx, columns, found->keys.count);
    NK_SCRATCH(ctx, names, found->keys.count);
    for (int i = 0; i < found->keys.count; i++) {
        names[i] = found->keys.names[i].data;
        columns[i] = nk_probe_column(&probe, scan, i);
        if (table->holdings[i] != NK_HOLDS_JSON)
            continue;
        nk_expr *is_null = NK_PROBE_CALL(&probe, "equal", columns[i], nk_probe_text(&probe, "null"));
        nk_expr *nothing = nk_probe_literal(&probe, (nk_scalar){nk_type_of(NK_STRING)});
        columns[i] = NK_PROBE_CALL(&probe, "if_else", is_null, nothing, columns[i]);
    }
    return nk_probe_keep(&probe, nk_probe_project(&probe, scan, found->keys.count, columns, names),
                         &table->plan);
}

nk_status nk_read_json(const nk_detection *self, const nk_sample *sample, nk_json_form form)
{
    nk_ctx *ctx = self->ctx;
    nk_text_table *table = self->table;
    NK_AUTO(nk_json_survey) *found = NULL;
    NK_TRY(survey(self, sample, form == NK_JSON_RECORD_ARRAY, &found));
    nk_json_column *columns;
    NK_SCRATCH(ctx, columns, found->keys.count);
    NK_NEW(ctx, table->holdings, found->keys.count);
    for (int i = 0; i < found->keys.count; i++)
        table->holdings[i] = choose_reading(&found->facts[i], &columns[i]);
    NK_TRY(nk_dataset_of_json(ctx, found, columns, &table->dataset));
    if (self->choices->types_nested_json)
        NK_TRY(type_nested(self, found, columns));
    table->rows = found->rows;
    table->is_json = true;
    NK_TRY(make_plan(ctx, found, table));
    NK_TRY(NK_FOUND(self, NK_FINDING_PLAIN, "%s",
                    form == NK_JSON_RECORD_ARRAY ? "an array of JSON records" : "JSON lines"));
    for (int i = 0; i < found->keys.count && self->choices->types_nested_json; i++) {
        if (table->holdings[i] == NK_HOLDS_JSON &&
            !nk_choices_keep_text(self->choices, found->keys.names[i].data))
            NK_TRY(NK_FOUND(self, NK_FINDING_UNUSUAL,
                            "the column %s stays JSON text, since no type fits its values",
                            NK_QUOTED(found->keys.names[i].data)));
    }
    return nk_convert_values(self, NK_UNSAID);
}
