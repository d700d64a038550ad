/*
 * What the command line remembers between commands, for this user on this machine, under ~/.local/state/runmoat.
 * Nothing in the database can change it. A note that cannot be written is left out.
 */
#pragma once

#include "common/error.h"

#include <stdint.h>

/* The folder for one kind of thing that is remembered. It may not exist yet. The caller frees it. */
char *notes_path(const char *kind);

/*
 * A dry run of this folder is being tried, from the working directory. Until notes_dry_run_submitted follows, "last"
 * means no run in either place, so a failed try never leaves it meaning the one before.
 */
void notes_dry_run_tried(const char *folder);
void notes_dry_run_submitted(const char *run_id, const char *folder);

/*
 * Returns the id of the last dry run that was tried in the working directory, or that was given it. If folder is not
 * NULL and has had a dry run of its own, returns that folder's. The caller frees it.
 */
char *notes_last_dry_run(const char *folder, struct error *err);

/* The folder that a run was given, or else the working directory. The caller frees it. */
char *notes_folder_of(const char *run_id);

/* What the user called a dry run's script. NULL if that is not known here. The caller frees it. */
void notes_script_given(const char *run_id, const char *name);
char *notes_script_of(const char *run_id);

/* The run that was named with --files-from. NULL if there was none. The caller frees it. */
void notes_files_taken_from(const char *run_id, const char *earlier_id);
char *notes_earlier_run_of(const char *run_id);

/* The step whose program was last shown for approval; 0 if none was. */
void notes_step_shown(const char *run_id, int64_t step);
int64_t notes_last_step_shown(const char *run_id);
