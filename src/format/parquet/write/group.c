/* Rows are cut into slices of a page each. While a column is building a dictionary, one task takes its slices
 * in order; otherwise each slice is a task of its own, so that one heavy column still uses every core. */
#include "format/parquet/write/group.h"

#include <stdlib.h>

#include "base/threads.h"
#include "format/parquet/write/dictionary.h"
#include "format/share.h"
#include "kernel/take.h"

enum {
    TELLING_COUNT = 4096, /* values from which the share of repeats says something */
    SKIPPED_GROUPS = 7,   /* that go without a dictionary, after one in which it found almost no repeats */
};

typedef struct {
    nk_written_dictionary dictionary;
    bool is_building;
    int64_t coded_values;
    int groups_to_skip;
    nk_written_bloom bloom;
} column;

struct nk_written_group {
    const nk_written_schema *schema;
    int64_t rows;
    column *columns;
    nk_written_chunk *chunks;
    int64_t *slice_times;       /* for each field, how long its slices last took */
    nk_written_pages unwritten; /* of row groups that have ended */
};

typedef struct {
    int field;
    int64_t slice;
    bool goes_on; /* through the following slices, for as long as a dictionary is being built */
    int64_t expected_time;
} task;

typedef struct {
    nk_written_group *group;
    nk_output *output;
    nk_written_rows rows;
    int64_t slice_count;
    nk_written_pages *pages; /* for each leaf and slice */
    int64_t *next_slices;    /* for each field, the first that no task has taken */
    task *tasks;
} job;

nk_status nk_written_group_new(nk_ctx *ctx, const nk_written_schema *schema, nk_written_group **out)
{
    NK_AUTO(nk_written_group) *group = NULL;
    NK_NEW_ZEROED(ctx, group, 1);
    group->schema = schema;
    NK_NEW_ZEROED(ctx, group->columns, schema->leaf_count);
    NK_NEW_ZEROED(ctx, group->chunks, schema->leaf_count);
    NK_NEW_ZEROED(ctx, group->slice_times, schema->field_count);
    *out = NK_MOVE(group);
    return NK_OK;
}

void nk_written_group_free(nk_written_group *group)
{
    if (!group)
        return;
    for (int i = 0; group->chunks && i < group->schema->leaf_count; i++) {
        nk_written_dictionary_clear(&group->columns[i].dictionary);
        nk_written_bloom_clear(&group->columns[i].bloom);
        nk_written_pages_clear(&group->chunks[i].dictionary);
        nk_written_pages_clear(&group->chunks[i].data);
        nk_written_pages_clear(&group->chunks[i].bloom);
    }
    nk_written_pages_clear(&group->unwritten);
    nk_free(group->slice_times);
    nk_free(group->chunks);
    nk_free(group->columns);
    nk_free(group);
}

static nk_status start_group(nk_ctx *ctx, nk_written_group *group)
{
    for (int i = 0; i < group->schema->leaf_count; i++) {
        const nk_written_leaf *leaf = &group->schema->leaves[i];
        column *state = &group->columns[i];
        state->dictionary.width = leaf->width;
        state->is_building = leaf->options.dictionary && !leaf->categories && state->groups_to_skip == 0;
        state->groups_to_skip -= state->groups_to_skip > 0;
        state->coded_values = 0;
        if (leaf->options.bloom_values)
            NK_TRY(nk_written_bloom_start(ctx, leaf, &state->bloom));
    }
    return NK_OK;
}

static nk_status encoder_of(nk_ctx *ctx, nk_written_group *group, int index, nk_written_encoder *out)
{
    const nk_written_schema *schema = group->schema;
    const nk_written_leaf *leaf = &schema->leaves[index];
    column *state = &group->columns[index];
    nk_compressor **compressor =
        &schema->compressors[ctx->worker * schema->compressor_count + leaf->compressor];
    if (!*compressor && leaf->options.codec != NK_CODEC_NONE)
        NK_TRY(nk_compressor_new(ctx, leaf->options.codec, leaf->options.level, compressor));
    *out = (nk_written_encoder){
        .options = &schema->options,
        .leaf = leaf,
        .compressor = *compressor,
        .bloom = state->bloom.words ? &state->bloom : NULL,
        .entries = leaf->categories ? leaf->categories : state->dictionary.entries,
        .entry_count = leaf->categories ? leaf->category_count : state->dictionary.count,
    };
    return NK_OK;
}

static bool hardly_repeats(int64_t distinct, int64_t values)
{
    return values >= TELLING_COUNT && values - distinct < values / 32;
}

/* Gives the values codes, unless the dictionary is given up here. Integers and strings may come round again
 * after many distinct ones, as the keys of a panel do; floats that do not repeat at once are measurements. */
static nk_status find_codes(nk_ctx *ctx, const nk_written_schema *schema, const nk_written_leaf *leaf,
                            column *state, nk_written_values *values)
{
    uint32_t *codes;
    NK_SCRATCH(ctx, codes, values->count);
    NK_TRY(nk_written_dictionary_encode(ctx, &state->dictionary, values->values, values->count,
                                        schema->options.dictionary_bytes, codes, &state->is_building));
    if (state->coded_values == 0 && leaf->order == NK_ORDER_FLOAT &&
        hardly_repeats(state->dictionary.count, values->count)) {
        nk_written_dictionary_clear(&state->dictionary);
        state->is_building = false;
    }
    if (state->is_building) {
        state->coded_values += values->count;
        values->codes = codes;
    }
    return NK_OK;
}

static nk_status spell_out(nk_ctx *ctx, const nk_written_leaf *leaf, nk_written_values *values)
{
    uint8_t *entries;
    NK_SCRATCH(ctx, entries, values->count * leaf->width);
    nk_gather(leaf->categories, leaf->width, values->codes, values->count, entries);
    values->values = entries;
    values->codes = NULL;
    return NK_OK;
}

static nk_status encode_slice(nk_ctx *ctx, const job *work, int index, int64_t slice)
{
    NK_SCRATCH_SCOPE(ctx);
    nk_written_group *group = work->group;
    const nk_written_schema *schema = group->schema;
    const nk_written_field *field = &schema->fields[index];
    const int64_t skipped = slice * schema->options.page_rows;
    nk_written_rows rows = work->rows;
    rows.first += skipped;
    rows.count = NK_MIN(rows.count - skipped, schema->options.page_rows);

    nk_written_values *values;
    NK_SCRATCH(ctx, values, field->leaf_count);
    NK_TRY(nk_written_values_of(ctx, schema, index, &rows, values));
    for (int i = field->first_leaf; i < field->first_leaf + field->leaf_count; i++, values++) {
        const nk_written_leaf *leaf = &schema->leaves[i];
        if (group->columns[i].is_building)
            NK_TRY(find_codes(ctx, schema, leaf, &group->columns[i], values));
        else if (values->codes && !leaf->options.dictionary)
            NK_TRY(spell_out(ctx, leaf, values));
        nk_written_encoder encoder;
        NK_TRY(encoder_of(ctx, group, i, &encoder));
        NK_TRY(nk_written_add_data_pages(ctx, &encoder, values, &work->pages[i * work->slice_count + slice]));
    }
    return NK_OK;
}

static bool builds_dictionary(const nk_written_group *group, int index)
{
    const nk_written_field *field = &group->schema->fields[index];
    for (int i = 0; i < field->leaf_count; i++) {
        if (group->columns[field->first_leaf + i].is_building)
            return true;
    }
    return false;
}

static nk_status run_task(nk_ctx *ctx, void *shared, int64_t index)
{
    const job *work = shared;
    const nk_written_schema *schema = work->group->schema;
    /* An output may belong to the thread that started the work, which nearly always gets here first. */
    if (index == 0)
        return ctx->worker == 0 ? nk_written_pages_flush(ctx, &work->group->unwritten, work->output) : NK_OK;
    const task *own = &work->tasks[index];
    const int64_t start = nk_clock_nanoseconds();
    int64_t slice = own->slice;
    do {
        const nk_status status = encode_slice(ctx, work, own->field, slice++);
        if (status != NK_OK) {
            if (status == NK_VALUE || status == NK_UNSUPPORTED)
                nk_error_prefix(ctx, "column '%s'",
                                schema->leaves[schema->fields[own->field].first_leaf].names[0]);
            return status;
        }
    } while (own->goes_on && slice < work->slice_count && builds_dictionary(work->group, own->field));
    if (own->slice == 0)
        work->group->slice_times[own->field] = (nk_clock_nanoseconds() - start) / slice;
    if (own->goes_on)
        work->next_slices[own->field] = slice;
    return NK_OK;
}

static int longest_first(const void *left, const void *right)
{
    const task *a = left;
    const task *b = right;
    return (a->expected_time < b->expected_time) - (a->expected_time > b->expected_time);
}

/* Returns the count, of which task 0 is the writing of earlier row groups. The short tasks come last, so that
 * the threads finish together. */
static int64_t plan_tasks(job *work)
{
    int64_t count = 1;
    for (int field = 0; field < work->group->schema->field_count; field++) {
        const int64_t time = work->group->slice_times[field] + 1;
        int64_t *next = &work->next_slices[field];
        if (!builds_dictionary(work->group, field)) {
            while (*next < work->slice_count)
                work->tasks[count++] = (task){field, (*next)++, false, time};
        } else if (*next < work->slice_count) {
            work->tasks[count++] = (task){field, *next, true, time * (work->slice_count - *next)};
        }
    }
    qsort(work->tasks + 1, (size_t)count - 1, sizeof(task), longest_first);
    return count;
}

static nk_status encode(nk_ctx *ctx, nk_written_group *group, nk_written_rows rows, nk_output *output)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_written_schema *schema = group->schema;
    job work = {group, output, rows, (rows.count - 1) / schema->options.page_rows + 1};
    NK_SCRATCH_ZEROED(ctx, work.pages, schema->leaf_count * work.slice_count);
    NK_SCRATCH_ZEROED(ctx, work.next_slices, schema->field_count);
    NK_SCRATCH(ctx, work.tasks, 1 + schema->field_count * work.slice_count);
    /* A second round takes the slices that were left when a dictionary was given up. */
    nk_status status = NK_OK;
    for (int64_t count; status == NK_OK && (count = plan_tasks(&work)) > 1;)
        status = nk_parallel_for(ctx, count, run_task, &work);
    for (int64_t i = 0; i < schema->leaf_count * work.slice_count; i++)
        nk_written_pages_join(&group->chunks[i / work.slice_count].data, &work.pages[i]);
    NK_TRY(status);
    group->rows += rows.count;
    return nk_written_pages_flush(ctx, &group->unwritten, output);
}

static nk_status add_bloom(nk_ctx *ctx, const nk_written_encoder *encoder, nk_written_chunk *chunk)
{
    int64_t distinct = encoder->entry_count;
    for (const nk_written_page *page = chunk->data.first; page; page = page->next)
        distinct += page->is_coded ? 0 : page->slots - page->nulls;
    NK_AUTO_EMITTED bytes = {0};
    nk_emitter out = {ctx, &bytes};
    nk_written_bloom_emit(&out, encoder->leaf, encoder->bloom, distinct);
    nk_written_bloom_clear(encoder->bloom);
    NK_TRY(nk_emit_status(&out));
    return nk_written_pages_add_raw(ctx, &chunk->bloom, bytes.data, bytes.length);
}

static nk_status end_chunk(nk_ctx *ctx, void *shared, int64_t index)
{
    nk_written_group *group = shared;
    column *state = &group->columns[index];
    nk_written_chunk *chunk = &group->chunks[index];
    nk_written_encoder encoder;
    NK_TRY(encoder_of(ctx, group, (int)index, &encoder));
    if (chunk->data.first->is_coded)
        NK_TRY(nk_written_add_dictionary_page(ctx, &encoder, &chunk->dictionary));
    if (encoder.bloom)
        NK_TRY(add_bloom(ctx, &encoder, chunk));
    if (hardly_repeats(state->dictionary.count, state->coded_values))
        state->groups_to_skip = SKIPPED_GROUPS;
    nk_written_dictionary_clear(&state->dictionary);
    return NK_OK;
}

static nk_status claim_room(nk_ctx *ctx, const nk_written_group *group, nk_share *share, int64_t *position)
{
    assert(!group->unwritten.first);
    int64_t size = 0;
    for (int i = 0; i < group->schema->leaf_count; i++)
        size += group->chunks[i].dictionary.size + group->chunks[i].data.size + group->chunks[i].bloom.size;
    return nk_share_claim(ctx, share, size, position);
}

static nk_status end_group(nk_ctx *ctx, nk_written_group *group, nk_written_footer *footer,
                           const nk_output *output)
{
    const nk_written_schema *schema = group->schema;
    NK_TRY(nk_parallel_for(ctx, schema->leaf_count, end_chunk, group));
    if (output->share)
        NK_TRY(claim_room(ctx, group, output->share, &footer->position));
    NK_TRY(nk_written_footer_add(ctx, schema, footer, group->rows, group->chunks, &group->unwritten));
    group->rows = 0;
    return NK_OK;
}

static int64_t open_memory(const nk_written_group *group)
{
    int64_t bytes = 0;
    for (int i = 0; i < group->schema->leaf_count; i++) {
        const nk_written_pages *pages = &group->chunks[i].data;
        bytes += pages->size + pages->count * (int64_t)sizeof(nk_written_page) +
                 nk_written_dictionary_memory(&group->columns[i].dictionary);
    }
    return bytes;
}

int64_t nk_written_group_memory(const nk_written_group *group)
{
    return open_memory(group) + group->unwritten.size;
}

nk_status nk_written_group_add(nk_ctx *ctx, nk_written_group *group, nk_written_rows rows,
                               nk_written_footer *footer, nk_output *output)
{
    const nk_parquet_write_options *options = &group->schema->options;
    for (const int64_t end = rows.first + rows.count; rows.first < end; rows.first += rows.count) {
        if (group->rows == 0)
            NK_TRY(start_group(ctx, group));
        rows.count = NK_MIN(end - rows.first, options->group_rows - group->rows);
        NK_TRY(encode(ctx, group, rows, output));
        if (group->rows == options->group_rows || open_memory(group) >= options->group_bytes)
            NK_TRY(end_group(ctx, group, footer, output));
    }
    return NK_OK;
}

nk_status nk_written_group_flush(nk_ctx *ctx, nk_written_group *group, nk_written_footer *footer,
                                 nk_output *output)
{
    if (group->rows > 0)
        NK_TRY(end_group(ctx, group, footer, output));
    return nk_written_pages_flush(ctx, &group->unwritten, output);
}
