/* Ranks may have different hints, as when only one's join has spilled. Any on the same column can be merged.
 */
#include "exec/shared_hints.h"

#include "cluster/collectives.h"
#include "exec/join_hints.h"
#include "exec/partition.h"

typedef struct {
    int64_t column; /* -1 if there is none */
    int64_t exposed;
    int64_t min;
    int64_t max;
    int64_t keys;
} offer;

typedef struct {
    offer items[NK_MAX_KEY_HINTS];
} offers;

static offer combine(const offers *all, int ranks, int place)
{
    offer sum = all[0].items[place];
    for (int rank = 1; rank < ranks; rank++) {
        const offer *other = &all[rank].items[place];
        sum = (offer){other->column == sum.column ? sum.column : -1, sum.exposed | other->exposed,
                      NK_MIN(sum.min, other->min), NK_MAX(sum.max, other->max), sum.keys + other->keys};
    }
    return sum;
}

static nk_status merge(nk_ctx *ctx, const nk_build_keys *own, const offer *sum, nk_build_keys *out)
{
    int64_t words;
    *out = (nk_build_keys){own->keys, .filter = {sum->min, sum->max, sum->keys}, true, true};
    NK_TRY(nk_build_keys_fill(ctx, out, &words));
    return nk_all_or(ctx, out->filter.words, words);
}

nk_status nk_share_hints(nk_ctx *ctx, const nk_step *step, nk_shared_hints *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_build_keys *sources[NK_MAX_KEY_HINTS] = {0};
    offers own;
    offers *all;
    int count = 0;
    for (const nk_key_hint *hint = step->hints->items; hint < step->hints->items + step->hints->count;
         hint++) {
        if (hint->keys->is_of_all_ranks) {
            nk_key_hints_add(&out->hints, *hint, hint->column);
            continue;
        }
        offer *made = &own.items[count];
        sources[count++] = hint->keys;
        *made = (offer){hint->column, hint->exposed, .keys = hint->keys->keys.length};
        NK_TRY(nk_parallel_range(ctx, &hint->keys->keys, &made->min, &made->max));
    }
    for (int i = count; i < NK_MAX_KEY_HINTS; i++)
        own.items[i] = (offer){-1};
    NK_SCRATCH(ctx, all, nk_ranks(ctx));
    NK_TRY(nk_all_gather(ctx, &own, sizeof own, all));
    for (int i = 0; i < count; i++) {
        const offer sum = combine(all, nk_ranks(ctx), i);
        if (sum.column < 0 || sum.keys > nk_plan_largest_input(step->plan) / 2)
            continue;
        NK_TRY(merge(ctx, sources[i], &sum, &out->merged[i]));
        nk_key_hints_add(&out->hints, (nk_key_hint){.keys = &out->merged[i], .exposed = sum.exposed},
                         (int)sum.column);
    }
    return NK_OK;
}

void nk_shared_hints_destroy(nk_shared_hints *hints)
{
    for (int i = 0; i < NK_MAX_KEY_HINTS; i++)
        nk_arena_destroy(&hints->merged[i].memory);
}
