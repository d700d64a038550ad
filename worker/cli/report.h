/* One run, for a person or as JSON. */
#pragma once

#include "cli/api.h"

int report_run(struct api *api, const char *run_id, struct error *err);
int report_run_json(struct api *api, const char *run_id, struct error *err);

/* A table of how its cases fared. */
int report_cases(struct api *api, const char *run_id, struct error *err);

/* A heading and an indented text, unless that is NULL or empty. */
void report_section(const char *name, const char *text);
