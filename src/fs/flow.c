/* Moving a flow's window along its file. */
#include "fs/flow.h"

#include <string.h>

nk_status nk_flow_refill(nk_ctx *ctx, nk_flow *flow)
{
    NK_TRY(nk_ctx_check(ctx));
    if (flow->left >= NK_FLOW_BYTES / 8)
        return NK_OK;
    memmove(flow->input, flow->next, flow->left);
    const int64_t length = NK_MIN(NK_FLOW_BYTES - (int64_t)flow->left, flow->file->size - flow->offset);
    NK_TRY(nk_file_read(ctx, flow->file, flow->offset, length, flow->input + flow->left));
    flow->next = flow->input;
    flow->left += (size_t)length;
    flow->offset += length;
    nk_progress_add(ctx, length);
    return NK_OK;
}

nk_status nk_flow_run(nk_ctx *ctx, nk_flow_step step, const void *argument, bool is_cut, nk_file **file)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_file) *spool = NULL;
    NK_TRY(nk_spool_new(ctx, (*file)->path, &spool));
    nk_flow flow = {.file = *file, .spool = spool};
    NK_SCRATCH(ctx, flow.input, NK_FLOW_BYTES);
    NK_SCRATCH(ctx, flow.output, NK_FLOW_BYTES);
    flow.next = flow.input;
    nk_progress_begin(ctx, flow.file->size);
    const nk_status status = step(ctx, &flow, argument);
    if (status != NK_CORRUPT || !is_cut || flow.offset < flow.file->size)
        NK_TRY(status);
    nk_file_close(*file);
    *file = NK_MOVE(spool);
    return NK_OK;
}
