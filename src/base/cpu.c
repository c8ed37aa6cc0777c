/* The processor's features. */
#include "base/cpu.h"

#include <stdatomic.h>

static _Atomic nk_isa chosen_isa;

nk_isa nk_cpu_best_isa(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("fma") && __builtin_cpu_supports("popcnt"))
        return NK_ISA_AVX2;
#endif
    return NK_ISA_BASELINE;
}

__attribute__((constructor)) static void choose_isa(void)
{
    atomic_store(&chosen_isa, nk_cpu_best_isa());
}

nk_isa nk_cpu_isa(void)
{
    return atomic_load_explicit(&chosen_isa, memory_order_relaxed);
}

void nk_cpu_limit_isa(nk_isa isa)
{
    const nk_isa best = nk_cpu_best_isa();
    atomic_store(&chosen_isa, NK_MIN(isa, best));
}
