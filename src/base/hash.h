/* Hashes of words and of bytes. All 64 bits are well mixed: tables use the high ones, tags the low. */
#pragma once

#include <string.h>

#include "base/status.h"

NK_INLINE uint64_t nk_hash_fold(uint64_t a, uint64_t b)
{
    const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

NK_INLINE uint64_t nk_hash_word(uint64_t word)
{
    return nk_hash_fold(word ^ 0x2d358dccaa6c78a5U, 0x8bb84b93962eacc9U) * 0x9e3779b97f4a7c15U;
}

NK_INLINE uint64_t nk_hash_words(uint64_t first, uint64_t second)
{
    return nk_hash_fold(first ^ 0x2d358dccaa6c78a5U, second ^ 0xf6b84b93f82eacc9U) * 0x9e3779b97f4a7c15U;
}

NK_INLINE uint64_t nk_hash_combine(uint64_t hash, uint64_t word)
{
    return nk_hash_word((hash << 29 | hash >> 35) + word);
}

uint64_t nk_hash_bytes(const void *bytes, int64_t length);
