/* The text behind a CSV or JSON file: its bytes, decompressed and in UTF-8, to be read anywhere by any
 * thread.
 *
 * A plain UTF-8 file is read where it lies. Anything else is decoded once, into a spool (see spool.h). */
#pragma once

#include "fs/compressed_file.h"

/* A host's own way with an encoding. Given the text in pieces, it appends their UTF-8 to the spool. */
typedef struct {
    nk_status (*decode)(nk_ctx *ctx, void *host, const char *piece, int64_t length, bool is_first,
                        bool is_last, nk_file *spool);
    void *host;
} nk_text_decoder;

typedef struct {
    nk_text_compression compression;
    /* A name that iconv knows ("CP1252", "UTF-16LE"), or NULL for UTF-8. "UTF-16" needs a byte order mark,
     * and drops it. UTF-8 is passed on as it is, mark included: the parser validates what it reads. */
    const char *encoding;
    const nk_text_decoder *decoder; /* may be NULL; used in place of `encoding` */
    bool is_cut;                    /* the file is the start of a longer one, and may end anywhere */
} nk_text_source_options;

/* Takes over `raw`, even on failure. Damaged compression and bytes outside the encoding are NK_CORRUPT. */
NK_CHECKED nk_status nk_text_source_open(nk_ctx *ctx, nk_file *raw, nk_text_source_options options,
                                         nk_file **out);
