/* What the kernel counts for a cgroup. Any user may read these. */
#pragma once

#include "common/cgroup.h"

/* Each gives -1 where the kernel does not say. */
int64_t cgroup_cpu_us(const struct cgroup *cgroup);
int64_t cgroup_oom_kills(const struct cgroup *cgroup);
int64_t cgroup_peak_bytes(const struct cgroup *cgroup);
int64_t cgroup_memory_bytes(const struct cgroup *cgroup);
/* The same, without the files that it was the first to read, which others share and the kernel can drop. */
int64_t cgroup_uncached_bytes(const struct cgroup *cgroup);

/* The most that its sockets have held. It is -1 on v2, where they count as any other memory does. */
int64_t cgroup_socket_peak_bytes(const struct cgroup *cgroup);

/* The lowest memory limit of this cgroup and those above it; a huge number if they have none. */
int64_t cgroup_inherited_limit_mb(const struct cgroup *cgroup);

/* How often the cgroups above this one have run out of their CPU quotas. */
int64_t cgroup_inherited_throttlings(const struct cgroup *cgroup);

/* Whether it reached its own memory limit. If not, an out-of-memory kill in it was for an ancestor's limit. */
bool cgroup_reached_limit(const struct cgroup *cgroup);
