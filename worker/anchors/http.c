#include "anchors/http.h"

#include <curl/curl.h>
#include <string.h>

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

int http_send(const struct http_request *request, struct buf *reply, struct error *err)
{
    struct sink sink = {reply, request->most_bytes};
    struct curl_slist *headers = NULL;
    long status = 0;
    CURLcode result;

    curl = curl ? curl : mem_checked(curl_easy_init());
    curl_easy_reset(curl);
    buf_append(reply, "", 0);
    for (size_t i = 0; i < request->headers.count; i++)
        headers = mem_checked(curl_slist_append(headers, request->headers.items[i]));
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, request->link_local ? 2L : 10L);
    curl_easy_setopt(curl, CURLOPT_NOPROXY, request->link_local ? "*" : NULL);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &sink);
    if (request->body.data) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, (long)request->body.length);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body.data);
    }
    if (request->sigv4) {
        curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, request->sigv4);
        curl_easy_setopt(curl, CURLOPT_USERNAME, request->key_id);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, request->secret);
    }
    result = curl_easy_perform(curl);
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_slist_free_all(headers);
    if (result == CURLE_WRITE_ERROR)
        return error_set(err, "its reply is larger than %zu bytes", request->most_bytes);
    return result == CURLE_OK ? (int)status : error_set(err, "%s", curl_easy_strerror(result));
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
