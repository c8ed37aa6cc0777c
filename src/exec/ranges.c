/* A word for each key settles most comparisons with a border. */
#include "exec/ranges.h"

#include "exec/sort_order.h"
#include "kernel/take.h"

static nk_status key_rows(nk_ctx *ctx, const nk_ranges *self, const nk_vector *columns, nk_keyed_rows *out)
{
    out->columns = columns;
    NK_SCRATCH(ctx, out->words, self->key_count);
    for (int k = 0; k < self->key_count; k++) {
        NK_SCRATCH(ctx, out->words[k], columns[k].length);
        nk_sort_prefixes(&columns[k], self->keys[k], out->words[k]);
    }
    return NK_OK;
}

/* For values whose words are equal. */
static int compare_values(nk_sort_key key, const nk_vector *a, int64_t a_row, const nk_vector *b,
                          int64_t b_row)
{
    const bool has_a = !a->valid || a->valid[a_row];
    const bool has_b = !b->valid || b->valid[b_row];
    if (!has_a || !has_b)
        return key.nulls_first ? has_a - has_b : has_b - has_a;
    int order = 0;
    if (nk_type_is_bytes(a->type)) {
        order = nk_string_compare((const nk_string *)a->values + a_row, (const nk_string *)b->values + b_row);
    } else if (a->type.id == NK_DECIMAL) {
        const nk_int128 x = ((const nk_int128 *)a->values)[a_row];
        const nk_int128 y = ((const nk_int128 *)b->values)[b_row];
        order = (x > y) - (x < y);
    }
    return key.descending ? (order < 0) - (order > 0) : order;
}

static bool is_before(const nk_ranges *self, const nk_keyed_rows *rows, int64_t row, int64_t position,
                      int64_t border)
{
    for (int k = 0; k < self->key_count; k++) {
        if (rows->words[k][row] != self->borders.words[k][border])
            return rows->words[k][row] < self->borders.words[k][border];
        const int order =
            compare_values(self->keys[k], &rows->columns[k], row, &self->borders.columns[k], border);
        if (order)
            return order < 0;
    }
    return position < self->border_positions[border];
}

/* How many of the sorted words are less than `word`, without a branch on them. */
static int64_t count_below(const uint64_t *words, int64_t count, uint64_t word)
{
    const uint64_t *low = words;
    for (; count > 1; count -= count / 2)
        low += low[count / 2 - 1] < word ? count / 2 : 0;
    return low - words + (*low < word);
}

nk_status nk_ranges_find(nk_ctx *ctx, const nk_ranges *self, const nk_batch *batch, int64_t position,
                         uint32_t **out)
{
    nk_vector *columns;
    nk_keyed_rows rows;
    uint32_t *labels;
    NK_TRY(nk_flat_columns(ctx, batch->columns, self->key_count, self->key_columns, &columns));
    NK_TRY(key_rows(ctx, self, columns, &rows));
    NK_SCRATCH(ctx, labels, batch->rows);
    const uint64_t *borders = self->borders.words[0];
    const int64_t last = NK_MAX(self->border_count - 1, 0);
    for (int64_t i = 0; i < batch->rows; i++) {
        int64_t low = count_below(borders, self->border_count, rows.words[0][i]);
        /* Past the last border there is no tie either, and a test for that would be mispredicted. */
        const bool ties = borders[NK_MIN(low, last)] == rows.words[0][i];
        int64_t high = ties ? self->border_count : low;
        while (low < high) {
            const int64_t middle = (low + high) / 2;
            if (is_before(self, &rows, i, position + i, middle))
                high = middle;
            else
                low = middle + 1;
        }
        labels[i] = (uint32_t)low;
    }
    *out = labels;
    return NK_OK;
}

nk_status nk_ranges_init(nk_ctx *ctx, int key_count, const nk_sort_key *keys, nk_ranges *out)
{
    *out = (nk_ranges){key_count, keys};
    NK_SCRATCH(ctx, out->key_columns, key_count);
    for (int k = 0; k < key_count; k++)
        out->key_columns[k] = keys[k].column;
    return NK_OK;
}

nk_status nk_ranges_cut(nk_ctx *ctx, nk_ranges *self, const nk_rowset *sample, int count)
{
    self->border_count = count - 1;
    nk_sort_key *keys;
    uint32_t *chosen;
    NK_SCRATCH(ctx, keys, self->key_count);
    NK_SCRATCH(ctx, chosen, self->border_count);
    for (int k = 0; k < self->key_count; k++) {
        keys[k] = self->keys[k];
        keys[k].column = k;
    }
    NK_AUTO_FREE uint32_t *order = NULL;
    NK_TRY(nk_sort_order(ctx, sample, self->key_count, keys, sample->rows, &order));
    for (int64_t i = 0; i < self->border_count; i++)
        chosen[i] = order[(i + 1) * sample->rows / (self->border_count + 1)];
    nk_batch borders = {sample->rows, sample->column_count, sample->columns};
    NK_TRY(nk_batch_take(ctx, &borders, chosen, self->border_count, &borders));
    self->border_positions = borders.columns[self->key_count].values;
    return key_rows(ctx, self, borders.columns, &self->borders);
}
