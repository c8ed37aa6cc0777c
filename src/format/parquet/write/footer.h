/* What a file must remember of the row groups it has written, already in Thrift, and how it ends. */
#pragma once

#include "format/parquet/write/page.h"

/* The pages of one leaf in one row group. Each list may be empty. */
typedef struct {
    nk_written_pages dictionary;
    nk_written_pages data;
    nk_written_pages bloom;
} nk_written_chunk;

/* How much of each of the footer's buffers is this chunk's. */
typedef struct {
    int64_t metadata;
    int64_t column_index;
    int64_t offset_index;
} nk_written_chunk_entry;

typedef struct {
    int64_t rows;
    int64_t start;
    int64_t size;
    int64_t uncompressed_size;
} nk_written_group_entry;

/* Starts zeroed. */
typedef struct {
    int64_t position; /* in the file, once all the pages that were handed out are written */
    bool is_shared;   /* other ranks write to the file too, and its magic number is seen to */
    int64_t rows;
    int64_t group_count;
    int64_t group_capacity;
    nk_written_group_entry *groups;
    int64_t chunk_capacity;
    nk_written_chunk_entry *chunks;
    nk_emitted metadata;
    nk_emitted column_indexes;
    nk_emitted offset_indexes;
} nk_written_footer;

/* Before the first row group, if `output` is a share. */
void nk_written_footer_share(nk_ctx *ctx, nk_written_footer *footer, const nk_output *output);
/* Gives a row group its place, and moves all its pages to `out` in the order of the file. */
NK_CHECKED nk_status nk_written_footer_add(nk_ctx *ctx, const nk_written_schema *schema,
                                           nk_written_footer *footer, int64_t rows, nk_written_chunk *chunks,
                                           nk_written_pages *out);
/* Writes the rest of the file, after the pages. */
NK_CHECKED nk_status nk_written_footer_write(nk_ctx *ctx, const nk_written_schema *schema,
                                             const nk_written_footer *footer, int64_t property_count,
                                             const nk_parquet_property *properties, nk_output *output);
void nk_written_footer_clear(nk_written_footer *footer);
