/* Digests: 128 bits that stand for a sequence of values, alike in every process. They tell accidents apart,
 * and are no defence against a forger. */
#pragma once

#include "base/status.h"

typedef struct {
    uint64_t words[2];
    bool is_in_doubt; /* something was added that may change without the digest changing */
    /* May be NULL. The names of the files in this folder already stand for their contents. */
    const char *folder_of_copies;
} nk_digest;

/* Where one call's bytes end and the next's begin counts too. */
void nk_digest_bytes(nk_digest *digest, const void *bytes, int64_t length);
void nk_digest_text(nk_digest *digest, const char *text); /* accepts NULL */
void nk_digest_join(nk_digest *digest, const nk_digest *part);

/* `NK_DIGEST_NUMBERS(digest, a, b, c);` for any integers. */
#define NK_DIGEST_NUMBERS(digest, ...) \
    nk_digest_bytes(digest, (const int64_t[]){__VA_ARGS__}, sizeof((const int64_t[]){__VA_ARGS__}))

/* A new digest, to be joined to `whole` later. */
NK_INLINE nk_digest nk_digest_part_of(const nk_digest *whole)
{
    return (nk_digest){.folder_of_copies = whole->folder_of_copies};
}
