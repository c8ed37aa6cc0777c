/* From arrays at rest to vectors. */
#pragma once

#include "base/bytes.h"
#include "column/array.h"
#include "column/vector.h"

/* nk_string_view without branches, which lengths that vary would defeat. It reads 12 bytes. */
NK_INLINE nk_string nk_roomy_view(const char *data, uint32_t length)
{
    static const uint8_t MASKS[2 * NK_STRING_INLINE] = {255, 255, 255, 255, 255, 255,
                                                        255, 255, 255, 255, 255, 255};
    const uint8_t *mask = MASKS + NK_STRING_INLINE - NK_MIN(length, (uint32_t)NK_STRING_INLINE);
    const uint64_t head = nk_load32(data) & nk_load32(mask);
    const uint64_t tail = nk_load64(data + 4) & nk_load64(mask + 4);
    const uint64_t is_long = -(uint64_t)(length > NK_STRING_INLINE);
    return (nk_string){.words = {length | head << 32, tail ^ ((tail ^ (uintptr_t)data) & is_long)}};
}

/* Rows [first, first + length) of `array`, in place where the layout allows and else in ctx->scratch. For a
 * dictionary array, `dictionary` holds its entries (see nk_array_read_entries); otherwise it is NULL. */
NK_CHECKED nk_status nk_array_read(nk_ctx *ctx, const nk_array *array, const nk_dictionary *dictionary,
                                   int64_t first, int64_t length, nk_vector *out);
/* Whether it is one array, of which nk_array_pick can read any rows. */
bool nk_column_is_addressable(const nk_column *column);
/* Whether nk_array_pick reads it, and more quickly than converting the rows between the picks too.
 * For sparse picks it always is. */
bool nk_array_can_pick(const nk_array *array, bool are_sparse);
/* Rows first + picks[i], in any order. */
NK_CHECKED nk_status nk_array_pick(nk_ctx *ctx, const nk_array *array, int64_t first, const uint32_t *picks,
                                   int64_t count, nk_vector *out);
/* The entries of a dictionary array, in `arena`, which may be ctx->scratch; long strings stay in place. */
NK_CHECKED nk_status nk_array_read_entries(nk_ctx *ctx, nk_arena *arena, const nk_array *array,
                                           nk_dictionary *out);
/* Sets just the validity of `vector`, whose length is that of `picks`. `first` counts from the buffers'
 * start. Not for nulls that are sentinels. */
NK_CHECKED nk_status nk_array_pick_nulls(nk_ctx *ctx, const nk_array *array, int64_t first,
                                         const uint32_t *picks, nk_vector *vector);

NK_INLINE int64_t nk_offset_at(const uint8_t *offsets, size_t width, int64_t row)
{
    int64_t offset = 0;
    memcpy(&offset, offsets + row * width, width);
    return offset;
}
