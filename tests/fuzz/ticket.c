/*
 * Verifying a ticket: none passes without a key's HS256 signature, or for another execution or other job bytes, and
 * its limits are those that were signed. The input is a byte for the part to replace, a byte for the signer, and
 * then the part. The harness signs what it is given, so that the code past the signature is reached.
 *
 * Links: executor/ticket common/crypto
 */
#include "executor/ticket.h"
#include "support/fuzz.h"

#include <openssl/hmac.h>
#include <string.h>

#define EXECUTION "11111111-1111-4111-8111-111111111111"
#define RUN "22222222-2222-4222-8222-222222222222"
#define PRINCIPAL "33333333-3333-4333-8333-333333333333"
#define SALTED_JOB "sixteen of salt.and the job"
#define HEADER(algorithm) "{\"alg\":\"" algorithm "\",\"typ\":\"JWT\"}"

enum part {
    TOKEN,
    HEAD,
    CLAIMS,
    JOB, /* the salt's length, the salt and the job */
    PARTS
};

enum signer {
    OLD_KEY,
    NEW_KEY,
    SHORT_KEY, /* offered to the worker, which must not use it */
    STRANGER,
    OTHER_ALGORITHM,
    UNSIGNED,
    SIGNERS
};

#define NEW_SECRET "the newer key, which has 32 bytes"

static const struct {
    const char *secret, *header;
    const EVP_MD *(*digest)(void);
} signers[SIGNERS] = {
    [OLD_KEY] = {"the older key, which has 32 bytes", HEADER("HS256"), EVP_sha256},
    [NEW_KEY] = {NEW_SECRET, HEADER("HS256"), EVP_sha256},
    [SHORT_KEY] = {"a key that is one byte too shor", HEADER("HS256"), EVP_sha256},
    [STRANGER] = {"a key that no worker was ever given", HEADER("HS256"), EVP_sha256},
    [OTHER_ALGORITHM] = {NEW_SECRET, HEADER("HS512"), EVP_sha512},
    [UNSIGNED] = {NULL, HEADER("none"), NULL},
};

static void put_base64url(struct buf *out, struct span bytes)
{
    AUTO_FREE char *text = crypto_base64(bytes);
    size_t length = strcspn(text, "=");

    for (char *c = text; (c = strpbrk(c, "+/"));)
        *c = *c == '+' ? '-' : '_';
    buf_append(out, text, length);
}

static void append_signature(struct buf *token, enum signer signer)
{
    struct span secret = span_of(signers[signer].secret);
    unsigned char mac[EVP_MAX_MD_SIZE] = {0};
    unsigned length = 0;

    if (secret.data)
        CHECK(HMAC(signers[signer].digest(), secret.data, (int)secret.length, (const unsigned char *)token->data,
                   token->length, mac, &length));
    buf_add(token, span_of("."));
    put_base64url(token, (struct span){(const char *)mac, length});
}

static void put_token(struct buf *token, struct span header, struct span claims, enum signer signer)
{
    put_base64url(token, header);
    buf_add(token, span_of("."));
    put_base64url(token, claims);
    append_signature(token, signer);
}

static bool is_signed_by(const char *token, enum signer signer)
{
    const char *dot = strrchr(token, '.');
    AUTO_BUF again = {0};

    buf_append(&again, token, dot ? (size_t)(dot - token) : 0);
    append_signature(&again, signer);
    return span_is(buf_span(&again), token);
}

static const char *honest_claims(void)
{
    static char *text;

    if (!text) {
        AUTO_JSON *json = limits_to_json(&fuzz_limits);
        AUTO_FREE char *printed = json_print(json);
        char digest[SHA256_HEX_SIZE];

        crypto_sha256_hex(&BYTES(SALTED_JOB), 1, digest);
        text =
            mem_printf("{\"iss\":\"runmoat\",\"aud\":\"runmoat-worker\",\"sub\":\"" EXECUTION "\",\"run\":\"" RUN
                       "\",\"principal\":\"" PRINCIPAL "\",\"isolation\":\"container\",\"job\":\"%s\",\"limits\":%s}",
                       digest, printed);
    }
    return text;
}

static bool says(const cJSON *claims, const char *name, const char *value)
{
    return span_is(span_of(json_string(claims, name)), value);
}

static void check_against_claims(const struct ticket *ticket, struct span text)
{
    AUTO_FREE char *terminated = span_string(text);
    AUTO_JSON *claims = cJSON_Parse(terminated);
    AUTO_JSON *honest = cJSON_Parse(honest_claims());
    const char *principal = json_string(claims, "principal");

    CHECK(claims);
    /* PostgreSQL prints no name twice, and readers differ on which would count. */
    if (json_has_repeats(claims))
        return;
    CHECK(says(claims, "iss", "runmoat") && says(claims, "aud", "runmoat-worker"));
    CHECK(says(claims, "sub", EXECUTION) && says(claims, "run", RUN));
    CHECK(says(claims, "job", json_string(honest, "job")));
    CHECK(principal && strncmp(ticket->principal_id, principal, UUID_SIZE - 1) == 0);
    CHECK((ticket->isolation == ISOLATION_SANDBOX) == says(claims, "isolation", "sandbox"));
    CHECK((ticket->isolation == ISOLATION_CONTAINER) == says(claims, "isolation", "container"));
#define X(name, fixed, ceiling)                                                                                        \
    CHECK(ticket->limits.name > 0 && ticket->limits.name == json_integer(json_get(claims, "limits"), #name,            \
                                                                         strcmp(#name, "stack_mb") == 0 ? 8 : 0));
    EACH_LIMIT(X)
#undef X
}

static bool verify(struct span token, struct span salted_job, size_t salt_bytes, struct ticket *ticket)
{
    struct claim claim = {.execution_id = EXECUTION, .run_id = RUN};
    struct ticket_keys keys = {0};
    struct error err;
    bool accepted;

    for (enum signer signer = OLD_KEY; signer <= SHORT_KEY; signer++)
        ticket_keys_add(&keys, signer + 1, span_of(signers[signer].secret));
    buf_add(&claim.ticket, token);
    buf_add(&claim.salt, fuzz_take(&salted_job, salt_bytes));
    buf_add(&claim.job, salted_job);
    accepted = ticket_verify(&keys, &claim, ticket, &err) == 0;
    ticket_keys_free(&keys);
    buf_free(&claim.ticket);
    buf_free(&claim.salt);
    buf_free(&claim.job);
    return accepted;
}

void fuzz_one(struct span input)
{
    enum part part = fuzz_byte(&input) % PARTS;
    enum signer signer = fuzz_byte(&input) % SIGNERS;
    size_t salt_bytes = part == JOB ? fuzz_byte(&input) : SALT_BYTES;
    struct span header = part == HEAD ? input : span_of(signers[signer].header);
    struct span claims = part == CLAIMS ? input : span_of(honest_claims());
    struct span salted_job = part == JOB ? input : BYTES(SALTED_JOB);
    bool same_job = salt_bytes == SALT_BYTES && span_is(salted_job, SALTED_JOB);
    struct ticket ticket;
    AUTO_BUF token = {0};

    if (part == TOKEN)
        buf_add(&token, input);
    else
        put_token(&token, header, claims, signer);
    if (verify(buf_span(&token), salted_job, salt_bytes, &ticket)) {
        CHECK(is_signed_by(token.data, OLD_KEY) || is_signed_by(token.data, NEW_KEY));
        CHECK(same_job);
        check_against_claims(&ticket, claims);
    } else {
        CHECK(part == TOKEN || signer > NEW_KEY || !same_job || !span_is(header, HEADER("HS256")) ||
              !span_is(claims, honest_claims()));
    }
}

static void seed_with(enum part part, enum signer signer, struct span bytes)
{
    AUTO_BUF seed = {0};

    fuzz_put_byte(&seed, part);
    fuzz_put_byte(&seed, signer);
    buf_add(&seed, bytes);
    fuzz_seed(&seed);
}

void fuzz_seeds(void)
{
    AUTO_BUF oversized = {0};

    for (enum signer signer = OLD_KEY; signer < SIGNERS; signer++) {
        AUTO_BUF token = {0};

        put_token(&token, span_of(signers[signer].header), span_of(honest_claims()), signer);
        seed_with(TOKEN, signer, buf_span(&token));
        seed_with(HEAD, NEW_KEY, span_of(signers[signer].header));
        seed_with(CLAIMS, signer, span_of(honest_claims()));
    }
    seed_with(HEAD, NEW_KEY, span_of(HEADER("RS256")));
    seed_with(HEAD, NEW_KEY, span_of(HEADER("ES256")));
    seed_with(JOB, NEW_KEY, BYTES("\x10" SALTED_JOB));
    seed_with(JOB, NEW_KEY, BYTES("\x11" SALTED_JOB));
    fuzz_put_filler(&oversized, 'e', 10000);
    seed_with(TOKEN, NEW_KEY, buf_span(&oversized));
}
