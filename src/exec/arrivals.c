/* Each thread has a list of its own, so a batch costs no lock; the lists are sorted together at the end. */
#include "exec/arrivals.h"

#include <stdlib.h>

nk_status nk_arrivals_init(nk_ctx *ctx, nk_arrivals *out)
{
    *out = (nk_arrivals){0};
    NK_NEW_ZEROED(ctx, out->threads, ctx->settings.threads);
    out->thread_count = ctx->settings.threads;
    return NK_OK;
}

void nk_arrivals_destroy(nk_arrivals *arrivals)
{
    for (int i = 0; i < arrivals->thread_count; i++) {
        nk_arena_destroy(&arrivals->threads[i].memory);
        nk_free(arrivals->threads[i].items);
    }
    nk_free(arrivals->threads);
    nk_free(arrivals->all);
    *arrivals = (nk_arrivals){0};
}

nk_status nk_arrivals_add(nk_ctx *ctx, nk_arrival_list *list, nk_arrival arrival)
{
    NK_RESERVE(ctx, list->items, list->capacity, list->count + 1);
    arrival.sequence = list->count;
    list->items[list->count++] = arrival;
    return NK_OK;
}

static int compare_arrivals(const void *left, const void *right)
{
    const nk_arrival *a = left;
    const nk_arrival *b = right;
    if (a->place != b->place)
        return a->place < b->place ? -1 : 1;
    return (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

nk_status nk_arrivals_line_up(nk_ctx *ctx, nk_arrivals *arrivals)
{
    assert(!arrivals->all);
    int64_t count = 0;
    for (int i = 0; i < arrivals->thread_count; i++)
        count += arrivals->threads[i].count;
    NK_NEW(ctx, arrivals->all, count);
    for (int i = 0; i < arrivals->thread_count; i++) {
        for (int64_t j = 0; j < arrivals->threads[i].count; j++)
            arrivals->all[arrivals->count++] = arrivals->threads[i].items[j];
    }
    qsort(arrivals->all, (size_t)count, sizeof *arrivals->all, compare_arrivals);
    for (nk_arrival *each = arrivals->all; each < arrivals->all + count; each++) {
        each->first_row = arrivals->rows;
        arrivals->rows += each->rows;
    }
    return NK_OK;
}
