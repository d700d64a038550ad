/*
 * A batch is what one call of runmoat_worker.store carries: a JSON report for each execution, and one blob with the
 * bytes of their output and files, which JSON could not hold unescaped.
 */
#pragma once

#include "common/json.h"

/* Appends the bytes to the blob, and adds their [offset, length] to the object. */
static inline void batch_attach(struct buf *blob, cJSON *object, const char *name, struct span bytes)
{
    const double range[] = {(double)blob->length, (double)bytes.length};

    cJSON_AddItemToObject(object, name, cJSON_CreateDoubleArray(range, 2));
    buf_add(blob, bytes);
}

/* Leaves out a figure that is -1, which means that it was not measured. */
static inline void batch_add_measured(cJSON *object, const char *name, int64_t value)
{
    if (value >= 0)
        json_add_integer(object, name, value);
}
