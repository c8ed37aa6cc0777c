/* Short strings are copied by one or two moves of a fixed size, and long ones in runs of neighbours. */
#include "kernel/pick_text.h"

#include "kernel/read_array.h"
#include "kernel/take.h"

enum {
    MOVE = 16,
    MOST_STAGED = 1 << 19,
};

/* Sets where each string begins, and where it ends in the output, unless `ends` is NULL. Returns the last
 * end. */
NK_INLINE int64_t measure(const uint8_t *offsets, size_t width, const uint32_t *rows, const uint8_t *valid,
                          int64_t count, int64_t end, int64_t *restrict begins, int64_t *restrict ends)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const int64_t begin = nk_offset_at(offsets, width, rows[i]);
        end +=
            (nk_offset_at(offsets, width, (int64_t)rows[i] + 1) - begin) & (valid ? -(int64_t)valid[i] : -1);
        if (ends) {
            begins[i] = begin;
            ends[i] = end;
        }
    }
    return end;
}

NK_INLINE int64_t measure_any(const nk_array *array, const uint32_t *rows, const uint8_t *valid,
                              int64_t count, int64_t start, int64_t *begins, int64_t *ends)
{
    const size_t width = array->layout == NK_LAYOUT_OFFSETS64 ? sizeof(int64_t) : sizeof(int32_t);
    const uint8_t *offsets = array->values->data + array->offset * width;
    if (width == sizeof(int32_t))
        return measure(offsets, sizeof(int32_t), rows, valid, count, start, begins, ends);
    return valid ? measure(offsets, sizeof(int64_t), rows, valid, count, start, begins, ends)
                 : measure(offsets, sizeof(int64_t), rows, NULL, count, start, begins, ends);
}

int64_t nk_text_offset(const nk_array *array, int64_t row)
{
    const size_t width = array->layout == NK_LAYOUT_OFFSETS64 ? sizeof(int64_t) : sizeof(int32_t);
    return nk_offset_at(array->values->data, width, array->offset + row);
}

/* As a join picks for rows that are sorted by its key. */
static bool picks_one_row(const uint32_t *rows, const uint8_t *valid, int64_t count)
{
    return !valid && count > 1 && rows[0] == rows[count - 1] &&
           memcmp(rows, rows + 1, (size_t)(count - 1) * sizeof *rows) == 0;
}

static int64_t length_at(const nk_array *array, int64_t row)
{
    return nk_text_offset(array, row + 1) - nk_text_offset(array, row);
}

int64_t nk_picked_text_size(const nk_array *array, const uint32_t *rows, const uint8_t *valid, int64_t count)
{
    if (picks_one_row(rows, valid, count))
        return count * length_at(array, rows[0]);
    return measure_any(array, rows, valid, count, 0, NULL, NULL);
}

/* `out` may be written `moved` bytes past the last string. */
NK_INLINE void copy_short(const uint8_t *bytes, int64_t readable, int64_t moved, const int64_t *begins,
                          const int64_t *ends, int64_t count, int64_t start, uint8_t *restrict out)
{
    int64_t at = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++) {
        const int64_t next = ends[i] - start;
        if (NK_LIKELY(next - at <= moved && begins[i] <= readable - moved))
            memcpy(out + at, bytes + begins[i], (size_t)moved);
        else
            memcpy(out + at, bytes + begins[i], (size_t)(next - at));
        at = next;
    }
}

static void copy_runs(const uint8_t *bytes, const int64_t *begins, const int64_t *ends, int64_t count,
                      int64_t at, uint8_t *out)
{
    for (int64_t i = 0; i < count; at = ends[i++]) {
        const int64_t begin = begins[i];
        while (i + 1 < count && begins[i + 1] == begin + ends[i] - at)
            i++;
        __builtin_prefetch(bytes + begins[NK_MIN(i + 4, count - 1)]);
        memcpy(out + at, bytes + begin, (size_t)(ends[i] - at));
    }
}

/* The array is the host's, and another of its threads may be writing to it. */
static nk_status changed(nk_ctx *ctx)
{
    return NK_FAIL(ctx, NK_INVALID, "a column of text changed while it was being read");
}

nk_status nk_copy_text(nk_ctx *ctx, const nk_array *array, int64_t first, int64_t count, nk_text_place place)
{
    NK_SCRATCH_SCOPE(ctx);
    int64_t *restrict ends;
    NK_SCRATCH(ctx, ends, count);
    const int64_t begin = nk_text_offset(array, first);
    const int64_t shift = place.start - begin;
    const uint8_t *offsets = array->values->data;
    const int64_t second = array->offset + first + 1;
    if (array->layout == NK_LAYOUT_OFFSETS64) {
        for (int64_t i = 0; i < count; i++)
            ends[i] = nk_offset_at(offsets, sizeof(int64_t), second + i) + shift;
    } else {
        for (int64_t i = 0; i < count; i++)
            ends[i] = nk_offset_at(offsets, sizeof(int32_t), second + i) + shift;
    }
    if (ends[count - 1] != place.start + place.size)
        return changed(ctx);
    nk_stream_bytes(ends, count * (int64_t)sizeof *ends, place.ends);
    if (place.size > 0)
        nk_stream_bytes(array->bytes->data + begin, place.size, place.bytes + place.start);
    return NK_OK;
}

static nk_status repeat_text(nk_ctx *ctx, const nk_array *array, int64_t row, int64_t count,
                             nk_text_place place)
{
    const int64_t begin = nk_text_offset(array, row);
    const int64_t length = nk_text_offset(array, row + 1) - begin;
    if (length * count != place.size)
        return changed(ctx);
    int64_t *restrict ends;
    uint8_t *staged;
    NK_SCRATCH(ctx, ends, count);
    NK_SCRATCH(ctx, staged, place.size);
    for (int64_t i = 0, end = place.start; i < count; i++)
        ends[i] = end += length;
    nk_stream_bytes(ends, count * (int64_t)sizeof *ends, place.ends);
    memcpy(staged, array->bytes->data + begin, (size_t)length);
    for (int64_t done = length; done < place.size; done *= 2)
        memcpy(staged + done, staged, (size_t)NK_MIN(done, place.size - done));
    nk_stream_bytes(staged, place.size, place.bytes + place.start);
    return NK_OK;
}

nk_status nk_pick_text(nk_ctx *ctx, const nk_array *array, const uint32_t *rows, const uint8_t *valid,
                       int64_t count, nk_text_place place)
{
    NK_SCRATCH_SCOPE(ctx);
    if (place.size > 0 && place.size <= MOST_STAGED && picks_one_row(rows, valid, count))
        return repeat_text(ctx, array, rows[0], count, place);
    int64_t *begins;
    int64_t *ends;
    NK_SCRATCH(ctx, begins, count);
    NK_SCRATCH(ctx, ends, count);
    if (measure_any(array, rows, valid, count, place.start, begins, ends) != place.start + place.size)
        return changed(ctx);
    nk_stream_bytes(ends, count * (int64_t)sizeof *ends, place.ends);
    if (place.size == 0)
        return NK_OK;
    const uint8_t *bytes = array->bytes->data;
    if (place.size > NK_MIN(MOST_STAGED, (int64_t)3 * MOVE * count)) {
        copy_runs(bytes, begins, ends, count, place.start, place.bytes);
        return NK_OK;
    }
    const int64_t readable = nk_text_offset(array, array->length);
    uint8_t *staged;
    NK_SCRATCH(ctx, staged, place.size + (int64_t)4 * MOVE);
    if (place.size <= MOVE * 3 / 4 * count)
        copy_short(bytes, readable, MOVE, begins, ends, count, place.start, staged);
    else
        copy_short(bytes, readable, (int64_t)4 * MOVE, begins, ends, count, place.start, staged);
    nk_stream_bytes(staged, place.size, place.bytes + place.start);
    return NK_OK;
}
