/* From the settings of a save, and the name of its file, to its format. */
#include "open/target.h"

#include <strings.h>

#include "open/settings.h"

typedef struct {
    const char *word;
    int meaning;
} word;

static const word FORMATS[] = {
    {"parquet", NK_SAVE_PARQUET},   {"pq", NK_SAVE_PARQUET},      {"arrow", NK_SAVE_ARROW},
    {"feather", NK_SAVE_ARROW},     {"ipc", NK_SAVE_ARROW},       {"arrows", NK_SAVE_ARROW_STREAM},
    {"csv", NK_SAVE_CSV},           {"txt", NK_SAVE_CSV},         {"tsv", NK_SAVE_TSV},
    {"tab", NK_SAVE_TSV},           {"json", NK_SAVE_JSON_ARRAY}, {"jsonl", NK_SAVE_JSON_LINES},
    {"ndjson", NK_SAVE_JSON_LINES}, {"table", NK_SAVE_TABLE},     {0},
};
#define FORMAT_NAMES "parquet, arrow, arrows, csv, tsv, json, jsonl or table"

static const word CODECS[] = {
    {"none", NK_CODEC_NONE},     {"uncompressed", NK_CODEC_NONE},
    {"gzip", NK_CODEC_GZIP},     {"zstd", NK_CODEC_ZSTD},
    {"snappy", NK_CODEC_SNAPPY}, {"brotli", NK_CODEC_BROTLI},
    {"lz4", NK_CODEC_LZ4_BLOCK}, {0},
};
static const word CODEC_SUFFIXES[] = {{"gz", NK_CODEC_GZIP}, {"zst", NK_CODEC_ZSTD}, {0}};

enum {
    UNKNOWN = -1
};

static int meaning_of(const word *words, const char *text, size_t length)
{
    for (; words->word; words++) {
        if (strlen(words->word) == length && strncasecmp(words->word, text, length) == 0)
            return words->meaning;
    }
    return UNKNOWN;
}

static nk_status read_word(nk_ctx *ctx, const nk_file_setting *setting, const word *words, const char *wanted,
                           int *out)
{
    *out = setting->value ? meaning_of(words, setting->value, strlen(setting->value)) : UNKNOWN;
    return *out == UNKNOWN ? nk_setting_refuse(ctx, setting, wanted) : NK_OK;
}

/* Takes a known suffix off the first `*length` bytes of `path`. */
static int take_suffix(const word *words, const char *path, size_t *length)
{
    const char *dot = memrchr(path, '.', *length);
    const int meaning = dot ? meaning_of(words, dot + 1, *length - (size_t)(dot + 1 - path)) : UNKNOWN;
    if (meaning != UNKNOWN)
        *length = (size_t)(dot - path);
    return meaning;
}

static nk_status read_kind(nk_ctx *ctx, const char *path, const nk_save_options *options, int *format,
                           int *codec)
{
    size_t length = path ? strlen(path) : 0;
    const int outer = path ? take_suffix(CODEC_SUFFIXES, path, &length) : UNKNOWN;
    *format = path ? take_suffix(FORMATS, path, &length) : NK_SAVE_CSV;
    *codec = outer;
    for (int i = 0; i < options->setting_count; i++) {
        const nk_file_setting *setting = &options->settings[i];
        if (nk_setting_is(setting, "format"))
            NK_TRY(read_word(ctx, setting, FORMATS, FORMAT_NAMES, format));
        if (nk_setting_is(setting, "compression"))
            NK_TRY(read_word(ctx, setting, CODECS, "none, gzip, zstd, snappy, lz4 or brotli", codec));
    }
    if (*format == UNKNOWN)
        return NK_FAIL(ctx, NK_INVALID, "the suffix of '%s' names no format; choose " FORMAT_NAMES, path);
    if (outer != UNKNOWN && !nk_save_is_text(*format))
        return NK_FAIL(ctx, NK_INVALID,
                       "'%s' cannot be compressed as a whole; drop the last suffix, and name a compression",
                       path);
    return NK_OK;
}

static nk_status settle_codec(nk_ctx *ctx, int codec, nk_save_target *target)
{
    const bool is_parquet = target->format == NK_SAVE_PARQUET;
    target->codec = codec != UNKNOWN ? (nk_codec)codec : is_parquet ? NK_CODEC_SNAPPY : NK_CODEC_NONE;
    if (is_parquet || target->codec == NK_CODEC_NONE || target->codec == NK_CODEC_ZSTD)
        return NK_OK;
    if (nk_save_is_text(target->format))
        return codec == NK_CODEC_GZIP ? NK_OK
                                      : NK_FAIL(ctx, NK_INVALID, "text is compressed with gzip or zstd");
    target->codec = NK_CODEC_LZ4_FRAME;
    return codec == NK_CODEC_LZ4_BLOCK ? NK_OK
                                       : NK_FAIL(ctx, NK_INVALID, "Arrow is compressed with lz4 or zstd");
}

static nk_status read_detail(nk_ctx *ctx, const nk_file_setting *setting, nk_save_target *target)
{
    const bool is_delimited = target->format == NK_SAVE_CSV || target->format == NK_SAVE_TSV;
    const bool is_table = target->format == NK_SAVE_TABLE;
    if (nk_setting_is(setting, "format") || nk_setting_is(setting, "compression"))
        return NK_OK;
    if (nk_setting_is(setting, "compression_level")) {
        int64_t level;
        NK_TRY(nk_setting_integer(ctx, setting, -100, 100, &level));
        target->level = (int)level;
        return NK_OK;
    }
    if (is_delimited && (nk_setting_is(setting, "sep") || nk_setting_is(setting, "delimiter")))
        return nk_setting_separator(ctx, setting, &target->separator);
    if (is_delimited && nk_setting_is(setting, "header"))
        return nk_setting_flag(ctx, setting, &target->has_header);
    if (is_delimited && nk_setting_is(setting, "null")) {
        target->null = setting->value ? setting->value : "";
        return NK_OK;
    }
    if (is_table && nk_setting_is(setting, "max_rows"))
        return nk_setting_integer(ctx, setting, 0, INT64_MAX / 2, &target->table.most_rows);
    if (is_table && nk_setting_is(setting, "max_width"))
        return nk_setting_integer(ctx, setting, 0, INT32_MAX, &target->table.most_width);
    if (is_table && nk_setting_is(setting, "color"))
        return nk_setting_flag(ctx, setting, &target->table.has_color);
    if (target->format == NK_SAVE_PARQUET && nk_setting_is(setting, "row_group_size"))
        return nk_setting_integer(ctx, setting, 1, 1 << 26, &target->group_rows);
    return NK_FAIL(ctx, NK_INVALID,
                   "this format is written with no setting '%.80s'; it has compression, compression_level%s",
                   setting->name,
                   is_delimited                        ? ", sep, header and null"
                   : is_table                          ? ", max_rows, max_width and color"
                   : target->format == NK_SAVE_PARQUET ? " and row_group_size"
                                                       : "");
}

nk_status nk_save_target_choose(nk_ctx *ctx, const char *path, const nk_save_options *options,
                                nk_save_target *out)
{
    int format, codec;
    NK_TRY(read_kind(ctx, path, options, &format, &codec));
    *out = (nk_save_target){.format = (nk_save_format)format,
                            .level = NK_DEFAULT_LEVEL,
                            .separator = format == NK_SAVE_TSV ? '\t' : ',',
                            .has_header = true,
                            .null = ""};
    NK_TRY(settle_codec(ctx, codec, out));
    for (int i = 0; i < options->setting_count; i++)
        NK_TRY(read_detail(ctx, &options->settings[i], out));
    if (strpbrk(out->null, (const char[]){out->separator, '"', '\r', '\n', 0}))
        return NK_FAIL(ctx, NK_INVALID,
                       "the text of a null cannot hold the separator, a quote or a line break");
    return NK_OK;
}
