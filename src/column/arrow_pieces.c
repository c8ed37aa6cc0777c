/* An array as an Arrow stream whose pieces are exported beforehand, in parallel. */
#include <errno.h>

#include "base/threads.h"
#include "column/carried.h"

enum {
    PIECE_ROWS = 1 << 16
};

typedef struct {
    struct ArrowArray *arrays;
    int64_t count;
    int64_t capacity;
} part;

typedef struct {
    const nk_array *array; /* only while the parts are made */
    struct ArrowSchema schema;
    int64_t part_rows;
    int64_t next_part;
    int64_t next_array;
    int64_t part_count;
    part parts[];
} pieces;

static void pieces_free(pieces *all)
{
    if (!all)
        return;
    for (part *each = all->parts; each < all->parts + all->part_count; each++) {
        for (int64_t i = 0; i < each->count; i++) {
            if (each->arrays[i].release)
                each->arrays[i].release(&each->arrays[i]);
        }
        nk_free(each->arrays);
    }
    if (all->schema.release)
        all->schema.release(&all->schema);
    nk_free(all);
}
NK_DEFINE_AUTO(pieces, pieces_free)

/* Rows that outgrow their type's offsets or codes are cut in half. */
static nk_status export_rows(nk_ctx *ctx, const nk_array *array, int64_t first, int64_t count, part *out)
{
    NK_AUTO(nk_array) *slice = NULL;
    NK_TRY(nk_array_slice(ctx, array, first, count, &slice));
    NK_RESERVE(ctx, out->arrays, out->capacity, out->count + 1);
    const nk_status status = nk_arrow_export(ctx, slice, NULL, &out->arrays[out->count]);
    out->count += status == NK_OK;
    if (status != NK_OVERFLOW || count < 2)
        return status;
    NK_TRY(export_rows(ctx, array, first, count / 2, out));
    return export_rows(ctx, array, first + count / 2, count - count / 2, out);
}

static nk_status export_part(nk_ctx *ctx, void *shared, int64_t index)
{
    pieces *all = shared;
    const int64_t first = index * all->part_rows;
    return export_rows(ctx, all->array, first, NK_MIN(all->part_rows, all->array->length - first),
                       &all->parts[index]);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    pieces *all = stream->private_data;
    *out = all->schema;
    all->schema.release = NULL;
    return out->release ? 0 : EINVAL;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    pieces *all = stream->private_data;
    out->release = NULL;
    if (all->next_part == all->part_count)
        return 0;
    part *current = &all->parts[all->next_part];
    *out = current->arrays[all->next_array];
    current->arrays[all->next_array].release = NULL;
    if (++all->next_array == current->count) {
        all->next_part++;
        all->next_array = 0;
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return "the stream gives its schema only once";
}

static void release_stream(struct ArrowArrayStream *stream)
{
    pieces_free(stream->private_data);
    stream->release = NULL;
}

/* Such a column stays whole, so that its host can view it as one dense array. */
static bool is_tensor(const nk_carried *node)
{
    return node->form == NK_FORM_FIXED_LIST &&
           (node->children->form == NK_FORM_FIXED || is_tensor(node->children));
}

nk_status nk_arrow_export_pieces(nk_ctx *ctx, const nk_array *array, struct ArrowArrayStream *out)
{
    assert(array->type.id == NK_CARRIED);
    const int64_t rows = is_tensor(nk_type_carried(array->type)) ? NK_MAX(1, array->length) : PIECE_ROWS;
    const int64_t count = NK_MAX(1, (array->length + rows - 1) / rows);
    NK_AUTO(pieces) *all = NULL;
    NK_ASSIGN_MEMORY(all, nk_alloc_zeroed(ctx, (int64_t)(sizeof *all + count * sizeof(part)), 1));
    all->array = array;
    all->part_rows = rows;
    all->part_count = count;
    NK_TRY(nk_arrow_export_type(ctx, array->type, &all->schema));
    NK_TRY(nk_parallel_for(ctx, count, export_part, all));
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, NK_MOVE(all)};
    return NK_OK;
}
