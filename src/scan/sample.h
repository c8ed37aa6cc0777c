/* Reading a few rows from all over a dataset: the same ones in every process. */
#pragma once

#include "scan/dataset.h"

typedef struct {
    int places;
    int rows; /* at each place, at most */
    nk_status (*visit)(nk_ctx *ctx, void *state, const nk_batch *batch);
    void *state;
} nk_sampling;

/* `columns` are as in a scan. The dataset is not a served one. */
NK_CHECKED nk_status nk_sample_scan(nk_ctx *ctx, nk_dataset *dataset, int count, const int *columns,
                                    nk_sampling how);
