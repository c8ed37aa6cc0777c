/* Formatted appends to a growing string. */
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

static nk_status reserve(nk_text *text, int64_t more)
{
    NK_RESERVE(text->ctx, text->data, text->capacity, text->length + more + 1);
    return NK_OK;
}

void nk_text_append(nk_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed = text->failed || length < 0 || reserve(text, length) != NK_OK;
    if (text->failed)
        return;
    va_start(arguments, format);
    text->length += vsnprintf(text->data + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
}

nk_status nk_text_finish(nk_text *text, char **out)
{
    if (text->failed)
        return NK_NO_MEMORY;
    NK_TRY(reserve(text, 0));
    text->data[text->length] = '\0';
    *out = NK_MOVE(text->data);
    return NK_OK;
}

void nk_text_destroy(nk_text *text)
{
    nk_free(NK_MOVE(text->data));
}

nk_size_text nk_size_of(int64_t bytes)
{
    static const char *const UNITS[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    int unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        size /= 1024;
    nk_size_text out;
    (void)snprintf(out.text, sizeof out.text, "%.*f %s", unit > 0, size, UNITS[unit]);
    return out;
}
