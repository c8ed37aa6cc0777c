/* Opening a file by its contents. */
#include "open/open.h"

#include "fs/descriptor.h"
#include "open/stored_schema.h"
#include "scan/ipc_format.h"

nk_status nk_open_file(nk_ctx *ctx, nk_file *file, const nk_open_options *options, nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO_HANDOVER handover = nk_handover_of(file);
    const char *path;
    NK_ASSIGN_MEMORY(path, nk_arena_copy(ctx, &ctx->scratch, file->path, (int64_t)strlen(file->path) + 1));
    char start[4] = {0};
    NK_TRY(nk_file_read(ctx, file, 0, NK_MIN(file->size, 4), start));
    const bool is_parquet = memcmp(start, "PAR", 3) == 0;
    if (!is_parquet && memcmp(start, "ARRO", 4) != 0 && memcmp(start, "\xff\xff\xff\xff", 4) != 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "'%s' is neither Parquet nor Arrow", file->path);
    NK_AUTO(nk_dataset) *dataset = NULL;
    NK_TRY(nk_dataset_open(ctx, &handover.base, is_parquet ? &nk_parquet_format : &nk_ipc_format, 1, &path,
                           &dataset));
    if (is_parquet)
        NK_TRY(nk_stored_schema_restore(ctx, &dataset));
    const int count = nk_dataset_column_count(dataset);
    int *columns;
    NK_SCRATCH(ctx, columns, count);
    for (int i = 0; i < count; i++)
        columns[i] = i;
    return nk_plan_scan(ctx, &(nk_scan){dataset, count, columns, count}, out);
}

nk_status nk_open_paths(nk_ctx *ctx, int count, const char *const *paths, const nk_open_options *options,
                        nk_plan **out)
{
    if (count != 1)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "only one file can be opened");
    const nk_filesystem *filesystem =
        options && options->filesystem ? options->filesystem : &nk_local_filesystem;
    nk_file *file;
    NK_TRY(filesystem->open(ctx, filesystem, paths[0], &file));
    return nk_open_file(ctx, file, options, out);
}

nk_status nk_open_descriptor(nk_ctx *ctx, int descriptor, const char *name, const nk_open_options *options,
                             nk_plan **out)
{
    NK_AUTO(nk_file) *file = NULL;
    bool is_whole;
    NK_TRY(nk_spool_new(ctx, name, &file));
    NK_TRY(nk_descriptor_spool(ctx, descriptor, file, INT64_MAX, &is_whole));
    return nk_open_file(ctx, NK_MOVE(file), options, out);
}
