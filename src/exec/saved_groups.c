/* Saving and restoring states. A saved list is its blocks, each an int32 count and that many values; a string
 * among them is a uint32 length and its bytes. */
#include "exec/saved_groups.h"

#include "kernel/take.h"

enum {
    /* A row's list, and a batch's lists together, end with the block that passes these. */
    ROW_BYTES = 16 << 10,
    BATCH_BYTES = 256 << 10,
};

static int64_t saved_size(const nk_saved_state *state, const nk_value_block *block)
{
    const int words = nk_saved_value_words(state);
    int64_t size = (int64_t)(sizeof block->used + sizeof(uint64_t) * block->used * words);
    for (int64_t i = 0; nk_type_is_bytes(state->type) && i < block->used; i++)
        size += (int64_t)((const nk_string *)(block->words + i * words))->length - NK_STRING_INLINE;
    return size;
}

static char *save_block(const nk_saved_state *state, const nk_value_block *block, char *next)
{
    const int words = nk_saved_value_words(state);
    next = mempcpy(next, &block->used, sizeof block->used);
    if (!nk_type_is_bytes(state->type))
        return mempcpy(next, block->words, sizeof(uint64_t) * block->used * words);
    for (int64_t i = 0; i < block->used; i++) {
        const nk_string *string = (const nk_string *)(block->words + i * words);
        next = mempcpy(next, &string->length, sizeof string->length);
        next = mempcpy(next, nk_string_data(string), string->length);
        next = mempcpy(next, string + 1, words * sizeof(uint64_t) - sizeof *string);
    }
    return next;
}

/* Saves a row's worth of `*list`, and moves that on. */
static nk_status save_list(nk_ctx *ctx, const nk_saved_state *state, const nk_value_block **list,
                           nk_string *out)
{
    int64_t size = 0;
    const nk_value_block *end = *list;
    for (; end && size < ROW_BYTES; end = end->next)
        size += saved_size(state, end);
    if (size > NK_STRING_MAX_LENGTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "the values of a group are too long to be spilled");
    char *bytes;
    NK_SCRATCH(ctx, bytes, size);
    for (char *next = bytes; *list != end; *list = (*list)->next)
        next = save_block(state, *list, next);
    *out = nk_string_view(bytes, (uint32_t)size);
    return NK_OK;
}

/* Where saving has come to. */
typedef struct {
    const nk_saved_layout *layout;
    const nk_partial_groups *groups;
    int64_t group;
    bool has_begun;               /* the group has a row already */
    const nk_value_block **lists; /* per state: what is left of the group's */
} saving;

/* Some saved rows. Only a group's first has its counts and its other states; the rest have zeros. */
typedef struct {
    int64_t count;
    uint32_t *groups;
    uint8_t *is_first;
    nk_vector *columns;
} saved_rows;

static nk_status choose_rows(nk_ctx *ctx, saving *work, saved_rows *rows)
{
    const nk_saved_layout *layout = work->layout;
    for (int64_t bytes = 0;
         work->group < work->groups->count && rows->count < work->groups->count && bytes < BATCH_BYTES;) {
        bool has_more = false;
        for (int i = 0; layout->has_lists && i < layout->state_count; i++) {
            const nk_saved_state *state = &layout->states[i];
            if (!state->is_list)
                continue;
            if (!work->has_begun)
                work->lists[i] = nk_value_list_of(&work->groups->states[state->output], work->group);
            nk_string *saved = (nk_string *)rows->columns[state->column].values + rows->count;
            NK_TRY(save_list(ctx, state, &work->lists[i], saved));
            bytes += saved->length;
            has_more |= work->lists[i] != NULL;
        }
        rows->groups[rows->count] = (uint32_t)work->group;
        rows->is_first[rows->count++] = !work->has_begun;
        work->has_begun = has_more;
        work->group += !has_more;
    }
    return NK_OK;
}

/* Fills a column from the `words` words that lie every `stride` from `from`. */
NK_INLINE void save_words(const saved_rows *rows, const uint64_t *from, int64_t stride, int words, int column)
{
    uint64_t *out = (uint64_t *)rows->columns[column].values;
    for (int64_t i = 0; i < rows->count; i++) {
        for (int w = 0; w < words; w++)
            out[i * words + w] = from[rows->groups[i] * stride + w] & -(uint64_t)rows->is_first[i];
    }
}

static void save_state(const nk_saved_state *state, const uint64_t *words, const saved_rows *rows)
{
    const int64_t stride = state->accumulator->size / (int64_t)sizeof *words;
    if (state->has_bytes)
        save_words(rows, words, stride, 2, state->column);
    for (int c = state->has_bytes; c < state->column_count; c++)
        save_words(rows, words + c + state->has_bytes, stride, 1, state->column + c);
}

static nk_status save_batch(nk_ctx *ctx, saving *work, nk_batch *out)
{
    const nk_saved_layout *layout = work->layout;
    const nk_partial_groups *groups = work->groups;
    saved_rows rows = {0};
    NK_SCRATCH(ctx, rows.groups, groups->count);
    NK_SCRATCH(ctx, rows.is_first, groups->count);
    NK_SCRATCH(ctx, rows.columns, layout->column_count);
    for (int c = layout->key_count; c < layout->column_count; c++) {
        char *values;
        NK_SCRATCH(ctx, values, groups->count * nk_type_width(layout->fields[c].type));
        rows.columns[c] = nk_vector_flat(layout->fields[c].type, 0, values, NULL);
    }
    NK_TRY(choose_rows(ctx, work, &rows));
    for (int k = 0; k < layout->key_count; k++)
        NK_TRY(nk_vector_take(ctx, &groups->keys[k], rows.groups, rows.count, &rows.columns[k]));
    for (int i = 0; i < layout->count_count; i++)
        save_words(&rows, (const uint64_t *)groups->states[layout->count_outputs[i]].values_seen, 1, 1,
                   layout->key_count + i);
    for (int i = 0; i < layout->state_count; i++) {
        if (!layout->states[i].is_list)
            save_state(&layout->states[i], groups->states[layout->states[i].output].states, &rows);
    }
    for (int c = layout->key_count; c < layout->column_count; c++)
        rows.columns[c].length = rows.count;
    *out = (nk_batch){rows.count, layout->column_count, rows.columns};
    return NK_OK;
}

nk_status nk_save_groups(nk_ctx *ctx, const nk_saved_layout *layout, const nk_partial_groups *groups,
                         nk_status (*add)(nk_ctx *ctx, void *state, const nk_batch *batch), void *state)
{
    saving work = {layout, groups};
    NK_SCRATCH_ZEROED(ctx, work.lists, layout->state_count);
    while (work.group < groups->count) {
        NK_SCRATCH_SCOPE(ctx);
        nk_batch batch;
        NK_TRY(nk_ctx_check(ctx));
        NK_TRY(save_batch(ctx, &work, &batch));
        NK_TRY(add(ctx, state, &batch));
    }
    return NK_OK;
}

static nk_status restore_list(nk_ctx *ctx, const nk_saved_state *state, const nk_string *saved,
                              nk_state_memory *memory, nk_value_block **head)
{
    const int words = nk_saved_value_words(state);
    *head = NULL;
    for (const char *next = nk_string_data(saved), *end = next + saved->length; next < end;) {
        const int32_t count = (int32_t)nk_load32(next);
        next += sizeof count;
        NK_TRY(nk_value_list_extend(ctx, memory, count, words, head));
        (*head)->used = count;
        if (!nk_type_is_bytes(state->type)) {
            memcpy((*head)->words, next, sizeof(uint64_t) * count * words);
            next += sizeof(uint64_t) * count * words;
            continue;
        }
        for (int64_t i = 0; i < count; i++) {
            nk_string *string = (nk_string *)((*head)->words + i * words);
            const size_t rest = words * sizeof(uint64_t) - sizeof *string;
            *string = nk_string_view(next + sizeof string->length, nk_load32(next));
            next += sizeof string->length + string->length;
            memcpy(string + 1, next, rest);
            next += rest;
            NK_TRY(nk_state_keep_string(ctx, memory, string));
        }
    }
    return NK_OK;
}

nk_status nk_restore_states(nk_ctx *ctx, const nk_saved_state *state, const nk_vector *columns,
                            nk_state_memory *memory, void **out)
{
    const int64_t rows = columns[0].length;
    const int64_t stride = state->accumulator->size / (int64_t)sizeof(uint64_t);
    const nk_string *strings = columns[0].values;
    uint64_t *words;
    NK_SCRATCH(ctx, words, rows * stride);
    *out = words;
    for (int64_t i = 0; state->is_list && i < rows; i++)
        NK_TRY(restore_list(ctx, state, &strings[i], memory, (nk_value_block **)words + i));
    for (int64_t i = 0; state->has_bytes && !state->is_list && i < rows; i++) {
        nk_string *string = (nk_string *)(words + i * stride);
        *string = strings[i];
        NK_TRY(nk_state_keep_string(ctx, memory, string));
    }
    for (int c = state->has_bytes; c < state->column_count; c++) {
        for (int64_t i = 0; i < rows; i++)
            words[i * stride + c + state->has_bytes] = ((const uint64_t *)columns[c].values)[i];
    }
    return NK_OK;
}
