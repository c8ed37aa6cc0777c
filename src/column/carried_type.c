/* Interning Arrow schemas as carried types. A schema is spelled out as a key; a key that is new gets one
 * block that holds the parsed tree, a copy of the schema, and the key, into which the copy's strings point.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/bytes.h"
#include "column/arrow_format.h"
#include "column/carried.h"
#include "column/type_detail.h"

enum {
    BUCKETS = 4096,
    NAME_SIZE = 96,
    /* Types are never freed, so files must not be able to fill the memory with them. */
    MAX_INTERNED_BYTES = 512 << 20,
    HAS_DICTIONARY = 1 << 8, /* beside Arrow's flags */
    TYPE_FLAGS = ARROW_FLAG_DICTIONARY_ORDERED | ARROW_FLAG_MAP_KEYS_SORTED,
};

/* They only ever grow at their heads, so they need no lock and are safe across a fork. */
static const nk_type_detail *_Atomic buckets[BUCKETS];
static atomic_int_fast64_t interned_bytes;

typedef struct {
    char *data;
    int64_t length;
    int64_t capacity;
    int64_t fields;
    int64_t unions;
} type_key;

static void key_destroy(type_key *key)
{
    nk_free(key->data);
}

static nk_status put(nk_ctx *ctx, type_key *key, const void *bytes, int64_t length)
{
    if (key->length + length > MAX_INTERNED_BYTES)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a type's names and metadata are too large");
    NK_RESERVE(ctx, key->data, key->capacity, key->length + length + 1);
    memcpy(key->data + key->length, bytes, (size_t)length);
    key->length += length;
    return NK_OK;
}

static nk_status put_number(nk_ctx *ctx, type_key *key, int64_t number)
{
    const int32_t narrow = (int32_t)number;
    return put(ctx, key, &narrow, sizeof narrow);
}

static nk_status put_text(nk_ctx *ctx, type_key *key, const char *text)
{
    return put(ctx, key, text, (int64_t)strlen(text) + 1);
}

/* Metadata is a count of pairs, and then each key and value behind its length. */
int64_t nk_arrow_metadata_size(const char *metadata)
{
    int64_t size = 4;
    for (int64_t left = 2 * (int64_t)nk_load32(metadata); left > 0; left--)
        size += 4 + (int64_t)nk_load32(metadata + size);
    return size;
}

bool nk_arrow_metadata_find(const char *metadata, const char *key, const char **value, int64_t *length)
{
    if (!metadata)
        return false;
    const char *next = metadata + 4;
    for (uint32_t left = nk_load32(metadata); left > 0; left--) {
        const size_t key_length = nk_load32(next);
        const bool found = key_length == strlen(key) && memcmp(next + 4, key, key_length) == 0;
        *length = nk_load32(next + 4 + key_length);
        *value = next + 8 + key_length;
        if (found)
            return true;
        next = *value + *length;
    }
    return false;
}

static nk_status put_extension(nk_ctx *ctx, type_key *key, const char *metadata)
{
    static const char *const KEYS[] = {NK_EXTENSION_NAME, NK_EXTENSION_METADATA};
    const char *value;
    int64_t length;
    const bool is_extension = nk_arrow_metadata_find(metadata, KEYS[0], &value, &length);
    NK_TRY(put_number(ctx, key, is_extension ? NK_COUNT(KEYS) : 0));
    for (int i = 0; is_extension && i < NK_COUNT(KEYS); i++) {
        if (!nk_arrow_metadata_find(metadata, KEYS[i], &value, &length))
            length = 0;
        NK_TRY(put_number(ctx, key, (int64_t)strlen(KEYS[i])));
        NK_TRY(put(ctx, key, KEYS[i], (int64_t)strlen(KEYS[i])));
        NK_TRY(put_number(ctx, key, length));
        NK_TRY(put(ctx, key, value, length));
    }
    return NK_OK;
}

static nk_status spell(nk_ctx *ctx, const struct ArrowSchema *schema, int depth, type_key *key)
{
    if (depth >= NK_MAX_TYPE_DEPTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a type is nested deeper than the limit of %d",
                       NK_MAX_TYPE_DEPTH);
    if (++key->fields > NK_MAX_TYPE_FIELDS)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a type has more than the limit of %d fields",
                       NK_MAX_TYPE_FIELDS);
    if (schema->n_children < 0 || (schema->dictionary && schema->n_children))
        return NK_FAIL(ctx, NK_INVALID, "an Arrow schema does not fit its format '%s'", schema->format);
    key->unions += strncmp(schema->format, "+u", 2) == 0;
    const int64_t nullable = depth ? schema->flags & ARROW_FLAG_NULLABLE : ARROW_FLAG_NULLABLE;
    NK_TRY(put_number(ctx, key,
                      (schema->flags & TYPE_FLAGS) | nullable | (schema->dictionary ? HAS_DICTIONARY : 0)));
    NK_TRY(put_number(ctx, key, schema->n_children));
    NK_TRY(put_text(ctx, key, schema->format));
    NK_TRY(put_text(ctx, key, depth && schema->name ? schema->name : ""));
    if (depth && schema->metadata)
        NK_TRY(put(ctx, key, schema->metadata, nk_arrow_metadata_size(schema->metadata)));
    else
        NK_TRY(put_extension(ctx, key, schema->metadata));
    for (int64_t i = 0; i < schema->n_children; i++)
        NK_TRY(spell(ctx, schema->children[i], depth + 1, key));
    return schema->dictionary ? spell(ctx, schema->dictionary, depth + 1, key) : NK_OK;
}

/* The parts of a new block. A field has the same place in the first three, and siblings are adjacent. */
typedef struct {
    nk_carried *nodes;
    struct ArrowSchema *schemas;
    struct ArrowSchema **pointers;
    int8_t *union_ids;
    const char *next; /* in the key */
    int64_t used;
} assembly;

static void keep_for_ever(struct ArrowSchema *schema)
{
}

static const char *take(assembly *parts, int64_t length)
{
    parts->next += length;
    return parts->next - length;
}

static bool children_fit(const nk_carried *node)
{
    const nk_carried *first = node->children;
    switch (node->form) {
    case NK_FORM_LIST:
        return node->child_count == 1 &&
               (node->schema->format[1] != 'm' || (first->form == NK_FORM_STRUCT && first->child_count == 2));
    case NK_FORM_LIST_VIEW:
    case NK_FORM_FIXED_LIST:
    case NK_FORM_DICTIONARY:
        return node->child_count == 1;
    case NK_FORM_RUN_END:
        return node->child_count == 2 && first->form == NK_FORM_FIXED && first->is_signed && first->width > 1;
    case NK_FORM_STRUCT:
    case NK_FORM_SPARSE_UNION:
    case NK_FORM_DENSE_UNION:
        return true;
    default:
        return node->child_count == 0;
    }
}

static nk_status assemble(nk_ctx *ctx, assembly *parts, int64_t place)
{
    struct ArrowSchema *schema = parts->pointers[place] = &parts->schemas[place];
    nk_carried *node = &parts->nodes[place];
    const uint32_t flags = nk_load32(take(parts, 4));
    const int64_t first = parts->used;
    *schema = (struct ArrowSchema){.flags = flags & ~HAS_DICTIONARY, .release = keep_for_ever};
    schema->n_children = nk_load32(take(parts, 4));
    schema->format = take(parts, (int64_t)strlen(parts->next) + 1);
    schema->name = take(parts, (int64_t)strlen(parts->next) + 1);
    const char *metadata = take(parts, nk_arrow_metadata_size(parts->next));
    schema->metadata = nk_load32(metadata) ? metadata : NULL;
    schema->children = schema->n_children ? parts->pointers + first : NULL;
    schema->dictionary = flags & HAS_DICTIONARY ? parts->schemas + first : NULL;

    *node = (nk_carried){.schema = schema,
                         .child_count = schema->dictionary ? 1 : (int)schema->n_children,
                         .children = parts->nodes + first};
    parts->used += node->child_count;
    NK_TRY(nk_arrow_parse_form(ctx, node, parts->union_ids));
    parts->union_ids += node->child_of_id ? NK_UNION_IDS : 0;
    for (int i = 0; i < node->child_count; i++)
        NK_TRY(assemble(ctx, parts, first + i));
    if (!children_fit(node))
        return NK_FAIL(ctx, NK_INVALID, "the Arrow format '%s' has the wrong children", schema->format);
    return NK_OK;
}

/* Such as "+l<+s<l, u>>", cut short if need be. */
static void append_name(const nk_carried *node, char name[static NAME_SIZE], const char *before)
{
    size_t length = strlen(name);
    (void)snprintf(name + length, NAME_SIZE - length, "%s%s", before, node->schema->format);
    for (int i = 0; i < node->child_count; i++)
        append_name(&node->children[i], name, i ? ", " : "<");
    length = strlen(name);
    (void)snprintf(name + length, NAME_SIZE - length, "%s", node->child_count ? ">" : "");
}

static nk_status detail_new(nk_ctx *ctx, const type_key *key, nk_type_detail **out)
{
    const size_t per_field = sizeof(nk_carried) + sizeof(struct ArrowSchema) + sizeof(struct ArrowSchema *);
    const int64_t size = (int64_t)(sizeof **out + NAME_SIZE + key->fields * per_field) +
                         key->unions * NK_UNION_IDS + key->length;
    if (atomic_load(&interned_bytes) + size > MAX_INTERNED_BYTES)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the process has met more than %d MiB of different nested types",
                       MAX_INTERNED_BYTES >> 20);
    nk_type_detail *detail = calloc(1, (size_t)size);
    if (!detail)
        return NK_FAIL(ctx, NK_NO_MEMORY, "out of memory");
    assembly parts = {.nodes = (nk_carried *)(detail->text + NAME_SIZE), .used = 1};
    parts.schemas = (struct ArrowSchema *)(parts.nodes + key->fields);
    parts.pointers = (struct ArrowSchema **)(parts.schemas + key->fields);
    parts.union_ids = (int8_t *)(parts.pointers + key->fields);
    parts.next = memcpy(parts.union_ids + key->unions * NK_UNION_IDS, key->data, (size_t)key->length);
    detail->carried = parts.nodes;
    detail->key = parts.next;
    detail->key_length = key->length;
    const nk_status status = assemble(ctx, &parts, 0);
    if (status != NK_OK) {
        free(detail);
        return status;
    }
    append_name(parts.nodes, detail->text, "");
    atomic_fetch_add(&interned_bytes, size);
    *out = detail;
    return NK_OK;
}

nk_status nk_type_carry(nk_ctx *ctx, const struct ArrowSchema *schema, nk_type *out)
{
    __attribute__((cleanup(key_destroy))) type_key key = {0};
    NK_TRY(spell(ctx, schema, 0, &key));
    const nk_type_detail *_Atomic *bucket = &buckets[nk_hash_bytes(key.data, key.length) % BUCKETS];
    *out = nk_type_of(NK_CARRIED);
    for (;;) {
        const nk_type_detail *head = atomic_load(bucket);
        for (out->detail = head; out->detail; out->detail = out->detail->next) {
            if (out->detail->key_length == key.length &&
                memcmp(out->detail->key, key.data, (size_t)key.length) == 0)
                return NK_OK;
        }
        nk_type_detail *detail;
        NK_TRY(detail_new(ctx, &key, &detail));
        detail->next = head;
        out->detail = detail;
        if (atomic_compare_exchange_strong(bucket, &head, detail))
            return NK_OK;
        free(detail);
    }
}

int nk_form_buffers(nk_arrow_form form)
{
    static const int COUNTS[] = {
        [NK_FORM_BOOL] = 2,         [NK_FORM_FIXED] = 2,       [NK_FORM_BYTES] = 3,      [NK_FORM_VIEW] = 2,
        [NK_FORM_LIST] = 2,         [NK_FORM_LIST_VIEW] = 3,   [NK_FORM_FIXED_LIST] = 1, [NK_FORM_STRUCT] = 1,
        [NK_FORM_SPARSE_UNION] = 1, [NK_FORM_DENSE_UNION] = 2, [NK_FORM_DICTIONARY] = 2};
    return COUNTS[form];
}

const nk_carried *nk_type_carried(nk_type type)
{
    return type.id == NK_CARRIED ? type.detail->carried : NULL;
}

const struct ArrowSchema *nk_type_carried_schema(nk_type type)
{
    return type.id == NK_CARRIED ? type.detail->carried->schema : NULL;
}
