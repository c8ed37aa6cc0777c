/* Readahead: requests the columns of remote tasks before the threads of a scan reach them, within
 * nk_readahead_bytes. Where a function takes a readahead, NULL does nothing. */
#pragma once

#include "scan/format.h"

typedef struct nk_readahead nk_readahead;

typedef struct {
    int column_count;
    const int *columns; /* of the dataset; negative ones are passed over. Borrowed. */
    int64_t first_row;  /* only the dataset's rows in [first_row, end_row) will be read */
    int64_t end_row;
    bool may_stop; /* early, so that it should look further ahead only as it goes on */
} nk_readahead_options;

/* `tasks` ascend, and from here on are known by their places. `*out` is NULL if none of them is remote. */
NK_CHECKED nk_status nk_readahead_new(nk_ctx *ctx, int64_t count, const nk_scan_task *const *tasks,
                                      nk_readahead_options options, nk_readahead **out);
void nk_readahead_free(nk_readahead *readahead);
NK_DEFINE_AUTO(nk_readahead, nk_readahead_free)

/* From any threads: one is about to read the task; nobody will read it again. */
NK_CHECKED nk_status nk_readahead_enter(nk_ctx *ctx, nk_readahead *readahead, int64_t task);
void nk_readahead_finish(nk_readahead *readahead, int64_t task);
