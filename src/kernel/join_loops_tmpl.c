/* Ranks in a bitmap, without a branch. */
#include "kernel/join_loops.h"

#include <string.h>

static int64_t count_keys(const nk_dense_block *blocks, int64_t count)
{
    int64_t keys = 0;
    for (int64_t i = 0; i < count; i++)
        keys += __builtin_popcount(blocks[i].bits);
    return keys;
}

static void fill_ranks(nk_dense_block *blocks, int64_t count, uint32_t rank)
{
    for (int64_t i = 0; i < count; i++) {
        blocks[i].rank = rank;
        rank += (uint32_t)__builtin_popcount(blocks[i].bits);
    }
}

NK_INLINE bool look_up(nk_dense_keys set, uint64_t key, uint32_t *rank)
{
    const uint64_t bit = NK_MIN(key - set.min, set.size);
    const nk_dense_block block = set.blocks[bit / 32];
    *rank = block.rank + (uint32_t)__builtin_popcount(block.bits & ((1U << bit % 32) - 1));
    return block.bits >> bit % 32 & 1;
}

static void ranks(const nk_dense_keys *set, const uint64_t *keys, int64_t count, uint32_t *out)
{
    const nk_dense_keys own = *set;
    for (int64_t i = 0; i < count; i++)
        look_up(own, keys[i], &out[i]);
}

static int64_t find(const nk_dense_keys *set, const uint64_t *keys, int64_t count, uint32_t *positions,
                    uint32_t *out)
{
    const nk_dense_keys own = *set;
    int64_t found = 0;
    /* In rows sorted by a key with few values, most batches have just one. */
    if (count > 1 && keys[0] == keys[count - 1] &&
        memcmp(keys, keys + 1, (size_t)(count - 1) * sizeof *keys) == 0) {
        uint32_t rank;
        found = look_up(own, keys[0], &rank) ? count : 0;
        for (int64_t i = 0; i < found; i++) {
            positions[i] = (uint32_t)i;
            out[i] = rank;
        }
        return found;
    }
    for (int64_t i = 0; i < count; i++) {
        positions[found] = (uint32_t)i;
        found += look_up(own, keys[i], &out[found]);
    }
    return found;
}

const nk_join_kernels NK_VARIANT(nk_join_kernels) = {
    .count_keys = count_keys, .fill_ranks = fill_ranks, .ranks = ranks, .find = find};
