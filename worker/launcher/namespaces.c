#include "launcher/namespaces.h"

#include "common/files.h"
#include "runner/layout.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <linux/securebits.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct id_map namespaces_id_map(const struct state *state, const struct launch *launch)
{
    uid_t nested = state->first_id + HOST_IDS / 2;

    if (launch->purpose == FOR_SPAWNER)
        return (struct id_map){launch->host_id, nested, nested, HOST_IDS / 2};
    return (struct id_map){launch->host_id, PROGRAM_UID, launch->host_id + 1, 1};
}

static int open_namespace(pid_t pid, const char *name)
{
    AUTO_FREE char *path = mem_printf("/proc/%d/ns/%s", pid, name);

    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Sets the quota of the user namespace that the calling process is in. */
static int limit_inotify(void)
{
    AUTO_FREE char *text = mem_printf("%d", INOTIFY_INSTANCES);
    struct error ignored;

    return file_write("/proc/sys/user/max_inotify_instances", span_of(text), &ignored);
}

/* Waits for a child whose exit code is an errno. It stays a zombie, with its user namespace, until the main loop runs.
 */
static int await(pid_t child)
{
    siginfo_t ended;

    if (child < 0 || waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT) < 0)
        return -1;
    errno = ended.si_code == CLD_EXITED ? ended.si_status : EINTR;
    return errno ? -1 : 0;
}

/*
 * What a user namespace uses of a per-user quota, such as pending signals or inotify instances, is also charged to the
 * namespace's owner. One that a runtime makes is root's, so each is made here, by its container's own host id.
 */
static int make_user_namespace(struct launch *launch, struct id_map map, struct error *err)
{
    AUTO_FREE char *lines = mem_printf("0 %u 1\n%u %u %u\n", map.root, map.inside, map.outside, map.count);
    pid_t child = fork();

    /* It keeps its capabilities, for hosts on which only the privileged may make a user namespace. */
    if (child == 0)
        _exit(prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0 || setresgid(map.root, map.root, map.root) < 0 ||
                      setresuid(map.root, map.root, map.root) < 0 || unshare(CLONE_NEWUSER) < 0 ||
                      (launch->purpose != FOR_SPAWNER && limit_inotify() < 0)
                  ? errno
                  : 0);
    if (await(child) < 0 || (launch->user_namespace = open_namespace(child, "user")) < 0)
        return error_errno(err, "could not make a user namespace");
    for (int i = 0; i < 2; i++) {
        AUTO_FREE char *path = mem_printf("/proc/%d/%s", child, i == 0 ? "uid_map" : "gid_map");

        if (file_write(path, span_of(lines), err) < 0)
            return -1;
    }
    return 0;
}

/* Returns a TCP socket in the network namespace *network, which is made if that is -1. */
static int socket_inside(int *network)
{
    AUTO_CLOSE int own = open_namespace(getpid(), "net");
    int fd = -1;

    if (own < 0 || (*network < 0 ? unshare(CLONE_NEWNET) : setns(*network, CLONE_NEWNET)) < 0)
        return -1;
    if (*network >= 0 || (*network = open_namespace(getpid(), "net")) >= 0)
        fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (setns(own, CLONE_NEWNET) < 0)
        abort();
    return fd;
}

int namespaces_make(const struct state *state, struct launch *launch, struct error *err)
{
    if (launch->purpose < FOR_PROGRAM) {
        struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
        AUTO_CLOSE int fd = socket_inside(&launch->network);

        if (fd < 0 || ioctl(fd, SIOCSIFFLAGS, &loopback) < 0)
            return error_errno(err, "could not make a network namespace");
    }
    /* gVisor has its own signals and inotify. */
    if (state->settings.runtime == RUNTIME_RUNSC)
        return 0;
    return make_user_namespace(launch, namespaces_id_map(state, launch), err);
}

static bool is_ours(int fd, const char *name)
{
    AUTO_CLOSE int own = open_namespace(getpid(), name);
    struct stat ours, theirs;

    return fstat(own, &ours) < 0 || fstat(fd, &theirs) < 0 || ours.st_ino == theirs.st_ino;
}

int namespaces_adopt(struct launch *launch, pid_t pid, struct error *err)
{
    AUTO_CLOSE int users = open_namespace(pid, "user");
    pid_t child;

    mem_close(&launch->network);
    launch->network = open_namespace(pid, "net");
    if (is_ours(launch->network, "net"))
        mem_close(&launch->network);
    if (is_ours(users, "user"))
        return 0; /* as under gVisor */
    child = fork();
    if (child == 0)
        _exit(setns(users, CLONE_NEWUSER) < 0 || limit_inotify() < 0 ? errno : 0);
    return await(child) < 0 ? error_errno(err, "could not limit its inotify instances") : 0;
}

/* A pid may have passed to another process, but only the launch's own container has namespaces that it owns. */
static bool is_owned_by(const struct launch *launch, int namespace)
{
    AUTO_CLOSE int owner = ioctl(namespace, NS_GET_USERNS);
    struct stat found, wanted;

    return fstat(owner, &found) == 0 && fstat(launch->user_namespace, &wanted) == 0 && found.st_dev == wanted.st_dev &&
           found.st_ino == wanted.st_ino;
}

int namespaces_mount_inside(const struct launch *launch, pid_t pid, int mount, const char *target, struct error *err)
{
    AUTO_CLOSE int mounts = open_namespace(pid, "mnt");
    pid_t child;

    if (!is_owned_by(launch, mounts))
        return error_set(err, "it is not running");
    child = fork();
    /* The child stays out of the container's pid namespace, so no program sees it. move_mount follows no last link. */
    if (child == 0)
        _exit(setns(mounts, CLONE_NEWNS) < 0 || move_mount(mount, "", AT_FDCWD, target, MOVE_MOUNT_F_EMPTY_PATH) < 0
                  ? errno
                  : 0);
    return await(child) < 0 ? error_errno(err, "could not mount a layer at %s", target) : 0;
}

int namespaces_bind_inside(int network, uint32_t address, uint16_t port, unsigned alias, struct error *err)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_addr.s_addr = address};
    int fd = network < 0 ? -1 : socket_inside(&network);
    struct ifreq interface = {0};

    snprintf(interface.ifr_name, sizeof interface.ifr_name, "lo:%u", alias);
    memcpy(&interface.ifr_addr, &place, sizeof place);
    if (fd >= 0 && ntohl(address) >> 24 != IN_LOOPBACKNET)
        ioctl(fd, SIOCSIFADDR, &interface); /* if this fails, so does the bind */
    place.sin_port = htons(port);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&place, sizeof place) == 0)
        return fd;
    error_errno(err, "could not bind a socket in the installer's network");
    mem_close(&fd);
    return -1;
}
