/* The state of the aggregates that look at all of a group's values at once: a list of blocks of them. */
#pragma once

#include "expr/accumulator.h"

/* A value is one word, or two for strings and decimals. No block is empty. */
typedef struct nk_value_block {
    struct nk_value_block *next;
    int32_t used;
    int32_t capacity;
    uint64_t words[];
} nk_value_block;

/* Lists of the values as doubles, as order words, and of pairs. */
extern const nk_accumulator nk_double_lists, nk_word_lists, nk_pair_lists;

NK_INLINE bool nk_states_are_lists(const nk_accumulator *accumulator)
{
    return accumulator->form == NK_STATE_LIST || accumulator->form == NK_STATE_SET;
}

/* Asks for as much of a block, which may be NULL, as a list's first takes. */
NK_INLINE void nk_value_block_ask_for(const nk_value_block *block)
{
    __builtin_prefetch(block);
    __builtin_prefetch((const void *)((uintptr_t)block + 47));
}

NK_INLINE const nk_value_block *nk_value_list_of(const nk_finish *finish, int64_t group)
{
    return ((nk_value_block *const *)finish->states)[group];
}

/* Brings the first blocks of many lists into the cache together, which is several times as fast as meeting
 * each while its list is walked. */
NK_CHECKED nk_status nk_value_lists_bring_near(nk_ctx *ctx, const nk_finish *finish);
int64_t nk_value_list_length(const nk_value_block *list);
void nk_value_list_copy(const nk_value_block *list, int words, uint64_t *out);
/* Sorts `count` values of `words` words each; `compare` is given a pointer to that number. Unlike qsort it
 * can be cancelled, and its memory is the pool's. */
NK_CHECKED nk_status nk_values_sort(nk_ctx *ctx, void *values, int64_t count, int words,
                                    int (*compare)(const void *a, const void *b, void *words));
/* For values whose last word is their row's ordinal: all of the list's `count`, in that order. */
NK_CHECKED nk_status nk_value_list_copy_in_order(nk_ctx *ctx, const nk_value_block *list, int64_t count,
                                                 int words, uint64_t *out);
NK_CHECKED nk_status nk_value_lists_merge(nk_ctx *ctx, void *states, const nk_merge *merge);
/* Puts an unused block at the head of a list. */
NK_CHECKED nk_status nk_value_list_extend(nk_ctx *ctx, nk_state_memory *memory, int32_t capacity, int words,
                                          nk_value_block **head);

/* Makes room for one more value, and gives its place. */
NK_INLINE nk_status nk_value_list_push(nk_ctx *ctx, nk_state_memory *memory, int words, nk_value_block **head,
                                       uint64_t **out)
{
    enum {
        FIRST_BLOCK = 4,
        LARGEST_BLOCK = 256,
    };
    if (!*head || (*head)->used == (*head)->capacity) {
        const int32_t capacity = *head ? NK_MIN(LARGEST_BLOCK, 2 * (*head)->capacity) : FIRST_BLOCK;
        NK_TRY(nk_value_list_extend(ctx, memory, capacity, words, head));
    }
    *out = (*head)->words + (int64_t)(*head)->used++ * words;
    return NK_OK;
}
