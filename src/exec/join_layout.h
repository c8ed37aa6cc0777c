/* The inside of a join's table, which join_table.c builds and join_probe.c reads. */
#pragma once

#include "exec/join_table.h"
#include "kernel/ahead.h"
#include "kernel/join_loops.h"
#include "kernel/keys.h"
#include "kernel/words.h"

enum {
    NK_JOIN_GLANCE = 3, /* entries that a probe reads at once, whatever the size of their bucket */
};

/* Side by side, so that one cache miss fetches both. */
typedef struct __attribute__((packed, aligned(4))) {
    uint64_t word;
    uint32_t row;
} nk_hashed_entry;

struct nk_join_table {
    int key_count;
    const nk_vector *keys;
    bool match_nulls;     /* nulls are keys, and the build side has some */
    bool distinct_words;  /* among the entries of a hashed table */
    int64_t live_entries; /* those after them cannot match */
    bool exact_words;     /* a word is the key itself, not a hash of it */
    nk_dense_keys dense;  /* if it has blocks */
    int shift;            /* from a hash to its slot */
    /* directory[slot + 1] is the end of the slot's bucket, shifted up by 32, and its Bloom bits. */
    uint64_t *directory;
    uint32_t *rows;           /* by entry, for dense keys; NULL if entry and row are the same */
    nk_hashed_entry *entries; /* for the others */
};

NK_INLINE uint64_t nk_join_hash(const nk_join_table *table, uint64_t word)
{
    return table->exact_words ? nk_hash_word(word) : word;
}

NK_INLINE uint32_t nk_join_tag(uint64_t hash)
{
    return 1U << (hash >> 8 & 31) | 1U << (hash >> 13 & 31) | 1U << (hash >> 18 & 31);
}

NK_INLINE nk_status nk_join_words(nk_ctx *ctx, const nk_join_table *table, const nk_vector *keys,
                                  int64_t rows, const uint64_t **out)
{
    if (table->exact_words)
        return nk_vector_as_int64(ctx, &keys[0], (const int64_t **)out);
    uint64_t *hashes;
    NK_SCRATCH(ctx, hashes, rows);
    *out = hashes;
    return nk_keys_hash(ctx, table->key_count, keys, rows, hashes);
}
