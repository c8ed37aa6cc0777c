/* The per-instruction-set loops behind keys.h and the group table. */
#pragma once

#include "base/cpu.h"
#include "column/vector.h"

/* The values that one integer key may take in a direct table. A null takes the place after the last. */
typedef struct {
    uint64_t min;
    uint32_t size;
} nk_key_axis;

typedef struct {
    /* places[i] becomes the place of the key's value on its axis, added to places[i] * (size + 1) unless the
     * key `is_first`. False if a value is off the axis. */
    bool (*place)(const nk_vector *key, nk_key_axis axis, bool is_first, uint32_t *places);
    /* groups[i] = slots[places[i]] - 1. False if a slot is zero. */
    bool (*look_up)(const uint32_t *slots, const uint32_t *places, int64_t count, uint32_t *groups);
    /* Slots hold the high half of a hash and a group plus one, and are followed by a zero. Sets the group of
     * each row whose half is at its first or second position, and lists the others in `missed`. */
    int64_t (*probe)(const uint64_t *slots, int shift, const uint64_t *hashes, int64_t count,
                     uint32_t *groups, uint32_t *missed);
} nk_key_kernels;

NK_DECLARE_KERNELS(nk_key_kernels);
