#include "net/http.h"

#include <curl/curl.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* One for each thread, so that its connection is used again. */
static _Thread_local CURL *curl;

struct sink {
    struct buf *reply;
    size_t most_bytes;
};

static size_t receive(char *data, size_t size, size_t count, void *owner)
{
    struct sink *sink = owner;

    if (sink->reply->length + count > sink->most_bytes)
        return 0;
    buf_append(sink->reply, data, count);
    return count;
}

static size_t supply(char *data, size_t size, size_t count, void *fd)
{
    ssize_t got = read(*(const int *)fd, data, count);

    return got < 0 ? CURL_READFUNC_ABORT : (size_t)got;
}

static CURLcode perform(CURL *handle, const struct http_request *request, struct buf *reply, long *status)
{
    struct sink sink = {reply, request->most_bytes};
    struct curl_slist *headers = NULL;
    CURLcode result;

    buf_append(reply, "", 0);
    for (size_t i = 0; i < request->headers.count; i++)
        headers = mem_checked(curl_slist_append(headers, request->headers.items[i]));
    curl_easy_setopt(handle, CURLOPT_URL, request->url);
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, request->link_local ? 2L : request->timeout_s ? request->timeout_s : 10L);
    curl_easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, request->unix_socket);
    curl_easy_setopt(handle, CURLOPT_NOPROXY, request->link_local || request->unix_socket ? "*" : NULL);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(handle, CURLOPT_WRITEDATA, &sink);
    if (request->upload) {
        curl_easy_setopt(handle, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(handle, CURLOPT_READFUNCTION, supply);
        curl_easy_setopt(handle, CURLOPT_READDATA, request->upload);
    } else if (request->body.data) {
        curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE, (long)request->body.length);
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body.data);
    }
    if (request->sigv4) {
        curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, request->sigv4);
        curl_easy_setopt(handle, CURLOPT_USERNAME, request->key_id);
        curl_easy_setopt(handle, CURLOPT_PASSWORD, request->secret);
    }
    result = curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, status);
    curl_slist_free_all(headers);
    return result;
}

int http_send(const struct http_request *request, struct buf *reply, struct error *err)
{
    long status = 0;
    CURLcode result;

    curl = curl ? curl : mem_checked(curl_easy_init());
    curl_easy_reset(curl);
    result = perform(curl, request, reply, &status);
    if (result == CURLE_WRITE_ERROR)
        return error_set(err, "its reply is larger than %zu bytes", request->most_bytes);
    return result == CURLE_OK ? (int)status : error_set(err, "%s", curl_easy_strerror(result));
}

/* libcurl closes its descriptor when it is done with the request. The copy keeps the connection. */
static curl_socket_t open_and_copy(void *copy, curlsocktype purpose, struct curl_sockaddr *address)
{
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

    mem_close(copy);
    *(int *)copy = fcntl(fd, F_DUPFD_CLOEXEC, 3);
    return fd;
}

static size_t stop_after_headers(char *line, size_t size, size_t count, void *unused)
{
    return count <= 2 ? 0 : count;
}

int http_upgrade(const struct http_request *request, struct error *err)
{
    CURL *handle = mem_checked(curl_easy_init());
    AUTO_BUF reply = {0};
    long status = 0;
    CURLcode result;
    int fd = -1;

    curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, open_and_copy);
    curl_easy_setopt(handle, CURLOPT_OPENSOCKETDATA, &fd);
    curl_easy_setopt(handle, CURLOPT_HEADERFUNCTION, stop_after_headers);
    result = perform(handle, request, &reply, &status);
    curl_easy_cleanup(handle);
    if (status == 101 && fd >= 0)
        return fd;
    mem_close(&fd);
    return status ? error_set(err, "it answered %ld", status) : error_set(err, "%s", curl_easy_strerror(result));
}

void http_escape(struct buf *out, const char *text, bool keep_slashes)
{
    char *escaped = mem_checked(curl_easy_escape(NULL, text, 0));

    for (const char *c = escaped; *c; c++) {
        bool slash = keep_slashes && strncmp(c, "%2F", 3) == 0;

        buf_append(out, slash ? "/" : c, 1);
        c += slash ? 2 : 0;
    }
    curl_free(escaped);
}

void http_end_thread(void)
{
    curl_easy_cleanup(curl);
    curl = NULL;
}
