/* Another process may write to a mapped file at any time, so each offset and code is loaded once, and what
 * was loaded is what is checked and used. */
#include "format/ipc/values.h"

#include "kernel/read_array.h"
#include "kernel/take.h"
#include "kernel/utf8.h"

enum {
    /* Text is checked all at once, unless fewer than one row in this many are wanted. */
    SPARSE_PICKS = 8
};

/* Any bytes are valid numbers, and any bits valid bools, so the reader of arrays serves. */
static nk_status read_fixed(nk_ctx *ctx, nk_type type, const uint8_t *values, const nk_rows *rows,
                            const void **out)
{
    nk_buffer buffer = {.data = (uint8_t *)values};
    const nk_array array = {.type = type,
                            .length = rows->first + nk_rows_span(rows),
                            .layout = type.id == NK_BOOL ? NK_LAYOUT_BITS : NK_LAYOUT_VALUES,
                            .stride = nk_type_width(type),
                            .values = &buffer};
    nk_vector vector;
    NK_TRY(nk_array_read(ctx, &array, NULL, rows->first, nk_rows_span(rows), &vector));
    NK_TRY(nk_rows_take(ctx, rows, &vector, &vector));
    *out = vector.values;
    return NK_OK;
}

static nk_status begin_vector(nk_ctx *ctx, const nk_span *span, nk_type type, const nk_rows *rows,
                              nk_vector *out)
{
    const void *valid = NULL;
    if (span->valid)
        NK_TRY(read_fixed(ctx, nk_type_of(NK_BOOL), span->valid, rows, &valid));
    const bool has_nulls = valid && memchr(valid, 0, (size_t)rows->count);
    *out = nk_vector_flat(type, rows->count, NULL, has_nulls ? valid : NULL);
    return NK_OK;
}

static bool is_ascii(const uint8_t *bytes, int64_t length)
{
    uint8_t seen = 0;
    for (int64_t i = 0; i < length; i++)
        seen |= bytes[i];
    return seen < 0x80;
}

NK_INLINE bool splits_character(const uint8_t *bytes, int64_t at, int64_t end)
{
    return at < end && (bytes[at] & 0xc0) == 0x80;
}

/* False if anything is amiss between the first row and the last, even under a null. */
NK_INLINE bool read_adjacent(const nk_span *span, int64_t width, bool is_text, const nk_rows *rows,
                             nk_string *out)
{
    const uint8_t *offsets = span->values + rows->first * width;
    const uint8_t *bytes = span->extra;
    const uint32_t *picks = rows->picks;
    const int64_t count = rows->count;
    const int64_t low = nk_integer_at(offsets, width, true, 0);
    const int64_t high = nk_integer_at(offsets, width, true, nk_rows_span(rows));
    if (low < 0 || high < low || high > span->byte_count || high - low > NK_STRING_MAX_LENGTH)
        return false;
    const bool may_split = is_text && !is_ascii(bytes + low, high - low);
    if (may_split && !nk_utf8_valid((const char *)bytes + low, high - low))
        return false;
    for (int64_t i = 0; i < count; i++) {
        const int64_t row = picks ? picks[i] : i;
        const int64_t begin = nk_integer_at(offsets, width, true, row);
        const int64_t end = nk_integer_at(offsets, width, true, row + 1);
        if (NK_UNLIKELY(begin < low || end < begin || end > high))
            return false;
        if (may_split && (splits_character(bytes, begin, high) || splits_character(bytes, end, high)))
            return false;
        const char *data = (const char *)bytes + begin;
        out[i] = begin + NK_STRING_INLINE <= high ? nk_roomy_view(data, (uint32_t)(end - begin))
                                                  : nk_string_view(data, (uint32_t)(end - begin));
    }
    return true;
}

static nk_status read_strings(nk_ctx *ctx, const nk_carried *node, const nk_span *span, const nk_rows *rows,
                              nk_vector *vector)
{
    nk_string *strings;
    NK_SCRATCH(ctx, strings, rows->count);
    vector->values = strings;
    const bool is_text = vector->type.id == NK_STRING;
    if (node->form == NK_FORM_BYTES && rows->count * SPARSE_PICKS >= nk_rows_span(rows) &&
        (node->width == 4 ? read_adjacent(span, 4, is_text, rows, strings)
                          : read_adjacent(span, 8, is_text, rows, strings)))
        return NK_OK;
    for (int64_t i = 0; i < rows->count; i++) {
        const char *bytes = "";
        int64_t length = 0;
        if ((!vector->valid || vector->valid[i]) &&
            !nk_span_bytes(node, span, nk_rows_at(rows, i), &bytes, &length))
            return NK_FAIL(ctx, NK_CORRUPT, "a string lies outside its buffer");
        if (length > NK_STRING_MAX_LENGTH)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "a string is longer than the limit of 2 GiB");
        strings[i] = nk_string_view(bytes, (uint32_t)length);
        const bool is_short_ascii = length <= NK_STRING_INLINE &&
                                    !((strings[i].words[0] | strings[i].words[1]) & 0x8080808080808080U);
        if (is_text && !is_short_ascii && !nk_utf8_valid(bytes, length))
            return NK_FAIL(ctx, NK_CORRUPT, "a string is not valid UTF-8");
    }
    return NK_OK;
}

nk_status nk_ipc_read_values(nk_ctx *ctx, const nk_carried *node, const nk_span *span, nk_type type,
                             const nk_rows *rows, nk_vector *out)
{
    NK_TRY(begin_vector(ctx, span, type, rows, out));
    if (nk_type_is_bytes(type))
        return read_strings(ctx, node, span, rows, out);
    return read_fixed(ctx, type, span->values, rows, &out->values);
}

/* A code that is negative or too wide becomes one that no dictionary has. */
NK_INLINE void widen(const uint8_t *stored, int64_t width, bool is_signed, int64_t count, uint32_t *out)
{
    for (int64_t i = 0; i < count; i++) {
        const uint64_t code = (uint64_t)nk_integer_at(stored, width, is_signed, i);
        out[i] = (uint32_t)(width == 8 ? NK_MIN(code, UINT32_MAX) : code);
    }
}

nk_status nk_ipc_read_codes(nk_ctx *ctx, const nk_carried *node, const nk_span *span, int64_t limit,
                            int64_t base, const nk_rows *rows, nk_vector *out)
{
    static const nk_type_id OF_WIDTH[] = {[1] = NK_INT8, [2] = NK_INT16, [4] = NK_INT32, [8] = NK_INT64};
    const int64_t count = rows->count;
    const void *stored;
    uint32_t *codes;
    NK_TRY(begin_vector(ctx, span, nk_type_of(NK_INT32), rows, out));
    NK_TRY(read_fixed(ctx, nk_type_of(OF_WIDTH[node->width]), span->values, rows, &stored));
    NK_SCRATCH(ctx, codes, count);
    if (node->width == 1)
        widen(stored, 1, node->is_signed, count, codes);
    else if (node->width == 2)
        widen(stored, 2, node->is_signed, count, codes);
    else if (node->width == 4)
        widen(stored, 4, false, count, codes);
    else
        widen(stored, 8, false, count, codes);
    const uint8_t *valid = out->valid;
    uint32_t outside = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t kept = valid ? -(uint32_t)valid[i] : UINT32_MAX;
        outside |= kept & (codes[i] >= (uint32_t)limit);
        codes[i] = (codes[i] & kept) + (uint32_t)base;
    }
    out->values = codes;
    return outside ? NK_FAIL(ctx, NK_CORRUPT, "a code lies outside its dictionary") : NK_OK;
}
