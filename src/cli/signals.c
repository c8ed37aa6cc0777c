/* A signal cancels the work, so that outputs are discarded in order, and then ends the process. The same
 * signal again ends it at once. */
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>

#include "program.h"

enum {
    INTERRUPT_MICROSECONDS = 20000
};

static const int ENDING[] = {SIGINT, SIGTERM, SIGHUP, 0};

static nk_session *_Atomic watched;
static atomic_int received;

static void interrupt(int number)
{
}

/* A signal interrupts only a call that is already waiting. One that starts to wait just afterwards, for a
 * pipe or a terminal, could do so for ever, and so from now on every wait is cut short. */
static void keep_interrupting(void)
{
    const struct timeval period = {.tv_usec = INTERRUPT_MICROSECONDS};
    if (sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL) == 0)
        (void)setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
}

static void cancel(int number)
{
    received = number;
    keep_interrupting();
    nk_session *session = watched;
    if (session)
        nk_session_cancel(session); /* NOLINT(bugprone-signal-handler): nock.h allows it */
}

/* One that is ignored, as under nohup, stays so. */
static void handle_ending(void (*handler)(int))
{
    for (const int *number = ENDING; *number; number++) {
        struct sigaction action;
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            (void)sigaction(*number, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESETHAND},
                            NULL);
    }
}

void watch_signals(nk_session *session)
{
    watched = session;
    handle_ending(cancel);
    (void)signal(SIGXFSZ, SIG_IGN); /* so that a file past `ulimit -f` is an error like any other */
}

bool was_signalled(void)
{
    return received != 0;
}

void stop_watching_signals(void)
{
    handle_ending(SIG_DFL);
    watched = NULL;
    if (received)
        (void)raise(received);
}
