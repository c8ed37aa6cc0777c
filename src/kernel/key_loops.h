/* The per-instruction-set loops behind keys.h and the group table. */
#pragma once

#include "base/cpu.h"
#include "column/vector.h"

/* The values that one integer key may take in a direct table. A null takes the place after the last. */
typedef struct {
    uint64_t min;
    uint32_t size;
} nk_key_axis;

enum {
    NK_NO_CODE = UINT16_MAX
};

/* A small table from values of up to 16 bytes to their places among its entries. */
typedef struct {
    char *entries;
    uint16_t *codes; /* by slot */
    int shift;
} nk_code_slots;

NK_INLINE uint64_t nk_code_slot(const char *value, int width, int shift)
{
    uint64_t words[2] = {0};
    memcpy(words, value, (size_t)width);
    return ((words[0] ^ words[0] >> 29) * 0x9e3779b97f4a7c15U + words[1] * 0xd1342543de82ef95U) >> shift;
}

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
    /* Lists the rows whose values are not in their first slots, and returns how many. */
    int64_t (*find_codes)(nk_code_slots slots, const void *values, int width, int64_t count, uint32_t *codes,
                          uint32_t *missed);
} nk_key_kernels;

NK_DECLARE_KERNELS(nk_key_kernels);
