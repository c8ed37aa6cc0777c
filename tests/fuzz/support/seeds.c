/* Each format's seeds. */
#include "seeds.h"

#include "format/json/write.h"
#include "fuzz.h"
#include "support/arrow_samples.h"
#include "support/parquet_writer.h"
#include "support/scanning.h"
#include "support/sql_samples.h"
#include "support/written_parquet.h"

enum {
    ROWS = 24
};

void fuzz_seeds_add(fuzz_seeds *seeds, test_bytes file)
{
    if (seeds->count == FUZZ_MAX_SEEDS)
        fuzz_fail("a target may have %d seeds and kept inputs", FUZZ_MAX_SEEDS);
    seeds->files[seeds->count++] = file;
}

void fuzz_seeds_free(fuzz_seeds *seeds)
{
    while (seeds->count > 0)
        test_bytes_free(&seeds->files[--seeds->count]);
}

static void add_text(fuzz_seeds *seeds, const char *text)
{
    test_bytes file = {0};
    put_bytes(&file, text, (int64_t)strlen(text));
    fuzz_seeds_add(seeds, file);
}

static nk_status seed_csv(nk_ctx *ctx, fuzz_seeds *seeds)
{
    add_text(seeds,
             "id,price,note,day,flag\r\n1,2.5e3,\"a, \"\"b\"\"\nc\",2024-02-29,True\r\n\r\n-7,NA,é,,False");
    return NK_OK;
}

static nk_snippet snippet(const char *text)
{
    return nk_snippet_of(text, (int64_t)strlen(text));
}

static nk_status write_json(nk_ctx *ctx, fuzz_seeds *seeds, nk_style times, bool is_ascii)
{
    int64_t *ticks;
    NK_SCRATCH(ctx, ticks, ROWS);
    for (int64_t row = 0; row < ROWS; row++)
        ticks[row] = row * 123456789012345;
    const nk_vector vectors[] = {
        scan_sample(ctx, nk_type_of(NK_STRING), 0, ROWS, 5, true),
        scan_sample(ctx, nk_type_of(NK_INT64), 0, ROWS, 11, false),
        scan_sample(ctx, nk_type_of(NK_FLOAT64), 0, ROWS, 11, true),
        scan_sample(ctx, nk_type_of(NK_BOOL), 0, ROWS, 4, true),
        nk_vector_flat((nk_type){.id = NK_TIMESTAMP, .unit = NK_MICROSECOND}, ROWS, ticks, NULL),
    };
    static const char *const leads[] = {"{\"text\":", ",\"id\":", ",\"price\":", ",\"flag\":", ",\"date\":"};
    nk_text_column columns[NK_COUNT(vectors)];
    for (int i = 0; i < NK_COUNT(vectors); i++) {
        const nk_style style =
            vectors[i].type.id == NK_TIMESTAMP ? times : (nk_style){NK_AS_JSON, .places = 10};
        columns[i] = (nk_text_column){leads[i], vectors[i].type, style, snippet(leads[i]), snippet("null")};
    }
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_memory_output_open(ctx, &output));
    const nk_text_options options = {.column_count = NK_COUNT(columns),
                                     .columns = columns,
                                     .opening = snippet(""),
                                     .ending = snippet("}\n"),
                                     .closing = snippet(""),
                                     .group_rows = ROWS,
                                     .output = output};
    NK_AUTO(nk_writer) *writer = NULL;
    NK_TRY(nk_json_writer_new(ctx, &options, is_ascii, &writer));
    const nk_batch batch = {.rows = ROWS, .column_count = NK_COUNT(vectors), .columns = (nk_vector *)vectors};
    NK_TRY(writer->write(ctx, writer, &(nk_chunk){ROWS, 1, &batch}));
    NK_TRY(writer->finish(ctx, writer));
    test_bytes file = {0};
    put_bytes(&file, nk_memory_output_bytes(output), output->position);
    fuzz_seeds_add(seeds, file);
    return NK_OK;
}

static nk_status seed_json(nk_ctx *ctx, fuzz_seeds *seeds)
{
    NK_TRY(write_json(ctx, seeds, (nk_style){NK_AS_JSON, .places = 6}, true));
    NK_TRY(write_json(ctx, seeds, (nk_style){NK_AS_EPOCH, .places = 3}, false));
    /* What the writer never spells. */
    add_text(seeds, "{\"a\": 1, \"b\": [1.5e3, {\"c\": null}], \"date\": \"2024-02-29T10:00:00.5Z\"}\r\n\n"
                    "{\"b\": \"\\ud83d\\ude00\\n\", \"a\": -Infinity, \"a\": \"12\", \"d\": true}");
    return NK_OK;
}

static nk_status seed_spellings(nk_ctx *ctx, fuzz_seeds *seeds)
{
    add_text(seeds, "-1.234.567,5e+3\n12,34,567.25\n1\u202f234\n03/04/25 1:02:03.5 PM\n"
                    "Mon, March 3rd, 2025\n4. März 2025\n2025-03-04T10:00:00.123456789+05:30");
    return NK_OK;
}

/* Each codec once, among both versions of pages, nested data, Bloom filters and checksums. */
static nk_status seed_written_parquet(nk_ctx *ctx, fuzz_seeds *seeds)
{
    static const nk_codec codecs[] = {NK_CODEC_NONE, NK_CODEC_NONE,   NK_CODEC_SNAPPY,   NK_CODEC_GZIP,
                                      NK_CODEC_ZSTD, NK_CODEC_BROTLI, NK_CODEC_LZ4_BLOCK};
    const nk_vector columns[] = {
        scan_sample(ctx, nk_type_of(NK_INT64), 0, ROWS, 11, true),
        written_nested_sample(ctx, ROWS),
        scan_sample(ctx, nk_type_of(NK_STRING), 14, ROWS, 5, true),
        scan_sample(ctx, nk_type_decimal(20, 2), 0, ROWS, 6, false),
    };
    for (int i = 0; i < NK_COUNT(codecs); i++) {
        const int count = i < 2 ? NK_COUNT(columns) : 2;
        AUTO_WRITTEN_TABLE table;
        written_table_init(ctx, &table, count, count, columns);
        table.options.usual.codec = codecs[i];
        table.options.usual.dictionary = i % 2 == 0;
        table.options.usual.bloom_values = i == 1 ? 10 : 0;
        table.options.usual.bloom_rate = 0.1;
        table.options.second_page_version = i % 3 == 1;
        table.options.checksums = i == 2;
        table.options.page_rows = ROWS / 2;
        fuzz_seeds_add(seeds, written_table_file(ctx, &table));
    }
    return NK_OK;
}

static nk_status seed_ipc(nk_ctx *ctx, fuzz_seeds *seeds)
{
    static const nk_ipc_options layouts[] = {
        {.batch_rows = IPC_SAMPLE_ROWS},
        {.batch_rows = 8, .is_stream = true},
        {.batch_rows = IPC_SAMPLE_ROWS, .codec = NK_CODEC_LZ4_FRAME, .level = 1, .is_stream = true},
        {.batch_rows = IPC_SAMPLE_ROWS, .codec = NK_CODEC_ZSTD, .level = 1, .is_stream = true},
    };
    nk_vector values[IPC_SAMPLE_COLUMNS];
    ipc_sample_values(ctx, values);
    for (int i = 0; i < NK_COUNT(layouts); i++) {
        test_bytes file = {0};
        NK_TRY(ipc_sample_write(ctx, values, layouts[i], &file));
        fuzz_seeds_add(seeds, file);
    }
    return NK_OK;
}

/* Layouts that nock reads but does not write. */
static nk_status seed_parquet(nk_ctx *ctx, fuzz_seeds *seeds)
{
    static const parquet_layout layouts[] = {
        {.page_rows = 10, .dictionary_pages = 1},
        {.group_rows = 16, .codec = NK_PARQUET_SNAPPY, .dictionary_pages = 1, .version_2 = true},
        {.codec = NK_PARQUET_ZSTD, .legacy = true},
    };
    const parquet_column columns[] = {
        {"text", scan_sample(ctx, nk_type_of(NK_STRING), 14, ROWS, 5, true), NK_PARQUET_BYTE_ARRAY},
        {"number", scan_sample(ctx, nk_type_of(NK_INT16), 0, ROWS, 11, true), NK_PARQUET_INT32},
        {"flag", scan_sample(ctx, nk_type_of(NK_BOOL), 0, ROWS, 4, false), NK_PARQUET_BOOLEAN},
        {"price", scan_sample(ctx, nk_type_decimal(4, 2), 0, ROWS, 6, false), NK_PARQUET_BYTE_ARRAY},
    };
    for (int i = 0; i < NK_COUNT(layouts); i++)
        fuzz_seeds_add(seeds, write_parquet(NK_COUNT(columns), columns, layouts[i]));
    return NK_OK;
}

/* Text as people save it. */
static nk_status seed_open(nk_ctx *ctx, fuzz_seeds *seeds)
{
    static const char *const texts[] = {
        "Sales, by day\n\nid;price;day;;id\n1;1.234,5;03/04/2025;;caf\xe9\n;;;;\n2;0,5;4 Mar "
        "25;;$7\nTotal;;;;\n",
        "sep=|\r\nid|at|\"a\"\"\nb\"\r\n1|2025-03-04T10:00Z|\"1,234\"\r\n2|2025-03-05T10:00Z|\r\n\r\nSource: "
        "us\r\n",
        "\xef\xbb\xbf# note\rland, 2023, 2024\r日本, 5, 1.5\r👩‍👧, 6, 2\r",
        "a b\n 1   2.5\n30   4.5 \n",
        "a\tb\nr1\t555 123 456\ttrue\nr2\t555 654 321\tfalse\n",
        "[\n {\"id\": 1, \"at\": \"03.04.2025\",\n \"l\": [1, {\"s\": \"]\\\"\"}]},\n {\"id\": 2.5, \"l\": "
        "null}\n]\n",
    };
    for (int i = 0; i < NK_COUNT(texts); i++) {
        test_bytes file = {0};
        put_bytes(&file, texts[i], (int64_t)strlen(texts[i]));
        fuzz_seeds_add(seeds, file);
    }
    test_bytes wide = {0};
    for (const char *at = texts[4]; *at; at++)
        put_number(&wide, (uint8_t)*at, 2);
    fuzz_seeds_add(seeds, wide);
    return NK_OK;
}

static nk_status seed_sql(nk_ctx *ctx, fuzz_seeds *seeds)
{
    for (const char *const *query = sql_sample_queries; *query; query++) {
        test_bytes file = {0};
        put_bytes(&file, *query, (int64_t)strlen(*query));
        fuzz_seeds_add(seeds, file);
    }
    return NK_OK;
}

static const struct {
    const char *target;
    nk_status (*seed)(nk_ctx *ctx, fuzz_seeds *seeds);
} formats[] = {
    {"fuzz_csv", seed_csv},         {"fuzz_ipc", seed_ipc},
    {"fuzz_json", seed_json},       {"fuzz_parquet", seed_written_parquet},
    {"fuzz_parquet", seed_parquet}, {"fuzz_spellings", seed_spellings},
    {"fuzz_open", seed_open},       {"fuzz_sql", seed_sql},
};

fuzz_seeds fuzz_seeds_of(const char *target)
{
    fuzz_seeds seeds = {0};
    nk_ctx ctx;
    nk_ctx_init(&ctx, nk_pool_process(), nk_settings_default(), NULL);
    ctx.settings.threads = 1;
    for (int i = 0; i < NK_COUNT(formats); i++) {
        if (strcmp(formats[i].target, target) == 0 && formats[i].seed(&ctx, &seeds) != NK_OK)
            fuzz_fail("writing the seeds of %s: %s", target, ctx.error.message);
    }
    nk_ctx_destroy(&ctx);
    if (seeds.count == 0)
        fuzz_fail("%s has no seeds: add a line to tests/fuzz/support/seeds.c", target);
    return seeds;
}
