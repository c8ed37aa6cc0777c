/* Saving a plan: choosing a writer, and running the plan into it. */
#include <unistd.h>

#include "cluster/collectives.h"
#include "column/carried.h"
#include "format/ipc/writer.h"
#include "format/parquet/write/writer.h"
#include "format/share.h"
#include "fs/descriptor.h"
#include "open/listing.h"
#include "open/stored_schema.h"
#include "open/target.h"
#include "open/write.h"

enum {
    ARROW_BATCH_ROWS = 1 << 16,
    GZIP_LEVEL = 6,
    ZSTD_LEVEL = 3,
};

/* What a writer borrows, and the writer. It passes chunks on, counting their rows. */
typedef struct {
    nk_writer base;
    nk_writer *inner;
    int64_t rows;
    bool is_share;
    nk_arena arena;
    struct ArrowSchema schema; /* its children are released one by one */
    struct ArrowSchema *exported;
    nk_parquet_property property;
} saving;

static void saving_destroy(saving *self)
{
    nk_writer_free(self->inner);
    for (int64_t i = 0; i < self->schema.n_children; i++)
        self->exported[i].release(&self->exported[i]);
    nk_arena_destroy(&self->arena);
}

static nk_status write_chunk(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    saving *self = (saving *)base;
    self->rows += chunk->rows;
    NK_TRY(self->inner->write(ctx, self->inner, chunk));
    base->chunk_rows = self->inner->chunk_rows;
    return NK_OK;
}

static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    saving *self = (saving *)base;
    if (self->is_share) {
        NK_SCRATCH_SCOPE(ctx);
        int64_t *starts;
        NK_TRY(nk_all_starts(ctx, self->rows, &starts));
        self->rows = starts[nk_ranks(ctx)];
    }
    return self->inner->finish(ctx, self->inner);
}

/* Strings get the narrow offsets that other readers expect; the writers cut their batches to fit. */
static nk_status describe(nk_ctx *ctx, const nk_plan *plan, saving *self)
{
    struct ArrowSchema *fields;
    self->schema = (struct ArrowSchema){.format = "+s", .name = ""};
    NK_ARENA_NEW(ctx, &self->arena, self->exported, plan->column_count);
    NK_ARENA_NEW(ctx, &self->arena, fields, plan->column_count);
    NK_ARENA_NEW(ctx, &self->arena, self->schema.children, plan->column_count);
    for (int i = 0; i < plan->column_count; i++) {
        const nk_type type = plan->fields[i].type;
        NK_TRY(nk_arrow_export_type(ctx, type, &self->exported[i]));
        self->schema.children[self->schema.n_children++] = &fields[i];
        fields[i] = self->exported[i];
        fields[i].name = plan->fields[i].name;
        fields[i].flags |= ARROW_FLAG_NULLABLE;
        if (type.id == NK_STRING || type.id == NK_BINARY)
            fields[i].format = type.id == NK_STRING ? "u" : "z";
    }
    return NK_OK;
}

static nk_status get_properties(nk_ctx *ctx, void *host, int64_t rows, int64_t *count,
                                const nk_parquet_property **out)
{
    *count = 1;
    *out = &((saving *)host)->property;
    return NK_OK;
}

static nk_status start_parquet(nk_ctx *ctx, const nk_plan *plan, const nk_save_target *target,
                               nk_output *output, saving *self)
{
    nk_type *types;
    NK_ARENA_NEW(ctx, &self->arena, types, plan->column_count);
    for (int i = 0; i < plan->column_count; i++)
        types[i] = plan->fields[i].type;
    nk_parquet_write_options options = nk_parquet_write_defaults();
    options.schema = &self->schema;
    options.types = types;
    options.usual.codec = target->codec;
    options.usual.level = target->level;
    if (target->group_rows) {
        options.group_rows = target->group_rows;
        options.group_bytes = INT64_MAX;
    }
    self->property.key = NK_STORED_SCHEMA_KEY;
    NK_TRY(nk_stored_schema_encode(ctx, &self->arena, &self->schema, &self->property.value));
    return nk_parquet_writer_new(ctx, &options, (nk_parquet_properties){get_properties, self}, output,
                                 &self->inner);
}

static nk_status start(nk_ctx *ctx, const nk_plan *plan, const nk_save_target *target, nk_output *output,
                       saving *self)
{
    if (nk_save_is_text(target->format))
        return nk_save_text_writer_new(ctx, &self->arena, plan, target, output, &self->inner);
    NK_TRY(describe(ctx, plan, self));
    if (target->format == NK_SAVE_PARQUET)
        return start_parquet(ctx, plan, target, output, self);
    const nk_ipc_options options = {.schema = &self->schema,
                                    .codec = target->codec,
                                    .level = target->level,
                                    .batch_rows = ARROW_BATCH_ROWS,
                                    .is_stream = target->format == NK_SAVE_ARROW_STREAM};
    return nk_ipc_writer_new(ctx, plan->column_count, plan->fields, &options, output, &self->inner);
}

static nk_status open_compressor(nk_ctx *ctx, const nk_save_target *target, nk_output *output,
                                 nk_output **out)
{
    const bool is_usual = target->level == NK_DEFAULT_LEVEL;
    if (target->codec == NK_CODEC_GZIP)
        return nk_gzip_output_open(ctx, output, is_usual ? GZIP_LEVEL : target->level, out);
    return nk_zstd_output_open(ctx, output, is_usual ? ZSTD_LEVEL : target->level, out);
}

static nk_status save(nk_ctx *ctx, nk_plan *plan, nk_save_target *target, nk_output *output,
                      const nk_save_options *options, int64_t *rows)
{
    const nk_save_format format = target->format;
    if (output->share &&
        (format == NK_SAVE_ARROW || format == NK_SAVE_ARROW_STREAM || format == NK_SAVE_TABLE))
        return nk_share_refuse(ctx);
    /* One row more than a table shows tells it that there are others. */
    NK_AUTO(nk_plan) *first = NULL;
    if (target->table.most_rows) {
        target->table.known_rows = nk_plan_exact_rows(plan);
        NK_TRY(nk_plan_limit(ctx, plan, 0, target->table.most_rows + 1, &first));
        plan = first;
    }
    NK_AUTO(nk_output) *compressor = NULL;
    if (nk_save_is_text(target->format) && target->codec != NK_CODEC_NONE)
        NK_TRY(open_compressor(ctx, target, output, &compressor));
    __attribute__((cleanup(saving_destroy))) saving self = {{.write = write_chunk, .finish = finish}};
    NK_TRY(start(ctx, plan, target, compressor ? compressor : output, &self));
    self.base.chunk_rows = self.inner->chunk_rows;
    self.base.chunk_bytes = self.inner->chunk_bytes;
    self.is_share = output->share != NULL;
    NK_TRY(nk_write_plan(ctx, plan, (nk_writing){&self.base, compressor, output->share, options->query}));
    NK_TRY(nk_ctx_check(ctx));
    NK_TRY(nk_output_commit(ctx, output));
    if (rows)
        *rows = first ? NK_MIN(self.rows, target->table.most_rows) : self.rows;
    return NK_OK;
}

nk_status nk_save_output(nk_ctx *ctx, nk_plan *plan, nk_output *output, const nk_save_options *options,
                         int64_t *rows)
{
    nk_save_target target;
    NK_TRY(nk_save_target_choose(ctx, output->path, options, &target));
    return save(ctx, plan, &target, output, options, rows);
}

nk_status nk_save_path(nk_ctx *ctx, nk_plan *plan, const char *path, const nk_save_options *options,
                       int64_t *rows)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_save_target target;
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_save_target_choose(ctx, path, options, &target));
    NK_TRY(nk_path_resolve(ctx, path, &path));
    NK_TRY(nk_local_output_open(ctx, path, false, &output));
    return save(ctx, plan, &target, output, options, rows);
}

nk_status nk_save_descriptor(nk_ctx *ctx, nk_plan *plan, int descriptor, const char *name,
                             const nk_save_options *options, int64_t *rows)
{
    nk_save_target target;
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_save_target_choose(ctx, NULL, options, &target));
    target.is_terminal = isatty(descriptor);
    if (target.is_terminal && (!nk_save_is_text(target.format) || target.codec != NK_CODEC_NONE))
        return NK_FAIL(ctx, NK_INVALID,
                       "%s is a terminal, which takes only text; send it to a file or a pipe", name);
    NK_TRY(nk_descriptor_output_open(ctx, descriptor, name, &output));
    return save(ctx, plan, &target, output, options, rows);
}
