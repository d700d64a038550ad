#include "executor/engine/docker.h"

#include "common/http.h"
#include "executor/engine/docker_spec.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define REMAP_HINT "Set \"userns-remap\": \"default\" in /etc/docker/daemon.json, and restart Docker."

/* A blocking call to Docker, on one of the loop's threads. */
struct background_call {
    uv_work_t work;
    const struct host *host;
    const char *name;
    cJSON *body;
    int stream;
    pid_t pid;
    bool failed;
    struct error err;
    docker_done *done;
    void *owner;
};

static bool remaps_users(const cJSON *info)
{
    return json_has_string(json_get(info, "SecurityOptions"), "name=userns");
}

/* A kernel that does not account for swap cannot keep programs out of it. That is acceptable if the host has none. */
static int check_swap(const cJSON *info, struct error *err)
{
    struct sysinfo host;

    if (cJSON_IsTrue(json_get(info, "SwapLimit")) || (sysinfo(&host) == 0 && host.totalswap == 0))
        return 0;
    error_set(err, "the host has swap and Docker cannot limit it, so a program could exceed its memory limit");
    return error_hint(err, "Boot with swapaccount=1, or turn swap off.");
}

int docker_find(struct host *host, struct error *err)
{
    AUTO_JSON *info = NULL;
    const cJSON *runtime;
    const char *path;

    host->kind = RUNTIME_DOCKER;
    host->runtime = mem_string(host->config->runtime ? host->config->runtime : "runc");
    if (docker_open(&host->docker, host->config->docker_socket, err) < 0 ||
        docker_call(&host->docker, "GET", "/info", NULL, &info, err) != 200)
        return -1;
    if (!remaps_users(info)) {
        error_set(err, "Docker does not remap users, so a container's root would be the host's");
        return error_hint(err, REMAP_HINT);
    }
    if (check_swap(info, err) < 0)
        return -1;
    runtime = json_get(json_get(info, "Runtimes"), host->runtime);
    if (!runtime) {
        error_set(err, "the container runtime \"%s\" is not installed in Docker", host->runtime);
        return error_hint(err, "Name it under \"runtimes\" in /etc/docker/daemon.json (for gVisor: runsc install), "
                               "and restart Docker.");
    }
    path = json_string(runtime, "path");
    host->gvisor = strstr(host->runtime, "runsc") || (path && strstr(path, "runsc"));
    host->description = mem_printf("docker/%s %s", host->runtime, host->docker.version);
    return 0;
}

/* Returns the container's id. */
static char *create(const struct background_call *call, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/containers/create?name=runmoat-%s", call->name);
    AUTO_JSON *answer = NULL;
    int status = docker_call(&call->host->docker, "POST", path, call->body, &answer, err);
    const char *warning = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(answer, "Warnings"), 0));

    if (status == 404)
        error_wrap(err, "the image must be loaded into Docker, with \"runmoat image load\"");
    else if (status == 201 && warning) /* that is all Docker says when it drops a limit */
        error_set(err, "Docker warned: %.600s", warning);
    else if (status == 201 && json_string(answer, "Id"))
        return mem_string(json_string(answer, "Id"));
    else if (status >= 0 && status < 400)
        error_set(err, "Docker answered %d", status);
    return NULL;
}

static int find_process(struct background_call *call, const char *id, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/containers/%s/json", id);
    AUTO_JSON *answer = NULL;
    struct cgroup theirs = {0};
    int result = -1;

    if (docker_call(&call->host->docker, "GET", path, NULL, &answer, err) != 200)
        return -1;
    call->pid = (pid_t)json_integer(json_get(answer, "State"), "Pid", 0);
    if (call->pid <= 0)
        return error_set(err, "the runner exited");
    if (cgroup_locate(call->pid, &theirs, err) == 0)
        result = strstr(theirs.folders[MEMORY], id) ? 0 : error_set(err, "its process is not in a cgroup of its own");
    cgroup_free(&theirs);
    return result < 0 ? error_hint(err, "Run the worker on Docker's host, outside any container.") : 0;
}

static void starting(uv_work_t *work)
{
    struct background_call *call = (struct background_call *)work;
    AUTO_FREE char *id = create(call, &call->err);
    AUTO_FREE char *path = id ? mem_printf("/containers/%s/start", id) : NULL;

    call->stream = id ? docker_attach(&call->host->docker, id, &call->err) : -1;
    call->failed = call->stream < 0 || docker_call(&call->host->docker, "POST", path, NULL, NULL, &call->err) != 204 ||
                   find_process(call, id, &call->err) < 0;
    if (call->failed)
        mem_close(&call->stream);
}

/* If this fails, docker_reap finds the container by its labels. */
static void discarding(uv_work_t *work)
{
    struct background_call *call = (struct background_call *)work;
    AUTO_FREE char *name = mem_printf("runmoat-%s", call->name);

    call->failed = docker_remove(&call->host->docker, name, &call->err) < 0;
}

static void after_call(uv_work_t *work, int status)
{
    AUTO_FREE struct background_call *call = (struct background_call *)work;

    json_release(&call->body);
    call->done(call->owner, call->stream, call->pid, call->failed ? &call->err : NULL);
}

static void call_in_background(struct host *host, struct background_call wanted, uv_work_cb work)
{
    struct background_call *call = mem_zeroed(sizeof *call);

    *call = wanted;
    call->host = host;
    call->stream = -1;
    uv_queue_work(host->loop, &call->work, work, after_call);
}

void docker_start(struct host *host, const char *name, cJSON *body, docker_done *done, void *owner)
{
    call_in_background(host, (struct background_call){.name = name, .body = body, .done = done, .owner = owner},
                       starting);
}

void docker_discard(struct host *host, const char *name, docker_done *done, void *owner)
{
    call_in_background(host, (struct background_call){.name = name, .done = done, .owner = owner}, discarding);
}

/* A container's cgroup is made before Docker is called, so a container whose cgroup is gone is a leftover. */
int docker_reap(const struct config *config, cJSON *removed, struct error *err)
{
    AUTO_FREE char *label = mem_printf(DOCKER_LABEL_RUN_DIR "=%s", config->run_dir);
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
    if (docker_open(&docker, config->docker_socket, err) < 0 ||
        docker_call(&docker, "GET", path.data, NULL, &containers, err) != 200)
        return -1;
    cJSON_ArrayForEach (container, containers) {
        const cJSON *labels = json_get(container, "Labels");
        const char *cgroup = json_string(labels, DOCKER_LABEL_CGROUP), *id = json_string(container, "Id");
        cJSON *item;

        if (!id || !cgroup || access(cgroup, F_OK) == 0 || errno != ENOENT)
            continue;
        if (docker_remove(&docker, id, err) < 0)
            return -1;
        item = json_append_object(removed);
        json_add_text(item, "kind", "docker container");
        json_add_text(item, "name", id);
        json_add_text(item, "worker_id", json_string(labels, "runmoat.worker"));
        json_add_text(item, "why", "its cgroup is gone");
    }
    return 0;
}
