/* Where writers put their bytes. */
#pragma once

#include "base/context.h"

typedef struct nk_output nk_output;
typedef struct nk_share nk_share;

/* An implementation puts this first in a struct of its own. */
struct nk_output {
    const char *path;  /* for messages */
    int64_t position;  /* bytes appended so far */
    bool uses_threads; /* appending spreads its work over the pool, so should not be done from a task */
    nk_status (*append)(nk_ctx *ctx, nk_output *output, const void *bytes, int64_t length);
    nk_status (*commit)(nk_ctx *ctx, nk_output *output); /* may be NULL */
    void (*close)(nk_output *output);
    nk_share *share; /* NULL unless it takes one rank's share of a file; see format/share.h */
};

/* Replaces the file when committed, following symbolic links and keeping its permissions; until then, and if
 * the process dies, the old file stays whole. Appends, pipes and devices are written directly. */
NK_CHECKED nk_status nk_local_output_open(nk_ctx *ctx, const char *path, bool append, nk_output **out);
/* Some files may be written but not replaced: those in a read-only folder, mount points. Committing copies
 * the finished bytes over them, after a call to `before`, whose failure leaves the file alone. */
void nk_local_output_on_overwrite(nk_output *output, nk_status (*before)(nk_ctx *ctx, void *host),
                                  void *host);
/* Has committing overwrite the file in any case, so that whoever has it open sees the new bytes. */
void nk_local_output_keep_identity(nk_output *output);
/* The descriptor of the draft, borrowed; -1 unless that lies beside the file, to be renamed over it. */
int nk_local_output_draft(const nk_output *output);
/* Empties that draft. */
NK_CHECKED nk_status nk_local_output_start_over(nk_ctx *ctx, nk_output *output);
/* The name of that draft within its folder, borrowed. It gets one if it has none. */
NK_CHECKED nk_status nk_local_output_name_draft(nk_ctx *ctx, nk_output *output, const char **out);

NK_CHECKED nk_status nk_memory_output_open(nk_ctx *ctx, nk_output **out);
/* Its `position` bytes, which last until the next append. */
const uint8_t *nk_memory_output_bytes(const nk_output *output);

/* Both compress on all threads into `inner`, which they borrow. Committing ends the compressed data, and
 * leaves `inner` to be committed by its owner. Levels are the codec's own. */
NK_CHECKED nk_status nk_gzip_output_open(nk_ctx *ctx, nk_output *inner, int level, nk_output **out);
NK_CHECKED nk_status nk_zstd_output_open(nk_ctx *ctx, nk_output *inner, int level, nk_output **out);

/* From one thread at a time, which may be any. Nothing is buffered, so large pieces are cheapest. */
NK_CHECKED nk_status nk_output_append(nk_ctx *ctx, nk_output *output, const void *bytes, int64_t length);
NK_CHECKED nk_status nk_output_commit(nk_ctx *ctx, nk_output *output);
/* Discards what was not committed. Accepts NULL. */
void nk_output_close(nk_output *output);
NK_DEFINE_AUTO(nk_output, nk_output_close)
