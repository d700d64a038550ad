/* The worker's side of its launcher. Once it has started, nothing here waits for it. */
#pragma once

#include "common/launch_protocol.h"

#include <uv.h>

#define LAUNCHER_PROGRAM "libexec/runmoat/runmoat-launcher"

struct launcher;

/* Unless err is set, fds has the reply's descriptors, which are the callee's to close. */
typedef void launcher_reply(void *owner, const struct launch_reply *reply, const int *fds, const struct error *err);

/* Needs root. Blocks until the launcher has prepared the host. NULL if it could not. */
struct launcher *launcher_start(uv_loop_t *loop, const struct launch_settings *settings, struct error *err);

/* lost is called, at most once, if the launcher exits or stops answering. Every request fails from then on. */
void launcher_watch(struct launcher *launcher, void (*lost)(void *owner, const struct error *why), void *owner);

/* reply is called once, later, and in the order of asking. It is NULL for the kinds of request that have none. */
void launcher_send(struct launcher *launcher, const struct launch_request *request, launcher_reply *reply, void *owner);

/* Whether any request is yet to be answered. */
bool launcher_is_busy(const struct launcher *launcher);

/* Whether it has hung up, though the loop may have yet to hear of that. It does so before it kills anything. */
bool launcher_has_gone(const struct launcher *launcher);

/* Has it remove everything, and waits a while for it to exit. */
void launcher_close(struct launcher *launcher);
