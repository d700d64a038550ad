#include "executor/engine/engine.h"

#include "runner/protocol.h"

#include <inttypes.h>

#define INODES_PER_MB 1024

void engine_scratch_mounts(const struct host *host, const struct limits *limits,
                           struct scratch_mount mounts[SCRATCH_MOUNTS])
{
    const struct {
        const char *destination, *options;
        int64_t size_mb;
    } wanted[SCRATCH_MOUNTS] = {{"/workspace", "exec,mode=755,uid=10001,gid=10001", limits->workspace_mb},
                                {"/build", "exec,mode=755", BUILD_BYTES >> 20},
                                {"/tmp", "noexec,mode=1777", limits->tmp_mb},
                                {"/dev/shm", "noexec,mode=1777", limits->tmp_mb}};

    for (size_t i = 0; i < SCRATCH_MOUNTS; i++) {
        char inodes[40] = "";

        /* gVisor has no such option; there, the memory limit bounds the number of files. */
        if (!host->gvisor)
            snprintf(inodes, sizeof inodes, ",nr_inodes=%" PRId64, wanted[i].size_mb * INODES_PER_MB);
        mounts[i].destination = wanted[i].destination;
        snprintf(mounts[i].options, sizeof mounts[i].options, "%s,nosuid,nodev,size=%" PRId64 "%s", wanted[i].options,
                 wanted[i].size_mb << 20, inodes);
    }
}
