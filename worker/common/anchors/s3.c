#include "common/anchors/s3.h"

#include "common/anchors/aws.h"
#include "common/anchors/xml.h"
#include "common/crypto.h"
#include "common/http.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LISTING_MAX_BYTES (8 << 20)
#define REPLY_MAX_BYTES 65536
#define SECONDS_PER_DAY 86400

struct bucket {
    char *url;    /* with no "/" at its end */
    char *prefix; /* "", or ending in "/" */
    char *sigv4;
    struct aws_credentials credentials;
};

#define AUTO_BUCKET __attribute__((cleanup(close_bucket))) struct bucket

static void close_bucket(struct bucket *bucket)
{
    free(bucket->url);
    free(bucket->prefix);
    free(bucket->sigv4);
    aws_credentials_free(&bucket->credentials);
}

static int open_bucket(const struct config *config, struct bucket *bucket, struct error *err)
{
    const char *endpoint = aws_endpoint("S3"), *name, *prefix;
    AUTO_FREE char *region = aws_region();
    int length;

    if (!span_starts(span_of(config->anchor_url), "s3://"))
        return error_set(err, "anchor_url must be s3://BUCKET/PREFIX, or a folder's absolute path");
    name = config->anchor_url + strlen("s3://");
    length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    if (length == 0 || (name[length] && name[length] != '/'))
        return error_set(err, "anchor_url does not name a bucket");
    prefix = name + length + (name[length] == '/');
    bucket->prefix = mem_printf("%s%s", prefix, !prefix[0] || span_ends(span_of(prefix), "/") ? "" : "/");
    bucket->sigv4 = mem_printf("aws:amz:%s:s3", region);
    /* S3's wildcard certificate does not cover a bucket with a dot in its name, so such a name goes in the path. */
    if (endpoint)
        bucket->url =
            mem_printf("%.*s/%.*s", (int)strlen(endpoint) - span_ends(span_of(endpoint), "/"), endpoint, length, name);
    else if (memchr(name, '.', (size_t)length))
        bucket->url = mem_printf("https://s3.%s.amazonaws.com/%.*s", region, length, name);
    else
        bucket->url = mem_printf("https://%.*s.s3.%s.amazonaws.com", length, name, region);
    return aws_credentials_find(&bucket->credentials, err);
}

/*
 * Takes ownership of the request's headers. libcurl 7 signs the path and the query as they stand, so the caller must
 * escape and sort them. It does not add the body's digest, so that is done here.
 */
static int send_signed(const struct bucket *bucket, struct http_request request, struct buf *reply, struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    AUTO_JSON *failure = NULL;
    int status;

    crypto_sha256_hex(&request.body, 1, digest);
    strings_adopt(&request.headers, mem_printf("x-amz-content-sha256: %s", digest));
    if (bucket->credentials.token)
        strings_adopt(&request.headers, mem_printf("x-amz-security-token: %s", bucket->credentials.token));
    request.sigv4 = bucket->sigv4;
    request.key_id = bucket->credentials.key_id;
    request.secret = bucket->credentials.secret;
    status = http_send(&request, reply, err);
    strings_free(&request.headers);
    if (status < 0 || status == 200)
        return status < 0 ? -1 : 0;
    failure = xml_parse(buf_span(reply));
    return error_set(err, "S3 answered %d: %.200s", status,
                     json_string(failure, "Message") ? json_string(failure, "Message") : "no reason given");
}

static void add_object_url(struct buf *url, const struct bucket *bucket, const char *name)
{
    buf_printf(url, "%s/", bucket->url);
    http_escape(url, bucket->prefix, true);
    http_escape(url, name, true);
}

int s3_put(const struct config *config, const char *name, struct span note, struct error *err)
{
    struct http_request request = {.method = "PUT", .body = note, .most_bytes = REPLY_MAX_BYTES};
    time_t until = time(NULL) + config->anchor_retain_days * SECONDS_PER_DAY;
    AUTO_FREE char *checksum = crypto_md5_base64(note);
    AUTO_BUCKET bucket = {0};
    AUTO_BUF reply = {0};
    AUTO_BUF url = {0};
    char date[32];
    struct tm utc;

    if (open_bucket(config, &bucket, err) < 0)
        return -1;
    add_object_url(&url, &bucket, name);
    request.url = url.data;
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&until, &utc));
    strings_add(&request.headers, "Content-Type: text/plain");
    strings_adopt(&request.headers, mem_printf("Content-MD5: %s", checksum));
    strings_add(&request.headers, "x-amz-object-lock-mode: COMPLIANCE");
    strings_adopt(&request.headers, mem_printf("x-amz-object-lock-retain-until-date: %s", date));
    return send_signed(&bucket, request, &reply, err);
}

static int visit_version(const struct bucket *bucket, const cJSON *entry, anchor_visit *visit, void *owner,
                         struct error *err)
{
    const char *key = json_string(entry, "Key"), *version = json_string(entry, "VersionId"),
               *size = json_string(entry, "Size");
    struct anchor anchor = {.deleted = strcmp(entry->string, "DeleteMarker") == 0};
    AUTO_BUF note = {0};
    AUTO_BUF url = {0};

    if (!key || !version || !span_starts(span_of(key), bucket->prefix))
        return error_set(err, "S3's listing is malformed");
    anchor.name = key + strlen(bucket->prefix);
    if (!span_ends(span_of(key), ANCHOR_SUFFIX) || strchr(anchor.name, '/'))
        return 0;
    add_object_url(&url, bucket, anchor.name);
    buf_printf(&url, "?versionId=");
    http_escape(&url, version, false);
    /* An object that is too large is visited with an empty note, which the verifier reports as a bad anchor. */
    if (size && strtoll(size, NULL, 10) <= ANCHOR_MAX_BYTES && !anchor.deleted &&
        send_signed(bucket, (struct http_request){.method = "GET", .url = url.data, .most_bytes = ANCHOR_MAX_BYTES},
                    &note, err) < 0)
        return -1;
    anchor.note = buf_span(&note);
    return visit(owner, &anchor, err);
}

static cJSON *list_page(const struct bucket *bucket, const char *key_marker, const char *version_marker,
                        struct error *err)
{
    const char *const query[][2] = {
        {"key-marker", key_marker}, {"prefix", bucket->prefix}, {"version-id-marker", version_marker}};
    AUTO_BUF reply = {0};
    AUTO_BUF url = {0};
    cJSON *page;

    buf_printf(&url, "%s/?", bucket->url);
    for (size_t i = 0; i < COUNT(query); i++)
        if (query[i][1] && query[i][1][0]) {
            buf_printf(&url, "%s=", query[i][0]);
            http_escape(&url, query[i][1], false);
            buf_printf(&url, "&");
        }
    buf_printf(&url, "versions=");
    if (send_signed(bucket, (struct http_request){.method = "GET", .url = url.data, .most_bytes = LISTING_MAX_BYTES},
                    &reply, err) < 0)
        return NULL;
    page = xml_parse(buf_span(&reply));
    if (!json_string(page, "IsTruncated")) {
        error_set(err, "S3's listing is malformed");
        json_release(&page);
    }
    return page;
}

/*
 * Object Lock protects a version, but not its key from being overwritten or hidden by a delete marker. So every version
 * and marker is visited.
 */
int s3_each(const struct config *config, const char *after, anchor_visit *visit, void *owner, struct error *err)
{
    AUTO_BUCKET bucket = {0};
    AUTO_FREE char *marker = NULL;
    AUTO_JSON *page = NULL;

    if (open_bucket(config, &bucket, err) < 0)
        return -1;
    marker = after[0] ? mem_printf("%s%s", bucket.prefix, after) : NULL;
    for (page = list_page(&bucket, marker, NULL, err); page;) {
        AUTO_JSON *current = page;
        const cJSON *entry;

        page = NULL;
        cJSON_ArrayForEach (entry, current)
            if ((strcmp(entry->string, "Version") == 0 || strcmp(entry->string, "DeleteMarker") == 0) &&
                visit_version(&bucket, entry, visit, owner, err) < 0)
                return -1;
        if (!span_is(span_of(json_string(current, "IsTruncated")), "true"))
            return 0;
        if (span_of(json_string(current, "NextKeyMarker")).length == 0)
            return error_set(err, "S3's listing is malformed");
        page =
            list_page(&bucket, json_string(current, "NextKeyMarker"), json_string(current, "NextVersionIdMarker"), err);
    }
    return -1;
}
