/* All that the launcher knows. */
#pragma once

#include "common/launch_protocol.h"

#include <sys/queue.h>

/* A worker has this many host ids. Containers take theirs from the first half, and nested sandboxes from the second. */
#define HOST_IDS 8192
#define MOST_IMAGES 8

/* An image that is mounted. */
struct mounted_image {
    uint64_t number; /* 0 for a free place */
    char *folder;    /* resolved, so that it stays the same when "current" moves */
    int lock;        /* shared, on the folder, so that it is not pruned */
};

/* One container, nested sandbox or template. */
struct launch {
    LIST_ENTRY(launch) link;
    uint64_t id, spawner; /* spawner is 0 for a container */
    enum launch_purpose purpose;
    char name[64];
    uid_t host_id; /* its runner's or spawner's; the next is its program's */
    struct cgroup cgroup;
    struct cgroup_limits applied;
    int64_t deadline_ms; /* when it is next to be killed and removed */
    bool is_ending;
    /* Each is -1 unless it has one. */
    int user_namespace;
    int network; /* an installer's namespace */
    int orders;  /* a spawner's stdin, or the socket on which a template is asked for forks */
    unsigned listeners, added_layers;
};

struct state {
    struct launch_settings settings;
    char *scratch;
    int layers;  /* layer_dir, read-only */
    int id_lock; /* the claim on the ids from first_id up */
    uid_t first_id;
    char *record; /* the folder that tells the reaper of this worker */
    int record_lock;
    struct cgroup started_in, own;
    bool left_parent; /* on v2, the launcher and its worker have moved to a leaf of their own */
    struct mounted_image images[MOST_IMAGES];
    uint64_t last_image, last_id;
    unsigned next_pair[2]; /* of ids, for containers and for sandboxes */
    LIST_HEAD(, launch) launches;
};
