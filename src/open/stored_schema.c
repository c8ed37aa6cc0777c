/* The stored schema is the first message of an Arrow stream, in base64. */
#include "open/stored_schema.h"

#include "column/arrow_format.h"
#include "format/ipc/file.h"
#include "format/ipc/messages.h"
#include "fs/memory_file.h"

static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum {
    END_OF_STREAM_BYTES = 8
};

nk_status nk_stored_schema_encode(nk_ctx *ctx, nk_arena *arena, const struct ArrowSchema *schema,
                                  const char **out)
{
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_memory_output_open(ctx, &output));
    __attribute__((cleanup(nk_ipc_messages_destroy)))
    nk_ipc_messages messages = {output, schema, NK_CODEC_NONE, true};
    NK_TRY(nk_ipc_put_start(ctx, &messages));
    NK_TRY(nk_ipc_put_end(ctx, &messages));
    const uint8_t *bytes = nk_memory_output_bytes(output);
    const int64_t size = output->position - END_OF_STREAM_BYTES;
    char *text;
    NK_ARENA_NEW(ctx, arena, text, (size + 2) / 3 * 4 + 1);
    *out = text;
    for (int64_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (int i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (int i = 0; i < 4; i++)
            *text++ = at + i <= size ? DIGITS[group >> (18 - 6 * i) & 63] : '=';
    }
    *text = '\0';
    return NK_OK;
}

static int64_t decode(const char *text, int64_t length, uint8_t *out)
{
    uint8_t values[256];
    memset(values, 64, sizeof values);
    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)DIGITS[i]] = i;
    int64_t size = 0;
    uint32_t group = 0;
    for (int64_t at = 0, bits = 0; at < length && values[(uint8_t)text[at]] < 64; at++) {
        group = group << 6 | values[(uint8_t)text[at]];
        bits += 6;
        if (bits >= 8)
            out[size++] = (uint8_t)(group >> (bits -= 8));
    }
    return size;
}

static nk_status parse(nk_ctx *ctx, const char *text, int64_t length, nk_ipc_file **out)
{
    uint8_t *bytes;
    NK_SCRATCH(ctx, bytes, length);
    nk_file *file;
    NK_TRY(nk_memory_file_new(ctx, NK_STORED_SCHEMA_KEY, bytes, decode(text, length, bytes), &file));
    NK_AUTO_HANDOVER handover = nk_handover_of(file);
    return nk_ipc_open(ctx, &handover.base, NK_STORED_SCHEMA_KEY, out);
}

static bool may_have_lost_meaning(nk_type type)
{
    return type.id == NK_INT64 || (type.id == NK_TIMESTAMP && nk_type_zone(type));
}

static nk_status restore_time(nk_ctx *ctx, const struct ArrowSchema *stored, nk_type *type)
{
    nk_type wanted;
    NK_TRY(nk_arrow_import_type(ctx, stored, &wanted));
    if (type->id == NK_TIMESTAMP && wanted.id == NK_TIMESTAMP && nk_type_zone(wanted))
        type->detail = wanted.detail;
    else if (type->id == NK_INT64 && wanted.id == NK_DURATION)
        *type = wanted;
    return NK_OK;
}

static bool has_extension(const struct ArrowSchema *schema)
{
    const char *name;
    int64_t length;
    bool has = nk_arrow_metadata_find(schema->metadata, NK_EXTENSION_NAME, &name, &length);
    for (int64_t i = 0; !has && i < schema->n_children; i++)
        has = has_extension(schema->children[i]);
    return has;
}

static bool is_list(const nk_carried *node)
{
    return node->form == NK_FORM_LIST || node->form == NK_FORM_LIST_VIEW || node->form == NK_FORM_FIXED_LIST;
}

/* Whether Parquet gives back the very values that were written from `stored`, in whatever layout. */
static bool has_same_values(const nk_carried *found, const nk_carried *stored)
{
    const char *from = found->schema->format, *to = stored->schema->format;
    bool same = found->child_count == stored->child_count && stored->form != NK_FORM_DICTIONARY;
    if (found->form == NK_FORM_BYTES)
        same &= (stored->form == NK_FORM_BYTES || stored->form == NK_FORM_VIEW) &&
                found->is_text == stored->is_text;
    else if (is_list(found))
        same &= is_list(stored);
    else if (strncmp(from, "ts", 2) == 0)
        same &= strncmp(from, to, strlen("tsu:")) == 0;
    else
        same &= strcmp(from, to) == 0 || (strcmp(from, "l") == 0 && strncmp(to, "tD", 2) == 0);
    for (int i = 0; same && i < found->child_count; i++)
        same = has_same_values(&found->children[i], &stored->children[i]);
    return same;
}

static nk_status restore_extension(nk_ctx *ctx, const struct ArrowSchema *stored, nk_type *type)
{
    struct ArrowSchema schema;
    nk_type found, wanted;
    NK_TRY(nk_type_carry(ctx, stored, &wanted));
    NK_TRY(nk_arrow_export_type(ctx, *type, &schema));
    const nk_status status = nk_type_carry(ctx, &schema, &found);
    schema.release(&schema);
    if (status == NK_OK && has_same_values(nk_type_carried(found), nk_type_carried(wanted)))
        *type = wanted;
    return status;
}

static nk_status restore_column(nk_ctx *ctx, const struct ArrowSchema *stored, int column,
                                bool all_extensions, nk_dataset **dataset)
{
    const nk_type found = nk_dataset_fields(*dataset)[column].type;
    nk_type wanted = found;
    if (nk_dataset_unsupported(*dataset, column))
        return NK_OK;
    if ((all_extensions || found.id == NK_CARRIED) && has_extension(stored))
        NK_TRY(restore_extension(ctx, stored, &wanted));
    else if (may_have_lost_meaning(found))
        NK_TRY(restore_time(ctx, stored, &wanted));
    if (nk_type_equal(found, wanted))
        return NK_OK;
    NK_AUTO(nk_dataset) *old = NULL;
    NK_TRY(nk_dataset_retype(ctx, *dataset, column, wanted, &old));
    nk_dataset *retyped = old;
    old = *dataset;
    *dataset = retyped;
    return NK_OK;
}

nk_status nk_stored_schema_restore(nk_ctx *ctx, bool all_extensions, nk_dataset **dataset)
{
    NK_SCRATCH_SCOPE(ctx);
    const char *text;
    int64_t length;
    if (!nk_dataset_metadata(*dataset, NK_STORED_SCHEMA_KEY, &text, &length))
        return NK_OK;
    NK_AUTO(nk_ipc_file) *stored = NULL;
    const nk_status status = parse(ctx, text, length, &stored);
    if (status != NK_OK)
        return status == NK_CORRUPT || status == NK_UNSUPPORTED ? NK_OK : status;
    for (int i = 0; stored->column_count == nk_dataset_column_count(*dataset) && i < stored->column_count;
         i++)
        NK_TRY(restore_column(ctx, &stored->root.children[i].schema, i, all_extensions, dataset));
    return NK_OK;
}
