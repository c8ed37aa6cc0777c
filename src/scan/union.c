/* A union is one fragment, whose tasks are those of all its parts. Its format passes each call on to the
 * part's own, for the column that holds the values there. */
#include "scan/union.h"

#include "column/carried.h"
#include "expr/digest.h"
#include "expr/program.h"
#include "kernel/take.h"
#include "scan/digest.h"
#include "scan/format.h"

typedef struct {
    const nk_union_part *part;
    const nk_scan_task *task;
} union_task;

typedef struct {
    nk_fragment base;
    nk_arena arena;
    int first_key;
    int part_count; /* that hold references */
    nk_union_part *parts;
    union_task *tasks;
} union_fragment;

static const union_fragment *union_of(const nk_scan_task *task)
{
    return (const union_fragment *)task->fragment;
}

static bool owns_origins(const union_fragment *self, int part)
{
    return part == 0 || self->parts[part].origins != self->parts[part - 1].origins;
}

static void close_fragment(nk_fragment *fragment)
{
    union_fragment *self = (union_fragment *)fragment;
    for (int i = 0; i < self->part_count; i++) {
        nk_dataset_unref(self->parts[i].dataset);
        for (int column = 0; owns_origins(self, i) && column < self->first_key; column++)
            nk_expr_unref(self->parts[i].origins[column].conversion);
    }
    nk_arena_destroy(&self->arena);
    nk_free(self);
}

static bool metadata(const nk_fragment *fragment, const char *key, const char **value, int64_t *length)
{
    return nk_dataset_metadata(((const union_fragment *)fragment)->parts[0].dataset, key, value, length);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const union_fragment *)fragment)->tasks[task].task->rows;
}

/* NULL if the column has one value in this task, which is then written to `constant`. */
static const nk_union_origin *origin_of(const nk_scan_task *task, int column, nk_scalar *constant)
{
    const union_fragment *self = union_of(task);
    const nk_union_part *part = self->tasks[task->index].part;
    if (column < self->first_key && part->origins[column].column != NK_UNION_ABSENT)
        return &part->origins[column];
    *constant = column < self->first_key ? (nk_scalar){.type = self->base.fields[column].type}
                                         : part->keys[column - self->first_key];
    return NULL;
}

/* The conversions that are common keep their bounds. */
static nk_scalar converted_bound(const nk_scalar *bound, nk_type type)
{
    nk_scalar result = {.type = type};
    if (!bound->valid)
        return result;
    if (type.id == NK_INT64 && nk_type_is_integer(bound->type)) {
        result.valid = nk_scalar_as_int64(bound, &result.value.int64);
    } else if (type.id == NK_FLOAT64 && (nk_type_is_integer(bound->type) || nk_type_is_float(bound->type))) {
        result.valid = true;
        result.value.float64 = nk_scalar_as_double(bound);
    }
    return result;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    const union_task *inner = &union_of(task)->tasks[task->index];
    nk_scalar constant;
    const nk_union_origin *origin = origin_of(task, column, &constant);
    if (!origin)
        return (nk_column_stats){
            .min = constant, .max = constant, .null_count = constant.valid ? 0 : task->rows};
    nk_column_stats stats = nk_dataset_task_stats(inner->part->dataset, inner->task, origin->column);
    if (origin->conversion) {
        stats.min = converted_bound(&stats.min, origin->conversion->type);
        stats.max = converted_bound(&stats.max, origin->conversion->type);
    }
    return stats;
}

static nk_status task_unchanged(nk_ctx *ctx, const nk_scan_task *task)
{
    const nk_scan_task *inner = union_of(task)->tasks[task->index].task;
    const nk_format *format = inner->fragment->format;
    return format->task_unchanged ? format->task_unchanged(ctx, inner) : NK_OK;
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    const nk_scan_task *inner = union_of(task)->tasks[task->index].task;
    nk_scalar constant;
    const nk_union_origin *origin = origin_of(task, column, &constant);
    *out = 1;
    return origin ? inner->fragment->format->task_distinct(ctx, inner, origin->column, out) : NK_OK;
}

/* The part's own task, if it has the column as it is; else NULL. */
static const nk_scan_task *unconverted(const nk_scan_task *task, int *column)
{
    nk_scalar constant;
    const nk_union_origin *origin = origin_of(task, *column, &constant);
    if (!origin || origin->conversion)
        return NULL;
    *column = origin->column;
    return union_of(task)->tasks[task->index].task;
}

static double task_text_bytes(const nk_scan_task *task, int column)
{
    const nk_scan_task *inner = unconverted(task, &column);
    return inner && inner->fragment->format->task_text_bytes
               ? inner->fragment->format->task_text_bytes(inner, column)
               : 0;
}

static nk_status task_zones(nk_ctx *ctx, const nk_scan_task *task, int column, nk_scan_zone **out,
                            int64_t *count)
{
    const nk_scan_task *inner = unconverted(task, &column);
    *count = 0;
    if (!inner || !inner->fragment->format->task_zones)
        return NK_OK;
    return inner->fragment->format->task_zones(ctx, inner, column, out, count);
}

static nk_status task_may_contain(nk_ctx *ctx, const nk_scan_task *task, int column, int count,
                                  const nk_scalar *values, bool *out)
{
    const nk_scan_task *inner = unconverted(task, &column);
    *out = true;
    if (!inner || !inner->fragment->format->task_may_contain)
        return NK_OK;
    return inner->fragment->format->task_may_contain(ctx, inner, column, count, values, out);
}

static nk_status task_categories(nk_ctx *ctx, const nk_scan_task *task, int column, nk_arena *arena,
                                 nk_string_set *set, bool *same)
{
    int own = column;
    const nk_scan_task *inner = unconverted(task, &own);
    if (!inner || !inner->fragment->format->task_categories)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "column '%s' is not a dictionary in every file",
                       task->fragment->fields[column].name);
    return inner->fragment->format->task_categories(ctx, inner, own, arena, set, same);
}

static const nk_file *task_range(const nk_scan_task *task, int column, int part, nk_range *out)
{
    const nk_scan_task *inner = union_of(task)->tasks[task->index].task;
    nk_scalar constant;
    const nk_union_origin *origin = origin_of(task, column, &constant);
    return origin && inner->fragment->is_remote
               ? inner->fragment->format->task_range(inner, origin->column, part, out)
               : NULL;
}

static void task_verify(const nk_scan_task *task)
{
    const nk_scan_task *inner = union_of(task)->tasks[task->index].task;
    if (inner->fragment->format->task_verify)
        inner->fragment->format->task_verify(inner);
}

typedef struct {
    const nk_format *format; /* NULL for a constant */
    void *inner;
    nk_expr *conversion;
    nk_type type;
    nk_scalar constant;
    const char *file;
    const char *column;
} union_source;

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    const union_task *inner = &union_of(task)->tasks[task->index];
    NK_AUTO_FREE union_source *source = NULL;
    NK_NEW(ctx, source, 1);
    *source = (union_source){
        .type = type, .file = inner->task->fragment->name, .column = task->fragment->fields[column].name};
    const nk_union_origin *origin = origin_of(task, column, &source->constant);
    source->constant.type = type;
    if (origin) {
        source->format = inner->task->fragment->format;
        source->conversion = origin->conversion;
        const nk_type stored = nk_dataset_fields(inner->part->dataset)[origin->column].type;
        NK_TRY(source->format->source_new(ctx, inner->task, origin->column,
                                          origin->conversion ? stored : type, &source->inner));
    }
    *out = NK_MOVE(source);
    return NK_OK;
}

static void source_free(void *shared)
{
    union_source *source = shared;
    if (source->format)
        source->format->source_free(source->inner);
    nk_free(source);
}

typedef struct {
    const union_source *source;
    bool attached; /* whether `inner` and `program` are ready for it */
    const nk_format *format;
    void *inner;
    const nk_expr *conversion;
    nk_program *program;
} union_reader;

static void reader_attach(void *reader, void *source)
{
    union_reader *self = reader;
    self->source = source;
    self->attached = false;
}

static void drop_inner_reader(union_reader *self)
{
    if (self->inner && self->format->reader_destroy)
        self->format->reader_destroy(self->inner);
    nk_free(NK_MOVE(self->inner));
    self->format = NULL;
}

static void reader_destroy(void *reader)
{
    drop_inner_reader(reader);
    nk_program_free(((union_reader *)reader)->program);
}

static nk_status attach_inner_reader(nk_ctx *ctx, union_reader *self)
{
    const union_source *source = self->source;
    if (self->format != source->format) {
        drop_inner_reader(self);
        NK_NEW_ZEROED(ctx, self->inner, source->format->reader_size);
        self->format = source->format;
    }
    if (source->conversion && source->conversion != self->conversion) {
        self->conversion = NULL;
        nk_program_free(NK_MOVE(self->program));
        NK_TRY(nk_program_new(ctx, 1, &source->conversion, &self->program));
        self->conversion = source->conversion;
    }
    self->format->reader_attach(self->inner, source->inner);
    self->attached = true;
    return NK_OK;
}

static nk_status convert(nk_ctx *ctx, const union_reader *self, nk_vector *vector)
{
    const nk_vector stored = *vector;
    const nk_status status =
        nk_program_run(ctx, self->program, &(nk_batch){stored.length, 1, &stored}, vector);
    if (status != NK_OK) {
        nk_error_prefix(ctx, "column '%s' of '%s'", self->source->column, self->source->file);
        return status;
    }
    if (!nk_type_equal(vector->type, self->source->type)) {
        NK_TRY(nk_vector_flatten(ctx, vector, vector));
        vector->type = self->source->type;
    }
    return NK_OK;
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    union_reader *self = reader;
    if (!self->source->format) {
        *out = nk_vector_constant(&self->source->constant, rows->count);
        return NK_OK;
    }
    if (!self->attached)
        NK_TRY(attach_inner_reader(ctx, self));
    NK_TRY(self->format->read(ctx, self->inner, rows, out));
    return self->source->conversion ? convert(ctx, self, out) : NK_OK;
}

static nk_status digest_fragment(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest)
{
    const union_fragment *self = (const union_fragment *)fragment;
    for (int i = 0; i < self->part_count; i++) {
        const nk_union_part *part = &self->parts[i];
        NK_TRY(nk_digest_dataset(ctx, digest, part->dataset));
        for (int column = 0; column < self->first_key; column++) {
            NK_DIGEST_NUMBERS(digest, part->origins[column].column);
            nk_digest_expr(digest, part->origins[column].conversion);
        }
        for (int key = 0; key < fragment->column_count - self->first_key; key++)
            nk_digest_scalar(digest, &part->keys[key]);
    }
    return NK_OK;
}

static const nk_format UNION_FORMAT = {
    .close = close_fragment,
    .digest = digest_fragment,
    .metadata = metadata,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .task_unchanged = task_unchanged,
    .task_zones = task_zones,
    .task_may_contain = task_may_contain,
    .task_categories = task_categories,
    .task_range = task_range,
    .task_verify = task_verify,
    .source_new = source_new,
    .source_free = source_free,
    .reader_size = sizeof(union_reader),
    .reader_attach = reader_attach,
    .read = read_rows,
    .reader_destroy = reader_destroy,
};

/* Whether they differ only in what packed values do not hold, such as the names of fields. */
static bool are_packed_alike(const nk_carried *a, const nk_carried *b)
{
    bool alike = a && b && a->form == b->form && a->child_count == b->child_count &&
                 strcmp(a->schema->format, b->schema->format) == 0;
    for (int i = 0; alike && i < a->child_count; i++)
        alike = are_packed_alike(&a->children[i], &b->children[i]);
    return alike;
}

static nk_status check_origin(nk_ctx *ctx, const nk_dataset *dataset, const nk_union_origin *origin,
                              nk_field *field, const char **unsupported)
{
    if (origin->column == NK_UNION_ABSENT) {
        field->nullable = true;
        return NK_OK;
    }
    if (origin->column < 0 || origin->column >= nk_dataset_column_count(dataset))
        return NK_FAIL(ctx, NK_INVALID, "'%s' has no column %d", nk_dataset_name(dataset), origin->column);
    const nk_field *own = &nk_dataset_fields(dataset)[origin->column];
    field->nullable |= own->nullable;
    if (!*unsupported)
        *unsupported = nk_dataset_unsupported(dataset, origin->column);
    if (*unsupported || nk_type_equal(origin->conversion ? origin->conversion->type : own->type, field->type))
        return NK_OK;
    if (origin->conversion &&
        are_packed_alike(nk_type_carried(origin->conversion->type), nk_type_carried(field->type)))
        return NK_OK;
    return NK_FAIL(ctx, NK_TYPE, "column '%s' of '%s' has another type", field->name,
                   nk_dataset_name(dataset));
}

static nk_status copy_keys(nk_ctx *ctx, union_fragment *self, nk_field *fields, nk_union_part *part)
{
    const int count = self->base.column_count - self->first_key;
    nk_scalar *keys;
    NK_ARENA_NEW(ctx, &self->arena, keys, count);
    for (int i = 0; i < count; i++) {
        nk_field *field = &fields[self->first_key + i];
        keys[i] = part->keys[i];
        if (!nk_type_equal(keys[i].type, field->type))
            return NK_FAIL(ctx, NK_TYPE, "the key '%s' has values of two types", field->name);
        field->nullable |= !keys[i].valid;
        if (keys[i].valid && nk_type_is_bytes(field->type))
            NK_TRY(nk_strings_keep(ctx, &self->arena, &keys[i].value.string, NULL, 1));
    }
    part->keys = keys;
    return NK_OK;
}

static nk_status add_part(nk_ctx *ctx, union_fragment *self, nk_field *fields, const char **unsupported,
                          const nk_union_part *given, bool same_origins)
{
    nk_union_part *part = &self->parts[self->part_count];
    *part = *given;
    for (int i = 0; i < self->first_key; i++)
        NK_TRY(check_origin(ctx, part->dataset, &part->origins[i], &fields[i], &unsupported[i]));
    NK_TRY(copy_keys(ctx, self, fields, part));
    if (same_origins) {
        part->origins = part[-1].origins;
    } else {
        nk_union_origin *origins;
        NK_ARENA_NEW(ctx, &self->arena, origins, self->first_key);
        for (int i = 0; i < self->first_key; i++)
            origins[i] =
                (nk_union_origin){given->origins[i].column, nk_expr_ref(given->origins[i].conversion)};
        part->origins = origins;
    }
    part->dataset = nk_dataset_ref(part->dataset);
    self->part_count++;
    self->base.is_remote |= nk_dataset_first_fragment(part->dataset)->is_remote;
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(part->dataset, &count);
    for (int64_t i = 0; i < count; i++)
        self->tasks[self->base.task_count++] = (union_task){part, &tasks[i]};
    return NK_OK;
}

static nk_status make_room(nk_ctx *ctx, union_fragment *self, int part_count, const nk_union_part *parts)
{
    int64_t total = 0;
    for (int i = 0; i < part_count; i++) {
        int64_t count;
        (void)nk_dataset_tasks(parts[i].dataset, &count);
        total += count;
    }
    if (total > INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the files have more than the limit of 2^31 row groups");
    NK_ARENA_NEW(ctx, &self->arena, self->parts, part_count);
    NK_ARENA_NEW(ctx, &self->arena, self->tasks, total);
    return NK_OK;
}

nk_status nk_dataset_union(nk_ctx *ctx, int column_count, const nk_field *fields, int key_count,
                           int part_count, const nk_union_part *parts, nk_dataset **out)
{
    if (part_count < 1 || key_count < 0 || key_count > column_count)
        return NK_FAIL(ctx, NK_INVALID, "a union needs a part, and a field for each key");
    union_fragment *self;
    NK_NEW(ctx, self, 1);
    *self = (union_fragment){{&UNION_FORMAT, nk_dataset_name(parts[0].dataset), column_count},
                             .first_key = column_count - key_count};
    NK_AUTO(nk_fragment) *fragment = &self->base;
    nk_field *own_fields;
    const char **unsupported;
    NK_ARENA_ZEROED(ctx, &self->arena, own_fields, column_count);
    NK_ARENA_ZEROED(ctx, &self->arena, unsupported, column_count);
    for (int i = 0; i < column_count; i++) {
        own_fields[i].type = fields[i].type;
        NK_ASSIGN_MEMORY(own_fields[i].name, nk_arena_copy(ctx, &self->arena, fields[i].name,
                                                           (int64_t)strlen(fields[i].name) + 1));
    }
    self->base.fields = own_fields;
    self->base.unsupported = unsupported;
    NK_TRY(make_room(ctx, self, part_count, parts));
    for (int i = 0; i < part_count; i++)
        NK_TRY(add_part(ctx, self, own_fields, unsupported, &parts[i],
                        i > 0 && parts[i].origins == parts[i - 1].origins));
    return nk_dataset_of_fragment(ctx, NK_MOVE(fragment), out);
}
