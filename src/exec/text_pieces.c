/* Short strings are copied by moves of a fixed size, since a call or a mispredicted branch costs more. */
#include "exec/text_pieces.h"

#include "base/threads.h"
#include "kernel/take.h"

enum {
    MOVE = 16,
    AHEAD = 16,
    ROWS_PER_RUN = 64,
    LONGEST_BY_MOVES = 5 * MOVE,
    MOST_STAGED = 1 << 20, /* bytes that are put together in scratch, and then streamed to their place */
};

/* May write MOVE bytes whatever the length, but reads none past the string, which may be in foreign memory.
 */
NK_INLINE void copy_string(const nk_string *string, int64_t length, uint8_t *out)
{
    if (length <= NK_STRING_INLINE) {
        memcpy(out, string->bytes, NK_STRING_INLINE);
    } else if (length < MOVE) {
        memcpy(out, string->pointer, 8);
        memcpy(out + length - 8, string->pointer + length - 8, 8);
    } else if (length <= LONGEST_BY_MOVES) {
        const char *from = string->pointer;
        for (int64_t at = 0; at < LONGEST_BY_MOVES; at += MOVE)
            memcpy(out + NK_MIN(at, length - MOVE), from + NK_MIN(at, length - MOVE), MOVE);
    } else {
        memcpy(out, string->pointer, (size_t)length);
    }
}

/* Copies strings that mostly lie end to end, a run at a time. False, and soon, if the runs are short. */
static bool copy_runs(const nk_string *strings, int64_t count, uint8_t *out)
{
    for (int64_t first = 0, end = 0, runs = 0; first < count; first = end, runs++) {
        if (runs > 2 + first / ROWS_PER_RUN)
            return false;
        const char *start = nk_string_data(&strings[first]);
        int64_t size = 0;
        do
            size += strings[end++].length;
        while (end < count && strings[first].length > NK_STRING_INLINE &&
               strings[end].length > NK_STRING_INLINE && strings[end].pointer == start + size);
        nk_stream_bytes(start, size, out);
        out += size;
    }
    return true;
}

/* A null is empty. */
static nk_status keep_strings(nk_ctx *ctx, nk_arena *arena, const nk_vector *flat, nk_text_piece *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_string *strings = flat->values;
    const uint8_t *valid = flat->valid;
    const int64_t count = flat->length;
    uint32_t *lengths;
    uint8_t *bytes;
    NK_ARENA_NEW(ctx, arena, lengths, count);
    int64_t size = 0;
    for (int64_t i = 0; i < count; i++)
        size += lengths[i] = !valid || valid[i] ? strings[i].length : 0;
    NK_ARENA_NEW(ctx, arena, bytes, size + MOVE);
    *out = (nk_text_piece){.rows = count, .size = size, .bytes = bytes, .lengths = lengths};
    if (!valid && copy_runs(strings, count, bytes))
        return NK_OK;
    uint8_t *staged = bytes;
    if (size <= MOST_STAGED && count == ctx->settings.batch_rows)
        NK_SCRATCH(ctx, staged, size + MOVE);
    /* After a sort or a join, the bytes of long strings lie anywhere. */
    const bool has_long = size > count * NK_STRING_INLINE;
    for (int64_t i = 0, at = 0; i < count; at += lengths[i++]) {
        if (has_long && i + AHEAD < count) {
            nk_string_prefetch(&strings[i + AHEAD], 0);
            nk_string_prefetch(&strings[i + AHEAD], LONGEST_BY_MOVES);
        }
        copy_string(&strings[i], lengths[i], staged + at);
    }
    if (staged != bytes)
        nk_stream_bytes(staged, size, bytes);
    return NK_OK;
}

static nk_status keep_dictionary(nk_ctx *ctx, nk_arena *arena, const nk_dictionary *dictionary,
                                 nk_text_dictionary *out)
{
    nk_text_piece kept;
    nk_text_entry *entries;
    NK_TRY(keep_strings(ctx, arena, &dictionary->entries, &kept));
    NK_ARENA_NEW(ctx, arena, entries, kept.rows + 1);
    *out = (nk_text_dictionary){dictionary->id, kept.rows, kept.lengths[0], entries};
    for (int64_t i = 0; i < kept.rows; kept.bytes += kept.lengths[i++]) {
        entries[i] = (nk_text_entry){kept.bytes, kept.lengths[i]};
        if (kept.lengths[i] != out->common_length)
            out->common_length = -1;
    }
    entries[kept.rows] = (nk_text_entry){kept.bytes, 0};
    return NK_OK;
}

static nk_status keep_codes(nk_ctx *ctx, nk_arena *arena, const nk_text_dictionary *dictionary,
                            const nk_vector *vector, nk_text_piece *out)
{
    const uint32_t *restrict wide = vector->values;
    const uint8_t *restrict valid = vector->valid;
    const nk_text_entry *entries = dictionary->entries;
    const int64_t count = vector->length;
    const uint16_t null = (uint16_t)dictionary->count;
    uint16_t *restrict codes;
    NK_ARENA_NEW(ctx, arena, codes, count);
    for (int64_t i = 0; i < count; i++)
        codes[i] = (uint16_t)wide[i];
    for (int64_t i = 0; valid && i < count; i++)
        codes[i] = valid[i] ? codes[i] : null;
    int64_t size = 0;
    if (dictionary->common_length >= 0) {
        size = dictionary->common_length * (valid ? nk_mask_count(valid, count) : count);
    } else {
        for (int64_t i = 0; i < count; i++)
            size += entries[codes[i]].length;
    }
    *out = (nk_text_piece){count, size, .entries = entries, .codes = codes};
    return NK_OK;
}

nk_status nk_text_piece_keep(nk_ctx *ctx, nk_arena *arena, nk_text_dictionary *last, const nk_vector *vector,
                             nk_text_piece *out)
{
    _Static_assert(NK_MAX_BATCH_ROWS < UINT16_MAX,
                   "a dictionary that is no longer than a batch has short codes");
    const nk_dictionary *dictionary = vector->shape == NK_DICTIONARY ? vector->dictionary : NULL;
    nk_vector flat = *vector;
    if (dictionary && dictionary->id != last->id && dictionary->entries.length <= vector->length)
        NK_TRY(keep_dictionary(ctx, arena, dictionary, last));
    if (dictionary && dictionary->id == last->id) {
        NK_TRY(keep_codes(ctx, arena, last, vector, out));
    } else {
        NK_TRY(nk_vector_flatten(ctx, vector, &flat));
        NK_TRY(keep_strings(ctx, arena, &flat, out));
    }
    if (flat.valid && memchr(flat.valid, 0, (size_t)flat.length))
        NK_ASSIGN_MEMORY(out->valid, nk_arena_copy(ctx, arena, flat.valid, flat.length));
    return NK_OK;
}

typedef struct {
    int64_t row;
    int64_t byte;
} start;

typedef struct {
    const nk_text_piece *const *pieces;
    const start *starts;
    int64_t count;
    int64_t tasks;
    const nk_array *array;
} joining;

/* `ends` count from `base`. Strings of up to `moved` bytes are written with a whole move. */
static void expand_codes(const nk_text_piece *piece, int64_t base, int64_t moved, int64_t *restrict ends,
                         uint8_t *restrict bytes)
{
    const nk_text_entry *entries = piece->entries;
    const uint16_t *codes = piece->codes;
    const int64_t rows = piece->rows;
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows; i++) {
        const nk_text_entry entry = entries[codes[i]];
        if (NK_LIKELY(entry.length <= moved))
            memcpy(bytes, entry.bytes, MOVE);
        else
            memcpy(bytes, entry.bytes, (size_t)entry.length);
        bytes += entry.length;
        ends[i] = base += entry.length;
    }
}

static nk_status place_strings(nk_ctx *ctx, const nk_text_piece *piece, start at, const nk_array *array)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t rows = piece->rows;
    uint8_t *bytes = array->bytes->data + at.byte;
    int64_t *restrict ends;
    NK_SCRATCH(ctx, ends, rows);
    if (!piece->codes) {
        const uint32_t *lengths = piece->lengths;
        for (int64_t i = 0, end = at.byte; i < rows; i++)
            ends[i] = end += lengths[i];
        nk_stream_bytes(piece->bytes, piece->size, bytes);
    } else if (piece->size > MOST_STAGED) {
        expand_codes(piece, at.byte, -1, ends, bytes); /* what follows may be another thread's */
    } else {
        uint8_t *staged;
        NK_SCRATCH(ctx, staged, piece->size + MOVE);
        expand_codes(piece, at.byte, MOVE, ends, staged);
        nk_stream_bytes(staged, piece->size, bytes);
    }
    nk_stream_bytes(ends, rows * (int64_t)sizeof *ends, (int64_t *)array->values->data + at.row + 1);
    return NK_OK;
}

static void place_nulls(const nk_text_piece *piece, start at, const nk_array *array)
{
    const int64_t rows = piece->rows;
    uint8_t *restrict mask = array->nulls->data + at.row;
    const uint8_t *restrict valid = piece->valid;
    if (!valid)
        memset(mask, 0, (size_t)rows);
    for (int64_t i = 0; valid && i < rows; i++)
        mask[i] = valid[i] ^ 1;
}

static nk_status place_some(nk_ctx *ctx, void *shared, int64_t task)
{
    const joining *work = shared;
    for (int64_t i = work->count * task / work->tasks; i < work->count * (task + 1) / work->tasks; i++) {
        NK_TRY(place_strings(ctx, work->pieces[i], work->starts[i], work->array));
        if (work->array->nulls)
            place_nulls(work->pieces[i], work->starts[i], work->array);
    }
    return NK_OK;
}

nk_status nk_text_array_new(nk_ctx *ctx, nk_type type, int64_t rows, int64_t bytes, bool has_mask,
                            nk_array **out)
{
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_array_new(ctx, type, rows, &array));
    array->layout = NK_LAYOUT_OFFSETS64;
    NK_TRY(nk_buffer_new(ctx, (rows + 1) * (int64_t)sizeof(int64_t), &array->values));
    NK_TRY(nk_buffer_new(ctx, bytes, &array->bytes));
    *(int64_t *)array->values->data = 0;
    if (has_mask) {
        NK_TRY(nk_buffer_new(ctx, rows, &array->nulls));
        array->null_layout = NK_NULLS_MASK;
    }
    *out = NK_MOVE(array);
    return NK_OK;
}

nk_status nk_text_pieces_join(nk_ctx *ctx, nk_type type, int64_t count, const nk_text_piece *const *pieces,
                              nk_array **out)
{
    NK_AUTO_FREE start *starts = NULL;
    NK_NEW(ctx, starts, count);
    start end = {0};
    int64_t nulls = 0;
    for (int64_t i = 0; i < count; i++) {
        starts[i] = end;
        end = (start){end.row + pieces[i]->rows, end.byte + pieces[i]->size};
        nulls += pieces[i]->valid ? pieces[i]->rows - nk_mask_count(pieces[i]->valid, pieces[i]->rows) : 0;
    }
    NK_AUTO(nk_array) *array = NULL;
    NK_TRY(nk_text_array_new(ctx, type, end.row, end.byte, nulls > 0, &array));
    array->null_count = nulls;
    joining work = {pieces, starts, count, NK_MIN(count, end.row / ctx->settings.morsel_rows + 1), array};
    NK_TRY(nk_parallel_runs(ctx, work.tasks, place_some, &work));
    *out = NK_MOVE(array);
    return NK_OK;
}
