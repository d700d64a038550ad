/*
 * The frames that pass between a worker and the runner, on the runner's stdin and stdout. Both ends are on one
 * machine, so integers are in its byte order.
 *
 *   worker                          runner
 *   [FILTER]                        where the runtime has installed none
 *   [WARM]
 *   HELLO                    ->     READY
 *   [SIZES]                         a nested sandbox must have this
 *   [DRY_RUN]
 *   FILE...
 *   [COMPILE                 ->     STARTED, STDOUT, STDERR..., ARTIFACT..., COMPILED]   or   [BINARY]
 *   [COMMAND]  or  [DIFFERENCES]    without COMMAND, the program started by WARM runs
 *   GO, INPUT...             ->     STARTED, [FORKED], STDOUT, STDERR, REPLY..., EXITED, STDOUT, STDERR, REPLY...,
 *                                   DISPLAYS..., RESULT..., [REPORT], NOTE..., (CHANGE, DATA...)..., DONE
 *
 * A session has INTERPRETER in place of WARM, and OPEN after its files. Then, for each cell:
 *
 *   FILE...
 *   [COMPILE, [INTERRUPT]    ->     STARTED, STDOUT, STDERR..., COMPILED]
 *   [COMMAND, [EVALUATE]]           without COMMAND, nothing runs
 *   GO, INPUT..., INTERRUPT  ->     STARTED, [NOT_WRITTEN], STDOUT, STDERR..., [VARIABLES_LOST], EXITED, DISPLAYS...,
 *                                   RESULT..., (CHANGE, DATA...)..., DONE
 *
 * STDOUT and STDERR come between cells too.
 *
 * Closing the runner's stdin stops the program; the runner then sends what output is left, and exits. A spawner
 * sends READY or FAULT, and nothing else. So does a template, once it has been sent TEMPLATE.
 */
#pragma once

#include "layout.h"

#define PROTOCOL_VERSION 8

/* The longest payload that a runner sends. */
#define FRAME_MAX_BYTES 65536
#define RESULT_MAX_BYTES (1 << 20)
#define WORKSPACE_PATH_MAX 1024
#define WORKSPACE_DEPTH_MAX 32
#define LINK_TARGET_MAX 4095
/* Folders do not count towards files_count. There may be this many more of them than that. */
#define EXTRA_FOLDERS 20000
/* No workspace comes back larger than this, so that files_from can take any. functions/private/files.sql has both. */
#define WORKSPACE_PATHS_MAX 250000
#define WORKSPACE_BYTES_MAX (512LL << 20)
#define NOTES_OF_A_KIND 20
#define TEMPLATE_NAME_SIZE 96

/* Where a program's text is put when it is not to be among the workspace's files. */
#define SCRIPT_FOLDER "/build/script"
/* In a dry run this ends PATH, so that the runner can tell when a search for a command found nothing before it. */
#define END_OF_PATH "/build/end-of-path"

#define ARTIFACT_MAX_BYTES (16 << 20)
#define REPORT_MAX_BYTES (1 << 20)

/* How many languages may each have an interpreter in one session. */
#define SESSION_INTERPRETERS 8
/* A cell that has been interrupted is killed if it has not stopped after this long. */
#define INTERRUPT_GRACE_MS 2000

enum frame_type {
    /* To the runner */
    FRAME_WARM = 1, /* an interpreter to start now, which waits in its start-up hook until GO */
    FRAME_HELLO,    /* empty */
    FRAME_FILE,     /* struct frame_file, the path, the name of its hard link, the content */
    FRAME_BINARY,   /* the content of /build/main */
    FRAME_COMPILE,  /* a command to run now */
    FRAME_COMMAND,  /* the command that GO runs */
    FRAME_GO,       /* struct frame_go, then the program's whole input */
    FRAME_FILTER,   /* a seccomp program to install */
    FRAME_DRY_RUN,  /* uint32_t, the program's umask; the runner is to watch the program, and send notes */
    FRAME_SIZES,    /* struct frame_sizes */
    FRAME_INPUT,    /* up to FRAME_MAX_BYTES for the program's channel; an empty one ends its input */
    FRAME_TEMPLATE, /* a template's name: a language and the arguments for its program "template", with spaces between
                     */
    FRAME_DIFFERENCES, /* JSON for the pre-started interpreter: the job's entry, args and env */
    FRAME_INTERPRETER, /* a command to start now, as a session's interpreter number 0 */
    FRAME_OPEN,        /* empty; the sandbox is a session's from here on */
    FRAME_EVALUATE,    /* uint32_t, an interpreter's number; then the cell for it. COMMAND starts it, if need be. */
    FRAME_INTERRUPT,   /* uint32_t, 1 to kill the cell at once and 0 to ask it to stop */

    /* From the runner */
    FRAME_READY = 32,     /* uint32_t PROTOCOL_VERSION, the kernel's release and version */
    FRAME_STARTED,        /* empty; the user's code is about to be compiled or run */
    FRAME_STDOUT,         /* bytes */
    FRAME_STDERR,         /* bytes */
    FRAME_ARTIFACT,       /* a piece of /build/main, read before the program has run */
    FRAME_COMPILED,       /* struct frame_exit */
    FRAME_EXITED,         /* struct frame_exit */
    FRAME_REPORT,         /* a piece of what a test runner wrote to /build/report */
    FRAME_NOTE,           /* uint32_t, an enum note_kind; then the path or the name that it is about */
    FRAME_CHANGE,         /* struct frame_change, the three texts whose lengths it has, the path */
    FRAME_DATA,           /* a piece of the file named by the last FRAME_CHANGE */
    FRAME_DONE,           /* empty */
    FRAME_FAULT,          /* int32_t errno, a message; the runner has given up */
    FRAME_REPLY,          /* bytes that the program wrote to a CHANNEL_SOCKET */
    FRAME_FORKED,         /* empty; a template's fork has taken the command */
    FRAME_DISPLAYS,       /* a piece of what the program wrote to /build/displays */
    FRAME_NOT_WRITTEN,    /* int32_t errno, a path; one of a cell's files could not be written, so nothing runs */
    FRAME_VARIABLES_LOST, /* empty; an interpreter that had run cells has ended */
    FRAME_RESULT,         /* a piece of what the program wrote to RESULT_PATH */
};

struct frame_header {
    uint32_t type;
    uint32_t length;
};

/* The job's limits that a container has from its start, and that a nested sandbox is given when the job comes. */
struct frame_sizes {
    int64_t workspace_mb, tmp_mb;
    uint64_t file_bytes, open_files;
};

/* The memory and CPU that a command's cgroup allows. The runner only passes these on, to runtimes that ask. */
struct frame_share {
    uint64_t memory_bytes;
    uint32_t cpu_millicores, cores;
};

/* Followed by argc arguments and then the environment, each string ending in NUL. */
struct frame_command {
    uint64_t file_bytes;
    uint32_t open_files;
    uint32_t processes; /* applied only under gVisor; otherwise the cgroup counts them */
    uint64_t stack_bytes, argc;
    struct frame_share share;
};

enum file_type {
    TYPE_FILE,
    TYPE_LINK,   /* its content is its target */
    TYPE_FOLDER, /* the workspace itself has the path "." */
    TYPE_SCRIPT, /* a file for SCRIPT_FOLDER, which is sent after all others */
};

enum file_flag {
    FILE_HAS_TIME = 1,
    FILE_LEFT_OUT = 2,     /* it stands in for something that stayed on the user's machine */
    FILE_WATCHED = 4,      /* opening it, or for a folder listing it, is noted */
    FILE_LINKS_BESIDE = 8, /* of a script: its folder gets links to the workspace's files, so that it can import them */
};

struct frame_file {
    uint32_t type, mode, flags;
    uint32_t path_length;
    uint64_t hard_link_length; /* files that give the same name here are one file */
    int64_t mtime_ns;
    uint64_t left_out_bytes; /* the size of a stand-in, which holds only zeros and takes no space */
};

/* How a program hears from the worker while it runs. One with a channel must be started by COMMAND. */
enum channel {
    NO_CHANNEL,
    CHANNEL_STDIN,  /* its stdin is a pipe, and not a file */
    CHANNEL_SOCKET, /* descriptor 3, which it answers on too */
};

struct frame_go {
    uint64_t files_bytes, files_count; /* of what has changed */
    uint64_t workspace_bytes;          /* of all that is there at the end */
    uint64_t display_bytes;            /* the most of its displays to send; with 0 it has nowhere to write them */
    uint64_t only_files;               /* if not 0, folders are not reported */
    uint32_t channel, discards_files;  /* if the second is not 0, no changes are reported */
    struct frame_share share;          /* for a program that WARM started, perhaps with another */
};

struct frame_exit {
    int32_t wait_status;
    uint32_t max_rss_kb;
    uint64_t wall_us;      /* from STARTED, which the worker may have read late */
    uint64_t setup_cpu_us; /* what the runner used between the job's first frame, or the last stage, and STARTED */
};

enum change_kind {
    CHANGE_WRITTEN,
    CHANGE_DELETED,
    CHANGE_LINK,
    CHANGE_FOLDER,
    /* The rest are refusals. */
    CHANGE_SPECIAL,
    CHANGE_TOO_DEEP,
    CHANGE_TOO_LARGE,
    CHANGE_TOO_MANY,
    CHANGE_NO_ROOM,
    CHANGE_LEFT_OUT,
    CHANGE_KINDS,
};

struct frame_change {
    uint32_t kind, mode;
    int64_t mtime_ns;
    uint32_t existed;          /* the workspace had this path at the start */
    uint32_t origin_length;    /* the path that this very inode had at the start, if it is not a new one */
    uint32_t hard_link_length; /* the first of its paths, if it has several */
    uint32_t target_length;    /* of a link */
};

/* What a dry run did that would have gone otherwise on the user's machine. */
enum note_kind {
    NOTE_READ_LEFT_OUT,
    NOTE_FOLLOWED_LINK, /* one that leads out of the workspace */
    NOTE_LEFT_BEHIND,   /* a file outside the workspace */
    NOTE_FILLED,
    NOTE_MISSING_COMMAND, /* the name is empty if it is not known */
    NOTE_NOT_WATCHED,
    NOTE_STILL_RUNNING,
    NOTE_KINDS,
};
