/* Linear probing, in a table that is at most half full, and emptier while it is small: a second probe is a
 * mispredicted branch. */
#include "kernel/string_set.h"

#include "kernel/take.h"

enum {
    SMALL_SLOTS = 1 << 13,
    SMALL_SLOTS_PER_STRING = 16,
};

NK_INLINE uint32_t *slot_of(const nk_string_set *set, const nk_string *string)
{
    for (uint64_t place = nk_string_hash(string);; place++) {
        uint32_t *slot = &set->slots[place & (uint64_t)(set->slot_count - 1)];
        if (*slot == 0 || nk_string_equal(&set->strings[*slot - 1], string))
            return slot;
    }
}

static nk_status grow(nk_ctx *ctx, nk_string_set *set)
{
    if (set->count > INT32_MAX / 2)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "there are more than 2^30 categories");
    const int64_t slot_count = NK_MAX(16, 2 * set->slot_count);
    uint32_t *slots;
    NK_RESIZE(ctx, set->strings, slot_count / 2);
    NK_NEW_ZEROED(ctx, slots, slot_count);
    nk_free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (int64_t i = 0; i < set->count; i++)
        *slot_of(set, &set->strings[i]) = (uint32_t)i + 1;
    return NK_OK;
}

nk_status nk_string_set_add(nk_ctx *ctx, nk_string_set *set, nk_string string, nk_arena *copies,
                            int64_t *number)
{
    if ((set->slot_count < SMALL_SLOTS ? SMALL_SLOTS_PER_STRING : 2) * set->count >= set->slot_count)
        NK_TRY(grow(ctx, set));
    uint32_t *slot = slot_of(set, &string);
    if (*slot == 0) {
        if (copies)
            NK_TRY(nk_strings_keep(ctx, copies, &string, NULL, 1));
        set->strings[set->count++] = string;
        *slot = (uint32_t)set->count;
    }
    *number = *slot - 1;
    return NK_OK;
}

int64_t nk_string_set_find(const nk_string_set *set, const nk_string *string)
{
    return set->count ? (int64_t)*slot_of(set, string) - 1 : -1;
}

void nk_string_set_destroy(nk_string_set *set)
{
    nk_free(set->strings);
    nk_free(set->slots);
}
