/* Taking and replacing parts of strings, where each row may have its own place or part. */
#include "expr/functions/text.h"
#include "kernel/code_points.h"

enum {
    FAR = INT32_MAX, /* no string is longer */
};

/* A function's code has a bit for each operand that is an int64. The others are strings. */
static nk_status bind_text(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_type_of(NK_STRING);
    for (int i = 0; i < call->function->operands; i++) {
        if (nk_operand_type(call, i).id != (call->function->code >> i & 1 ? NK_INT64 : NK_STRING))
            return nk_bind_refuse(ctx, call);
    }
    return NK_OK;
}

static nk_status bind_find(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_STRING, nk_type_of(NK_INT64));
}

static nk_walk walk_of(const nk_call *call, int operand, int64_t row)
{
    const nk_string *string = &NK_OPERAND(nk_string, call, operand, row);
    return (nk_walk){nk_string_data(string), string->length, nk_string_is_ascii(string)};
}

static int64_t count_at(const nk_call *call, int operand, int64_t row)
{
    return NK_MAX(NK_MIN(NK_OPERAND(int64_t, call, operand, row), 4 * (int64_t)FAR), -2 * (int64_t)FAR);
}

static nk_status run_substring(nk_ctx *ctx, nk_call *call)
{
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_walk text = walk_of(call, 0, i);
        const int64_t place = count_at(call, 1, i);
        const int64_t length = count_at(call, 2, i);
        const int64_t start = place < 0 ? nk_count_code_points(text.bytes, text.length) + place : place - 1;
        const int64_t first = NK_MAX(NK_MIN(start, start + length), 0);
        const int64_t last = NK_MAX(NK_MAX(start, start + length), 0);
        const int64_t from = nk_walk_advance(&text, 0, first);
        const int64_t to = nk_walk_advance(&text, from, last - first);
        ((nk_string *)call->values)[i] = nk_string_view(text.bytes + from, (uint32_t)(to - from));
    }
    return NK_OK;
}

/* The first place of `part` from `at` on; never of an empty one. */
static const char *next_part(const nk_walk *text, const char *at, const nk_walk *part)
{
    return part->length ? nk_find_part(at, text->bytes + text->length, part->bytes, part->length) : NULL;
}

static nk_status run_find(nk_ctx *ctx, nk_call *call)
{
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_walk text = walk_of(call, 0, i), part = walk_of(call, 1, i);
        const char *at = part.length ? next_part(&text, text.bytes, &part) : text.bytes;
        ((int64_t *)call->values)[i] = at ? nk_count_code_points(text.bytes, at - text.bytes) : -1;
    }
    return NK_OK;
}

static nk_status run_replace(nk_ctx *ctx, nk_call *call)
{
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_walk text = walk_of(call, 0, i), part = walk_of(call, 1, i), other = walk_of(call, 2, i);
        const char *rest = text.bytes;
        for (const char *at; nk_call_wants(call, i) && (at = next_part(&text, rest, &part));) {
            NK_TRY(nk_string_writer_put(ctx, &writer, rest, at - rest));
            NK_TRY(nk_string_writer_put(ctx, &writer, other.bytes, other.length));
            rest = at + part.length;
        }
        NK_TRY(nk_string_writer_put(ctx, &writer, rest, text.bytes + text.length - rest));
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_string piece_of(const nk_walk *text, const nk_walk *separator, int64_t place)
{
    const char *at = text->bytes;
    if (place < 0) {
        for (place += 2; (at = next_part(text, at, separator)); at += separator->length)
            place++;
        at = text->bytes;
    }
    for (; place > 1 && (at = next_part(text, at, separator)); at += separator->length)
        place--;
    if (place != 1 || !at)
        return (nk_string){0};
    const char *end = next_part(text, at, separator);
    return nk_string_view(at, (uint32_t)((end ? end : text->bytes + text->length) - at));
}

static nk_status run_piece(nk_ctx *ctx, nk_call *call)
{
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_walk text = walk_of(call, 0, i), separator = walk_of(call, 1, i);
        ((nk_string *)call->values)[i] = piece_of(&text, &separator, count_at(call, 2, i));
    }
    return NK_OK;
}

const nk_function nk_text_part_functions[] = {
    {"substring", 3, bind_text, run_substring, 6, .extra_cost = 15},
    {"find_text", 2, bind_find, run_find, .extra_cost = 20},
    {"replace_parts", 3, bind_text, run_replace, .extra_cost = 40},
    {"split_part", 3, bind_text, run_piece, 4, .extra_cost = 30},
    {0},
};
