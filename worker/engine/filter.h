/* sandbox/seccomp.json as a BPF program. gVisor's runtime cannot apply that file as written, so the runner does. */
#pragma once

#include "base/buf.h"

int filter_compile(struct buf *program, struct error *err);
