/* Choosing the command, and giving it a session. */
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const command *const COMMANDS[] = {
    &sql_command, &convert_command, &schema_command, &head_command, &store_command, &run_command, NULL};

static void show_commands(FILE *out)
{
    (void)fputs("nock queries and converts Parquet, Arrow, CSV and JSON files.\n\n"
                "Usage: nock COMMAND [OPTION...] [ARGUMENT...]\n\nCommands:\n",
                out);
    for (const command *const *each = COMMANDS; *each; each++)
        (void)fprintf(out, "  %-9s%s\n", (*each)->name, (*each)->summary);
    (void)fputs("\nExamples:\n"
                "  nock head export.csv\n"
                "  nock convert export.csv sales.parquet\n"
                "  nock sql \"select region, sum(amount) from 'sales.parquet' group by region\"\n\n"
                "'nock COMMAND --help' lists a command's options, and 'nock --version' gives the version.\n",
                out);
}

static const command *find_command(const char *name)
{
    const command *const *each = COMMANDS;
    while (*each && strcmp((*each)->name, name) != 0)
        each++;
    return *each;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int set_option(job *self, const char *option, const char *variable)
{
    nk_problem problem;
    const char *given = option_value(&self->session, option);
    const char *value = given ? given : getenv(variable);
    if ((!given && (!value || !*value)) ||
        nk_session_set(self->engine, option, value, &problem) == NK_SUCCESS)
        return EXIT_SUCCESS;
    return complain(EXIT_USAGE, "%s%s%s", given ? "" : variable, given ? "" : ": ", problem.message);
}

static int run_job(job *self)
{
    nk_problem problem;
    if (nk_session_new(NULL, &self->engine, &problem) != NK_SUCCESS)
        return report_problem(self, &problem);
    int status = set_option(self, "threads", "NOCK_THREADS");
    status = status ? status : set_option(self, "memory_limit", "NOCK_MEMORY_LIMIT");
    status = status ? status : set_option(self, "spill_dir", "NOCK_SPILL_DIR");
    if (!option_value(&self->own, "quiet")) {
        nk_session_listen(self->engine, take_note, self);
        watch_progress(self->engine);
    }
    watch_signals(self->engine);
    status = status ? status : self->command->run(self);
    show_notes(self);
    erase_progress();
    stop_watching_signals();
    nk_session_free(self->engine);
    return status;
}

static int dispatch(int count, char **words)
{
    if (count < 2) {
        show_commands(stderr);
        return EXIT_USAGE;
    }
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "-V") == 0)
        return printf("nock %s\n", nk_version()) < 0;
    const bool is_help = asks_for_help(words[1]) || strcmp(words[1], "help") == 0;
    if (is_help && count == 2) {
        show_commands(stdout);
        return EXIT_SUCCESS;
    }
    job self = {.command = find_command(words[1 + is_help])};
    if (!self.command)
        return refuse_usage(NULL, "there is no command '%s'; choose sql, convert, schema, head, store or run",
                            words[1 + is_help]);
    if (is_help || (count > 2 && asks_for_help(words[2]))) {
        show_help(self.command);
        return EXIT_SUCCESS;
    }
    if (self.command == &run_command)
        return run_python(count - 2, words + 2);
    int status = job_parse(&self, count - 2, words + 2);
    if (!status && option_value(&self.own, "help"))
        show_help(self.command);
    else if (!status)
        status = run_job(&self);
    job_destroy(&self);
    return status;
}

/* A standard descriptor that is closed would be taken by the first file to be opened. It gets one that cannot
 * be used its way instead. */
static bool fill_closed_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0 &&
            open("/dev/null", descriptor ? O_RDONLY : O_WRONLY) != descriptor)
            return false;
    }
    return true;
}

int nk_program_main(int count, char **words)
{
    const int status = fill_closed_descriptors() ? dispatch(count, words) : EXIT_FAILURE;
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == EXIT_SUCCESS)
        return complain(EXIT_FAILURE, "cannot write 'standard output': %s", strerror(errno));
    return status;
}
