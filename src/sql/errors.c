/* Messages: the cause, the nearest known name, and the line with a caret under the place. */
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "kernel/code_points.h"
#include "sql/binder.h"

enum {
    CAUSE_BYTES = 380,
    SHOWN_BEFORE = 60, /* bytes of the line */
    SHOWN_AFTER = 40,
    LONGEST_COMPARED = 64,
    NAMES_LISTED = 8,
};

/* Cuts off a last character that lacks some of its bytes. */
static void end_whole(char *text, size_t size)
{
    size_t length = strlen(text);
    if (length + 1 < size)
        return;
    while (length && nk_byte_continues(text[length - 1]))
        length--;
    text[length - (length && (uint8_t)text[length - 1] >= 0xc0)] = '\0';
}

__attribute__((noreturn)) static void raise_error(nk_binder *b, int offset, nk_status status,
                                                  const char *cause)
{
    if (b->request->error_offset)
        *b->request->error_offset = offset;
    b->status = status;
    if (offset < 0) {
        nk_error_set(b->ctx, status, "%s", cause);
        longjmp(b->escape, 1);
    }
    const char *text = b->source->text, *at = text + offset, *line = text;
    int number = 1;
    for (const char *next; (next = memchr(line, '\n', (size_t)(at - line))); line = next + 1)
        number++;
    const char *from = at - NK_MIN(at - line, SHOWN_BEFORE);
    const char *to = at + NK_MIN(strcspn(at, "\r\n"), SHOWN_AFTER);
    while (nk_byte_continues(*from))
        from++;
    while (nk_byte_continues(*to))
        to++;
    char shown[SHOWN_BEFORE + SHOWN_AFTER + 8] = "";
    for (int i = 0; i < to - from; i++)
        shown[i] = (uint8_t)from[i] < ' ' ? ' ' : from[i];
    const char *cut = from > line ? "..." : "";
    nk_error_set(b->ctx, status, "%s (line %d, column %d)\n    %s%s%s\n    %*s^", cause, number,
                 (int)nk_count_code_points(line, at - line) + 1, cut, shown, strchr("\r\n", *to) ? "" : "...",
                 (int)strlen(cut) + (int)nk_count_code_points(from, NK_MAX(at - from, 0)), "");
    longjmp(b->escape, 1);
}

static int offset_of(const nk_binder *b)
{
    return b->place < 0 || !b->source->token_count ? -1 : nk_sql_token_at(b->source, b->place)->start;
}

#define FORMAT_CAUSE(cause, format)                           \
    char cause[CAUSE_BYTES];                                  \
    va_list arguments;                                        \
    va_start(arguments, format);                              \
    (void)vsnprintf(cause, sizeof(cause), format, arguments); \
    va_end(arguments);                                        \
    end_whole(cause, sizeof(cause))

void nk_sql_fail(nk_binder *b, nk_status status, const char *format, ...)
{
    FORMAT_CAUSE(cause, format);
    raise_error(b, offset_of(b), status, cause);
}

void nk_sql_fail_at(nk_binder *b, int offset, nk_status status, const char *format, ...)
{
    FORMAT_CAUSE(cause, format);
    raise_error(b, offset, status, cause);
}

void nk_sql_refuse(nk_binder *b, const char *what)
{
    nk_sql_fail(b, NK_UNSUPPORTED, "%s is not supported", what);
}

void nk_sql_pass_on(nk_binder *b, nk_status status)
{
    if (status == NK_INVALID || status == NK_TYPE || status == NK_UNSUPPORTED)
        nk_sql_fail(b, status, "%s", b->ctx->error.message);
    b->status = status;
    longjmp(b->escape, 1);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static int edit_distance(const char *a, const char *b)
{
    const int a_length = (int)strnlen(a, LONGEST_COMPARED), b_length = (int)strnlen(b, LONGEST_COMPARED);
    uint8_t cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            int best = i + j;
            if (i && j)
                best =
                    NK_MIN(NK_MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                           cost[i - 1][j - 1] + (tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = NK_MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_length][b_length];
}

void nk_sql_fail_unknown(nk_binder *b, const char *what, const char *name, nk_sql_names known)
{
    const int length = (int)strnlen(name, LONGEST_COMPARED);
    const int tolerated = (length + 1) / 3;
    const char *nearest = NULL;
    for (int i = 0, least = tolerated + 1; i < known.count; i++) {
        const bool is_part = length > 2 && strcasestr(known.items[i], name);
        const int distance = NK_MIN(edit_distance(name, known.items[i]), is_part ? tolerated : INT32_MAX);
        if (distance < least) {
            least = distance;
            nearest = known.items[i];
        }
    }
    if (nearest)
        nk_sql_fail(b, NK_INVALID, "there is no %s named \"%s\"; did you mean \"%s\"?", what, name, nearest);
    b->text.length = 0;
    for (int i = 0; known.count <= NAMES_LISTED && i < known.count; i++)
        nk_text_append(&b->text, "%s\"%s\"",
                       i                 ? ", "
                       : known.count > 1 ? "; there are "
                                         : "; there is ",
                       known.items[i]);
    nk_sql_fail(b, NK_INVALID, "there is no %s named \"%s\"%s", what, name, nk_sql_take_text(b));
}
