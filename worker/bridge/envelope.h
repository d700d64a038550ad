/* The parts of a request that the bridge itself reads. All of them are hostile. */
#pragma once

#include "common/crypto.h"
#include "common/json.h"

#define SECRET_MAX_BYTES 4096
#define CURSOR_SIZE 48

/*
 * Starts the JSON that runmoat_bridge.serve takes. NULL if the method or the path is not plain text. A path may begin
 * /k/KEY/, for clients that cannot send a header. Of several credentials, the first counts.
 */
cJSON *envelope_new(const char *method, const char *path, const char *client);

/* Each is false for what PostgreSQL could not take as text. Headers that SQL has no use for are passed over. */
bool envelope_add_argument(cJSON *envelope, struct span name, struct span value);
bool envelope_add_header(cJSON *envelope, const char *name, const char *value);

/* Whether an Origin is in a list that has spaces or commas between. The list may be NULL. */
bool envelope_origin_is_listed(const char *origin, const char *list);

/* Whether the path is /v1/runs/ID/stream. */
bool envelope_stream_of(const char *path, char run_id[UUID_SIZE]);

/* Whether it has the form of a cursor. */
bool envelope_is_cursor(const char *text);

/* The credential in a socket's first message, which is it alone or {"token": it}; or NULL. The caller frees it. */
char *envelope_first_message(struct span message);
