/* Tables as plain grids of scalars: random inputs for operators, and results to check them against. */
#pragma once

#include "exec/execute.h"
#include "support/harness.h"

typedef struct {
    int64_t rows;
    int columns;
    int64_t capacity;
    nk_scalar *cells;
    nk_table *table; /* holds the strings; NULL if they are borrowed */
} test_cells;

void test_cells_destroy(test_cells *cells);
#define AUTO_CELLS __attribute__((cleanup(test_cells_destroy))) test_cells

NK_INLINE nk_scalar *test_cell(const test_cells *cells, int64_t row, int column)
{
    return &cells->cells[row * cells->columns + column];
}

/* Appends a row of nulls and returns it. */
nk_scalar *test_cells_add_row(nk_ctx *ctx, test_cells *cells);

typedef struct {
    nk_type_id type;
    int64_t distinct;
    int64_t spacing; /* between neighbouring values; 0 means 1 */
    int null_percent;
    bool ascending;
    bool dictionary; /* stored as codes */
} test_column;

test_cells test_cells_random(nk_ctx *ctx, int64_t rows, int count, const test_column *columns, uint64_t seed);
/* A scan of all the columns of random cells. */
nk_plan *test_cells_scan(nk_ctx *ctx, const test_cells *cells);
/* Takes over a result. */
test_cells test_cells_of(nk_ctx *ctx, nk_table *table);
/* Runs the plan as it is. */
test_cells test_cells_run(nk_ctx *ctx, nk_plan *plan);

/* As keys compare: null equals null and comes first. */
int test_scalar_order(const nk_scalar *a, const nk_scalar *b);
void assert_cells_equal(const test_cells *actual, const test_cells *expected);
void assert_cells_equal_in_any_order(nk_ctx *ctx, const test_cells *actual, const test_cells *expected);

/* Sets the threads and the sizes of batches and morsels; false past the last mode. */
bool test_enter_mode(nk_ctx *ctx, int mode);
