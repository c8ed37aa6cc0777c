/* The list of findings, and quoting for them. */
#include "open/text/findings.h"

#include <stdarg.h>
#include <stdio.h>

#include "kernel/code_points.h"
#include "kernel/utf8.h"

nk_status nk_findings_add(nk_ctx *ctx, nk_findings *findings, nk_finding_kind kind, const char *format, ...)
{
    NK_RESERVE(ctx, findings->items, findings->capacity, findings->count + 1);
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text;
    NK_NEW(ctx, text, size);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size, format, arguments);
    va_end(arguments);
    findings->items[findings->count++] = (nk_finding){kind, text};
    return NK_OK;
}

void nk_findings_destroy(nk_findings *findings)
{
    for (int64_t i = 0; i < findings->count; i++)
        nk_free(findings->items[i].text);
    nk_free(findings->items);
    *findings = (nk_findings){0};
}

enum {
    KEPT_AT_EACH_END = 160,
    LONGEST_ESCAPE = 8,
};

static bool is_invisible(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0xa0) || code == 0xad ||
           (code >= 0x2000 && code <= 0x200f) || (code >= 0x2028 && code <= 0x202f) ||
           (code >= 0x205f && code <= 0x206f) || code == 0x3000 || code == 0xfeff;
}

/* Spells the character at `*at`, and moves past it. */
static char *put_character(char *to, const char **at, const char *end, char quote)
{
    const char *start = *at;
    const uint32_t code = nk_next_code_point(at, end);
    if (!nk_utf8_valid(start, *at - start)) {
        *at = start + 1;
        return to + snprintf(to, LONGEST_ESCAPE, "\\x%02x", (uint8_t)*start);
    }
    const char letter = code == '\t' ? 't' : code == '\n' ? 'n' : code == '\r' ? 'r' : 0;
    if (letter || code == '\\' || code == (uint32_t)quote)
        return to + snprintf(to, LONGEST_ESCAPE, "\\%c", letter ? letter : (char)code);
    if (is_invisible(code))
        return to + snprintf(to, LONGEST_ESCAPE, code < 256 ? "\\x%02x" : "\\u%04x", code & 0xffff);
    return mempcpy(to, start, (size_t)(*at - start));
}

nk_quotation nk_quote_word(nk_csv_word word)
{
    nk_quotation out;
    const size_t length = (size_t)word.length;
    const char quote = memchr(word.data, '\'', length) && !memchr(word.data, '"', length) ? '"' : '\'';
    const char *at = word.data, *end = at + length;
    char *to = out.text;
    *to++ = quote;
    while (at < end && to - out.text < KEPT_AT_EACH_END)
        to = put_character(to, &at, end, quote);
    if (end - at > KEPT_AT_EACH_END) {
        to = stpcpy(to, "...");
        for (at = end - KEPT_AT_EACH_END; at < end && nk_byte_continues(*at);)
            at++;
    }
    while (at < end && to + LONGEST_ESCAPE + 2 < out.text + sizeof out.text)
        to = put_character(to, &at, end, quote);
    *to++ = quote;
    *to = '\0';
    return out;
}
