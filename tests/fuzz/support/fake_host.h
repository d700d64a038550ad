/* Stands in for engine/counters and engine/image. Nothing on the host is touched. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What every cgroup answers. A harness resets it for each input. */
extern struct fake_cgroup {
    int64_t oom_kills, peak_bytes;
    bool worker_total_reached; /* the kills were for a limit above its own */
} fake_cgroup;
