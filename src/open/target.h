/* How a plan is to be saved, and the writers that do it. */
#pragma once

#include "format/compression.h"
#include "format/text/table.h"
#include "open/open.h"

typedef enum {
    NK_SAVE_PARQUET,
    NK_SAVE_ARROW,
    NK_SAVE_ARROW_STREAM,
    NK_SAVE_CSV,
    NK_SAVE_TSV,
    NK_SAVE_JSON_ARRAY,
    NK_SAVE_JSON_LINES,
    NK_SAVE_TABLE,
} nk_save_format;

typedef struct {
    nk_save_format format;
    nk_codec codec;
    int level;
    char separator;
    bool has_header;
    const char *null; /* borrowed from the settings */
    int64_t group_rows;
    nk_table_style table;
    bool is_terminal; /* so it must not be sent control characters */
} nk_save_target;

NK_INLINE bool nk_save_is_text(nk_save_format format)
{
    return format >= NK_SAVE_CSV;
}

/* From the settings and the suffix of `path`, which is NULL for a descriptor. */
NK_CHECKED nk_status nk_save_target_choose(nk_ctx *ctx, const char *path, const nk_save_options *options,
                                           nk_save_target *out);

/* The writer borrows `output` and what it puts in `arena`. */
NK_CHECKED nk_status nk_save_text_writer_new(nk_ctx *ctx, nk_arena *arena, const nk_plan *plan,
                                             const nk_save_target *target, nk_output *output,
                                             nk_writer **out);
