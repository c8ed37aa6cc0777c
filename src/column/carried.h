/* Carried types: the Arrow types that operators move but functions do not compute on. They are the nested
 * ones (lists, structs, maps, unions), the rarer flat ones (null, times of day, float16, decimal256, views,
 * ...), and any type with an extension name. They cannot be keys.
 *
 * Such a type is NK_CARRIED, with its whole Arrow schema as its detail. In a vector, each value is packed
 * into the bytes of one nk_string, so filters, joins, sorts and concatenation treat it as binary. At rest it
 * stays in Arrow's own layout: nk_arrow_import takes any Arrow array without a copy, nk_array_read packs the
 * rows that a scan asks for, and nk_arrow_export gives Arrow's layout back.
 *
 * A reader describes its column with an ArrowSchema, and gets the type from nk_arrow_import_type. It then
 * either imports ArrowArrays and reads their rows, or packs rows of its own buffers (column/pack.h). Packed
 * values lie in ctx->scratch and borrow nothing, so the array may go at once.
 *
 * In the front end, `carried_column` (python/nock/_convert/file_column.py) makes a frame's column of it.
 *
 * A writer never looks at packed bytes: it calls nk_vectors_to_arrow, and walks the ArrowArray along
 * nk_type_carried's tree. */
#pragma once

#include "column/arrow.h"
#include "column/vector.h"

enum {
    NK_MAX_TYPE_DEPTH = 64,
    NK_MAX_TYPE_FIELDS = 100000, /* within one type */
    NK_UNION_IDS = 128,
};

/* Arrow's physical layouts. The comments say what `width` is. */
typedef enum {
    NK_FORM_NULL,
    NK_FORM_BOOL,
    NK_FORM_FIXED,      /* the bytes of a value */
    NK_FORM_BYTES,      /* the bytes of an offset */
    NK_FORM_VIEW,       /* 16 */
    NK_FORM_LIST,       /* the bytes of an offset; a map is a list of structs */
    NK_FORM_LIST_VIEW,  /* the bytes of an offset, and of a size */
    NK_FORM_FIXED_LIST, /* the items of a list */
    NK_FORM_STRUCT,
    NK_FORM_SPARSE_UNION,
    NK_FORM_DENSE_UNION,
    NK_FORM_RUN_END,    /* its children are the ends and the values */
    NK_FORM_DICTIONARY, /* the bytes of a code; its one child is the entries */
} nk_arrow_form;

/* How many buffers the form has in Arrow's C interface, not counting those that views point into. */
int nk_form_buffers(nk_arrow_form form);

/* One field of an Arrow type, parsed. */
typedef struct nk_carried nk_carried;
struct nk_carried {
    const struct ArrowSchema *schema;
    nk_arrow_form form;
    bool is_text;   /* its bytes are UTF-8 */
    bool is_signed; /* for integers, and a dictionary's codes */
    int64_t width;
    int child_count;
    const nk_carried *children;
    const int8_t *child_of_id; /* for unions: the child for each of NK_UNION_IDS, or -1 */
};

/* The carried type for `schema`, even if the engine has a type of its own for it. The outermost field's name,
 * nullability and metadata are no part of a type, except for the metadata that names an extension. */
NK_CHECKED nk_status nk_type_carry(nk_ctx *ctx, const struct ArrowSchema *schema, nk_type *out);
/* These are borrowed for the life of the process, and NULL for any other type. */
const nk_carried *nk_type_carried(nk_type type);
const struct ArrowSchema *nk_type_carried_schema(nk_type type);

int64_t nk_arrow_metadata_size(const char *metadata); /* which is not NULL */
/* The value for `key` in an ArrowSchema's metadata, which may be NULL. */
bool nk_arrow_metadata_find(const char *metadata, const char *key, const char **value, int64_t *length);
/* The schema of any type, to be released. Strings get 64-bit offsets. */
NK_CHECKED nk_status nk_arrow_export_type(nk_ctx *ctx, nk_type type, struct ArrowSchema *out);

/* A carried array as a stream of arrays, each small enough for its offsets. It gives its schema once. */
NK_CHECKED nk_status nk_arrow_export_pieces(nk_ctx *ctx, const nk_array *array, struct ArrowArrayStream *out);

/* The rows of some flat vectors of one type, carried or not, end to end as one Arrow array that owns its
 * memory. `schema` may be NULL. For writers of nested data and of Arrow's own formats.
 *
 * At every level `offset` is 0, null_count is exact, and a null list or string is empty. Strings get 64-bit
 * offsets, except within a carried type, which keeps its widths: if the rows outgrow those (2 GiB behind
 * 32-bit offsets, say), the status is NK_OVERFLOW, and fewer rows at a time will do. A dictionary within a
 * carried type gets the entries that the rows use, in their old order. */
NK_CHECKED nk_status nk_vectors_to_arrow(nk_ctx *ctx, nk_type type, int64_t count, const nk_vector *vectors,
                                         struct ArrowSchema *schema, struct ArrowArray *out);
