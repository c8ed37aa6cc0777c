/* The paths are gone through twice: for the keys' names, and then for their values. */
#include "open/partitions.h"

#include <ctype.h>
#include <stdlib.h>

#include "expr/functions/cast_text.h"
#include "kernel/string_set.h"
#include "kernel/utf8.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"

/* The result is followed by a NUL, in scratch memory. */
static nk_status url_decode(nk_ctx *ctx, const char *at, const char *end, char **out, uint32_t *length)
{
    const char *start = at;
    NK_SCRATCH(ctx, *out, end - at + 1);
    char *to = *out;
    while (at < end) {
        const bool is_escape =
            end - at > 2 && *at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
        *to++ = is_escape ? (char)strtol((const char[]){at[1], at[2], 0}, NULL, 16) : *at;
        at += is_escape ? 3 : 1;
    }
    *to = '\0';
    *length = (uint32_t)(to - *out);
    if (!nk_utf8_valid(*out, *length))
        return NK_FAIL(ctx, NK_VALUE, "the partition '%.*s' is not UTF-8", (int)(end - start), start);
    return NK_OK;
}

/* Adds the names to the set and, unless `texts` is NULL, puts each value there at its name's number. */
static nk_status read_pairs(nk_ctx *ctx, const char *folders, nk_string_set *names, nk_scalar *texts)
{
    for (const char *step = folders, *end; *step; step = end + (*end == '/')) {
        end = strchrnul(step, '/');
        const char *equals = memchr(step, '=', (size_t)(end - step));
        if (!equals)
            continue;
        char *name, *text;
        uint32_t length;
        int64_t key;
        NK_TRY(url_decode(ctx, step, equals, &name, &length));
        NK_TRY(nk_string_set_add(ctx, names, nk_string_view(name, length), NULL, &key));
        if (strlen(name) != length || (texts && texts[key].valid))
            return NK_FAIL(ctx, NK_VALUE, "the path '%s' gives the partition key '%s' twice, or has a NUL",
                           folders, name);
        if (!texts)
            continue;
        NK_TRY(url_decode(ctx, equals + 1, end, &text, &length));
        texts[key] = (nk_scalar){nk_type_of(NK_STRING), true, .value.string = nk_string_view(text, length)};
    }
    return NK_OK;
}

static bool is_null(const nk_scalar *text)
{
    const nk_string word = nk_string_view(NULL_VALUE, sizeof NULL_VALUE - 1);
    return !text->valid || nk_string_equal(&text->value.string, &word);
}

static bool read_integer(const nk_scalar *text, nk_scalar *out)
{
    const char *digits = nk_string_data(&text->value.string);
    const uint32_t length = text->value.string.length;
    for (uint32_t i = length > 1 && digits[0] == '-'; i < length; i++) {
        if (digits[i] < '0' || digits[i] > '9')
            return false;
    }
    return length > 0 && nk_parse_number(digits, length, out->type, &out->value);
}

static void type_key(nk_partition_keys *keys, int64_t file_count, int key, nk_type integers)
{
    bool are_integers = true, has_value = false;
    for (int64_t at = key; at < file_count * keys->count; at += keys->count) {
        nk_scalar *value = &keys->values[at];
        *value = (nk_scalar){integers, !is_null(&keys->texts[at])};
        has_value |= value->valid;
        are_integers = are_integers && (!value->valid || read_integer(&keys->texts[at], value));
    }
    keys->fields[key].type = are_integers && has_value ? integers : nk_type_of(NK_STRING);
    for (int64_t at = key; keys->fields[key].type.id == NK_STRING && at < file_count * keys->count;
         at += keys->count)
        keys->values[at] = keys->values[at].valid ? keys->texts[at] : (nk_scalar){nk_type_of(NK_STRING)};
}

static bool follows_sibling(const nk_listed_file *files, int64_t file)
{
    return file > 0 && strcmp(files[file].folders, files[file - 1].folders) == 0;
}

nk_status nk_partition_keys_find(nk_ctx *ctx, int64_t count, const nk_listed_file *files, nk_type integers,
                                 nk_partition_keys *out)
{
    NK_AUTO_STRING_SET names = {0};
    for (int64_t file = 0; file < count; file++) {
        if (!follows_sibling(files, file))
            NK_TRY(read_pairs(ctx, files[file].folders, &names, NULL));
    }
    out->count = (int)names.count;
    NK_SCRATCH_ZEROED(ctx, out->fields, out->count);
    NK_SCRATCH_ZEROED(ctx, out->texts, count * out->count);
    NK_SCRATCH(ctx, out->values, count * out->count);
    for (int64_t file = 0; file < count; file++) {
        nk_scalar *texts = out->texts + file * out->count;
        if (follows_sibling(files, file))
            memcpy(texts, texts - out->count, (size_t)out->count * sizeof *texts);
        else
            NK_TRY(read_pairs(ctx, files[file].folders, &names, texts));
    }
    for (int key = 0; key < out->count; key++) {
        char *name;
        NK_SCRATCH_ZEROED(ctx, name, names.strings[key].length + 1);
        out->fields[key].name = memcpy(name, nk_string_data(&names.strings[key]), names.strings[key].length);
        type_key(out, count, key, integers);
    }
    return NK_OK;
}
