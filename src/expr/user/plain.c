/* Calling a plain C function whose signature is known only at run time.
 *
 * On x86-64 and AArch64, integers and floats are passed in two separate rows of registers, each filled in
 * order, and a function ignores the registers that it does not name. So one call that fills them all serves
 * every signature that fits, at a few nanoseconds a row, where libffi takes tens. A float32 is the low half
 * of its register. */
#include "expr/user/user.h"
#include "kernel/words.h"

enum {
    INTEGER_REGISTERS = 6,
    FLOAT_REGISTERS = 8,
};

#define REGISTERS                                                                                         \
    int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, double, double, double, double, double, double, \
        double, double

typedef struct {
    const int64_t *integers[INTEGER_REGISTERS];
    const double *floats[FLOAT_REGISTERS];
    int integer_count;
    int float_count;
} register_columns;

static bool is_text(nk_type type)
{
    return type.id == NK_STRING || type.id == NK_BINARY;
}

static bool fits_a_register(nk_type type)
{
    return nk_type_width(type) <= 8;
}

nk_status nk_plain_check(nk_ctx *ctx, const nk_user_function *function)
{
#if !defined(__x86_64__) && !defined(__aarch64__)
    return NK_FAIL(ctx, NK_UNSUPPORTED, "plain C functions can be called only on x86-64 and AArch64");
#endif
    char name[NK_TYPE_NAME_SIZE];
    if (!fits_a_register(function->result))
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: a plain C function cannot give %s; use one over batches",
                       function->name, nk_type_name(function->result, name));
    int integers = function->is_aggregate;
    for (int i = 0; i < function->argument_count; i++) {
        const nk_type type = function->arguments[i];
        if (!fits_a_register(type) && !is_text(type))
            return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: a plain C function cannot take %s; use one over batches",
                           function->name, nk_type_name(type, name));
        integers += is_text(type) ? 2 : !nk_type_is_float(type);
    }
    if (integers > INTEGER_REGISTERS)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "%s: a plain C function takes at most %d integers and pointers",
                       function->name, INTEGER_REGISTERS);
    return NK_OK;
}

static nk_status add_text(nk_ctx *ctx, const nk_vector *argument, register_columns *columns)
{
    const nk_string *strings = argument->values;
    int64_t *addresses;
    int64_t *lengths;
    NK_SCRATCH(ctx, addresses, argument->length);
    NK_SCRATCH(ctx, lengths, argument->length);
    for (int64_t row = 0; row < argument->length; row++) {
        addresses[row] = (int64_t)(intptr_t)nk_string_data(&strings[row]);
        lengths[row] = strings[row].length;
    }
    columns->integers[columns->integer_count++] = addresses;
    columns->integers[columns->integer_count++] = lengths;
    return NK_OK;
}

static nk_status add_argument(nk_ctx *ctx, const nk_vector *argument, register_columns *columns)
{
    if (is_text(argument->type))
        return add_text(ctx, argument, columns);
    if (!nk_type_is_float(argument->type))
        return nk_vector_as_int64(ctx, argument, &columns->integers[columns->integer_count++]);
    const void *values = argument->values;
    if (argument->type.id == NK_FLOAT32) {
        uint64_t *bits;
        NK_SCRATCH(ctx, bits, argument->length);
        for (int64_t row = 0; row < argument->length; row++)
            bits[row] = ((const uint32_t *)values)[row];
        values = bits;
    }
    columns->floats[columns->float_count++] = values;
    return NK_OK;
}

/* Writes each row's whole result register. */
NK_INLINE void call_rows(nk_code_pointer code, const register_columns *columns, int64_t rows,
                         bool gives_float, void *out)
{
    const int64_t *const *i = columns->integers;
    const double *const *f = columns->floats;
    for (int64_t r = 0; r < rows; r++) {
        if (gives_float)
            ((double *)out)[r] =
                ((double (*)(REGISTERS))code)(i[0][r], i[1][r], i[2][r], i[3][r], i[4][r], i[5][r], f[0][r],
                                              f[1][r], f[2][r], f[3][r], f[4][r], f[5][r], f[6][r], f[7][r]);
        else
            ((int64_t *)out)[r] =
                ((int64_t(*)(REGISTERS))code)(i[0][r], i[1][r], i[2][r], i[3][r], i[4][r], i[5][r], f[0][r],
                                              f[1][r], f[2][r], f[3][r], f[4][r], f[5][r], f[6][r], f[7][r]);
    }
}

/* Only as many low bytes of a register as the result has are defined. */
static void narrow(const uint64_t *registers, int64_t rows, nk_type type, void *values)
{
    const int width = nk_type_width(type);
    for (int64_t row = 0; row < rows; row++) {
        if (width == 4)
            ((uint32_t *)values)[row] = (uint32_t)registers[row];
        else if (width == 2)
            ((uint16_t *)values)[row] = (uint16_t)registers[row];
        else
            ((uint8_t *)values)[row] =
                type.id == NK_BOOL ? (uint8_t)registers[row] != 0 : (uint8_t)registers[row];
    }
}

nk_status nk_plain_run(nk_ctx *ctx, nk_code_pointer code, int64_t rows, void *const *states,
                       int argument_count, const nk_vector *arguments, nk_type result, void *values)
{
    NK_SCRATCH_SCOPE(ctx);
    register_columns columns = {0};
    if (states)
        columns.integers[columns.integer_count++] = (const int64_t *)states;
    for (int i = 0; i < argument_count; i++)
        NK_TRY(add_argument(ctx, &arguments[i], &columns));
    const void *any = columns.integer_count ? (const void *)columns.integers[0] : columns.floats[0];
    for (int i = columns.integer_count; i < INTEGER_REGISTERS; i++)
        columns.integers[i] = any;
    for (int i = columns.float_count; i < FLOAT_REGISTERS; i++)
        columns.floats[i] = any;

    uint64_t *registers = values;
    if (!values || nk_type_width(result) < 8)
        NK_SCRATCH(ctx, registers, rows);
    if (values && nk_type_is_float(result))
        call_rows(code, &columns, rows, true, registers);
    else
        call_rows(code, &columns, rows, false, registers);
    if (values && registers != values)
        narrow(registers, rows, result, values);
    return NK_OK;
}
