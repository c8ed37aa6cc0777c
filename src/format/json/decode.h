/* Tokens to vectors. */
#pragma once

#include "format/json/facts.h"
#include "kernel/pieces.h"

/* How a key's values are read. A null, an absent key and a value that the reading cannot take are null. */
typedef enum {
    NK_JSON_AS_BOOL,
    /* Bools, numbers and numeric strings, for any type that is stored in 64-bit integers. */
    NK_JSON_AS_INTEGER,
    NK_JSON_AS_WHOLE_FLOAT, /* the same, but an integer is first rounded to a double */
    NK_JSON_AS_FLOAT,       /* bools, numbers and numeric strings */
    NK_JSON_AS_STRING,
    NK_JSON_AS_TEXT, /* each value's JSON, "null" included */
    NK_JSON_AS_TIME, /* ISO 8601 strings */
    /* Numbers that count `unit`s since 1970, with their fractions rounded to the type's own unit. */
    NK_JSON_AS_EPOCH,
    NK_JSON_AS_NESTED, /* for a type from nested.h */
} nk_json_reading;

typedef struct {
    nk_json_reading reading;
    nk_type type;
    nk_time_unit unit;
} nk_json_column;

bool nk_json_column_is_valid(const nk_json_column *column);
/* Whether decoding values like these can give a null. */
bool nk_json_column_is_nullable(const nk_json_column *column, const nk_json_facts *facts);

/* The chosen rows of `values`, in ctx->scratch. Strings may borrow from the text. */
NK_CHECKED nk_status nk_json_decode(nk_ctx *ctx, const nk_json_column *column, const nk_json_values *values,
                                    const nk_rows *rows, nk_vector *out);
