/* Prefixes: files that share another, and show its first bytes. That one closes with the last of them. */
#pragma once

#include "fs/filesystem.h"

/* Replaces `*file` with a prefix that shows all of it. `name` is for messages, and is copied. */
NK_CHECKED nk_status nk_file_share(nk_ctx *ctx, const char *name, nk_file **file);
/* Another prefix of what `prefix` shares, which may have grown to `size` meanwhile if it is a spool. */
NK_CHECKED nk_status nk_prefix_new(nk_ctx *ctx, const nk_file *prefix, int64_t size, nk_file **out);
