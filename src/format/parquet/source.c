/* Decoding a chunk's dictionary, which is its first page. */
#include "format/parquet/source.h"

#include "format/parquet/pages.h"
#include "format/parquet/plain.h"
#include "fs/remote.h"
#include "kernel/unpack.h"

enum {
    /* A shorter remote chunk is at hand, and passing over its pages costs less than a request for its index.
     */
    LEAST_INDEXED_REMOTE_BYTES = 8 << 20
};

nk_parquet_source nk_parquet_source_of(const nk_parquet_file *file, int row_group, int leaf, nk_type type)
{
    return (nk_parquet_source){.file = file,
                               .row_group = row_group,
                               .leaf = &file->leaves[leaf],
                               .chunk = nk_parquet_chunk_of(file, row_group, leaf),
                               .type = type,
                               .lock = PTHREAD_MUTEX_INITIALIZER};
}

void nk_parquet_source_destroy(nk_parquet_source *source)
{
    pthread_mutex_destroy(&source->lock);
    nk_arena_destroy(&source->arena);
}

nk_status nk_parquet_source_locations(nk_ctx *ctx, nk_parquet_source *source,
                                      const nk_parquet_locations **out)
{
    nk_status status = NK_OK;
    const bool is_short = source->chunk->end - source->chunk->start < LEAST_INDEXED_REMOTE_BYTES;
    pthread_mutex_lock(&source->lock);
    if (!source->has_locations && !(is_short && nk_file_is_remote(source->file->file))) {
        status = nk_parquet_read_locations(ctx, &source->arena, source->file, source->row_group,
                                           source->chunk, &source->locations);
        source->has_locations = status == NK_OK;
    }
    pthread_mutex_unlock(&source->lock);
    *out = &source->locations;
    return status;
}

static nk_status decode_booleans(nk_ctx *ctx, nk_arena *arena, nk_bytes bytes, nk_vector *entries)
{
    if (entries->length > 8 * nk_bytes_left(&bytes))
        return NK_FAIL(ctx, NK_CORRUPT, "its dictionary is too short for its entries");
    uint8_t *values;
    NK_ARENA_NEW(ctx, arena, values, entries->length);
    NK_KERNELS(nk_unpack_kernels)->spread_bits(bytes.next, 0, entries->length, values);
    entries->values = values;
    return NK_OK;
}

nk_status nk_parquet_source_entries(nk_ctx *ctx, const nk_parquet_source *source, nk_arena *arena,
                                    nk_vector *out)
{
    NK_AUTO_PAGES pages = {.file = source->file->file, .chunk = source->chunk};
    nk_parquet_page page;
    NK_TRY(nk_parquet_pages_header(ctx, &pages, source->chunk->start, false, &page));
    *out = nk_vector_flat(source->type, page.type == NK_PARQUET_DICTIONARY_PAGE ? page.count : 0, NULL, NULL);
    if (out->length == 0)
        return NK_OK;
    if (page.encoding != NK_PARQUET_PLAIN && page.encoding != NK_PARQUET_PLAIN_DICTIONARY)
        return NK_FAIL(ctx, NK_CORRUPT, "its dictionary is in encoding %d", page.encoding);
    nk_bytes bytes;
    NK_TRY(nk_parquet_pages_keep(ctx, &pages, &page, arena, &bytes));
    if (source->leaf->physical == NK_PARQUET_BOOLEAN)
        return decode_booleans(ctx, arena, bytes, out);
    nk_parquet_plain plain;
    NK_TRY(nk_parquet_plain_open(ctx, source->leaf, source->type, bytes, page.count, &plain));
    return nk_parquet_plain_read(ctx, arena, &plain, &(nk_rows){.count = page.count}, out);
}

/* The lock is held. */
static nk_status decode_entries(nk_ctx *ctx, nk_parquet_source *source)
{
    if (source->dictionary.id)
        return NK_OK;
    NK_TRY(nk_parquet_source_entries(ctx, source, &source->arena, &source->dictionary.entries));
    if (source->dictionary.entries.length == 0)
        return NK_FAIL(ctx, NK_CORRUPT, "a page refers to a dictionary, but there is none");
    source->dictionary.id = nk_dictionary_new_id();
    return NK_OK;
}

nk_status nk_parquet_source_prepare(nk_ctx *ctx, nk_parquet_source *source)
{
    if (!source->chunk->has_dictionary || pthread_mutex_trylock(&source->lock) != 0)
        return NK_OK;
    const nk_status status = decode_entries(ctx, source);
    pthread_mutex_unlock(&source->lock);
    /* Damage is reported, with its place, by the read that needs the dictionary. */
    return status == NK_NO_MEMORY ? status : NK_OK;
}

nk_status nk_parquet_source_dictionary(nk_ctx *ctx, nk_parquet_source *source, const nk_dictionary **out)
{
    pthread_mutex_lock(&source->lock);
    const nk_status status = decode_entries(ctx, source);
    pthread_mutex_unlock(&source->lock);
    *out = status == NK_OK ? &source->dictionary : NULL;
    return status;
}
