/* From a file's bytes, by way of a sample, to the reader that suits it. */
#include "fs/prefix.h"
#include "open/text/detection.h"

enum {
    FEWEST_TYPED_ROWS = 1000 /* so many of a file's first rows settle its types, if they are at hand */
};

void nk_text_table_destroy(nk_text_table *table)
{
    nk_plan_unref(table->plan);
    nk_dataset_unref(table->dataset);
    nk_free(table->holdings);
    nk_findings_destroy(&table->findings);
    *table = (nk_text_table){.proven = {NK_UNSAID, NK_UNSAID}};
}

static void close_sample(const nk_sample *sample)
{
    nk_file_close(sample->text);
}

static nk_status read_sampled(const nk_detection *self, const nk_sample *sample)
{
    nk_json_form form = NK_NOT_JSON;
    if (self->choices->format != NK_OPEN_CSV && self->choices->separator == NK_UNSAID)
        NK_TRY(nk_find_json_form(self, sample->head, &form));
    if (form != NK_NOT_JSON || self->choices->format == NK_OPEN_JSON)
        return nk_read_json(self, sample, form);
    return nk_read_delimited(self, sample);
}

static bool is_ascii(nk_csv_word text)
{
    for (int64_t i = 0; i < text.length; i++) {
        if ((uint8_t)text.data[i] > 127)
            return false;
    }
    return true;
}

/* A start of plain ASCII tells nothing, so a later byte may yet show the encoding. */
static nk_status read_bytes(const nk_detection *self, const nk_file *bytes, nk_text_compression compression,
                            bool is_cut, const char *late_encoding)
{
    nk_ctx *ctx = self->ctx;
    __attribute__((cleanup(close_sample))) nk_sample sample = {0};
    nk_text_table_destroy(self->table);
    NK_TRY(nk_sample_take(self, bytes, compression, is_cut, late_encoding, &sample));
    const nk_status status = read_sampled(self, &sample);
    if (status != NK_CORRUPT && status != NK_UNSUPPORTED)
        return status;
    nk_csv_word near;
    NK_TRY(nk_sample_find_bad_byte(ctx, &sample, &near));
    if (!near.length)
        return ctx->error.status = NK_VALUE;
    if (!self->choices->encoding && !late_encoding && sample.start == 0 && is_ascii(sample.head))
        return read_bytes(self, bytes, compression, is_cut, "cp1252");
    return NK_FAIL(ctx, NK_VALUE, "%s starts as %s but does not stay so, near %s; pass encoding=", self->path,
                   sample.encoding, NK_QUOTED_WORD(near));
}

static nk_status read_file(nk_ctx *ctx, const nk_file *file, const nk_choices *choices, int64_t most_rows,
                           nk_text_table *out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_looks) *looks = NULL;
    NK_TRY(nk_looks_new(ctx, &looks));
    const nk_quotation path = nk_quote_word(nk_word_of(file->path));
    const nk_detection self = {ctx, choices, looks, path.text, most_rows, out};
    char start[NK_COMPRESSION_START_BYTES] = {0};
    NK_TRY(nk_file_read(ctx, file, 0, NK_MIN(file->size, (int64_t)sizeof start), start));
    const nk_text_compression compression = nk_compression_of(start);
    const bool is_cut = most_rows < INT64_MAX;
    if (is_cut && compression == NK_TEXT_ZIP)
        return NK_OK; /* its directory is at its end */
    NK_AUTO(nk_file) *bytes = NULL;
    NK_TRY(nk_prefix_new(ctx, file, file->size, &bytes));
    NK_TRY(nk_file_decompress(ctx, compression, is_cut, &bytes));
    NK_TRY(nk_file_share(ctx, file->path, &bytes));
    return is_cut && bytes->size == 0 ? NK_OK : read_bytes(&self, bytes, compression, is_cut, NULL);
}

nk_status nk_text_table_read(nk_ctx *ctx, const nk_file *file, const nk_choices *choices, nk_text_table *out)
{
    return read_file(ctx, file, choices, INT64_MAX, out);
}

nk_status nk_text_table_read_start(nk_ctx *ctx, const nk_file *file, const nk_choices *choices, int64_t rows,
                                   nk_text_table *out, bool *is_enough)
{
    /* Some may be empty, and the last may be cut short. */
    const int64_t most_rows = NK_MAX(NK_MIN(rows, INT64_MAX / 4) * 2, FEWEST_TYPED_ROWS);
    const nk_status status = read_file(ctx, file, choices, most_rows, out);
    *is_enough = status == NK_OK && out->rows > rows;
    return status == NK_VALUE && out->may_lack_text ? NK_OK : status;
}
