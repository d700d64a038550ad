/* The program that a command line names: its language, its source, and the folder that goes with it. */
#pragma once

#include "cli/api.h"

struct program {
    char *language;
    struct strings cache_folders; /* of every language */
    char *entry;                  /* NULL for the language's own */
    struct buf source;            /* has no data if the entry point is among the files, or there is none */
    cJSON *files;                 /* NULL for none */
    bool from_stdin, is_dry_run;
};

/* True if the first operand is the program's FILE. The other operands are its arguments. */
bool program_is_named(const struct call *call);

/* True if --problem or --grade is given. */
bool program_is_graded(const struct call *call);

/* Call program_free whether or not it succeeds. */
int program_read(struct api *api, const struct call *call, struct program *program, struct error *err);
void program_free(struct program *program);

/* The language that a path's extension names, or NULL. The caller frees it. */
char *program_language_of(struct api *api, const char *path);
