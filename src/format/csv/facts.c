/* Merging what portions say of their column. */
#include "format/csv/facts.h"

#include <stdio.h>
#include <stdlib.h>

nk_csv_facts nk_csv_facts_new(nk_csv_kind kind)
{
    return (nk_csv_facts){.kind = kind, .unit = NK_MICROSECOND, .min = INT64_MAX, .max = INT64_MIN};
}

void nk_csv_facts_restart(nk_csv_facts *facts)
{
    facts->notes.nulls = 0;
    facts->min = INT64_MAX;
    facts->max = INT64_MIN;
}

nk_csv_premise nk_csv_facts_premise(const nk_csv_facts *facts)
{
    return (nk_csv_premise){facts->kind, facts->unit, facts->notes.has_offset, facts->notes.offset};
}

bool nk_csv_facts_allow(const nk_csv_facts *facts, const nk_csv_portion *portion)
{
    if (portion->kind != facts->kind)
        return false;
    return facts->kind != NK_CSV_TIMES || !facts->notes.has_offset || !portion->notes.has_offset ||
           facts->notes.offset == portion->notes.offset;
}

static void add_notes(nk_csv_notes *all, const nk_csv_notes *some)
{
    all->past_signed += some->past_signed;
    all->past_unsigned |= some->past_unsigned;
    all->has_minus |= some->has_minus;
    all->has_oddity |= some->has_oddity;
    all->depends_on_company |= some->depends_on_company;
    all->has_nanoseconds |= some->has_nanoseconds;
    if (some->has_offset) {
        all->has_offset = true;
        all->offset = some->offset;
    }
}

bool nk_csv_facts_add(nk_csv_facts *facts, const nk_csv_portion *portion)
{
    const nk_csv_kind before = facts->kind;
    const bool casts_exactly = !facts->notes.depends_on_company && !facts->notes.past_signed;
    add_notes(&facts->notes, &portion->notes);
    facts->notes.nulls += portion->notes.nulls;
    facts->min = NK_MIN(facts->min, portion->min);
    facts->max = NK_MAX(facts->max, portion->max);
    if (portion->kind == before)
        return true;
    facts->kind = portion->kind;
    facts->other_blocks += facts->telling_blocks;
    facts->telling_blocks = 0;
    facts->block_tells = false;
    return before == NK_CSV_NOTHING || (portion->kind == NK_CSV_FLOATS && casts_exactly);
}

void nk_csv_facts_end_block(nk_csv_facts *facts)
{
    facts->telling_blocks += facts->block_tells;
    facts->other_blocks += !facts->block_tells && facts->block_has_values;
    facts->null_blocks += !facts->block_has_values;
    facts->full_blocks += !facts->block_has_nulls;
    facts->block_tells = facts->block_has_values = facts->block_has_nulls = false;
}

void nk_csv_facts_append(nk_csv_facts *facts, const nk_csv_facts *next)
{
    (void)nk_csv_facts_add(facts,
                           &(nk_csv_portion){next->kind, next->notes, .min = next->min, .max = next->max});
    facts->telling_blocks += next->telling_blocks;
    facts->other_blocks += next->other_blocks;
    facts->null_blocks += next->null_blocks;
    facts->full_blocks += next->full_blocks;
}

/* Each loop stops at its first misfit, so this costs little where the cells do tell. */
static nk_status examine(nk_ctx *ctx, nk_csv_facts *facts, const nk_csv_converter *column,
                         const nk_csv_cells *cells)
{
    NK_SCRATCH_SCOPE(ctx);
    const nk_csv_convert_kernels *kernels = NK_KERNELS(nk_csv_convert_kernels);
    const int64_t count = cells->count;
    nk_csv_notes notes = {0};
    int64_t *values;
    uint8_t *valid;
    NK_SCRATCH(ctx, values, count);
    NK_SCRATCH(ctx, valid, count);
    const bool are_integers = kernels->integers(column, cells, values, valid, &notes) == count;
    facts->block_has_values |= !are_integers || notes.nulls < count;
    facts->block_tells = !are_integers;
    if (facts->kind == NK_CSV_TEXT && !are_integers)
        facts->block_tells = kernels->floats(column, cells, NULL, valid, &notes) < count &&
                             kernels->booleans(column, cells, (uint8_t *)values, valid, &notes) < count;
    add_notes(&facts->notes, &notes);
    return NK_OK;
}

nk_status nk_csv_facts_count_blocks(nk_ctx *ctx, nk_csv_facts *facts, const nk_csv_converter *column,
                                    const nk_csv_cells *cells, const nk_csv_portion *portion,
                                    int64_t first_row, int64_t block_rows)
{
    for (int64_t row = 0; row < cells->count;) {
        const int64_t into_block = (first_row + row) % block_rows;
        nk_csv_cells part = *cells;
        part.marks += row * part.stride;
        part.count = NK_MIN(cells->count - row, block_rows - into_block);
        if (into_block == 0 && first_row + row > 0)
            nk_csv_facts_end_block(facts);
        if (facts->kind != NK_CSV_TEXT && facts->kind != NK_CSV_FLOATS) {
            facts->block_has_values |= memchr(portion->valid + row, 1, (size_t)part.count) != NULL;
            facts->block_has_nulls |=
                portion->notes.nulls > 0 && memchr(portion->valid + row, 0, (size_t)part.count);
        } else if (!facts->block_tells) {
            NK_TRY(examine(ctx, facts, column, &part));
        }
        row += part.count;
    }
    return NK_OK;
}

static nk_status time_type(nk_ctx *ctx, const nk_csv_facts *facts, nk_type *out)
{
    const int32_t offset = facts->notes.has_offset ? facts->notes.offset : NK_NO_OFFSET;
    char zone[32] = "UTC";
    if (offset != NK_NO_OFFSET && offset != 0)
        (void)snprintf(zone, sizeof zone, "%c%02d:%02d", offset < 0 ? '-' : '+', abs(offset) / 3600,
                       abs(offset) / 60 % 60);
    return nk_type_timestamp(ctx, facts->notes.has_offset ? facts->unit : NK_SECOND,
                             offset == NK_NO_OFFSET ? NULL : zone, out);
}

nk_status nk_csv_facts_type(nk_ctx *ctx, const nk_csv_facts *facts, nk_type *out)
{
    static const nk_type_id TYPES[] = {[NK_CSV_NOTHING] = NK_FLOAT64,
                                       [NK_CSV_INTEGERS] = NK_INT64,
                                       [NK_CSV_FLOATS] = NK_FLOAT64,
                                       [NK_CSV_BOOLEANS] = NK_BOOL,
                                       [NK_CSV_TEXT] = NK_STRING};
    if (facts->kind == NK_CSV_TIMES)
        return time_type(ctx, facts, out);
    const bool is_unsigned = facts->kind == NK_CSV_INTEGERS && facts->notes.past_signed;
    *out = nk_type_of(is_unsigned ? NK_UINT64 : TYPES[facts->kind]);
    return NK_OK;
}
