#include "cli/notes.h"

#include "common/crypto.h"
#include "common/files.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define NOTE_MAX_BYTES 65536

/* Each kind of note is a folder, with a file for each key. */
#define FOLDER_OF_RUN "folders"
#define LAST_RUN_OF_FOLDER "last-runs"   /* empty if the last try failed */
#define LAST_FOLDER_TRIED "last-folders" /* by working directory; empty if the folder did not exist */
#define SCRIPT_OF_RUN "scripts"
#define EARLIER_OF_RUN "earlier-runs"
#define STEP_OF_RUN "steps"

char *notes_path(const char *kind)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

    if (state && state[0] == '/')
        return mem_printf("%s/runmoat/%s", state, kind);
    return mem_printf("%s/.local/state/runmoat/%s", home && home[0] == '/' ? home : "/dev/null", kind);
}

/* A key is a run's id, or a full path, which is too long for a file's name and so is hashed. */
static char *path_for(const char *kind, const char *key)
{
    AUTO_FREE char *folder = notes_path(kind);
    char digest[SHA256_HEX_SIZE];

    crypto_sha256_hex((struct span[]){span_of(key)}, 1, digest);
    return mem_printf("%s/%s", folder, key[0] == '/' ? digest : key);
}

/* Does nothing for a NULL key. */
static void write_note(const char *kind, const char *key, const char *text)
{
    AUTO_FREE char *folder = notes_path(kind);
    AUTO_FREE char *path = key ? path_for(kind, key) : NULL;
    struct error ignored;

    if (path && (folder_make(folder, 0700, &ignored) < 0 || file_write(path, span_of(text), &ignored) < 0))
        unlink(path);
}

/* NULL if there is none. The caller frees it. */
static char *read_note(const char *kind, const char *key)
{
    AUTO_FREE char *path = key ? path_for(kind, key) : NULL;
    AUTO_BUF text = {0};
    struct error ignored;

    return path && file_read(path, NOTE_MAX_BYTES, &text, &ignored) == 0 ? span_string(buf_span(&text)) : NULL;
}

static void note_last_dry_run(const char *folder, const char *run_id)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *full = realpath(folder, NULL);

    write_note(LAST_RUN_OF_FOLDER, full, run_id);
    write_note(LAST_FOLDER_TRIED, full, full);
    write_note(LAST_FOLDER_TRIED, here, full ? full : "");
}

void notes_dry_run_tried(const char *folder)
{
    note_last_dry_run(folder, "");
}

void notes_dry_run_submitted(const char *run_id, const char *folder)
{
    AUTO_FREE char *full = realpath(folder, NULL);

    if (full)
        write_note(FOLDER_OF_RUN, run_id, full);
    note_last_dry_run(folder, run_id);
}

char *notes_last_dry_run(const char *folder, struct error *err)
{
    AUTO_FREE char *here = realpath(".", NULL);
    AUTO_FREE char *named = folder ? realpath(folder, NULL) : NULL;
    AUTO_FREE char *tried = read_note(LAST_FOLDER_TRIED, here);
    char *run_id = read_note(LAST_RUN_OF_FOLDER, named);

    if (!run_id && tried && tried[0])
        run_id = read_note(LAST_RUN_OF_FOLDER, tried);
    if (run_id && run_id[0])
        return run_id;
    error_set(err, run_id || tried ? "the last dry run that was tried in this folder did not start"
                                   : "no dry run has been tried in this folder");
    error_hint(err, "Make one with \"runmoat run --dir . FILE\", or name a run by its id.");
    free(run_id);
    return NULL;
}

char *notes_folder_of(const char *run_id)
{
    AUTO_FREE char *folder = read_note(FOLDER_OF_RUN, run_id);

    return mem_string(folder && folder[0] ? folder : ".");
}

void notes_script_given(const char *run_id, const char *name)
{
    write_note(SCRIPT_OF_RUN, run_id, name);
}

char *notes_script_of(const char *run_id)
{
    return read_note(SCRIPT_OF_RUN, run_id);
}

void notes_files_taken_from(const char *run_id, const char *earlier_id)
{
    write_note(EARLIER_OF_RUN, run_id, earlier_id);
}

char *notes_earlier_run_of(const char *run_id)
{
    return read_note(EARLIER_OF_RUN, run_id);
}

void notes_step_shown(const char *run_id, int64_t step)
{
    AUTO_FREE char *text = mem_printf("%" PRId64, step);

    write_note(STEP_OF_RUN, run_id, text);
}

int64_t notes_last_step_shown(const char *run_id)
{
    AUTO_FREE char *text = read_note(STEP_OF_RUN, run_id);
    int64_t step;

    return text && text_number(text, 1, INT32_MAX, &step) ? step : 0;
}
