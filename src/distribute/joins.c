/* Joins. Matching rows meet if one side is whole on every rank, or if both are keyed alike. */
#include <string.h>

#include "distribute/steps.h"

enum {
    LEFT,
    RIGHT
};

/* A side is broadcast if all its copies together are at most this part of the other side. Where the join's
 * order is observed, a broadcast also saves restoring that, which is worth some memory, but not much. */
static const double broadcast_part = 0.5;
static const double ordered_broadcast_part = 2;
static const double slight_bytes = 8 << 20;
/* A carrier with only shuffles pays far more for one. It broadcasts a smaller side of up to so many bytes for
 * each of least_shared_rows. */
static const double side_input_bytes = 640;

typedef struct {
    nk_placer *p;
    const nk_plan *node;
    nk_placed sides[2];
    const int *keys[2];
    double bytes[2];
    bool is_ordered;
    bool parts_left_rows; /* a left row's matches may be on several ranks */
} joining;

static bool has_right_columns(nk_join_kind kind)
{
    return kind == NK_JOIN_INNER || kind == NK_JOIN_LEFT || kind == NK_JOIN_FULL;
}

/* Whether a row of this side may be on several ranks: none of them has to know that it has no match at all.
 */
static bool may_be_copied(nk_join_kind kind, int side)
{
    return side == LEFT ? kind == NK_JOIN_INNER : kind != NK_JOIN_FULL;
}

static double bytes_of(const nk_plan *plan)
{
    double width = 1;
    for (int c = 0; c < plan->column_count; c++)
        width += nk_type_width(plan->fields[c].type) * (nk_type_is_bytes(plan->fields[c].type) ? 2 : 1);
    return width * nk_likely_rows(plan);
}

static bool orders_right_rows(const joining *self)
{
    return self->is_ordered && has_right_columns(self->node->join.kind) &&
           !self->node->inputs[RIGHT]->any_order;
}

static nk_order_kept order_of(const joining *self, int side)
{
    if (side == LEFT)
        return self->is_ordered ? NK_WHOLE_ORDER : NK_NO_ORDER;
    if (self->is_ordered && (self->parts_left_rows || self->node->join.kind == NK_JOIN_FULL))
        return NK_WHOLE_ORDER;
    return orders_right_rows(self) ? NK_ORDER_WITHIN_RANKS : NK_NO_ORDER;
}

static nk_status broadcast(joining *self, int side)
{
    const bool keeps_order = side == LEFT ? self->is_ordered : orders_right_rows(self);
    return nk_move_everywhere(self->p, &self->sides[side], keeps_order);
}

/* `pairs` are the places among the join's keys of those by which the rows go. */
static nk_status shuffle(joining *self, int side, int count, const int *pairs, nk_exchange how)
{
    int *keys;
    NK_PLACER_NEW(self->p, keys, count);
    for (int k = 0; k < count; k++)
        keys[k] = self->keys[side][pairs ? pairs[k] : k];
    how.key_count = count;
    how.keys = keys;
    how.border_count = how.borders ? self->p->ranks - 1 : 0;
    return nk_move_by_keys(self->p, &self->sides[side], how, order_of(self, side));
}

static bool same_borders(const nk_placer *p, const int64_t *a, const int64_t *b)
{
    return a && b ? memcmp(a, b, (size_t)(p->ranks - 1) * sizeof *a) == 0 : a == b;
}

/* Whether `side` is keyed by some of the join's keys. If so, `pairs` says which, and `*is_met` whether the
 * other side is keyed alike. */
static bool is_keyed(const joining *self, int side, int *pairs, bool *is_met)
{
    const nk_keying *own = &self->sides[side].keying;
    const nk_keying *other = &self->sides[!side].keying;
    if (!nk_keying_suffices(own, self->node->join.key_count, self->keys[side], pairs))
        return false;
    *is_met = other->count == own->count && same_borders(self->p, own->borders, other->borders);
    for (int slot = 0; *is_met && slot < own->count; slot++)
        *is_met = other->slots[self->keys[!side][pairs[slot]]] == slot;
    return true;
}

static nk_status follow(joining *self, int leader, const int *pairs)
{
    const nk_keying keying = self->sides[leader].keying;
    return shuffle(self, !leader, keying.count, pairs, (nk_exchange){.borders = keying.borders});
}

static nk_status find_hot_keys(const joining *self, int side, nk_key_hashes *out)
{
    const nk_join *spec = &self->node->join;
    *out = (nk_key_hashes){0};
    if (self->p->only_shuffles || spec->key_count == 0 || !may_be_copied(spec->kind, !side) ||
        !self->sides[LEFT].plan->is_split || !self->sides[RIGHT].plan->is_split)
        return NK_OK;
    return nk_find_hot_keys(self->p, self->sides[side].plan, spec->key_count, self->keys[side], out);
}

/* A hot key's rows stay where they are on this side, and those of the other come to them. */
static nk_status shuffle_around_hot_keys(joining *self, int side, nk_key_hashes hot)
{
    const int key_count = self->node->join.key_count;
    self->parts_left_rows = side == RIGHT;
    NK_TRY(shuffle(self, side, key_count, NULL, (nk_exchange){.staying = hot}));
    return shuffle(self, !side, key_count, NULL, (nk_exchange){.copied = hot});
}

static nk_status shuffle_both(joining *self, int larger, const nk_exchange *chosen, int *pairs)
{
    nk_places_of_chosen(chosen, self->keys[larger], pairs);
    NK_TRY(shuffle(self, LEFT, chosen->key_count, pairs, (nk_exchange){.borders = chosen->borders}));
    return shuffle(self, RIGHT, chosen->key_count, pairs, (nk_exchange){.borders = chosen->borders});
}

static bool is_worth_broadcasting(const joining *self, int side)
{
    if (self->p->only_shuffles)
        return self->bytes[side] <= side_input_bytes * (double)self->p->ctx->settings.least_shared_rows;
    const bool saves_order = self->is_ordered && side == RIGHT && self->bytes[side] <= slight_bytes;
    const double part = saves_order ? ordered_broadcast_part : broadcast_part;
    return self->bytes[side] * self->p->ranks <= part * self->bytes[!side];
}

static nk_status bring_together(joining *self, const nk_wish wishes[2])
{
    nk_placer *p = self->p;
    const nk_join *spec = &self->node->join;
    const int larger = self->bytes[RIGHT] > self->bytes[LEFT];
    for (int side = RIGHT; side >= LEFT; side--) {
        if (!self->sides[side].plan->is_split &&
            (may_be_copied(spec->kind, side) || !self->sides[!side].plan->is_split))
            return NK_OK;
    }
    int *pairs;
    bool is_met = false;
    NK_PLACER_NEW(
        p, pairs,
        NK_MAX(spec->key_count, NK_MAX(self->sides[LEFT].keying.count, self->sides[RIGHT].keying.count)));
    const bool larger_stays = is_keyed(self, larger, pairs, &is_met);
    if (is_met)
        return NK_OK;
    const bool can_broadcast = may_be_copied(spec->kind, !larger);
    if (can_broadcast &&
        (spec->key_count == 0 || nk_likely_rows(self->sides[!larger].plan) <= (double)p->few_rows))
        return broadcast(self, !larger);
    if (spec->key_count == 0 && may_be_copied(spec->kind, RIGHT))
        return broadcast(self, RIGHT);
    if (larger_stays)
        return follow(self, larger, pairs);

    nk_exchange chosen;
    NK_TRY(nk_choose_exchange(p, &self->sides[larger], spec->key_count, self->keys[larger], wishes[larger],
                              &chosen));
    if (chosen.borders && !self->is_ordered)
        return shuffle_both(self, larger, &chosen, pairs);
    if (can_broadcast && is_worth_broadcasting(self, !larger))
        return broadcast(self, !larger);
    for (int turn = 0; turn < 2; turn++) {
        nk_key_hashes hot;
        NK_TRY(find_hot_keys(self, larger ^ turn, &hot));
        if (hot.count)
            return shuffle_around_hot_keys(self, larger ^ turn, hot);
    }
    if (!chosen.borders && is_keyed(self, !larger, pairs, &is_met))
        return follow(self, !larger, pairs);
    return shuffle_both(self, larger, &chosen, pairs);
}

/* A right row that has no match has no left ordinals, and comes last. */
static nk_status fill_ordinals(nk_placer *p, nk_placed *rows)
{
    nk_expr **filled;
    NK_PLACER_NEW(p, filled, rows->ordinals);
    for (int i = 0; i < rows->ordinals; i++)
        filled[i] = nk_make_binary(p, "coalesce", nk_make_column(p, rows->plan, rows->width + i),
                                   nk_make_integer(p, INT64_MAX));
    return nk_make_projection(p, rows->plan, rows->width, rows->ordinals, filled, &rows->plan);
}

/* For each of the node's columns, which of this side's it is, or -1. In an inner join a key is both sides'.
 */
static nk_status sources_in(const joining *self, int side, int **out)
{
    const nk_join *spec = &self->node->join;
    const int left_width = self->node->inputs[LEFT]->column_count;
    NK_PLACER_NEW(self->p, *out, self->node->column_count);
    for (int c = 0; c < self->node->column_count; c++) {
        const int whole = spec->outputs ? spec->outputs[c] : c;
        const int from = whole >= left_width;
        const int column = whole - from * left_width;
        (*out)[c] = from == side && (side == LEFT || spec->kind != NK_JOIN_MARK) ? column : -1;
        for (int k = 0; from != side && spec->kind == NK_JOIN_INNER && k < spec->key_count; k++)
            (*out)[c] = self->keys[from][k] == column ? self->keys[side][k] : (*out)[c];
    }
    return NK_OK;
}

static nk_status join_in_place(joining *self, int *const sources[2], nk_placed *out)
{
    nk_placer *p = self->p;
    const nk_plan *node = self->node;
    nk_placed *left = &self->sides[LEFT];
    nk_placed *right = &self->sides[RIGHT];
    const nk_join_kind kind = node->join.kind;
    const bool is_split = left->plan->is_split || right->plan->is_split;
    self->parts_left_rows |= is_split && !left->plan->is_split;
    const bool needs_both = is_split && node->join.key_count + self->parts_left_rows > 0 &&
                            order_of(self, RIGHT) == NK_WHOLE_ORDER;
    for (int side = LEFT; needs_both && side <= RIGHT; side++)
        NK_TRY(nk_add_ordinals(p, &self->sides[side]));
    const int from_left = self->is_ordered ? left->ordinals : 0;
    *out = (nk_placed){.width = node->column_count,
                       from_left + (needs_both ? right->ordinals : 0),
                       !needs_both && (left->has_ties || has_right_columns(kind))};
    out->has_home = from_left && left->has_home && kind != NK_JOIN_FULL;
    int *outputs;
    NK_PLACER_NEW(p, outputs, out->width + out->ordinals);
    for (int c = 0; c < out->width; c++) {
        const int whole = node->join.outputs ? node->join.outputs[c] : c;
        outputs[c] = whole < left->width ? whole : whole + left->ordinals;
    }
    for (int i = 0; i < out->ordinals; i++)
        outputs[out->width + i] =
            i < from_left ? left->width + i : left->plan->column_count + right->width + i - from_left;
    nk_join spec = node->join;
    spec.outputs = outputs;
    spec.output_count = out->width + out->ordinals;
    NK_MAKE(p, node, &out->plan, nk_plan_join(p->ctx, left->plan, right->plan, &spec, &out->plan));
    if (kind == NK_JOIN_FULL)
        return out->ordinals ? fill_ordinals(p, out) : NK_OK;
    const int keyed = kind == NK_JOIN_INNER && !left->plan->is_split ? RIGHT : LEFT;
    return nk_keying_through(p, self->sides[keyed].keying, out->width, sources[keyed], &out->keying);
}

/* Such a join picks rows from a table that every rank has anyway. */
static bool picks_by_position(const nk_plan *node)
{
    const nk_plan *right = node->inputs[RIGHT];
    return node->join.kind != NK_JOIN_FULL && node->join.key_count == 1 && right->kind == NK_PLAN_SCAN &&
           !right->scan.predicate && nk_dataset_table(right->scan.dataset) &&
           right->scan.columns[node->join.right_keys[0]] == NK_ROW_POSITION;
}

nk_status nk_place_join(nk_placer *p, const nk_plan *node, nk_wish wish, nk_placed *out)
{
    const nk_join *spec = &node->join;
    joining self = {p, node, .keys = {spec->left_keys, spec->right_keys}, .is_ordered = !node->any_order};
    int *sources[2];
    nk_wish wishes[2];
    for (int side = LEFT; side <= RIGHT; side++) {
        NK_TRY(sources_in(&self, side, &sources[side]));
        NK_TRY(nk_wish_through(p, wish, sources[side], &wishes[side]));
        self.bytes[side] = bytes_of(node->inputs[side]);
    }
    self.sides[RIGHT] = (nk_placed){node->inputs[RIGHT], node->inputs[RIGHT]->column_count};
    if (!picks_by_position(node))
        NK_TRY(nk_place(p, node->inputs[RIGHT], (nk_wish){false, spec->key_count, spec->right_keys},
                        &self.sides[RIGHT]));
    const bool grows = wish.split || nk_likely_rows(node) > (double)p->few_rows;
    const nk_wish for_left = {grows && !self.sides[RIGHT].plan->is_split && spec->kind != NK_JOIN_FULL,
                              spec->key_count, spec->left_keys};
    NK_TRY(nk_place(p, node->inputs[LEFT], for_left, &self.sides[LEFT]));
    NK_TRY(bring_together(&self, wishes));
    return join_in_place(&self, sources, out);
}
