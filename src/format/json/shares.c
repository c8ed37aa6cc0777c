/* Facts merge between ranks as they do between threads. If anything is wrong with the text, every rank
 * surveys it from the start, to find the first fault. */
#include "format/json/shares.h"

#include <limits.h>

#include "cluster/collectives.h"

typedef struct {
    nk_json_lines *lines;
    nk_json_options options;
    nk_json_survey *survey;
} team;

/* A rank's report is its runs; and for each key its facts, its name and its samples, each with a NUL. */
typedef struct {
    nk_json_facts facts; /* of whose pointers it only matters which are NULL */
    int64_t name_length;
} key_head;

static char *put_chars(char *to, nk_json_chars text)
{
    to = mempcpy(to, text.data ? text.data : "", (size_t)text.length);
    *to = '\0';
    return to + 1;
}

static nk_json_chars take_chars(nk_bytes *report, int64_t length)
{
    return (nk_json_chars){(const char *)nk_bytes_take(report, (uint64_t)length + 1).next, length};
}

static nk_status gather_keys(nk_ctx *ctx, const nk_json_survey *own, nk_bytes **out)
{
    int64_t size = 0;
    for (int key = 0; key < own->keys.count; key++) {
        size += (int64_t)sizeof(key_head) + own->keys.names[key].length + 1;
        for (int role = 0; role < NK_JSON_SAMPLE_COUNT; role++)
            size += own->facts[key].samples[role].text.length + 1;
    }
    char *report;
    NK_SCRATCH(ctx, report, size + 1);
    char *to = report;
    for (int key = 0; key < own->keys.count; key++) {
        to = mempcpy(to, &(key_head){own->facts[key], own->keys.names[key].length}, sizeof(key_head));
        to = put_chars(to, own->keys.names[key]);
        for (int role = 0; role < NK_JSON_SAMPLE_COUNT; role++)
            to = put_chars(to, own->facts[key].samples[role].text);
    }
    return nk_all_gather_bytes(ctx, report, size, out);
}

/* `*fits` is false if there are too many keys. */
static nk_status add_keys(nk_ctx *ctx, nk_json_survey *whole, nk_bytes report, bool *fits)
{
    while (*fits && nk_bytes_left(&report) > 0) {
        key_head head;
        memcpy(&head, nk_bytes_take(&report, sizeof head).next, sizeof head);
        const nk_json_chars name = take_chars(&report, head.name_length);
        for (int role = 0; role < NK_JSON_SAMPLE_COUNT; role++) {
            nk_json_chars *text = &head.facts.samples[role].text;
            const nk_json_chars sent = take_chars(&report, text->length);
            text->data = text->data ? sent.data : NULL;
        }
        int key = nk_json_keys_find(&whole->keys, name);
        *fits = key >= 0 || whole->keys.count < NK_JSON_MAX_KEYS;
        if (key < 0 && *fits) {
            key = whole->keys.count;
            NK_TRY(nk_json_keys_add(ctx, &whole->keys, name));
            whole->facts[key] = nk_json_facts_empty(INT64_MAX);
        }
        if (*fits)
            NK_TRY(nk_json_facts_merge(ctx, &whole->arena, &whole->facts[key], &head.facts));
    }
    return NK_OK;
}

static nk_status unite(nk_ctx *ctx, const nk_json_survey *own, nk_json_survey *whole, bool *fits)
{
    nk_bytes *runs, *keys;
    NK_TRY(nk_all_gather_bytes(ctx, own->run_count ? (const void *)own->runs : "",
                               own->run_count * (int64_t)sizeof *own->runs, &runs));
    NK_TRY(gather_keys(ctx, own, &keys));
    int64_t count = 0;
    for (int rank = 0; rank < nk_ranks(ctx); rank++)
        count += nk_bytes_left(&runs[rank]) / (int64_t)sizeof *own->runs;
    *fits = count <= INT_MAX;
    NK_ARENA_NEW(ctx, &whole->arena, whole->runs, count + 1);
    NK_ARENA_NEW(ctx, &whole->arena, whole->facts, NK_JSON_MAX_KEYS);
    void *to = whole->runs;
    for (int rank = 0; rank < nk_ranks(ctx) && *fits; rank++) {
        to = mempcpy(to, runs[rank].next, (size_t)nk_bytes_left(&runs[rank]));
        NK_TRY(add_keys(ctx, whole, keys[rank], fits));
    }
    for (; *fits && whole->run_count < count; whole->run_count++)
        whole->rows += whole->runs[whole->run_count].rows;
    for (int key = 0; key < whole->keys.count; key++)
        whole->facts[key].traits |= whole->facts[key].rows < whole->rows ? NK_JSON_HAS_ABSENT : 0;
    return NK_OK;
}

static nk_status survey_together(nk_ctx *ctx, void *state)
{
    NK_SCRATCH_SCOPE(ctx);
    team *self = state;
    nk_json_options part = self->options;
    part.part = nk_rank(ctx);
    part.parts = nk_ranks(ctx);
    NK_AUTO(nk_json_survey) *own = NULL;
    const nk_status status = nk_json_survey_new(ctx, self->lines, part, &own);
    if (status != NK_OK && status != NK_CORRUPT)
        return status;
    int64_t *faults;
    NK_TRY(nk_all_starts(ctx, own == NULL, &faults));
    bool fits = own && faults[nk_ranks(ctx)] == 0;
    if (fits) {
        nk_json_options none = self->options;
        none.end = none.start;
        NK_TRY(nk_json_survey_new(ctx, self->lines, none, &self->survey));
        NK_TRY(unite(ctx, own, self->survey, &fits));
    }
    if (fits)
        return NK_OK;
    nk_json_survey_unref(NK_MOVE(self->survey));
    return nk_json_survey_new(ctx, self->lines, self->options, &self->survey);
}

nk_status nk_json_survey_together(nk_ctx *ctx, nk_json_lines *lines, nk_json_options options,
                                  nk_json_survey **out)
{
    team self = {lines, options};
    nk_digest digest = {0};
    NK_DIGEST_NUMBERS(&digest, options.start, options.end, options.precise_floats);
    NK_TRY(nk_file_digest_ends(ctx, lines->file, &digest));
    const nk_status status =
        nk_together(ctx, "the reading of JSON lines", digest.words[0], survey_together, &self);
    if (status == NK_OK)
        *out = self.survey;
    else
        nk_json_survey_unref(self.survey);
    return status;
}
