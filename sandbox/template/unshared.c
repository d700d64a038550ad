#include "template/unshared.h"

#include <dirent.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Leaves out "." and "..". Returns -1 if the folder cannot be read. */
static int count_entries(const char *path)
{
    DIR *folder = opendir(path);
    int count = -2;

    if (!folder)
        return -1;
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* Memory that is shared, and can be written or be made writable, would be a channel from one job to the next. */
static bool has_shared_memory(void)
{
    FILE *maps = fopen("/proc/self/smaps", "re");
    bool found = !maps;
    char *line = NULL;

    for (size_t size = 0; !found && getline(&line, &size, maps) > 0;)
        found = strncmp(line, "VmFlags:", strlen("VmFlags:")) == 0 && strstr(line, " sh");
    free(line);
    if (maps)
        fclose(maps);
    return found;
}

const char *unshared_check(int own_fds, int printed)
{
    /* A library with a pool of threads, such as OpenBLAS, stops them at the first fork. */
    pid_t child = fork();

    if (child == 0)
        _exit(0);
    waitpid(child, NULL, 0);
    if (poll(&(struct pollfd){.fd = printed, .events = POLLIN}, 1, 0) != 0)
        return "import a template's modules in silence";
    if (count_entries("/proc/self/task") != 1)
        return "fork a template that has threads";
    if (count_entries("/proc/self/fd") != own_fds + 1)
        return "fork a template that has files open";
    return has_shared_memory() ? "fork a template that has shared memory" : NULL;
}
