/* The namespaces that the launcher makes for a container itself, where it leaves the rest to the runtime. */
#pragma once

#include "launcher/state.h"

/* The host's id for a container's root, and one more range: its program's id, or those of a spawner's sandboxes. */
struct id_map {
    uid_t root, inside, outside, count;
};

struct id_map namespaces_id_map(const struct state *state, const struct launch *launch);

/* Sets launch->user_namespace, but not under gVisor; and for an installer, launch->network, with only a loopback. */
int namespaces_make(const struct state *state, struct launch *launch, struct error *err);

/* Does what it can of the same for the namespaces that Docker has made for this process. */
int namespaces_adopt(struct launch *launch, pid_t pid, struct error *err);

/* Attaches a mount at a folder of the container's read-only root. Fails unless pid is a process of that container. */
int namespaces_mount_inside(const struct launch *launch, pid_t pid, int mount, const char *target, struct error *err);

/* Returns a TCP socket that is bound in the network, whose loopback gains the address if need be; or -1. */
int namespaces_bind_inside(int network, uint32_t address, uint16_t port, unsigned alias, struct error *err);
