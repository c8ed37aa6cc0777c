/* The run command, which hands the process to Python, or to mpiexec for several ranks of it. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "program.h"

enum {
    MOST_RANKS = 4096,
    ADDED_WORDS = 8,
};

const command run_command = {
    "run",
    "run a pandas program, unchanged, on the engine",
    "nock run [-n RANKS] [--report] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT...]",
    "The same as python -m nock, in the Python that nock was installed for. NOCK_PYTHON names another.\n"
    "--report ends with where the time went, and what fell back to pandas and why.\n"
    "-n, or --ranks, shares the work among so many processes on this machine. It needs MPICH or Open MPI,\n"
    "whose mpiexec it takes from beside that Python, or else from the path. NOCK_MPIEXEC names another.",
    "  nock run analysis.py sales.parquet\n"
    "  nock run --report analysis.py sales.parquet\n"
    "  nock run -n 4 --report analysis.py sales.parquet\n",
};

static int cannot_run(const char *program, const char *remedy)
{
    return complain(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s': %s; %s", program,
                    strerror(errno), remedy);
}

static const char *named_by(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

/* The program `name` in the folder of `neighbour`, written to `path`; or else `name`, for the path to find.
 */
static const char *prefer_beside(const char *neighbour, const char *name, char path[static PATH_MAX])
{
    const char *slash = strrchr(neighbour, '/');
    const bool fits =
        slash && snprintf(path, PATH_MAX, "%.*s/%s", (int)(slash - neighbour), neighbour, name) < PATH_MAX;
    return fits && access(path, X_OK) == 0 ? path : name;
}

/* The interpreter beside the program is that of its virtual environment, whether that is active or not. */
static const char *find_python(char path[static PATH_MAX])
{
    char own[PATH_MAX] = "";
    if (named_by("NOCK_PYTHON"))
        return named_by("NOCK_PYTHON");
    return prefer_beside(readlink("/proc/self/exe", own, sizeof own - 1) > 0 ? own : "", NOCK_PYTHON_NAME,
                         path);
}

static int start_python(word_list *all, const word_list *given)
{
    char path[PATH_MAX];
    word_list_add(all, find_python(path));
    word_list_add(all, "-m");
    word_list_add(all, "nock");
    for (int i = 0; i < given->count; i++)
        word_list_add(all, given->items[i]);
    (void)execvp(all->items[0], (char **)all->items);
    return cannot_run(all->items[0], "NOCK_PYTHON names the Python that has nock");
}

/* What the user has set stays. */
static bool prepare_environment(void)
{
    /* Open MPI 4 and 5 would refuse more ranks than cores, and give each of two ranks a single core. */
    static const char *const DEFAULTS[][2] = {
        {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
        {"OMPI_MCA_hwloc_base_binding_policy", "none"},
        {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
        {"PRTE_MCA_hwloc_default_binding_policy", "none"},
    };
    for (size_t i = 0; i < sizeof DEFAULTS / sizeof *DEFAULTS; i++) {
        if (setenv(DEFAULTS[i][0], DEFAULTS[i][1], false) != 0)
            return false;
    }
    /* With one seed, all ranks iterate over a set in the same order. */
    struct timespec now;
    char seed[24];
    (void)clock_gettime(CLOCK_REALTIME, &now);
    (void)snprintf(seed, sizeof seed, "%ld", now.tv_nsec + 1);
    return setenv("PYTHONHASHSEED", seed, !named_by("PYTHONHASHSEED")) == 0 && unsetenv("NOCK_MPI") == 0;
}

/* mpiexec would take words such as ":" for its own, wherever they stand. So each of the user's gets a mark,
 * which Python takes off. */
static int start_ranks(word_list *all, const char *ranks, const word_list *given)
{
    size_t size = 1;
    for (int i = 0; i < given->count; i++)
        size += strlen(given->items[i]) + 2;
    char *marked = prepare_environment() ? malloc(size) : NULL;
    if (!marked)
        return complain(EXIT_FAILURE, "there is no memory");
    char python_path[PATH_MAX], launcher_path[PATH_MAX];
    const char *python = find_python(python_path);
    const char *launcher = named_by("NOCK_MPIEXEC");
    const char *const start[] = {launcher ? launcher : prefer_beside(python, "mpiexec", launcher_path),
                                 "-n",
                                 ranks,
                                 python,
                                 "-m",
                                 "nock",
                                 "--marked"};
    for (size_t i = 0; i < sizeof start / sizeof *start; i++)
        word_list_add(all, start[i]);
    char *next = marked;
    for (int i = 0; i < given->count; i++) {
        word_list_add(all, next);
        next = stpcpy(stpcpy(next, "+"), given->items[i]) + 1;
    }
    (void)execvp(all->items[0], (char **)all->items);
    const int status =
        cannot_run(all->items[0], "-n needs MPI: run pip install mpich, or name the mpiexec of "
                                  "MPICH or Open MPI in NOCK_MPIEXEC");
    free(marked);
    return status;
}

/* Takes the number of ranks from among the options before the program, and lists all other words. */
static int read_words(int count, char **words, long *ranks, word_list *rest)
{
    bool is_ours = true;
    for (int i = 0; i < count; i++) {
        const char *word = words[i];
        const char *value = NULL;
        if (is_ours && (strcmp(word, "-n") == 0 || strcmp(word, "--ranks") == 0))
            value = ++i < count ? words[i] : "";
        else if (is_ours && (strncmp(word, "-n", 2) == 0 || strncmp(word, "--ranks=", 8) == 0))
            value = word + (word[1] == 'n' ? 2 : 8);
        if (!value) {
            is_ours &= strcmp(word, "--report") == 0;
            word_list_add(rest, word);
            continue;
        }
        char *end;
        *ranks = strtol(value, &end, 10);
        if (*end || *ranks < 1 || *ranks > MOST_RANKS)
            return refuse_usage(&run_command, "-n needs a number of ranks from 1 to %d, not '%s'", MOST_RANKS,
                                value);
    }
    return is_ours ? refuse_usage(&run_command, "name a script, a module or some code to run") : EXIT_SUCCESS;
}

int run_python(int count, char **words)
{
    const size_t room = (size_t)count + ADDED_WORDS;
    const char **items = calloc(2 * room, sizeof *items);
    if (!items)
        return complain(EXIT_FAILURE, "there is no memory");
    word_list given = {0, items}, all = {0, items + room};
    long ranks = 1;
    int status = read_words(count, words, &ranks, &given);
    char spelled[24];
    (void)snprintf(spelled, sizeof spelled, "%ld", ranks);
    if (!status)
        status = ranks > 1 ? start_ranks(&all, spelled, &given) : start_python(&all, &given);
    free(items);
    return status;
}
