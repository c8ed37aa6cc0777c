/* The per-instruction-set loops that pack keys into few bits. */
#pragma once

#include "base/cpu.h"

/* What some words have in common. */
typedef struct {
    uint64_t min;
    uint64_t max;
    uint64_t in_any; /* the bits that are set in any of them */
    uint64_t in_all;
} nk_spread;

#define NK_NO_SPREAD ((nk_spread){.min = UINT64_MAX, .in_all = UINT64_MAX})

NK_INLINE nk_spread nk_spread_join(nk_spread a, nk_spread b)
{
    return (nk_spread){NK_MIN(a.min, b.min), NK_MAX(a.max, b.max), a.in_any | b.in_any, a.in_all & b.in_all};
}

typedef struct {
    nk_spread (*spread)(const uint64_t *words, int64_t count);
    /* Replaces each word by the bits of word - base that `mask` selects, moved together at the low end. */
    void (*squeeze)(uint64_t *words, int64_t count, uint64_t base, uint64_t mask);
} nk_packing_kernels;

NK_DECLARE_KERNELS(nk_packing_kernels);
