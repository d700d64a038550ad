#include "common/webhook.h"

#include "common/clock.h"
#include "common/http.h"

#define TRIES 3
#define RETRY_MS 500
#define REPLY_MAX_BYTES (1 << 20)

int webhook_send(const struct config *config, const char *event, const char *text, const cJSON *detail,
                 struct error *err)
{
    struct http_request request = {.method = "POST", .url = config->webhook_url, .most_bytes = REPLY_MAX_BYTES};
    AUTO_JSON *message = cJSON_CreateObject();
    AUTO_FREE char *body = NULL;
    int status = -1;

    if (!config->webhook_url)
        return 0;
    cJSON_AddStringToObject(message, "event", event);
    cJSON_AddStringToObject(message, "text", text);
    cJSON_AddItemToObject(message, "detail", cJSON_Duplicate(detail, true));
    body = json_print(message);
    request.body = span_of(body);
    strings_add(&request.headers, "Content-Type: application/json");
    for (int64_t tried = 0; tried < TRIES && status / 100 != 2; tried++) {
        AUTO_BUF reply = {0};

        clock_sleep_ms(tried * RETRY_MS);
        status = http_send(&request, &reply, err);
    }
    strings_free(&request.headers);
    http_end_thread();
    if (status / 100 == 2)
        return 0;
    if (status >= 0)
        error_set(err, "it answered %d", status);
    return error_wrap(err, "could not call the webhook");
}
