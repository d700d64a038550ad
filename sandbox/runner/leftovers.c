#include "leftovers.h"

#include "clock.h"
#include "identity.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* They get this long by the clock. On a busy host, or under a low CPU limit, they get as much CPU time. */
#define LINGER_MS 100
#define LONGEST_LINGER_MS 2000

/* Fields of /proc/PID/stat, as proc(5) numbers them. The times are its own and its ended children's. */
enum {
    STATE_FIELD = 3,
    FIRST_TIME_FIELD = 14,
    LAST_TIME_FIELD = 17
};

struct activity {
    bool has_work; /* one of them is running, or is waiting for a core or for the disk */
    long cpu_ms;
};

static void add_process(struct activity *activity, long pid)
{
    char path[64], text[1024] = {0}, *rest;
    ssize_t got;
    int fd;

    snprintf(path, sizeof path, "/proc/%ld/stat", pid);
    fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    got = read(fd, text, sizeof text - 1);
    close(fd);
    /* The second field is a name in brackets, which may itself hold spaces and brackets. */
    rest = got > 0 ? strrchr(text, ')') : NULL;
    if (!rest)
        return;
    rest += strspn(rest, ") ");
    for (int number = STATE_FIELD; rest && number <= LAST_TIME_FIELD; number++) {
        const char *field = strsep(&rest, " ");

        if (number == STATE_FIELD && (*field == 'R' || *field == 'D'))
            activity->has_work = true;
        if (number >= FIRST_TIME_FIELD)
            activity->cpu_ms += strtol(field, NULL, 10) * 1000 / sysconf(_SC_CLK_TCK);
    }
}

static struct activity read_activity(pid_t group)
{
    struct activity activity = {0};
    DIR *processes;

    /* A sandbox's /proc shows each user only its own processes. */
    identity_create_as_program(true);
    processes = opendir("/proc");
    if (processes) {
        for (const struct dirent *entry; (entry = readdir(processes));) {
            long pid = strtol(entry->d_name, NULL, 10);

            if (pid > 0 && pid != getpid() && (!group || getpgid((pid_t)pid) == group))
                add_process(&activity, pid);
        }
        closedir(processes);
    }
    identity_create_as_program(false);
    return activity;
}

struct leftovers leftovers_begin(pid_t group)
{
    long now = now_ms();

    return (struct leftovers){now + LINGER_MS, now + LONGEST_LINGER_MS, -1, group};
}

bool leftovers_extend(struct leftovers *leftovers)
{
    struct activity activity = read_activity(leftovers->group);

    if (leftovers->first_cpu_ms < 0)
        leftovers->first_cpu_ms = activity.cpu_ms;
    if (!activity.has_work || activity.cpu_ms - leftovers->first_cpu_ms >= LINGER_MS ||
        now_ms() >= leftovers->latest_ms)
        return false;
    leftovers->deadline_ms = now_ms() + LINGER_MS;
    return true;
}
