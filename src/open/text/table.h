/* A text file as typed columns, however it was saved. docs/open.md says what is detected. */
#pragma once

#include "open/text/choices.h"
#include "open/text/findings.h"

/* Each is NK_UNSAID unless it is known. */
typedef struct {
    int decimal;
    int day_first;
} nk_conventions;

typedef enum {
    NK_HOLDS_VALUES,
    NK_HOLDS_NOTHING, /* float64 nulls */
    NK_HOLDS_JSON,    /* lists, objects or mixed values, each as its text */
} nk_holding;

typedef struct {
    nk_plan *plan;
    nk_dataset *dataset; /* the one that the plan scans; for JSON, it has the same rows and columns */
    int64_t rows;
    bool is_json;
    nk_holding *holdings;  /* by column */
    nk_conventions proven; /* by the file's own values */
    bool guessed_decimal;
    bool guessed_day_first;
    nk_findings findings;
    bool may_lack_text; /* after a failure: more of the file might have mended it */
} nk_text_table;

void nk_text_table_destroy(nk_text_table *table);
/* `NK_AUTO_TEXT_TABLE table = {0};` */
#define NK_AUTO_TEXT_TABLE __attribute__((cleanup(nk_text_table_destroy))) nk_text_table

/* What the first bytes of a file say: NK_OPEN_PARQUET, NK_OPEN_ARROW, or NK_OPEN_ANY for what may be text. */
NK_CHECKED nk_status nk_find_binary_format(nk_ctx *ctx, const nk_file *file, nk_open_format *out);

/* Reads the text through. `file` is a prefix (see fs/prefix.h), and borrowed. What is wrong with the text is
 * NK_VALUE, and damaged compression is NK_CORRUPT. `out` starts zeroed, and is to be destroyed in any case.
 */
NK_CHECKED nk_status nk_text_table_read(nk_ctx *ctx, const nk_file *file, const nk_choices *choices,
                                        nk_text_table *out);
/* The same for the start of a longer file, whose types are then those of the first rows. `*is_enough` says
 * whether it has so many `rows`. */
NK_CHECKED nk_status nk_text_table_read_start(nk_ctx *ctx, const nk_file *file, const nk_choices *choices,
                                              int64_t rows, nk_text_table *out, bool *is_enough);
