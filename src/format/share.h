/* One local file that all ranks write, each its share of the rows.
 *
 * Rank 0 holds the file's draft, and commits it afterwards. Its share goes straight there. Another rank's
 * waits in a temporary file until the sizes of those before it are known, and then all are copied at once. A
 * format whose parts may lie in any order spares that copy by claiming room for each. */
#pragma once

#include "fs/output.h"

typedef struct {
    const char *path; /* absolute, and without symbolic links */
    nk_output *file;  /* on rank 0, from nk_local_output_open, with a draft beside it; elsewhere NULL */
    bool as_if_apart; /* for tests: do what ranks on different machines must */
} nk_share_options;

/* An output whose `share` is set. It borrows the options' members, and does not communicate yet. */
NK_CHECKED nk_status nk_share_output_open(nk_ctx *ctx, nk_share_options options, nk_output **out);
/* What the file starts with, before any rank's share. It is borrowed. */
void nk_share_set_head(nk_share *share, const void *bytes, int64_t length);

/* If the ranks are on one machine, sets `*position` to a place in the file for the next `size` bytes that are
 * appended. Otherwise leaves it. A writer claims room for all of its share, or for none. */
NK_CHECKED nk_status nk_share_claim(nk_ctx *ctx, nk_share *share, int64_t size, int64_t *position);

/* All ranks call these three, within one joint step. */

/* NK_IO if some rank does not see rank 0's folder. */
NK_CHECKED nk_status nk_share_begin(nk_ctx *ctx, nk_share *share);
/* Puts each share in its place. `*shift` is how far this rank's has moved from the positions that it was
 * appended or claimed at, and `*end` is the file's size. Only rank 0 may append after that. */
NK_CHECKED nk_status nk_share_settle(nk_ctx *ctx, nk_share *share, int64_t *shift, int64_t *end);
/* Settles it, unless that has been done, and leaves the draft ready to be committed. */
NK_CHECKED nk_status nk_share_end(nk_ctx *ctx, nk_share *share);

/* For a writer that cannot give the file in shares: NK_UNSUPPORTED with ESPIPE. One rank must write it all.
 */
NK_CHECKED nk_status nk_share_refuse(nk_ctx *ctx);
