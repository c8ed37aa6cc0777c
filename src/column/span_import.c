/* An ArrowArray of a carried type as a tree of spans, which borrow its buffers. */
#include "column/span_import.h"

typedef struct {
    nk_span span; /* first, so that it is the buffer's data */
    nk_arena arena;
    nk_buffer *owner;
} span_tree;

static void release_tree(void *opaque)
{
    span_tree *tree = opaque;
    nk_buffer_unref(tree->owner);
    nk_arena_destroy(&tree->arena);
    nk_free(tree);
}

static bool fits(const nk_carried *node, const struct ArrowArray *from)
{
    const int buffers = nk_form_buffers(node->form);
    const bool is_dictionary = node->form == NK_FORM_DICTIONARY;
    /* Some producers give a null array a bitmap's place. */
    const bool has_buffers = node->form == NK_FORM_VIEW   ? from->n_buffers > buffers
                             : node->form == NK_FORM_NULL ? true
                                                          : from->n_buffers == buffers;
    return has_buffers && from->length >= 0 && from->offset >= 0 && !from->dictionary == !is_dictionary &&
           from->n_children == (is_dictionary ? 0 : node->child_count);
}

nk_status nk_span_describe(nk_ctx *ctx, nk_arena *arena, const nk_carried *node,
                           const struct ArrowArray *from, nk_span *out)
{
    if (!fits(node, from))
        return NK_FAIL(ctx, NK_INVALID, "an Arrow array does not fit its format '%s'", node->schema->format);
    *out = (nk_span){.length = from->length, .offset = from->offset};
    const uint8_t *buffers[3] = {0};
    const int skipped = node->child_of_id != NULL; /* a union has no bitmap */
    for (int i = 0; i < nk_form_buffers(node->form); i++)
        buffers[skipped + i] = from->buffers[i];
    out->valid = from->null_count ? buffers[0] : NULL;
    out->values = buffers[1];
    out->extra = buffers[2];
    if (node->form == NK_FORM_BYTES && from->length) {
        if (!out->values)
            return NK_FAIL(ctx, NK_INVALID, "an Arrow array of format '%s' has no offsets",
                           node->schema->format);
        out->byte_count = nk_integer_at(out->values, node->width, true, from->offset + from->length);
    }
    if (node->form == NK_FORM_VIEW) {
        out->part_count = from->n_buffers - 3;
        out->parts = from->buffers + 2;
        out->part_sizes = from->buffers[from->n_buffers - 1];
    }
    if (from->dictionary)
        out->part_count = 1;
    if (node->child_count == 0)
        return NK_OK;
    nk_span *children;
    NK_ARENA_NEW(ctx, arena, children, node->child_count);
    out->children = children;
    for (int i = 0; i < node->child_count; i++) {
        const struct ArrowArray *child = from->dictionary ? from->dictionary : from->children[i];
        NK_TRY(nk_span_describe(ctx, arena, &node->children[i], child, &children[i]));
    }
    if (!nk_span_children_fit(node, out))
        return NK_FAIL(ctx, NK_INVALID, "an Arrow array is longer than its children");
    return NK_OK;
}

nk_status nk_span_import(nk_ctx *ctx, nk_buffer *owner, nk_type type, const struct ArrowArray *from,
                         nk_array **out)
{
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, type, from->length, &array));
    span_tree *tree;
    NK_NEW_ZEROED(ctx, tree, 1);
    tree->owner = nk_buffer_ref(owner);
    NK_TRY(nk_buffer_wrap(ctx, &tree->span, sizeof tree->span, release_tree, tree, &array->values));
    const nk_carried *root = nk_type_carried(type);
    NK_TRY(nk_span_describe(ctx, &tree->arena, root, from, &tree->span));
    array->layout = NK_LAYOUT_SPAN;
    if (tree->span.valid || root->form == NK_FORM_NULL) {
        array->null_layout = NK_NULLS_SPAN;
        array->null_count = root->form == NK_FORM_NULL ? from->length : from->null_count;
    }
    *out = NK_MOVE(array);
    return NK_OK;
}
