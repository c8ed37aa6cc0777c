/* JSON's escapes, and text that grows by a value at a time. */
#include "format/json/write_values.h"

#include "format/text/cells.h"
#include "kernel/float_text.h"

/* The letter after the backslash, or 0 for a character that stands for itself. */
static const char ESCAPES[128] = {
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', 'b',         't',         'n',           'u',
    'f', 'r', 'u', 'u', 'u', 'u', 'u', 'u', 'u',         'u',         'u',           'u',
    'u', 'u', 'u', 'u', 'u', 'u', 'u', 'u', ['"'] = '"', ['/'] = '/', ['\\'] = '\\',
};

int64_t nk_json_long_string_room(const nk_string *string, bool is_ascii)
{
    const uint8_t *bytes = (const uint8_t *)string->pointer;
    const int foreign = is_ascii ? 2 : 0;
    int64_t room = (int64_t)string->length + 2;
    for (uint32_t i = 0; i < string->length; i++) {
        const uint8_t byte = bytes[i];
        room += (uint8_t)((byte < ' ') * 5 + (byte >> 7) * foreign +
                          ((byte == '"') | (byte == '/') | (byte == '\\')));
    }
    return room;
}

static char *put_code_unit(char *to, uint32_t unit)
{
    to = NK_PUT_LITERAL(to, "\\u");
    for (int shift = 12; shift >= 0; shift -= 4)
        *to++ = "0123456789abcdef"[unit >> shift & 15];
    return to;
}

char *nk_json_put_escaped(char *to, const nk_string *string, bool is_ascii, bool is_exact)
{
    const uint8_t *next = (const uint8_t *)nk_string_data(string);
    const uint8_t *end = next + string->length;
    while (next < end) {
        uint32_t code = *next++;
        const char letter = code < 128 ? ESCAPES[code] : 0;
        /* The length is checked because a host's strings are not always the UTF-8 that they claim to be. */
        const int more = code < 0xc0 ? 0 : code < 0xe0 ? 1 : code < 0xf0 ? 2 : 3;
        if (letter == 'u') {
            to = put_code_unit(to, code);
        } else if (letter && !(letter == '/' && is_exact)) {
            *to++ = '\\';
            *to++ = letter;
        } else if (is_ascii && more && end - next >= more &&
                   next[0] & next[more / 2] & next[more - 1] & 0x80) {
            code &= 0x3fu >> more;
            for (int i = 0; i < more; i++)
                code = code << 6 | (*next++ & 0x3f);
            if (code >= 0x10000)
                to = put_code_unit(to, 0xd800 + ((code - 0x10000) >> 10));
            to = put_code_unit(to, code >= 0x10000 ? 0xdc00 + (code & 0x3ff) : code);
        } else {
            *to++ = (char)code;
        }
    }
    return to;
}

void nk_json_text_destroy(nk_json_text *text)
{
    nk_free(text->bytes);
}

nk_status nk_json_make_room(nk_ctx *ctx, nk_json_text *text, int64_t room)
{
    NK_RESERVE(ctx, text->bytes, text->capacity, text->length + room + NK_LINE_SLACK);
    return NK_OK;
}

nk_status nk_json_add_word(nk_ctx *ctx, nk_json_text *text, const char *word)
{
    NK_TRY(nk_json_make_room(ctx, text, (int64_t)strlen(word)));
    while (*word)
        text->bytes[text->length++] = *word++;
    return NK_OK;
}

nk_status nk_json_add_string(nk_ctx *ctx, nk_json_text *text, const char *bytes, int64_t length)
{
    if (length > NK_STRING_MAX_LENGTH)
        return NK_FAIL(ctx, NK_UNSPELLED, "a string is longer than 2 GiB");
    const nk_string string = nk_string_view(bytes, (uint32_t)length);
    NK_TRY(nk_json_make_room(ctx, text, nk_json_string_room(&string, text->is_ascii)));
    text->length =
        nk_json_put_string(text->bytes + text->length, &string, text->is_ascii, text->is_exact) - text->bytes;
    return NK_OK;
}

nk_status nk_json_add_integer(nk_ctx *ctx, nk_json_text *text, nk_int128 value)
{
    NK_TRY(nk_json_make_room(ctx, text, NK_INTEGER_ROOM));
    char *to = text->bytes + text->length;
    text->length =
        (value < 0 ? nk_put_signed(to, (int64_t)value) : nk_put_unsigned(to, (uint64_t)value)) - text->bytes;
    return NK_OK;
}

nk_status nk_json_add_float(nk_ctx *ctx, nk_json_text *text, double value)
{
    if (!isfinite(value))
        return nk_json_add_word(ctx, text, "null");
    NK_TRY(nk_json_make_room(ctx, text, NK_FLOAT_ROOM));
    text->length = nk_put_rounded(text->bytes + text->length, value, text->places) - text->bytes;
    return NK_OK;
}
