/* In short text, ASCII is passed over a word at a time and other characters are checked one by one. In long
 * text each byte is checked against the three before it, which needs no branch. */
#include "kernel/utf8.h"

#include "base/bytes.h"
#include "kernel/code_points.h"

enum {
    BEFORE = 3,
    STEP = sizeof(nk_sixteen_bytes),
    BLOCK = 4 * STEP,
    LONG_TEXT = 4 * BLOCK,
};

/* The length of the character that starts with a byte past ASCII, or 0 if it is not one. */
NK_INLINE int character_length(const uint8_t *bytes, int64_t left)
{
    const uint8_t lead = bytes[0];
    const int length = 2 + (lead >= 0xe0) + (lead >= 0xf0);
    if (lead < 0xc2 || lead > 0xf4 || length > left)
        return 0;
    /* The second byte's range is what rules out overlong forms, surrogates and code points too large. */
    uint8_t least = lead == 0xe0 ? 0xa0 : 0x80;
    uint8_t most = lead == 0xed ? 0x9f : 0xbf;
    least = lead == 0xf0 ? 0x90 : least;
    most = lead == 0xf4 ? 0x8f : most;
    bool valid = bytes[1] >= least && bytes[1] <= most;
    for (int i = 2; i < length; i++)
        valid &= (bytes[i] & 0xc0) == 0x80;
    return valid ? length : 0;
}

static bool characters_are_valid(const uint8_t *bytes, int64_t length)
{
    for (int64_t at = 0; at < length;) {
        if (bytes[at] < 0x80) {
            at += length - at >= 8 && !(nk_load64(bytes + at) & 0x8080808080808080U) ? 8 : 1;
            continue;
        }
        const int step = character_length(bytes + at, length - at);
        if (step == 0)
            return false;
        at += step;
    }
    return true;
}

NK_INLINE nk_sixteen_bytes load(const uint8_t *bytes)
{
    return *(const nk_sixteen_bytes *)bytes;
}

NK_INLINE bool has_high_bit(nk_sixteen_bytes bytes)
{
    return (nk_load64(&bytes) | nk_load64((const char *)&bytes + 8)) & 0x8080808080808080U;
}

/* For BLOCK bytes, of which it reads the three before too. */
NK_INLINE bool block_is_valid(const uint8_t *bytes)
{
    nk_sixteen_bytes seen = load(bytes - BEFORE);
    for (int at = 0; at < BLOCK; at += STEP)
        seen |= load(bytes + at);
    if (!has_high_bit(seen))
        return true;
    nk_sixteen_bytes faults = {0};
    for (const uint8_t *at = bytes; at < bytes + BLOCK; at += STEP) {
        const nk_sixteen_bytes byte = load(at);
        const nk_sixteen_bytes last = load(at - 1);
        faults |= (nk_sixteen_bytes)(((last >= 0xc0) | (load(at - 2) >= 0xe0) | (load(at - 3) >= 0xf0)) ^
                                     ((byte & 0xc0) == 0x80));
        faults |= (nk_sixteen_bytes)(((byte & 0xfe) == 0xc0) | (byte >= 0xf5));
        /* Two first bytes limit the second from below, and two from above. */
        faults |= (nk_sixteen_bytes)(last == (0xe0 | ((nk_sixteen_bytes)(byte >= 0xa0) & (0xe0 ^ 0xed))));
        faults |= (nk_sixteen_bytes)(last == (0xf0 | ((nk_sixteen_bytes)(byte >= 0x90) & (0xf0 ^ 0xf4))));
    }
    return !has_high_bit(faults);
}

bool nk_utf8_valid(const char *text, int64_t length)
{
    const uint8_t *bytes = (const uint8_t *)text;
    if (length < LONG_TEXT)
        return characters_are_valid(bytes, length);
    uint8_t edge[BEFORE + BLOCK] = {0};
    memcpy(edge + BEFORE, bytes, BLOCK);
    bool valid = block_is_valid(edge + BEFORE);
    int64_t at = BLOCK;
    for (; valid && at + BLOCK <= length; at += BLOCK)
        valid = block_is_valid(bytes + at);
    if (!valid)
        return false;
    memset(edge, 0, sizeof edge); /* a zero after the end shows a character that is cut short */
    memcpy(edge, bytes + at - BEFORE, (size_t)(length - at + BEFORE));
    return block_is_valid(edge + BEFORE);
}
