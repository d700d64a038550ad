#include "executor/engine/cgroup_tree.h"

#include "common/files.h"
#include "common/process.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SELF_LEAF "runmoat.self"
#define DELEGATE_HINT                                                                                                  \
    "Start the worker alone in a cgroup that has the memory, cpu and pids controllers. Under systemd, set "            \
    "Delegate=yes, TasksMax=infinity and KillMode=mixed in its service."

static const char *const v1_names[CONTROLLERS] = {"memory", "cpu", "cpuacct", "pids"};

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
        const char *name = found->unified ? "" : v1_names[i];
        AUTO_FREE char *path = own_path(buf_span(&table), name);

        found->folders[i] = mounted_folder(buf_span(&mounts), name, path);
        if (!found->folders[i]) {
            error_set(err, "the cgroup controller \"%s\" is not mounted", v1_names[i]);
            return error_hint(err, "Mount cgroup2 on /sys/fs/cgroup, with the memory, cpu and pids controllers.");
        }
    }
    return 0;
}

void cgroup_tree_seek_delegation(char **argv)
{
    AUTO_FREE char *own_pid = mem_printf("%d\n", getpid());
    struct cgroup here = {0};
    AUTO_STRINGS command = {0};
    AUTO_BUF members = {0};
    struct error ignored;
    bool shared = cgroup_locate(getpid(), &here, &ignored) == 0 && here.unified &&
                  cgroup_read(&here, PIDS, "cgroup.procs", &members, &ignored) == 0 &&
                  !span_is(buf_span(&members), own_pid);

    cgroup_free(&here);
    if (!shared || geteuid() != 0 || access("/run/systemd/system", F_OK) < 0 || getenv("RUNMOAT_IN_SCOPE"))
        return;
    /* Each container has its own limit of tasks. The default one for a scope would be shared among them all. */
    for (const char *const *word = ARGV("systemd-run", "--scope", "--quiet", "--collect", "-p", "Delegate=yes", "-p",
                                        "TasksMax=infinity", "--");
         *word; word++)
        strings_add(&command, *word);
    strings_adopt(&command, process_self());
    while (*++argv)
        strings_add(&command, *argv);
    setenv("RUNMOAT_IN_SCOPE", "1", 1);
    execvp(command.items[0], command.items);
}

static int enable_controllers(const struct cgroup *cgroup, struct error *err)
{
    return cgroup_write(cgroup, PIDS, "cgroup.subtree_control", "+memory +cpu +pids", err);
}

/* On v2 a cgroup that holds a process cannot pass controllers down, so this one moves itself to a leaf if it must. */
static int take_delegation(struct cgroup_tree *tree, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/cgroup.controllers", tree->started_in.folders[PIDS]);
    AUTO_FREE char *available = file_read_line(path, err);
    struct cgroup leaf = {0};

    for (int i = 0; i < CONTROLLERS; i++)
        if (i != CPU_USAGE && (!available || !list_has(available, " ", v1_names[i]))) {
            error_set(err, "the cgroup controller \"%s\" is not delegated", v1_names[i]);
            return error_hint(err, DELEGATE_HINT);
        }
    if (enable_controllers(&tree->started_in, err) == 0)
        return 0;
    tree->left_parent = cgroup_make(&leaf, &tree->started_in, SELF_LEAF, err) == 0 && cgroup_join(&leaf, err) == 0;
    cgroup_free(&leaf);
    if (!tree->left_parent || enable_controllers(&tree->started_in, err) < 0)
        return error_hint(err, DELEGATE_HINT);
    return 0;
}

int cgroup_tree_open(struct cgroup_tree *tree, const char *worker_id, struct error *err)
{
    AUTO_FREE char *name = mem_printf(CGROUP_WORKER_PREFIX "%s", worker_id);

    *tree = (struct cgroup_tree){0};
    if (cgroup_locate(getpid(), &tree->started_in, err) < 0 ||
        (tree->started_in.unified && take_delegation(tree, err) < 0))
        return -1;
    cgroup_name(&tree->own, &tree->started_in, name);
    return 0;
}

int cgroup_tree_make(const struct cgroup_tree *tree, struct error *err)
{
    struct cgroup made = {0};
    int result = cgroup_make(&made, &tree->started_in, strrchr(tree->own.folders[MEMORY], '/') + 1, err);

    cgroup_free(&made);
    if (result < 0)
        return error_hint(err, "The cgroup file systems must be mounted for writing.");
    return tree->own.unified ? enable_controllers(&tree->own, err) : 0;
}

void cgroup_tree_list(const struct cgroup *own, struct strings *names)
{
    /* The memory folder is the first to be made and the last to be removed. */
    AUTO_STRINGS all = {0};
    struct error ignored;

    folder_list(own->folders[MEMORY], &all, &ignored);
    for (size_t i = 0; i < all.count; i++)
        if (span_starts(span_of(all.items[i]), CGROUP_CONTAINER_PREFIX))
            strings_add(names, all.items[i]);
}

static void remove_tree(const struct cgroup *own)
{
    AUTO_STRINGS names = {0};

    cgroup_tree_list(own, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct cgroup container;

        cgroup_name(&container, own, names.items[i]);
        cgroup_destroy(&container);
        cgroup_free(&container);
    }
    cgroup_remove(own);
}

void cgroup_tree_close(struct cgroup_tree *tree)
{
    struct error ignored;

    if (tree->own.folders[0])
        remove_tree(&tree->own);
    if (tree->left_parent) {
        struct cgroup leaf;

        cgroup_write(&tree->started_in, PIDS, "cgroup.subtree_control", "-memory -cpu -pids", &ignored);
        cgroup_join(&tree->started_in, &ignored);
        cgroup_name(&leaf, &tree->started_in, SELF_LEAF);
        cgroup_remove(&leaf);
        cgroup_free(&leaf);
    }
    cgroup_free(&tree->own);
    cgroup_free(&tree->started_in);
}
