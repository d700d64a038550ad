/*
 * Where a job's files go in its sandbox. The workspace has each file's exact bytes. The text that is run goes to
 * SCRIPT_FOLDER instead if it is a dry run's or a cell's source, or is a cleaned copy of one of the files.
 */
#pragma once

#include "executor/job.h"

struct placement {
    const struct job_file *script; /* the entry point, if it is run from SCRIPT_FOLDER; otherwise NULL */
    bool is_copy;                  /* the workspace has that file too */
    char *entry;                   /* what commands call the entry point; "" if there is none */
    const cJSON *command;          /* runs such a copy as if it were the file; NULL for the mode's own command */
    bool has_unclean_sources;      /* another source keeps a byte-order mark or a CR that the language cannot read */
};

#define AUTO_PLACEMENT __attribute__((cleanup(placement_free))) struct placement

struct placement placement_of(const cJSON *language, const struct job *job);
void placement_free(struct placement *placement);

/* Whether it is one of the files that a compiler, a test runner or a linter is given. */
bool placement_is_source(const cJSON *language, const struct job_file *file);

/* Appends a FRAME_FILE for each. */
void placement_put_files(struct buf *frames, const cJSON *language, const struct job *job);
