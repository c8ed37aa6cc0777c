/* Printing bools and numbers, and what each style asks of a line. */
#include "format/text/cells.h"

#include "kernel/float_text.h"
#include "kernel/time_text.h"

nk_snippet nk_snippet_of(const char *bytes, int64_t length)
{
    nk_snippet snippet = {.bytes = bytes, .length = length};
    memcpy(snippet.head, bytes, (size_t)NK_MIN(length, NK_SNIPPET_HEAD));
    return snippet;
}

static bool is_time(nk_type type)
{
    return type.id == NK_DATE || type.id == NK_TIMESTAMP || type.id == NK_DURATION;
}

static bool suits(const nk_style *style, nk_type type)
{
    const bool has_unit = style->places >= 0 && style->places <= 9 && style->places % 3 == 0;
    const bool is_number = type.id <= NK_FLOAT64 || (type.id == NK_DECIMAL && type.scale >= 0);
    switch (style->notation) {
    case NK_AS_PYTHON:
        return is_number || is_time(type);
    case NK_AS_NUMPY:
        return type.id == NK_FLOAT32 && style->scientific_from <= 1e16;
    case NK_AS_ALIGNED:
        return type.id == NK_TIMESTAMP || type.id == NK_DURATION;
    case NK_AS_ALIGNED_DAYS:
        return type.id == NK_DURATION;
    case NK_AS_PATTERN:
        return style->pattern && (type.id == NK_TIMESTAMP || nk_type_is_float(type));
    case NK_AS_JSON:
        return is_time(type) ? has_unit
                             : is_number && style->places >= 0 && style->places <= NK_MAX_ROUNDED_PLACES;
    case NK_AS_EPOCH:
        return is_time(type) && has_unit;
    default:
        return false;
    }
}

nk_status nk_cells_check(nk_ctx *ctx, const nk_text_column *column)
{
    char name[NK_TYPE_NAME_SIZE];
    if (!suits(&column->style, column->type))
        return NK_FAIL(ctx, NK_TYPE, "%s cannot be written in that style", nk_type_name(column->type, name));
    return NK_OK;
}

int64_t nk_cells_room(const nk_text_column *column)
{
    if (column->style.notation == NK_AS_PATTERN) {
        const int64_t length = (int64_t)strlen(column->style.pattern);
        return is_time(column->type) ? length * NK_DIRECTIVE_LENGTH / 2 : length + NK_PATTERN_ROOM;
    }
    return is_time(column->type) || column->type.id == NK_DECIMAL ? NK_TIME_ROOM : NK_INTEGER_ROOM;
}

bool nk_cells_may_contain(const nk_text_column *column, char character)
{
    const bool is_letter = (character | 32) >= 'a' && (character | 32) <= 'z';
    if (is_letter || (character >= '0' && character <= '9') || strchr("+-.", character))
        return true;
    if (column->style.notation == NK_AS_PATTERN && strchr(column->style.pattern, character))
        return true;
    return (is_time(column->type) || column->style.notation == NK_AS_PATTERN) && strchr(" :", character);
}

/* A copy of what the loops read, which their stores cannot be taken to change. */
typedef struct {
    const void *values;
    nk_style style;
    int scale;
} numbers;

NK_INLINE char *put_bool(char *to, const void *state, int64_t row)
{
    static const char WORDS[2][2][8] = {{"False", "True"}, {"false", "true"}};
    const numbers *self = state;
    const uint8_t value = ((const uint8_t *)self->values)[row] != 0;
    memcpy(to, WORDS[self->style.notation == NK_AS_JSON][value], 8);
    return to + 5 - value;
}

#define DEFINE_PUT_INTEGER(type, put)                                              \
    NK_INLINE char *put_##type(char *to, const void *state, int64_t row)           \
    {                                                                              \
        return put(to, ((const type##_t *)((const numbers *)state)->values)[row]); \
    }
DEFINE_PUT_INTEGER(int8, nk_put_signed)
DEFINE_PUT_INTEGER(int16, nk_put_signed)
DEFINE_PUT_INTEGER(int32, nk_put_signed)
DEFINE_PUT_INTEGER(int64, nk_put_signed)
DEFINE_PUT_INTEGER(uint8, nk_put_unsigned)
DEFINE_PUT_INTEGER(uint16, nk_put_unsigned)
DEFINE_PUT_INTEGER(uint32, nk_put_unsigned)
DEFINE_PUT_INTEGER(uint64, nk_put_unsigned)

NK_INLINE char *put_decimal(char *to, const void *state, int64_t row)
{
    const numbers *self = state;
    const nk_int128 value = ((const nk_int128 *)self->values)[row];
    if (self->style.notation == NK_AS_PYTHON)
        return nk_put_decimal(to, value, self->scale, true);
    if (self->style.is_exact)
        return nk_put_decimal(to, value, self->scale, false);
    return NK_PUT_LITERAL(nk_put_decimal(NK_PUT_LITERAL(to, "\""), value, self->scale, false), "\"");
}

NK_INLINE char *put_double(char *to, const void *state, int64_t row)
{
    const numbers *self = state;
    const double value = ((const double *)self->values)[row];
    return isnan(value) && self->style.nan_is_null ? NULL : nk_put_double(to, value);
}

NK_INLINE char *put_float(char *to, const void *state, int64_t row)
{
    const numbers *self = state;
    const float value = ((const float *)self->values)[row];
    return isnan(value) && self->style.nan_is_null ? NULL
                                                   : nk_put_float(to, value, self->style.scientific_from);
}

NK_INLINE char *put_rounded(char *to, const void *state, int64_t row)
{
    const numbers *self = state;
    const double value = ((const double *)self->values)[row];
    return isfinite(value) ? nk_put_rounded(to, value, self->style.places) : NULL;
}

NK_INLINE char *put_finite_double(char *to, const void *state, int64_t row)
{
    const double value = ((const double *)((const numbers *)state)->values)[row];
    return isfinite(value) ? nk_put_double(to, value) : NULL;
}

NK_INLINE char *put_finite_float(char *to, const void *state, int64_t row)
{
    const float value = ((const float *)((const numbers *)state)->values)[row];
    return isfinite(value) ? nk_put_float(to, value, 1e16) : NULL;
}

NK_INLINE char *put_by_pattern(char *to, const void *state, int64_t row)
{
    const numbers *self = state;
    const double value = ((const double *)self->values)[row];
    if (isnan(value))
        return NULL;
    return self->style.places >= 0 ? nk_put_fixed(to, value, self->style.places)
                                   : nk_put_by_pattern(to, value, self->style.pattern);
}

/* N if the pattern is just "%.Nf", else -1. */
static int fixed_places(const char *pattern)
{
    if (strncmp(pattern, "%.", 2) != 0)
        return -1;
    int places = 0;
    for (pattern += 2; *pattern >= '0' && *pattern <= '9' && places < 10; pattern++)
        places = places * 10 + (*pattern - '0');
    return strcmp(pattern, "f") == 0 ? places : -1;
}

static void print_floats(const nk_cells *cells, char **at)
{
    numbers self = {.values = cells->vector.values, .style = cells->column->style};
    double widened[NK_BLOCK_ROWS];
    if (self.style.notation == NK_AS_NUMPY) {
        nk_print_each(cells, at, &self, put_float);
        return;
    }
    if (self.style.is_exact) {
        if (cells->vector.type.id == NK_FLOAT32)
            nk_print_each(cells, at, &self, put_finite_float);
        else
            nk_print_each(cells, at, &self, put_finite_double);
        return;
    }
    if (cells->vector.type.id == NK_FLOAT32) {
        for (int64_t row = 0; row < cells->vector.length; row++)
            widened[row] = ((const float *)cells->vector.values)[row];
        self.values = widened;
    }
    if (self.style.notation == NK_AS_PYTHON) {
        nk_print_each(cells, at, &self, put_double);
    } else if (self.style.notation == NK_AS_JSON) {
        nk_print_each(cells, at, &self, put_rounded);
    } else {
        self.style.places = fixed_places(self.style.pattern);
        nk_print_each(cells, at, &self, put_by_pattern);
    }
}

nk_status nk_cells_print(nk_ctx *ctx, const nk_cells *cells, char **at)
{
    const numbers self = {cells->vector.values, cells->column->style, cells->vector.type.scale};
#define PRINT(id, put)                        \
    case id:                                  \
        nk_print_each(cells, at, &self, put); \
        return NK_OK
    switch (cells->vector.type.id) {
        PRINT(NK_BOOL, put_bool);
        PRINT(NK_INT8, put_int8);
        PRINT(NK_INT16, put_int16);
        PRINT(NK_INT32, put_int32);
        PRINT(NK_INT64, put_int64);
        PRINT(NK_UINT8, put_uint8);
        PRINT(NK_UINT16, put_uint16);
        PRINT(NK_UINT32, put_uint32);
        PRINT(NK_UINT64, put_uint64);
        PRINT(NK_DECIMAL, put_decimal);
    case NK_FLOAT32:
    case NK_FLOAT64:
        print_floats(cells, at);
        return NK_OK;
    default:
        return nk_cells_print_times(ctx, cells, at);
    }
#undef PRINT
}
