/* A group-by that lists its groups as they first appear has the rows of reordered joins sorted by their
 * positions. Each group can keep its least position instead, and then only the groups are sorted. */
#include "optimize/exprs.h"
#include "optimize/facts.h"
#include "optimize/rules.h"

/* The rows of the dataset whose positions this column holds, or -1. Sets `*is_padded` if an outer join on
 * the way can make it null, which the facts of a column that was just added to restore an order do not say.
 */
static int64_t position_bound(const nk_ir *node, int id, bool *is_padded)
{
    const int place = node->kind == NK_IR_SCAN ? nk_ids_find(&node->defines, id) : -1;
    if (place >= 0)
        return node->sources[0].items[place] == NK_ROW_POSITION ? nk_dataset_rows(node->dataset) : -1;
    for (int i = 0; i < node->input_count; i++) {
        const int64_t bound = position_bound(node->inputs[i], id, is_padded);
        if (bound < 0)
            continue;
        *is_padded |=
            node->kind == NK_IR_JOIN && node->join != NK_JOIN_INNER && (i == 1 || node->join == NK_JOIN_FULL);
        return bound;
    }
    return -1;
}

static nk_status with_number(nk_optimizer *o, const char *function, int64_t number, nk_expr **expr)
{
    nk_expr *literal;
    NK_TRY(nk_ir_literal(o, (nk_scalar){.type = nk_type_of(NK_INT64), .valid = true, .value.int64 = number},
                         &literal));
    return nk_ir_call(o, function, *expr, literal, expr);
}

/* One value in the sort's order, with the positions as the digits of two words. NULL if they do not fit. */
static nk_status pack_positions(nk_optimizer *o, const nk_ir *sort, nk_expr **out)
{
    nk_expr *words[2] = {0};
    int64_t range = 1;
    *out = NULL;
    for (int k = 0, word = 0; k < sort->sort_keys.count; k++) {
        const nk_sort_key key = sort->sort_keys.items[k];
        bool is_padded = false;
        const int64_t bound = position_bound(sort, key.column, &is_padded);
        if (bound < 0 || bound == INT64_MAX || key.descending || key.nulls_first)
            return NK_OK;
        if (__builtin_mul_overflow(range, bound + 1, &range)) {
            range = bound + 1;
            if (++word == NK_COUNT(words))
                return NK_OK;
        }
        nk_expr *digit;
        NK_TRY(nk_ir_read(o, key.column, &digit));
        if (is_padded)
            NK_TRY(with_number(o, "coalesce", bound, &digit));
        if (words[word]) {
            NK_TRY(with_number(o, "multiply", bound + 1, &words[word]));
            NK_TRY(nk_ir_call(o, "add", words[word], digit, &digit));
        }
        words[word] = digit;
    }
    *out = words[0];
    return words[1] ? nk_ir_call(o, "pair", words[0], words[1], out) : NK_OK;
}

nk_status nk_sort_groups_instead(nk_optimizer *o, nk_ir **slot)
{
    nk_ir *aggregate = *slot;
    if (aggregate->kind != NK_IR_AGGREGATE || aggregate->keys.count == 0 ||
        nk_ir_aggregates_in_order(aggregate))
        return NK_OK;
    nk_ir **below = &aggregate->inputs[0];
    while ((*below)->kind == NK_IR_MAP || (*below)->kind == NK_IR_FILTER)
        below = &(*below)->inputs[0];
    nk_expr *packed = NULL;
    if ((*below)->kind == NK_IR_SORT && (*below)->tieless && (*below)->limit < 0)
        NK_TRY(pack_positions(o, *below, &packed));
    if (!packed)
        return NK_OK;
    for (nk_ir *node = aggregate; node != *below; node = node->inputs[0])
        node->ordered = false;
    *below = (*below)->inputs[0];

    int position;
    int least;
    const nk_field field = {.name = "position", .type = packed->type};
    NK_TRY(nk_ir_new_column(o, field, &position));
    NK_TRY(nk_ir_new_column(o, field, &least));
    NK_TRY(nk_ir_wrap(o, NK_IR_MAP, &aggregate->inputs[0]));
    aggregate->inputs[0]->ordered = false;
    NK_TRY(nk_ir_define(o, aggregate->inputs[0], position, packed));
    NK_TRY(nk_derive(o, aggregate->inputs[0]));
    NK_PUSH(o, aggregate->aggregations, (nk_aggregation){nk_aggregate_find("min"), position});
    NK_PUSH(o, aggregate->defines, least);
    NK_PUSH(o, aggregate->columns, least);
    NK_TRY(nk_derive(o, aggregate));
    NK_TRY(nk_ir_wrap(o, NK_IR_SORT, slot));
    NK_PUSH(o, (*slot)->sort_keys, (nk_sort_key){.column = least});
    (*slot)->ordered = (*slot)->tieless = true;
    return NK_OK;
}
