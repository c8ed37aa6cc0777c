/* Writing an aligned table, for people to read. */
#pragma once

#include "format/text/lines.h"

typedef struct {
    int64_t most_rows;  /* 0 for all. If the writer is given more, a last line says so. */
    int64_t known_rows; /* of the whole result, or -1 */
    int64_t most_width; /* 0 for any. Long text is cut to fit, and then the last columns are left out. */
    bool has_color;
} nk_table_style;

/* Of the options, it uses the columns' names, types and styles, `group_rows` and the output. The first 4 MiB
 * decide the widths. */
NK_CHECKED nk_status nk_table_writer_new(nk_ctx *ctx, const nk_text_options *options,
                                         const nk_table_style *style, nk_writer **out);
