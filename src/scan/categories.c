/* Each task adds its own. */
#include "scan/categories.h"

#include "scan/readahead.h"

static nk_status read_ahead(nk_ctx *ctx, int64_t count, const nk_scan_task *tasks, const int *column,
                            nk_readahead **out)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_scan_task **each;
    NK_SCRATCH(ctx, each, count);
    for (int64_t i = 0; i < count; i++)
        each[i] = &tasks[i];
    return nk_readahead_new(ctx, count, each, (nk_readahead_options){1, column, 0, INT64_MAX}, out);
}

nk_status nk_dataset_categories(nk_ctx *ctx, const nk_dataset *dataset, int column, nk_arena *arena,
                                nk_string_set *set, bool *uniform)
{
    const nk_field *field = &nk_dataset_fields(dataset)[column];
    const nk_format *format = nk_dataset_format(dataset);
    if (!format->task_categories || nk_dataset_unsupported(dataset, column) ||
        (field->type.id != NK_STRING && field->type.id != NK_BINARY))
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the categories of column '%s' cannot be listed", field->name);
    int64_t count;
    const nk_scan_task *tasks = nk_dataset_tasks(dataset, &count);
    NK_AUTO(nk_readahead) *readahead = NULL;
    NK_TRY(read_ahead(ctx, count, tasks, &column, &readahead));
    *uniform = true;
    for (int64_t i = 0; i < count; i++) {
        const int64_t before = set->count;
        bool same;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(nk_readahead_enter(ctx, readahead, i));
        NK_TRY(format->task_categories(ctx, &tasks[i], column, arena, set, &same));
        nk_readahead_finish(readahead, i);
        *uniform = *uniform && same && (i == 0 || set->count == before);
    }
    return NK_OK;
}
