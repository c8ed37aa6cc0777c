/* Opening and writing files. */
#include "api/files.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_standard_stream(const char *path)
{
    return strcmp(path, "-") == 0;
}

static void report(void *host, const char *path, nk_finding_kind kind, const char *text)
{
    static const nk_note_kind NOTES[] = {[NK_FINDING_PLAIN] = NK_NOTE_PLAIN,
                                         [NK_FINDING_UNUSUAL] = NK_NOTE_UNUSUAL,
                                         [NK_FINDING_GUESS] = NK_NOTE_GUESS};
    const nk_session_options *options = host;
    options->listen(options->listener_data, path, NOTES[kind], text);
}

nk_status nk_api_open(nk_api_call *call, int count, const char *const *paths, nk_open_options options,
                      nk_plan **out)
{
    nk_ctx *ctx = &call->ctx;
    NK_TRY(nk_api_check(call));
    options.report = call->options.listen ? report : NULL;
    options.host = &call->options;
    if (count == 1 && is_standard_stream(paths[0]))
        return nk_open_descriptor(ctx, STDIN_FILENO, "standard input", &options, out);
    NK_AUTO(nk_named) *filesystem = NULL;
    NK_TRY(nk_api_find_filesystem(call, paths[0], &filesystem));
    for (int i = 0; i < count; i++) {
        NK_AUTO(nk_named) *other = NULL;
        NK_TRY(nk_api_find_filesystem(call, paths[i], &other));
        if (other != filesystem || is_standard_stream(paths[i]))
            return NK_FAIL(ctx, NK_UNSUPPORTED,
                           "%s: files that are opened together must be on one filesystem", paths[i]);
    }
    options.filesystem = filesystem ? &filesystem->filesystem : NULL;
    return nk_open_paths(ctx, count, paths, &options, out);
}

nk_status nk_api_save(nk_api_call *call, nk_plan *plan, const char *path, int setting_count,
                      const nk_file_setting *settings, int64_t *rows)
{
    nk_ctx *ctx = &call->ctx;
    NK_TRY(nk_api_check(call));
    const nk_save_options options = {setting_count, settings, {.optimize = call->options.optimize}};
    if (is_standard_stream(path))
        return nk_save_descriptor(ctx, plan, STDOUT_FILENO, "standard output", &options, rows);
    NK_AUTO(nk_named) *filesystem = NULL;
    NK_TRY(nk_api_find_filesystem(call, path, &filesystem));
    if (!filesystem)
        return nk_save_path(ctx, plan, path, &options, rows);
    NK_AUTO(nk_output) *output = NULL;
    NK_TRY(nk_api_create_file(ctx, filesystem, path, &output));
    return nk_save_output(ctx, plan, output, &options, rows);
}

static nk_status read_first_rows(nk_ctx *ctx, const char *value, int64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoll(value, &end, 10);
    if (*end || errno || *out < 1)
        return NK_FAIL(ctx, NK_INVALID, "first_rows takes a positive whole number, not '%.100s'", value);
    return NK_OK;
}

/* In ctx->scratch. Unless `first_rows` is NULL, the option of that name goes there instead. */
static nk_status read_options(nk_ctx *ctx, const char *const *options, int64_t *first_rows, int *count,
                              const nk_file_setting **out)
{
    const char *const *end = options;
    for (; end && *end; end += 2) {
        if (!end[1])
            return NK_FAIL(ctx, NK_INVALID, "the option '%.100s' has no value", *end);
    }
    nk_file_setting *settings;
    NK_SCRATCH(ctx, settings, end ? (end - options) / 2 : 0);
    *out = settings;
    *count = 0;
    for (; options != end; options += 2) {
        if (first_rows && strcmp(options[0], "first_rows") == 0)
            NK_TRY(read_first_rows(ctx, options[1], first_rows));
        else
            settings[(*count)++] = (nk_file_setting){options[0], options[1]};
    }
    return NK_OK;
}

static nk_status open_relation(nk_api_call *call, const char *const *paths, const char *const *given,
                               nk_relation **out)
{
    nk_ctx *ctx = &call->ctx;
    int count = 0;
    while (paths[count])
        count++;
    nk_open_options options = {0};
    NK_AUTO(nk_plan) *plan = NULL;
    NK_AUTO(nk_plan) *first = NULL;
    NK_TRY(read_options(ctx, given, &options.first_rows, &options.setting_count, &options.settings));
    NK_TRY(nk_api_open(call, count, paths, options, &plan));
    if (options.first_rows)
        NK_TRY(nk_plan_limit(ctx, plan, 0, options.first_rows, &first));
    return nk_api_relation_new(call, first ? first : plan, out);
}

nk_code nk_relation_open_all(nk_session *session, const char *const *paths, const char *const *options,
                             nk_relation **out, nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(paths, problem);
    NK_API_NEEDS(paths[0], problem);
    NK_API_RETURN(session, problem, open_relation(call, paths, options, out));
}

nk_code nk_relation_open(nk_session *session, const char *path, const char *const *options, nk_relation **out,
                         nk_problem *problem)
{
    NK_API_NEEDS(out, problem);
    *out = NULL;
    NK_API_NEEDS(session, problem);
    NK_API_NEEDS(path, problem);
    return nk_relation_open_all(session, (const char *[]){path, NULL}, options, out, problem);
}

static nk_status write_relation(nk_api_call *call, nk_plan *plan, const char *path, const char *const *given,
                                int64_t *rows)
{
    int count;
    const nk_file_setting *settings;
    NK_TRY(read_options(&call->ctx, given, NULL, &count, &settings));
    return nk_api_save(call, plan, path, count, settings, rows);
}

nk_code nk_relation_write(const nk_relation *relation, const char *path, const char *const *options,
                          int64_t *rows, nk_problem *problem)
{
    NK_API_NEEDS(relation, problem);
    NK_API_NEEDS(path, problem);
    NK_API_RETURN(relation->session, problem, write_relation(call, relation->plan, path, options, rows));
}
