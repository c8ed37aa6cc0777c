/* Values are decoded a level at a time, into Arrow's layout, and then packed. */
#include "format/json/nested.h"

#include "column/pack.h"
#include "format/json/values.h"

/* The members of an array or an object, as tokens. */
typedef struct {
    const char *text;
    const char *at;
    bool has_keys;
    nk_json_token key;
    nk_json_token value;
} members;

static members members_of(const char *text, nk_json_token token)
{
    const char *start = text + nk_json_token_offset(token);
    return (members){text, start, *start == '{'};
}

/* Takes the token after the bracket, comma or colon at which the members stand. */
static bool take_token(members *self, nk_json_token *out)
{
    const char *start = nk_json_skip_spaces(self->at + 1);
    const nk_json_scanned found = nk_json_scan(&(nk_json_scanner){.precise_floats = true}, start);
    if (!found.end)
        return false;
    *out = nk_json_token_of(found.kind, start - self->text, found.end - start);
    self->at = nk_json_skip_spaces(found.end);
    return true;
}

static bool next_member(members *self)
{
    return *self->at != ']' && *self->at != '}' && (!self->has_keys || take_token(self, &self->key)) &&
           take_token(self, &self->value);
}

static bool is_null(nk_json_token token)
{
    return nk_json_token_kind(token) <= NK_JSON_NULL;
}

/* Objects mostly list their keys in one order, so the search starts at `first`. -1 if there is none. */
static int find_field(const struct ArrowSchema *parent, nk_json_chars key, int first)
{
    for (int i = 0; i < parent->n_children; i++) {
        const int place = (first + i) % (int)parent->n_children;
        const char *name = parent->children[place]->name;
        if (strlen(name) == (size_t)key.length && memcmp(name, key.data, (size_t)key.length) == 0)
            return place;
    }
    return -1;
}

/* Finding the type. A part is its schema, whose format is "n" until it has a value. */

struct nk_json_part {
    struct ArrowSchema schema;
    int64_t capacity; /* of its children */
};

typedef struct {
    nk_ctx *ctx;
    nk_arena *arena;
    nk_json_shape *shape;
    const char *text;
} shaping;

static nk_status new_part(const shaping *self, nk_json_chars name, nk_json_part **out)
{
    nk_json_chars kept;
    NK_TRY(nk_json_chars_copy(self->ctx, self->arena, name, &kept));
    NK_ARENA_NEW(self->ctx, self->arena, *out, 1);
    **out = (nk_json_part){{"n", kept.data, .flags = ARROW_FLAG_NULLABLE}};
    self->shape->is_irregular |=
        ++self->shape->fields > NK_JSON_MOST_FIELDS || strlen(kept.data) != (size_t)name.length;
    return NK_OK;
}

static nk_status add_child(const shaping *self, nk_json_part *parent, nk_json_chars name)
{
    struct ArrowSchema *schema = &parent->schema;
    if (schema->n_children == parent->capacity) {
        struct ArrowSchema **children;
        parent->capacity = 2 * parent->capacity + 1;
        NK_ARENA_NEW(self->ctx, self->arena, children, parent->capacity);
        for (int64_t i = 0; i < schema->n_children; i++)
            children[i] = schema->children[i];
        schema->children = children;
    }
    nk_json_part *child;
    NK_TRY(new_part(self, name, &child));
    schema->children[schema->n_children++] = &child->schema;
    return NK_OK;
}

/* NULL for an integer past int64. */
static const char *format_of(const char *text, nk_json_token token)
{
    static const char *const FORMATS[] = {[NK_JSON_FALSE] = "b", "b", "l", "g", "g", "u", "u", "+l"};
    const char *start = text + nk_json_token_offset(token);
    if (nk_json_token_kind(token) == NK_JSON_INTEGER && *start != '-' &&
        nk_json_integer(start, nk_json_token_length(token)) < 0)
        return NULL;
    return *start == '{' ? "+s" : FORMATS[nk_json_token_kind(token)];
}

static bool widen(struct ArrowSchema *schema, const char *format)
{
    if (!format)
        return false;
    if (schema->format[0] == 'n' || (schema->format[0] == 'l' && format[0] == 'g'))
        schema->format = format;
    return strcmp(schema->format, format) == 0 || (schema->format[0] == 'g' && format[0] == 'l');
}

static nk_status add_value(const shaping *self, nk_json_part *part, nk_json_token token, int depth)
{
    struct ArrowSchema *schema = &part->schema;
    if (is_null(token))
        return NK_OK;
    self->shape->is_irregular |= depth > NK_JSON_DEEPEST_TYPE || !widen(schema, format_of(self->text, token));
    if (self->shape->is_irregular || nk_json_token_kind(token) != NK_JSON_NESTED)
        return NK_OK;
    members each = members_of(self->text, token);
    if (!each.has_keys && schema->n_children == 0)
        NK_TRY(add_child(self, part, (nk_json_chars){"item", 4}));
    for (int place = 0; !self->shape->is_irregular && next_member(&each); place += each.has_keys) {
        if (each.has_keys) {
            nk_json_chars key;
            NK_TRY(nk_json_string_of(self->ctx, self->text, each.key, &key));
            place = find_field(schema, key, place);
            if (place < 0) {
                place = (int)schema->n_children;
                NK_TRY(add_child(self, part, key));
            }
        }
        assert(schema->children);
        NK_TRY(add_value(self, (nk_json_part *)schema->children[place], each.value, depth + 1));
    }
    return NK_OK;
}

nk_status nk_json_shape_add(nk_ctx *ctx, nk_arena *arena, nk_json_shape *shape, const char *text,
                            int64_t length)
{
    NK_SCRATCH_SCOPE(ctx);
    char *line;
    NK_SCRATCH(ctx, line, length + 2);
    line[0] = ' ';
    *(char *)mempcpy(line + 1, text, (size_t)length) = '\n';
    const shaping self = {ctx, arena, shape, line};
    members whole = {line, line};
    if (!shape->root)
        NK_TRY(new_part(&self, (nk_json_chars){"", 0}, &shape->root));
    return next_member(&whole) ? add_value(&self, shape->root, whole.value, 0) : NK_OK;
}

/* Parquet has no such thing. */
static bool has_empty_struct(const struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (has_empty_struct(schema->children[i]))
            return true;
    }
    return schema->format[0] == '+' && schema->n_children == 0;
}

nk_status nk_json_shape_type(nk_ctx *ctx, const nk_json_shape *shape, nk_type *out)
{
    *out = nk_type_of(NK_STRING);
    if (shape->is_irregular || has_empty_struct(&shape->root->schema))
        return NK_OK;
    return nk_type_carry(ctx, &shape->root->schema, out);
}

/* Decoding. Whatever is not of the type, which takes a file that has changed, is null. */

static nk_status lay_out(nk_ctx *ctx, const nk_carried *node, const nk_json_values *values, nk_span *out);

static nk_status to_bits(nk_ctx *ctx, const uint8_t *bytes, int64_t count, const uint8_t **out)
{
    uint8_t *bits;
    NK_SCRATCH_ZEROED(ctx, bits, count / 8 + 1);
    for (int64_t i = 0; i < count; i++)
        bits[i / 8] |= (uint8_t)(bytes[i] << i % 8);
    *out = bits;
    return NK_OK;
}

static nk_status lay_out_strings(nk_ctx *ctx, const nk_vector *vector, nk_span *out)
{
    const nk_string *strings = vector->values;
    int32_t *offsets;
    uint8_t *bytes;
    NK_SCRATCH(ctx, offsets, vector->length + 1);
    offsets[0] = 0;
    for (int64_t i = 0; i < vector->length; i++)
        offsets[i + 1] = offsets[i] + (int32_t)strings[i].length;
    out->byte_count = offsets[vector->length];
    NK_SCRATCH(ctx, bytes, out->byte_count);
    for (int64_t i = 0; i < vector->length; i++)
        memcpy(bytes + offsets[i], nk_string_data(&strings[i]), strings[i].length);
    out->values = (const uint8_t *)offsets;
    out->extra = bytes;
    return NK_OK;
}

static nk_status lay_out_leaf(nk_ctx *ctx, char format, const nk_json_values *values, nk_span *out)
{
    const nk_json_column column = format == 'u'   ? (nk_json_column){NK_JSON_AS_STRING, nk_type_of(NK_STRING)}
                                  : format == 'l' ? (nk_json_column){NK_JSON_AS_INTEGER, nk_type_of(NK_INT64)}
                                  : format == 'g' ? (nk_json_column){NK_JSON_AS_FLOAT, nk_type_of(NK_FLOAT64)}
                                                  : (nk_json_column){NK_JSON_AS_BOOL, nk_type_of(NK_BOOL)};
    nk_vector vector;
    NK_TRY(nk_json_decode(ctx, &column, values, &(nk_rows){.count = values->count}, &vector));
    if (vector.valid)
        NK_TRY(to_bits(ctx, vector.valid, vector.length, &out->valid));
    out->values = vector.values;
    if (format == 'b')
        return to_bits(ctx, vector.values, vector.length, &out->values);
    return format == 'u' ? lay_out_strings(ctx, &vector, out) : NK_OK;
}

static nk_status lay_out_items(nk_ctx *ctx, const nk_carried *node, const nk_json_values *values,
                               const uint8_t *valid, nk_span *children, nk_span *out)
{
    NK_AUTO_FREE nk_json_token *tokens = NULL;
    nk_json_values items = *values;
    int64_t capacity = 0;
    int32_t *offsets;
    NK_SCRATCH(ctx, offsets, values->count + 1);
    NK_RESERVE(ctx, tokens, capacity, 1);
    items.count = offsets[0] = 0;
    for (int64_t row = 0; row < values->count; row++) {
        for (members each = members_of(values->text, values->tokens[row]);
             valid[row] && next_member(&each);) {
            NK_RESERVE(ctx, tokens, capacity, items.count + 1);
            tokens[items.count++] = each.value;
        }
        offsets[row + 1] = (int32_t)items.count;
    }
    out->values = (const uint8_t *)offsets;
    items.tokens = tokens;
    return lay_out(ctx, node->children, &items, children);
}

static nk_status lay_out_fields(nk_ctx *ctx, const nk_carried *node, const nk_json_values *values,
                                const uint8_t *valid, nk_span *children)
{
    NK_AUTO_FREE nk_json_token *tokens = NULL;
    NK_NEW_ZEROED(ctx, tokens, node->child_count * values->count);
    for (int64_t row = 0; row < values->count; row++) {
        members each = members_of(values->text, values->tokens[row]);
        for (int place = 0; valid[row] && next_member(&each); place++) {
            NK_SCRATCH_SCOPE(ctx);
            nk_json_chars key;
            NK_TRY(nk_json_string_of(ctx, values->text, each.key, &key));
            place = find_field(node->schema, key, place);
            if (place >= 0)
                tokens[place * values->count + row] = each.value;
        }
    }
    nk_json_values field = *values;
    for (int i = 0; i < node->child_count; i++) {
        field.tokens = tokens + i * values->count;
        NK_TRY(lay_out(ctx, &node->children[i], &field, &children[i]));
    }
    return NK_OK;
}

static nk_status lay_out(nk_ctx *ctx, const nk_carried *node, const nk_json_values *values, nk_span *out)
{
    *out = (nk_span){.length = values->count};
    if (node->child_count == 0)
        return node->form == NK_FORM_NULL ? NK_OK : lay_out_leaf(ctx, node->schema->format[0], values, out);
    const bool is_list = node->form == NK_FORM_LIST;
    uint8_t *valid;
    nk_span *children;
    NK_SCRATCH(ctx, valid, values->count);
    NK_SCRATCH(ctx, children, node->child_count);
    for (int64_t row = 0; row < values->count; row++)
        valid[row] = !is_null(values->tokens[row]) &&
                     values->text[nk_json_token_offset(values->tokens[row])] == (is_list ? '[' : '{');
    NK_TRY(to_bits(ctx, valid, values->count, &out->valid));
    out->children = children;
    return is_list ? lay_out_items(ctx, node, values, valid, children, out)
                   : lay_out_fields(ctx, node, values, valid, children);
}

nk_status nk_json_decode_nested(nk_ctx *ctx, nk_type type, const nk_json_values *values, nk_vector *out)
{
    nk_span span;
    NK_TRY(lay_out(ctx, nk_type_carried(type), values, &span));
    return nk_span_pack(ctx, type, &span, NULL, 0, NULL, values->count, out);
}
