/* A hint on a join's column holds for the input it comes from, and crosses to the other over equal keys. */
#include "exec/join_hints.h"

#include "exec/partition.h"

void nk_join_filters_offer(nk_join_filters *filters, const nk_join *spec, const nk_vector *keys,
                           const int *probe_keys, nk_key_hints *hints)
{
    for (int k = 0; k < spec->key_count && filters->count < NK_COUNT(filters->items); k++) {
        if (!nk_key_filter_supports(keys[k].type) || (spec->nulls_equal && keys[k].valid))
            continue;
        nk_build_keys *own = &filters->items[filters->count++];
        *own = (nk_build_keys){.keys = keys[k], .is_of_all_ranks = filters->are_of_all_ranks};
        nk_key_hints_add(hints, (nk_key_hint){.keys = own}, probe_keys[k]);
    }
}

void nk_join_filters_destroy(nk_join_filters *filters)
{
    for (int i = 0; i < filters->count; i++)
        nk_arena_destroy(&filters->items[i].memory);
}

void nk_join_pass_hints(const nk_step *step, bool to_left, nk_key_hints *hints)
{
    const nk_join *spec = &step->plan->join;
    const int left_columns = step->plan->inputs[0]->column_count;
    for (int i = 0; i < step->hints->count && spec->kind != NK_JOIN_FULL; i++) {
        const nk_key_hint hint = step->hints->items[i];
        const int whole = spec->outputs ? spec->outputs[hint.column] : hint.column;
        const bool is_left = whole < left_columns;
        const int column = is_left ? whole : whole - left_columns;
        if (!is_left && spec->kind != NK_JOIN_INNER)
            continue;
        if (is_left == to_left) {
            nk_key_hints_add(hints, hint, column);
            continue;
        }
        /* In the other kinds, a doomed left row that loses its match does not vanish but changes. */
        if (hint.exposed && spec->kind != NK_JOIN_INNER && spec->kind != NK_JOIN_SEMI)
            continue;
        const int *from = is_left ? spec->left_keys : spec->right_keys;
        const int *to = is_left ? spec->right_keys : spec->left_keys;
        for (int k = 0; k < spec->key_count; k++) {
            if (from[k] == column)
                nk_key_hints_add(hints, hint, to[k]);
        }
    }
}

static nk_status add_morsel(nk_ctx *ctx, void *shared, int64_t morsel)
{
    const nk_build_keys *keys = shared;
    const int64_t first = morsel * ctx->settings.morsel_rows;
    const nk_vector part =
        nk_vector_slice(&keys->keys, first, NK_MIN(ctx->settings.morsel_rows, keys->keys.length - first));
    return nk_key_filter_add(ctx, &keys->filter, &part);
}

nk_status nk_build_keys_fill(nk_ctx *ctx, nk_build_keys *keys, int64_t *words)
{
    const int64_t unit = ctx->settings.morsel_rows;
    nk_key_filter *filter = &keys->filter;
    *words = nk_key_filter_shape(filter);
    if (*words == 0)
        return NK_OK;
    NK_ARENA_NEW(ctx, &keys->memory, filter->words, *words);
    NK_TRY(nk_parallel_clear(ctx, filter->words, *words * (int64_t)sizeof *filter->words));
    return nk_parallel_runs(ctx, (keys->keys.length + unit - 1) / unit, add_morsel, keys);
}

nk_status nk_build_keys_summarize(nk_ctx *ctx, nk_build_keys *keys)
{
    const int64_t count = keys->keys.length;
    nk_key_filter *filter = &keys->filter;
    if (keys->built)
        return NK_OK;
    keys->built = true;
    if (count <= ctx->settings.morsel_rows)
        return nk_key_filter_build(ctx, &keys->memory, &keys->keys, filter);
    *filter = (nk_key_filter){.keys = count};
    NK_TRY(nk_parallel_range(ctx, &keys->keys, &filter->min, &filter->max));
    return nk_build_keys_fill(ctx, keys, &(int64_t){0});
}
