/*
 * One sandbox on the event loop: the pipes to its runner, and what is asked of the launcher for it. It is either a
 * container, or nested in a spawner's. A spawner's container and a template are started and ended through these calls
 * too.
 */
#pragma once

#include "common/limits.h"
#include "executor/engine/frames.h"
#include "executor/engine/sandbox_spec.h"

/* Any of these may be NULL, or may call sandbox_destroy, after which none is called again. */
struct sandbox_events {
    void (*ready)(void *owner);
    void (*frame)(void *owner, struct frame frame);
    /* The runner is gone, or has broken the protocol. is_ours says that no program can have caused that. */
    void (*ended)(void *owner, const struct error *why, bool is_ours);
};

/* Returns at once; a failure comes as the event "ended". Call sandbox_listen before the loop runs again. */
struct sandbox *sandbox_start(struct host *host, const struct sandbox_spec *spec);

/* With NULL events, it is no longer read from. */
void sandbox_listen(struct sandbox *sandbox, const struct sandbox_events *events, void *owner);
bool sandbox_is_ready(const struct sandbox *sandbox);
const struct cgroup *sandbox_cgroup(const struct sandbox *sandbox);
uv_loop_t *sandbox_loop(const struct sandbox *sandbox);

/* Its id in requests to the launcher. */
uint64_t sandbox_id(const struct sandbox *sandbox);

/* The container that it is nested in, or NULL. */
struct sandbox *sandbox_spawner(const struct sandbox *sandbox);

/* How many sandboxes are nested in it. */
int sandbox_nested_count(const struct sandbox *spawner);

/* Whether it has neither a sandbox nor a template. */
bool sandbox_is_empty(const struct sandbox *spawner);

/* The template that was asked to fork into it, or NULL. */
const struct sandbox *sandbox_template(const struct sandbox *sandbox);

/* How many sandboxes have that template. */
int sandbox_fork_count(const struct sandbox *template);

/* Has the launcher kill it a little after this, in case the worker is frozen by then. run_id may be NULL. */
void sandbox_expire_in(struct sandbox *sandbox, int64_t timeout_ms, const char *run_id);

/* Gives it about this fraction of the weight for the CPU that a sandbox starts with. */
void sandbox_divide_weight(struct sandbox *sandbox, int among);

/* Lowers the oom_score_adj of the processes that it has now, and so of their later children. */
void sandbox_lower_oom_score(struct sandbox *sandbox, int score);

/*
 * Takes the frames, and sends them once these limits apply. If more memory is in use than they allow, it ends with the
 * error number EBUSY. On cgroup v1, reset_peak has the peak of memory start again first.
 */
void sandbox_send_under(struct sandbox *sandbox, struct cgroup_limits limits, bool reset_peak, struct buf *frames);

/* Sends more frames after those. */
void sandbox_send(struct sandbox *sandbox, struct span frames);
size_t sandbox_unsent_bytes(const struct sandbox *sandbox);

/* err is NULL if every layer is in place. After a failure the sandbox goes on, and may have some of them. */
typedef void sandbox_layers_added(void *owner, const struct error *err);

/*
 * Mounts layers in a program's container that is ready and not nested, where host_adds_layers. Each hides the one that
 * was in its place, whose open files stay valid: so hold both until the sandbox has gone. A container takes up to
 * LAUNCH_MOST_ADDED_LAYERS in its life. done is called later, unless the sandbox has been destroyed by then.
 */
void sandbox_add_layers(struct sandbox *sandbox, struct layer_ids layers, sandbox_layers_added *done, void *owner);

/* Stops or resumes reading; a program that prints meanwhile will block. */
void sandbox_pause(struct sandbox *sandbox, bool paused);

/* Tells the runner to kill the program, send its last output and exit. */
void sandbox_hang_up(struct sandbox *sandbox);

/* Has it killed and removed. The pointer is not to be used again. */
void sandbox_destroy(struct sandbox *sandbox);
