/* Cutting one message into a cell for each column, and reading a cell's value. */
#pragma once

#include "format/csv/words.h"
#include "format/messages/messages.h"
#include "kernel/time_parser.h"

typedef enum {
    NK_CELL_MISSING,
    NK_CELL_TEXT,
    NK_CELL_NESTED, /* a JSON array or object, as its text */
} nk_cell_kind;

typedef struct {
    nk_cell_kind kind;
    nk_csv_word text; /* followed by NK_PADDING readable bytes */
} nk_message_cell;

/* `text` is a copy that they may change, followed by a line feed and NK_PADDING bytes. The cells start as
 * missing. They return what is wrong with the message, or NULL. */
const char *nk_message_cut_json(const nk_message_options *options, char *text, int64_t length,
                                nk_message_cell *cells);
const char *nk_message_cut_csv(const nk_message_options *options, const nk_csv_word_set *nulls, char *text,
                               int64_t length, nk_message_cell *cells);

/* For any column but one of strings. False if the text is no value of its type. */
bool nk_message_value(const nk_message_column *column, const nk_time_format *iso, nk_csv_word text,
                      void *out);
