/* The binder's memory and columns. */
#include "sql/binder.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum {
    /* Names can stand for queries and expressions that hold other names, so a short text can be vast. */
    MOST_SPENT = 1 << 30,
    FIRST_CAPACITY = 4,
    CHECK_EVERY = 1 << 20,
};

/* In front of a list's items. A list whose count is not `used` shares them with a longer one. */
typedef struct {
    _Alignas(16) int used;
    int capacity;
} list_head;

nk_status nk_sql_attempt(nk_binder *b, void (*work)(nk_binder *b, void *state), void *state, nk_arena *keep)
{
    b->text = (nk_text){.ctx = b->ctx};
    b->place = -1;
    if (b->request->error_offset)
        *b->request->error_offset = -1;
    if (setjmp(b->escape) == 0)
        work(b, state);
    for (int i = 0; i < b->owned_exprs.count; i++)
        nk_expr_unref(b->owned_exprs.items[i]);
    for (int i = 0; i < b->owned_plans.count; i++)
        nk_plan_unref(b->owned_plans.items[i]);
    nk_expr_unref(b->loose_expr);
    nk_plan_unref(b->loose_plan);
    nk_text_destroy(&b->text);
    if (keep)
        nk_arena_adopt(keep, &b->memory);
    nk_arena_destroy(&b->memory);
    return b->status;
}

void nk_sql_spend(nk_binder *b, int64_t amount)
{
    const int64_t before = b->spent;
    b->spent += amount;
    if (NK_LIKELY(before / CHECK_EVERY == b->spent / CHECK_EVERY))
        return;
    if (b->spent > MOST_SPENT)
        nk_sql_fail(b, NK_UNSUPPORTED, "the query is too large to plan");
    nk_sql_check(b, nk_ctx_check(b->ctx));
}

void *nk_sql_allocate(nk_binder *b, int64_t count, int64_t size)
{
    nk_sql_spend(b, count * size + NK_PADDING);
    void *block = nk_arena_alloc_zeroed(b->ctx, &b->memory, count, size);
    if (!block)
        nk_sql_pass_on(b, NK_NO_MEMORY);
    return block;
}

void *nk_sql_grow(nk_binder *b, void *items, int count, int size)
{
    list_head *head = items ? (list_head *)items - 1 : NULL;
    if (!head || head->used != count || head->capacity == count) {
        const int capacity = NK_MAX(2 * count, FIRST_CAPACITY);
        head = nk_sql_allocate(b, (int64_t)sizeof *head + (int64_t)capacity * size, 1);
        head->capacity = capacity;
        if (items)
            memcpy(head + 1, items, (size_t)count * (size_t)size);
    }
    head->used = count + 1;
    return head + 1;
}

const char *nk_sql_take_text(nk_binder *b)
{
    nk_sql_check(b, b->text.failed ? NK_NO_MEMORY : NK_OK);
    char *copy = NK_SQL_NEW(b, char, b->text.length + 1);
    if (b->text.length)
        memcpy(copy, b->text.data, (size_t)b->text.length);
    b->text.length = 0;
    return copy;
}

const char *nk_sql_print(nk_binder *b, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int size = vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = NK_SQL_NEW(b, char, size);
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)size, format, arguments);
    va_end(arguments);
    return text;
}

nk_expr *nk_sql_own_expr(nk_binder *b, nk_expr *expr)
{
    b->loose_expr = expr;
    nk_sql_spend(b, 2 * sizeof *expr);
    NK_SQL_PUSH(b, b->owned_exprs, expr);
    return NK_MOVE(b->loose_expr);
}

nk_plan *nk_sql_own_plan(nk_binder *b, nk_plan *plan)
{
    b->loose_plan = plan;
    nk_sql_spend(b, plan ? (64 + plan->column_count) * (int64_t)sizeof(nk_field) : 0);
    NK_SQL_PUSH(b, b->owned_plans, plan);
    return NK_MOVE(b->loose_plan);
}

int nk_sql_new_column(nk_binder *b, const char *name, nk_type type, bool nullable)
{
    NK_SQL_PUSH(b, b->fields, (nk_field){name, type, nullable});
    NK_SQL_PUSH(b, b->columns, (nk_sql_column_state){.level = b->level});
    NK_SQL_PUSH(b, b->positions, -1);
    return b->columns.count - 1;
}

int nk_sql_find_name(const char *const *names, int count, const char *name)
{
    int found = -1;
    for (int i = count - 1; i >= 0; i--) {
        if (strcmp(names[i], name) == 0)
            return i;
        found = strcasecmp(names[i], name) == 0 ? i : found;
    }
    return found;
}
