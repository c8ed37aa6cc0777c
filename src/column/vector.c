/* Single values and views of vectors. */
#include "column/vector.h"

#include <math.h>

uint64_t nk_dictionary_new_id(void)
{
    static _Atomic uint64_t last;
    return atomic_fetch_add(&last, 1) + 1;
}

nk_vector nk_vector_constant(const nk_scalar *scalar, int64_t length)
{
    static const uint8_t null = 0;
    static const nk_int128 zero = 0;
    return (nk_vector){.type = scalar->type,
                       .shape = NK_CONSTANT,
                       .length = length,
                       .values = scalar->valid ? (const void *)&scalar->value : &zero,
                       .valid = scalar->valid ? NULL : &null};
}

nk_scalar nk_vector_get(const nk_vector *vector, int64_t row)
{
    assert(row >= 0 && row < vector->length);
    if (vector->shape == NK_CONSTANT)
        row = 0;
    nk_scalar scalar = {
        .type = vector->type, .valid = !vector->valid || vector->valid[row], .value.decimal = 0};
    if (!scalar.valid)
        return scalar;
    const char *values = vector->values;
    if (vector->shape == NK_DICTIONARY) {
        row = ((const uint32_t *)vector->values)[row];
        values = vector->dictionary->entries.values;
    }
    const int width = nk_type_width(vector->type);
    memcpy(&scalar.value, values + row * width, (size_t)width);
    return scalar;
}

nk_vector nk_vector_slice(const nk_vector *vector, int64_t offset, int64_t length)
{
    assert(offset >= 0 && length >= 0 && offset + length <= vector->length);
    nk_vector slice = *vector;
    slice.length = length;
    if (vector->shape == NK_CONSTANT || offset == 0)
        return slice;
    const int width = vector->shape == NK_DICTIONARY ? (int)sizeof(uint32_t) : nk_type_width(vector->type);
    slice.values = (const char *)vector->values + offset * width;
    slice.valid = vector->valid ? vector->valid + offset : NULL;
    return slice;
}

void nk_vectors_slice(const nk_vector *vectors, int count, int64_t offset, int64_t length, nk_vector *out)
{
    for (int i = 0; i < count; i++)
        out[i] = nk_vector_slice(&vectors[i], offset, length);
}

static bool as_int128(const nk_scalar *scalar, nk_int128 *out)
{
    switch (nk_type_storage(scalar->type)) {
    case NK_INT8:
        *out = (nk_int128)scalar->value.int8;
        return true;
    case NK_INT16:
        *out = scalar->value.int16;
        return true;
    case NK_INT32:
        *out = scalar->value.int32;
        return true;
    case NK_INT64:
        *out = scalar->value.int64;
        return true;
    case NK_UINT8:
        *out = scalar->value.uint8;
        return true;
    case NK_UINT16:
        *out = scalar->value.uint16;
        return true;
    case NK_UINT32:
        *out = scalar->value.uint32;
        return true;
    case NK_UINT64:
        *out = scalar->value.uint64;
        return true;
    case NK_DECIMAL:
        *out = scalar->value.decimal;
        return true;
    default:
        return false;
    }
}

bool nk_scalar_as_int64(const nk_scalar *scalar, int64_t *out)
{
    nk_int128 wide;
    if (!as_int128(scalar, &wide) || wide < INT64_MIN || wide > INT64_MAX)
        return false;
    *out = (int64_t)wide;
    return true;
}

double nk_scalar_as_double(const nk_scalar *scalar)
{
    if (nk_type_is_float(scalar->type))
        return scalar->type.id == NK_FLOAT32 ? scalar->value.float32 : scalar->value.float64;
    nk_int128 wide;
    if (!as_int128(scalar, &wide))
        return 0;
    return scalar->type.scale ? (double)wide / pow(10, scalar->type.scale) : (double)wide;
}

int nk_scalar_compare(const nk_scalar *a, const nk_scalar *b)
{
    if (nk_type_is_bytes(a->type))
        return nk_string_compare(&a->value.string, &b->value.string);
    nk_int128 wide_a;
    nk_int128 wide_b;
    if (as_int128(a, &wide_a) && as_int128(b, &wide_b))
        return (wide_a > wide_b) - (wide_a < wide_b);
    const double x = nk_scalar_as_double(a);
    const double y = nk_scalar_as_double(b);
    if (isnan(x) || isnan(y))
        return (isnan(x) != 0) - (isnan(y) != 0);
    return (x > y) - (x < y);
}
