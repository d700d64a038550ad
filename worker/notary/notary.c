#include "notary/notary.h"

#include "common/anchors/anchors.h"
#include "common/db/migrate.h"
#include "common/files.h"
#include "common/process.h"
#include "common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

char *notary_folder(const struct config *config)
{
    return config->notary_dir ? mem_string(config->notary_dir) : mem_printf("%s/notary", config->state_dir);
}

/* Folders that are there already keep their owners. */
static int make_folders(const struct notary *notary, const struct passwd *owner, struct error *err)
{
    AUTO_FREE char *anchors = anchors_location(notary->config);
    const char *const folders[] = {notary->folder, anchors};

    for (size_t i = 0; i < COUNT(folders); i++) {
        if (folders[i][0] != '/' || access(folders[i], F_OK) == 0)
            continue;
        if (folder_make(folders[i], 0755, err) < 0)
            return -1;
        if (owner && chown(folders[i], owner->pw_uid, owner->pw_gid) < 0)
            return error_errno(err, "could not give %s to " NOTARY_USER, folders[i]);
    }
    return 0;
}

static int prepare_folders_and_user(const struct notary *notary, struct error *err)
{
    const struct passwd *user = geteuid() == 0 ? process_system_user(NOTARY_USER, err) : NULL;

    if ((geteuid() == 0 && !user) || make_folders(notary, user, err) < 0)
        return -1;
    if (user && (process_become(user) < 0 || setenv("HOME", notary->folder, 1) < 0))
        return error_errno(err, "could not become " NOTARY_USER);
    if (access(notary->folder, W_OK) < 0) {
        error_errno(err, "could not write in %s", notary->folder);
        return error_hint(err,
                          "It must belong to the notary's user, and every folder above it must let that user through.");
    }
    return 0;
}

PGconn *notary_connect(const struct notary *notary, struct error *err)
{
    PGconn *db = db_connect_primary(notary->database_url, err);

    db_log_notices(db);
    /* The timeout takes the log's lock away from a notary that freezes while holding it. */
    if (db && (migrate_check(db, err) < 0 ||
               db_script(db, DB_SERVICE_SESSION "; set idle_in_transaction_session_timeout = '4s'", err) < 0))
        db_close(&db);
    return db;
}

int notary_lock_log(PGconn *db, struct log_state *out, struct error *err)
{
    enum {
        INSTALLATION,
        EPOCH,
        SIZE
    };
    AUTO_ROWS *rows = db_query(db, "select installation, epoch, size from runmoat_notary.lock_log()", DB_NO_ARGS, err);

    if (!rows)
        return -1;
    *out = (struct log_state){.epoch = db_integer(rows, 0, EPOCH), .size = db_integer(rows, 0, SIZE)};
    text_copy(out->installation, sizeof out->installation, PQgetvalue(rows, 0, INSTALLATION));
    return 0;
}

/*
 * Makes the key on first use. public.key names the installation that the notary first served, and must still match.
 * Otherwise the database's owner could pose as a new installation, and have a rewritten log signed.
 */
static int load_keys(struct notary *notary, const char *installation, struct error *err)
{
    AUTO_FREE char *private_path = mem_printf("%s/key.pem", notary->folder);
    AUTO_FREE char *public_path = mem_printf("%s/public.key", notary->folder);
    AUTO_FREE char *written = file_read_line(public_path, err);
    AUTO_FREE char *text = NULL;
    AUTO_FREE char *line = NULL;

    notary->signer = signer_load(private_path, !written, err);
    if (!notary->signer)
        return -1;
    notary->keyring = (struct keyring){{signer_public_key(notary->signer, installation)}, 1};
    text = public_key_text(&notary->keyring.keys[0]);
    line = mem_printf("%s\n", text);
    if (!written)
        return file_replace(public_path, span_of(line), 0644, (uid_t)-1, err);
    if (span_is(span_of(written), text))
        return 0;
    error_set(err, "%s is for another installation or key than this database's and key.pem", public_path);
    return error_hint(err, "Each installation needs a notary_dir and an anchor_url of its own.");
}

int notary_open(struct notary *notary, const struct config *config, const char *database_url, struct error *err)
{
    AUTO_DB *db = NULL;
    struct log_state log;

    *notary = (struct notary){.config = config, .database_url = database_url, .folder = notary_folder(config)};
    if (prepare_folders_and_user(notary, err) < 0)
        return -1;
    db = notary_connect(notary, err);
    if (!db)
        return -1;
    if (notary_lock_log(db, &log, err) < 0)
        return error_hint(err, "A notary's login needs the role runmoat_notary; \"runmoat init\" makes one.");
    return load_keys(notary, log.installation, err);
}

void notary_close(struct notary *notary)
{
    EVP_PKEY_free(notary->signer);
    free(notary->folder);
}

int notary_last(const struct notary *notary, struct checkpoint *out, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/last.checkpoint", notary->folder);
    AUTO_BUF note = {0};

    if (file_read(path, NOTE_MAX_BYTES, &note, err) < 0)
        return errno == ENOENT ? 0 : -1;
    return checkpoint_open(buf_span(&note), &notary->keyring, out, err) < 0 ? error_wrap(err, "%s", path) : 1;
}

char *notary_sign(const struct notary *notary, const struct checkpoint *checkpoint, struct error *err)
{
    AUTO_FREE char *path = mem_printf("%s/last.checkpoint", notary->folder);
    char *note = checkpoint_sign(checkpoint, notary->signer);

    if (file_replace(path, span_of(note), 0644, (uid_t)-1, err) < 0)
        mem_release(&note);
    return note;
}

int notary_publish(const struct notary *notary, PGconn *db, const struct checkpoint *checkpoint, const char *note,
                   struct error *err)
{
    AUTO_FREE char *epoch = mem_printf("%" PRId64, checkpoint->epoch);
    AUTO_FREE char *size = mem_printf("%" PRId64, checkpoint->size);
    AUTO_FREE char *key = public_key_text(&notary->keyring.keys[0]);

    return db_run(db, "select runmoat_notary.add_checkpoint($1, $2, $3, $4)",
                  DB_ARGS(DB_TEXT(epoch), DB_TEXT(size), DB_TEXT(note), DB_TEXT(key)), err);
}

int notary_load_tree(PGconn *db, const struct checkpoint *checkpoint, struct tree *out, struct error *err)
{
    AUTO_FREE char *size = mem_printf("%" PRId64, checkpoint->size);
    AUTO_ROWS *rows = db_query(db, "select runmoat_notary.frontier($1)", DB_ARGS(DB_TEXT(size)), err);

    if (!rows)
        return -1;
    if (tree_load(out, (uint64_t)checkpoint->size, db_value(rows, 0, 0)) &&
        hash_equal(tree_root(out), checkpoint->root))
        return 0;
    error_set(err, "the database's log contradicts the signed checkpoint of size %s, so nothing more is signed", size);
    return error_hint(err,
                      "Run \"runmoat audit verify\". If the database was restored, see \"runmoat audit new-epoch\".");
}
