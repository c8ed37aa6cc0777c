/* The life of a plan node, and its number of rows where that is known without running it. */
#include "plan/node.h"

#include "expr/accumulator.h"
#include "expr/user_function.h"
#include "plan/kept.h"
#include "scan/served.h"

nk_status nk_node_new(nk_ctx *ctx, nk_plan_kind kind, int input_count, nk_plan *const *inputs, nk_plan **out)
{
    int depth = 1;
    for (int i = 0; i < input_count; i++)
        depth = NK_MAX(depth, inputs[i]->depth + 1);
    if (depth > NK_MAX_PLAN_DEPTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the plan is more than %d steps deep", NK_MAX_PLAN_DEPTH);

    nk_plan *node;
    NK_ASSIGN_MEMORY(node,
                     nk_alloc_zeroed(ctx, 1, (int64_t)(sizeof *node + input_count * sizeof(nk_plan *))));
    atomic_init(&node->references, 1);
    node->kind = kind;
    node->depth = depth;
    node->estimated_rows = -1;
    node->input_count = input_count;
    node->inputs = (nk_plan **)(node + 1);
    for (int i = 0; i < input_count; i++) {
        node->inputs[i] = nk_plan_ref(inputs[i]);
        node->is_split |= inputs[i]->is_split;
        node->is_joint |= inputs[i]->is_joint;
    }
    if (input_count) {
        node->column_count = inputs[0]->column_count;
        node->fields = inputs[0]->fields;
    }
    *out = node;
    return NK_OK;
}

nk_status nk_node_new_fields(nk_ctx *ctx, nk_plan *node, int count, nk_field **out)
{
    if (count < 0)
        return NK_FAIL(ctx, NK_INVALID, "a plan cannot have %d columns", count);
    NK_ARENA_ZEROED(ctx, &node->memory, *out, count);
    node->fields = *out;
    node->column_count = count;
    return NK_OK;
}

nk_status nk_node_copy_columns(nk_ctx *ctx, nk_plan *node, const char *role, int count, const int *columns,
                               int width, const int **out)
{
    if (count < 0)
        return NK_FAIL(ctx, NK_INVALID, "there cannot be %d %ss", count, role);
    for (int i = 0; i < count; i++)
        if (columns[i] < 0 || columns[i] >= width)
            return NK_FAIL(ctx, NK_INVALID, "%s %d is not one of the %d columns", role, columns[i], width);
    NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, &node->memory, columns, count * (int64_t)sizeof *columns));
    return NK_OK;
}

static int64_t join_rows(const nk_join *join, int64_t left, int64_t right)
{
    int64_t product;
    if (join->kind == NK_JOIN_MARK)
        return left;
    if (join->kind == NK_JOIN_INNER && join->key_count == 0 && left >= 0 && right >= 0 &&
        !__builtin_mul_overflow(left, right, &product))
        return product;
    return -1;
}

static int64_t concat_rows(const nk_plan *node)
{
    int64_t total = 0;
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i]->exact_rows < 0 ||
            __builtin_add_overflow(total, node->inputs[i]->exact_rows, &total))
            return -1;
    return total;
}

/* The rows of `node`, given those of its first input; -1 stands for unknown. */
static int64_t rows_given(const nk_plan *node, int64_t input)
{
    switch (node->kind) {
    case NK_PLAN_SCAN:
        return node->scan.predicate || nk_dataset_is_served(node->scan.dataset)
                   ? -1
                   : nk_dataset_rows(node->scan.dataset);
    case NK_PLAN_PROJECT:
    case NK_PLAN_ROW_NUMBER:
    case NK_PLAN_WINDOW:
        return input;
    case NK_PLAN_JOIN:
        return join_rows(&node->join, input, node->inputs[1]->exact_rows);
    case NK_PLAN_AGGREGATE:
        return node->aggregate.key_count == 0 ? 1 : -1;
    case NK_PLAN_SORT:
        return node->sort.limit < 0 ? input : NK_MIN(input, node->sort.limit);
    case NK_PLAN_LIMIT:
        return input < 0 ? -1 : NK_MIN(NK_MAX(input - node->limit.offset, 0), node->limit.count);
    case NK_PLAN_CONCAT:
        return concat_rows(node);
    default:
        return -1;
    }
}

nk_status nk_node_finish(nk_plan **node, nk_plan **out)
{
    nk_plan *plan = NK_MOVE(*node);
    plan->hash = nk_node_hash(plan);
    plan->exact_rows = rows_given(plan, plan->input_count ? plan->inputs[0]->exact_rows : -1);
    *out = plan;
    return NK_OK;
}

int64_t nk_plan_exact_rows(const nk_plan *plan)
{
    if (plan->exact_rows >= 0)
        return plan->exact_rows;
    NK_AUTO(nk_kept) *kept = nk_plan_kept(plan);
    if (kept)
        return nk_dataset_rows(kept->rows);
    return plan->input_count ? rows_given(plan, nk_plan_exact_rows(plan->inputs[0])) : -1;
}

/* Shared inputs would multiply the paths, so only so many nodes are looked at. */
static int64_t largest_input(const nk_plan *plan, int *nodes_left)
{
    int64_t rows = plan->kind == NK_PLAN_SCAN ? nk_dataset_rows(plan->scan.dataset) : 0;
    for (int i = 0; i < plan->input_count && --*nodes_left > 0; i++) {
        const int64_t below = largest_input(plan->inputs[i], nodes_left);
        rows = NK_MAX(rows, below);
    }
    return rows;
}

int64_t nk_plan_largest_input(const nk_plan *plan)
{
    return largest_input(plan, &(int){NK_MAX_PLAN_DEPTH});
}

nk_plan *nk_plan_ref(const nk_plan *plan)
{
    nk_plan *shared = (nk_plan *)plan;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void nk_plan_unref(nk_plan *plan)
{
    if (!plan || atomic_fetch_sub_explicit(&plan->references, 1, memory_order_acq_rel) != 1)
        return;
    if (plan->kind == NK_PLAN_SCAN) {
        nk_dataset_unref(plan->scan.dataset);
        nk_expr_unref(plan->scan.predicate);
    } else if (plan->kind == NK_PLAN_FILTER) {
        nk_expr_unref(plan->filter.predicate);
    } else if (plan->kind == NK_PLAN_PROJECT && plan->project.exprs) {
        for (int c = 0; c < plan->column_count; c++)
            nk_expr_unref(plan->project.exprs[c]);
    } else if (plan->kind == NK_PLAN_AGGREGATE || plan->kind == NK_PLAN_SAVE_GROUPS) {
        for (int i = 0; i < plan->aggregate.aggregation_count; i++)
            nk_user_function_unref(plan->aggregate.aggregations[i].function->owner);
    } else if (plan->kind == NK_PLAN_WINDOW) {
        for (int i = 0; i < plan->window.call_count; i++)
            nk_expr_unref(plan->window.calls[i]);
    } else if (plan->kind == NK_PLAN_EXPLODE) {
        for (int i = 0; i < plan->explode.list_count; i++)
            nk_expr_unref(plan->explode.lists[i]);
    }
    for (int i = 0; i < plan->input_count; i++)
        nk_plan_unref(plan->inputs[i]);
    nk_kept_unref(plan->kept);
    nk_arena_destroy(&plan->memory);
    nk_free(plan);
}
