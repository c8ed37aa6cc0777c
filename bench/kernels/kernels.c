/* The throughput of the main kernels on one core, beside that of memory. Inputs are far larger than the
 * caches, and pass through in batches, as they do in a query. */
#include <stdio.h>
#include <stdlib.h>

#include "exec/group_states.h"
#include "exec/group_table.h"
#include "exec/join_table.h"
#include "expr/program.h"
#include "format/compression.h"
#include "kernel/keys.h"
#include "kernel/read_array.h"
#include "kernel/take.h"
#include "kernel/unpack.h"
#include "kernel/word_loops.h"

enum {
    ROWS = 1 << 25,
    BATCH = 4096,
    PAGE_BYTES = 1 << 20,
    PAGES = 64,
    REPEATS = 5,
    CODE_BITS = 17,
};

typedef struct {
    nk_ctx ctx;
    int64_t *words;
    uint32_t *picks;
    void *room; /* for a batch's or a page's output */
    int64_t *copy;
    uint8_t *pages[PAGES];
    int64_t page_sizes[PAGES];
    nk_group_table *groups;
    nk_group_states *states;
    nk_join_table *join;
    nk_program *program;
    volatile uint64_t sink;
} bench;

typedef void (*kernel)(bench *b, int64_t first);

static void check(const bench *b, nk_status status)
{
    if (status == NK_OK)
        return;
    (void)fprintf(stderr, "error: %s\n", b->ctx.error.message);
    exit(1);
}

static void *allocate(bench *b, int64_t count, int64_t size)
{
    void *memory = nk_alloc_zeroed(&b->ctx, count, size);
    check(b, memory ? NK_OK : NK_NO_MEMORY);
    return memory;
}

/* `bytes` are those that a row brings from memory, or for a decoder those that it makes. */
static void report(bench *b, const char *name, kernel run, int64_t rows, int64_t step, double bytes)
{
    static double bandwidth;
    int64_t best = INT64_MAX;
    for (int repeat = 0; repeat < REPEATS; repeat++) {
        const int64_t start = nk_clock_nanoseconds();
        for (int64_t first = 0; first < rows; first += step) {
            NK_SCRATCH_SCOPE(&b->ctx);
            run(b, first);
        }
        const int64_t taken = nk_clock_nanoseconds() - start;
        best = NK_MIN(best, taken);
    }
    const double rate = (double)rows * bytes / (double)best;
    bandwidth = bandwidth > 0 ? bandwidth : rate;
    printf("| %s | %.2f | %.1f | %.0f%% |\n", name, (double)best / (double)rows, rate,
           100 * rate / bandwidth);
}

static nk_vector words_at(const bench *b, int64_t first)
{
    return nk_vector_flat(nk_type_of(NK_INT64), BATCH, b->words + first, NULL);
}

/* Random keys of `count` values, which are `spread` apart. */
static void make_keys(bench *b, uint64_t count, uint64_t spread)
{
    for (int64_t i = 0; i < ROWS; i++)
        b->words[i] = (int64_t)((nk_hash_word((uint64_t)i) >> 20) % count * spread);
}

static void read_memory(bench *b, int64_t first)
{
    b->sink += NK_KERNELS(nk_word_kernels)->sum_integers(b->words + first, BATCH);
}

static void copy_memory(bench *b, int64_t first)
{
    nk_stream_bytes(b->words + first, BATCH * (int64_t)sizeof *b->words, b->copy + first);
}

static void decompress(bench *b, int64_t first)
{
    const int64_t page = first * (int64_t)sizeof *b->words / PAGE_BYTES;
    const nk_bytes stored = {b->pages[page], b->pages[page] + b->page_sizes[page]};
    check(b, nk_decompress(&b->ctx, NK_CODEC_SNAPPY, stored, PAGE_BYTES, b->room));
}

static void time_snappy(bench *b, const char *name)
{
    NK_AUTO(nk_compressor) *compressor = NULL;
    check(b, nk_compressor_new(&b->ctx, NK_CODEC_SNAPPY, NK_DEFAULT_LEVEL, &compressor));
    for (int64_t page = 0; page < PAGES; page++) {
        b->pages[page] = allocate(b, nk_compress_bound(NK_CODEC_SNAPPY, PAGE_BYTES), 1);
        const uint8_t *start = (const uint8_t *)b->words + page * PAGE_BYTES;
        const nk_bytes plain = {start, start + PAGE_BYTES};
        check(b, nk_compress(&b->ctx, compressor, plain, b->pages[page], &b->page_sizes[page]));
    }
    const int64_t step = PAGE_BYTES / sizeof *b->words;
    report(b, name, decompress, PAGES * step, step, sizeof *b->words);
    for (int page = 0; page < PAGES; page++)
        nk_free(b->pages[page]);
}

static void unpack(bench *b, int64_t first)
{
    NK_KERNELS(nk_unpack_kernels)->unpack((const uint8_t *)b->words, CODE_BITS, first, BATCH, b->room);
}

static void filter(bench *b, int64_t first)
{
    const nk_vector column = words_at(b, first);
    nk_vector mask;
    check(b, nk_program_run(&b->ctx, b->program, &(nk_batch){BATCH, 1, &column}, &mask));
    b->sink += (uint64_t)nk_mask_positions(mask.values, BATCH, b->room);
}

static void time_filter(bench *b)
{
    NK_AUTO(nk_expr) *column = NULL;
    NK_AUTO(nk_expr) *bound = NULL;
    NK_AUTO(nk_expr) *less = NULL;
    check(b, nk_expr_column(&b->ctx, 0, nk_type_of(NK_INT64), &column));
    check(b, nk_expr_literal(&b->ctx, &(nk_scalar){nk_type_of(NK_INT64), true, .value.int64 = 50}, &bound));
    check(b, nk_expr_call(&b->ctx, "less", 2, (nk_expr *[]){column, bound}, NULL, 0, &less));
    check(b, nk_program_new(&b->ctx, 1, &less, &b->program));
    make_keys(b, 100, 1);
    report(b, "Filter: compare, and list the half that passes", filter, ROWS, BATCH, sizeof *b->words);
    nk_program_free(b->program);
}

static void hash(bench *b, int64_t first)
{
    const nk_vector keys = words_at(b, first);
    check(b, nk_keys_hash(&b->ctx, 1, &keys, BATCH, b->room));
}

static void aggregate(bench *b, int64_t first)
{
    const nk_vector column = words_at(b, first);
    check(b, nk_group_table_find(&b->ctx, b->groups, &column, BATCH, b->room));
    check(b, nk_group_states_reserve(&b->ctx, b->states, nk_group_table_count(b->groups)));
    check(b, nk_group_states_update(&b->ctx, b->states, &(nk_batch){BATCH, 1, &column}, b->room));
}

static void time_aggregate(bench *b, const char *name, uint64_t count, uint64_t spread)
{
    const nk_field field = {.type = nk_type_of(NK_INT64)};
    NK_AUTO_ARENA arena = {0};
    nk_state_layout layout;
    check(b, nk_state_layout_init(&b->ctx, &arena, &field, 1, &(nk_aggregation){nk_aggregate_find("sum")}, -1,
                                  &layout));
    check(b, nk_group_table_new(&b->ctx, 1, &field.type, &b->groups));
    check(b, nk_group_states_new(&b->ctx, &layout, &b->states));
    make_keys(b, count, spread);
    report(b, name, aggregate, ROWS / 4, BATCH, sizeof *b->words);
    nk_group_states_free(b->states);
    nk_group_table_free(b->groups);
}

static void probe(bench *b, int64_t first)
{
    const nk_vector keys = words_at(b, first);
    nk_join_probe progress;
    check(b, nk_join_probe_start(&b->ctx, b->join, &keys, BATCH, &progress));
    while (!nk_join_probe_done(&progress))
        b->sink += (uint64_t)nk_join_probe_next(&b->ctx, &progress, b->room,
                                                (uint32_t *)b->room + NK_MAX_BATCH_ROWS);
}

static void time_probe(bench *b, const char *name, int64_t count, uint64_t spread)
{
    for (int64_t i = 0; i < count; i++)
        b->copy[i] = (int64_t)((uint64_t)(count - 1 - i) * spread);
    const nk_vector keys = nk_vector_flat(nk_type_of(NK_INT64), count, b->copy, NULL);
    check(b, nk_join_table_new(&b->ctx, 1, &keys, count, false, &b->join));
    make_keys(b, (uint64_t)count, spread);
    report(b, name, probe, ROWS / 4, BATCH, sizeof *b->words);
    nk_join_table_free(b->join);
}

static void gather(bench *b, int64_t first)
{
    nk_gather(b->words, sizeof *b->words, b->picks + first, BATCH, b->room);
}

static void time_gather(bench *b, const char *name, uint64_t among)
{
    for (int64_t i = 0; i < ROWS / 4; i++)
        b->picks[i] = (uint32_t)(among ? (nk_hash_word((uint64_t)i) >> 20) % among : (uint64_t)(i + i / 8));
    report(b, name, gather, ROWS / 4, BATCH, sizeof *b->words);
}

int main(void)
{
    static bench b;
    const uint64_t scattered = 0xd1342543de82ef95U;
    nk_ctx_init(&b.ctx, nk_pool_process(), nk_settings_default(), NULL);
    b.ctx.settings.threads = 1;
    b.words = allocate(&b, ROWS, sizeof *b.words);
    b.copy = allocate(&b, ROWS, sizeof *b.copy);
    b.picks = allocate(&b, ROWS / 4, sizeof *b.picks);
    b.room = allocate(&b, PAGE_BYTES, 1);
    make_keys(&b, 2000000, 1);
    printf("| Kernel | ns a row | GB/s | Of reading |\n|---|--:|--:|--:|\n");
    report(&b, "Memory: read", read_memory, ROWS, BATCH, sizeof *b.words);
    report(&b, "Memory: copy", copy_memory, ROWS, BATCH, sizeof *b.words);
    time_snappy(&b, "Decompress: Snappy, random 21-bit keys");
    report(&b, "Decode: 17-bit codes", unpack, ROWS, BATCH, sizeof(uint32_t));
    report(&b, "Hash: integers", hash, ROWS, BATCH, sizeof *b.words);
    time_filter(&b);
    time_aggregate(&b, "Aggregate: 100 dense keys", 100, 1);
    time_aggregate(&b, "Aggregate: 10,000 scattered keys", 10000, scattered);
    time_aggregate(&b, "Aggregate: 1,000,000 scattered keys", 1000000, scattered);
    time_probe(&b, "Probe: 1,000,000 dense keys", 1000000, 1);
    time_probe(&b, "Probe: 10,000 scattered keys", 10000, scattered);
    time_probe(&b, "Probe: 1,000,000 scattered keys", 1000000, scattered);
    time_gather(&b, "Gather: eight rows in nine, ascending", 0);
    time_gather(&b, "Gather: at random from 512 kB", 1 << 16);
    time_gather(&b, "Gather: at random from 256 MB", ROWS);
    return 0;
}
