/* The sizes of things, on which the writer and the reader of objects must agree. */
#include "store/layout.h"

static const struct {
    const char *name;
    int width;
} TENSOR_TYPES[] = {{"bool", 1},    {"int8", 1},    {"int16", 2},     {"int32", 4},      {"int64", 8},
                    {"uint8", 1},   {"uint16", 2},  {"uint32", 4},    {"uint64", 8},     {"float16", 2},
                    {"float32", 4}, {"float64", 8}, {"complex64", 8}, {"complex128", 16}};

nk_status nk_tensor_measure(nk_ctx *ctx, const nk_item *tensor, int64_t *width, int64_t *bytes)
{
    *width = 0;
    for (int i = 0; tensor->type && i < NK_COUNT(TENSOR_TYPES); i++) {
        if (strcmp(tensor->type, TENSOR_TYPES[i].name) == 0)
            *width = TENSOR_TYPES[i].width;
    }
    if (!*width)
        return NK_FAIL(ctx, NK_INVALID, "a tensor cannot be of type '%.100s'",
                       tensor->type ? tensor->type : "");
    if (tensor->dimensions < 0 || tensor->dimensions > NK_STORE_MAX_DIMENSIONS ||
        (tensor->dimensions && !tensor->shape))
        return NK_FAIL(ctx, NK_INVALID, "a tensor has a shape of 0 to %d dimensions",
                       NK_STORE_MAX_DIMENSIONS);
    *bytes = *width;
    for (int i = 0; i < tensor->dimensions; i++) {
        if (tensor->shape[i] < 0 || __builtin_mul_overflow(*bytes, tensor->shape[i], bytes) ||
            *bytes > NK_OBJECT_MAX_BYTES)
            return NK_FAIL(ctx, NK_INVALID, "a tensor's shape is negative or too large");
    }
    return NK_OK;
}

nk_status nk_table_form(nk_ctx *ctx, nk_arena *arena, const struct ArrowSchema *schema, nk_carried *out)
{
    if (strcmp(schema->format, "+s") != 0 || schema->dictionary || (uint64_t)schema->n_children > INT32_MAX)
        return NK_FAIL(ctx, NK_INVALID, "a table is a stream of structs, not of '%.100s'", schema->format);
    nk_carried *columns;
    NK_ARENA_NEW(ctx, arena, columns, schema->n_children);
    for (int64_t i = 0; i < schema->n_children; i++) {
        nk_type type;
        NK_TRY(nk_type_carry(ctx, schema->children[i], &type));
        columns[i] = *nk_type_carried(type);
    }
    *out = (nk_carried){schema, NK_FORM_STRUCT, .child_count = (int)schema->n_children, .children = columns};
    return NK_OK;
}

int64_t nk_buffer_bytes(const nk_carried *node, int buffer, int64_t rows)
{
    if (node->child_of_id)
        return buffer ? 4 * rows : rows;
    if (buffer == 0 || node->form == NK_FORM_BOOL)
        return (rows + 7) / 8;
    if (buffer == 2 && node->form != NK_FORM_LIST_VIEW)
        return 0;
    int64_t bytes;
    const bool has_offsets = node->form == NK_FORM_BYTES || node->form == NK_FORM_LIST;
    return __builtin_mul_overflow(rows + has_offsets, node->width, &bytes) ? INT64_MAX : bytes;
}
