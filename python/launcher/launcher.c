/* The `nock` that pip puts on the path. It finds the package's library, which holds the program. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define LIBRARY "nock/libnock-engine.so"

/* Where the installers put packages, from the folder in which they put programs. */
static const char *const PLACES[] = {
    "../lib/" NOCK_PYTHON_NAME "/site-packages",
    "../lib64/" NOCK_PYTHON_NAME "/site-packages",
    "../lib/" NOCK_PYTHON_NAME "t/site-packages",
    "../lib/" NOCK_PYTHON_NAME "/dist-packages",
    "../lib/python3/dist-packages",
    "../lib/python",
    "..",
    NULL,
};

enum {
    CANNOT_START = 127
};

int main(int count, char **words)
{
    char folder[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", folder, sizeof folder - 1) > 0 ? strrchr(folder, '/') : NULL;
    if (slash)
        *slash = '\0';
    for (const char *const *place = PLACES; slash && *place; place++) {
        char path[2 * PATH_MAX];
        (void)snprintf(path, sizeof path, "%s/%s/" LIBRARY, folder, *place);
        if (access(path, F_OK) != 0)
            continue;
        void *library = dlopen(path, RTLD_LAZY);
        int (*program)(int, char **) =
            library ? (int (*)(int, char **))dlsym(library, "nk_program_main") : NULL;
        if (program)
            return program(count, words);
        (void)fprintf(stderr, "nock: %s\n", dlerror());
        return CANNOT_START;
    }
    (void)fprintf(stderr,
                  "nock: cannot find " LIBRARY " from '%s'. Link to this program where pip put it, "
                  "instead of copying it\n",
                  folder);
    return CANNOT_START;
}
