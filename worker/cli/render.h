/* Prints what the database returned as JSON. Every value is a user's text, and stays text. */
#pragma once

#include "common/db/db.h"

/* As JSON, on one line, with nothing in it that acts on a terminal. */
void render_json(const cJSON *json);

/* An array of objects, with their names as the heading. */
void render_table(const cJSON *rows);

/* One object, a line for each member that is not null. */
void render_fields(const cJSON *object);
void render_fields_to(FILE *out, const cJSON *object);

/* Copies the members that are named, in that order. Times become local ones, to the second. */
cJSON *render_pick(const cJSON *object, const char *const *names);
