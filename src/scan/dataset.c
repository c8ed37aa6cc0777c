/* Datasets: fragments under one schema, and the list of their scan tasks. */
#include "scan/dataset.h"

#include "base/threads.h"
#include "scan/format.h"
#include "scan/statistics.h"

typedef enum {
    STATS_ABSENT,
    STATS_BEING_STORED,
    STATS_READY,
} stats_state;

typedef struct {
    _Atomic stats_state state;
    nk_column_stats stats;
} cached_stats;

struct nk_dataset {
    atomic_int_fast64_t references;
    nk_dataset *original; /* if it was retyped: the owner of the fragments and the tasks */
    nk_arena arena;
    nk_table *table; /* borrowed from its fragment */
    int fragment_count;
    nk_fragment **fragments;
    int64_t task_count;
    nk_scan_task *tasks;
    int64_t rows;
    int column_count;
    nk_field *fields;
    const char **unsupported;
    cached_stats *stats;
};

static nk_status dataset_new(nk_ctx *ctx, int fragment_capacity, nk_dataset **out)
{
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_NEW_ZEROED(ctx, dataset, 1);
    atomic_init(&dataset->references, 1);
    NK_ARENA_ZEROED(ctx, &dataset->arena, dataset->fragments, fragment_capacity);
    *out = NK_MOVE(dataset);
    return NK_OK;
}

static nk_status set_columns(nk_ctx *ctx, nk_dataset *dataset, int count, const nk_field *fields)
{
    dataset->column_count = count;
    NK_ASSIGN_MEMORY(dataset->fields,
                     nk_arena_copy(ctx, &dataset->arena, fields, count * (int64_t)sizeof *fields));
    NK_ARENA_ZEROED(ctx, &dataset->arena, dataset->unsupported, count);
    NK_ARENA_ZEROED(ctx, &dataset->arena, dataset->stats, count);
    return NK_OK;
}

static nk_status merge_schema(nk_ctx *ctx, nk_dataset *dataset, const nk_fragment *fragment)
{
    const char *first = dataset->fragments[0]->name;
    if (fragment->column_count != dataset->column_count)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' has %d columns, but '%s' has %d", fragment->name,
                       fragment->column_count, first, dataset->column_count);
    for (int i = 0; i < dataset->column_count; i++) {
        nk_field *field = &dataset->fields[i];
        const nk_field *other = &fragment->fields[i];
        if (strcmp(field->name, other->name) != 0 || !nk_type_equal(field->type, other->type))
            return NK_FAIL(ctx, NK_UNSUPPORTED, "column '%s' of '%s' has another name or type in '%s'",
                           field->name, first, fragment->name);
        field->nullable = field->nullable || other->nullable;
        if (fragment->unsupported && !dataset->unsupported[i])
            dataset->unsupported[i] = fragment->unsupported[i];
    }
    return NK_OK;
}

static nk_status list_tasks(nk_ctx *ctx, nk_dataset *dataset)
{
    int64_t capacity = 0;
    for (int i = 0; i < dataset->fragment_count; i++)
        capacity += dataset->fragments[i]->task_count;
    NK_ARENA_NEW(ctx, &dataset->arena, dataset->tasks, capacity);
    for (int i = 0; i < dataset->fragment_count; i++) {
        const nk_fragment *fragment = dataset->fragments[i];
        for (int index = 0; index < fragment->task_count; index++) {
            const int64_t rows = fragment->format->task_rows(fragment, index);
            if (rows == 0)
                continue;
            dataset->tasks[dataset->task_count++] = (nk_scan_task){fragment, index, dataset->rows, rows};
            if (__builtin_add_overflow(dataset->rows, rows, &dataset->rows))
                return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' takes the dataset past 2^63 rows", fragment->name);
        }
    }
    return NK_OK;
}

static nk_status describe(nk_ctx *ctx, nk_dataset *dataset)
{
    NK_TRY(set_columns(ctx, dataset, dataset->fragments[0]->column_count, dataset->fragments[0]->fields));
    for (int i = 0; i < dataset->fragment_count; i++)
        NK_TRY(merge_schema(ctx, dataset, dataset->fragments[i]));
    return list_tasks(ctx, dataset);
}

nk_status nk_dataset_of_fragment(nk_ctx *ctx, nk_fragment *fragment, nk_dataset **out)
{
    NK_AUTO(nk_fragment) *owned = fragment;
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(dataset_new(ctx, 1, &dataset));
    dataset->fragments[0] = NK_MOVE(owned);
    dataset->fragment_count = 1;
    NK_TRY(describe(ctx, dataset));
    *out = NK_MOVE(dataset);
    return NK_OK;
}

nk_status nk_dataset_of_table(nk_ctx *ctx, nk_table *table, nk_dataset **out)
{
    nk_fragment *fragment;
    NK_TRY(nk_table_fragment_new(ctx, table, &fragment));
    NK_TRY(nk_dataset_of_fragment(ctx, fragment, out));
    (*out)->table = table;
    return NK_OK;
}

typedef struct {
    const nk_filesystem *filesystem;
    const nk_format *format;
    const char *const *paths;
    nk_fragment **fragments;
    nk_dataset **datasets;
} opening;

static nk_status open_fragment(nk_ctx *ctx, void *shared, int64_t index)
{
    const opening *work = shared;
    return work->format->open(ctx, work->filesystem, work->paths[index], &work->fragments[index]);
}

nk_status nk_dataset_open(nk_ctx *ctx, const nk_filesystem *filesystem, const nk_format *format, int count,
                          const char *const *paths, nk_dataset **out)
{
    if (count < 1)
        return NK_FAIL(ctx, NK_INVALID, "a dataset needs at least one file");
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(dataset_new(ctx, count, &dataset));
    dataset->fragment_count = count;
    NK_TRY(nk_parallel_for(ctx, count, open_fragment,
                           &(opening){filesystem, format, paths, dataset->fragments}));
    NK_TRY(describe(ctx, dataset));
    *out = NK_MOVE(dataset);
    return NK_OK;
}

static nk_status open_alone(nk_ctx *ctx, void *shared, int64_t index)
{
    const opening *work = shared;
    return nk_dataset_open(ctx, work->filesystem, work->format, 1, &work->paths[index],
                           &work->datasets[index]);
}

nk_status nk_dataset_open_each(nk_ctx *ctx, const nk_filesystem *filesystem, const nk_format *format,
                               int count, const char *const *paths, nk_dataset **out)
{
    for (int i = 0; i < count; i++)
        out[i] = NULL;
    const nk_status status =
        nk_parallel_for(ctx, count, open_alone, &(opening){filesystem, format, paths, .datasets = out});
    for (int i = 0; i < count && status != NK_OK; i++)
        nk_dataset_unref(NK_MOVE(out[i]));
    return status;
}

static bool has_unit(nk_type type)
{
    return type.id == NK_TIMESTAMP || type.id == NK_DURATION;
}

/* What a carried type can be read as is for the format to say, when it is read. */
static bool same_meaning_of_bits(nk_type from, nk_type to)
{
    if (from.id == NK_CARRIED || to.id == NK_CARRIED)
        return true;
    return nk_type_storage(from) == nk_type_storage(to) && (from.id == NK_BOOL) == (to.id == NK_BOOL) &&
           from.scale == to.scale && from.precision <= to.precision &&
           (!has_unit(from) || !has_unit(to) || from.unit == to.unit);
}

nk_status nk_dataset_retype(nk_ctx *ctx, const nk_dataset *dataset, int column, nk_type type,
                            nk_dataset **out)
{
    if (dataset->table || column < 0 || column >= dataset->column_count)
        return NK_FAIL(ctx, NK_INVALID, "only a column of a file can be read as another type");
    const nk_field *field = &dataset->fields[column];
    if (!same_meaning_of_bits(field->type, type)) {
        char from[NK_TYPE_NAME_SIZE];
        char to[NK_TYPE_NAME_SIZE];
        return NK_FAIL(ctx, NK_TYPE, "column '%s' of '%s' is %s, and cannot be read as %s", field->name,
                       nk_dataset_name(dataset), nk_type_name(field->type, from), nk_type_name(type, to));
    }
    NK_AUTO(nk_dataset) *copy = NULL;
    NK_TRY(dataset_new(ctx, 0, &copy));
    NK_TRY(set_columns(ctx, copy, dataset->column_count, dataset->fields));
    memcpy(copy->unsupported, dataset->unsupported, dataset->column_count * sizeof *copy->unsupported);
    copy->fields[column].type = type;
    copy->original = nk_dataset_ref(dataset->original ? dataset->original : dataset);
    copy->fragments = dataset->fragments;
    copy->tasks = dataset->tasks;
    copy->task_count = dataset->task_count;
    copy->rows = dataset->rows;
    *out = NK_MOVE(copy);
    return NK_OK;
}

void nk_dataset_verify_checksums(nk_dataset *dataset)
{
    for (const nk_scan_task *task = dataset->tasks; task < dataset->tasks + dataset->task_count; task++) {
        if (task->fragment->format->task_verify)
            task->fragment->format->task_verify(task);
    }
}

void nk_dataset_number_from(nk_dataset *dataset, int64_t first)
{
    for (int64_t i = 0; i < dataset->task_count; i++)
        dataset->tasks[i].start += first;
}

nk_dataset *nk_dataset_ref(const nk_dataset *dataset)
{
    nk_dataset *shared = (nk_dataset *)dataset;
    if (shared)
        atomic_fetch_add(&shared->references, 1);
    return shared;
}

void nk_dataset_unref(nk_dataset *dataset)
{
    while (dataset && atomic_fetch_sub(&dataset->references, 1) == 1) {
        nk_dataset *original = dataset->original;
        for (int i = 0; i < dataset->fragment_count; i++)
            nk_fragment_close(dataset->fragments[i]);
        nk_arena_destroy(&dataset->arena);
        nk_free(dataset);
        dataset = original;
    }
}

int64_t nk_dataset_rows(const nk_dataset *dataset)
{
    return dataset->rows;
}

int nk_dataset_column_count(const nk_dataset *dataset)
{
    return dataset->column_count;
}

const nk_field *nk_dataset_fields(const nk_dataset *dataset)
{
    return dataset->fields;
}

const char *nk_dataset_unsupported(const nk_dataset *dataset, int column)
{
    assert(column >= 0 && column < dataset->column_count);
    return dataset->unsupported[column];
}

/* Threads that ask at once each work it out, and get the same answer; the first stores it. */
nk_status nk_dataset_stats(nk_ctx *ctx, const nk_dataset *dataset, int column, nk_column_stats *out)
{
    assert(column >= 0 && column < dataset->column_count);
    cached_stats *cached = &dataset->stats[column];
    if (atomic_load(&cached->state) == STATS_READY) {
        *out = cached->stats;
        return NK_OK;
    }
    NK_TRY(nk_statistics_summarise(ctx, dataset, column, out));
    stats_state absent = STATS_ABSENT;
    if (atomic_compare_exchange_strong(&cached->state, &absent, STATS_BEING_STORED)) {
        cached->stats = *out;
        atomic_store(&cached->state, STATS_READY);
    }
    return NK_OK;
}

double nk_dataset_text_bytes(const nk_dataset *dataset, int column)
{
    if (!nk_type_is_bytes(dataset->fields[column].type) || dataset->unsupported[column])
        return 0;
    double bytes = 0;
    for (int64_t i = 0; i < dataset->task_count; i++) {
        const nk_scan_task *task = &dataset->tasks[i];
        if (task->fragment->format->task_text_bytes)
            bytes += task->fragment->format->task_text_bytes(task, column);
    }
    return bytes / (double)NK_MAX(1, dataset->rows);
}

bool nk_dataset_metadata(const nk_dataset *dataset, const char *key, const char **value, int64_t *length)
{
    const nk_fragment *first = dataset->fragments[0];
    return first->format->metadata && first->format->metadata(first, key, value, length);
}

const char *nk_dataset_name(const nk_dataset *dataset)
{
    return dataset->fragments[0]->name;
}

nk_table *nk_dataset_table(const nk_dataset *dataset)
{
    return dataset->table;
}

const nk_format *nk_dataset_format(const nk_dataset *dataset)
{
    return dataset->fragments[0]->format;
}

const nk_fragment *nk_dataset_first_fragment(const nk_dataset *dataset)
{
    return dataset->fragments[0];
}

const nk_scan_task *nk_dataset_tasks(const nk_dataset *dataset, int64_t *count)
{
    *count = dataset->task_count;
    return dataset->tasks;
}

nk_column_stats nk_dataset_task_stats(const nk_dataset *dataset, const nk_scan_task *task, int column)
{
    nk_column_stats stats = task->fragment->format->task_stats(task, column);
    stats.min.type = dataset->fields[column].type;
    stats.max.type = dataset->fields[column].type;
    stats.distinct = -1;
    if (stats.min.type.id == NK_CARRIED)
        stats.min.valid = stats.max.valid = false;
    return stats;
}
