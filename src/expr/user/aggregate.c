/* Registered aggregates: with states of their own, or over the held rows of whole groups.
 *
 * An aggregation reads one column, so several arguments travel packed in a binary value: each in turn, a
 * string as its 32-bit length and its bytes. */
#include "expr/user/user.h"
#include "expr/value_list.h"
#include "kernel/take.h"

enum {
    STATE_ALIGNMENT = 8,
    /* The host gets whole groups until there are this many rows. */
    ROWS_PER_CALL = 1 << 16,
};

static const void *value_at(const nk_vector *vector, int64_t row)
{
    return (const char *)vector->values + row * nk_row_step(vector) * nk_type_width(vector->type);
}

static int64_t packed_size(const nk_call *call, int64_t row)
{
    int64_t size = 0;
    for (int i = 0; i < call->expr->argument_count; i++) {
        const nk_vector *operand = &call->operands[i];
        size += nk_type_is_bytes(operand->type)
                    ? (int64_t)sizeof(uint32_t) + ((const nk_string *)value_at(operand, row))->length
                    : nk_type_width(operand->type);
    }
    return size;
}

static void pack_row(const nk_call *call, int64_t row, char *to)
{
    for (int i = 0; i < call->expr->argument_count; i++) {
        const nk_vector *operand = &call->operands[i];
        const nk_string *string = value_at(operand, row);
        if (nk_type_is_bytes(operand->type)) {
            to = mempcpy(to, &string->length, sizeof(uint32_t));
            to = mempcpy(to, nk_string_data(string), string->length);
        } else {
            to = mempcpy(to, value_at(operand, row), (size_t)nk_type_width(operand->type));
        }
    }
}

nk_status nk_user_pack(nk_ctx *ctx, nk_call *call)
{
    int64_t total = 0;
    for (int64_t row = 0; row < call->rows; row++)
        total += packed_size(call, row);
    char *bytes;
    NK_SCRATCH(ctx, bytes, total);
    for (int64_t row = 0; row < call->rows; row++) {
        const int64_t size = packed_size(call, row);
        if (size > NK_STRING_MAX_LENGTH)
            return NK_FAIL(ctx, NK_UNSUPPORTED, "one row of an aggregate's arguments is over 2 GiB");
        pack_row(call, row, bytes);
        ((nk_string *)call->values)[row] = nk_string_view(bytes, (uint32_t)size);
        bytes += size;
    }
    return NK_OK;
}

/* The function's arguments, from the column that it aggregates. */
static nk_status unpack(nk_ctx *ctx, const nk_user_function *function, const nk_vector *column,
                        nk_vector *out)
{
    out[0] = *column;
    if (function->argument_count == 1)
        return NK_OK;
    const int64_t rows = column->length;
    const char **from;
    NK_SCRATCH(ctx, from, rows);
    for (int64_t row = 0; row < rows; row++)
        from[row] = nk_string_data((const nk_string *)column->values + row);
    for (int i = 0; i < function->argument_count; i++) {
        const nk_type type = function->arguments[i];
        const int64_t width = nk_type_width(type);
        char *values;
        NK_SCRATCH(ctx, values, rows * width);
        for (int64_t row = 0; row < rows; row++) {
            if (nk_type_is_bytes(type)) {
                uint32_t length;
                memcpy(&length, from[row], sizeof length);
                ((nk_string *)values)[row] = nk_string_view(from[row] + sizeof length, length);
                from[row] += sizeof length + length;
            } else {
                memcpy(values + row * width, from[row], (size_t)width);
                from[row] += width;
            }
        }
        out[i] = nk_vector_flat(type, rows, values, NULL);
    }
    return NK_OK;
}

static nk_status update_states(nk_ctx *ctx, void *states, const nk_update *update)
{
    const nk_user_function *function = &NK_USER_OF(update->accumulator, accumulator)->given;
    const int64_t rows = update->values.length;
    nk_vector arguments[NK_MAX_USER_ARGUMENTS];
    void **state_of_row;
    NK_TRY(unpack(ctx, function, &update->values, arguments));
    NK_SCRATCH(ctx, state_of_row, rows);
    for (int64_t row = 0; row < rows; row++)
        state_of_row[row] = (char *)states + (int64_t)update->groups[row] * update->accumulator->size;
    return nk_plain_run(ctx, function->plain, rows, state_of_row, function->argument_count, arguments,
                        function->result, NULL);
}

static nk_status merge_states(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    const nk_user_function *function = &NK_USER_OF(merge->accumulator, accumulator)->given;
    const int64_t size = merge->accumulator->size;
    for (int64_t i = 0; i < merge->count; i++)
        function->merge((char *)states + merge->groups[i] * size,
                        (const char *)merge->from + merge->from_groups[i] * size);
    return NK_OK;
}

static nk_status finish_states(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const nk_user_function *function = &NK_USER_OF(finish->accumulator, accumulator)->given;
    const int64_t width = nk_type_width(function->result);
    void **states;
    NK_SCRATCH(ctx, states, finish->count);
    memset(out, 0, (size_t)(finish->count * width));
    for (int64_t first = 0, end; first < finish->count; first = end + 1) {
        for (end = first; end < finish->count && finish->values_seen[end]; end++)
            states[end] = (char *)finish->states + end * finish->accumulator->size;
        NK_TRY(nk_plain_run(ctx, function->finish, end - first, states + first, 0, NULL, function->result,
                            (char *)out + first * width));
    }
    return NK_OK;
}

/* A held row is its value in one word or two, and then its ordinal. */
static int words_per_row(nk_type type)
{
    return nk_type_width(type) > 8 ? 3 : 2;
}

static nk_status hold_rows(nk_ctx *ctx, void *states, const nk_update *update)
{
    const nk_type type = update->values.type;
    const int words = words_per_row(type);
    const size_t width = (size_t)nk_type_width(type);
    for (int64_t row = 0; row < update->values.length; row++) {
        uint64_t *held = NULL;
        NK_TRY(nk_value_list_push(ctx, update->memory, words, (nk_value_block **)states + update->groups[row],
                                  &held));
        held[0] = 0;
        held[words - 1] = (uint64_t)update->ordinals[row];
        memcpy(held, value_at(&update->values, row), width);
        if (nk_type_is_bytes(type))
            NK_TRY(nk_state_keep_string(ctx, update->memory, (nk_string *)held));
    }
    return NK_OK;
}

static nk_status copy_in_order(nk_ctx *ctx, const nk_value_block *list, int64_t rows, nk_type type, char *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int words = words_per_row(type);
    uint64_t *held;
    NK_SCRATCH(ctx, held, rows * words);
    NK_TRY(nk_value_list_copy_in_order(ctx, list, rows, words, held));
    const size_t width = (size_t)nk_type_width(type);
    for (int64_t row = 0; row < rows; row++)
        memcpy(out + (size_t)row * width, held + row * words, width);
    return NK_OK;
}

/* Groups [first, end), none of them empty. Their results' strings stay in ctx->scratch. */
static nk_status compute_groups(nk_ctx *ctx, const nk_finish *finish, int64_t first, int64_t end, void *out)
{
    const nk_user *user = NK_USER_OF(finish->accumulator, accumulator);
    const int64_t count = end - first;
    NK_AUTO_FREE int64_t *offsets = NULL;
    NK_AUTO_FREE char *values = NULL;
    NK_NEW(ctx, offsets, count + 1);
    offsets[0] = 0;
    for (int64_t i = 0; i < count; i++)
        offsets[i + 1] = offsets[i] + finish->values_seen[first + i];
    const int64_t width = nk_type_width(finish->type);
    NK_NEW(ctx, values, offsets[count] * width);
    for (int64_t i = 0; i < count; i++)
        NK_TRY(copy_in_order(ctx, nk_value_list_of(finish, first + i), offsets[i + 1] - offsets[i],
                             finish->type, values + offsets[i] * width));
    const nk_vector column = nk_vector_flat(finish->type, offsets[count], values, NULL);
    nk_vector arguments[NK_MAX_USER_ARGUMENTS];
    NK_TRY(unpack(ctx, &user->given, &column, arguments));
    NK_AUTO_FREE uint8_t *unwanted = NULL;
    if (!finish->valid)
        NK_NEW(ctx, unwanted, count);
    return nk_user_run_compute(ctx, user, arguments, count, offsets,
                               (char *)out + first * nk_type_width(user->given.result),
                               unwanted ? unwanted : finish->valid + first);
}

static nk_status finish_groups(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const nk_type result = NK_USER_OF(finish->accumulator, accumulator)->given.result;
    memset(out, 0, (size_t)(finish->count * nk_type_width(result)));
    for (int64_t first = 0; first < finish->count;) {
        int64_t end = first;
        for (int64_t rows = 0; end < finish->count && finish->values_seen[end] && rows < ROWS_PER_CALL; end++)
            rows += finish->values_seen[end];
        if (end > first) {
            const nk_arena_mark mark = nk_arena_position(&ctx->scratch);
            NK_TRY(nk_ctx_check(ctx));
            NK_TRY(compute_groups(ctx, finish, first, end, out));
            if (!nk_type_is_bytes(result))
                nk_arena_rewind(&ctx->scratch, mark);
        }
        first = NK_MAX(end, first + 1);
    }
    return NK_OK;
}

void nk_user_aggregate_init(nk_user *user)
{
    nk_user_function *function = &user->given;
    const nk_type column = function->argument_count == 1 ? function->arguments[0] : nk_type_of(NK_BINARY);
    const bool holds_rows = function->compute != NULL;
    const int size = (int)(function->state_size + STATE_ALIGNMENT - 1) / STATE_ALIGNMENT * STATE_ALIGNMENT;
    user->accumulator = holds_rows
                            ? (nk_accumulator){sizeof(nk_value_block *), hold_rows,     NULL,
                                               nk_value_lists_merge,     NK_STATE_LIST, words_per_row(column)}
                            : (nk_accumulator){size, update_states, NULL, merge_states, NK_STATE_WORDS};
    user->method = (nk_aggregate_method){function->result, &user->accumulator,
                                         holds_rows ? finish_groups : finish_states,
                                         .adds_nulls = !function->gives_no_null};
    user->aggregate = (nk_aggregate){
        .name = user->name,
        .needs_order = holds_rows,
        .owner = function,
        .own_method = &user->method,
        .own_type = column,
    };
}
