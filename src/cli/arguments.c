/* The options, in one table from which the command line is read and the help is written. Their values are
 * checked by the library, which they are handed to. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

typedef enum {
    OWN,
    READING,
    WRITING,
    SESSION,
    GENERAL, /* the program's own too, but listed last */
} purpose;

typedef struct {
    const char *flag;
    char letter;
    const char *value; /* in the help; NULL if it takes none, and "" for an optional truth */
    purpose purpose;
    const char *name; /* in its list */
    command_set commands;
    const char *help;
} option;

static const option OPTIONS[] = {
    {"file", 0, "FILE", OWN, "file", FOR_SQL, "read the statements from a file"},
    {"table", 't', "NAME=PATH", OWN, "table", FOR_SQL, "name a file, which is read with the options below"},
    {"param", 'p', "[NAME=]VALUE", OWN, "param", FOR_SQL, "the value of $NAME, or of the next of $1, $2..."},
    {"rows", 'n', "N", OWN, "rows", FOR_HEAD, "how many rows (10)"},
    {"replace", 0, NULL, OWN, "replace", FOR_STORE, "let put take a name that is taken"},

    {"from", 0, "FORMAT", READING, "format", FOR_ALL, "parquet, arrow, csv or json"},
    {"sep", 0, "CHARACTER", READING, "sep", FOR_ALL, "the separator; also tab, or '\\s+' for spaces"},
    {"encoding", 0, "NAME", READING, "encoding", FOR_ALL, "such as utf-16, cp1251 or shift_jis"},
    {"skiprows", 0, "N", READING, "skiprows", FOR_ALL, "the lines above the header"},
    {"skipfooter", 0, "N", READING, "skipfooter", FOR_ALL, "the lines below the rows"},
    {"header", 0, "", READING, "header", FOR_ALL, "whether the first row holds the names"},
    {"decimal", 0, "MARK", READING, "decimal", FOR_ALL, "'.' or ','"},
    {"thousands", 0, "MARK", READING, "thousands", FOR_ALL, "'.', ',', ' ', \"'\" or ''"},
    {"dayfirst", 0, "", READING, "dayfirst", FOR_ALL, "whether 03/04/2025 is in April"},
    {"yearfirst", 0, "", READING, "yearfirst", FOR_ALL, "whether 25-03-04 is in 2025"},
    {"parse-dates", 0, "", READING, "parse_dates", FOR_ALL, "false leaves dates as text"},
    {"na-values", 0, "WORD", READING, "na_values", FOR_ALL,
     "one more word for a missing value; may be repeated"},
    {"keep-default-na", 0, "", READING, "keep_default_na", FOR_ALL,
     "whether NA, null and the like are missing"},
    {"text", 0, "COLUMN", READING, "text", FOR_ALL, "a column that stays text; may be repeated"},
    {"extensions", 0, "", READING, "extensions", FOR_ALL, "whether Parquet's flat extension types stay such"},

    {"output", 'o', "FILE", OWN, "output", FOR_ALL, "write to a file, in the format of its suffix"},
    {"format", 'f', "FORMAT", WRITING, "format", FOR_ALL,
     "table, csv, tsv, json, jsonl, parquet, arrow or arrows"},
    {"compression", 0, "CODEC", WRITING, "compression", FOR_ALL, "none, gzip, zstd, snappy, lz4 or brotli"},
    {"compression-level", 0, "N", WRITING, "compression_level", FOR_ALL, "on the codec's own scale"},
    {"out-sep", 0, "CHARACTER", WRITING, "sep", FOR_ALL, "the separator of CSV"},
    {"out-header", 0, "", WRITING, "header", FOR_ALL, "false leaves out the names of CSV"},
    {"null", 0, "TEXT", WRITING, "null", FOR_ALL, "a missing value in CSV (nothing)"},
    {"row-group-size", 0, "N", WRITING, "row_group_size", FOR_ALL, "the rows in each group of Parquet"},
    {"max-rows", 0, "N", WRITING, "max_rows", FOR_ALL, "of a table; 0 for all"},
    {"max-width", 0, "N", WRITING, "max_width", FOR_ALL, "of a table; 0 for any"},

    {"threads", 0, "N", SESSION, "threads", FOR_ALL, "how many cores to use (all)"},
    {"memory-limit", 0, "SIZE", SESSION, "memory_limit", FOR_ALL, "such as 512MB or 2GiB"},
    {"spill-dir", 0, "FOLDER", SESSION, "spill_dir", FOR_ALL, "for what does not fit in memory ($TMPDIR)"},
    {"quiet", 'q', NULL, GENERAL, "quiet", FOR_ALL, "say nothing but errors"},
    {"verbose", 'v', NULL, GENERAL, "verbose", FOR_ALL, "say all that is detected in text files"},
    {"help", 'h', NULL, GENERAL, "help", FOR_ALL, "show this help"},
};

enum {
    OPTION_COUNT = sizeof OPTIONS / sizeof *OPTIONS,
    FIRST_CODE = 256,  /* getopt's, for the first option */
    ADDED_OPTIONS = 8, /* that the program may append to a list */
    OPERAND = 1,
};

void word_list_add(word_list *list, const char *word)
{
    list->items[list->count++] = word;
    list->items[list->count] = NULL;
}

const char *option_value(const word_list *options, const char *name)
{
    for (int i = options->count - 2; i >= 0; i -= 2) {
        if (strcmp(options->items[i], name) == 0)
            return options->items[i + 1];
    }
    return NULL;
}

const char *flag_for_hint(const char *text, int *length)
{
    for (const option *each = OPTIONS; each < OPTIONS + OPTION_COUNT; each++) {
        *length = (int)strlen(each->name);
        if (each->purpose == READING && strncmp(text, each->name, (size_t)*length) == 0 &&
            text[*length] == '=')
            return each->flag;
    }
    return NULL;
}

static void describe_options(command_set chosen, struct option *flags, char *letters)
{
    letters = stpcpy(letters, "-:");
    for (int i = 0; i < OPTION_COUNT; i++) {
        const option *each = &OPTIONS[i];
        if (!(each->commands & chosen))
            continue;
        const int takes = !each->value ? no_argument : *each->value ? required_argument : optional_argument;
        *flags++ = (struct option){each->flag, takes, NULL, FIRST_CODE + i};
        if (each->letter)
            letters = stpcpy(letters, (const char[]){each->letter, each->value ? ':' : '\0', '\0'});
    }
}

static const option *option_of(int code)
{
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (code == FIRST_CODE + i || (code && code == OPTIONS[i].letter))
            return &OPTIONS[i];
    }
    return NULL;
}

/* getopt takes any unambiguous start of a flag, which a later option could make ambiguous. */
static bool is_abbreviated(const char *word, const option *found)
{
    return strncmp(word, "--", 2) == 0 && strcspn(word + 2, "=") != strlen(found->flag);
}

static int read_words(job *self, int count, char **words)
{
    struct option flags[OPTION_COUNT + 1] = {0};
    char letters[2 * OPTION_COUNT + 3];
    describe_options(self->command->bit, flags, letters);
    word_list *const lists[] = {&self->own, &self->reading, &self->writing, &self->session, &self->own};
    for (;;) {
        const char *word = optind <= count ? words[optind - 1] : "";
        /* SQL may start with a comment. */
        if (strncmp(word, "--", 2) == 0 && strchr(word, '\n') && strcspn(word, " \n") < strcspn(word, "=")) {
            word_list_add(&self->operands, words[optind++ - 1]);
            continue;
        }
        const int code = getopt_long(count + 1, words - 1, letters, flags, NULL);
        const option *found = option_of(code);
        if (code == -1)
            break;
        if (code == OPERAND) {
            word_list_add(&self->operands, optarg);
        } else if (code == ':') {
            return refuse_usage(self->command, "%s needs a value", word);
        } else if (!found || is_abbreviated(word, found)) {
            return refuse_usage(self->command, "%s has no option %s", self->command->name, word);
        } else {
            word_list_add(lists[found->purpose], found->name);
            word_list_add(lists[found->purpose], optarg ? optarg : "true");
        }
    }
    for (; optind <= count; optind++)
        word_list_add(&self->operands, words[optind - 1]);
    return EXIT_SUCCESS;
}

int job_parse(job *self, int count, char **words)
{
    size_t room = 2 * ADDED_OPTIONS + 1;
    for (int i = 0; i < count; i++)
        room += words[i][0] == '-' ? 2 * strlen(words[i]) : 1; /* letters may be run together */
    word_list *const lists[] = {&self->operands, &self->reading, &self->writing, &self->session, &self->own};
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        lists[i]->items = calloc(room, sizeof *lists[i]->items);
        if (!lists[i]->items)
            return complain(EXIT_FAILURE, "there is no memory");
    }
    return read_words(self, count, words);
}

void job_destroy(job *self)
{
    free(self->operands.items);
    free(self->reading.items);
    free(self->writing.items);
    free(self->session.items);
    free(self->own.items);
}

static const char *heading_of(const option *each)
{
    if (each->purpose == READING)
        return "Reading text (whatever is not given is detected):";
    if (each->purpose == WRITING || strcmp(each->name, "output") == 0)
        return "Writing (a table in a terminal, and CSV elsewhere):";
    return each->purpose == OWN ? "Options:" : "General:";
}

void show_help(const command *asked)
{
    (void)printf("Usage: %s\n\n%s\n\nExamples:\n%s", asked->usage, asked->description, asked->examples);
    const char *heading = "";
    for (const option *each = OPTIONS; each < OPTIONS + OPTION_COUNT; each++) {
        if (!(each->commands & asked->bit))
            continue;
        if (strcmp(heading_of(each), heading) != 0)
            (void)printf("\n%s\n", heading_of(each));
        heading = heading_of(each);
        char spelled[64];
        (void)snprintf(spelled, sizeof spelled, "%s%s%s", each->flag,
                       !each->value   ? ""
                       : *each->value ? " "
                                      : "[=BOOL]",
                       each->value ? each->value : "");
        (void)printf("  %s --%-23s %s\n", each->letter ? (const char[]){'-', each->letter, ',', 0} : "   ",
                     spelled, each->help);
    }
}
