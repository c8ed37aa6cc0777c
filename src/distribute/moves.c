/* Exchanges, and what keeps the order of rows across them. */
#include "distribute/steps.h"
#include "plan/ranks.h"

nk_status nk_make_exchange(nk_placer *p, nk_plan *input, const nk_exchange *how, nk_plan **out)
{
    NK_MAKE(p, input, out, nk_plan_exchange(p->ctx, input, how, out));
    (*out)->is_split = how->route != NK_ROUTE_EVERYWHERE;
    (*out)->is_joint |= !how->from_copies;
    return NK_OK;
}

/* Whether the rows are where a scan's shares put them. */
static bool lie_as_read(const nk_plan *plan)
{
    while (plan->kind == NK_PLAN_PROJECT || plan->kind == NK_PLAN_FILTER || plan->kind == NK_PLAN_JOIN ||
           plan->kind == NK_PLAN_ROW_NUMBER || plan->kind == NK_PLAN_WINDOW)
        plan = plan->inputs[0];
    return plan->shares != NULL;
}

/* Numbers with gaps ascend from rank to rank too. But they depend on how a rank ran, so copies need dense
 * ones. */
nk_status nk_add_ordinals(nk_placer *p, nk_placed *rows)
{
    if (rows->ordinals && !rows->has_ties)
        return NK_OK;
    if (rows->ordinals == 0)
        rows->has_home = lie_as_read(rows->plan);
    NK_MAKE(p, rows->plan, &rows->plan,
            nk_plan_row_number(p->ctx, rows->plan, !rows->plan->is_split, &rows->plan));
    rows->ordinals++;
    rows->has_ties = false;
    return NK_OK;
}

nk_status nk_drop_ordinals(nk_placer *p, nk_placed *rows)
{
    rows->ordinals = 0;
    return nk_make_selection(p, rows->plan, rows->width, NULL, &rows->plan);
}

nk_status nk_keys_with_ordinals(nk_placer *p, const nk_placed *rows, int count, const nk_sort_key *keys,
                                nk_sort_key **out)
{
    NK_PLACER_NEW(p, *out, count + rows->ordinals);
    for (int k = 0; k < count + rows->ordinals; k++)
        (*out)[k] = k < count ? keys[k] : (nk_sort_key){rows->width + k - count};
    return NK_OK;
}

nk_status nk_sort_by_ordinals(nk_placer *p, nk_placed *rows)
{
    nk_sort_key *keys;
    NK_TRY(nk_keys_with_ordinals(p, rows, 0, NULL, &keys));
    NK_MAKE(p, rows->plan, &rows->plan,
            nk_plan_sort(p->ctx, rows->plan, rows->ordinals, keys, -1, &rows->plan));
    rows->plan->any_order = false;
    return NK_OK;
}

/* Rows in the ranks' order keep it through a stable exchange; any others are sorted again. */
static nk_status move(nk_placer *p, nk_placed *rows, nk_exchange how, nk_order_kept order)
{
    if (order == NK_NO_ORDER)
        NK_TRY(nk_drop_ordinals(p, rows));
    how.from_copies = !rows->plan->is_split;
    /* The blocks for all ranks and those for one are not in order with each other. */
    const bool is_mixed = rows->ordinals || (how.copied.count && order == NK_WHOLE_ORDER);
    how.is_stable = order != NK_NO_ORDER && !is_mixed && !how.from_copies;
    if (is_mixed || order == NK_WHOLE_ORDER)
        NK_TRY(nk_add_ordinals(p, rows));
    NK_TRY(nk_make_exchange(p, rows->plan, &how, &rows->plan));
    if (is_mixed)
        NK_TRY(nk_sort_by_ordinals(p, rows));
    rows->keying = (nk_keying){0};
    return order == NK_WHOLE_ORDER ? NK_OK : nk_drop_ordinals(p, rows);
}

nk_status nk_move_by_keys(nk_placer *p, nk_placed *rows, nk_exchange how, nk_order_kept order)
{
    NK_TRY(move(p, rows, how, how.key_count == 0 && order != NK_NO_ORDER ? NK_ORDER_WITHIN_RANKS : order));
    if (how.staying.count || how.copied.count)
        return NK_OK;
    int *slots;
    NK_PLACER_NEW(p, slots, rows->width);
    for (int c = 0; c < rows->width; c++)
        slots[c] = -1;
    for (int k = 0; k < how.key_count; k++)
        slots[how.keys[k]] = k;
    rows->keying = (nk_keying){how.key_count, slots, how.borders};
    return NK_OK;
}

nk_status nk_move_everywhere(nk_placer *p, nk_placed *rows, bool keeps_order)
{
    if (!rows->plan->is_split)
        return NK_OK;
    return move(p, rows, (nk_exchange){NK_ROUTE_EVERYWHERE},
                keeps_order ? NK_ORDER_WITHIN_RANKS : NK_NO_ORDER);
}

/* Unlike sampled ranges, these are known before the first row, so no rank need hold its rows first. */
static nk_status way_home(nk_placer *p, const nk_placed *rows, nk_exchange *out)
{
    int64_t *borders;
    NK_PLACER_NEW(p, borders, p->ranks - 1);
    for (int rank = 1; rank < p->ranks; rank++)
        borders[rank - 1] = nk_first_morsel(rank, p->ranks) << NK_MORSEL_ROW_BITS;
    *out = (nk_exchange){NK_ROUTE_KEYS, true, .key_count = 1, &rows->width, p->ranks - 1, borders};
    return NK_OK;
}

nk_status nk_move_into_order(nk_placer *p, nk_placed *rows)
{
    if (rows->ordinals == 0)
        return NK_OK;
    nk_sort_key *keys;
    NK_TRY(nk_keys_with_ordinals(p, rows, 0, NULL, &keys));
    nk_exchange how = {NK_ROUTE_RANGES, true, .order_count = rows->ordinals, .order = keys};
    if (rows->has_home && !p->only_shuffles)
        NK_TRY(way_home(p, rows, &how));
    NK_TRY(nk_make_exchange(p, rows->plan, &how, &rows->plan));
    rows->keying = (nk_keying){0};
    NK_TRY(nk_sort_by_ordinals(p, rows));
    return nk_drop_ordinals(p, rows);
}

bool nk_keying_suffices(const nk_keying *keying, int key_count, const int *keys, int *out)
{
    for (int slot = 0; slot < keying->count; slot++) {
        int k = 0;
        while (k < key_count && keying->slots[keys[k]] != slot)
            k++;
        if (k == key_count)
            return false;
        if (out)
            out[slot] = k;
    }
    return keying->count > 0;
}

static bool is_wished(nk_wish wish, int column)
{
    for (int k = 0; k < wish.key_count; k++) {
        if (wish.keys[k] == column)
            return true;
    }
    return false;
}

/* Any part of the keys will do, if it has enough values. */
nk_status nk_choose_exchange(nk_placer *p, const nk_placed *rows, int key_count, const int *keys,
                             nk_wish wish, nk_exchange *out)
{
    int *wished;
    int count = 0;
    bool spreads_well = false;
    NK_PLACER_NEW(p, wished, key_count);
    *out = (nk_exchange){NK_ROUTE_KEYS, .key_count = key_count, .keys = keys};
    for (int k = 0; k < key_count; k++) {
        const int64_t *borders;
        NK_TRY(nk_stored_borders(p, rows->plan, keys[k], &borders));
        if (borders) {
            *out = (nk_exchange){NK_ROUTE_KEYS, .key_count = 1, .keys = &keys[k], p->ranks - 1, borders};
            return NK_OK;
        }
        if (key_count > 1 && is_wished(wish, keys[k]))
            wished[count++] = keys[k];
    }
    for (int k = 0; k < count && count < key_count && !spreads_well; k++)
        NK_TRY(nk_spreads_well(p, rows->plan, wished[k], &spreads_well));
    if (spreads_well)
        *out = (nk_exchange){NK_ROUTE_KEYS, .key_count = count, .keys = wished};
    return NK_OK;
}

void nk_places_of_chosen(const nk_exchange *chosen, const int *keys, int *out)
{
    for (int slot = 0; slot < chosen->key_count; slot++) {
        out[slot] = 0;
        while (keys[out[slot]] != chosen->keys[slot])
            out[slot]++;
    }
}
