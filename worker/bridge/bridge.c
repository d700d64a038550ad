#include "bridge/bridge.h"

#include "bridge/backend.h"
#include "bridge/feeds.h"
#include "bridge/server.h"
#include "bridge/waits.h"
#include "common/db/migrate.h"
#include "common/health.h"
#include "common/log.h"
#include "common/process.h"

#include <sys/resource.h>
#include <unistd.h>

/* Under TLS a connection takes three descriptors. */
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
    const struct bridge *bridge = handle->data;

    health_answer(backend_is_cut_off(bridge->backend) ? "it cannot connect to the database" : NULL);
}

static void serve(struct bridge *bridge)
{
    const int numbers[] = {SIGTERM, SIGINT};
    uv_signal_t signals[COUNT(numbers)];
    uv_poll_t health = {.data = bridge};
    bool watched;
    int socket;

    for (size_t i = 0; i < COUNT(signals); i++) {
        uv_signal_init(bridge->loop, &signals[i]);
        uv_signal_start(&signals[i], on_signal, numbers[i]);
    }
    bridge->backend = backend_open(bridge);
    bridge->waits = waits_open(bridge);
    bridge->feeds = feeds_open(bridge);
    socket = health_ready("the bridge", server_url(bridge->server));
    watched = socket >= 0 && uv_poll_init(bridge->loop, &health, socket) == 0;
    if (watched)
        uv_poll_start(&health, UV_READABLE, on_health_check);
    bridge->serving = true;
    uv_run(bridge->loop, UV_RUN_DEFAULT);
    bridge->serving = false;
    if (watched)
        uv_close((uv_handle_t *)&health, NULL);
    while (bridge->unpacking > 0)
        uv_run(bridge->loop, UV_RUN_ONCE);

    /* Each tells its clients to come back, so that the server is left with no connection on hold. */
    feeds_close(bridge->feeds);
    backend_close(bridge->backend);
    waits_close(bridge->waits);
    server_close(bridge->server);
    for (size_t i = 0; i < COUNT(signals); i++)
        uv_close((uv_handle_t *)&signals[i], NULL);
    uv_run(bridge->loop, UV_RUN_NOWAIT);
    log_info("stopped");
}

int bridge_run(const struct config *config, const char *database_url, struct error *err)
{
    struct bridge bridge = {.config = config, .database_url = database_url, .loop = uv_default_loop()};

    log_identify("bridge", NULL);
    signal(SIGPIPE, SIG_IGN);
    raise_file_limit();
    bridge.server = server_open(&bridge, err);
    if (!bridge.server)
        return error_wrap(err, "could not start the bridge");
    if (process_leave_root(BRIDGE_USER, err) < 0 || check_database(database_url, err) < 0) {
        server_close(bridge.server);
        uv_run(bridge.loop, UV_RUN_NOWAIT);
        return error_wrap(err, "could not start the bridge");
    }
    serve(&bridge);
    return 0;
}
