/* Functions of a list: a value's place in it, and the entry at a place. They make and read category codes.
 * The list may be long, so it comes as binary literals laid out as in Arrow: the entries' bytes and, for
 * strings, 64-bit offsets into them. Literals are not aligned. */
#include <math.h>

#include "base/bytes.h"
#include "expr/function.h"
#include "kernel/string_set.h"

typedef struct {
    nk_prepared head;
    nk_string_set set;
} string_list;

static void destroy(nk_prepared *prepared)
{
    nk_string_set_destroy(&((string_list *)prepared)->set);
}

static bool options_are_binary(const nk_expr *call)
{
    for (int i = 0; i < call->function->options; i++) {
        if (!nk_option(call, i)->valid || nk_option(call, i)->type.id != NK_BINARY)
            return false;
    }
    return true;
}

static nk_status bind_position(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (!type || !nk_type_is_signed(*type) || nk_operand_type(call, 0).id == NK_FLOAT32 ||
        !options_are_binary(call))
        return nk_bind_refuse(ctx, call);
    call->type = *type;
    NK_TRY(nk_bind_prepare(ctx, call, sizeof(string_list), destroy));
    const nk_string *offsets = &nk_option(call, 0)->value.string;
    const nk_string *bytes = &nk_option(call, 1)->value.string;
    for (int64_t i = 0; i + 1 < offsets->length / 8; i++) {
        const uint64_t start = nk_load64(nk_string_data(offsets) + 8 * i);
        const uint64_t end = nk_load64(nk_string_data(offsets) + 8 * (i + 1));
        int64_t position = -1;
        if (start <= end && end <= bytes->length)
            NK_TRY(nk_string_set_add(ctx, &((string_list *)call->prepared)->set,
                                     nk_string_view(nk_string_data(bytes) + start, (uint32_t)(end - start)),
                                     NULL, &position));
        if (position != i || i >> (8 * nk_type_width(*type) - 1))
            return NK_FAIL(ctx, NK_INVALID, "position_in needs distinct entries, few enough for its type");
    }
    return NK_OK;
}

/* Values of a fixed width as the strings of their bytes, in scratch memory. */
static nk_status as_strings(nk_ctx *ctx, const nk_vector *x, int64_t rows, const nk_string **out)
{
    const int width = nk_type_width(x->type);
    nk_string *strings;
    NK_SCRATCH(ctx, strings, rows);
    for (int64_t i = 0; i < rows; i++) {
        if (x->type.id == NK_FLOAT64) {
            const double number = ((const double *)x->values)[i];
            const double plain = isnan(number) ? NAN : number + 0.0;
            strings[i] = nk_string_view((const char *)&plain, sizeof plain);
        } else {
            strings[i] = nk_string_view((const char *)x->values + i * width, (uint32_t)width);
        }
    }
    *out = strings;
    return NK_OK;
}

static nk_status run_position(nk_ctx *ctx, nk_call *call)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_string_set *set = &((const string_list *)call->expr->prepared)->set;
    const nk_string *strings = call->operands[0].values;
    if (!nk_type_is_bytes(call->operands[0].type))
        NK_TRY(as_strings(ctx, &call->operands[0], call->rows, &strings));
    int64_t *positions;
    NK_SCRATCH(ctx, positions, call->rows);
    bool all_found = true;
    for (int64_t i = 0; i < call->rows; i++) {
        const int64_t position = nk_call_wants(call, i) ? nk_string_set_find(set, &strings[i]) : -1;
        positions[i] = position;
        call->valid[i] = position >= 0;
        all_found &= position >= 0;
    }
    NK_KERNELS(nk_convert_kernels)
        ->convert[NK_INT64][nk_type_storage(call->expr->type)](positions, call->rows, call->values);
    call->result.valid = all_found ? NULL : call->valid;
    return NK_OK;
}

/* The entries, and after them a null for every place outside the list. */
typedef struct {
    nk_prepared head;
    uint64_t count;
    void *values;
    uint8_t *valid;
} entry_list;

static void destroy_entries(nk_prepared *prepared)
{
    nk_free(((entry_list *)prepared)->values);
    nk_free(((entry_list *)prepared)->valid);
}

static bool view_entries(const nk_string *offsets, const nk_string *bytes, entry_list *list)
{
    if (offsets->length / 8 != list->count + 1)
        return false;
    for (uint64_t i = 0; i < list->count; i++) {
        const uint64_t start = nk_load64(nk_string_data(offsets) + 8 * i);
        const uint64_t end = nk_load64(nk_string_data(offsets) + 8 * (i + 1));
        if (start > end || end > bytes->length)
            return false;
        ((nk_string *)list->values)[i] =
            nk_string_view(nk_string_data(bytes) + start, (uint32_t)(end - start));
    }
    return true;
}

static nk_status bind_entry(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    if (!type || !nk_type_is_signed(nk_operand_type(call, 0)) || !options_are_binary(call))
        return nk_bind_refuse(ctx, call);
    call->type = *type;
    const nk_string *bytes = &nk_option(call, 1)->value.string;
    const nk_string *present = &nk_option(call, 2)->value.string;
    const int64_t width = nk_type_width(*type);
    NK_TRY(nk_bind_prepare(ctx, call, sizeof(entry_list), destroy_entries));
    entry_list *list = (entry_list *)call->prepared;
    list->count = present->length;
    NK_ASSIGN_MEMORY(list->values, nk_alloc_zeroed(ctx, (int64_t)list->count + 1, width));
    NK_ASSIGN_MEMORY(list->valid, nk_alloc_zeroed(ctx, (int64_t)list->count + 1, 1));
    for (uint64_t i = 0; i < list->count; i++)
        list->valid[i] = nk_string_data(present)[i] != 0;
    const bool is_text = nk_type_is_bytes(*type);
    if (is_text ? !view_entries(&nk_option(call, 0)->value.string, bytes, list)
                : bytes->length != present->length * width)
        return NK_FAIL(ctx, NK_INVALID, "entry_at needs as many entries as it has flags");
    if (!is_text)
        memcpy(list->values, nk_string_data(bytes), bytes->length);
    return NK_OK;
}

NK_INLINE void gather(const entry_list *list, const uint64_t *places, int64_t rows, size_t width,
                      char *restrict out, uint8_t *restrict valid)
{
    const entry_list own = {.count = list->count, .values = list->values, .valid = list->valid};
    for (int64_t i = 0; i < rows; i++) {
        const uint64_t place = NK_MIN(places[i], own.count);
        memcpy(out + i * width, (const char *)own.values + place * width, width);
        valid[i] = own.valid[place];
    }
}

static nk_status run_entry(nk_ctx *ctx, nk_call *call)
{
    NK_SCRATCH_SCOPE(ctx);
    const entry_list *list = (const entry_list *)call->expr->prepared;
    const nk_vector *x = &call->operands[0];
    const int64_t rows = call->rows;
    uint64_t *places;
    NK_SCRATCH(ctx, places, rows);
    NK_KERNELS(nk_convert_kernels)->convert[nk_type_storage(x->type)][NK_INT64](x->values, rows, places);
    const uint8_t *wanted = call->result.valid;
    if (wanted) {
        for (int64_t i = 0; i < rows; i++)
            places[i] |= (uint64_t)wanted[i] - 1;
    }
    switch (nk_type_width(call->expr->type)) {
    case 1:
        gather(list, places, rows, 1, call->values, call->valid);
        break;
    case 2:
        gather(list, places, rows, 2, call->values, call->valid);
        break;
    case 4:
        gather(list, places, rows, 4, call->values, call->valid);
        break;
    case 8:
        gather(list, places, rows, 8, call->values, call->valid);
        break;
    default:
        gather(list, places, rows, 16, call->values, call->valid);
    }
    call->result.valid = memchr(call->valid, 0, (size_t)rows) ? call->valid : NULL;
    return NK_OK;
}

static nk_status bind_count(nk_ctx *ctx, nk_expr *call, const nk_type *type)
{
    const nk_type x = nk_operand_type(call, 0);
    const bool accepted = (x.id == NK_INT64 || x.id == NK_FLOAT64) && options_are_binary(call) &&
                          nk_option(call, 0)->value.string.length % 8 == 0;
    return nk_bind_uniform(ctx, call, accepted, nk_type_of(NK_INT32));
}

NK_INLINE bool precedes(const char *edge, const void *values, int64_t row, bool is_float, bool or_equal)
{
    if (is_float) {
        double number;
        memcpy(&number, edge, sizeof number);
        return or_equal ? number <= ((const double *)values)[row] : number < ((const double *)values)[row];
    }
    const int64_t number = (int64_t)nk_load64(edge);
    return or_equal ? number <= ((const int64_t *)values)[row] : number < ((const int64_t *)values)[row];
}

/* A binary search that takes each step for all rows, so that no branch depends on a value. */
NK_INLINE void count_edges(const nk_call *call, bool is_float, bool or_equal)
{
    const nk_string *list = &nk_option(call->expr, 0)->value.string;
    const char *edges = nk_string_data(list);
    const void *values = call->operands[0].values;
    const int64_t rows = call->rows;
    uint32_t *restrict out = call->values;
    memset(out, 0, (size_t)rows * sizeof *out);
    for (uint32_t left = list->length / 8; left > 0; left /= 2) {
        const uint32_t step = left - left / 2;
        const char *probed = edges + (size_t)(step - 1) * 8;
        for (int64_t i = 0; i < rows; i++)
            out[i] += step * precedes(probed + (size_t)out[i] * 8, values, i, is_float, or_equal);
    }
}

static nk_status run_count(nk_ctx *ctx, nk_call *call)
{
    const bool is_float = call->operands[0].type.id == NK_FLOAT64;
    const bool or_equal = call->expr->function->code;
    if (is_float && or_equal)
        count_edges(call, true, true);
    else if (is_float)
        count_edges(call, true, false);
    else if (or_equal)
        count_edges(call, false, true);
    else
        count_edges(call, false, false);
    return NK_OK;
}

const nk_function nk_position_functions[] = {
    {"position_in", 1, bind_position, run_position, .options = 2, .nulls = NK_NULL_ADDED, .extra_cost = 4},
    {"entry_at", 1, bind_entry, run_entry, .options = 3, .nulls = NK_NULL_ADDED, .extra_cost = 2},
    {"count_below", 1, bind_count, run_count, .options = 1, .extra_cost = 4},
    {"count_up_to", 1, bind_count, run_count, .code = true, .options = 1, .extra_cost = 4},
    {0},
};
