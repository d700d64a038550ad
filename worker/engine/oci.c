#include "engine/oci.h"

#include "base/assets.h"
#include "base/files.h"
#include "base/process.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define INODES_PER_MB 1024

int oci_find_runtime(struct host *host, struct error *err)
{
    AUTO_BUF version = {0};

    const char *name = host->config->runtime ? host->config->runtime : "crun";

    host->runtime = process_find(name);
    if (!host->runtime)
        error_set(err, "the container runtime \"%s\" is not installed", name);
    else if (process_run(ARGV(host->runtime, "--version"), NULL, (struct span){0}, &version, err) < 0)
        error_wrap(err, "the container runtime is broken");
    else if (!span_starts(buf_span(&version), "crun version "))
        error_set(err, "the container runtime %s is not crun", host->runtime);
    else
        host->engine = mem_printf("oci/crun %.*s", (int)strcspn(version.data + 13, "\n"), version.data + 13);
    return host->engine ? 0 : error_hint(err, "Install crun (apt-get install crun), or set \"runtime\" to its path.");
}

static cJSON *add_mount(cJSON *config, const char *destination, const char *type, const char *source,
                        const char *const *options)
{
    cJSON *mount = json_append_object(json_get(config, "mounts"));
    cJSON *list = cJSON_AddArrayToObject(mount, "options");

    cJSON_AddStringToObject(mount, "destination", destination);
    cJSON_AddStringToObject(mount, "type", type);
    cJSON_AddStringToObject(mount, "source", source);
    for (; *options; options++)
        json_append_string(list, *options);
    return list;
}

static void add_tmpfs(cJSON *config, const char *destination, int64_t size_mb, const char *const *options)
{
    AUTO_FREE char *size = mem_printf("size=%" PRId64 "m", size_mb);
    AUTO_FREE char *inodes = mem_printf("nr_inodes=%" PRId64, size_mb * INODES_PER_MB);
    cJSON *list = add_mount(config, destination, "tmpfs", "tmpfs", options);

    for (const char *const *option = ARGV("nosuid", "nodev", size, inodes); *option; option++)
        json_append_string(list, *option);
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

int oci_write_bundle(const struct host *host, const char *name, uid_t host_id, const struct container_spec *spec,
                     struct error *err)
{
    AUTO_FREE char *bundle = mem_printf("%s/%s", host->scratch, name);
    AUTO_FREE char *path = mem_printf("%s/config.json", bundle);
    AUTO_FREE char *root = mem_printf("%s/%s", host->scratch, spec->installer_hosts ? "installer" : "rootfs");
    AUTO_JSON *config = json_parse(asset_text("sandbox/container.json"), err);
    AUTO_FREE char *hosts = mem_printf("%s/hosts", bundle);
    AUTO_FREE char *text = NULL;
    cJSON *settings = json_get(config, "linux");

    if (!config)
        return -1;
    cJSON_AddStringToObject(json_get(config, "root"), "path", root);
    add_tmpfs(config, "/workspace", spec->limits.workspace_mb, ARGV("exec", "mode=755", "uid=10001", "gid=10001"));
    add_tmpfs(config, "/build", BUILD_BYTES >> 20, ARGV("exec", "mode=755"));
    add_tmpfs(config, "/tmp", spec->limits.tmp_mb, ARGV("noexec", "mode=1777"));
    add_tmpfs(config, "/dev/shm", spec->limits.tmp_mb, ARGV("noexec", "mode=1777"));
    if (spec->layer_key) {
        AUTO_FREE char *layer = mem_printf("%s/layers/%s/files", host->scratch, spec->layer_key);

        add_mount(config, spec->layer_mount, "bind", layer, ARGV("bind", "ro", "nosuid", "nodev"));
    }
    if (spec->installer_hosts)
        add_mount(config, "/etc/hosts", "bind", hosts, ARGV("bind", "ro", "nosuid", "nodev"));
    add_id_map(settings, "uidMappings", host_id);
    add_id_map(settings, "gidMappings", host_id);
    cJSON_AddRawToObject(settings, "seccomp", asset_text("sandbox/seccomp.json"));
    text = json_print(config);
    if (mkdir(bundle, 0711) < 0)
        return error_errno(err, "could not make %s", bundle);
    if (spec->installer_hosts && file_replace(hosts, span_of(spec->installer_hosts), 0644, (uid_t)-1, err) < 0)
        return -1;
    return file_write(path, span_of(text), err);
}

void oci_exec(const struct host *host, const char *name)
{
    AUTO_FREE char *state = mem_printf("%s/state", host->scratch);
    AUTO_FREE char *bundle = mem_printf("%s/%s", host->scratch, name);

    /* All containers share one state folder, because the runtime keeps the compiled seccomp filter there. */
    execve(host->runtime,
           (char *const *)ARGV(host->runtime, "--cgroup-manager=disabled", "--root", state, "run", "--detach",
                               "--bundle", bundle, name),
           (char *const[]){NULL});
}

void oci_remove(const struct host *host, const char *name)
{
    AUTO_FREE char *state = mem_printf("%s/state/%s", host->scratch, name);
    AUTO_FREE char *bundle = mem_printf("%s/%s", host->scratch, name);

    /* With no cgroups of its own, this is all that "crun delete" would do, and it costs no process. */
    folder_remove(state);
    folder_remove(bundle);
}
