/* Datasets are united as one, which keeps their statistics; text joins them by concatenation. */
#include "open/unite.h"

#include <fnmatch.h>

#include "column/carried.h"
#include "kernel/string_set.h"
#include "scan/union.h"

static int width_of(const nk_part *part)
{
    return part->dataset ? nk_dataset_column_count(part->dataset) : part->text->plan->column_count;
}

static const nk_field *fields_of(const nk_part *part)
{
    return part->dataset ? nk_dataset_fields(part->dataset) : part->text->plan->fields;
}

static nk_string name_of(const nk_field *field)
{
    return nk_string_view(field->name, (uint32_t)strlen(field->name));
}

static bool is_like_previous(const nk_part *parts, int place)
{
    if (place == 0 || width_of(&parts[place]) != width_of(&parts[place - 1]))
        return false;
    const nk_field *fields = fields_of(&parts[place]), *previous = fields_of(&parts[place - 1]);
    for (int i = 0; i < width_of(&parts[place]); i++) {
        if (!nk_type_equal(fields[i].type, previous[i].type) || strcmp(fields[i].name, previous[i].name) != 0)
            return false;
    }
    return true;
}

static nk_status add_names(nk_ctx *ctx, const nk_part *part, nk_string_set *names)
{
    for (int i = 0; i < width_of(part); i++) {
        const nk_field *field = &fields_of(part)[i];
        const char *obstacle = part->dataset ? nk_dataset_unsupported(part->dataset, i) : NULL;
        if (obstacle)
            return NK_FAIL(ctx, NK_VALUE, "the column %s of %s cannot be read: %s", NK_QUOTED(field->name),
                           NK_QUOTED(part->path), obstacle);
        if (field->name[0] != '_' || fnmatch("__index_level_[0-9]*__", field->name, 0) != 0)
            NK_TRY(nk_string_set_add(ctx, names, name_of(field), NULL, &(int64_t){0}));
    }
    return NK_OK;
}

static nk_status find_positions(nk_ctx *ctx, nk_united_schema *schema, int place, const nk_string_set *names)
{
    const nk_part *part = &schema->parts[place];
    int *positions;
    NK_SCRATCH(ctx, positions, schema->column_count);
    memset(positions, -1, (size_t)schema->column_count * sizeof *positions);
    schema->positions[place] = positions;
    bool shares_column = place == 0;
    for (int i = 0; i < width_of(part); i++) {
        const nk_field *field = &fields_of(part)[i];
        const nk_string name = name_of(field);
        const int64_t column = nk_string_set_find(names, &name);
        if (column < 0)
            continue;
        if (positions[column] >= 0)
            return NK_FAIL(ctx, NK_VALUE, "the column %s of %s cannot be read: its name repeats",
                           NK_QUOTED(field->name), NK_QUOTED(part->path));
        positions[column] = i;
        shares_column |= schema->positions[0][column] >= 0;
    }
    if (!shares_column)
        return NK_FAIL(ctx, NK_VALUE,
                       "%s has no column in common with %s; choose the files with a glob or a list",
                       NK_QUOTED(part->path), NK_QUOTED(schema->parts[0].path));
    return NK_OK;
}

static nk_status has_values(nk_ctx *ctx, const nk_part *part, int position, bool *out)
{
    if (!part->dataset) {
        *out = part->text->holdings[position] != NK_HOLDS_NOTHING;
        return NK_OK;
    }
    nk_column_stats stats;
    NK_TRY(nk_dataset_stats(ctx, part->dataset, position, &stats));
    const nk_carried *carried = nk_type_carried(fields_of(part)[position].type);
    const int64_t rows = nk_dataset_rows(part->dataset);
    *out = (!carried || carried->form != NK_FORM_NULL) && rows > 0 && stats.null_count != rows;
    return NK_OK;
}

/* A file that has only nulls there has no say. */
static nk_status widen_column(nk_ctx *ctx, const nk_united_schema *schema, int column, nk_united_column *out)
{
    const nk_part *first = NULL;
    for (int place = 0; place < schema->part_count && !out->clashing[0]; place++) {
        const nk_part *part = &schema->parts[place];
        const int position = schema->positions[place][column];
        bool counts = false, exists;
        if (position >= 0)
            NK_TRY(has_values(ctx, part, position, &counts));
        if (!counts)
            continue;
        const nk_type type = fields_of(part)[position].type;
        NK_TRY(nk_common_type(ctx, first ? out->field.type : type, type, &out->field.type, &exists));
        first = first ? first : part;
        if (!exists)
            *out = (nk_united_column){out->field, {first, part}};
    }
    return NK_OK;
}

static nk_status type_column(nk_ctx *ctx, const nk_united_schema *schema, int column, nk_united_column *out)
{
    bool differs = false;
    for (int place = 0; place < schema->part_count; place++) {
        const int position = schema->positions[place][column];
        if (position < 0)
            continue;
        const nk_field *field = &fields_of(&schema->parts[place])[position];
        out->field = out->files++ ? out->field : *field;
        differs |= !nk_type_equal(field->type, out->field.type);
    }
    return differs ? widen_column(ctx, schema, column, out) : NK_OK;
}

nk_status nk_schema_unite(nk_ctx *ctx, int count, const nk_part *parts, nk_united_schema *out)
{
    NK_AUTO_STRING_SET names = {0};
    for (int place = 0; place < count; place++)
        NK_TRY(add_names(ctx, &parts[place], &names));
    *out = (nk_united_schema){count, parts, (int)names.count};
    NK_SCRATCH(ctx, out->positions, count);
    NK_SCRATCH_ZEROED(ctx, out->columns, out->column_count);
    for (int place = 0; place < count; place++) {
        if (is_like_previous(parts, place))
            out->positions[place] = out->positions[place - 1];
        else
            NK_TRY(find_positions(ctx, out, place, &names));
    }
    for (int column = 0; column < out->column_count; column++)
        NK_TRY(type_column(ctx, out, column, &out->columns[column]));
    return NK_OK;
}

/* The columns of the result. */
typedef struct {
    const nk_united_schema *schema;
    nk_conversion_tags tags;
    int count;
    int first_key;
    nk_field *fields;
    int *sources; /* for each, a column of the schema or a key of the parts */
} selection;

static nk_status refuse_clash(nk_ctx *ctx, const nk_united_schema *schema, int column)
{
    const nk_part *const *parts = schema->columns[column].clashing;
    char names[2][NK_TYPE_NAME_SIZE];
    for (int i = 0; i < 2; i++)
        (void)nk_type_name(fields_of(parts[i])[schema->positions[parts[i] - schema->parts][column]].type,
                           names[i]);
    return NK_FAIL(ctx, NK_TYPE, "the column %s is %s in %s and %s in %s, and no type holds both",
                   NK_QUOTED(schema->columns[column].field.name), names[0], NK_QUOTED(parts[0]->path),
                   names[1], NK_QUOTED(parts[1]->path));
}

static nk_status select_columns(nk_ctx *ctx, int key_count, const nk_field *keys, selection *out)
{
    const nk_united_schema *schema = out->schema;
    bool *is_in_files;
    NK_SCRATCH_ZEROED(ctx, is_in_files, key_count);
    NK_SCRATCH(ctx, out->fields, schema->column_count + key_count);
    NK_SCRATCH(ctx, out->sources, schema->column_count + key_count);
    for (int i = 0; i < schema->column_count; i++) {
        const nk_united_column *column = &schema->columns[i];
        if (column->clashing[0])
            return refuse_clash(ctx, schema, i);
        int key = 0;
        while (key < key_count && strcmp(keys[key].name, column->field.name) != 0)
            key++;
        if (key < key_count && column->files < schema->part_count)
            continue;
        if (key < key_count)
            is_in_files[key] = true;
        out->sources[out->count] = i;
        out->fields[out->count++] = column->field;
    }
    out->first_key = out->count;
    for (int key = 0; key < key_count; key++) {
        if (!is_in_files[key]) {
            out->sources[out->count] = key;
            out->fields[out->count++] = keys[key];
        }
    }
    return NK_OK;
}

/* A column that cannot be converted holds only nulls. */
static nk_status find_origins(nk_probe *probe, const selection *chosen, int place,
                              const nk_union_origin **out)
{
    const nk_field *own = fields_of(&chosen->schema->parts[place]);
    nk_union_origin *origins;
    NK_SCRATCH(probe->ctx, origins, chosen->first_key);
    for (int i = 0; i < chosen->first_key; i++) {
        const int position = chosen->schema->positions[place][chosen->sources[i]];
        const nk_type wanted = chosen->fields[i].type;
        origins[i] = (nk_union_origin){position < 0 ? NK_UNION_ABSENT : position};
        if (position < 0 || nk_type_equal(own[position].type, wanted))
            continue;
        nk_expr *conversion =
            nk_probe_widen(probe, nk_probe_input(probe, 0, own[position].type), wanted, chosen->tags);
        origins[i] = (nk_union_origin){conversion ? position : NK_UNION_ABSENT, conversion};
    }
    *out = origins;
    return probe->status;
}

static nk_status unite_run(nk_ctx *ctx, const selection *chosen, int first, int count, nk_dataset **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO_PROBE probe = {ctx};
    const nk_united_schema *schema = chosen->schema;
    const int key_count = chosen->count - chosen->first_key;
    nk_union_part *parts;
    nk_scalar *keys;
    NK_SCRATCH(ctx, parts, count);
    NK_SCRATCH(ctx, keys, (int64_t)count * key_count);
    for (int i = 0, place = first; i < count; i++, place++) {
        parts[i] = (nk_union_part){schema->parts[place].dataset, .keys = keys};
        for (int key = chosen->first_key; key < chosen->count; key++)
            *keys++ = schema->parts[place].keys[chosen->sources[key]];
        if (i > 0 && schema->positions[place] == schema->positions[place - 1])
            parts[i].origins = parts[i - 1].origins;
        else
            NK_TRY(find_origins(&probe, chosen, place, &parts[i].origins));
    }
    return nk_dataset_union(ctx, chosen->count, chosen->fields, key_count, count, parts, out);
}

nk_status nk_unite_datasets(nk_ctx *ctx, const nk_united_schema *schema, int key_count, const nk_field *keys,
                            nk_conversion_tags tags, nk_dataset **out)
{
    NK_SCRATCH_SCOPE(ctx);
    selection chosen = {schema, tags};
    NK_TRY(select_columns(ctx, key_count, keys, &chosen));
    return unite_run(ctx, &chosen, 0, schema->part_count, out);
}

static nk_status project_text(nk_probe *probe, const selection *chosen, int place, nk_plan **out)
{
    NK_SCRATCH_SCOPE(probe->ctx);
    const nk_part *part = &chosen->schema->parts[place];
    nk_expr **exprs;
    const char **names;
    NK_SCRATCH_ZEROED(probe->ctx, exprs, chosen->count);
    NK_SCRATCH(probe->ctx, names, chosen->count);
    for (int i = 0; i < chosen->count; i++) {
        const nk_field *field = &chosen->fields[i];
        const int position =
            i < chosen->first_key ? chosen->schema->positions[place][chosen->sources[i]] : -1;
        names[i] = field->name;
        if (position >= 0 && part->text->holdings[position] != NK_HOLDS_NOTHING)
            exprs[i] = nk_probe_widen(probe, nk_probe_column(probe, part->text->plan, position), field->type,
                                      chosen->tags);
        if (!exprs[i])
            exprs[i] = nk_probe_literal(probe, i < chosen->first_key ? (nk_scalar){field->type}
                                                                     : part->keys[chosen->sources[i]]);
    }
    *out = nk_probe_project(probe, part->text->plan, chosen->count, exprs, names);
    return probe->status;
}

nk_status nk_unite_plans(nk_ctx *ctx, const nk_united_schema *schema, int key_count, const nk_field *keys,
                         nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO_PROBE probe = {ctx};
    selection chosen = {schema};
    NK_TRY(select_columns(ctx, key_count, keys, &chosen));
    nk_plan **plans;
    int count = 0;
    NK_SCRATCH(ctx, plans, schema->part_count);
    for (int place = 0; place < schema->part_count; count++) {
        const int first = place;
        while (place < schema->part_count && schema->parts[place].dataset)
            place++;
        if (place == first) {
            NK_TRY(project_text(&probe, &chosen, place++, &plans[count]));
            continue;
        }
        NK_AUTO(nk_dataset) *run = NULL;
        NK_TRY(unite_run(ctx, &chosen, first, place - first, &run));
        plans[count] = nk_probe_scan(&probe, run);
        NK_TRY(probe.status);
    }
    if (count > 1)
        return nk_plan_concat(ctx, count, plans, out);
    *out = nk_plan_ref(plans[0]);
    return NK_OK;
}
