/* A file is its magic number, row groups each followed by its Bloom filters, all the column indexes, all the
 * offset indexes, and the footer. The numbers of fields are those of parquet.thrift. */
#include "format/parquet/write/footer.h"

#include "cluster/cluster.h"
#include "format/share.h"

static const char MAGIC[4] = {'P', 'A', 'R', '1'};

static const int CODECS[] = {
    [NK_CODEC_NONE] = 0,       [NK_CODEC_SNAPPY] = 1, [NK_CODEC_GZIP] = 2,      [NK_CODEC_BROTLI] = 4,
    [NK_CODEC_LZ4_HADOOP] = 5, [NK_CODEC_ZSTD] = 6,   [NK_CODEC_LZ4_BLOCK] = 7,
};

typedef struct {
    int64_t slots;
    int64_t nulls;
    int64_t uncompressed_size;
    int64_t coded_pages;
    nk_written_bounds bounds;
} totals;

static totals totals_of(const nk_written_leaf *leaf, const nk_written_chunk *chunk)
{
    totals sum = {.uncompressed_size =
                      chunk->dictionary.first ? chunk->dictionary.first->uncompressed_size : 0};
    for (const nk_written_page *page = chunk->data.first; page; page = page->next) {
        sum.slots += page->slots;
        sum.nulls += page->nulls;
        sum.uncompressed_size += page->uncompressed_size;
        sum.coded_pages += page->is_coded;
        nk_written_bounds_widen(leaf, &sum.bounds, &page->bounds);
    }
    return sum;
}

static void emit_bound(nk_emitter *out, int id, const nk_string *bound)
{
    nk_emit_binary(out, id, nk_string_data(bound), bound->length);
}

static void emit_statistics(nk_emitter *out, const nk_written_leaf *leaf, const totals *sum)
{
    const nk_written_bounds *bounds = &sum->bounds;
    const bool is_known = bounds->state == NK_BOUNDS_KNOWN;
    nk_emit_begin(out, 12);
    if (is_known && (leaf->order == NK_ORDER_SIGNED || leaf->order == NK_ORDER_FLOAT)) {
        emit_bound(out, 1, &bounds->max); /* for old readers, which compare everything as signed */
        emit_bound(out, 2, &bounds->min);
    }
    nk_emit_int64(out, 3, sum->nulls);
    if (is_known) {
        emit_bound(out, 5, &bounds->max);
        emit_bound(out, 6, &bounds->min);
        nk_emit_bool(out, 7, bounds->max_is_exact);
        nk_emit_bool(out, 8, bounds->min_is_exact);
    }
    nk_emit_end(out);
}

static void emit_page_counts(nk_emitter *out, int data_type, const nk_written_chunk *chunk, const totals *sum)
{
    const int64_t kinds[][3] = {
        {2, NK_PARQUET_PLAIN, chunk->dictionary.count},
        {data_type, NK_PARQUET_RLE_DICTIONARY, sum->coded_pages},
        {data_type, NK_PARQUET_PLAIN, chunk->data.count - sum->coded_pages},
    };
    nk_emit_list(out, 13, NK_THRIFT_STRUCT, (kinds[0][2] > 0) + (kinds[1][2] > 0) + (kinds[2][2] > 0));
    for (int kind = 0; kind < NK_COUNT(kinds); kind++) {
        if (kinds[kind][2] == 0)
            continue;
        nk_emit_begin(out, NK_ELEMENT);
        for (int i = 0; i < 3; i++)
            nk_emit_int32(out, 1 + i, kinds[kind][i]);
        nk_emit_end(out);
    }
}

static void emit_metadata(nk_emitter *out, const nk_written_schema *schema, const nk_written_leaf *leaf,
                          const nk_written_chunk *chunk, const totals *sum, int64_t start,
                          int64_t bloom_start)
{
    nk_emit_begin(out, NK_ELEMENT);
    nk_emit_int32(out, 1, leaf->physical);
    nk_emit_list(out, 2, NK_THRIFT_I32, sum->coded_pages ? 3 : 2);
    nk_emit_int32(out, NK_ELEMENT, NK_PARQUET_PLAIN);
    nk_emit_int32(out, NK_ELEMENT, NK_PARQUET_RLE);
    if (sum->coded_pages)
        nk_emit_int32(out, NK_ELEMENT, NK_PARQUET_RLE_DICTIONARY);
    nk_emit_list(out, 3, NK_THRIFT_BINARY, leaf->depth);
    for (int i = 0; i < leaf->depth; i++)
        nk_emit_text(out, NK_ELEMENT, leaf->names[i]);
    nk_emit_int32(out, 4, CODECS[leaf->options.codec]);
    nk_emit_int64(out, 5, sum->slots);
    nk_emit_int64(out, 6, sum->uncompressed_size);
    nk_emit_int64(out, 7, chunk->dictionary.size + chunk->data.size);
    nk_emit_int64(out, 9, start + chunk->dictionary.size);
    if (chunk->dictionary.first)
        nk_emit_int64(out, 11, start);
    if (leaf->options.statistics)
        emit_statistics(out, leaf, sum);
    emit_page_counts(out, schema->options.second_page_version ? 3 : 0, chunk, sum);
    if (chunk->bloom.first) {
        nk_emit_int64(out, 14, bloom_start);
        nk_emit_int32(out, 15, chunk->bloom.size);
    }
    nk_emit_end(out);
}

/* 1 if the pages' bounds ascend, 2 if they descend, else 0; -1 if a page with values has no bounds. */
static int boundary_order(const nk_written_leaf *leaf, const nk_written_pages *pages)
{
    bool ascends = true;
    bool descends = true;
    const nk_written_bounds *previous = NULL;
    for (const nk_written_page *page = pages->first; page; page = page->next) {
        if (page->nulls == page->slots)
            continue;
        if (page->bounds.state != NK_BOUNDS_KNOWN)
            return -1;
        if (previous) {
            const int low = nk_written_bounds_compare(leaf, &page->bounds.min, &previous->min);
            const int high = nk_written_bounds_compare(leaf, &page->bounds.max, &previous->max);
            ascends &= low >= 0 && high >= 0;
            descends &= low <= 0 && high <= 0;
        }
        previous = &page->bounds;
    }
    return ascends ? 1 : descends ? 2 : 0;
}

static void emit_column_index(nk_emitter *out, const nk_written_leaf *leaf, const nk_written_pages *pages)
{
    const int order = leaf->options.statistics ? boundary_order(leaf, pages) : -1;
    if (order < 0)
        return;
    nk_emit_begin(out, NK_ELEMENT);
    nk_emit_list(out, 1, NK_THRIFT_TRUE, pages->count);
    for (const nk_written_page *page = pages->first; page; page = page->next)
        nk_emit_bool(out, NK_ELEMENT, page->nulls == page->slots);
    nk_emit_list(out, 2, NK_THRIFT_BINARY, pages->count);
    for (const nk_written_page *page = pages->first; page; page = page->next)
        emit_bound(out, NK_ELEMENT, &page->bounds.min);
    nk_emit_list(out, 3, NK_THRIFT_BINARY, pages->count);
    for (const nk_written_page *page = pages->first; page; page = page->next)
        emit_bound(out, NK_ELEMENT, &page->bounds.max);
    nk_emit_int32(out, 4, order);
    nk_emit_list(out, 5, NK_THRIFT_I64, pages->count);
    for (const nk_written_page *page = pages->first; page; page = page->next)
        nk_emit_int64(out, NK_ELEMENT, page->nulls);
    nk_emit_end(out);
}

static void emit_offset_index(nk_emitter *out, const nk_written_pages *pages, int64_t start)
{
    int64_t row = 0;
    nk_emit_begin(out, NK_ELEMENT);
    nk_emit_list(out, 1, NK_THRIFT_STRUCT, pages->count);
    for (const nk_written_page *page = pages->first; page; page = page->next) {
        nk_emit_begin(out, NK_ELEMENT);
        nk_emit_int64(out, 1, start);
        nk_emit_int32(out, 2, page->size);
        nk_emit_int64(out, 3, row);
        nk_emit_end(out);
        start += page->size;
        row += page->rows;
    }
    nk_emit_end(out);
}

static nk_status add_chunk(nk_ctx *ctx, const nk_written_schema *schema, nk_written_footer *footer,
                           int column, const nk_written_chunk *chunk, int64_t bloom_start)
{
    const nk_written_leaf *leaf = &schema->leaves[column];
    const nk_written_footer before = *footer;
    const totals sum = totals_of(leaf, chunk);
    nk_emitter out = {ctx, &footer->metadata};
    emit_metadata(&out, schema, leaf, chunk, &sum, footer->position, bloom_start);
    if (schema->options.page_index) {
        out.bytes = &footer->column_indexes;
        emit_column_index(&out, leaf, &chunk->data);
        out.bytes = &footer->offset_indexes;
        emit_offset_index(&out, &chunk->data, footer->position + chunk->dictionary.size);
    }
    footer->chunks[footer->group_count * schema->leaf_count + column] = (nk_written_chunk_entry){
        .metadata = footer->metadata.length - before.metadata.length,
        .column_index = footer->column_indexes.length - before.column_indexes.length,
        .offset_index = footer->offset_indexes.length - before.offset_indexes.length,
    };
    footer->groups[footer->group_count].uncompressed_size += sum.uncompressed_size;
    footer->position += chunk->dictionary.size + chunk->data.size;
    return nk_emit_status(&out);
}

void nk_written_footer_share(nk_ctx *ctx, nk_written_footer *footer, const nk_output *output)
{
    nk_share_set_head(output->share, MAGIC, sizeof MAGIC);
    footer->is_shared = true;
    footer->position = nk_rank(ctx) == 0 ? sizeof MAGIC : 0;
}

nk_status nk_written_footer_add(nk_ctx *ctx, const nk_written_schema *schema, nk_written_footer *footer,
                                int64_t rows, nk_written_chunk *chunks, nk_written_pages *out)
{
    NK_RESERVE(ctx, footer->groups, footer->group_capacity, footer->group_count + 1);
    NK_RESERVE(ctx, footer->chunks, footer->chunk_capacity, (footer->group_count + 1) * schema->leaf_count);
    if (footer->position == 0 && !footer->is_shared) {
        NK_TRY(nk_written_pages_add_raw(ctx, out, MAGIC, sizeof MAGIC));
        footer->position = sizeof MAGIC;
    }
    nk_written_group_entry *group = &footer->groups[footer->group_count];
    *group = (nk_written_group_entry){.rows = rows, .start = footer->position};
    for (int i = 0; i < schema->leaf_count; i++)
        group->size += chunks[i].dictionary.size + chunks[i].data.size;
    int64_t end = group->start + group->size;
    for (int i = 0; i < schema->leaf_count; i++) {
        NK_TRY(add_chunk(ctx, schema, footer, i, &chunks[i], end));
        end += chunks[i].bloom.size;
        nk_written_pages_join(out, &chunks[i].dictionary);
        nk_written_pages_join(out, &chunks[i].data);
    }
    for (int i = 0; i < schema->leaf_count; i++)
        nk_written_pages_join(out, &chunks[i].bloom);
    footer->position = end;
    footer->rows += rows;
    footer->group_count++;
    return NK_OK;
}

/* `next` is where the chunk's parts start: in the footer's buffer, and for its indexes in the file. */
static void emit_chunk(nk_emitter *out, const nk_written_footer *footer, const nk_written_chunk_entry *chunk,
                       nk_written_chunk_entry *next)
{
    nk_emit_begin(out, NK_ELEMENT);
    nk_emit_int64(out, 2, 0);
    nk_emit_field(out, 3, NK_THRIFT_STRUCT);
    nk_emit_raw(out, footer->metadata.data + next->metadata, chunk->metadata);
    if (chunk->offset_index) {
        nk_emit_int64(out, 4, next->offset_index);
        nk_emit_int32(out, 5, chunk->offset_index);
    }
    if (chunk->column_index) {
        nk_emit_int64(out, 6, next->column_index);
        nk_emit_int32(out, 7, chunk->column_index);
    }
    nk_emit_end(out);
    next->metadata += chunk->metadata;
    next->column_index += chunk->column_index;
    next->offset_index += chunk->offset_index;
}

static void emit_sort_keys(nk_emitter *out, const nk_parquet_write_options *options)
{
    nk_emit_list(out, 4, NK_THRIFT_STRUCT, options->sort_key_count);
    for (int64_t i = 0; i < options->sort_key_count; i++) {
        nk_emit_begin(out, NK_ELEMENT);
        nk_emit_int32(out, 1, options->sort_keys[i].leaf);
        nk_emit_bool(out, 2, options->sort_keys[i].descending);
        nk_emit_bool(out, 3, options->sort_keys[i].nulls_first);
        nk_emit_end(out);
    }
}

static void emit_groups(nk_emitter *out, const nk_written_schema *schema, const nk_written_footer *footer)
{
    nk_written_chunk_entry next = {0, footer->position, footer->position + footer->column_indexes.length};
    nk_emit_list(out, 4, NK_THRIFT_STRUCT, footer->group_count);
    for (int64_t g = 0; g < footer->group_count; g++) {
        const nk_written_group_entry *group = &footer->groups[g];
        nk_emit_begin(out, NK_ELEMENT);
        nk_emit_list(out, 1, NK_THRIFT_STRUCT, schema->leaf_count);
        for (int i = 0; i < schema->leaf_count; i++)
            emit_chunk(out, footer, &footer->chunks[g * schema->leaf_count + i], &next);
        nk_emit_int64(out, 2, group->uncompressed_size);
        nk_emit_int64(out, 3, group->rows);
        if (schema->options.sort_key_count)
            emit_sort_keys(out, &schema->options);
        nk_emit_int64(out, 5, group->start);
        nk_emit_int64(out, 6, group->size);
        nk_emit_end(out);
    }
}

nk_status nk_written_footer_write(nk_ctx *ctx, const nk_written_schema *schema,
                                  const nk_written_footer *footer, int64_t property_count,
                                  const nk_parquet_property *properties, nk_output *output)
{
    NK_AUTO_EMITTED bytes = {0};
    nk_emitter out = {ctx, &bytes};
    if (footer->position == 0)
        nk_emit_raw(&out, MAGIC, sizeof MAGIC);
    nk_emit_raw(&out, footer->column_indexes.data, footer->column_indexes.length);
    nk_emit_raw(&out, footer->offset_indexes.data, footer->offset_indexes.length);
    const int64_t start = bytes.length;

    nk_emit_begin(&out, NK_ELEMENT);
    nk_emit_int32(&out, 1, 2);
    nk_emit_list(&out, 2, NK_THRIFT_STRUCT, schema->element_count);
    nk_emit_raw(&out, schema->elements.data, schema->elements.length);
    nk_emit_int64(&out, 3, footer->rows);
    emit_groups(&out, schema, footer);
    if (property_count > 0)
        nk_emit_list(&out, 5, NK_THRIFT_STRUCT, property_count);
    for (int64_t i = 0; i < property_count; i++) {
        nk_emit_begin(&out, NK_ELEMENT);
        nk_emit_text(&out, 1, properties[i].key);
        nk_emit_text(&out, 2, properties[i].value);
        nk_emit_end(&out);
    }
    nk_emit_text(&out, 6, schema->options.created_by);
    nk_emit_list(&out, 7, NK_THRIFT_STRUCT, schema->leaf_count);
    for (int i = 0; i < schema->leaf_count; i++)
        nk_emit_choice(&out, NK_ELEMENT, 1); /* bounds follow the order of the type */
    nk_emit_end(&out);

    if (bytes.length - start > INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the footer would pass 2 GiB; use larger row groups");
    nk_emit_raw(&out, &(uint32_t){(uint32_t)(bytes.length - start)}, sizeof(uint32_t));
    nk_emit_raw(&out, MAGIC, sizeof MAGIC);
    NK_TRY(nk_emit_status(&out));
    return nk_output_append(ctx, output, bytes.data, bytes.length);
}

void nk_written_footer_clear(nk_written_footer *footer)
{
    nk_free(footer->groups);
    nk_free(footer->chunks);
    nk_emitted_destroy(&footer->metadata);
    nk_emitted_destroy(&footer->column_indexes);
    nk_emitted_destroy(&footer->offset_indexes);
    *footer = (nk_written_footer){0};
}
