/* The plan runs as usual. A borrowed column leaves only its nulls behind, and views of its strings. The
 * others go to a store. */
#include "exec/borrow.h"

#include "exec/resident.h"
#include "kernel/read_array.h"
#include "kernel/take.h"

typedef struct {
    bool is_copied;
    const void *values; /* NULL if it is copied, or not wanted */
    nk_string *views;   /* to be written, for strings */
    uint8_t *valid;
    atomic_bool has_null;
} loan;

typedef struct {
    nk_consumer consumer;
    loan *loans;
    nk_consumer *tap;
} borrowing;

void nk_borrowed_destroy(nk_borrowed *borrowed)
{
    nk_hold_free(borrowed->copied);
    nk_arena_destroy(&borrowed->memory);
}

/* Leaves the loan empty if the column does not lie in memory. */
static nk_status lend(nk_ctx *ctx, const nk_run *run, const nk_plan *plan, int column, nk_arena *memory,
                      loan *out)
{
    const nk_provenance from = nk_provenance_of(run, plan, column);
    if (from.strings_last &&
        nk_is_affordable(ctx, plan->exact_rows * plan->column_count * (int64_t)sizeof(nk_string))) {
        NK_ARENA_NEW(ctx, memory, out->views, plan->exact_rows);
        out->values = out->views;
    } else if (from.stored && nk_column_is_addressable(from.stored)) {
        const nk_array *array = from.stored->chunks[0];
        /* A host's bools may be any byte. */
        if (array->layout == NK_LAYOUT_VALUES && array->type.id != NK_BOOL)
            out->values = array->values->data + array->offset * array->stride;
    }
    if (out->values && plan->fields[column].nullable)
        NK_ARENA_NEW(ctx, memory, out->valid, plan->exact_rows);
    return NK_OK;
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    nk_consumer *tap = ((borrowing *)consumer)->tap;
    if (tap)
        NK_TRY(nk_expect(ctx, tap, rows));
    return nk_expect(ctx, consumer->next, rows);
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    loan *loans = ((borrowing *)consumer)->loans;
    nk_consumer *tap = ((borrowing *)consumer)->tap;
    if (tap)
        NK_TRY(nk_push(ctx, tap, batch, origin));
    nk_vector *copied;
    NK_SCRATCH(ctx, copied, batch->column_count);
    int count = 0;
    for (int c = 0; c < batch->column_count; c++) {
        if (loans[c].is_copied)
            copied[count++] = batch->columns[c];
        if (loans[c].views)
            nk_vector_write(&batch->columns[c], loans[c].views + origin.row, NULL);
        if (!loans[c].valid)
            continue;
        nk_vector column;
        NK_TRY(nk_vector_flatten(ctx, &batch->columns[c], &column));
        if (column.valid) {
            memcpy(loans[c].valid + origin.row, column.valid, (size_t)batch->rows);
            atomic_store(&loans[c].has_null, true);
        } else {
            memset(loans[c].valid + origin.row, 1, (size_t)batch->rows);
        }
    }
    return nk_push(ctx, consumer->next, &(nk_batch){batch->rows, count, copied}, origin);
}

typedef struct {
    const bool *wanted; /* NULL for all */
    nk_consumer *tap;
    bool copies_all;
    bool may_spill;
    int64_t extra;
} terms;

static nk_status hold_rows(nk_ctx *ctx, nk_run *run, const nk_plan *plan, terms asked, nk_borrowed *out)
{
    NK_SCRATCH_SCOPE(ctx);
    loan *loans;
    nk_field *copied;
    NK_SCRATCH_ZEROED(ctx, loans, plan->column_count);
    NK_ARENA_NEW(ctx, &out->memory, copied, plan->column_count);
    int count = 0;
    for (int c = 0; c < plan->column_count; c++) {
        if (asked.wanted && !asked.wanted[c])
            continue;
        if (!asked.copies_all)
            NK_TRY(lend(ctx, run, plan, c, &out->memory, &loans[c]));
        loans[c].is_copied = !loans[c].values;
        if (loans[c].is_copied)
            copied[count++] = plan->fields[c];
    }
    NK_TRY(nk_hold_new(ctx, count, copied, asked.extra, &out->copied));
    out->copied->never_spills = !asked.may_spill;
    borrowing self = {nk_streaming(ctx, push, &out->copied->consumer, true), loans, asked.tap};
    self.consumer.expect = expect;
    NK_TRY(nk_hold_fill(ctx, run, plan, NULL, &self.consumer, out->copied));
    if (!out->copied->rows)
        return NK_OK;

    out->rows = (nk_rowset){out->copied->rows->rows, plan->column_count};
    NK_ARENA_NEW(ctx, &out->memory, out->rows.columns, plan->column_count);
    for (int c = 0, next = 0; c < plan->column_count; c++) {
        const uint8_t *valid = atomic_load(&loans[c].has_null) ? loans[c].valid : NULL;
        out->rows.columns[c] =
            loans[c].is_copied ? out->copied->rows->columns[next++]
                               : nk_vector_flat(plan->fields[c].type, out->rows.rows, loans[c].values, valid);
    }
    return NK_OK;
}

nk_status nk_borrow_some(nk_ctx *ctx, nk_run *run, const nk_plan *plan, const bool *wanted, nk_consumer *tap,
                         nk_borrowed *out)
{
    return hold_rows(ctx, run, plan, (terms){wanted, tap}, out);
}

nk_status nk_borrow_or_spill(nk_ctx *ctx, nk_run *run, const nk_plan *plan, int64_t extra, nk_borrowed *out)
{
    terms asked = {.copies_all = extra && plan->exact_rows > nk_claimable(ctx) / extra, true, extra};
    NK_TRY(hold_rows(ctx, run, plan, asked, out));
    if (out->copied->rows || out->copied->column_count == plan->column_count)
        return NK_OK;
    /* The tape lacks the borrowed columns. They come from a table in memory, which can be read again. */
    nk_borrowed_destroy(out);
    *out = (nk_borrowed){0};
    asked.copies_all = true;
    return hold_rows(ctx, run, plan, asked, out);
}

nk_status nk_borrow(nk_ctx *ctx, nk_run *run, const nk_plan *plan, nk_borrowed *out)
{
    return nk_borrow_some(ctx, run, plan, NULL, NULL, out);
}
