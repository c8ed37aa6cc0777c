/* A product of floats whose exponent is carried apart, so that only a result that is itself out of range
 * overflows. */
#pragma once

#include <math.h>

#include "column/type.h"

typedef struct {
    double fraction; /* 1 at first */
    int64_t exponent;
} nk_scaled_product;

NK_INLINE void nk_scaled_multiply(nk_scaled_product *product, double factor)
{
    int own = 0;
    int carried = 0;
    product->fraction = frexp(product->fraction * frexp(factor, &own), &carried);
    product->exponent += own + carried;
}

NK_INLINE double nk_scaled_value(nk_scaled_product product)
{
    return ldexp(product.fraction, (int)NK_MAX(INT16_MIN, NK_MIN(INT16_MAX, product.exponent)));
}
