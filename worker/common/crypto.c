#include "common/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECRET_BYTES 24

static _Thread_local struct hasher *thread_hasher;

void crypto_require(int openssl_result)
{
    if (openssl_result != 1) {
        fputs("runmoat: OpenSSL failed\n", stderr);
        abort();
    }
}

struct hasher *hasher_new(void)
{
    EVP_MD_CTX *context = mem_checked(EVP_MD_CTX_new());

    crypto_require(EVP_DigestInit_ex2(context, EVP_sha256(), NULL));
    return (struct hasher *)context;
}

void hasher_begin(struct hasher *hasher, struct span first)
{
    /* With no algorithm named, it keeps the one that it has: looking it up costs more than a short hash. */
    crypto_require(EVP_DigestInit_ex2((EVP_MD_CTX *)hasher, NULL, NULL));
    hasher_add(hasher, first);
}

void hasher_add(struct hasher *hasher, struct span bytes)
{
    crypto_require(EVP_DigestUpdate((EVP_MD_CTX *)hasher, bytes.data, bytes.length));
}

void hasher_finish_hex(struct hasher *hasher, char out[SHA256_HEX_SIZE])
{
    unsigned char digest[SHA256_BYTES];

    crypto_require(EVP_DigestFinal_ex((EVP_MD_CTX *)hasher, digest, NULL));
    crypto_hex(digest, sizeof digest, out);
}

void hasher_free(struct hasher *hasher)
{
    EVP_MD_CTX_free((EVP_MD_CTX *)hasher);
}

void crypto_sha256(const struct span *parts, size_t count, unsigned char out[SHA256_BYTES])
{
    struct hasher *hasher = thread_hasher ? thread_hasher : (thread_hasher = hasher_new());

    hasher_begin(hasher, (struct span){0});
    for (size_t i = 0; i < count; i++)
        hasher_add(hasher, parts[i]);
    crypto_require(EVP_DigestFinal_ex((EVP_MD_CTX *)hasher, out, NULL));
}

void crypto_end_thread(void)
{
    hasher_free(thread_hasher);
    thread_hasher = NULL;
}

void crypto_sha256_hex(const struct span *parts, size_t count, char out[SHA256_HEX_SIZE])
{
    unsigned char digest[SHA256_BYTES];

    crypto_sha256(parts, count, digest);
    crypto_hex(digest, sizeof digest, out);
}

void crypto_hex(const void *data, size_t length, char *out)
{
    const unsigned char *bytes = data;

    for (size_t i = 0; i < length; i++) {
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *out = '\0';
}

char *crypto_base64(struct span bytes)
{
    char *text = mem_zeroed((bytes.length + 2) / 3 * 4 + 1);

    EVP_EncodeBlock((unsigned char *)text, (const unsigned char *)bytes.data, (int)bytes.length);
    return text;
}

char *crypto_secret(void)
{
    unsigned char bytes[SECRET_BYTES];
    char *text = mem_zeroed(2 * sizeof bytes + 1);

    crypto_require(RAND_bytes(bytes, sizeof bytes));
    crypto_hex(bytes, sizeof bytes, text);
    return text;
}

void crypto_format_uuid(const void *bytes, char out[UUID_SIZE])
{
    char hex[2 * UUID_BYTES + 1];

    crypto_hex(bytes, UUID_BYTES, hex);
    snprintf(out, UUID_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
}

void crypto_uuid(char out[UUID_SIZE])
{
    unsigned char bytes[UUID_BYTES];

    crypto_require(RAND_bytes(bytes, sizeof bytes));
    /* RFC 4122: version 4, and variant 1. */
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    crypto_format_uuid(bytes, out);
}

/* "-fips" allows MD5 and SHA-1 on a FIPS host. S3 and WebSocket require them, and not for security. */
static char *weak_digest_base64(const char *name, struct span bytes)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    size_t length = 0;

    crypto_require(EVP_Q_digest(NULL, name, "-fips", bytes.data, bytes.length, digest, &length));
    return crypto_base64((struct span){(const char *)digest, length});
}

char *crypto_md5_base64(struct span bytes)
{
    return weak_digest_base64("MD5", bytes);
}

char *crypto_sha1_base64(struct span bytes)
{
    return weak_digest_base64("SHA1", bytes);
}

bool crypto_unbase64_into(struct span text, struct buf *out)
{
    size_t padding = span_ends(text, "==") ? 2 : span_ends(text, "=");
    size_t length = text.length < 4 ? 0 : text.length / 4 * 3 - padding;
    AUTO_FREE unsigned char *bytes = mem_zeroed(length + 1);

    if (!crypto_unbase64(text, bytes, length))
        return false;
    buf_append(out, bytes, length);
    return true;
}

bool crypto_unhex(const char *hex, unsigned char *out, size_t length)
{
    return hex && strlen(hex) == 2 * length && strspn(hex, "0123456789abcdef") == 2 * length &&
           OPENSSL_hexstr2buf_ex(out, length, NULL, hex, '\0') == 1;
}

bool crypto_unbase64(struct span text, unsigned char *out, size_t length)
{
    AUTO_FREE unsigned char *decoded = mem_zeroed(length + 3);
    AUTO_FREE char *again = NULL;

    if (text.length != (length + 2) / 3 * 4 ||
        EVP_DecodeBlock(decoded, (const unsigned char *)text.data, (int)text.length) < 0)
        return false;
    memcpy(out, decoded, length);
    again = crypto_base64((struct span){(const char *)out, length});
    return span_is(text, again);
}

bool crypto_parse_uuid(const char *text, unsigned char out[UUID_BYTES])
{
    char again[UUID_SIZE];
    size_t length = 0;

    if (!text || OPENSSL_hexstr2buf_ex(out, UUID_BYTES, &length, text, '-') != 1 || length != UUID_BYTES)
        return false;
    crypto_format_uuid(out, again);
    return strcmp(again, text) == 0;
}
