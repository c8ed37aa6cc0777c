/* One file or pipe on its way to becoming a table. */
#pragma once

#include "open/text/table.h"

/* It starts zeroed. */
typedef struct {
    nk_dataset *dataset; /* of Parquet or Arrow; otherwise the rest is used */
    bool is_parquet;
    nk_file *file;  /* a prefix (see fs/prefix.h) */
    nk_file *spool; /* borrowed from that, while a pipe has more to give */
    int pipe;
    bool owns_pipe;
    nk_choices choices; /* with which the text was read */
    nk_text_table text;
} nk_source;

void nk_source_destroy(nk_source *source);

/* Each finds the format unless it is given, and opens a binary file. The first takes over `file`, even on
 * failure. A local path may name a pipe. */
NK_CHECKED nk_status nk_source_of_file(nk_ctx *ctx, nk_file *file, nk_open_format format, nk_source *out);
NK_CHECKED nk_status nk_source_of_descriptor(nk_ctx *ctx, int descriptor, const char *name,
                                             nk_open_format format, nk_source *out);
NK_CHECKED nk_status nk_source_of_local_path(nk_ctx *ctx, const nk_filesystem *local, const char *path,
                                             nk_open_format format, nk_source *out);

/* Reads the text, or reads it again, by the source's choices. `first_rows` is as in nk_open_options. */
NK_CHECKED nk_status nk_source_read_text(nk_ctx *ctx, nk_source *source, int64_t first_rows);
