/* A served table as a dataset that has a schema and nothing to read, and the pieces of its answers. */
#include "scan/served.h"

#include "cluster/collectives.h"
#include "column/arrow.h"
#include "scan/format.h"

typedef struct {
    nk_fragment base;
    nk_server server;
    int64_t estimated_rows;
    nk_arena memory;
} served_fragment;

static int64_t task_rows(const nk_fragment *fragment, int task)
{
    return ((const served_fragment *)fragment)->estimated_rows;
}

static nk_column_stats task_stats(const nk_scan_task *task, int column)
{
    return (nk_column_stats){.null_count = -1};
}

static nk_status task_distinct(nk_ctx *ctx, const nk_scan_task *task, int column, int64_t *out)
{
    *out = -1;
    return NK_OK;
}

static nk_status source_new(nk_ctx *ctx, const nk_scan_task *task, int column, nk_type type, void **out)
{
    return NK_FAIL(ctx, NK_UNSUPPORTED, "%s can only be read by a plan", task->fragment->name);
}

static void close_fragment(nk_fragment *fragment)
{
    nk_arena_destroy(&((served_fragment *)fragment)->memory);
    nk_free(fragment);
}

static const nk_format served_format = {
    .close = close_fragment,
    .task_rows = task_rows,
    .task_stats = task_stats,
    .task_distinct = task_distinct,
    .source_new = source_new,
    .reader_size = 1,
};

static nk_status copy_name(nk_ctx *ctx, served_fragment *self, const char *name, const char **out)
{
    NK_ASSIGN_MEMORY(*out, nk_arena_copy(ctx, &self->memory, name, (int64_t)strlen(name) + 1));
    return NK_OK;
}

nk_status nk_dataset_of_server(nk_ctx *ctx, const nk_server *server, const char *name,
                               const struct ArrowSchema *schema, int64_t estimated_rows, nk_dataset **out)
{
    served_fragment *self;
    NK_NEW(ctx, self, 1);
    /* Statistics would take a dataset without rows to have no nulls. */
    *self =
        (served_fragment){{.format = &served_format, .task_count = 1}, *server, NK_MAX(1, estimated_rows)};
    NK_AUTO(nk_fragment) *fragment = &self->base;
    nk_field *fields;
    NK_ARENA_ZEROED(ctx, &self->memory, fields, schema->n_children);
    for (int64_t c = 0; c < schema->n_children; c++) {
        const struct ArrowSchema *field = schema->children[c];
        NK_TRY(nk_arrow_import_type(ctx, field, &fields[c].type));
        NK_TRY(copy_name(ctx, self, field->name ? field->name : "", &fields[c].name));
        fields[c].nullable = field->flags & ARROW_FLAG_NULLABLE;
    }
    fragment->column_count = (int)schema->n_children;
    fragment->fields = fields;
    NK_TRY(copy_name(ctx, self, name, &fragment->name));
    return nk_dataset_of_fragment(ctx, NK_MOVE(fragment), out);
}

bool nk_dataset_is_served(const nk_dataset *dataset)
{
    return nk_dataset_format(dataset) == &served_format;
}

static nk_status confer(nk_ctx *ctx, nk_answer *answer)
{
    NK_SCRATCH_SCOPE(ctx);
    for (nk_bytes *heard = NULL;;) {
        nk_bytes said = {0};
        NK_TRY(answer->server->confer(ctx, answer->state, heard, &said, &answer->position));
        if (said.next == said.end)
            return NK_OK;
        NK_TRY(nk_all_gather_bytes(ctx, said.next, nk_bytes_left(&said), &heard));
    }
}

nk_status nk_answer_start(nk_ctx *ctx, const nk_request *request, nk_answer *answer)
{
    const nk_scan *scan = request->scan;
    const nk_server *server = &((const served_fragment *)nk_dataset_first_fragment(scan->dataset))->server;
    int *columns;
    NK_NEW(ctx, columns, scan->column_count);
    *answer = (nk_answer){server, .request = scan, .position = request->first_row, .piece = *scan};
    answer->piece.dataset = NULL;
    answer->piece.columns = columns;
    if (request->is_split && !server->confer && nk_rank(ctx))
        return NK_OK;
    NK_TRY(server->ask(ctx, server->data, request, &answer->state));
    answer->is_asked = true;
    return request->is_split && server->confer ? confer(ctx, answer) : NK_OK;
}

static bool fits(const nk_field *given, const nk_field *promised)
{
    return nk_type_equal(given->type, promised->type) && (promised->nullable || !given->nullable);
}

/* Finds each of the scan's columns in the piece. */
static nk_status place_columns(nk_ctx *ctx, const nk_scan *scan, const nk_table *piece, int *places)
{
    static const nk_field position = {"position", {.id = NK_INT64}};
    int stored = 0;
    for (int i = 0; i < scan->column_count; i++)
        places[i] = scan->columns[i] == NK_ROW_POSITION ? NK_ROW_POSITION : stored++;
    for (int i = 0; i < scan->column_count; i++) {
        const bool is_position = places[i] == NK_ROW_POSITION;
        if (is_position && piece->column_count == stored)
            continue;
        const nk_field *field = is_position ? &position : &nk_dataset_fields(scan->dataset)[scan->columns[i]];
        places[i] = is_position ? stored : places[i];
        if (places[i] >= piece->column_count || !fits(&piece->columns[places[i]].field, field))
            return NK_FAIL(ctx, NK_IO, "the column '%s' of %s is no longer what it was when it was opened",
                           field->name, nk_dataset_name(scan->dataset));
    }
    return NK_OK;
}

nk_status nk_answer_next(nk_ctx *ctx, nk_answer *answer)
{
    nk_dataset_unref(NK_MOVE(answer->piece.dataset));
    struct ArrowArrayStream stream = {0};
    if (answer->is_asked)
        NK_TRY(answer->server->next(ctx, answer->state, &stream));
    if (!stream.release)
        return NK_OK;
    NK_AUTO(nk_table) *piece = NULL;
    NK_TRY(nk_arrow_import_stream(ctx, &stream, &piece));
    NK_TRY(place_columns(ctx, answer->request, piece, (int *)answer->piece.columns));
    NK_TRY(nk_dataset_of_table(ctx, piece, &answer->piece.dataset));
    nk_dataset_number_from(answer->piece.dataset, answer->position);
    answer->position += piece->rows;
    return NK_OK;
}

void nk_answer_destroy(nk_answer *answer)
{
    nk_dataset_unref(answer->piece.dataset);
    nk_free((int *)answer->piece.columns);
    if (answer->state)
        answer->server->finish(answer->state);
}
