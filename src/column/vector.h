/* Vectors and batches: the form in which rows move through a pipeline.
 *
 * A vector owns nothing. Its memory belongs to whoever produced the batch (scratch memory, a decoded page,
 * a table) and lasts until that producer makes its next batch, so an operator that keeps rows copies them.
 * Batches are dense: a filter compacts the columns that are still needed, and no kernel sees a selection. */
#pragma once

#include "column/string.h"
#include "column/type.h"

typedef enum {
    NK_FLAT,       /* one value per row */
    NK_CONSTANT,   /* one value, and at most one `valid` byte, for all rows */
    NK_DICTIONARY, /* one uint32_t code per row, into `dictionary` */
} nk_shape;

typedef struct nk_dictionary nk_dictionary;

typedef struct {
    nk_type type;
    nk_shape shape;
    int64_t length;
    /* Under a null the value is arbitrary but safe to use: a readable string, a code within range, a bool
     * of 0 or 1. Values may be foreign memory: aligned to their width (16-byte ones to 16), not padded. */
    const void *values;
    /* A byte per row, 1 for a value and 0 for a null, or NULL when there is no null. For a dictionary
     * vector it is complete: a row whose entry is null is null here too. */
    const uint8_t *valid;
    const nk_dictionary *dictionary;
} nk_vector;

/* The entries may repeat, and some may be unused: a join hands on its whole build side as a dictionary. */
struct nk_dictionary {
    uint64_t id;       /* from nk_dictionary_new_id; the same id means the same entries, so it keys caches */
    nk_vector entries; /* flat, with at least one entry */
};

uint64_t nk_dictionary_new_id(void); /* never 0 */

typedef struct {
    int64_t rows; /* at most settings.batch_rows; a batch may have rows but no columns */
    int column_count;
    const nk_vector *columns;
} nk_batch;

NK_INLINE nk_vector nk_vector_flat(nk_type type, int64_t length, const void *values, const uint8_t *valid)
{
    return (nk_vector){.type = type, .shape = NK_FLAT, .length = length, .values = values, .valid = valid};
}

NK_INLINE bool nk_vector_has_null(const nk_vector *vector)
{
    return vector->valid &&
           memchr(vector->valid, 0, vector->shape == NK_CONSTANT ? 1 : (size_t)vector->length);
}

/* One value. The union holds it as a vector would, so `&scalar.value` is a constant vector's `values`. */
typedef struct {
    nk_type type;
    bool valid;
    union {
        uint8_t boolean;
        int8_t int8;
        int16_t int16;
        int32_t int32;
        int64_t int64;
        uint8_t uint8;
        uint16_t uint16;
        uint32_t uint32;
        uint64_t uint64;
        float float32;
        double float64;
        nk_int128 decimal;
        nk_string string; /* borrows its bytes */
    } value;
} nk_scalar;

/* A constant vector that borrows `scalar`. */
nk_vector nk_vector_constant(const nk_scalar *scalar, int64_t length);
/* The value at `row`, for any shape; unused bytes of the union are zero. Not for loops over rows. */
nk_scalar nk_vector_get(const nk_vector *vector, int64_t row);
/* A view of some rows; copies nothing. */
nk_vector nk_vector_slice(const nk_vector *vector, int64_t offset, int64_t length);
/* The same rows of each of `count` vectors. `out` may be `vectors`. */
void nk_vectors_slice(const nk_vector *vectors, int count, int64_t offset, int64_t length, nk_vector *out);

/* The order of two valid scalars of one type: negative, zero or positive. NaN is above all numbers. */
int nk_scalar_compare(const nk_scalar *a, const nk_scalar *b);
/* A valid scalar's stored number (days, units, a decimal with its scale applied), rounded; 0 for strings. */
double nk_scalar_as_double(const nk_scalar *scalar);
/* A valid scalar's stored integer. False if it is not stored as one, or does not fit. */
bool nk_scalar_as_int64(const nk_scalar *scalar, int64_t *out);
