/* What an execution is to run, read from the bytes that its ticket covers. docs/formats.md specifies them. */
#pragma once

#include "common/json.h"
#include "executor/file_cache.h"
#include "runner/protocol.h"

struct job_file {
    struct span path, content;
    bool executable;
    struct span attributes;     /* JSON; absent for a plain file with no mode or time of its own */
    bool is_source;             /* it is the job's source, and not one of its files */
    struct span sha256;         /* of a large file, whose content the job lacks until job_find_files has found it */
    struct cached_file *cached; /* where that content is */
};

/* Spans point into the parsed bytes. An absent one has no data. */
struct job {
    char *language, *mode, *profile;
    char *entry;        /* NULL for a project with no entry point */
    struct span source; /* the entry point as UTF-8 text */
    struct span input, expected_stdout;
    struct span dry_run, env; /* its options, and its variables, as JSON */
    struct span session;      /* the id of a cell's session; a session's job has its own */
    bool is_interactive;
    struct strings args, packages;
    struct job_file *files; /* the entry point is among them */
    size_t file_count;

    /* Its problem. The first piece is held throughout; of the others only next_piece is, and only if it is wanted. */
    struct job_file *pieces;
    size_t piece_count, next_piece;
    bool wants_piece;

    /* A driver may set these in a copy. */
    const cJSON *commands; /* in place of the mode's */
    enum channel channel;
    bool discards_files; /* its changes are not collected */
    bool keeps_displays;
    struct span session_env; /* what a cell's session was opened with, as JSON */
};

/* Call job_free whether or not it succeeds. */
int job_parse(struct span bytes, struct job *job, struct error *err);
void job_free(struct job *job);

/* The same for fields that need not make a whole job. */
int job_read_fields(struct span bytes, struct job *job, struct error *err);

void job_add_file(struct job *job, struct job_file file);

/* Lets go of next_piece, if it is held, and moves on from it. With is_done_with, the cache does not keep it either. */
void job_release_piece(struct job *job, struct file_cache *cache, bool is_done_with);

/* Gives its large files and pieces their content, from the cache. Returns the first that is not there, or NULL. */
const struct job_file *job_find_files(struct job *job, struct file_cache *cache, const char *principal_id);

/* The file's type, mode, time and flags, for the runner. With hard_link, appends the name of its hard link to that. */
struct frame_file job_describe_file(const struct job_file *file, struct buf *hard_link);

/* The umask that a dry run asks for. Adds the variables that it asks for to the list. */
uint32_t job_read_dry_run(const struct job *job, struct strings *variables);

/* Adds its own variables to the list, as NAME=VALUE. */
void job_read_env(const struct job *job, struct strings *variables);
