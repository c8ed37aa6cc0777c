/* Filling, merging and sorting lists of values. */
#include "expr/value_list.h"

#include <stdlib.h>

#include "kernel/ahead.h"
#include "kernel/words.h"

enum {
    /* A batch this long, all of one group, becomes a block by itself. */
    LONG_RUN = 256,
    SORTED_AT_ONCE = 1 << 14,
    CHECKED_BLOCKS = 64,
    MOST_BROUGHT_NEAR = 1 << 14, /* blocks: about what the cache holds */
};

nk_status nk_value_lists_bring_near(nk_ctx *ctx, const nk_finish *finish)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_value_block **blocks;
    NK_SCRATCH(ctx, blocks, finish->count);
    int64_t count = 0;
    for (int64_t group = 0; group < finish->count; group++) {
        blocks[count] = nk_value_list_of(finish, group);
        count += blocks[count] != NULL;
    }
    for (int64_t brought = 0; count > NK_ROWS_AHEAD && brought < MOST_BROUGHT_NEAR;) {
        int64_t longer = 0;
        for (int64_t i = 0; i < count; i++) {
            nk_value_block_ask_for(blocks[NK_MIN(i + NK_ROWS_AHEAD, count - 1)]);
            blocks[longer] = blocks[i]->next;
            longer += blocks[longer] != NULL;
        }
        brought += count;
        count = longer;
    }
    return NK_OK;
}

int64_t nk_value_list_length(const nk_value_block *list)
{
    int64_t length = 0;
    for (; list; list = list->next)
        length += list->used;
    return length;
}

void nk_value_list_copy(const nk_value_block *list, int words, uint64_t *out)
{
    for (; list; list = list->next) {
        for (int64_t i = 0, count = (int64_t)list->used * words; i < count; i++)
            *out++ = list->words[i];
    }
}

typedef struct {
    int words;
    int (*compare)(const void *a, const void *b, void *words);
    uint64_t *spare; /* room for half of all the values */
} sorting;

static nk_status merge_sort(nk_ctx *ctx, sorting *self, uint64_t *values, int64_t count)
{
    const int words = self->words;
    if (count <= SORTED_AT_ONCE) {
        qsort_r(values, (size_t)count, words * sizeof *values, self->compare, &self->words);
        return NK_OK;
    }
    const int64_t half = count / 2;
    const uint64_t *right = values + half * words, *right_end = values + count * words;
    NK_TRY(merge_sort(ctx, self, values, half));
    NK_TRY(merge_sort(ctx, self, values + half * words, count - half));
    const uint64_t *left = self->spare;
    const uint64_t *left_end = mempcpy(self->spare, values, (size_t)half * words * sizeof *values);
    for (int64_t i = 0; left < left_end; i++) {
        NK_TRY(nk_ctx_check_row(ctx, i));
        const bool takes_right = right < right_end && self->compare(right, left, &self->words) < 0;
        const uint64_t *from = takes_right ? right : left;
        for (int w = 0; w < words; w++)
            values[i * words + w] = from[w];
        right += takes_right ? words : 0;
        left += takes_right ? 0 : words;
    }
    return NK_OK;
}

nk_status nk_values_sort(nk_ctx *ctx, void *values, int64_t count, int words,
                         int (*compare)(const void *a, const void *b, void *words))
{
    NK_AUTO_FREE uint64_t *spare = NULL;
    if (count > SORTED_AT_ONCE)
        NK_NEW(ctx, spare, count / 2 * words);
    return merge_sort(ctx, &(sorting){words, compare, spare}, values, count);
}

static int compare_ordinals(const void *a, const void *b, void *words)
{
    const uint64_t x = ((const uint64_t *)a)[*(int *)words - 1];
    const uint64_t y = ((const uint64_t *)b)[*(int *)words - 1];
    return (x > y) - (x < y);
}

static int compare_first_ordinals(const void *a, const void *b, void *words)
{
    return compare_ordinals((*(const nk_value_block *const *)a)->words,
                            (*(const nk_value_block *const *)b)->words, words);
}

/* Threads take long runs of rows, so putting the blocks in order mostly puts the rows in order. */
nk_status nk_value_list_copy_in_order(nk_ctx *ctx, const nk_value_block *list, int64_t count, int words,
                                      uint64_t *out)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t block_count = 0;
    for (const nk_value_block *block = list; block; block = block->next)
        block_count++;
    const nk_value_block **blocks;
    NK_SCRATCH(ctx, blocks, block_count);
    for (int64_t i = block_count - 1; list; list = list->next)
        blocks[i--] = list;
    qsort_r(blocks, (size_t)block_count, sizeof(nk_value_block *), compare_first_ordinals, &words);
    uint64_t *next = out;
    for (int64_t i = 0; i < block_count; i++) {
        if (i % CHECKED_BLOCKS == CHECKED_BLOCKS - 1)
            NK_TRY(nk_ctx_check(ctx));
        next = mempcpy(next, blocks[i]->words, (size_t)blocks[i]->used * words * sizeof *out);
    }
    bool ascends = true;
    for (int64_t row = 1; row < count; row++) {
        NK_TRY(nk_ctx_check_row(ctx, row));
        ascends &= out[row * words - 1] <= out[(row + 1) * words - 1];
    }
    return ascends ? NK_OK : nk_values_sort(ctx, out, count, words, compare_ordinals);
}

nk_status nk_value_list_extend(nk_ctx *ctx, nk_state_memory *memory, int32_t capacity, int words,
                               nk_value_block **head)
{
    nk_value_block *added;
    NK_ASSIGN_MEMORY(added,
                     nk_state_alloc(ctx, memory, (int64_t)sizeof *added + (int64_t)capacity * words * 8));
    *added = (nk_value_block){.next = *head, .capacity = capacity};
    *head = added;
    return NK_OK;
}

nk_status nk_value_lists_merge(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        nk_value_block *from = ((nk_value_block *const *)merge->from)[merge->from_groups[i]];
        nk_value_block **head = (nk_value_block **)states + merge->groups[i];
        if (from && *head) {
            nk_value_block *tail = from;
            while (tail->next)
                tail = tail->next;
            tail->next = *head;
        }
        *head = from ? from : *head;
    }
    return NK_OK;
}

NK_INLINE nk_status append(nk_ctx *ctx, nk_value_block **heads, const nk_update *update, const void *values,
                           int words)
{
    const int64_t count = update->values.length;
    const uint32_t *groups = update->groups;
    const size_t size = words * sizeof(uint64_t);
    if (count >= LONG_RUN && memcmp(groups, groups + 1, (size_t)(count - 1) * sizeof *groups) == 0) {
        nk_value_block **head = &heads[groups[0]];
        NK_TRY(nk_value_list_extend(ctx, update->memory, (int32_t)count, words, head));
        memcpy((*head)->words, values, (size_t)count * size);
        (*head)->used = (int32_t)count;
        return NK_OK;
    }
    for (int64_t i = 0; i < count; i++) {
        uint64_t *slot = NULL;
        NK_TRY(nk_value_list_push(ctx, update->memory, words, &heads[groups[i]], &slot));
        memcpy(slot, (const char *)values + (size_t)i * size, size);
        __builtin_prefetch(slot + 8, 1, 2);
    }
    return NK_OK;
}

static nk_status update_doubles(nk_ctx *ctx, void *states, const nk_update *update)
{
    const double *values;
    NK_TRY(nk_vector_as_double(ctx, &update->values, &values));
    return append(ctx, states, update, values, 1);
}

static nk_status update_words(nk_ctx *ctx, void *states, const nk_update *update)
{
    uint64_t *words;
    NK_SCRATCH(ctx, words, update->values.length);
    nk_vector_order_words(&update->values, true, words);
    return append(ctx, states, update, words, 1);
}

static nk_status update_pairs(nk_ctx *ctx, void *states, const nk_update *update)
{
    return append(ctx, states, update, update->values.values, 2);
}

const nk_accumulator nk_double_lists = {sizeof(void *), update_doubles, NULL, nk_value_lists_merge,
                                        NK_STATE_LIST};
const nk_accumulator nk_word_lists = {sizeof(void *), update_words, NULL, nk_value_lists_merge,
                                      NK_STATE_LIST};
const nk_accumulator nk_pair_lists = {sizeof(void *), update_pairs, NULL, nk_value_lists_merge,
                                      NK_STATE_LIST};
