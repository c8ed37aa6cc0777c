/* A loop for each reading, in which the kind of token that it usually meets comes first. */
#include "format/json/decode.h"

#include <math.h>

#include "format/json/nested.h"
#include "format/json/times.h"

typedef struct {
    nk_ctx *ctx;
    const char *text;
    bool precise_floats;
    int64_t per_second; /* of the column's type */
    int64_t per_unit;   /* the same, for NK_JSON_AS_EPOCH */
    nk_status status;
} decoder;

/* Each of these writes a value, or returns false for a null. */
typedef bool (*decode_one)(decoder *self, nk_json_token token, void *out);

NK_INLINE const char *start_of(const decoder *self, nk_json_token token)
{
    return self->text + nk_json_token_offset(token);
}

NK_INLINE bool text_of(decoder *self, nk_json_token token, nk_json_chars *out)
{
    if (NK_LIKELY(nk_json_token_kind(token) == NK_JSON_STRING)) {
        *out = (nk_json_chars){start_of(self, token) + 1, nk_json_token_length(token) - 2};
        return true;
    }
    if (nk_json_token_kind(token) != NK_JSON_ESCAPED || self->status != NK_OK)
        return false;
    self->status = nk_json_string_of(self->ctx, self->text, token, out);
    return self->status == NK_OK;
}

NK_INLINE bool as_bool(decoder *self, nk_json_token token, void *out)
{
    *(uint8_t *)out = nk_json_token_kind(token) == NK_JSON_TRUE;
    return nk_json_token_kind(token) == NK_JSON_TRUE || nk_json_token_kind(token) == NK_JSON_FALSE;
}

NK_INLINE bool as_float(decoder *self, nk_json_token token, void *out)
{
    const nk_json_kind kind = nk_json_token_kind(token);
    double *real = out;
    nk_json_chars text;
    int64_t integer;
    if (NK_LIKELY(kind == NK_JSON_DECIMAL))
        *real = nk_json_decimal(start_of(self, token), nk_json_token_length(token), self->precise_floats);
    else if (kind == NK_JSON_FLOAT)
        *real = nk_json_float(start_of(self, token), nk_json_token_length(token), self->precise_floats);
    else if (kind == NK_JSON_INTEGER)
        *real = nk_json_integer_as_double(start_of(self, token), nk_json_token_length(token));
    else if (kind == NK_JSON_TRUE || kind == NK_JSON_FALSE)
        *real = kind == NK_JSON_TRUE;
    else
        return text_of(self, token, &text) &&
               nk_json_string_number(text.data, text.length, &integer, real) != NK_JSON_NOT_NUMERIC;
    return true;
}

NK_INLINE bool as_whole_float(decoder *self, nk_json_token token, void *out)
{
    double real;
    if (!as_float(self, token, &real) || !(real >= -0x1p63 && real < 0x1p63))
        return false;
    *(int64_t *)out = (int64_t)real;
    return true;
}

NK_INLINE bool as_integer(decoder *self, nk_json_token token, void *out)
{
    if (NK_LIKELY(nk_json_token_kind(token) == NK_JSON_INTEGER)) {
        *(int64_t *)out = nk_json_integer(start_of(self, token), nk_json_token_length(token));
        return true;
    }
    nk_json_chars text;
    if (text_of(self, token, &text))
        return nk_json_string_number(text.data, text.length, out, NULL) == NK_JSON_NUMERIC_INTEGER;
    return as_whole_float(self, token, out);
}

/* Uses the padding behind the text to do without nk_string_view's branches on the length. */
NK_INLINE nk_string view_of(const char *data, int64_t length)
{
    static const uint8_t ones[2 * NK_STRING_INLINE] = {255, 255, 255, 255, 255, 255,
                                                       255, 255, 255, 255, 255, 255};
    const uint8_t *mask = ones + NK_STRING_INLINE - NK_MIN(length, NK_STRING_INLINE);
    const uint64_t head = nk_load32(data) & nk_load32(mask);
    const uint64_t tail = nk_load64(data + 4) & nk_load64(mask + 4);
    return (nk_string){
        .words = {(uint64_t)length | head << 32, length > NK_STRING_INLINE ? (uintptr_t)data : tail}};
}

NK_INLINE bool as_string(decoder *self, nk_json_token token, void *out)
{
    nk_json_chars text;
    if (!text_of(self, token, &text))
        return false;
    *(nk_string *)out = view_of(text.data, text.length);
    return true;
}

NK_INLINE bool as_text(decoder *self, nk_json_token token, void *out)
{
    *(nk_string *)out = view_of(start_of(self, token), nk_json_token_length(token));
    return nk_json_token_kind(token) != NK_JSON_ABSENT;
}

NK_INLINE bool as_time(decoder *self, nk_json_token token, void *out)
{
    nk_json_chars text;
    nk_json_time time;
    int64_t *ticks = out;
    return text_of(self, token, &text) && nk_json_string_time(text.data, text.length, &time) &&
           !__builtin_mul_overflow(time.seconds, self->per_second, ticks) &&
           !__builtin_add_overflow(*ticks, time.nanoseconds * self->per_second / 1000000000, ticks);
}

/* The whole part is scaled as an integer, so that it loses nothing. The fraction is rounded to as many
 * decimals as the column's ticks have, and is a double again before it is scaled and cut off. */
NK_INLINE bool as_epoch(decoder *self, nk_json_token token, void *out)
{
    double real;
    if (!as_float(self, token, &real) || !(fabs(real) < 0x1p63))
        return false;
    const int64_t whole = (int64_t)real;
    const double scale = (double)self->per_unit;
    const double fraction = self->per_unit > 1 ? rint((real - (double)whole) * scale) / scale : 0;
    int64_t *ticks = out;
    return !__builtin_mul_overflow(whole, self->per_unit, ticks) &&
           !__builtin_add_overflow(*ticks, (int64_t)(fraction * scale), ticks);
}

/* Returns whether every value is valid. */
NK_INLINE bool decode_all(decoder *self, decode_one decode, int width, const nk_json_token *restrict tokens,
                          int64_t count, char *restrict out, uint8_t *restrict valid)
{
    bool all = true;
    for (int64_t row = 0; row < count; row++) {
        valid[row] = decode(self, tokens[row], out + row * width);
        if (!valid[row]) {
            memset(out + row * width, 0, (size_t)width);
            all = false;
        }
    }
    return all;
}

nk_status nk_json_decode(nk_ctx *ctx, const nk_json_column *column, const nk_json_values *values,
                         const nk_rows *rows, nk_vector *out)
{
    const int64_t count = rows->count;
    const nk_json_token *tokens = values->tokens + rows->first;
    if (rows->picks) {
        nk_json_token *picked;
        NK_SCRATCH(ctx, picked, count);
        nk_rows_gather(rows, tokens, sizeof *tokens, picked);
        tokens = picked;
    }
    char *decoded;
    uint8_t *valid;
    NK_SCRATCH(ctx, decoded, count * nk_type_width(column->type));
    NK_SCRATCH(ctx, valid, count);
    decoder self = {ctx, values->text, values->precise_floats, nk_unit_per_second(column->type.unit),
                    nk_unit_per_second(column->type.unit) / nk_unit_per_second(column->unit)};
    bool all = true;
    switch (column->reading) {
    case NK_JSON_AS_NESTED:
        return nk_json_decode_nested(
            ctx, column->type, &(nk_json_values){values->text, 0, values->precise_floats, tokens, count},
            out);
    case NK_JSON_AS_BOOL:
        all = decode_all(&self, as_bool, sizeof(uint8_t), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_INTEGER:
        all = decode_all(&self, as_integer, sizeof(int64_t), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_WHOLE_FLOAT:
        all = decode_all(&self, as_whole_float, sizeof(int64_t), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_FLOAT:
        all = decode_all(&self, as_float, sizeof(double), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_STRING:
        all = decode_all(&self, as_string, sizeof(nk_string), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_TEXT:
        all = decode_all(&self, as_text, sizeof(nk_string), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_TIME:
        all = decode_all(&self, as_time, sizeof(int64_t), tokens, count, decoded, valid);
        break;
    case NK_JSON_AS_EPOCH:
        all = decode_all(&self, as_epoch, sizeof(int64_t), tokens, count, decoded, valid);
        break;
    }
    *out = nk_vector_flat(column->type, count, decoded, all ? NULL : valid);
    return self.status;
}

bool nk_json_column_is_valid(const nk_json_column *column)
{
    const nk_type type = column->type;
    switch (column->reading) {
    case NK_JSON_AS_BOOL:
        return type.id == NK_BOOL;
    case NK_JSON_AS_INTEGER:
    case NK_JSON_AS_WHOLE_FLOAT:
        return type.id == NK_UINT64 || nk_type_storage(type) == NK_INT64;
    case NK_JSON_AS_FLOAT:
        return type.id == NK_FLOAT64;
    case NK_JSON_AS_STRING:
    case NK_JSON_AS_TEXT:
        return type.id == NK_STRING;
    case NK_JSON_AS_TIME:
        return type.id == NK_TIMESTAMP;
    case NK_JSON_AS_EPOCH:
        return type.id == NK_TIMESTAMP && column->unit <= type.unit;
    case NK_JSON_AS_NESTED:
        return type.id == NK_CARRIED;
    }
    return false;
}

static bool floats_fit_int64(const nk_json_facts *facts)
{
    return !(facts->traits & (NK_JSON_HAS_SMALL_FRACTION | NK_JSON_HAS_FLOAT_STRING)) &&
           facts->float_min >= -0x1p63 && facts->float_max < 0x1p63;
}

bool nk_json_column_is_nullable(const nk_json_column *column, const nk_json_facts *facts)
{
    const uint32_t traits = facts->traits;
    const bool has_gaps = traits & (NK_JSON_HAS_ABSENT | NK_JSON_HAS_NULL | NK_JSON_HAS_NESTED);
    const bool are_numbers = !has_gaps && !facts->samples[NK_JSON_FIRST_NON_NUMBER].text.data;
    switch (column->reading) {
    case NK_JSON_AS_BOOL:
        return traits != NK_JSON_HAS_BOOL;
    case NK_JSON_AS_INTEGER:
        return !are_numbers || !floats_fit_int64(facts);
    case NK_JSON_AS_WHOLE_FLOAT:
        return !are_numbers || !floats_fit_int64(facts) || traits & NK_JSON_HAS_UNSIGNED ||
               (double)facts->integers.max >= 0x1p63;
    case NK_JSON_AS_FLOAT:
        return !are_numbers;
    case NK_JSON_AS_STRING:
        return traits & ~(NK_JSON_HAS_STRING | NK_JSON_HAS_FLOAT_STRING | NK_JSON_HAS_EMPTY_STRING);
    case NK_JSON_AS_TEXT:
        return traits & NK_JSON_HAS_ABSENT;
    default:
        return true;
    }
}
