/* The aggregate that puts strings end to end, in the order of their rows. */
#include "expr/value_list.h"

typedef struct {
    nk_string string;
    int64_t ordinal;
} piece;

enum {
    WORDS = sizeof(piece) / sizeof(uint64_t)
};

static nk_status update_pieces(nk_ctx *ctx, void *states, const nk_update *update)
{
    for (int64_t i = 0; i < update->values.length; i++) {
        piece added = {((const nk_string *)update->values.values)[i], update->ordinals[i]};
        uint64_t *slot = NULL;
        NK_TRY(nk_state_keep_string(ctx, update->memory, &added.string));
        NK_TRY(nk_value_list_push(ctx, update->memory, WORDS, (nk_value_block **)states + update->groups[i],
                                  &slot));
        memcpy(slot, &added, sizeof added);
    }
    return NK_OK;
}

static nk_status join_pieces(nk_ctx *ctx, const piece *pieces, int64_t count, nk_string *out)
{
    int64_t length = 0;
    for (int64_t i = 0; i < count; i++) {
        NK_TRY(nk_ctx_check_row(ctx, i + 1));
        length += pieces[i].string.length;
    }
    if (length > NK_STRING_MAX_LENGTH)
        return NK_FAIL(ctx, NK_UNSUPPORTED, "a concatenation would be longer than the limit of 2 GiB");
    char *text;
    NK_SCRATCH(ctx, text, length);
    for (int64_t i = 0, at = 0; i < count; at += pieces[i++].string.length) {
        NK_TRY(nk_ctx_check_row(ctx, i + 1));
        memcpy(text + at, nk_string_data(&pieces[i].string), pieces[i].string.length);
    }
    *out = nk_string_view(text, (uint32_t)length);
    return NK_OK;
}

static nk_status finish_pieces(nk_ctx *ctx, const nk_finish *finish, void *out)
{
    int64_t most = 0;
    for (int64_t group = 0; group < finish->count; group++)
        most = NK_MAX(most, finish->values_seen[group]);
    piece *pieces;
    NK_SCRATCH(ctx, pieces, most);
    for (int64_t group = 0; group < finish->count; group++) {
        NK_TRY(nk_value_list_copy_in_order(ctx, nk_value_list_of(finish, group), finish->values_seen[group],
                                           WORDS, (uint64_t *)pieces));
        NK_TRY(join_pieces(ctx, pieces, finish->values_seen[group], (nk_string *)out + group));
    }
    return NK_OK;
}

static const nk_accumulator PIECES = {sizeof(void *),       update_pieces, NULL,
                                      nk_value_lists_merge, NK_STATE_LIST, WORDS};

bool nk_bind_concatenate(nk_type type, nk_aggregate_method *out)
{
    *out = (nk_aggregate_method){type, &PIECES, finish_pieces};
    return type.id == NK_STRING;
}
