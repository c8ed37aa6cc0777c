/* Making pairs, and taking them apart. */
#include "expr/function.h"
#include "expr/pair.h"
#include "kernel/take.h"
#include "kernel/words.h"

enum {
    FIRST,
    SECOND,
};

static nk_status bind_pair(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (nk_type_width(nk_operand_type(call, 0)) > 8 || nk_type_width(nk_operand_type(call, 1)) > 8)
        return nk_bind_refuse(ctx, call);
    call->type = nk_pair_type();
    return NK_OK;
}

static nk_status run_pair(nk_ctx *ctx, nk_call *call)
{
    const uint64_t *words[2];
    uint64_t flips[2] = {0}; /* a 64-bit integer is its order word, but for the sign */
    for (int side = 0; side < 2; side++) {
        nk_vector flat;
        NK_TRY(nk_vector_flatten(ctx, &call->operands[side], &flat));
        words[side] = flat.values;
        flips[side] = flat.type.id == NK_INT64 ? 1ULL << 63 : 0;
        if (flips[side])
            continue;
        uint64_t *ordered;
        NK_SCRATCH(ctx, ordered, call->rows);
        nk_vector_order_words(&flat, true, ordered);
        words[side] = ordered;
    }
    /* The halves of nk_pair_of, apart, so that the loop is vectorised. */
    uint64_t *restrict out = call->values;
    for (int64_t i = 0, rows = call->rows; i < rows; i++) {
        out[2 * i] = words[1][i] ^ flips[1];
        out[2 * i + 1] = words[0][i] ^ flips[0] ^ 1ULL << 63;
    }
    return NK_OK;
}

static nk_status bind_part(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (nk_operand_type(call, 0).id != NK_DECIMAL || !type || nk_type_width(*type) > 8)
        return nk_bind_refuse(ctx, call);
    call->type = *type;
    return NK_OK;
}

static nk_status run_part(nk_ctx *ctx, nk_call *call)
{
    const nk_int128 *pairs = call->operands[0].values;
    const bool is_first = call->expr->function->code == FIRST;
    uint64_t *words;
    NK_SCRATCH(ctx, words, call->rows);
    for (int64_t i = 0, rows = call->rows; i < rows; i++)
        words[i] = is_first ? nk_pair_first(pairs[i]) : nk_pair_second(pairs[i]);
    nk_order_words_to_values(words, call->rows, call->expr->type, call->values);
    return NK_OK;
}

const nk_function nk_pair_functions[] = {
    {"pair", 2, bind_pair, run_pair},
    {"pair_first", 1, bind_part, run_part, .code = FIRST},
    {"pair_second", 1, bind_part, run_part, .code = SECOND},
    {0},
};
