/* HyperLogLog: the number of distinct hashes, to about 1.6%, in 4 KiB. It starts zeroed. */
#pragma once

#include "base/status.h"

enum {
    NK_SKETCH_BITS = 12
};

typedef struct {
    uint8_t longest[1 << NK_SKETCH_BITS]; /* for each value of a hash's top bits: the most zeros after them,
                                             plus 1 */
} nk_sketch;

void nk_sketch_add(nk_sketch *sketch, const uint64_t *hashes, int64_t count);
double nk_sketch_estimate(const nk_sketch *sketch);
