/* A header for each column, and then the columns: values, validity bytes if there is a null, and text.
 *
 * Values, and the lengths of strings, are stored as their distances from the first, in as few bytes as hold
 * them all, which costs no more than copying them would. A column may then be compressed with LZ4. */
#include "exec/tape_block.h"

enum {
    SECTION_ALIGNMENT = 16,
    RESTED_BLOCKS = 15,
};

typedef struct {
    _Alignas(SECTION_ALIGNMENT) int64_t offset; /* in the block */
    int64_t stored;
    int64_t size; /* more than `stored` if it is compressed */
    uint64_t base;
    int64_t width; /* of a stored value */
    int64_t has_null;
} column_header;

static int64_t aligned(int64_t bytes)
{
    return (bytes + SECTION_ALIGNMENT - 1) & -(int64_t)SECTION_ALIGNMENT;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define FOR_EACH_WIDTH(width, each) \
    do {                            \
        if ((width) == 1)           \
            each(int8_t);           \
        else if ((width) == 2)      \
            each(int16_t);          \
        else                        \
            each(int32_t);          \
    } while (0)
#define NARROW(to)                     \
    for (int64_t i = 0; i < rows; i++) \
    ((to *)out)[i] = (to)(values[i] - base)
#define WIDEN(from)                    \
    for (int64_t i = 0; i < rows; i++) \
    out[i] = base + ((const from *)stored)[i]

#define DEFINE_NARROWING(type)                                                                          \
    static void narrow_##type(const type *restrict values, int64_t rows, column_header *header,         \
                              uint8_t *restrict out)                                                    \
    {                                                                                                   \
        const type base = values[0];                                                                    \
        type bits = 0;                                                                                  \
        for (int64_t i = 0; i < rows; i++) {                                                            \
            const type distance = values[i] - base;                                                     \
            bits |= distance ^ distance << 1;                                                           \
        }                                                                                               \
        header->base = base;                                                                            \
        header->width = bits == 0            ? 0                                                        \
                        : bits <= UINT8_MAX  ? 1                                                        \
                        : bits <= UINT16_MAX ? 2                                                        \
                        : bits >> 16 >> 16   ? 8                                                        \
                                             : 4;                                                         \
        if (header->width == sizeof(type))                                                              \
            memcpy(out, values, (size_t)rows * sizeof(type));                                           \
        else if (header->width)                                                                         \
            FOR_EACH_WIDTH(header->width, NARROW);                                                      \
    }                                                                                                   \
                                                                                                        \
    static void widen_##type(const uint8_t *restrict stored, int64_t rows, const column_header *header, \
                             type *restrict out)                                                        \
    {                                                                                                   \
        const type base = (type)header->base;                                                           \
        for (int64_t i = 0; header->width == 0 && i < rows; i++)                                        \
            out[i] = base;                                                                              \
        if (header->width)                                                                              \
            FOR_EACH_WIDTH(header->width, WIDEN);                                                       \
    }

DEFINE_NARROWING(uint32_t)
DEFINE_NARROWING(uint64_t)
// NOLINTEND(bugprone-macro-parentheses)

static void lay_out(nk_type type, const nk_staged_column *column, int64_t rows, column_header *header,
                    uint8_t *out)
{
    header->width = nk_staged_width(type);
    if (header->width == sizeof(uint64_t))
        narrow_uint64_t((const uint64_t *)column->values, rows, header, out);
    else if (header->width == sizeof(uint32_t))
        narrow_uint32_t((const uint32_t *)column->values, rows, header, out);
    else
        memcpy(out, column->values, (size_t)(rows * header->width));
    uint8_t *next = out + rows * header->width;
    if (column->has_null)
        next = mempcpy(next, column->valid, (size_t)rows);
    if (column->text_bytes)
        next = mempcpy(next, column->text, (size_t)column->text_bytes);
    header->has_null = column->has_null;
    header->stored = header->size = next - out;
}

/* In place, if that saves a quarter. */
static nk_status compress(nk_ctx *ctx, nk_block_packer *packer, int column, column_header *header,
                          uint8_t *bytes)
{
    if (packer->rests[column]) {
        packer->rests[column]--;
        return NK_OK;
    }
    if (header->size == 0 || header->size > INT32_MAX / 2)
        return NK_OK;
    NK_SCRATCH_SCOPE(ctx);
    uint8_t *packed;
    int64_t length;
    NK_SCRATCH(ctx, packed, nk_compress_bound(NK_CODEC_LZ4_BLOCK, header->size));
    NK_TRY(nk_compress(ctx, packer->compressor, nk_bytes_of(bytes, header->size), packed, &length));
    if (4 * length > 3 * header->size) {
        packer->rests[column] = RESTED_BLOCKS;
        return NK_OK;
    }
    memcpy(bytes, packed, (size_t)length);
    header->stored = length;
    return NK_OK;
}

nk_status nk_block_encode(nk_ctx *ctx, int column_count, const nk_field *fields,
                          const nk_staged_column *columns, int64_t rows, nk_block_packer *packer,
                          nk_bytes *out)
{
    int64_t size = column_count * (int64_t)sizeof(column_header);
    int64_t most = size;
    for (int c = 0; c < column_count; c++)
        most += aligned(rows * (nk_staged_width(fields[c].type) + 1) + columns[c].text_bytes);
    uint8_t *block;
    NK_SCRATCH(ctx, block, most);
    for (int c = 0; c < column_count; c++) {
        column_header *header = (column_header *)block + c;
        *header = (column_header){.offset = size};
        lay_out(fields[c].type, &columns[c], rows, header, block + size);
        if (packer)
            NK_TRY(compress(ctx, packer, c, header, block + size));
        memset(block + size + header->stored, 0, (size_t)(aligned(header->stored) - header->stored));
        size += aligned(header->stored);
    }
    *out = nk_bytes_of(block, size);
    return NK_OK;
}

static nk_status decode(nk_ctx *ctx, nk_arena *arena, const column_header *header, const uint8_t *bytes,
                        nk_type type, int64_t rows, nk_vector *out)
{
    if (header->stored < header->size) {
        uint8_t *expanded;
        NK_ARENA_NEW(ctx, arena, expanded, header->size);
        NK_TRY(nk_decompress(ctx, NK_CODEC_LZ4_BLOCK, nk_bytes_of(bytes, header->stored), header->size,
                             expanded));
        bytes = expanded;
    }
    const uint8_t *valid = bytes + rows * header->width;
    *out = nk_vector_flat(type, rows, bytes, header->has_null ? valid : NULL);
    const int width = nk_staged_width(type);
    if (header->width < width) {
        char *wide;
        NK_ARENA_NEW(ctx, arena, wide, rows * width);
        if (width == sizeof(uint64_t))
            widen_uint64_t(bytes, rows, header, (uint64_t *)wide);
        else
            widen_uint32_t(bytes, rows, header, (uint32_t *)wide);
        out->values = wide;
    }
    if (!nk_type_is_bytes(type))
        return NK_OK;
    nk_string *strings;
    NK_ARENA_NEW(ctx, arena, strings, rows);
    const uint32_t *lengths = out->values;
    const char *text = (const char *)valid + (header->has_null ? rows : 0);
    for (int64_t i = 0; i < rows; text += lengths[i++])
        strings[i] = nk_string_view(text, lengths[i]);
    out->values = strings;
    return NK_OK;
}

static nk_status read_bytes(nk_ctx *ctx, nk_arena *arena, const nk_temporary *file, int64_t offset,
                            int64_t length, uint8_t **out)
{
    NK_ARENA_NEW(ctx, arena, *out, length);
    return nk_temporary_read(ctx, file, offset, length, *out);
}

nk_status nk_block_read(nk_ctx *ctx, nk_arena *arena, const nk_temporary *file, const nk_tape_block *block,
                        int stored, int count, const int *columns, const nk_field *fields, nk_batch *out)
{
    uint8_t *start;
    nk_vector *vectors;
    NK_TRY(read_bytes(ctx, arena, file, block->offset,
                      columns ? stored * (int64_t)sizeof(column_header) : block->bytes, &start));
    NK_ARENA_NEW(ctx, arena, vectors, count);
    for (int c = 0; c < count; c++) {
        const column_header *header = (const column_header *)start + (columns ? columns[c] : c);
        uint8_t *bytes = columns ? NULL : start + header->offset;
        if (!bytes)
            NK_TRY(read_bytes(ctx, arena, file, block->offset + header->offset, header->stored, &bytes));
        NK_TRY(decode(ctx, arena, header, bytes, fields[c].type, block->rows, &vectors[c]));
    }
    *out = (nk_batch){block->rows, count, vectors};
    return NK_OK;
}

nk_status nk_block_decode(nk_ctx *ctx, const uint8_t *block, int64_t rows, int count, const nk_field *fields,
                          nk_batch *out)
{
    nk_vector *vectors;
    NK_SCRATCH(ctx, vectors, count);
    for (int c = 0; c < count; c++) {
        const column_header *header = (const column_header *)block + c;
        NK_TRY(decode(ctx, &ctx->scratch, header, block + header->offset, fields[c].type, rows, &vectors[c]));
    }
    *out = (nk_batch){rows, count, vectors};
    return NK_OK;
}
