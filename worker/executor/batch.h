/* What one call of runmoat_worker.store carries: JSON reports, and one blob that holds all their bytes. */
#pragma once

#include "common/json.h"

/* Appends the bytes to the blob, and adds their [offset, length] to the object. */
static inline void batch_attach(struct buf *blob, cJSON *object, const char *name, struct span bytes)
{
    const double range[] = {(double)blob->length, (double)bytes.length};

    cJSON_AddItemToObject(object, name, cJSON_CreateDoubleArray(range, 2));
    buf_add(blob, bytes);
}
