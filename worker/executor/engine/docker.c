/*
 * The "docker" engine. Docker starts the container, and the worker then moves its processes into a cgroup of its own,
 * so that limits, usage and the kill work as under any other engine. The calls block, so they run on the loop's
 * threads.
 */
#include "executor/engine/docker_spec.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#define REMAP_HINT "Set \"userns-remap\": \"default\" in /etc/docker/daemon.json, and restart Docker."

/* A blocking call to Docker, on one of the loop's threads. */
struct background_call {
    uv_work_t work;
    struct launch *launch;
    cJSON *body;
    bool failed;
    struct error err;
};

static bool remaps_users(const cJSON *info)
{
    return json_has_string(json_get(info, "SecurityOptions"), "name=userns");
}

static int find(struct host *host, struct error *err)
{
    AUTO_JSON *info = NULL;
    const cJSON *runtime;
    const char *path;

    host->runtime = mem_string(host->config->runtime ? host->config->runtime : "runc");
    if (docker_open(&host->docker, host->config->docker_socket, err) < 0 ||
        docker_call(&host->docker, "GET", "/info", NULL, &info, err) != 200)
        return -1;
    if (!remaps_users(info)) {
        error_set(err, "Docker does not remap users, so a container's root would be the host's");
        return error_hint(err, REMAP_HINT);
    }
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
static char *create(const struct launch *launch, const cJSON *body, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/containers/create?name=runmoat-%s", launch->name);
    AUTO_JSON *answer = NULL;
    int status = docker_call(&launch->host->docker, "POST", path, body, &answer, err);
    const char *warning = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(answer, "Warnings"), 0));

    if (status == 404)
        error_hint(err, "Load the image into Docker with \"runmoat image load\".");
    else if (status == 201 && warning) /* that is all Docker says when it drops a limit */
        error_set(err, "Docker warned: %.600s", warning);
    else if (status == 201 && json_string(answer, "Id"))
        return mem_string(json_string(answer, "Id"));
    else if (status >= 0 && status < 400)
        error_set(err, "Docker answered %d", status);
    return NULL;
}

static int adopt(struct launch *launch, const char *id, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/containers/%s/json", id);
    AUTO_JSON *answer = NULL;
    struct cgroup theirs = {0};
    int result = -1;

    if (docker_call(&launch->host->docker, "GET", path, NULL, &answer, err) != 200)
        return -1;
    launch->pid = (pid_t)json_integer(json_get(answer, "State"), "Pid", 0);
    if (launch->pid <= 0)
        return error_set(err, "the runner exited");
    if (cgroup_locate(launch->pid, &theirs, err) == 0)
        result = strstr(theirs.folders[MEMORY], id) ? cgroup_adopt(&launch->cgroup, &theirs, err)
                                                    : error_set(err, "its process is not in a cgroup of its own");
    cgroup_free(&theirs);
    return result < 0 ? error_hint(err, "Run the worker on Docker's host, outside any container.") : 0;
}

static int create_and_start(struct launch *launch, const cJSON *body, struct error *err)
{
    AUTO_FREE char *id = create(launch, body, err);
    AUTO_FREE char *path = id ? mem_printf("/containers/%s/start", id) : NULL;

    if (!id)
        return -1;
    launch->from_runner = docker_attach(&launch->host->docker, id, err);
    if (launch->from_runner < 0 || docker_call(&launch->host->docker, "POST", path, NULL, NULL, err) != 204)
        return -1;
    launch->to_runner = fcntl(launch->from_runner, F_DUPFD_CLOEXEC, 3);
    return launch->to_runner < 0 ? error_errno(err, "could not copy a descriptor") : adopt(launch, id, err);
}

static void starting(uv_work_t *work)
{
    struct background_call *call = (struct background_call *)work;

    call->failed = create_and_start(call->launch, call->body, &call->err) < 0;
}

static void after_starting(uv_work_t *work, int status)
{
    AUTO_FREE struct background_call *call = (struct background_call *)work;

    json_release(&call->body);
    call->launch->started(call->launch, call->failed ? &call->err : NULL);
}

static void call_in_background(struct launch *launch, cJSON *body, uv_work_cb work, uv_after_work_cb after)
{
    struct background_call *call = mem_zeroed(sizeof *call);

    call->launch = launch;
    call->body = body;
    uv_queue_work(launch->host->loop, &call->work, work, after);
}

static int start(struct launch *launch, const struct container_spec *spec, struct error *err)
{
    cJSON *body;

    if (launch->host->gvisor && spec->installer_hosts)
        return error_set(err, "packages cannot be installed under Docker with gVisor; use the engine \"oci\"");
    body = docker_spec(launch, spec, err);
    if (!body)
        return -1;
    call_in_background(launch, body, starting, after_starting);
    return 0;
}

/* If this fails, the reaper finds the container by its labels. */
static void removing(uv_work_t *work)
{
    struct background_call *call = (struct background_call *)work;

    AUTO_FREE char *name = mem_printf("runmoat-%s", call->launch->name);

    docker_remove(&call->launch->host->docker, name, &call->err);
}

static void after_removing(uv_work_t *work, int status)
{
    AUTO_FREE struct background_call *call = (struct background_call *)work;

    call->launch->removed(call->launch);
}

static void remove_container(struct launch *launch)
{
    call_in_background(launch, NULL, removing, after_removing);
}

const struct engine engine_docker = {
    .name = "docker", .multiplexed = true, .find = find, .start = start, .remove = remove_container};
