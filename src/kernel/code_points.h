/* Moving through valid UTF-8 by code points. */
#pragma once

#include "column/string.h"

NK_INLINE bool nk_byte_continues(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

NK_INLINE bool nk_string_is_ascii(const nk_string *string)
{
    const uint64_t high_bits = 0x8080808080808080U;
    if (string->length <= NK_STRING_INLINE)
        return !((string->words[0] | string->words[1]) & high_bits);
    uint64_t all;
    memcpy(&all, string->pointer + string->length - sizeof all, sizeof all);
    for (uint32_t at = 0; at + sizeof all < string->length; at += sizeof all) {
        uint64_t word;
        memcpy(&word, string->pointer + at, sizeof word);
        all |= word;
    }
    return !(all & high_bits);
}

NK_INLINE int64_t nk_count_code_points(const char *bytes, int64_t length)
{
    int64_t count = length;
    for (int64_t at = 0; at < length; at++)
        count -= nk_byte_continues(bytes[at]);
    return count;
}

typedef uint8_t nk_sixteen_bytes __attribute__((vector_size(16), aligned(1)));

/* The bytes that continue a code point, among sixteen, but for the first `skipped`. */
NK_INLINE int64_t nk_count_continuing(nk_sixteen_bytes bytes, int64_t skipped)
{
    static const uint8_t COUNTED[32] = {[16] = 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    typedef uint64_t words __attribute__((vector_size(16)));
    const words flags = (words)((nk_sixteen_bytes)((bytes & 0xc0) == 0x80) &
                                *(const nk_sixteen_bytes *)(COUNTED + 16 - skipped));
    return (int64_t)((flags[0] + flags[1]) * (UINT64_MAX / 0xff) >> 56);
}

NK_INLINE int64_t nk_string_code_points(const nk_string *string)
{
    const int64_t length = string->length;
    if (length < 16)
        return nk_string_is_ascii(string) ? length : nk_count_code_points(nk_string_data(string), length);
    int64_t count = length;
    int64_t at = 0;
    for (; at + 16 < length; at += 16)
        count -= nk_count_continuing(*(const nk_sixteen_bytes *)(string->pointer + at), 0);
    return count -
           nk_count_continuing(*(const nk_sixteen_bytes *)(string->pointer + length - 16), at + 16 - length);
}

/* The code point at `*at`, which is before `end` and moves past it. Damaged text gives some number. */
NK_INLINE uint32_t nk_next_code_point(const char **at, const char *end)
{
    const uint8_t first = (uint8_t) * (*at)++;
    if (first < 0x80)
        return first;
    uint32_t code = first & (first < 0xe0 ? 0x1f : first < 0xf0 ? 0x0f : 0x07);
    while (*at < end && nk_byte_continues(**at))
        code = code << 6 | ((uint8_t) * (*at)++ & 0x3f);
    return code;
}

/* The code point before `*at`, which is after `begin` and moves to its start. */
NK_INLINE uint32_t nk_previous_code_point(const char **at, const char *begin)
{
    const char *end = *at;
    do
        --*at;
    while (*at > begin && nk_byte_continues(**at));
    return nk_next_code_point(&(const char *){*at}, end);
}

/* A string, for moving about by positions. */
typedef struct {
    const char *bytes;
    int64_t length;
    bool one_byte_each;
} nk_walk;

/* The byte that is `steps` positions from byte `at`, or the nearer end. */
NK_INLINE int64_t nk_walk_advance(const nk_walk *text, int64_t at, int64_t steps)
{
    if (text->one_byte_each)
        return NK_MAX(NK_MIN(at + steps, text->length), 0);
    for (; steps > 0 && at < text->length; steps -= at == text->length || !nk_byte_continues(text->bytes[at]))
        at++;
    for (; steps < 0 && at > 0; steps += !nk_byte_continues(text->bytes[at]))
        at--;
    return at;
}
