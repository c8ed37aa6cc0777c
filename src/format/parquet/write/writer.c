/* One file: chunks go through one row group after another, and the footer follows. */
#include "format/parquet/write/writer.h"

#include "cluster/cluster.h"
#include "format/parquet/write/group.h"
#include "format/parquet/write/shares.h"

enum {
    CHUNK_BYTES_PER_THREAD = 8 << 20,
    MOST_CHUNK_BYTES = 64 << 20,
    SHARE_OF_LIMIT = 8,
    /* A chunk's rows are reckoned from strings of a usual length, and may take so many times more. */
    LEEWAY = 2,
};

typedef struct {
    nk_writer base;
    nk_output *output;
    nk_parquet_properties properties;
    nk_written_schema *schema;
    nk_written_group *group;
    nk_written_footer footer;
} file_writer;

static nk_status write_chunk(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    NK_SCRATCH_SCOPE(ctx);
    file_writer *writer = (file_writer *)base;
    nk_written_rows rows;
    NK_TRY(nk_written_rows_of(ctx, chunk, &rows));
    return nk_written_group_add(ctx, writer->group, rows, &writer->footer, writer->output);
}

static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    NK_SCRATCH_SCOPE(ctx);
    file_writer *writer = (file_writer *)base;
    NK_TRY(nk_written_group_flush(ctx, writer->group, &writer->footer, writer->output));
    if (writer->output->share) {
        NK_TRY(nk_written_footer_unite(ctx, writer->schema, &writer->footer, writer->output->share));
        if (nk_rank(ctx) > 0)
            return NK_OK;
    }
    int64_t count = 0;
    const nk_parquet_property *properties = NULL;
    if (writer->properties.get)
        NK_TRY(
            writer->properties.get(ctx, writer->properties.host, writer->footer.rows, &count, &properties));
    return nk_written_footer_write(ctx, writer->schema, &writer->footer, count, properties, writer->output);
}

static void free_writer(nk_writer *base)
{
    file_writer *writer = (file_writer *)base;
    nk_written_footer_clear(&writer->footer);
    nk_written_group_free(writer->group);
    nk_written_schema_free(writer->schema);
    nk_free(writer);
}

nk_status nk_parquet_writer_new(nk_ctx *ctx, const nk_parquet_write_options *options,
                                nk_parquet_properties properties, nk_output *output, nk_writer **out)
{
    file_writer *writer;
    NK_NEW_ZEROED(ctx, writer, 1);
    writer->base = (nk_writer){.write = write_chunk, .finish = finish, .free = free_writer};
    NK_AUTO(nk_writer) *base = &writer->base;
    writer->output = output;
    writer->properties = properties;
    if (output->share)
        nk_written_footer_share(ctx, &writer->footer, output);
    NK_TRY(nk_written_schema_new(ctx, options, &writer->schema));
    NK_TRY(nk_written_group_new(ctx, writer->schema, &writer->group));
    const int64_t bytes = NK_MIN((int64_t)CHUNK_BYTES_PER_THREAD * ctx->settings.threads, MOST_CHUNK_BYTES);
    base->chunk_rows =
        nk_written_rows_within(writer->schema, NK_MIN(bytes, nk_pool_limit(ctx->pool) / SHARE_OF_LIMIT));
    base->chunk_bytes = LEEWAY * bytes;
    *out = NK_MOVE(base);
    return NK_OK;
}
