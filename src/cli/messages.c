/* Errors, and notes on what was detected. They may quote a file, so its control characters are escaped. */
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

enum {
    MESSAGE_BYTES = 4096,
    MOST_FILES_NOTED = 20,
    SIGNAL_STATUS = 128,
};

/* The bytes of a character that is safe to show, or 0. */
static int safe_length(const unsigned char *at, int64_t left)
{
    if (*at < 0x80)
        return (*at >= ' ' && *at < 0x7f) || *at == '\n';
    const int length = *at < 0xc2 || *at > 0xf4 ? 0 : *at < 0xe0 ? 2 : *at < 0xf0 ? 3 : 4;
    for (int i = 1; i < length; i++) {
        if (i >= left || (at[i] & 0xc0) != 0x80)
            return 0;
    }
    const bool is_control = length && ((*at == 0xc2 || *at == 0xe0) && at[1] < 0xa0);
    return is_control ? 0 : length;
}

void put_safely(const char *text, int64_t length, bool to_stdout)
{
    erase_progress();
    FILE *out = to_stdout ? stdout : stderr;
    const unsigned char *at = (const unsigned char *)text, *end = at + length;
    while (at < end && !was_signalled()) {
        const unsigned char *start = at;
        for (int size; at < end && (size = safe_length(at, end - at));)
            at += size;
        (void)fwrite(start, 1, (size_t)(at - start), out);
        if (at < end)
            (void)fprintf(out, "\\x%02x", *at++);
    }
}

/* The library's hints name options as `sep=`. With `as_flags` they become `--sep=`. */
static void say(const char *text, bool as_flags)
{
    erase_progress();
    (void)fputs("nock: ", stderr);
    for (const char *at = text; as_flags && *at; at++) {
        int length;
        const char *flag = at == text || strchr(" (", at[-1]) ? flag_for_hint(at, &length) : NULL;
        if (flag) {
            put_safely(text, at - text, false);
            (void)fprintf(stderr, "--%s", flag);
            text = at += length;
        }
    }
    put_safely(text, (int64_t)strlen(text), false);
    (void)fputc('\n', stderr);
}

__attribute__((format(printf, 1, 0))) static void say_formatted(const char *format, va_list arguments)
{
    char text[MESSAGE_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    say(text, false);
}

int complain(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    return status;
}

int refuse_usage(const command *asked, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_formatted(format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "Try 'nock %s%s--help'.\n", asked ? asked->name : "", asked ? " " : "");
    return EXIT_USAGE;
}

int report_problem(job *self, const nk_problem *problem)
{
    if (was_signalled())
        return EXIT_FAILURE;
    if (problem->system_errno == EPIPE) /* where SIGPIPE is ignored */
        return SIGNAL_STATUS + SIGPIPE;
    show_notes(self);
    say(problem->message, self->hints_are_flags);
    return EXIT_FAILURE;
}

void show_notes(job *self)
{
    if (self->notes)
        say(self->notes, self->hints_are_flags);
    free(self->notes);
    self->notes = NULL;
}

/* A file's notes make one line, and each guess another. */
void take_note(void *data, const char *path, nk_note_kind kind, const char *note)
{
    job *self = data;
    const bool is_verbose = option_value(&self->own, "verbose");
    char start[MESSAGE_BYTES];
    const size_t length = (size_t)snprintf(start, sizeof start, "found in '%.4000s': ", path);
    if (kind == NK_NOTE_PLAIN && !is_verbose)
        return;
    if (self->notes && (kind == NK_NOTE_GUESS || strncmp(self->notes, start, length) != 0))
        show_notes(self);
    int *lines = &self->noted_lines[kind == NK_NOTE_GUESS];
    if (!self->notes && !is_verbose && ++*lines > MOST_FILES_NOTED) {
        if (*lines == MOST_FILES_NOTED + 1)
            (void)complain(0, "there is more to say of other files; --verbose says all");
        return;
    }
    char *longer;
    const int result = kind == NK_NOTE_GUESS ? asprintf(&longer, "warning: in '%s', %s", path, note)
                       : self->notes         ? asprintf(&longer, "%s; %s", self->notes, note)
                                             : asprintf(&longer, "%s%s", start, note);
    if (result < 0)
        return;
    free(self->notes);
    self->notes = longer;
    if (kind == NK_NOTE_GUESS)
        show_notes(self);
}
