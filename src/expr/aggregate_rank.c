/* The aggregates that pick values by rank: median and neighbours. They select among order words. */
#include <math.h>

#include "base/hash.h"
#include "expr/pair.h"
#include "expr/value_list.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

enum {
    /* In a list this long, a sample first narrows down where the rank lies. */
    LONG_LIST = 1 << 14,
    LARGEST_SAMPLE = 1 << 13,
    LONG_BLOCK = 64,
};

/* The words of some rank and of the next, if there is one, and the greatest of all. */
typedef struct {
    uint64_t at;
    uint64_t next;
    uint64_t greatest;
} ranked;

/* Moves the words of at most `bound` to the front, without a branch on them, and counts them. */
static int64_t partition(uint64_t *words, int64_t count, uint64_t bound)
{
    int64_t front = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t word = words[i];
        words[i] = words[front];
        words[front] = word;
        front += word <= bound;
    }
    return front;
}

/* The word of that rank, which is left in its place with none smaller after it. */
static uint64_t select_rank(uint64_t *words, int64_t count, int64_t rank)
{
    for (uint64_t round = 1; count > 1; round++) {
        const uint64_t a = words[0];
        const uint64_t b = words[count - 1];
        const uint64_t c = words[(nk_hash_word(round) >> 32) * (uint64_t)NK_MIN(count, UINT32_MAX) >> 32];
        const uint64_t pivot = round % 4 ? NK_MAX(NK_MIN(a, b), NK_MIN(NK_MAX(a, b), c)) : c;
        int64_t front = partition(words, count, pivot);
        if (front == count) {
            front = pivot ? partition(words, count, pivot - 1) : 0;
            if (rank >= front)
                return pivot;
        }
        if (rank < front) {
            count = front;
        } else {
            words += front;
            count -= front;
            rank -= front;
        }
    }
    return words[0];
}

static void select_two(uint64_t *words, int64_t count, int64_t rank, ranked *out)
{
    out->at = select_rank(words, count, rank);
    uint64_t next = words[count - 1];
    for (int64_t i = rank + 1; i < count; i++)
        next = NK_MIN(next, words[i]);
    out->next = next;
}

static void load(const uint64_t *stored, int64_t count, bool doubles, uint64_t *out)
{
    if (doubles)
        NK_KERNELS(nk_word_kernels)->float_words((const double *)stored, true, count, out);
    else
        memcpy(out, stored, (size_t)count * sizeof *out);
}

/* Bounds between which the rank is all but sure to lie. `words` is room to work in. */
static void bracket(const nk_value_block *list, int64_t length, bool doubles, int64_t rank, uint64_t *words,
                    uint64_t *low, uint64_t *high)
{
    const int64_t stride = NK_MAX(16, length / LARGEST_SAMPLE);
    int64_t size = 0;
    for (int64_t place = 0; list; place -= list->used, list = list->next) {
        for (; place < list->used; place += 1 + (int64_t)(nk_hash_word(size) >> 32) % (2 * stride - 1))
            load(list->words + place, 1, doubles, words + size++);
    }
    const int64_t middle = (int64_t)((double)rank / (double)length * (double)size);
    const int64_t margin = 2 * (int64_t)sqrt((double)size) + 2; /* four standard deviations */
    *low = middle < margin ? 0 : select_rank(words, size, middle - margin);
    *high = middle + margin >= size ? UINT64_MAX : select_rank(words, size, middle + margin);
}

/* Looks only among the words from `low` to `high`. False if the two ranks are not both there. */
static bool select_between(const nk_value_block *list, int64_t length, bool doubles, int64_t rank,
                           uint64_t low, uint64_t high, uint64_t *words, ranked *out)
{
    int64_t below = 0;
    int64_t kept = 0;
    out->greatest = 0;
    for (; list; list = list->next) {
        const int64_t end = kept + list->used;
        load(list->words, list->used, doubles, words + kept);
        if (list->used >= LONG_BLOCK) {
            const nk_word_kernels *kernels = NK_KERNELS(nk_word_kernels);
            out->greatest = NK_MAX(out->greatest, kernels->greatest(words + kept, 0, list->used));
            kept += kernels->keep_between(words + kept, list->used, low, high, &below);
            continue;
        }
        for (int64_t i = kept; i < end; i++) {
            const uint64_t word = words[i];
            out->greatest = NK_MAX(out->greatest, word);
            below += word < low;
            words[kept] = word;
            kept += word - low <= high - low;
        }
    }
    if (rank < below || NK_MIN(rank + 1, length - 1) >= below + kept)
        return false;
    select_two(words, kept, rank - below, out);
    return true;
}

static nk_status find_rank(nk_ctx *ctx, const nk_value_block *list, int64_t length, bool doubles,
                           int64_t rank, ranked *out)
{
    NK_SCRATCH_SCOPE(ctx);
    uint64_t *words;
    NK_SCRATCH(ctx, words, length);
    if (length >= LONG_LIST) {
        uint64_t low;
        uint64_t high;
        NK_TRY(nk_ctx_check(ctx));
        bracket(list, length, doubles, rank, words, &low, &high);
        if (select_between(list, length, doubles, rank, low, high, words, out))
            return NK_OK;
    }
    select_between(list, length, doubles, rank, 0, UINT64_MAX, words, out);
    return NK_OK;
}

static nk_status finish_median(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        const int64_t length = finish->values_seen[group];
        ranked found = {0};
        if (length)
            NK_TRY(find_rank(ctx, nk_value_list_of(finish, group), length, true, (length - 1) / 2, &found));
        const uint64_t words[] = {found.at, found.next, found.greatest};
        double values[NK_COUNT(words)];
        nk_order_words_to_values(words, NK_COUNT(words), nk_type_of(NK_FLOAT64), values);
        ((double *)out)[group] = isnan(values[2]) ? NAN
                                 : length % 2     ? values[0]
                                                  : (values[0] + values[1]) / 2;
    }
    return NK_OK;
}

static nk_status finish_neighbours(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const double share = finish->option > 0 ? NK_MIN(finish->option, 1) : 0;
    for (int64_t group = 0; group < finish->count; group++) {
        const int64_t length = finish->values_seen[group];
        ranked found = {0};
        if (length)
            NK_TRY(find_rank(ctx, nk_value_list_of(finish, group), length, nk_type_is_float(finish->type),
                             (int64_t)((double)(length - 1) * share), &found));
        ((nk_int128 *)out)[group] = nk_pair_of(found.at, found.next);
    }
    return NK_OK;
}

bool nk_bind_median(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_double_lists, finish_median};
    return nk_aggregate_is_numeric(type);
}

bool nk_bind_neighbours(nk_type type, nk_aggregate_method *out)
{
    const nk_accumulator *lists = nk_type_is_float(type) ? &nk_double_lists : &nk_word_lists;
    *out = (nk_aggregate_method){nk_pair_type(), lists, finish_neighbours};
    return nk_type_width(type) <= 8;
}
