/* A chunk is cut into pieces, which threads print into buffers of their own. Between its pieces the calling
 * thread appends those that are ready, so writing overlaps printing, and takes text that is still in cache.
 */
#include "format/text/lines.h"

#include "base/threads.h"
#include "cluster/cluster.h"
#include "format/share.h"

enum {
    PIECE_BYTES = 128 << 10,
    PIECES_PER_THREAD = 32,
    MAX_PIECES = 512,
    SHARE_OF_LIMIT = 16,
    CELL_BYTES = 16, /* the most that a cell of a chunk takes, apart from a long string */
};

typedef struct {
    char *text;
    int64_t length;
    int64_t capacity;
    atomic_bool is_ready;
} piece;

typedef struct {
    nk_line_writer *writer;
    const nk_chunk *chunk;
    int64_t *batch_starts;
    int8_t *places; /* by group, then column */
    piece *pieces;
    int64_t piece_count;
    int64_t appended;
    int64_t appended_bytes;
    atomic_int_fast64_t usual_length; /* of a piece */
} job;

static bool is_aligned(const nk_text_column *column)
{
    const nk_style *style = &column->style;
    return !style->is_settled && (style->notation == NK_AS_ALIGNED || style->notation == NK_AS_ALIGNED_DAYS);
}

static nk_status append(nk_ctx *ctx, const nk_line_writer *writer, const char *text, int64_t length)
{
    const nk_text_options *options = &writer->options;
    if (!length)
        return NK_OK;
    if (options->encode)
        return options->encode(ctx, options->host, text, length, options->output);
    return nk_output_append(ctx, options->output, text, length);
}

/* Consecutive rows of one batch. */
typedef struct {
    const nk_batch *batch;
    int64_t offset;
    int64_t rows;
} run;

/* The longest that starts at `row` of the chunk and does not pass `end`. */
static run run_at(const job *self, int64_t row, int64_t end)
{
    int64_t low = 0;
    for (int64_t high = self->chunk->batch_count; high - low > 1;) {
        const int64_t middle = (low + high) / 2;
        *(self->batch_starts[middle] <= row ? &low : &high) = middle;
    }
    const int64_t rows = NK_MIN(end, self->batch_starts[low + 1]) - row;
    return (run){&self->chunk->batches[low], row - self->batch_starts[low], rows};
}

static nk_status survey_group(nk_ctx *ctx, void *shared, int64_t group)
{
    const job *self = shared;
    const nk_text_options *options = &self->writer->options;
    int8_t *places = self->places + group * options->column_count;
    const int64_t end = NK_MIN((group + 1) * options->group_rows, self->chunk->rows);
    memset(places, NK_DAYS_ONLY, (size_t)options->column_count);
    for (int64_t row = group * options->group_rows; row < end;) {
        const run part = run_at(self, row, end);
        for (int i = 0; i < options->column_count; i++) {
            if (!is_aligned(&options->columns[i]))
                continue;
            const nk_vector times = nk_vector_slice(&part.batch->columns[i], part.offset, part.rows);
            const int needed = nk_times_places(&times);
            places[i] = (int8_t)NK_MAX(places[i], needed);
        }
        row += part.rows;
    }
    return NK_OK;
}

static nk_status in_column(nk_ctx *ctx, const nk_line_writer *writer, int column, nk_status status)
{
    if (status == NK_UNSPELLED)
        ctx->error.tag = writer->options.unspelled_tag;
    if (status == NK_UNSPELLED || status == NK_VALUE)
        nk_error_prefix(ctx, "column %s", writer->columns[column].name);
    return status;
}

static nk_status print_block(nk_ctx *ctx, const nk_line_writer *writer, run block, const int8_t *places,
                             piece *out)
{
    NK_SCRATCH_SCOPE(ctx);
    const int count = writer->options.column_count;
    nk_cells *cells;
    int64_t room[NK_BLOCK_ROWS] = {0};
    NK_SCRATCH(ctx, cells, count);
    for (int i = 0; i < count; i++) {
        cells[i] = (nk_cells){&writer->columns[i],
                              nk_vector_slice(&block.batch->columns[i], block.offset, block.rows),
                              places ? places[i] : 0};
        if (nk_text_column_varies(cells[i].column))
            NK_TRY(in_column(ctx, writer, i, writer->measure(ctx, writer, &cells[i], room)));
    }

    int64_t total = 0;
    for (int64_t row = 0; row < block.rows; row++) {
        /* An odd number of cache lines spreads the rows over the cache's sets. */
        room[row] = (room[row] + writer->fixed_room + 63) / 64 * 64 | 64;
        total += room[row];
    }
    char *lines;
    char *at[NK_BLOCK_ROWS];
    NK_SCRATCH(ctx, lines, total);
    for (int64_t row = 0, start = 0; row < block.rows; start += room[row++])
        at[row] = lines + start;
    for (int i = 0; i < count; i++)
        NK_TRY(in_column(ctx, writer, i, writer->print(ctx, writer, &cells[i], at)));

    const nk_snippet ending = writer->options.ending;
    int64_t length = out->length + block.rows * ending.length;
    for (int64_t row = 0, start = 0; row < block.rows; start += room[row++])
        length += at[row] - (lines + start);
    NK_RESERVE(ctx, out->text, out->capacity, length + NK_SNIPPET_HEAD);
    char *to = out->text + out->length;
    for (int64_t row = 0; row < block.rows; lines += room[row++]) {
        memcpy(to, lines, (size_t)(at[row] - lines));
        to = nk_put_snippet(to + (at[row] - lines), &ending);
    }
    out->length = length;
    return NK_OK;
}

static nk_status append_ready(nk_ctx *ctx, job *self)
{
    while (self->appended < self->piece_count && atomic_load(&self->pieces[self->appended].is_ready)) {
        const bool is_first = self->writer->rows_written == 0 && self->appended == 0;
        const int dropped = is_first ? self->writer->options.dropped_at_start : 0;
        piece *next = &self->pieces[self->appended++];
        if (is_first)
            NK_TRY(append(ctx, self->writer, self->writer->options.opening.bytes,
                          self->writer->options.opening.length));
        NK_TRY(append(ctx, self->writer, next->text + dropped, next->length - dropped));
        self->appended_bytes += next->length;
        nk_free(NK_MOVE(next->text));
    }
    return NK_OK;
}

static nk_status print_piece(nk_ctx *ctx, void *shared, int64_t index)
{
    job *self = shared;
    const nk_line_writer *writer = self->writer;
    const int64_t group_rows = writer->options.group_rows;
    const int64_t end = NK_MIN((index + 1) * writer->piece_rows, self->chunk->rows);
    piece *out = &self->pieces[index];
    NK_TRY(nk_ctx_check(ctx));
    const int64_t expected = atomic_load(&self->usual_length) / 8 * 9;
    NK_RESERVE(ctx, out->text, out->capacity, expected);
    for (int64_t row = index * writer->piece_rows; row < end;) {
        int64_t stop = NK_MIN(row + NK_BLOCK_ROWS, end);
        const int8_t *places = NULL;
        if (writer->has_aligned) {
            stop = NK_MIN(stop, (row / group_rows + 1) * group_rows);
            places = self->places + row / group_rows * writer->options.column_count;
        }
        const run block = run_at(self, row, stop);
        NK_TRY(print_block(ctx, writer, block, places, out));
        row += block.rows;
    }
    atomic_store(&self->usual_length, out->length);
    atomic_store(&out->is_ready, true);
    return ctx->worker == 0 && !writer->options.output->uses_threads ? append_ready(ctx, self) : NK_OK;
}

static void job_destroy(job *self)
{
    for (int64_t i = 0; self->pieces && i < self->piece_count; i++)
        nk_free(self->pieces[i].text);
    nk_free(self->pieces);
    nk_free(self->places);
    nk_free(self->batch_starts);
}

/* Bounds the next chunk in bytes, by the length of the lines so far. The first is short, to find that out. */
static void size_chunks(const nk_ctx *ctx, nk_line_writer *writer, int64_t line_bytes)
{
    const int64_t threads = ctx->settings.threads;
    const int64_t row_bytes = NK_MAX(line_bytes, (int64_t)writer->options.column_count * CELL_BYTES);
    const int64_t affordable = nk_pool_limit(ctx->pool) / SHARE_OF_LIMIT / PIECE_BYTES;
    const int64_t pieces =
        line_bytes ? NK_MIN(NK_MIN(PIECES_PER_THREAD * threads, MAX_PIECES), affordable) : 0;
    writer->piece_rows = NK_MIN(PIECE_BYTES / NK_MAX(row_bytes, 1) + 1, ctx->settings.morsel_rows);
    const int64_t group_rows = writer->has_aligned ? writer->options.group_rows : 1;
    writer->base.chunk_rows =
        ((writer->piece_rows * NK_MAX(pieces, threads) - 1) / group_rows + 1) * group_rows;
}

static nk_status write_chunk(nk_ctx *ctx, nk_writer *base, const nk_chunk *chunk)
{
    nk_line_writer *writer = (nk_line_writer *)base;
    __attribute__((cleanup(job_destroy)))
    job self = {.writer = writer, .chunk = chunk, .piece_count = (chunk->rows - 1) / writer->piece_rows + 1};
    NK_NEW_ZEROED(ctx, self.pieces, self.piece_count);
    NK_NEW_ZEROED(ctx, self.batch_starts, chunk->batch_count + 1);
    for (int64_t i = 0; i < chunk->batch_count; i++)
        self.batch_starts[i + 1] = self.batch_starts[i] + chunk->batches[i].rows;
    if (writer->has_aligned) {
        const int64_t groups = (chunk->rows - 1) / writer->options.group_rows + 1;
        NK_NEW(ctx, self.places, groups * writer->options.column_count);
        NK_TRY(nk_parallel_for(ctx, groups, survey_group, &self));
        for (int i = 0, count = writer->options.column_count; writer->places_seen && i < count; i++) {
            if (is_aligned(&writer->columns[i]))
                nk_places_note(&writer->places_seen[i], chunk, i, groups, self.places + i, count);
        }
    }
    NK_TRY(nk_parallel_for(ctx, self.piece_count, print_piece, &self));
    NK_TRY(append_ready(ctx, &self));
    writer->rows_written += chunk->rows;
    size_chunks(ctx, writer, self.appended_bytes / chunk->rows + 1);
    return NK_OK;
}

static nk_status finish(nk_ctx *ctx, nk_writer *base)
{
    const nk_line_writer *writer = (nk_line_writer *)base;
    const nk_text_options *options = &writer->options;
    int64_t rows = writer->rows_written;
    if (writer->places_seen)
        NK_TRY(nk_line_shares_check(ctx, rows, writer->true_group_rows, options->column_count,
                                    writer->places_seen, &rows));
    if (!writer->rows_written)
        NK_TRY(append(ctx, writer, options->opening.bytes, options->opening.length));
    if (rows)
        return append(ctx, writer, options->closing.bytes, options->closing.length);
    return append(ctx, writer, options->closing_if_empty.bytes, options->closing_if_empty.length);
}

static void free_writer(nk_writer *base)
{
    nk_line_writer *writer = (nk_line_writer *)base;
    for (int i = 0; writer->columns && i < writer->options.column_count; i++)
        nk_free((void *)writer->columns[i].zone);
    nk_free(writer->columns);
    nk_free(writer->places_seen);
    nk_free(writer);
}

static nk_status add_column(nk_ctx *ctx, nk_line_writer *writer, int index)
{
    nk_text_column *column = &writer->columns[index];
    *column = writer->options.columns[index];
    column->zone = NULL;
    writer->fixed_room += column->lead.length + column->null.length;
    writer->has_aligned |= is_aligned(column);
    if (nk_text_column_varies(column))
        return is_aligned(column) ? NK_FAIL(ctx, NK_TYPE, "only times can be aligned") : NK_OK;
    NK_TRY(nk_cells_check(ctx, column));
    writer->fixed_room += nk_cells_room(column) * writer->growth;
    if (column->type.id == NK_TIMESTAMP && nk_type_zone(column->type)) {
        nk_zone *zone;
        const nk_status status = nk_zone_load(ctx, nk_type_zone(column->type), &zone);
        if (status == NK_UNSUPPORTED)
            return in_column(ctx, writer, index, ctx->error.status = NK_UNSPELLED);
        NK_TRY(status);
        column->zone = zone;
    }
    return NK_OK;
}

static nk_status prepare_share(nk_ctx *ctx, nk_line_writer *writer)
{
    nk_text_options *options = &writer->options;
    if (options->encode || options->dropped_at_start || options->closing.length)
        return nk_share_refuse(ctx);
    if (nk_rank(ctx) > 0)
        options->opening = options->closing_if_empty = nk_snippet_of("", 0);
    writer->true_group_rows = options->group_rows;
    options->group_rows = nk_shared_group_rows(options->group_rows);
    NK_NEW(ctx, writer->places_seen, options->column_count);
    for (int i = 0; i < options->column_count; i++)
        writer->places_seen[i] = nk_places_unseen();
    return NK_OK;
}

nk_status nk_line_writer_init(nk_ctx *ctx, nk_line_writer *writer, const nk_text_options *options)
{
    writer->base = (nk_writer){.write = write_chunk, .finish = finish, .free = free_writer};
    writer->options = *options;
    writer->fixed_room = NK_LINE_SLACK;
    if (options->column_count < 1 || options->group_rows < 1)
        return NK_FAIL(ctx, NK_INVALID, "text needs a column, and a row in each group");
    NK_NEW_ZEROED(ctx, writer->columns, options->column_count);
    for (int i = 0; i < options->column_count; i++)
        NK_TRY(add_column(ctx, writer, i));
    writer->options.columns = writer->columns;
    if (options->output->share)
        NK_TRY(prepare_share(ctx, writer));
    size_chunks(ctx, writer, 0);
    return NK_OK;
}
