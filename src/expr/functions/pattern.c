/* The functions of regular expressions. Each takes a pattern and its flags first. */
#include "expr/functions/matcher.h"
#include "expr/functions/text.h"
#include "expr/lists.h"

/* The strings of a batch, and which of them are worth showing to PCRE2. */
typedef struct {
    const nk_string *strings;
    uint8_t *may_match;
    nk_matcher *matcher;
} candidates;

static nk_status find_candidates(nk_ctx *ctx, const nk_call *call, candidates *out)
{
    const nk_pattern_outline *outline = nk_pattern_outline_in(call->expr);
    out->strings = call->operands[0].values;
    NK_SCRATCH(ctx, out->may_match, call->rows);
    if (outline->part_count)
        nk_pattern_outline_test(outline, out->strings, call->rows, out->may_match);
    else
        memset(out->may_match, 1, (size_t)call->rows);
    for (int64_t i = 0; call->result.valid && i < call->rows; i++)
        out->may_match[i] &= call->result.valid[i];
    return nk_matcher_get(ctx, call, &out->matcher);
}

NK_INLINE nk_status first_match(nk_ctx *ctx, const candidates *batch, int64_t row, nk_matches *out)
{
    *out = nk_matches_in(batch->matcher, &batch->strings[row]);
    return batch->may_match[row] ? nk_matches_next(ctx, out) : NK_OK;
}

static nk_status bind_test(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, "ss"), nk_type_of(NK_BOOL)));
    NK_TRY(nk_pattern_bind(ctx, call));
    call->can_fail &= !nk_pattern_outline_in(call)->complete;
    return NK_OK;
}

static nk_status run_test(nk_ctx *ctx, nk_call *call)
{
    const nk_pattern_outline *outline = nk_pattern_outline_in(call->expr);
    if (outline->complete && outline->part_count) {
        nk_pattern_outline_test(outline, call->operands[0].values, call->rows, call->values);
        return NK_OK;
    }
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        ((uint8_t *)call->values)[i] = match.found;
    }
    return NK_OK;
}

static nk_status bind_count(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, "ss"), nk_type_of(NK_INT64)));
    return nk_pattern_bind(ctx, call);
}

static nk_status run_count(nk_ctx *ctx, nk_call *call)
{
    int64_t *out = call->values;
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        for (out[i] = 0; match.found; out[i]++)
            NK_TRY(nk_matches_next(ctx, &match));
    }
    return NK_OK;
}

/* In a template, a backslash comes before another or before a group's number, which ends with a semicolon.
 * Reads what follows the first backslash: the group, or -1 for the second, or INT32_MAX for neither. */
static int read_reference(const char **at, const char *end)
{
    if (*at < end && **at == '\\') {
        ++*at;
        return -1;
    }
    int group = 0;
    for (; *at < end && **at >= '0' && **at <= '9' && group <= UINT16_MAX; ++*at)
        group = 10 * group + (**at - '0');
    return *at < end && *(*at)++ == ';' ? group : INT32_MAX;
}

static nk_status bind_replace(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, "sssi"), nk_type_of(NK_STRING)));
    NK_TRY(nk_pattern_bind(ctx, call));
    const nk_string *template = nk_text_option(call, 2);
    for (const char *at = nk_string_data(template), *end = at + template->length; at < end;) {
        if (*at++ == '\\' && read_reference(&at, end) > nk_pattern_groups(call))
            return NK_FAIL(ctx, NK_INVALID, "the replacement names a group that the pattern lacks");
    }
    return NK_OK;
}

NK_INLINE nk_status put_replacement(nk_ctx *ctx, const nk_string *template, const nk_matches *match,
                                    nk_string_writer *writer)
{
    for (const char *at = nk_string_data(template), *end = at + template->length; at < end;) {
        const char *from = at, *to;
        if (*at++ != '\\') {
            to = nk_find_part(at, end, "\\", 1);
            at = to = to ? to : end;
        } else {
            const int group = read_reference(&at, end);
            to = from + 1;
            if (group >= 0)
                nk_matches_group(match, group, &from, &to);
        }
        if (from)
            NK_TRY(nk_string_writer_put(ctx, writer, from, to - from));
    }
    return NK_OK;
}

static nk_status run_replace(nk_ctx *ctx, nk_call *call)
{
    const int64_t limit = nk_limit_option(call->expr, 3);
    nk_string *out = call->values;
    nk_string_writer writer = {0};
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        out[i] = batch.strings[i];
        if (!match.found)
            continue;
        const char *rest = nk_string_data(match.subject), *end = rest + match.subject->length;
        for (int64_t left = limit; match.found && left > 0;) {
            NK_TRY(nk_string_writer_put(ctx, &writer, rest, match.begin - rest));
            NK_TRY(put_replacement(ctx, nk_text_option(call->expr, 2), &match, &writer));
            rest = match.end;
            if (--left)
                NK_TRY(nk_matches_next(ctx, &match));
        }
        NK_TRY(nk_string_writer_put(ctx, &writer, rest, end - rest));
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status bind_first(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_uniform(ctx, call, nk_takes_text(call, "ssi"), nk_type_of(NK_STRING)));
    NK_TRY(nk_pattern_bind(ctx, call));
    const bool has_group = nk_limit_option(call, 2) <= nk_pattern_groups(call);
    return has_group ? NK_OK : NK_FAIL(ctx, NK_INVALID, "the pattern has no such group");
}

static nk_status run_first(nk_ctx *ctx, nk_call *call)
{
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        const char *begin = NULL, *end = NULL;
        NK_TRY(first_match(ctx, &batch, i, &match));
        if (match.found)
            nk_matches_group(&match, (int)nk_limit_option(call->expr, 2), &begin, &end);
        ((nk_string *)call->values)[i] =
            begin ? nk_string_view(begin, (uint32_t)(end - begin)) : (nk_string){0};
    }
    return NK_OK;
}

static nk_status bind_list(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    NK_TRY(nk_bind_list(ctx, call, nk_takes_text(call, call->function->options == 2 ? "ss" : "ssi"), type));
    return nk_pattern_bind(ctx, call);
}

static nk_status add_groups(nk_ctx *ctx, const nk_expr *call, const nk_matches *match, nk_items *items)
{
    for (int group = 1, count = nk_pattern_groups(call); group <= count; group++) {
        const char *begin, *end;
        nk_matches_group(match, group, &begin, &end);
        NK_TRY(begin ? nk_items_add(ctx, items, begin, end) : nk_items_add_null(ctx, items));
    }
    return NK_OK;
}

static nk_status list_groups(nk_ctx *ctx, const nk_call *call, nk_items *items)
{
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        if (match.found)
            NK_TRY(add_groups(ctx, call->expr, &match, items));
        items->ends[i] = items->count;
    }
    return NK_OK;
}

static nk_status list_matches(nk_ctx *ctx, const nk_call *call, nk_items *items)
{
    const int64_t group = NK_MIN(nk_limit_option(call->expr, 2), INT32_MAX);
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        while (match.found) {
            const char *begin, *end;
            nk_matches_group(&match, (int)group, &begin, &end);
            NK_TRY(nk_items_add(ctx, items, begin ? begin : match.end, begin ? end : match.end));
            NK_TRY(nk_matches_next(ctx, &match));
        }
        items->ends[i] = items->count;
    }
    return NK_OK;
}

static nk_status list_pieces(nk_ctx *ctx, const nk_call *call, nk_items *items)
{
    candidates batch;
    NK_TRY(find_candidates(ctx, call, &batch));
    for (int64_t i = 0; i < call->rows; i++) {
        nk_matches match;
        NK_TRY(first_match(ctx, &batch, i, &match));
        const char *rest = nk_string_data(match.subject), *end = rest + match.subject->length;
        for (int64_t left = nk_limit_option(call->expr, 2); match.found && left > 0;) {
            NK_TRY(nk_items_add(ctx, items, rest, match.begin));
            NK_TRY(add_groups(ctx, call->expr, &match, items));
            rest = match.end;
            if (--left)
                NK_TRY(nk_matches_next(ctx, &match));
        }
        if (nk_call_wants(call, i))
            NK_TRY(nk_items_add(ctx, items, rest, end));
        items->ends[i] = items->count;
    }
    return NK_OK;
}

const nk_function nk_pattern_functions[] = {
    {"matches", 1, bind_test, run_test, .options = 2, .extra_cost = 80, .free_state = nk_matcher_free},
    {"count_matches", 1, bind_count, run_count, .options = 2, .extra_cost = 150,
     .free_state = nk_matcher_free},
    {"replace_matches", 1, bind_replace, run_replace, .options = 4, .extra_cost = 200,
     .free_state = nk_matcher_free},
    {"first_match", 1, bind_first, run_first, .options = 3, .extra_cost = 120, .free_state = nk_matcher_free},
    {"match_groups", 1, bind_list, nk_run_list, .options = 2, .extra_cost = 150,
     .free_state = nk_matcher_free, .list = list_groups},
    {"all_matches", 1, bind_list, nk_run_list, .options = 3, .extra_cost = 200, .free_state = nk_matcher_free,
     .list = list_matches},
    {"split_at_matches", 1, bind_list, nk_run_list, .options = 3, .extra_cost = 200,
     .free_state = nk_matcher_free, .list = list_pieces},
    {0},
};
