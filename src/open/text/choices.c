/* From settings to choices. */
#include "open/text/choices.h"

#include <strings.h>

#include "open/settings.h"

static nk_status read_format(nk_ctx *ctx, const nk_file_setting *setting, nk_open_format *out)
{
    static const struct {
        const char *name;
        nk_open_format format;
    } FORMATS[] = {
        {"parquet", NK_OPEN_PARQUET}, {"arrow", NK_OPEN_ARROW},   {"arrows", NK_OPEN_ARROW},
        {"ipc", NK_OPEN_ARROW},       {"feather", NK_OPEN_ARROW}, {"csv", NK_OPEN_CSV},
        {"tsv", NK_OPEN_CSV},         {"json", NK_OPEN_JSON},     {"jsonl", NK_OPEN_JSON},
        {"ndjson", NK_OPEN_JSON},
    };
    for (int i = 0; setting->value && i < NK_COUNT(FORMATS); i++) {
        *out = FORMATS[i].format;
        if (strcasecmp(setting->value, FORMATS[i].name) == 0)
            return NK_OK;
    }
    return nk_setting_refuse(ctx, setting, "parquet, arrow, csv or json");
}

static nk_status read_separator(nk_ctx *ctx, const nk_file_setting *setting, int *out)
{
    char separator = NK_WHITESPACE;
    if (!setting->value || strcmp(setting->value, "\\s+") != 0)
        NK_TRY(nk_setting_separator(ctx, setting, &separator));
    *out = (uint8_t)separator;
    return NK_OK;
}

static nk_status read_doubt(nk_ctx *ctx, const nk_file_setting *setting, int *out)
{
    bool flag;
    NK_TRY(nk_setting_flag(ctx, setting, &flag));
    *out = flag;
    return NK_OK;
}

static nk_status read_mark(nk_ctx *ctx, const nk_file_setting *setting, bool is_decimal, int *out)
{
    const char *mark = setting->value ? setting->value : "?";
    *out = (uint8_t)mark[0];
    if (strlen(mark) <= 1 && (*mark ? strchr(is_decimal ? ".," : "., '", *mark) != NULL : !is_decimal))
        return NK_OK;
    return nk_setting_refuse(ctx, setting, is_decimal ? "'.' or ','" : "'.', ',', ' ', \"'\" or ''");
}

static nk_status read_setting(nk_ctx *ctx, const nk_file_setting *setting, nk_csv_word *null_words,
                              nk_choices *out)
{
    const char *word = setting->value ? setting->value : "";
    if (nk_setting_is(setting, "format"))
        return read_format(ctx, setting, &out->format);
    if (nk_setting_is(setting, "extensions"))
        return nk_setting_flag(ctx, setting, &out->keeps_extensions);
    if (nk_setting_is(setting, "sep") || nk_setting_is(setting, "delimiter") ||
        nk_setting_is(setting, "delim"))
        return read_separator(ctx, setting, &out->separator);
    if (nk_setting_is(setting, "skiprows"))
        return nk_setting_integer(ctx, setting, 0, INT32_MAX, &out->skipped_lines);
    if (nk_setting_is(setting, "skipfooter"))
        return nk_setting_integer(ctx, setting, 0, INT64_MAX, &out->footers);
    if (nk_setting_is(setting, "header"))
        return read_doubt(ctx, setting, &out->has_header);
    if (nk_setting_is(setting, "decimal"))
        return read_mark(ctx, setting, true, &out->decimal);
    if (nk_setting_is(setting, "thousands"))
        return read_mark(ctx, setting, false, &out->thousands);
    if (nk_setting_is(setting, "dayfirst"))
        return read_doubt(ctx, setting, &out->day_first);
    if (nk_setting_is(setting, "yearfirst"))
        return nk_setting_flag(ctx, setting, &out->year_first);
    if (nk_setting_is(setting, "parse_dates"))
        return nk_setting_flag(ctx, setting, &out->parses_dates);
    if (nk_setting_is(setting, "keep_default_na"))
        return nk_setting_flag(ctx, setting, &out->keeps_null_words);
    if (nk_setting_is(setting, "encoding")) {
        out->encoding = word;
        return *word ? NK_OK : nk_setting_refuse(ctx, setting, "the name of a text encoding");
    }
    if (nk_setting_is(setting, "na_values")) {
        null_words[out->null_words.count++] = (nk_csv_word){word, (int64_t)strlen(word)};
        return NK_OK;
    }
    if (nk_setting_is(setting, "text") || nk_setting_is(setting, "dtype")) {
        out->texts[out->text_count++] = word;
        out->text_setting = setting->name;
        return NK_OK;
    }
    return NK_FAIL(
        ctx, NK_INVALID,
        "files are opened with no setting '%.80s'; they have format, sep, encoding, skiprows, header, "
        "skipfooter, decimal, thousands, dayfirst, yearfirst, parse_dates, na_values, "
        "keep_default_na, text and extensions",
        setting->name);
}

nk_status nk_choices_read(nk_ctx *ctx, int count, const nk_file_setting *settings, nk_choices *out)
{
    nk_csv_word *null_words;
    NK_SCRATCH(ctx, null_words, count);
    *out = (nk_choices){.separator = NK_UNSAID,
                        .skipped_lines = NK_UNSAID,
                        .footers = NK_UNSAID,
                        .has_header = NK_UNSAID,
                        .decimal = NK_UNSAID,
                        .thousands = NK_UNSAID,
                        .day_first = NK_UNSAID,
                        .parses_dates = true,
                        .keeps_null_words = true,
                        .null_words = {0, null_words}};
    NK_SCRATCH(ctx, out->texts, count);
    for (int i = 0; i < count; i++)
        NK_TRY(read_setting(ctx, &settings[i], null_words, out));
    if (out->decimal != NK_UNSAID && out->decimal == out->thousands)
        return NK_FAIL(ctx, NK_INVALID, "decimal and thousands must differ");
    return NK_OK;
}

bool nk_choices_keep_text(const nk_choices *choices, const char *column)
{
    for (int i = 0; i < choices->text_count; i++) {
        if (strcmp(choices->texts[i], column) == 0)
            return true;
    }
    return false;
}
