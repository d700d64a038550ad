/*
 * A process's side of the local stack's health check. "runmoat up" hands each process a listening socket, and names its
 * descriptor in the variable below. The process answers each connection, from its main loop, with one JSON object:
 * {"detail": its URL or the like, "problem": a sentence or null}. It reads nothing. One that is frozen gives no answer.
 */
#pragma once

#define HEALTH_VARIABLE "RUNMOAT_HEALTH_FD"

/* Names a file that the process writes once it is ready. The systemd units set it, and remove the file at each start.
 */
#define READY_FILE_VARIABLE "RUNMOAT_READY_FILE"

/* Announces that the process is ready. Returns the socket, to watch for reading, or -1 if it was given none. */
int health_ready(const char *name, const char *detail);

/* Answers the pending connections, without blocking. why_unhealthy is NULL if it is healthy. */
void health_answer(const char *why_unhealthy);
