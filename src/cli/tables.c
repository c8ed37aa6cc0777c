/* Opening and writing tables with the options of the command line. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "program.h"

#define ROWS_IN_A_TERMINAL "40"

enum {
    USUAL_WIDTH = 80
};

static void add_default(word_list *options, const char *name, const char *value)
{
    if (option_value(options, name))
        return;
    word_list_add(options, name);
    word_list_add(options, value);
}

/* Here only an option can be invalid. */
static int report(job *self, const nk_problem *problem)
{
    const int status = report_problem(self, problem);
    return problem->code == NK_ERROR_INVALID ? EXIT_USAGE : status;
}

/* Whether the job computes on nothing, and writes something that has extension types. */
static bool passes_types_on(const job *self)
{
    static const char *const TYPED[] = {"parquet", "pq", "arrow", "arrows", "feather", "ipc", NULL};
    const char *format = option_value(&self->writing, "format"), *path = option_value(&self->own, "output");
    if (!format && path && strrchr(path, '.'))
        format = strrchr(path, '.') + 1;
    for (const char *const *each = TYPED; format && *each && self->command->bit == FOR_CONVERT; each++) {
        if (strcasecmp(format, *each) == 0)
            return true;
    }
    return self->command->bit == FOR_STORE;
}

int open_table(job *self, const char *const *paths, const char *first_rows, nk_relation **out)
{
    nk_problem problem;
    if (first_rows)
        add_default(&self->reading, "first_rows", first_rows);
    if (passes_types_on(self))
        add_default(&self->reading, "extensions", "true");
    self->hints_are_flags = true;
    const nk_code code = nk_relation_open_all(self->engine, paths, self->reading.items, out, &problem);
    const int status = code == NK_SUCCESS ? EXIT_SUCCESS : report(self, &problem);
    show_notes(self);
    self->hints_are_flags = false;
    return status;
}

int terminal_width(int descriptor)
{
    struct winsize size;
    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : USUAL_WIDTH;
}

static bool wants_color(void)
{
    const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return (!no_color || !*no_color) && terminal && strcmp(terminal, "dumb") != 0;
}

int write_table(job *self, const nk_relation *table, bool is_whole)
{
    const char *path = option_value(&self->own, "output");
    path = path ? path : "-";
    word_list *options = &self->writing;
    const int given = options->count;
    const bool is_terminal = strcmp(path, "-") == 0 && isatty(STDOUT_FILENO);
    if (option_value(options, "max_rows") || option_value(options, "max_width") || (is_terminal && !given))
        add_default(options, "format", "table");
    const char *format = option_value(options, "format");
    char width[16];
    if (is_terminal && format && strcasecmp(format, "table") == 0) {
        (void)snprintf(width, sizeof width, "%d", terminal_width(STDOUT_FILENO));
        add_default(options, "max_width", width);
        add_default(options, "max_rows", is_whole ? "0" : ROWS_IN_A_TERMINAL);
        add_default(options, "color", wants_color() ? "true" : "false");
    }
    show_notes(self);
    (void)fflush(stdout);
    nk_problem problem;
    const nk_code code = nk_relation_write(table, path, options->items, NULL, &problem);
    options->items[options->count = given] = NULL;
    return code == NK_SUCCESS ? EXIT_SUCCESS : report(self, &problem);
}
