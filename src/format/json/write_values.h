/* JSON values one by one, for strings and for whatever is nested. */
#pragma once

#include "column/arrow.h"
#include "format/text/cells.h"
#include "format/text/scan.h"

/* The most that the string takes with its quotes. Long ones are counted, to ask for no more than they need.
 */
int64_t nk_json_long_string_room(const nk_string *string, bool is_ascii);

NK_INLINE int64_t nk_json_string_room(const nk_string *string, bool is_ascii)
{
    return string->length <= 256 ? 6 * string->length + 2 : nk_json_long_string_room(string, is_ascii);
}

char *nk_json_put_escaped(char *to, const nk_string *string, bool is_ascii, bool is_exact);

static inline nk_lanes nk_json_find_escapes(nk_lanes bytes, const void *is_ascii)
{
    const nk_lanes foreign = bytes & (uint8_t)(*(const bool *)is_ascii ? 0x80 : 0);
    return (nk_lanes)((bytes < ' ') | (bytes == '"') | (bytes == '\\') | (bytes == '/')) | foreign;
}

/* May scribble on 16 bytes beyond the string's room. A slash is escaped, as by pandas, unless `is_exact`. */
NK_INLINE char *nk_json_put_string(char *to, const nk_string *string, bool is_ascii, bool is_exact)
{
    *to++ = '"';
    to = nk_copy_and_scan(to, string, &is_ascii, nk_json_find_escapes)
             ? nk_json_put_escaped(to, string, is_ascii, is_exact)
             : to + string->length;
    *to = '"';
    return to + 1;
}

/* Growing text. `NK_AUTO_JSON_TEXT text = {.places = ..., .is_ascii = ...};` */
typedef struct {
    char *bytes;
    int64_t length;
    int64_t capacity;
    int places; /* of floats */
    bool is_ascii;
    bool is_exact; /* see nk_style */
} nk_json_text;

void nk_json_text_destroy(nk_json_text *text);
#define NK_AUTO_JSON_TEXT __attribute__((cleanup(nk_json_text_destroy))) nk_json_text

/* For so many more bytes, and NK_LINE_SLACK. */
NK_CHECKED nk_status nk_json_make_room(nk_ctx *ctx, nk_json_text *text, int64_t room);
NK_CHECKED nk_status nk_json_add_word(nk_ctx *ctx, nk_json_text *text, const char *word);
NK_CHECKED nk_status nk_json_add_string(nk_ctx *ctx, nk_json_text *text, const char *bytes, int64_t length);
NK_CHECKED nk_status nk_json_add_integer(nk_ctx *ctx, nk_json_text *text,
                                         nk_int128 value); /* within 64 bits */
NK_CHECKED nk_status nk_json_add_float(nk_ctx *ctx, nk_json_text *text, double value);

/* The rows of a flat vector of a carried type as strings of JSON, in scratch memory. */
NK_CHECKED nk_status nk_json_spell_nested(nk_ctx *ctx, const nk_vector *vector, const nk_style *style,
                                          bool is_ascii, nk_vector *out);

/* In the exact style, from write_exact.c. */

/* A valid value of any Arrow type that has no children. */
NK_CHECKED nk_status nk_json_add_exactly(nk_ctx *ctx, nk_json_text *text, const struct ArrowSchema *schema,
                                         const struct ArrowArray *array, int64_t slot);
/* A flat vector of strings, bytes or a carried type as plain strings: bytes in hexadecimal after "\x", times
 * of day and the like without quotes, and whatever is nested as JSON. */
NK_CHECKED nk_status nk_spell_as_strings(nk_ctx *ctx, nk_vector *vector);
