/* pairwise_sum: the float sum of integers, rounded at the same steps as NumPy's. A mean of times needs that,
 * because it is cut back to an integer, in which the rounding shows.
 *
 * Each block of the list is a run of consecutive rows, after a word that holds the first one's ordinal. */
#include <stdlib.h>

#include "base/threads.h"
#include "expr/pairwise.h"
#include "expr/value_list.h"
#include "kernel/words.h"

enum {
    LANES = 8,
    LEAF = 128, /* at most this many values are added lane by lane; more are halved */
    CHUNK = NK_PAIRWISE_CHUNK,
};

static nk_status update_runs(nk_ctx *ctx, void *states, const nk_update *update)
{
    const double *values;
    NK_TRY(nk_vector_as_double(ctx, &update->values, &values));
    for (int64_t start = 0, end = 0, count = update->values.length; start < count; start = end) {
        while (end < count && update->groups[end] == update->groups[start])
            end++;
        nk_value_block **head = (nk_value_block **)states + update->groups[start];
        NK_TRY(nk_value_list_extend(ctx, update->memory, (int32_t)(end - start) + 1, 1, head));
        (*head)->used = (*head)->capacity;
        (*head)->words[0] = (uint64_t)update->ordinals[start];
        memcpy((*head)->words + 1, values + start, (size_t)(end - start) * sizeof *values);
    }
    return NK_OK;
}

static double pairwise(const double *values, int64_t count)
{
    if (count > LEAF) {
        const int64_t half = count / 2 / LANES * LANES;
        return pairwise(values, half) + pairwise(values + half, count - half);
    }
    double lanes[LANES] = {0};
    int64_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += values[i + lane];
    }
    double total =
        ((lanes[0] + lanes[1]) + (lanes[2] + lanes[3])) + ((lanes[4] + lanes[5]) + (lanes[6] + lanes[7]));
    for (; i < count; i++)
        total += values[i];
    return total;
}

static int compare_runs(const void *a, const void *b)
{
    const uint64_t x = (*(const nk_value_block *const *)a)->words[0];
    const uint64_t y = (*(const nk_value_block *const *)b)->words[0];
    return (x > y) - (x < y);
}

typedef struct {
    const nk_value_block **runs;
    int64_t *starts; /* of each run among all the values, and then their number */
    int64_t count;
    double *sums; /* of each chunk */
} summing;

static nk_status sum_chunk(nk_ctx *ctx, void *shared, int64_t index)
{
    const summing *work = shared;
    const int64_t first = index * CHUNK;
    const int64_t length = NK_MIN(CHUNK, work->starts[work->count] - first);
    int64_t r = 0;
    for (int64_t high = work->count; high - r > 1;) {
        const int64_t middle = (r + high) / 2;
        *(work->starts[middle] <= first ? &r : &high) = middle;
    }
    double chunk[CHUNK];
    for (int64_t held = 0; held < length; r++) {
        const int64_t skipped = first + held - work->starts[r];
        const int64_t taken = NK_MIN(work->starts[r + 1] - first, length) - held;
        memcpy(chunk + held, work->runs[r]->words + 1 + skipped, (size_t)taken * sizeof *chunk);
        held += taken;
    }
    work->sums[index] = pairwise(chunk, length);
    return NK_OK;
}

static nk_status sum_runs(nk_ctx *ctx, const nk_value_block *list, double *out)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t count = 0;
    for (const nk_value_block *run = list; run; run = run->next)
        count++;
    const nk_value_block **runs;
    NK_SCRATCH(ctx, runs, count + 1);
    for (count = 0; list; list = list->next)
        runs[count++] = list;
    qsort((void *)runs, (size_t)count, sizeof(void *), compare_runs);
    summing work = {runs, .count = count};
    NK_SCRATCH_ZEROED(ctx, work.starts, count + 1);
    for (int64_t r = 0; r < count; r++)
        work.starts[r + 1] = work.starts[r] + runs[r]->used - 1;
    const int64_t chunks = (work.starts[count] + CHUNK - 1) / CHUNK;
    NK_SCRATCH(ctx, work.sums, chunks);
    NK_TRY(nk_parallel_runs(ctx, chunks, sum_chunk, &work));
    *out = 0;
    for (int64_t index = 0; index < chunks; index++)
        *out += work.sums[index];
    return NK_OK;
}

static nk_status finish_sums(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t group = 0; group < finish->count; group++)
        NK_TRY(sum_runs(ctx, nk_value_list_of(finish, group), (double *)out + group));
    return NK_OK;
}

static const nk_accumulator RUNS = {sizeof(void *), update_runs, NULL, nk_value_lists_merge, NK_STATE_LIST};

bool nk_bind_pairwise_sum(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &RUNS, finish_sums};
    return nk_type_is_word_integer(type);
}
