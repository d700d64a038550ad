#include "common/cgroup.h"

#include "common/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const cgroup_controllers[CONTROLLERS] = {"memory", "cpu", "cpuacct", "pids"};

void cgroup_name(struct cgroup *out, const struct cgroup *parent, const char *name)
{
    out->unified = parent->unified;
    for (int i = 0; i < CONTROLLERS; i++)
        out->folders[i] = mem_printf("%s/%s", parent->folders[i], name);
}

void cgroup_free(struct cgroup *cgroup)
{
    for (int i = 0; i < CONTROLLERS; i++)
        mem_release(&cgroup->folders[i]);
}

int cgroup_read(const struct cgroup *cgroup, enum controller controller, const char *file, struct buf *out,
                struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/%s", cgroup->folders[controller], file);

    return file_read(path, 16 << 20, out, err);
}

int64_t cgroup_lowest_millicores(const struct cgroup *cgroup, bool its_own)
{
    AUTO_FREE char *folder = mem_string(cgroup->folders[CPU]);
    struct cgroup above = {.folders[CPU] = folder};
    int64_t lowest = INT64_MAX;

    for (char *end = its_own ? folder + strlen(folder) : strrchr(folder, '/'); end && end > folder;
         end = strrchr(folder, '/')) {
        AUTO_BUF text = {0}; /* the quota, which is "max" or -1 for none, and then the period */
        struct error ignored;
        int64_t quota, period;
        char *rest;

        *end = '\0';
        cgroup_read(&above, CPU, cgroup->unified ? "cpu.max" : "cpu.cfs_quota_us", &text, &ignored);
        if (!cgroup->unified)
            cgroup_read(&above, CPU, "cpu.cfs_period_us", &text, &ignored);
        quota = strtoll(buf_span(&text).data, &rest, 10);
        period = strtoll(rest, NULL, 10);
        if (quota > 0 && period > 0 && quota * 1000 / period < lowest)
            lowest = quota * 1000 / period;
    }
    return lowest;
}

static bool list_has(const char *list, const char *separator, const char *name)
{
    AUTO_FREE char *padded = mem_printf("%s%s%s", separator, list, separator);
    AUTO_FREE char *wanted = mem_printf("%s%s%s", separator, name, separator);

    return strstr(padded, wanted) != NULL;
}

/* A process's path in a v1 controller's hierarchy, or for "" in v2's. */
static char *own_path(struct span table, const char *controller)
{
    for (struct span line; span_next_line(&table, &line);) {
        AUTO_FREE char *text = span_string(line);
        char *rest = text;
        const char *names = (strsep(&rest, ":"), strsep(&rest, ":"));

        if (rest && list_has(names, ",", controller))
            return mem_string(rest);
    }
    return NULL;
}

static char *mounted_folder(struct span mounts, const char *controller, const char *path)
{
    for (struct span line; path && span_next_line(&mounts, &line);) {
        AUTO_FREE char *text = span_string(line);
        const char *tail = strstr(text, " - ");
        char root[1024], point[1024], type[32], options[512];

        if (!tail || sscanf(text, "%*s %*s %*s %1023s %1023s", root, point) != 2 ||
            sscanf(tail, " - %31s %*s %511s", type, options) != 2)
            continue;
        if (controller[0] ? strcmp(type, "cgroup") != 0 || !list_has(options, ",", controller)
                          : strcmp(type, "cgroup2") != 0)
            continue;
        if (strcmp(root, "/") == 0)
            return mem_printf("%s%s", point, strcmp(path, "/") == 0 ? "" : path);
        if (span_starts(span_of(path), root))
            return mem_printf("%s%s", point, path + strlen(root));
    }
    return NULL;
}

int cgroup_locate(pid_t pid, struct cgroup *found, struct error *err)
{
    AUTO_FREE char *table_path = mem_printf("/proc/%d/cgroup", pid);
    AUTO_BUF table = {0};
    AUTO_BUF mounts = {0};
    AUTO_FREE char *v1_memory = NULL;

    if (file_read(table_path, 1 << 20, &table, err) < 0 ||
        file_read("/proc/self/mountinfo", 16 << 20, &mounts, err) < 0)
        return -1;
    v1_memory = own_path(buf_span(&table), "memory");
    found->unified = !v1_memory;
    for (int i = 0; i < CONTROLLERS; i++) {
        const char *name = found->unified ? "" : cgroup_controllers[i];
        AUTO_FREE char *path = own_path(buf_span(&table), name);

        found->folders[i] = mounted_folder(buf_span(&mounts), name, path);
        if (!found->folders[i]) {
            error_set(err, "the cgroup controller \"%s\" is not mounted", cgroup_controllers[i]);
            return error_hint(err, "Mount cgroup2 on /sys/fs/cgroup, with the memory, cpu and pids controllers.");
        }
    }
    return 0;
}
