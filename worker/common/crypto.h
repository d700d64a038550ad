/* Digests, randomness and encodings, from OpenSSL. */
#pragma once

#include "common/buf.h"

#define SHA256_BYTES 32
#define SHA256_HEX_SIZE 65
#define UUID_SIZE 37
#define UUID_BYTES 16
#define SALT_BYTES 16

/* The SHA-256 of the parts, one after another. */
void crypto_sha256(const struct span *parts, size_t count, unsigned char out[SHA256_BYTES]);
void crypto_sha256_hex(const struct span *parts, size_t count, char out[SHA256_HEX_SIZE]);

/* Frees what the two above keep for the calling thread. */
void crypto_end_thread(void);

/* A SHA-256 that is fed in pieces, and can be begun again. */
struct hasher;

struct hasher *hasher_new(void);
void hasher_begin(struct hasher *hasher, struct span first);
void hasher_add(struct hasher *hasher, struct span bytes);
void hasher_finish_hex(struct hasher *hasher, char out[SHA256_HEX_SIZE]);
void hasher_free(struct hasher *hasher);

/* Ends the process unless an OpenSSL call that cannot fail on good arguments returned 1. */
void crypto_require(int openssl_result);

/* The checksum that S3 asks for with Object Lock. The caller frees it. */
char *crypto_md5_base64(struct span bytes);

/* For a WebSocket's handshake. The caller frees it. */
char *crypto_sha1_base64(struct span bytes);

/* Appends the bytes that base64 stands for. False if it is malformed. */
bool crypto_unbase64_into(struct span text, struct buf *out);

/* Each is false unless the text, which may be NULL, is the canonical encoding of exactly that many bytes. */
bool crypto_unhex(const char *hex, unsigned char *out, size_t length);
bool crypto_unbase64(struct span text, unsigned char *out, size_t length);
bool crypto_parse_uuid(const char *text, unsigned char out[UUID_BYTES]);

/* out holds 2 * length + 1. */
void crypto_hex(const void *data, size_t length, char *out);

/* The caller frees the result. */
char *crypto_base64(struct span bytes);

/* 192 random bits as hex. The caller frees it. */
char *crypto_secret(void);

void crypto_uuid(char out[UUID_SIZE]);

/* Writes 16 bytes in a UUID's usual form. */
void crypto_format_uuid(const void *bytes, char out[UUID_SIZE]);
