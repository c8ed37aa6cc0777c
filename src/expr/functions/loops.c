/* Loops over the items of a list of strings, or over the characters of a string. The items of some rows are
 * laid end to end, and the body runs over them as a program of its own. */
#include "expr/functions/loops.h"

#include <inttypes.h>

#include "column/packed_list.h"
#include "expr/lists.h"
#include "expr/program.h"
#include "expr/rewrite.h"
#include "kernel/code_points.h"
#include "kernel/take.h"

enum {
    MAP,
    SUM,
    FIRST,
};

enum {
    ASCII_CODES = 128
};

/* One thread's. A loop over characters runs its body on all of ASCII once, and looks the results up. */
typedef struct {
    nk_program *body;
    bool knows_ascii;
    nk_string results[ASCII_CODES]; /* or narrower values */
    uint8_t valid[ASCII_CODES];
    nk_arena strings;
} loop_state;

typedef struct {
    nk_prepared head;
    nk_expr *body;
} quotation;

static void destroy_quotation(nk_prepared *prepared)
{
    nk_expr_unref(((quotation *)prepared)->body);
}

static nk_status close_over_item(nk_ctx *ctx, const nk_expr *expr, const void *item, nk_expr **out)
{
    if (expr->kind == NK_EXPR_CALL && !expr->function->window)
        return nk_expr_map_operands(ctx, expr, close_over_item, item, out);
    if (expr->kind == NK_EXPR_LITERAL) {
        *out = nk_expr_ref(expr);
        return NK_OK;
    }
    if (expr->kind != NK_EXPR_COLUMN || expr->column != *(const int *)item || expr->type.id != NK_STRING)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the body of a loop reads more than its item");
    return nk_expr_column(ctx, 0, expr->type, out);
}

nk_status nk_expr_quote(nk_ctx *ctx, const nk_expr *body, int item, nk_expr **out)
{
    NK_AUTO(nk_expr) *closed = NULL;
    NK_TRY(close_over_item(ctx, body, &item, &closed));
    /* Literals compare by their text, which abridges long parts. The hash covers those. */
    NK_AUTO_TEXT text = {.ctx = ctx};
    nk_expr_format(closed, &(nk_field){.name = "item"}, &text);
    nk_text_append(&text, " [%016" PRIx64 "]", closed->hash);
    NK_AUTO_FREE char *spelled = NULL;
    NK_TRY(nk_text_finish(&text, &spelled));
    const nk_string view = nk_string_view(spelled, (uint32_t)strlen(spelled));
    NK_AUTO(nk_expr) *quoted = NULL;
    NK_TRY(nk_expr_literal(ctx, &(nk_scalar){nk_type_of(NK_STRING), true, {.string = view}}, &quoted));
    NK_TRY(nk_bind_prepare(ctx, quoted, sizeof(quotation), destroy_quotation));
    ((quotation *)quoted->prepared)->body = NK_MOVE(closed);
    *out = NK_MOVE(quoted);
    return NK_OK;
}

nk_expr *nk_expr_quoted(const nk_expr *expr)
{
    const nk_prepared *held = expr->prepared;
    return held && held->destroy == destroy_quotation ? ((const quotation *)held)->body : NULL;
}

static nk_expr *body_of(const nk_expr *call)
{
    return nk_expr_quoted(call->arguments[1]);
}

static nk_status bind(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_expr *body = body_of(call);
    const nk_type source = nk_operand_type(call, 0);
    if (!body || (source.id != NK_STRING && !nk_is_list_of_strings(source)))
        return nk_bind_refuse(ctx, call);
    call->can_fail = body->can_fail;
    if (call->function->code == MAP)
        return nk_bind_list(ctx, call, body->type.id == NK_STRING, type);
    return nk_bind_uniform(ctx, call, call->function->code == FIRST || body->type.id == NK_INT64, body->type);
}

static nk_status add_items(nk_ctx *ctx, const nk_string *source, bool is_text, nk_items *items)
{
    if (is_text) {
        for (const char *at = nk_string_data(source), *end = at + source->length; at < end;) {
            const char *start = at;
            (void)nk_next_code_point(&at, end);
            NK_TRY(nk_items_add(ctx, items, start, at));
        }
        return NK_OK;
    }
    nk_packed_list list = nk_packed_list_of(source);
    for (int64_t k = 0; k < list.count; k++) {
        const nk_string item = nk_packed_list_next(&list);
        const char *start = nk_string_data(&item);
        NK_TRY(list.valid && !list.valid[k] ? nk_items_add_null(ctx, items)
                                            : nk_items_add(ctx, items, start, start + item.length));
    }
    return NK_OK;
}

/* Replaces some items by the body's results, which are no wider. Their strings are kept in `kept`. */
static nk_status run_body(nk_ctx *ctx, nk_program *body, nk_items *items, int64_t first, nk_arena *kept)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_TRY(nk_ctx_check(ctx));
    const int64_t count = NK_MIN(items->count - first, ctx->settings.batch_rows);
    nk_string *strings;
    uint8_t *valid;
    NK_ASSIGN_MEMORY(
        strings, nk_arena_copy(ctx, &ctx->scratch, items->strings + first, count * (int64_t)sizeof *strings));
    NK_ASSIGN_MEMORY(valid, nk_arena_copy(ctx, &ctx->scratch, items->valid + first, count));
    const nk_vector column =
        nk_vector_flat(nk_type_of(NK_STRING), count, strings, items->has_nulls ? valid : NULL);
    nk_vector result;
    NK_TRY(nk_program_run(ctx, body, &(nk_batch){count, 1, &column}, &result));
    void *values = (char *)items->strings + first * nk_type_width(result.type);
    nk_vector_write(&result, values, items->valid + first);
    return nk_type_is_bytes(result.type) ? nk_strings_keep(ctx, kept, values, items->valid + first, count)
                                         : NK_OK;
}

static void drop_nulls(nk_items *results, int64_t rows)
{
    int64_t count = 0;
    for (int64_t row = 0, k = 0; row < rows; row++) {
        for (; k < results->ends[row]; k++) {
            results->strings[count] = results->strings[k];
            count += results->valid[k];
        }
        results->ends[row] = count;
    }
    results->has_nulls = false;
}

static void add_up(const nk_items *results, int64_t rows, int64_t *totals, uint8_t *valid)
{
    const int64_t *terms = (const int64_t *)results->strings;
    for (int64_t row = 0, k = 0; row < rows; row++) {
        nk_int128 total = 0;
        for (; k < results->ends[row]; k++)
            total += results->valid[k] ? terms[k] : 0;
        totals[row] = (int64_t)total;
        valid[row] = totals[row] == total;
    }
}

static void pick_firsts(const nk_items *results, int64_t rows, int64_t width, char *values, uint8_t *valid)
{
    memset(values, 0, (size_t)(rows * width));
    for (int64_t row = 0, first = 0; row < rows; first = results->ends[row++]) {
        const uint8_t *found = memchr(results->valid + first, 1, (size_t)(results->ends[row] - first));
        valid[row] = found != NULL;
        if (found)
            memcpy(values + row * width, (const char *)results->strings + (found - results->valid) * width,
                   (size_t)width);
    }
}

NK_INLINE void look_up_bytes(const loop_state *state, const nk_string *text, int64_t width, nk_items *results)
{
    const uint8_t *bytes = (const uint8_t *)nk_string_data(text);
    int64_t count = results->count;
    for (int64_t k = 0, length = text->length; k < length; k++) {
        memcpy((char *)results->strings + count * width, (const char *)state->results + bytes[k] * width,
               (size_t)width);
        count += state->valid[bytes[k]];
    }
    results->count = count;
}

/* The results that are not null, for the rows from `first` to `*end`. Does nothing if one is not ASCII. */
static nk_status look_up_ascii(nk_ctx *ctx, const nk_call *call, int64_t first, nk_items *results,
                               int64_t *end)
{
    const nk_string *texts = call->operands[0].values;
    int64_t bytes = 0, row = first;
    for (; row < call->rows && bytes < ctx->settings.batch_rows; row++) {
        if (!nk_string_is_ascii(&texts[row]))
            return NK_OK;
        bytes += texts[row].length;
    }
    *end = row;
    NK_SCRATCH(ctx, results->strings, bytes + 1);
    NK_SCRATCH(ctx, results->valid, bytes + 1);
    memset(results->valid, 1, (size_t)bytes);
    const int64_t width = nk_type_width(body_of(call->expr)->type);
    for (row = first; row < *end; row++) {
        if (width == sizeof(nk_string))
            look_up_bytes(*call->state, &texts[row], sizeof(nk_string), results);
        else if (width == sizeof(int64_t))
            look_up_bytes(*call->state, &texts[row], sizeof(int64_t), results);
        else
            look_up_bytes(*call->state, &texts[row], width, results);
        results->ends[row - first] = results->count;
    }
    return NK_OK;
}

static nk_status compute(nk_ctx *ctx, const nk_call *call, int64_t *next, nk_items *items, nk_arena *kept)
{
    const nk_string *sources = call->operands[0].values;
    const bool is_text = call->operands[0].type.id == NK_STRING;
    NK_TRY(nk_items_grow(ctx, items));
    for (const int64_t first = *next; *next < call->rows && items->count < ctx->settings.batch_rows;
         ++*next) {
        if (nk_call_wants(call, *next))
            NK_TRY(add_items(ctx, &sources[*next], is_text, items));
        items->ends[*next - first] = items->count;
    }
    for (int64_t done = 0; done < items->count; done += ctx->settings.batch_rows)
        NK_TRY(run_body(ctx, ((loop_state *)*call->state)->body, items, done, kept));
    return NK_OK;
}

/* Does the rows from `*next` on that make about one batch of items, and moves `*next` past them. */
static nk_status run_some(nk_ctx *ctx, nk_call *call, int64_t *next, nk_arena *kept)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t first = *next;
    nk_items items = {0};
    NK_SCRATCH(ctx, items.ends, call->rows - first);
    if (((loop_state *)*call->state)->knows_ascii)
        NK_TRY(look_up_ascii(ctx, call, first, &items, next));
    if (*next == first)
        NK_TRY(compute(ctx, call, next, &items, kept));

    const int64_t rows = *next - first;
    const int64_t width = nk_type_width(call->expr->type);
    void *out = (char *)call->values + first * width;
    if (call->expr->function->code == MAP) {
        drop_nulls(&items, rows);
        NK_TRY(nk_items_pack(ctx, &items, rows, out));
        return nk_strings_keep(ctx, kept, out, NULL, rows);
    }
    uint8_t *valid = call->valid + first;
    if (call->expr->function->code == SUM)
        add_up(&items, rows, out, valid);
    else
        pick_firsts(&items, rows, width, out, valid);
    for (int64_t row = first; row < *next; row++)
        call->valid[row] &= nk_call_wants(call, row);
    return NK_OK;
}

static nk_status prepare(nk_ctx *ctx, const nk_call *call)
{
    if (!*call->state)
        NK_ASSIGN_MEMORY(*call->state, nk_alloc_zeroed(ctx, sizeof(loop_state), 1));
    loop_state *state = *call->state;
    NK_TRY(nk_program_new(ctx, 1, (nk_expr *[]){body_of(call->expr)}, &state->body));
    if (call->operands[0].type.id != NK_STRING || body_of(call->expr)->can_fail)
        return NK_OK;
    for (int code = 0; code < ASCII_CODES; code++)
        state->results[code] = nk_string_view(&(char){(char)code}, 1);
    nk_items items = {.count = ASCII_CODES, .strings = state->results, .valid = state->valid};
    for (int64_t done = 0; done < items.count; done += ctx->settings.batch_rows)
        NK_TRY(run_body(ctx, state->body, &items, done, &state->strings));
    state->knows_ascii = true;
    return NK_OK;
}

static nk_status run(nk_ctx *ctx, nk_call *call)
{
    if (!*call->state || !((loop_state *)*call->state)->body)
        NK_TRY(prepare(ctx, call));
    NK_AUTO_ARENA kept = {0};
    for (int64_t next = 0; next < call->rows;)
        NK_TRY(run_some(ctx, call, &next, &kept));
    if (call->expr->function->code != MAP)
        call->result.valid = call->valid;
    return nk_type_is_bytes(call->expr->type)
               ? nk_strings_keep(ctx, &ctx->scratch, call->values, NULL, call->rows)
               : NK_OK;
}

static void free_loop(void *state)
{
    nk_program_free(((loop_state *)state)->body);
    nk_arena_destroy(&((loop_state *)state)->strings);
    nk_free(state);
}

#define LOOP .options = 1, .extra_cost = 200, .free_state = free_loop, .reads_lists = true

const nk_function nk_loop_functions[] = {
    {"list_map", 1, bind, run, MAP, LOOP},
    {"list_sum", 1, bind, run, SUM, .nulls = NK_NULL_ADDED, LOOP},
    {"list_first", 1, bind, run, FIRST, .nulls = NK_NULL_ADDED, LOOP},
    {0},
};
