/*
 * The frames that pass between a worker and the runner, on the runner's stdin and stdout. Both ends are on one
 * machine, so integers are in its byte order.
 *
 *   worker                          runner
 *   [FILTER]
 *   [WARM]
 *   HELLO                    ->     READY
 *   FILE...
 *   [COMPILE                 ->     STARTED, STDOUT, STDERR..., ARTIFACT..., COMPILED]   or   [BINARY]
 *   [COMMAND]                       without it, the program started by WARM runs
 *   GO                       ->     STARTED, STDOUT, STDERR..., EXITED, STDOUT, STDERR...,
 *                                   [REPORT], (CHANGE, DATA...)..., DONE
 *
 * Closing the runner's stdin stops the program; the runner then sends what output is left, and exits.
 */
#pragma once

#include <stdint.h>

#define PROTOCOL_VERSION 2
#define PROGRAM_UID 10001

/* The longest payload that a runner sends. */
#define FRAME_MAX_BYTES 65536
#define WORKSPACE_PATH_MAX 1024
#define WORKSPACE_DEPTH_MAX 32
#define BUILD_BYTES (128LL << 20)
#define ARTIFACT_MAX_BYTES (16 << 20)
#define REPORT_MAX_BYTES 256

enum frame_type {
    /* To the runner */
    FRAME_WARM = 1, /* an interpreter to start now, which waits in its start-up hook until GO */
    FRAME_HELLO,    /* empty */
    FRAME_FILE,     /* struct frame_file, the path, the content */
    FRAME_BINARY,   /* the content of /build/main */
    FRAME_COMPILE,  /* a command to run now */
    FRAME_COMMAND,  /* the command that GO runs */
    FRAME_GO,       /* struct frame_go, then the program's whole input */
    FRAME_FILTER,   /* struct frame_filter, then a seccomp program to install */

    /* From the runner */
    FRAME_READY = 32, /* uint32_t PROTOCOL_VERSION, the kernel's release and version */
    FRAME_STARTED,    /* empty; the user's code is about to be compiled or run */
    FRAME_STDOUT,     /* bytes */
    FRAME_STDERR,     /* bytes */
    FRAME_ARTIFACT,   /* a piece of /build/main, read before the program has run */
    FRAME_COMPILED,   /* struct frame_exit */
    FRAME_EXITED,     /* struct frame_exit */
    FRAME_REPORT,     /* what a test runner wrote to /build/report */
    FRAME_CHANGE,     /* struct frame_change, the path */
    FRAME_DATA,       /* a piece of the file named by the last FRAME_CHANGE */
    FRAME_DONE,       /* empty */
    FRAME_FAULT,      /* int32_t errno, a message; the runner has given up */
};

struct frame_header {
    uint32_t type;
    uint32_t length;
};

struct frame_filter {
    uint32_t count_processes; /* the cgroup cannot see them, as under gVisor */
};

/* Followed by argc arguments and then the environment, each string ending in NUL. */
struct frame_command {
    uint64_t file_bytes;
    uint32_t open_files;
    uint32_t processes; /* applied only if struct frame_filter asked for it */
    uint64_t argc;
};

struct frame_file {
    uint32_t executable;
    uint32_t path_length;
};

struct frame_go {
    uint64_t files_bytes;
    uint64_t files_count;
};

struct frame_exit {
    int32_t wait_status;
    uint32_t max_rss_kb;
};

enum change_kind {
    CHANGE_WRITTEN,
    CHANGE_DELETED,
    /* The rest are refusals, and carry no content. */
    CHANGE_LINK,
    CHANGE_SPECIAL,
    CHANGE_TOO_DEEP,
    CHANGE_TOO_LARGE,
    CHANGE_TOO_MANY,
    CHANGE_KINDS,
};

struct frame_change {
    uint32_t kind;
    uint32_t executable;
};
