/* A host's source as a format: one fragment, with a scan task for each part. A column of a part is asked for
 * when the first thread needs it, and dropped when the last has left the part. */
#include "api/api.h"
#include "column/carried.h"
#include "kernel/read_array.h"
#include "kernel/take.h"
#include "scan/format.h"

typedef struct {
    nk_fragment base;
    nk_source_callbacks host;
    const struct ArrowSchema **schemas; /* of the columns */
    nk_arena memory;
} host_fragment;

typedef struct {
    const nk_scan_task *task;
    int column;
    pthread_mutex_t lock;
    nk_array *_Atomic array; /* set once, under the lock, after the rest */
    nk_dictionary dictionary;
    nk_arena entries;
} part_column;

static nk_status load(nk_ctx *ctx, part_column *self)
{
    const host_fragment *fragment = (const host_fragment *)self->task->fragment;
    const nk_source_callbacks *host = &fragment->host;
    struct ArrowArray given = {0};
    nk_problem problem = {0};
    const nk_code code = host->read(host->data, self->task->index, self->column, &given, &problem);
    if (code != NK_SUCCESS && given.release)
        given.release(&given);
    NK_TRY(nk_api_callback_status(ctx, code, &problem));
    if (!given.release)
        return NK_FAIL(ctx, NK_INVALID, "it gave no array");
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_arrow_import(ctx, fragment->schemas[self->column], &given, &array));
    if (array->length != self->task->rows)
        return NK_FAIL(ctx, NK_INVALID, "it gave %lld rows, not %lld", (long long)array->length,
                       (long long)self->task->rows);
    if (array->layout == NK_LAYOUT_DICTIONARY)
        NK_TRY(nk_array_read_entries(ctx, &self->entries, array, &self->dictionary));
    atomic_store(&self->array, NK_MOVE(array));
    return NK_OK;
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    part_column *self = *(part_column **)reader;
    if (!atomic_load(&self->array)) {
        pthread_mutex_lock(&self->lock);
        const nk_status status = atomic_load(&self->array) ? NK_OK : load(ctx, self);
        pthread_mutex_unlock(&self->lock);
        const nk_fragment *fragment = self->task->fragment;
        if (status != NK_OK)
            nk_error_prefix(ctx, "%s, part %d, column '%s'", fragment->name, self->task->index,
                            fragment->fields[self->column].name);
        NK_TRY(status);
    }
    const nk_array *array = atomic_load(&self->array);
    const nk_dictionary *dictionary = array->layout == NK_LAYOUT_DICTIONARY ? &self->dictionary : NULL;
    NK_TRY(nk_array_read(ctx, array, dictionary, rows->first, nk_rows_span(rows), out));
    if (out->shape == NK_CONSTANT)
        NK_TRY(nk_vector_flatten(ctx, out, out));
    return nk_rows_take(ctx, rows, out, out);
}

static void reader_attach(void *reader, void *source)
{
    *(void **)reader = source;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    part_column *self;
    NK_NEW(ctx, self, 1);
    *self = (part_column){.task = task, .column = column, .lock = PTHREAD_MUTEX_INITIALIZER};
    *out = self;
    return NK_OK;
}

static void source_free(void *source)
{
    part_column *self = source;
    nk_array_unref(atomic_load(&self->array));
    nk_arena_destroy(&self->entries);
    pthread_mutex_destroy(&self->lock);
    nk_free(self);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const host_fragment *)fragment)->host.part_rows[task];
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    return (nk_column_stats){.null_count = -1};
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    *out = -1;
    return NK_OK;
}

static void close_fragment(nk_fragment *fragment)
{
    host_fragment *self = (host_fragment *)fragment;
    if (self->host.release)
        self->host.release(self->host.data);
    nk_arena_destroy(&self->memory);
    nk_free(self);
}

static const nk_format host_format = {
    .close = close_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .source_new = source_new,
    .source_free = source_free,
    .reader_size = sizeof(void *),
    .reader_attach = reader_attach,
    .read = read_rows,
};

static nk_status check_callbacks(nk_ctx *ctx, const nk_source_callbacks *host)
{
    const struct ArrowSchema *schema = host->schema;
    if (!host->read || !schema || !schema->format || strcmp(schema->format, "+s") != 0)
        return NK_FAIL(ctx, NK_INVALID, "a source needs `read`, and a schema that is a struct");
    if (host->part_count < 0 || (host->part_count && !host->part_rows))
        return NK_FAIL(ctx, NK_INVALID, "a source needs the number of rows of each of its parts");
    int64_t total = 0;
    for (int i = 0; i < host->part_count; i++) {
        if (host->part_rows[i] < 0 || __builtin_add_overflow(total, host->part_rows[i], &total))
            return NK_FAIL(ctx, NK_INVALID, "part %d of a source cannot have %lld rows", i,
                           (long long)host->part_rows[i]);
    }
    return NK_OK;
}

static nk_status copy_text(nk_ctx *ctx, nk_arena *arena, const char *text, const char **out)
{
    NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, arena, text, (int64_t)strlen(text) + 1));
    return NK_OK;
}

/* Makes the fragment independent of the host's struct. */
static nk_status describe(nk_ctx *ctx, host_fragment *self)
{
    nk_source_callbacks *host = &self->host;
    const int count = (int)host->schema->n_children;
    nk_field *fields;
    NK_ARENA_ZEROED(ctx, &self->memory, fields, count);
    NK_ARENA_NEW(ctx, &self->memory, self->schemas, count);
    for (int c = 0; c < count; c++) {
        const struct ArrowSchema *field = host->schema->children[c];
        nk_type as_given;
        NK_TRY(nk_type_carry(ctx, field, &as_given));
        self->schemas[c] = nk_type_carried_schema(as_given);
        NK_TRY(nk_arrow_import_type(ctx, field, &fields[c].type));
        NK_TRY(copy_text(ctx, &self->memory, field->name ? field->name : "", &fields[c].name));
        fields[c].nullable = true;
    }
    if (host->part_count)
        NK_ASSIGN_MEMORY(host->part_rows, nk_arena_copy(ctx, &self->memory, host->part_rows,
                                                        host->part_count * (int64_t)sizeof(int64_t)));
    self->base.column_count = count;
    self->base.fields = fields;
    self->base.task_count = host->part_count;
    return copy_text(ctx, &self->memory, host->name ? host->name : "source", &self->base.name);
}

static nk_status from_source(nk_api_call *call, const nk_source_callbacks *given, nk_relation **out)
{
    nk_ctx *ctx = &call->ctx;
    nk_source_callbacks host;
    NK_AUTO_HOST_DATA owned = {given->data, given->release};
    NK_TRY(nk_api_take_callbacks(call, given, sizeof host, &host));
    NK_TRY(check_callbacks(ctx, &host));
    if (!out)
        return NK_FAIL(ctx, NK_INVALID, "nk_relation_from_source: `out` is NULL");
    host_fragment *self;
    NK_NEW(ctx, self, 1);
    *self = (host_fragment){.base.format = &host_format, .host = host};
    owned.release = NULL;
    NK_AUTO(nk_fragment) *fragment = &self->base;
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY(describe(ctx, self));
    NK_TRY(nk_dataset_of_fragment(ctx, NK_MOVE(fragment), &dataset));
    NK_TRY(nk_plan_of_dataset(ctx, dataset, &plan));
    return nk_api_relation_new(call, plan, out);
}

nk_code nk_relation_from_source(nk_session *session, const nk_source_callbacks *source, nk_relation **out,
                                nk_problem *problem)
{
    if (out)
        *out = NULL;
    NK_API_NEEDS(source, problem);
    NK_API_RETURN(session, problem, from_source(call, source, out));
}
