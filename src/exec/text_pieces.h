/* A result's column of strings or bytes, on its way from batches to Arrow's offsets and bytes.
 *
 * Where a string goes depends on the lengths of all those before it, so each batch is first kept as a piece,
 * in as little memory as it can be: its bytes end to end, or just its codes in a small dictionary. */
#pragma once

#include "column/array.h"
#include "column/vector.h"

typedef struct {
    const uint8_t *bytes; /* padded */
    int64_t length;
} nk_text_entry;

/* It has either `bytes` and `lengths`, or `entries` and `codes`. */
typedef struct {
    int64_t rows;
    int64_t size;         /* of all its strings */
    const uint8_t *valid; /* NULL if it has no null */
    const uint8_t *bytes;
    const uint32_t *lengths;
    const nk_text_entry *entries;
    const uint16_t *codes;
} nk_text_piece;

/* The last dictionary that one thread kept for one column. Starts zeroed. */
typedef struct {
    uint64_t id;
    int64_t count;
    int64_t common_length;        /* or -1 */
    const nk_text_entry *entries; /* and then an empty one, for nulls */
} nk_text_dictionary;

/* The piece is in `arena`, which must be the same for each use of `last`. */
NK_CHECKED nk_status nk_text_piece_keep(nk_ctx *ctx, nk_arena *arena, nk_text_dictionary *last,
                                        const nk_vector *vector, nk_text_piece *out);
/* An array with 64-bit offsets, of which only the first is written. */
NK_CHECKED nk_status nk_text_array_new(nk_ctx *ctx, nk_type type, int64_t rows, int64_t bytes, bool has_mask,
                                       nk_array **out);
/* The pieces' rows end to end, with 64-bit offsets and, if there are nulls, a mask. */
NK_CHECKED nk_status nk_text_pieces_join(nk_ctx *ctx, nk_type type, int64_t count,
                                         const nk_text_piece *const *pieces, nk_array **out);
