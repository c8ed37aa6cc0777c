/* Cutting and searching text at places, and for parts, that differ from row to row. */
#include "expr/functions/text.h"
#include "kernel/code_points.h"

static nk_status bind_slice(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    call->type = nk_operand_type(call, 0);
    const bool accepted = call->type.id == NK_STRING && nk_operand_type(call, 1).id == NK_INT64 &&
                          nk_operand_type(call, 2).id == NK_INT64;
    return accepted ? NK_OK : nk_bind_refuse(ctx, call);
}

static nk_status bind_find(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_operand_type(call, 0).id == NK_STRING, nk_type_of(NK_INT64));
}

NK_INLINE const nk_string *string_at(const nk_vector *operand, int64_t row)
{
    return (const nk_string *)operand->values + row * nk_row_step(operand);
}

/* A negative bound counts from the end. */
NK_INLINE int64_t bound_at(const nk_vector *operand, int64_t row, int64_t count)
{
    const int64_t bound = ((const int64_t *)operand->values)[row * nk_row_step(operand)];
    return bound < 0 ? NK_MAX(bound + count, 0) : NK_MIN(bound, count);
}

static nk_status run_slice(nk_ctx *ctx, nk_call *call)
{
    nk_string *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_string *string = string_at(&call->operands[0], i);
        const int64_t count = nk_call_wants(call, i) ? nk_string_code_points(string) : 0;
        const int64_t start = bound_at(&call->operands[1], i, count);
        const int64_t reach = bound_at(&call->operands[2], i, count) - start;
        out[i] = (nk_string){0};
        if (reach > 0) {
            const nk_walk text = {nk_string_data(string), string->length, count == string->length};
            const int64_t at = nk_walk_advance(&text, 0, start);
            out[i] = nk_string_view(text.bytes + at, (uint32_t)(nk_walk_advance(&text, at, reach) - at));
        }
    }
    return NK_OK;
}

static nk_status run_find(nk_ctx *ctx, nk_call *call)
{
    int64_t *out = call->values;
    for (int64_t i = 0; i < call->rows; i++) {
        const nk_string *string = string_at(&call->operands[0], i);
        const nk_string *part = string_at(&call->operands[1], i);
        out[i] = 0;
        if (!nk_call_wants(call, i) || part->length == 0)
            continue;
        const char *text = nk_string_data(string);
        const char *found = part->length > string->length ? NULL
                                                          : nk_find_part(text, text + string->length,
                                                                         nk_string_data(part), part->length);
        out[i] = found ? nk_count_code_points(text, found - text) : -1;
    }
    return NK_OK;
}

const nk_function nk_text_place_functions[] = {
    {"slice_between", 3, bind_slice, run_slice, .extra_cost = 25},
    {"find_text", 2, bind_find, run_find, .extra_cost = 30},
    {0},
};
