/* A stream is a schema and then batches, each a header and a body. A file is a stream between two magic
 * words, with a footer that repeats the schema and says where the batches are. */
#include "format/ipc/file.h"

#include <inttypes.h>

#include "format/ipc/schema.h"

enum {
    FILE_HEAD = 8,
    FILE_TAIL = 4 + NK_IPC_MAGIC_SIZE,
};

/* A message's header, in scratch memory. */
typedef struct {
    nk_flat flat;
    nk_flat_table message;
    nk_flat_table header;
    int64_t kind; /* 0 at the end of a stream */
    int64_t body;
    int64_t body_size;
} envelope;

nk_status nk_ipc_fetch(nk_ctx *ctx, const nk_ipc_file *file, nk_arena *arena, int64_t offset, int64_t length,
                       const uint8_t **out)
{
    if (file->bytes) {
        if (ctx->control)
            atomic_fetch_add_explicit(&ctx->control->bytes_read, length, memory_order_relaxed);
        *out = file->bytes + offset;
        return NK_OK;
    }
    uint8_t *bytes;
    NK_ARENA_NEW(ctx, arena, bytes, length);
    *out = bytes;
    return nk_file_read(ctx, file->file, offset, length, bytes);
}

/* Metadata is parsed from a copy, which nobody else can change meanwhile. */
static nk_status read_flat(nk_ctx *ctx, const nk_ipc_file *file, int64_t offset, int64_t size, nk_flat *out)
{
    *out = (nk_flat){.size = size};
    NK_TRY(nk_ipc_fetch(ctx, file, &ctx->scratch, offset, size, &out->data));
    if (file->bytes)
        NK_ASSIGN_MEMORY(out->data, nk_arena_copy(ctx, &ctx->scratch, out->data, size));
    return NK_OK;
}

static nk_status damaged(nk_ctx *ctx, int64_t offset, const char *what)
{
    return NK_FAIL(ctx, NK_CORRUPT, "the message at byte %" PRId64 " %s", offset, what);
}

/* Before Arrow 0.15 a header's size came without the continuation mark. */
static nk_status read_envelope(nk_ctx *ctx, const nk_ipc_file *file, int64_t offset, envelope *out)
{
    *out = (envelope){0};
    const int64_t left = file->file->size - offset;
    nk_flat head;
    NK_TRY(read_flat(ctx, file, offset, NK_MIN(left, 8), &head));
    nk_bytes bytes = nk_bytes_of(head.data, head.size);
    int64_t size = nk_bytes_number(&bytes, 4);
    if (size == NK_IPC_CONTINUATION)
        size = nk_bytes_number(&bytes, 4);
    const int64_t prefix = bytes.next - head.data;
    if (left == 0 || (size == 0 && !bytes.failed))
        return NK_OK;
    if (bytes.failed || size > left - prefix)
        return damaged(ctx, offset, "is cut short");
    NK_TRY(read_flat(ctx, file, offset + prefix, size, &out->flat));
    out->message = nk_flat_root(&out->flat);
    out->header = nk_flat_child(out->message, NK_MESSAGE_HEADER);
    out->kind = nk_flat_integer(out->message, NK_MESSAGE_KIND, 1, 0);
    out->body = offset + prefix + size;
    out->body_size = nk_flat_integer(out->message, NK_MESSAGE_BODY, 8, 0);
    const int64_t version = nk_flat_integer(out->message, NK_MESSAGE_VERSION, 2, 0);
    if (out->flat.failed || !out->header.at || out->kind == 0 || out->body_size < 0)
        return damaged(ctx, offset, "has a damaged header");
    if (version != NK_IPC_V4 && version != NK_IPC_V5)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "its metadata is of version %" PRId64 ", not 4 or 5",
                       version + 1);
    return out->body_size > file->file->size - out->body ? damaged(ctx, offset, "is cut short") : NK_OK;
}

static bool says(nk_flat_table pair, int field, const char *text)
{
    const nk_flat_vector found = nk_flat_items(pair, field, 1);
    return found.count == (int64_t)strlen(text) &&
           strncasecmp((const char *)found.items, text, (size_t)found.count) == 0;
}

static nk_status read_codec(nk_ctx *ctx, const envelope *from, nk_flat_table batch, nk_codec *out)
{
    const nk_flat_table compression = nk_flat_child(batch, NK_BATCH_COMPRESSION);
    bool is_compressed = compression.at != 0;
    int64_t codec = nk_flat_integer(compression, NK_COMPRESSION_CODEC, 1, NK_IPC_LZ4);
    /* Arrow 0.17 named the codec here. */
    const nk_flat_vector pairs = nk_flat_items(from->message, NK_MESSAGE_METADATA, 4);
    for (int64_t i = 0; !is_compressed && i < pairs.count; i++) {
        const nk_flat_table pair = nk_flat_item(pairs, i);
        is_compressed = says(pair, NK_PAIR_KEY, "ARROW:experimental_compression");
        codec = says(pair, NK_PAIR_VALUE, "zstd") ? NK_IPC_ZSTD : NK_IPC_LZ4;
    }
    if ((codec != NK_IPC_LZ4 && codec != NK_IPC_ZSTD) ||
        nk_flat_integer(compression, NK_COMPRESSION_METHOD, 1, 0) != 0)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "its compression is neither LZ4 nor Zstandard");
    *out = !is_compressed ? NK_CODEC_NONE : codec == NK_IPC_LZ4 ? NK_CODEC_LZ4_FRAME : NK_CODEC_ZSTD;
    return NK_OK;
}

static nk_status read_message(nk_ctx *ctx, nk_ipc_file *file, const envelope *from, nk_flat_table batch,
                              nk_ipc_place needed, nk_ipc_message *out)
{
    *out = (nk_ipc_message){.rows = nk_flat_integer(batch, NK_BATCH_ROWS, 8, 0),
                            .body = from->body,
                            .body_size = from->body_size,
                            .horizon = file->is_stream ? from->body : INT64_MAX,
                            .has_union_bitmaps =
                                nk_flat_integer(from->message, NK_MESSAGE_VERSION, 2, 0) == NK_IPC_V4};
    NK_TRY(read_codec(ctx, from, batch, &out->codec));
    const nk_flat_vector nodes = nk_flat_items(batch, NK_BATCH_NODES, sizeof *out->nodes);
    const nk_flat_vector buffers = nk_flat_items(batch, NK_BATCH_BUFFERS, sizeof *out->buffers);
    const nk_flat_vector views = nk_flat_items(batch, NK_BATCH_VIEWS, sizeof(int64_t));
    if (from->flat.failed || !batch.at || out->rows < 0 || out->rows > NK_IPC_MAX_ROWS)
        return NK_FAIL(ctx, NK_CORRUPT, "its header is damaged");
    if (nodes.count < needed.nodes || views.count < needed.views)
        return NK_FAIL(ctx, NK_CORRUPT, "it has fewer fields than the schema");
    int64_t *view_buffers;
    NK_ARENA_ZEROED(ctx, &file->arena, view_buffers, needed.views + 1);
    for (int64_t i = 0; i < needed.views; i++)
        view_buffers[i + 1] = view_buffers[i] + (int64_t)NK_MIN(nk_load64(views.items + 8 * i), INT32_MAX);
    out->view_buffers = view_buffers;
    if (buffers.count < needed.buffers + view_buffers[needed.views] + out->has_union_bitmaps * needed.unions)
        return NK_FAIL(ctx, NK_CORRUPT, "it has fewer buffers than the schema needs");
    if (nodes.count)
        NK_ASSIGN_MEMORY(out->nodes, nk_arena_copy(ctx, &file->arena, nodes.items, nodes.count * 16));
    if (buffers.count)
        NK_ASSIGN_MEMORY(out->buffers, nk_arena_copy(ctx, &file->arena, buffers.items, buffers.count * 16));
    return NK_OK;
}

static nk_status check_node(nk_ctx *ctx, nk_ipc_node node, int64_t rows)
{
    if (node.length == rows && node.null_count <= rows)
        return NK_OK;
    return NK_FAIL(ctx, NK_CORRUPT, "it claims %" PRId64 " values and %" PRId64 " nulls for %" PRId64 " rows",
                   node.length, node.null_count, rows);
}

static nk_status add_batch(nk_ctx *ctx, nk_ipc_file *file, const envelope *from)
{
    if (file->batch_count == INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "it is past the limit of 2^31 batches");
    NK_RESERVE(ctx, file->batches, file->batch_capacity, file->batch_count + 1);
    nk_ipc_message *batch = &file->batches[file->batch_count];
    NK_TRY(read_message(ctx, file, from, from->header, file->places[file->column_count], batch));
    for (int i = 0; i < file->column_count; i++) {
        if (check_node(ctx, batch->nodes[file->places[i].nodes], batch->rows) != NK_OK) {
            nk_error_prefix(ctx, "column '%s'", file->root.children[i].schema.name);
            return NK_CORRUPT;
        }
    }
    file->batch_count++;
    return NK_OK;
}

static nk_ipc_dictionary *dictionary_of(const nk_ipc_file *file, int64_t id)
{
    for (int64_t low = 0, high = file->dictionary_count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (file->dictionaries[middle].field->id == id)
            return &file->dictionaries[middle];
        if (file->dictionaries[middle].field->id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

static nk_status add_part(nk_ctx *ctx, nk_ipc_file *file, const envelope *from)
{
    nk_ipc_dictionary *dictionary = dictionary_of(file, nk_flat_integer(from->header, NK_ENTRIES_ID, 8, 0));
    if (!dictionary)
        return NK_FAIL(ctx, NK_CORRUPT, "no field has its id");
    const bool is_delta = nk_flat_integer(from->header, NK_ENTRIES_IS_DELTA, 1, false);
    if (is_delta && dictionary->part_count == 0)
        return NK_FAIL(ctx, NK_CORRUPT, "it adds to a dictionary that has not begun");
    if (!is_delta && dictionary->part_count > 0 && !file->is_stream)
        return NK_FAIL(ctx, NK_CORRUPT, "it replaces a dictionary, which only a stream may do");
    NK_RESERVE(ctx, dictionary->parts, dictionary->part_capacity, dictionary->part_count + 1);
    nk_ipc_part *part = &dictionary->parts[dictionary->part_count];
    *part = (nk_ipc_part){.edition = is_delta ? part[-1].edition : dictionary->part_count,
                          .start = dictionary->part_count ? part[-1].start + part[-1].message.rows : 0};
    NK_TRY(read_message(ctx, file, from, nk_flat_child(from->header, NK_ENTRIES_BATCH), dictionary->size,
                        &part->message));
    NK_TRY(check_node(ctx, part->message.nodes[0], part->message.rows));
    if (part->start + part->message.rows > INT32_MAX)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "it takes a dictionary past the limit of 2^31 entries");
    dictionary->has_nulls |=
        part->message.nodes[0].null_count != 0 || dictionary->field->children->node->form == NK_FORM_NULL;
    dictionary->part_count++;
    return NK_OK;
}

/* `kind` is what it must be, or 0. `*next` is where it ends, or 0 if there is none. */
static nk_status add_message(nk_ctx *ctx, nk_ipc_file *file, int64_t offset, int64_t kind, int64_t *next,
                             int64_t *header_size)
{
    NK_SCRATCH_SCOPE(ctx);
    envelope found;
    NK_TRY(nk_ctx_check(ctx));
    NK_TRY(read_envelope(ctx, file, offset, &found));
    *next = found.body + found.body_size;
    *header_size = found.flat.size;
    if (kind == 0 && found.kind == 0)
        return NK_OK;
    const bool is_batch = found.kind == NK_IPC_RECORD_BATCH;
    if ((kind && found.kind != kind) || (!is_batch && found.kind != NK_IPC_DICTIONARY_BATCH))
        return damaged(ctx, offset, "is not the kind of batch that belongs there");
    const nk_status status = is_batch ? add_batch(ctx, file, &found) : add_part(ctx, file, &found);
    if (status != NK_OK && is_batch)
        nk_error_prefix(ctx, "batch %" PRId64, file->batch_count);
    else if (status != NK_OK)
        nk_error_prefix(ctx, "the dictionary at byte %" PRId64, offset);
    return status;
}

static nk_status read_stream(nk_ctx *ctx, nk_ipc_file *file, bool is_marked)
{
    file->is_stream = true;
    envelope first;
    const nk_status status = read_envelope(ctx, file, 0, &first);
    if ((status == NK_OK && first.kind != NK_IPC_SCHEMA) || (status == NK_CORRUPT && !is_marked))
        return NK_FAIL(ctx, NK_CORRUPT, "it is not an Arrow file or stream");
    NK_TRY(status);
    NK_TRY(nk_ipc_read_schema(ctx, first.header, file));
    int64_t header_size;
    for (int64_t next = first.body + first.body_size; next;)
        NK_TRY(add_message(ctx, file, next, 0, &next, &header_size));
    return NK_OK;
}

static nk_status add_blocks(nk_ctx *ctx, nk_ipc_file *file, nk_flat_vector blocks, int64_t kind)
{
    int64_t headers_left = file->file->size;
    for (int64_t i = 0; i < blocks.count; i++) {
        nk_ipc_block block;
        memcpy(&block, blocks.items + i * sizeof block, sizeof block);
        if (block.offset < FILE_HEAD || block.offset >= file->file->size)
            return NK_FAIL(ctx, NK_CORRUPT, "the footer lists a batch outside the file");
        int64_t end, header_size;
        NK_TRY(add_message(ctx, file, block.offset, kind, &end, &header_size));
        headers_left -= header_size;
        if (headers_left < 0)
            return NK_FAIL(ctx, NK_CORRUPT, "the footer lists more batches than the file can hold");
    }
    return NK_OK;
}

static nk_status read_footer(nk_ctx *ctx, nk_ipc_file *file)
{
    const int64_t end = file->file->size - FILE_TAIL;
    nk_flat tail = {0};
    if (end >= FILE_HEAD)
        NK_TRY(read_flat(ctx, file, end, FILE_TAIL, &tail));
    if (!tail.data || memcmp(tail.data + 4, NK_IPC_MAGIC, NK_IPC_MAGIC_SIZE) != 0)
        return NK_FAIL(ctx, NK_CORRUPT, "it has no footer: it was cut short, or is still being written");
    const int64_t size = nk_load32(tail.data);
    if (size > end - FILE_HEAD)
        return NK_FAIL(ctx, NK_CORRUPT, "its footer claims to be longer than the file");
    nk_flat flat;
    NK_TRY(read_flat(ctx, file, end - size, size, &flat));
    const nk_flat_table footer = nk_flat_root(&flat);
    const nk_flat_vector parts = nk_flat_items(footer, NK_FOOTER_DICTIONARIES, sizeof(nk_ipc_block));
    const nk_flat_vector batches = nk_flat_items(footer, NK_FOOTER_BATCHES, sizeof(nk_ipc_block));
    if (flat.failed)
        return NK_FAIL(ctx, NK_CORRUPT, "its footer is damaged");
    NK_TRY(nk_ipc_read_schema(ctx, nk_flat_child(footer, NK_FOOTER_SCHEMA), file));
    NK_TRY(add_blocks(ctx, file, parts, NK_IPC_DICTIONARY_BATCH));
    return add_blocks(ctx, file, batches, NK_IPC_RECORD_BATCH);
}

static bool starts_with(const nk_flat *head, const char *magic)
{
    return head->size >= (int64_t)strlen(magic) && memcmp(head->data, magic, strlen(magic)) == 0;
}

static nk_status read_headers(nk_ctx *ctx, nk_ipc_file *file)
{
    NK_SCRATCH_SCOPE(ctx);
    if (file->file->size == 0)
        return NK_FAIL(ctx, NK_CORRUPT, "it is empty");
    nk_flat head;
    NK_TRY(read_flat(ctx, file, 0, NK_MIN(file->file->size, FILE_HEAD), &head));
    if (starts_with(&head, NK_IPC_MAGIC))
        return read_footer(ctx, file);
    if (starts_with(&head, "FEA1"))
        return NK_FAIL(ctx, NK_UNSUPPORTED, "it is in Feather's first format, which is not Arrow's");
    if (starts_with(&head, "PAR1"))
        return NK_FAIL(ctx, NK_CORRUPT, "it is a Parquet file, not an Arrow file");
    return read_stream(ctx, file, starts_with(&head, "\xff\xff\xff\xff"));
}

nk_status nk_ipc_open(nk_ctx *ctx, const nk_filesystem *filesystem, const char *path, nk_ipc_file **out)
{
    NK_AUTO(nk_ipc_file) *file = NULL;
    NK_NEW(ctx, file, 1);
    *file = (nk_ipc_file){.lock = PTHREAD_MUTEX_INITIALIZER};
    NK_TRY(filesystem->open(ctx, filesystem, path, &file->file));
    file->bytes = file->file->view ? file->file->view(file->file) : NULL;
    const nk_status status = read_headers(ctx, file);
    if (status == NK_CORRUPT || status == NK_UNSUPPORTED)
        nk_error_prefix(ctx, "cannot read '%s'", file->file->path);
    NK_TRY(status);
    NK_TRY(nk_file_verify(ctx, file->file));
    *out = NK_MOVE(file);
    return NK_OK;
}

void nk_ipc_file_free(nk_ipc_file *file)
{
    if (!file)
        return;
    for (int64_t i = 0; i < file->dictionary_count; i++)
        nk_free(file->dictionaries[i].parts);
    nk_free(file->batches);
    nk_file_close(file->file);
    nk_arena_destroy(&file->arena);
    pthread_mutex_destroy(&file->lock);
    nk_free(file);
}

int64_t nk_ipc_last_part(const nk_ipc_dictionary *dictionary, const nk_ipc_message *message)
{
    int64_t low = 0;
    for (int64_t high = dictionary->part_count; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (dictionary->parts[middle].message.body <= message->horizon)
            low = middle + 1;
        else
            high = middle;
    }
    return low - 1;
}
