/* The per-instruction-set loop that sums powers of distances from a mean. */
#pragma once

#include "base/cpu.h"

/* Of some numbers. Their mean is kept as its distance from one of them, so that an offset which they share
 * costs no precision, and equal numbers give sums of exactly zero. */
typedef struct {
    double count;
    double origin;
    double offset;
    double powers[3]; /* the second, third and fourth */
} nk_moments;

typedef struct {
    /* Leaves NaN out. */
    nk_moments (*moments)(const double *values, int64_t count);
} nk_moment_kernels;

NK_DECLARE_KERNELS(nk_moment_kernels);
