/* Datasets: an ordered list of fragments (files, or a table in memory) with one schema. Immutable. */
#pragma once

#include "column/array.h"
#include "expr/expr.h"

typedef struct nk_dataset nk_dataset;

NK_CHECKED nk_status nk_dataset_of_table(nk_ctx *ctx, nk_table *table, nk_dataset **out);
/* Reads the files' footers, and remembers each file's identity: a scan reads those very files, even if they
 * are renamed or removed, or fails with NK_IO. Files whose schemas differ are NK_UNSUPPORTED. */
NK_CHECKED nk_status nk_dataset_of_parquet(nk_ctx *ctx, int count, const char *const *paths,
                                           nk_dataset **out);
/* The same dataset with a column read as another type of the same storage and unit: the zones and durations
 * that Parquet's own schema cannot express. */
NK_CHECKED nk_status nk_dataset_retype(nk_ctx *ctx, const nk_dataset *dataset, int column, nk_type type,
                                       nk_dataset **out);
/* From now on, a page that does not match its checksum is NK_CORRUPT. Call it before the dataset is shared.
 */
void nk_dataset_verify_checksums(nk_dataset *dataset);
nk_dataset *nk_dataset_ref(const nk_dataset *dataset);
void nk_dataset_unref(nk_dataset *dataset);
NK_DEFINE_AUTO(nk_dataset, nk_dataset_unref)

int64_t nk_dataset_rows(const nk_dataset *dataset);
/* The top-level columns. A field is not nullable if the schema or the statistics rule out nulls. */
int nk_dataset_column_count(const nk_dataset *dataset);
const nk_field *nk_dataset_fields(const nk_dataset *dataset);
/* NULL if the column can be scanned; otherwise why not (its type, an encoding, a codec). */
const char *nk_dataset_unsupported(const nk_dataset *dataset, int column);
/* Over the whole dataset, without a pass over its rows; computed once. Strings borrow from the dataset.
 * The bounds and null_count, where known, are certain. */
NK_CHECKED nk_status nk_dataset_stats(nk_ctx *ctx, const nk_dataset *dataset, int column,
                                      nk_column_stats *out);
/* About the bytes of text in a row of the column, on average; 0 if that is unknown. */
double nk_dataset_text_bytes(const nk_dataset *dataset, int column);
/* The first file's key-value metadata, borrowed; false if it has no such key. */
bool nk_dataset_metadata(const nk_dataset *dataset, const char *key, const char **value, int64_t *length);
/* For plans and messages: the first file's name, or "memory". */
const char *nk_dataset_name(const nk_dataset *dataset);
/* The table behind a dataset in memory, borrowed; NULL for files. */
nk_table *nk_dataset_table(const nk_dataset *dataset);
