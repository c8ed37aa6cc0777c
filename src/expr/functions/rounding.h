/* The option of `rescale`. */
#pragma once

#include "expr/function.h"

typedef enum {
    NK_ROUND_HALF_AWAY,
    NK_ROUND_DOWN,
    NK_ROUND_UP,
    NK_ROUND_TO_ZERO,
} nk_rounding;

extern const nk_function nk_rounding_functions[];
