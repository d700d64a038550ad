#include "template/variables.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char **names;
static size_t count;
static bool has_stopped;

static void note(const char *name)
{
    names = reallocarray(names, count + 1, sizeof *names); // NOLINT(bugprone-suspicious-realloc-usage)
    if (!names)
        abort();
    names[count++] = name ? strdup(name) : NULL;
}

__attribute__((visibility("default"))) char *getenv(const char *name)
{
    size_t length = strlen(name);

    if (!has_stopped)
        note(name);
    for (char **variable = environ; variable && *variable; variable++)
        if (strncmp(*variable, name, length) == 0 && (*variable)[length] == '=')
            return *variable + length + 1;
    return NULL;
}

char **variables_stop_noting(void)
{
    note(NULL);
    has_stopped = true;
    return names;
}
