/* Join filters across an exchange. Below it a row may be on its way to any rank, so it can only be dropped if
 * none has its key: the ranks merge their filters before the first row is sent. */
#pragma once

#include "exec/pipeline.h"

typedef struct {
    nk_key_hints hints;
    nk_build_keys merged[NK_MAX_KEY_HINTS];
} nk_shared_hints;

/* Every rank calls it. `out` starts zeroed, and is to be destroyed even on failure. */
NK_CHECKED nk_status nk_share_hints(nk_ctx *ctx, const nk_step *step, nk_shared_hints *out);
void nk_shared_hints_destroy(nk_shared_hints *hints);
