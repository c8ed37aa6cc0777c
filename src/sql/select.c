/* A query, clause by clause. All its expressions are bound first, since ORDER BY can make it an aggregate and
 * WHERE can use an alias. Then its steps are stacked in the order in which SQL defines them. */
#include "sql/select.h"

#include <strings.h>

nk_sql_query nk_sql_query_of(nk_binder *b, nk_sql_rel *rel, nk_sql_names names, nk_sql_exprs exprs)
{
    nk_sql_query query = {nk_sql_compute(b, nk_sql_provide(b, rel, exprs), exprs), names};
    for (int i = 0; i < exprs.count; i++) {
        const int id = query.rel->columns.items[i];
        b->fields.items[id].name = names.items[i];
        NK_SQL_PUSH(b, query.exprs, exprs.items[i] == b->null ? b->null : nk_sql_column(b, id));
    }
    return query;
}

nk_sql_query nk_sql_with_names(nk_binder *b, nk_sql_query query, nk_syntax *const *names, size_t count)
{
    if ((int64_t)count > query.names.count)
        nk_sql_fail(b, NK_INVALID, "there are %zu names for %d column%s", count, query.names.count,
                    query.names.count == 1 ? "" : "s");
    nk_sql_names renamed = {0};
    for (int i = 0; i < query.names.count; i++)
        NK_SQL_PUSH(b, renamed, (size_t)i < count ? nk_sql_name_of(b, names[i]) : query.names.items[i]);
    query.names = renamed;
    return query;
}

static void bind_with(nk_binder *b, const PgQuery__WithClause *with)
{
    nk_sql_scope *scope = b->scope;
    for (size_t i = 0; i < with->n_ctes; i++) {
        const PgQuery__CommonTableExpr *cte = with->ctes[i]->common_table_expr;
        const char *name = nk_sql_name(b, cte->ctename);
        b->place = cte->location;
        nk_sql_spend(b, 4 * (int64_t)i);
        if (nk_sql_find_name(scope->cte_names.items, scope->cte_names.count, name) >= 0)
            nk_sql_fail(b, NK_INVALID, "WITH names \"%s\" twice", name);
        scope->recursive_name = with->recursive ? name : NULL;
        NK_SQL_PUSH(b, scope->ctes,
                    nk_sql_with_names(b, nk_sql_bind_query(b, cte->ctequery), cte->aliascolnames,
                                      cte->n_aliascolnames));
        NK_SQL_PUSH(b, scope->cte_names, name);
    }
    scope->recursive_name = NULL;
}

static const nk_token *last_token_of(const nk_binder *b, const nk_token *token)
{
    for (int depth = 0;; token++) {
        depth += (token->kind == '(' || token->kind == '[') - (token->kind == ')' || token->kind == ']');
        if (!token[1].kind ||
            (depth <= 0 && (token[1].kind == ',' || nk_sql_ends_clause(b->source, token + 1))))
            return token;
    }
}

/* Without an alias, a column keeps its name and anything else goes by its text. */
static const char *name_of(nk_binder *b, const PgQuery__ResTarget *target)
{
    const nk_token *first = nk_sql_token_at(b->source, target->location), *last = last_token_of(b, first);
    nk_sql_spend(b, last - first);
    if (target->name[0] && !nk_sql_token_spells(b->source, last, target->name))
        return nk_sql_name(b, target->name);
    if (!target->name[0] && NK_SYNTAX_IS(target->val, COLUMN_REF)) {
        const PgQuery__ColumnRef *reference = target->val->column_ref;
        const char *name = nk_sql_referred_name(b, reference);
        const nk_sql_entry *entry =
            nk_sql_find_entry(b, b->scope->entries,
                              reference->n_fields > 1 ? nk_sql_name_of(b, reference->fields[0]) : NULL, name);
        return entry ? entry->name : name;
    }
    const int start = target->name[0] ? last->start : first->start;
    return nk_sql_print(b, "%.*s", last->end - start, b->source->text + start);
}

static void add_output(nk_binder *b, nk_sql_block *block, const char *name, nk_expr *expr)
{
    if (block->outputs.count == NK_SQL_MAX_COLUMNS)
        nk_sql_fail(b, NK_UNSUPPORTED, "the query has more than %d columns at once", NK_SQL_MAX_COLUMNS);
    NK_SQL_PUSH(b, block->names, name);
    NK_SQL_PUSH(b, block->outputs, expr);
    NK_SQL_PUSH(b, block->places, b->place);
}

/* The list of EXCLUDE, from under its disguise as the next target, or NULL. */
static const PgQuery__FuncCall *exclusions_after(const nk_binder *b, const PgQuery__SelectStmt *select,
                                                 size_t star)
{
    const nk_syntax *next =
        star + 1 < select->n_target_list ? select->target_list[star + 1]->res_target->val : NULL;
    const bool is_one = NK_SYNTAX_IS(next, FUNC_CALL) &&
                        nk_sql_role(b->source, next->func_call->funcname[0]->string->sval) == NK_ROLE_EXCLUDE;
    return is_one ? next->func_call : NULL;
}

static void add_star(nk_binder *b, nk_sql_block *block, const PgQuery__ColumnRef *star,
                     const PgQuery__FuncCall *exclusions)
{
    const nk_sql_entries entries = nk_sql_expand_star(b, star);
    const nk_sql_exprs excluded =
        exclusions ? nk_sql_bind_all(b, exclusions->args, exclusions->n_args) : (nk_sql_exprs){0};
    for (int k = 0; k < entries.count; k++) {
        bool is_excluded = false;
        nk_sql_spend(b, excluded.count);
        for (int i = 0; i < excluded.count; i++)
            is_excluded |=
                excluded.items[i] == entries.items[k].expr && NK_SYNTAX_IS(exclusions->args[i], COLUMN_REF) &&
                strcasecmp(nk_sql_referred_name(b, exclusions->args[i]->column_ref), entries.items[k].name) ==
                    0;
        if (!is_excluded)
            add_output(b, block, entries.items[k].name, entries.items[k].expr);
    }
}

static void bind_outputs(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_block *block)
{
    for (size_t i = 0; i < select->n_target_list; i++) {
        const PgQuery__ResTarget *target = select->target_list[i]->res_target;
        b->place = target->location < 0 ? b->place : target->location;
        if (nk_sql_is_star(target->val)) {
            const PgQuery__FuncCall *exclusions = exclusions_after(b, select, i);
            add_star(b, block, target->val->column_ref, exclusions);
            i += exclusions != NULL;
            continue;
        }
        nk_expr *expr = nk_sql_bind(b, target->val);
        const char *name = name_of(b, target);
        add_output(b, block, name, expr);
        if (target->name[0])
            NK_SQL_PUSH(b, b->scope->aliases, (nk_sql_entry){NULL, name, expr});
    }
}

static nk_sql_entries entries_of(nk_binder *b, nk_sql_names names, nk_sql_exprs exprs)
{
    nk_sql_entries entries = {0};
    for (int i = 0; i < names.count; i++)
        NK_SQL_PUSH(b, entries, (nk_sql_entry){NULL, names.items[i], exprs.items[i]});
    return entries;
}

nk_expr *nk_sql_bind_item(nk_binder *b, const nk_sql_block *block, const nk_syntax *node,
                          bool prefers_outputs)
{
    b->place = nk_syntax_place(node) < 0 ? b->place : nk_syntax_place(node);
    if (NK_SYNTAX_IS(node, A_CONST) && node->a_const->val_case == PG_QUERY__A__CONST__VAL_IVAL) {
        const int number = node->a_const->ival->ival;
        if (number < 1 || number > block->outputs.count)
            nk_sql_fail(b, NK_INVALID, "there is no column %d: the query selects %d", number,
                        block->outputs.count);
        return block->outputs.items[number - 1];
    }
    if (NK_SYNTAX_IS(node, COLUMN_REF) && node->column_ref->n_fields == 1 && !nk_sql_is_star(node)) {
        const char *name = nk_sql_referred_name(b, node->column_ref);
        const bool is_input = !prefers_outputs && nk_sql_find_entry(b, b->scope->entries, NULL, name);
        const nk_sql_entry *output =
            is_input ? NULL : nk_sql_find_entry(b, entries_of(b, block->names, block->outputs), NULL, name);
        if (output)
            return output->expr;
    }
    return nk_sql_bind(b, node);
}

bool nk_sql_is_all(const nk_binder *b, const nk_syntax *node)
{
    return NK_SYNTAX_IS(node, COLUMN_REF) && NK_SYNTAX_IS(node->column_ref->fields[0], STRING) &&
           nk_sql_role(b->source, node->column_ref->fields[0]->string->sval) == NK_ROLE_ALL;
}

static void bind_order(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_block *block)
{
    for (size_t i = 0; i < select->n_sort_clause; i++) {
        const PgQuery__SortBy *item = select->sort_clause[i]->sort_by;
        if (!nk_sql_is_all(b, item->node))
            nk_sql_add_order(b, &block->order, nk_sql_bind_item(b, block, item->node, true), item);
        for (int k = 0; nk_sql_is_all(b, item->node) && k < block->outputs.count; k++)
            nk_sql_add_order(b, &block->order, block->outputs.items[k], item);
    }
}

/* A plain DISTINCT is a list of one empty node. */
static bool is_plain_distinct(const PgQuery__SelectStmt *select)
{
    return select->n_distinct_clause &&
           select->distinct_clause[0]->node_case == PG_QUERY__NODE__NODE__NOT_SET;
}

static void bind_late_clauses(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_block *block)
{
    if (select->having_clause) {
        block->having = EXPRS(b, nk_sql_bind_condition(b, select->having_clause, "HAVING"));
        nk_sql_forbid(b, block->having, NK_PENDING_OF_WINDOWS, "HAVING");
    }
    for (size_t i = 0; i < select->n_window_clause; i++) {
        const PgQuery__WindowDef *window = select->window_clause[i]->window_def;
        if (nk_sql_role(b->source, window->name) != NK_ROLE_QUALIFY)
            continue;
        b->place = window->location;
        if (window->n_partition_clause != 1 || window->n_order_clause || window->frame_options & 1)
            nk_sql_fail(b, NK_INVALID, "QUALIFY takes one condition");
        block->qualify = EXPRS(b, nk_sql_bind_condition(b, window->partition_clause[0], "QUALIFY"));
    }
    for (size_t i = 0; !is_plain_distinct(select) && i < select->n_distinct_clause; i++)
        NK_SQL_PUSH(b, block->distinct_keys, nk_sql_bind_item(b, block, select->distinct_clause[i], true));
    bind_order(b, select, block);
}

nk_sql_exprs nk_sql_block_exprs(nk_binder *b, const nk_sql_block *block)
{
    nk_sql_exprs all = block->having;
    NK_SQL_EXTEND(b, all, block->outputs);
    NK_SQL_EXTEND(b, all, block->order.exprs);
    NK_SQL_EXTEND(b, all, block->distinct_keys);
    NK_SQL_EXTEND(b, all, block->qualify);
    return all;
}

static nk_sql_rel *bind_rows(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_block *block)
{
    const nk_sql_rels items = nk_sql_bind_from(b, select);
    /* Its keys will be null in some rows, which the subqueries bound from here on must allow for. */
    for (int i = 0; nk_sql_has_grouping_sets(select) && i < items.count; i++) {
        for (int c = 0; c < items.items[i]->columns.count; c++)
            b->fields.items[items.items[i]->columns.items[c]].nullable = true;
    }
    bind_outputs(b, select, block);
    if (!block->outputs.count)
        nk_sql_fail(b, NK_INVALID, "SELECT needs something to select");
    nk_expr *predicate =
        select->where_clause ? nk_sql_bind_condition(b, select->where_clause, "WHERE") : NULL;
    if (predicate)
        nk_sql_forbid(b, EXPRS(b, predicate), NK_PENDING_OF_GROUPS | NK_PENDING_OF_WINDOWS, "WHERE");
    const bool has_groups = nk_sql_bind_groups(b, block);
    const nk_sql_ids grouped = nk_sql_reads(b, block->keys);
    b->scope->grouped = has_groups ? &grouped : NULL;
    bind_late_clauses(b, select, block);
    b->scope->grouped = NULL;
    nk_sql_rel *rel = nk_sql_group(b, nk_sql_where(b, items, predicate), block);
    if (block->having.count)
        rel = nk_sql_restrict(b, rel, block->having.items[0]);
    block->having.count = 0;
    rel = nk_sql_provide(b, rel, nk_sql_block_exprs(b, block));
    return nk_sql_filter(b, rel, nk_sql_conjuncts(b, block->qualify));
}

static nk_sql_rel *bind_combined(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_block *block)
{
    const nk_sql_query query =
        select->n_values_lists ? nk_sql_bind_values(b, select) : nk_sql_bind_set_operation(b, select);
    const nk_sql_table table = nk_sql_as_table(b, query, NULL, NULL);
    b->scope->entries = table.entries;
    for (int i = 0; i < table.entries.count; i++)
        add_output(b, block, table.entries.items[i].name, table.entries.items[i].expr);
    bind_order(b, select, block);
    nk_sql_forbid(b, block->order.exprs, NK_PENDING_OF_GROUPS, "this ORDER BY");
    return nk_sql_provide(b, table.rel, block->order.exprs);
}

static nk_expr *stored_output(nk_binder *b, nk_expr *part, void *state)
{
    const nk_sql_exprs *lists = state;
    const int place = part->kind == NK_EXPR_LITERAL ? -1 : nk_sql_find_expr(b, lists[0], part);
    if (place < 0 && part->kind == NK_EXPR_COLUMN && b->columns.items[part->column].level == b->level)
        nk_sql_fail(b, NK_INVALID, "with SELECT DISTINCT, ORDER BY can use only what is selected");
    return place < 0 ? NULL : lists[1].items[place];
}

static nk_sql_rel *remove_repeats(nk_binder *b, nk_sql_rel *rel, nk_sql_block *block)
{
    const nk_sql_ids ids = nk_sql_store(b, &rel, block->outputs);
    nk_sql_exprs lists[] = {block->outputs, nk_sql_columns(b, ids)};
    const nk_sql_ids keys = nk_sql_reads(b, lists[1]);
    for (int i = 0; i < block->order.exprs.count; i++)
        block->order.exprs.items[i] = nk_sql_rewrite(b, block->order.exprs.items[i], stored_output, lists);
    assert(block->outputs.items);
    for (int i = 0; i < ids.count; i++)
        block->outputs.items[i] = block->outputs.items[i] == b->null ? b->null : lists[1].items[i];
    return nk_sql_settle_order(b, nk_sql_node(b, (nk_sql_rel){NK_REL_DISTINCT, .keys = keys}, rel, NULL),
                               keys);
}

static nk_sql_rel *cut(nk_binder *b, const PgQuery__SelectStmt *select, nk_sql_rel *rel,
                       nk_sql_sort_keys order)
{
    const int64_t offset = select->limit_offset ? nk_sql_bind_count(b, select->limit_offset, "OFFSET", 0) : 0;
    int64_t count =
        select->limit_count ? nk_sql_bind_count(b, select->limit_count, "LIMIT", INT64_MAX) : INT64_MAX;
    if (select->limit_option == PG_QUERY__LIMIT_OPTION__LIMIT_OPTION_WITH_TIES && count &&
        count < INT64_MAX - offset) {
        nk_expr *rank = nk_sql_number(b, &rel, "least_rank", (nk_sql_ids){0}, order);
        rel = nk_sql_filter(b, rel, EXPRS(b, CALL(b, "less_equal", rank, nk_sql_int(b, offset + count))));
        count = INT64_MAX;
    }
    return offset || count < INT64_MAX ? nk_sql_limit(b, rel, offset, count) : rel;
}

static nk_sql_query bind_in_scope(nk_binder *b, const PgQuery__SelectStmt *select)
{
    if (select->into_clause || select->n_locking_clause)
        nk_sql_refuse(b, select->into_clause ? "SELECT INTO" : "locking rows");
    if (select->with_clause)
        bind_with(b, select->with_clause);
    nk_sql_block block = {0};
    const bool is_combined = select->n_values_lists || select->op != PG_QUERY__SET_OPERATION__SETOP_NONE;
    nk_sql_rel *rel = is_combined ? bind_combined(b, select, &block) : bind_rows(b, select, &block);
    if (is_plain_distinct(select))
        rel = remove_repeats(b, rel, &block);
    const nk_sql_ids distinct_keys = nk_sql_store(b, &rel, block.distinct_keys);
    const nk_sql_sort_keys order = nk_sql_store_order(b, &rel, block.order);
    if (order.count)
        rel = nk_sql_node(b, (nk_sql_rel){NK_REL_SORT, .order = order}, rel, NULL);
    if (distinct_keys.count)
        rel = nk_sql_node(b, (nk_sql_rel){NK_REL_DISTINCT, .keys = distinct_keys}, rel, NULL);
    return nk_sql_query_of(b, cut(b, select, rel, order), block.names, block.outputs);
}

nk_sql_query nk_sql_bind_select(nk_binder *b, const PgQuery__SelectStmt *select)
{
    nk_sql_scope scope = {b->scope, select};
    const int place = b->place;
    b->scope = &scope;
    b->level++;
    const nk_sql_query query = bind_in_scope(b, select);
    b->level--;
    b->scope = scope.parent;
    b->place = place;
    return query;
}

nk_sql_query nk_sql_bind_query(nk_binder *b, const nk_syntax *node)
{
    if (!NK_SYNTAX_IS(node, SELECT_STMT))
        nk_sql_refuse(b, "a statement other than a query in this place");
    return nk_sql_bind_select(b, node->select_stmt);
}
