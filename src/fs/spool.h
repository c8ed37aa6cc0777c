/* A spool: a file that is appended to by one thread, and then read. Its start is held in memory, and the rest
 * in a temporary file. */
#pragma once

#include "fs/filesystem.h"

/* How much a spool holds in memory: 128 MiB, or an eighth of the pool's limit if that is less. */
int64_t nk_spool_memory(const nk_ctx *ctx);

/* `name` is for messages, and is copied. */
NK_CHECKED nk_status nk_spool_new(nk_ctx *ctx, const char *name, nk_file **out);
/* Has an empty spool put everything in its temporary file. */
void nk_spool_forgo_memory(nk_file *spool);
NK_CHECKED nk_status nk_spool_append(nk_ctx *ctx, nk_file *spool, const void *bytes, int64_t length);
