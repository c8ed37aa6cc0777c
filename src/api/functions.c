/* Registering a host's functions. */
#include "api/api.h"

static nk_status compute(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                         struct ArrowArray *arguments, struct ArrowArray *out)
{
    const nk_function_callbacks *host = data;
    nk_problem problem = {0};
    const nk_code code = offsets ? host->groups(host->data, count, offsets, arguments, out, &problem)
                                 : host->batch(host->data, count, arguments, out, &problem);
    return nk_api_callback_status(ctx, code, &problem);
}

static void release_callbacks(void *data)
{
    const nk_function_callbacks *host = data;
    if (host->release)
        host->release(host->data);
    nk_free(data);
}

static nk_status read_signature(nk_api_call *call, const nk_function_callbacks *host, nk_user_function *model)
{
    if (!host->name || !host->arguments || !host->result)
        return NK_FAIL(&call->ctx, NK_INVALID, "a function needs a name, arguments and a result");
    if (!!host->row + !!host->batch + !!host->update + !!host->groups != 1)
        return NK_FAIL(&call->ctx, NK_INVALID, "%.100s must set exactly one of row, batch, update and groups",
                       host->name);
    for (; host->arguments[model->argument_count]; model->argument_count++) {
        const int i = model->argument_count;
        if (i < NK_MAX_USER_ARGUMENTS)
            NK_TRY(nk_api_parse_type(call, host->arguments[i], &model->arguments[i]));
    }
    return nk_api_parse_type(call, host->result, &model->result);
}

nk_status nk_api_define_function(nk_api_call *call, const nk_user_function *model)
{
    NK_AUTO(nk_user_function) *function = NULL;
    NK_AUTO(nk_named) *entry = NULL;
    NK_TRY(nk_user_function_new(&call->ctx, model, &function));
    NK_TRY(nk_named_new(&call->ctx, NK_NAMED_FUNCTION, model->name, &entry));
    entry->function = NK_MOVE(function);
    return nk_session_define(&call->ctx, call->session, entry);
}

static nk_status register_function(nk_api_call *call, const nk_function_callbacks *given)
{
    nk_function_callbacks host;
    NK_AUTO_HOST_DATA owned = {given->data, given->release};
    NK_TRY(nk_api_take_callbacks(call, given, sizeof host, &host));
    nk_user_function model = {
        .name = host.name,
        .is_aggregate = host.update || host.groups,
        .compute = host.batch || host.groups ? compute : NULL,
        .plain = host.row ? host.row : host.update,
        .state_size = (int64_t)host.state_size,
        .merge = host.merge,
        .finish = host.finish,
        .release = release_callbacks,
    };
    NK_TRY(read_signature(call, &host, &model));
    NK_ASSIGN_MEMORY(model.data, nk_alloc(&call->ctx, 1, sizeof host));
    memcpy(model.data, &host, sizeof host);
    owned.release = NULL;
    return nk_api_define_function(call, &model);
}

nk_code nk_session_register_function(nk_session *session, const nk_function_callbacks *function,
                                     nk_problem *problem)
{
    NK_API_NEEDS(function, problem);
    NK_API_RETURN(session, problem, register_function(call, function));
}
