/* Sums and means. */
#include "expr/accumulator.h"
#include "kernel/take.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

static nk_status update_integers(nk_ctx *ctx, void *states, const nk_update *update)
{
    uint64_t *restrict sums = states;
    const uint32_t *groups = update->groups;
    const int64_t count = update->values.length;
    if (update->values.type.id == NK_INT32) {
        const int32_t *narrow = update->values.values;
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            sums[groups[i]] += (uint64_t)narrow[i];
        return NK_OK;
    }
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, &update->values, &values));
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        sums[groups[i]] += (uint64_t)values[i];
    return NK_OK;
}

static nk_status reduce_integers(nk_ctx *ctx, void *state, const nk_vector *vector)
{
    if (vector->type.id == NK_BOOL) {
        *(uint64_t *)state += (uint64_t)nk_mask_count(vector->values, vector->length);
        return NK_OK;
    }
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, vector, &values));
    *(uint64_t *)state += NK_KERNELS(nk_word_kernels)->sum_integers(values, vector->length);
    return NK_OK;
}

static nk_status merge_integers(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++)
        ((uint64_t *)states)[merge->groups[i]] += ((const uint64_t *)merge->from)[merge->from_groups[i]];
    return NK_OK;
}

static nk_status finish_integers(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    memcpy(out, finish->states, (size_t)finish->count * sizeof(uint64_t));
    return NK_OK;
}

static nk_status update_floats(nk_ctx *ctx, void *states, const nk_update *update)
{
    const double *values;
    NK_TRY(nk_vector_as_double(ctx, &update->values, &values));
    nk_float_sum *restrict sums = states;
    const uint32_t *groups = update->groups;
    const int64_t count = update->values.length;
    NK_KERNELS(nk_word_kernels)->add_floats(values, groups, count, sums);
    return NK_OK;
}

static nk_status reduce_floats(nk_ctx *ctx, void *state, const nk_vector *vector)
{
    const double *values;
    NK_TRY(nk_vector_as_double(ctx, vector, &values));
    NK_KERNELS(nk_word_kernels)->sum_floats(values, vector->length, state);
    return NK_OK;
}

static nk_status merge_floats(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        const nk_float_sum from = ((const nk_float_sum *)merge->from)[merge->from_groups[i]];
        nk_float_sum *sum = (nk_float_sum *)states + merge->groups[i];
        nk_float_sum_add(sum, from.high);
        sum->low += from.low;
    }
    return NK_OK;
}

static nk_status finish_floats(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t i = 0; i < finish->count; i++)
        ((double *)out)[i] = nk_float_sum_value(((const nk_float_sum *)finish->states)[i]);
    return NK_OK;
}

static nk_status finish_mean(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    NK_TRY(finish_floats(ctx, finish, out));
    for (int64_t i = 0; i < finish->count; i++)
        ((double *)out)[i] /= (double)finish->values_seen[i];
    return NK_OK;
}

/* The mean of integers comes from their exact sum, in 128 bits, which is also quicker than a float sum. */

static nk_status update_wide(nk_ctx *ctx, void *states, const nk_update *update)
{
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, &update->values, &values));
    nk_int128 *restrict sums = states;
    const uint32_t *groups = update->groups;
    const int64_t count = update->values.length;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        sums[groups[i]] += values[i];
    return NK_OK;
}

static nk_status reduce_wide(nk_ctx *ctx, void *state, const nk_vector *vector)
{
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, vector, &values));
    *(nk_int128 *)state += NK_KERNELS(nk_word_kernels)->sum_exactly(values, vector->length);
    return NK_OK;
}

static nk_status merge_wide(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++)
        ((nk_int128 *)states)[merge->groups[i]] += ((const nk_int128 *)merge->from)[merge->from_groups[i]];
    return NK_OK;
}

static nk_status finish_wide_mean(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t i = 0; i < finish->count; i++) {
        const nk_int128 sum = ((const nk_int128 *)finish->states)[i];
        const double total = sum == (int64_t)sum ? (double)(int64_t)sum : (double)sum;
        ((double *)out)[i] = total / (double)finish->values_seen[i];
    }
    return NK_OK;
}

static nk_status decimal_overflow(nk_ctx *ctx)
{
    return NK_FAIL(ctx, NK_OVERFLOW, "a sum of decimals needs more than %d digits", NK_MAX_DECIMAL_PRECISION);
}

static nk_status update_decimals(nk_ctx *ctx, void *states, const nk_update *update)
{
    const nk_int128 *values = update->values.values;
    bool overflow = false;
    for (int64_t i = 0; i < update->values.length; i++) {
        nk_int128 *sum = (nk_int128 *)states + update->groups[i];
        overflow |= __builtin_add_overflow(*sum, values[i], sum);
    }
    return overflow ? decimal_overflow(ctx) : NK_OK;
}

static nk_status reduce_decimals(nk_ctx *ctx, void *state, const nk_vector *vector)
{
    nk_int128 sum = *(nk_int128 *)state;
    bool overflow = false;
    for (int64_t i = 0; i < vector->length; i++)
        overflow |= __builtin_add_overflow(sum, ((const nk_int128 *)vector->values)[i], &sum);
    *(nk_int128 *)state = sum;
    return overflow ? decimal_overflow(ctx) : NK_OK;
}

static nk_status merge_decimals(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    bool overflow = false;
    for (int64_t i = 0; i < merge->count; i++) {
        nk_int128 *sum = (nk_int128 *)states + merge->groups[i];
        overflow |=
            __builtin_add_overflow(*sum, ((const nk_int128 *)merge->from)[merge->from_groups[i]], sum);
    }
    return overflow ? decimal_overflow(ctx) : NK_OK;
}

static nk_status finish_decimals(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const nk_int128 bound = (nk_int128)10000000000000000000U * 10000000000000000000U;
    const nk_int128 *sums = finish->states;
    for (int64_t i = 0; i < finish->count; i++) {
        if (sums[i] >= bound || sums[i] <= -bound)
            return decimal_overflow(ctx);
        ((nk_int128 *)out)[i] = sums[i];
    }
    return NK_OK;
}

/* No number of rows overflows 128 bits, so only the result needs a check, and their order does not show. */
static nk_status finish_checked(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const nk_int128 *sums = finish->states;
    for (int64_t i = 0; i < finish->count; i++) {
        if (sums[i] != (int64_t)sums[i])
            return NK_FAIL(ctx, NK_OVERFLOW,
                           "a sum needs more than 64 bits; cast its values to decimals or floats");
        ((int64_t *)out)[i] = (int64_t)sums[i];
    }
    return NK_OK;
}

static const nk_accumulator INTEGERS = {sizeof(uint64_t), update_integers, reduce_integers, merge_integers,
                                        NK_STATE_WORDS};
const nk_accumulator nk_float_sums = {sizeof(nk_float_sum), update_floats, reduce_floats, merge_floats,
                                      NK_STATE_WORDS};
static const nk_accumulator WIDE = {sizeof(nk_int128), update_wide, reduce_wide, merge_wide, NK_STATE_WORDS};
static const nk_accumulator DECIMALS = {sizeof(nk_int128), update_decimals, reduce_decimals, merge_decimals,
                                        NK_STATE_WORDS};

bool nk_bind_sum(nk_type type, nk_aggregate_method *out)
{
    if (nk_type_is_float(type))
        *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_float_sums, finish_floats};
    else if (nk_aggregate_is_numeric(type))
        *out = (nk_aggregate_method){nk_aggregate_widest(type), &INTEGERS, finish_integers};
    else if (type.id == NK_DURATION)
        *out = (nk_aggregate_method){type, &INTEGERS, finish_integers};
    else if (type.id == NK_DECIMAL)
        *out = (nk_aggregate_method){nk_type_decimal(NK_MAX_DECIMAL_PRECISION, type.scale), &DECIMALS,
                                     finish_decimals};
    else
        return false;
    out->ignores_count = true;
    return true;
}

bool nk_bind_checked_sum(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){type, &WIDE, finish_checked};
    out->ignores_count = true;
    return type.id == NK_INT64 || type.id == NK_DURATION;
}

bool nk_bind_mean(nk_type type, nk_aggregate_method *out)
{
    if (nk_type_is_float(type) || type.id == NK_UINT64)
        *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_float_sums, finish_mean};
    else
        *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &WIDE, finish_wide_mean};
    return nk_aggregate_is_numeric(type);
}
