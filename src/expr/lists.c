/* Packing items into lists, and opening packed lists. */
#include "expr/lists.h"

#include "column/packed_list.h"
#include "expr/functions/text.h"
#include "kernel/read_array.h"
#include "kernel/take.h"

enum {
    MAX_VARINT = 10,
    ONE_VALUE = 2, /* the head of a run of one row without nulls */
};

nk_status nk_items_grow(nk_ctx *ctx, nk_items *items)
{
    NK_TRY(nk_ctx_check(ctx));
    nk_items grown = *items;
    grown.capacity = NK_MAX(2 * items->capacity, 4 * ctx->settings.batch_rows);
    NK_SCRATCH(ctx, grown.strings, grown.capacity);
    NK_SCRATCH(ctx, grown.valid, grown.capacity);
    if (items->count) {
        memcpy(grown.strings, items->strings, (size_t)items->count * sizeof *items->strings);
        memcpy(grown.valid, items->valid, (size_t)items->count);
    }
    *items = grown;
    return NK_OK;
}

nk_status nk_items_add_null(nk_ctx *ctx, nk_items *items)
{
    const char *nothing = "";
    NK_TRY(nk_items_add(ctx, items, nothing, nothing));
    items->valid[items->count - 1] = false;
    items->has_nulls = true;
    return NK_OK;
}

nk_status nk_bind_list(nk_ctx *ctx, nk_expr *call, bool accepted, const nk_type *type)
{
    if (!type || !nk_is_list_of_strings(*type))
        return nk_bind_refuse(ctx, call);
    return nk_bind_uniform(ctx, call, accepted, *type);
}

static nk_status list_items(nk_ctx *ctx, const nk_call *call, nk_items *items)
{
    *items = (nk_items){0};
    NK_SCRATCH(ctx, items->ends, call->rows);
    NK_TRY(nk_items_grow(ctx, items));
    return call->expr->function->list(ctx, call, items);
}

NK_INLINE char *put_varint(char *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *to++ = (char)(value | 0x80);
    *to++ = (char)value;
    return to;
}

static nk_status pack(nk_ctx *ctx, const nk_items *items, int64_t first, int64_t count,
                      nk_string_writer *writer)
{
    const bool nulls = items->has_nulls && memchr(items->valid + first, 0, (size_t)count);
    NK_TRY(nk_string_writer_reserve(ctx, writer, 1 + MAX_VARINT));
    *writer->next++ = ONE_VALUE;
    writer->next = put_varint(writer->next, 2 * (uint64_t)count + nulls);
    if (nulls)
        NK_TRY(nk_string_writer_put(ctx, writer, (const char *)items->valid + first, count));
    for (const nk_string *item = items->strings + first; count > 0; count--, item++) {
        NK_TRY(nk_string_writer_reserve(ctx, writer, MAX_VARINT + NK_STRING_INLINE + (int64_t)item->length));
        char *to = put_varint(writer->next, item->length);
        if (item->length <= NK_STRING_INLINE)
            memcpy(to, item->bytes, NK_STRING_INLINE);
        else
            memcpy(to, item->pointer, item->length);
        writer->next = to + item->length;
    }
    return NK_OK;
}

nk_status nk_items_pack(nk_ctx *ctx, const nk_items *items, int64_t rows, nk_string *out)
{
    nk_string_writer writer = {0};
    for (int64_t i = 0, first = 0; i < rows; first = items->ends[i++]) {
        NK_TRY(pack(ctx, items, first, items->ends[i] - first, &writer));
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

nk_status nk_run_list(nk_ctx *ctx, nk_call *call)
{
    nk_items items;
    NK_TRY(list_items(ctx, call, &items));
    return nk_items_pack(ctx, &items, call->rows, call->values);
}

nk_status nk_lists_make_open(nk_ctx *ctx, const nk_expr *call, const nk_vector *operand, void **state,
                             nk_open_lists *out)
{
    const nk_call batch = {.expr = call,
                           .rows = operand->length,
                           .operands = {*operand},
                           .result = {.valid = operand->valid},
                           .state = state};
    nk_items items;
    const nk_status status = list_items(ctx, &batch, &items);
    if (status != NK_OK) {
        ctx->error.tag = call->tag;
        return status;
    }
    *out = (nk_open_lists){items.ends, nk_vector_flat(nk_type_of(NK_STRING), items.count, items.strings,
                                                      items.has_nulls ? items.valid : NULL)};
    return NK_OK;
}

nk_status nk_list_item_type(nk_ctx *ctx, nk_type list, nk_type *out)
{
    const nk_carried *root = nk_type_carried(list);
    char name[NK_TYPE_NAME_SIZE];
    if (!root || root->form != NK_FORM_LIST || root->children->form == NK_FORM_DICTIONARY)
        return NK_FAIL(ctx, NK_TYPE, "a value of %s cannot be exploded", nk_type_name(list, name));
    return nk_arrow_import_type(ctx, root->children->schema, out);
}

/* For items that lie in a packed list as they do in a vector, or that are strings. */
static nk_status open_flat(nk_ctx *ctx, const nk_vector *lists, nk_open_lists *out)
{
    const int64_t width = nk_type_width(out->items.type);
    char *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, out->items.length * width + 1);
    NK_SCRATCH(ctx, valid, out->items.length + 1);
    memset(valid, 1, (size_t)out->items.length);
    out->items.values = values;
    for (int64_t i = 0, first = 0; i < lists->length; first = out->ends[i++]) {
        if (out->ends[i] == first)
            continue;
        nk_packed_list list = nk_packed_list_of((const nk_string *)lists->values + i);
        if (list.valid) {
            memcpy(valid + first, list.valid, (size_t)list.count);
            out->items.valid = valid;
        }
        if (!nk_type_is_bytes(out->items.type))
            memcpy(values + first * width, list.rest.next, (size_t)(list.count * width));
        else
            for (int64_t k = 0; k < list.count; k++)
                ((nk_string *)values)[first + k] = nk_packed_list_next(&list);
    }
    return NK_OK;
}

static void release_array(struct ArrowArray *array)
{
    if (array->release)
        array->release(array);
}

/* For any other items: by way of Arrow's layout, from which every type can be read. */
static nk_status open_nested(nk_ctx *ctx, const nk_vector *lists, nk_open_lists *out)
{
    __attribute__((cleanup(release_array))) struct ArrowArray whole = {0};
    NK_TRY(nk_vectors_to_arrow(ctx, lists->type, 1, lists, NULL, &whole));
    NK_AUTO(nk_array) *items = NULL;
    struct ArrowArray child = *whole.children[0];
    whole.children[0]->release = NULL;
    NK_TRY(nk_arrow_import(ctx, nk_type_carried(lists->type)->children->schema, &child, &items));
    nk_vector read;
    NK_TRY(nk_array_read(ctx, items, NULL, 0, items->length, &read));
    char *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, read.length * nk_type_width(read.type));
    NK_SCRATCH(ctx, valid, read.length);
    nk_vector_write(&read, values, valid);
    if (nk_type_is_bytes(read.type) && read.type.id != NK_CARRIED)
        NK_TRY(nk_strings_keep(ctx, &ctx->scratch, (nk_string *)values, valid, read.length));
    out->items = nk_vector_flat(read.type, read.length, values, read.valid ? valid : NULL);
    return NK_OK;
}

nk_status nk_lists_open(nk_ctx *ctx, const nk_vector *lists, nk_type item_type, nk_open_lists *out)
{
    int64_t *ends, count = 0;
    NK_SCRATCH(ctx, ends, lists->length);
    for (int64_t i = 0; i < lists->length; i++) {
        if (!lists->valid || lists->valid[i])
            count += nk_packed_list_of((const nk_string *)lists->values + i).count;
        ends[i] = count;
    }
    *out = (nk_open_lists){ends, nk_vector_flat(item_type, count, NULL, NULL)};
    const nk_carried *item = nk_type_carried(lists->type)->children;
    const bool is_flat = item->form == NK_FORM_BYTES || item->form == NK_FORM_BOOL ||
                         (item->form == NK_FORM_FIXED && item->width == nk_type_width(item_type));
    if (count == 0 || (is_flat && item_type.id != NK_CARRIED))
        return open_flat(ctx, lists, out);
    return open_nested(ctx, lists, out);
}
