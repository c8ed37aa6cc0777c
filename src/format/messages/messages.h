/* Messages, each of which is one JSON object or one CSV record, to columns of declared types. Unlike a file's
 * lines they come from many writers, so a bad one is reported and left out, and the others stand. */
#pragma once

#include "column/array.h"
#include "format/csv/options.h"

typedef struct {
    const char *name;
    nk_type type; /* bools, numbers, strings, dates or timestamps */
    bool nullable;
    nk_time_unit counted; /* what a number counts since 1970, in a timestamp's column */
    bool is_counted;      /* otherwise a number is no time */
} nk_message_column;

typedef struct {
    char separator;          /* of CSV, whose fields are the columns in their order; 0 for JSON */
    nk_csv_words null_words; /* of CSV */
    int column_count;
    const nk_message_column *columns;
    nk_status (*reject)(nk_ctx *ctx, void *state, int64_t place, const char *why);
    void *state;
} nk_message_options;

/* A row for each good message: the columns, and then its int64 place among the messages. Each column is one
 * array, laid out as a query's result is. */
NK_CHECKED nk_status nk_messages_read(nk_ctx *ctx, const nk_message_options *options, int64_t count,
                                      const nk_csv_word *messages, nk_table **out);
