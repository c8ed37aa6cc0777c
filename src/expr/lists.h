/* Lists, taken apart. A function that makes lists of strings only names their items, as views of its operand.
 * As a value they are packed (column/pack.h); the explode operator takes them as they are. */
#pragma once

#include "expr/function.h"

/* The items of a batch's lists, end to end in ctx->scratch. A null list has none. */
struct nk_items {
    int64_t *ends; /* for each row, one past its last item */
    int64_t count;
    int64_t capacity;
    nk_string *strings;
    uint8_t *valid;
    bool has_nulls;
};

NK_CHECKED nk_status nk_items_grow(nk_ctx *ctx, nk_items *items);

NK_CHECKED NK_INLINE nk_status nk_items_add(nk_ctx *ctx, nk_items *items, const char *begin, const char *end)
{
    if (NK_UNLIKELY(items->count == items->capacity))
        NK_TRY(nk_items_grow(ctx, items));
    items->valid[items->count] = true;
    items->strings[items->count++] = nk_string_view(begin, (uint32_t)(end - begin));
    return NK_OK;
}

NK_CHECKED nk_status nk_items_add_null(nk_ctx *ctx, nk_items *items);
/* The lists of that many rows as values, in ctx->scratch. */
NK_CHECKED nk_status nk_items_pack(nk_ctx *ctx, const nk_items *items, int64_t rows, nk_string *out);

/* For the `bind` of a function with a `list` method, whose `type` must be a list of strings. */
NK_CHECKED nk_status nk_bind_list(nk_ctx *ctx, nk_expr *call, bool accepted, const nk_type *type);
/* The `run` of such a function. */
NK_CHECKED nk_status nk_run_list(nk_ctx *ctx, nk_call *call);

/* The type of a list's items; NK_TYPE if `list` is no list. */
NK_CHECKED nk_status nk_list_item_type(nk_ctx *ctx, nk_type list, nk_type *out);

/* A batch's lists as one flat vector of items in ctx->scratch, which may be longer than a batch. */
typedef struct {
    const int64_t *ends;
    nk_vector items;
} nk_open_lists;

/* Of a call with a `list` method, given its operand, which is flat. `state` is as in nk_call. */
NK_CHECKED nk_status nk_lists_make_open(nk_ctx *ctx, const nk_expr *call, const nk_vector *operand,
                                        void **state, nk_open_lists *out);
/* Of a flat vector of packed lists. */
NK_CHECKED nk_status nk_lists_open(nk_ctx *ctx, const nk_vector *lists, nk_type item_type,
                                   nk_open_lists *out);
