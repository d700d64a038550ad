#include "executor/packages/tunnel.h"

#include "executor/packages/splice.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

struct listener {
    uv_tcp_t tcp;
    struct tunnel *tunnel;
    struct endpoint endpoint;
};

struct tunnel {
    struct listener listeners[MOST_ENDPOINTS];
    size_t count;
    struct splices splices;
};

static int open_network(const struct container *container, int own, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/proc/%d/ns/net", container_pid(container));
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat ours, theirs;

    if (fd >= 0 && fstat(own, &ours) == 0 && fstat(fd, &theirs) == 0 && theirs.st_ino != ours.st_ino)
        return fd;
    mem_close(&fd);
    return error_set(err, "could not find the installer's network namespace");
}

/* Called inside the container's namespace. A registry that is named by its address gets that address on loopback. */
static int listen_inside(const struct endpoint *endpoint, size_t index)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = endpoint->inside};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ifreq alias = {0};

    snprintf(alias.ifr_name, sizeof alias.ifr_name, "lo:%d", (int)(index % MOST_ENDPOINTS));
    memcpy(&alias.ifr_addr, &address, sizeof address);
    if (fd >= 0 && ntohl(address.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET)
        ioctl(fd, SIOCSIFADDR, &alias); /* if this fails, so does the bind */
    address.sin_port = htons((uint16_t)strtol(endpoint->port, NULL, 10));
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) < 0)
        mem_close(&fd);
    return fd;
}

static void on_connection(uv_stream_t *server, int status)
{
    struct listener *listener = (struct listener *)server;

    if (status == 0)
        splice_accept(&listener->tunnel->splices, server, listener->endpoint.host, listener->endpoint.port);
}

static int add_listener(uv_loop_t *loop, struct tunnel *tunnel, const struct endpoint *endpoint, struct error *err)
{
    struct listener *listener = &tunnel->listeners[tunnel->count];
    int fd = listen_inside(endpoint, tunnel->count);

    if (fd < 0)
        return error_errno(err, "could not listen for %s:%s in the installer", endpoint->host, endpoint->port);
    *listener = (struct listener){.tunnel = tunnel, .endpoint = *endpoint};
    tunnel->count++;
    uv_tcp_init(loop, &listener->tcp);
    uv_tcp_open(&listener->tcp, fd);
    if (uv_listen((uv_stream_t *)&listener->tcp, 64, on_connection) < 0)
        return error_set(err, "could not listen for %s:%s in the installer", endpoint->host, endpoint->port);
    return 0;
}

struct tunnel *tunnel_open(uv_loop_t *loop, const struct container *container, const struct registry *registry,
                           struct error *err)
{
    AUTO_CLOSE int own = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC);
    AUTO_CLOSE int theirs = open_network(container, own, err);
    struct tunnel *tunnel;
    int result = 0;

    if (theirs < 0)
        return NULL;
    if (setns(theirs, CLONE_NEWNET) < 0) {
        error_errno(err, "could not enter the installer's network namespace");
        return NULL;
    }
    tunnel = mem_zeroed(sizeof *tunnel);
    for (size_t i = 0; i < registry->count && result == 0; i++)
        result = add_listener(loop, tunnel, &registry->endpoints[i], err);
    if (setns(own, CLONE_NEWNET) < 0)
        abort(); /* the worker cannot go on in a container's network */
    if (result == 0)
        return tunnel;
    tunnel_close(tunnel);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    struct tunnel *tunnel = ((struct listener *)handle)->tunnel;

    if (--tunnel->count == 0)
        free(tunnel);
}

void tunnel_close(struct tunnel *tunnel)
{
    splices_close(&tunnel->splices);
    for (size_t i = 0; i < tunnel->count; i++)
        uv_close((uv_handle_t *)&tunnel->listeners[i].tcp, on_closed);
    if (tunnel->count == 0)
        free(tunnel);
}
