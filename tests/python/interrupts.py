"""Ctrl-C for tests, which cannot end the test process however late its signal comes."""

import contextlib
import signal


class Interrupt(BaseException):
    """Stands for KeyboardInterrupt, which pytest would take for its user's."""


_listeners = []


def _hear(_, frame):
    if _listeners and _listeners[0](frame):
        _listeners.clear()
        raise Interrupt


@contextlib.contextmanager
def interrupted(function):
    """Raises `Interrupt` from a call of the engine that `function` makes, if that call listens for signals.

    A signal is always pending. One that is heard twice at the same instruction was heard inside a call, and
    not just after it. The handler stays for good: the last signal may reach another thread much later, and by
    default it ends the process.
    """
    places = []

    def is_inside(frame):
        places.append((frame, frame.f_lasti))
        return frame.f_code.co_name == function and places[-2:] == places[-1:] * 2

    signal.signal(signal.SIGPROF, _hear)
    _listeners.append(is_inside)
    try:
        signal.setitimer(signal.ITIMER_PROF, 0.002, 0.002)
        yield
    finally:
        _listeners.clear()
        signal.setitimer(signal.ITIMER_PROF, 0)
        places.clear()


def rows_until_interrupted(function, prepare, rows):
    """`prepare(rows)` gives an action, which is made longer until it lasts long enough to be interrupted."""
    for _ in range(6):
        action = prepare(rows)
        try:
            with interrupted(function):
                action()
        except Interrupt:
            return rows
        rows *= 2
    raise AssertionError(f"no call from {function} heard a signal, even on {rows // 2} rows")
