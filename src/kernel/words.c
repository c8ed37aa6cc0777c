/* Conversions between values and words. */
#include "kernel/words.h"

#include "kernel/word_loops.h"

#define SIGN_BIT ((uint64_t)1 << 63)

bool nk_type_is_word_integer(nk_type type)
{
    return nk_type_is_integer(nk_type_of(nk_type_storage(type)));
}

nk_status nk_vector_as_int64(nk_ctx *ctx, const nk_vector *vector, const int64_t **out)
{
    assert(vector->shape == NK_FLAT && nk_type_is_word_integer(vector->type));
    if (nk_type_width(vector->type) == 8) {
        *out = vector->values;
        return NK_OK;
    }
    int64_t *wide;
    NK_SCRATCH(ctx, wide, vector->length);
    NK_KERNELS(nk_word_kernels)->widen(vector->values, nk_type_storage(vector->type), vector->length, wide);
    *out = wide;
    return NK_OK;
}

static void widen_floats(const float *values, int64_t count, double *out)
{
    for (int64_t i = 0; i < count; i++)
        out[i] = values[i];
}

nk_status nk_vector_as_double(nk_ctx *ctx, const nk_vector *vector, const double **out)
{
    assert(vector->shape == NK_FLAT);
    if (vector->type.id == NK_FLOAT64) {
        *out = vector->values;
        return NK_OK;
    }
    double *doubles;
    NK_SCRATCH(ctx, doubles, vector->length);
    *out = doubles;
    if (vector->type.id == NK_FLOAT32) {
        widen_floats(vector->values, vector->length, doubles);
        return NK_OK;
    }
    const int64_t *integers;
    NK_TRY(nk_vector_as_int64(ctx, vector, &integers));
    const bool is_unsigned = vector->type.id == NK_UINT64;
    for (int64_t i = 0; i < vector->length; i++)
        doubles[i] = is_unsigned ? (double)(uint64_t)integers[i] : (double)integers[i];
    return NK_OK;
}

void nk_vector_order_words(const nk_vector *vector, bool signed_zero, uint64_t *out)
{
    assert(vector->shape == NK_FLAT && nk_type_width(vector->type) <= 8);
    const nk_word_kernels *kernels = NK_KERNELS(nk_word_kernels);
    const int64_t count = vector->length;
    if (vector->type.id == NK_FLOAT64) {
        kernels->float_words(vector->values, signed_zero, count, out);
    } else if (vector->type.id == NK_FLOAT32) {
        widen_floats(vector->values, count, (double *)out);
        kernels->float_words((const double *)out, signed_zero, count, out);
    } else {
        kernels->widen(vector->values, nk_type_storage(vector->type), count, (int64_t *)out);
        for (int64_t i = 0; i < count && vector->type.id != NK_UINT64; i++)
            out[i] ^= SIGN_BIT;
    }
}

static double float_of_word(uint64_t word)
{
    const uint64_t bits = word & SIGN_BIT ? word ^ SIGN_BIT : ~word;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

void nk_order_words_to_values(const uint64_t *words, int64_t count, nk_type type, void *out)
{
    const int width = nk_type_width(type);
    const uint64_t flip = type.id == NK_UINT64 ? 0 : SIGN_BIT;
    for (int64_t i = 0; i < count; i++) {
        if (type.id == NK_FLOAT64)
            ((double *)out)[i] = float_of_word(words[i]);
        else if (type.id == NK_FLOAT32)
            ((float *)out)[i] = (float)float_of_word(words[i]);
        else if (width == 8)
            ((uint64_t *)out)[i] = words[i] ^ flip;
        else if (width == 4)
            ((uint32_t *)out)[i] = (uint32_t)words[i];
        else if (width == 2)
            ((uint16_t *)out)[i] = (uint16_t)words[i];
        else
            ((uint8_t *)out)[i] = (uint8_t)(words[i] & (type.id == NK_BOOL ? 1 : 0xff));
    }
}

void nk_int64_range(const int64_t *values, const uint8_t *valid, int64_t count, int64_t *min, int64_t *max)
{
    NK_KERNELS(nk_word_kernels)->range(values, valid ? 0 : count, min, max);
    for (int64_t i = 0; valid && i < count; i++) {
        if (valid[i]) {
            *min = NK_MIN(*min, values[i]);
            *max = NK_MAX(*max, values[i]);
        }
    }
}

nk_status nk_vector_widen_range(nk_ctx *ctx, const nk_vector *vector, int64_t *min, int64_t *max)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t *values;
    int64_t own_min;
    int64_t own_max;
    if (vector->length == 0)
        return NK_OK;
    NK_TRY(nk_vector_as_int64(ctx, vector, &values));
    nk_int64_range(values, vector->valid, vector->length, &own_min, &own_max);
    *min = NK_MIN(*min, own_min);
    *max = NK_MAX(*max, own_max);
    return NK_OK;
}
