/* Under Docker, removes the containers that dead workers left: at the start, and then periodically, on a thread. */
#pragma once

#include "executor/engine/host.h"

struct docker_reaper {
    uv_timer_t timer;
    uv_work_t work;
    struct host *host;
    bool idle;
};

/* It does nothing under another engine. */
void docker_reaper_open(struct docker_reaper *reaper, struct host *host);

/* Waits for it, if it is at work. */
void docker_reaper_close(struct docker_reaper *reaper);
