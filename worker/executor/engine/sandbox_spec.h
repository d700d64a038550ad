#pragma once

#include "executor/engine/host.h"
#include "runner/layout.h"

struct sandbox;

/* For each enum layer_mount, the id of a layer of packages, in hex; or NULL. */
struct layer_ids {
    const char *at[LAYER_MOUNTS];
};

static inline bool layer_ids_any(const struct layer_ids *ids)
{
    for (int mount = 0; mount < LAYER_MOUNTS; mount++)
        if (ids->at[mount])
            return true;
    return false;
}

/* What a sandbox is started with. */
struct sandbox_spec {
    struct image *image;
    enum launch_purpose purpose;
    struct sandbox *spawner;      /* the container to nest it in, which may still be starting; or NULL */
    struct sandbox *template;     /* one in that container, to be forked into it; or NULL */
    int64_t workspace_mb, tmp_mb; /* a container's are fixed at its start */
    struct span first_frames;     /* to send before HELLO; for a template, all that it is sent */
    struct layer_ids layers;
};
