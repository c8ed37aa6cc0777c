/* The moments of a whole column, without holding its values. Each batch leaves a summary in a list, and those
 * are added with compensation, so that it does not matter which thread had which. NaN is left out. */
#include <math.h>

#include "expr/value_list.h"
#include "kernel/moments.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

enum {
    WORDS = sizeof(nk_moments) / sizeof(uint64_t)
};

static nk_status update_summaries(nk_ctx *ctx, void *states, const nk_update *update)
{
    const double *values;
    NK_TRY(nk_vector_as_double(ctx, &update->values, &values));
    const uint32_t *groups = update->groups;
    const int64_t count = update->values.length;
    const bool is_one_run =
        count > 1 && memcmp(groups, groups + 1, (size_t)(count - 1) * sizeof *groups) == 0;
    for (int64_t first = 0, end = is_one_run ? count : 0; first < count; first = end) {
        while (end < count && groups[end] == groups[first])
            end++;
        const nk_moments summary = NK_KERNELS(nk_moment_kernels)->moments(values + first, end - first);
        if (summary.count == 0)
            continue;
        uint64_t *slot = NULL;
        NK_TRY(
            nk_value_list_push(ctx, update->memory, WORDS, (nk_value_block **)states + groups[first], &slot));
        memcpy(slot, &summary, sizeof summary);
    }
    return NK_OK;
}

static nk_moments joined(const nk_moments *parts, int64_t count)
{
    nk_moments all = {.origin = INFINITY};
    for (int64_t i = 0; i < count; i++) {
        all.count += parts[i].count;
        all.origin = NK_MIN(all.origin, parts[i].origin);
    }
    nk_float_sum offsets = {0};
    for (int64_t i = 0; i < count; i++)
        nk_float_sum_add(&offsets, parts[i].count * (parts[i].origin - all.origin + parts[i].offset));
    all.offset = nk_float_sum_value(offsets) / all.count;
    nk_float_sum sums[3] = {0};
    for (int64_t i = 0; i < count; i++) {
        const double *own = parts[i].powers;
        const double d = parts[i].origin - all.origin + parts[i].offset - all.offset;
        const double moved = parts[i].count * d * d;
        nk_float_sum_add(&sums[0], own[0] + moved);
        nk_float_sum_add(&sums[1], own[1] + d * (3 * own[0] + moved));
        nk_float_sum_add(&sums[2], own[2] + 4 * d * own[1] + d * d * (6 * own[0] + moved));
    }
    for (int i = 0; i < NK_COUNT(sums); i++)
        all.powers[i] = nk_float_sum_value(sums[i]);
    return all;
}

static nk_status moments_of(nk_ctx *ctx, const nk_finish *finish, int64_t group, nk_moments *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_value_block *list = nk_value_list_of(finish, group);
    const int64_t count = nk_value_list_length(list);
    nk_moments *parts;
    NK_SCRATCH(ctx, parts, count);
    for (nk_moments *next = parts; list; next += list->used, list = list->next)
        memcpy(next, list->words, (size_t)list->used * sizeof *next);
    *out = joined(parts, count);
    return NK_OK;
}

static nk_status finish_count(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        nk_moments all;
        NK_TRY(moments_of(ctx, finish, group, &all));
        ((int64_t *)out)[group] = (int64_t)all.count;
    }
    return NK_OK;
}

static nk_status finish_moment(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const double power = finish->option;
    for (int64_t group = 0; group < finish->count; group++) {
        nk_moments all;
        NK_TRY(moments_of(ctx, finish, group, &all));
        ((double *)out)[group] =
            power >= 2 && power <= 4 ? all.powers[(int)power - 2] : all.origin + all.offset;
        if (finish->valid)
            finish->valid[group] &= all.count > 0;
    }
    return NK_OK;
}

static const nk_accumulator SUMMARIES = {sizeof(void *),       update_summaries, NULL,
                                         nk_value_lists_merge, NK_STATE_LIST,    WORDS};

bool nk_bind_count_numbers(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_INT64), &SUMMARIES, finish_count};
    return nk_aggregate_is_numeric(type);
}

bool nk_bind_moment(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &SUMMARIES, finish_moment, .adds_nulls = true};
    return nk_aggregate_is_numeric(type);
}
