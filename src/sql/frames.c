/* OVER: partitions, orders and frames. */
#include <strings.h>

#include "sql/functions.h"

/* PostgreSQL's bits. Those of a frame's end are those of its start, shifted by one. */
enum {
    IS_WRITTEN = 0x1,
    BY_RANGE = 0x2,
    BY_ROWS = 0x4,
    UNBOUNDED = 0x20 | 0x80,
    PRECEDING = 0x800,
    FOLLOWING = 0x2000,
    EXCLUDES_ROW = 0x8000,
    EXCLUDES_GROUP = 0x10000,
    EXCLUDES_TIES = 0x20000,

    LONGEST_LINEAGE = 64,
};

static const PgQuery__WindowDef *named_window(nk_binder *b, const char *disguised)
{
    const PgQuery__SelectStmt *select = b->scope->select;
    const char *name = nk_sql_name(b, disguised);
    nk_sql_names known = {0};
    for (size_t i = 0; i < select->n_window_clause; i++) {
        const PgQuery__WindowDef *window = select->window_clause[i]->window_def;
        if (nk_sql_role(b->source, window->name) != NK_ROLE_NAME)
            continue;
        NK_SQL_PUSH(b, known, nk_sql_name(b, window->name));
        if (strcasecmp(known.items[known.count - 1], name) == 0)
            return window;
    }
    nk_sql_fail_unknown(b, "window", name, known);
}

/* How many rows of the partition lie before the row's value moved by `offset`, or for the frame's end up to
 * it. */
static nk_expr *bound_by_value(nk_binder *b, const nk_sql_window *window, const nk_syntax *offset,
                               bool precedes, int side)
{
    if (window->order.exprs.count != 1)
        nk_sql_fail(b, NK_INVALID, "RANGE with an offset needs one expression in ORDER BY, not %d",
                    window->order.exprs.count);
    const bool descending = window->order.ways.items[0].descending;
    nk_expr *distance = nk_sql_bind_operand(b, offset), *position = window->order.exprs.items[0];
    if (nk_sql_reads(b, EXPRS(b, distance)).count)
        nk_sql_refuse(b, "a frame's offset that is not a constant");
    if (distance->kind == NK_EXPR_LITERAL &&
        (!distance->literal.valid || nk_scalar_as_double(&distance->literal) < 0))
        nk_sql_fail(b, NK_VALUE, "a frame's offset cannot be negative or NULL");
    nk_sql_exprs arguments =
        EXPRS(b, position, nk_sql_arithmetic(b, precedes == descending ? '+' : '-', position, distance));
    nk_sql_unify(b, arguments, "RANGE");
    NK_SQL_PUSH(b, arguments, nk_sql_int(b, descending));
    NK_SQL_PUSH(b, arguments, nk_sql_int(b, side));
    return nk_sql_over(b, window, "rows_up_to", arguments);
}

static void bind_bound(nk_binder *b, nk_sql_window *window, const PgQuery__WindowDef *frame, int side)
{
    const int options = frame->frame_options, own = options >> side;
    const nk_syntax *offset = side ? frame->end_offset : frame->start_offset;
    int64_t *kind = &window->frame[side ? NK_FRAMED_END : NK_FRAMED_START];
    *kind = own & UNBOUNDED ? NK_BOUND_OPEN : options & BY_ROWS ? NK_BOUND_ROWS : NK_BOUND_GROUPS;
    if (!(own & (PRECEDING | FOLLOWING)))
        return;
    if (options & BY_RANGE) {
        *kind = NK_BOUND_GIVEN;
        window->bounds[side] = bound_by_value(b, window, offset, own & PRECEDING, side);
    } else {
        window->frame[side ? NK_FRAMED_END_OFFSET : NK_FRAMED_START_OFFSET] =
            (own & PRECEDING ? -1 : 1) * nk_sql_bind_count(b, offset, "a frame's offset", -1);
    }
}

const nk_sql_window *nk_sql_bind_window(nk_binder *b, const PgQuery__WindowDef *over)
{
    if (b->scope->is_in_window)
        nk_sql_fail(b, NK_INVALID, "a window function is not allowed in OVER");
    b->scope->is_in_window = true;
    nk_sql_window *window = NK_SQL_NEW(b, nk_sql_window, 1);
    const PgQuery__WindowDef *part = over->name[0] ? named_window(b, over->name) : over, *frame = part;
    for (int steps = 0; part; part = part->refname[0] ? named_window(b, part->refname) : NULL) {
        if (++steps > LONGEST_LINEAGE)
            nk_sql_fail(b, NK_INVALID, "a window is defined by itself, or through more than %d others",
                        LONGEST_LINEAGE);
        if ((part->n_partition_clause && window->keys.count) ||
            (part->n_order_clause && window->order.exprs.count))
            nk_sql_fail(b, NK_INVALID,
                        "a window cannot replace the PARTITION BY or ORDER BY of the one that it extends");
        if (part->n_partition_clause)
            window->keys = nk_sql_bind_all(b, part->partition_clause, part->n_partition_clause);
        if (part->n_order_clause)
            window->order = nk_sql_bind_order(b, part->order_clause, part->n_order_clause);
        frame = frame->frame_options & IS_WRITTEN ? frame : part;
    }
    nk_sql_forbid(b, window->keys, NK_PENDING_OF_WINDOWS, "OVER");
    nk_sql_forbid(b, window->order.exprs, NK_PENDING_OF_WINDOWS, "OVER");
    for (int side = 0; side < 2; side++)
        bind_bound(b, window, frame, side);
    const int options = frame->frame_options;
    window->frame[NK_FRAMED_EXCLUSION] = options & EXCLUDES_ROW     ? NK_EXCLUDE_ROW
                                         : options & EXCLUDES_GROUP ? NK_EXCLUDE_GROUP
                                         : options & EXCLUDES_TIES  ? NK_EXCLUDE_TIES
                                                                    : NK_EXCLUDE_NOTHING;
    b->scope->is_in_window = false;
    return window;
}

static bool reaches_end(const nk_sql_window *window, int kind, int offset)
{
    return window->frame[kind] == NK_BOUND_OPEN ||
           (window->frame[kind] == NK_BOUND_GROUPS && !window->frame[offset] && !window->order.exprs.count);
}

bool nk_sql_frame_is_whole(const nk_sql_window *window)
{
    return reaches_end(window, NK_FRAMED_START, NK_FRAMED_START_OFFSET) &&
           reaches_end(window, NK_FRAMED_END, NK_FRAMED_END_OFFSET) && !window->frame[NK_FRAMED_EXCLUSION];
}

nk_expr *nk_sql_over(nk_binder *b, const nk_sql_window *window, const char *function, nk_sql_exprs arguments)
{
    nk_sql_forbid(b, (nk_sql_exprs){arguments.items, NK_MIN(arguments.count, 1)}, NK_PENDING_OF_WINDOWS,
                  "a window function");
    nk_expr *call = nk_sql_call(b, function, NULL, arguments.count, arguments.items);
    return nk_sql_pend(b, (nk_sql_pending){NK_PENDING_WINDOW, call, window->keys, window->order}, call->type);
}

nk_expr *nk_sql_over_frame(nk_binder *b, const nk_sql_window *window, const char *name, nk_expr *value)
{
    const bool has_bounds = window->bounds[0] || window->bounds[1];
    nk_sql_exprs arguments = EXPRS(b, value);
    for (int side = 0; has_bounds && side < 2; side++)
        NK_SQL_PUSH(b, arguments, window->bounds[window->bounds[side] ? side : 1 - side]);
    for (int i = 0; i < NK_FRAMED_OPTIONS; i++)
        NK_SQL_PUSH(b, arguments, nk_sql_int(b, window->frame[i]));
    return nk_sql_over(b, window, nk_sql_print(b, "frame_%s%s", name, has_bounds ? "_by" : ""), arguments);
}
