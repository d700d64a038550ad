#include "executor/ticket.h"

#include "common/text.h"
#include "runner/layout.h"

#include <jwt.h>
#include <stdlib.h>
#include <string.h>

#define TICKET_MAX_BYTES 8192
#define SHORTEST_KEY_BYTES 32

void ticket_keys_add(struct ticket_keys *keys, int64_t id, struct span secret)
{
    keys->newest_id = id > keys->newest_id ? id : keys->newest_id;
    /* libjwt 1 skips verification when the key is empty. */
    if (secret.length < SHORTEST_KEY_BYTES)
        return;
    keys->secrets = mem_checked(reallocarray(keys->secrets, keys->count + 1, sizeof *keys->secrets));
    keys->secrets[keys->count] = (struct buf){0};
    buf_add(&keys->secrets[keys->count++], secret);
}

void ticket_keys_free(struct ticket_keys *keys)
{
    for (size_t i = 0; i < keys->count; i++)
        buf_free(&keys->secrets[i]);
    free(keys->secrets);
    *keys = (struct ticket_keys){0};
}

/*
 * verified_claims returns a token's claims as JSON, for the caller to free, if the secret has signed it with HS256, and
 * otherwise NULL. libjwt 3 shares no function for this with earlier versions, which do not define JWT_VERSION_MAJOR.
 */
#if JWT_VERSION_MAJOR >= 3

/* libjwt shows the claims only to a callback, which it calls before it checks the signature. */
static int copy_claims(jwt_t *jwt, jwt_config_t *config)
{
    return jwt_claim_get(jwt, config->ctx) != JWT_VALUE_ERR_NONE;
}

static char *verified_claims(const char *token, struct span secret)
{
    AUTO_FREE char *encoded = crypto_base64(secret);
    AUTO_FREE char *jwk = NULL;
    jwk_set_auto_t *set = NULL;
    jwt_checker_auto_t *checker = mem_checked(jwt_checker_new());
    jwt_value_t claims = {.type = JWT_VALUE_JSON};

    /* It takes a key only as a JWK, which is in base64's URL alphabet, with no padding. */
    for (char *c = encoded; *c; c++)
        *c = (char)(*c == '+' ? '-' : *c == '/' ? '_' : *c);
    jwk = mem_printf("{\"kty\": \"oct\", \"alg\": \"HS256\", \"k\": \"%.*s\"}", (int)strcspn(encoded, "="), encoded);
    set = mem_checked(jwks_create(jwk));
    if (!jwks_error_any(set) && jwt_checker_setkey(checker, JWT_ALG_HS256, jwks_item_get(set, 0)) == 0 &&
        jwt_checker_setcb(checker, copy_claims, &claims) == 0 && jwt_checker_verify(checker, token) == 0)
        return claims.json_val;
    free(claims.json_val);
    return NULL;
}

#else

/* The token picks its own algorithm, so that is checked after decoding. */
static char *verified_claims(const char *token, struct span secret)
{
    char *claims = NULL;
    jwt_t *jwt = NULL;

    if (jwt_decode(&jwt, token, (const unsigned char *)secret.data, (int)secret.length) != 0)
        return NULL;
    if (jwt_get_alg(jwt) == JWT_ALG_HS256)
        claims = jwt_get_grants_json(jwt, NULL);
    jwt_free(jwt);
    return claims;
}

#endif

static cJSON *decode(const struct ticket_keys *keys, const char *token, struct error *err)
{
    for (size_t i = keys->count; i-- > 0;) {
        AUTO_FREE char *claims = verified_claims(token, buf_span(&keys->secrets[i]));

        if (claims)
            return json_parse(claims, err);
    }
    error_set(err, "its ticket does not have a valid signature");
    return NULL;
}

static bool claim_is(const cJSON *claims, const char *name, const char *expected)
{
    const char *value = json_string(claims, name);

    return value && strcmp(value, expected) == 0;
}

int ticket_verify(const struct ticket_keys *keys, const struct claim *claim, struct ticket *out, struct error *err)
{
    AUTO_JSON *claims =
        decode(keys, claim->ticket.length <= TICKET_MAX_BYTES ? buf_span(&claim->ticket).data : "", err);
    const char *principal_id = json_string(claims, "principal");
    char digest[SHA256_HEX_SIZE];

    if (!claims)
        return -1;
    if (!claim_is(claims, "iss", "runmoat") || !claim_is(claims, "aud", "runmoat-worker") || !principal_id ||
        !claim_is(claims, "sub", claim->execution_id) || !claim_is(claims, "run", claim->run_id))
        return error_set(err, "its ticket was issued for something else");
    crypto_sha256_hex((struct span[]){buf_span(&claim->salt), buf_span(&claim->job)}, 2, digest);
    if (claim->salt.length != SALT_BYTES || !claim_is(claims, "job", digest))
        return error_set(err, "its job was changed after the ticket was issued");
    text_copy(out->principal_id, sizeof out->principal_id, principal_id);
    text_copy(out->owner_id, sizeof out->owner_id,
              json_string(claims, "tenant") ? json_string(claims, "tenant") : principal_id);
    out->isolation = claim_is(claims, "isolation", "sandbox")     ? ISOLATION_SANDBOX
                     : claim_is(claims, "isolation", "container") ? ISOLATION_CONTAINER
                                                                  : ISOLATION_GVISOR;
    /* Release 0.1.0 signed tickets without this limit, and their runs may still be queued. */
    if (json_get(claims, "limits") && !json_get(json_get(claims, "limits"), "stack_mb"))
        json_add_integer(json_get(claims, "limits"), "stack_mb", USUAL_STACK_MB);
    out->cpu_timeout_ms = json_integer(json_get(claims, "limits"), "cpu_timeout_ms", 0);
    out->max_run_ms = json_integer(json_get(claims, "limits"), "max_run_ms", 0);
    out->session = (struct session_limits){json_integer(json_get(claims, "limits"), "session_idle_ms", 0),
                                           json_integer(json_get(claims, "limits"), "session_life_ms", 0),
                                           json_integer(json_get(claims, "limits"), "session_lease_ms", 0),
                                           json_integer(json_get(claims, "limits"), "session_idle_millicores", 0)};
    if (limits_from_json(json_get(claims, "limits"), &out->limits, err) < 0)
        return error_wrap(err, "its ticket is incomplete");
    return 0;
}
