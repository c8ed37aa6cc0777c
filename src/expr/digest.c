/* Nothing here depends on an address, or on a tag. */
#include "expr/digest.h"

#include "column/carried.h"
#include "expr/function.h"
#include "expr/functions/loops.h"
#include "kernel/take.h"

static void digest_schema(nk_digest *digest, const struct ArrowSchema *schema)
{
    nk_digest_text(digest, schema->format);
    nk_digest_text(digest, schema->name);
    nk_digest_bytes(digest, schema->metadata,
                    schema->metadata ? nk_arrow_metadata_size(schema->metadata) : 0);
    NK_DIGEST_NUMBERS(digest, schema->flags, schema->n_children, schema->dictionary != NULL);
    for (int64_t i = 0; i < schema->n_children; i++)
        digest_schema(digest, schema->children[i]);
    if (schema->dictionary)
        digest_schema(digest, schema->dictionary);
}

void nk_digest_type(nk_digest *digest, nk_type type)
{
    NK_DIGEST_NUMBERS(digest, type.id, type.unit, type.precision, type.scale);
    if (type.id == NK_TIMESTAMP)
        nk_digest_text(digest, nk_type_zone(type));
    if (type.id == NK_CARRIED)
        digest_schema(digest, nk_type_carried_schema(type));
}

void nk_digest_scalar(nk_digest *digest, const nk_scalar *scalar)
{
    nk_digest_type(digest, scalar->type);
    NK_DIGEST_NUMBERS(digest, scalar->valid);
    if (scalar->valid && nk_type_is_bytes(scalar->type))
        nk_digest_bytes(digest, nk_string_data(&scalar->value.string), scalar->value.string.length);
    else if (scalar->valid)
        nk_digest_bytes(digest, &scalar->value, nk_type_width(scalar->type));
}

void nk_digest_expr(nk_digest *digest, const nk_expr *expr)
{
    NK_DIGEST_NUMBERS(digest, expr ? (int64_t)expr->kind : -1);
    if (!expr)
        return;
    nk_digest_type(digest, expr->type);
    if (expr->kind == NK_EXPR_COLUMN) {
        NK_DIGEST_NUMBERS(digest, expr->column);
    } else if (expr->kind == NK_EXPR_LITERAL) {
        nk_digest_scalar(digest, &expr->literal);
        nk_digest_expr(digest, nk_expr_quoted(expr));
    } else {
        digest->is_in_doubt |= nk_function_find(expr->function->name) != expr->function;
        nk_digest_text(digest, expr->function->name);
        NK_DIGEST_NUMBERS(digest, expr->argument_count);
        for (int i = 0; i < expr->argument_count; i++)
            nk_digest_expr(digest, expr->arguments[i]);
    }
}

static nk_status digest_strings(nk_ctx *ctx, nk_digest *digest, const nk_string *strings, int64_t count)
{
    enum {
        GATHERED = 256 /* a longer string is added by itself */
    };
    uint32_t *lengths;
    char *gathered;
    NK_SCRATCH(ctx, lengths, count);
    NK_SCRATCH(ctx, gathered, count * GATHERED);
    char *end = gathered;
    for (int64_t row = 0; row < count; row++) {
        lengths[row] = strings[row].length;
        if (lengths[row] > GATHERED)
            nk_digest_bytes(digest, nk_string_data(&strings[row]), lengths[row]);
        else
            end = mempcpy(end, nk_string_data(&strings[row]), lengths[row]);
    }
    nk_digest_bytes(digest, lengths, count * (int64_t)sizeof *lengths);
    nk_digest_bytes(digest, gathered, end - gathered);
    return NK_OK;
}

nk_status nk_digest_vector(nk_ctx *ctx, nk_digest *digest, const nk_vector *vector)
{
    NK_SCRATCH_SCOPE(ctx);
    const int64_t width = nk_type_width(vector->type);
    uint8_t *values, *valid = NULL;
    NK_SCRATCH(ctx, values, vector->length * width);
    if (vector->valid)
        NK_SCRATCH(ctx, valid, vector->length);
    nk_vector_write(vector, values, valid);
    const bool has_null = valid && memchr(valid, 0, (size_t)vector->length);
    for (int64_t row = 0; has_null && row < vector->length; row++) {
        if (!valid[row])
            memset(values + row * width, 0, (size_t)width);
    }
    nk_digest_bytes(digest, valid, has_null ? vector->length : 0);
    if (nk_type_is_bytes(vector->type))
        return digest_strings(ctx, digest, (const nk_string *)values, vector->length);
    nk_digest_bytes(digest, values, vector->length * width);
    return NK_OK;
}
