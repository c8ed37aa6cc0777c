/* Packed values back into Arrow's layout: a builder for each field, which becomes its ArrowArray's owner. */
#include <stdlib.h>

#include "base/bytes.h"
#include "column/pack.h"

typedef struct {
    uint8_t *data;
    int64_t size;
    int64_t capacity;
} growing;

/* An entry of a dictionary, still packed. */
typedef struct {
    const uint8_t *bytes;
    int64_t size;
    uint64_t hash;
    uint64_t old_code;
    int64_t found; /* how many were found before it */
} entry;

/* Validity and bools take a byte per row, and codes 8, until the end. */
typedef struct builder builder;
struct builder {
    const nk_carried *node;
    int64_t length;
    growing valid; /* empty until the first null */
    growing values;
    growing extra;
    builder **children;

    nk_bytes last; /* the value of the last stretch */
    entry *entries;
    int64_t entry_count;
    int64_t *slots; /* 1 + a place in `entries`, which has room for half as many; or 0 */
    int64_t slot_count;

    const void *buffers[4];
    struct ArrowArray *arrays; /* the finished children */
    struct ArrowArray **pointers;
};

static void builder_free(builder *b)
{
    if (!b)
        return;
    for (int i = 0; i < b->node->child_count; i++) {
        if (b->arrays && b->arrays[i].release)
            b->arrays[i].release(&b->arrays[i]);
        if (b->children)
            builder_free(b->children[i]);
    }
    void *const blocks[] = {b->valid.data, b->values.data, b->extra.data,
                            b->children,   b->entries,     b->slots,
                            b->arrays,     b->pointers,    b};
    for (int i = 0; i < NK_COUNT(blocks); i++)
        nk_free(blocks[i]);
}
NK_DEFINE_AUTO(builder, builder_free)

/* Leaves `data` set even if `size` is 0. */
NK_INLINE nk_status extend(nk_ctx *ctx, growing *buffer, int64_t size, uint8_t **out)
{
    if (NK_UNLIKELY(size >= buffer->capacity - buffer->size))
        NK_RESERVE(ctx, buffer->data, buffer->capacity, buffer->size + NK_MIN(size, INT64_MAX / 4) + 64);
    *out = buffer->data + buffer->size;
    buffer->size += size;
    return NK_OK;
}

static nk_status repeat(nk_ctx *ctx, growing *buffer, uint8_t byte, int64_t size)
{
    uint8_t *to = NULL;
    NK_TRY(extend(ctx, buffer, size, &to));
    memset(to, byte, (size_t)size);
    return NK_OK;
}

NK_INLINE nk_status copy(nk_ctx *ctx, growing *buffer, nk_bytes from)
{
    uint8_t *to = NULL;
    const int64_t size = nk_bytes_left(&from);
    NK_TRY(extend(ctx, buffer, size, &to));
    if (size == 8)
        memcpy(to, from.next, 8);
    else
        memcpy(to, from.next, (size_t)size);
    return NK_OK;
}

static nk_status too_large(nk_ctx *ctx, const builder *b)
{
    return NK_FAIL(ctx, NK_OVERFLOW, "the rows do not fit one Arrow array of the format '%s'",
                   b->node->schema->format);
}

/* A signed integer. What is written past `width` is padding, or about to be overwritten. */
NK_INLINE nk_status put_integer(nk_ctx *ctx, const builder *b, growing *buffer, int64_t width, int64_t value)
{
    if (NK_UNLIKELY(width < 8 && value >> (8 * width - 1)))
        return too_large(ctx, b);
    uint8_t *to = NULL;
    NK_TRY(extend(ctx, buffer, width, &to));
    memcpy(to, &value, sizeof value);
    return NK_OK;
}

static nk_status builder_new(nk_ctx *ctx, const nk_carried *node, builder **out)
{
    NK_NEW_ZEROED(ctx, *out, 1);
    builder *b = *out;
    b->node = node;
    const bool has_offsets = node->form == NK_FORM_BYTES || node->form == NK_FORM_LIST;
    NK_TRY(repeat(ctx, &b->values, 0, has_offsets ? node->width : 0));
    NK_TRY(repeat(ctx, &b->extra, 0, 0));
    NK_NEW_ZEROED(ctx, b->children, node->child_count);
    for (int i = 0; i < node->child_count; i++)
        NK_TRY(builder_new(ctx, &node->children[i], &b->children[i]));
    return NK_OK;
}

/* Counts `count` more rows. If some are null, the caller then appends their validity. */
NK_INLINE nk_status add_rows(nk_ctx *ctx, builder *b, int64_t count, bool some_null)
{
    if (NK_UNLIKELY(count > INT64_MAX / 32 - b->length))
        return too_large(ctx, b);
    b->length += count;
    if (!some_null && !b->valid.data)
        return NK_OK;
    return repeat(ctx, &b->valid, 1, b->length - b->valid.size - (some_null ? count : 0));
}

static nk_status add_bytes(nk_ctx *ctx, builder *b, nk_bytes bytes)
{
    if (b->node->form == NK_FORM_BYTES) {
        NK_TRY(copy(ctx, &b->extra, bytes));
        return put_integer(ctx, b, &b->values, b->node->width, b->extra.size);
    }
    nk_string view = nk_string_view((const char *)bytes.next, (uint32_t)nk_bytes_left(&bytes));
    if (view.length > NK_STRING_INLINE) {
        view.words[1] = (uint64_t)b->extra.size << 32;
        NK_TRY(copy(ctx, &b->extra, bytes));
        if (b->extra.size > INT32_MAX)
            return too_large(ctx, b);
    }
    return copy(ctx, &b->values, nk_bytes_of(&view, sizeof view));
}

/* Ends the list whose items start at `begin`. */
NK_INLINE nk_status add_list(nk_ctx *ctx, builder *b, int64_t begin)
{
    const int64_t end = b->children[0]->length;
    if (b->node->form == NK_FORM_LIST)
        return put_integer(ctx, b, &b->values, b->node->width, end);
    NK_TRY(put_integer(ctx, b, &b->values, b->node->width, begin));
    return put_integer(ctx, b, &b->extra, b->node->width, end - begin);
}

static nk_status add_stretch(nk_ctx *ctx, builder *b, int64_t end, bool extends_last)
{
    builder *ends = b->children[0];
    if (extends_last)
        ends->values.size -= ends->node->width;
    else
        ends->length++;
    return put_integer(ctx, b, &ends->values, ends->node->width, end);
}

static nk_status add_blanks(nk_ctx *ctx, builder *b, int64_t count, bool null);

/* Rows under a null parent, or beside a union's value. They are not null, which their field may forbid. */
static nk_status add_hidden(nk_ctx *ctx, builder *b, int64_t count)
{
    return add_blanks(ctx, b, count, false);
}

/* All but the value itself, which goes to the child that `id` names. */
static nk_status add_choice(nk_ctx *ctx, builder *b, uint8_t id, builder **child)
{
    if (id >= NK_UNION_IDS || b->node->child_of_id[id] < 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a union without members cannot hold a null");
    *child = b->children[(uint8_t)b->node->child_of_id[id]];
    NK_TRY(repeat(ctx, &b->values, id, 1));
    if (b->node->form == NK_FORM_DENSE_UNION)
        return put_integer(ctx, b, &b->extra, 4, (*child)->length);
    for (int i = 0; i < b->node->child_count; i++) {
        if (b->children[i] != *child)
            NK_TRY(add_hidden(ctx, b->children[i], 1));
    }
    return NK_OK;
}

static nk_status add_blank_choices(nk_ctx *ctx, builder *b, int64_t count, bool null)
{
    uint8_t id = 0;
    while (id < NK_UNION_IDS && b->node->child_of_id[id] != 0)
        id++;
    for (int64_t i = 0; i < count; i++) {
        builder *child;
        NK_TRY(add_choice(ctx, b, id, &child));
        NK_TRY(add_blanks(ctx, child, 1, null));
    }
    return NK_OK;
}

/* Nulls, or zeros and empty values. */
static nk_status add_blanks(nk_ctx *ctx, builder *b, int64_t count, bool null)
{
    const nk_carried *node = b->node;
    int64_t size;
    if (__builtin_mul_overflow(count, NK_MAX(node->width, 1), &size))
        return too_large(ctx, b);
    if (count == 0)
        return NK_OK;
    const bool has_bitmap = node->form != NK_FORM_NULL && node->form != NK_FORM_RUN_END && !node->child_of_id;
    const bool marks = has_bitmap && (null || node->form == NK_FORM_DICTIONARY);
    NK_TRY(add_rows(ctx, b, count, marks));
    if (marks)
        NK_TRY(repeat(ctx, &b->valid, 0, count));
    switch (node->form) {
    case NK_FORM_NULL:
        break;
    case NK_FORM_BOOL:
    case NK_FORM_FIXED:
    case NK_FORM_VIEW:
        return repeat(ctx, &b->values, 0, node->form == NK_FORM_FIXED && !node->width ? 0 : size);
    case NK_FORM_DICTIONARY:
        return repeat(ctx, &b->values, 0, count * 8);
    case NK_FORM_BYTES:
        for (int64_t i = 0; i < count; i++)
            NK_TRY(put_integer(ctx, b, &b->values, node->width, b->extra.size));
        break;
    case NK_FORM_LIST:
    case NK_FORM_LIST_VIEW:
        for (int64_t i = 0; i < count; i++)
            NK_TRY(add_list(ctx, b, b->children[0]->length));
        break;
    case NK_FORM_FIXED_LIST:
        return add_hidden(ctx, b->children[0], count * node->width);
    case NK_FORM_STRUCT:
        for (int i = 0; i < node->child_count; i++)
            NK_TRY(add_hidden(ctx, b->children[i], count));
        break;
    case NK_FORM_SPARSE_UNION:
    case NK_FORM_DENSE_UNION:
        return add_blank_choices(ctx, b, count, null);
    case NK_FORM_RUN_END:
        b->last = (nk_bytes){0};
        NK_TRY(add_stretch(ctx, b, b->length, false));
        return add_blanks(ctx, b->children[1], 1, null);
    }
    return NK_OK;
}

static int64_t *slot_for(const builder *b, const entry *sought)
{
    for (uint64_t place = sought->hash;; place++) {
        int64_t *slot = &b->slots[place & (uint64_t)(b->slot_count - 1)];
        if (!*slot)
            return slot;
        const entry *held = &b->entries[*slot - 1];
        if (held->size == sought->size && memcmp(held->bytes, sought->bytes, (size_t)held->size) == 0)
            return slot;
    }
}

static nk_status add_entry(nk_ctx *ctx, builder *b, nk_bytes *from)
{
    if (2 * b->entry_count == b->slot_count) {
        b->slot_count = NK_MAX(16, 2 * b->slot_count);
        nk_free(NK_MOVE(b->slots));
        NK_NEW_ZEROED(ctx, b->slots, b->slot_count);
        NK_RESIZE(ctx, b->entries, b->slot_count / 2);
        for (int64_t i = 0; i < b->entry_count; i++)
            *slot_for(b, &b->entries[i]) = i + 1;
    }
    entry sought = {.old_code = nk_bytes_varint(from), .found = b->entry_count};
    const nk_bytes bytes = nk_bytes_take(from, nk_bytes_number(from, 4));
    sought.bytes = bytes.next;
    sought.size = nk_bytes_left(&bytes);
    sought.hash = nk_hash_bytes(sought.bytes, sought.size);
    int64_t *slot = slot_for(b, &sought);
    if (!*slot) {
        b->entries[b->entry_count++] = sought;
        *slot = b->entry_count;
    }
    return put_integer(ctx, b, &b->values, 8, *slot - 1);
}

static nk_status unpack_run(nk_ctx *ctx, builder *b, nk_bytes *from);

static nk_status unpack_stretches(nk_ctx *ctx, builder *b, int64_t count, nk_bytes *from)
{
    for (int64_t end = b->length - count; end < b->length && !from->failed;) {
        end += (int64_t)nk_bytes_varint(from);
        /* No run starts with another, so the same bytes are the same value. */
        const int64_t size = b->last.next ? nk_bytes_left(&b->last) : 0;
        const bool same =
            size && size <= nk_bytes_left(from) && memcmp(from->next, b->last.next, (size_t)size) == 0;
        NK_TRY(add_stretch(ctx, b, end, same));
        b->last.next = from->next;
        if (same)
            from->next += size;
        else
            NK_TRY(unpack_run(ctx, b->children[1], from));
        b->last.end = from->next;
    }
    return NK_OK;
}

static nk_status unpack_rows(nk_ctx *ctx, builder *b, int64_t count, nk_bytes *from)
{
    const nk_arrow_form form = b->node->form;
    for (int64_t row = b->length - count; row < b->length; row++) {
        if (form == NK_FORM_BYTES || form == NK_FORM_VIEW) {
            NK_TRY(add_bytes(ctx, b, nk_bytes_take(from, nk_bytes_varint(from))));
        } else if (form == NK_FORM_LIST || form == NK_FORM_LIST_VIEW) {
            const int64_t begin = b->children[0]->length;
            NK_TRY(unpack_run(ctx, b->children[0], from));
            NK_TRY(add_list(ctx, b, begin));
        } else if (form != NK_FORM_DICTIONARY) {
            builder *child;
            NK_TRY(add_choice(ctx, b, nk_bytes_byte(from), &child));
            NK_TRY(unpack_run(ctx, child, from));
        } else if (b->valid.data && !b->valid.data[row]) {
            NK_TRY(repeat(ctx, &b->values, 0, 8));
        } else {
            NK_TRY(add_entry(ctx, b, from));
        }
    }
    return NK_OK;
}

static nk_status unpack_run(nk_ctx *ctx, builder *b, nk_bytes *from)
{
    const uint64_t header = nk_bytes_varint(from);
    const int64_t count = (int64_t)(header / 2);
    if (count == 0)
        return NK_OK;
    NK_TRY(add_rows(ctx, b, count, header & 1));
    if (header & 1)
        NK_TRY(copy(ctx, &b->valid, nk_bytes_take(from, (uint64_t)count)));
    if (NK_UNLIKELY(from->failed))
        return NK_OK;
    switch (b->node->form) {
    case NK_FORM_NULL:
        return NK_OK;
    case NK_FORM_BOOL:
        return copy(ctx, &b->values, nk_bytes_take(from, (uint64_t)count));
    case NK_FORM_FIXED:
        return copy(ctx, &b->values, nk_bytes_take(from, (uint64_t)count * (uint64_t)b->node->width));
    case NK_FORM_FIXED_LIST:
    case NK_FORM_STRUCT:
        for (int i = 0; i < b->node->child_count; i++)
            NK_TRY(unpack_run(ctx, b->children[i], from));
        return NK_OK;
    case NK_FORM_RUN_END:
        return unpack_stretches(ctx, b, count, from);
    default:
        return unpack_rows(ctx, b, count, from);
    }
}

static nk_status unpack_value(nk_ctx *ctx, builder *b, nk_bytes from)
{
    const int64_t before = b->length;
    NK_TRY(unpack_run(ctx, b, &from));
    if (from.failed || nk_bytes_left(&from) || b->length != before + 1)
        return NK_FAIL(ctx, NK_CORRUPT, "a nested value changed while it was read");
    return NK_OK;
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left;
    const entry *b = right;
    if (a->old_code != b->old_code)
        return a->old_code < b->old_code ? -1 : 1;
    return (a->found > b->found) - (a->found < b->found);
}

static nk_status finish_dictionary(nk_ctx *ctx, builder *b)
{
    const int64_t width = b->node->width;
    if (width < 8 && b->entry_count > (int64_t)1 << (8 * width - b->node->is_signed))
        return too_large(ctx, b);
    if (b->entry_count == 0)
        return NK_OK;
    qsort(b->entries, (size_t)b->entry_count, sizeof *b->entries, compare_entries);
    int64_t *new_codes = b->slots;
    for (int64_t i = 0; i < b->entry_count; i++) {
        new_codes[b->entries[i].found] = i;
        NK_TRY(unpack_value(ctx, b->children[0], nk_bytes_of(b->entries[i].bytes, b->entries[i].size)));
    }
    for (int64_t row = 0; row < b->length; row++)
        memcpy(b->values.data + row * width, &new_codes[nk_load64(b->values.data + row * 8)], (size_t)width);
    return NK_OK;
}

/* Turns bytes of 0 or 1 into bits, in place, and counts the zeros. */
static int64_t to_bits(uint8_t *bytes, int64_t count)
{
    memset(bytes + count, 0, 8);
    int64_t ones = 0;
    for (int64_t i = 0; i < count; i += 8) {
        bytes[i / 8] = (uint8_t)(nk_load64(bytes + i) * 0x0102040810204080U >> 56);
        ones += __builtin_popcount(bytes[i / 8]);
    }
    return count - ones;
}

static void release_array(struct ArrowArray *array)
{
    builder_free(array->private_data);
    array->release = NULL;
}

/* Moves `*slot` into `out`, if all goes well. */
static nk_status finish(nk_ctx *ctx, builder **slot, struct ArrowArray *out)
{
    builder *b = *slot;
    const nk_carried *node = b->node;
    const bool is_dictionary = node->form == NK_FORM_DICTIONARY;
    if (is_dictionary)
        NK_TRY(finish_dictionary(ctx, b));
    if (node->form == NK_FORM_BOOL)
        to_bits(b->values.data, b->length);
    NK_NEW_ZEROED(ctx, b->arrays, node->child_count);
    NK_NEW(ctx, b->pointers, node->child_count);
    for (int i = 0; i < node->child_count; i++) {
        b->pointers[i] = &b->arrays[i];
        NK_TRY(finish(ctx, &b->children[i], &b->arrays[i]));
    }
    const int64_t nulls = b->valid.data ? to_bits(b->valid.data, b->length) : 0;
    const void *const buffers[] = {b->valid.data, b->values.data, b->extra.data, &b->extra.size};
    memcpy(b->buffers, buffers, sizeof buffers);
    *out =
        (struct ArrowArray){.length = b->length,
                            .null_count = node->form == NK_FORM_NULL ? b->length : nulls,
                            .n_buffers = nk_form_buffers(node->form) + (node->form == NK_FORM_VIEW ? 2 : 0),
                            .n_children = is_dictionary ? 0 : node->child_count,
                            .buffers = b->buffers + (node->child_of_id != NULL),
                            .children = is_dictionary ? NULL : b->pointers,
                            .dictionary = is_dictionary ? b->arrays : NULL,
                            .release = release_array,
                            .private_data = NK_MOVE(*slot)};
    return NK_OK;
}

/* Lists of a fixed size get all their room at once, where doubling might take twice as much. */
static nk_status reserve_dense(nk_ctx *ctx, builder *b, int64_t rows)
{
    int64_t size;
    if (__builtin_mul_overflow(rows, b->node->width, &size) || size > INT64_MAX / 4)
        return NK_OK;
    if (b->node->form == NK_FORM_FIXED_LIST)
        return reserve_dense(ctx, b->children[0], size);
    if (b->node->form == NK_FORM_FIXED)
        NK_RESERVE(ctx, b->values.data, b->values.capacity, size + 1);
    return NK_OK;
}

nk_status nk_unpack(nk_ctx *ctx, const nk_carried *root, int64_t count, const nk_vector *vectors,
                    struct ArrowArray *out)
{
    NK_AUTO(builder) *b = NULL;
    NK_TRY(builder_new(ctx, root, &b));
    int64_t rows = 0;
    for (int64_t i = 0; i < count; i++)
        rows += vectors[i].length;
    NK_TRY(reserve_dense(ctx, b, rows));
    for (const nk_vector *vector = vectors; vector < vectors + count; vector++) {
        assert(vector->shape == NK_FLAT);
        const nk_string *values = vector->values;
        for (int64_t row = 0; row < vector->length; row++) {
            if (row % NK_MAX_BATCH_ROWS == 0)
                NK_TRY(nk_ctx_check(ctx));
            if (vector->valid && !vector->valid[row])
                NK_TRY(add_blanks(ctx, b, 1, true));
            else
                NK_TRY(unpack_value(ctx, b, nk_bytes_of(nk_string_data(&values[row]), values[row].length)));
        }
    }
    return finish(ctx, &b, out);
}
