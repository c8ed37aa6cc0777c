/* The Arrow C data and stream interfaces: arrays and tables in and out without copying their buffers. */
#pragma once

#include <nock.h> /* for the structs */

#include "column/array.h"

/* The engine's type for an Arrow type (for a dictionary, that of its entries), or else a carried type. */
NK_CHECKED nk_status nk_arrow_import_type(nk_ctx *ctx, const struct ArrowSchema *schema, nk_type *out);
/* Takes over `array`, even on failure, and borrows `schema`. */
NK_CHECKED nk_status nk_arrow_import(nk_ctx *ctx, const struct ArrowSchema *schema, struct ArrowArray *array,
                                     nk_array **out);
/* Reads `stream` to its end and releases it, even on failure. A stream of structs gives a column per field;
 * a stream of any other type gives one column. */
NK_CHECKED nk_status nk_arrow_import_stream(nk_ctx *ctx, struct ArrowArrayStream *stream, nk_table **out);
/* The same, but any stream gives one column. */
NK_CHECKED nk_status nk_arrow_import_column(nk_ctx *ctx, struct ArrowArrayStream *stream, nk_table **out);
/* Shares the buffers that are in Arrow's layout and converts the others (byte bools, masks, sentinels,
 * strides). Strings keep their offset width; carried types are copied. `schema` may be NULL. */
NK_CHECKED nk_status nk_arrow_export(nk_ctx *ctx, const nk_array *array, struct ArrowSchema *schema,
                                     struct ArrowArray *out);
