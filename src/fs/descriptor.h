/* Descriptors that somebody else has opened, and will close: pipes, terminals, redirected files. */
#pragma once

#include "fs/output.h"
#include "fs/spool.h"

/* Waits for one of poll's events, until the work is cancelled. */
NK_CHECKED nk_status nk_descriptor_await(nk_ctx *ctx, int descriptor, short event);
/* Appends to the spool until it has at least `size` bytes, or `*is_whole` because the input has ended.
 * Waiting can be cancelled. */
NK_CHECKED nk_status nk_descriptor_spool(nk_ctx *ctx, int descriptor, nk_file *spool, int64_t size,
                                         bool *is_whole);
/* `name` is for messages, and is borrowed. */
NK_CHECKED nk_status nk_descriptor_output_open(nk_ctx *ctx, int descriptor, const char *name,
                                               nk_output **out);
