/*
 * sandbox/seccomp.json as a BPF program, for the runner to install. A nested sandbox needs it, since its container's is
 * wider. gVisor and Docker 20.10 ignore the file's default errno, and without ENOSYS the C library cannot start a
 * thread.
 */
#pragma once

#include "common/buf.h"

int filter_compile(struct buf *program, struct error *err);
