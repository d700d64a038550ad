/* Runs the reaper from a worker: at its start, and then periodically, on one of the event loop's threads. */
#pragma once

#include "executor/engine/host.h"

struct reap_timer {
    uv_timer_t timer;
    uv_work_t work;
    struct host *host;
    bool idle;
};

void reap_timer_open(struct reap_timer *reap_timer, struct host *host);

/* Waits for the reaper, if it is running. */
void reap_timer_close(struct reap_timer *reap_timer);
