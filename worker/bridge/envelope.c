#include "bridge/envelope.h"

#include "common/text.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define KEY_PREFIX "/k/"
#define CURSOR_PARTS 4
#define CURSOR_DIGITS 9

static const char *const passed_headers[] = {"mcp-protocol-version", "mcp-method", "mcp-name", "mcp-session-id"};

cJSON *envelope_new(const char *method, const char *path, const char *client)
{
    const char *after_key = span_starts(span_of(path), KEY_PREFIX) ? strchr(path + strlen(KEY_PREFIX), '/') : NULL;
    AUTO_FREE char *key = NULL;
    cJSON *envelope;

    if (!text_is_plain(span_of(method)) || !text_is_plain(span_of(path)))
        return NULL;
    envelope = cJSON_CreateObject();
    cJSON_AddStringToObject(envelope, "method", strcmp(method, "HEAD") == 0 ? "GET" : method);
    cJSON_AddStringToObject(envelope, "path", after_key ? after_key : path);
    if (after_key) {
        key = span_string((struct span){path + strlen(KEY_PREFIX), (size_t)(after_key - path) - strlen(KEY_PREFIX)});
        cJSON_AddStringToObject(envelope, "secret", key);
    }
    cJSON_AddStringToObject(envelope, "client", client);
    cJSON_AddObjectToObject(envelope, "query");
    cJSON_AddObjectToObject(envelope, "headers");
    return envelope;
}

static void replace(cJSON *object, const char *name, const char *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    cJSON_AddStringToObject(object, name, value);
}

bool envelope_add_argument(cJSON *envelope, struct span name, struct span value)
{
    AUTO_FREE char *key = span_string(name);
    AUTO_FREE char *text = span_string(value.data ? value : span_of(""));

    if (!text_is_valid(name) || !text_is_valid(value))
        return false;
    if (strcasecmp(key, "x-auth-token") == 0)
        return envelope_add_header(envelope, key, text);
    replace(json_get(envelope, "query"), key, text);
    return true;
}

static const char *without_scheme(const char *value)
{
    size_t length = strlen("Bearer ");

    return strncasecmp(value, "Bearer ", length) == 0 ? value + length + strspn(value + length, " ") : value;
}

bool envelope_add_header(cJSON *envelope, const char *name, const char *value)
{
    cJSON *object = envelope;
    const char *member = NULL;

    if (strcasecmp(name, "authorization") == 0 || strcasecmp(name, "x-auth-token") == 0) {
        member = json_get(envelope, "secret") ? NULL : "secret";
        value = without_scheme(value);
    } else if (strcasecmp(name, "runmoat-write-secret") == 0) {
        member = "write_secret";
    }
    for (size_t i = 0; i < COUNT(passed_headers); i++)
        if (strcasecmp(name, passed_headers[i]) == 0) {
            object = json_get(envelope, "headers");
            member = passed_headers[i];
        }
    if (member && (!text_is_plain(span_of(value)) || strlen(value) > SECRET_MAX_BYTES))
        return false;
    if (member)
        replace(object, member, value);
    return true;
}

bool envelope_origin_is_listed(const char *origin, const char *list)
{
    while (list && *(list += strspn(list, " ,"))) {
        size_t length = strcspn(list, " ,"), kept = length - (list[length - 1] == '/');

        if (kept > 0 && strlen(origin) == kept && strncasecmp(origin, list, kept) == 0)
            return true;
        list += length;
    }
    return false;
}

bool envelope_stream_of(const char *path, char run_id[UUID_SIZE])
{
    static const char before[] = "/v1/runs/", after[] = "/stream";
    unsigned char bytes[UUID_BYTES];

    if (strlen(path) != strlen(before) + UUID_SIZE - 1 + strlen(after) || !span_starts(span_of(path), before) ||
        !span_ends(span_of(path), after))
        return false;
    for (size_t i = 0; i < UUID_SIZE - 1; i++)
        run_id[i] = (char)tolower((unsigned char)path[strlen(before) + i]);
    run_id[UUID_SIZE - 1] = '\0';
    return crypto_parse_uuid(run_id, bytes);
}

bool envelope_is_cursor(const char *text)
{
    for (int part = 1; part <= CURSOR_PARTS; part++) {
        size_t digits = strspn(text, "0123456789");

        if (digits < 1 || digits > CURSOR_DIGITS || text[digits] != (part < CURSOR_PARTS ? '.' : '\0'))
            return false;
        text += digits + (part < CURSOR_PARTS);
    }
    return true;
}

char *envelope_first_message(struct span message)
{
    static const char *const names[] = {"token", "key", "authorization"};
    AUTO_FREE char *text = span_string(message);
    struct error ignored;
    AUTO_JSON *object = text[0] == '{' ? json_parse(text, &ignored) : NULL;
    const char *secret = text[0] == '{' ? NULL : text;

    for (size_t i = 0; i < COUNT(names) && !secret; i++)
        secret = json_string(object, names[i]);
    if (!secret || !text_is_valid(message) || !text_is_plain(span_of(secret)) || strlen(secret) > SECRET_MAX_BYTES)
        return NULL;
    return mem_string(without_scheme(secret));
}
