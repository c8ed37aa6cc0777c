/* A flow: the bytes of one file on their way, a window at a time, through some step into a spool. */
#pragma once

#include "fs/spool.h"

enum {
    NK_FLOW_BYTES = 128 << 10 /* of the window, and of the room for what comes of it */
};

typedef struct {
    const nk_file *file;
    int64_t offset; /* of what has not been read yet */
    char *input;
    char *next;
    size_t left;
    char *output;
    nk_file *spool;
} nk_flow;

NK_INLINE bool nk_flow_is_drained(const nk_flow *flow)
{
    return flow->left == 0 && flow->offset == flow->file->size;
}

NK_INLINE void nk_flow_consume(nk_flow *flow, size_t bytes)
{
    flow->next += bytes;
    flow->left -= bytes;
}

/* Keeps what is left, and reads on behind it. */
NK_CHECKED nk_status nk_flow_refill(nk_ctx *ctx, nk_flow *flow);

typedef nk_status (*nk_flow_step)(nk_ctx *ctx, nk_flow *flow, const void *argument);

/* Replaces `*file` with what `step` makes of it. If the file `is_cut` short, NK_CORRUPT at its end is none.
 */
NK_CHECKED nk_status nk_flow_run(nk_ctx *ctx, nk_flow_step step, const void *argument, bool is_cut,
                                 nk_file **file);
