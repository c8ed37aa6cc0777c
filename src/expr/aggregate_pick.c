/* The aggregates that pick one of their values: min, max, first and last. */
#include "expr/accumulator.h"
#include "kernel/word_loops.h"
#include "kernel/words.h"

/* For values of up to 8 bytes the state is the greatest order word, flipped for min, so zero is neutral. */

static nk_status order_words(nk_ctx *ctx, const nk_vector *values, uint64_t **out)
{
    NK_SCRATCH(ctx, *out, values->length);
    nk_vector_order_words(values, true, *out);
    return NK_OK;
}

static nk_status update_word(nk_ctx *ctx, uint64_t *states, const nk_update *update, uint64_t flip)
{
    uint64_t *words;
    NK_TRY(order_words(ctx, &update->values, &words));
    const uint32_t *groups = update->groups;
    const int64_t count = update->values.length;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        states[groups[i]] = NK_MAX(states[groups[i]], words[i] ^ flip);
    return NK_OK;
}

static nk_status reduce_word(nk_ctx *ctx, uint64_t *state, const nk_vector *values, uint64_t flip)
{
    const uint64_t *words = values->values;
    if (nk_type_storage(values->type) == NK_INT64) {
        flip ^= (uint64_t)INT64_MIN; /* all that sets these apart from their order words */
    } else {
        uint64_t *converted;
        NK_TRY(order_words(ctx, values, &converted));
        words = converted;
    }
    const uint64_t most = NK_KERNELS(nk_word_kernels)->greatest(words, flip, values->length);
    *state = NK_MAX(*state, most);
    return NK_OK;
}

static nk_status merge_word(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        uint64_t *state = (uint64_t *)states + merge->groups[i];
        *state = NK_MAX(*state, ((const uint64_t *)merge->from)[merge->from_groups[i]]);
    }
    return NK_OK;
}

static nk_status update_max_word(nk_ctx *ctx, void *states, const nk_update *update)
{
    return update_word(ctx, states, update, 0);
}

static nk_status update_min_word(nk_ctx *ctx, void *states, const nk_update *update)
{
    return update_word(ctx, states, update, UINT64_MAX);
}

static nk_status reduce_max_word(nk_ctx *ctx, void *state, const nk_vector *values)
{
    return reduce_word(ctx, state, values, 0);
}

static nk_status reduce_min_word(nk_ctx *ctx, void *state, const nk_vector *values)
{
    return reduce_word(ctx, state, values, UINT64_MAX);
}

static nk_status finish_max_word(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    nk_order_words_to_values(finish->states, finish->count, finish->type, out);
    return NK_OK;
}

static nk_status finish_min_word(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    uint64_t *words;
    NK_SCRATCH(ctx, words, finish->count);
    for (int64_t i = 0; i < finish->count; i++)
        words[i] = ~((const uint64_t *)finish->states)[i];
    nk_order_words_to_values(words, finish->count, finish->type, out);
    return NK_OK;
}

/* Otherwise the state holds the best value so far. */

typedef enum {
    LEAST,
    GREATEST,
    FIRST,
    LAST,
} preference;

typedef struct {
    union {
        nk_int128 decimal; /* or any narrower value */
        nk_string string;
    } value;
    int64_t ordinal;
    bool present;
} pick;

NK_INLINE bool is_better(preference prefer, bool bytes, const pick *a, const pick *b)
{
    if (!a->present || !b->present)
        return a->present;
    if (prefer == FIRST || prefer == LAST)
        return prefer == FIRST ? a->ordinal < b->ordinal : a->ordinal > b->ordinal;
    const int order = bytes ? nk_string_compare(&a->value.string, &b->value.string)
                            : (a->value.decimal > b->value.decimal) - (a->value.decimal < b->value.decimal);
    return prefer == LEAST ? order < 0 : order > 0;
}

NK_INLINE nk_status update_pick(nk_ctx *ctx, pick *states, const nk_update *update, preference prefer)
{
    const int64_t width = nk_type_width(update->values.type);
    const bool bytes = nk_type_is_bytes(update->values.type);
    const int64_t count = update->values.length;
    const uint32_t *groups = update->groups;
    for (int64_t step = 0; step < count; step++) {
        /* Backwards for the last, so that a group takes one value from a batch and not each in turn. */
        const int64_t i = prefer == LAST ? count - 1 - step : step;
        if (prefer >= FIRST && step > 0 && groups[i] == groups[prefer == LAST ? i + 1 : i - 1])
            continue;
        pick candidate = {.present = true, .ordinal = prefer >= FIRST ? update->ordinals[i] : 0};
        pick *state = &states[groups[i]];
        if (prefer >= FIRST && !is_better(prefer, bytes, &candidate, state))
            continue;
        const char *value = (const char *)update->values.values + i * width;
        /* Only first and last take narrower values here, and a copy of a known size needs no call. */
        memcpy(&candidate.value, value, prefer >= FIRST ? (size_t)width : sizeof candidate.value);
        if (!is_better(prefer, bytes, &candidate, state))
            continue;
        if (bytes)
            NK_TRY(nk_state_keep_string(ctx, update->memory, &candidate.value.string));
        *state = candidate;
    }
    return NK_OK;
}

NK_INLINE nk_status merge_pick(pick *states, const nk_merge *merge, preference prefer)
{
    for (int64_t i = 0; i < merge->count; i++) {
        const pick *from = (const pick *)merge->from + merge->from_groups[i];
        if (is_better(prefer, nk_type_is_bytes(merge->type), from, &states[merge->groups[i]]))
            states[merge->groups[i]] = *from;
    }
    return NK_OK;
}

static nk_status finish_pick(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    const int64_t width = nk_type_width(finish->type);
    for (int64_t i = 0; i < finish->count; i++)
        memcpy((char *)out + i * width, &((const pick *)finish->states)[i].value, (size_t)width);
    return NK_OK;
}

#define DEFINE_PICK(prefer)                                                                           \
    static nk_status update_##prefer(nk_ctx *ctx, void *states, const nk_update *update)              \
    {                                                                                                 \
        return update_pick(ctx, states, update, prefer);                                              \
    }                                                                                                 \
    static nk_status merge_##prefer(nk_ctx *ctx, void *states, const nk_merge *merge)                 \
    {                                                                                                 \
        return merge_pick(states, merge, prefer);                                                     \
    }                                                                                                 \
    static const nk_accumulator PICK_##prefer = {sizeof(pick), update_##prefer, NULL, merge_##prefer, \
                                                 NK_STATE_PICKED}

DEFINE_PICK(LEAST);
DEFINE_PICK(GREATEST);
DEFINE_PICK(FIRST);
DEFINE_PICK(LAST);

static const nk_accumulator MIN_WORD = {sizeof(uint64_t), update_min_word, reduce_min_word, merge_word,
                                        NK_STATE_WORDS};
static const nk_accumulator MAX_WORD = {sizeof(uint64_t), update_max_word, reduce_max_word, merge_word,
                                        NK_STATE_WORDS};

bool nk_bind_min(nk_type type, nk_aggregate_method *out)
{
    *out = nk_type_width(type) <= 8 ? (nk_aggregate_method){type, &MIN_WORD, finish_min_word}
                                    : (nk_aggregate_method){type, &PICK_LEAST, finish_pick};
    out->ignores_count = true;
    return true;
}

bool nk_bind_max(nk_type type, nk_aggregate_method *out)
{
    *out = nk_type_width(type) <= 8 ? (nk_aggregate_method){type, &MAX_WORD, finish_max_word}
                                    : (nk_aggregate_method){type, &PICK_GREATEST, finish_pick};
    out->ignores_count = true;
    return true;
}

bool nk_bind_first(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){type, &PICK_FIRST, finish_pick};
    return true;
}

bool nk_bind_last(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){type, &PICK_LAST, finish_pick};
    return true;
}
