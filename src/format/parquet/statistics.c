/* Bounds are used only where the order in which the writer compared values is known to be ours. */
#include "format/parquet/statistics.h"

#include <math.h>

#include "format/parquet/pages.h"
#include "format/parquet/plain.h"
#include "fs/remote.h"

static bool order_is_right(const nk_parquet_file *file, const nk_parquet_leaf *leaf, bool legacy)
{
    if (leaf->physical == NK_PARQUET_INT96)
        return false;
    const bool bytes = leaf->physical == NK_PARQUET_BYTE_ARRAY || leaf->physical == NK_PARQUET_FIXED_BYTES;
    if (!bytes && !nk_type_is_unsigned(leaf->type))
        return true;
    /* Before it became parquet-cpp-arrow, this writer misordered decimals that are stored as bytes. */
    if (leaf->type.id == NK_DECIMAL && nk_parquet_written_by(file, "parquet-cpp version"))
        return false;
    return leaf->ordered && !legacy;
}

/* A zero bound stands for both zeros; `zero` is the one that holds them both. */
static bool settle_float(nk_scalar *bound, float zero)
{
    const double value = nk_scalar_as_double(bound);
    if (value == 0 && bound->type.id == NK_FLOAT32)
        bound->value.float32 = zero;
    else if (value == 0)
        bound->value.float64 = zero;
    return !isnan(value);
}

/* A shortened string is still a bound, so whether it is exact does not matter. */
static nk_scalar bound_of(const nk_parquet_leaf *leaf, nk_parquet_text text, float zero)
{
    nk_scalar bound = {.type = leaf->type, .value.decimal = 0};
    const nk_type type = bound.type;
    if (!text.data)
        return bound;
    if (nk_type_is_bytes(type)) {
        bound.value.string = nk_string_view((const char *)text.data, (uint32_t)text.length);
        bound.valid = true;
    } else if (type.id == NK_BOOL) {
        bound.valid = text.length == 1 && text.data[0] <= 1;
        bound.value.boolean = bound.valid && text.data[0];
    } else if (leaf->physical == NK_PARQUET_BYTE_ARRAY) {
        bound.valid = nk_parquet_decimal(text.data, text.length, &bound.value.decimal);
    } else if (text.length == leaf->width && nk_parquet_convert(leaf, type, text.data, 1, &bound.value)) {
        int64_t narrowed;
        bound.valid = leaf->physical != NK_PARQUET_INT32 || nk_type_width(type) >= leaf->width ||
                      (nk_scalar_as_int64(&bound, &narrowed) && narrowed == (int32_t)nk_load32(text.data));
        if (nk_type_is_float(type))
            bound.valid = settle_float(&bound, zero);
    }
    return bound;
}

void nk_parquet_bounds(const nk_parquet_file *file, int leaf, nk_parquet_text low, nk_parquet_text high,
                       bool legacy, nk_scalar *min, nk_scalar *max)
{
    const nk_parquet_leaf *described = &file->leaves[leaf];
    *min = bound_of(described, low, -0.0F);
    *max = bound_of(described, high, 0.0F);
    /* A writer that let a NaN into one bound may have stopped updating the other. */
    const bool spoilt = nk_type_is_float(min->type) && !(min->valid && max->valid);
    if (spoilt || !order_is_right(file, described, legacy) ||
        (min->valid && max->valid && nk_scalar_compare(min, max) > 0)) {
        min->valid = false;
        max->valid = false;
    }
}

/* A chunk that outgrew its dictionary has codes for its first values and plain bytes for the rest. Its size
 * tells where they meet, and so how many values it took to fill the dictionary. */
static double coded_values(const nk_parquet_chunk *chunk, const nk_parquet_page *dictionary, double values)
{
    const double entries = dictionary->count;
    const double plain_bytes = dictionary->uncompressed_bytes / entries;
    const double code_bytes = ceil(log2(entries)) / 8;
    const double page_bytes = (double)chunk->uncompressed_bytes - dictionary->uncompressed_bytes;
    /* Headers and levels take room too. */
    if (chunk->only_dictionary || page_bytes <= (code_bytes + 0.25) * values + 256 ||
        plain_bytes <= code_bytes)
        return values;
    const double coded = (values * plain_bytes - page_bytes) / (plain_bytes - code_bytes);
    /* This is only good to a few per cent, and a column that is unique within that is most likely a key. */
    return coded < 1.1 * entries ? entries : fmin(values, coded);
}

/* Without a look at the dictionary: there are no more entries than codes of this many bits can tell apart. */
static int64_t distinct_by_size(const nk_parquet_chunk *chunk)
{
    const double bits = 8 * (double)chunk->uncompressed_bytes / (double)NK_MAX(chunk->values, 1);
    return bits >= 0 && bits < 31 ? llround(exp2(bits)) : -1;
}

nk_status nk_parquet_distinct(nk_ctx *ctx, const nk_parquet_file *file, int row_group, int leaf, int64_t *out)
{
    const nk_parquet_chunk *chunk = nk_parquet_chunk_of(file, row_group, leaf);
    *out = chunk->distinct_count > 0 ? chunk->distinct_count : -1;
    if (*out > 0 || !chunk->has_dictionary)
        return NK_OK;
    if (nk_file_is_remote(file->file)) {
        *out = distinct_by_size(chunk);
        return NK_OK;
    }
    NK_AUTO_PAGES pages = {.file = file->file, .chunk = chunk};
    nk_parquet_page page;
    if (nk_parquet_pages_header(ctx, &pages, chunk->start, false, &page) != NK_OK)
        return nk_parquet_blame(ctx, file, row_group, file->leaves[leaf].column);
    if (page.type == NK_PARQUET_DICTIONARY_PAGE && page.count > 0) {
        const double values = (double)(file->row_groups[row_group].rows - NK_MAX(chunk->null_count, 0));
        *out = llround(page.count * values / fmax(1, coded_values(chunk, &page, values)));
    }
    return NK_OK;
}

/* Other writers count only the nulls of the leaf itself, and leave out those of the fields around it. */
static bool counts_outer_nulls(const nk_parquet_file *file)
{
    static const char arrow[] = "parquet-cpp-arrow version ";
    if (!nk_parquet_written_by(file, arrow))
        return nk_parquet_written_by(file, "parquet-mr") || nk_parquet_written_by(file, "nock ");
    const uint8_t *major = file->writer.data + strlen(arrow);
    return file->writer.length > (int64_t)strlen(arrow) + 1 && (major[0] >= '7' || major[1] != '.');
}

bool nk_parquet_is_full(const nk_parquet_file *file, int row_group, int column)
{
    const nk_parquet_node *node = &file->columns[column].node;
    bool full =
        !file->columns[column].unsupported && node->kind != NK_PARQUET_LEAF && counts_outer_nulls(file);
    for (int i = 0; full && i < node->leaf_count; i++)
        full = nk_parquet_chunk_of(file, row_group, node->leaf + i)->null_count == 0;
    return full;
}
