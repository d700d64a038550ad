#include "executor/engine/docker_api.h"

#include "common/http.h"
#include "common/text.h"

#include <string.h>

#define OLDEST_API "1.41" /* Docker 20.10 */
#define NEWEST_API "1.44" /* the newest of Docker 25, and the oldest of Docker 29 */
#define CALL_TIMEOUT_S 60
#define IMPORT_TIMEOUT_S 3600
#define REPLY_MAX_BYTES (64 << 20)

static int send_request(const struct docker *docker, const char *path, struct http_request *request, struct buf *reply,
                        struct error *err)
{
    AUTO_FREE char *url = mem_printf("http://docker%s%s", docker->api, path);
    AUTO_JSON *error_body = NULL;
    const char *message;
    int status;

    request->url = url;
    request->unix_socket = docker->socket;
    request->most_bytes = REPLY_MAX_BYTES;
    status = http_send(request, reply, err);
    request->url = NULL;
    strings_free(&request->headers);
    http_end_thread();
    if (status < 0)
        return error_wrap(err, "Docker does not answer at %s", docker->socket);
    if (status >= 400) {
        error_body = json_parse(reply->data, err);
        message = json_string(error_body, "message");
        error_set(err, "Docker answered %d: %.600s", status, message ? message : reply->data);
    }
    return status;
}

int docker_call(const struct docker *docker, const char *method, const char *path, const cJSON *body, cJSON **answer,
                struct error *err)
{
    AUTO_FREE char *text = body ? json_print(body) : NULL;
    struct http_request request = {.method = method, .body = span_of(text), .timeout_s = CALL_TIMEOUT_S};
    AUTO_BUF reply = {0};
    struct error ignored;
    int status;

    if (body)
        strings_add(&request.headers, "Content-Type: application/json");
    status = send_request(docker, path, &request, &reply, err);
    if (answer)
        *answer = status < 0 ? NULL : json_parse(reply.data, &ignored);
    return status;
}

int docker_open(struct docker *docker, const char *socket, struct error *err)
{
    AUTO_JSON *answer = NULL;
    const char *newest, *version;

    *docker = (struct docker){0};
    if (strlen(socket) >= sizeof docker->socket)
        return error_set(err, "docker_socket is longer than %zu bytes", sizeof docker->socket - 1);
    text_copy(docker->socket, sizeof docker->socket, socket);
    if (docker_call(docker, "GET", "/version", NULL, &answer, err) != 200)
        return error_hint(err, "Start Docker (systemctl start docker), or set \"docker_socket\" to its socket.");
    newest = json_string(answer, "ApiVersion");
    version = json_string(answer, "Version");
    if (!newest || !version || strverscmp(newest, OLDEST_API) < 0) {
        error_set(err, "the Docker at %s is too old", socket);
        return error_hint(err, "Use Docker 20.10 or later.");
    }
    snprintf(docker->api, sizeof docker->api, "/v%.8s", strverscmp(newest, NEWEST_API) < 0 ? newest : NEWEST_API);
    text_copy(docker->version, sizeof docker->version, version);
    return 0;
}

int docker_import(const struct docker *docker, const char *reference, int fd, struct error *err)
{
    AUTO_FREE char *path = mem_printf("/images/create?fromSrc=-&repo=%s", reference);
    struct http_request request = {.method = "POST", .upload = &fd, .timeout_s = IMPORT_TIMEOUT_S};
    AUTO_BUF reply = {0};
    struct span rest;

    if (send_request(docker, path, &request, &reply, err) != 200)
        return -1;
    /* A failure that comes after the status is one of the lines of progress. */
    rest = buf_span(&reply);
    for (struct span line; span_next_line(&rest, &line);) {
        AUTO_FREE char *text = span_string(line);
        AUTO_JSON *progress = json_parse(text, err);

        if (json_string(progress, "error"))
            return error_set(err, "Docker could not import it: %.600s", json_string(progress, "error"));
    }
    return 0;
}

int docker_attach(const struct docker *docker, const char *container, struct error *err)
{
    AUTO_FREE char *url =
        mem_printf("http://docker%s/containers/%s/attach?stream=1&stdin=1&stdout=1&stderr=1", docker->api, container);
    struct http_request request = {
        .method = "POST", .url = url, .unix_socket = docker->socket, .timeout_s = CALL_TIMEOUT_S};
    int fd;

    strings_add(&request.headers, "Connection: Upgrade");
    strings_add(&request.headers, "Upgrade: tcp");
    fd = http_upgrade(&request, err);
    strings_free(&request.headers);
    return fd < 0 ? error_wrap(err, "could not attach to it through Docker") : fd;
}

int docker_remove(const struct docker *docker, const char *container, struct error *err)
{
    AUTO_FREE char *removal = mem_printf("/containers/%s?force=1", container);
    AUTO_FREE char *waiting = mem_printf("/containers/%s/wait?condition=removed", container);
    int status = docker_call(docker, "DELETE", removal, NULL, NULL, err);

    if (status == 409) /* Docker is removing it already */
        status = docker_call(docker, "POST", waiting, NULL, NULL, err);
    return status == 200 || status == 204 || status == 404 ? 0 : -1;
}
