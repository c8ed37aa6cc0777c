/* Filling and merging lists of values. */
#include "expr/value_list.h"

#include "kernel/words.h"

/* A batch this long, all of one group, becomes a block by itself. */
enum {
    LONG_RUN = 256
};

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
