/* What an execution is to run, read from the bytes that its ticket covers. docs/formats.md specifies them. */
#pragma once

#include "common/buf.h"

struct job_file {
    struct span path, content;
    bool executable;
};

/* Spans point into the parsed bytes. An absent one has no data. */
struct job {
    char *language, *mode, *profile;
    char *entry; /* NULL for a project with no entry point */
    struct span input, expected_stdout;
    struct strings args, packages;
    struct job_file *files; /* the entry point is among them */
    size_t file_count;
};

/* Call job_free whether or not it succeeds. */
int job_parse(struct span bytes, struct job *job, struct error *err);
void job_free(struct job *job);
