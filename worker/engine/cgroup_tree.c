#include "engine/cgroup_tree.h"

#include "base/clock.h"
#include "base/crypto.h"
#include "base/files.h"
#include "base/log.h"
#include "base/process.h"
#include "engine/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "runmoat-"
#define SELF_LEAF "runmoat.self"
#define DELEGATE_HINT                                                                                                  \
    "Start the worker alone in a cgroup that has the memory, cpu and pids controllers. Under systemd, set "            \
    "Delegate=yes and TasksMax=infinity in its service."

static const char *const v1_names[CONTROLLERS] = {"memory", "cpu", "cpuacct", "pids"};

static bool list_has(const char *list, const char *separator, const char *name)
{
    AUTO_FREE char *padded = mem_printf("%s%s%s", separator, list, separator);
    AUTO_FREE char *wanted = mem_printf("%s%s%s", separator, name, separator);

    return strstr(padded, wanted) != NULL;
}

/* This process's path in a v1 controller's hierarchy, or for "" in v2's. */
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

static int locate(struct cgroup *found, struct error *err)
{
    AUTO_BUF table = {0};
    AUTO_BUF mounts = {0};
    AUTO_FREE char *v1_memory = NULL;

    if (file_read("/proc/self/cgroup", 1 << 20, &table, err) < 0 ||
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
    bool shared = locate(&here, &ignored) == 0 && here.unified &&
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

static int lock_folder(const char *path, int how)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_EX | how) < 0)
        mem_close(&fd);
    return fd;
}

/* Kills and removes a worker's containers, and then its own cgroup. */
static void remove_tree(const struct cgroup *own)
{
    for (int64_t deadline = clock_ms() + 5000; !cgroup_remove(own) && clock_ms() < deadline; clock_sleep_ms(5))
        for (int i = 0; i < CONTROLLERS; i++) {
            AUTO_STRINGS names = {0};
            struct error ignored;

            folder_list(own->folders[i], &names, &ignored);
            for (size_t n = 0; n < names.count; n++) {
                struct cgroup container;

                if (!span_starts(span_of(names.items[n]), CGROUP_CONTAINER_PREFIX))
                    continue;
                cgroup_name(&container, own, names.items[n]);
                cgroup_kill(&container);
                cgroup_remove(&container);
                cgroup_free(&container);
            }
        }
}

static void remove_dead_trees(const struct cgroup *parent)
{
    AUTO_STRINGS names = {0};
    struct error ignored;

    folder_list(parent->folders[MEMORY], &names, &ignored);
    for (size_t i = 0; i < names.count; i++) {
        struct cgroup dead;
        AUTO_CLOSE int lock = -1;

        if (!span_starts(span_of(names.items[i]), PREFIX) || strlen(names.items[i]) != strlen(PREFIX) + UUID_SIZE - 1)
            continue;
        cgroup_name(&dead, parent, names.items[i]);
        lock = lock_folder(dead.folders[MEMORY], LOCK_NB);
        if (lock >= 0) {
            log_info("removing what the dead worker %s left", names.items[i] + strlen(PREFIX));
            remove_tree(&dead);
        }
        cgroup_free(&dead);
    }
}

int cgroup_tree_open(struct cgroup_tree *tree, const char *worker_id, struct error *err)
{
    AUTO_FREE char *name = mem_printf(PREFIX "%s", worker_id);
    AUTO_CLOSE int parent_lock = -1;

    *tree = (struct cgroup_tree){.lock = -1};
    if (locate(&tree->started_in, err) < 0 || (tree->started_in.unified && take_delegation(tree, err) < 0))
        return -1;
    /* Until it is locked, a new tree looks dead to another worker that is starting. */
    parent_lock = lock_folder(tree->started_in.folders[MEMORY], 0);
    if (parent_lock < 0)
        return error_errno(err, "could not lock %s", tree->started_in.folders[MEMORY]);
    remove_dead_trees(&tree->started_in);
    if (cgroup_make(&tree->own, &tree->started_in, name, err) < 0)
        return error_hint(err, "The cgroup file systems must be mounted for writing.");
    tree->lock = lock_folder(tree->own.folders[MEMORY], LOCK_NB);
    if (tree->lock < 0)
        return error_errno(err, "could not lock %s", tree->own.folders[MEMORY]);
    return tree->own.unified ? enable_controllers(&tree->own, err) : 0;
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
    mem_close(&tree->lock);
    cgroup_free(&tree->own);
    cgroup_free(&tree->started_in);
}
