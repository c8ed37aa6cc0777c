/* Join ordering. Each region is rebuilt as the cheapest tree found for it. Where its order is observed, that
 * is the tree as written unless another is cheaper even with a sort, by each leaf's position, to restore it.
 */
#include "optimize/exprs.h"
#include "optimize/region.h"
#include "optimize/rules.h"

/* Estimates are rough, so a sort must promise a clear gain over streaming. */
static const double restoring_margin = 1.3;

static nk_status plan_joins(nk_optimizer *o, nk_ir **slot);

/* The member of `class` that `tree` streams, if there is one, so that no table need hold it. */
static int member_in(const nk_class *class, const nk_join_tree *tree)
{
    while (tree->inputs[0]) {
        const nk_join_tree *streamed = tree->inputs[tree->build_left];
        tree = streamed->leaves & class->leaves ? streamed : tree->inputs[!tree->build_left];
    }
    return class->members[__builtin_ctz(tree->leaves)];
}

/* A join has one rule for nulls. If some of its keys match them, `checks` gets a test for each of the others.
 */
static nk_status set_inner_keys(nk_optimizer *o, const nk_region *region, const nk_join_tree *const sides[2],
                                nk_ir *join, nk_exprs *checks)
{
    nk_ids strict = {0};
    for (nk_classes rest = sides[0]->classes & sides[1]->classes; rest; rest &= rest - 1) {
        const nk_class *class = &region->classes.items[__builtin_ctzll(rest)];
        const int left = member_in(class, sides[0]);
        const int right = member_in(class, sides[1]);
        NK_PUSH(o, join->keys, left);
        NK_PUSH(o, join->right_keys, right);
        if (!o->fields[left].nullable || !o->fields[right].nullable)
            continue;
        if (class->nulls_equal)
            join->nulls_equal = true;
        else
            NK_PUSH(o, strict, left);
    }
    for (int k = 0; join->nulls_equal && k < strict.count; k++) {
        nk_expr *present;
        NK_TRY(nk_ir_not_null(o, strict.items[k], &present));
        NK_PUSH(o, *checks, present);
    }
    return NK_OK;
}

static nk_status set_dependent_keys(nk_optimizer *o, const nk_region *region, const nk_join_tree *left,
                                    const nk_leaf *leaf, nk_ir *join)
{
    join->join = leaf->join->join;
    join->nulls_equal = leaf->join->nulls_equal;
    join->defines = leaf->join->defines;
    join->right_keys = leaf->join->right_keys;
    for (int k = 0; k < leaf->key_classes.count; k++)
        NK_PUSH(o, join->keys, member_in(&region->classes.items[leaf->key_classes.items[k]], left));
    return NK_OK;
}

static nk_status build(nk_optimizer *o, const nk_region *region, const nk_join_tree *tree, nk_ir **out)
{
    if (!tree->inputs[0]) {
        *out = region->leaves.items[__builtin_ctz(tree->leaves)].node;
        return NK_OK;
    }
    const bool is_inner = tree->inputs[1]->leaves & ~region->dependent;
    const bool swap = is_inner && tree->build_left;
    const nk_join_tree *const sides[2] = {tree->inputs[swap], tree->inputs[!swap]};
    nk_ir *join;
    NK_TRY(nk_ir_new(o, NK_IR_JOIN, 2, &join));
    NK_TRY(build(o, region, sides[0], &join->inputs[0]));
    NK_TRY(build(o, region, sides[1], &join->inputs[1]));
    join->build_left = tree->build_left && !swap;
    join->ordered = tree->ordered;
    nk_exprs conjuncts = {0};
    if (is_inner)
        NK_TRY(set_inner_keys(o, region, sides, join, &conjuncts));
    else
        NK_TRY(set_dependent_keys(o, region, sides[0], &region->leaves.items[__builtin_ctz(sides[1]->leaves)],
                                  join));
    NK_TRY(nk_ids_append(o, &join->columns, &join->inputs[0]->columns));
    NK_TRY(nk_ids_append(o, &join->columns,
                         nk_join_has_right(join->join) ? &join->inputs[1]->columns : &join->defines));
    NK_TRY(nk_derive(o, join));
    *out = join;

    for (int i = 0; i < region->conjuncts.count; i++)
        if (nk_conjunct_is_due(&region->conjuncts.items[i], sides[0], sides[1]))
            NK_PUSH(o, conjuncts, region->conjuncts.items[i].expr);
    if (conjuncts.count == 0)
        return NK_OK;
    NK_TRY(nk_ir_wrap(o, NK_IR_FILTER, out));
    (*out)->exprs = conjuncts;
    return nk_derive(o, *out);
}

/* The scan whose positions give the order of `node`, or NULL. */
static nk_ir *positioned_scan(nk_ir *node)
{
    while (node->kind == NK_IR_MAP || node->kind == NK_IR_FILTER)
        node = node->inputs[0];
    return node->kind == NK_IR_SCAN ? node : NULL;
}

/* Gives a leaf a column that ascends in its order. */
static nk_status add_position(nk_optimizer *o, nk_leaf *leaf, int *id)
{
    nk_ir *scan = positioned_scan(leaf->node);
    if (scan)
        return nk_ir_scan_position(o, scan, id);
    NK_TRY(nk_ir_new_column(o, (nk_field){.name = "position", .type = nk_type_of(NK_INT64)}, id));
    NK_TRY(nk_ir_wrap(o, NK_IR_ROW_NUMBER, &leaf->node));
    NK_PUSH(o, leaf->node->defines, *id);
    return nk_derive(o, leaf->node);
}

static nk_status build_and_restore(nk_optimizer *o, nk_region *region, const nk_join_tree *tree, nk_ir **out)
{
    nk_ids positions = {0};
    for (int l = 0; l < region->leaves.count; l++) {
        int id = -1;
        if (region->leaves.items[l].node->ordered) {
            NK_TRY(add_position(o, &region->leaves.items[l], &id));
            NK_PUSH(o, positions, id);
        }
    }
    NK_TRY(build(o, region, tree, out));
    NK_TRY(nk_ir_wrap(o, NK_IR_SORT, out));
    for (int k = 0; k < positions.count; k++)
        NK_PUSH(o, (*out)->sort_keys, (nk_sort_key){.column = positions.items[k]});
    (*out)->ordered = true;
    (*out)->tieless = true;
    return nk_derive(o, *out);
}

static double restoring_cost(const nk_region *region, const nk_join_tree *tree)
{
    int key_count = 0;
    for (int l = 0; l < region->leaves.count; l++)
        key_count += region->leaves.items[l].node->ordered;
    return nk_sort_cost(tree->size.rows, key_count, tree->size.width + key_count);
}

/* Numbering a leaf's rows hides it from run-time filters. */
static void hide_numbered_leaves(nk_optimizer *o, const nk_region *region)
{
    for (int l = 0; l < region->leaves.count; l++) {
        nk_ir *leaf = region->leaves.items[l].node;
        for (int c = 0; leaf->ordered && !positioned_scan(leaf) && c < leaf->columns.count; c++)
            o->columns[leaf->columns.items[c]].facts.reach = 0;
    }
}

static nk_status rebuild(nk_optimizer *o, nk_region *region, const nk_ir *top, nk_ir **out)
{
    const nk_join_tree *written;
    const nk_join_tree *found = NULL;
    NK_TRY(nk_join_tree_as_written(o, region, &written));
    if (!top->cut_short && (top->ordered || region->leaves.count > 2)) {
        if (top->ordered)
            hide_numbered_leaves(o, region);
        NK_TRY(nk_join_tree_search(o, region, written->size.cost, &found));
    }
    if (found && !top->ordered && found->size.cost < written->size.cost)
        return build(o, region, found, out);
    if (found && top->ordered &&
        restoring_margin * (found->size.cost + restoring_cost(region, found)) < written->size.cost)
        return build_and_restore(o, region, found, out);
    return build(o, region, written, out);
}

static nk_status plan_region(nk_optimizer *o, nk_ir **slot)
{
    nk_ir *top = *slot;
    nk_region region;
    NK_TRY(nk_region_collect(o, top, &region));
    for (int l = 0; l < region.leaves.count; l++)
        NK_TRY(plan_joins(o, &region.leaves.items[l].node));
    NK_TRY(nk_region_analyse(o, top, &region));
    NK_TRY(rebuild(o, &region, top, slot));
    for (int m = 0; m < region.maps.count; m++) {
        const nk_ir *hoisted = region.maps.items[m];
        NK_TRY(nk_ir_wrap(o, NK_IR_MAP, slot));
        for (int i = 0; i < hoisted->defines.count; i++)
            NK_TRY(nk_ir_define(o, *slot, hoisted->defines.items[i], hoisted->exprs.items[i]));
        NK_TRY(nk_derive(o, *slot));
    }
    (*slot)->columns = top->columns;
    return NK_OK;
}

static nk_status plan_joins(nk_optimizer *o, nk_ir **slot)
{
    nk_ir *node = *slot;
    if (nk_region_starts_at(node))
        return plan_region(o, slot);
    for (int i = 0; i < node->input_count; i++)
        NK_TRY(plan_joins(o, &node->inputs[i]));
    if (node->kind == NK_IR_JOIN)
        nk_choose_build_side(o, node);
    if (node->kind == NK_IR_SORT)
        NK_TRY(nk_absorb_sorts(o, node));
    NK_TRY(nk_sort_groups_instead(o, slot));
    return nk_derive(o, *slot);
}

nk_status nk_order_joins(nk_optimizer *o)
{
    o->table_count = 0;
    for (int t = 0; t < o->trees.count; t++)
        if (nk_ir_tree_is_live(o->trees.items[t]))
            NK_TRY(plan_joins(o, &o->trees.items[t]->root));
    return NK_OK;
}
