/* key_hash: an int64 that is not negative, from an earlier one and a key. Keys that are equal, nulls too,
 * give the same in every process. */
#include "expr/function.h"
#include "kernel/keys.h"
#include "kernel/take.h"

static nk_status bind(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (nk_operand_type(call, 0).id != NK_INT64)
        return nk_bind_refuse(ctx, call);
    call->type = nk_type_of(NK_INT64);
    return NK_OK;
}

static nk_status run(nk_ctx *ctx, nk_call *call)
{
    nk_vector flat[2];
    for (int i = 0; i < NK_COUNT(flat); i++)
        NK_TRY(nk_vector_flatten(ctx, &call->operands[i], &flat[i]));
    uint64_t *hashes = call->values;
    NK_TRY(nk_keys_hash(ctx, NK_COUNT(flat), flat, call->rows, hashes));
    for (int64_t row = 0; row < call->rows; row++)
        hashes[row] = nk_hash_word(hashes[row]) >> 1;
    call->result.valid = NULL;
    return NK_OK;
}

const nk_function nk_key_hash_functions[] = {
    {"key_hash", 2, bind, run, .nulls = NK_NULL_NEVER},
    {0},
};
