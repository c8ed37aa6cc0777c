/* Items point into the mapping for their texts, shapes and data. */
#include "store/decode.h"

int64_t nk_decode_word(nk_bytes *from)
{
    const nk_bytes word = nk_bytes_take(from, 8);
    return from->failed ? 0 : (int64_t)nk_load64(word.next);
}

const char *nk_decode_text(nk_bytes *from, int64_t *length)
{
    *length = nk_decode_word(from);
    if (*length == -1)
        return NULL;
    const nk_bytes text = nk_bytes_take(from, *length < 0 ? UINT64_MAX : (uint64_t)*length / 8 * 8 + 8);
    if (!from->failed && text.next[*length] != 0)
        nk_bytes_fail(from);
    return from->failed ? NULL : (const char *)text.next;
}

const uint8_t *nk_decode_piece(nk_bytes *from, const nk_object *object, int64_t *size)
{
    *size = nk_decode_word(from);
    const int64_t offset = nk_decode_word(from);
    if (*size < -1 || offset < 0 || *size > object->size - offset)
        nk_bytes_fail(from);
    return from->failed || *size < 0 ? NULL : object->bytes + offset;
}

nk_status nk_object_damaged(nk_ctx *ctx, const nk_object *object)
{
    return NK_FAIL(ctx, NK_CORRUPT, "the object '%s' in the store is damaged; delete it", object->name);
}

static const char *needed_text(nk_bytes *from, int64_t *length)
{
    const char *text = nk_decode_text(from, length);
    if (!text)
        nk_bytes_fail(from);
    return text;
}

static bool decode_tensor(nk_ctx *ctx, const nk_object *object, nk_bytes *from, nk_item *item)
{
    int64_t size, width, bytes;
    item->type = needed_text(from, &size);
    const uint64_t dimensions = (uint64_t)nk_decode_word(from);
    item->dimensions = (int)NK_MIN(dimensions, NK_STORE_MAX_DIMENSIONS + 1);
    item->shape = (const int64_t *)nk_bytes_take(from, 8 * (uint64_t)item->dimensions).next;
    item->data = nk_decode_piece(from, object, &size);
    return item->data && (uintptr_t)item->data % NK_ALIGNMENT == 0 &&
           nk_tensor_measure(ctx, item, &width, &bytes) == NK_OK && bytes == size;
}

static bool decode_value(nk_ctx *ctx, const nk_object *object, nk_bytes *from, nk_item *item)
{
    switch (item->kind) {
    case NK_ITEM_BOOL:
    case NK_ITEM_INTEGER:
        item->integer = nk_decode_word(from);
        return true;
    case NK_ITEM_REAL:
        memcpy(&item->real, &(int64_t){nk_decode_word(from)}, sizeof item->real);
        return true;
    case NK_ITEM_TEXT:
        return (item->data = needed_text(from, &item->integer));
    case NK_ITEM_BYTES:
        return (item->data = nk_decode_piece(from, object, &item->integer));
    case NK_ITEM_TENSOR:
        return decode_tensor(ctx, object, from, item);
    case NK_ITEM_TABLE: /* its description, for nk_object_open_table */
        item->integer = nk_decode_word(from);
        item->data = nk_bytes_take(from, (uint64_t)item->integer).next;
        return item->integer % 8 == 0;
    default:
        return item->kind <= NK_ITEM_DICT;
    }
}

/* `*spare` is how many more items the description has room for, which bounds what is allocated. */
static nk_status decode_item(nk_ctx *ctx, nk_object *object, nk_bytes *from, bool has_key, int depth,
                             int64_t *spare, nk_item *item)
{
    const uint64_t word = (uint64_t)nk_decode_word(from);
    int64_t length;
    *item =
        (nk_item){sizeof *item, (nk_item_kind)(word & 0xff), .count = (int64_t)(word >> NK_ITEM_COUNT_SHIFT)};
    item->key = has_key ? needed_text(from, &length) : NULL;
    item->note = word & NK_ITEM_HAS_NOTE ? needed_text(from, &length) : NULL;
    if (!decode_value(ctx, object, from, item) || from->failed || has_key != !!(word & NK_ITEM_HAS_KEY) ||
        depth >= NK_STORE_MAX_DEPTH || (*spare -= item->count) < 0)
        return nk_object_damaged(ctx, object);
    if (item->count == 0)
        return NK_OK;
    nk_item *items;
    const nk_item **pointers;
    NK_ARENA_NEW(ctx, &object->arena, items, item->count);
    NK_ARENA_NEW(ctx, &object->arena, pointers, item->count);
    item->items = pointers;
    for (int64_t i = 0; i < item->count; i++) {
        pointers[i] = &items[i];
        NK_TRY(decode_item(ctx, object, from, item->kind == NK_ITEM_DICT, depth + 1, spare, &items[i]));
    }
    return NK_OK;
}

nk_status nk_decode(nk_ctx *ctx, nk_object *object)
{
    nk_bytes all = nk_bytes_of(object->bytes, object->size);
    const nk_object_header *header = (const nk_object_header *)nk_bytes_take(&all, sizeof *header).next;
    if (all.failed || memcmp(header->magic, NK_OBJECT_MAGIC, sizeof header->magic) != 0)
        return nk_object_damaged(ctx, object);
    if (header->version != NK_STORE_VERSION)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the object '%s' has format %lld, and this nock knows only %d",
                       object->name, (long long)header->version, NK_STORE_VERSION);
    nk_bytes description = nk_bytes_take(&all, (uint64_t)header->description_size);
    if (all.failed || header->size != object->size)
        return nk_object_damaged(ctx, object);
    int64_t spare = nk_bytes_left(&description) / 8;
    NK_TRY(decode_item(ctx, object, &description, false, 0, &spare, &object->root));
    return nk_bytes_left(&description) ? nk_object_damaged(ctx, object) : NK_OK;
}
