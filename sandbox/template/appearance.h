/* Makes /proc show a fork's own command line and environment, as "ps" and "pgrep -f" expect. */
#pragma once

/* Call in the template. */
void appearance_remember(void);

/*
 * The arguments lie one after another, and the variables follow them up to end. Nothing changes on a kernel that was
 * built without checkpoint and restore.
 */
void appearance_set(char **argv, const char *end);
