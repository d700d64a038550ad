/* The fields of a job's bytes: a name and a value, each after its big-endian length. */
#pragma once

#include "common/buf.h"

void job_fields_put(struct buf *job, const char *name, const char *value);

/* False if the field is cut short. */
bool job_fields_take(struct span *rest, struct span *name, struct span *value);
