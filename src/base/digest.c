/* A chain of XXH3's 128-bit hashes. */
#include "base/digest.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void nk_digest_bytes(nk_digest *digest, const void *bytes, int64_t length)
{
    const XXH128_hash_t own = XXH3_128bits(length ? bytes : "", (size_t)length);
    const uint64_t link[] = {digest->words[0], digest->words[1], own.low64, own.high64};
    const XXH128_hash_t next = XXH3_128bits(link, sizeof link);
    digest->words[0] = next.low64;
    digest->words[1] = next.high64;
}

void nk_digest_text(nk_digest *digest, const char *text)
{
    nk_digest_bytes(digest, text, text ? (int64_t)strlen(text) + 1 : 0);
}

void nk_digest_join(nk_digest *digest, const nk_digest *part)
{
    nk_digest_bytes(digest, part->words, sizeof part->words);
    digest->is_in_doubt |= part->is_in_doubt;
}
