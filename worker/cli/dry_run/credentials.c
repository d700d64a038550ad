#include "cli/dry_run/credentials.h"

#include "common/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/x509.h>
#include <string.h>

#define KEY_FILE_MAX_BYTES 65536
#define HEADERS_MAX_BYTES 400 /* between the line that opens a key, and the key */
#define KEY_MIN_CHARACTERS 40

/* In these lists, a pattern is matched against the end of a path, and each is followed by a space. */
static const char secret_folders[] = ".env .gnupg .password-store .aws/sso .aws/cli .azure .config/gcloud ";

static const char secret_files[] =
    ".env .env.* *.env .envrc .ssh/* id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk "
    ".aws/credentials .boto .s3cfg .kube/config kubeconfig *.kubeconfig .docker/config.json .dockercfg "
    "containers/auth.json .netrc _netrc .authinfo .git-credentials git/credentials gh/hosts.yml .npmrc .yarnrc.yml "
    ".pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml .composer/auth.json .m2/settings.xml "
    ".m2/settings-security.xml .pgpass pgpass.conf .pg_service.conf .my.cnf .mylogin.cnf .htpasswd .vault-token "
    ".terraformrc credentials.tfrc.json *.tfstate *.tfstate.backup rclone.conf .databrickscfg huggingface/token "
    ".kaggle/kaggle.json .credentials.json credentials.json client_secret*.json .streamlit/secrets.toml "
    "token.json secrets.json secrets.yml secrets.yaml "
    "application_default_credentials.json *.p12 *.pfx *.jks *.keystore *.ppk *.kdbx *.keytab secring.gpg ";

static const char public_files[] = ".ssh/*.pub .ssh/known_hosts* .ssh/config .ssh/authorized_keys* ";

/* The last count names of a path. */
static const char *last_names(const char *path, size_t count)
{
    const char *start = path + strlen(path);

    while (start > path && (start[-1] != '/' || --count > 0))
        start--;
    return start;
}

static bool matches(const char *patterns, const char *path)
{
    for (const char *end; (end = strchr(patterns, ' ')); patterns = end + 1) {
        AUTO_FREE char *pattern = span_string((struct span){patterns, (size_t)(end - patterns)});

        if (fnmatch(pattern, last_names(path, strchr(pattern, '/') ? 2 : 1), FNM_PATHNAME | FNM_CASEFOLD) == 0)
            return true;
    }
    return false;
}

bool credentials_by_name(const char *path, bool is_folder)
{
    return is_folder ? matches(secret_folders, path) : matches(secret_files, path) && !matches(public_files, path);
}

static const char *find(struct span text, const char *word)
{
    return memmem(text.data, text.length, word, strlen(word));
}

/* Whether a long run of base64 begins within the first most bytes. */
static bool has_key_within(struct span text, size_t most)
{
    size_t run = 0;

    for (size_t i = 0; i < text.length && i - run <= most && run < KEY_MIN_CHARACTERS; i++)
        run = isalnum((unsigned char)text.data[i]) || text.data[i] == '+' || text.data[i] == '/' ? run + 1 : 0;
    return run == KEY_MIN_CHARACTERS;
}

/* Code that only mentions the marker has no key after it. */
static bool has_key_after(struct span text, const char *marker, size_t most)
{
    for (const char *found; (found = find(text, marker));) {
        text = (struct span){found + strlen(marker), text.length - (size_t)(found - text.data) - strlen(marker)};
        if (has_key_within(text, most))
            return true;
    }
    return false;
}

/* PEM, which OpenSSH and cloud keys in JSON use too; PGP; SSH2; PuTTY; age; and JSON Web Keys. */
static bool has_text_key(struct span text)
{
    return has_key_after(text, "PRIVATE KEY-----", HEADERS_MAX_BYTES) ||
           has_key_after(text, "PRIVATE KEY BLOCK-----", HEADERS_MAX_BYTES) ||
           has_key_after(text, "PRIVATE KEY ----", HEADERS_MAX_BYTES) ||
           has_key_after(text, "Private-Lines:", sizeof " 99\r\n") || has_key_after(text, "AGE-SECRET-KEY-", 0) ||
           (text.length <= KEY_FILE_MAX_BYTES && find(text, "\"kty\"") && find(text, "\"d\":"));
}

static bool is_der_key(struct span bytes)
{
    const unsigned char *plain = (const void *)bytes.data, *encrypted = plain, *bundled = plain;
    EVP_PKEY *key = d2i_AutoPrivateKey(NULL, &plain, (long)bytes.length);
    X509_SIG *sealed = d2i_X509_SIG(NULL, &encrypted, (long)bytes.length);
    PKCS12 *bundle = d2i_PKCS12(NULL, &bundled, (long)bytes.length);
    bool is_key = key || sealed || bundle;

    EVP_PKEY_free(key);
    X509_SIG_free(sealed);
    PKCS12_free(bundle);
    ERR_clear_error();
    return is_key;
}

bool credentials_by_content(const char *path, struct span content)
{
    static const char der_sequence = V_ASN1_SEQUENCE | V_ASN1_CONSTRUCTED;
    bool is_small = content.length > 0 && content.length <= KEY_FILE_MAX_BYTES;
    AUTO_BUF narrowed = {0};

    /* Every marker is ASCII, which in UTF-16 is the same bytes with a NUL beside each. */
    if (text_byte_order_mark(content) == MARK_UTF16) {
        for (size_t i = 0; i < content.length; i++)
            buf_append(&narrowed, &content.data[i], content.data[i] != '\0');
        content = buf_span(&narrowed);
    }
    if (is_small && matches("*.pem *.key ", path))
        return find(content, "PRIVATE KEY") || !(find(content, "CERTIFICATE") || find(content, "PUBLIC KEY"));
    /* Text that begins with "0" looks like the start of DER, and takes a millisecond to try. */
    return has_text_key(content) ||
           (is_small && content.data[0] == der_sequence && !text_is_valid(content) && is_der_key(content));
}
