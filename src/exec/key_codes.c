/* Values are told apart by their bits. Equal keys with different bits get two codes, which lead to one group.
 */
#include "exec/key_codes.h"

#include "kernel/key_loops.h"

enum {
    FIRST_CAPACITY = 4,
    MOST_VALUES = 1 << 10,
    MOST_COMBINATIONS = 1 << 18,
    /* So few values share a slot that the lookup's branch is predictable. */
    SLOTS_PER_VALUE = 16,
};

typedef struct {
    nk_dictionary dictionary; /* as long as its capacity; it takes a new id when that grows */
    int count;
    nk_code_slots slots;
} coder;

struct nk_key_codes {
    int key_count;
    bool has_given_up;
    coder keys[];
};

nk_status nk_key_codes_new(nk_ctx *ctx, int key_count, nk_key_codes **out)
{
    const size_t size = sizeof **out + (size_t)key_count * sizeof(coder);
    NK_ASSIGN_MEMORY(*out, nk_alloc(ctx, (int64_t)size, 1));
    memset(*out, 0, size);
    (*out)->key_count = key_count;
    return NK_OK;
}

void nk_key_codes_free(nk_key_codes *codes)
{
    for (int k = 0; codes && k < codes->key_count; k++) {
        nk_free(codes->keys[k].slots.entries);
        nk_free(codes->keys[k].slots.codes);
    }
    nk_free(codes);
}

/* The slot that has this value, or else is free for it. */
static uint16_t *slot_for(const nk_code_slots *slots, int width, const char *value)
{
    uint64_t slot = nk_code_slot(value, width, slots->shift);
    while (slots->codes[slot] != NK_NO_CODE &&
           memcmp(slots->entries + (int64_t)slots->codes[slot] * width, value, (size_t)width) != 0)
        slot = (slot + 1) & UINT64_MAX >> slots->shift;
    return &slots->codes[slot];
}

static nk_status grow(nk_ctx *ctx, coder *self, nk_type type)
{
    const int width = nk_type_width(type);
    const int64_t capacity = NK_MAX(FIRST_CAPACITY, 2 * self->dictionary.entries.length);
    const int64_t slot_count = capacity * SLOTS_PER_VALUE;
    NK_RESIZE(ctx, self->slots.entries, capacity * width);
    NK_RESIZE(ctx, self->slots.codes, slot_count);
    memset(self->slots.entries + (int64_t)self->count * width, 0, (size_t)((capacity - self->count) * width));
    memset(self->slots.codes, 0xff, (size_t)slot_count * sizeof *self->slots.codes);
    self->slots.shift = 1 + __builtin_clzll((uint64_t)slot_count);
    for (int code = 0; code < self->count; code++)
        *slot_for(&self->slots, width, self->slots.entries + (int64_t)code * width) = (uint16_t)code;
    self->dictionary =
        (nk_dictionary){nk_dictionary_new_id(), nk_vector_flat(type, capacity, self->slots.entries, NULL)};
    return NK_OK;
}

/* Leaves `*out` as it is if the key cannot be coded. */
static nk_status encode(nk_ctx *ctx, coder *self, const nk_vector *key, nk_vector *out)
{
    const int width = nk_type_width(key->type);
    uint32_t *codes;
    uint32_t *missed;
    NK_SCRATCH(ctx, codes, key->length);
    NK_SCRATCH(ctx, missed, key->length);
    if (!self->slots.codes)
        NK_TRY(grow(ctx, self, key->type));
    const int64_t misses =
        NK_KERNELS(nk_key_kernels)->find_codes(self->slots, key->values, width, key->length, codes, missed);
    for (int64_t i = 0; i < misses; i++) {
        const char *value = (const char *)key->values + (int64_t)missed[i] * width;
        uint16_t *slot = slot_for(&self->slots, width, value);
        if (*slot == NK_NO_CODE) {
            if (self->count == MOST_VALUES ||
                (nk_type_is_bytes(key->type) && ((const nk_string *)value)->length > NK_STRING_INLINE))
                return NK_OK;
            if (self->count == self->dictionary.entries.length) {
                NK_TRY(grow(ctx, self, key->type));
                slot = slot_for(&self->slots, width, value);
            }
            memcpy(self->slots.entries + (int64_t)self->count * width, value, (size_t)width);
            *slot = (uint16_t)self->count++;
        }
        codes[missed[i]] = *slot;
    }
    *out = (nk_vector){key->type, NK_DICTIONARY, key->length, codes, NULL, &self->dictionary};
    return NK_OK;
}

nk_status nk_key_codes_apply(nk_ctx *ctx, nk_key_codes *codes, const nk_vector *keys, const nk_vector **out)
{
    *out = keys;
    bool has_flat = false;
    for (int k = 0; k < codes->key_count; k++) {
        if (codes->has_given_up || keys[k].valid || keys[k].shape == NK_CONSTANT)
            return NK_OK;
        has_flat |= keys[k].shape == NK_FLAT;
    }
    if (!has_flat)
        return NK_OK;
    nk_vector *coded;
    NK_SCRATCH(ctx, coded, codes->key_count);
    int64_t combinations = 1;
    for (int k = 0; k < codes->key_count && !codes->has_given_up; k++) {
        coded[k] = keys[k];
        if (keys[k].shape == NK_FLAT)
            NK_TRY(encode(ctx, &codes->keys[k], &keys[k], &coded[k]));
        combinations *=
            coded[k].shape == NK_FLAT ? MOST_COMBINATIONS + 1 : coded[k].dictionary->entries.length;
        codes->has_given_up = combinations > MOST_COMBINATIONS;
    }
    *out = codes->has_given_up ? keys : coded;
    return NK_OK;
}
