/* What the user says about a text file. Whatever is NK_UNSAID, or NULL, is to be detected. */
#pragma once

#include "format/csv/options.h"
#include "fs/text_source.h"
#include "open/open.h"

enum {
    NK_UNSAID = -1,
    NK_WHITESPACE = 0, /* as a separator: runs of spaces and tabs */
};

typedef enum {
    NK_OPEN_ANY,
    NK_OPEN_PARQUET,
    NK_OPEN_ARROW,
    NK_OPEN_CSV,
    NK_OPEN_JSON,
} nk_open_format;

typedef struct {
    nk_open_format format;
    bool keeps_extensions; /* of Parquet's flat columns, which are otherwise read as their storage */
    int separator;
    const char *encoding;
    const nk_text_decoder *decoder; /* for that encoding, if the host has its own */
    int64_t skipped_lines;
    int64_t footers;
    int has_header;
    int decimal;
    int thousands; /* 0 for none */
    int day_first;
    bool year_first;
    bool parses_dates;
    bool keeps_null_words;
    nk_csv_words null_words;
    int text_count; /* the columns that stay text */
    const char **texts;
    const char *text_setting; /* what the user calls that list */

    bool types_nested_json; /* where it is regular, and else leaves it as text */
    int64_t kept_bytes;     /* the most that values may take, to be kept in memory and not parsed again */
} nk_choices;

/* The lists are in ctx->scratch, and the strings are borrowed. */
NK_CHECKED nk_status nk_choices_read(nk_ctx *ctx, int count, const nk_file_setting *settings,
                                     nk_choices *out);
bool nk_choices_keep_text(const nk_choices *choices, const char *column);
