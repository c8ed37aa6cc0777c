/* The bytes of an object, in format 1: a header, the description of the root item, and then the data.
 *
 * A description is made of little-endian 64-bit words. A *text* is its length (-1 for none), its bytes, a
 * zero, and zeros up to the next word. A *piece* is a length (-1 for none) and an offset in the file.
 *
 *   item     kind + 256 * (1 if it has a key + 2 if it has a note) + 65536 * the count of its items;
 *            the key and the note, as texts; its value; its items
 *   value    bool, integer, real: a word.  text: a text.  bytes: a piece.
 *            tensor: the type as a text, the count of dimensions, each of those, a piece.
 *            table: the bytes of what follows; a schema; an array for each batch
 *   schema   format, name and metadata as texts; flags; the count of children; 1 if there is a dictionary;
 *            a schema for each of those
 *   array    length, null count, offset, the count of buffers; a piece for each; an array for each child or
 * for the dictionary
 *
 * Schemas and arrays are those of Arrow's C data interface. Pieces start at multiples of 64, or lie within
 * another: Arrow's buffers are stored once however often they occur, and those of a table that has items may
 * be part of a tensor. That is how a frame is both Python's arrays and a table. */
#pragma once

#include "base/bytes.h"
#include "column/carried.h"
#include "store/store.h"

#define NK_OBJECT_MAGIC "NOCKOBJ"
#define NK_OBJECT_MAX_BYTES ((int64_t)1 << 56)

enum {
    NK_STORE_VERSION = 1,
    NK_ITEM_HAS_KEY = 1 << 8,
    NK_ITEM_HAS_NOTE = 1 << 9,
    NK_ITEM_COUNT_SHIFT = 16,
};

typedef struct {
    char magic[8];
    int64_t version;
    int64_t size;
    int64_t description_size;
    int64_t created; /* nanoseconds since 1970 */
    char kind[NK_STORE_KIND_SIZE];
} nk_object_header;

/* The bytes of one value and of all; NK_INVALID for an unknown type or an impossible shape. */
NK_CHECKED nk_status nk_tensor_measure(nk_ctx *ctx, const nk_item *tensor, int64_t *width, int64_t *bytes);
/* The parsed form of a struct of columns, each of which is held to the limits of a type. In `arena`. */
NK_CHECKED nk_status nk_table_form(nk_ctx *ctx, nk_arena *arena, const struct ArrowSchema *schema,
                                   nk_carried *out);
/* The bytes that `rows` rows take in the first, second or third buffer of a form; 0 if that depends on
 * values.
 */
int64_t nk_buffer_bytes(const nk_carried *node, int buffer, int64_t rows);
