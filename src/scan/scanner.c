/* The scanner: which tasks need reading, and their morsels. */
#include "scan/scanner.h"

#include "scan/morsels.h"

enum {
    UNITS_PER_SHARE = 1 << 16,
    /* A share may be off by this part of itself, if it then starts with a task. */
    SLACK_DIVISOR = 40,
};

static nk_status check_columns(nk_ctx *ctx, const nk_scan *scan)
{
    for (int i = 0; i < scan->column_count; i++) {
        const int column = scan->columns[i];
        if (column == NK_ROW_POSITION)
            continue;
        const char *name = nk_dataset_name(scan->dataset);
        if (column < 0 || column >= nk_dataset_column_count(scan->dataset))
            return NK_FAIL(ctx, NK_INVALID, "'%s' has no column %d", name, column);
        const char *reason = nk_dataset_unsupported(scan->dataset, column);
        if (reason)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "column '%s' of '%s' cannot be read: %s",
                           nk_dataset_fields(scan->dataset)[column].name, name, reason);
    }
    return NK_OK;
}

static nk_status choose_tasks(nk_ctx *ctx, nk_scanner *scanner)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(scanner->scan.dataset, &count);
    nk_column_stats *stats;
    NK_SCRATCH_ZEROED(ctx, stats, scanner->scan.column_count);
    NK_ARENA_NEW(ctx, &scanner->arena, scanner->tasks, count);
    for (const nk_scan_task *task = tasks; task < tasks + count; task++) {
        if (!nk_skipping_may_have_rows(&scanner->scan, &scanner->filters, task, stats))
            continue;
        const int64_t morsels = (task->rows - 1) / scanner->morsel_rows + 1;
        scanner->tasks[scanner->task_count++] = (nk_open_task){.task = task,
                                                               .first_morsel = scanner->morsel_count,
                                                               .morsels_left = morsels,
                                                               .lock = PTHREAD_MUTEX_INITIALIZER};
        scanner->morsel_count += morsels;
    }
    return NK_OK;
}

nk_status nk_scanner_new(nk_ctx *ctx, const nk_scan *scan, int key_filter_count,
                         const nk_scan_key_filter *key_filters, nk_scanner **out)
{
    NK_TRY(check_columns(ctx, scan));
    NK_AUTO(nk_scanner) *scanner = NULL;
    NK_NEW(ctx, scanner, 1);
    *scanner = (nk_scanner){
        .scan = *scan, .format = nk_dataset_format(scan->dataset), .morsel_rows = ctx->settings.morsel_rows};
    NK_TRY(
        nk_filter_list_build(ctx, &scanner->arena, scan, key_filter_count, key_filters, &scanner->filters));
    NK_TRY(choose_tasks(ctx, scanner));
    *out = NK_MOVE(scanner);
    return NK_OK;
}

nk_status nk_scanner_read_ahead(nk_ctx *ctx, nk_scanner *scanner, int64_t first_row, int64_t end_row,
                                bool may_stop)
{
    const nk_scan *scan = &scanner->scan;
    if (!nk_dataset_first_fragment(scan->dataset)->is_remote)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    const nk_scan_task **tasks;
    NK_SCRATCH(ctx, tasks, scanner->task_count);
    for (int64_t i = 0; i < scanner->task_count; i++)
        tasks[i] = scanner->tasks[i].task;
    const nk_readahead_options options = {scan->column_count, scan->columns, first_row, end_row, may_stop};
    return nk_readahead_new(ctx, scanner->task_count, tasks, options, &scanner->readahead);
}

static void close_sources(const nk_scanner *scanner, nk_open_task *task)
{
    for (int i = 0; task->sources && i < scanner->scan.column_count; i++) {
        if (task->sources[i])
            scanner->format->source_free(task->sources[i]);
    }
    nk_free(NK_MOVE(task->sources));
}

void nk_scanner_free(nk_scanner *scanner)
{
    if (!scanner)
        return;
    for (int64_t i = 0; i < scanner->task_count; i++) {
        close_sources(scanner, &scanner->tasks[i]);
        nk_free(scanner->tasks[i].wanted.runs);
        pthread_mutex_destroy(&scanner->tasks[i].lock);
    }
    nk_readahead_free(scanner->readahead);
    nk_filter_list_destroy(&scanner->filters);
    nk_arena_destroy(&scanner->arena);
    nk_free(scanner);
}

int64_t nk_scanner_morsel_count(const nk_scanner *scanner)
{
    return scanner->morsel_count;
}

nk_open_task *nk_scanner_task_of(const nk_scanner *scanner, int64_t morsel)
{
    assert(morsel >= 0 && morsel < scanner->morsel_count);
    int64_t low = 0;
    for (int64_t high = scanner->task_count - 1; low < high;) {
        const int64_t middle = (low + high + 1) / 2;
        if (scanner->tasks[middle].first_morsel <= morsel)
            low = middle;
        else
            high = middle - 1;
    }
    return &scanner->tasks[low];
}

int64_t nk_scanner_morsel_start(const nk_scanner *scanner, int64_t morsel)
{
    const nk_open_task *task = nk_scanner_task_of(scanner, morsel);
    return task->task->start + (morsel - task->first_morsel) * scanner->morsel_rows;
}

int64_t nk_scanner_morsels_before(const nk_scanner *scanner, int64_t row)
{
    int64_t low = 0;
    for (int64_t high = nk_scanner_morsel_count(scanner); low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (nk_scanner_morsel_start(scanner, middle) < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A rank that starts within a task must read its dictionaries too, and skip pages. */
static int64_t start_near(const nk_scanner *scanner, int64_t morsel, int64_t slack)
{
    const nk_open_task *task = nk_scanner_task_of(scanner, morsel);
    const bool has_next = task + 1 < scanner->tasks + scanner->task_count;
    const int64_t behind = morsel - task->first_morsel;
    const int64_t ahead = has_next ? task[1].first_morsel - morsel : INT64_MAX;
    if (NK_MIN(behind, ahead) <= slack)
        return task[ahead < behind].task->start;
    return nk_scanner_morsel_start(scanner, morsel);
}

nk_status nk_scan_share_out(nk_ctx *ctx, const nk_scan *scan, int ranks, int64_t *starts)
{
    const int64_t rows = nk_dataset_rows(scan->dataset);
    const int64_t morsel_rows = ctx->settings.morsel_rows;
    NK_AUTO(nk_scanner) *scanner = NULL;
    /* The ranks' own morsels may differ. */
    ctx->settings.morsel_rows = rows / ranks / UNITS_PER_SHARE + 1;
    const nk_status status = nk_scanner_new(ctx, scan, 0, NULL, &scanner);
    ctx->settings.morsel_rows = morsel_rows;
    NK_TRY(status);
    const int64_t units = scanner->morsel_count;
    starts[0] = 0;
    for (int rank = 1; rank < ranks; rank++)
        starts[rank] =
            units ? start_near(scanner, units * rank / ranks, units / ranks / SLACK_DIVISOR) : rows;
    starts[ranks] = rows;
    return NK_OK;
}

static nk_status open_task(nk_ctx *ctx, const nk_scanner *scanner, nk_open_task *task)
{
    const nk_scan *scan = &scanner->scan;
    const nk_field *fields = nk_dataset_fields(scan->dataset);
    if (!task->wanted.runs)
        NK_TRY(nk_skipping_find_runs(ctx, scan, &scanner->filters, task->task, &task->wanted));
    if (!task->sources)
        NK_NEW_ZEROED(ctx, task->sources, scan->column_count);
    for (int i = 0; i < scan->column_count; i++) {
        const int column = scan->columns[i];
        if (column != NK_ROW_POSITION && !task->sources[i])
            NK_TRY(
                scanner->format->source_new(ctx, task->task, column, fields[column].type, &task->sources[i]));
    }
    return NK_OK;
}

nk_status nk_scanner_enter(nk_ctx *ctx, nk_scanner *scanner, nk_open_task *task, bool *joined)
{
    NK_TRY(nk_readahead_enter(ctx, scanner->readahead, task - scanner->tasks));
    pthread_mutex_lock(&task->lock);
    const nk_status status = open_task(ctx, scanner, task);
    task->cursors += status == NK_OK;
    *joined = task->cursors > 1;
    pthread_mutex_unlock(&task->lock);
    return status;
}

void nk_scanner_leave(nk_scanner *scanner, nk_open_task *task)
{
    pthread_mutex_lock(&task->lock);
    if (--task->cursors == 0 && atomic_load(&task->morsels_left) <= 0) {
        close_sources(scanner, task);
        nk_readahead_finish(scanner->readahead, task - scanner->tasks);
    }
    pthread_mutex_unlock(&task->lock);
}
