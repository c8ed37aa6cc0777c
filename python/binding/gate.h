/* The gates in front of pandas. They know nothing of the engine. */
#pragma once

#include "reference.h"

enum {
    NK_GATE_ALWAYS = 1,        /* the handler sees every call, whatever its arguments: readers */
    NK_GATE_DEFERRED_ONLY = 2, /* concrete data, however large, goes straight to pandas */
    NK_GATE_ANY_CALLER = 4,    /* pandas' own calls are answered too */
    NK_GATE_KEYED = 8,         /* a scalar or a slice into concrete data goes straight to pandas */
    NK_GATE_CONTAINERS = 16,   /* frames may sit inside a list, tuple or dict */
    NK_GATE_STAND_IN = 32,     /* the first argument may stand in for an accessor or a group-by */
    NK_GATE_WRITES = 64,       /* a write to a temporary goes to pandas, which warns of it */
    NK_GATE_IN_PLACE = 128,    /* the call is in place even without `inplace=True` */
    NK_GATE_SENTRY = 256, /* at the first work, the handler gives the callable that takes every call on */
    NK_GATE_LIGHT = 512,  /* pandas is so quick at it that concrete data must be longer to gain */
    NK_GATE_INDEX = 1024, /* the first argument is an Index, and only its length counts */
    NK_GATE_BRISK = 2048, /* as NK_GATE_LIGHT, but less so */
    NK_GATE_CASTS = 4096, /* but it is not quick if the argument is the dtype of strings */
    NK_GATE_VIEWS = 8192, /* columns that are named are only viewed, unless everything goes to the engine */
};

int nk_py_add_gates(PyObject *module);
