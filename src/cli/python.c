/* The run command, which hands the process to Python. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

const command run_command = {
    "run",
    "run a pandas program, unchanged, on the engine",
    "nock run [--report] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]",
    "The same as python -m nock, in the Python that nock was installed for. NOCK_PYTHON names another.\n"
    "--report ends with where the time went, and what fell back to pandas and why.",
    "  nock run analysis.py sales.parquet\n"
    "  nock run --report analysis.py sales.parquet\n",
};

static int cannot_run(const char *python)
{
    return complain(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                    "cannot run '%s': %s; NOCK_PYTHON names the Python that has nock", python,
                    strerror(errno));
}

/* The interpreter beside the program is that of its virtual environment, whether that is active or not. */
static int start_python(char **words)
{
    words[0] = getenv("NOCK_PYTHON");
    if (words[0] && words[0][0]) {
        (void)execvp(words[0], words);
        return cannot_run(words[0]);
    }
    char path[PATH_MAX + sizeof NOCK_PYTHON_NAME] = "";
    char *slash = readlink("/proc/self/exe", path, PATH_MAX) > 0 ? strrchr(path, '/') : NULL;
    if (slash) {
        (void)stpcpy(slash + 1, NOCK_PYTHON_NAME);
        words[0] = path;
        (void)execv(path, words);
    }
    words[0] = NOCK_PYTHON_NAME;
    (void)execvp(words[0], words);
    return cannot_run(words[0]);
}

int run_python(int count, char **words)
{
    if (count == 0)
        return refuse_usage(&run_command, "name a script, a module or some code to run");
    char **all = calloc((size_t)count + 4, sizeof *all);
    if (!all)
        return complain(EXIT_FAILURE, "there is no memory");
    all[1] = "-m";
    all[2] = "nock";
    memcpy(all + 3, words, (size_t)count * sizeof *words);
    const int status = start_python(all);
    free(all);
    return status;
}
