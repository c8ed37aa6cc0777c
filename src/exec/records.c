/* Columns are turned into records, and back, a tile at a time, so that the records are in the first cache. */
#include "exec/records.h"

#include "exec/resident.h"
#include "exec/rowset.h"
#include "kernel/take.h"

enum {
    TILE_BYTES = 16 << 10,
    LEAST_TILE_ROWS = 8,
    MOST_TILE_ROWS = 128,
    LINE = 64,
};

typedef struct {
    nk_provenance from;
    int twin;       /* the first column with the same values, which may be this one */
    int64_t values; /* offsets in the record */
    int64_t valid;  /* -1 if it is never null */
} slot;

struct nk_records {
    nk_consumer consumer;
    const nk_plan *plan;
    slot *slots;
    int64_t width;
    int64_t tile_rows;
    char *bytes;
};

bool nk_records_suit(const nk_ctx *ctx, const nk_run *run, const nk_plan *plan, int64_t more_per_row)
{
    int64_t bytes = more_per_row;
    for (int c = 0; c < plan->column_count; c++) {
        const nk_field *field = &plan->fields[c];
        if (nk_type_is_bytes(field->type) && !nk_provenance_of(run, plan, c).strings_last)
            return false;
        bytes += nk_type_width(field->type) + field->nullable;
    }
    return nk_announces_rows(run, plan) && plan->exact_rows <= NK_MAX_HELD_ROWS &&
           nk_is_affordable(ctx, plan->exact_rows * bytes);
}

void nk_records_free(nk_records *self)
{
    if (!self)
        return;
    nk_free(self->slots);
    nk_free(self->bytes);
    nk_free(self);
}

static bool is_stored(const nk_records *self, int column)
{
    return self->slots[column].twin == column && !self->slots[column].from.is_position;
}

/* Between a column and the same field of some records: those that `rows` names, or else consecutive ones. */
typedef struct {
    char *column;
    char *field;
    int64_t stride;
    const uint32_t *rows;
    int64_t count;
} transfer;

NK_INLINE void move_width(transfer t, size_t width)
{
    if (t.rows) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < t.count; i++)
            memcpy(t.column + i * width, t.field + t.rows[i] * t.stride, width);
    } else {
#pragma GCC unroll 4
        for (int64_t i = 0; i < t.count; i++)
            memcpy(t.field + i * t.stride, t.column + i * width, width);
    }
}

static void move(transfer t, int width)
{
    if (width == 8)
        move_width(t, 8);
    else if (width == 16)
        move_width(t, 16);
    else if (width == 4)
        move_width(t, 4);
    else if (width == 2)
        move_width(t, 2);
    else
        move_width(t, 1);
}

/* Moves rows [first, first + count) of flat `columns`: out of the records that `rows` names, or into
 * `records`. */
static void move_tile(const nk_records *self, const nk_vector *columns, int64_t first, int64_t count,
                      char *records, const uint32_t *rows)
{
    for (int c = 0; c < self->plan->column_count; c++) {
        const slot *own = &self->slots[c];
        const int width = nk_type_width(columns[c].type);
        if (is_stored(self, c))
            move((transfer){(char *)columns[c].values + first * width, records + own->values, self->width,
                            rows, count},
                 width);
        if (own->valid >= 0)
            move((transfer){(char *)columns[c].valid + first, records + own->valid, self->width, rows, count},
                 1);
    }
}

static nk_status push(nk_ctx *ctx, nk_consumer *consumer, const nk_batch *batch, nk_origin origin)
{
    const nk_records *self = (nk_records *)consumer;
    assert(self->bytes);
    nk_vector *columns;
    uint8_t *ones;
    char *staged;
    NK_TRY(nk_flat_columns(ctx, batch->columns, batch->column_count, NULL, &columns));
    NK_SCRATCH(ctx, ones, batch->rows);
    NK_SCRATCH(ctx, staged, self->tile_rows * self->width);
    memset(ones, 1, (size_t)batch->rows);
    for (int c = 0; c < batch->column_count; c++)
        columns[c].valid = columns[c].valid ? columns[c].valid : ones;
    for (int64_t first = 0; first < batch->rows; first += self->tile_rows) {
        const int64_t count = NK_MIN(self->tile_rows, batch->rows - first);
        move_tile(self, columns, first, count, staged, NULL);
        nk_stream_bytes(staged, count * self->width, self->bytes + (origin.row + first) * self->width);
    }
    return NK_OK;
}

static nk_status expect(nk_ctx *ctx, nk_consumer *consumer, int64_t rows)
{
    nk_records *self = (nk_records *)consumer;
    NK_NEW(ctx, self->bytes, rows * self->width);
    return NK_OK;
}

/* A float key is often a column again, with its NaNs made nulls. A position is the row that is asked for. */
static void lay_out(nk_records *self, const nk_run *run)
{
    const nk_plan *plan = self->plan;
    for (int c = 0; c < plan->column_count; c++) {
        slot *own = &self->slots[c];
        *own = (slot){nk_provenance_of(run, plan, c), c, self->width, -1};
        for (int other = c - 1; own->from.stored && other >= 0; other--)
            own->twin = self->slots[other].from.stored == own->from.stored ? other : own->twin;
        self->width += is_stored(self, c) ? nk_type_width(plan->fields[c].type) : 0;
        if (plan->fields[c].nullable)
            own->valid = self->width++;
    }
    self->tile_rows = NK_MAX(LEAST_TILE_ROWS, TILE_BYTES / NK_MAX(self->width, 1) & -LEAST_TILE_ROWS);
}

nk_status nk_records_new(nk_ctx *ctx, const nk_run *run, const nk_plan *plan, nk_records **out)
{
    NK_AUTO(nk_records) *self = NULL;
    NK_NEW(ctx, self, 1);
    *self = (nk_records){nk_sink(ctx, push), plan};
    self->consumer.expect = expect;
    NK_NEW(ctx, self->slots, plan->column_count);
    lay_out(self, run);
    *out = NK_MOVE(self);
    return NK_OK;
}

nk_consumer *nk_records_consumer(nk_records *records)
{
    return &records->consumer;
}

static nk_status make_columns(nk_ctx *ctx, const nk_records *self, const uint32_t *rows, int64_t count,
                              nk_vector *columns)
{
    for (int c = 0; c < self->plan->column_count; c++) {
        const slot *own = &self->slots[c];
        const nk_type type = self->plan->fields[c].type;
        char *values = own->twin == c ? NULL : (char *)columns[own->twin].values;
        uint8_t *valid = NULL;
        if (!values)
            NK_SCRATCH(ctx, values, count * nk_type_width(type));
        if (own->valid >= 0)
            NK_SCRATCH(ctx, valid, count);
        for (int64_t i = 0; own->from.is_position && i < count; i++)
            ((int64_t *)values)[i] = rows[i];
        columns[c] = nk_vector_flat(type, count, values, valid);
    }
    return NK_OK;
}

nk_status nk_records_read(nk_ctx *ctx, const nk_records *self, const uint32_t *rows, int64_t count,
                          nk_batch *out)
{
    const int64_t width = self->width;
    nk_vector *columns;
    NK_SCRATCH(ctx, columns, self->plan->column_count);
    NK_TRY(make_columns(ctx, self, rows, count, columns));
    const int64_t step = NK_MIN(self->tile_rows, MOST_TILE_ROWS);
    for (int64_t done = 0; done < count && width > 0; done += step) {
        const int64_t end = NK_MIN(done + step, count);
        for (int64_t i = done; i < end; i++) {
            const char *record = self->bytes + rows[i] * width;
            for (int64_t at = 0; at < width; at += LINE)
                __builtin_prefetch(record + at);
            __builtin_prefetch(record + width - 1);
        }
        move_tile(self, columns, done, end - done, self->bytes, rows + done);
    }
    for (int c = 0; c < self->plan->column_count; c++) {
        if (columns[c].valid && !memchr(columns[c].valid, 0, (size_t)count))
            columns[c].valid = NULL;
    }
    *out = (nk_batch){count, self->plan->column_count, columns};
    return NK_OK;
}

typedef struct {
    const nk_records *records;
    const uint32_t *order;
} reading;

static nk_status read_rows(nk_ctx *ctx, const void *state, int64_t first, int64_t count, nk_batch *out)
{
    const reading *own = state;
    return nk_records_read(ctx, own->records, own->order + first, count, out);
}

nk_status nk_records_emit(nk_ctx *ctx, const nk_step *step, const nk_records *records, const uint32_t *order,
                          int64_t count)
{
    return nk_drive_rows(ctx, step->run, (nk_row_source){count, read_rows, &(reading){records, order}},
                         step->into);
}
