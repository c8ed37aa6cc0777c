/* An Arrow stream, as it comes. Of a slice only its own rows are stored, except where rows may point
 * anywhere: dictionaries, the bytes of views, and the children of list views, dense unions and runs are kept
 * whole. */
#include "store/encode.h"

#include "column/span_import.h"

typedef struct {
    nk_ctx *ctx;
    nk_encoding *to;
    nk_sharing sharing;
} encoder;

static nk_status encode_schema(nk_ctx *ctx, nk_encoding *to, const struct ArrowSchema *schema)
{
    NK_TRY(nk_encode_string(ctx, to, schema->format));
    NK_TRY(nk_encode_string(ctx, to, schema->name));
    NK_TRY(nk_encode_text(ctx, to, schema->metadata,
                          schema->metadata ? nk_arrow_metadata_size(schema->metadata) : 0));
    NK_TRY(nk_encode_words(ctx, to, 3,
                           (const int64_t[]){schema->flags, schema->n_children, !!schema->dictionary}));
    for (int64_t i = 0; i < schema->n_children; i++)
        NK_TRY(encode_schema(ctx, to, schema->children[i]));
    return schema->dictionary ? encode_schema(ctx, to, schema->dictionary) : NK_OK;
}

static nk_status malformed(const encoder *self, const char *what)
{
    return NK_FAIL(self->ctx, NK_INVALID, "an Arrow array %s", what);
}

/* `count` values of `width` bytes, from the `first`. */
static nk_status add_values(const encoder *self, const void *values, int64_t first, int64_t count,
                            int64_t width)
{
    if (count < 0 || (count && width && !values))
        return malformed(self, "lacks a buffer");
    const uint8_t *start = values ? (const uint8_t *)values + first * width : NULL;
    return nk_encode_piece(self->ctx, self->to, start, count * width, width, self->sharing);
}

/* The bits from `first` on, at the start of a byte. */
static nk_status align_bits(const encoder *self, const uint8_t *bits, int64_t first, int64_t count,
                            const uint8_t **out)
{
    const int shift = first % 8;
    const uint8_t *from = *out = bits && count ? bits + first / 8 : NULL;
    if (!from || !shift)
        return NK_OK;
    const int64_t size = (count + 7) / 8, last = (shift + count - 1) / 8;
    uint8_t *shifted;
    NK_ARENA_NEW(self->ctx, &self->to->arena, shifted, size);
    for (int64_t i = 0; i < size; i++)
        shifted[i] = (uint8_t)(from[i] >> shift | (i < last ? from[i + 1] << (8 - shift) : 0));
    *out = shifted;
    return NK_OK;
}

static int64_t count_zeros(const uint8_t *bits, int64_t count)
{
    int64_t ones = 0, i = 0;
    for (; i + 64 <= count; i += 64)
        ones += __builtin_popcountll(nk_load64(bits + i / 8));
    for (; i < count; i++)
        ones += nk_bit(bits, i);
    return count - ones;
}

/* Stores the offsets of the rows as if they started at 0, and gives the range that they had. */
static nk_status add_offsets(const encoder *self, const uint8_t *offsets, int64_t width, int64_t first,
                             int64_t count, int64_t *begin, int64_t *end)
{
    static const int64_t zero;
    *begin = *end = 0;
    if (count == 0 || !offsets)
        return add_values(self, count ? NULL : &zero, 0, 1, width);
    *begin = nk_integer_at(offsets, width, true, first);
    *end = nk_integer_at(offsets, width, true, first + count);
    if (*begin < 0 || *end < *begin)
        return malformed(self, "has offsets that descend");
    if (*begin == 0)
        return add_values(self, offsets, first, count + 1, width);
    uint8_t *lowered;
    NK_ARENA_NEW(self->ctx, &self->to->arena, lowered, (count + 1) * width);
    for (int64_t i = 0; i <= count; i++) {
        const uint64_t offset = (uint64_t)nk_integer_at(offsets, width, true, first + i) - (uint64_t)*begin;
        if (width == 4)
            memcpy(lowered + 4 * i, &offset, 4);
        else
            memcpy(lowered + 8 * i, &offset, 8);
    }
    return add_values(self, lowered, 0, count + 1, width);
}

/* The buffers after the bitmap. For a list, `*begin` and `*end` become the rows of its child. */
static nk_status add_buffers(const encoder *self, const nk_carried *node, const nk_span *span, int64_t first,
                             int64_t count, int64_t *begin, int64_t *end)
{
    const uint8_t *bits;
    switch (node->form) {
    case NK_FORM_BOOL:
        NK_TRY(align_bits(self, span->values, first, count, &bits));
        return add_values(self, bits, 0, (count + 7) / 8, 1);
    case NK_FORM_FIXED:
    case NK_FORM_DICTIONARY:
        return add_values(self, span->values, first, count, node->width);
    case NK_FORM_BYTES:
        NK_TRY(add_offsets(self, span->values, node->width, first, count, begin, end));
        return add_values(self, span->extra, *begin, *end - *begin, 1);
    case NK_FORM_LIST:
        return add_offsets(self, span->values, node->width, first, count, begin, end);
    case NK_FORM_VIEW:
        NK_TRY(add_values(self, span->values, first, count, node->width));
        for (int64_t i = 0; i < span->part_count; i++)
            NK_TRY(add_values(self, span->parts[i], 0, span->part_sizes[i], 1));
        return add_values(self, span->part_sizes, 0, span->part_count, 8);
    case NK_FORM_LIST_VIEW:
        NK_TRY(add_values(self, span->values, first, count, node->width));
        return add_values(self, span->extra, first, count, node->width);
    case NK_FORM_SPARSE_UNION:
        return add_values(self, span->values, first, count, 1);
    case NK_FORM_DENSE_UNION:
        NK_TRY(add_values(self, span->values, first, count, 1));
        return add_values(self, span->extra, first, count, 4);
    default:
        return NK_OK;
    }
}

static nk_status encode_rows(const encoder *self, const nk_carried *node, const nk_span *span, int64_t start,
                             int64_t count)
{
    if (count > span->length - start)
        return malformed(self, "is longer than its children");
    const nk_arrow_form form = node->form;
    const int64_t first = span->offset + start;
    const uint8_t *valid;
    NK_TRY(align_bits(self, span->valid, first, count, &valid));
    const int64_t nulls = form == NK_FORM_NULL ? count : valid ? count_zeros(valid, count) : 0;
    const int64_t buffers = nk_form_buffers(form) + (form == NK_FORM_VIEW ? span->part_count + 1 : 0);
    const int64_t words[] = {count, nulls, form == NK_FORM_RUN_END ? first : 0, buffers};
    NK_TRY(nk_encode_words(self->ctx, self->to, NK_COUNT(words), words));
    if (buffers && !node->child_of_id)
        NK_TRY(nk_encode_piece(self->ctx, self->to, valid, nulls ? (count + 7) / 8 : -1, 1, self->sharing));

    const int64_t scale = form == NK_FORM_FIXED_LIST ? node->width : 1;
    int64_t begin = first * scale, end = (first + count) * scale;
    NK_TRY(add_buffers(self, node, span, first, count, &begin, &end));
    const bool is_cut = form == NK_FORM_LIST || form == NK_FORM_FIXED_LIST || form == NK_FORM_STRUCT ||
                        form == NK_FORM_SPARSE_UNION;
    for (int i = 0; i < node->child_count; i++) {
        const nk_span *child = &span->children[i];
        NK_TRY(encode_rows(self, &node->children[i], child, is_cut ? begin : 0,
                           is_cut ? end - begin : child->length));
    }
    return NK_OK;
}

static nk_status stream_failed(nk_ctx *ctx, struct ArrowArrayStream *stream)
{
    const char *message = stream->get_last_error(stream);
    return NK_FAIL(ctx, NK_IO, "a table's stream failed: %.600s", message ? message : "it gives no reason");
}

static nk_status encode_batches(const encoder *self, const nk_carried *form, struct ArrowArrayStream *stream)
{
    nk_ctx *ctx = self->ctx;
    nk_encoding *to = self->to;
    for (;;) {
        NK_SCRATCH_SCOPE(ctx);
        NK_TRY(nk_ctx_check(ctx));
        NK_RESERVE(ctx, to->batches, to->batch_capacity, to->batch_count + 1);
        struct ArrowArray *batch = &to->batches[to->batch_count];
        *batch = (struct ArrowArray){0};
        if (stream->get_next(stream, batch) != 0)
            return stream_failed(ctx, stream);
        if (!batch->release)
            return NK_OK;
        to->batch_count++;
        nk_span span;
        NK_TRY(nk_span_describe(ctx, &ctx->scratch, form, batch, &span));
        NK_TRY(encode_rows(self, form, &span, 0, span.length));
    }
}

static void release_schema(struct ArrowSchema *schema)
{
    if (schema->release)
        schema->release(schema);
}

nk_status nk_encode_table(nk_ctx *ctx, nk_encoding *to, struct ArrowArrayStream *stream, nk_sharing sharing)
{
    NK_SCRATCH_SCOPE(ctx);
    __attribute__((cleanup(release_schema))) struct ArrowSchema schema = {0};
    if (stream->get_schema(stream, &schema) != 0)
        return stream_failed(ctx, stream);
    nk_carried form;
    NK_TRY(nk_table_form(ctx, &ctx->scratch, &schema, &form));
    NK_TRY(nk_encode_word(ctx, to, 0));
    const int64_t start = to->word_count;
    NK_TRY(encode_schema(ctx, to, &schema));
    NK_TRY(encode_batches(&(encoder){ctx, to, sharing}, &form, stream));
    to->words[start - 1] = 8 * (to->word_count - start);
    return NK_OK;
}
