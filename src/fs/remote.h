/* Remote objects as files. Each read is a request to the host (see requests.h), and so takes a round trip,
 * unless a prefetch has announced it. The host sees to it that all requests get one version of the object. */
#pragma once

#include "fs/filesystem.h"

/* `object` is the host's number for it. `name` is for messages, and is copied. */
NK_CHECKED nk_status nk_remote_file_new(nk_ctx *ctx, const char *name, int64_t object, int64_t size,
                                        nk_file **out);
bool nk_file_is_remote(const nk_file *file);
/* Replaces a remote `*file` with a spool of all its bytes, and leaves any other alone. */
NK_CHECKED nk_status nk_file_download(nk_ctx *ctx, nk_file **file);

/* The most that one scan or download holds of what it has requested. */
int64_t nk_readahead_bytes(const nk_ctx *ctx);

typedef struct {
    int64_t start;
    int64_t end;
} nk_range;

/* Ranges of a remote file that are about to be read, each from its start on. Until it is freed, any thread's
 * reads within them are served from its requests. */
typedef struct nk_prefetch nk_prefetch;

/* Ranges that fit the `allowance` of bytes are requested at once, and neighbours together where that adds
 * no more than an eighth. Otherwise each is requested a little ahead of its `readers`, the threads that are
 * expected to be in it. It reorders `ranges`. */
NK_CHECKED nk_status nk_prefetch_new(nk_ctx *ctx, const nk_file *file, int64_t count, nk_range *ranges,
                                     int64_t allowance, int readers, nk_prefetch **out);
void nk_prefetch_free(nk_prefetch *prefetch); /* accepts NULL; before its file is closed */
NK_DEFINE_AUTO(nk_prefetch, nk_prefetch_free)
