#include "base/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>

static void require(int openssl_result)
{
    if (openssl_result != 1) {
        fputs("runmoat: OpenSSL failed\n", stderr);
        abort();
    }
}

void crypto_sha256(const struct span *parts, size_t count, unsigned char out[SHA256_BYTES])
{
    /* Looking the algorithm up and making a context cost more than hashing a short message. */
    static EVP_MD *algorithm;
    static EVP_MD_CTX *context;

    if (!context) {
        algorithm = mem_checked(EVP_MD_fetch(NULL, "SHA256", NULL));
        context = mem_checked(EVP_MD_CTX_new());
    }
    require(EVP_DigestInit_ex(context, algorithm, NULL));
    for (size_t i = 0; i < count; i++)
        require(EVP_DigestUpdate(context, parts[i].data, parts[i].length));
    require(EVP_DigestFinal_ex(context, out, NULL));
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
    unsigned char bytes[24];
    char *text = mem_zeroed(2 * sizeof bytes + 1);

    require(RAND_bytes(bytes, sizeof bytes));
    crypto_hex(bytes, sizeof bytes, text);
    return text;
}

void crypto_format_uuid(const void *bytes, char out[UUID_SIZE])
{
    char hex[33];

    crypto_hex(bytes, 16, hex);
    snprintf(out, UUID_SIZE, "%.8s-%.4s-%.4s-%.4s-%.12s", hex, hex + 8, hex + 12, hex + 16, hex + 20);
}

void crypto_uuid(char out[UUID_SIZE])
{
    unsigned char bytes[16];

    require(RAND_bytes(bytes, sizeof bytes));
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    crypto_format_uuid(bytes, out);
}
