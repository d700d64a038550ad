#include "fake_host.h"

#include "executor/engine/counters.h"
#include "executor/engine/image.h"
#include "executor/engine/load.h"

struct fake_cgroup fake_cgroup;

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

int64_t cgroup_socket_peak_bytes(const struct cgroup *cgroup)
{
    return -1;
}

int load_count_runnable(const struct cgroup *cgroup, int enough)
{
    return 0;
}

struct image *image_hold(struct image *image)
{
    return image;
}

void image_release(struct image **image)
{
    *image = NULL;
}
