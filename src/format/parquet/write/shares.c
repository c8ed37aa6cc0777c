/* Each rank corrects the offsets in its own part of the footer, and sends that to rank 0, which strings the
 * parts together. The numbers of fields are those of parquet.thrift. */
#include "format/parquet/write/shares.h"

#include "cluster/channel.h"
#include "cluster/collectives.h"
#include "format/share.h"

enum {
    METADATA_OFFSETS = 1 << 9 | 1 << 11 | 1 << 14, /* of the data, the dictionary and the Bloom filter */
    LOCATION_OFFSETS = 1 << 1,
};

typedef struct {
    nk_emitter out;
    const uint8_t *copied; /* the old bytes before this are in `out` */
    int64_t shift;
} rewriting;

static void copy_up_to(rewriting *self, const uint8_t *end)
{
    nk_emit_raw(&self->out, self->copied, end - self->copied);
    self->copied = end;
}

static void shift_fields(rewriting *self, const nk_thrift *value, uint32_t ids)
{
    NK_THRIFT_FIELDS (field, value) {
        if (!(ids >> field.id & 1)) {
            nk_thrift_skip(&field);
            continue;
        }
        copy_up_to(self, field.bytes->next);
        nk_emit_int64(&self->out, NK_ELEMENT, nk_thrift_integer(&field) + self->shift);
        self->copied = field.bytes->next;
    }
}

/* Both rewrite the struct at the start of `old`, and return its new length. */
static int64_t shift_metadata(rewriting *self, nk_bytes *old)
{
    const int64_t before = self->out.bytes->length;
    const nk_thrift root = nk_thrift_root(old);
    shift_fields(self, &root, METADATA_OFFSETS);
    copy_up_to(self, old->next);
    return self->out.bytes->length - before;
}

static int64_t shift_offset_index(rewriting *self, nk_bytes *old)
{
    const int64_t before = self->out.bytes->length;
    const nk_thrift root = nk_thrift_root(old);
    NK_THRIFT_FIELDS (field, &root) {
        const nk_thrift location = nk_thrift_list(&field);
        for (int64_t i = 0; i < location.count; i++)
            shift_fields(self, &location, LOCATION_OFFSETS);
    }
    copy_up_to(self, old->next);
    return self->out.bytes->length - before;
}

static nk_status shift_footer(nk_ctx *ctx, int64_t chunk_count, nk_written_footer *footer, int64_t shift)
{
    NK_AUTO_EMITTED old_metadata = footer->metadata;
    NK_AUTO_EMITTED old_indexes = footer->offset_indexes;
    footer->metadata = footer->offset_indexes = (nk_emitted){0};
    rewriting metadata = {{ctx, &footer->metadata}, old_metadata.data, shift};
    rewriting indexes = {{ctx, &footer->offset_indexes}, old_indexes.data, shift};
    for (int64_t i = 0; i < chunk_count; i++) {
        nk_written_chunk_entry *chunk = &footer->chunks[i];
        nk_bytes old = nk_bytes_of(metadata.copied, chunk->metadata);
        chunk->metadata = shift_metadata(&metadata, &old);
        if (chunk->offset_index) {
            old = nk_bytes_of(indexes.copied, chunk->offset_index);
            chunk->offset_index = shift_offset_index(&indexes, &old);
        }
    }
    for (int64_t i = 0; i < footer->group_count; i++)
        footer->groups[i].start += shift;
    NK_TRY(nk_emit_status(&metadata.out));
    return nk_emit_status(&indexes.out);
}

/* What a letter starts with. The lists and the buffers follow, in this order. */
typedef struct {
    int64_t rows;
    int64_t group_count;
    int64_t metadata;
    int64_t column_indexes;
    int64_t offset_indexes;
} part_head;

static nk_status send_part(nk_ctx *ctx, int channel, int64_t chunk_count, const nk_written_footer *footer)
{
    const part_head head = {footer->rows, footer->group_count, footer->metadata.length,
                            footer->column_indexes.length, footer->offset_indexes.length};
    NK_AUTO_EMITTED letter = {0};
    nk_emitter out = {ctx, &letter};
    nk_emit_raw(&out, &head, sizeof head);
    nk_emit_raw(&out, footer->groups, head.group_count * (int64_t)sizeof *footer->groups);
    nk_emit_raw(&out, footer->chunks, chunk_count * (int64_t)sizeof *footer->chunks);
    nk_emit_raw(&out, footer->metadata.data, head.metadata);
    nk_emit_raw(&out, footer->column_indexes.data, head.column_indexes);
    nk_emit_raw(&out, footer->offset_indexes.data, head.offset_indexes);
    NK_TRY(nk_emit_status(&out));
    return nk_channel_send(ctx, channel, 0, 0, 0, letter.data, letter.length);
}

static void take_into(nk_bytes *part, void *to, int64_t size)
{
    memcpy(to, nk_bytes_take(part, (uint64_t)size).next, (size_t)size);
}

static nk_status take_onto(nk_ctx *ctx, nk_bytes *part, nk_emitted *to, int64_t size)
{
    nk_emitter out = {ctx, to};
    nk_emit_raw(&out, nk_bytes_take(part, (uint64_t)size).next, size);
    return nk_emit_status(&out);
}

static nk_status add_part(nk_ctx *ctx, int64_t leaves, nk_written_footer *footer, nk_bytes part)
{
    part_head head;
    take_into(&part, &head, sizeof head);
    if (head.group_count == 0)
        return NK_OK;
    const int64_t before = footer->group_count;
    NK_RESERVE(ctx, footer->groups, footer->group_capacity, before + head.group_count);
    NK_RESERVE(ctx, footer->chunks, footer->chunk_capacity, (before + head.group_count) * leaves + 1);
    take_into(&part, footer->groups + before, head.group_count * (int64_t)sizeof *footer->groups);
    take_into(&part, footer->chunks + before * leaves,
              head.group_count * leaves * (int64_t)sizeof *footer->chunks);
    footer->rows += head.rows;
    footer->group_count += head.group_count;
    NK_TRY(take_onto(ctx, &part, &footer->metadata, head.metadata));
    NK_TRY(take_onto(ctx, &part, &footer->column_indexes, head.column_indexes));
    return take_onto(ctx, &part, &footer->offset_indexes, head.offset_indexes);
}

nk_status nk_written_footer_unite(nk_ctx *ctx, const nk_written_schema *schema, nk_written_footer *footer,
                                  nk_share *share)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t chunk_count = footer->group_count * schema->leaf_count;
    int64_t shift;
    NK_TRY(nk_share_settle(ctx, share, &shift, &footer->position));
    const int channel = nk_channel_open(ctx);
    if (nk_rank(ctx) > 0) {
        NK_TRY(shift_footer(ctx, chunk_count, footer, shift));
        return send_part(ctx, channel, chunk_count, footer);
    }
    nk_bytes *parts;
    NK_SCRATCH(ctx, parts, nk_ranks(ctx));
    for (int i = 1; i < nk_ranks(ctx); i++) {
        int from;
        nk_bytes part;
        NK_TRY(nk_await_letter(ctx, channel, &from, &part));
        parts[from] = part;
    }
    for (int rank = 1; rank < nk_ranks(ctx); rank++)
        NK_TRY(add_part(ctx, schema->leaf_count, footer, parts[rank]));
    return NK_OK;
}
