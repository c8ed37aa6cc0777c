/* Describing items, and giving each piece of their data a place. */
#include "store/encode.h"

#include <stdio.h>
#include <stdlib.h>

#include "kernel/utf8.h"

enum {
    STAGE_BYTES = 1 << 16
};

static const char *const KIND_NAMES[] = {"null",  "bool",   "integer", "real", "text",
                                         "bytes", "tensor", "table",   "list", "dict"};

void nk_encoding_destroy(nk_encoding *encoding)
{
    for (int64_t i = 0; i < encoding->batch_count; i++)
        encoding->batches[i].release(&encoding->batches[i]);
    nk_free(encoding->batches);
    nk_free(encoding->pieces);
    nk_free(encoding->words);
    nk_arena_destroy(&encoding->arena);
}

nk_status nk_encode_words(nk_ctx *ctx, nk_encoding *to, int64_t count, const void *words)
{
    NK_RESERVE(ctx, to->words, to->word_capacity, to->word_count + count);
    if (count)
        memcpy(to->words + to->word_count, words, (size_t)count * 8);
    to->word_count += count;
    return NK_OK;
}

nk_status nk_encode_word(nk_ctx *ctx, nk_encoding *to, int64_t word)
{
    return nk_encode_words(ctx, to, 1, &word);
}

nk_status nk_encode_text(nk_ctx *ctx, nk_encoding *to, const char *text, int64_t length)
{
    NK_TRY(nk_encode_word(ctx, to, text ? length : -1));
    if (!text)
        return NK_OK;
    int64_t last = 0;
    memcpy(&last, text + length / 8 * 8, (size_t)length % 8);
    NK_TRY(nk_encode_words(ctx, to, length / 8, text));
    return nk_encode_word(ctx, to, last);
}

nk_status nk_encode_string(nk_ctx *ctx, nk_encoding *to, const char *text)
{
    return nk_encode_text(ctx, to, text, text ? (int64_t)strlen(text) : 0);
}

nk_status nk_encode_piece(nk_ctx *ctx, nk_encoding *to, const void *data, int64_t size, int64_t width,
                          nk_sharing sharing)
{
    NK_TRY(nk_encode_words(ctx, to, 2, (const int64_t[]){size, 0}));
    if (size <= 0)
        return NK_OK;
    NK_RESERVE(ctx, to->pieces, to->piece_capacity, to->piece_count + 1);
    const int alignment = 1 << __builtin_ctzll((uint64_t)width | 8);
    to->pieces[to->piece_count++] = (nk_piece){data, size, to->word_count - 1, sharing, alignment};
    return NK_OK;
}

static nk_status encode_utf8(nk_ctx *ctx, nk_encoding *to, const char *text, int64_t length)
{
    if (!nk_utf8_valid(text, length))
        return NK_FAIL(ctx, NK_INVALID, "an item's text, key or note is not UTF-8");
    return nk_encode_text(ctx, to, text, length);
}

static nk_status encode_tensor(nk_ctx *ctx, nk_encoding *to, const nk_item *item)
{
    int64_t width, bytes;
    NK_TRY(nk_tensor_measure(ctx, item, &width, &bytes));
    NK_TRY(nk_encode_string(ctx, to, item->type));
    NK_TRY(nk_encode_word(ctx, to, item->dimensions));
    NK_TRY(nk_encode_words(ctx, to, item->dimensions, item->shape));
    return nk_encode_piece(ctx, to, item->data, bytes, width, NK_SHARE_NOTHING);
}

static nk_status encode_value(nk_ctx *ctx, nk_encoding *to, const nk_item *item)
{
    switch (item->kind) {
    case NK_ITEM_BOOL:
        return nk_encode_word(ctx, to, item->integer != 0);
    case NK_ITEM_INTEGER:
        return nk_encode_word(ctx, to, item->integer);
    case NK_ITEM_REAL:
        return nk_encode_words(ctx, to, 1, &item->real);
    case NK_ITEM_TEXT:
    case NK_ITEM_BYTES:
        if (item->integer < 0 || item->integer > NK_OBJECT_MAX_BYTES || (item->integer && !item->data))
            return NK_FAIL(ctx, NK_INVALID,
                           "an item of text or bytes needs `data`, and its length in `integer`");
        if (item->kind == NK_ITEM_BYTES)
            return nk_encode_piece(ctx, to, item->data, item->integer, 1, NK_SHARE_ARROW);
        return encode_utf8(ctx, to, item->data ? item->data : "", item->integer);
    case NK_ITEM_TENSOR:
        return encode_tensor(ctx, to, item);
    case NK_ITEM_TABLE:
        if (!item->stream || !item->stream->release)
            return NK_FAIL(ctx, NK_INVALID, "a table has no `stream`");
        return nk_encode_table(ctx, to, item->stream, item->count ? NK_SHARE_ANY : NK_SHARE_ARROW);
    default:
        return NK_OK;
    }
}

static nk_status check_item(nk_ctx *ctx, const nk_item *item, bool needs_key, int depth)
{
    if (!item || item->size < sizeof *item)
        return NK_FAIL(ctx, NK_INVALID, "an item is NULL, or its `size` is not its sizeof");
    for (size_t i = sizeof *item; i < item->size; i++) {
        if (((const char *)item)[i])
            return NK_FAIL(ctx, NK_UNSUPPORTED, "an item sets a field that nock %s does not have",
                           NK_VERSION);
    }
    if ((unsigned)item->kind > NK_ITEM_DICT)
        return NK_FAIL(ctx, NK_INVALID, "there is no item of kind %d", item->kind);
    if (item->count < 0 || (item->count && (!item->items || (item->kind < NK_ITEM_LIST && !item->note))))
        return NK_FAIL(ctx, NK_INVALID, "a %s cannot have these `items`", KIND_NAMES[item->kind]);
    if (needs_key && !item->key)
        return NK_FAIL(ctx, NK_INVALID, "an item of a dict has no `key`");
    if (depth >= NK_STORE_MAX_DEPTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "an object is nested deeper than the limit of %d",
                       NK_STORE_MAX_DEPTH);
    return NK_OK;
}

static nk_status encode_item(nk_ctx *ctx, nk_encoding *to, const nk_item *item, bool has_key, int depth)
{
    NK_TRY(check_item(ctx, item, has_key, depth));
    const int flags = (has_key ? NK_ITEM_HAS_KEY : 0) | (item->note ? NK_ITEM_HAS_NOTE : 0);
    NK_TRY(nk_encode_word(ctx, to,
                          (int64_t)((uint64_t)item->count << NK_ITEM_COUNT_SHIFT) | flags | item->kind));
    if (has_key)
        NK_TRY(encode_utf8(ctx, to, item->key, (int64_t)strlen(item->key)));
    if (item->note)
        NK_TRY(encode_utf8(ctx, to, item->note, (int64_t)strlen(item->note)));
    NK_TRY(encode_value(ctx, to, item));
    for (int64_t i = 0; i < item->count; i++)
        NK_TRY(encode_item(ctx, to, item->items[i], item->kind == NK_ITEM_DICT, depth + 1));
    return NK_OK;
}

/* So that a piece comes after any that holds it. */
static int by_address(const void *first, const void *second)
{
    const nk_piece *a = *(nk_piece *const *)first, *b = *(nk_piece *const *)second;
    if (a->data != b->data)
        return (uintptr_t)a->data < (uintptr_t)b->data ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    return a->sharing != b->sharing ? (int)a->sharing - (int)b->sharing : (a > b) - (a < b);
}

static uintptr_t end_of(const nk_piece *piece)
{
    return piece ? (uintptr_t)piece->data + (uintptr_t)piece->size : 0;
}

static bool holds(const nk_piece *earlier, const nk_piece *piece)
{
    return end_of(earlier) >= end_of(piece) && (piece->data - earlier->data) % piece->alignment == 0;
}

static nk_status find_owners(nk_ctx *ctx, nk_encoding *self)
{
    NK_AUTO_FREE nk_piece **order = NULL;
    NK_NEW(ctx, order, self->piece_count);
    for (int64_t i = 0; i < self->piece_count; i++)
        order[i] = &self->pieces[i];
    qsort(order, (size_t)self->piece_count, sizeof *order, by_address);
    const nk_piece *tensor = NULL, *arrow = NULL; /* of each sort, the owner that reaches furthest */
    for (int64_t i = 0; i < self->piece_count; i++) {
        nk_piece *piece = order[i];
        const nk_piece **furthest = piece->sharing == NK_SHARE_NOTHING ? &tensor : &arrow;
        if (!piece->data)
            continue;
        if (piece->sharing == NK_SHARE_ANY && tensor && holds(tensor, piece))
            piece->owner = tensor;
        else if (piece->sharing != NK_SHARE_NOTHING && arrow && holds(arrow, piece))
            piece->owner = arrow;
        else if (end_of(piece) > end_of(*furthest))
            *furthest = piece;
    }
    return NK_OK;
}

static nk_status place_pieces(nk_ctx *ctx, nk_encoding *self)
{
    NK_TRY(find_owners(ctx, self));
    self->size = 8 * self->word_count;
    for (int64_t i = 0; i < self->piece_count; i++) {
        nk_piece *piece = &self->pieces[i];
        if (piece->owner)
            continue;
        piece->offset = (self->size + NK_ALIGNMENT - 1) / NK_ALIGNMENT * NK_ALIGNMENT;
        if (piece->size > NK_OBJECT_MAX_BYTES - piece->offset)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "an object is too large for the store");
        self->size = piece->offset + piece->size;
    }
    for (int64_t i = 0; i < self->piece_count; i++) {
        const nk_piece *piece = &self->pieces[i], *owner = piece->owner;
        self->words[piece->word] = owner ? owner->offset + (piece->data - owner->data) : piece->offset;
    }
    return NK_OK;
}

nk_status nk_encode(nk_ctx *ctx, const nk_item *root, nk_encoding *encoding)
{
    nk_object_header header = {NK_OBJECT_MAGIC, NK_STORE_VERSION};
    NK_TRY(nk_encode_words(ctx, encoding, sizeof header / 8, &header));
    NK_TRY(encode_item(ctx, encoding, root, false, 0));
    NK_TRY(place_pieces(ctx, encoding));
    header.size = encoding->size;
    header.description_size = 8 * encoding->word_count - (int64_t)sizeof header;
    header.created = nk_stored_now();
    const bool has_short_note = root->note && strlen(root->note) < sizeof header.kind;
    (void)snprintf(header.kind, sizeof header.kind, "%s",
                   has_short_note ? root->note : KIND_NAMES[root->kind]);
    memcpy(encoding->words, &header, sizeof header);
    return NK_OK;
}

/* Small pieces are gathered, with the zeros between them, for one write. */
nk_status nk_encoding_write(nk_ctx *ctx, const nk_encoding *encoding, const nk_draft *draft)
{
    NK_AUTO_FREE uint8_t *stage = NULL;
    NK_NEW(ctx, stage, STAGE_BYTES);
    int64_t start = 0, staged = 0;
    NK_TRY(nk_draft_write(ctx, draft, 0, encoding->words, 8 * encoding->word_count));
    for (int64_t i = 0; i < encoding->piece_count; i++) {
        const nk_piece *piece = &encoding->pieces[i];
        if (piece->owner || !piece->data)
            continue;
        if (!staged || piece->offset + piece->size - start > STAGE_BYTES) {
            NK_TRY(nk_draft_write(ctx, draft, start, stage, staged));
            start = piece->offset;
            staged = 0;
        }
        if (piece->size > STAGE_BYTES) {
            NK_TRY(nk_draft_write(ctx, draft, piece->offset, piece->data, piece->size));
            continue;
        }
        memset(stage + staged, 0, (size_t)(piece->offset - start - staged));
        memcpy(stage + (piece->offset - start), piece->data, (size_t)piece->size);
        staged = piece->offset - start + piece->size;
    }
    return nk_draft_write(ctx, draft, start, stage, staged);
}
