#pragma once

/*
 * On cgroup v2, controllers can be handed down only from a cgroup with no process in it. If this process shares its
 * cgroup and systemd is there, replaces the process with itself in a delegated scope. Otherwise returns.
 */
void delegation_seek(char **argv);
