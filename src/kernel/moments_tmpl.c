/* Two passes over values that are in the cache. Both variants have the same lanes, and so the same bits. */
#include <math.h>
#include <string.h>

#include "kernel/moments.h"

#ifdef __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

typedef double numbers __attribute__((vector_size(VECTOR_BYTES), aligned(8)));
typedef int64_t masks __attribute__((vector_size(VECTOR_BYTES)));

enum {
    LANES = 8,
    PER_VECTOR = VECTOR_BYTES / sizeof(double),
    VECTORS = LANES / PER_VECTOR,
};

static double total(const numbers *lanes)
{
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane / PER_VECTOR][lane % PER_VECTOR];
    return sum;
}

static nk_moments moments(const double *values, int64_t count)
{
    for (; count > 0 && isnan(*values); count--)
        values++;
    if (count == 0)
        return (nk_moments){0};
    const double origin = *values;
    const int64_t whole = count / LANES * LANES;
    double rest[LANES] = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
    memcpy(rest, values + whole, (size_t)(count - whole) * sizeof *rest);

    numbers present[VECTORS] = {0};
    numbers sums[VECTORS] = {0};
    for (int64_t i = 0; i <= whole; i += LANES) {
        const numbers *next = (const numbers *)(i < whole ? values + i : rest);
        for (int v = 0; v < VECTORS; v++) {
            const masks is_number = next[v] == next[v]; // NOLINT(misc-redundant-expression)
            present[v] += (numbers)((masks)((numbers){0} + 1) & is_number);
            sums[v] += (numbers)((masks)(next[v] - origin) & is_number);
        }
    }
    const double offset = total(sums) / total(present);
    numbers powers[3][VECTORS] = {0};
    for (int64_t i = 0; i <= whole; i += LANES) {
        const numbers *next = (const numbers *)(i < whole ? values + i : rest);
        for (int v = 0; v < VECTORS; v++) {
            const masks is_number = next[v] == next[v]; // NOLINT(misc-redundant-expression)
            const numbers distance = (numbers)((masks)(next[v] - origin - offset) & is_number);
            const numbers square = distance * distance;
            powers[0][v] += square;
            powers[1][v] += square * distance;
            powers[2][v] += square * square;
        }
    }
    return (nk_moments){
        total(present), origin, offset, {total(powers[0]), total(powers[1]), total(powers[2])}};
}

const nk_moment_kernels NK_VARIANT(nk_moment_kernels) = {.moments = moments};
