/* Functions of lists: their lengths and, for lists of strings, their items. */
#include "column/packed_list.h"
#include "expr/functions/text.h"
#include "expr/lists.h"

static nk_status bind_length(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return nk_bind_uniform(ctx, call, nk_is_list(nk_operand_type(call, 0)), nk_type_of(NK_INT64));
}

static nk_status bind_with(nk_ctx *ctx, nk_expr *call, nk_type_id option, nk_type_id result)
{
    const bool accepted = nk_is_list_of_strings(nk_operand_type(call, 0)) && nk_option(call, 0)->valid &&
                          nk_option(call, 0)->type.id == option;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(result));
}

static nk_status bind_item(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return bind_with(ctx, call, NK_INT64, NK_STRING);
}

static nk_status bind_join(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return bind_with(ctx, call, NK_STRING, NK_STRING);
}

static nk_status bind_has(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    return bind_with(ctx, call, NK_STRING, NK_BOOL);
}

static nk_status bind_slice(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    bool accepted = nk_is_list_of_strings(nk_operand_type(call, 0));
    for (int i = 0; i < call->function->options; i++)
        accepted = accepted && nk_option(call, i)->valid && nk_option(call, i)->type.id == NK_INT64;
    return nk_bind_uniform(ctx, call, accepted, nk_operand_type(call, 0));
}

NK_INLINE nk_packed_list list_at(const nk_call *call, int64_t row)
{
    return nk_call_wants(call, row) ? nk_packed_list_of((const nk_string *)call->operands[0].values + row)
                                    : (nk_packed_list){0};
}

static nk_status run_length(nk_ctx *ctx, nk_call *call)
{
    for (int64_t i = 0; i < call->rows; i++)
        ((int64_t *)call->values)[i] = list_at(call, i).count;
    return NK_OK;
}

static nk_status run_item(nk_ctx *ctx, nk_call *call)
{
    const int64_t wanted = nk_option(call->expr, 0)->value.int64;
    nk_string *out = call->values;
    bool all_found = true;
    for (int64_t i = 0; i < call->rows; i++) {
        nk_packed_list list = list_at(call, i);
        const int64_t place = wanted < 0 ? wanted + list.count : wanted;
        const bool found = place >= 0 && place < list.count && (!list.valid || list.valid[place]);
        for (int64_t k = 0; found && k < place; k++)
            nk_bytes_take(&list.rest, nk_bytes_varint(&list.rest));
        out[i] = found ? nk_packed_list_next(&list) : (nk_string){0};
        call->valid[i] = found;
        all_found &= found;
    }
    call->result.valid = all_found ? NULL : call->valid;
    return NK_OK;
}

static nk_status run_join(nk_ctx *ctx, nk_call *call)
{
    const nk_string *separator = nk_text_option(call->expr, 0);
    nk_string_writer writer = {0};
    bool all_found = true;
    for (int64_t i = 0; i < call->rows; i++) {
        nk_packed_list list = list_at(call, i);
        const bool found = nk_call_wants(call, i) && !list.valid;
        for (int64_t k = 0; found && k < list.count; k++) {
            const nk_string item = nk_packed_list_next(&list);
            if (k)
                NK_TRY(nk_string_writer_put(ctx, &writer, nk_string_data(separator), separator->length));
            NK_TRY(nk_string_writer_put(ctx, &writer, nk_string_data(&item), item.length));
        }
        ((nk_string *)call->values)[i] = nk_string_writer_finish(&writer);
        call->valid[i] = found;
        all_found &= found;
    }
    call->result.valid = all_found ? NULL : call->valid;
    return NK_OK;
}

static nk_status run_has(nk_ctx *ctx, nk_call *call)
{
    const nk_string *wanted = nk_text_option(call->expr, 0);
    for (int64_t i = 0; i < call->rows; i++) {
        nk_packed_list list = list_at(call, i);
        bool found = false;
        for (int64_t k = 0; k < list.count; k++) {
            const nk_string item = nk_packed_list_next(&list);
            found |= nk_string_equal(&item, wanted) && (!list.valid || list.valid[k]);
        }
        ((uint8_t *)call->values)[i] = found;
    }
    return NK_OK;
}

static int64_t from_front(int64_t bound, int64_t count)
{
    return bound < 0 ? NK_MAX(bound + count, 0) : NK_MIN(bound, count);
}

static nk_status run_slice(nk_ctx *ctx, nk_call *call)
{
    const bool reverses = call->expr->function->options == 0;
    const int64_t start = reverses ? 0 : nk_option(call->expr, 0)->value.int64;
    const int64_t stop = reverses ? INT64_MAX : nk_option(call->expr, 1)->value.int64;
    nk_open_lists all;
    NK_TRY(nk_lists_open(ctx, &call->operands[0], nk_type_of(NK_STRING), &all));
    nk_items kept = {.has_nulls = all.items.valid != NULL};
    NK_SCRATCH(ctx, kept.ends, call->rows);
    NK_SCRATCH(ctx, kept.strings, all.items.length + 1);
    NK_SCRATCH(ctx, kept.valid, all.items.length + 1);
    for (int64_t row = 0, first = 0; row < call->rows; first = all.ends[row++]) {
        const int64_t count = all.ends[row] - first;
        for (int64_t k = from_front(start, count); k < from_front(stop, count); k++) {
            const int64_t at = first + (reverses ? count - 1 - k : k);
            kept.valid[kept.count] = !all.items.valid || all.items.valid[at];
            kept.strings[kept.count++] = ((const nk_string *)all.items.values)[at];
        }
        kept.ends[row] = kept.count;
    }
    return nk_items_pack(ctx, &kept, call->rows, call->values);
}

const nk_function nk_list_functions[] = {
    {"list_length", 1, bind_length, run_length, .extra_cost = 5, .reads_lists = true},
    {"list_item", 1, bind_item, run_item, .options = 1, .nulls = NK_NULL_ADDED, .extra_cost = 15,
     .reads_lists = true},
    {"list_join", 1, bind_join, run_join, .options = 1, .nulls = NK_NULL_ADDED, .extra_cost = 50,
     .reads_lists = true},
    {"list_has", 1, bind_has, run_has, .options = 1, .extra_cost = 25, .reads_lists = true},
    {"list_slice", 1, bind_slice, run_slice, .options = 2, .extra_cost = 50, .reads_lists = true},
    {"list_reverse", 1, bind_slice, run_slice, .extra_cost = 50, .reads_lists = true},
    {0},
};
