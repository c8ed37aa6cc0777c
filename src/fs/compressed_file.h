/* Files that are compressed as a whole, as text often is. */
#pragma once

#include "fs/filesystem.h"

typedef enum {
    NK_TEXT_PLAIN,
    NK_TEXT_GZIP,
    NK_TEXT_ZSTD,
    NK_TEXT_BZIP2,
    NK_TEXT_XZ,
    NK_TEXT_ZIP, /* an archive of one file */
} nk_text_compression;

enum {
    NK_COMPRESSION_START_BYTES = 10
};

nk_text_compression nk_compression_of(const char start[static NK_COMPRESSION_START_BYTES]);
const char *nk_compression_name(nk_text_compression compression); /* NULL for plain text */

/* Replaces `*file` with its contents. Damage is NK_CORRUPT, but for the end of a file that `is_cut` short. */
NK_CHECKED nk_status nk_file_decompress(nk_ctx *ctx, nk_text_compression compression, bool is_cut,
                                        nk_file **file);
