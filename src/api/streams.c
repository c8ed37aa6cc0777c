/* Arrow streams in and out. */
#include <errno.h>

#include "api/api.h"
#include "column/carried.h"
#include "exec/batches.h"

enum {
    DEFAULT_BATCH_ROWS = 1 << 16
};

static nk_status from_stream(nk_api_call *call, struct ArrowArrayStream *stream, nk_relation **out)
{
    NK_AUTO(nk_table) *table = NULL;
    NK_AUTO(nk_plan) *plan = NULL;
    NK_TRY(nk_arrow_import_stream(&call->ctx, stream, &table));
    NK_TRY(nk_plan_of_table(&call->ctx, table, &plan));
    return nk_api_relation_new(call, plan, out);
}

nk_code nk_relation_from_stream(nk_session *session, struct ArrowArrayStream *stream, nk_relation **out,
                                nk_problem *problem)
{
    if (out)
        *out = NULL;
    NK_API_NEEDS(stream, problem);
    NK_API_NEEDS(stream->release, problem);
    if (!out || !session)
        stream->release(stream);
    NK_API_NEEDS(out, problem);
    NK_API_NEEDS(session, problem);
    NK_API_RETURN(session, problem, from_stream(call, stream, out));
}

/* A consumer may move a field out of its parent, so each owns its name. */
typedef struct {
    struct ArrowSchema type;
    char name[];
} field_parts;

static void release_field(struct ArrowSchema *field)
{
    field_parts *parts = field->private_data;
    parts->type.release(&parts->type);
    nk_free(parts);
    field->release = NULL;
}

static nk_status export_field(nk_ctx *ctx, const nk_field *field, struct ArrowSchema *out)
{
    const char *name = field->name ? field->name : "";
    const size_t size = strlen(name) + 1;
    NK_AUTO_FREE field_parts *parts = NULL;
    NK_ASSIGN_MEMORY(parts, nk_alloc(ctx, (int64_t)(sizeof *parts + size), 1));
    NK_TRY(nk_arrow_export_type(ctx, field->type, &parts->type));
    *out = parts->type;
    out->name = memcpy(parts->name, name, size);
    out->flags |= ARROW_FLAG_NULLABLE;
    out->release = release_field;
    out->private_data = NK_MOVE(parts);
    return NK_OK;
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t c = 0; c < schema->n_children; c++) {
        if (schema->children[c]->release)
            schema->children[c]->release(schema->children[c]);
    }
    nk_free(schema->private_data);
    schema->release = NULL;
}

static nk_status export_schema(nk_ctx *ctx, const nk_plan *plan, struct ArrowSchema *out)
{
    const int count = plan->column_count;
    struct ArrowSchema *fields;
    NK_ASSIGN_MEMORY(fields, nk_alloc_zeroed(ctx, count, sizeof *fields + sizeof(struct ArrowSchema *)));
    *out = (struct ArrowSchema){.format = "+s",
                                .name = "",
                                .n_children = count,
                                .children = (struct ArrowSchema **)(fields + count),
                                .release = release_schema,
                                .private_data = fields};
    nk_status status = NK_OK;
    for (int c = 0; c < count; c++) {
        out->children[c] = &fields[c];
        if (status == NK_OK)
            status = export_field(ctx, &plan->fields[c], &fields[c]);
    }
    if (status != NK_OK)
        release_schema(out);
    return status;
}

nk_code nk_relation_schema(const nk_relation *relation, struct ArrowSchema *out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = (struct ArrowSchema){0};
    NK_API_NEEDS(relation, problem);
    NK_API_RETURN(relation->session, problem, export_schema(&call->ctx, relation->plan, out));
}

typedef struct {
    nk_arrow_batch *batch;
    const void *no_nulls;
    struct ArrowArray *children[];
} batch_parts;

static void release_batch(struct ArrowArray *array)
{
    batch_parts *parts = array->private_data;
    nk_arrow_batch_free(parts->batch);
    nk_free(parts);
    array->release = NULL;
}

typedef struct {
    nk_session *session;
    nk_plan *plan;
    int64_t batch_rows;
    nk_batches *batches; /* from the first get_next until the end or a failure */
    bool ended;
    nk_problem problem;
} result_stream;

static nk_status next_batch(nk_api_call *call, result_stream *self, struct ArrowArray *out)
{
    nk_ctx *ctx = &call->ctx;
    NK_TRY(nk_api_check(call));
    if (!self->batches)
        NK_TRY(nk_batches_start(ctx, self->plan, call->options.optimize, self->batch_rows, &self->batches));
    NK_AUTO(nk_arrow_batch) *batch = NULL;
    NK_TRY(nk_batches_next(ctx, self->batches, &batch));
    if (!batch)
        return NK_OK;
    batch_parts *parts;
    const size_t size = sizeof *parts + batch->column_count * sizeof(struct ArrowArray *);
    NK_ASSIGN_MEMORY(parts, nk_alloc_zeroed(ctx, (int64_t)size, 1));
    for (int c = 0; c < batch->column_count; c++)
        parts->children[c] = &batch->columns[c];
    *out = (struct ArrowArray){.length = batch->rows,
                               .n_buffers = 1,
                               .buffers = &parts->no_nulls,
                               .n_children = batch->column_count,
                               .children = parts->children,
                               .release = release_batch,
                               .private_data = parts};
    parts->batch = NK_MOVE(batch);
    return NK_OK;
}

static int errno_of(nk_code code)
{
    switch (code) {
    case NK_SUCCESS:
        return 0;
    case NK_ERROR_MEMORY:
        return ENOMEM;
    case NK_ERROR_IO:
        return EIO;
    case NK_ERROR_CANCELLED:
        return ECANCELED;
    default:
        return EINVAL;
    }
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    result_stream *self = stream->private_data;
    *out = (struct ArrowArray){0};
    if (!self->ended) {
        nk_api_call call;
        nk_api_begin(&call, self->session);
        self->problem.code = nk_api_end(&call, next_batch(&call, self, out), &self->problem);
        self->ended = !out->release;
    }
    if (self->ended)
        nk_batches_free(NK_MOVE(self->batches));
    return errno_of(self->problem.code);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    result_stream *self = stream->private_data;
    nk_api_call call;
    nk_api_begin(&call, self->session);
    return errno_of(nk_api_end(&call, export_schema(&call.ctx, self->plan, out), &self->problem));
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    const result_stream *self = stream->private_data;
    return self->problem.code == NK_SUCCESS ? NULL : self->problem.message;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    result_stream *self = stream->private_data;
    nk_batches_free(self->batches);
    nk_plan_unref(self->plan);
    nk_session_free(self->session);
    nk_free(self);
    stream->release = NULL;
}

static nk_status new_stream(nk_api_call *call, nk_plan *plan, int64_t batch_rows,
                            struct ArrowArrayStream *out)
{
    if (batch_rows < 0)
        return NK_FAIL(&call->ctx, NK_INVALID, "a batch cannot have %lld rows", (long long)batch_rows);
    result_stream *self;
    NK_NEW(&call->ctx, self, 1);
    *self = (result_stream){nk_session_ref(call->session), nk_plan_ref(plan),
                            batch_rows ? batch_rows : DEFAULT_BATCH_ROWS};
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return NK_OK;
}

nk_code nk_relation_stream(const nk_relation *relation, int64_t batch_rows, struct ArrowArrayStream *out,
                           nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = (struct ArrowArrayStream){0};
    NK_API_NEEDS(relation, problem);
    NK_API_RETURN(relation->session, problem, new_stream(call, relation->plan, batch_rows, out));
}
