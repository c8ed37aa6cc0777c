/* Finding groups without a branch on the data. */
#include "kernel/key_loops.h"

#include "kernel/ahead.h"

/* A narrow value is measured in 32 bits, which twice as many of fit in a register. */
NK_INLINE uint32_t offset_of(const void *values, nk_type_id storage, int64_t i, uint64_t min, uint32_t *high)
{
    if (storage == NK_INT64) {
        const uint64_t offset = ((const uint64_t *)values)[i] - min;
        *high = (uint32_t)(offset >> 32);
        return (uint32_t)offset;
    }
    const uint32_t value = storage == NK_INT32    ? ((const uint32_t *)values)[i]
                           : storage == NK_INT16  ? (uint32_t)((const int16_t *)values)[i]
                           : storage == NK_UINT16 ? ((const uint16_t *)values)[i]
                           : storage == NK_INT8   ? (uint32_t)((const int8_t *)values)[i]
                                                  : ((const uint8_t *)values)[i];
    *high = 0;
    return value - (uint32_t)min;
}

NK_INLINE bool place_stored(const nk_vector *key, nk_type_id storage, const uint8_t *restrict valid,
                            nk_key_axis axis, bool is_first, uint32_t *restrict places)
{
    const void *restrict values = key->values;
    const int64_t count = key->length;
    uint32_t greatest = 0;
    uint32_t any_high = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t high;
        const uint32_t present = valid ? -(uint32_t)valid[i] : UINT32_MAX;
        const uint32_t offset = offset_of(values, storage, i, axis.min, &high) & present;
        any_high |= high & present;
        greatest = NK_MAX(greatest, offset);
        places[i] = (is_first ? 0 : places[i] * (axis.size + 1)) + (offset | (axis.size & ~present));
    }
    return !any_high && greatest < axis.size;
}

NK_INLINE bool place_as(const nk_vector *key, nk_type_id storage, nk_key_axis axis, bool is_first,
                        uint32_t *places)
{
    if (is_first && !key->valid)
        return place_stored(key, storage, NULL, axis, true, places);
    if (is_first)
        memset(places, 0, (size_t)key->length * sizeof *places);
    return key->valid ? place_stored(key, storage, key->valid, axis, false, places)
                      : place_stored(key, storage, NULL, axis, false, places);
}

static bool place(const nk_vector *key, nk_key_axis axis, bool is_first, uint32_t *places)
{
    const nk_type_id storage = nk_type_storage(key->type);
    if (storage == NK_INT64 || storage == NK_UINT64)
        return place_as(key, NK_INT64, axis, is_first, places);
    if (storage == NK_INT32 || storage == NK_UINT32)
        return place_as(key, NK_INT32, axis, is_first, places);
    if (storage == NK_INT16)
        return place_as(key, NK_INT16, axis, is_first, places);
    if (storage == NK_UINT16)
        return place_as(key, NK_UINT16, axis, is_first, places);
    if (storage == NK_INT8)
        return place_as(key, NK_INT8, axis, is_first, places);
    return place_as(key, NK_UINT8, axis, is_first, places);
}

static bool look_up(const uint32_t *restrict slots, const uint32_t *restrict places, int64_t count,
                    uint32_t *restrict groups)
{
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; i++)
        groups[i] = slots[places[i]];
    uint32_t greatest = 0;
    for (int64_t i = 0; i < count; i++) {
        groups[i]--;
        greatest = NK_MAX(greatest, groups[i]);
    }
    return greatest != UINT32_MAX;
}

static int64_t probe(const uint64_t *restrict slots, int shift, const uint64_t *restrict hashes,
                     int64_t count, uint32_t *restrict groups, uint32_t *restrict missed)
{
    int64_t misses = 0;
    for (int64_t i = 0; i < count; i++) {
        /* A search often runs on into the next cache line. */
        const uint64_t *ahead = &slots[hashes[NK_MIN(i + NK_ROWS_AHEAD, count - 1)] >> shift];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 2);
        const uint64_t tag = hashes[i] & ~(uint64_t)UINT32_MAX;
        const uint64_t *pair = slots + (hashes[i] >> shift);
        /* A slot with this tag gives its group, and any other, or an empty one, something greater. */
        const uint64_t group = NK_MIN((pair[0] ^ tag) - 1, (pair[1] ^ tag) - 1);
        groups[i] = (uint32_t)group;
        missed[misses] = (uint32_t)i;
        misses += group >= UINT32_MAX;
    }
    return misses;
}

NK_INLINE int64_t find_codes_of(nk_code_slots slots, const char *restrict values, int width, int64_t count,
                                uint32_t *restrict codes, uint32_t *restrict missed)
{
    int64_t misses = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const char *value = values + i * width;
        const int64_t code = slots.codes[nk_code_slot(value, width, slots.shift)];
        codes[i] = (uint32_t)code;
        if (NK_UNLIKELY(code == NK_NO_CODE ||
                        memcmp(slots.entries + code * width, value, (size_t)width) != 0))
            missed[misses++] = (uint32_t)i;
    }
    return misses;
}

static int64_t find_codes(nk_code_slots slots, const void *values, int width, int64_t count, uint32_t *codes,
                          uint32_t *missed)
{
    if (width == 16)
        return find_codes_of(slots, values, 16, count, codes, missed);
    if (width == 8)
        return find_codes_of(slots, values, 8, count, codes, missed);
    if (width == 4)
        return find_codes_of(slots, values, 4, count, codes, missed);
    return width == 2 ? find_codes_of(slots, values, 2, count, codes, missed)
                      : find_codes_of(slots, values, 1, count, codes, missed);
}

const nk_key_kernels NK_VARIANT(nk_key_kernels) = {
    .place = place,
    .look_up = look_up,
    .probe = probe,
    .find_codes = find_codes,
};
