/*
 * The envelope is the JSON that describes a request to runmoat_bridge.serve. These functions build it, and parse the
 * few other parts of a request that the bridge itself reads. All their input is untrusted.
 */
#pragma once

#include "common/crypto.h"
#include "common/json.h"

#define SECRET_MAX_BYTES 4096
#define CURSOR_SIZE 48

/*
 * Returns NULL if the method or the path is not plain text. A path may begin /k/KEY/, for clients that cannot send a
 * header. If a request has several credentials, the first counts.
 */
cJSON *envelope_new(const char *method, const char *path, const char *client);

/* Each returns false for a value that PostgreSQL could not take as text. Headers that SQL does not use are ignored. */
bool envelope_add_argument(cJSON *envelope, struct span name, struct span value);
bool envelope_add_header(cJSON *envelope, const char *name, const char *value);

/* Whether an Origin is in a list that has spaces or commas between. The list may be NULL. */
bool envelope_origin_is_listed(const char *origin, const char *list);

/* Whether the path is /v1/runs/ID/stream. If so, run_id gets the ID in lower case. */
bool envelope_stream_of(const char *path, char run_id[UUID_SIZE]);

/* Whether it has the form of a stream's cursor: four numbers, with dots between. */
bool envelope_is_cursor(const char *text);

/*
 * Returns the credential in a WebSocket's first message, which is either the credential alone or {"token": ...}; or
 * NULL. The caller frees it.
 */
char *envelope_first_message(struct span message);
