/* One schema for files whose columns differ: all their columns, each in a type that holds all its values. */
#pragma once

#include "open/text/table.h"
#include "open/widen.h"

/* A file, as a dataset or as text. */
typedef struct {
    const char *path;
    nk_dataset *dataset;
    const nk_text_table *text; /* if there is no dataset */
    const nk_scalar *keys;
} nk_part;

typedef struct {
    nk_field field;
    const nk_part *clashing[2]; /* two files whose types no type holds, or NULL */
    int64_t files;              /* that have it */
} nk_united_column;

typedef struct {
    int part_count;
    const nk_part *parts;
    int column_count; /* in order of appearance, without the unnamed indexes that pandas stores */
    nk_united_column *columns;
    const int **positions; /* by part, where it has each column, or -1; neighbours may share theirs */
} nk_united_schema;

/* In ctx->scratch. A file that shares no column with the first is NK_VALUE. */
NK_CHECKED nk_status nk_schema_unite(nk_ctx *ctx, int count, const nk_part *parts, nk_united_schema *out);

/* The parts' rows, with their keys last. A key that all the files hold is read from them. A clash is NK_TYPE.
 * The first of these takes only parts that are datasets. */
NK_CHECKED nk_status nk_unite_datasets(nk_ctx *ctx, const nk_united_schema *schema, int key_count,
                                       const nk_field *keys, nk_conversion_tags tags, nk_dataset **out);
NK_CHECKED nk_status nk_unite_plans(nk_ctx *ctx, const nk_united_schema *schema, int key_count,
                                    const nk_field *keys, nk_plan **out);
