#include "executor/engine/bundle.h"

#include "common/assets.h"
#include "common/files.h"
#include "runner/protocol.h"

#include <string.h>
#include <sys/stat.h>

#define BIND_OPTIONS "bind,ro,nosuid,nodev"

static void add_mount(cJSON *config, const char *destination, const char *type, const char *source, const char *options)
{
    cJSON *mount = json_append_object(json_get(config, "mounts"));
    cJSON *list = cJSON_AddArrayToObject(mount, "options");
    AUTO_FREE char *copy = mem_string(options);

    cJSON_AddStringToObject(mount, "destination", destination);
    cJSON_AddStringToObject(mount, "type", type);
    cJSON_AddStringToObject(mount, "source", source);
    for (char *rest = copy, *option; (option = strsep(&rest, ","));)
        json_append_string(list, option);
}

static void add_id_map(cJSON *settings, const char *name, uid_t host_id)
{
    const int inside[] = {0, PROGRAM_UID};
    cJSON *list = cJSON_AddArrayToObject(settings, name);

    for (size_t i = 0; i < COUNT(inside); i++) {
        cJSON *entry = json_append_object(list);

        json_add_integer(entry, "containerID", inside[i]);
        json_add_integer(entry, "hostID", (int64_t)(host_id + i));
        json_add_integer(entry, "size", 1);
    }
}

static void drop_namespace(cJSON *settings, const char *type)
{
    cJSON *namespaces = json_get(settings, "namespaces"), *item;

    cJSON_ArrayForEach (item, namespaces)
        if (span_is(span_of(json_string(item, "type")), type)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(namespaces, item));
            return;
        }
}

static void add_mounts(cJSON *config, const char *hosts, const struct host *host, const struct container_spec *spec)
{
    struct scratch_mount scratch[SCRATCH_MOUNTS];

    engine_scratch_mounts(host, &spec->limits, scratch);
    for (size_t i = 0; i < COUNT(scratch); i++)
        add_mount(config, scratch[i].destination, "tmpfs", "tmpfs", scratch[i].options);
    if (spec->layer_key) {
        AUTO_FREE char *layer = mem_printf("%s/layers/%s/files", host->scratch, spec->layer_key);

        add_mount(config, spec->layer_mount, "bind", layer, BIND_OPTIONS);
    }
    if (spec->installer_hosts)
        add_mount(config, "/etc/hosts", "bind", hosts, BIND_OPTIONS);
}

int bundle_write(const char *bundle, const struct launch *launch, const struct container_spec *spec, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/config.json", bundle);
    AUTO_FREE char *root = mem_printf("%s/%s", spec->image->mounted, spec->installer_hosts ? "installer" : "rootfs");
    AUTO_JSON *config = json_parse(asset_text("sandbox/container.json"), err);
    AUTO_FREE char *hosts = mem_printf("%s/hosts", bundle);
    AUTO_FREE char *text = NULL;
    cJSON *settings = json_get(config, "linux");

    if (!config)
        return -1;
    cJSON_AddStringToObject(json_get(config, "root"), "path", root);
    add_mounts(config, hosts, launch->host, spec);
    if (!launch->host->gvisor)
        cJSON_AddRawToObject(settings, "seccomp", asset_text("sandbox/seccomp.json"));
    if (launch->host->gvisor && spec->installer_hosts) {
        /* runsc is started in an empty network, and cannot use that from a user namespace of its own. */
        drop_namespace(settings, "network");
        drop_namespace(settings, "user");
    } else {
        add_id_map(settings, "uidMappings", launch->host_id);
        add_id_map(settings, "gidMappings", launch->host_id);
    }
    text = json_print(config);
    if (mkdir(bundle, 0711) < 0)
        return error_errno(err, "could not make %s", bundle);
    if (spec->installer_hosts && file_replace(hosts, span_of(spec->installer_hosts), 0644, (uid_t)-1, err) < 0)
        return -1;
    return file_write(path, span_of(text), err);
}
