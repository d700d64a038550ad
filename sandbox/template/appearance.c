#include "template/appearance.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The kernel takes a new place for the command line only together with all these others, which do not change. */
static struct prctl_mm_map map = {.exe_fd = UINT32_MAX};

void appearance_remember(void)
{
    /* By their numbers among the fields of /proc/self/stat. */
    __u64 *const fields[] = {[26] = &map.start_code, [27] = &map.end_code, [28] = &map.start_stack,
                             [45] = &map.start_data, [46] = &map.end_data, [47] = &map.start_brk};
    FILE *stat = fopen("/proc/self/stat", "re");
    char word[32];

    for (size_t i = 1; stat && i < sizeof fields / sizeof *fields && fscanf(stat, "%31s", word) == 1; i++)
        if (fields[i])
            *fields[i] = strtoull(word, NULL, 10);
    if (stat)
        fclose(stat);
}

void appearance_set(char **argv, const char *end)
{
    map.arg_start = (uintptr_t)*argv;
    for (; *argv; argv++)
        map.arg_end = map.env_start = (uintptr_t)*argv + strlen(*argv) + 1;
    map.env_end = (uintptr_t)end;
    map.brk = (uintptr_t)sbrk(0);
    prctl(PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);
}
