#include "executor/engine/reaper.h"

#include "common/clock.h"
#include "common/files.h"
#include "common/http.h"
#include "executor/engine/docker_spec.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define WORKER_GONE "its worker is gone"

struct reaping {
    const struct config *config;
    cJSON *removed;
};

static void note(struct reaping *reaping, const char *kind, const char *name, const char *worker_id, const char *why)
{
    cJSON *item = json_append_object(reaping->removed);

    cJSON_AddStringToObject(item, "kind", kind);
    cJSON_AddStringToObject(item, "name", name);
    cJSON_AddStringToObject(item, "worker_id", worker_id);
    cJSON_AddStringToObject(item, "why", why);
}

/* Bundles are in the worker's own mount namespace: a dead worker's went with it. */
static void remove_bundle(const struct reaping *reaping, const struct record *record, const char *name)
{
    AUTO_FREE char *path = mem_printf("/proc/%d/root%s/private/%s", record->pid, reaping->config->run_dir, name);

    if (record->lock < 0)
        folder_remove(path);
}

static int reap_containers(struct reaping *reaping, const struct record *record, const char *worker_id,
                           struct error *err)
{
    bool dead = record->lock >= 0;
    AUTO_STRINGS names = {0};
    int result = 0;

    cgroup_tree_list(&record->cgroup, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct cgroup container;
        int64_t deadline_ms;

        cgroup_name(&container, &record->cgroup, names.items[i]);
        deadline_ms = cgroup_deadline_ms(&container);
        if (dead || (deadline_ms >= 0 && clock_ms() > deadline_ms)) {
            if (cgroup_destroy(&container)) {
                remove_bundle(reaping, record, names.items[i]);
                note(reaping, "container", names.items[i], worker_id, dead ? WORKER_GONE : "its deadline has passed");
            } else {
                result = error_errno(err, "could not remove %s", container.folders[MEMORY]);
            }
        }
        cgroup_free(&container);
    }
    return result;
}

/* A worker makes a container's cgroup before it calls Docker, so a container whose cgroup is gone is a leftover. */
static int reap_docker(struct reaping *reaping, const char *socket, struct error *err)
{
    AUTO_FREE char *label = mem_printf(DOCKER_LABEL_RUN_DIR "=%s", reaping->config->run_dir);
    AUTO_JSON *filters = cJSON_CreateObject();
    AUTO_JSON *containers = NULL;
    AUTO_FREE char *text = NULL;
    AUTO_BUF path = {0};
    struct docker docker;
    const cJSON *container;

    json_append_string(cJSON_AddArrayToObject(filters, "label"), label);
    text = json_print(filters);
    buf_printf(&path, "/containers/json?all=1&filters=");
    http_escape(&path, text, false);
    if (docker_open(&docker, socket, err) < 0 || docker_call(&docker, "GET", path.data, NULL, &containers, err) != 200)
        return -1;
    cJSON_ArrayForEach (container, containers) {
        const cJSON *labels = json_get(container, "Labels");
        const char *cgroup = json_string(labels, DOCKER_LABEL_CGROUP), *id = json_string(container, "Id");

        if (!id || !cgroup || access(cgroup, F_OK) == 0 || errno != ENOENT)
            continue;
        if (docker_remove(&docker, id, err) < 0)
            return -1;
        note(reaping, "docker container", id, json_string(labels, "runmoat.worker"), "its cgroup is gone");
    }
    return 0;
}

static int reap_worker(struct reaping *reaping, const char *worker_id, struct error *err)
{
    struct record record;
    int result = record_open(&record, reaping->config, worker_id, err);

    if (result < 0 && access(record.folder, F_OK) < 0)
        result = 0; /* it has just stopped */
    else if (result == 0)
        result = reap_containers(reaping, &record, worker_id, err);
    if (result == 0 && record.docker_socket && access(record.docker_socket, F_OK) == 0)
        result = reap_docker(reaping, record.docker_socket, err);
    if (result == 0 && record.lock >= 0) {
        if (cgroup_remove(&record.cgroup))
            note(reaping, "cgroup", record.cgroup.folders[MEMORY], worker_id, WORKER_GONE);
        else
            result = error_errno(err, "could not remove %s", record.cgroup.folders[MEMORY]);
    }
    record_close(&record, result == 0);
    return result;
}

int reaper_run(const struct config *config, cJSON *removed, struct error *err)
{
    struct reaping reaping = {.config = config, .removed = removed};
    AUTO_STRINGS workers = {0};
    int result = record_list(config, &workers, err);
    struct error failure;

    for (size_t i = 0; i < workers.count; i++)
        if (reap_worker(&reaping, workers.items[i], &failure) < 0) {
            *err = failure;
            result = -1;
        }
    /* Docker's containers outlast a reboot, and records do not. */
    if (strcmp(config->engine, "docker") == 0 && reap_docker(&reaping, config->docker_socket, err) < 0)
        result = -1;
    return result;
}
