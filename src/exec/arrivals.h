/* What a sink keeps of each batch, on whichever thread it comes, until all can be put in the rows' order. */
#pragma once

#include "base/context.h"

typedef struct {
    int64_t place; /* its morsel, or any number that ascends with the rows; ties are from one thread */
    int64_t rows;
    void *kept;
    int64_t first_row; /* set when they are lined up */
    int64_t sequence;  /* within its thread */
} nk_arrival;

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_arena memory; /* for what is kept */
    nk_arrival *items;
    int64_t count;
    int64_t capacity;
} nk_arrival_list;

/* All zero is empty, and can be lined up or destroyed. */
typedef struct {
    int thread_count;
    nk_arrival_list *threads; /* by ctx->worker */
    /* Once they are lined up: */
    nk_arrival *all;
    int64_t count;
    int64_t rows;
} nk_arrivals;

NK_CHECKED nk_status nk_arrivals_init(nk_ctx *ctx, nk_arrivals *out);
void nk_arrivals_destroy(nk_arrivals *arrivals);

NK_CHECKED nk_status nk_arrivals_add(nk_ctx *ctx, nk_arrival_list *list, nk_arrival arrival);
/* Once, after the last batch. */
NK_CHECKED nk_status nk_arrivals_line_up(nk_ctx *ctx, nk_arrivals *arrivals);
