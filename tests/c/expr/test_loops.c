/* Loops over the items of lists and the characters of strings. */

#include "expr/functions/loops.h"
#include "support/formula.h"

#define TEXTS "string['é b', '', null, 'a longer-than-twelve b b']"
#define WORDS "split(" TEXTS ", '', int64:-1 as list)"
#define UNLESS_B(value, null) "if_else(equal(string['item'], 'b'), " null ", " value ")"

typedef struct {
    const char *function;
    formula source;
    formula body;
    formula list; /* only for its type */
    const char *expected;
} loop;

static nk_status run_loop(nk_ctx *ctx, void *argument)
{
    NK_SCRATCH_SCOPE(ctx);
    const loop *self = argument;
    NK_AUTO(nk_expr) *quoted = NULL;
    NK_AUTO(nk_expr) *call = NULL;
    NK_AUTO(nk_expr) *joined = NULL;
    NK_AUTO(nk_program) *program = NULL;
    NK_TRY(nk_expr_quote(ctx, self->body.expr, 0, &quoted));
    NK_TRY(nk_expr_call(ctx, self->function, 2, (nk_expr *[]){self->source.expr, quoted},
                        &self->list.expr->type, 0, &call));
    if (call->type.id == NK_CARRIED)
        NK_TRY(nk_expr_call(ctx, "list_join", 2, (nk_expr *[]){call, self->list.expr->arguments[1]}, NULL, 0,
                            &joined));
    NK_TRY(nk_program_new(ctx, 1, joined ? &joined : &call, &program));
    nk_vector result;
    NK_TRY(nk_program_run(ctx, program, &(nk_batch){self->source.rows, 1, self->source.columns}, &result));
    if (self->expected)
        assert_string_equal(vector_text(ctx, &result), self->expected);
    return NK_OK;
}

static void assert_loop_gives(nk_ctx *ctx, const char *function, const char *source, const char *body,
                              const char *expected)
{
    loop self = {.function = function};
    assert_ok(ctx, formula_parse(ctx, source, &self.source));
    assert_ok(ctx, formula_parse(ctx, body, &self.body));
    assert_ok(ctx, formula_parse(ctx, "split(string['a'], '|', int64:-1 as list)", &self.list));
    assert_survives_allocation_failures(ctx, run_loop, &self);
    self.expected = expected;
    const int64_t batch_sizes[] = {4, 5, NK_MAX_BATCH_ROWS};
    for (int i = 0; i < NK_COUNT(batch_sizes); i++) {
        ctx->settings.batch_rows = batch_sizes[i];
        assert_ok(ctx, run_loop(ctx, &self));
    }
    formula_destroy(&self.source);
    formula_destroy(&self.body);
    formula_destroy(&self.list);
}

static void items_are_mapped_added_up_and_searched(void **state)
{
    nk_ctx *ctx = *state;
    assert_loop_gives(ctx, "list_map", WORDS, UNLESS_B("concat(#0, '!')", "string:null"),
                      "'é!', '', null, 'a!|longer-than-twelve!'");
    assert_loop_gives(ctx, "list_map", "string['abc', null, 'é', 'b']",
                      UNLESS_B("repeat(#0, int64:13)", "string:null"),
                      "'aaaaaaaaaaaaa|ccccccccccccc', null, 'ééééééééééééé', ''");
    assert_loop_gives(ctx, "list_sum", WORDS, UNLESS_B("length(#0)", "int64:null"), "1, 0, null, 19");
    assert_loop_gives(ctx, "list_sum", TEXTS, UNLESS_B("int64:1", "int64:100"), "102, 0, null, 222");
    assert_loop_gives(ctx, "list_sum", WORDS, UNLESS_B("int64:9223372036854775807", "int64:0"),
                      "9223372036854775807, 0, null, null");
    assert_loop_gives(ctx, "list_first", WORDS, "if_else(greater(string['item'], 'b'), #0, string:null)",
                      "'é', null, null, 'longer-than-twelve'");
    assert_loop_gives(ctx, "list_first", TEXTS, UNLESS_B("bool:null", "true"), "true, null, null, true");
}

static void a_body_is_quoted_and_reads_only_its_item(void **state)
{
    nk_ctx *ctx = *state;
    AUTO_FORMULA body = {0};
    NK_AUTO(nk_expr) *quoted = NULL;
    assert_ok(ctx, formula_parse(ctx, "concat(string['item'], string['other'])", &body));
    assert_int_equal(nk_expr_quote(ctx, body.expr, 0, &quoted), NK_UNSUPPORTED);
    assert_refused(ctx, "list_sum(string['a'], 'length(item)')", NK_TYPE, "list_sum");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(items_are_mapped_added_up_and_searched),
        TEST(a_body_is_quoted_and_reads_only_its_item),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
