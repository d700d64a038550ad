/* The limits that a worker applies to an execution. Their names are those of the policy's rules. */
#pragma once

#include "common/json.h"

/*
 * Each has a name, whether it is fixed once a container and its interpreter have started, and a worker's default
 * ceiling. Their default values are the database's: see runmoat_private.policy_limits.
 */
#define EACH_LIMIT(X)                                                                                                  \
    X(timeout_ms, false, 3600000)                                                                                      \
    X(compile_timeout_ms, false, 600000)                                                                               \
    X(memory_mb, false, 8192)                                                                                          \
    X(compile_memory_mb, false, 8192)                                                                                  \
    X(cpu_millicores, false, 16000)                                                                                    \
    X(processes, false, 2048)                                                                                          \
    X(stack_mb, false, 4096)                                                                                           \
    X(open_files, true, 4096)                                                                                          \
    X(workspace_mb, true, 4096)                                                                                        \
    X(tmp_mb, true, 4096)                                                                                              \
    X(file_mb, true, 4096)                                                                                             \
    X(output_bytes, false, 67108864)                                                                                   \
    X(files_bytes, false, 134217728)                                                                                   \
    X(files_count, false, 100000)

struct limits {
#define X(name, fixed, ceiling) int64_t name;
    EACH_LIMIT(X)
#undef X
};

/* Every limit must be there and positive: nothing means unlimited. */
int limits_from_json(const cJSON *json, struct limits *out, struct error *err);
cJSON *limits_to_json(const struct limits *limits);

/* Lowers each limit to its ceiling. */
struct limits limits_under(struct limits limits, const struct limits *ceilings);

/* Whether they agree on every fixed limit, so that a container which was started for one can serve the other. */
bool limits_same_fixed(const struct limits *a, const struct limits *b);
