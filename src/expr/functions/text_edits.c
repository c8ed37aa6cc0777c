/* Padding and repeating strings, and finding, counting and replacing their literal parts. */
#include "expr/functions/text.h"
#include "kernel/code_points.h"
#include "kernel/search.h"

enum {
    LEFT,
    RIGHT,
    BOTH,
    AFTER_SIGN,
};

enum {
    SHORT_RESULT = 256
};

static nk_status bind_pad(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_takes_text(call, "is") && nk_string_code_points(nk_text_option(call, 1)) == 1;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_STRING));
}

static nk_status bind_repeat(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_type_of(NK_STRING);
    return nk_takes_text(call, "") && nk_operand_type(call, 1).id == NK_INT64 ? NK_OK
                                                                              : nk_bind_refuse(ctx, call);
}

static nk_status bind_find(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_takes_text(call, "snn"), nk_type_of(NK_INT64));
}

static nk_status bind_count(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_takes_text(call, "s") && nk_text_option(call, 0)->length;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_INT64));
}

static nk_status bind_replace(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const bool accepted = nk_takes_text(call, "ssi") && nk_text_option(call, 0)->length;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_STRING));
}

NK_INLINE nk_status put_copies(nk_ctx *ctx, nk_string_writer *writer, const nk_string *part, int64_t count)
{
    if (count <= 0 || part->length == 0)
        return NK_OK;
    const int64_t bytes = NK_MIN(count, (int64_t)NK_STRING_MAX_LENGTH + 1) * part->length;
    NK_TRY(nk_string_writer_reserve(ctx, writer, bytes));
    if (part->length == 1)
        memset(writer->next, part->bytes[0], (size_t)bytes);
    else if (part->length <= NK_STRING_INLINE) /* what is too much is overwritten, or falls in the padding */
        for (int64_t at = 0; at < bytes; at += part->length)
            memcpy(writer->next + at, part->bytes, NK_STRING_INLINE);
    else
        for (int64_t at = 0; at < bytes; at += part->length)
            memcpy(writer->next + at, part->pointer, part->length);
    writer->next += bytes;
    return NK_OK;
}

/* For a result that is held inline, and a filler of one byte. This never goes through memory. */
NK_INLINE nk_string pad_inline(const nk_string *string, char filler, int64_t before, int64_t lack)
{
    typedef unsigned __int128 bits;
    const bits one = 1, text = ((bits)string->words[1] << 64 | string->words[0]) >> 32;
    const bits fillers = (bits)-1 / 0xff * (uint8_t)filler & ((one << 8 * (string->length + lack)) - 1);
    const bits padded = (fillers & ~(((one << 8 * string->length) - 1) << 8 * before)) | text << 8 * before;
    return (nk_string){
        .words = {(uint64_t)(padded << 32) | (uint64_t)(string->length + lack), (uint64_t)(padded >> 32)}};
}

static nk_status run_pad(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const int64_t width = NK_MAX(nk_option(call->expr, 0)->value.int64, 0);
    const nk_string *filler = nk_text_option(call->expr, 1);
    const int side = call->expr->function->code;
    nk_string *out = call->values;
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        const int64_t lack = nk_call_wants(call, i) ? width - nk_string_code_points(&strings[i]) : 0;
        out[i] = strings[i];
        if (lack <= 0)
            continue;
        const char *bytes = nk_string_data(&strings[i]);
        const int64_t before = side == RIGHT ? 0 : side == BOTH ? lack / 2 + (lack & width & 1) : lack;
        const int sign = side == AFTER_SIGN && (*bytes == '-' || *bytes == '+');
        if (!sign && filler->length == 1 && lack <= NK_STRING_INLINE - (int64_t)strings[i].length) {
            out[i] = pad_inline(&strings[i], filler->bytes[0], before, lack);
            continue;
        }
        if (sign)
            NK_TRY(nk_string_writer_put(ctx, &writer, bytes, 1));
        NK_TRY(put_copies(ctx, &writer, filler, before));
        NK_TRY(nk_string_writer_put(ctx, &writer, bytes + sign, strings[i].length - sign));
        NK_TRY(put_copies(ctx, &writer, filler, lack - before));
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

/* The same few times for every row, so that one block has room for all. */
static nk_status repeat_evenly(nk_ctx *ctx, nk_call *call, int64_t count, int64_t longest)
{
    const nk_string *restrict strings = call->operands[0].values;
    nk_string *restrict out = call->values;
    char *next;
    NK_SCRATCH(ctx, next, call->rows * count * longest);
    for (int64_t i = 0, rows = call->rows; i < rows; i++) {
        const int64_t length = strings[i].length;
        const char *bytes = nk_string_data(&strings[i]);
        const char *start = next;
        for (int64_t copy = 0; copy < count; copy++, next += length) {
            if (length <= NK_STRING_INLINE)
                memcpy(next, bytes, NK_STRING_INLINE);
            else
                memcpy(next, bytes, (size_t)length);
        }
        out[i] = nk_string_view(start, (uint32_t)(next - start));
    }
    return NK_OK;
}

static nk_status run_repeat(nk_ctx *ctx, nk_call *call)
{
    const nk_vector *strings = &call->operands[0], *counts = &call->operands[1];
    const int64_t count = *(const int64_t *)counts->values;
    if (counts->shape == NK_CONSTANT && count > 0 && count <= SHORT_RESULT) {
        uint32_t longest = 0;
        for (int64_t i = 0; i < call->rows; i++)
            longest = NK_MAX(longest, ((const nk_string *)strings->values)[i].length);
        if (count * longest <= SHORT_RESULT)
            return repeat_evenly(ctx, call, count, longest);
    }
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        if (nk_call_wants(call, i))
            NK_TRY(put_copies(ctx, &writer, (const nk_string *)strings->values + i * nk_row_step(strings),
                              ((const int64_t *)counts->values)[i * nk_row_step(counts)]));
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

NK_INLINE int64_t resolve_bound(const nk_scalar *bound, int64_t count, int64_t when_open)
{
    if (!bound->valid)
        return when_open;
    return bound->value.int64 < 0 ? NK_MAX(bound->value.int64 + count, 0) : bound->value.int64;
}

static nk_status run_find(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const char *part = nk_string_data(nk_text_option(call->expr, 0));
    const int64_t length = nk_text_option(call->expr, 0)->length;
    const bool last = call->expr->function->code == RIGHT;
    int64_t *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const int64_t count = nk_string_code_points(&strings[i]);
        const nk_walk text = {nk_string_data(&strings[i]), strings[i].length, count == strings[i].length};
        const int64_t start = resolve_bound(nk_option(call->expr, 1), count, 0);
        const int64_t stop = NK_MIN(resolve_bound(nk_option(call->expr, 2), count, count), count);
        out[i] = start > stop ? -1 : last ? stop : start;
        if (start > stop || length == 0)
            continue;
        const char *begin = text.bytes + nk_walk_advance(&text, 0, start);
        const char *end = text.bytes + nk_walk_advance(&text, text.length, stop - count);
        const char *at =
            last ? nk_find_last_part(begin, end, part, length) : nk_find_part(begin, end, part, length);
        out[i] =
            !at ? -1 : start + (text.one_byte_each ? at - begin : nk_count_code_points(begin, at - begin));
    }
    return NK_OK;
}

static nk_status run_count(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const char *part = nk_string_data(nk_text_option(call->expr, 0));
    const int64_t length = nk_text_option(call->expr, 0)->length;
    for (int64_t i = 0; i < call->rows; i++) {
        const char *at = nk_string_data(&strings[i]), *end = at + strings[i].length;
        int64_t count = 0;
        if (length == 1)
            for (; at < end; at++)
                count += *at == *part;
        else
            for (; (at = nk_find_part(at, end, part, length)); at += length)
                count++;
        ((int64_t *)call->values)[i] = count;
    }
    return NK_OK;
}

/* Every byte `part` becomes `other`, so that no length changes. */
static nk_status replace_bytes(nk_ctx *ctx, nk_call *call, char part, char other)
{
    typedef char block __attribute__((vector_size(8)));
    const nk_string *strings = call->operands[0].values;
    nk_string *out = call->values;
    nk_string_writer writer = {0};
    for (int64_t i = 0, rows = call->rows; i < rows; i++) {
        const int64_t length = strings[i].length, reach = NK_MAX(length, NK_STRING_INLINE);
        const char *bytes = nk_string_data(&strings[i]);
        NK_TRY(nk_string_writer_reserve(ctx, &writer, reach));
        char *to = writer.next;
        for (int64_t next = 0; next < reach; next += 8) {
            const int64_t at = NK_MIN(next, reach - 8);
            block some;
            memcpy(&some, bytes + at, sizeof some);
            some ^= (block)(some == part) & (char)(part ^ other);
            memcpy(to + at, &some, sizeof some);
        }
        writer.next += length;
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

static nk_status run_replace(nk_ctx *ctx, nk_call *call)
{
    const nk_string *strings = call->operands[0].values;
    const nk_string *part = nk_text_option(call->expr, 0), *other = nk_text_option(call->expr, 1);
    const int64_t limit = nk_limit_option(call->expr, 2);
    if (part->length == 1 && other->length == 1 && limit == INT64_MAX)
        return replace_bytes(ctx, call, part->bytes[0], other->bytes[0]);
    nk_string *out = call->values;
    uint8_t *has_part;
    NK_SCRATCH(ctx, has_part, call->rows);
    NK_KERNELS(nk_search_kernels)
        ->contains(strings, call->rows, nk_string_data(part), part->length, has_part);
    nk_string_writer writer = {0};
    for (int64_t i = 0; i < call->rows; i++) {
        out[i] = strings[i];
        if (!has_part[i] || !nk_call_wants(call, i))
            continue;
        const char *rest = nk_string_data(&strings[i]), *end = rest + strings[i].length;
        for (int64_t left = limit; left > 0; left--) {
            const char *at = nk_find_part(rest, end, nk_string_data(part), part->length);
            if (!at)
                break;
            NK_TRY(nk_string_writer_put(ctx, &writer, rest, at - rest));
            NK_TRY(nk_string_writer_put(ctx, &writer, nk_string_data(other), other->length));
            rest = at + part->length;
        }
        NK_TRY(nk_string_writer_put(ctx, &writer, rest, end - rest));
        out[i] = nk_string_writer_finish(&writer);
    }
    return NK_OK;
}

const nk_function nk_text_edit_functions[] = {
    {"pad_left", 1, bind_pad, run_pad, LEFT, .options = 2, .extra_cost = 30},
    {"pad_right", 1, bind_pad, run_pad, RIGHT, .options = 2, .extra_cost = 30},
    {"pad_both", 1, bind_pad, run_pad, BOTH, .options = 2, .extra_cost = 30},
    {"pad_number", 1, bind_pad, run_pad, AFTER_SIGN, .options = 2, .extra_cost = 30},
    {"repeat", 2, bind_repeat, run_repeat, .extra_cost = 40},
    {"find", 1, bind_find, run_find, LEFT, .options = 3, .extra_cost = 30},
    {"find_last", 1, bind_find, run_find, RIGHT, .options = 3, .extra_cost = 30},
    {"count_parts", 1, bind_count, run_count, .options = 1, .extra_cost = 30},
    {"replace", 1, bind_replace, run_replace, .options = 3, .extra_cost = 50},
    {0},
};
