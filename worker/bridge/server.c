#include "bridge/server.h"

#include "bridge/linger.h"
#include "bridge/tls.h"
#include "common/clock.h"
#include "common/text.h"

#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#define PEER_CHECK_MS 250
/* How long a request's head may take to arrive, after the connection opens or its first line has come. */
#define HEAD_MS 15000
/* How long a client may be silent, or read nothing, in the middle of a request. */
#define SILENCE_S 30
/*
 * How long a connection is kept between requests. A balancer that keeps it for longer would send a request just as it
 * closes, and answer 502; deploy/aws/template.yaml's keeps it for 900 s. When connections run short, it is the second.
 */
#define KEEP_ALIVE_S 1000
#define CROWDED_KEEP_ALIVE_MS 1000
#define HEAD_MAX_BYTES 32768
/* How much of an unread answer a socket may take. The rest stays in memory, where its principal's share counts it. */
#define UNSENT_BYTES (128 << 10)
#define CLOSING_RUNS 3

struct peer {
    TAILQ_ENTRY(peer) link;
    int fd;
    char address[INET6_ADDRSTRLEN];
    int64_t deadline_ms;
    int64_t resting_since_ms; /* 0 unless it is between requests */
    int spare_fd;             /* keeps the socket open when libmicrohttpd closes it; or -1 */
    void (*gone)(void *owner);
    void *owner;
};

struct server {
    uv_poll_t poll;
    uv_timer_t run_timer, peer_timer;
    uv_idle_t pending; /* runs while libmicrohttpd has more to do at once */
    struct MHD_Daemon *daemon;
    struct tls *tls; /* may be NULL */
    char *url;
    TAILQ_HEAD(, peer) peers;
    int64_t free_slots; /* how many more peers bridge_connections allows */
};

static void on_run_timer(uv_timer_t *timer);

/* Lets libmicrohttpd do its work, and arranges for when it next needs to run. It reads a body a few kB at each run. */
static void run_daemon(struct server *server)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms;

    uv_idle_stop(&server->pending);
    MHD_run(server->daemon);
    if (MHD_get_timeout(server->daemon, &timeout_ms) != MHD_YES)
        return;
    if (timeout_ms == 0)
        server_wake(server);
    else
        uv_timer_start(&server->run_timer, on_run_timer, timeout_ms, 0);
}

static void on_run_timer(uv_timer_t *timer)
{
    run_daemon(timer->data);
}

static void on_pending(uv_idle_t *pending)
{
    run_daemon(pending->data);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    run_daemon(poll->data);
}

void server_wake(struct server *server)
{
    uv_idle_start(&server->pending, on_pending);
}

/*
 * Cuts off the peers that are past their deadlines, and notices those that have hung up while suspended.
 * libmicrohttpd's own timeout counts only silence, so a peer could evade it by sending a byte now and then.
 */
static void check_peers(uv_timer_t *timer)
{
    struct server *server = timer->data;
    int64_t now_ms = clock_ms();
    struct peer *peer;

    TAILQ_FOREACH (peer, &server->peers, link) {
        void (*gone)(void *) = peer->gone;

        if ((peer->deadline_ms > 0 && now_ms > peer->deadline_ms) ||
            (server->free_slots <= 0 && peer->resting_since_ms > 0 &&
             now_ms > peer->resting_since_ms + CROWDED_KEEP_ALIVE_MS))
            shutdown(peer->fd, SHUT_RDWR);
        if (gone && poll(&(struct pollfd){peer->fd, POLLRDHUP, 0}, 1, 0) > 0) {
            peer->gone = NULL;
            gone(peer->owner);
        }
    }
    if (TAILQ_EMPTY(&server->peers))
        uv_timer_stop(timer);
}

static void on_connection(void *owner, struct MHD_Connection *connection, void **context,
                          enum MHD_ConnectionNotificationCode code)
{
    struct server *server = owner;
    struct peer *peer = *context;

    if (code == MHD_CONNECTION_NOTIFY_CLOSED) {
        TAILQ_REMOVE(&server->peers, peer, link);
        server->free_slots++;
        if (peer->spare_fd >= 0)
            linger_then_close(server->peer_timer.loop, peer->spare_fd);
        free(peer);
        server_wake(server); /* at its limit of connections, libmicrohttpd accepts again only in its next run */
        return;
    }
    *context = peer = mem_zeroed(sizeof *peer);
    peer->fd = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    getnameinfo(MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
                sizeof(struct sockaddr_in6), peer->address, sizeof peer->address, NULL, 0, NI_NUMERICHOST);
    peer->address[strcspn(peer->address, "%")] = '\0'; /* PostgreSQL's inet takes no IPv6 zone */
    setsockopt(peer->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    peer->spare_fd = -1;
    server->free_slots--;
    peer_expect_within(peer, HEAD_MS);
    TAILQ_INSERT_TAIL(&server->peers, peer, link);
    if (!uv_is_active((uv_handle_t *)&server->peer_timer))
        uv_timer_start(&server->peer_timer, check_peers, PEER_CHECK_MS, PEER_CHECK_MS);
}

/* Is called once a request's first line has come. What it returns becomes the request's own pointer. */
static void *on_request_line(void *owner, const char *uri, struct MHD_Connection *connection)
{
    struct peer *peer = peer_of(connection);

    if (peer->resting_since_ms > 0)
        peer_expect_within(peer, HEAD_MS);
    peer->resting_since_ms = 0;
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, SILENCE_S);
    return NULL;
}

const char *server_header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

struct peer *peer_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

const char *peer_address(const struct peer *peer)
{
    return peer->address;
}

void peer_expect_within(struct peer *peer, int64_t timeout_ms)
{
    peer->deadline_ms = timeout_ms != 0 ? clock_ms() + timeout_ms : 0;
}

void peer_rest(struct MHD_Connection *connection)
{
    peer_of(connection)->resting_since_ms = clock_ms();
    peer_expect_within(peer_of(connection), KEEP_ALIVE_S * 1000LL);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, KEEP_ALIVE_S);
}

void peer_linger(struct peer *peer)
{
    if (peer->spare_fd < 0)
        peer->spare_fd = fcntl(peer->fd, F_DUPFD_CLOEXEC, 3);
}

void peer_watch(struct peer *peer, void (*gone)(void *owner), void *owner)
{
    peer->gone = gone;
    peer->owner = owner;
}

/* The address is HOST:PORT, where a host of IPv6 is in brackets. Returns the socket, or -1. */
static int listen_on(const char *address, struct error *err)
{
    AUTO_FREE char *text = mem_string(address);
    char *host = text + (text[0] == '['), *port = strrchr(text, ':');
    struct addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM}, *found = NULL;
    int64_t number;
    int fd;

    if (port && port > host)
        port[port[-1] == ']' ? -1 : 0] = '\0';
    if (!port || !text_number(port + 1, 0, UINT16_MAX, &number) || getaddrinfo(host, port + 1, &hints, &found) != 0) {
        error_set(err, "bridge_listen is not an address and a port: \"%.80s\"", address);
        return error_hint(err, "For example: 127.0.0.1:8420, or [::]:443.");
    }
    fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES}, sizeof(int)) < 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_errno(err, "could not listen on %s", address);
        mem_close(&fd);
    }
    freeaddrinfo(found);
    return fd;
}

static char *url_of(int listener, bool tls)
{
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";

    getsockname(listener, (struct sockaddr *)&address, &size);
    getnameinfo((struct sockaddr *)&address, size, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    return mem_printf(strchr(host, ':') ? "%s://[%s]:%s" : "%s://%s:%s", tls ? "https" : "http", host, port);
}

static void on_tls_accepted(void *owner, int fd, const struct sockaddr *address, socklen_t size)
{
    struct server *server = owner;

    MHD_add_connection(server->daemon, fd, address, size);
    server_wake(server);
}

/*
 * Decodes a path or a query's value. "%00" would become a NUL, and the text would be taken for a shorter one, so text
 * that has it is left undecoded.
 */
static size_t unescape(void *owner, struct MHD_Connection *connection, char *text)
{
    return strstr(text, "%00") ? strlen(text) : MHD_http_unescape(text);
}

static int start(struct server *server, uv_loop_t *loop, const struct config *config, const char *address,
                 struct server_handlers handlers, struct error *err)
{
    AUTO_CLOSE int listener = -1;
    bool tls = config->bridge_tls_cert != NULL;

    if (tls != (config->bridge_tls_key != NULL))
        return error_set(err, "bridge_tls_cert and bridge_tls_key must be set together");
    listener = listen_on(address, err);
    if (listener < 0 || (tls && !(server->tls = tls_open(loop, config, listener, on_tls_accepted, server, err))))
        return -1;
    server->url = url_of(listener, tls);
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_ALLOW_UPGRADE | (tls ? MHD_USE_NO_LISTEN_SOCKET : 0), 0, NULL,
        NULL, handlers.handle, handlers.owner, MHD_OPTION_CONNECTION_LIMIT, (unsigned)config->bridge_connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)HEAD_MAX_BYTES, MHD_OPTION_CONNECTION_TIMEOUT, KEEP_ALIVE_S,
        MHD_OPTION_URI_LOG_CALLBACK, on_request_line, NULL, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, handlers.completed, handlers.owner, MHD_OPTION_UNESCAPE_CALLBACK, unescape, NULL,
        tls ? MHD_OPTION_END : MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_END);
    listener = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): its cleanup reads it
    return server->daemon ? 0 : error_set(err, "could not start serving on %s", server->url);
}

static void free_server(struct server *server)
{
    free(server->url);
    free(server);
}

struct server *server_open(uv_loop_t *loop, const struct config *config, const char *address,
                           struct server_handlers handlers, struct error *err)
{
    struct server *server = mem_zeroed(sizeof *server);

    TAILQ_INIT(&server->peers);
    server->free_slots = config->bridge_connections;
    if (start(server, loop, config, address, handlers, err) < 0) {
        free_server(server);
        return NULL;
    }
    uv_idle_init(loop, &server->pending);
    uv_timer_init(loop, &server->run_timer);
    uv_timer_init(loop, &server->peer_timer);
    uv_poll_init(loop, &server->poll, MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    server->poll.data = server->pending.data = server->run_timer.data = server->peer_timer.data = server;
    uv_poll_start(&server->poll, UV_READABLE, on_ready);
    server_wake(server);
    return server;
}

const char *server_url(const struct server *server)
{
    return server->url;
}

static void on_closed(uv_handle_t *handle)
{
    free_server(handle->data);
}

void server_close(struct server *server)
{
    /* Lets libmicrohttpd write the last answers, which takes it more than one run. */
    for (int i = 0; i < CLOSING_RUNS; i++)
        MHD_run(server->daemon);
    uv_close((uv_handle_t *)&server->poll, on_closed); /* closed first, so on_closed runs after the timers close */
    MHD_stop_daemon(server->daemon);
    if (server->tls)
        tls_close(server->tls);
    uv_close((uv_handle_t *)&server->pending, NULL);
    uv_close((uv_handle_t *)&server->run_timer, NULL);
    uv_close((uv_handle_t *)&server->peer_timer, NULL);
}
