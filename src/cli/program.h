/* The `nock` program, which docs/cli.md describes. It uses nothing of the engine but nock.h. */
#pragma once

#include <nock.h>
#include <stdbool.h>

enum {
    EXIT_USAGE = 2,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127,
};

NK_API int nk_program_main(int count, char **words);

/* Words with a NULL after the last, in room that suffices for the whole command line. */
typedef struct {
    int count;
    const char **items;
} word_list;

void word_list_add(word_list *list, const char *word);

typedef struct command command;

/* What the command line asks for. The lists of options hold names and values in turn, as nock.h takes them.
 */
typedef struct {
    const command *command;
    word_list operands;
    word_list reading;
    word_list writing;
    word_list session;
    word_list own; /* the options that the program itself looks at */
    nk_session *engine;
    bool hints_are_flags; /* the file in hand was opened with the options for reading */
    char *notes;          /* not yet shown; see messages.c */
    int noted_lines[2];   /* of findings, and of guesses */
} job;

/* The last value of an option in such a list, or NULL. */
const char *option_value(const word_list *options, const char *name);

typedef enum {
    FOR_SQL = 1 << 0,
    FOR_CONVERT = 1 << 1,
    FOR_SCHEMA = 1 << 2,
    FOR_HEAD = 1 << 3,
    FOR_STORE = 1 << 4,
    FOR_ALL = FOR_SQL | FOR_CONVERT | FOR_SCHEMA | FOR_HEAD | FOR_STORE,
} command_set;

struct command {
    const char *name;
    const char *summary;
    const char *usage;
    const char *description;
    const char *examples;
    command_set bit;
    int (*run)(job *self); /* gives the exit status */
};

extern const command sql_command, convert_command, schema_command, head_command, store_command, run_command;

/* arguments.c */

/* Fills in the lists, which job_destroy frees, and gives an exit status. */
int job_parse(job *self, int count, char **words);
void job_destroy(job *self);
void show_help(const command *asked);
/* The flag for an option of reading that is spelled at the start of `text` and followed by "=", or NULL. */
const char *flag_for_hint(const char *text, int *length);

/* messages.c: all that goes to standard error. The first three give an exit status. */

__attribute__((format(printf, 2, 3))) int complain(int status, const char *format, ...);
__attribute__((format(printf, 2, 3))) int refuse_usage(const command *asked, const char *format, ...);
int report_problem(job *self, const nk_problem *problem);
/* An nk_listener for a job. Notes on one file are gathered until show_notes, or the next file. */
void take_note(void *data, const char *path, nk_note_kind kind, const char *note);
void show_notes(job *self);
/* Escapes control characters but for line feeds. It gives up once a signal has come. */
void put_safely(const char *text, int64_t length, bool to_stdout);

/* progress.c */

/* From two seconds on, a terminal that is not part of a pipeline gets a bar on standard error. */
void watch_progress(nk_session *session);
void erase_progress(void);

/* signals.c */

/* From now on, Ctrl-C and the like cancel the session, and make calls that wait fail with EINTR. */
void watch_signals(nk_session *session);
bool was_signalled(void);
/* Ends the process by the signal that came, if one did, so that a shell stops its script too. */
void stop_watching_signals(void);

/* tables.c */

int terminal_width(int descriptor);

/* These give an exit status. `paths` ends with NULL. `first_rows` may be NULL. */
int open_table(job *self, const char *const *paths, const char *first_rows, nk_relation **out);
/* To the output that was asked for. A table shows every row if it `is_whole`, even in a terminal. */
int write_table(job *self, const nk_relation *table, bool is_whole);

/* python.c */

/* Returns only if it fails. */
int run_python(int count, char **words);
