#include "launcher/reaper.h"

#include "common/clock.h"
#include "common/files.h"
#include "launcher/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define WORKER_GONE "its worker is gone"
/* It has the cgroup's version, and then each controller's folder, a line each. */
#define RECORD_FILE "cgroup"

struct reaping {
    reaper_report *report;
    void *owner;
    const char *worker_id;
};

static int lock_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0)
        mem_close(&fd);
    return fd;
}

int reaper_make_record(const char *folder, const struct cgroup *cgroup, struct error *err)
{
    /* It is locked before it gets its real name, or it could be taken for a dead launcher's. */
    AUTO_FREE char *draft = mem_printf("%s.new", folder);
    AUTO_FREE char *path = mem_printf("%s/" RECORD_FILE, draft);
    AUTO_BUF text = {0};
    int lock;

    buf_printf(&text, "%s\n", cgroup->unified ? "v2" : "v1");
    for (int i = 0; i < CONTROLLERS; i++)
        buf_printf(&text, "%s\n", cgroup->folders[i]);
    /* Only root may open it, or any user could hold its lock and so keep the reaper off. */
    if (folder_make(draft, 0711, err) < 0)
        return -1;
    lock = lock_folder(draft);
    if (lock >= 0 && file_write(path, buf_span(&text), err) == 0 && rename(draft, folder) == 0)
        return lock;
    error_errno(err, "could not write %s", path);
    mem_close(&lock);
    folder_remove(draft);
    return -1;
}

/* False unless the folder has a record that names this worker's cgroup. Call cgroup_free either way. */
static bool read_record(const char *folder, const char *worker_id, struct cgroup *cgroup)
{
    AUTO_FREE char *path = mem_printf("%s/" RECORD_FILE, folder);
    AUTO_FREE char *ending = mem_printf("/" CGROUP_WORKER_PREFIX "%s", worker_id);
    AUTO_BUF text = {0};
    struct span rest, line;
    struct error ignored;

    file_read(path, 1 << 16, &text, &ignored);
    rest = buf_span(&text);
    cgroup->unified = span_next_line(&rest, &line) && span_is(line, "v2");
    for (int i = 0; i < CONTROLLERS; i++) {
        if (!span_next_line(&rest, &line) || !span_ends(line, ending))
            return false;
        cgroup->folders[i] = span_string(line);
    }
    return true;
}

static void tell(const struct reaping *reaping, const char *kind, const char *name, const char *why)
{
    if (reaping->report)
        reaping->report(reaping->owner, kind, name, reaping->worker_id, why);
}

static int reap_cgroup(const struct reaping *reaping, const struct cgroup *worker, bool is_dead, struct error *err)
{
    AUTO_STRINGS names = {0};
    int result = 0;

    cgroup_list_launches(worker, &names);
    for (size_t i = 0; i < names.count; i++) {
        struct cgroup launch;
        int64_t deadline_ms;

        cgroup_name(&launch, worker, names.items[i]);
        deadline_ms = cgroup_deadline_ms(&launch);
        if (is_dead || (deadline_ms >= 0 && clock_ms() > deadline_ms)) {
            AUTO_FREE char *kind = span_string((struct span){names.items[i], strcspn(names.items[i], "-")});

            if (cgroup_destroy(&launch))
                tell(reaping, kind, names.items[i], is_dead ? WORKER_GONE : "its deadline has passed");
            else
                result = error_errno(err, "could not remove %s", launch.folders[MEMORY]);
        }
        cgroup_free(&launch);
    }
    if (result < 0 || !is_dead)
        return result;
    if (!cgroup_remove(worker))
        return error_errno(err, "could not remove %s", worker->folders[MEMORY]);
    tell(reaping, "cgroup", worker->folders[MEMORY], WORKER_GONE);
    return 0;
}

int reaper_empty(const struct cgroup *worker, struct error *err)
{
    return reap_cgroup(&(struct reaping){0}, worker, true, err);
}

static int reap_worker(const struct reaping *reaping, const char *records, struct error *err)
{
    AUTO_FREE char *folder = mem_printf("%s/%s", records, reaping->worker_id);
    struct cgroup cgroup = {0};
    bool is_record = read_record(folder, reaping->worker_id, &cgroup);
    AUTO_CLOSE int lock = is_record ? lock_folder(folder) : -1;
    int result = is_record ? reap_cgroup(reaping, &cgroup, lock >= 0, err) : 0;

    if (result == 0 && lock >= 0)
        folder_remove(folder);
    cgroup_free(&cgroup);
    return result;
}

int reaper_run(const char *run_dir, reaper_report *report, void *owner, struct error *err)
{
    AUTO_FREE char *records = mem_printf("%s/" LAUNCH_RECORDS, run_dir);
    AUTO_STRINGS names = {0};
    int result = 0;

    if (folder_list(records, &names, err) < 0)
        return errno == ENOENT ? 0 : -1;
    for (size_t i = 0; i < names.count; i++) {
        struct error failure;

        if (reap_worker(&(struct reaping){report, owner, names.items[i]}, records, &failure) < 0) {
            *err = failure;
            result = -1;
        }
    }
    return result;
}
