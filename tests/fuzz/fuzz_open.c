/* Any bytes as a file whose format and layout are to be detected, written out again as text. */
#include "open/text/table.h"

#include "fs/prefix.h"
#include "kernel/utf8.h"
#include "support/fuzz.h"

static void check_text(const char *text, int64_t length, const char *what)
{
    if (!nk_utf8_valid(text, length))
        fuzz_fail("%s is not UTF-8", what);
}

static nk_status write_out(nk_ctx *ctx, nk_plan *plan, uint64_t choices)
{
    static const nk_file_setting SETTINGS[][2] = {{{"format", "table"}, {"max_width", "30"}},
                                                  {{"format", "table"}, {"max_rows", "2"}},
                                                  {{"format", "csv"}, {"null", "?"}},
                                                  {{"format", "json"}, {"compression", "none"}}};
    const nk_save_options options = {2, SETTINGS[choices % NK_COUNT(SETTINGS)], {.optimize = true}};
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_memory_output_open(ctx, &output));
    const nk_status status = nk_save_output(ctx, plan, output, &options, NULL);
    if (status != NK_OK && status != NK_NO_MEMORY && plan->column_count > 0)
        fuzz_fail("what was opened cannot be written: %s", ctx->error.message);
    check_text((const char *)nk_memory_output_bytes(output), output->position, "the output");
    return status;
}

static nk_status read_input(nk_ctx *ctx, const fuzz_input *input)
{
    static const nk_file_setting SETTINGS[] = {
        {"sep", "\\s+"},  {"skiprows", "1"},     {"header", "false"},     {"skipfooter", "2"},
        {"decimal", ","}, {"dayfirst", "true"},  {"yearfirst", "true"},   {"format", "json"},
        {"text", "id"},   {"encoding", "utf-8"}, {"keep_default_na", "0"}};
    NK_SCRATCH_SCOPE(ctx);
    const uint64_t chosen = input->choices % (3 * NK_COUNT(SETTINGS));
    nk_choices choices;
    NK_TRY(
        nk_choices_read(ctx, chosen < NK_COUNT(SETTINGS), &SETTINGS[chosen % NK_COUNT(SETTINGS)], &choices));
    choices.types_nested_json = true;
    choices.kept_bytes = input->choices >> 8 & 1 ? 1 << 20 : 0;
    NK_AUTO(nk_file) *file = NULL;
    NK_TRY(input->filesystem->open(ctx, input->filesystem, input->path, &file));
    NK_TRY(nk_file_share(ctx, input->path, &file));
    NK_AUTO_TEXT_TABLE table = {0};
    bool is_enough = true;
    if (input->choices >> 9 & 3)
        NK_TRY(nk_text_table_read(ctx, file, &choices, &table));
    else
        NK_TRY(nk_text_table_read_start(ctx, file, &choices, 1, &table, &is_enough));
    for (int64_t i = 0; i < table.findings.count; i++)
        check_text(table.findings.items[i].text, (int64_t)strlen(table.findings.items[i].text), "a finding");
    return is_enough ? write_out(ctx, table.plan, input->choices >> 11) : NK_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_run(data, size, read_input);
}
