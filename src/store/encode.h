/* A tree of items, laid out as store/layout.h says and ready to be written. Its data is borrowed. */
#pragma once

#include "store/draft.h"
#include "store/layout.h"

/* Whose memory a piece may share in the file, if it does so in the process. */
typedef enum {
    NK_SHARE_NOTHING, /* a tensor, to which its reader may write */
    NK_SHARE_ARROW,
    NK_SHARE_ANY,
} nk_sharing;

typedef struct nk_piece nk_piece;
struct nk_piece {
    const uint8_t *data; /* NULL for zeros */
    int64_t size;
    int64_t word; /* where the description has its offset */
    nk_sharing sharing;
    int alignment;         /* that its values need, up to 8 */
    const nk_piece *owner; /* NULL if it has bytes of its own */
    int64_t offset;
};

typedef struct {
    int64_t size; /* of the file */

    nk_arena arena;
    int64_t word_count, word_capacity;
    int64_t *words; /* the header and the description */
    int64_t piece_count, piece_capacity;
    nk_piece *pieces;
    int64_t batch_count, batch_capacity;
    struct ArrowArray *batches;
} nk_encoding;

/* `NK_AUTO_ENCODING encoding = {0};` */
#define NK_AUTO_ENCODING __attribute__((cleanup(nk_encoding_destroy))) nk_encoding
void nk_encoding_destroy(nk_encoding *encoding);

NK_CHECKED nk_status nk_encode(nk_ctx *ctx, const nk_item *root, nk_encoding *encoding);
NK_CHECKED nk_status nk_encoding_write(nk_ctx *ctx, const nk_encoding *encoding, const nk_draft *draft);

/* For encode_table.c. */
NK_CHECKED nk_status nk_encode_words(nk_ctx *ctx, nk_encoding *to, int64_t count, const void *words);
NK_CHECKED nk_status nk_encode_word(nk_ctx *ctx, nk_encoding *to, int64_t word);
NK_CHECKED nk_status nk_encode_text(nk_ctx *ctx, nk_encoding *to, const char *text, int64_t length);
NK_CHECKED nk_status nk_encode_string(nk_ctx *ctx, nk_encoding *to, const char *text); /* may be NULL */
NK_CHECKED nk_status nk_encode_piece(nk_ctx *ctx, nk_encoding *to, const void *data, int64_t size,
                                     int64_t width, nk_sharing sharing);
NK_CHECKED nk_status nk_encode_table(nk_ctx *ctx, nk_encoding *to, struct ArrowArrayStream *stream,
                                     nk_sharing sharing);
