#include "bridge/bridge.h"

#include "bridge/request.h"
#include "common/db/migrate.h"
#include "common/health.h"
#include "common/log.h"
#include "common/process.h"

#include <sys/resource.h>
#include <unistd.h>

/* Under TLS a connection takes three descriptors: its socket, and both ends of a socket pair (see tls.h). */
static void raise_file_limit(void)
{
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
}

static int check_database(const char *url, struct error *err)
{
    AUTO_DB *db = db_connect_primary(url, err);

    if (!db || migrate_check(db, err) < 0)
        return -1;
    if (db_run(db, "select runmoat_bridge.ended('{}')", DB_NO_ARGS, err) < 0)
        return error_hint(err, "A bridge's login needs the role runmoat_bridge; \"runmoat init\" makes one.");
    return 0;
}

static void on_signal(uv_signal_t *handle, int number)
{
    uv_stop(handle->loop);
}

static void on_health_check(uv_poll_t *handle, int status, int events)
{
    const struct request_context *context = handle->data;

    health_answer(db_pool_is_disconnected(context->exchanges.db_pool) ? "it cannot connect to the database" : NULL);
}

static void serve(struct request_context *context, const char *database_url)
{
    struct exchange_context *exchanges = &context->exchanges;
    const int stop_signals[] = {SIGTERM, SIGINT};
    uv_signal_t signals[COUNT(stop_signals)];
    uv_poll_t health = {.data = context};
    bool has_health_socket;
    int socket;

    for (size_t i = 0; i < COUNT(signals); i++) {
        uv_signal_init(exchanges->loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, stop_signals[i]);
    }
    exchanges->shares = shares_open(exchanges->loop, context->config);
    exchanges->db_pool =
        db_pool_open(exchanges->loop, database_url, (size_t)context->config->bridge_database_connections);
    exchanges->waits = waits_open(exchanges->loop, database_url);
    context->feeds = feeds_open(exchanges->loop, database_url);
    socket = health_ready("the bridge", server_url(context->server));
    has_health_socket = socket >= 0 && uv_poll_init(exchanges->loop, &health, socket) == 0;
    if (has_health_socket)
        uv_poll_start(&health, UV_READABLE, on_health_check);
    exchanges->serving = true;
    uv_run(exchanges->loop, UV_RUN_DEFAULT);
    exchanges->serving = false;
    if (has_health_socket)
        uv_close((uv_handle_t *)&health, NULL);
    /* A thread that is opening archives cannot be stopped, and writes to its request. */
    while (exchanges->unpacking > 0)
        uv_run(exchanges->loop, UV_RUN_ONCE);

    /*
     * libmicrohttpd cannot stop while a connection is suspended or upgraded, so the modules that hold connections close
     * first. Each tells its clients to try again.
     */
    feeds_close(context->feeds);
    db_pool_close(exchanges->db_pool);
    waits_close(exchanges->waits);
    shares_end_waits(exchanges->shares);
    server_close(context->server);
    shares_close(exchanges->shares);
    for (size_t i = 0; i < COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    uv_run(exchanges->loop, UV_RUN_NOWAIT);
    log_info("stopped");
}

int bridge_run(const struct config *config, const char *database_url, struct error *err)
{
    struct request_context context = {.config = config, .exchanges.loop = uv_default_loop()};
    AUTO_FREE char *default_address = mem_printf("127.0.0.1:%d", BRIDGE_USUAL_PORT);

    log_identify("bridge", NULL);
    signal(SIGPIPE, SIG_IGN);
    raise_file_limit();
    mem_return_large_blocks();
    context.server =
        server_open(context.exchanges.loop, config, config->bridge_listen ? config->bridge_listen : default_address,
                    (struct server_handlers){request_handle, request_completed, &context}, err);
    if (!context.server)
        return error_wrap(err, "could not start the bridge");
    if (process_leave_root(BRIDGE_USER, err) < 0 || check_database(database_url, err) < 0) {
        server_close(context.server);
        uv_run(context.exchanges.loop, UV_RUN_NOWAIT);
        return error_wrap(err, "could not start the bridge");
    }
    serve(&context, database_url);
    return 0;
}
