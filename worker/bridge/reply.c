#include "bridge/reply.h"

struct reply reply_with(unsigned status, const cJSON *headers, struct span body)
{
    struct reply reply = {
        status, mem_checked(MHD_create_response_from_buffer(body.length, (void *)body.data, MHD_RESPMEM_MUST_COPY))};
    const cJSON *header;

    cJSON_ArrayForEach (header, headers)
        if (cJSON_IsString(header))
            MHD_add_response_header(reply.response, header->string, header->valuestring);
    return reply;
}

struct reply reply_failure(unsigned status, const char *reason_code, const char *message)
{
    const char *code = status == MHD_HTTP_BAD_REQUEST           ? "bad_request"
                       : status == MHD_HTTP_FORBIDDEN           ? "forbidden"
                       : status == MHD_HTTP_CONTENT_TOO_LARGE   ? "too_large"
                       : status == MHD_HTTP_TOO_MANY_REQUESTS   ? "limit_reached"
                       : status == MHD_HTTP_SERVICE_UNAVAILABLE ? "unavailable"
                                                                : "internal";
    AUTO_FREE char *body = mem_printf("{\"error\": {\"code\": \"%s\", \"reason_code\": \"%s\", \"message\": \"%s\"}}",
                                      code, reason_code, message);
    struct reply reply = reply_with(status, NULL, span_of(body));

    MHD_add_response_header(reply.response, "Content-Type", "application/json");
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE || status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(reply.response, "Retry-After", "1");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS)
        MHD_add_response_header(reply.response, "Connection", "close");
    return reply;
}

enum MHD_Result reply_send(struct reply *reply, struct MHD_Connection *connection, const char *origin)
{
    static const char *const common_headers[][2] = {{"Cache-Control", "no-store"},
                                                    {"X-Content-Type-Options", "nosniff"},
                                                    {"Content-Security-Policy", "default-src 'none'; sandbox"}};
    enum MHD_Result result;

    for (size_t i = 0; i < COUNT(common_headers); i++)
        MHD_add_response_header(reply->response, common_headers[i][0], common_headers[i][1]);
    if (origin) {
        MHD_add_response_header(reply->response, "Access-Control-Allow-Origin", origin);
        MHD_add_response_header(reply->response, "Access-Control-Expose-Headers",
                                "Mcp-Session-Id, Retry-After, Runmoat-Notice");
    }
    result = MHD_queue_response(connection, reply->status, reply->response);
    MHD_destroy_response(reply->response);
    reply->response = NULL;
    return result;
}
