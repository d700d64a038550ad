/* The HTTP API, for commands: through the bridge at the setting "url", or else by the same routes in the database. */
#pragma once

#include "cli/database.h"

struct api {
    const struct call *call;
    enum login login;
    PGconn *db; /* NULL with a bridge */
};

#define AUTO_API __attribute__((cleanup(api_close))) struct api

/* The HTTP status for a run that is not in the state that a request needs. */
#define API_CONFLICT 409

/* Names and values in turn; a pair whose value is NULL is left out. */
#define QUERY(...) ((const char *const[]){__VA_ARGS__, NULL})

struct api_request {
    const char *method; /* NULL for GET */
    const char *const *query;
    const cJSON *body;
    struct span bytes; /* the body, where that is not JSON */
};

#define API_GET(...) ((struct api_request){.query = QUERY(__VA_ARGS__)})
#define API_POST(json) ((struct api_request){.method = "POST", .body = (json)})

/*
 * Call api_close whether or not it succeeds. --database-url goes before the setting "url". On the local stack the
 * command acts as login.
 */
int api_open(struct api *api, const struct call *call, enum login login, struct error *err);
void api_close(struct api *api);

/* Appends the answer's body. For an error, err->number is its HTTP status, negated, and err->code its reason code. */
int api_fetch(struct api *api, struct api_request request, const char *path, struct buf *answer, struct error *err);

/* The same for an answer in JSON. NULL on error. */
cJSON *api_call(struct api *api, struct api_request request, struct error *err, const char *path_format, ...)
    PRINTF(4, 5);

/*
 * Returns the id of the run that a word names: its id, the start of its id, or "last", which is always the caller's
 * own, whatever else the caller may read. The caller frees it.
 */
char *api_find_run(struct api *api, const char *word, struct error *err);

/* Connects as a user, finds the run that the first operand names, and returns what act does. */
int api_with_run(const struct call *call,
                 int (*act)(struct api *api, const struct call *call, const char *run_id, struct error *err),
                 struct error *err);

/* Prints an answer as JSON, and frees it. Returns -1 for NULL. */
int api_print(cJSON *answer);
