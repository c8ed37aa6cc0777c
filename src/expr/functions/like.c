/* SQL's LIKE, whose pattern may differ from row to row. */
#include "expr/functions/text.h"
#include "kernel/code_points.h"

static nk_status bind(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_takes_text(call, "s") && nk_text_option(call, 0)->length <= 1;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_BOOL));
}

static bool is_plain(char character, int escape)
{
    return character != '%' && character != '_' && (uint8_t)character != escape;
}

/* Where the text next has the plain characters that the rest of the pattern starts with, or NULL. */
static const char *next_chance(const char *text, const char *text_end, const char *rest, const char *end,
                               int escape)
{
    int64_t length = 0;
    while (rest + length < end && is_plain(rest[length], escape))
        length++;
    return length ? nk_find_part(text, text_end, rest, length) : text;
}

/* After a mismatch, only the latest % need take more of the text: the earlier ones could gain nothing. */
static bool is_like(const nk_string *subject, const nk_string *pattern, int escape)
{
    const char *text = nk_string_data(subject), *text_end = text + subject->length;
    const char *at = nk_string_data(pattern), *end = at + pattern->length;
    const char *after_gap = NULL, *gap_end = NULL;
    while (text && text < text_end) {
        const bool is_escaped = at + 1 < end && (uint8_t)*at == escape;
        if (at < end && !is_escaped && *at == '%') {
            after_gap = ++at;
            if (at == end)
                return true;
            text = gap_end = next_chance(text, text_end, at, end, escape);
        } else if (at < end && !is_escaped && *at == '_') {
            at++;
            (void)nk_next_code_point(&text, text_end);
        } else if (at < end && at[is_escaped] == *text) {
            at += 1 + is_escaped;
            text++;
        } else if (after_gap) {
            (void)nk_next_code_point(&gap_end, text_end);
            at = after_gap;
            text = gap_end = next_chance(gap_end, text_end, at, end, escape);
        } else {
            return false;
        }
    }
    while (at < end && *at == '%' && escape != '%')
        at++;
    return at == end;
}

/* Flags the rows that have the pattern's longest run of plain characters, which rules most out at once. */
static void find_candidates(const nk_call *call, int escape, uint8_t *out)
{
    const nk_string *pattern = call->operands[1].values;
    const char *run = nk_string_data(pattern), *longest = run, *end = run + pattern->length;
    int64_t length = 0;
    for (const char *at = run; at < end; at++) {
        if (!is_plain(*at, escape)) {
            run = at + 1;
        } else if (at + 1 - run > length) {
            longest = run;
            length = at + 1 - run;
        }
    }
    if (length)
        NK_KERNELS(nk_search_kernels)->contains(call->operands[0].values, call->rows, longest, length, out);
}

static nk_status run(nk_ctx *ctx, nk_call *call)
{
    const nk_string *option = nk_text_option(call->expr, 0);
    const int escape = option->length ? (uint8_t)option->bytes[0] : -1;
    uint8_t *out = call->values;
    memset(out, 1, (size_t)call->rows);
    if (call->operands[1].shape == NK_CONSTANT)
        find_candidates(call, escape, out);
    for (int64_t i = 0; i < call->rows; i++) {
        if (out[i])
            out[i] = nk_call_wants(call, i) &&
                     is_like(&NK_OPERAND(nk_string, call, 0, i), &NK_OPERAND(nk_string, call, 1, i), escape);
    }
    return NK_OK;
}

const nk_function nk_like_functions[] = {
    {"like", 2, bind, run, .options = 1, .extra_cost = 80},
    {0},
};
