/* The life of a registered function, and its calls as a scalar function. */
#include <stdio.h>

#include "column/carried.h"
#include "expr/rewrite.h"
#include "expr/user/user.h"
#include "kernel/read_array.h"
#include "kernel/take.h"

enum {
    PLAIN_COST = 10,
    COMPUTE_COST = 40,
};

typedef struct {
    nk_prepared base;
    nk_user_function *function;
} held_function;

static void let_go(nk_prepared *prepared)
{
    nk_user_function_unref(((held_function *)prepared)->function);
}

static nk_status bind_call(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_user_function *function = &NK_USER_OF(call->function, scalar)->given;
    for (int i = 0; i < function->argument_count; i++) {
        if (!nk_type_equal(nk_operand_type(call, i), function->arguments[i]))
            return nk_bind_refuse(ctx, call);
    }
    call->type = function->is_aggregate ? nk_type_of(NK_BINARY) : function->result;
    call->can_fail = !function->is_aggregate;
    NK_TRY(nk_bind_prepare(ctx, call, sizeof(held_function), let_go));
    ((held_function *)call->prepared)->function = nk_user_function_ref(function);
    return NK_OK;
}

typedef struct {
    struct ArrowArray items[NK_MAX_USER_ARGUMENTS];
} arrow_arguments;

static void release_arguments(arrow_arguments *arguments)
{
    for (int i = 0; i < NK_MAX_USER_ARGUMENTS; i++) {
        if (arguments->items[i].release)
            arguments->items[i].release(&arguments->items[i]);
    }
}

nk_status nk_user_run_compute(nk_ctx *ctx, const nk_user *user, const nk_vector *arguments, int64_t count,
                              const int64_t *offsets, void *values, uint8_t *valid)
{
    const nk_user_function *function = &user->given;
    __attribute__((cleanup(release_arguments))) arrow_arguments arrays = {0};
    for (int i = 0; i < function->argument_count; i++)
        NK_TRY(nk_vectors_to_arrow(ctx, arguments[i].type, 1, &arguments[i], NULL, &arrays.items[i]));

    struct ArrowArray given = {0};
    const nk_status status = function->compute(ctx, function->data, count, offsets, arrays.items, &given);
    if (status != NK_OK) {
        if (given.release)
            given.release(&given);
        nk_error_prefix(ctx, "%s", function->name);
        return status;
    }
    if (!given.release)
        return NK_FAIL(ctx, NK_INVALID, "%s gave no result", function->name);
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_arrow_import(ctx, &user->result_schema, &given, &array));
    if (array->length != count)
        return NK_FAIL(ctx, NK_INVALID, "%s gave %lld values for %lld %s", function->name,
                       (long long)array->length, (long long)count, offsets ? "groups" : "rows");
    nk_vector result;
    NK_TRY(nk_array_read(ctx, array, NULL, 0, count, &result));
    nk_vector_write(&result, values, valid);
    if (function->gives_no_null && memchr(valid, 0, (size_t)count))
        return NK_FAIL(ctx, NK_INVALID, "%s gave a null", function->name);
    return nk_type_is_bytes(result.type) ? nk_strings_keep(ctx, &ctx->scratch, values, valid, count) : NK_OK;
}

static nk_status run_on_values(nk_ctx *ctx, const nk_user *user, const nk_vector *arguments, int64_t rows,
                               void *values, uint8_t *valid)
{
    const nk_user_function *function = &user->given;
    if (function->compute)
        return nk_user_run_compute(ctx, user, arguments, rows, NULL, values, valid);
    memset(valid, 1, (size_t)rows);
    return nk_plain_run(ctx, function->plain, rows, NULL, function->argument_count, arguments,
                        function->result, values);
}

/* Runs on the `count` rows at `kept` alone, and makes the others null. */
static nk_status run_on_some(nk_ctx *ctx, const nk_user *user, nk_vector *arguments, const uint32_t *kept,
                             int64_t count, nk_call *call)
{
    const size_t width = (size_t)nk_type_width(call->expr->type);
    char *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, count * (int64_t)width);
    NK_SCRATCH(ctx, valid, count);
    for (int i = 0; i < user->given.argument_count; i++)
        NK_TRY(nk_vector_take(ctx, &arguments[i], kept, count, &arguments[i]));
    if (count)
        NK_TRY(run_on_values(ctx, user, arguments, count, values, valid));
    memset(call->values, 0, (size_t)call->rows * width);
    memset(call->valid, 0, (size_t)call->rows);
    for (int64_t i = 0; i < count; i++) {
        memcpy((char *)call->values + kept[i] * width, values + (size_t)i * width, width);
        call->valid[kept[i]] = valid[i];
    }
    return NK_OK;
}

static nk_status run_call(nk_ctx *ctx, nk_call *call)
{
    const nk_user *user = NK_USER_OF(call->expr->function, scalar);
    nk_vector arguments[NK_MAX_USER_ARGUMENTS];
    for (int i = 0; i < user->given.argument_count; i++) {
        NK_TRY(nk_vector_flatten(ctx, &call->operands[i], &arguments[i]));
        arguments[i].valid = NULL;
    }
    if (call->result.valid && memchr(call->result.valid, 0, (size_t)call->rows)) {
        uint32_t *kept;
        NK_SCRATCH(ctx, kept, call->rows);
        const int64_t count = nk_mask_positions(call->result.valid, call->rows, kept);
        NK_TRY(run_on_some(ctx, user, arguments, kept, count, call));
    } else {
        NK_TRY(run_on_values(ctx, user, arguments, call->rows, call->values, call->valid));
    }
    call->result.valid = memchr(call->valid, 0, (size_t)call->rows) ? call->valid : NULL;
    return NK_OK;
}

static nk_status check_model(nk_ctx *ctx, const nk_user_function *model)
{
    if (!model->name || !*model->name || strlen(model->name) > NK_MAX_USER_NAME)
        return NK_FAIL(ctx, NK_INVALID, "a function needs a name of 1 to %d bytes", NK_MAX_USER_NAME);
    if (model->argument_count < 1 || model->argument_count > NK_MAX_USER_ARGUMENTS)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s must take 1 to %d arguments", model->name,
                       NK_MAX_USER_ARGUMENTS);
    if (model->compute)
        return NK_OK;
    if (!model->plain || (model->is_aggregate && (!model->merge || !model->finish)))
        return NK_FAIL(ctx, NK_INVALID, "%s lacks a function to call", model->name);
    if (model->is_aggregate && (model->state_size < 1 || model->state_size > NK_MAX_USER_STATE))
        return NK_FAIL(ctx, NK_INVALID, "the state of %s must have 1 to %d bytes", model->name,
                       NK_MAX_USER_STATE);
    return nk_plain_check(ctx, model);
}

nk_status nk_user_function_new(nk_ctx *ctx, const nk_user_function *model, nk_user_function **out)
{
    static const char prefix[] = "user_";
    nk_user *user = nk_alloc_zeroed(ctx, 1, sizeof *user);
    if (!user) {
        if (model->release)
            model->release(model->data);
        return NK_NO_MEMORY;
    }
    user->given = *model;
    atomic_init(&user->references, 1);
    NK_AUTO(nk_user_function) *function = &user->given;
    NK_TRY(check_model(ctx, model));
    NK_TRY(nk_arrow_export_type(ctx, model->result, &user->result_schema));
    (void)snprintf(user->name, sizeof user->name, "%s%s", prefix, model->name);
    function->name = user->name + strlen(prefix);
    function->gives_no_null |= !model->compute;
    user->scalar = (nk_function){.name = user->name,
                                 .operands = model->argument_count,
                                 .bind = bind_call,
                                 .run = model->is_aggregate ? nk_user_pack : run_call,
                                 .nulls = function->gives_no_null || model->is_aggregate ? NK_NULL_IF_ANY
                                                                                         : NK_NULL_ADDED,
                                 .extra_cost = model->compute ? COMPUTE_COST : PLAIN_COST,
                                 .reads_lists = true};
    if (model->is_aggregate)
        nk_user_aggregate_init(user);
    *out = NK_MOVE(function);
    return NK_OK;
}

nk_user_function *nk_user_function_ref(const nk_user_function *function)
{
    if (function)
        atomic_fetch_add_explicit(&((nk_user *)function)->references, 1, memory_order_relaxed);
    return (nk_user_function *)function;
}

void nk_user_function_unref(nk_user_function *function)
{
    nk_user *user = (nk_user *)function;
    if (!user || atomic_fetch_sub(&user->references, 1) != 1)
        return;
    if (user->result_schema.release)
        user->result_schema.release(&user->result_schema);
    if (function->release)
        function->release(function->data);
    nk_free(user);
}

nk_status nk_user_call(nk_ctx *ctx, const nk_user_function *function, nk_expr *const *arguments, int32_t tag,
                       nk_expr **out)
{
    if (function->is_aggregate && function->argument_count == 1) {
        *out = nk_expr_ref(arguments[0]);
        return NK_OK;
    }
    return nk_expr_call_of(ctx, &((const nk_user *)function)->scalar, arguments, tag, out);
}

const nk_aggregate *nk_user_aggregate(const nk_user_function *function)
{
    return function->is_aggregate ? &((const nk_user *)function)->aggregate : NULL;
}
