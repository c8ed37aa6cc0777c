/* Functions of strings. Positions count code points, or bytes for binary. */
#include "expr/function.h"
#include "kernel/code_points.h"
#include "kernel/search.h"

enum {
    LEFT,
    RIGHT,
};

static const nk_string *string_option(const nk_call *call)
{
    return &nk_option(call->expr, 0)->value.string;
}

static nk_status bind_with_part(nk_ctx *ctx, nk_expr *call, bool accepted, nk_type result)
{
    const nk_scalar *part = nk_option(call, 0);
    return nk_bind_uniform(
        ctx, call, accepted && part->valid && nk_type_equal(part->type, nk_operand_type(call, 0)), result);
}

static nk_status bind_search(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return bind_with_part(ctx, call, nk_type_is_bytes(nk_operand_type(call, 0)), nk_type_of(NK_BOOL));
}

static nk_status bind_strip(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return bind_with_part(ctx, call, nk_operand_type(call, 0).id == NK_STRING, nk_type_of(NK_STRING));
}

static nk_status bind_length(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_bytes(nk_operand_type(call, 0)), nk_type_of(NK_INT64));
}

static nk_status bind_bytes(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_type_is_bytes(nk_operand_type(call, 0)), nk_operand_type(call, 0));
}

static nk_status bind_slice(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    for (int i = 0; i < call->function->options; i++) {
        if (nk_option(call, i)->type.id != NK_INT64)
            return nk_bind_refuse(ctx, call);
    }
    if (nk_option(call, 2)->valid && nk_option(call, 2)->value.int64 == 0)
        return NK_FAIL(ctx, NK_INVALID, "the step of a slice cannot be zero");
    return bind_bytes(ctx, call, type);
}

static nk_status run_starts_with(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const nk_string part = *string_option(call);
    const int64_t rows = call->rows;
    uint8_t *out = call->values;
    /* The views hold the first four bytes, which settle most rows without following a pointer. */
    const uint64_t mask = (((uint64_t)1 << 8 * NK_MIN(part.length, 4)) - 1) << 32;
    for (int64_t i = 0; i < rows; i++)
        out[i] = (((strings[i].words[0] ^ part.words[0]) & mask) == 0) & (strings[i].length >= part.length);
    for (uint8_t *at = out; part.length > 4 && (at = memchr(at, 1, (size_t)(out + rows - at))); at++)
        *at = memcmp(nk_string_data(&strings[at - out]), nk_string_data(&part), part.length) == 0;
    return NK_OK;
}

static nk_status run_ends_with(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const char *part = nk_string_data(string_option(call));
    const uint32_t length = string_option(call)->length;
    uint8_t *restrict out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const char *end = nk_string_data(&strings[i]) + strings[i].length;
        out[i] = length == 0 || (strings[i].length >= length && end[-1] == part[length - 1] &&
                                 memcmp(end - length, part, length) == 0);
    }
    return NK_OK;
}

static nk_status run_contains(nk_ctx *ctx, nk_call *call)
{
    const nk_string *part = string_option(call);
    const nk_search_kernels *kernels = NK_KERNELS(nk_search_kernels);
    kernels->contains(call->operands[0].values, call->rows, nk_string_data(part), part->length, call->values);
    return NK_OK;
}

NK_INLINE int64_t count_positions(const nk_string *string, bool is_text)
{
    return is_text ? nk_string_code_points(string) : string->length;
}

static nk_status run_length(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const bool is_text = call->operands[0].type.id == NK_STRING;
    for (int64_t i = 0; i < call->rows; i++)
        ((int64_t *)call->values)[i] = count_positions(&strings[i], is_text);
    return NK_OK;
}

/* Any bound past the longest string acts the same, and then no sum overflows. */
static int64_t slice_option(const nk_call *call, int index, int64_t when_open)
{
    const int64_t far = (int64_t)NK_STRING_MAX_LENGTH + 2;
    const nk_scalar *option = nk_option(call->expr, index);
    const int64_t value = option->valid ? option->value.int64 : when_open;
    return NK_MAX(NK_MIN(value, far), -far);
}

NK_INLINE int64_t resolve_bound(int64_t bound, int64_t count, bool backwards)
{
    return bound < 0 ? NK_MAX(bound + count, -(int64_t)backwards) : NK_MIN(bound, count - backwards);
}

/* Room for results that are no longer than the strings of `operand`. */
static int64_t bytes_of(const nk_call *call, const nk_vector *operand)
{
    const nk_string *strings = operand->values;
    int64_t bytes = 0;
    for (int64_t i = 0; i < call->rows; i++)
        bytes += nk_call_wants(call, i) ? strings[i * nk_row_step(operand)].length : 0;
    return bytes;
}

/* Copies `count` positions, `step` apart, and returns the bytes that they take. */
static int64_t copy_stepping(const nk_walk *text, int64_t at, int64_t step, int64_t count, char *out)
{
    int64_t length = 0;
    for (; count > 0; count--, at = nk_walk_advance(text, at, step)) {
        for (int64_t byte = at, end = nk_walk_advance(text, at, 1); byte < end && length < text->length;
             byte++)
            out[length++] = text->bytes[byte];
    }
    return length;
}

/* Bytes [start, stop), if the string is ASCII up to there. What follows need not be read. */
NK_INLINE bool cut_ascii(const nk_string *string, int64_t start, int64_t stop, nk_string *out)
{
    const uint32_t end = (uint32_t)NK_MIN(stop, string->length);
    const uint32_t begin = (uint32_t)NK_MIN(start, end);
    if (stop <= (int64_t)sizeof string->prefix) {
        const uint64_t head = string->words[0] >> 32 & (((uint64_t)1 << 8 * end) - 1);
        *out = (nk_string){.words = {(end - begin) | head >> 8 * begin << 32, 0}};
        return !(head & 0x80808080U);
    }
    const nk_string head = nk_string_view(nk_string_data(string), end);
    *out = nk_string_view(nk_string_data(string) + begin, end - begin);
    return nk_string_is_ascii(&head);
}

static nk_status run_slice(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const bool is_text = call->expr->type.id == NK_STRING;
    const int64_t step = slice_option(call, 2, 1);
    const bool backwards = step < 0;
    const int64_t start = slice_option(call, 0, backwards ? INT64_MAX : 0);
    const int64_t stop = slice_option(call, 1, backwards ? INT64_MIN : INT64_MAX);
    nk_string *out = call->values;
    char *room = NULL;
    if (step != 1)
        NK_SCRATCH(ctx, room, bytes_of(call, &call->operands[0]));
    const bool from_start = step == 1 && start >= 0 && stop >= 0;
    for (int64_t i = 0; i < call->rows; i++) {
        if (from_start && cut_ascii(&strings[i], start, stop, &out[i]))
            continue;
        const int64_t count = nk_call_wants(call, i) ? count_positions(&strings[i], is_text) : 0;
        const nk_walk text = {nk_string_data(&strings[i]), strings[i].length, count == strings[i].length};
        const int64_t first = resolve_bound(start, count, backwards);
        const int64_t reach = resolve_bound(stop, count, backwards) - first;
        const int64_t at = nk_walk_advance(&text, 0, first);
        if (backwards ? reach >= 0 : reach <= 0) {
            out[i] = (nk_string){0};
        } else if (step == 1) {
            out[i] = nk_string_view(text.bytes + at, (uint32_t)(nk_walk_advance(&text, at, reach) - at));
        } else {
            const int64_t length =
                copy_stepping(&text, at, step, (reach + (backwards ? 1 : -1)) / step + 1, room);
            out[i] = nk_string_view(room, (uint32_t)length);
            room += length;
        }
    }
    return NK_OK;
}

static nk_status run_strip(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const char *characters = nk_string_data(string_option(call));
    const uint32_t character_bytes = string_option(call)->length;
    const bool right = call->expr->function->code == RIGHT;
    bool has_byte[256] = {0};
    for (uint32_t at = 0; at < character_bytes; at++)
        has_byte[(uint8_t)characters[at]] = true;
    for (int64_t i = 0; i < call->rows; i++) {
        nk_walk text = {nk_string_data(&strings[i]), strings[i].length};
        while (text.length && has_byte[(uint8_t)text.bytes[right ? text.length - 1 : 0]]) {
            const int64_t at = right ? nk_walk_advance(&text, text.length, -1) : 0;
            const int64_t bytes = nk_walk_advance(&text, at, 1) - at;
            /* In UTF-8, one code point's bytes never occur inside or across others. */
            if (bytes > 1 && !memmem(characters, character_bytes, text.bytes + at, (size_t)bytes))
                break;
            text.bytes += right ? 0 : bytes;
            text.length -= bytes;
        }
        ((nk_string *)call->values)[i] = nk_string_view(text.bytes, (uint32_t)text.length);
    }
    return NK_OK;
}

/* In registers, for two strings that fit one view together. */
NK_INLINE nk_string joined_inline(const nk_string *a, const nk_string *b)
{
    const unsigned __int128 bytes = ((unsigned __int128)b->words[1] << 64 | (b->words[0] >> 32 << 32))
                                    << 8 * a->length;
    return (nk_string){
        .words = {(a->words[0] + b->length) | (uint64_t)bytes, a->words[1] | (uint64_t)(bytes >> 64)}};
}

static nk_status run_concat(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *left = &call->operands[0];
    const nk_vector *right = &call->operands[1];
    nk_string *out = call->values;
    char *room;
    NK_SCRATCH(ctx, room, bytes_of(call, left) + bytes_of(call, right));
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_string *a = (const nk_string *)left->values + i * nk_row_step(left);
        const nk_string *b = (const nk_string *)right->values + i * nk_row_step(right);
        const uint32_t length = a->length + b->length;
        out[i] = (nk_string){0};
        if (!nk_call_wants(call, i))
            continue;
        if (length <= NK_STRING_INLINE) {
            out[i] = joined_inline(a, b);
            continue;
        }
        if (length > NK_STRING_MAX_LENGTH)
            return nk_call_fail(ctx, call, i, NK_UNSUPPORTED, "is longer than the limit of 2 GiB");
        memcpy(room, nk_string_data(a), a->length);
        memcpy(room + a->length, nk_string_data(b), b->length);
        out[i] = nk_string_view(room, length);
        room += length;
    }
    return NK_OK;
}

const nk_function nk_string_functions[] = {
    {"starts_with", 1, bind_search, run_starts_with, .options = 1},
    {"ends_with", 1, bind_search, run_ends_with, .options = 1, .extra_cost = 8},
    {"contains", 1, bind_search, run_contains, .options = 1, .extra_cost = 25},
    {"length", 1, bind_length, run_length, .extra_cost = 10},
    {"slice", 1, bind_slice, run_slice, .options = 3, .extra_cost = 20},
    {"strip_left", 1, bind_strip, run_strip, LEFT, .options = 1, .extra_cost = 15},
    {"strip_right", 1, bind_strip, run_strip, RIGHT, .options = 1, .extra_cost = 15},
    {"concat", 2, bind_bytes, run_concat, .extra_cost = 40},
    {0},
};
