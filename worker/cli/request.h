/* What "run" and "submit" share: their options, and the request that these become. */
#pragma once

#include "cli/api.h"

#define REQUEST_OPERANDS "[FILE] [-- ARG...]"
#define REQUEST_DETAILS                                                                                                \
    "With -, or with no FILE, --dir or --files-from, the program is read from standard input and --language is\n"      \
    "needed. Otherwise, whatever is piped or redirected to standard input becomes the program's input, exactly."

extern const struct flag request_flags[];

/* For the member "tried" of struct command. */
void request_tried(const struct call *call);

/* Returns the new run's id, which the caller frees. */
char *request_submit(struct api *api, const struct call *call, bool is_interactive, struct error *err);

/* Adds the options that a session takes too: --label, --env, --memory and --files-from. */
int request_add_sandbox_options(struct api *api, cJSON *body, const struct call *call, struct error *err);

/* The --label NAME=VALUE flags, as a JSON object. The caller frees it. */
char *request_labels(const struct call *call, struct error *err);

/* Reads a problem from a JSON file. NULL on error. */
cJSON *request_read_problem(const char *path, struct error *err);
