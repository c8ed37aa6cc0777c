/* The inside of a scanner, for its cursors: the tasks worth reading, and the sources that they share. */
#pragma once

#include <pthread.h>

#include "scan/readahead.h"
#include "scan/skipping.h"

/* A task that statistics did not rule out. Its sources, and so its dictionaries, exist only from the first
 * cursor's arrival until the last has left with no morsel to come. */
typedef struct {
    const nk_scan_task *task;
    int64_t first_morsel;
    atomic_int_fast64_t morsels_left; /* not yet started */
    pthread_mutex_t lock;             /* for the rest; threads in different tasks share none */
    int cursors;
    void **sources;     /* by position in the scan */
    nk_row_runs wanted; /* set by the first cursor */
} nk_open_task;

struct nk_scanner {
    nk_scan scan;
    const nk_format *format;
    nk_arena arena;
    nk_filter_list filters;
    int64_t morsel_rows;
    int64_t morsel_count;
    int64_t task_count;
    nk_open_task *tasks;
    nk_readahead *readahead; /* NULL for local files */
};

nk_open_task *nk_scanner_task_of(const nk_scanner *scanner, int64_t morsel);
/* `*joined` says whether another cursor is in the task. */
NK_CHECKED nk_status nk_scanner_enter(nk_ctx *ctx, nk_scanner *scanner, nk_open_task *task, bool *joined);
void nk_scanner_leave(nk_scanner *scanner, nk_open_task *task);
