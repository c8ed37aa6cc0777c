/* How a dataset is cut into tasks and chunks depends on the machine, and does not count. */
#include "scan/digest.h"

#include "base/threads.h"
#include "expr/digest.h"
#include "scan/format.h"

enum {
    ROWS_AT_ONCE = 2048
};

typedef struct {
    const nk_scan_task *task;
    nk_digest *columns;
} reading;

static nk_status digest_values(nk_ctx *ctx, const nk_scan_task *task, void *reader, nk_digest *digest)
{
    for (int64_t first = 0; first < task->rows; first += ROWS_AT_ONCE) {
        NK_SCRATCH_SCOPE(ctx);
        const nk_rows rows = {first, NULL, NK_MIN(ROWS_AT_ONCE, task->rows - first)};
        nk_vector vector;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(task->fragment->format->read(ctx, reader, &rows, &vector));
        NK_TRY(nk_digest_vector(ctx, digest, &vector));
    }
    return NK_OK;
}

static nk_status digest_column(nk_ctx *ctx, void *shared, int64_t column)
{
    const reading *work = shared;
    const nk_fragment *fragment = work->task->fragment;
    const nk_format *format = fragment->format;
    NK_AUTO_FREE void *reader = NULL;
    void *source;
    NK_ASSIGN_MEMORY(reader, nk_alloc_zeroed(ctx, format->reader_size, 1));
    NK_TRY(format->source_new(ctx, work->task, (int)column, fragment->fields[column].type, &source));
    format->reader_attach(reader, source);
    const nk_status status = digest_values(ctx, work->task, reader, &work->columns[column]);
    if (format->reader_destroy)
        format->reader_destroy(reader);
    format->source_free(source);
    return status;
}

static nk_status digest_table(nk_ctx *ctx, nk_digest *digest, const nk_scan_task *task)
{
    NK_SCRATCH_SCOPE(ctx);
    reading work = {task};
    NK_SCRATCH_ZEROED(ctx, work.columns, task->fragment->column_count);
    NK_TRY(nk_parallel_for(ctx, task->fragment->column_count, digest_column, &work));
    for (int i = 0; i < task->fragment->column_count; i++)
        nk_digest_join(digest, &work.columns[i]);
    return NK_OK;
}

nk_status nk_digest_dataset(nk_ctx *ctx, nk_digest *digest, const nk_dataset *dataset)
{
    const nk_format *format = nk_dataset_format(dataset);
    const bool is_table = nk_dataset_table(dataset) != NULL;
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(dataset, &count);
    digest->is_in_doubt |= !is_table && !format->digest;
    if (digest->is_in_doubt)
        return NK_OK;
    NK_DIGEST_NUMBERS(digest, nk_dataset_rows(dataset), nk_dataset_column_count(dataset),
                      count ? tasks[0].start : 0);
    for (int i = 0; i < nk_dataset_column_count(dataset); i++)
        nk_digest_type(digest, nk_dataset_fields(dataset)[i].type);
    for (int64_t i = 0; i < count; i++) {
        if (is_table)
            NK_TRY(digest_table(ctx, digest, &tasks[i]));
        else if (i == 0 || tasks[i].fragment != tasks[i - 1].fragment)
            NK_TRY(format->digest(ctx, tasks[i].fragment, digest));
    }
    return NK_OK;
}
