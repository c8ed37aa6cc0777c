/* Arrays and objects as Arrow's lists and structs: finding the type that fits some values, and decoding them.
 */
#pragma once

#include "format/json/decode.h"

enum {
    /* Objects with more are maps from data to data, and are better left as text. */
    NK_JSON_MOST_FIELDS = 1000,
    NK_JSON_DEEPEST_TYPE = 24,
};

typedef struct nk_json_part nk_json_part;

/* What some values have in common. It starts zeroed, and lives in an arena. */
typedef struct {
    nk_json_part *root;
    int fields;
    bool is_irregular; /* no type fits them, or none within the limits */
} nk_json_shape;

/* `text` is one value that the survey has checked. */
NK_CHECKED nk_status nk_json_shape_add(nk_ctx *ctx, nk_arena *arena, nk_json_shape *shape, const char *text,
                                       int64_t length);
/* The carried type of the values, which must be more than nulls; or if they are irregular, string. */
NK_CHECKED nk_status nk_json_shape_type(nk_ctx *ctx, const nk_json_shape *shape, nk_type *out);

/* For nk_json_decode, with such a type. */
NK_CHECKED nk_status nk_json_decode_nested(nk_ctx *ctx, nk_type type, const nk_json_values *values,
                                           nk_vector *out);
