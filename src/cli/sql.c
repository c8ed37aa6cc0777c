/* The sql command. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    LONGEST_SCRIPT = 8 << 20 /* as in the library */
};

typedef struct {
    job *job;
    char *text; /* of the statements, if they were read */
    int argument_count;
    nk_argument *arguments;
    nk_relation *last; /* the result that an output file is to get */
    int status;        /* of a failure that has been reported */
} script;

static void script_destroy(script *self)
{
    free(self->text);
    for (int i = 0; i < self->argument_count; i++)
        free((char *)self->arguments[i].name);
    free(self->arguments);
    nk_relation_free(self->last);
}

static int read_statements(script *self, const char *path)
{
    const bool is_piped = strcmp(path, "-") == 0;
    const char *name = is_piped ? "standard input" : path;
    FILE *file = is_piped ? stdin : fopen(path, "re");
    self->text = file ? malloc(LONGEST_SCRIPT + 1) : NULL;
    const size_t length = self->text ? fread(self->text, 1, LONGEST_SCRIPT + 1, file) : 0;
    const int code = !self->text || ferror(file) ? errno : 0;
    if (file && !is_piped)
        (void)fclose(file);
    if (code || !self->text)
        return was_signalled() ? EXIT_FAILURE
                               : complain(EXIT_FAILURE, "cannot read '%s': %s", name, strerror(code));
    if (memchr(self->text, 0, length))
        return complain(EXIT_FAILURE, "'%s' is not SQL in UTF-8: it has a zero byte, as UTF-16 does", name);
    if (length > LONGEST_SCRIPT)
        return complain(EXIT_FAILURE, "'%s' is longer than the limit of 8 MiB for SQL", name);
    self->text[length] = '\0';
    return EXIT_SUCCESS;
}

static bool names_script(const char *word)
{
    const char *dot = strrchr(word, '.');
    return strcmp(word, "-") == 0 ||
           (dot && strcasecmp(dot, ".sql") == 0 && (!strchr(word, ' ') || access(word, F_OK) == 0));
}

static int find_statements(script *self, const char **out)
{
    const job *asked = self->job;
    const char *path = option_value(&asked->own, "file");
    if (asked->operands.count + (path != NULL) > 1)
        return refuse_usage(asked->command, "give the SQL as one argument, in quotes, or as one file");
    *out = asked->operands.items[0];
    if (*out && !names_script(*out))
        return EXIT_SUCCESS;
    if (!*out && !path && isatty(STDIN_FILENO))
        return refuse_usage(asked->command, "give some SQL, or pipe it in");
    const int status = read_statements(self, path ? path : *out ? *out : "-");
    if (!status && self->text)
        *out = self->text + (strncmp(self->text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
    return status;
}

static int add_table(job *asked, const char *given)
{
    const char *equals = strchr(given, '=');
    if (!equals || equals == given)
        return refuse_usage(asked->command, "--table takes NAME=PATH, not '%s'", given);
    char *name = strndup(given, (size_t)(equals - given));
    if (!name)
        return complain(EXIT_FAILURE, "there is no memory");
    nk_relation *table = NULL;
    nk_problem problem;
    int status = open_table(asked, (const char *[]){equals + 1, NULL}, NULL, &table);
    if (!status && nk_session_set_table(asked->engine, name, table, &problem) != NK_SUCCESS)
        status = report_problem(asked, &problem);
    nk_relation_free(table);
    free(name);
    return status;
}

/* Like a quoted literal, a value takes the type of what it meets. */
static int add_argument(script *self, const char *given)
{
    const size_t length = strspn(given, NAME_CHARACTERS);
    const bool has_equals = given[length] == '=';
    nk_argument *argument = &self->arguments[self->argument_count++];
    *argument = (nk_argument){NK_ARGUMENT_TEXT, .bytes = has_equals ? given + length + 1 : given};
    if (has_equals && length && !(argument->name = strndup(given, length)))
        return complain(EXIT_FAILURE, "there is no memory");
    return EXIT_SUCCESS;
}

static int add_names(script *self)
{
    job *asked = self->job;
    if (asked->reading.count && !option_value(&asked->own, "table"))
        return refuse_usage(asked->command,
                            "the options for reading apply to the files of --table NAME=PATH");
    self->arguments = calloc((size_t)asked->own.count + 1, sizeof *self->arguments);
    int status = self->arguments ? EXIT_SUCCESS : complain(EXIT_FAILURE, "there is no memory");
    for (const char **option = asked->own.items; self->arguments && !status && *option; option += 2) {
        if (strcmp(option[0], "table") == 0)
            status = add_table(asked, option[1]);
        if (strcmp(option[0], "param") == 0)
            status = add_argument(self, option[1]);
    }
    return status;
}

/* A plan is shown as it is, and not as a column of strings. */
static int show_lines(job *asked, const nk_relation *lines)
{
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    nk_problem problem;
    if (nk_relation_stream(lines, 0, &stream, &problem) != NK_SUCCESS)
        return report_problem(asked, &problem);
    int code;
    while ((code = stream.get_next(&stream, &batch)) == 0 && batch.release) {
        const struct ArrowArray *column = batch.children[0];
        const int64_t *offsets = (const int64_t *)column->buffers[1] + column->offset;
        for (int64_t row = 0; row < column->length; row++) {
            put_safely((const char *)column->buffers[2] + offsets[row], offsets[row + 1] - offsets[row],
                       true);
            put_safely("\n", 1, true);
        }
        batch.release(&batch);
    }
    if (code && !was_signalled())
        (void)complain(EXIT_FAILURE, "%s", stream.get_last_error(&stream));
    stream.release(&stream);
    return code ? EXIT_FAILURE : EXIT_SUCCESS;
}

static nk_code take_result(void *data, nk_statement_kind kind, const nk_relation *result, nk_problem *problem)
{
    script *self = data;
    job *asked = self->job;
    const char *output = option_value(&asked->own, "output");
    show_notes(asked);
    if (kind == NK_STATEMENT_COPY)
        return NK_SUCCESS;
    if (output && strcmp(output, "-") != 0) {
        nk_relation_free(self->last);
        return nk_relation_limit(result, 0, -1, &self->last, problem);
    }
    const bool is_plan = kind == NK_STATEMENT_EXPLAIN && asked->writing.count == 0;
    self->status = is_plan ? show_lines(asked, result) : write_table(asked, result, false);
    return self->status ? NK_ERROR_CANCELLED : NK_SUCCESS;
}

static int run_script(script *self)
{
    job *asked = self->job;
    const char *statements = NULL;
    int status = find_statements(self, &statements);
    status = status ? status : add_names(self);
    if (status)
        return status;
    nk_problem problem;
    if (nk_session_run(asked->engine, statements, self->argument_count, self->arguments, take_result, self,
                       &problem) != NK_SUCCESS)
        return self->status ? self->status : report_problem(asked, &problem);
    return self->last ? write_table(asked, self->last, false) : EXIT_SUCCESS;
}

static int sql(job *asked)
{
    script self = {asked};
    const int status = run_script(&self);
    script_destroy(&self);
    return status;
}

const command sql_command = {
    "sql",
    "run SQL over files",
    "nock sql [OPTION...] [SQL | FILE.sql]",
    "Runs the statements of the argument, of a file, or else of standard input. In FROM, a quoted path is a\n"
    "file, a folder or a glob, and '-' is standard input. An output file gets the last query's rows.",
    "  nock sql \"select count(*) from 'sales.parquet'\"\n"
    "  nock sql \"select * from 'sales.parquet' where amount > \\$least\" -p least=100 -o large.csv\n"
    "  nock sql -t sales=export.csv --dayfirst -f json \"select max(day) as last from sales\"\n"
    "  cat export.csv | nock sql \"select region, sum(amount) from '-' group by region\"\n"
    "  nock sql report.sql\n",
    FOR_SQL,
    sql,
};
