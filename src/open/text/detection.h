/* The steps by which a text file becomes a table, and what they share. table.c calls them in this order.
 * Whatever they give is in ctx->scratch. */
#pragma once

#include "open/text/cells.h"
#include "open/text/looks.h"
#include "open/text/table.h"

typedef struct {
    nk_ctx *ctx;
    const nk_choices *choices;
    nk_looks *looks;
    const char *path; /* quoted */
    int64_t most_rows;
    nk_text_table *table; /* as far as it is made */
} nk_detection;

#define NK_FOUND(detection, kind, ...) \
    nk_findings_add((detection)->ctx, &(detection)->table->findings, kind, __VA_ARGS__)

/* sample.c: the text behind the bytes, and its start and end. */

typedef struct {
    nk_file *text; /* UTF-8, as a prefix (see fs/prefix.h); its holder closes it */
    const char *encoding;
    bool is_cut;      /* the file goes on, unread */
    int64_t start;    /* of the head in the text, past any byte order mark */
    nk_csv_word head; /* the first whole lines */
    bool is_whole;    /* the head is all the text */
    nk_csv_word tail; /* the last bytes; `data` is NULL if they are out of reach */
} nk_sample;

/* `bytes` is a prefix, and borrowed. `late_encoding` is NULL, or replaces the one that the start suggests. */
NK_CHECKED nk_status nk_sample_take(const nk_detection *self, const nk_file *bytes,
                                    nk_text_compression compression, bool is_cut, const char *late_encoding,
                                    nk_sample *out);
/* The bytes around the first that is not UTF-8; empty if there is none. */
NK_CHECKED nk_status nk_sample_find_bad_byte(nk_ctx *ctx, const nk_sample *sample, nk_csv_word *out);

/* separator.c */

enum {
    NK_SAMPLED_RECORDS = 400,
    NK_MOST_TITLES = 100,
    NK_NO_SEPARATOR = 0x1f, /* for one column */
};

NK_CHECKED nk_status nk_find_separator(const nk_detection *self, nk_csv_word head, int64_t skipped,
                                       char *out);
/* How many records lead up to an empty one, if they read as prose, with a space after each comma. */
int64_t nk_count_sentences(nk_records records);

/* outline.c: the usual row, and which lines are unlike it. */

typedef struct {
    nk_looks *looks;
    nk_records records;
    int64_t line_count; /* the records that are not empty */
    int64_t *lines;
    int width; /* the usual number of fields */
    int most_filled;
    nk_cell_kind *kinds; /* for each column, what its later values mostly look like */
    bool has_kinds;
} nk_outline;

NK_CHECKED nk_status nk_outline_draw(const nk_detection *self, nk_records records, int64_t skipped,
                                     nk_outline *out);
/* The first record that is no title. There must be a line. */
int64_t nk_outline_top(const nk_outline *outline);
bool nk_outline_has_header(const nk_outline *outline, int64_t top);

/* layout.c: where the table is in delimited text. */

typedef struct {
    nk_csv_options options;
    nk_csv_place start; /* of the first row */
    int width;
    const char **names;
    bool *is_unnamed; /* its name was made up, and it is dropped if it is empty */
    int64_t footers;
    nk_records rows; /* the first few that are not empty */
} nk_text_layout;

NK_CHECKED nk_status nk_find_layout(const nk_detection *self, const nk_sample *sample, nk_text_layout *out);

/* delimited.c and json.c: each reads the text through, and fills in the table. */

typedef enum {
    NK_NOT_JSON,
    NK_JSON_RECORD_LINES,
    NK_JSON_RECORD_ARRAY,
} nk_json_form;

NK_CHECKED nk_status nk_find_json_form(const nk_detection *self, nk_csv_word head, nk_json_form *out);
NK_CHECKED nk_status nk_read_json(const nk_detection *self, const nk_sample *sample, nk_json_form form);
NK_CHECKED nk_status nk_read_delimited(const nk_detection *self, const nk_sample *sample);

/* values.c: makes numbers and dates of the table's strings, where all of a column's fit one spelling.
 * `separator` is NK_UNSAID for JSON, whose strings are never numbers. */
NK_CHECKED nk_status nk_convert_values(const nk_detection *self, int separator);
