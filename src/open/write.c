/* A write in shares is one joint step, so whatever fails in it on one rank fails on all. */
#include "open/write.h"

#include "cluster/collectives.h"
#include "format/share.h"

typedef struct {
    nk_plan *plan;
    nk_writing writing;
} job;

/* Each share is a gzip member or a zstd frame. An empty one could pass for the end of the file. */
static nk_status end_compressed_share(nk_ctx *ctx, nk_output *compressor)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *starts;
    NK_TRY(nk_all_starts(ctx, compressor->position, &starts));
    const bool is_needed = compressor->position > 0 || (nk_rank(ctx) == 0 && starts[nk_ranks(ctx)] == 0);
    return is_needed ? nk_output_commit(ctx, compressor) : NK_OK;
}

static nk_status write_share(nk_ctx *ctx, void *state)
{
    const job *self = state;
    const nk_writing *writing = &self->writing;
    if (writing->share)
        NK_TRY(nk_share_begin(ctx, writing->share));
    NK_TRY(nk_execute_into(ctx, self->plan, &writing->query, writing->writer));
    if (writing->compressor)
        NK_TRY(end_compressed_share(ctx, writing->compressor));
    return writing->share ? nk_share_end(ctx, writing->share) : NK_OK;
}

nk_status nk_write_plan(nk_ctx *ctx, nk_plan *plan, nk_writing writing)
{
    writing.query.in_shares |= writing.share != NULL;
    if (writing.query.in_shares)
        return nk_together(ctx, "a write", (uint64_t)plan->column_count, write_share, &(job){plan, writing});
    NK_TRY(nk_execute_into(ctx, plan, &writing.query, writing.writer));
    return writing.compressor ? nk_output_commit(ctx, writing.compressor) : NK_OK;
}
