/* The form in which a batch lies in a spill file, or travels to another rank. It is never stored. */
#pragma once

#include "column/vector.h"
#include "format/compression.h"
#include "fs/temporary.h"

/* A column on its way to a block. */
typedef struct {
    char *values; /* for strings, a uint32_t length each */
    uint8_t *valid;
    bool has_null; /* until then `valid` is not kept up */
    char *text;
    int64_t text_bytes;
    int64_t text_capacity;
} nk_staged_column;

NK_INLINE int nk_staged_width(nk_type type)
{
    return nk_type_is_bytes(type) ? (int)sizeof(uint32_t) : nk_type_width(type);
}

/* One thread's means of compressing. */
typedef struct {
    nk_compressor *compressor;
    uint8_t *rests; /* per column: how many more blocks to leave as they are, since one hardly shrank */
} nk_block_packer;

/* The block is in ctx->scratch. `packer` is NULL if it is not to be compressed. */
NK_CHECKED nk_status nk_block_encode(nk_ctx *ctx, int column_count, const nk_field *fields,
                                     const nk_staged_column *columns, int64_t rows, nk_block_packer *packer,
                                     nk_bytes *out);

typedef struct {
    int64_t offset; /* in the file */
    int64_t bytes;
    int64_t rows;
    int64_t text_bytes;
    int64_t morsel;    /* of its first row */
    int64_t first_row; /* in its tape */
} nk_tape_block;

/* Reads `count` of the block's `stored` columns, or all if `columns` is NULL, as flat vectors in `arena`.
 * `fields` are those of the columns read. */
NK_CHECKED nk_status nk_block_read(nk_ctx *ctx, nk_arena *arena, const nk_temporary *file,
                                   const nk_tape_block *block, int stored, int count, const int *columns,
                                   const nk_field *fields, nk_batch *out);
/* All the columns of a block that lies in memory, aligned. They point into it, and into ctx->scratch. */
NK_CHECKED nk_status nk_block_decode(nk_ctx *ctx, const uint8_t *block, int64_t rows, int count,
                                     const nk_field *fields, nk_batch *out);
