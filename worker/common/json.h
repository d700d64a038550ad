/* cJSON, with strict parsing and case-sensitive names. */
#pragma once

#include "common/buf.h"

#include <cjson/cJSON.h>
#include <stdint.h>

#define AUTO_JSON __attribute__((cleanup(json_release))) cJSON

void json_release(cJSON **json);

/* Returns NULL, with the line of the fault in the error. */
cJSON *json_parse(const char *text, struct error *err);

/*
 * The same, for JSON that holds users' values and is printed or passed on. cJSON keeps numbers as doubles, so any but a
 * whole number of up to 15 digits becomes a raw item, which prints as it was written.
 */
cJSON *json_parse_exact(const char *text, struct error *err);

/* Each takes a NULL object, and gives NULL or the fallback for a member that is missing or of another type. */
cJSON *json_get(const cJSON *object, const char *name);
const char *json_string(const cJSON *object, const char *name);
int64_t json_integer(const cJSON *object, const char *name, int64_t fallback);

bool json_has_string(const cJSON *array, const char *text);
void json_add_integer(cJSON *object, const char *name, int64_t value);
void json_add_text(cJSON *object, const char *name, const char *text); /* null for NULL */
void json_append_string(cJSON *array, const char *text);
cJSON *json_append_object(cJSON *array);

/* On one line. The caller frees it. */
char *json_print(const cJSON *json);

/* Adds an array's strings to a list. */
void json_strings(const cJSON *array, struct strings *list);

/* Whether any object in it has a name twice. cJSON would take the first, and most other readers the last. */
bool json_has_repeats(const cJSON *json);
