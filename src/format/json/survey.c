/* The text is cut into blocks of one size, and each line belongs to the block in which it starts. No JSON
 * value holds a line feed, so a block finds its lines without knowing anything of the one before. Threads
 * claim blocks in ascending order, so what a thread meets first is also the first of its own in the file. */
#include "format/json/survey.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/threads.h"
#include "format/json/records.h"

enum {
    BLOCK_BYTES_PER_MORSEL_ROW = 24, /* by default 384 KiB, so that a block and its tokens stay in cache */
    LARGEST_BLOCK = 16 << 20,
    RUN_ROWS = 4096,
    FIRST_OVERHANG = 2048,
    SHOWN_KEY_BYTES = 80,
};

typedef struct {
    int64_t offset; /* in the file */
    const char *what;
    nk_json_chars key;
} fault;

typedef struct {
    nk_json_splitter splitter; /* first, for add_key */
    int64_t run_rows;
    nk_json_keys keys;
    nk_json_facts *facts;
    int64_t facts_capacity;
    int64_t slot_capacity;
    nk_arena arena;
    char *text;
    int64_t text_capacity;
    int64_t text_offset; /* in the file */
    nk_json_run *runs;
    int64_t run_count;
    int64_t run_capacity;
    fault fault; /* `what` is NULL if there is none */
} surveyor;

typedef struct {
    const nk_file *file;
    nk_json_options options;
    int64_t block_bytes;
    int64_t first_block;
    atomic_int_fast64_t some_fault; /* an offset past which no block matters */
    surveyor *workers[NK_MAX_THREADS];
} surveying;

static void surveying_destroy(surveying *work)
{
    for (int i = 0; i < NK_MAX_THREADS; i++) {
        surveyor *worker = work->workers[i];
        if (!worker)
            continue;
        nk_json_keys_destroy(&worker->keys);
        nk_arena_destroy(&worker->arena);
        nk_free(worker->splitter.slots);
        nk_free(worker->facts);
        nk_free(worker->text);
        nk_free(worker->runs);
        nk_free(worker);
    }
}

static nk_status add_key(nk_ctx *ctx, nk_json_splitter *splitter, nk_json_chars name, const char *at)
{
    surveyor *worker = (surveyor *)splitter;
    const int key = worker->keys.count;
    NK_RESERVE(ctx, splitter->slots, worker->slot_capacity, key + 1);
    NK_RESERVE(ctx, worker->facts, worker->facts_capacity, key + 1);
    splitter->slots[key] = (nk_json_slot){0};
    NK_ARENA_ZEROED(ctx, &worker->arena, splitter->slots[key].tokens, worker->run_rows);
    worker->facts[key] = nk_json_facts_empty(worker->text_offset + (at - worker->text));
    return nk_json_keys_add(ctx, &worker->keys, name);
}

static nk_status surveyor_of(nk_ctx *ctx, surveying *work, surveyor **out)
{
    surveyor **slot = &work->workers[ctx->worker];
    if (!*slot) {
        NK_NEW_ZEROED(ctx, *slot, 1);
        (*slot)->splitter = (nk_json_splitter){.scanner.precise_floats = work->options.precise_floats,
                                               .keys = &(*slot)->keys,
                                               .add_key = add_key};
        const int64_t most_rows = NK_MIN(work->block_bytes, work->options.end - work->options.start) / 3 + 1;
        (*slot)->run_rows = NK_MIN(most_rows, RUN_ROWS);
    }
    *out = *slot;
    return NK_OK;
}

static void note_fault(surveying *work, surveyor *worker, fault found)
{
    worker->fault = found;
    if (found.offset < atomic_load(&work->some_fault))
        atomic_store(&work->some_fault, found.offset);
}

/* Makes `text` hold `wanted` bytes, or all that are left followed by a line feed. */
static nk_status read_more(nk_ctx *ctx, const surveying *work, surveyor *worker, int64_t *held,
                           int64_t wanted)
{
    const int64_t left = work->options.end - worker->text_offset;
    const int64_t length = NK_MIN(wanted, left);
    NK_RESERVE(ctx, worker->text, worker->text_capacity, length + 1);
    NK_TRY(nk_file_read(ctx, work->file, worker->text_offset + *held, length - *held, worker->text + *held));
    worker->text[length] = '\n';
    *held = length + (length == left);
    return NK_OK;
}

/* Gives the lines that start in the block as [*start, *end) of the worker's text. */
static nk_status read_block(nk_ctx *ctx, surveying *work, surveyor *worker, int64_t block, int64_t *start,
                            int64_t *end)
{
    /* A line starts after a line feed, so the byte before the block is read too. */
    const int64_t first = work->options.start + block * work->block_bytes;
    worker->text_offset = first - (block > 0);
    const int64_t last = NK_MIN(first + work->block_bytes, work->options.end) - 1 - worker->text_offset;
    int64_t held = 0;
    NK_TRY(read_more(ctx, work, worker, &held, last + NK_MIN(FIRST_OVERHANG, work->block_bytes)));
    const char *feed = block > 0 ? memchr(worker->text, '\n', (size_t)last) : NULL;
    *start = *end = feed ? feed + 1 - worker->text : 0;
    if (block > 0 && !feed)
        return NK_OK;
    for (int64_t searched = last;
         !(feed = memchr(worker->text + searched, '\n', (size_t)(held - searched)));) {
        if (held - last > NK_JSON_MAX_LINE) {
            note_fault(work, worker, (fault){worker->text_offset + last, "the line is longer than 256 MiB"});
            return NK_OK;
        }
        searched = held;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(read_more(ctx, work, worker, &held, last + NK_MIN(4 * (held - last), NK_JSON_MAX_LINE + 1)));
    }
    *end = feed + 1 - worker->text;
    return NK_OK;
}

static nk_status add_run(nk_ctx *ctx, const surveying *work, surveyor *worker, nk_json_run run)
{
    run.length = NK_MIN(run.length, work->options.end - run.offset);
    NK_RESERVE(ctx, worker->runs, worker->run_capacity, worker->run_count + 1);
    worker->runs[worker->run_count++] = run;
    for (int key = 0; key < worker->keys.count; key++) {
        nk_json_token *tokens = worker->splitter.slots[key].tokens;
        const nk_json_values values = {worker->text, worker->text_offset, work->options.precise_floats,
                                       tokens, run.rows};
        NK_TRY(nk_json_facts_add(ctx, &worker->arena, &worker->facts[key], &values));
        memset(tokens, 0, (size_t)run.rows * sizeof *tokens);
    }
    return NK_OK;
}

static nk_status survey_block(nk_ctx *ctx, void *shared, int64_t index)
{
    surveying *work = shared;
    const int64_t block = work->first_block + index;
    surveyor *worker;
    NK_TRY(surveyor_of(ctx, work, &worker));
    if (worker->fault.what ||
        work->options.start + block * work->block_bytes > atomic_load(&work->some_fault))
        return NK_OK;
    int64_t start, end;
    NK_TRY(read_block(ctx, work, worker, block, &start, &end));
    nk_progress_add(ctx, 1);
    const char *text = worker->text;
    nk_json_splitter *splitter = &worker->splitter;
    for (const char *at = text + start; at < text + end;) {
        NK_TRY(nk_ctx_check(ctx));
        const char *from = at;
        int64_t rows;
        const nk_status status = nk_json_split(ctx, splitter, text, &at, text + end, worker->run_rows, &rows);
        if (status == NK_CORRUPT) {
            const int key = splitter->faulty_key;
            note_fault(work, worker,
                       (fault){worker->text_offset + (splitter->scanner.at - text), splitter->scanner.fault,
                               key < 0 ? (nk_json_chars){0} : worker->keys.names[key]});
            return NK_OK;
        }
        NK_TRY(status);
        if (rows > 0)
            NK_TRY(add_run(ctx, work, worker,
                           (nk_json_run){worker->text_offset + (from - text), at - from, rows}));
    }
    return NK_OK;
}

static nk_status report(nk_ctx *ctx, const nk_json_lines *lines, fault found)
{
    nk_json_span before;
    NK_TRY(nk_json_lines_skip(ctx, lines, 0, found.offset, INT64_MAX, false, &before));
    if (!found.key.data)
        return NK_FAIL(ctx, NK_CORRUPT, "'%s', line %" PRId64 ": %s", lines->file->path, before.count + 1,
                       found.what);
    return NK_FAIL(ctx, NK_CORRUPT, "'%s', line %" PRId64 ", column '%.*s': %s", lines->file->path,
                   before.count + 1, SHOWN_KEY_BYTES, found.key.data, found.what);
}

static nk_status report_first_fault(nk_ctx *ctx, const nk_json_lines *lines, const surveying *work)
{
    fault first = {.offset = INT64_MAX};
    for (int i = 0; i < NK_MAX_THREADS; i++) {
        const surveyor *worker = work->workers[i];
        if (worker && worker->fault.what && worker->fault.offset < first.offset)
            first = worker->fault;
    }
    return first.what ? report(ctx, lines, first) : NK_OK;
}

static int compare_runs(const void *a, const void *b)
{
    const int64_t left = ((const nk_json_run *)a)->offset, right = ((const nk_json_run *)b)->offset;
    return (left > right) - (left < right);
}

static nk_status merge_runs(nk_ctx *ctx, const surveying *work, nk_json_survey *survey)
{
    int64_t count = 0;
    for (int i = 0; i < NK_MAX_THREADS; i++)
        count += work->workers[i] ? work->workers[i]->run_count : 0;
    if (count > INT_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' has too many lines", work->file->path);
    NK_ARENA_NEW(ctx, &survey->arena, survey->runs, count);
    for (int i = 0; i < NK_MAX_THREADS; i++) {
        const surveyor *worker = work->workers[i];
        for (int64_t run = 0; worker && run < worker->run_count; run++) {
            survey->runs[survey->run_count++] = worker->runs[run];
            survey->rows += worker->runs[run].rows;
        }
    }
    qsort(survey->runs, (size_t)count, sizeof *survey->runs, compare_runs);
    return NK_OK;
}

/* One worker's acquaintance with a key. */
typedef struct {
    nk_json_chars name;
    const nk_json_facts *facts;
} sighting;

static int compare_sightings(const void *a, const void *b)
{
    const int64_t left = ((const sighting *)a)->facts->first_offset;
    const int64_t right = ((const sighting *)b)->facts->first_offset;
    return (left > right) - (left < right);
}

static nk_status merge_keys(nk_ctx *ctx, const surveying *work, nk_json_survey *survey)
{
    NK_SCRATCH_SCOPE(ctx);
    int count = 0;
    for (int i = 0; i < NK_MAX_THREADS; i++)
        count += work->workers[i] ? work->workers[i]->keys.count : 0;
    sighting *sightings;
    NK_SCRATCH(ctx, sightings, count);
    sighting *next = sightings;
    for (int i = 0; i < NK_MAX_THREADS; i++) {
        const surveyor *worker = work->workers[i];
        for (int key = 0; worker && key < worker->keys.count; key++)
            *next++ = (sighting){worker->keys.names[key], &worker->facts[key]};
    }
    qsort(sightings, (size_t)count, sizeof *sightings, compare_sightings);

    NK_ARENA_NEW(ctx, &survey->arena, survey->facts, NK_MIN(count, NK_JSON_MAX_KEYS));
    for (const sighting *seen = sightings; seen < next; seen++) {
        int key = nk_json_keys_find(&survey->keys, seen->name);
        if (key < 0) {
            key = survey->keys.count;
            if (key == NK_JSON_MAX_KEYS)
                return report(ctx, survey->lines, (fault){seen->facts->first_offset, NK_JSON_TOO_MANY_KEYS});
            NK_TRY(nk_json_keys_add(ctx, &survey->keys, seen->name));
            survey->facts[key] = nk_json_facts_empty(INT64_MAX);
        }
        NK_TRY(nk_json_facts_merge(ctx, &survey->arena, &survey->facts[key], seen->facts));
    }
    for (int key = 0; key < survey->keys.count; key++)
        survey->facts[key].traits |= survey->facts[key].rows < survey->rows ? NK_JSON_HAS_ABSENT : 0;
    return NK_OK;
}

static nk_status skip_mark(nk_ctx *ctx, const nk_file *file, nk_json_options *options)
{
    char head[3];
    if (!options->skips_mark || options->start > 0 || options->end < (int64_t)sizeof head)
        return NK_OK;
    NK_TRY(nk_file_read(ctx, file, 0, sizeof head, head));
    if (memcmp(head, "\xef\xbb\xbf", sizeof head) == 0)
        options->start = sizeof head;
    return NK_OK;
}

nk_status nk_json_survey_new(nk_ctx *ctx, nk_json_lines *lines, nk_json_options options, nk_json_survey **out)
{
    if (options.start < 0 || options.start > options.end || options.end > lines->file->size)
        return NK_FAIL(ctx, NK_INVALID, "the lines are not within '%s'", lines->file->path);
    NK_TRY(skip_mark(ctx, lines->file, &options));
    __attribute__((cleanup(surveying_destroy))) surveying work = {
        .file = lines->file,
        .options = options,
        .block_bytes = BLOCK_BYTES_PER_MORSEL_ROW *
                       NK_MIN(ctx->settings.morsel_rows, LARGEST_BLOCK / BLOCK_BYTES_PER_MORSEL_ROW),
        .some_fault = INT64_MAX};
    const int64_t all_blocks = (options.end - options.start + work.block_bytes - 1) / work.block_bytes;
    const int parts = NK_MAX(options.parts, 1);
    work.first_block = all_blocks * options.part / parts;
    const int64_t blocks = all_blocks * (options.part + 1) / parts - work.first_block;
    nk_progress_begin(ctx, blocks);
    NK_TRY(nk_parallel_for(ctx, blocks, survey_block, &work));
    NK_TRY(report_first_fault(ctx, lines, &work));

    NK_AUTO(nk_json_survey) *survey = NULL;
    NK_NEW_ZEROED(ctx, survey, 1);
    atomic_init(&survey->references, 1);
    survey->lines = nk_json_lines_ref(lines);
    survey->precise_floats = options.precise_floats;
    NK_TRY(merge_runs(ctx, &work, survey));
    NK_TRY(merge_keys(ctx, &work, survey));
    *out = NK_MOVE(survey);
    return NK_OK;
}

nk_json_survey *nk_json_survey_ref(nk_json_survey *survey)
{
    atomic_fetch_add(&survey->references, 1);
    return survey;
}

void nk_json_survey_unref(nk_json_survey *survey)
{
    if (!survey || atomic_fetch_sub(&survey->references, 1) > 1)
        return;
    nk_json_lines_unref(survey->lines);
    nk_json_keys_destroy(&survey->keys);
    nk_arena_destroy(&survey->arena);
    nk_free(survey);
}
