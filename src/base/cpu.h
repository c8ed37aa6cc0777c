/* What the processor offers, and the choice between the compiled variants of each kernel. */
#pragma once

#include "base/status.h"

typedef enum {
    NK_ISA_BASELINE,
    NK_ISA_AVX2, /* with BMI1, BMI2, FMA and POPCNT */
} nk_isa;

nk_isa nk_cpu_best_isa(void);
nk_isa nk_cpu_isa(void);
/* For tests: run kernels no wider than `isa`. */
void nk_cpu_limit_isa(nk_isa isa);

/* A file named *_tmpl.c is compiled once per instruction set, and defines one table of functions:
 *
 *     NK_DECLARE_KERNELS(nk_gather_kernels);                         in the header
 *     const nk_gather_kernels NK_VARIANT(nk_gather_kernels) = {...}; in gather_tmpl.c
 *     NK_KERNELS(nk_gather_kernels)->take(...);                      in callers
 *
 * Everything else in such a file is static; `#ifdef __AVX2__` guards intrinsics. */
#ifdef NK_COMPILING_AVX2
#define NK_VARIANT(table) table##_avx2
#else
#define NK_VARIANT(table) table##_baseline
#endif

#ifdef __x86_64__
#define NK_DECLARE_KERNELS(table) extern const table table##_baseline, table##_avx2
#define NK_KERNELS(table) (nk_cpu_isa() == NK_ISA_AVX2 ? &table##_avx2 : &table##_baseline)
#else
#define NK_DECLARE_KERNELS(table) extern const table table##_baseline
#define NK_KERNELS(table) (&table##_baseline)
#endif
