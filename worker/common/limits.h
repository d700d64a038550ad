/* The limits that a worker applies to an execution. Their names are those of the policy's rules. */
#pragma once

#include "common/json.h"

/* name, the default policy's value, the default ceiling */
#define EACH_LIMIT(X)                                                                                                  \
    X(timeout_ms, 10000, 3600000)                                                                                      \
    X(compile_timeout_ms, 30000, 600000)                                                                               \
    X(memory_mb, 512, 8192)                                                                                            \
    X(compile_memory_mb, 1024, 8192)                                                                                   \
    X(cpu_millicores, 1000, 16000)                                                                                     \
    X(processes, 128, 2048)                                                                                            \
    X(open_files, 256, 4096)                                                                                           \
    X(workspace_mb, 64, 4096)                                                                                          \
    X(tmp_mb, 16, 4096)                                                                                                \
    X(file_mb, 32, 4096)                                                                                               \
    X(output_bytes, 8388608, 67108864)                                                                                 \
    X(files_bytes, 33554432, 134217728)                                                                                \
    X(files_count, 2000, 100000)

struct limits {
#define X(name, standard, ceiling) int64_t name;
    EACH_LIMIT(X)
#undef X
};

/* The default policy's, which pooled containers are made for. */
struct limits limits_standard(void);

/* Every limit must be there and positive: nothing means unlimited. */
int limits_from_json(const cJSON *json, struct limits *out, struct error *err);
cJSON *limits_to_json(const struct limits *limits);

struct limits limits_under(struct limits limits, const struct limits *ceilings);
