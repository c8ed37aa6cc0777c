/* JSON lines as a fragment, whose scan tasks are the survey's runs.
 *
 * The scanner reads column by column, but a line is parsed once for all of them. So the sources of one task
 * share a `split_run`: the first read loads its text and fills in the tokens of every source that has joined.
 */
#include "scan/json_format.h"

#include <pthread.h>

#include "format/json/records.h"
#include "scan/format.h"

typedef struct json_source json_source;

typedef struct {
    int references;       /* under the fragment's lock */
    pthread_mutex_t lock; /* for the rest, and for the sources' tokens */
    char *text;
    json_source *waiting; /* for their tokens */
} split_run;

typedef struct {
    nk_fragment base;
    nk_json_survey *survey;
    nk_json_column *columns;
    nk_arena arena;
    pthread_mutex_t lock;
    split_run **open; /* by task; NULL while it has no source */
} json_fragment;

struct json_source {
    json_fragment *fragment;
    int task;
    int key;
    nk_json_column column;
    split_run *run;
    json_source *next_waiting;
    nk_json_token *tokens;
    atomic_bool is_split;
};

static void json_fragment_free(json_fragment *fragment)
{
    if (!fragment)
        return;
    nk_json_survey_unref(fragment->survey);
    nk_arena_destroy(&fragment->arena);
    pthread_mutex_destroy(&fragment->lock);
    nk_free(fragment);
}
NK_DEFINE_AUTO(json_fragment, json_fragment_free)

static void close_fragment(nk_fragment *fragment)
{
    json_fragment_free((json_fragment *)fragment);
}

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const json_fragment *)fragment)->survey->runs[task].rows;
}

/* The bounds are those of the whole file. */
static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    const json_fragment *fragment = (const json_fragment *)task->fragment;
    const nk_json_facts *facts = &fragment->survey->facts[column];
    const nk_field *field = &fragment->base.fields[column];
    nk_column_stats stats = {.null_count = field->nullable ? -1 : 0};
    const uint32_t gaps = NK_JSON_HAS_ABSENT | NK_JSON_HAS_NULL;
    if (fragment->columns[column].reading == NK_JSON_AS_INTEGER && field->type.id != NK_UINT64 &&
        (facts->traits & ~gaps) == NK_JSON_HAS_INTEGER) {
        stats.min = (nk_scalar){.valid = true, .value.int64 = facts->integers.min};
        stats.max = (nk_scalar){.valid = true, .value.int64 = facts->integers.max};
    }
    return stats;
}

/* That of whole lines. */
static double task_text_bytes(const nk_scan_task *task, int column)
{
    return (double)((const json_fragment *)task->fragment)->survey->runs[task->index].length;
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    *out = -1;
    return NK_OK;
}

/* The fragment's lock is held. */
static nk_status join_run(nk_ctx *ctx, json_fragment *fragment, int task, split_run **out)
{
    split_run **run = &fragment->open[task];
    if (!*run) {
        NK_NEW(ctx, *run, 1);
        **run = (split_run){.lock = PTHREAD_MUTEX_INITIALIZER};
    }
    (*run)->references++;
    *out = *run;
    return NK_OK;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    json_fragment *fragment = (json_fragment *)task->fragment;
    NK_AUTO_FREE json_source *source = NULL;
    NK_NEW(ctx, source, 1);
    *source = (json_source){fragment, task->index, column, fragment->columns[column]};
    source->column.type = type;
    pthread_mutex_lock(&fragment->lock);
    const nk_status status = join_run(ctx, fragment, task->index, &source->run);
    pthread_mutex_unlock(&fragment->lock);
    NK_TRY(status);

    pthread_mutex_lock(&source->run->lock);
    source->next_waiting = source->run->waiting;
    source->run->waiting = source;
    pthread_mutex_unlock(&source->run->lock);
    *out = NK_MOVE(source);
    return NK_OK;
}

static void source_free(void *opaque)
{
    json_source *source = opaque;
    json_fragment *fragment = source->fragment;
    split_run *run = source->run;
    pthread_mutex_lock(&run->lock);
    json_source **link = &run->waiting;
    while (*link && *link != source)
        link = &(*link)->next_waiting;
    if (*link)
        *link = source->next_waiting;
    pthread_mutex_unlock(&run->lock);

    pthread_mutex_lock(&fragment->lock);
    const bool was_last = --run->references == 0;
    if (was_last)
        fragment->open[source->task] = NULL;
    pthread_mutex_unlock(&fragment->lock);
    if (was_last) {
        pthread_mutex_destroy(&run->lock);
        nk_free(run->text);
        nk_free(run);
    }
    nk_free(source->tokens);
    nk_free(source);
}

static nk_status load_text(nk_ctx *ctx, const nk_file *file, const nk_json_run *place, char **out)
{
    NK_AUTO_FREE char *text = NULL;
    NK_NEW(ctx, text, place->length + 1);
    NK_TRY(nk_file_read(ctx, file, place->offset, place->length, text));
    text[place->length] = '\n';
    *out = NK_MOVE(text);
    return NK_OK;
}

/* The run's lock is held. */
static nk_status split_for_waiting(nk_ctx *ctx, const nk_json_survey *survey, int task, split_run *run)
{
    const nk_json_run *place = &survey->runs[task];
    if (!run->text)
        NK_TRY(load_text(ctx, survey->lines->file, place, &run->text));
    NK_SCRATCH_SCOPE(ctx);
    nk_json_splitter splitter = {.scanner.precise_floats = survey->precise_floats, .keys = &survey->keys};
    NK_SCRATCH_ZEROED(ctx, splitter.slots, survey->keys.count);
    for (json_source *source = run->waiting; source; source = source->next_waiting) {
        if (!source->tokens)
            NK_NEW_ZEROED(ctx, source->tokens, place->rows);
        splitter.slots[source->key].tokens = source->tokens;
    }
    const char *at = run->text;
    int64_t rows = 0;
    const nk_status status =
        nk_json_split(ctx, &splitter, run->text, &at, at + place->length, place->rows, &rows);
    if (status == NK_CORRUPT || (status == NK_OK && rows != place->rows))
        return NK_FAIL(ctx, NK_IO, "'%s' has changed since it was opened", survey->lines->file->path);
    NK_TRY(status);
    for (json_source *source = NK_MOVE(run->waiting); source; source = source->next_waiting) {
        const nk_json_token *filled = splitter.slots[source->key].tokens;
        if (filled != source->tokens) /* two sources of one key */
            memcpy(source->tokens, filled, (size_t)rows * sizeof *filled);
        atomic_store(&source->is_split, true);
    }
    return NK_OK;
}

static nk_status need_tokens(nk_ctx *ctx, json_source *source)
{
    if (atomic_load(&source->is_split))
        return NK_OK;
    pthread_mutex_lock(&source->run->lock);
    const nk_status status = atomic_load(&source->is_split) ? NK_OK
                                                            : split_for_waiting(ctx, source->fragment->survey,
                                                                                source->task, source->run);
    pthread_mutex_unlock(&source->run->lock);
    return status;
}

static void reader_attach(void *reader, void *source)
{
    *(json_source **)reader = source;
}

static nk_status read_rows(nk_ctx *ctx, void *reader, const nk_rows *rows, nk_vector *out)
{
    json_source *source = *(json_source **)reader;
    NK_TRY(need_tokens(ctx, source));
    const nk_json_values values = {.text = source->run->text,
                                   .precise_floats = source->fragment->survey->precise_floats,
                                   .tokens = source->tokens};
    return nk_json_decode(ctx, &source->column, &values, rows, out);
}

static nk_status digest_fragment(nk_ctx *ctx, const nk_fragment *fragment, nk_digest *digest)
{
    const json_fragment *self = (const json_fragment *)fragment;
    const nk_json_survey *survey = self->survey;
    NK_DIGEST_NUMBERS(digest, survey->runs[0].offset, survey->precise_floats);
    for (int i = 0; i < survey->keys.count; i++) {
        nk_digest_bytes(digest, survey->keys.names[i].data, survey->keys.names[i].length);
        NK_DIGEST_NUMBERS(digest, self->columns[i].reading, self->columns[i].unit);
    }
    return nk_file_digest(ctx, survey->lines->file, digest);
}

static const nk_format json_format = {
    .close = close_fragment,
    .digest = digest_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .task_text_bytes = task_text_bytes,
    .source_new = source_new,
    .source_free = source_free,
    .reader_size = sizeof(json_source *),
    .reader_attach = reader_attach,
    .read = read_rows,
};

nk_status nk_dataset_of_json(nk_ctx *ctx, nk_json_survey *survey, const nk_json_column *columns,
                             nk_dataset **out)
{
    const int count = survey->keys.count;
    NK_AUTO(json_fragment) *fragment = NULL;
    NK_NEW(ctx, fragment, 1);
    *fragment = (json_fragment){.survey = nk_json_survey_ref(survey), .lock = PTHREAD_MUTEX_INITIALIZER};
    nk_field *fields;
    NK_ARENA_NEW(ctx, &fragment->arena, fields, count);
    NK_ARENA_NEW(ctx, &fragment->arena, fragment->columns, count);
    NK_ARENA_ZEROED(ctx, &fragment->arena, fragment->open, survey->run_count);
    for (int key = 0; key < count; key++) {
        const char *name = survey->keys.names[key].data;
        if (!nk_json_column_is_valid(&columns[key]))
            return NK_FAIL(ctx, NK_INVALID, "the reading of the column '%s' does not give its type", name);
        fragment->columns[key] = columns[key];
        fields[key] = (nk_field){name, columns[key].type,
                                 nk_json_column_is_nullable(&columns[key], &survey->facts[key])};
    }
    fragment->base = (nk_fragment){.format = &json_format,
                                   .name = survey->lines->file->path,
                                   .column_count = count,
                                   .fields = fields,
                                   .task_count = survey->run_count};
    return nk_dataset_of_fragment(ctx, &NK_MOVE(fragment)->base, out);
}
