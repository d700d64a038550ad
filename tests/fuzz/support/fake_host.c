#include "fake_host.h"

#include "executor/engine/engine.h"

#include <errno.h>

struct fake_cgroup fake_cgroup;

int cgroup_make(struct cgroup *out, const struct cgroup *parent, const char *name, struct error *err)
{
    return 0;
}

void cgroup_free(struct cgroup *cgroup)
{
}

int cgroup_limit(const struct cgroup *cgroup, struct cgroup_limits *current, struct cgroup_limits wanted,
                 struct error *err)
{
    errno = fake_cgroup.limit_errno;
    return errno ? error_errno(err, "could not set a limit") : 0;
}

void cgroup_label(const struct cgroup *cgroup, const char *run_id)
{
}

void cgroup_set_deadline(const struct cgroup *cgroup, int64_t deadline_ms)
{
}

int64_t cgroup_cpu_us(const struct cgroup *cgroup)
{
    return 0;
}

int64_t cgroup_oom_kills(const struct cgroup *cgroup)
{
    return fake_cgroup.oom_kills;
}

int64_t cgroup_peak_bytes(const struct cgroup *cgroup)
{
    return fake_cgroup.peak_bytes;
}

int64_t cgroup_memory_bytes(const struct cgroup *cgroup)
{
    return 0;
}

bool cgroup_reached_limit(const struct cgroup *cgroup)
{
    return !fake_cgroup.worker_total_reached;
}

bool cgroup_reset_peak(const struct cgroup *cgroup)
{
    return false;
}

void cgroup_kill(const struct cgroup *cgroup)
{
}

bool cgroup_remove(const struct cgroup *cgroup)
{
    return true;
}

struct image *image_hold(struct image *image)
{
    return image;
}

void image_release(struct image **image)
{
    *image = NULL;
}
