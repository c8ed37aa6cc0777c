/* Building, comparing and rewriting expressions. A node, its argument list and its bytes are one block. */
#include "expr/expr.h"

#include "expr/rewrite.h"
#include "expr/window.h"

static nk_status new_node(nk_ctx *ctx, nk_expr_kind kind, nk_type type, int64_t extra, nk_expr **out)
{
    nk_expr *expr;
    NK_ASSIGN_MEMORY(expr, nk_alloc(ctx, (int64_t)sizeof *expr + extra, 1));
    *expr = (nk_expr){.references = 1, .kind = kind, .type = type, .depth = 1, .size = 1};
    *out = expr;
    return NK_OK;
}

static uint64_t hash_type(nk_expr_kind kind, nk_type type)
{
    return nk_hash_word((uint64_t)kind << 32 | (uint64_t)type.id << 24 | (uint64_t)type.unit << 16 |
                        (uint64_t)type.precision << 8 | (uint8_t)type.scale);
}

nk_status nk_expr_column(nk_ctx *ctx, int column, nk_type type, nk_expr **out)
{
    if (column < 0)
        return NK_FAIL(ctx, NK_INVALID, "there is no column %d", column);
    NK_TRY(new_node(ctx, NK_EXPR_COLUMN, type, 0, out));
    (*out)->column = column;
    (*out)->hash = nk_hash_combine(hash_type(NK_EXPR_COLUMN, type), (uint64_t)column);
    return NK_OK;
}

nk_status nk_expr_literal(nk_ctx *ctx, const nk_scalar *value, nk_expr **out)
{
    const bool is_bytes = value->valid && nk_type_is_bytes(value->type);
    const uint32_t bytes = is_bytes ? value->value.string.length : 0;
    nk_expr *expr;
    NK_TRY(new_node(ctx, NK_EXPR_LITERAL, value->type, bytes > NK_STRING_INLINE ? bytes : 0, &expr));
    nk_scalar *literal = &expr->literal;
    *literal = (nk_scalar){.type = value->type, .valid = value->valid, .value.decimal = 0};
    if (value->valid)
        memcpy(&literal->value, &value->value, (size_t)nk_type_width(value->type));
    if (bytes > NK_STRING_INLINE)
        literal->value.string.pointer = memcpy(expr + 1, value->value.string.pointer, bytes);
    const nk_string *bits = &literal->value.string;
    const uint64_t hash =
        is_bytes ? nk_string_hash(bits) : nk_hash_combine(nk_hash_word(bits->words[0]), bits->words[1]);
    expr->hash = nk_hash_combine(hash_type(NK_EXPR_LITERAL, value->type), hash + value->valid);
    *out = expr;
    return NK_OK;
}

static nk_status check_arguments(nk_ctx *ctx, const nk_function *function, int count,
                                 nk_expr *const *arguments)
{
    const bool open = function->options == NK_ANY_OPTIONS;
    const int needed = function->operands + (open ? 0 : function->options);
    if (open ? count < needed : count != needed)
        return NK_FAIL(ctx, NK_INVALID, "%s takes %s%d arguments, not %d", function->name,
                       open ? "at least " : "", needed, count);
    for (int i = function->operands; i < count; i++) {
        if (arguments[i]->kind != NK_EXPR_LITERAL)
            return NK_FAIL(ctx, NK_INVALID, "argument %d of %s must be a literal", i + 1, function->name);
    }
    return NK_OK;
}

/* Whether binding `call` would prepare just what `model` holds. */
static bool binds_like(const nk_expr *call, const nk_expr *model)
{
    if (!model || !model->prepared)
        return false;
    for (int i = 0; i < call->argument_count; i++) {
        const nk_expr *ours = call->arguments[i];
        const nk_expr *theirs = model->arguments[i];
        if (i < call->function->operands ? !nk_type_equal(ours->type, theirs->type) : ours != theirs)
            return false;
    }
    /* Its own can_fail cannot be told from its operands'. */
    return !model->can_fail || !model->arguments[0]->can_fail;
}

static nk_status measure(nk_ctx *ctx, nk_expr *call)
{
    const nk_function *function = call->function;
    call->hash = nk_hash_combine(hash_type(NK_EXPR_CALL, call->type),
                                 nk_hash_bytes(function->name, (int64_t)strlen(function->name)));
    for (int i = 0; i < call->argument_count; i++) {
        const nk_expr *argument = call->arguments[i];
        call->hash = nk_hash_combine(call->hash, argument->hash);
        call->depth = NK_MAX(call->depth, argument->depth + 1);
        call->can_fail |= argument->can_fail;
        if (i <= function->operands || function->options != NK_ANY_OPTIONS)
            call->size += argument->size;
    }
    if (call->depth > NK_MAX_EXPR_DEPTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "an expression is nested more than %d deep", NK_MAX_EXPR_DEPTH);
    if (call->size > NK_MAX_EXPR_SIZE)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "an expression has more than %d parts", NK_MAX_EXPR_SIZE);
    return NK_OK;
}

static nk_status new_call(nk_ctx *ctx, const nk_function *function, int count, nk_expr *const *arguments,
                          const nk_type *type, int32_t tag, const nk_expr *model, nk_expr **out)
{
    NK_TRY(check_arguments(ctx, function, count, arguments));
    NK_AUTO(nk_expr) *call = NULL;
    NK_TRY(new_node(ctx, NK_EXPR_CALL, nk_type_of(NK_BOOL), count * (int64_t)sizeof(nk_expr *), &call));
    call->function = function;
    call->tag = tag;
    call->argument_count = count;
    call->arguments = (nk_expr **)(call + 1);
    for (int i = 0; i < count; i++)
        call->arguments[i] = nk_expr_ref(arguments[i]);
    const bool only_moves = (function->window && function->window->only_moves) || function->ignores_values ||
                            function->nulls == NK_NULL_IF_ALL || function->nulls == NK_NULL_IF_CHOSEN;
    for (int i = 0; i < count && !only_moves && !function->reads_lists; i++) {
        if (arguments[i]->type.id == NK_CARRIED)
            return nk_bind_refuse(ctx, call);
    }
    if (binds_like(call, model)) {
        call->type = model->type;
        call->can_fail = model->can_fail;
        call->prepared = model->prepared;
        atomic_fetch_add(&call->prepared->references, 1);
    } else {
        NK_TRY(function->bind(ctx, call, type));
    }
    NK_TRY(measure(ctx, call));
    *out = NK_MOVE(call);
    return NK_OK;
}

nk_status nk_expr_call(nk_ctx *ctx, const char *function, int argument_count, nk_expr *const *arguments,
                       const nk_type *type, int32_t tag, nk_expr **out)
{
    const nk_function *found = nk_function_find(function);
    if (!found)
        return NK_FAIL(ctx, NK_INVALID, "there is no function named '%.100s'", function);
    return new_call(ctx, found, argument_count, arguments, type, tag, NULL, out);
}

nk_status nk_expr_call_of(nk_ctx *ctx, const nk_function *function, nk_expr *const *operands, int32_t tag,
                          nk_expr **out)
{
    return new_call(ctx, function, function->operands, operands, NULL, tag, NULL, out);
}

nk_status nk_expr_with_arguments(nk_ctx *ctx, const nk_expr *call, nk_expr *const *arguments, nk_expr **out)
{
    assert(call->kind == NK_EXPR_CALL);
    if (memcmp(arguments, call->arguments, (size_t)call->argument_count * sizeof(nk_expr *)) == 0) {
        *out = nk_expr_ref(call);
        return NK_OK;
    }
    return new_call(ctx, call->function, call->argument_count, arguments, &call->type, call->tag, call, out);
}

nk_status nk_expr_with_operands(nk_ctx *ctx, const nk_expr *call, nk_expr *const *operands, nk_expr **out)
{
    const size_t operand_bytes = (size_t)call->function->operands * sizeof(nk_expr *);
    if (memcmp(operands, call->arguments, operand_bytes) == 0) {
        *out = nk_expr_ref(call);
        return NK_OK;
    }
    if (call->argument_count == call->function->operands)
        return nk_expr_with_arguments(ctx, call, operands, out);
    NK_AUTO_FREE nk_expr **arguments = NULL;
    NK_NEW(ctx, arguments, call->argument_count);
    memcpy(arguments, call->arguments, (size_t)call->argument_count * sizeof(nk_expr *));
    memcpy(arguments, operands, operand_bytes);
    return nk_expr_with_arguments(ctx, call, arguments, out);
}

nk_status nk_expr_map_operands(nk_ctx *ctx, const nk_expr *call, nk_expr_rewrite rewrite, const void *detail,
                               nk_expr **out)
{
    nk_expr *operands[NK_MAX_OPERANDS] = {0};
    nk_status status = NK_OK;
    for (int i = 0; i < call->function->operands && status == NK_OK; i++)
        status = rewrite(ctx, call->arguments[i], detail, &operands[i]);
    if (status == NK_OK)
        status = nk_expr_with_operands(ctx, call, operands, out);
    for (int i = 0; i < NK_MAX_OPERANDS; i++)
        nk_expr_unref(operands[i]);
    return status;
}

nk_expr *nk_expr_ref(const nk_expr *expr)
{
    nk_expr *shared = (nk_expr *)expr;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void nk_expr_unref(nk_expr *expr)
{
    if (!expr || atomic_fetch_sub(&expr->references, 1) != 1)
        return;
    if (expr->prepared && atomic_fetch_sub(&expr->prepared->references, 1) == 1) {
        if (expr->prepared->destroy)
            expr->prepared->destroy(expr->prepared);
        nk_free(expr->prepared);
    }
    for (int i = 0; i < expr->argument_count; i++)
        nk_expr_unref(expr->arguments[i]);
    nk_free(expr);
}

/* By bits, so that NaN is itself and the two zeros differ. */
static bool same_literal(const nk_scalar *a, const nk_scalar *b)
{
    if (a->valid != b->valid)
        return false;
    return nk_type_is_bytes(a->type) ? nk_string_equal(&a->value.string, &b->value.string)
                                     : a->value.decimal == b->value.decimal;
}

bool nk_expr_equal(const nk_expr *a, const nk_expr *b)
{
    if (a == b)
        return true;
    if (a->hash != b->hash || a->kind != b->kind || !nk_type_equal(a->type, b->type))
        return false;
    if (a->kind == NK_EXPR_COLUMN)
        return a->column == b->column;
    if (a->kind == NK_EXPR_LITERAL)
        return same_literal(&a->literal, &b->literal);
    if (a->function != b->function || a->argument_count != b->argument_count)
        return false;
    for (int i = 0; i < a->argument_count; i++) {
        if (!nk_expr_equal(a->arguments[i], b->arguments[i]))
            return false;
    }
    return true;
}

bool nk_expr_is_call(const nk_expr *expr, const char *function)
{
    return expr->kind == NK_EXPR_CALL && strcmp(expr->function->name, function) == 0;
}

void nk_expr_mark_columns(const nk_expr *expr, bool *used)
{
    if (expr->kind == NK_EXPR_COLUMN)
        used[expr->column] = true;
    for (int i = 0; expr->kind == NK_EXPR_CALL && i < expr->function->operands; i++)
        nk_expr_mark_columns(expr->arguments[i], used);
}

static nk_status substitute(nk_ctx *ctx, const nk_expr *expr, const void *detail, nk_expr **out)
{
    nk_expr *const *replacements = detail;
    if (expr->kind == NK_EXPR_CALL)
        return nk_expr_map_operands(ctx, expr, substitute, detail, out);
    const bool replaced = expr->kind == NK_EXPR_COLUMN && replacements[expr->column];
    *out = nk_expr_ref(replaced ? replacements[expr->column] : expr);
    return NK_OK;
}

nk_status nk_expr_substitute(nk_ctx *ctx, const nk_expr *expr, nk_expr *const *replacements, nk_expr **out)
{
    return substitute(ctx, expr, replacements, out);
}

static nk_status renumber(nk_ctx *ctx, const nk_expr *expr, const void *detail, nk_expr **out)
{
    const int *positions = detail;
    if (expr->kind == NK_EXPR_CALL)
        return nk_expr_map_operands(ctx, expr, renumber, detail, out);
    if (expr->kind == NK_EXPR_COLUMN && positions[expr->column] != expr->column)
        return nk_expr_column(ctx, positions[expr->column], expr->type, out);
    *out = nk_expr_ref(expr);
    return NK_OK;
}

nk_status nk_expr_renumber(nk_ctx *ctx, const nk_expr *expr, const int *positions, nk_expr **out)
{
    return renumber(ctx, expr, positions, out);
}

/* Appends to `operands`, or only counts if it is NULL. */
static void collect(const nk_expr *expr, const char *function, nk_expr **operands, int *count)
{
    if (nk_expr_is_call(expr, function)) {
        collect(expr->arguments[0], function, operands, count);
        collect(expr->arguments[1], function, operands, count);
        return;
    }
    if (operands)
        operands[*count] = (nk_expr *)expr;
    ++*count;
}

nk_status nk_expr_split(nk_ctx *ctx, nk_arena *arena, const nk_expr *expr, const char *function,
                        nk_expr ***out, int *count)
{
    int needed = 0;
    collect(expr, function, NULL, &needed);
    NK_ARENA_NEW(ctx, arena, *out, needed);
    *count = 0;
    collect(expr, function, *out, count);
    return NK_OK;
}

nk_status nk_expr_join(nk_ctx *ctx, const char *function, int count, nk_expr *const *operands, nk_expr **out)
{
    assert(count >= 1);
    if (count == 1) {
        *out = nk_expr_ref(operands[0]);
        return NK_OK;
    }
    const int half = (count + 1) / 2;
    NK_AUTO(nk_expr) *left = NULL;
    NK_AUTO(nk_expr) *right = NULL;
    NK_TRY(nk_expr_join(ctx, function, half, operands, &left));
    NK_TRY(nk_expr_join(ctx, function, count - half, operands + half, &right));
    return nk_expr_call(ctx, function, 2, (nk_expr *[]){left, right}, NULL, 0, out);
}
