/* The values that pandas cannot write, or would round: bytes, and the leaves of carried types. */
#include <math.h>
#include <stdlib.h>

#include "column/arrow_format.h"
#include "format/json/values.h"
#include "format/json/write_values.h"
#include "kernel/time_text.h"

enum {
    UUID_BYTES = 16,
    VIEW_BYTES = 16,
    VIEW_INLINE = 12,
};

static char *put_hexadecimal(char *to, const uint8_t *bytes, int64_t length, bool is_uuid)
{
    for (int64_t i = 0; i < length; i++) {
        if (is_uuid && i >= 4 && i <= 10 && i % 2 == 0)
            *to++ = '-';
        *to++ = "0123456789abcdef"[bytes[i] >> 4];
        *to++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return to;
}

static nk_status add_bytes(nk_ctx *ctx, nk_json_text *text, const struct ArrowSchema *schema,
                           const uint8_t *bytes, int64_t length)
{
    if (strchr("uU", schema->format[schema->format[0] == 'v']))
        return nk_json_add_string(ctx, text, length ? (const char *)bytes : "", length);
    const char *name;
    int64_t name_length;
    const bool is_uuid = length == UUID_BYTES &&
                         nk_arrow_metadata_find(schema->metadata, NK_EXTENSION_NAME, &name, &name_length) &&
                         name_length == strlen("arrow.uuid") &&
                         memcmp(name, "arrow.uuid", (size_t)name_length) == 0;
    NK_TRY(nk_json_add_word(ctx, text, is_uuid ? "\"" : "\"\\\\x"));
    NK_TRY(nk_json_make_room(ctx, text, 2 * length));
    text->length = put_hexadecimal(text->bytes + text->length, bytes, length, is_uuid) - text->bytes;
    return nk_json_add_word(ctx, text, "\"");
}

static nk_status add_any_bytes(nk_ctx *ctx, nk_json_text *text, const struct ArrowSchema *schema,
                               const struct ArrowArray *array, int64_t slot)
{
    const char kind = schema->format[0];
    const uint8_t *values = array->buffers[1];
    if (kind == 'w') {
        const int64_t width = strtoll(schema->format + strlen("w:"), NULL, 10);
        return add_bytes(ctx, text, schema, values + slot * width, width);
    }
    if (kind == 'v') {
        const uint8_t *view = values + slot * VIEW_BYTES;
        const uint32_t length = nk_load32(view);
        if (length <= VIEW_INLINE)
            return add_bytes(ctx, text, schema, view + 4, length);
        return add_bytes(ctx, text, schema,
                         (const uint8_t *)array->buffers[2 + nk_load32(view + 8)] + nk_load32(view + 12),
                         length);
    }
    int64_t bounds[2];
    for (int i = 0; i < 2; i++)
        bounds[i] =
            kind & ' ' ? nk_load32(values + 4 * (slot + i)) : (int64_t)nk_load64(values + 8 * (slot + i));
    const int64_t length = bounds[1] - bounds[0];
    return add_bytes(ctx, text, schema, length ? (const uint8_t *)array->buffers[2] + bounds[0] : NULL,
                     length);
}

/* A time with a zone is given in UTC. */
static nk_status add_scalar(nk_ctx *ctx, nk_json_text *text, const nk_scalar *value)
{
    const nk_text_column column = {"",
                                   value->type,
                                   {NK_AS_JSON, 3 * value->type.unit, .is_exact = true},
                                   .null = nk_snippet_of("null", 4)};
    NK_TRY(nk_json_make_room(ctx, text, nk_cells_room(&column)));
    char *at = text->bytes + text->length;
    NK_TRY(
        nk_cells_print(ctx, &(nk_cells){&column, nk_vector_flat(value->type, 1, &value->value, NULL)}, &at));
    if (value->type.id == NK_TIMESTAMP && nk_type_zone(value->type))
        at = NK_PUT_LITERAL(at - 1, "Z\"");
    text->length = at - text->bytes;
    return NK_OK;
}

static nk_status add_time_of_day(nk_ctx *ctx, nk_json_text *text, char letter, const uint8_t *values,
                                 int64_t slot)
{
    static const char UNITS[] = "smun";
    const nk_time_unit unit = (nk_time_unit)(strchr(UNITS, letter) - UNITS);
    const uint64_t ticks =
        unit <= NK_MILLISECOND ? nk_load32(values + 4 * slot) : nk_load64(values + 8 * slot);
    const uint64_t per_second = (uint64_t)nk_unit_per_second(unit);
    if (ticks / per_second > NK_SECONDS_PER_DAY)
        return NK_FAIL(ctx, NK_UNSPELLED, "a time of day is outside its day");
    const uint32_t nanoseconds = (uint32_t)(ticks % per_second * (1000000000 / per_second));
    NK_TRY(nk_json_make_room(ctx, text, NK_TIME_ROOM));
    char *to = nk_put_clock(NK_PUT_LITERAL(text->bytes + text->length, "\""), (uint32_t)(ticks / per_second));
    to = nk_put_fraction(to, nanoseconds, nk_places_needed((int32_t)nanoseconds));
    text->length = NK_PUT_LITERAL(to, "\"") - text->bytes;
    return NK_OK;
}

static nk_status add_interval(nk_ctx *ctx, nk_json_text *text, char letter, const uint8_t *values,
                              int64_t slot)
{
    static const char *const KEYS[] = {"{\"months\":", ",\"days\":", ",\"nanoseconds\":"};
    const int32_t *words = (const int32_t *)values + slot * (letter == 'M' ? 1 : letter == 'D' ? 2 : 4);
    int64_t parts[] = {letter == 'D' ? 0 : words[0], letter == 'M' ? 0 : words[letter != 'D'], 0};
    if (letter != 'M')
        parts[2] = letter == 'D' ? words[1] * INT64_C(1000000) : (int64_t)nk_load64(words + 2);
    for (int i = 0; i < NK_COUNT(parts); i++) {
        NK_TRY(nk_json_add_word(ctx, text, KEYS[i]));
        NK_TRY(nk_json_add_integer(ctx, text, parts[i]));
    }
    return nk_json_add_word(ctx, text, "}");
}

static float widen_half(uint16_t bits)
{
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    const float size = exponent == 31 ? INFINITY
                       : exponent     ? ldexpf((float)(fraction + 1024), exponent - 25)
                                      : ldexpf((float)fraction, -24);
    return bits >> 15 ? -size : size;
}

/* Of any width, if its value has at most 38 digits. */
static bool read_decimal(const char *format, const uint8_t *values, int64_t slot, nk_scalar *out)
{
    int64_t numbers[3] = {0, 0, 128};
    if (nk_arrow_parameters(format, 3, numbers) < 2 || numbers[1] < 0 ||
        numbers[1] > NK_MAX_DECIMAL_PRECISION)
        return false;
    const size_t width = (size_t)numbers[2] / 8, kept = NK_MIN(width, sizeof(nk_int128));
    const uint8_t *bytes = values + slot * width;
    *out = (nk_scalar){nk_type_decimal(NK_MAX_DECIMAL_PRECISION, (int)numbers[1]), true,
                       .value.decimal = -(bytes[kept - 1] >> 7)};
    const uint8_t sign = (uint8_t)out->value.decimal;
    memcpy(&out->value, bytes, kept);
    for (size_t i = kept; i < width; i++) {
        if (bytes[i] != sign)
            return false;
    }
    return true;
}

nk_status nk_json_add_exactly(nk_ctx *ctx, nk_json_text *text, const struct ArrowSchema *schema,
                              const struct ArrowArray *array, int64_t slot)
{
    const char *format = schema->format;
    const uint8_t *values = array->buffers[1];
    nk_scalar value = {.valid = true};
    if (strchr("uUzZvw", format[0]))
        return add_any_bytes(ctx, text, schema, array, slot);
    if (strncmp(format, "tt", 2) == 0)
        return add_time_of_day(ctx, text, format[2], values, slot);
    if (strncmp(format, "ti", 2) == 0)
        return add_interval(ctx, text, format[2], values, slot);
    if (format[0] == 'b')
        return nk_json_add_word(ctx, text, values[slot / 8] >> slot % 8 & 1 ? "true" : "false");
    if (format[0] == 'e') {
        value = (nk_scalar){nk_type_of(NK_FLOAT32),
                            .value.float32 = widen_half(((const uint16_t *)values)[slot])};
    } else if (strcmp(format, "tdm") == 0) {
        const int64_t days =
            nk_floor_divide((int64_t)nk_load64(values + 8 * slot), 1000L * NK_SECONDS_PER_DAY);
        value = (nk_scalar){nk_type_of(NK_DATE), .value.int32 = (int32_t)days};
    } else if (format[0] != 'd' || !read_decimal(format, values, slot, &value)) {
        if (format[0] == 'd')
            return NK_FAIL(ctx, NK_UNSPELLED, "a value of Arrow's type '%s' cannot be written as text",
                           format);
        NK_TRY(nk_arrow_parse_format(ctx, format, &value.type, &(nk_layout){0}));
        const size_t width = (size_t)nk_type_width(value.type);
        memcpy(&value.value, values + slot * width, width);
    }
    return add_scalar(ctx, text, &value);
}

static nk_status spell_bytes(nk_ctx *ctx, nk_string *string)
{
    const int64_t length = 2 + 2 * (int64_t)string->length;
    if (length > NK_STRING_MAX_LENGTH)
        return NK_FAIL(ctx, NK_UNSPELLED, "a value takes more than 2 GiB");
    char *text;
    NK_SCRATCH(ctx, text, length);
    put_hexadecimal(NK_PUT_LITERAL(text, "\\x"), (const uint8_t *)nk_string_data(string), string->length,
                    false);
    *string = nk_string_view(text, (uint32_t)length);
    return NK_OK;
}

static nk_status unquote(nk_ctx *ctx, nk_string *json)
{
    if (json->length == 0 || *nk_string_data(json) != '"')
        return NK_OK;
    char *text;
    NK_SCRATCH(ctx, text, json->length);
    *json =
        nk_string_view(text, (uint32_t)nk_json_unescape(nk_string_data(json) + 1, json->length - 2, text));
    return NK_OK;
}

nk_status nk_spell_as_strings(nk_ctx *ctx, nk_vector *vector)
{
    if (vector->type.id == NK_STRING)
        return NK_OK;
    const bool is_carried = vector->type.id == NK_CARRIED;
    if (is_carried)
        NK_TRY(nk_json_spell_nested(ctx, vector, &(nk_style){.is_exact = true}, false, vector));
    nk_string *strings;
    NK_SCRATCH_ZEROED(ctx, strings, vector->length);
    for (int64_t row = 0; row < vector->length; row++) {
        if (vector->valid && !vector->valid[row])
            continue;
        strings[row] = ((const nk_string *)vector->values)[row];
        NK_TRY(is_carried ? unquote(ctx, &strings[row]) : spell_bytes(ctx, &strings[row]));
    }
    *vector = nk_vector_flat(nk_type_of(NK_STRING), vector->length, strings, vector->valid);
    return NK_OK;
}
