/* The commands that take files: convert, head and schema. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static int open_operands(job *self, const char *first_rows, nk_relation **out)
{
    if (self->operands.count == 0 && isatty(STDIN_FILENO))
        return refuse_usage(self->command, "name a file, or pipe one in");
    if (self->operands.count == 0)
        word_list_add(&self->operands, "-");
    return open_table(self, self->operands.items, first_rows, out);
}

/* Of more than two files none is taken for the output, since a shell may have made them of a glob. */
static int convert(job *self)
{
    word_list *operands = &self->operands;
    if (!option_value(&self->own, "output") && operands->count > 2)
        return refuse_usage(self->command, "with several inputs, name the output with -o");
    if (!option_value(&self->own, "output") && operands->count == 2) {
        word_list_add(&self->own, "output");
        word_list_add(&self->own, operands->items[1]);
        operands->items[--operands->count] = NULL;
    }
    nk_relation *table = NULL;
    int status = open_operands(self, NULL, &table);
    status = status ? status : write_table(self, table, false);
    nk_relation_free(table);
    return status;
}

const command convert_command = {
    "convert",
    "write files in another format",
    "nock convert [OPTION...] INPUT OUTPUT\n       nock convert [OPTION...] [INPUT...] [-o OUTPUT]",
    "An input is a file, a folder or a glob, and several make one table; - is standard input or output.\n"
    "The output appears whole or not at all.",
    "  nock convert export.csv sales.parquet\n"
    "  nock convert sales.parquet sales.jsonl.gz\n"
    "  nock convert export.csv sales.arrow --dayfirst --text zip --compression zstd\n"
    "  cat export.csv | nock convert -f jsonl\n",
    FOR_CONVERT,
    convert,
};

static int head(job *self)
{
    const char *given = option_value(&self->own, "rows");
    given = given ? given : "10";
    char *end;
    errno = 0;
    const long long rows = strtoll(given, &end, 10);
    if (end == given || *end || errno || rows < 0)
        return refuse_usage(self->command, "-n takes a number of rows, not '%s'", given);
    nk_relation *table = NULL, *first = NULL;
    nk_problem problem;
    int status = open_operands(self, rows ? given : "1", &table);
    if (!status && nk_relation_limit(table, 0, rows, &first, &problem) != NK_SUCCESS)
        status = report_problem(self, &problem);
    status = status ? status : write_table(self, first, true);
    nk_relation_free(first);
    nk_relation_free(table);
    return status;
}

const command head_command = {
    "head",
    "show the first rows",
    "nock head [OPTION...] [INPUT...]",
    "Only the start of a long text is read, so its types are those of its first rows.",
    "  nock head export.csv\n"
    "  nock head -n 3 -f json sales.parquet\n"
    "  gzip -c export.csv | nock head\n",
    FOR_HEAD,
    head,
};

/* The names and the types are lent to the library as a source of two columns. */

typedef struct {
    const void *buffers[3];
    int64_t offsets[]; /* and then the bytes */
} strings;

static void release_strings(struct ArrowArray *array)
{
    free(array->private_data);
    array->release = NULL;
}

static nk_code read_description(void *table, int part, int column, struct ArrowArray *out,
                                nk_problem *problem)
{
    const char *(*text_of)(const nk_relation *, int) =
        column ? nk_relation_column_type : nk_relation_column_name;
    const int count = nk_relation_column_count(table);
    size_t size = sizeof(strings) + (count + 1) * sizeof(int64_t) + 1;
    for (int i = 0; i < count; i++)
        size += strlen(text_of(table, i));
    strings *parts = malloc(size);
    if (!parts) {
        (void)stpcpy(problem->message, "there is no memory");
        return NK_ERROR_MEMORY;
    }
    char *bytes = (char *)(parts->offsets + count + 1);
    *parts = (strings){{NULL, parts->offsets, bytes}};
    parts->offsets[0] = 0;
    for (int i = 0; i < count; i++)
        parts->offsets[i + 1] = stpcpy(bytes + parts->offsets[i], text_of(table, i)) - bytes;
    *out = (struct ArrowArray){count, .n_buffers = 3, .buffers = parts->buffers, .release = release_strings,
                               .private_data = parts};
    return NK_SUCCESS;
}

static void release_nothing(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static int write_description(job *self, nk_relation *table)
{
    struct ArrowSchema name = {"U", "column", .release = release_nothing};
    struct ArrowSchema type = {"U", "type", .release = release_nothing};
    struct ArrowSchema *children[] = {&name, &type};
    const struct ArrowSchema both = {"+s", "", .n_children = 2, .children = children,
                                     .release = release_nothing};
    const int64_t rows = nk_relation_column_count(table);
    const nk_source_callbacks source = {sizeof source,           "schema", &both, 1, &rows, table,
                                        .read = read_description};
    nk_relation *description;
    nk_problem problem;
    if (nk_relation_from_source(self->engine, &source, &description, &problem) != NK_SUCCESS)
        return report_problem(self, &problem);
    const int status = write_table(self, description, true);
    nk_relation_free(description);
    return status;
}

static int schema(job *self)
{
    nk_relation *table = NULL;
    int status = open_operands(self, NULL, &table);
    status = status ? status : write_description(self, table);
    nk_relation_free(table);
    return status;
}

const command schema_command = {
    "schema",
    "list the columns and their types",
    "nock schema [OPTION...] [INPUT...]",
    "Text is read to its end, since any row may change a type. Parquet and Arrow files are not.",
    "  nock schema sales.parquet\n"
    "  nock schema --verbose export.csv\n"
    "  nock schema -f json '*.parquet'\n",
    FOR_SCHEMA,
    schema,
};
