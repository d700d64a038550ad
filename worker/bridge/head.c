#include "bridge/head.h"

#include "bridge/envelope.h"
#include "bridge/server.h"
#include "common/assets.h"
#include "common/text.h"

#include <string.h>

struct builder {
    cJSON *envelope;
    bool valid;
};

struct reply head_too_large(const struct config *config)
{
    AUTO_FREE char *message =
        mem_printf("the body is above the limit of %d MiB (bridge_body_mb)", (int)config->bridge_body_mb);

    return reply_failure(MHD_HTTP_CONTENT_TOO_LARGE, "body_too_large", message);
}

static enum MHD_Result add_value(void *owner, enum MHD_ValueKind kind, const char *name, size_t name_length,
                                 const char *value, size_t length)
{
    struct builder *builder = owner;

    builder->valid =
        kind == MHD_HEADER_KIND
            ? envelope_add_header(builder->envelope, name, value ? value : "")
            : envelope_add_argument(builder->envelope, (struct span){name, name_length}, (struct span){value, length});
    return builder->valid ? MHD_YES : MHD_NO;
}

static cJSON *build_envelope(struct MHD_Connection *connection, const char *method, const char *path)
{
    struct builder builder = {envelope_new(method, path, peer_address(peer_of(connection))), true};

    if (builder.envelope)
        MHD_get_connection_values_n(connection, MHD_HEADER_KIND | MHD_GET_ARGUMENT_KIND, add_value, &builder);
    if (!builder.valid)
        json_release(&builder.envelope);
    return builder.envelope;
}

static struct reply preflight(void)
{
    struct reply reply = reply_with(MHD_HTTP_NO_CONTENT, NULL, span_of(""));

    MHD_add_response_header(reply.response, "Access-Control-Allow-Methods", "GET, POST, PUT, PATCH");
    MHD_add_response_header(reply.response, "Access-Control-Allow-Headers", "Authorization, *");
    MHD_add_response_header(reply.response, "Access-Control-Max-Age", "600");
    return reply;
}

struct head head_read(const struct config *config, struct MHD_Connection *connection, const char *method,
                      const char *path, struct reply *reply)
{
    const char *origin = server_header(connection, "Origin"), *size = server_header(connection, "Content-Length");
    struct head head = {.origin = origin, .is_chunked = server_header(connection, "Transfer-Encoding")};
    int64_t bytes = 0;

    head.body_bytes = size && !text_number(size, 0, INT64_MAX, &bytes) ? SIZE_MAX : (size_t)bytes;
    if (origin && !envelope_origin_is_listed(origin, config->bridge_origins) &&
        !envelope_origin_is_listed(origin, config->dashboard_url)) {
        head.origin = NULL;
        *reply = reply_failure(MHD_HTTP_FORBIDDEN, "origin_not_allowed", "that origin is not among bridge_origins");
    } else if (head.body_bytes > (size_t)config->bridge_body_mb << 20) {
        *reply = head_too_large(config);
    } else if (origin && strcmp(method, "OPTIONS") == 0) {
        *reply = preflight();
    } else if (strcmp(path, "/openapi.json") == 0 && strcmp(method, "GET") == 0) {
        *reply = reply_with(MHD_HTTP_OK, NULL, span_of(asset_text("docs/openapi.json")));
        MHD_add_response_header(reply->response, "Content-Type", "application/json");
    } else if (strcmp(path, "/livez") == 0 && (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0)) {
        *reply = reply_with(MHD_HTTP_OK, NULL, span_of("{\"status\": \"ok\"}"));
        MHD_add_response_header(reply->response, "Content-Type", "application/json");
    } else {
        head.envelope = build_envelope(connection, method, path);
        if (!head.envelope)
            *reply = reply_failure(MHD_HTTP_BAD_REQUEST, "malformed_request",
                                   "the path, the query or a header is not text, or is too long");
    }
    return head;
}
