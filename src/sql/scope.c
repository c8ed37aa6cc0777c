/* Finding columns by name. */
#include "sql/scope.h"

#include <strings.h>

static bool is_in_table(const nk_sql_entry *entry, const char *table)
{
    return table ? entry->table && strcasecmp(entry->table, table) == 0 : !entry->is_hidden;
}

const nk_sql_entry *nk_sql_find_entry(nk_binder *b, nk_sql_entries entries, const char *table,
                                      const char *name)
{
    const nk_sql_entry *found = NULL, *rival = NULL;
    bool is_exact = false;
    nk_sql_spend(b, entries.count);
    for (const nk_sql_entry *entry = entries.items; entries.count && entry < entries.items + entries.count;
         entry++) {
        if (strcasecmp(entry->name, name) != 0 || !is_in_table(entry, table))
            continue;
        const bool matches_exactly = strcmp(entry->name, name) == 0;
        if (!found || (matches_exactly && !is_exact)) {
            found = entry;
            rival = NULL;
            is_exact = matches_exactly;
        } else if (matches_exactly == is_exact && entry->expr != found->expr) {
            rival = entry;
        }
    }
    if (rival && found->table && rival->table && strcmp(found->table, rival->table) != 0)
        nk_sql_fail(b, NK_INVALID, "the column \"%s\" is ambiguous; write %s.%s or %s.%s", name, found->table,
                    found->name, rival->table, rival->name);
    if (rival)
        nk_sql_fail(b, NK_INVALID, "the column \"%s\" is ambiguous: several have that name", name);
    return found;
}

static bool has_table(const nk_sql_scope *scope, const char *table)
{
    for (int i = 0; i < scope->entries.count; i++) {
        if (is_in_table(&scope->entries.items[i], table))
            return true;
    }
    return false;
}

__attribute__((noreturn)) static void fail_unknown_table(nk_binder *b, const char *table)
{
    nk_sql_names known = {0};
    for (const nk_sql_scope *scope = b->scope; scope; scope = scope->parent) {
        for (int i = 0; i < scope->entries.count; i++) {
            const char *name = scope->entries.items[i].table;
            if (name && (!known.count || known.items[known.count - 1] != name))
                NK_SQL_PUSH(b, known, name);
        }
    }
    nk_sql_fail_unknown(b, "table in FROM", table, known);
}

__attribute__((noreturn)) static void fail_unknown_column(nk_binder *b, const nk_sql_scope *first,
                                                          const char *table, const char *name)
{
    nk_sql_names known = {0};
    for (const nk_sql_scope *scope = first; scope; scope = table ? NULL : scope->parent) {
        for (int i = 0; i < scope->entries.count; i++) {
            if (is_in_table(&scope->entries.items[i], table))
                NK_SQL_PUSH(b, known, scope->entries.items[i].name);
        }
    }
    for (int i = 0; !table && i < first->aliases.count; i++) {
        if (nk_sql_find_name(known.items, known.count, first->aliases.items[i].name) < 0)
            NK_SQL_PUSH(b, known, first->aliases.items[i].name);
    }
    nk_sql_fail_unknown(b, table ? nk_sql_print(b, "column of %s", table) : "column", name, known);
}

static const char *table_of(nk_binder *b, const PgQuery__ColumnRef *reference)
{
    if (reference->n_fields > 2)
        nk_sql_refuse(b, "a column's name of more than two parts");
    return reference->n_fields == 2 ? nk_sql_name_of(b, reference->fields[0]) : NULL;
}

/* The parser has put a keyword in lower case. */
const char *nk_sql_referred_name(nk_binder *b, const PgQuery__ColumnRef *reference)
{
    const char *name = NK_LAST_NAME(b, reference, fields);
    const nk_token *token = nk_sql_token_at(b->source, reference->location) + 2 * (reference->n_fields > 1);
    if (token->kind == NK_TOKEN(IDENT) || !nk_sql_token_spells(b->source, token, name))
        return name;
    return nk_sql_print(b, "%.*s", token->end - token->start, b->source->text + token->start);
}

/* After `sum(amount) AS amount`, HAVING amount > 0 can only mean the alias. */
static const nk_sql_entry *alias_instead(nk_binder *b, const nk_sql_entry *column, const char *name)
{
    const nk_sql_scope *scope = b->scope;
    if (!scope->grouped || column->expr->kind != NK_EXPR_COLUMN ||
        nk_sql_find_id(b, *scope->grouped, column->expr->column) >= 0)
        return column;
    const nk_sql_entry *alias = nk_sql_find_entry(b, scope->aliases, NULL, name);
    return alias ? alias : column;
}

nk_expr *nk_sql_resolve(nk_binder *b, const PgQuery__ColumnRef *reference)
{
    const nk_sql_scope *own = b->scope;
    assert(own);
    if (NK_SYNTAX_IS(reference->fields[reference->n_fields - 1], A_STAR))
        nk_sql_fail(b, NK_INVALID, "* is not allowed here");
    const char *table = table_of(b, reference);
    const char *name = nk_sql_referred_name(b, reference);
    for (const nk_sql_scope *scope = own; scope; scope = scope->parent) {
        const nk_sql_entry *entry = nk_sql_find_entry(b, scope->entries, table, name);
        if (entry)
            return (scope == own && !table ? alias_instead(b, entry, name) : entry)->expr;
        if (table && has_table(scope, table))
            fail_unknown_column(b, scope, table, name);
    }
    if (table)
        fail_unknown_table(b, table);
    const nk_sql_entry *alias = nk_sql_find_entry(b, own->aliases, NULL, name);
    if (!alias)
        fail_unknown_column(b, own, NULL, name);
    return alias->expr;
}

bool nk_sql_is_star(const nk_syntax *node)
{
    return NK_SYNTAX_IS(node, COLUMN_REF) &&
           NK_SYNTAX_IS(node->column_ref->fields[node->column_ref->n_fields - 1], A_STAR);
}

nk_sql_entries nk_sql_expand_star(nk_binder *b, const PgQuery__ColumnRef *reference)
{
    const char *table = table_of(b, reference);
    assert(b->scope);
    nk_sql_entries entries = {0};
    for (const nk_sql_scope *scope = b->scope; scope && !entries.count;
         scope = table ? scope->parent : NULL) {
        for (int i = 0; i < scope->entries.count; i++) {
            if (is_in_table(&scope->entries.items[i], table))
                NK_SQL_PUSH(b, entries, scope->entries.items[i]);
        }
    }
    if (table && !entries.count)
        fail_unknown_table(b, table);
    if (!b->scope->select->n_from_clause && !table)
        nk_sql_fail(b, NK_INVALID, "SELECT * needs a table in FROM");
    return entries;
}
