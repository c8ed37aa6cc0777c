/* The progress bar. There is one screen, and so one bar. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "program.h"

#define DELAY_SECONDS 2.0
#define REDRAW_SECONDS 0.1
#define FULL_BAR "##############################"

enum {
    ROOM_FOR_FIGURES = 20
};

static double start;
static double next_drawing;
static bool is_drawn;

static double seconds_now(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void erase_progress(void)
{
    if (is_drawn)
        (void)fputs("\r\33[K", stderr);
    is_drawn = false;
}

static bool is_in_background(void)
{
    const pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void draw(void *unused, double share)
{
    const double now = seconds_now();
    if (share < 0)
        erase_progress();
    if (share < 0 || now < next_drawing)
        return;
    next_drawing = now + REDRAW_SECONDS;
    const int room = terminal_width(STDERR_FILENO) - ROOM_FOR_FIGURES;
    const int cells = room < (int)strlen(FULL_BAR) ? room : (int)strlen(FULL_BAR);
    if (cells < 0 || is_in_background())
        return;
    share = share < 0.99 ? share : 0.99;
    (void)fprintf(stderr, "\rnock [%-*.*s] %2d%% %.0f s\33[K", cells, (int)(share * cells), FULL_BAR,
                  (int)(share * 100), now - start);
    is_drawn = true;
}

static bool is_turned_off(void)
{
    static const char *const WORDS[] = {"0", "false", "no", "off", NULL};
    const char *given = getenv("NOCK_PROGRESS"), *terminal = getenv("TERM");
    for (const char *const *word = WORDS; given && *word; word++) {
        if (strcasecmp(given, *word) == 0)
            return true;
    }
    return terminal && strcmp(terminal, "dumb") == 0;
}

/* A program at the other end of a pipe, such as a pager, may be using the screen. */
void watch_progress(nk_session *session)
{
    struct stat output;
    if (!isatty(STDERR_FILENO) || is_turned_off() || fstat(STDOUT_FILENO, &output) != 0 ||
        S_ISFIFO(output.st_mode))
        return;
    start = seconds_now();
    next_drawing = start + DELAY_SECONDS;
    nk_session_watch(session, draw, NULL);
}
