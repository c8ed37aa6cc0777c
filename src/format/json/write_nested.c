/* Lists, structs and maps as JSON. Unless the style is exact, it is pandas', which writes them by way of the
 * Python objects that pyarrow makes: a map is a list of pairs, and integers are floats if there is a null
 * anywhere among them. Such a null is therefore NK_UNSPELLED, since the rows before it have been written
 * already. */
#include <stdlib.h>

#include "column/arrow_format.h"
#include "format/json/write_values.h"
#include "format/text/cells.h"

typedef struct {
    const struct ArrowSchema *schema;
    const struct ArrowArray *array;
} node;

static nk_status add_value(nk_ctx *ctx, nk_json_text *text, node self, int64_t row);

static node child_of(node self, int64_t index)
{
    return (node){self.schema->children[index], self.array->children[index]};
}

static bool bit_at(const uint8_t *bits, int64_t slot)
{
    return bits[slot / 8] >> slot % 8 & 1;
}

static bool is_valid(node self, int64_t slot)
{
    return !self.array->buffers[0] || bit_at(self.array->buffers[0], slot);
}

/* Of a code or the end of a run, which are not negative, so that their sign does not matter. */
static int64_t index_at(node self, int64_t slot)
{
    static const char LETTERS[] = "csil";
    const size_t width = (size_t)1 << (strchr(LETTERS, self.schema->format[0] | ' ') - LETTERS);
    int64_t index = 0;
    memcpy(&index, (const char *)self.array->buffers[1] + slot * width, width);
    return index;
}

/* Whether a null here may be one among integers. */
static bool reaches_integers(const struct ArrowSchema *schema)
{
    if (strcmp(schema->format, "+s") != 0)
        return strchr("cCsSiIlL", schema->format[0]) != NULL;
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (reaches_integers(schema->children[i]))
            return true;
    }
    return false;
}

static int64_t offset_at(node self, bool is_large, int64_t slot)
{
    return is_large ? ((const int64_t *)self.array->buffers[1])[slot]
                    : ((const int32_t *)self.array->buffers[1])[slot];
}

static nk_status add_fields(nk_ctx *ctx, nk_json_text *text, node self, int64_t slot, bool is_pair)
{
    NK_TRY(nk_json_add_word(ctx, text, is_pair ? "[" : "{"));
    for (int64_t i = 0; i < self.schema->n_children; i++) {
        const node field = child_of(self, i);
        if (i)
            NK_TRY(nk_json_add_word(ctx, text, ","));
        if (!is_pair) {
            const char *name = field.schema->name ? field.schema->name : "";
            NK_TRY(nk_json_add_string(ctx, text, name, (int64_t)strlen(name)));
            NK_TRY(nk_json_add_word(ctx, text, ":"));
        }
        NK_TRY(add_value(ctx, text, field, slot));
    }
    return nk_json_add_word(ctx, text, is_pair ? "]" : "}");
}

static nk_status add_items(nk_ctx *ctx, nk_json_text *text, node self, int64_t start, int64_t end)
{
    const node items = child_of(self, 0);
    NK_TRY(nk_json_add_word(ctx, text, "["));
    for (int64_t row = start; row < end; row++) {
        if (row > start)
            NK_TRY(nk_json_add_word(ctx, text, ","));
        if (self.schema->format[1] == 'm')
            NK_TRY(add_fields(ctx, text, items, items.array->offset + row, true));
        else
            NK_TRY(add_value(ctx, text, items, row));
    }
    return nk_json_add_word(ctx, text, "]");
}

static nk_status unspelled_type(nk_ctx *ctx, node self)
{
    return NK_FAIL(ctx, NK_UNSPELLED, "nested values of Arrow's type '%s' are not written",
                   self.schema->format);
}

static nk_status add_nested(nk_ctx *ctx, nk_json_text *text, node self, int64_t slot)
{
    const char kind = self.schema->format[1];
    if (kind == 's')
        return add_fields(ctx, text, self, slot, false);
    if (kind == 'l' || kind == 'L' || kind == 'm')
        return add_items(ctx, text, self, offset_at(self, kind == 'L', slot),
                         offset_at(self, kind == 'L', slot + 1));
    if (kind != 'w')
        return unspelled_type(ctx, self);
    const int64_t size = strtoll(self.schema->format + strlen("+w:"), NULL, 10);
    return add_items(ctx, text, self, slot * size, (slot + 1) * size);
}

static int64_t run_at(node ends, int64_t slot)
{
    int64_t low = 0;
    for (int64_t high = ends.array->length - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (index_at(ends, ends.array->offset + middle) > slot)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static nk_status add_choice(nk_ctx *ctx, nk_json_text *text, node self, int64_t slot)
{
    int64_t ids[NK_UNION_IDS];
    const int count = nk_arrow_parameters(self.schema->format, NK_UNION_IDS, ids);
    int child = 0;
    while (child + 1 < count && ids[child] != ((const int8_t *)self.array->buffers[0])[slot])
        child++;
    return add_value(ctx, text, child_of(self, child),
                     self.schema->format[2] == 'd' ? offset_at(self, false, slot) : slot);
}

/* Dictionaries, runs, unions and views of lists, as the values that they stand for. */
static nk_status add_indirect(nk_ctx *ctx, nk_json_text *text, node self, int64_t slot)
{
    const char *format = self.schema->format;
    if (format[1] == 'r')
        return add_value(ctx, text, child_of(self, 1), run_at(child_of(self, 0), slot));
    if (format[1] == 'u')
        return add_choice(ctx, text, self, slot);
    if (!is_valid(self, slot))
        return nk_json_add_word(ctx, text, "null");
    if (self.schema->dictionary)
        return add_value(ctx, text, (node){self.schema->dictionary, self.array->dictionary},
                         index_at(self, slot));
    const bool is_large = format[2] == 'L';
    const int64_t start = offset_at(self, is_large, slot);
    const void *sizes = self.array->buffers[2];
    return add_items(ctx, text, self, start,
                     start + (is_large ? ((const int64_t *)sizes)[slot] : ((const int32_t *)sizes)[slot]));
}

static nk_status add_value(nk_ctx *ctx, nk_json_text *text, node self, int64_t row)
{
    const char kind = self.schema->format[0];
    const int64_t slot = self.array->offset + row;
    if (self.schema->dictionary || (kind == '+' && !strchr("slLmw", self.schema->format[1])))
        return text->is_exact ? add_indirect(ctx, text, self, slot) : unspelled_type(ctx, self);
    if (kind == 'n' || !is_valid(self, slot)) {
        if (!text->is_exact && reaches_integers(self.schema))
            return NK_FAIL(ctx, NK_UNSPELLED,
                           "a null among nested integers makes pandas write them all as floats");
        return nk_json_add_word(ctx, text, "null");
    }
    if (kind == '+')
        return add_nested(ctx, text, self, slot);
    if (text->is_exact)
        return nk_json_add_exactly(ctx, text, self.schema, self.array, slot);
    const void *values = self.array->buffers[1];
#define INTEGER(letter, type) \
    case letter:              \
        return nk_json_add_integer(ctx, text, ((const type *)values)[slot])
    switch (kind) {
        INTEGER('c', int8_t);
        INTEGER('C', uint8_t);
        INTEGER('s', int16_t);
        INTEGER('S', uint16_t);
        INTEGER('i', int32_t);
        INTEGER('I', uint32_t);
        INTEGER('l', int64_t);
        INTEGER('L', uint64_t);
    case 'b':
        return nk_json_add_word(ctx, text, bit_at(values, slot) ? "true" : "false");
    case 'f':
        return nk_json_add_float(ctx, text, ((const float *)values)[slot]);
    case 'g':
        return nk_json_add_float(ctx, text, ((const double *)values)[slot]);
    case 'u':
    case 'U': {
        const int64_t start = offset_at(self, kind == 'U', slot);
        const int64_t length = offset_at(self, kind == 'U', slot + 1) - start;
        return nk_json_add_string(ctx, text, length ? (const char *)self.array->buffers[2] + start : "",
                                  length);
    }
    default:
        return unspelled_type(ctx, self);
    }
#undef INTEGER
}

static void release_schema(struct ArrowSchema *schema)
{
    if (schema->release)
        schema->release(schema);
}

static void release_array(struct ArrowArray *array)
{
    if (array->release)
        array->release(array);
}

nk_status nk_json_spell_nested(nk_ctx *ctx, const nk_vector *vector, const nk_style *style, bool is_ascii,
                               nk_vector *out)
{
    __attribute__((cleanup(release_schema))) struct ArrowSchema schema = {0};
    __attribute__((cleanup(release_array))) struct ArrowArray array = {0};
    NK_AUTO_JSON_TEXT text = {.places = style->places, .is_ascii = is_ascii, .is_exact = style->is_exact};
    int64_t *ends;
    nk_string *strings;
    NK_SCRATCH(ctx, ends, vector->length);
    NK_SCRATCH(ctx, strings, vector->length);
    NK_TRY(nk_vectors_to_arrow(ctx, vector->type, 1, vector, &schema, &array));
    for (int64_t row = 0; row < vector->length; row++) {
        const int64_t start = text.length;
        if (!vector->valid || vector->valid[row])
            NK_TRY(add_value(ctx, &text, (node){&schema, &array}, row));
        if (text.length - start > NK_STRING_MAX_LENGTH)
            return NK_FAIL(ctx, NK_UNSPELLED, "a value takes more than 2 GiB");
        ends[row] = text.length;
    }
    const char *bytes = "";
    if (text.length)
        NK_ASSIGN_MEMORY(bytes, nk_arena_copy(ctx, &ctx->scratch, text.bytes, text.length));
    for (int64_t row = 0, start = 0; row < vector->length; start = ends[row++])
        strings[row] = nk_string_view(bytes + start, (uint32_t)(ends[row] - start));
    *out = nk_vector_flat(nk_type_of(NK_STRING), vector->length, strings, vector->valid);
    return NK_OK;
}
