/* Widths are utf8proc's, and an emoji that is made of several counts as one. */
#include "format/text/display.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum {
    JOINER = 0x200d,
    AS_EMOJI = 0xfe0f,
    LONGEST_ESCAPE = 7,
};

static bool is_control(int32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

char *nk_put_displayed(char *to, const char *text, int64_t length, bool keeps_layout)
{
    for (const char *end = text + length; text < end;) {
        if ((*text >= ' ' && *text < 0x7f) || (keeps_layout && (*text == '\n' || *text == '\t'))) {
            *to++ = *text++;
            continue;
        }
        int32_t code;
        const int64_t size = utf8proc_iterate((const uint8_t *)text, end - text, &code);
        char escape[LONGEST_ESCAPE + 1];
        if (size > 0 && !is_control(code))
            to = mempcpy(to, text, (size_t)size);
        else if (size > 0 && (code == '\n' || code == '\t' || code == '\r'))
            to = mempcpy(to, code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r", 2);
        else
            to = mempcpy(to, escape,
                         (size_t)snprintf(escape, sizeof escape, size > 1 ? "\\u%04x" : "\\x%02x",
                                          size > 1 ? code & 0xffff : (uint8_t)*text));
        text += NK_MAX(size, 1);
    }
    return to;
}

static bool is_skin_tone(int32_t code)
{
    return code >= 0x1f3fb && code <= 0x1f3ff;
}

/* What `code` adds after `previous`, which is part of something `shown` columns wide. */
static int added_width(int32_t code, int32_t previous, int shown)
{
    if (code < 0x7f)
        return 1;
    if (code == AS_EMOJI)
        return shown == 1;
    if (shown == 2 && (previous == JOINER || is_skin_tone(code)))
        return 0;
    return utf8proc_charwidth(code);
}

int64_t nk_display_width(const char *text, int64_t *length, int64_t most)
{
    int64_t width = 0, at = 0;
    for (int32_t previous = 0, code, shown = 0; at < *length; previous = code) {
        const int64_t size = utf8proc_iterate((const uint8_t *)text + at, *length - at, &code);
        const int added = added_width(code, previous, shown);
        if (size < 1 || width + added > most)
            break;
        shown = code == AS_EMOJI ? shown + added : added ? added : shown;
        width += added;
        at += size;
    }
    *length = at;
    return width;
}
