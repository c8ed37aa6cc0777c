/* From paths to sources, and from those to one plan. */
#include "open/open.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/threads.h"
#include "open/partitions.h"
#include "open/source.h"
#include "open/stored_schema.h"
#include "open/unite.h"

enum {
    /* The values of text are kept, and not parsed again, while those of all the files take no more. */
    MOST_KEPT_BYTES = 320 << 20,
    SHARE_OF_THE_LIMIT = 8,
};

typedef struct {
    nk_open_options options;
    nk_choices choices;
    nk_listing listing; /* empty for an open file */
    bool is_one_file;   /* that was named, and so is given as it is */
    int count;
    nk_source *sources;
} opening;

static void opening_destroy(opening *self)
{
    for (int i = 0; i < self->count; i++)
        nk_source_destroy(&self->sources[i]);
    nk_free(self->sources);
    nk_listing_destroy(&self->listing);
}

#define AUTO_OPENING __attribute__((cleanup(opening_destroy))) opening

static nk_status start(nk_ctx *ctx, const nk_open_options *options, int count, opening *self)
{
    self->options = options ? *options : (nk_open_options){0};
    NK_TRY(nk_choices_read(ctx, self->options.setting_count, self->options.settings, &self->choices));
    const int64_t room = (nk_pool_limit(ctx->pool) - nk_pool_current(ctx->pool)) / SHARE_OF_THE_LIMIT;
    self->choices.kept_bytes = NK_MIN(room, MOST_KEPT_BYTES) / count;
    self->choices.types_nested_json = true;
    NK_NEW_ZEROED(ctx, self->sources, count);
    self->count = count;
    return NK_OK;
}

/* Listing. */

static bool has_text_suffix(const char *path)
{
    static const char *const SUFFIXES[] = {".csv", ".tsv", ".tab", ".txt", ".json", ".jsonl", ".ndjson"};
    const char *name = strrchr(path, '/');
    for (const char *dot = name ? name : path; (dot = strchr(dot, '.')); dot++) {
        const size_t length = strcspn(dot + 1, ".") + 1;
        for (int i = 0; i < NK_COUNT(SUFFIXES); i++) {
            if (strlen(SUFFIXES[i]) == length && strncasecmp(dot, SUFFIXES[i], length) == 0)
                return true;
        }
    }
    return false;
}

static nk_status find_nothing(nk_ctx *ctx, const char *what, const char *path)
{
    nk_error_set(ctx, NK_IO, "%s %s", what, NK_QUOTED(path));
    ctx->error.system_errno = ENOENT;
    return NK_IO;
}

static nk_status list_path(nk_ctx *ctx, const char *path, bool is_among_others, opening *self)
{
    struct stat status;
    NK_TRY(nk_path_resolve(ctx, path, &path));
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return nk_list_folder(ctx, path, is_among_others, &self->listing);
    if (!nk_path_is_glob(path)) {
        self->is_one_file = !is_among_others;
        return nk_list_file(ctx, path, is_among_others, &self->listing);
    }
    const int64_t before = self->listing.count;
    NK_TRY(nk_list_matches(ctx, path, &self->listing));
    return self->listing.count > before ? NK_OK : find_nothing(ctx, "no file matches", path);
}

/* Jobs that write text leave an empty file for an empty partition. */
static void drop_empty_texts(nk_listing *listing)
{
    int64_t count = 0;
    for (const nk_listed_file *file = listing->files; file < listing->files + listing->count; file++) {
        struct stat status;
        if (!has_text_suffix(file->path) || stat(file->path, &status) != 0 || status.st_size > 0 ||
            !S_ISREG(status.st_mode))
            listing->files[count++] = *file;
    }
    listing->count = count;
}

static nk_status list_paths(nk_ctx *ctx, int count, const char *const *paths, bool are_local, opening *self)
{
    if (count < 1)
        return NK_FAIL(ctx, NK_INVALID, "there is no path to open");
    self->is_one_file = !are_local && count == 1;
    for (int i = 0; i < count; i++)
        NK_TRY(are_local ? list_path(ctx, paths[i], count > 1, self)
                         : nk_list_file(ctx, paths[i], count > 1, &self->listing));
    if (are_local && !self->is_one_file && self->listing.count > 0)
        drop_empty_texts(&self->listing);
    return self->listing.count ? NK_OK : find_nothing(ctx, "there is no file with data in", paths[0]);
}

static nk_status open_listed(nk_ctx *ctx, void *shared, int64_t index)
{
    const opening *self = shared;
    const nk_filesystem *filesystem = self->options.filesystem;
    const char *path = self->listing.files[index].path;
    nk_source *source = &self->sources[index];
    if (!filesystem)
        return nk_source_of_local_path(ctx, nk_local_filesystem_for(self->count), path, self->choices.format,
                                       source);
    nk_file *file;
    NK_TRY(filesystem->open(ctx, filesystem, path, &file));
    return nk_source_of_file(ctx, file, self->choices.format, source);
}

static nk_status refuse_strays(nk_ctx *ctx, const opening *self)
{
    const char *binary = NULL, *stray = NULL;
    for (int i = self->count - 1; i >= 0; i--) {
        const char *path = self->listing.files[i].path;
        binary = self->sources[i].dataset ? path : binary;
        stray = self->sources[i].dataset || has_text_suffix(path) ? stray : path;
    }
    if (!binary || !stray)
        return NK_OK;
    return NK_FAIL(
        ctx, NK_VALUE,
        "%s is neither Parquet nor Arrow, unlike %s; remove it, or choose the files with a glob such "
        "as 'folder/**/*.parquet'",
        NK_QUOTED(stray), NK_QUOTED(binary));
}

/* Text. */

static nk_status read_texts(nk_ctx *ctx, const opening *self)
{
    for (nk_source *source = self->sources; source < self->sources + self->count; source++) {
        source->choices = self->choices;
        if (!source->dataset)
            NK_TRY(nk_source_read_text(ctx, source, self->options.first_rows));
    }
    return NK_OK;
}

enum {
    DISPUTED = NK_UNSAID - 1
};

static int agreed(int so_far, int proven)
{
    return proven == NK_UNSAID || proven == so_far ? so_far : so_far == NK_UNSAID ? proven : DISPUTED;
}

/* What some files prove about dates and numbers settles it for those that had to guess. */
static nk_status share_conventions(nk_ctx *ctx, const opening *self)
{
    nk_conventions shared = {NK_UNSAID, NK_UNSAID};
    for (const nk_source *source = self->sources; source < self->sources + self->count; source++) {
        if (!source->dataset)
            shared = (nk_conventions){agreed(shared.decimal, source->text.proven.decimal),
                                      agreed(shared.day_first, source->text.proven.day_first)};
    }
    for (nk_source *source = self->sources; source < self->sources + self->count; source++) {
        const bool learns_decimal = source->text.guessed_decimal && shared.decimal >= 0;
        const bool learns_order = source->text.guessed_day_first && shared.day_first >= 0;
        source->choices.decimal = learns_decimal ? shared.decimal : source->choices.decimal;
        source->choices.day_first = learns_order ? shared.day_first : source->choices.day_first;
        if (learns_decimal || learns_order)
            NK_TRY(nk_source_read_text(ctx, source, self->options.first_rows));
    }
    return NK_OK;
}

/* A column that is text in one file is text in all. Adds those to the source's choices. */
static nk_status keep_clashes_as_text(nk_ctx *ctx, const nk_united_schema *schema, int place,
                                      nk_source *source, bool *is_changed)
{
    nk_choices *choices = &source->choices;
    for (int i = 0; i < schema->column_count && !source->dataset; i++) {
        const int position = schema->positions[place][i];
        if (!schema->columns[i].clashing[0] || position < 0 ||
            source->text.plan->fields[position].type.id == NK_STRING)
            continue;
        if (!*is_changed) {
            const char **texts;
            NK_SCRATCH(ctx, texts, choices->text_count + schema->column_count);
            choices->texts = memcpy(texts, choices->texts, (size_t)choices->text_count * sizeof *texts);
        }
        const char *name = schema->columns[i].field.name;
        NK_ASSIGN_MEMORY(choices->texts[choices->text_count++],
                         nk_arena_copy(ctx, &ctx->scratch, name, (int64_t)strlen(name) + 1));
        *is_changed = true;
    }
    return NK_OK;
}

static nk_status settle_schema(nk_ctx *ctx, const opening *self, const nk_part *parts, nk_united_schema *out)
{
    bool *are_changed;
    NK_SCRATCH_ZEROED(ctx, are_changed, self->count);
    NK_TRY(nk_schema_unite(ctx, self->count, parts, out));
    for (int i = 0; i < self->count; i++)
        NK_TRY(keep_clashes_as_text(ctx, out, i, &self->sources[i], &are_changed[i]));
    for (int i = 0; i < self->count; i++) {
        if (are_changed[i])
            NK_TRY(nk_source_read_text(ctx, &self->sources[i], self->options.first_rows));
    }
    return memchr(are_changed, true, (size_t)self->count) ? nk_schema_unite(ctx, self->count, parts, out)
                                                          : NK_OK;
}

/* The plan. */

static nk_status unite(nk_ctx *ctx, const opening *self, nk_plan **out)
{
    nk_partition_keys keys;
    nk_part *parts;
    nk_united_schema schema;
    NK_TRY(share_conventions(ctx, self));
    NK_TRY(nk_partition_keys_find(ctx, self->count, self->listing.files, nk_type_of(NK_INT64), &keys));
    NK_SCRATCH(ctx, parts, self->count);
    for (int i = 0; i < self->count; i++)
        parts[i] = (nk_part){self->listing.files[i].path, self->sources[i].dataset, &self->sources[i].text,
                             keys.values + (int64_t)i * keys.count};
    NK_TRY(settle_schema(ctx, self, parts, &schema));
    return nk_unite_plans(ctx, &schema, keys.count, keys.fields, out);
}

static void report(const opening *self)
{
    for (const nk_source *source = self->sources; source < self->sources + self->count; source++) {
        const nk_findings *findings = &source->text.findings;
        for (int64_t i = 0; self->options.report && i < findings->count; i++)
            self->options.report(self->options.host, source->file->path, findings->items[i].kind,
                                 findings->items[i].text);
    }
}

static nk_status finish(nk_ctx *ctx, const opening *self, nk_plan **out)
{
    NK_AUTO_PROBE probe = {ctx};
    NK_AUTO(nk_plan) *united = NULL;
    for (nk_source *source = self->sources; source < self->sources + self->count; source++) {
        if (source->is_parquet && self->choices.keeps_extensions)
            NK_TRY(nk_stored_schema_restore(ctx, true, &source->dataset));
    }
    NK_TRY(read_texts(ctx, self));
    if (!self->is_one_file)
        NK_TRY(unite(ctx, self, &united));
    const nk_source *first = self->sources;
    nk_plan *plan = united           ? united
                    : first->dataset ? nk_probe_scan(&probe, first->dataset)
                                     : first->text.plan;
    if (self->options.first_rows > 0)
        plan = nk_probe_limit(&probe, plan, self->options.first_rows);
    NK_TRY(probe.status);
    report(self);
    *out = nk_plan_ref(plan);
    return NK_OK;
}

nk_status nk_open_paths(nk_ctx *ctx, int count, const char *const *paths, const nk_open_options *options,
                        nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    AUTO_OPENING self = {0};
    NK_TRY(list_paths(ctx, count, paths, !options || !options->filesystem, &self));
    NK_TRY(start(ctx, options, (int)self.listing.count, &self));
    NK_TRY(self.count == 1 ? open_listed(ctx, &self, 0)
                           : nk_parallel_for(ctx, self.count, open_listed, &self));
    NK_TRY(refuse_strays(ctx, &self));
    return finish(ctx, &self, out);
}

nk_status nk_open_file(nk_ctx *ctx, nk_file *file, const nk_open_options *options, nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    NK_AUTO(nk_file) *owned = file;
    AUTO_OPENING self = {.is_one_file = true};
    NK_TRY(start(ctx, options, 1, &self));
    NK_TRY(nk_source_of_file(ctx, NK_MOVE(owned), self.choices.format, self.sources));
    return finish(ctx, &self, out);
}

nk_status nk_open_descriptor(nk_ctx *ctx, int descriptor, const char *name, const nk_open_options *options,
                             nk_plan **out)
{
    NK_SCRATCH_SCOPE(ctx);
    AUTO_OPENING self = {.is_one_file = true};
    NK_TRY(start(ctx, options, 1, &self));
    NK_TRY(nk_source_of_descriptor(ctx, descriptor, name, self.choices.format, self.sources));
    return finish(ctx, &self, out);
}
