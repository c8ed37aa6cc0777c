/* The table of aggregate functions. */
#include "expr/accumulator.h"

enum {
    SLAB_BYTES = 32 << 10
};

void *nk_state_alloc(nk_ctx *ctx, nk_state_memory *memory, int64_t bytes)
{
    bytes = (bytes + 15) & ~(int64_t)15;
    if (bytes > SLAB_BYTES / 8)
        return nk_arena_alloc(ctx, &memory->arena, bytes, 1);
    if (!memory->next || bytes > memory->end - memory->next) {
        char *slab = nk_arena_alloc(ctx, &memory->arena, SLAB_BYTES, 1);
        if (!slab)
            return NULL;
        memory->next = slab;
        memory->end = slab + SLAB_BYTES;
    }
    memory->next += bytes;
    return memory->next - bytes;
}

nk_status nk_state_keep_string(nk_ctx *ctx, nk_state_memory *memory, nk_string *string)
{
    if (string->length <= NK_STRING_INLINE)
        return NK_OK;
    char *copy;
    NK_ASSIGN_MEMORY(copy, nk_state_alloc(ctx, memory, string->length));
    string->pointer = memcpy(copy, string->pointer, string->length);
    return NK_OK;
}

static nk_status finish_count(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    memcpy(out, finish->values_seen, (size_t)finish->count * sizeof(int64_t));
    return NK_OK;
}

static bool bind_count(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){.result = nk_type_of(NK_INT64), .finish = finish_count};
    return true;
}

static bool bind_any(nk_type type, nk_aggregate_method *out)
{
    return type.id == NK_BOOL && nk_bind_max(type, out);
}

static bool bind_all(nk_type type, nk_aggregate_method *out)
{
    return type.id == NK_BOOL && nk_bind_min(type, out);
}

static const nk_aggregate FUNCTIONS[] = {
    {"count_rows", bind_count, .takes_no_column = true, .is_count = true},
    {"count", bind_count, .is_count = true},
    {"count_distinct", nk_bind_count_distinct, .is_count = true},
    {"sum", nk_bind_sum},
    {"sum_checked", nk_bind_checked_sum},
    {"concatenate", nk_bind_concatenate, .needs_order = true},
    {"product", nk_bind_product},
    {"mean", nk_bind_mean},
    {"median", nk_bind_median},
    {"squared_deviations", nk_bind_squared_deviations},
    {"cubed_deviations", nk_bind_cubed_deviations},
    {"fourth_deviations", nk_bind_fourth_deviations},
    {"count_numbers", nk_bind_count_numbers, .is_count = true, .lists_summaries = true},
    {"moment", nk_bind_moment, .lists_summaries = true},
    {"co_deviations", nk_bind_co_deviations},
    {"correlation", nk_bind_correlation},
    {"integer_co_deviations", nk_bind_integer_co_deviations},
    {"integer_correlation", nk_bind_integer_correlation},
    {"neighbours", nk_bind_neighbours},
    {"pairwise_sum", nk_bind_pairwise_sum, .needs_order = true},
    {"min", nk_bind_min},
    {"max", nk_bind_max},
    {"first", nk_bind_first, .needs_order = true},
    {"last", nk_bind_last, .needs_order = true},
    {"any", bind_any},
    {"all", bind_all},
};

const nk_aggregate *nk_aggregate_find(const char *name)
{
    for (int i = 0; i < NK_COUNT(FUNCTIONS); i++) {
        if (strcmp(FUNCTIONS[i].name, name) == 0)
            return &FUNCTIONS[i];
    }
    return NULL;
}

const char *nk_aggregate_name(const nk_aggregate *function)
{
    return function->name;
}

bool nk_aggregate_takes_column(const nk_aggregate *function)
{
    return !function->takes_no_column;
}

bool nk_aggregate_needs_order(const nk_aggregate *function)
{
    return function->needs_order;
}

bool nk_aggregate_bind(const nk_aggregate *function, nk_type type, nk_aggregate_method *out)
{
    if (!function->owner)
        return function->bind(type, out);
    *out = *function->own_method;
    return nk_type_equal(type, function->own_type);
}

nk_status nk_aggregate_result(nk_ctx *ctx, const nk_aggregate *function, const nk_field *argument,
                              bool grouped, nk_field *out)
{
    if (function->takes_no_column != !argument)
        return NK_FAIL(ctx, NK_INVALID, "%s takes %s column", function->name, argument ? "no" : "one");
    const nk_type type = argument ? argument->type : nk_type_of(NK_BOOL);
    nk_aggregate_method method;
    char name[NK_TYPE_NAME_SIZE];
    const bool only_moves = function->needs_order || strcmp(function->name, "count") == 0;
    if ((type.id == NK_CARRIED && !only_moves) || !nk_aggregate_bind(function, type, &method))
        return NK_FAIL(ctx, NK_TYPE, "%s does not take a column of %s", function->name,
                       nk_type_name(type, name));
    const bool may_be_empty = !grouped || method.adds_nulls || (argument && argument->nullable);
    *out = (nk_field){function->name, method.result, may_be_empty && !function->is_count};
    return NK_OK;
}
