/* For each group a thread keeps a heap of the best prefixes of the first sort key so far, with the worst of
 * them on top. A row that is worse still has enough rows ahead of it. */
#include "exec/contenders.h"

#include "exec/group_table.h"
#include "exec/sort_order.h"
#include "kernel/take.h"

enum {
    /* Past these, heaps cost more than they save. */
    LARGEST_TOP = 1 << 16,
    LARGEST_GROUP_TOP = 256,
    MOST_HEAPED_MORSELS = 64,
    MOST_GROUP_MORSELS = 16,
};

typedef struct {
    _Alignas(NK_ALIGNMENT) nk_group_table *table;
    uint64_t *heaps; /* of inverted prefixes, so that zero is worse than any */
    int64_t groups;
    int64_t capacity;
    bool gave_up;
} judge;

struct nk_contenders {
    nk_consumer consumer;
    const nk_plan *plan;
    int64_t limit;
    bool learns;
    int judge_count;
    judge *judges;
};

bool nk_sort_has_contenders(const nk_plan *sort)
{
    if (sort->sort.key_count == 0)
        return false;
    if (sort->sort.group_key_count > 0)
        return sort->sort.group_limit <= LARGEST_GROUP_TOP;
    return sort->sort.limit > 0 && sort->sort.limit <= LARGEST_TOP;
}

nk_status nk_contenders_new(nk_ctx *ctx, const nk_plan *sort, nk_contenders **out)
{
    NK_AUTO(nk_contenders) *self = NULL;
    NK_NEW_ZEROED(ctx, self, 1);
    self->plan = sort;
    self->limit = sort->sort.group_key_count ? sort->sort.group_limit : sort->sort.limit;
    NK_NEW_ZEROED(ctx, self->judges, ctx->settings.threads);
    self->judge_count = ctx->settings.threads;
    *out = NK_MOVE(self);
    return NK_OK;
}

void nk_contenders_free(nk_contenders *contenders)
{
    for (int i = 0; contenders && i < contenders->judge_count; i++) {
        nk_group_table_free(contenders->judges[i].table);
        nk_free(contenders->judges[i].heaps);
    }
    if (contenders)
        nk_free(contenders->judges);
    nk_free(contenders);
}

static void replace_top(uint64_t *heap, int64_t size, uint64_t word)
{
    int64_t hole = 0;
    for (int64_t child = 1; child < size; child = 2 * hole + 1) {
        child += child + 1 < size && heap[child + 1] < heap[child];
        if (heap[child] >= word)
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = word;
}

static nk_status find_groups(nk_ctx *ctx, const nk_contenders *self, judge *own, const nk_batch *batch,
                             uint32_t *groups)
{
    const int key_count = self->plan->sort.group_key_count;
    nk_vector *keys;
    nk_type *types;
    NK_SCRATCH(ctx, keys, key_count);
    NK_SCRATCH(ctx, types, key_count);
    for (int k = 0; k < key_count; k++) {
        keys[k] = batch->columns[self->plan->sort.group_keys[k]];
        types[k] = keys[k].type;
    }
    if (!own->table)
        NK_TRY(nk_group_table_new(ctx, key_count, types, &own->table));
    NK_TRY(nk_group_table_find(ctx, own->table, keys, batch->rows, groups));
    const int64_t count = nk_group_table_count(own->table);
    NK_RESERVE(ctx, own->heaps, own->capacity, count * self->limit);
    memset(own->heaps + own->groups * self->limit, 0,
           (size_t)((count - own->groups) * self->limit) * sizeof *own->heaps);
    own->groups = count;
    const int64_t unit = ctx->settings.morsel_rows;
    own->gave_up = key_count > 0 &&
                   (count > MOST_GROUP_MORSELS * unit || count * self->limit > MOST_HEAPED_MORSELS * unit);
    return NK_OK;
}

/* Keeps those of `rows` that are no worse than the top of their heaps; all the rows if it is NULL. */
NK_INLINE int64_t select_rows(const uint64_t *heaps, int64_t limit, const uint32_t *groups,
                              const uint64_t *words, const uint32_t *rows, int64_t count, uint32_t *out)
{
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint32_t row = rows ? rows[i] : (uint32_t)i;
        out[kept] = row;
        kept += ~words[row] >= heaps[groups[row] * limit];
    }
    return kept;
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_contenders *self = (nk_contenders *)consumer;
    judge *own = &self->judges[ctx->worker];
    if (own->gave_up)
        return nk_push(ctx, consumer->next, batch, origin);
    const nk_sort_key key = self->plan->sort.keys[0];
    const int64_t limit = self->limit;
    nk_vector column;
    uint64_t *words;
    uint32_t *groups;
    uint32_t *rows;
    NK_SCRATCH(ctx, words, batch->rows);
    NK_SCRATCH(ctx, groups, batch->rows);
    NK_SCRATCH(ctx, rows, batch->rows);
    NK_TRY(find_groups(ctx, self, own, batch, groups));
    NK_TRY(nk_vector_flatten(ctx, &batch->columns[key.column], &column));
    nk_sort_prefixes(&column, key, words);
    int64_t count = select_rows(own->heaps, limit, groups, words, NULL, batch->rows, rows);
    if (self->learns) {
        for (int64_t i = 0; i < count; i++) {
            uint64_t *heap = own->heaps + groups[rows[i]] * limit;
            if (~words[rows[i]] > heap[0])
                replace_top(heap, limit, ~words[rows[i]]);
        }
        count = select_rows(own->heaps, limit, groups, words, rows, count, rows);
    }
    nk_batch kept;
    NK_TRY(nk_batch_take(ctx, batch, rows, count, &kept));
    return nk_push(ctx, consumer->next, &kept, origin);
}

nk_consumer *nk_contenders_choose(nk_ctx *ctx, nk_contenders *contenders, nk_consumer *next)
{
    nk_consumer *consumer = nk_contenders_review(ctx, contenders, next);
    contenders->learns = true;
    return consumer;
}

bool nk_contenders_are_many(const nk_contenders *contenders, int64_t chosen)
{
    int64_t places = 0;
    for (int i = 0; i < contenders->judge_count; i++) {
        if (contenders->judges[i].gave_up)
            return false;
        places += contenders->judges[i].groups * contenders->limit;
    }
    return contenders->plan->sort.group_key_count > 0 && chosen > 2 * places;
}

nk_consumer *nk_contenders_review(nk_ctx *ctx, nk_contenders *contenders, nk_consumer *next)
{
    contenders->learns = false;
    contenders->consumer = nk_streaming(ctx, push, next, false);
    return &contenders->consumer;
}
