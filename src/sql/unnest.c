/* Decorrelation: a relation that reads the columns of an outer row becomes one join with all outer rows.
 *
 * The conditions that read outer columns are *lifted* out of it, from the leaves up, which leaves a relation
 * that reads none. Equalities pass an aggregate, a window or a limit by becoming its keys. Where a condition
 * cannot pass, or an outer column is needed as a value, the relation is *grounded*: joined with the distinct
 * outer values. It then has its own copy of them, and equalities to those are all that remains to lift. */
#include "expr/accumulator.h"
#include "sql/guards.h"

typedef struct {
    nk_binder *b;
    nk_sql_ids outer;   /* the outer columns that are read */
    nk_sql_rel *source; /* has all their combinations */
    nk_sql_rel *domain; /* has each once; made when first needed */
} unnesting;

/* For an outer row, a relation's rows are those of `rel` that meet the conditions. */
typedef struct {
    nk_sql_rel *rel;
    nk_sql_exprs conditions;
    nk_sql_ids copies; /* of the outer columns, if it is grounded */
} lifted;

typedef struct {
    const unnesting *by;
    lifted result;
} memory;

static lifted lift(unnesting *u, nk_sql_rel *rel);

static bool includes_outer(const unnesting *u, nk_sql_ids ids)
{
    nk_sql_clear_marks(u->b);
    nk_sql_mark(u->b, u->outer, 1);
    for (int i = 0; i < ids.count; i++) {
        if (nk_sql_tag(u->b, ids.items[i]))
            return true;
    }
    return false;
}

static bool reads_outer(const unnesting *u, nk_sql_exprs exprs)
{
    return includes_outer(u, nk_sql_reads(u->b, exprs));
}

static nk_sql_exprs on_copies(const unnesting *u, nk_sql_exprs exprs, nk_sql_ids copies)
{
    return copies.count ? nk_sql_rename(u->b, exprs, u->outer, copies) : exprs;
}

static lifted grounded(const unnesting *u, nk_sql_rel *rel, nk_sql_ids copies)
{
    return (lifted){rel, nk_sql_all_same(u->b, copies, u->outer), copies};
}

static nk_sql_rel *new_domain(unnesting *u)
{
    if (!u->domain)
        u->domain = nk_sql_combinations(u->b, u->source, u->outer);
    return nk_sql_compute(u->b, u->domain, nk_sql_columns(u->b, u->domain->columns));
}

static lifted ground(unnesting *u, lifted from)
{
    if (from.copies.count)
        return from;
    nk_sql_rel *domain = new_domain(u);
    const nk_sql_exprs conditions = on_copies(u, from.conditions, domain->columns);
    return grounded(u, nk_sql_join(u->b, NK_JOIN_INNER, from.rel, domain, conditions, -1), domain->columns);
}

/* Leaves only conditions that hold for whole groups of rows with equal `*keys`, to which it adds. */
static lifted by_groups(unnesting *u, lifted from, nk_sql_ids *keys)
{
    nk_binder *b = u->b;
    nk_sql_exprs inner = {0}, equalities = {0}, others = {0};
    nk_sql_ids sides = {0};
    nk_sql_mark_sides(b, from.rel->columns, u->outer);
    for (int i = 0; i < from.conditions.count; i++) {
        nk_expr *condition = from.conditions.items[i];
        if (!(nk_sql_sides(b, condition) & NK_READS_LEFT)) {
            NK_SQL_PUSH(b, others, condition);
            continue;
        }
        const bool is_equality = nk_expr_is_call(condition, "equal") || nk_expr_is_call(condition, "is_same");
        const int side = is_equality && !(nk_sql_sides(b, condition->arguments[0]) & NK_READS_LEFT);
        if (!is_equality || nk_sql_sides(b, condition->arguments[side]) & NK_READS_RIGHT ||
            nk_sql_sides(b, condition->arguments[1 - side]) & NK_READS_LEFT)
            return by_groups(u, ground(u, from), keys);
        NK_SQL_PUSH(b, equalities, condition);
        NK_SQL_PUSH(b, sides, side);
        NK_SQL_PUSH(b, inner, condition->arguments[side]);
    }
    const nk_sql_ids ids = nk_sql_store(b, &from.rel, inner);
    for (int i = 0; i < equalities.count; i++) {
        const nk_expr *equality = equalities.items[i];
        NK_SQL_PUSH(b, others,
                    CALL(b, equality->function->name, nk_sql_column(b, ids.items[i]),
                         equality->arguments[1 - sides.items[i]]));
        if (nk_sql_find_id(b, *keys, ids.items[i]) < 0)
            NK_SQL_PUSH(b, *keys, ids.items[i]);
    }
    from.conditions = others;
    return from;
}

/* Adds the conjuncts that read outer columns to the conditions, and returns the rest. */
static nk_sql_exprs lift_conjuncts(const unnesting *u, lifted *into, nk_sql_exprs conjuncts)
{
    nk_sql_exprs staying = {0};
    conjuncts = on_copies(u, conjuncts, into->copies);
    for (int i = 0; i < conjuncts.count; i++) {
        if (reads_outer(u, (nk_sql_exprs){&conjuncts.items[i], 1}))
            NK_SQL_PUSH(u->b, into->conditions, conjuncts.items[i]);
        else
            NK_SQL_PUSH(u->b, staying, conjuncts.items[i]);
    }
    return staying;
}

/* Lifted conditions no longer keep rows from expressions that would fail on them, unless it is grounded. */
static lifted lift_input(unnesting *u, const nk_sql_rel *rel)
{
    const lifted input = lift(u, rel->inputs.items[0]);
    for (int i = 0; i < rel->exprs.count; i++) {
        if (nk_sql_is_hazardous(rel->exprs.items[i]))
            return ground(u, input);
    }
    return input;
}

static lifted lift_filter(unnesting *u, const nk_sql_rel *filter)
{
    lifted out = lift_input(u, filter);
    const nk_sql_exprs staying = lift_conjuncts(u, &out, filter->exprs);
    out.rel = nk_sql_filter(u->b, out.rel, staying);
    return out;
}

/* What the conditions read passes in new columns, since a shared input may be on both sides of a join. */
static lifted lift_project(unnesting *u, const nk_sql_rel *project)
{
    nk_binder *b = u->b;
    lifted out = lift_input(u, project);
    if (reads_outer(u, project->exprs))
        out = ground(u, out);
    nk_sql_ids needed = out.copies;
    const nk_sql_ids reads = nk_sql_reads(b, out.conditions);
    for (int i = 0; !out.copies.count && i < reads.count; i++) {
        if (nk_sql_find_id(b, out.rel->columns, reads.items[i]) >= 0)
            NK_SQL_PUSH(b, needed, reads.items[i]);
    }
    const nk_sql_ids passed = nk_sql_twins(b, needed);
    const nk_sql_exprs passing = nk_sql_columns(b, needed);
    nk_sql_ids ids = project->defines;
    nk_sql_exprs exprs = on_copies(u, project->exprs, out.copies);
    NK_SQL_EXTEND(b, ids, passed);
    NK_SQL_EXTEND(b, exprs, passing);
    return (lifted){nk_sql_project(b, out.rel, ids, exprs), nk_sql_rename(b, out.conditions, needed, passed),
                    out.copies.count ? passed : out.copies};
}

static lifted lift_full_join(unnesting *u, const nk_sql_rel *join, lifted left, lifted right)
{
    nk_binder *b = u->b;
    left = ground(u, left);
    right = ground(u, right);
    nk_sql_exprs conditions = nk_sql_all_same(b, left.copies, right.copies);
    const nk_sql_exprs written = on_copies(u, join->exprs, left.copies);
    NK_SQL_EXTEND(b, conditions, written);
    nk_sql_rel *rel = nk_sql_join(b, NK_JOIN_FULL, left.rel, right.rel, conditions, -1);
    nk_sql_exprs either = {0};
    for (int i = 0; i < u->outer.count; i++)
        NK_SQL_PUSH(b, either,
                    CALL(b, "coalesce", nk_sql_column(b, left.copies.items[i]),
                         nk_sql_column(b, right.copies.items[i])));
    const nk_sql_ids copies = nk_sql_store(b, &rel, either);
    return grounded(u, rel, copies);
}

static lifted lift_join(unnesting *u, const nk_sql_rel *join)
{
    lifted left = lift(u, join->inputs.items[0]);
    const lifted right = lift(u, join->inputs.items[1]);
    if (join->join == NK_JOIN_FULL)
        return lift_full_join(u, join, left, right);
    if (join->join != NK_JOIN_INNER && (right.conditions.count || reads_outer(u, join->exprs)))
        left = ground(u, left);
    const bool follows_right = join->join == NK_JOIN_INNER && !left.copies.count;
    lifted out = follows_right ? right : left;
    nk_sql_exprs conditions = follows_right ? left.conditions : right.conditions;
    NK_SQL_EXTEND(u->b, conditions, join->exprs);
    conditions = lift_conjuncts(u, &out, conditions);
    out.rel = nk_sql_join(u->b, join->join, left.rel, right.rel, conditions,
                          join->defines.count ? join->defines.items[0] : -1);
    return out;
}

/* An aggregate without keys has a row even for the outer rows that match nothing, where counts are 0. */
static nk_sql_rel *join_totals(unnesting *u, nk_sql_rel *left, nk_sql_ids copies, const nk_sql_rel *aggregate)
{
    nk_binder *b = u->b;
    nk_sql_rel model = *aggregate;
    const lifted input = by_groups(u, lift(u, aggregate->inputs.items[0]), &model.keys);
    model.defines = nk_sql_twins(b, aggregate->defines);
    nk_sql_ids passed = model.keys;
    NK_SQL_EXTEND(b, passed, model.defines);
    nk_sql_rel *totals = nk_sql_compute(b, nk_sql_node(b, model, input.rel, NULL), nk_sql_columns(b, passed));
    const nk_sql_exprs conditions =
        on_copies(u, nk_sql_rename(b, input.conditions, passed, totals->columns), copies);
    nk_sql_exprs values = {0};
    for (int i = 0; i < model.defines.count; i++) {
        nk_expr *value = nk_sql_column(b, totals->columns.items[model.keys.count + i]);
        const bool is_count = model.aggregations.items[i].function->is_count;
        NK_SQL_PUSH(b, values, is_count ? CALL(b, "coalesce", value, nk_sql_int(b, 0)) : value);
    }
    return nk_sql_extend(b, nk_sql_join(b, NK_JOIN_LEFT, left, totals, conditions, -1), aggregate->defines,
                         values);
}

static lifted lift_grouped(unnesting *u, const nk_sql_rel *rel)
{
    if (rel->kind == NK_REL_AGGREGATE && !rel->keys.count) {
        nk_sql_rel *domain = new_domain(u);
        return grounded(u, join_totals(u, domain, domain->columns, rel), domain->columns);
    }
    nk_sql_rel model = *rel;
    lifted out = by_groups(u, lift(u, rel->inputs.items[0]), &model.keys);
    out.rel = nk_sql_node(u->b, model, out.rel, NULL);
    return out;
}

static lifted lift_limit(unnesting *u, const nk_sql_rel *limit)
{
    nk_binder *b = u->b;
    nk_sql_rel *input = limit->inputs.items[0];
    const bool is_sorted = input->kind == NK_REL_SORT;
    nk_sql_ids keys = {0};
    lifted out = by_groups(u, lift(u, is_sorted ? input->inputs.items[0] : input), &keys);
    nk_expr *place =
        nk_sql_number(b, &out.rel, "rows_before", keys, is_sorted ? input->order : (nk_sql_sort_keys){0});
    const int64_t end = limit->offset + NK_MIN(limit->count, INT64_MAX - limit->offset);
    out.rel = nk_sql_filter(b, out.rel,
                            EXPRS(b, CALL(b, "greater_equal", place, nk_sql_int(b, limit->offset)),
                                  CALL(b, "less", place, nk_sql_int(b, end))));
    if (is_sorted)
        out.rel = nk_sql_node(b, *input, out.rel, NULL);
    return out;
}

static lifted lift_concat(unnesting *u, const nk_sql_rel *concat)
{
    nk_binder *b = u->b;
    nk_sql_rels parts = {0};
    for (int i = 0; i < concat->inputs.count; i++) {
        const lifted part = ground(u, lift(u, concat->inputs.items[i]));
        nk_sql_ids ids = concat->inputs.items[i]->columns;
        NK_SQL_EXTEND(b, ids, part.copies);
        NK_SQL_PUSH(b, parts, nk_sql_keep(b, part.rel, ids));
    }
    const nk_sql_ids copies = nk_sql_twins(b, u->outer);
    nk_sql_ids ids = concat->defines;
    NK_SQL_EXTEND(b, ids, copies);
    return grounded(u, nk_sql_concat(b, parts, ids), copies);
}

static lifted lift_sort(unnesting *u, const nk_sql_rel *sort)
{
    lifted out = lift(u, sort->inputs.items[0]);
    out.rel = nk_sql_node(u->b, *sort, out.rel, NULL);
    return out;
}

static lifted (*const LIFTERS[])(unnesting *u, const nk_sql_rel *rel) = {
    [NK_REL_FILTER] = lift_filter,     [NK_REL_PROJECT] = lift_project,  [NK_REL_JOIN] = lift_join,
    [NK_REL_AGGREGATE] = lift_grouped, [NK_REL_DISTINCT] = lift_grouped, [NK_REL_SORT] = lift_sort,
    [NK_REL_LIMIT] = lift_limit,       [NK_REL_CONCAT] = lift_concat,    [NK_REL_WINDOW] = lift_grouped,
};

static lifted lift(unnesting *u, nk_sql_rel *rel)
{
    if (!includes_outer(u, rel->free))
        return (lifted){rel};
    memory *known = rel->unnested;
    if (!known || known->by != u) {
        known = NK_SQL_NEW(u->b, memory, 1);
        *known = (memory){u, LIFTERS[rel->kind](u, rel)};
        rel->unnested = known;
    }
    return known->result;
}

bool nk_sql_has_one_row(const nk_sql_rel *rel)
{
    while (rel->kind == NK_REL_PROJECT || rel->kind == NK_REL_SORT)
        rel = rel->inputs.items[0];
    return rel->kind == NK_REL_PLAN ? rel->plan->exact_rows == 1
                                    : rel->kind == NK_REL_AGGREGATE && !rel->keys.count;
}

/* The outer rows with the one row that `rel` has for each. */
static nk_sql_rel *attach_row(unnesting *u, nk_sql_rel *left, nk_sql_rel *rel)
{
    nk_binder *b = u->b;
    if (!includes_outer(u, rel->free))
        return nk_sql_join(b, NK_JOIN_INNER, left, rel, (nk_sql_exprs){0}, -1);
    if (rel->kind == NK_REL_AGGREGATE)
        return join_totals(u, left, (nk_sql_ids){0}, rel);
    nk_sql_rel *joined = attach_row(u, left, rel->inputs.items[0]);
    if (rel->kind == NK_REL_SORT)
        return joined;
    nk_sql_ids ids = left->columns;
    nk_sql_exprs exprs = nk_sql_columns(b, ids);
    NK_SQL_EXTEND(b, ids, rel->defines);
    NK_SQL_EXTEND(b, exprs, rel->exprs);
    return nk_sql_project(b, joined, ids, exprs);
}

/* The rows before any subquery's value was attached to them, which have the same combinations of `ids`. */
static nk_sql_rel *plainest_source(nk_binder *b, nk_sql_rel *rel, nk_sql_ids ids)
{
    while (rel->kind == NK_REL_PROJECT ||
           (rel->kind == NK_REL_JOIN && (rel->join == NK_JOIN_MARK || rel->join == NK_JOIN_LEFT))) {
        for (int i = 0; i < ids.count; i++) {
            if (nk_sql_find_id(b, rel->inputs.items[0]->columns, ids.items[i]) < 0)
                return rel;
        }
        rel = rel->inputs.items[0];
    }
    return rel;
}

nk_sql_rel *nk_sql_apply(nk_binder *b, nk_join_kind kind, nk_sql_rel *left, nk_sql_rel *right,
                         nk_sql_exprs conditions, int mark)
{
    const nk_sql_ids outer = nk_sql_correlated(b, right, left);
    if (!outer.count)
        return nk_sql_join(b, kind, left, right, conditions, mark);
    if (kind == NK_JOIN_FULL)
        nk_sql_refuse(b, "a FULL JOIN whose right side reads the left");
    unnesting *u = NK_SQL_NEW(b, unnesting, 1);
    *u = (unnesting){b, outer, plainest_source(b, left, outer)};
    if (kind == NK_JOIN_INNER && nk_sql_has_one_row(right))
        return nk_sql_filter(b, attach_row(u, left, right), conditions);
    lifted inner = lift(u, right);
    NK_SQL_EXTEND(b, inner.conditions, conditions);
    return nk_sql_join(b, kind, left, inner.rel, inner.conditions, mark);
}
