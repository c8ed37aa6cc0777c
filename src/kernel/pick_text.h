/* Copying some rows of an array of offsets and bytes into another, without making views of them. */
#pragma once

#include "column/array.h"

/* Where the bytes of `row`, which may be one past the last, begin. */
int64_t nk_text_offset(const nk_array *array, int64_t row);
/* The bytes of those rows. `valid` may be NULL, and a null is empty. */
int64_t nk_picked_text_size(const nk_array *array, const uint32_t *rows, const uint8_t *valid, int64_t count);

typedef struct {
    int64_t start; /* of their bytes in `bytes` */
    int64_t size;
    int64_t *ends; /* a place for each row's */
    uint8_t *bytes;
} nk_text_place;

/* Writes nothing outside `place`, so other threads may fill its neighbours. */
NK_CHECKED nk_status nk_pick_text(nk_ctx *ctx, const nk_array *array, const uint32_t *rows,
                                  const uint8_t *valid, int64_t count, nk_text_place place);
/* The same for `count` rows from `first` on, none of them null. */
NK_CHECKED nk_status nk_copy_text(nk_ctx *ctx, const nk_array *array, int64_t first, int64_t count,
                                  nk_text_place place);
