#include "executor/engine/docker_spec.h"

#include "common/assets.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* Docker's cgroup holds the container only until its runner has started. */
#define START_MEMORY_BYTES (512LL << 20)
#define START_TASKS 1024
#define LEAST_OPEN_FILES 1024 /* what an installer is given */

static const char fixed[] =
    "{\"User\": \"0:0\", \"OpenStdin\": true, \"StdinOnce\": true, \"AttachStdin\": true, \"AttachStdout\": true,"
    " \"AttachStderr\": true, \"HostConfig\": {\"NetworkMode\": \"none\", \"IpcMode\": \"private\","
    " \"CgroupnsMode\": \"private\", \"ReadonlyRootfs\": true, \"AutoRemove\": true, \"Init\": false,"
    " \"LogConfig\": {\"Type\": \"none\"}, \"CapDrop\": [\"ALL\"], \"SecurityOpt\": [\"no-new-privileges\"],"
    " \"ExtraHosts\": [\"sandbox:127.0.0.1\"]}}";

static cJSON *copy(cJSON *to, const char *name, const cJSON *value)
{
    cJSON *duplicate = mem_checked(cJSON_Duplicate(value, true));

    cJSON_AddItemToObject(to, name, duplicate);
    return duplicate;
}

static void add_ulimit(cJSON *ulimits, const char *name, int64_t value)
{
    AUTO_FREE char *lower = mem_string(name);
    cJSON *ulimit = json_append_object(ulimits);

    for (size_t i = 0; lower[i]; i++)
        lower[i] = (char)tolower((unsigned char)lower[i]);
    cJSON_AddStringToObject(ulimit, "Name", lower);
    json_add_integer(ulimit, "Soft", value);
    json_add_integer(ulimit, "Hard", value);
}

static void add_confinement(cJSON *options, const struct host *host, const cJSON *oci)
{
    AUTO_FREE char *seccomp =
        mem_printf("seccomp=%s", host->gvisor ? "unconfined" : asset_text("sandbox/seccomp.json"));
    const cJSON *process = json_get(oci, "process"), *limit;
    cJSON *ulimits = cJSON_AddArrayToObject(options, "Ulimits");

    cJSON_AddStringToObject(options, "Runtime", host->runtime);
    json_append_string(json_get(options, "SecurityOpt"), seccomp);
    copy(options, "CapAdd", json_get(json_get(process, "capabilities"), "bounding"));
    copy(options, "ReadonlyPaths", json_get(json_get(oci, "linux"), "readonlyPaths"));
    json_append_string(copy(options, "MaskedPaths", json_get(json_get(oci, "linux"), "maskedPaths")), "/sys");
    cJSON_ArrayForEach (limit, json_get(process, "rlimits"))
        add_ulimit(ulimits, json_string(limit, "type") + strlen("RLIMIT_"), json_integer(limit, "hard", 0));
    add_ulimit(ulimits, "nofile", MAX(host->config->ceilings.open_files, LEAST_OPEN_FILES));
    add_ulimit(ulimits, "stack", STACK_BYTES);
    json_add_integer(options, "Memory", START_MEMORY_BYTES);
    json_add_integer(options, "PidsLimit", START_TASKS);
}

static void add_mounts(cJSON *options, const struct host *host, const struct container_spec *spec)
{
    cJSON *tmpfs = cJSON_AddObjectToObject(options, "Tmpfs"), *mount;
    struct scratch_mount scratch[SCRATCH_MOUNTS];
    AUTO_FREE char *layer = NULL;

    engine_scratch_mounts(host, &spec->limits, scratch);
    for (size_t i = 0; i < COUNT(scratch); i++)
        cJSON_AddStringToObject(tmpfs, scratch[i].destination, scratch[i].options);
    if (!spec->layer_key)
        return;
    layer = mem_printf("%s/%s/files", host->config->layer_dir, spec->layer_key);
    mount = json_append_object(cJSON_AddArrayToObject(options, "Mounts"));
    cJSON_AddStringToObject(mount, "Type", "bind");
    cJSON_AddStringToObject(mount, "Source", layer);
    cJSON_AddStringToObject(mount, "Target", spec->layer_mount);
    cJSON_AddTrueToObject(mount, "ReadOnly");
}

/* Docker writes /etc/hosts itself. */
static void add_hosts(cJSON *hosts, struct span file)
{
    for (struct span line; span_next_line(&file, &line);) {
        AUTO_FREE char *text = span_string(line);
        char *rest = text;
        const char *address = strsep(&rest, " ");

        for (const char *name; (name = strsep(&rest, " "));) {
            AUTO_FREE char *entry = mem_printf("%s:%s", name, address);

            json_append_string(hosts, entry);
        }
    }
}

cJSON *docker_spec(const struct launch *launch, const struct container_spec *spec, struct error *err)
{
    AUTO_JSON *oci = json_parse(asset_text("sandbox/container.json"), err);
    AUTO_FREE char *image = mem_printf("%s:%s", spec->installer_hosts ? DOCKER_INSTALLER : DOCKER_ROOTFS,
                                       spec->image->digest + strcspn(spec->image->digest, ":") + 1);
    cJSON *body = oci ? json_parse(fixed, err) : NULL, *labels;

    if (!body)
        return NULL;
    cJSON_AddStringToObject(body, "Image", image);
    copy(body, "Hostname", json_get(oci, "hostname"));
    copy(body, "Entrypoint", json_get(json_get(oci, "process"), "args"));
    copy(body, "WorkingDir", json_get(json_get(oci, "process"), "cwd"));
    labels = cJSON_AddObjectToObject(body, "Labels");
    cJSON_AddStringToObject(labels, "runmoat.worker", launch->host->worker_id);
    cJSON_AddStringToObject(labels, DOCKER_LABEL_RUN_DIR, launch->host->config->run_dir);
    cJSON_AddStringToObject(labels, DOCKER_LABEL_CGROUP, launch->cgroup.folders[MEMORY]);
    add_confinement(json_get(body, "HostConfig"), launch->host, oci);
    add_mounts(json_get(body, "HostConfig"), launch->host, spec);
    add_hosts(json_get(json_get(body, "HostConfig"), "ExtraHosts"), span_of(spec->installer_hosts));
    return body;
}
