/* Writing Parquet files. docs/parquet-writing.md describes the method. */
#pragma once

#include "format/parquet/write/options.h"
#include "format/writer.h"
#include "fs/output.h"

/* Asked once, on the query's own thread, for the footer's key-value pairs, which may then depend on the
 * number of rows. They must last until it is left for the footer to be written: ctx->scratch will do. */
typedef struct {
    nk_status (*get)(nk_ctx *ctx, void *host, int64_t rows, int64_t *count, const nk_parquet_property **out);
    void *host;
} nk_parquet_properties;

/* NK_UNSUPPORTED if Parquet has no such type. `properties.get` may be NULL. */
NK_CHECKED nk_status nk_parquet_writer_new(nk_ctx *ctx, const nk_parquet_write_options *options,
                                           nk_parquet_properties properties, nk_output *output,
                                           nk_writer **out);

/* How rows are dealt to files: by the values of the columns that follow those of the schema. */
typedef struct {
    int key_count;
    /* NK_UNSUPPORTED if one of the consecutive runs of NK_PARQUET_PARTITION_WINDOW rows holds more keys. */
    int64_t most_in_window;
    /* Called on the query's own thread when a row with new keys arrives. The writer closes the output, and
     * does not commit it. Any thread may append to it. */
    nk_status (*open)(nk_ctx *ctx, void *host, int count, const nk_scalar *keys, nk_output **out);
    void *host;
    bool in_shares; /* each rank has files of its own, whose properties count the rows of all */
} nk_parquet_partitioning;

enum {
    NK_PARQUET_PARTITION_WINDOW = 1 << 15,
};

/* A file for each combination of keys, which are equal if their bits are. `options->types` covers the keys
 * too. All files get the same properties, for the number of rows in all of them. */
NK_CHECKED nk_status nk_parquet_partition_writer_new(nk_ctx *ctx, const nk_parquet_write_options *options,
                                                     nk_parquet_properties properties,
                                                     nk_parquet_partitioning partitioning, nk_writer **out);
