/* The names of types, and the registering of a host's own. */
#include <stdio.h>
#include <stdlib.h>

#include "api/api.h"
#include "column/arrow_format.h"

static bool is_named(nk_type type, const char *name)
{
    char own[NK_TYPE_NAME_SIZE];
    return strcmp(nk_type_name(type, own), name) == 0;
}

static bool parse_decimal(const char *name, nk_type *out)
{
    static const char start[] = "decimal(";
    char *rest;
    if (strncmp(name, start, strlen(start)) != 0)
        return false;
    const long precision = strtol(name + strlen(start), &rest, 10);
    const long scale = *rest == ',' ? strtol(rest + 1, &rest, 10) : -1;
    *out = nk_type_decimal((int)precision, (int)scale);
    return strcmp(rest, ")") == 0 && precision >= 1 && precision <= NK_MAX_DECIMAL_PRECISION && scale >= 0 &&
           scale <= precision;
}

/* The name with its zone left out, and that zone or "". */
static void split_zone(const char *name, char bare[static NK_TYPE_NAME_SIZE],
                       char zone[static NK_TYPE_NAME_SIZE])
{
    const size_t length = strlen(name);
    const char *comma =
        length < NK_TYPE_NAME_SIZE && length && name[length - 1] == ']' ? strchr(name, ',') : NULL;
    const char *start = comma ? comma + 1 + strspn(comma + 1, " ") : "]";
    (void)snprintf(zone, NK_TYPE_NAME_SIZE, "%.*s", (int)strlen(start) - 1, start);
    (void)snprintf(bare, NK_TYPE_NAME_SIZE, "%.*s%s", (int)(comma ? (size_t)(comma - name) : length), name,
                   comma ? "]" : "");
}

static nk_status parse_built_in(nk_ctx *ctx, const char *name, nk_type *out, bool *found)
{
    char bare[NK_TYPE_NAME_SIZE];
    char zone[NK_TYPE_NAME_SIZE];
    split_zone(name, bare, zone);
    *found = true;
    for (int id = 0; id < NK_CARRIED; id++) {
        const int units = id == NK_TIMESTAMP || id == NK_DURATION ? NK_NANOSECOND + 1 : id != NK_DECIMAL;
        for (int unit = 0; unit < units; unit++) {
            *out = (nk_type){.id = (uint8_t)id, .unit = (uint8_t)unit};
            if (is_named(*out, id == NK_TIMESTAMP ? bare : name))
                return id == NK_TIMESTAMP ? nk_type_timestamp(ctx, (nk_time_unit)unit, zone, out) : NK_OK;
        }
    }
    *found = parse_decimal(name, out);
    return NK_OK;
}

nk_status nk_api_parse_type(nk_api_call *call, const char *name, nk_type *out)
{
    bool found;
    NK_TRY(parse_built_in(&call->ctx, name, out, &found));
    if (found)
        return NK_OK;
    NK_AUTO_NAMES names = {0};
    NK_TRY(nk_session_names(&call->ctx, call->session, &names));
    const nk_named *entry = nk_names_find(&names, NK_NAMED_TYPE, name);
    if (!entry)
        return NK_FAIL(&call->ctx, NK_INVALID,
                       "there is no type '%.100s'; some are int64, float64, string and timestamp[us, UTC]",
                       name);
    *out = entry->type;
    return NK_OK;
}

nk_status nk_api_type_name(nk_api_call *call, nk_type type, char name[static NK_TYPE_NAME_SIZE])
{
    nk_type_name(type, name);
    if (type.id != NK_CARRIED)
        return NK_OK;
    NK_AUTO_NAMES names = {0};
    NK_TRY(nk_session_names(&call->ctx, call->session, &names));
    for (int64_t i = names.count - 1; i >= 0; i--) {
        if (names.entries[i]->kind == NK_NAMED_TYPE && nk_type_equal(names.entries[i]->type, type))
            (void)snprintf(name, NK_TYPE_NAME_SIZE, "%s", names.entries[i]->name);
    }
    return NK_OK;
}

/* An extension type and its storage have one layout, but for the engine's strings, whose offsets are always
 * 64 bits wide. */

static nk_status pass_on(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                         struct ArrowArray *arguments, struct ArrowArray *out)
{
    *out = arguments[0];
    arguments[0].release = NULL;
    return NK_OK;
}

typedef struct {
    struct ArrowArray original;
    const void *buffers[3];
    int64_t offsets[];
} resized_strings;

static void release_resized(struct ArrowArray *array)
{
    resized_strings *parts = array->private_data;
    parts->original.release(&parts->original);
    nk_free(parts);
    array->release = NULL;
}

static nk_status resize_offsets(nk_ctx *ctx, struct ArrowArray *strings, bool widen, struct ArrowArray *out)
{
    const int64_t count = strings->offset + strings->length + 1;
    const void *from = strings->buffers[1];
    if (!widen && ((const int64_t *)from)[count - 1] > INT32_MAX)
        return NK_FAIL(ctx, NK_OVERFLOW, "a batch has more than 2 GiB of text");
    resized_strings *parts;
    NK_ASSIGN_MEMORY(parts, nk_alloc(ctx, (int64_t)(sizeof *parts + count * sizeof(int64_t)), 1));
    *parts = (resized_strings){*strings, {strings->buffers[0], parts->offsets, strings->buffers[2]}};
    for (int64_t i = 0; i < count; i++) {
        if (widen)
            parts->offsets[i] = ((const int32_t *)from)[i];
        else
            ((int32_t *)parts->offsets)[i] = (int32_t)((const int64_t *)from)[i];
    }
    *out = *strings;
    out->buffers = parts->buffers;
    out->release = release_resized;
    out->private_data = parts;
    strings->release = NULL;
    return NK_OK;
}

static nk_status narrow_offsets(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                                struct ArrowArray *arguments, struct ArrowArray *out)
{
    return resize_offsets(ctx, arguments, false, out);
}

static nk_status widen_offsets(nk_ctx *ctx, void *data, int64_t count, const int64_t *offsets,
                               struct ArrowArray *arguments, struct ArrowArray *out)
{
    return resize_offsets(ctx, arguments, true, out);
}

static nk_status define_conversions(nk_api_call *call, const char *name, const struct ArrowSchema *schema,
                                    nk_type type)
{
    struct ArrowSchema plain = *schema;
    plain.metadata = NULL;
    nk_type storage;
    NK_TRY(schema->dictionary ? nk_type_carry(&call->ctx, &plain, &storage)
                              : nk_arrow_import_type(&call->ctx, &plain, &storage));
    const bool narrow = strcmp(schema->format, "u") == 0 || strcmp(schema->format, "z") == 0;
    char reverse[NK_TYPE_NAME_SIZE];
    (void)snprintf(reverse, sizeof reverse, "%s_storage", name);
    NK_TRY(nk_api_define_function(
        call, &(nk_user_function){reverse, 1, {type}, storage, .compute = narrow ? widen_offsets : pass_on}));
    return nk_api_define_function(
        call, &(nk_user_function){name, 1, {storage}, type, .compute = narrow ? narrow_offsets : pass_on});
}

static nk_status register_type(nk_api_call *call, const char *name, const struct ArrowSchema *schema)
{
    nk_ctx *ctx = &call->ctx;
    const int longest = NK_MAX_USER_NAME - (int)strlen("_storage");
    if (strlen(name) > (size_t)longest)
        return NK_FAIL(ctx, NK_INVALID, "a type's name has at most %d bytes", longest);
    NK_AUTO(nk_named) *entry = NULL;
    bool is_built_in;
    NK_TRY(nk_named_new(ctx, NK_NAMED_TYPE, name, &entry));
    NK_TRY(parse_built_in(ctx, name, &entry->type, &is_built_in));
    if (is_built_in)
        return NK_FAIL(ctx, NK_INVALID, "%s is one of the engine's own types", name);
    NK_TRY(nk_arrow_import_type(ctx, schema, &entry->type));
    const char *extension;
    int64_t length;
    if (nk_arrow_metadata_find(schema->metadata, NK_EXTENSION_NAME, &extension, &length))
        NK_TRY(define_conversions(call, name, schema, entry->type));
    return nk_session_define(ctx, call->session, entry);
}

nk_code nk_session_register_type(nk_session *session, const char *name, const struct ArrowSchema *type,
                                 nk_problem *problem)
{
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(name, problem);
    NK_API_NEEDS(type, problem);
    NK_API_NEEDS(type->format, problem);
    NK_API_RETURN(session, problem, register_type(call, name, type));
}
