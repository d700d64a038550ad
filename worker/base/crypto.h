/* Digests, randomness and encodings, from OpenSSL. */
#pragma once

#include "base/buf.h"

#define SHA256_BYTES 32
#define SHA256_HEX_SIZE 65
#define UUID_SIZE 37
#define SALT_BYTES 16

/* The SHA-256 of the parts, one after another. */
void crypto_sha256(const struct span *parts, size_t count, unsigned char out[SHA256_BYTES]);
void crypto_sha256_hex(const struct span *parts, size_t count, char out[SHA256_HEX_SIZE]);

/* out holds 2 * length + 1. */
void crypto_hex(const void *data, size_t length, char *out);

/* The caller frees the result. */
char *crypto_base64(struct span bytes);

/* 192 random bits as hex. The caller frees it. */
char *crypto_secret(void);

void crypto_uuid(char out[UUID_SIZE]);

/* Writes 16 bytes in a UUID's usual form. */
void crypto_format_uuid(const void *bytes, char out[UUID_SIZE]);
