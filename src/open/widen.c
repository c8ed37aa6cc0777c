/* Common types, and conversions to them. */
#include "open/widen.h"

#include "column/arrow_format.h"

enum {
    INTEGER_DIGITS = 20
};

static bool have_same_extension(const struct ArrowSchema *a, const struct ArrowSchema *b, const char *key)
{
    const char *values[2] = {"", ""};
    int64_t lengths[2] = {0};
    return nk_arrow_metadata_find(a->metadata, key, &values[0], &lengths[0]) ==
               nk_arrow_metadata_find(b->metadata, key, &values[1], &lengths[1]) &&
           lengths[0] == lengths[1] && memcmp(values[0], values[1], (size_t)lengths[0]) == 0;
}

/* A list's items are "element" in Parquet and "item" in Arrow, which makes no other type of it. */
static bool are_alike(const nk_carried *a, const nk_carried *b, bool is_map_entry)
{
    if (!a || !b || a->child_count != b->child_count || strcmp(a->schema->format, b->schema->format) != 0 ||
        !have_same_extension(a->schema, b->schema, NK_EXTENSION_NAME) ||
        !have_same_extension(a->schema, b->schema, NK_EXTENSION_METADATA))
        return false;
    const bool has_names = (a->form == NK_FORM_STRUCT && !is_map_entry) || a->child_of_id;
    for (int i = 0; i < a->child_count; i++) {
        const struct ArrowSchema *one = a->children[i].schema, *other = b->children[i].schema;
        if (one->flags != other->flags ||
            (has_names && strcmp(one->name ? one->name : "", other->name ? other->name : "") != 0) ||
            !are_alike(&a->children[i], &b->children[i], strcmp(a->schema->format, "+m") == 0))
            return false;
    }
    return true;
}

static bool are_one_type(nk_type a, nk_type b)
{
    return nk_type_equal(a, b) || are_alike(nk_type_carried(a), nk_type_carried(b), false);
}

static nk_type common_integer(nk_type one, nk_type other)
{
    if (nk_type_is_signed(one) == nk_type_is_signed(other))
        return other;
    const int width = NK_MIN(8, NK_MAX(nk_type_width(one), 2 * nk_type_width(other)));
    return nk_type_of(NK_INT8 + __builtin_ctz((unsigned)width));
}

/* `other` is a decimal. */
static nk_type common_decimal(nk_type one, nk_type other)
{
    const int own = one.id == NK_DECIMAL ? one.precision - one.scale : INTEGER_DIGITS;
    const int scale = NK_MAX(one.scale, other.scale);
    return nk_type_decimal(
        NK_MIN(NK_MAX(own, other.precision - other.scale) + scale, NK_MAX_DECIMAL_PRECISION), scale);
}

static bool are_times_of_a_kind(nk_type one, nk_type other)
{
    if (one.id == NK_DURATION)
        return other.id == NK_DURATION;
    return (one.id == NK_DATE || one.id == NK_TIMESTAMP) && other.id == NK_TIMESTAMP &&
           !nk_type_zone(one) == !nk_type_zone(other);
}

nk_status nk_common_type(nk_ctx *ctx, nk_type one, nk_type other, nk_type *out, bool *exists)
{
    if (one.id > other.id)
        return nk_common_type(ctx, other, one, out, exists);
    const bool is_number = nk_type_is_integer(one) || nk_type_is_float(one);
    *exists = true;
    *out = other;
    if (are_one_type(one, other))
        *out = one;
    else if (nk_type_is_integer(one) && nk_type_is_integer(other))
        *out = common_integer(one, other);
    else if (is_number && nk_type_is_float(other))
        *out = nk_type_of(NK_FLOAT64);
    else if ((nk_type_is_integer(one) || one.id == NK_DECIMAL) && other.id == NK_DECIMAL)
        *out = common_decimal(one, other);
    else if (are_times_of_a_kind(one, other))
        out->unit = NK_MAX(one.unit, other.unit);
    else
        *exists = one.id == NK_STRING && other.id == NK_BINARY;
    if (*exists && one.id == NK_TIMESTAMP && one.detail != other.detail)
        return nk_type_timestamp(ctx, out->unit, "UTC", out);
    return NK_OK;
}

static nk_expr *integer_literal(nk_probe *probe, nk_type type, int64_t value)
{
    nk_scalar scalar = {type, true, .value.int64 = value};
    if (nk_type_width(type) == 4)
        scalar = (nk_scalar){type, true, .value.int32 = (int32_t)value};
    return nk_probe_literal(probe, scalar);
}

static nk_expr *refusing(nk_probe *probe, nk_expr *column, nk_expr *is_inexact, int32_t tag)
{
    if (tag)
        return nk_probe_apply(probe, "fail_if", NULL, tag, 2, (nk_expr *[]){column, is_inexact});
    nk_expr *nothing = nk_probe_literal(probe, (nk_scalar){column->type});
    return NK_PROBE_CALL(probe, "or_fail", NK_PROBE_CALL(probe, "if_else", is_inexact, nothing, column),
                         column, nk_probe_text(probe, "an integer is too large for a float to hold exactly"));
}

static nk_expr *as_float(nk_probe *probe, nk_expr *column, nk_type wanted, int32_t tag)
{
    const nk_type type = column->type;
    const int exact_bits = wanted.id == NK_FLOAT32 ? 24 : 53;
    if (8 * nk_type_width(type) > exact_bits) {
        const int64_t bound = (int64_t)1 << exact_bits;
        nk_expr *is_inexact = NK_PROBE_CALL(probe, "greater", column, integer_literal(probe, type, bound));
        if (nk_type_is_signed(type))
            is_inexact =
                NK_PROBE_CALL(probe, "or", is_inexact,
                              NK_PROBE_CALL(probe, "less", column, integer_literal(probe, type, -bound)));
        column = refusing(probe, column, is_inexact, tag);
    }
    return NK_PROBE_TYPED(probe, "cast", &wanted, column);
}

nk_expr *nk_probe_widen(nk_probe *probe, nk_expr *column, nk_type wanted, nk_conversion_tags tags)
{
    if (!column || are_one_type(column->type, wanted))
        return column;
    const nk_type stored = column->type;
    if ((stored.id == NK_FLOAT32 && wanted.id == NK_FLOAT64) ||
        (stored.id == NK_STRING && wanted.id == NK_BINARY))
        return NK_PROBE_TYPED(probe, "cast", &wanted, column);
    if (nk_type_is_integer(stored) && nk_type_is_float(wanted))
        return as_float(probe, column, wanted, tags.inexact);
    const bool are_exact_numbers =
        (nk_type_is_integer(stored) && nk_type_is_integer(wanted)) ||
        ((nk_type_is_integer(stored) || stored.id == NK_DECIMAL) && wanted.id == NK_DECIMAL);
    if (!are_exact_numbers && !are_times_of_a_kind(stored, wanted))
        return NULL;
    return nk_probe_apply(probe, "cast_checked", &wanted, tags.out_of_range, 1, &column);
}
