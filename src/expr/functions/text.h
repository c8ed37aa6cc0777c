/* What the functions of text share: checking their literals, and writing strings of unknown length. */
#pragma once

#include "base/bytes.h"
#include "expr/function.h"
#include "kernel/search.h"

extern const nk_function nk_character_functions[], nk_text_edit_functions[], nk_split_functions[],
    nk_list_functions[], nk_value_text_functions[];
extern const nk_function nk_decimal_digit_functions[];
extern const nk_function nk_decimal_text_functions[], nk_like_functions[], nk_text_part_functions[],
    nk_unicode_functions[];

/* Whether the first operand is a string, and the options are as `kinds` has them: 's' for a string, 'i' for
 * an int64, and 'n' for an int64 that may be null. */
bool nk_takes_text(const nk_expr *call, const char *kinds);

NK_INLINE const nk_string *nk_text_option(const nk_expr *call, int index)
{
    return &nk_option(call, index)->value.string;
}

/* An int64 option that limits a count; a negative one does not. */
NK_INLINE int64_t nk_limit_option(const nk_expr *call, int index)
{
    const int64_t limit = nk_option(call, index)->value.int64;
    return limit < 0 ? INT64_MAX : limit;
}

/* The first place of a part, which is not empty, in [text, end), or NULL. */
NK_INLINE const char *nk_find_part(const char *text, const char *end, const char *part, int64_t length)
{
    if (length > 1)
        return NK_KERNELS(nk_search_kernels)->find(text, end - text, part, length);
    if (end - text >= 8) {
        const uint64_t ones = UINT64_MAX / 0xff;
        const uint64_t differences = nk_load64(text) ^ ones * (uint8_t)*part;
        const uint64_t zeros = (differences - ones) & ~differences & ones * 0x80;
        return zeros ? text + __builtin_ctzll(zeros) / 8 : memchr(text + 8, *part, (size_t)(end - text - 8));
    }
    for (; text < end; text++) {
        if (*text == *part)
            return text;
    }
    return NULL;
}

/* The last place, likewise. */
const char *nk_find_last_part(const char *text, const char *end, const char *part, int64_t length);

/* Strings written end to end in scratch memory. A zeroed one is ready. */
typedef struct {
    char *start; /* of the string being written; earlier ones never move */
    char *next;
    char *end;
} nk_string_writer;

NK_CHECKED nk_status nk_string_writer_grow(nk_ctx *ctx, nk_string_writer *writer, int64_t room);

/* Makes room for that many bytes at `next`. */
NK_CHECKED NK_INLINE nk_status nk_string_writer_reserve(nk_ctx *ctx, nk_string_writer *writer, int64_t room)
{
    return NK_LIKELY(writer->next && room <= writer->end - writer->next)
               ? NK_OK
               : nk_string_writer_grow(ctx, writer, room);
}

NK_CHECKED NK_INLINE nk_status nk_string_writer_put(nk_ctx *ctx, nk_string_writer *writer, const char *bytes,
                                                    int64_t length)
{
    NK_TRY(nk_string_writer_reserve(ctx, writer, length));
    char *to = writer->next;
    writer->next += length;
    /* Most parts are short, and a call costs more than copying them. */
    if (length > 16) {
        memcpy(to, bytes, (size_t)length);
    } else if (length >= 8) {
        memcpy(to, bytes, 8);
        memcpy(to + length - 8, bytes + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, bytes, 4);
        memcpy(to + length - 4, bytes + length - 4, 4);
    } else if (length) {
        to[0] = bytes[0];
        to[length / 2] = bytes[length / 2];
        to[length - 1] = bytes[length - 1];
    }
    return NK_OK;
}

NK_INLINE nk_string nk_string_writer_finish(nk_string_writer *writer)
{
    const nk_string string = nk_string_view(writer->start, (uint32_t)(writer->next - writer->start));
    writer->start = writer->next;
    return string;
}
