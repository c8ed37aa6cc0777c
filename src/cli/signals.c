/* A signal cancels the work, so that outputs are discarded in order, and then ends the process. The same
 * signal again ends it at once. */
#include <signal.h>
#include <stdatomic.h>

#include "program.h"

static const int ENDING[] = {SIGINT, SIGTERM, SIGHUP, 0};

static nk_session *_Atomic watched;
static atomic_int received;

static void cancel(int number)
{
    received = number;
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
