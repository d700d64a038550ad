#include "cli/changeset.h"

#include "base/files.h"

#include <stdlib.h>

/* A script that came from outside the folder is no part of it, whatever it did to itself. */
static const char EDITS[] =
    "select array_position(array['deleted', 'modified', 'added', 'refused'], c.change) - 1, c.path, c.reason,"
    "       c.before, c.after, c.was_executable, c.executable, c.reason !~ '^It is a (symbolic link|pipe)'"
    "  from runmoat.changes($1) as c"
    " where not exists (select from runmoat.executions where run_id = $1 and entry_is_source and entry = c.path)"
    " order by 1, c.path collate \"C\"";

static const char UNFINISHED[] =
    "select status from runmoat.runs where id = $1 and exit_code is null and signal is null";

int changeset_read(PGconn *db, const char *run_id, struct changeset *out, struct error *err)
{
    AUTO_FREE char *status = db_text(db, UNFINISHED, DB_ARGS(DB_TEXT(run_id)), err);

    if (status && status[0])
        return error_set(err, "the run is %s, and changes are collected only from a program that has exited", status);
    out->rows = status ? db_query(db, EDITS, DB_ARGS(DB_TEXT(run_id)), err) : NULL;
    if (!out->rows)
        return -1;
    out->count = (size_t)PQntuples(out->rows);
    out->edits = mem_zeroed(out->count * sizeof *out->edits);
    for (int row = 0; row < PQntuples(out->rows); row++) {
        out->edits[row] = (struct edit){(enum action)db_integer(out->rows, row, 0),
                                        PQgetvalue(out->rows, row, 1),
                                        PQgetvalue(out->rows, row, 2),
                                        db_value(out->rows, row, 3),
                                        db_value(out->rows, row, 4),
                                        db_integer(out->rows, row, 5) != 0,
                                        db_integer(out->rows, row, 6) != 0};
        out->withholds_content = out->withholds_content || db_integer(out->rows, row, 7);
        out->applicable += out->edits[row].action != NOT_RETURNED;
    }
    return 0;
}

void changeset_free(struct changeset *changeset)
{
    db_release(&changeset->rows);
    mem_release(&changeset->edits);
}

static char *notes_folder(void)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

    if (state && state[0] == '/')
        return mem_printf("%s/runmoat/folders", state);
    return mem_printf("%s/.local/state/runmoat/folders", home && home[0] == '/' ? home : "/dev/null");
}

void changeset_remember_folder(const char *run_id, const char *folder)
{
    AUTO_FREE char *notes = notes_folder();
    AUTO_FREE char *note = mem_printf("%s/%s", notes, run_id);
    AUTO_FREE char *full = realpath(folder, NULL);
    struct error ignored;

    if (full && folder_make(notes, 0700, &ignored) == 0)
        file_write(note, span_of(full), &ignored);
}

char *changeset_folder(const char *run_id)
{
    AUTO_FREE char *notes = notes_folder();
    AUTO_FREE char *note = mem_printf("%s/%s", notes, run_id);
    struct buf folder = {0};
    struct error ignored;

    if (file_read(note, 65536, &folder, &ignored) == 0 && folder.length > 0)
        return folder.data;
    buf_free(&folder);
    return mem_string(".");
}
