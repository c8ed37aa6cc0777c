/* Any bytes as a script of SQL over small tables. What binds is also optimised and run, for a moment. */
#include <ctype.h>

#include "support/fuzz.h"
#include "support/harness.h"
#include "support/sql_samples.h"

enum {
    MOST_ROWS = 1000,
    PATIENCE = 300 * 1000 * 1000, /* nanoseconds: a short query can have billions of rows */
};

static bool is_late(void *deadline)
{
    return nk_clock_nanoseconds() > *(const int64_t *)deadline;
}

static nk_status run_statement(nk_ctx *ctx, const nk_sql_statement *statement, bool optimize)
{
    NK_AUTO(nk_plan) *limited = NULL;
    NK_AUTO(nk_table) *table = NULL;
    NK_TRY(nk_plan_limit(ctx, statement->plan, 0, MOST_ROWS, &limited));
    const nk_status status = nk_execute(ctx, 1, &limited, &(nk_query_options){optimize}, &table);
    if (status == NK_TYPE || status == NK_INVALID)
        fuzz_fail("what was bound does not run: %s", ctx->error.message);
    for (int c = 0; status == NK_OK && c < table->column_count; c++) {
        if (table->columns[c].chunks[0]->null_count && !limited->fields[c].nullable)
            fuzz_fail("column %d has a null, which its field rules out", c);
    }
    return status;
}

static nk_status run_script(nk_ctx *ctx, const fuzz_input *input)
{
    NK_AUTO_FREE char *text = NULL;
    NK_NEW_ZEROED(ctx, text, input->size + 1);
    memcpy(text, input->data, (size_t)input->size);
    const nk_sql_request request = sql_sample_request(text);
    NK_AUTO(nk_sql_script) *script = NULL;
    NK_TRY(nk_sql_script_new(ctx, &request, &script));
    for (;;) {
        NK_AUTO(nk_sql_statement) *statement = NULL;
        NK_TRY(nk_sql_script_next(ctx, script, &statement));
        if (!statement)
            return NK_OK;
        NK_TRY(run_statement(ctx, statement, input->choices % 4));
    }
}

static nk_status read_input(nk_ctx *ctx, const fuzz_input *input)
{
    int64_t deadline = nk_clock_nanoseconds() + PATIENCE;
    nk_control control = {.interrupted = is_late, .host = &deadline};
    ctx->control = &control;
    const nk_status status = run_script(ctx, input);
    ctx->control = NULL;
    return status;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_run(data, size, read_input);
}

/* A random word, or if a bracket follows it all up to the matching one. */
static size_t pick_phrase(uint64_t *state, const char *text, size_t size, size_t *start)
{
    size_t end = *start = test_random(state) % size;
    while (*start && isalnum((uint8_t)text[end]) && isalnum((uint8_t)text[*start - 1]))
        --*start;
    while (end < size && isalnum((uint8_t)text[end]))
        end++;
    for (int depth = 0; end < size && (depth || text[end] == '('); end++)
        depth += (text[end] == '(') - (text[end] == ')');
    return NK_MAX(end - *start, 1);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

/* Few changes of bytes get past the parser, so most mutations put a phrase of a sample in place of another.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    uint64_t state = seed;
    size_t samples = 1, from, to;
    while (sql_sample_queries[samples])
        samples++;
    if (!size || test_random(&state) % 5 == 0)
        return LLVMFuzzerMutate(data, size, room);
    const char *sample = sql_sample_queries[test_random(&state) % samples];
    const size_t added = pick_phrase(&state, sample, strlen(sample), &from);
    const size_t removed = pick_phrase(&state, (const char *)data, size, &to);
    if (size - removed + added > room)
        return size;
    memmove(data + to + added, data + to + removed, size - to - removed);
    for (size_t i = 0; i < added; i++)
        data[to + i] = (uint8_t)sample[from + i];
    return size - removed + added;
}
