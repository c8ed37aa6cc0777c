/* A stored table as an Arrow stream. A consumer may move any child out of its parent, so each schema and
 * array holds a reference of its own to the object. */
#include <errno.h>

#include "column/span_import.h"
#include "store/decode.h"

/* Behind it lie the structs of the children, the pointers to those, and an array's buffers. */
typedef struct {
    nk_object *object;
} holder;

static nk_status holder_new(nk_ctx *ctx, nk_object *object, int64_t bytes, holder **out)
{
    NK_ASSIGN_MEMORY(*out, nk_alloc_zeroed(ctx, (int64_t)sizeof **out + bytes, 1));
    (*out)->object = nk_object_ref(object);
    return NK_OK;
}

static void holder_free(holder *self)
{
    nk_object_unref(self->object);
    nk_free(self);
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children + !!schema->dictionary; i++) {
        struct ArrowSchema *child = i < schema->n_children ? schema->children[i] : schema->dictionary;
        if (child->release)
            child->release(child);
    }
    holder_free(schema->private_data);
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    for (int64_t i = 0; i < array->n_children + !!array->dictionary; i++) {
        struct ArrowArray *child = i < array->n_children ? array->children[i] : array->dictionary;
        if (child->release)
            child->release(child);
    }
    holder_free(array->private_data);
    array->release = NULL;
}

static bool is_metadata(const char *metadata, int64_t size)
{
    nk_bytes pairs = nk_bytes_of(metadata, size);
    for (int64_t left = 2 * (int64_t)nk_bytes_number(&pairs, 4); left > 0 && !pairs.failed; left--)
        (void)nk_bytes_take(&pairs, nk_bytes_number(&pairs, 4));
    return !pairs.failed;
}

/* After a failure of this or the next, `out` may still need releasing. */
static nk_status decode_schema(nk_ctx *ctx, nk_object *object, nk_bytes *from, int depth,
                               struct ArrowSchema *out)
{
    int64_t length;
    const char *format = nk_decode_text(from, &length), *name = nk_decode_text(from, &length);
    const char *metadata = nk_decode_text(from, &length);
    const int64_t flags = nk_decode_word(from), count = nk_decode_word(from);
    const bool has_dictionary = nk_decode_word(from);
    if (from->failed || !format || (metadata && !is_metadata(metadata, length)) ||
        depth > NK_MAX_TYPE_DEPTH || count < 0 || count > nk_bytes_left(from) / 48)
        return nk_object_damaged(ctx, object);
    holder *parts;
    NK_TRY(holder_new(ctx, object, (count + 1) * (int64_t)(sizeof *out + sizeof out), &parts));
    struct ArrowSchema *children = (struct ArrowSchema *)(parts + 1);
    *out = (struct ArrowSchema){format,
                                name,
                                metadata,
                                flags,
                                count,
                                (struct ArrowSchema **)(children + count + 1),
                                has_dictionary ? &children[count] : NULL,
                                release_schema,
                                parts};
    for (int64_t i = 0; i < count; i++)
        out->children[i] = &children[i];
    for (int64_t i = 0; i < count + has_dictionary; i++)
        NK_TRY(decode_schema(ctx, object, from, depth + 1, &children[i]));
    return NK_OK;
}

/* Arrow's C interface has no sizes, so each buffer must be as long as its consumer will work out. */
static bool decode_buffers(const nk_object *object, nk_bytes *from, const nk_carried *node,
                           struct ArrowArray *out)
{
    const int fixed = nk_form_buffers(node->form);
    int64_t size = 0;
    for (int i = 0; i < fixed; i++) {
        out->buffers[i] = nk_decode_piece(from, object, &size);
        const bool is_optional = i == 0 && !node->child_of_id && out->null_count == 0;
        if (out->buffers[i] ? size < nk_buffer_bytes(node, i, out->length) : !is_optional)
            return false;
    }
    if (node->form == NK_FORM_BYTES)
        return (uint64_t)nk_integer_at(out->buffers[1], node->width, true, out->length) <= (uint64_t)size;
    if (node->form != NK_FORM_VIEW)
        return true;
    nk_bytes again = *from;
    for (int64_t i = fixed; i < out->n_buffers; i++)
        out->buffers[i] = nk_decode_piece(from, object, &size);
    const uint8_t *sizes = out->buffers[out->n_buffers - 1];
    bool agree = sizes && size == 8 * (out->n_buffers - 1 - fixed);
    for (int64_t i = 0; agree && i < out->n_buffers - 1 - fixed; i++)
        agree = nk_decode_piece(&again, object, &size) && size == nk_integer_at(sizes, 8, true, i);
    return agree;
}

static nk_status decode_array(nk_ctx *ctx, nk_object *object, nk_bytes *from, const nk_carried *node,
                              struct ArrowArray *out)
{
    const int64_t length = nk_decode_word(from), nulls = nk_decode_word(from);
    const int64_t offset = nk_decode_word(from), buffers = nk_decode_word(from);
    const int fixed = nk_form_buffers(node->form), count = node->child_count;
    if (from->failed || nulls < 0 || length < nulls || length > NK_OBJECT_MAX_BYTES ||
        (uint64_t)offset > (node->form == NK_FORM_RUN_END ? NK_OBJECT_MAX_BYTES : 0) ||
        (node->form == NK_FORM_VIEW ? buffers <= fixed || buffers > nk_bytes_left(from) : buffers != fixed))
        return nk_object_damaged(ctx, object);
    holder *parts;
    NK_TRY(holder_new(ctx, object, count * (int64_t)(sizeof *out + sizeof out) + 8 * buffers, &parts));
    struct ArrowArray *children = (struct ArrowArray *)(parts + 1);
    struct ArrowArray **pointers = (struct ArrowArray **)(children + count);
    const bool has_dictionary = node->form == NK_FORM_DICTIONARY;
    *out = (struct ArrowArray){length,
                               nulls,
                               offset,
                               buffers,
                               count - has_dictionary,
                               (const void **)(pointers + count),
                               pointers,
                               has_dictionary ? children : NULL,
                               release_array,
                               parts};
    for (int i = 0; i < count; i++)
        pointers[i] = &children[i];
    if (!decode_buffers(object, from, node, out) || from->failed)
        return nk_object_damaged(ctx, object);
    for (int i = 0; i < count; i++)
        NK_TRY(decode_array(ctx, object, from, &node->children[i], &children[i]));
    if (node->form == NK_FORM_LIST &&
        (uint64_t)nk_integer_at(out->buffers[1], node->width, true, length) > (uint64_t)children->length)
        return nk_object_damaged(ctx, object);
    return NK_OK;
}

typedef struct {
    nk_object *object;
    nk_bytes description;
    /* From its first use: */
    nk_arena arena;
    struct ArrowSchema schema;
    nk_carried form;
    nk_bytes batches;
    nk_error error; /* which lasts */
} table_stream;

static nk_status begin(nk_ctx *ctx, table_stream *self)
{
    if (self->schema.release)
        return NK_OK;
    self->batches = self->description;
    NK_TRY(decode_schema(ctx, self->object, &self->batches, 0, &self->schema));
    const nk_status status = nk_table_form(ctx, &self->arena, &self->schema, &self->form);
    return status == NK_OK || status == NK_NO_MEMORY ? status : nk_object_damaged(ctx, self->object);
}

static nk_status next_batch(nk_ctx *ctx, table_stream *self, struct ArrowArray *out)
{
    if (nk_bytes_left(&self->batches) == 0)
        return NK_OK;
    NK_TRY(decode_array(ctx, self->object, &self->batches, &self->form, out));
    nk_span span;
    const nk_status status = nk_span_describe(ctx, &ctx->scratch, &self->form, out, &span);
    return status == NK_INVALID ? nk_object_damaged(ctx, self->object) : status;
}

/* Gives one of the two. */
static int answer(table_stream *self, struct ArrowSchema *schema, struct ArrowArray *array)
{
    if (self->error.status == NK_OK) {
        nk_ctx ctx;
        nk_ctx_init(&ctx, self->object->pool, (nk_settings){1, 1, 1}, NULL);
        nk_bytes from = self->description;
        if (begin(&ctx, self) != NK_OK || (schema ? decode_schema(&ctx, self->object, &from, 0, schema)
                                                  : next_batch(&ctx, self, array)) != NK_OK)
            self->error = ctx.error;
        nk_ctx_destroy(&ctx);
    }
    if (self->error.status == NK_OK)
        return 0;
    if (schema && schema->release)
        schema->release(schema);
    if (array && array->release)
        array->release(array);
    return self->error.status == NK_NO_MEMORY ? ENOMEM : EIO;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    *out = (struct ArrowSchema){0};
    return answer(stream->private_data, out, NULL);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    *out = (struct ArrowArray){0};
    return answer(stream->private_data, NULL, out);
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const table_stream *self = stream->private_data;
    return self->error.status == NK_OK ? NULL : self->error.message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    table_stream *self = stream->private_data;
    if (self->schema.release)
        self->schema.release(&self->schema);
    nk_arena_destroy(&self->arena);
    nk_object_unref(self->object);
    nk_free(self);
    stream->release = NULL;
}

nk_status nk_object_open_table(nk_ctx *ctx, nk_object *object, const nk_item *table,
                               struct ArrowArrayStream *out)
{
    if (table->kind != NK_ITEM_TABLE ||
        (uintptr_t)table->data - (uintptr_t)object->bytes >= (uint64_t)object->size)
        return NK_FAIL(ctx, NK_TYPE, "the item is not a table of the object '%s'", object->name);
    table_stream *self;
    NK_NEW_ZEROED(ctx, self, 1);
    self->object = nk_object_ref(object);
    self->description = nk_bytes_of(table->data, table->integer);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return NK_OK;
}
