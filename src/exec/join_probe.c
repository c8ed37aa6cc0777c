/* Probing a join's table: the rows that may match are listed first, so that their buckets can be prefetched.
 */
#include "exec/join_layout.h"
#include "kernel/take.h"

enum {
    GLANCED_KEYS = 32,
    SHORTEST_MEAN_RUN = 4,
};

NK_INLINE bool views_differ(const nk_string *a, const nk_string *b)
{
    return ((a->words[0] ^ b->words[0]) | (a->words[1] ^ b->words[1])) != 0;
}

/* Where a text key repeats row after row, as in sorted data, only the first row of each run is looked up. */
static nk_status keep_run_heads(nk_ctx *ctx, nk_join_probe *probe, int64_t *rows)
{
    const nk_vector *key = probe->keys;
    const nk_string *strings = key->values;
    const int64_t count = *rows;
    if (probe->table->key_count != 1 || !nk_type_is_bytes(key->type) || key->valid || count <= GLANCED_KEYS ||
        !probe->table->distinct_words)
        return NK_OK;
    int changes = 0;
    for (int i = 1; i <= GLANCED_KEYS; i++)
        changes += views_differ(&strings[i], &strings[i - 1]);
    if (changes * SHORTEST_MEAN_RUN > GLANCED_KEYS)
        return NK_OK;
    uint32_t *restrict starts;
    nk_vector *heads;
    NK_SCRATCH_ZEROED(ctx, starts, count + 1);
    NK_SCRATCH(ctx, heads, 1);
    int64_t runs = 1;
    for (int64_t i = 1; i < count; i++) {
        if (views_differ(&strings[i], &strings[i - 1]))
            starts[runs++] = (uint32_t)i;
    }
    starts[runs] = (uint32_t)count;
    probe->run_starts = starts;
    probe->keys = heads;
    *rows = runs;
    return nk_vector_take(ctx, key, starts, runs, heads);
}

/* From the matches of the runs' heads to those of all their rows, in place. */
static int64_t spread_over_runs(const uint32_t *starts, int64_t matches, uint32_t *probe_rows,
                                uint32_t *build_rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < matches; i++)
        count += starts[probe_rows[i] + 1] - starts[probe_rows[i]];
    for (int64_t i = matches - 1, at = count; i >= 0; i--) {
        const uint32_t first = starts[probe_rows[i]];
        const uint32_t length = starts[probe_rows[i] + 1] - first;
        const uint32_t match = build_rows[i];
        at -= length;
        for (int64_t row = 0; row < length; row++) {
            probe_rows[at + row] = first + (uint32_t)row;
            build_rows[at + row] = match;
        }
    }
    return count;
}

/* Gives each candidate its slot or, where the words are distinct, its bucket's first entry. */
static int64_t find_candidates(const nk_join_table *given, const nk_join_probe *probe, int64_t rows)
{
    const nk_join_table table = *given;
    const uint64_t *words = probe->words;
    uint32_t *restrict candidates = probe->rows;
    uint32_t *restrict slots = probe->slots;
    int64_t count = 0;
    for (int64_t row = 0; row < rows; row++) {
        const uint64_t *ahead =
            &table.directory[nk_join_hash(&table, words[NK_MIN(row + NK_ROWS_AHEAD, rows - 1)]) >>
                             table.shift];
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 1);
        const uint64_t hash = nk_join_hash(&table, words[row]);
        const uint64_t slot = hash >> table.shift;
        candidates[count] = (uint32_t)row;
        slots[count] = (uint32_t)(table.distinct_words ? table.directory[slot] >> 32 : slot);
        count += (nk_join_tag(hash) & ~(uint32_t)table.directory[slot + 1]) == 0;
    }
    return count;
}

NK_INLINE void prefetch_bucket(const nk_join_probe *probe, const nk_join_table *table, int64_t candidate)
{
    const uint64_t first = table->directory[probe->slots[NK_MIN(candidate, probe->count - 1)]] >> 32;
    __builtin_prefetch(&table->entries[first]);
    __builtin_prefetch(&table->entries[first + 1].row);
}

nk_status nk_join_probe_start(nk_ctx *ctx, const nk_join_table *table, const nk_vector *keys, int64_t rows,
                              nk_join_probe *out)
{
    *out = (nk_join_probe){.table = table, .keys = keys};
    NK_SCRATCH(ctx, out->rows, rows);
    NK_SCRATCH(ctx, out->slots, rows);
    NK_SCRATCH(ctx, out->equal, ctx->settings.batch_rows);
    NK_TRY(keep_run_heads(ctx, out, &rows));
    NK_TRY(nk_join_words(ctx, table, out->keys, rows, &out->words));
    const int64_t count =
        table->dense.blocks
            ? NK_KERNELS(nk_join_kernels)->find(&table->dense, out->words, rows, out->rows, out->slots)
            : find_candidates(table, out, rows);
    /* Where keys are compared, a null fails to match of itself; here the word under it must not count. */
    const uint8_t *valid = table->exact_words ? keys[0].valid : NULL;
    out->count = valid ? 0 : count;
    for (int64_t i = 0; valid && i < count; i++) {
        out->rows[out->count] = out->rows[i];
        out->slots[out->count] = out->slots[i];
        out->count += valid[out->rows[i]];
    }
    return NK_OK;
}

NK_INLINE uint32_t row_of(const nk_join_table *table, int64_t entry)
{
    return table->entries ? table->entries[entry].row : table->rows[entry];
}

static int64_t drop_collisions(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows,
                               int64_t count)
{
    const nk_join_table *table = probe->table;
    if (table->exact_words || nk_keys_match(table->key_count, probe->keys, probe_rows, table->keys,
                                            build_rows, count, probe->equal))
        return count;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        probe_rows[kept] = probe_rows[i];
        build_rows[kept] = build_rows[i];
        kept += probe->equal[i];
    }
    return kept;
}

/* No word occurs twice, so one that is found past its bucket's end is a match all the same. */
static int64_t distinct_matches(const nk_join_probe *probe, uint32_t *restrict probe_rows,
                                uint32_t *restrict build_rows)
{
    const nk_join_table table = *probe->table;
    const nk_join_probe own = *probe;
    int64_t count = 0;
    for (int64_t i = 0; i < own.count; i++) {
        const int64_t ahead = own.slots[NK_MIN(i + NK_ROWS_AHEAD, own.count - 1)];
        __builtin_prefetch(&table.entries[ahead]);
        __builtin_prefetch(&table.entries[ahead + NK_JOIN_GLANCE - 2].row);
        const uint64_t word = own.words[own.rows[i]];
        int64_t entry = own.slots[i];
        const bool is_later = table.entries[entry].word != word;
        entry += is_later + (is_later & (table.entries[entry + 1].word != word));
        if (NK_UNLIKELY(table.entries[entry].word != word)) {
            const int64_t end =
                (int64_t)(table.directory[(nk_join_hash(&table, word) >> table.shift) + 1] >> 32);
            while (entry < end && table.entries[entry].word != word)
                entry++;
            if (entry >= end)
                continue;
        }
        probe_rows[count] = own.rows[i];
        build_rows[count] = table.entries[entry].row;
        count += entry < table.live_entries;
    }
    return drop_collisions(probe, probe_rows, build_rows, count);
}

static int64_t unique_matches(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows)
{
    if (probe->table->distinct_words) {
        const int64_t count = distinct_matches(probe, probe_rows, build_rows);
        return probe->run_starts ? spread_over_runs(probe->run_starts, count, probe_rows, build_rows) : count;
    }
    memcpy(probe_rows, probe->rows, (size_t)probe->count * sizeof *probe_rows);
    if (probe->table->rows)
        nk_gather(probe->table->rows, sizeof *build_rows, probe->slots, probe->count, build_rows);
    else
        memcpy(build_rows, probe->slots, (size_t)probe->count * sizeof *build_rows);
    return probe->count;
}

int64_t nk_join_probe_next(const nk_ctx *ctx, nk_join_probe *probe, uint32_t *probe_rows,
                           uint32_t *build_rows)
{
    const nk_join_table table = *probe->table;
    if (nk_join_table_unique(&table)) {
        probe->next = probe->count;
        return unique_matches(probe, probe_rows, build_rows);
    }
    const int64_t capacity = ctx->settings.batch_rows;
    int64_t count = 0;
    int64_t next = probe->next;
    int64_t taken = probe->taken;
    for (; next < probe->count; next++, taken = 0) {
        const uint32_t row = probe->rows[next];
        const uint64_t word = probe->words[row];
        const int64_t first = (int64_t)(table.directory[probe->slots[next]] >> 32);
        const int64_t end = (int64_t)(table.directory[probe->slots[next] + 1] >> 32);
        int64_t entry = first + taken;
        if (table.entries) {
            prefetch_bucket(probe, &table, next + NK_ROWS_AHEAD);
            /* Most buckets have one entry or two, and which it is cannot be predicted. */
            for (; entry < end && count + 2 <= capacity; entry += 2) {
                probe_rows[count] = row;
                build_rows[count] = table.entries[entry].row;
                count += table.entries[entry].word == word;
                probe_rows[count] = row;
                build_rows[count] = table.entries[entry + 1].row;
                count += (table.entries[entry + 1].word == word) & (entry + 1 < end);
            }
        }
        for (; entry < end && count < capacity; entry++) {
            probe_rows[count] = row;
            build_rows[count] = row_of(&table, entry);
            count += !table.entries || table.entries[entry].word == word;
        }
        taken = entry - first;
        if (entry < end)
            break;
    }
    probe->next = next;
    probe->taken = taken;
    return drop_collisions(probe, probe_rows, build_rows, count);
}

/* The first row of the candidate's bucket with its word and, if `compare`, its very key. */
NK_INLINE uint32_t first_match(const nk_join_probe *probe, int64_t candidate, bool compare)
{
    const nk_join_table *table = probe->table;
    const uint32_t row = probe->rows[candidate];
    const int64_t end = (int64_t)(table->directory[probe->slots[candidate] + 1] >> 32);
    if (table->entries)
        prefetch_bucket(probe, table, candidate + NK_ROWS_AHEAD);
    for (int64_t entry = (int64_t)(table->directory[probe->slots[candidate]] >> 32); entry < end; entry++) {
        if ((!table->entries || table->entries[entry].word == probe->words[row]) &&
            (!compare ||
             nk_keys_equal(table->key_count, probe->keys, row, table->keys, row_of(table, entry))))
            return row_of(table, entry);
    }
    return UINT32_MAX;
}

NK_INLINE int64_t first_matches(const nk_join_probe *probe, bool compare, uint32_t *probe_rows,
                                uint32_t *build_rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < probe->count; i++) {
        probe_rows[count] = probe->rows[i];
        build_rows[count] = first_match(probe, i, compare);
        count += build_rows[count] != UINT32_MAX;
    }
    return count;
}

int64_t nk_join_probe_firsts(const nk_join_probe *probe, uint32_t *probe_rows, uint32_t *build_rows)
{
    if (nk_join_table_unique(probe->table))
        return unique_matches(probe, probe_rows, build_rows);
    const int64_t count = first_matches(probe, false, probe_rows, build_rows);
    if (drop_collisions(probe, probe_rows, build_rows, count) == count)
        return count;
    return first_matches(probe, true, probe_rows, build_rows);
}
