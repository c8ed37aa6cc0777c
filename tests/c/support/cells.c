/* Random tables, and comparing results cell by cell. */
#include "support/cells.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"
#include "kernel/read_array.h"

enum {
    LONGEST_STRING = 64
};

void test_cells_destroy(test_cells *cells)
{
    nk_free(cells->cells);
    nk_table_unref(cells->table);
}

static nk_status reserve_row(nk_ctx *ctx, test_cells *cells)
{
    NK_RESERVE(ctx, cells->cells, cells->capacity, (cells->rows + 1) * cells->columns + 1);
    return NK_OK;
}

nk_scalar *test_cells_add_row(nk_ctx *ctx, test_cells *cells)
{
    assert_ok(ctx, reserve_row(ctx, cells));
    return memset(test_cell(cells, cells->rows++, 0), 0, cells->columns * sizeof(nk_scalar));
}

test_cells test_cells_of(nk_ctx *ctx, nk_table *table)
{
    test_cells cells = {.columns = table->column_count, .table = table};
    for (int64_t row = 0; row < table->rows; row++)
        test_cells_add_row(ctx, &cells);
    for (int column = 0; column < table->column_count; column++) {
        NK_SCRATCH_SCOPE(ctx);
        const nk_array *array = table->columns[column].chunks[0];
        nk_dictionary dictionary;
        nk_vector vector;
        if (array->entries)
            assert_ok(ctx, nk_array_read_entries(ctx, &ctx->scratch, array, &dictionary));
        assert_ok(ctx,
                  nk_array_read(ctx, array, array->entries ? &dictionary : NULL, 0, table->rows, &vector));
        for (int64_t row = 0; row < table->rows; row++)
            *test_cell(&cells, row, column) = nk_vector_get(&vector, row);
    }
    return cells;
}

static void write_value(nk_array *array, int64_t row, int64_t number)
{
    if (nk_type_is_bytes(array->type)) {
        /* Short ones, long ones that differ late, and ones that are a prefix of others. */
        static const char *const PREFIXES[] = {"", "shared ", "a prefix longer than two words "};
        int64_t *offsets = (int64_t *)array->values->data;
        offsets[row + 1] = offsets[row] + snprintf((char *)array->bytes->data + offsets[row], LONGEST_STRING,
                                                   "%s%lld", PREFIXES[llabs(number) % 3], (long long)number);
        return;
    }
    nk_scalar scalar = {.value.decimal = array->type.id == NK_BOOL ? number & 1 : number};
    if (array->type.id == NK_FLOAT64)
        scalar.value.float64 = number == 1 ? NAN : number == 2 ? -0.0 : (double)number / 4;
    if (array->type.id == NK_FLOAT32)
        scalar.value.float32 = (float)number / 4;
    memcpy(array->values->data + row * array->stride, &scalar.value, (size_t)array->stride);
}

static nk_array *empty_array(nk_ctx *ctx, nk_type type, int64_t rows)
{
    nk_array *array = NULL;
    assert_ok(ctx, nk_array_new(ctx, type, rows, &array));
    assert_ok(ctx, nk_buffer_new(ctx, (rows + 1) * array->stride, &array->values));
    if (nk_type_is_bytes(type)) {
        array->layout = NK_LAYOUT_OFFSETS64;
        memset(array->values->data, 0, sizeof(int64_t));
        assert_ok(ctx, nk_buffer_new(ctx, rows * LONGEST_STRING, &array->bytes));
    }
    return array;
}

static int64_t number_for(const test_column *spec, int64_t choice)
{
    return (choice - spec->distinct / 3) * NK_MAX(1, spec->spacing);
}

static nk_array *random_array(nk_ctx *ctx, const test_column *spec, int64_t rows, uint64_t *seed)
{
    const nk_type type = spec->type == NK_DECIMAL ? nk_type_decimal(30, 2) : nk_type_of(spec->type);
    nk_array *array = empty_array(ctx, spec->dictionary ? nk_type_of(NK_INT32) : type, rows);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t choice = spec->ascending ? row * spec->distinct / rows
                                               : (int64_t)(test_random(seed) % (uint64_t)spec->distinct);
        write_value(array, row, spec->dictionary ? choice : number_for(spec, choice));
    }
    if (spec->dictionary) {
        array->type = type;
        array->layout = NK_LAYOUT_DICTIONARY;
        array->code_type = NK_INT32;
        array->entries = empty_array(ctx, type, spec->distinct);
        for (int64_t choice = 0; choice < spec->distinct; choice++)
            write_value(array->entries, choice, number_for(spec, choice));
    }
    if (spec->null_percent) {
        array->null_layout = NK_NULLS_MASK;
        array->null_count = -1;
        assert_ok(ctx, nk_buffer_new(ctx, rows, &array->nulls));
        for (int64_t row = 0; row < rows; row++)
            array->nulls->data[row] = (int)(test_random(seed) % 100) < spec->null_percent;
    }
    return array;
}

test_cells test_cells_random(nk_ctx *ctx, int64_t rows, int count, const test_column *columns, uint64_t seed)
{
    nk_table *table = NULL;
    seed <<= 32;
    assert_ok(ctx, nk_table_new(ctx, rows, count, &table));
    for (int i = 0; i < count; i++) {
        NK_AUTO(nk_array) *array = random_array(ctx, &columns[i], rows, &seed);
        assert_ok(ctx, nk_table_set_column(ctx, table, i, "column", array->type, 1, &array));
    }
    return test_cells_of(ctx, table);
}

nk_plan *test_cells_scan(nk_ctx *ctx, const test_cells *cells)
{
    static const int COLUMNS[] = {0, 1, 2, 3, 4, 5, 6, 7};
    assert_true(cells->columns <= NK_COUNT(COLUMNS));
    NK_AUTO(nk_dataset) *dataset = NULL;
    nk_plan *plan = NULL;
    assert_ok(ctx, nk_dataset_of_table(ctx, cells->table, &dataset));
    assert_ok(ctx, nk_plan_scan(ctx, &(nk_scan){dataset, cells->columns, COLUMNS, cells->columns}, &plan));
    return plan;
}

test_cells test_cells_run(nk_ctx *ctx, nk_plan *plan)
{
    nk_table *table = NULL;
    assert_ok(ctx, nk_execute(ctx, 1, &plan, &(nk_query_options){0}, &table));
    return test_cells_of(ctx, table);
}

int test_scalar_order(const nk_scalar *a, const nk_scalar *b)
{
    return a->valid && b->valid ? nk_scalar_compare(a, b) : a->valid - b->valid;
}

static int compare_rows(const void *a, const void *b, void *columns)
{
    int order = 0;
    for (int i = 0; i < *(int *)columns && order == 0; i++)
        order = test_scalar_order((const nk_scalar *)a + i, (const nk_scalar *)b + i);
    return order;
}

void assert_cells_equal(const test_cells *actual, const test_cells *expected)
{
    assert_int_equal(actual->columns, expected->columns);
    assert_int_equal(actual->rows, expected->rows);
    for (int64_t row = 0; row < actual->rows; row++) {
        for (int column = 0; column < actual->columns; column++) {
            const nk_scalar *a = test_cell(actual, row, column);
            const nk_scalar *b = test_cell(expected, row, column);
            if (test_scalar_order(a, b) != 0)
                fail_msg("row %lld, column %d: %g (valid %d) is not %g (valid %d)", (long long)row, column,
                         nk_scalar_as_double(a), a->valid, nk_scalar_as_double(b), b->valid);
        }
    }
}

static test_cells sorted_copy(nk_ctx *ctx, const test_cells *cells)
{
    const size_t row_bytes = cells->columns * sizeof(nk_scalar);
    test_cells copy = {.columns = cells->columns};
    for (int64_t row = 0; row < cells->rows; row++)
        memcpy(test_cells_add_row(ctx, &copy), test_cell(cells, row, 0), row_bytes);
    if (copy.rows)
        qsort_r(copy.cells, (size_t)copy.rows, row_bytes, compare_rows, &copy.columns);
    return copy;
}

void assert_cells_equal_in_any_order(nk_ctx *ctx, const test_cells *actual, const test_cells *expected)
{
    AUTO_CELLS a = sorted_copy(ctx, actual);
    AUTO_CELLS b = sorted_copy(ctx, expected);
    assert_cells_equal(&a, &b);
}

bool test_enter_mode(nk_ctx *ctx, int mode)
{
    static const nk_settings MODES[] = {{1, 4096, 16384}, {4, 3, 7}, {3, 64, 128}};
    nk_cpu_limit_isa(mode == 1 ? NK_ISA_BASELINE : NK_ISA_AVX2);
    if (mode < NK_COUNT(MODES))
        ctx->settings = MODES[mode];
    return mode < NK_COUNT(MODES);
}
