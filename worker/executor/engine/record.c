#include "executor/engine/record.h"

#include "common/crypto.h"
#include "common/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0)
        mem_close(&fd);
    return fd;
}

static char *describe(const struct config *config, const struct cgroup *cgroup)
{
    AUTO_JSON *facts = cJSON_CreateObject();

    json_add_integer(facts, "pid", getpid());
    cJSON_AddBoolToObject(facts, "unified", cgroup->unified);
    cJSON_AddItemToObject(facts, "cgroups", cJSON_CreateStringArray((const char *const *)cgroup->folders, CONTROLLERS));
    if (strcmp(config->engine, "docker") == 0)
        cJSON_AddStringToObject(facts, "docker_socket", config->docker_socket);
    return json_print(facts);
}

int record_make(struct record *record, const struct config *config, const char *worker_id, const struct cgroup *cgroup,
                struct error *err)
{
    /* It is locked before it gets its real name, or the reaper could take it for a dead worker's. */
    AUTO_FREE char *draft = mem_printf("%s/workers/%s.new", config->run_dir, worker_id);
    AUTO_FREE char *path = mem_printf("%s/record.json", draft);
    AUTO_FREE char *text = describe(config, cgroup);

    *record = (struct record){.folder = mem_printf("%s/workers/%s", config->run_dir, worker_id), .lock = -1};
    if (folder_make(draft, 0755, err) < 0)
        return -1;
    record->lock = lock_folder(draft);
    if (record->lock >= 0 && file_write(path, span_of(text), err) == 0 && rename(draft, record->folder) == 0)
        return 0;
    error_errno(err, "could not write %s", path);
    folder_remove(draft);
    return -1;
}

int record_open(struct record *record, const struct config *config, const char *worker_id, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/workers/%s/record.json", config->run_dir, worker_id);
    AUTO_FREE char *ending = mem_printf("/" CGROUP_WORKER_PREFIX "%s", worker_id);
    AUTO_BUF text = {0};
    AUTO_JSON *facts = file_read(path, 1 << 16, &text, err) < 0 ? NULL : json_parse(text.data, err);

    *record = (struct record){.folder = mem_printf("%s/workers/%s", config->run_dir, worker_id), .lock = -1};
    if (!facts)
        return -1;
    for (int i = 0; i < CONTROLLERS; i++) {
        const char *folder = cJSON_GetStringValue(cJSON_GetArrayItem(json_get(facts, "cgroups"), i));

        if (!folder || !span_ends(span_of(folder), ending))
            return error_set(err, "%s names a cgroup that is not that worker's", path);
        record->cgroup.folders[i] = mem_string(folder);
    }
    record->cgroup.unified = cJSON_IsTrue(json_get(facts, "unified"));
    record->pid = (pid_t)json_integer(facts, "pid", 0);
    if (json_string(facts, "docker_socket"))
        record->docker_socket = mem_string(json_string(facts, "docker_socket"));
    record->lock = lock_folder(record->folder);
    return 0;
}

int record_list(const struct config *config, struct strings *worker_ids, struct error *err)
{
    AUTO_FREE char *folder = mem_printf("%s/workers", config->run_dir);
    unsigned char parsed[UUID_BYTES];
    AUTO_STRINGS names = {0};

    if (folder_list(folder, &names, err) < 0)
        return errno == ENOENT ? 0 : -1;
    for (size_t i = 0; i < names.count; i++)
        if (crypto_parse_uuid(names.items[i], parsed))
            strings_add(worker_ids, names.items[i]);
    return 0;
}

void record_close(struct record *record, bool done)
{
    if (done && record->lock >= 0)
        folder_remove(record->folder);
    mem_close(&record->lock);
    mem_release(&record->folder);
    mem_release(&record->docker_socket);
    cgroup_free(&record->cgroup);
}
