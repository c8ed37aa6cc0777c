/* count_distinct, and product, whose bits would depend on how rows were split among threads if it did not
 * hold its values. */
#include <math.h>

#include "expr/scaled_product.h"
#include "expr/value_list.h"
#include "kernel/words.h"

enum {
    LONG_BLOCK = 256,
    /* Repeats are looked for among this many of the newest values; finishing removes the rest. */
    RECENT = 8,
    /* Up to this many values, comparing each with each beats a hash set. */
    FEW = 16,
};

typedef nk_value_block block;

static int words_per_value(nk_type type)
{
    return nk_type_width(type) > 8 ? 2 : 1;
}

NK_INLINE bool same_value(const uint64_t *a, const uint64_t *b, int words, bool bytes)
{
    if (bytes)
        return nk_string_equal((const nk_string *)a, (const nk_string *)b);
    return a[0] == b[0] && (words == 1 || a[1] == b[1]);
}

NK_INLINE bool is_among(const uint64_t *value, const uint64_t *values, int64_t count, int words, bool bytes)
{
    bool found = false;
    for (int64_t i = 0; i < count; i++)
        found |= same_value(values + i * words, value, words, bytes);
    return found;
}

NK_INLINE nk_status append(nk_ctx *ctx, block **heads, const nk_update *update, const uint64_t *values,
                           int words)
{
    const bool bytes = words == 2 && nk_type_is_bytes(update->values.type);
    for (int64_t i = 0; i < update->values.length; i++) {
        const uint64_t *value = values + i * words;
        block **head = &heads[update->groups[i]];
        if (*head) {
            const int64_t recent = NK_MIN((*head)->used, RECENT);
            if (is_among(value, (*head)->words + ((*head)->used - recent) * words, recent, words, bytes))
                continue;
        }
        uint64_t *slot = NULL;
        NK_TRY(nk_value_list_push(ctx, update->memory, words, head, &slot));
        memcpy(slot, value, words * sizeof *value);
        if (bytes)
            NK_TRY(nk_state_keep_string(ctx, update->memory, (nk_string *)slot));
    }
    return NK_OK;
}

static nk_status update_set(nk_ctx *ctx, void *states, const nk_update *update)
{
    if (words_per_value(update->values.type) == 2)
        return append(ctx, states, update, update->values.values, 2);
    uint64_t *words;
    NK_SCRATCH(ctx, words, update->values.length);
    nk_vector_order_words(&update->values, false, words);
    return append(ctx, states, update, words, 1);
}

NK_INLINE nk_status count_many(nk_ctx *ctx, const block *list, int64_t length, int words, bool bytes,
                               int64_t *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int shift = __builtin_clzll((uint64_t)(length + length / 2));
    const uint64_t last = UINT64_MAX >> shift;
    const uint64_t **slots;
    NK_SCRATCH_ZEROED(ctx, slots, (int64_t)last + 1);
    int64_t distinct = 0;
    for (; list; list = list->next) {
        for (int64_t i = 0; i < list->used; i++) {
            const uint64_t *value = list->words + i * words;
            const uint64_t hash = bytes ? nk_string_hash((const nk_string *)value)
                                        : nk_hash_combine(words == 2 ? value[1] : 0, value[0]);
            uint64_t slot = hash >> shift;
            while (slots[slot] && !same_value(slots[slot], value, words, bytes))
                slot = (slot + 1) & last;
            distinct += !slots[slot];
            slots[slot] = value;
        }
        if (list->capacity >= LONG_BLOCK)
            NK_TRY(nk_ctx_check(ctx));
    }
    *out = distinct;
    return NK_OK;
}

NK_INLINE nk_status count_distinct(nk_ctx *ctx, const nk_finish *finish, int words, int64_t *out)
{
    const bool bytes = words == 2 && nk_type_is_bytes(finish->type);
    for (int64_t group = 0; group < finish->count; group++) {
        const block *list = ((block *const *)finish->states)[group];
        const int64_t length = nk_value_list_length(list);
        out[group] = length;
        if (length > FEW) {
            NK_TRY(count_many(ctx, list, length, words, bytes, &out[group]));
        } else if (list && list->next) { /* a lone first block has no repeats */
            uint64_t values[2 * FEW];
            nk_value_list_copy(list, words, values);
            for (int64_t i = 1; i < length; i++)
                out[group] -= is_among(values + i * words, values, i, words, bytes);
        }
    }
    return NK_OK;
}

static nk_status finish_count_distinct(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    return words_per_value(finish->type) == 2 ? count_distinct(ctx, finish, 2, out)
                                              : count_distinct(ctx, finish, 1, out);
}

static bool has_nan(const double *values, int64_t count)
{
    bool found = false;
    for (int64_t i = 0; i < count; i++)
        found |= isnan(values[i]) != 0;
    return found;
}

static int compare_doubles(const void *a, const void *b, void *unused)
{
    const double x = *(const double *)a;
    const double y = *(const double *)b;
    return (x > y) - (x < y);
}

static nk_status product(nk_ctx *ctx, double *values, int64_t count, double *out)
{
    *out = NAN;
    if (has_nan(values, count))
        return NK_OK;
    NK_TRY(nk_values_sort(ctx, values, count, 1, compare_doubles));
    nk_scaled_product total = {1};
    for (int64_t i = 0; i < count; i++) {
        NK_TRY(nk_ctx_check_row(ctx, i + 1));
        nk_scaled_multiply(&total, values[i]);
    }
    *out = nk_scaled_value(total);
    return NK_OK;
}

static nk_status finish_product(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t group = 0; group < finish->count; group++) {
        NK_SCRATCH_SCOPE(ctx);
        const int64_t length = finish->values_seen[group];
        uint64_t *values;
        NK_SCRATCH(ctx, values, length);
        nk_value_list_copy(nk_value_list_of(finish, group), 1, values);
        NK_TRY(product(ctx, (double *)values, length, (double *)out + group));
    }
    return NK_OK;
}

/* An integer product wraps, so it needs no list. Its state is the product less one. */

static nk_status update_integer_product(nk_ctx *ctx, void *states, const nk_update *update)
{
    const int64_t *values;
    NK_TRY(nk_vector_as_int64(ctx, &update->values, &values));
    for (int64_t i = 0; i < update->values.length; i++) {
        uint64_t *state = (uint64_t *)states + update->groups[i];
        *state = (*state + 1) * (uint64_t)values[i] - 1;
    }
    return NK_OK;
}

static nk_status merge_integer_product(nk_ctx *ctx, void *states, const nk_merge *merge)
{
    for (int64_t i = 0; i < merge->count; i++) {
        uint64_t *state = (uint64_t *)states + merge->groups[i];
        *state = (*state + 1) * (((const uint64_t *)merge->from)[merge->from_groups[i]] + 1) - 1;
    }
    return NK_OK;
}

static nk_status finish_integer_product(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    for (int64_t i = 0; i < finish->count; i++)
        ((uint64_t *)out)[i] = ((const uint64_t *)finish->states)[i] + 1;
    return NK_OK;
}

static const nk_accumulator SET = {sizeof(block *), update_set, NULL, nk_value_lists_merge, NK_STATE_SET};
static const nk_accumulator INTEGER_PRODUCT = {sizeof(uint64_t), update_integer_product, NULL,
                                               merge_integer_product, NK_STATE_WORDS};

bool nk_bind_count_distinct(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){nk_type_of(NK_INT64), &SET, finish_count_distinct};
    return true;
}

bool nk_bind_product(nk_type type, nk_aggregate_method *out)
{
    *out = nk_type_is_float(type)
               ? (nk_aggregate_method){nk_type_of(NK_FLOAT64), &nk_double_lists, finish_product}
               : (nk_aggregate_method){nk_aggregate_widest(type), &INTEGER_PRODUCT, finish_integer_product};
    return nk_aggregate_is_numeric(type);
}
