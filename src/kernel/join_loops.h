/* A set of integer keys as a bitmap with ranks, and the per-instruction-set loops over it. */
#pragma once

#include "base/cpu.h"

typedef struct {
    uint32_t bits;
    uint32_t rank; /* the bits set in all earlier blocks */
} nk_dense_block;

/* Bit i stands for the key min + i, for i below `size`. Bit `size` exists too, and is never set. */
typedef struct {
    uint64_t min;
    uint64_t size;
    nk_dense_block *blocks;
} nk_dense_keys;

typedef struct {
    int64_t (*count_keys)(const nk_dense_block *blocks, int64_t count);
    /* Fills in the ranks, of which the first is `rank`. */
    void (*fill_ranks)(nk_dense_block *blocks, int64_t count, uint32_t rank);
    /* Each key's rank; arbitrary for one that is not in the set. */
    void (*ranks)(const nk_dense_keys *set, const uint64_t *keys, int64_t count, uint32_t *ranks);
    /* The positions and ranks of the keys that are in the set; returns how many. */
    int64_t (*find)(const nk_dense_keys *set, const uint64_t *keys, int64_t count, uint32_t *positions,
                    uint32_t *ranks);
} nk_join_kernels;

NK_DECLARE_KERNELS(nk_join_kernels);
