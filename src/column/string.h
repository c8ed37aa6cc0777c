/* Strings inside the engine: 16-byte views. Up to 12 bytes are held inline, padded with zeros; a longer
 * string keeps its first 4 bytes and a pointer to all of them. All zeros is the empty string. */
#pragma once

#include <string.h>

#include "base/hash.h"

enum {
    NK_STRING_INLINE = 12
};

#define NK_STRING_MAX_LENGTH INT32_MAX

typedef union {
    struct {
        uint32_t length;
        char prefix[4];
        const char *pointer;
    };
    struct {
        uint32_t inline_length;
        char bytes[NK_STRING_INLINE];
    };
    uint64_t words[2];
} nk_string;

static_assert(sizeof(nk_string) == 16, "a view is two words");

/* Points into `*string` itself when it is short. */
NK_INLINE const char *nk_string_data(const nk_string *string)
{
    return string->length <= NK_STRING_INLINE ? string->bytes : string->pointer;
}

/* The eight bytes from `offset`, with zeros for those past the end, which are not read. */
NK_INLINE uint64_t nk_string_word(const nk_string *string, int64_t offset)
{
    const int64_t at = NK_MIN(offset, NK_MAX((int64_t)string->length, NK_STRING_INLINE) - 8);
    uint64_t word;
    memcpy(&word, nk_string_data(string) + at, sizeof word);
    return word >> (8 * (offset - at) & 63) & -(uint64_t)(offset - at < 8);
}

NK_INLINE void nk_string_prefetch(const nk_string *string, int64_t offset)
{
    __builtin_prefetch(nk_string_data(string) + NK_MIN(offset, (int64_t)string->length));
}

/* Reads exactly `length` bytes, and borrows them if they do not fit inline. */
NK_INLINE nk_string nk_string_view(const char *data, uint32_t length)
{
    uint32_t head = 0;
    uint64_t tail = 0;
    if (length >= 4) {
        memcpy(&head, data, 4);
        if (length > NK_STRING_INLINE)
            return (nk_string){.words = {length | (uint64_t)head << 32, (uintptr_t)data}};
        if (length >= 8) {
            memcpy(&tail, data + length - 8, 8);
            tail >>= 8 * (NK_STRING_INLINE - length);
        } else {
            uint32_t last;
            memcpy(&last, data + length - 4, 4);
            tail = (uint64_t)last >> 8 * (8 - length);
        }
    } else if (length) {
        const uint8_t *bytes = (const uint8_t *)data;
        head = bytes[0] | (uint32_t)bytes[length / 2] << 8 * (length / 2) |
               (uint32_t)bytes[length - 1] << 8 * (length - 1);
    }
    return (nk_string){.words = {length | (uint64_t)head << 32, tail}};
}

NK_INLINE bool nk_string_equal(const nk_string *a, const nk_string *b)
{
    if (a->words[0] != b->words[0])
        return false;
    if (a->words[1] == b->words[1])
        return true;
    return a->length > NK_STRING_INLINE && memcmp(a->pointer, b->pointer, a->length) == 0;
}

/* By bytes, which for UTF-8 is by code points. */
NK_INLINE int nk_string_compare(const nk_string *a, const nk_string *b)
{
    const uint32_t head_a = __builtin_bswap32((uint32_t)(a->words[0] >> 32));
    const uint32_t head_b = __builtin_bswap32((uint32_t)(b->words[0] >> 32));
    if (head_a != head_b)
        return head_a < head_b ? -1 : 1;
    const int order = memcmp(nk_string_data(a), nk_string_data(b), NK_MIN(a->length, b->length));
    return order ? order : (a->length > b->length) - (a->length < b->length);
}

NK_INLINE uint64_t nk_string_hash(const nk_string *string)
{
    if (string->length <= NK_STRING_INLINE)
        return nk_hash_words(string->words[0], string->words[1]);
    return nk_hash_bytes(string->pointer, string->length);
}
