/* The Arrow schema that a Parquet file keeps in its footer, for the zones, durations and extensions that
 * Parquet's own types cannot express. */
#pragma once

#include "column/arrow.h"
#include "scan/dataset.h"

#define NK_STORED_SCHEMA_KEY "ARROW:schema"

/* The footer's value for a struct of columns, in `arena`. */
NK_CHECKED nk_status nk_stored_schema_encode(nk_ctx *ctx, nk_arena *arena, const struct ArrowSchema *schema,
                                             const char **out);
/* Replaces a dataset of one Parquet file with one that has those types. A damaged schema is ignored.
 * Nothing computes on an extension type, so one whose storage is not carried anyway needs `all_extensions`.
 */
NK_CHECKED nk_status nk_stored_schema_restore(nk_ctx *ctx, bool all_extensions, nk_dataset **dataset);
